"""Telling a stack of grey pictures from sets of descriptors, which have the same shape."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._arrays import Array, on_host
from ._errors import Error

SAMPLED = 16  # Of the arrays. Half of them must look like pictures.
LEAST_SIDE = 16
MOST_SIDE = 512  # Of the part that is looked at.
# The mean squared difference between neighbours, over that between any two values of their line.
# Photos have about 0.1, and thumbnails 28 pixels wide up to 0.5; noise has 1.
MOST_ROUGHNESS = 0.7
SLACK = 1.1  # For the noise in those means.


def is_smooth(lines: NDArray[np.float32]) -> bool:
    """Whether values along a line are alike, and less so the further apart they are.

    Neighbouring directions of SIFT are alike too, but a direction is more like itself 8 values on.
    Geometric blur repeats after 4.
    """
    one, two, four, eight = (np.mean((lines[:, k:] - lines[:, :-k]) ** 2) for k in (1, 2, 4, 8))
    rises = one <= SLACK * two and two <= SLACK * min(four, eight)
    return bool(rises and one <= MOST_ROUGHNESS * 2 * lines.var(axis=1).mean())


def is_picture(array: Array) -> bool:
    shape = getattr(array, "shape", ())
    element = str(getattr(array, "dtype", "")).removeprefix("torch.")
    if len(shape) != 2 or min(shape) < LEAST_SIDE or element not in ("uint8", "uint16", ">u2"):
        return False
    top, left = (max(0, (side - MOST_SIDE) // 2) for side in shape)
    part = on_host(array[top : top + MOST_SIDE, left : left + MOST_SIDE]).astype(np.float32)
    return bool(np.ptp(part) > 0) and is_smooth(part) and is_smooth(part.T)


def refuse_grey_pictures(sets: Any, what: str) -> None:
    """`sets` is about to be taken for descriptors. Only bare arrays are in doubt."""
    if not isinstance(sets, list | tuple) and len(getattr(sets, "shape", ())) != 3:
        return
    places = range(0, len(sets), len(sets) // SAMPLED + 1)
    if places and 2 * sum(is_picture(sets[i]) for i in places) >= len(places):
        raise Error(
            f"{what} looks like grey pictures, but bare arrays are taken for descriptors. Give "
            f"relspace.Images({what}) for pictures, or relspace.Ragged(rows, offsets) for "
            "descriptors"
        )
