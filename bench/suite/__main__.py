"""Times relspace's public calls beside their peers, and checks that all give the same results."""

import argparse
import dataclasses
import json
import os
import sys
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from unittest.mock import patch

from .jobs import jobs_table, measure_jobs
from .measure import measure_device
from .report import details, summary

# Peers expand |a - b|^2 in float32, which costs them some of the small distances' digits.
TOLERANCE = 1e-3
# Beside relspace's AVX2 path, the peers keep to AVX2 too. They read these as they load. NumKong has
# no such variable.
AVX2_PEERS = {
    "OPENBLAS_CORETYPE": "Haswell",
    "NPY_DISABLE_CPU_FEATURES": "X86_V4 AVX512_ICL AVX512_SPR",
    "ATEN_CPU_CAPABILITY": "avx2",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
    "FAISS_OPT_LEVEL": "AVX2",
    "FAISS_SIMD_LEVEL": "AVX2",
    "LIBXSMM_TARGET": "hsw",
}


def parse_arguments() -> argparse.Namespace:
    has_vnni = "vnni" in Path("/proc/cpuinfo").read_text()
    parser = argparse.ArgumentParser(prog="scripts/bench", description=__doc__)
    add = parser.add_argument
    add("--only", default="", metavar="REGEX", help="the workloads to time")
    add("--peers", default="", metavar="REGEX", help="the peers to time")
    add("--threads", type=int, nargs="+", default=[1])
    add("--rounds", type=int, default=5, help="turns for each contender; the best time counts")
    add("--device", nargs="+", default=["cpu", "cpu:avx2"][: 1 + has_vnni], help="also cuda")
    add("--tokens", type=Path, metavar="FILE", help="a feature file of a network's tokens")
    add("--jobs", type=Path, metavar="DIR", help="also time whole jobs, on Caltech 101's classes")
    add("--references", type=Path, metavar="DIR", help="NumPy programs to time beside those jobs")
    add(
        "--baseline",
        type=Path,
        metavar="COMMAND",
        help="another relspace, beside train and predict",
    )
    add("--out", type=Path, default=Path("build/bench/results"), help="the folder for results")
    add("--library", type=Path, default=Path("build/bench/bin/librelspace_bench.so"))
    return parser.parse_args()


def main() -> None:
    arguments = parse_arguments()
    # With these set, OpenBLAS may run a slower kernel, which would flatter every ratio.
    os.environ.pop("OPENBLAS_CORETYPE", None)
    os.environ.pop("OPENBLAS_L2_SIZE", None)
    machines, results, jobs = [], [], []
    for device in arguments.device:
        with (
            patch.dict(os.environ, AVX2_PEERS if device == "cpu:avx2" else {}),
            ProcessPoolExecutor(1, get_context("spawn")) as process,
        ):
            machine, found = process.submit(measure_device, device, arguments).result()
            if arguments.jobs:
                jobs += measure_jobs(device, arguments)
        machines.append(machine)
        results += found

    parts = ["\n".join(f"- {key}: {value}" for key, value in one.items()) for one in machines]
    parts += [details(results), summary(results), *([jobs_table(jobs)] if jobs else [])]
    print(text := "\n\n".join(parts))
    arguments.out.mkdir(parents=True, exist_ok=True)
    (arguments.out / "results.md").write_text(text + "\n")
    record = {"machines": machines, "results": results, "jobs": jobs}
    (arguments.out / "results.json").write_text(
        json.dumps(record, indent=1, default=dataclasses.asdict)
    )
    unequal = [
        f"{result.workload}: {peer} differs by {error:.1e}"
        for result in results
        for peer, error in result.errors.items()
        if not error <= TOLERANCE
    ]
    sys.exit("\n".join(unequal) or None)


if __name__ == "__main__":
    main()
