"""The kernels of the contextual method, beside NumPy."""

from collections.abc import Callable
from functools import partial

import numpy as np
from relspace import kernels

from .native import Array
from .workload import Run, Setting, Workload


def normal(*shape: int) -> Array:
    return np.random.default_rng(shape).standard_normal(shape, dtype=np.float32)


def beside_numpy(
    work: float, ours: Callable[[], Array], in_cpp: Callable[[Array], object], theirs: Run
) -> Workload:
    out = ours()

    def native() -> list[Array]:
        in_cpp(out)
        return [out]

    return Workload(work, "float32", {"relspace": lambda: [ours()], "C++": native, "NumPy": theirs})


def squared_distances(points: Array, centres: Array) -> Array:
    squared = points @ (-2 * centres.T)
    squared += (centres**2).sum(axis=1)
    squared += (points**2).sum(axis=1)[:, None]
    return np.asarray(squared)


def gibbs(setting: Setting) -> Workload:
    points, prototypes = normal(10_000, 128), normal(200, 128)

    def theirs() -> list[Array]:
        distances = np.sqrt(squared_distances(points, prototypes))
        weights = np.exp(distances.min(axis=1, keepdims=True) - distances)
        return [weights / weights.sum(axis=1, keepdims=True)]

    ours = partial(kernels.gibbs_distributions, points, prototypes, 1, **setting.where)
    in_cpp = partial(setting.native, "gibbs", points, prototypes)
    return beside_numpy(points.size * len(prototypes), ours, in_cpp, theirs)


def context(setting: Setting) -> Workload:
    sets, size, width = 8, 1000, 200
    values, positions = np.abs(normal(sets * size, width)), normal(sets * size, 2)
    offsets = np.arange(sets + 1) * size

    def one(rows: slice) -> Array:
        x, y = positions[rows].T
        weights = np.exp(-np.sqrt((x[:, None] - x) ** 2 + (y[:, None] - y) ** 2))
        return np.asarray(weights @ values[rows])

    def theirs() -> list[Array]:
        return [np.concatenate([one(slice(first, first + size)) for first in offsets[:-1]])]

    ours = partial(kernels.context_sums, values, positions, offsets, alpha=1, **setting.where)
    in_cpp = partial(setting.native, "context", values, positions, offsets)
    return beside_numpy(sets * size * size * width, ours, in_cpp, theirs)


def pyramid_bins(setting: Setting) -> Workload:
    """A tree of three levels below the root, with ten branches."""
    sets, size, nodes = 20, 1000, 1111
    points, centres = np.round(8 * normal(sets * size, 200)), np.round(8 * normal(nodes, 200))
    children = np.minimum(1 + 10 * np.arange(nodes + 1), nodes).astype("i4")
    offsets = np.arange(sets + 1) * size

    def theirs() -> list[Array]:
        counts = np.zeros((sets, nodes), "i4")
        waiting = [(0, np.arange(len(points)))]
        for node, rows in waiting:
            counts[:, node] = np.bincount(rows // size, minlength=sets)
            below = range(children[node], children[node + 1])
            if below:
                chosen = squared_distances(points[rows], centres[below]).argmin(axis=1)
                waiting += [(child, rows[chosen == k]) for k, child in enumerate(below)]
        return [counts]

    ours = partial(kernels.pyramid_histograms, points, offsets, centres, children, **setting.where)
    in_cpp = partial(setting.native, "bin", points, offsets, centres, children)
    return beside_numpy(points.size * 30, ours, in_cpp, theirs)


def pyramid_match(setting: Setting) -> Workload:
    counts = np.random.default_rng(0).poisson(1, (300, 1111)).astype("i4")
    others, gains = counts.copy(), np.arange(1111, dtype="i4")

    def theirs() -> list[Array]:
        weighted = counts * gains
        matched = np.array([np.minimum(row, weighted).sum(axis=1) for row in weighted], float)
        return [matched / np.sqrt(np.outer(matched.diagonal(), matched.diagonal()))]

    ours = partial(kernels.histogram_intersection, counts, others, gains, **setting.where)
    in_cpp = partial(setting.native, "intersect", counts, others, gains)
    return beside_numpy(counts.size * len(others), ours, in_cpp, theirs)


WORKLOADS: dict[str, Callable[[Setting], Workload | None]] = {
    "gibbs": gibbs,
    "context": context,
    "pyramid-bins": pyramid_bins,
    "pyramid-match": pyramid_match,
}
