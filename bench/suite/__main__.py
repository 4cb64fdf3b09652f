"""Times relspace's kernels beside their peers, and checks that all give the same results."""

import os

# With these set, OpenBLAS may run a slower kernel, which would flatter every ratio.
os.environ.pop("OPENBLAS_CORETYPE", None)
os.environ.pop("OPENBLAS_L2_SIZE", None)

import argparse
import dataclasses
import json
import re
import sys
from collections.abc import Callable, Sequence
from functools import partial
from importlib import metadata
from pathlib import Path
from typing import Any

import numpy as np
from threadpoolctl import threadpool_info, threadpool_limits

from . import peers, workloads
from .jobs import jobs_table, measure_jobs
from .native import Native
from .report import Result, plot, table
from .timing import Workload, best_seconds, measure_ceilings, spin
from .workloads import Setting

# Peers expand |a - b|^2 in float32, which costs them some of the small distances' digits.
TOLERANCE = 1e-3


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="scripts/bench", description=__doc__)
    add = parser.add_argument
    add("--only", default="", metavar="REGEX", help=f"of {', '.join(workloads.WORKLOADS)}")
    add("--peers", default="", metavar="REGEX", help=f"of {'; '.join(peers.PEERS)}")
    add("--threads", type=int, nargs="+", default=[1, 2][: len(os.sched_getaffinity(0))])
    add("--rounds", type=int, default=5, help="turns for each contender; the best time counts")
    add("--device", default="cpu", help="such as cpu:avx2; cuda has shapes and peers of its own")
    add("--jobs", type=Path, metavar="DIR", help="also time whole jobs, on Caltech 101's classes")
    add("--references", type=Path, metavar="DIR", help="NumPy programs to time beside those jobs")
    add("--out", type=Path, default=Path("build/bench/results"), help="the folder for results")
    add("--library", type=Path, default=Path("build/bench/bin/librelspace_bench.so"))
    return parser.parse_args()


def difference(ours: Sequence[Any], theirs: Sequence[Any]) -> float:
    pairs = zip(ours, theirs, strict=True)
    return float(np.max([float(abs(a - b).max() / abs(a).max()) for a, b in pairs]))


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
        if not native.is_gpu:  # A core's clock drifts, so its peak takes turns too.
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
    times = ", ".join(f"{contender} {1000 * time:.3f} ms" for contender, time in seconds.items())
    print(f"{name}, {setting.threads} thread(s): {times}", file=sys.stderr)
    return Result(name, setting.threads, 2 * work.multiply_adds, seconds, errors, share)


def describe_machine(native: Native) -> dict[str, object]:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    cpu = model[1] if model else ""
    wanted = {"numpy", "faiss-cpu", "torch", "numkong", "scipy", "triton", "flash-maxsim"}
    return {
        "processor": sys.modules["torch"].cuda.get_device_name() if native.is_gpu else cpu,
        "device": native.device,
        "blas": [
            f"{Path(pool['filepath']).parent.name}: {pool['version']} {pool.get('architecture')}"
            for pool in threadpool_info()
            if pool["user_api"] == "blas"
        ],
        "versions": {d.name: d.version for d in metadata.distributions() if d.name in wanted},
    }


def main() -> None:
    arguments = parse_arguments()
    native = Native(arguments.library, arguments.device)
    if native.is_gpu:
        from . import gpu

        gpu.use(native.device)
        makers, arguments.threads = gpu.WORKLOADS, [1]
        ceilings = gpu.measure_ceilings(arguments.rounds)
    else:
        makers, ceilings = workloads.WORKLOADS, measure_ceilings(native, arguments.rounds)
    names = [name for name in makers if re.search(arguments.only, name)]
    if not names:
        sys.exit(f"no workload matches {arguments.only}")
    results = [
        measure(name, makers[name](setting), setting, ceilings, arguments.rounds)
        for setting in (Setting(native, arguments.peers, count) for count in arguments.threads)
        for name in names
    ]
    machine = describe_machine(native)
    lines = [f"- {key}: {value}" for key, value in machine.items()]
    for name, rate in ceilings.items():
        figure = f"{rate / 1e9:.0f} GB/s" if name == "memory" else f"{2 * rate / 1e9:.0f} GOP/s"
        lines.append(f"- {name} ceiling of {'the GPU' if native.is_gpu else 'one core'}: {figure}")
    lines += ["", table(results), ""]
    jobs = []
    if arguments.jobs:
        command = arguments.library.with_name("relspace").resolve()
        jobs = measure_jobs(command, arguments.jobs, arguments.references)
        lines += [jobs_table(jobs), ""]
    text = "\n".join(lines)
    print(text)

    arguments.out.mkdir(parents=True, exist_ok=True)
    (arguments.out / "kernels.md").write_text(text)
    record = {**machine, "ceilings": ceilings, "results": list(map(dataclasses.asdict, results))}
    record["jobs"] = list(map(dataclasses.asdict, jobs))
    (arguments.out / "kernels.json").write_text(json.dumps(record, indent=1))
    first = [result for result in results if result.threads == arguments.threads[0]]
    if any(result.errors for result in first):
        title = f"{machine['processor']}, {native.device}, {arguments.threads[0]} thread(s)"
        plot(first, title, arguments.out / "kernels.png")
    unequal = [
        f"{result.workload}: {peer} differs by {error:.1e}"
        for result in results
        for peer, error in result.errors.items()
        if not error <= TOLERANCE
    ]
    sys.exit("\n".join(unequal) or None)


if __name__ == "__main__":
    main()
