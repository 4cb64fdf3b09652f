"""The shapes that are timed. Data is random and seeded."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from .native import Array, Native, Packed
from .peers import PEERS, Pair, Task, installed
from .timing import Run, Workload


@dataclass
class Setting:
    native: Native
    peers: str  # A regular expression.
    threads: int

    def wants(self, peer: str) -> bool:
        return re.search(self.peers, peer) is not None


def normal(*shape: int) -> Array:
    return np.random.default_rng(shape).standard_normal(shape, dtype=np.float32)


def over_pairs(task: Task, pair: Pair) -> Run:
    """Puts the pairs' values into (targets, query rows) tables, as relspace does."""
    starts = [np.cumsum([0, *map(len, sets)]).tolist() for sets in (task.a, task.b)]
    forward = np.empty((len(task.b), starts[0][-1]), "f4")
    backward = np.empty((len(task.a), starts[1][-1]), "f4")

    def run() -> list[Array]:
        for i in range(len(task.a)):
            for j in range(len(task.b)):
                values = pair(i, j)
                forward[j, starts[0][i] : starts[0][i + 1]] = values[0]
                if task.both:
                    backward[i, starts[1][j] : starts[1][j + 1]] = values[1]
        return [forward, backward] if task.both else [forward]

    return run


def nearest(
    a: list[int], b: list[int], dimension: int, dtype: str, kind: str, setting: Setting
) -> Workload:
    """`kind` is "both" directions, "forward" alone, or "dot" for the largest dot products."""
    random = np.random.default_rng(0)

    def draw(rows: int) -> Array:
        if dtype == "uint8":
            return random.integers(0, 256, (rows, dimension), np.uint8)
        return random.standard_normal((rows, dimension), np.float32)

    native = setting.native
    sets = [list(map(draw, sizes)) for sizes in (a, b)]
    task = Task(sets[0], sets[1], kind == "both", kind == "dot", setting.threads)
    packed_a, packed_b = (
        Packed(native, np.concatenate(task.a), a),
        Packed(native, np.concatenate(task.b), b),
    )
    tables = [np.empty((len(b), sum(a)), "f4"), np.empty((len(a), sum(b)), "f4")][: 1 + task.both]

    def ours() -> list[Array]:
        backward = tables[1].T if task.both else None
        native("nearest", packed_a.address, packed_b.address, task.dot, tables[0].T, backward)
        return tables

    pairs = {name: PEERS[name][1](task) for name in installed() if setting.wants(name)}
    peers = {name: over_pairs(task, pair) for name, pair in pairs.items() if pair}
    streamed = packed_b.rows.nbytes if task.dot else 0
    return Workload(sum(a) * sum(b) * dimension, dtype, {"relspace": ours, **peers}, streamed)


def beside_numpy(work: float, ours: Callable[[], object], out: Array, theirs: Run) -> Workload:
    def run() -> list[Array]:
        ours()
        return [out]

    return Workload(work, "float32", {"relspace": run, "NumPy": theirs})


def products(setting: Setting) -> Workload:
    a, b, c = normal(1000, 1024), normal(1024, 1000), np.empty((1000, 1000), "f4")
    ours = partial(setting.native, "multiply", a, b, c)
    return beside_numpy(c.size * 1024, ours, c, lambda: [a @ b])


def squared_distances(points: Array, centres: Array) -> Array:
    squared = points @ (-2 * centres.T)
    squared += (centres**2).sum(axis=1)
    squared += (points**2).sum(axis=1)[:, None]
    return np.asarray(squared)


def gibbs(setting: Setting) -> Workload:
    points, prototypes, out = normal(10_000, 128), normal(200, 128), np.empty((10_000, 200), "f4")

    def theirs() -> list[Array]:
        distances = np.sqrt(squared_distances(points, prototypes))
        weights = np.exp(distances.min(axis=1, keepdims=True) - distances)
        return [weights / weights.sum(axis=1, keepdims=True)]

    ours = partial(setting.native, "gibbs", points, prototypes, out)
    return beside_numpy(out.size * 128, ours, out, theirs)


def context(setting: Setting) -> Workload:
    sets, size, width = 8, 1000, 200
    values, positions = np.abs(normal(sets * size, width)), normal(sets * size, 2)
    offsets, centres, out = np.arange(sets + 1) * size, np.arange(sets * size), values.copy()

    def one(rows: slice) -> Array:
        x, y = positions[rows].T
        weights = np.exp(-np.sqrt((x[:, None] - x) ** 2 + (y[:, None] - y) ** 2))
        return np.asarray(weights @ values[rows])

    def theirs() -> list[Array]:
        return [np.concatenate([one(slice(first, first + size)) for first in offsets[:-1]])]

    ours = partial(setting.native, "context_sums", values, positions, offsets, centres, out)
    return beside_numpy(sets * size * size * width, ours, out, theirs)


def pyramid_bins(setting: Setting) -> Workload:
    """A tree of three levels below the root, with ten branches."""
    sets, size, nodes = 20, 1000, 1111
    points, centres = np.round(8 * normal(sets * size, 200)), np.round(8 * normal(nodes, 200))
    children = np.minimum(1 + 10 * np.arange(nodes + 1), nodes).astype("i4")
    offsets, out = np.arange(sets + 1) * size, np.empty((sets, nodes), "i4")

    def theirs() -> list[Array]:
        counts = np.zeros_like(out)
        waiting = [(0, np.arange(len(points)))]
        for node, rows in waiting:
            counts[:, node] = np.bincount(rows // size, minlength=sets)
            below = range(children[node], children[node + 1])
            if below:
                chosen = squared_distances(points[rows], centres[below]).argmin(axis=1)
                waiting += [(child, rows[chosen == k]) for k, child in enumerate(below)]
        return [counts]

    ours = partial(setting.native, "bin", points, offsets, centres, children, out)
    return beside_numpy(points.size * 30, ours, out, theirs)


def pyramid_match(setting: Setting) -> Workload:
    counts = np.random.default_rng(0).poisson(1, (300, 1111)).astype("i4")
    gains, out = np.arange(1111, dtype="i4"), np.empty((300, 300), "f4")

    def theirs() -> list[Array]:
        weighted = counts * gains
        matched = np.array([np.minimum(row, weighted).sum(axis=1) for row in weighted], float)
        return [matched / np.sqrt(np.outer(matched.diagonal(), matched.diagonal()))]

    ours = partial(setting.native, "intersect", counts, counts.copy(), gains, out)
    return beside_numpy(out.size * 1111, ours, out, theirs)


SIFT = [[100, 2210, 873, 1405], [3000, 341, 655, 1722]]
SMALL = np.random.default_rng(0).integers(5, 31, 100).tolist()
WORKLOADS: dict[str, Callable[[Setting], Workload]] = {
    "geometric-blur-uint8": partial(nearest, [400] * 10, [400] * 10, 204, "uint8", "both"),
    "sift-uint8": partial(nearest, SIFT[0], SIFT[1], 128, "uint8", "both"),
    "anchors-uint8": partial(nearest, [65_536], [2200], 64, "uint8", "forward"),
    "tokens-uint8": partial(nearest, [256] * 10, [256] * 10, 384, "uint8", "both"),
    "small-sets-uint8": partial(nearest, SMALL, SMALL, 128, "uint8", "forward"),
    "geometric-blur-float32": partial(nearest, [400] * 6, [400] * 6, 204, "float32", "both"),
    "sift-float32": partial(nearest, SIFT[0], SIFT[1], 128, "float32", "both"),
    "anchors-float32": partial(nearest, [65_536], [2200], 64, "float32", "forward"),
    "tokens-float32": partial(nearest, [256] * 8, [256] * 8, 384, "float32", "both"),
    "late-interaction-float32": partial(nearest, [32], [300] * 1000, 128, "float32", "dot"),
    "point-clouds-float32": partial(nearest, [2048] * 4, [2048] * 4, 3, "float32", "both"),
    "large-clouds-float32": partial(nearest, [20_000], [20_000], 3, "float32", "forward"),
    "products": products,
    "gibbs": gibbs,
    "context": context,
    "pyramid-bins": pyramid_bins,
    "pyramid-match": pyramid_match,
}
