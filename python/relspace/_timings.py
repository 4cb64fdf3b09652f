"""Where the time of calls goes."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypedDict


class StageTime(TypedDict):
    stage: str
    seconds: float  # By the wall clock.
    cpu_seconds: float  # Of the whole process.
    device: str  # The back end's name, or "host".


class Timesheet(list[StageTime]):
    def add(self, stage: str, device: str, seconds: float, cpu_seconds: float) -> None:
        for known in self:
            if (known["stage"], known["device"]) == (stage, device):
                known["seconds"] += seconds
                known["cpu_seconds"] += cpu_seconds
                return
        self.append(StageTime(stage=stage, seconds=seconds, cpu_seconds=cpu_seconds, device=device))


current: ContextVar[Timesheet | None] = ContextVar("timesheet", default=None)


@contextmanager
def timings() -> Iterator[Timesheet]:
    """Gives a list that gains the stages of the calls that this thread makes within the block.

    Each is a dict with "stage", "seconds", "cpu_seconds" and "device", as --timings writes them.
    """
    sheet = Timesheet()
    token = current.set(sheet)
    try:
        yield sheet
    finally:
        current.reset(token)


@contextmanager
def timed(stage: str, device: str = "host") -> Iterator[None]:
    """For work that is done in Python, and calls nothing that is timed itself."""
    start, cpu_start = time.perf_counter(), time.process_time()
    yield
    if (sheet := current.get()) is not None:
        sheet.add(stage, device, time.perf_counter() - start, time.process_time() - cpu_start)
