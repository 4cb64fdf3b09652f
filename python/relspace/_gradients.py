"""Distances that PyTorch can differentiate.

A nearest row stays the nearest under a small enough change, so the matches count as constants.
Each entry of a table is then a weighted sum of v(x, y) over matched pairs of rows, where v is

    x . y, with the slope y in x;  |x - y|, with (x - y) / |x - y|;  or  c |x - y|^2 / 2, with
    c (x - y). Here c is 2 for `squared`, and 1 for the cosine of rows of length 1.

The slopes can be differentiated in turn. Those of distances are written in PyTorch's operations,
and SlopeOfProducts has a backward pass of its own.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import embedding_bag

from ._arrays import Ragged, is_tensor, like, repeated
from ._distances import Found, Options
from ._operands import matched_rows

VALUES_A_BLOCK = {"cpu": 1 << 17, "cuda": 1 << 25}  # What fits the cache, and what fills a GPU.


class Direction:
    """From the rows `x` of the query sets to the rows `y` that they matched in each column."""

    def __init__(self, queries: Any, targets: Any, indices: Tensor, options: Options) -> None:
        """The sides come as their offsets."""
        self.options = options
        self.curvature = 1 if options.metric == "cosine" else 2 if options.squared else 0
        self.counts = queries[1:] - queries[:-1]
        self.target_rows = int(targets[-1])
        self.sets = repeated(indices, np.arange(len(self.counts)), self.counts)
        self.matches = matched_rows(indices, queries, targets, options.paired)
        self.found: Tensor | None = None  # Unless every row has its matches.
        if (targets[1:] - targets[:-1] < max(options.neighbors, 1)).any():
            self.found = indices >= 0
            self.matches *= self.found
        self.shares: Tensor | None = None  # For a maximum: each pair's weight in its entry.
        # Uploaded now, while the GPU is idle: an upload waits for the work that is queued.
        self.lengths = like(indices, self.counts[:, None])

    def blocks(self, x: Tensor, y: Tensor) -> Iterator[tuple[slice, Tensor, Tensor, Tensor]]:
        """Some rows: which, their matches, and both sides as (n, 1, D) and (n, C, D)."""
        step = VALUES_A_BLOCK[x.device.type] // max(self.matches.shape[1] * x.shape[1], 1) + 1
        for first in range(0, len(x) if len(y) > 0 else 0, step):
            rows = slice(first, first + step)
            matches = self.matches[rows]
            numbers = matches.flatten()
            matched = y.index_select(0, numbers).view(*matches.shape, y.shape[1])
            yield rows, numbers, x[rows, None], matched

    def table(self, x: Tensor, y: Tensor) -> Tensor:
        """In float64, and without gradients. For a maximum, it also finds the shares."""
        reduce = self.options.reduce
        nothing = -torch.inf if reduce == "maxsim" else torch.inf
        values = x.new_empty(self.matches.shape, dtype=torch.float64)
        for rows, _, own, matched in self.blocks(x, y):
            if reduce == "maxsim":
                values[rows] = (own * matched).sum(2)
            elif self.curvature:
                values[rows] = (own - matched).square().sum(2) * (self.curvature / 2)
            else:
                values[rows] = torch.linalg.vector_norm(own - matched, dim=2)
        if self.found is not None:
            values = values.where(self.found, nothing)
        if reduce == "none":
            return values

        zeros = values.new_zeros((len(self.lengths), values.shape[1]))
        if reduce in ("max", "hausdorff"):
            table = zeros.scatter_reduce(0, self.sets[:, None].expand_as(values), values, "amax")
            largest = (values == table[self.sets]).double()
            self.shares = (largest / zeros.index_add(0, self.sets, largest)[self.sets]).to(x.dtype)
        else:
            table = zeros.index_add(0, self.sets, values)
        if reduce in ("mean", "chamfer"):
            table = table / self.lengths
        return table.where(self.lengths > 0, nothing)

    def weights(self, gradient: Tensor) -> Tensor:
        """From the gradient of the table to that of each pair's value."""
        if self.options.reduce in ("mean", "chamfer"):
            gradient = gradient / self.lengths.clamp(min=1)
        if self.options.reduce != "none":
            gradient = gradient.index_select(0, self.sets)
        if self.shares is not None:
            gradient = gradient * self.shares
        return gradient if self.found is None else gradient.where(self.found, 0)

    def add_slopes_of_distances(
        self, gradient: Tensor, x: Tensor, y: Tensor, of_x: Tensor | None, of_y: Tensor | None
    ) -> None:
        weights = self.weights(gradient)[..., None]
        for rows, numbers, own, matched in self.blocks(x, y):
            gaps = own - matched
            if self.curvature:
                slopes = gaps * (self.curvature * weights[rows])
            else:
                lengths = torch.linalg.vector_norm(gaps, dim=2, keepdim=True)
                slopes = gaps * (weights[rows] / lengths.masked_fill(lengths == 0, torch.inf))
            if of_x is not None:
                of_x[rows] += slopes.sum(1) if slopes.shape[1] > 1 else slopes.squeeze(1)
            if of_y is not None:
                of_y.index_add_(0, numbers, slopes.flatten(0, 1), alpha=-1)


class SlopeOfProducts(torch.autograd.Function):  # type: ignore[misc]
    """The slope of the sum of weights * (x . y) in the one factor that is given as None.

    embedding_bag adds up weighted rows without first copying them for each pair.
    """

    @staticmethod
    def forward(context: Any, way: Direction, weights: Any, x: Any, y: Any) -> Tensor:
        context.save_for_backward(weights, x, y)
        context.way = way
        if weights is None:
            return torch.cat([(own * matched).sum(2) for *_, own, matched in way.blocks(x, y)])
        if x is None:
            return embedding_bag(way.matches, y, mode="sum", per_sample_weights=weights)
        matched, pairs = way.matches.flatten().sort(stable=True)
        starts = torch.searchsorted(matched, torch.arange(way.target_rows, device=x.device))
        queries, weights = pairs // weights.shape[1], weights.flatten()[pairs]
        return embedding_bag(queries, x, starts, mode="sum", per_sample_weights=weights)

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        factors = [gradients[0] if one is None else one for one in context.saved_tensors]
        return None, *slopes_of_products(context.way, factors, context.needs_input_grad[1:])


def slopes_of_products(
    way: Direction, factors: list[Tensor], wanted: Sequence[bool]
) -> list[Tensor | None]:
    return [
        SlopeOfProducts.apply(way, *factors[:i], None, *factors[i + 1 :]) if wanted[i] else None
        for i in range(len(factors))
    ]


def turned(table: Tensor, options: Options) -> Tensor:
    """Between the layout of the forward direction and that of the backward one."""
    return table if options.paired else table.T


class Differentiable(torch.autograd.Function):  # type: ignore[misc]
    """Gives `table` its slopes in `x` and `y`. Only the matches are kept for the backward pass."""

    @staticmethod
    def forward(context: Any, x: Tensor, y: Tensor, table: Tensor, ways: list[Direction]) -> Tensor:
        context.save_for_backward(x, y)
        context.ways = ways
        return table.to(x.dtype, copy=True)

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        x, y = context.saved_tensors
        way, wanted = context.ways[0], context.needs_input_grad[:2]
        has_pairs = way.matches.numel() > 0 and len(y) > 0
        if has_pairs and way.options.reduce == "maxsim":
            factors = [way.weights(gradients[0]), x, y]
            return *slopes_of_products(way, factors, (False, *wanted))[1:], None, None
        of_x = torch.zeros_like(x) if wanted[0] else None
        of_y = torch.zeros_like(y) if wanted[1] else None
        if has_pairs:
            way.add_slopes_of_distances(gradients[0], x, y, of_x, of_y)
            for back in context.ways[1:]:
                back.add_slopes_of_distances(turned(gradients[0], back.options), y, x, of_y, of_x)
        return of_x, of_y, None, None


@torch.no_grad()  # type: ignore[untyped-decorator]
def table_from_matches(x: Tensor, y: Tensor, ways: list[Direction], options: Options) -> Tensor:
    there = ways[0].table(x, y)
    if len(ways) == 1:
        return there
    back = turned(ways[1].table(y, x), options)
    if options.reduce == "chamfer":
        return there + back
    forward_share = (there > back) + (there == back) / 2
    for way, share in zip(ways, (forward_share, turned(1 - forward_share, options)), strict=True):
        way.shares *= share[way.sets]
    return torch.maximum(there, back)


def unit_rows(rows: Tensor) -> Tensor:
    rows = rows / rows.detach().abs().amax(1, keepdim=True)  # So that no square underflows.
    return rows / torch.linalg.vector_norm(rows, dim=1, keepdim=True)


def differentiable(a: Ragged, b: Ragged, found: Found, options: Options) -> Tensor:
    """`found.values` as a function of the rows: float64 if a float64 tensor needs gradients."""
    # PyTorch would not notice if a NumPy array changed before the backward pass.
    x, y = (like(found.indices, s.rows if is_tensor(s.rows) else s.rows.copy()) for s in (a, b))
    doubles = [rows for rows in (x, y) if rows.dtype == torch.float64]
    x, y = (rows.to(torch.float64 if doubles else torch.float32) for rows in (x, y))
    if options.metric == "cosine":
        x, y = unit_rows(x), unit_rows(y)
    ways = [Direction(a.offsets, b.offsets, found.indices, options)]
    if options.reduce in ("chamfer", "hausdorff"):
        ways.append(Direction(b.offsets, a.offsets, found.reverse_indices, options))
    # The search's own table will do, unless it is less exact or does not say which rows counted.
    recompute = doubles or found.error_bound > 0 or options.reduce in ("max", "hausdorff")
    table = table_from_matches(x, y, ways, options) if recompute else found.values
    table = Differentiable.apply(x, y, table, ways)
    return table if any(rows.requires_grad for rows in doubles) else table.float()
