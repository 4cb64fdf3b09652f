"""What one would use instead on a GPU, for mean nearest-feature distances between sets.

Each peer prepares its sets once, and returns a function that gives a (sets of a, sets of b) table
and, if `both`, a (sets of b, sets of a) one. A peer that cannot do the task gives None.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from importlib.util import find_spec
from itertools import accumulate

import torch
from torch import Tensor

Run = Callable[[], list[Tensor]]
BLOCK_ROWS = 16_384


@dataclass
class Sets:
    rows: Tensor
    sizes: list[int]

    def offsets(self) -> list[int]:
        return [0, *accumulate(self.sizes)]

    def on_gpu(self, numbers: object) -> Tensor:
        return torch.tensor(numbers, dtype=torch.int32, device=self.rows.device)

    def blocks(self, most_rows: int) -> Iterator[tuple[slice, slice]]:
        """Runs of whole sets, and their rows."""
        offsets, first = self.offsets(), 0
        for end in range(1, len(offsets)):
            if end == len(self.sizes) or offsets[end + 1] - offsets[first] > most_rows:
                yield slice(first, end), slice(offsets[first], offsets[end])
                first = end


@dataclass
class Task:
    a: Sets
    b: Sets
    both: bool
    dot: bool

    def __post_init__(self) -> None:
        self.lengths = [sets.on_gpu(sets.sizes) for sets in (self.a, self.b)]

    def blocks(self) -> tuple[list[tuple[slice, slice]], list[tuple[slice, slice]]]:
        """A block's table of pairs has up to BLOCK_ROWS squared entries."""
        b_rows = BLOCK_ROWS**2 // min(BLOCK_ROWS, len(self.a.rows))
        return list(self.a.blocks(BLOCK_ROWS)), list(self.b.blocks(b_rows))

    def new_tables(self) -> list[Tensor]:
        """(target sets, query rows), for each direction."""
        shapes = (len(self.b.sizes), len(self.a.rows)), (len(self.a.sizes), len(self.b.rows))
        return [torch.full(shape, math.inf, device=self.a.rows.device) for shape in shapes]

    def means(self, tables: list[Tensor]) -> list[Tensor]:
        return [
            torch.segment_reduce(table.T.contiguous(), "mean", lengths=lengths, unsafe=True)
            for table, lengths in zip(tables, self.lengths, strict=False)
        ]


def with_norms(a: Tensor, b: Tensor) -> tuple[Tensor, Tensor]:
    """Rows whose products are squared distances. Each norm rides in three short parts."""

    def parts_of(rows: Tensor) -> list[Tensor]:
        rest, parts = rows.float().square().sum(1, keepdim=True), []
        for _ in range(3):
            parts.append(rest.bfloat16().to(rows.dtype))
            rest -= parts[-1]
        return parts

    a_ones, b_ones = (torch.ones_like(rows[:, :3]) for rows in (a, b))
    a, b = torch.hstack([-2 * a, *parts_of(a), a_ones]), torch.hstack([b, b_ones, *parts_of(b)])
    aligned = (0, -a.shape[1] % 8)
    return torch.nn.functional.pad(a, aligned), torch.nn.functional.pad(b, aligned)


def pytorch(task: Task) -> Run:
    """One product, then minima. Bytes become float32, which TF32 multiplies exactly."""
    is_bytes = task.a.rows.dtype == torch.uint8
    a, b = (sets.rows.float() if is_bytes else sets.rows for sets in (task.a, task.b))
    if not task.dot:
        a, b = with_norms(a, b)
    a_blocks, b_blocks = task.blocks()
    forward, backward = task.new_tables()
    best = torch.amax if task.dot else torch.amin

    def by_set(table: Tensor, axis: int, sizes: list[int], lengths: Tensor) -> Tensor:
        if len(set(sizes)) == 1:
            return best(table.unflatten(axis, (len(sizes), -1)), axis + 1)
        if axis == 0:
            return torch.segment_reduce(table, "min", lengths=lengths, unsafe=True)
        return torch.stack([best(part, 1) for part in table.split(sizes, 1)], 1)

    def run() -> list[Tensor]:
        torch.set_float32_matmul_precision("high" if is_bytes else "highest")
        for a_sets, i in a_blocks:
            for b_sets, j in b_blocks:
                table = b[j] @ a[i].T
                forward[b_sets, i] = by_set(table, 0, task.b.sizes[b_sets], task.lengths[1][b_sets])
                if task.both:
                    backward[a_sets, j] = by_set(
                        table, 1, task.a.sizes[a_sets], task.lengths[0][a_sets]
                    ).T
        torch.set_float32_matmul_precision("highest")
        tables = [forward, backward][: 1 + task.both]
        return task.means(tables if task.dot else [table.relu().sqrt_() for table in tables])

    return run


def pytorch_neighbors(a: Tensor, b: Tensor, k: int, hamming: bool) -> Run:
    """One product for each block of queries, then topk: (queries, 1, k)."""

    def prepared(rows: Tensor) -> Tensor:
        if hamming:
            shifts = torch.arange(8, dtype=torch.uint8, device=rows.device)
            return (rows[..., None] >> shifts & 1).flatten(1).half()
        return rows.float() if rows.dtype == torch.uint8 else rows

    is_bytes = a.dtype == torch.uint8
    a, b = with_norms(prepared(a), prepared(b))

    def run() -> list[Tensor]:
        torch.set_float32_matmul_precision("high" if is_bytes else "highest")
        blocks = a.split(BLOCK_ROWS**2 // len(b))
        squares = torch.cat([(block @ b.T).topk(k, largest=False).values for block in blocks])
        torch.set_float32_matmul_precision("highest")
        return [(squares.float() if hamming else squares.float().relu().sqrt_())[:, None]]

    return run


def cublas(task: Task, reduce: bool) -> Run:
    """A product in the sets' own type and, if `reduce`, one kernel that reads it once."""
    from .gpu_reduction import reduce_products

    is_bytes = task.a.rows.dtype == torch.uint8
    multiply = torch._int_mm if is_bytes else torch.mm

    def prepared(sets: Sets, block: tuple[slice, slice]) -> tuple[Tensor, Tensor]:
        """Aligned as cuBLAS likes it. Signed bytes have the same distances."""
        rows = sets.rows[block[1]]
        rows = (rows.int() - 128).to(torch.int8) if is_bytes else rows
        padded = torch.nn.functional.pad(rows, (0, -rows.shape[1] % 16, 0, -len(rows) % 16))
        return padded, rows.float().square().sum(1) * (not task.dot)

    height = 64 if max(task.a.sizes) > 32 else 32
    a_blocks, b_blocks = task.blocks()
    a_parts, b_parts = [], []
    for block in a_blocks:
        offsets = Sets(task.a.rows, task.a.sizes[block[0]]).offsets()
        tiles = [
            (first, end, block[0].start + i)
            for i, end in enumerate(offsets[1:])
            for first in range(offsets[i], end, height)
        ]
        a_parts.append((block[1], *prepared(task.a, block), task.a.on_gpu(tiles)))
    for block in b_blocks:
        offsets = Sets(task.b.rows, task.b.sizes[block[0]]).offsets()
        b_parts.append((*block, *prepared(task.b, block), task.b.on_gpu(offsets)))
    forward, backward = task.new_tables()
    shape = {"height": height, "width": 128 if max(task.b.sizes) > 32 else 32}
    shape["alignment"] = math.gcd(8, *task.b.sizes)

    def run() -> list[Tensor]:
        if task.both:
            backward.fill_(math.inf)
        for i, a, a_terms, tiles in a_parts:
            for b_sets, j, b, b_terms, offsets in b_parts:
                products = multiply(a, b.T)
                if reduce:
                    reduce_products[len(offsets) - 1, len(tiles)](
                        *(products, products.stride(0), -1.0 if task.dot else -2.0),
                        *(tiles, a_terms, forward[b_sets, i], forward.stride(0)),
                        *(offsets, b_terms, backward[:, j], backward.stride(0)),
                        both=task.both,
                        **shape,
                    )
        tables = [forward, backward][: 1 + task.both]
        return task.means([-t if task.dot else t.relu().sqrt_() for t in tables]) if reduce else []

    return run


def flash(task: Task) -> Run | None:
    """It takes float16, and finds the largest dot products."""
    if not task.dot or task.a.rows.dtype != torch.float16 or not find_spec("flash_maxsim"):
        return None
    from flash_maxsim import flash_maxsim, flash_maxsim_batched

    a, b = (sets.rows.unflatten(0, (len(sets.sizes), -1)) for sets in (task.a, task.b))
    if len(a) == 1:
        return lambda: [flash_maxsim(a[0], b)[None] / a.shape[1]]
    return lambda: [flash_maxsim_batched(a, b, pad_lq=False) / a.shape[1]]


PEERS: dict[str, Callable[[Task], Run | None]] = {
    "PyTorch": pytorch,
    "cuBLAS and a reduction": lambda task: cublas(task, reduce=True),
    "cuBLAS alone": lambda task: cublas(task, reduce=False),
    "flash-maxsim": flash,
}
