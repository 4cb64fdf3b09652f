"""Calls the functions of calls.cpp and peaks.cpp."""

import ctypes
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

Array = NDArray[Any]


def argument(value: int | str | Array) -> object:
    if isinstance(value, int):
        return ctypes.c_int64(value)
    if isinstance(value, str):
        return value.encode()
    return (ctypes.c_int64 * 3)(value.ctypes.data, len(value), value[0].size)


class Native:
    def __init__(self, library: Path, device: str) -> None:
        self.command = library.resolve().with_name("relspace")
        self.library = ctypes.CDLL(str(library.resolve()))
        self.device = ctypes.string_at(self("use_device", device)).decode()
        if self.device.startswith("error"):
            raise SystemExit(self.device)
        self.is_gpu = self.device.startswith("cuda")

    def __call__(self, name: str, *values: int | str | Array) -> int:
        function = getattr(self.library, name)
        function.restype = ctypes.c_int64
        return int(function(*map(argument, values)))
