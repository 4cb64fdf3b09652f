"""One side of a comparison, read where it lies if that can be done."""

import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._arrays import Array, Ragged, exported, is_tensor, lengths_of, like, masked, ragged, repeated
from ._errors import UsageError
from ._features import Items, sets_and_rows


class Operand:
    """`sets` is what the library takes. `tensor` is one of the tensors that were given, if any."""

    __slots__ = ("given", "lengths", "places", "rows", "sets", "tensor", "what")

    def __init__(self, given: Items, what: str, lengths: Array = None, mask: Array = None) -> None:
        self.tensor: Array = None
        self.rows: Array = None  # End to end, once they have been joined.
        # Under a mask with gaps: where in its padded set each row that counts was.
        self.places: NDArray[np.int64] | None = None
        if mask is not None:
            if lengths is not None:
                raise UsageError(f"lengths_{what} and mask_{what} exclude each other")
            given, lengths, self.places = masked(given, mask, what)
        self.given, self.what, self.lengths = given, what, lengths
        sets = _core.Sets.in_place(given, what) if lengths is None else None
        self.sets: _core.Sets = sets or self._viewed() or self._joined()

    def _viewed(self) -> _core.Sets | None:
        """Tensors on the host, and padded sets, as NumPy's views of them."""
        given, padded = self.given, self.lengths is not None
        parts = [given] if padded else given
        if not isinstance(parts, list | tuple) or not parts:
            return None
        if tensors := all(map(is_tensor, parts)):
            try:
                views = [part.numpy() for part in parts]
            except (TypeError, RuntimeError):  # On a GPU, in need of gradients, or bfloat16.
                return None
        elif padded and type(given) is np.ndarray:
            views = [given]
        else:
            return None
        if padded:
            if views[0].ndim != 3:
                return None
            lengths = lengths_of(views[0], self.lengths, self.what)
            views = [one[:length] for one, length in zip(views[0], lengths, strict=True)]
        self.tensor = parts[0] if tensors else None
        return _core.Sets.in_place(views, self.what)

    def _joined(self) -> _core.Sets:
        given, what = self.given, self.what
        # A dataset names each set, which can take longer than a GPU's search.
        if isinstance(given, Ragged) or is_tensor(given):
            whole = ragged(given, what, self.lengths)
            self.rows = whole.rows
            sets = _core.Sets.of_rows(exported(whole.rows), np.asarray(whole.offsets), what)
        else:
            data, self.rows = sets_and_rows(given, what, self.lengths, keep_on_gpu=True)
            sets = _core.Sets(data)
        self.tensor = self.rows if is_tensor(self.rows) else None
        return sets

    def needs_gradients(self) -> bool:
        if self.tensor is None:
            return False
        return bool(self.tensor.requires_grad and sys.modules["torch"].is_grad_enabled())

    def ragged(self) -> Ragged:
        """The rows end to end, still in PyTorch's graph."""
        if self.rows is None and len(self.sets.offsets) == 1:
            self.rows = np.empty((0, 1), np.float32)
        elif self.rows is None:
            self.rows = sets_and_rows(self.given, self.what, self.lengths)[1]
        return Ragged(self.rows, self.sets.offsets)


def matched_rows(indices: Array, queries: Any, targets: Any, paired: bool) -> Array:
    """Indices within sets as numbers among all target rows. The sides come as their offsets."""
    if paired:
        return indices + repeated(indices, targets[:-1], np.diff(queries))[:, None]
    neighbors = indices.shape[1] // max(len(targets) - 1, 1)
    return indices + like(indices, targets[:-1].repeat(neighbors))


def in_padded_sets(indices: Array, queries: Any, targets: Operand, paired: bool) -> Array:
    """Indices among the rows that a mask leaves, as indices into the arrays that were given.

    `queries` are the offsets of the other side, which matter only if the sides are paired.
    """
    if targets.places is None or indices is None:
        return indices
    rows = matched_rows(indices, queries, targets.sets.offsets, paired)
    found = indices >= 0
    indices[found] = like(indices, targets.places.astype(np.int32))[rows[found]]
    return indices
