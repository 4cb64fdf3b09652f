"""What one would use instead, for the nearest-feature search.

Each peer prepares its two lists of sets once, and returns a function of a pair's numbers that gives
the values for the rows of the first set and, if `both`, for those of the second. A peer that is not
installed, or cannot do the task, is left out.
"""

import os
from collections.abc import Callable
from dataclasses import dataclass
from importlib.util import find_spec
from typing import Any
from unittest.mock import patch

import numpy as np
from threadpoolctl import threadpool_info

from .native import Array

Pair = Callable[[int, int], list[Array]]


@dataclass
class Task:
    a: list[Array]
    b: list[Array]
    both: bool
    dot: bool
    threads: int

    def floats(self) -> tuple[list[Array], list[Array]]:
        return [s.astype("f4") for s in self.a], [s.astype("f4") for s in self.b]

    def axes(self) -> list[int]:
        return [1, 0] if self.both else [1]


def root(squared: Array) -> Array:
    return np.asarray(np.sqrt(np.maximum(squared, 0)))


def norms(rows: Array) -> Array:
    return np.asarray((rows * rows).sum(axis=1, keepdims=True))


def in_blocks(rows: int) -> list[slice]:
    """Keeps a large set's products in the cache. Such sets are searched in one direction."""
    step = rows if rows <= 4096 else 512
    return [slice(first, first + step) for first in range(0, rows, step)]


def numpy_plain(task: Task) -> Pair:
    """sgemm, then the norms, then minima."""
    a, b = task.floats()
    if task.dot:
        return lambda i, j: [(b[j] @ a[i].T).max(axis=0)]
    a_norms, b_norms = [norms(s) for s in a], [norms(s).T for s in b]
    a = [-2 * s for s in a]

    def block(i: int, j: int, rows: slice) -> list[Array]:
        squared = a[i][rows] @ b[j].T
        squared += b_norms[j]
        if not task.both:
            return [root(squared.min(axis=1) + a_norms[i][rows, 0])]
        squared += a_norms[i][rows]
        return [root(squared.min(axis=axis)) for axis in task.axes()]

    return lambda i, j: joined([block(i, j, rows) for rows in in_blocks(len(a[i]))])


def numpy_folded(task: Task) -> Pair | None:
    """The norms ride in two more columns, so that only the minima follow sgemm."""
    if task.dot:
        return None
    a, b = task.floats()
    a = [np.hstack([-2 * s, norms(s), np.ones_like(s[:, :1])]) for s in a]
    b = [np.hstack([s, np.ones_like(s[:, :1]), norms(s)]) for s in b]

    def block(i: int, j: int, rows: slice) -> list[Array]:
        squared = a[i][rows] @ b[j].T
        return [root(squared.min(axis=axis)) for axis in task.axes()]

    return lambda i, j: joined([block(i, j, rows) for rows in in_blocks(len(a[i]))])


def joined(blocks: list[list[Array]]) -> list[Array]:
    return blocks[0] if len(blocks) == 1 else [np.concatenate([block[0] for block in blocks])]


def faiss_flat(task: Task) -> Pair:
    """A flat index for each set; each direction is a search."""
    # Its wheel's old OpenBLAS takes a new CPU for an ancient one. It gets NumPy's choice.
    kernels = [pool["architecture"] for pool in threadpool_info() if "numpy" in pool["filepath"]]
    with patch.dict(os.environ, {"OPENBLAS_CORETYPE": kernels[0]} if kernels else {}):
        import faiss

    faiss.cvar.distance_compute_blas_threshold = 20  # Else sets this small do not use BLAS.
    faiss.omp_set_num_threads(task.threads)
    a, b = task.floats()

    def indexed(rows: Array) -> Any:  # noqa: ANN401
        index = (faiss.IndexFlatIP if task.dot else faiss.IndexFlatL2)(rows.shape[1])
        index.add(rows)
        return index

    of_a, of_b = [indexed(s) for s in a if task.both], [indexed(s) for s in b]

    def pair(i: int, j: int) -> list[Array]:
        searches = [(of_b[j], a[i])] + ([(of_a[i], b[j])] if task.both else [])
        found = [index.search(rows, 1)[0][:, 0] for index, rows in searches]
        return found if task.dot else [root(squared) for squared in found]

    return pair


def pytorch(task: Task) -> Pair:
    """cdist or a product, then amin or amax."""
    import torch

    torch.set_num_threads(task.threads)
    a, b = ([torch.from_numpy(s) for s in sets] for sets in task.floats())

    def block(i: int, j: int, rows: slice) -> list[Array]:
        if task.dot:
            return [(b[j] @ a[i][rows].T).amax(0).numpy()]
        table = torch.cdist(a[i][rows], b[j])
        return [table.amin(axis).numpy() for axis in task.axes()]

    return lambda i, j: joined([block(i, j, rows) for rows in in_blocks(len(a[i]))])


def numkong_packed(task: Task) -> Pair | None:
    """Its packed kernels, in the sets' own type. They use one thread."""
    import numkong

    if task.threads > 1:
        return None
    packed = [numkong.dots_pack(s, dtype=s.dtype.name) for s in task.b]

    def block(i: int, j: int, rows: slice) -> list[Array]:
        if task.dot:
            return [np.asarray(numkong.dots_packed(task.a[i][rows], packed[j])).max(axis=1)]
        table = np.asarray(numkong.euclideans_packed(task.a[i][rows], packed[j]))
        return [table.min(axis=axis) for axis in task.axes()]

    return lambda i, j: joined([block(i, j, rows) for rows in in_blocks(len(task.a[i]))])


def scipy_tree(task: Task) -> Pair | None:
    """A k-d tree for each set, in few dimensions."""
    from scipy.spatial import KDTree

    if task.dot or task.a[0].shape[1] > 8:
        return None
    of_a, of_b = [KDTree(s) for s in task.a], [KDTree(s) for s in task.b]

    def pair(i: int, j: int) -> list[Array]:
        searches = [(of_b[j], task.a[i])] + ([(of_a[i], task.b[j])] if task.both else [])
        return [tree.query(rows, workers=task.threads)[0] for tree, rows in searches]

    return pair


PEERS: dict[str, tuple[str, Callable[[Task], Pair | None]]] = {
    "NumPy": ("numpy", numpy_plain),
    "NumPy, folded": ("numpy", numpy_folded),
    "FAISS": ("faiss", faiss_flat),
    "PyTorch": ("torch", pytorch),
    "NumKong": ("numkong", numkong_packed),
    "SciPy tree": ("scipy", scipy_tree),
}


def installed() -> list[str]:
    return [name for name, (module, _) in PEERS.items() if find_spec(module)]
