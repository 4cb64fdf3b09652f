"""Images as sets of local descriptors: exact set distances, and classifiers on them."""

from typing import TYPE_CHECKING, Any

from . import _core, kernels
from ._arrays import Ragged
from ._contextual import contextual_descriptors, pyramid_kernel
from ._distances import distances
from ._errors import Error, InputWarning, UsageError
from ._features import Features, FeatureSet, embed, extract, read_features, write_features
from ._findings import Explanation, Influence, Inspection, Suspect
from ._gallery import Gallery
from ._image_files import ImageFiles
from ._images import Images
from ._reading import read_data
from ._timings import timings

if TYPE_CHECKING:
    from ._classifier import Classifier
    from ._detector import AnomalyDetector
    from ._loading import load
else:

    def __getattr__(name: str) -> Any:
        """Imports scikit-learn, which takes a second, only for those who use an estimator."""
        if name not in ("AnomalyDetector", "Classifier", "load"):
            raise AttributeError(f"module 'relspace' has no attribute {name!r}")
        from . import _loading

        return getattr(_loading, name)


__version__ = _core.version()
__all__ = [
    "AnomalyDetector",
    "Classifier",
    "Error",
    "Explanation",
    "FeatureSet",
    "Features",
    "Gallery",
    "ImageFiles",
    "Images",
    "Influence",
    "InputWarning",
    "Inspection",
    "Ragged",
    "Suspect",
    "UsageError",
    "contextual_descriptors",
    "distances",
    "embed",
    "extract",
    "kernels",
    "load",
    "pyramid_kernel",
    "read_data",
    "read_features",
    "timings",
    "write_features",
]
