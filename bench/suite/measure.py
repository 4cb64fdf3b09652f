"""Times the workloads on one device. It runs in a process of its own: see __main__.py."""

import argparse
import re
import sys
import tempfile
from collections.abc import Callable, Sequence
from functools import partial
from importlib import metadata
from pathlib import Path
from typing import Any

from harness import best_seconds
from threadpoolctl import threadpool_info, threadpool_limits

from . import distances, kernels
from .ceilings import measure_ceilings, spin
from .native import Native
from .report import Result
from .workload import Setting, Workload

PACKAGES = "numpy faiss-cpu torch numkong maxsim-cpu pykdtree scipy triton flash-maxsim"


def difference(ours: Sequence[Any], theirs: Sequence[Any]) -> float:
    pairs = zip(ours, theirs, strict=True)
    return max(float(abs(a - b).max() / abs(a).max()) for a, b in pairs)


def measure(
    name: str, work: Workload, setting: Setting, ceilings: dict[str, float], rounds: int
) -> Result:
    native = setting.native
    native("use_threads", setting.threads)
    with threadpool_limits(setting.threads):
        answers = {contender: run() for contender, run in work.contenders.items()}
        ours = answers.pop("relspace")
        errors = {peer: difference(ours, theirs) for peer, theirs in answers.items() if theirs}
        runs: dict[str, Callable[[], object]] = dict(work.contenders)
        # A core's clock drifts, so its peak takes turns too.
        if work.multiply_adds and not native.is_gpu:
            runs["peak"] = partial(spin, native, work.ceiling)
        pause = 0.15 if setting.threads > 1 else 0  # The last one's threads may still spin.
        seconds = best_seconds(runs, rounds, setting.threads > 1 or native.is_gpu, pause)
    peak = ceilings.get(work.ceiling)
    if "peak" in seconds:
        peak = spin(native, work.ceiling) / seconds.pop("peak")
    share = None
    if peak:
        computing = work.multiply_adds / peak
        least = max(computing, work.bytes_streamed / ceilings["memory"]) / setting.threads
        share = least / seconds["relspace"]
    times = ", ".join(f"{contender} {1000 * time:.4g}" for contender, time in seconds.items())
    print(f"{name}, {native.device}, {setting.threads} thread(s), ms: {times}", file=sys.stderr)
    operations = 2 * work.multiply_adds
    return Result(name, native.device, setting.threads, operations, seconds, errors, share)


def describe_machine(native: Native, ceilings: dict[str, float]) -> dict[str, object]:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    cpu = model[1] if model else ""
    return {
        "device": native.device,
        "processor": sys.modules["torch"].cuda.get_device_name() if native.is_gpu else cpu,
        "blas": [
            f"{Path(pool['filepath']).parent.name}: {pool['version']} {pool.get('architecture')}"
            for pool in threadpool_info()
            if pool["user_api"] == "blas"
        ],
        "versions": {
            d.name: d.version for d in metadata.distributions() if d.name in PACKAGES.split()
        },
        "ceilings": {
            name: f"{rate / 1e9:.0f} GB/s" if name == "memory" else f"{2 * rate / 1e9:.0f} GOP/s"
            for name, rate in ceilings.items()
        },
    }


def measure_device(
    device: str, arguments: argparse.Namespace
) -> tuple[dict[str, object], list[Result]]:
    native = Native(arguments.library, device)
    makers, counts = distances.WORKLOADS | kernels.WORKLOADS, arguments.threads
    if native.is_gpu:
        from . import gpu

        gpu.use(native.device)
        makers, counts, ceilings = dict(gpu.WORKLOADS), [1], gpu.measure_ceilings(arguments.rounds)
    else:
        ceilings = measure_ceilings(native, arguments.rounds)
    names = [name for name in makers if re.search(arguments.only, name)]
    if not names:
        raise SystemExit(f"--only matches none of {', '.join(makers)}")
    results = []
    with tempfile.TemporaryDirectory() as scratch:
        for threads in counts:
            setting = Setting(native, arguments.peers, threads, Path(scratch), arguments.tokens)
            for name in names:
                if work := makers[name](setting):
                    results.append(measure(name, work, setting, ceilings, arguments.rounds))
    return describe_machine(native, ceilings), results
