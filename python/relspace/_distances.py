"""Exact distances between sets."""

import operator
import sys
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

from . import _core
from ._arrays import Array, Ragged, empty_like, on_gpu, on_host, selected
from ._errors import UsageError
from ._execution import Where
from ._features import Items
from ._operands import Operand, in_padded_sets

Reduce: TypeAlias = Literal["none", "mean", "max", "chamfer", "hausdorff", "maxsim"]
Metric: TypeAlias = Literal["euclidean", "cosine", "hamming"]


class Options(NamedTuple):
    """The arguments of _core.DistanceOptions."""

    reduce: str
    metric: str
    squared: bool
    paired: bool
    top: int
    neighbors: int
    indices: bool
    quantize: bool = False


class Found(NamedTuple):
    """Tables with two axes. Those that were not asked for are None."""

    values: Array
    indices: Array
    reverse_indices: Array
    error_bound: float

    def result(self, options: Options, return_error_bound: bool) -> Any:
        """What a caller gets: paired tables lose an axis, and neighbours gain one."""
        tables = [self.values]
        if options.indices:
            tables += [table for table in (self.indices, self.reverse_indices) if table is not None]
        if options.paired and not options.neighbors:
            tables = [table[:, 0] for table in tables]
        elif options.neighbors and not options.paired:
            shape = len(self.values), self.values.shape[1] // options.neighbors, options.neighbors
            tables = [table.reshape(shape) for table in tables]
        if return_error_bound:
            return (*tables, self.error_bound)
        return tables[0] if len(tables) == 1 else tuple(tables)


def count_or_zero(name: str, count: int | None) -> int:
    if count is None:
        return 0
    if count < 1:
        raise UsageError(f"{name} is {count}, but must be 1 or more")
    return operator.index(count)


def search(a: Operand, b: Operand, options: Options, where: Where) -> Found:
    wanted = _core.DistanceOptions(*options)
    model = a.tensor
    if model is not None or b.tensor is not None:
        model = (
            b.tensor if on_gpu(b.tensor) or (a.tensor is None and b.needs_gradients()) else model
        )
        where = where.beside(a.tensor, b.tensor)
    shape, forward, reverse = wanted.shapes(a.sets, b.sets)
    values = empty_like(model, shape, "float32")
    indices = forward and empty_like(model, forward, "int32")
    reverse_indices = reverse and empty_like(model, reverse, "int32")
    with where.execution() as run:
        bound = _core.distances_into(values, indices, reverse_indices, a.sets, b.sets, wanted, run)
    return Found(values, indices, reverse_indices, bound)


def chosen_sets(a: Operand, b: Ragged, chosen: Array, options: Options, where: Where) -> Array:
    """With gradients, the entries of set i of `a` and the sets chosen[i] of `b`; -1 is empty."""
    if 0 in chosen.shape:
        rows = a.ragged().rows
        shape = len(rows) if options.reduce == "none" else len(chosen), chosen.shape[1]
        return rows.sum() + rows.new_zeros(shape)
    pairs = options._replace(paired=True, top=0)
    columns = [
        compare(a, Operand(selected(b, column), "b"), pairs, where._replace(quiet=True)).values
        for column in np.transpose(on_host(chosen))
    ]
    return sys.modules["torch"].cat(columns, dim=1)


def compare(a: Operand, b: Operand, options: Options, where: Where) -> Found:
    if a.tensor is b.tensor is None or not (a.needs_gradients() or b.needs_gradients()):
        return search(a, b, options, where)
    from ._gradients import recomputed

    found = search(a, b, options._replace(indices=True), where)
    if options.top:
        return found._replace(values=chosen_sets(a, b.ragged(), found.indices, options, where))
    return found._replace(values=recomputed(a.ragged(), b.ragged(), found, options))


def distances(
    a: Items,
    b: Items | None = None,
    reduce: Reduce = "mean",
    *,
    metric: Metric = "euclidean",
    lengths_a: Array = None,
    lengths_b: Array = None,
    mask_a: Array = None,
    mask_b: Array = None,
    paired: bool = False,
    squared: bool = False,
    top: int | None = None,
    neighbors: int | None = None,
    indices: bool = False,
    quantize: bool = False,
    return_error_bound: bool = False,
    device: str = "auto",
    threads: int = 0,
    memory: int = 0,
) -> Any:
    """The float32 distance from each set of `a` to each set of `b`, which is `a` unless given.

    Sets are lists of (n, D) arrays, (S, n, D) arrays with optional lengths or masks, or Ragged.
    An (n, D) array is one set. With d(x, B) the distance from x to the nearest row of B, `reduce`
    is one of:

        none       d(x, B) itself, with a row for each descriptor of `a`
        mean, max  of d(x, B) over A
        chamfer    mean(A, B) + mean(B, A)
        hausdorff  the larger of max(A, B) and max(B, A)
        maxsim     the sum over A of the largest dot product with a row of B

    `metric` is "euclidean", "cosine" (1 - cosine; for maxsim, the cosine) or "hamming" (uint8 rows
    are packed bits). `paired` compares set i with set i alone, and drops the axis for `b`.
    `neighbors`, with "none", adds a last axis for so many nearest rows, at most 64.

    `top` keeps each set's best, and returns (values, set numbers). `indices` returns (values, the
    nearest row in each set of `b` for each row of `a`); chamfer and hausdorff add the same from `b`
    to `a`. `quantize` rounds floats to 8 bits: faster, not exact. `return_error_bound` adds a last
    result: the most that rounding has moved any d(x, B).

    A tensor gives a tensor on its device, which PyTorch can differentiate.
    """
    if b is None and (lengths_b is not None or mask_b is not None):
        raise UsageError("lengths_b or mask_b is given without b")
    top, neighbors = count_or_zero("top", top), count_or_zero("neighbors", neighbors)
    options = Options(reduce, metric, squared, paired, top, neighbors, indices or top > 0, quantize)
    queries = Operand(a, "a", lengths_a, mask_a)
    targets = queries if b is None else Operand(b, "b", lengths_b, mask_b)
    found = compare(queries, targets, options, Where(device, threads, memory))
    if indices and not top:
        found = found._replace(
            indices=in_padded_sets(found.indices, queries.sets.offsets, targets, paired),
            reverse_indices=in_padded_sets(
                found.reverse_indices, targets.sets.offsets, queries, paired
            ),
        )
    return found.result(options, return_error_bound)
