"""What one would use instead of relspace.distances.

A peer prepares the sets of `b`, and returns the search. That preparation is timed too, unless the
task keeps `b`. A peer that is not installed, or does not suit the task, is left out.
"""

import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from importlib.util import find_spec
from typing import Any
from unittest.mock import patch

import numpy as np
from threadpoolctl import threadpool_info

from .native import Array
from .workload import Run

BLOCK_ROWS = 1024  # Their products stay in the cache.


@dataclass
class Task:
    a: list[Array]
    b: list[Array]
    reduce: Any
    kept: bool = False  # Whether `b` is prepared once, for many searches.
    neighbors: int | None = None
    metric: str = "euclidean"
    threads: int = 1

    @cached_property
    def offsets(self) -> list[Array]:
        return [np.cumsum([0, *map(len, sets)]) for sets in (self.a, self.b)]

    def plain(self) -> bool:
        return self.metric == "euclidean" and self.neighbors is None

    def huge(self) -> bool:
        """Whether trying every pair of rows would take minutes."""
        return bool(self.offsets[0][-1] * self.offsets[1][-1] > 1e10)

    def reduced(self, forward: Array, backward: Array | None = None) -> list[Array]:
        """From the rows' squared distances or negated products: (targets, query rows) each."""

        def fold(table: Array, offsets: Array) -> Array:
            if self.reduce == "maxsim":
                return -np.add.reduceat(table, offsets[:-1], axis=1).T
            table = np.sqrt(np.maximum(table, 0))
            if self.reduce == "none":
                return table.T
            return np.asarray((np.add.reduceat(table, offsets[:-1], axis=1) / np.diff(offsets)).T)

        there = fold(forward, self.offsets[0])
        return [there if backward is None else there + fold(backward, self.offsets[1]).T]


def floats(rows: Array) -> Array:
    return rows.astype(np.float32, copy=False)


def with_norms(rows: Array, task: Task, query: bool) -> Array:
    """Rows whose products are squared distances: the norms ride in two more columns."""
    rows = floats(rows)
    if task.reduce == "maxsim":
        return -rows if query else rows
    norms, ones = np.einsum("ij,ij->i", rows, rows)[:, None], np.ones_like(rows[:, :1])
    return np.hstack([-2 * rows, norms, ones] if query else [rows, ones, norms])


@dataclass
class Block:
    """Some whole sets, or a part of one."""

    values: Array
    sets: slice
    rows: slice
    starts: Array

    def least(self, table: Array, axis: int) -> Array:
        if len(self.starts) == 1:
            return np.asarray(table.min(axis, keepdims=True))
        return np.minimum.reduceat(table, self.starts, axis)


def blocks(task: Task, side: int, join: bool) -> Iterator[Block]:
    sets, offsets, first = (task.a, task.b)[side], task.offsets[side], 0
    while first < len(sets):
        fitting = np.searchsorted(offsets, offsets[first] + BLOCK_ROWS, "right") - 1 if join else 0
        end = max(int(fitting), first + 1)
        rows = sets[first] if end == first + 1 else np.concatenate(sets[first:end])
        for done in range(0, len(rows), BLOCK_ROWS):
            part, start = rows[done : done + BLOCK_ROWS], offsets[first] + done
            places = slice(first, end), slice(start, start + len(part))
            yield Block(
                with_norms(part, task, side == 0), *places, offsets[first:end] - offsets[first]
            )
        first = end


def numpy_blocks(task: Task, join: bool) -> Run | None:
    """sgemm and minima, on each set of `b` or on several that are joined."""
    if not task.plain() or task.huge() or (not join and len(task.a) * len(task.b) > 100_000):
        return None
    kept = list(blocks(task, 1, join)) if task.kept else None

    def search() -> list[Array]:
        queries = list(blocks(task, 0, join or task.reduce != "chamfer"))
        forward = np.full((len(task.b), task.offsets[0][-1]), np.inf, "f4")
        both = task.reduce == "chamfer"
        backward = np.full((len(task.a), task.offsets[1][-1]), np.inf, "f4") if both else None
        for y in kept or blocks(task, 1, join):
            for x in queries:
                table = y.values @ x.values.T
                place = forward[y.sets, x.rows]
                np.minimum(place, y.least(table, 0), out=place)
                if backward is not None:
                    place = backward[x.sets, y.rows]
                    np.minimum(place, x.least(table, 1).T, out=place)
        return task.reduced(forward, backward)

    return search


def numpy_loop(task: Task) -> Run | None:
    """The five lines that anyone would write for MaxSim."""
    if task.reduce != "maxsim":
        return None
    kept = list(map(floats, task.b)) if task.kept else None

    def search() -> list[Array]:
        queries = floats(np.concatenate(task.a)).T
        return task.reduced(-np.array([(y @ queries).max(0) for y in kept or map(floats, task.b)]))

    return search


def pytorch(task: Task) -> Run | None:
    """Blocks of sets, each padded with copies of its last row; a product, then amin."""
    import torch

    longest = [max(map(len, sets)) for sets in (task.a, task.b)]
    if not task.plain() or longest[0] * longest[1] > 1 << 25:
        return None
    torch.set_num_threads(task.threads)

    def padded(side: int) -> Iterator[tuple[Any, Array]]:
        sets, offsets = (task.a, task.b)[side], task.offsets[side]
        step = BLOCK_ROWS // longest[side] + 1
        for first in range(0, len(sets), step):
            rows = torch.from_numpy(np.concatenate(sets[first : first + step])).float().numpy()
            lengths = np.diff(offsets[first : first + step + 1])[:, None]
            places = np.arange(lengths.max())
            chosen = np.minimum(places, lengths - 1) + lengths.cumsum()[:, None] - lengths
            yield torch.from_numpy(with_norms(rows, task, side == 0)[chosen]), places < lengths

    kept = list(padded(1)) if task.kept else None

    def search() -> list[Array]:
        queries, forward, backward = list(padded(0)), [], []
        for y, real_y in kept or padded(1):
            there, back = [], []
            for x, real_x in queries:
                table = (y.flatten(0, 1) @ x.flatten(0, 1).T).view(*y.shape[:2], *x.shape[:2])
                there.append(table.amin(1).numpy()[:, real_x])
                if task.reduce == "chamfer":
                    back.append(table.amin(3).numpy()[real_y].T)
            forward.append(np.hstack(there))
            backward += [np.vstack(back)] if back else []
        return task.reduced(np.vstack(forward), np.hstack(backward) if backward else None)

    return search


def with_indexes(task: Task, index_of: Callable[[Array], Callable[[Array, int], Array]]) -> Run:
    """An index for each set gives the k nearest, as squared distances or negated products."""
    of_b = list(map(index_of, task.b))

    def search() -> list[Array]:
        queries = np.concatenate(task.a)
        found = np.array([index(queries, task.neighbors or 1) for index in of_b])
        if task.neighbors:
            return [found.swapaxes(0, 1) ** (1 if task.metric == "hamming" else 0.5)]
        if task.reduce != "chamfer":
            return task.reduced(found[..., 0])
        targets = np.concatenate(task.b)
        return task.reduced(
            found[..., 0], np.array([index_of(x)(targets, 1)[:, 0] for x in task.a])
        )

    return search


@cache
def imported_faiss() -> Any:
    # Its wheel's old OpenBLAS takes a new CPU for an ancient one. It gets NumPy's choice.
    kernels = [pool["architecture"] for pool in threadpool_info() if "numpy" in pool["filepath"]]
    with patch.dict(os.environ, {"OPENBLAS_CORETYPE": kernels[0]} if kernels else {}):
        import faiss

    faiss.cvar.distance_compute_blas_threshold = 20  # Else sets this small do not use BLAS.
    return faiss


def faiss_flat(task: Task) -> Run | None:
    if len(task.b) > 100 or task.huge():
        return None
    faiss = imported_faiss()
    faiss.omp_set_num_threads(task.threads)

    def index_of(rows: Array) -> Callable[[Array, int], Array]:
        if task.metric == "hamming":
            bits = faiss.IndexBinaryFlat(8 * rows.shape[1])
            bits.add(rows)
            return lambda queries, k: bits.search(queries, k)[0]
        sign = -1 if task.reduce == "maxsim" else 1
        index = (faiss.IndexFlatIP if sign < 0 else faiss.IndexFlatL2)(rows.shape[1])
        index.add(floats(rows))
        return lambda queries, k: sign * index.search(floats(queries), k)[0]

    return with_indexes(task, index_of)


def with_trees(task: Task, tree_of: Callable[[Array], Any], **options: int) -> Run | None:
    if task.reduce == "maxsim" or task.a[0].shape[1] > 8:
        return None

    def index_of(rows: Array) -> Callable[[Array, int], Array]:
        tree = tree_of(rows)
        return lambda queries, k: tree.query(queries, k, **options)[0].reshape(-1, k) ** 2

    if not task.kept:
        return with_indexes(task, index_of)
    (tree,) = map(tree_of, task.b)  # So quick that nothing may stand around it.
    shape = (-1, 1, task.neighbors) if task.neighbors else (-1, 1)
    return lambda: [tree.query(task.a[0], task.neighbors or 1, **options)[0].reshape(shape)]


def scipy_tree(task: Task) -> Run | None:
    from scipy.spatial import KDTree

    return with_trees(task, KDTree, workers=task.threads)


def pykdtree(task: Task) -> Run | None:
    from pykdtree.kdtree import KDTree

    return with_trees(task, KDTree)


def scipy_cdist(task: Task) -> Run | None:
    from scipy.spatial.distance import cdist

    if len(task.a) * len(task.b) > 1 or task.reduce != "mean":
        return None
    return lambda: [cdist(task.a[0], task.b[0]).min(axis=1).mean()]


def maxsim_cpu(task: Task) -> Run | None:
    """It takes float32 alone, and its threads cannot be changed once it has run."""
    import maxsim_cpu

    if task.reduce != "maxsim" or task.threads > 1:
        return None
    os.environ["RAYON_NUM_THREADS"] = "1"
    documents = list(map(floats, task.b))
    return lambda: [
        np.array([maxsim_cpu.maxsim_scores_variable(floats(x), documents) for x in task.a])
    ]


def numkong_maxsim(task: Task) -> Run | None:
    """It chooses each match in 8 bits, and so is not exact. Its results are not compared."""
    import numkong

    if task.reduce != "maxsim" or task.threads > 1:
        return None
    documents = [numkong.maxsim_pack(y) for y in task.b]

    def search() -> list[Array]:
        queries = [numkong.maxsim_pack(x.astype(task.b[0].dtype)) for x in task.a]
        for document in documents:
            for query in queries:
                numkong.maxsim_packed(query, document)
        return []

    return search


PEERS: dict[str, tuple[str, Callable[[Task], Run | None]]] = {
    "NumPy": ("numpy", lambda task: numpy_loop(task) or numpy_blocks(task, join=False)),
    "NumPy, joined": ("numpy", lambda task: numpy_blocks(task, join=True)),
    "PyTorch": ("torch", pytorch),
    "FAISS": ("faiss", faiss_flat),
    "SciPy cdist": ("scipy", scipy_cdist),
    "SciPy tree": ("scipy", scipy_tree),
    "pykdtree": ("pykdtree", pykdtree),
    "maxsim-cpu": ("maxsim_cpu", maxsim_cpu),
    "NumKong, not exact": ("numkong", numkong_maxsim),
}


def peers_for(task: Task, wants: Callable[[str], bool]) -> dict[str, Run]:
    def whole(prepare: Callable[[Task], Any]) -> Run:
        return lambda: prepare(task)()

    runs = {}
    for name, (module, prepare) in PEERS.items():
        if wants(name) and find_spec(module) and (search := prepare(task)):
            runs[name] = search if task.kept or prepare is scipy_cdist else whole(prepare)
    return runs
