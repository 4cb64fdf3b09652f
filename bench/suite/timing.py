"""Timing contenders in turn, and the ceilings that they are held against."""

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from .native import Array, Native

Run = Callable[[], list[Array]]


@dataclass
class Workload:
    multiply_adds: float
    ceiling: str  # An element type.
    # "relspace" first. Preparation that can be reused is already done. A contender that gives no
    # arrays does only a part of the work.
    contenders: Mapping[str, Callable[[], Sequence[Any]]]
    bytes_streamed: float = 0  # Of data too large for the cache.


def best_seconds(
    runs: Mapping[str, Callable[[], object]], rounds: int, wall: bool, pause: float = 0
) -> dict[str, float]:
    """Taking turns gives each the same weather. Fast ones repeat within their turn."""
    clock = time.perf_counter if wall else time.process_time
    best = dict.fromkeys(runs, float("inf"))
    for _ in range(rounds):
        for name, run in runs.items():
            time.sleep(pause)
            turn_ends = clock() + 0.05
            while (start := clock()) < turn_ends:
                run()
                best[name] = min(best[name], clock() - start)
    return best


def spin(native: Native, element: str) -> int:
    """Runs one core at its peak for some milliseconds. Returns the multiply-adds done, if any."""
    return native("spin", native.device, int(element == "uint8"), 1_000_000)


def measure_ceilings(native: Native, rounds: int) -> dict[str, float]:
    """One core's multiply-adds a second, and the bytes a second that it reads from memory."""
    words = np.ones(1 << 26, np.uint64)
    runs = {element: partial(spin, native, element) for element in ("uint8", "float32")}
    work = {element: run() for element, run in runs.items()} | {"memory": words.nbytes}
    runs["memory"] = partial(native, "read_memory", words.ctypes.data, len(words))
    seconds = best_seconds(runs, rounds, wall=False)
    return {name: work[name] / seconds[name] for name in runs if work[name]}
