"""What every call into the library needs: where it runs, its settings as text, its warnings."""

import numbers
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from . import _core, _timings
from ._errors import InputWarning


@contextmanager
def execution(
    device: str = "auto",
    threads: int = 0,
    memory: int = 0,
    skip_unreadable: bool = False,
    stream: int = 0,
) -> Iterator[_core.Execution]:
    for name, value in (("threads", threads), ("memory", memory)):
        if not isinstance(value, numbers.Integral):
            raise TypeError(f"{name} is {value!r}, but must be an integer")
    messages: list[str] = []
    run = _core.Execution(device, stream, threads, memory, skip_unreadable, messages)
    if (sheet := _timings.current.get()) is not None:
        run.send_timings(sheet.add)
    yield run
    for message in messages:
        warnings.warn(message, InputWarning, stacklevel=4)


def as_typed(settings: Mapping[str, object]) -> dict[str, str]:
    """The settings as they would be typed after --set. None leaves a setting at its default."""

    def typed(value: object) -> str:
        if isinstance(value, list | tuple):
            return ",".join(map(typed, value))
        return str(value).lower() if isinstance(value, bool) else str(value)

    return {name: typed(value) for name, value in settings.items() if value is not None}
