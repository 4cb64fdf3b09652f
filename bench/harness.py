"""How every benchmark measures: commands as processes, and calls in turns."""

import json
import os
import resource
import subprocess
import tempfile
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

ONE_THREAD = {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}  # Idle threads spin, and count.
TURN_SECONDS = 0.05
SHORTEST_TIMING = 1e-3  # Shorter calls are timed several at a time, so that the clock costs little.


class Finished(NamedTuple):
    output: str
    seconds: float  # Of CPU time, on all threads.
    wall_seconds: float
    peak_mebibytes: float

    def json(self) -> Any:
        return json.loads(self.output)


def cpu_seconds() -> float:
    """Of this process, and of the commands that it has run."""
    return time.process_time() + sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def run(*words: object, cwd: Path | None = None, env: Mapping[str, str] | None = None) -> Finished:
    """Runs a command, which must succeed. `env` adds to the environment."""
    with tempfile.NamedTemporaryFile("r") as peak:
        # GNU time: a child of this process would count this process's memory as its own.
        call = ["time", "--format=%M", f"--output={peak.name}", *map(str, words)]
        start, wall_start = cpu_seconds(), time.perf_counter()
        output = subprocess.check_output(
            call, text=True, cwd=cwd, env={**os.environ, **(env or {})}
        )
        seconds, wall_seconds = cpu_seconds() - start, time.perf_counter() - wall_start
        return Finished(output, seconds, wall_seconds, int(peak.read()) / 1024)


def best_seconds(
    runs: Mapping[str, Callable[[], object]], rounds: int, wall: bool, pause: float = 0
) -> dict[str, float]:
    """Each call's least time. Calls take turns, so that a slow spell of the machine hits all."""
    clock = time.perf_counter if wall else cpu_seconds
    best = dict.fromkeys(runs, float("inf"))
    for _ in range(rounds):
        for name, call in runs.items():
            time.sleep(pause)
            turn_ends = clock() + TURN_SECONDS
            while (start := clock()) < turn_ends:
                repeats = int(SHORTEST_TIMING / best[name]) + 1
                for _ in range(repeats):
                    call()
                best[name] = min(best[name], (clock() - start) / repeats)
    return best
