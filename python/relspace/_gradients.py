"""Distances that PyTorch can differentiate, computed again from the rows that matched.

A nearest row stays the nearest under a small enough change, so the matches count as constants.
"""

from collections.abc import Callable, Iterator
from typing import Any, TypeAlias

import numpy as np
import torch
from torch import Tensor

from ._arrays import Ragged, is_tensor, like
from ._distances import Found, Options
from ._operands import matched_rows

# From rows of the shapes (n, 1, D) and (n, C, D) to (n, C).
Formula: TypeAlias = Callable[[Tensor, Tensor], Tensor]

VALUES_A_BLOCK = {"cpu": 1 << 18, "cuda": 1 << 25}  # What fits the cache, and what fills a GPU.


def formula_of(options: Options) -> Formula:
    if options.reduce == "maxsim":
        return lambda x, y: (x * y).sum(-1)
    if options.metric == "cosine":  # The rows have length 1.
        return lambda x, y: (x - y).square().sum(-1) / 2
    if options.squared:
        return lambda x, y: (x - y).square().sum(-1)
    return lambda x, y: torch.linalg.vector_norm(x - y, dim=-1)  # Its gradient at 0 is 0.


def blocks(x: Tensor, y: Tensor, matches: Tensor) -> Iterator[tuple[slice, Tensor, Tensor]]:
    """Some rows of `x` at a time, with the rows of `y` that they matched."""
    step = VALUES_A_BLOCK[x.device.type] // max(matches.shape[1] * x.shape[1], 1) + 1
    for first in range(0, len(x), step):
        rows = slice(first, first + step)
        matched = y.index_select(0, matches[rows].flatten())
        yield rows, x[rows, None], matched.view(*matches[rows].shape, y.shape[1])


class MatchedPairs(torch.autograd.Function):  # type: ignore[misc]
    """formula(x[i], y[matches[i, j]]). Only the matches are kept for the backward pass."""

    @staticmethod
    def forward(context: Any, x: Tensor, y: Tensor, matches: Tensor, formula: Formula) -> Tensor:
        context.save_for_backward(x, y, matches)
        context.formula = formula
        values = x.new_empty(matches.shape)
        for rows, own, matched in blocks(x, y, matches):
            values[rows] = formula(own, matched)
        return values

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        x, y, matches = context.saved_tensors
        again = torch.is_grad_enabled()  # A second derivative is wanted.
        of_x = torch.zeros_like(x) if context.needs_input_grad[0] else None
        of_y = torch.zeros_like(y) if context.needs_input_grad[1] else None
        with torch.enable_grad():
            for rows, own, matched in blocks(x, y, matches):
                pair = own.requires_grad_(), matched.requires_grad_()
                of_own, of_matched = torch.autograd.grad(
                    context.formula(*pair), pair, gradients[0][rows], create_graph=again
                )
                if of_x is not None:
                    of_x[rows] = of_own[:, 0]
                if of_y is not None:
                    of_y.index_add_(0, matches[rows].flatten(), of_matched.flatten(0, 1))
        return of_x, of_y, None, None


def unit_rows(rows: Tensor) -> Tensor:
    rows = rows / rows.detach().abs().amax(1, keepdim=True)  # So that no square underflows.
    return rows / torch.linalg.vector_norm(rows, dim=1, keepdim=True)


def one_way(a: Ragged, b: Ragged, indices: Tensor, options: Options) -> Tensor:
    """The table from `a` to `b`, with the rows of each set folded unless reduce is "none"."""
    nothing = -torch.inf if options.reduce == "maxsim" else torch.inf
    found = indices >= 0
    matches = matched_rows(indices, a.offsets, b.offsets, options.paired) * found
    targets = b.rows if len(b.rows) > 0 else a.rows[:1]  # Any row will do where none is found.
    values = MatchedPairs.apply(a.rows, targets, matches, formula_of(options))
    values = torch.where(found, values, nothing)
    if options.reduce == "none":
        return values

    counts = np.diff(np.asarray(a.offsets))
    sets = like(values, np.repeat(np.arange(len(counts)), counts))
    lengths = like(values, counts[:, None])
    table = values.new_zeros((len(counts), values.shape[1]), dtype=torch.float64)
    if options.reduce in ("max", "hausdorff"):
        places = sets[:, None].expand_as(values)
        table = (table - 1).scatter_reduce(0, places, values.double(), "amax")
    else:
        table = table.index_add(0, sets, values.double())
    if options.reduce in ("mean", "chamfer"):
        table = table / lengths.clamp(min=1)
    return torch.where(lengths > 0, table, nothing)


def recomputed(a: Ragged, b: Ragged, found: Found, options: Options) -> Tensor:
    """`found.values` as a function of the rows: float64 if a float64 tensor needs gradients."""
    # PyTorch would not notice if a NumPy array changed before the backward pass.
    sides = [like(found.indices, s.rows if is_tensor(s.rows) else s.rows.copy()) for s in (a, b)]
    dimension = max(rows.shape[1] for rows in sides)  # A list without sets has none.
    sides = [rows.reshape(len(rows), dimension) for rows in sides]
    doubles = [rows for rows in sides if rows.dtype == torch.float64]
    x, y = (rows.to(torch.float64 if doubles else torch.float32) for rows in sides)
    if options.metric == "cosine":
        x, y = unit_rows(x), unit_rows(y)
    a, b = Ragged(x, a.offsets), Ragged(y, b.offsets)
    table = one_way(a, b, found.indices, options)
    if options.reduce in ("chamfer", "hausdorff"):
        back = one_way(b, a, found.reverse_indices, options)
        back = back if options.paired else back.T
        table = table + back if options.reduce == "chamfer" else torch.maximum(table, back)
    return table if any(rows.requires_grad for rows in doubles) else table.float()
