"""Reading a folder, a CSV file or a feature file, with the command's options."""

import os
from collections.abc import Mapping, Sequence

from . import _core
from ._errors import UsageError
from ._execution import execution
from ._features import Features, Path
from ._image_files import ImageFiles

ROLES = ("path", "label", "group")


def chosen_columns(columns: Mapping[str, str | int] | str) -> _core.Columns:
    if isinstance(columns, str):
        return _core.Columns.parse(columns)
    if unknown := [role for role in columns if role not in ROLES]:
        raise UsageError(f"columns has the key {unknown[0]!r}, but takes {', '.join(ROLES)}")
    return _core.Columns(*(str(columns.get(role, "")) for role in ROLES))


def read_data(
    path: Path,
    *,
    columns: Mapping[str, str | int] | str = "",
    root: Path = "",
    include: Sequence[str] | str = (),
    exclude: Sequence[str] | str = (),
    labelled: bool = True,
    skip_unreadable: bool = False,
) -> ImageFiles | Features:
    """The items of a folder, a CSV file or a feature file, to give wherever images or sets go.

    `columns` names those of a CSV file, as {"path": "id", "label": 3}; numbers count from 1. Its
    paths start at `root`. `include` and `exclude` are patterns for the relative paths, such as
    "*_mask.png". With labelled=False, items without a label are kept.
    """
    patterns = ([one] if isinstance(one, str) else list(one) for one in (include, exclude))
    options = _core.ReadOptions(chosen_columns(columns), os.fspath(root), *patterns)
    with execution(skip_unreadable=skip_unreadable) as run:
        data = (_core.read_data if labelled else _core.read_input)(os.fspath(path), run, options)
    if not data.images:
        return Features(data)
    return ImageFiles(
        data.source, data.images, data.names, data.labels or None, data.groups or None
    )
