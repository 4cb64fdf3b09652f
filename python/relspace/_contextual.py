"""The stages of the contextual method, for use with other classifiers."""

import os
from typing import TYPE_CHECKING, Literal

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._embed import with_network
from ._errors import UsageError
from ._execution import as_typed, execution
from ._features import Features, Items, Path, dataset

if TYPE_CHECKING:
    from ._classifier import Classifier


def model_of(model: "Classifier | Path") -> _core.Model:
    if isinstance(model, str | os.PathLike):
        return _core.Model.load(os.fspath(model))
    return model._fitted_model()


def network_of(model: "Classifier | Path | None") -> Path | None:
    return getattr(model, "network", None)


def pyramid_kernel(
    data: Items,
    test: Items | None = None,
    *,
    model: "Classifier | Path | None" = None,
    device: str = "auto",
    threads: int = 0,
    **settings: object,
) -> NDArray[np.float32]:
    """The pyramid match kernel, for SVC(kernel="precomputed"): (data, data), or (test, data).

    The prototypes and trees are those of a contextual `model`, else fitted on `data` with
    `settings`. Sets without positions need context="none".
    """
    if model is not None and settings:
        raise UsageError("model brings its own settings, so none can be given")
    fitted = None if model is None else model_of(model)
    asked, recorded = as_typed(settings), fitted.extraction if fitted else {}
    with execution(device, threads) as run:

        def side(items: Items, what: str) -> _core.Dataset:
            return with_network(
                dataset(items, what, run), network_of(model), device, asked, recorded
            )

        tested = None if test is None else side(test, "test")
        return _core.pyramid_kernel(fitted, side(data, "data"), tested, asked, run)


def contextual_descriptors(
    data: Items,
    model: "Classifier | Path",
    context: Literal["cd", "pcd"] | None = None,
    *,
    device: str = "auto",
    threads: int = 0,
) -> Features:
    """Each point's contextual descriptor, with the prototypes of a contextual `model`."""
    fitted = model_of(model)
    with execution(device, threads) as run:
        items = dataset(data, "data", run)
        items = with_network(items, network_of(model), device, recorded=fitted.extraction)
        return Features(_core.contextual_descriptors(fitted, items, context or "", run))
