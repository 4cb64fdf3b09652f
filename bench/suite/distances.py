"""Calls of relspace.distances and Gallery, on seeded data as people hold it."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from importlib.util import find_spec
from typing import Any

import numpy as np
import relspace
from harness import run

from .native import Array
from .peers import Task, peers_for
from .workload import Run, Setting, Workload


def draw(
    sizes: Sequence[int], dimension: int, dtype: str = "float32", seed: int = 0
) -> list[Array]:
    random = np.random.default_rng([seed, len(sizes), dimension])
    if dtype == "uint8":
        return [random.integers(0, 256, (size, dimension), np.uint8) for size in sizes]
    return [random.standard_normal((size, dimension), np.float32).astype(dtype) for size in sizes]


def ragged(count: int, least: int, most: int) -> list[int]:
    return list(np.random.default_rng(count).integers(least, most + 1, count))


def other_interfaces(task: Task, setting: Setting) -> dict[str, Run]:
    """For float32. The command's time includes starting it, and its files."""
    sides = [
        (np.concatenate(sets), at) for sets, at in zip((task.a, task.b), task.offsets, strict=True)
    ]
    files = [setting.scratch / name for name in ("a.npz", "b.npz", "table.npy")]
    for file, (rows, offsets) in zip(files, sides, strict=False):
        np.savez(file, descriptors=rows, offsets=offsets)
    table = relspace.distances(task.a, task.b, task.reduce)

    def in_cpp() -> list[Array]:
        setting.native("distances", *sides[0], *sides[1], task.reduce, table)
        return [table]

    def command() -> list[Array]:
        options = [f"--{name}={value}" for name, value in setting.where.items()]
        words = "distances", *files[:2], "--reduce", task.reduce, "-o", files[2], *options
        run(setting.native.command, *words)
        return [np.load(files[2])]

    return {"C++": in_cpp, "Command": command}


def workload(task: Task, setting: Setting, everywhere: bool = False) -> Workload:
    task = replace(task, threads=setting.threads)
    options: dict[str, Any] = {"metric": task.metric, "neighbors": task.neighbors}
    if task.kept:
        gallery = relspace.Gallery(task.b, **setting.where)
        ours = partial(gallery.distances, task.a, reduce=task.reduce, **options)
    else:
        ours = partial(relspace.distances, task.a, task.b, task.reduce, **options, **setting.where)
    contenders: dict[str, Run] = {"relspace": lambda: [ours()]}
    contenders |= other_interfaces(task, setting) if everywhere else {}
    contenders |= peers_for(task, setting.wants)
    products = task.offsets[0][-1] * task.offsets[1][-1] * task.a[0].shape[1]
    ceiling = "uint8" if task.a[0].dtype == np.uint8 else "float32"
    skips_pairs = task.a[0].shape[1] <= 8 or task.metric == "hamming"
    return Workload(0 if skips_pairs else float(products), ceiling, contenders)


def shaped(
    a: Sequence[int],
    b: Sequence[int],
    dimension: int,
    reduce: str,
    types: str = "float32",
    everywhere: bool = False,
    **options: Any,
) -> Callable[[Setting], Workload]:
    """`types` is that of both sides, or one for each."""

    def make(setting: Setting) -> Workload:
        sides = draw(a, dimension, types.split()[0]), draw(b, dimension, types.split()[-1], seed=1)
        return workload(Task(*sides, reduce, **options), setting, everywhere)

    return make


def bank_with_ties(setting: Setting) -> Workload:
    """Each query's nearest row is in the bank twice."""
    (half,) = draw([25_000], 384)
    queries = half[:256] + 0.1 * draw([256], 384, seed=1)[0]
    return workload(Task([queries], [np.concatenate([half, half])], "none"), setting)


def real_tokens(reduce: str, setting: Setting) -> Workload | None:
    if setting.tokens is None:
        return None
    sets = [np.asarray(one, np.float32) for one in relspace.read_features(setting.tokens)]
    if reduce == "chamfer":
        return workload(Task(sets[:12], sets[-12:], reduce), setting)
    return workload(Task(sets[:1], [np.concatenate(sets[1:])[:50_000]], reduce), setting)


def chamfer_loss(setting: Setting) -> Workload | None:
    if not find_spec("torch"):
        return None
    import torch

    torch.set_num_threads(setting.threads)
    x, y = (torch.tensor(np.array(draw([2048] * 32, 3, seed=seed))) for seed in (0, 1))
    x.requires_grad_()

    def ours() -> list[Any]:
        losses = relspace.distances(x, y, "chamfer", paired=True, **setting.where)
        torch.autograd.grad(losses.mean(), x)
        return [losses.detach()]

    def theirs() -> list[Any]:
        pairs = torch.cdist(x, y)
        losses = pairs.min(2).values.mean(1) + pairs.min(1).values.mean(1)
        torch.autograd.grad(losses.mean(), x)
        return [losses.detach()]

    return Workload(0, "float32", {"relspace": ours, "PyTorch": theirs})


def adding(setting: Setting) -> Workload:
    """Ten more documents, against building the gallery again."""
    documents, more = draw(DOCUMENTS, 128), draw(DOCUMENTS[:10], 128, seed=1)
    gallery = relspace.Gallery(documents, **setting.where)

    def add() -> list[Array]:
        gallery.add(more)
        return []

    def rebuild() -> list[Array]:
        relspace.Gallery(documents + more, **setting.where)
        return []

    return Workload(0, "float32", {"relspace": add, "A rebuild": rebuild})


DOCUMENTS = ragged(10_000, 30, 170)
RERANKED = ragged(1000, 50, 300)
TINY = ragged(1000, 5, 15)
SIFT = [100, 2210, 873, 1405], [3000, 341, 655, 1722]
WORKLOADS: dict[str, Callable[[Setting], Workload | None]] = {
    "maxsim-float32": shaped([32], RERANKED, 128, "maxsim", everywhere=True),
    "maxsim-float16": shaped([32], RERANKED, 128, "maxsim", "float16"),
    "maxsim-float32-on-16": shaped([32], RERANKED, 128, "maxsim", "float32 float16"),
    "maxsim-float64-on-16": shaped([32], RERANKED, 128, "maxsim", "float64 float16"),
    "maxsim-gallery": shaped([32] * 8, DOCUMENTS, 128, "maxsim", kept=True),
    "bank": shaped([256], [50_000], 384, "none"),
    "bank-ties": bank_with_ties,
    "bank-tokens": partial(real_tokens, "none"),
    "chamfer-768": shaped([256] * 12, [256] * 12, 768, "chamfer", everywhere=True),
    "chamfer-1024": shaped([256] * 12, [256] * 12, 1024, "chamfer"),
    "chamfer-tokens": partial(real_tokens, "chamfer"),
    "tiny-chamfer": shaped(TINY, TINY, 128, "chamfer"),
    "tiny-list": shaped([10], ragged(5000, 5, 15), 128, "mean"),
    "tiny-call": shaped([10], [10], 128, "mean"),
    "cloud-kept": shaped([100], [70_000], 3, "none", kept=True),
    "cloud-8-of-200": shaped([200], [50_000], 3, "none", kept=True, neighbors=8),
    "cloud-8-of-2000": shaped([2000], [50_000], 3, "none", kept=True, neighbors=8),
    "cloud-chamfer": shaped([2048] * 4, [2048] * 4, 3, "chamfer"),
    "cloud-huge": shaped([500_000], [500_000], 3, "chamfer"),
    "cloud-loss": chamfer_loss,
    "uint8-geometric-blur": shaped([400] * 10, [400] * 10, 204, "chamfer", "uint8"),
    "uint8-sift": shaped(*SIFT, 128, "chamfer", "uint8"),
    "uint8-anchors": shaped([65_536], [2200], 64, "none", "uint8"),
    "uint8-two-nearest": shaped([4000], [4000], 128, "none", "uint8", neighbors=2),
    "uint8-hamming": shaped([4000], [4000], 32, "none", "uint8", neighbors=2, metric="hamming"),
    "gallery-add": adding,
}
