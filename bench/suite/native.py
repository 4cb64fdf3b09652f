"""Calls the functions of kernels.cpp and peaks.cpp."""

import ctypes
import weakref
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
ELEMENTS = {"uint8": 0, "float16": 1, "float32": 3, "float64": 4}


def argument(value: Any) -> object:  # noqa: ANN401
    """Arrays are NumPy's or PyTorch's."""
    if isinstance(value, int):
        return ctypes.c_int64(value)
    if isinstance(value, str):
        return value.encode()
    if value is None:
        return (ctypes.c_int64 * 5)()  # A Table without data.
    table = value if value.ndim == 2 else value[:, None]
    if not isinstance(table, np.ndarray):
        return (ctypes.c_int64 * 5)(table.data_ptr(), *table.shape, *table.stride())
    strides = [stride // table.itemsize for stride in table.strides]
    return (ctypes.c_int64 * 5)(table.ctypes.data, *table.shape, *strides)


class Native:
    def __init__(self, library: Path, device: str) -> None:
        self.library = ctypes.CDLL(str(library.resolve()))
        self.device = ctypes.string_at(self("open_device", device)).decode()
        if self.device.startswith("error"):
            raise SystemExit(self.device)
        self.is_gpu = self.device.startswith("cuda")

    def __call__(self, name: str, *values: object) -> int:
        function = getattr(self.library, name)
        function.restype = ctypes.c_int64
        return int(function(*map(argument, values)))


class Packed:
    def __init__(self, native: Native, rows: Any, sizes: list[int]) -> None:  # noqa: ANN401
        self.rows = rows
        self.offsets = np.cumsum([0, *sizes])
        element = ELEMENTS[str(rows.dtype).removeprefix("torch.")]
        self.address = native("pack", rows, element, self.offsets)
        weakref.finalize(self, native, "release", self.address)
