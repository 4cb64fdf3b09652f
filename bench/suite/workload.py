"""What is timed, and under which conditions."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .native import Native

Run = Callable[[], Sequence[Any]]


@dataclass
class Workload:
    multiply_adds: float
    ceiling: str  # An element type.
    # "relspace", the Python package, comes first; "C++" and "Command" are its other interfaces. A
    # contender that gives no arrays is not exact, or does only a part of the work.
    contenders: Mapping[str, Run]
    bytes_streamed: float = 0  # Of data too large for the cache.


@dataclass
class Setting:
    native: Native
    peers: str  # A regular expression.
    threads: int
    scratch: Path
    tokens: Path | None = None  # A feature file of a network's tokens.

    def wants(self, peer: str) -> bool:
        return re.search(self.peers, peer) is not None

    @property
    def where(self) -> dict[str, Any]:
        """The keywords of a call of the package."""
        return {"device": self.native.device, "threads": self.threads}
