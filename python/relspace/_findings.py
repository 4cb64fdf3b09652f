"""What a model tells of its labels. Classes have the type that they were given in."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from . import _core


class Suspect(NamedTuple):
    """A training item that a classifier fitted without it gives to another class."""

    item: int  # Its position in X.
    name: str
    label: Any
    looks_like: Any
    probability: float  # Of `looks_like`.


class Influence(NamedTuple):
    """A training item, and what it adds to a raw score."""

    name: str
    label: Any
    weight: float


@dataclass(frozen=True, eq=False)
class Explanation:
    """Why an item got its label, whose raw score is `mapped + unmapped + baseline`."""

    name: str
    label: Any
    probability: float
    novelty: float | None
    runner_up: Any
    runner_up_probability: float
    raw_scores: dict[Any, float]
    mapped: float
    unmapped: float
    baseline: float
    # Equal cells that cover the upright image and sum to `mapped`; None without positions.
    heat: NDArray[np.float32] | None = field(repr=False)
    influences: list[Influence]


@dataclass(frozen=True)
class Inspection:
    """Why an item got its verdict. Places are (x, y), from 0 to 1 across the image."""

    name: str
    score: float  # Above 1, the item is anomalous.
    map: NDArray[np.float32] | None  # None for a set without positions, as is all below.
    oddest: tuple[float, float] | None
    nearest_name: str | None  # The good image that is most like this one around `oddest`,
    nearest: tuple[float, float] | None  # and where.


def typed_explanation(found: _core.Explanation, classes: Mapping[str, Any]) -> Explanation:
    """`classes` gives each class by the text that stands for it in the model."""
    return Explanation(
        found.name,
        classes[found.label],
        found.probability,
        found.novelty,
        classes[found.runner_up],
        found.runner_up_probability,
        {classes[name]: score for name, score in found.raw_scores.items()},
        found.mapped,
        found.unmapped,
        found.baseline,
        found.heat,
        [Influence(one.name, classes[one.label], one.weight) for one in found.influences],
    )
