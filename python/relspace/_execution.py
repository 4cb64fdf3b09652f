"""What every call into the library needs: where it runs, its settings as text, its warnings."""

import inspect
import sys
import warnings
from collections.abc import Mapping
from typing import NamedTuple

from . import _core, _timings
from ._arrays import Array, on_gpu
from ._errors import InputWarning, UsageError


def warn_caller(message: str) -> None:
    """The warning points at the nearest line outside this package."""
    frame, level = inspect.currentframe(), 1
    while frame is not None and frame.f_globals.get("__package__") == __package__:
        frame, level = frame.f_back, level + 1
    warnings.warn(message, InputWarning, stacklevel=level)


class execution:
    """A block with a _core.Execution, whose warnings are raised at its end."""

    __slots__ = ("messages", "quiet", "run")

    def __init__(
        self,
        device: str = "auto",
        threads: int = 0,
        memory: int = 0,
        skip_unreadable: bool = False,
        stream: int = 0,
        quiet: bool = False,
    ) -> None:
        if not (hasattr(threads, "__index__") and hasattr(memory, "__index__")):
            raise TypeError(f"threads and memory must be integers, not {threads!r} and {memory!r}")
        self.quiet = quiet
        self.messages: list[str] = []
        self.run = _core.Execution(device, stream, threads, memory, skip_unreadable, self.messages)
        if (sheet := _timings.current.get()) is not None:
            self.run.send_timings(sheet.add)

    def __enter__(self) -> _core.Execution:
        return self.run

    def __exit__(self, failure: object, *_: object) -> None:
        if failure is None and not self.quiet:
            for message in self.messages:
                warn_caller(message)


class Where(NamedTuple):
    """Where a call on arrays runs."""

    device: str
    threads: int
    memory: int = 0
    stream: int = 0
    quiet: bool = False

    def beside(self, *arrays: Array) -> "Where":
        """Tensors on a GPU are worked on there, on PyTorch's current stream."""
        gpus = {array.device for array in arrays if on_gpu(array)}
        if not gpus:
            return self
        gpu = gpus.pop()
        if gpus or self.device not in ("auto", "cuda", str(gpu)):
            raise UsageError(f"a tensor is on {gpu}, so device and the other tensors must be too")
        stream = sys.modules["torch"].cuda.current_stream(gpu).cuda_stream
        return self._replace(device=str(gpu), stream=stream)

    def execution(self) -> execution:
        return execution(self.device, self.threads, self.memory, False, self.stream, self.quiet)


def as_typed(settings: Mapping[str, object]) -> dict[str, str]:
    """The settings as they would be typed after --set. None leaves a setting at its default."""

    def typed(value: object) -> str:
        if isinstance(value, list | tuple):
            return ",".join(map(typed, value))
        return str(value).lower() if isinstance(value, bool) else str(value)

    return {name: typed(value) for name, value in settings.items() if value is not None}
