"""The images of a folder or a CSV file."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import overload

from . import _core


@dataclass(frozen=True, repr=False)
class ImageFiles(Sequence[str]):
    """A sequence of paths, with a name for each and, where they are known, a label and a group."""

    source: str
    paths: list[str]
    names: list[str]
    labels: list[str] | None
    groups: list[str] | None

    def __len__(self) -> int:
        return len(self.paths)

    def __repr__(self) -> str:
        return f"<relspace.ImageFiles: {len(self)} images of {self.source}>"

    @overload
    def __getitem__(self, index: int) -> str: ...
    @overload
    def __getitem__(self, index: slice) -> list[str]: ...
    def __getitem__(self, index: int | slice) -> str | list[str]:
        return self.paths[index]


def files_dataset(files: ImageFiles) -> _core.Dataset:
    data = _core.Dataset.of_images(files.paths)
    data.source, data.names = files.source, files.names
    data.labels, data.groups = files.labels or [], files.groups or []
    return data
