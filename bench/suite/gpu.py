"""The shapes that are timed on a GPU: enough sets to fill it. All arrays lie on the GPU."""

from collections.abc import Callable
from functools import partial

import numpy as np
import relspace
import torch
from harness import best_seconds
from relspace import kernels
from torch import Tensor

from .gpu_peers import PEERS, Run, Sets, Task
from .workload import Setting, Workload


def use(device: str) -> None:
    if "," in device:
        raise SystemExit("the suite times one GPU at a time")
    torch.cuda.set_device(device)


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


def nearest(
    a: list[int], b: list[int], dimension: int, kind: str, dtype: str, setting: Setting
) -> Workload:
    """`kind` is "both" directions, "forward" alone, or "dot" for the largest dot products."""
    torch.manual_seed(0)

    def draw(sizes: list[int]) -> Sets:
        shape = sum(sizes), dimension
        rows = torch.randint(256, shape, device="cuda") if dtype == "uint8" else normal(*shape)
        return Sets(rows.to(getattr(torch, dtype)), sizes)

    task = Task(draw(a), draw(b), kind == "both", kind == "dot")
    x, y = (relspace.Ragged(s.rows, np.cumsum([0, *s.sizes])) for s in (task.a, task.b))
    lengths = torch.tensor(a, device="cuda")[:, None]

    def ours() -> list[Tensor]:
        return [
            relspace.distances(x, y, "maxsim" if task.dot else "chamfer" if task.both else "mean")
        ]

    def reduced(peer: Run) -> Run:
        """A peer gives the mean in each direction, or nothing."""

        def run() -> list[Tensor]:
            means = peer()
            if means and task.both:
                return [means[0] + means[1].T]
            return [mean * lengths if task.dot else mean for mean in means]

        return finished(run)

    peers = {name: peer(task) for name, peer in PEERS.items() if setting.wants(name)}
    runs = {"relspace": ours, **{name: reduced(run) for name, run in peers.items() if run}}
    ceiling = "float32 in parts" if dtype == "float32" and dimension > 16 else dtype
    return Workload(sum(a) * sum(b) * dimension, ceiling, runs, task.b.rows.nbytes)


def beside_pytorch(work: float, ours: Callable[[], Tensor], theirs: Run) -> Workload:
    return Workload(work, "float32", {"relspace": lambda: [ours()], "PyTorch": finished(theirs)})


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
    "gibbs": gibbs,
    "context": context,
    "pyramid-bins": pyramid_bins,
    "pyramid-match": pyramid_match,
}
