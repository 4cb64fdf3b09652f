"""The most that one core can do."""

from functools import partial

import numpy as np
from harness import best_seconds

from .native import Native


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
