"""Exact distances between sets."""

import sys
from functools import partial
from typing import Any, Literal, TypeAlias

import numpy as np

from . import _core
from ._arrays import Array, Ragged, is_tensor, on_gpu
from ._errors import Error, UsageError
from ._execution import execution
from ._features import Items, sets_and_rows

Reduce: TypeAlias = Literal["none", "mean", "max", "chamfer", "hausdorff", "maxsim"]


def placed_sets(sets: Items, what: str, lengths: object) -> tuple[_core.Dataset, Array]:
    data, rows = sets_and_rows(sets, what, lengths, keep_on_gpu=True)
    if on_gpu(rows) and rows.is_floating_point():  # The library checks host memory alone.
        for row in (~rows.isfinite() | (rows.abs() > 1e15)).any(dim=1).nonzero()[:1]:
            number = np.searchsorted(data.offsets, int(row), "right") - 1
            raise Error(f"{what}, set {number} holds NaN, infinity or a value beyond 1e15")
    return data, rows


def device_and_stream(device: str, *arrays: Array) -> tuple[str, int]:
    """Tensors on a GPU are worked on there, on PyTorch's current stream."""
    gpus = {array.device for array in arrays if on_gpu(array)}
    if not gpus:
        return device, 0
    gpu = gpus.pop()
    if gpus or device not in ("auto", "cuda", str(gpu)):
        raise UsageError(f"a tensor is on {gpu}, so device and the other tensors must be too")
    return str(gpu), sys.modules["torch"].cuda.current_stream(gpu).cuda_stream


def empty_tables(shape: tuple[int, int], like: Array, indices: bool) -> tuple[Array, Array]:
    def empty(element: str) -> Array:
        if is_tensor(like):
            return like.new_empty(shape, dtype=getattr(sys.modules["torch"], element))
        return np.empty(shape, element)

    return empty("float32"), empty("int32") if indices else None


def distances(
    a: Items,
    b: Items | None = None,
    reduce: Reduce = "mean",
    *,
    lengths_a: Array = None,
    lengths_b: Array = None,
    paired: bool = False,
    squared: bool = False,
    top: int | None = None,
    indices: bool = False,
    quantize: bool = False,
    return_error_bound: bool = False,
    device: str = "auto",
    threads: int = 0,
    memory: int = 0,
) -> Any:
    """The float32 distance from each set of `a` to each set of `b`, which is `a` unless given.

    Sets are lists of (n, D) arrays, (S, n, D) arrays with optional lengths, or Ragged. With
    d(x, B) the Euclidean distance from x to the nearest row of B, `reduce` is one of:

        none       d(x, B) itself, with a row for each descriptor of `a`
        mean, max  of d(x, B) over A
        chamfer    mean(A, B) + mean(B, A)
        hausdorff  the larger of max(A, B) and max(B, A)
        maxsim     the sum over A of the largest dot product with a row of B

    `paired` compares set i with set i alone, and gives a vector. `top` keeps each set's best, and
    returns (values, set numbers). `indices`, with "none", returns (values, nearest rows).
    `quantize` rounds floats to 8 bits: faster, not exact. `return_error_bound` adds a last result:
    the most that rounding has moved any d(x, B). A tensor gives a tensor on its device.
    """
    if b is None and lengths_b is not None:
        raise UsageError("lengths_b is given without b")
    if top is not None and top < 1:
        raise UsageError(f"top is {top}, but must be 1 or more")
    options = _core.DistanceOptions(
        reduce, squared, paired, top or 0, indices or bool(top), quantize
    )
    queries, rows_a = placed_sets(a, "a", lengths_a)
    targets, rows_b = (queries, rows_a) if b is None else placed_sets(b, "b", lengths_b)
    like = rows_b if on_gpu(rows_b) else rows_a
    values, which = empty_tables(options.shape(queries, targets), like, options.indices)
    device, stream = device_and_stream(device, rows_a, rows_b)
    with execution(device, threads, memory, stream=stream) as run:
        bound = _core.distances_into(values, which, queries, targets, options, run)
    if paired:
        values, which = values[:, 0], None if which is None else which[:, 0]
    if return_error_bound:
        return (values, bound) if which is None else (values, which, bound)
    return values if which is None else (values, which)


class Gallery:
    """Sets that are checked and packed once, and then searched many times, from any thread.

    It keeps a copy of its own, so later changes to the arrays do not reach it.
    """

    def __init__(
        self,
        b: Items,
        *,
        lengths_b: Array = None,
        quantize: bool = False,
        device: str = "auto",
        threads: int = 0,
    ) -> None:
        given, rows = placed_sets(b, "b", lengths_b)
        self._rows = rows.clone() if is_tensor(rows) else rows.copy()
        self._sets = _core.Dataset.of_sets(
            self._rows, given.offsets, None, None, None, None, None, None, "b"
        )
        self._sets.names, self._sets.extraction = given.names, given.extraction
        self._device, stream = device_and_stream(device, rows)
        self._rebuild = partial(Gallery, quantize=quantize, device=device, threads=threads)
        self._threads, self._count = threads, len(given.names)
        with execution(self._device, threads, stream=stream) as run:
            self._gallery = _core.Gallery(self._sets, run, quantize)

    def __reduce__(self) -> tuple[Any, ...]:
        return self._rebuild, (Ragged(self._rows, self._sets.offsets),)

    def __len__(self) -> int:
        return self._count

    def search(
        self,
        a: Items,
        k: int = 10,
        reduce: Reduce = "mean",
        *,
        lengths_a: Array = None,
        squared: bool = False,
        return_error_bound: bool = False,
    ) -> tuple[Any, ...]:
        """For each set of `a`, the values and numbers of its `k` best sets, the best first.

        `return_error_bound` adds a last result, as in distances().
        """
        if k < 1:
            raise UsageError(f"k is {k}, but must be 1 or more")
        options = _core.DistanceOptions(reduce, squared, False, k, True, False)
        queries, rows = placed_sets(a, "a", lengths_a)
        if on_gpu(rows) and str(rows.device) != self._device:
            raise UsageError(f"a is on {rows.device}; build the gallery with that device")
        values, which = empty_tables(options.shape(queries, self._sets), rows, True)
        if on_gpu(rows):  # The gallery works on the stream that it was built on.
            sys.modules["torch"].cuda.current_stream(rows.device).synchronize()
        with execution(self._device, self._threads) as run:
            bound = self._gallery.search_into(values, which, queries, options, run)
        return (values, which, bound) if return_error_bound else (values, which)
