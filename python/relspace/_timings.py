"""Where the time of calls goes."""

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
