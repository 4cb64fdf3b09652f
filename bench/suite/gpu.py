"""The shapes that are timed on a GPU: enough sets to fill it. All arrays lie on the GPU."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import relspace
import torch
from harness import best_seconds
from relspace import kernels
from torch import Tensor

from .gpu_peers import PEERS, Run, Sets, Task, pytorch_neighbors
from .workload import Setting, Workload

Loss = Callable[[Tensor, Tensor], Tensor]


def use(device: str) -> None:
    if "," in device:
        raise SystemExit("the suite times one GPU at a time")
    torch.cuda.set_device(device)
    torch.manual_seed(0)


def finished(run: Run) -> Run:
    def wait() -> list[Tensor]:
        result = run()
        torch.cuda.synchronize()
        return result

    return wait


def normal(*shape: int) -> Tensor:
    return torch.randn(shape, device="cuda")


def measure_ceilings(rounds: int) -> dict[str, float]:
    """Multiply-adds a second, from large cuBLAS products, and a copy's bytes read and written."""
    size = 8192
    floats = normal(size, size)
    halves, integers = floats.half(), (floats * 50).to(torch.int8)
    source = normal(1 << 28)
    runs = {
        "uint8": lambda: [torch._int_mm(integers, integers.T) for _ in range(4)],
        "float16": lambda: [halves @ halves.T for _ in range(4)],
        "float32": lambda: [floats @ floats.T for _ in range(4)],
        "memory": lambda: [source.clone() for _ in range(4)],
    }
    waited = {name: finished(run) for name, run in runs.items()}
    for warm_up in waited.values():
        warm_up()
    seconds = best_seconds(waited, rounds, wall=True)
    work = {name: 2 * source.nbytes if name == "memory" else size**3 for name in runs}
    rates = {name: 4 * work[name] / seconds[name] for name in runs}
    # Tensor cores take bytes at least twice as fast as halves, which cuBLAS may not show.
    rates["uint8"] = max(rates["uint8"], 2 * rates["float16"])
    return rates | {"float32 in parts": rates["float16"] / 3}


def draw(sizes: list[int], dimension: int, dtype: str) -> Sets:
    shape = sum(sizes), dimension
    rows = torch.randint(256, shape, device="cuda") if dtype == "uint8" else normal(*shape)
    return Sets(rows.to(getattr(torch, dtype)), sizes)


def ceiling_for(dtype: str, dimension: int) -> str:
    return "float32 in parts" if dtype == "float32" and dimension > 16 else dtype


def public_calls(a: Sets, b: Sets, reduce: Any, **options: Any) -> dict[str, Run]:
    """The plain call checks and packs both sides. Like the peers, a gallery has `b` ready."""
    x, y = (relspace.Ragged(sets.rows, np.array(sets.offsets())) for sets in (a, b))
    gallery = relspace.Gallery(y)
    return {
        "relspace": finished(lambda: [relspace.distances(x, y, reduce, **options)]),
        "Gallery": finished(lambda: [gallery.distances(x, reduce, **options)]),
    }


def nearest(
    a: list[int], b: list[int], dimension: int, kind: str, dtype: str, setting: Setting
) -> Workload:
    """`kind` is "both" directions, "forward" alone, or "dot" for the largest dot products."""
    task = Task(draw(a, dimension, dtype), draw(b, dimension, dtype), kind == "both", kind == "dot")
    lengths = torch.tensor(a, device="cuda")[:, None]

    def reduced(peer: Run) -> Run:
        """A peer gives the mean in each direction, or nothing."""

        def run() -> list[Tensor]:
            means = peer()
            if means and task.both:
                return [means[0] + means[1].T]
            return [mean * lengths if task.dot else mean for mean in means]

        return finished(run)

    peers = {name: peer(task) for name, peer in PEERS.items() if setting.wants(name)}
    runs = public_calls(
        task.a, task.b, "maxsim" if task.dot else "chamfer" if task.both else "mean"
    )
    runs |= {name: reduced(run) for name, run in peers.items() if run}
    work = sum(a) * sum(b) * dimension
    return Workload(work, ceiling_for(dtype, dimension), runs, task.b.rows.nbytes)


def neighbors(
    queries: int, rows: int, dimension: int, dtype: str, k: int, metric: str, setting: Setting
) -> Workload:
    a, b = draw([queries], dimension, dtype), draw([rows], dimension, dtype)
    runs = public_calls(a, b, "none", neighbors=k, metric=metric)
    if setting.wants("PyTorch"):
        runs["PyTorch"] = finished(pytorch_neighbors(a.rows, b.rows, k, metric == "hamming"))
    skips_pairs = dimension <= 3 or metric == "hamming"
    work = 0 if skips_pairs else queries * rows * dimension
    return Workload(work, ceiling_for(dtype, dimension), runs)


def huge_clouds(setting: Setting) -> Workload:
    """No peer skips pairs, of which there are 10^12."""
    a, b = (draw([1_000_000], 3, "float32") for _ in range(2))
    return Workload(0, "float32", public_calls(a, b, "chamfer"))


def loss(x: Tensor, y: Tensor, ours: Loss, theirs: Loss) -> Workload:
    """Both passes. Only the values are compared: a near tie gives each its own gradient."""
    sides = x.requires_grad_(), y.requires_grad_()

    def both_passes(of: Loss) -> list[Tensor]:
        values = of(*sides)
        torch.autograd.grad(values.mean(), sides)
        return [values.detach()]

    runs = {"relspace": partial(both_passes, ours), "PyTorch": partial(both_passes, theirs)}
    return Workload(0, "float32", {name: finished(run) for name, run in runs.items()})


def chamfer_loss(setting: Setting) -> Workload:
    def theirs(x: Tensor, y: Tensor) -> Tensor:
        pairs = torch.cdist(x, y)
        return pairs.min(2).values.mean(1) + pairs.min(1).values.mean(1)

    ours = partial(relspace.distances, reduce="chamfer", paired=True)
    return loss(normal(32, 2048, 3), normal(32, 2048, 3), ours, theirs)


def maxsim_loss(setting: Setting) -> Workload:
    """Each query of a batch against each of its documents."""

    def theirs(x: Tensor, y: Tensor) -> Tensor:
        return torch.einsum("aid,bjd->abij", x, y).max(3).values.sum(2)

    ours = partial(relspace.distances, reduce="maxsim")
    return loss(normal(128, 32, 128), normal(128, 300, 128), ours, theirs)


def beside_pytorch(work: float, ours: Callable[[], Tensor], theirs: Run) -> Workload:
    runs = {"relspace": finished(lambda: [ours()]), "PyTorch": finished(theirs)}
    return Workload(work, "float32", runs)


def gibbs(setting: Setting) -> Workload:
    points, prototypes = normal(500_000, 128), normal(200, 128)
    ours = partial(kernels.gibbs_distributions, points, prototypes, 1)
    return beside_pytorch(
        points.numel() * 200, ours, lambda: [(-torch.cdist(points, prototypes)).softmax(1)]
    )


def context(setting: Setting) -> Workload:
    sets, size, width = 200, 1000, 200
    values, positions = normal(sets * size, width).abs(), normal(sets * size, 2)
    offsets = np.arange(sets + 1) * size

    def theirs() -> list[Tensor]:
        x, y = positions.view(sets, size, 1, 2).unbind(3)
        weights = torch.hypot(x - x.mT, y - y.mT).neg_().exp_()
        return [(weights @ values.view(sets, size, width)).flatten(0, 1)]

    ours = partial(kernels.context_sums, values, positions, offsets, alpha=1)
    return beside_pytorch(sets * size * size * width, ours, theirs)


def pyramid_bins(setting: Setting) -> Workload:
    """A tree of three levels below the root, with ten branches."""
    sets, size, nodes = 200, 1000, 1111
    points, centres = (8 * normal(sets * size, 200)).round(), (8 * normal(nodes, 200)).round()
    children = np.minimum(1 + 10 * np.arange(nodes + 1), nodes).astype("i4")
    offsets = np.arange(sets + 1) * size
    first_bin = torch.arange(len(points), device="cuda") // size * nodes
    branches = torch.arange(1, 11, device="cuda")

    def theirs() -> list[Tensor]:
        scores = torch.addmm(centres.square().sum(1), points, centres.T, alpha=-2)
        path = [torch.zeros_like(first_bin)]
        for _ in range(3):
            below = 10 * path[-1][:, None] + branches
            path.append(below[:, 0] + scores.gather(1, below).argmin(1))
        bins = (torch.stack(path) + first_bin).flatten()
        return [bins.bincount(minlength=sets * nodes).view(sets, nodes)]

    ours = partial(kernels.pyramid_histograms, points, offsets, centres, children)
    return beside_pytorch(points.numel() * 30, ours, theirs)


def pyramid_match(setting: Setting) -> Workload:
    counts, gains = torch.poisson(torch.ones(3000, 1111, device="cuda")).int(), np.arange(1111)
    weighted = counts * torch.from_numpy(gains).cuda().float()

    def theirs() -> list[Tensor]:  # min(x, y) = (x + y - |x - y|) / 2
        own = weighted.sum(1)
        matched = (own[:, None] + own - torch.cdist(weighted, weighted, p=1)) / 2
        return [matched / torch.outer(own, own).sqrt()]

    ours = partial(kernels.histogram_intersection, counts, counts.clone(), gains)
    return beside_pytorch(counts.numel() * len(counts), ours, theirs)


SIFT = np.random.default_rng(0).integers(100, 3001, (2, 100)).tolist()
SMALL = np.random.default_rng(0).integers(5, 31, 2000).tolist()
SHAPES = {
    "geometric-blur": ([400] * 400, [400] * 400, 204, "both"),
    "sift": (SIFT[0], SIFT[1], 128, "both"),
    "anchors": ([1024] * 64, [2200] * 200, 64, "forward"),
    "tokens": ([256] * 400, [256] * 400, 384, "both"),
    "small-sets": (SMALL, SMALL, 128, "forward"),
    "late-interaction": ([32] * 32, [300] * 10_000, 128, "dot"),
    "one-query": ([32], [300] * 10_000, 128, "dot"),
    "point-clouds": ([2048] * 50, [2048] * 50, 3, "both"),
}
WORKLOADS: dict[str, Callable[[Setting], Workload]] = {
    **{
        f"{name}-{dtype}": partial(nearest, a, b, dimension, kind, dtype)
        for dtype in ("uint8", "float16", "float32")
        for name, (a, b, dimension, kind) in SHAPES.items()
        if dtype == "float32" or (dimension > 3 and (dtype == "float16" or kind != "dot"))
    },
    "two-nearest-uint8": partial(neighbors, 50_000, 50_000, 128, "uint8", 2, "euclidean"),
    "two-nearest-hamming": partial(neighbors, 50_000, 50_000, 32, "uint8", 2, "hamming"),
    "ten-nearest-float16": partial(neighbors, 4096, 200_000, 384, "float16", 10, "euclidean"),
    "ten-nearest-float32": partial(neighbors, 4096, 200_000, 384, "float32", 10, "euclidean"),
    "cloud-neighbors": partial(neighbors, 50_000, 50_000, 3, "float32", 8, "euclidean"),
    "huge-clouds": huge_clouds,
    "chamfer-loss": chamfer_loss,
    "maxsim-loss": maxsim_loss,
    "gibbs": gibbs,
    "context": context,
    "pyramid-bins": pyramid_bins,
    "pyramid-match": pyramid_match,
}
