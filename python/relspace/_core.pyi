from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

def version() -> str: ...

class Execution:
    device: str
    def __init__(
        self,
        device: str,
        stream: int,
        threads: int,
        memory: int,
        skip_unreadable: bool,
        warnings: list[str],
        /,
    ) -> None: ...
    def send_timings(self, add: Callable[[str, str, float, float], None], /) -> None: ...

class Dataset:
    source: str
    names: list[str]
    labels: list[str]
    integer_labels: bool
    groups: list[str]
    extraction: dict[str, str]
    images: list[str]
    copies: list[int]
    descriptors: NDArray[Any]
    offsets: NDArray[np.int64]
    positions: NDArray[np.float32] | None
    sizes: NDArray[np.float32] | None
    channels: NDArray[np.int32] | None
    colours: NDArray[np.uint8] | None
    levels: NDArray[np.float32] | None
    swatches: NDArray[np.uint8] | None
    @staticmethod
    def of_sets(
        rows: Any,
        offsets: NDArray[np.int64],
        positions: NDArray[np.float32] | None,
        sizes: NDArray[np.float32] | None,
        channels: NDArray[np.int32] | None,
        colours: NDArray[np.uint8] | None,
        levels: NDArray[np.float32] | None,
        swatches: NDArray[np.uint8] | None,
        source: str,
        /,
    ) -> Dataset: ...
    @staticmethod
    def of_images(images: list[Any], /) -> Dataset: ...
    @staticmethod
    def concatenate(parts: list[Dataset], /) -> Dataset: ...
    def group_by(self, pattern: str, /) -> None: ...
    def read_pixels(self, item: int, area: int, /) -> Pixels: ...
    def with_classes(self, classes: list[str], /) -> Dataset: ...

class Pixels:
    rgb: NDArray[np.uint8]
    error: str
    unreadable: bool

class Columns:
    def __init__(self, path: str, label: str, group: str, /) -> None: ...
    @staticmethod
    def parse(typed: str, /) -> Columns: ...

class ReadOptions:
    def __init__(
        self, columns: Columns, root: str, include: list[str], exclude: list[str], /
    ) -> None: ...

def read_data(path: str, execution: Execution, options: ReadOptions = ..., /) -> Dataset: ...
def read_input(path: str, execution: Execution, options: ReadOptions = ..., /) -> Dataset: ...
def write_features(data: Dataset, path: str, /) -> None: ...
def printable(message: str, /) -> str: ...
def check_writable(path: str, /) -> None: ...
def extract(images: Dataset, settings: dict[str, str], execution: Execution, /) -> Dataset: ...

class DistanceOptions:
    indices: bool
    def __init__(
        self, reduce: str, squared: bool, paired: bool, top: int, indices: bool, quantize: bool, /
    ) -> None: ...
    def shape(self, a: Dataset, b: Dataset, /) -> tuple[int, int]: ...

def distances_into(
    values: Any,
    indices: Any,
    a: Dataset,
    b: Dataset,
    options: DistanceOptions,
    execution: Execution,
    /,
) -> float: ...

class Gallery:
    def __init__(self, sets: Dataset, execution: Execution, quantize: bool, /) -> None: ...
    def search_into(
        self,
        values: Any,
        indices: Any,
        queries: Dataset,
        options: DistanceOptions,
        execution: Execution,
        /,
    ) -> float: ...

class Predictions:
    probabilities: NDArray[np.float32]
    labels: list[int]
    errors: list[str]

class Model:
    classes: list[str]
    integer_classes: bool
    settings: dict[str, str]
    extraction: dict[str, str]
    calibrated: bool
    @staticmethod
    def load(path: str, /) -> Model: ...
    def save(self, path: str, /) -> None: ...
    def predict(self, input: Dataset, execution: Execution, /) -> Predictions: ...

class TrainingSummary:
    groups: int
    held_out_accuracy: float | None
    held_out_low: float | None
    held_out_high: float | None
    duplicates: list[list[str]]
    similar: list[list[str]]

def train(
    data: Dataset, settings: dict[str, str], execution: Execution, /
) -> tuple[Model, TrainingSummary]: ...
def evaluate(
    data: Dataset,
    train_per_class: int,
    test_per_class: int,
    runs: int,
    settings: dict[str, str],
    execution: Execution,
    /,
) -> list[int]: ...
def pyramid_kernel(
    model: Model | None,
    data: Dataset,
    test: Dataset | None,
    settings: dict[str, str],
    execution: Execution,
    /,
) -> NDArray[np.float32]: ...
def contextual_descriptors(
    model: Model, input: Dataset, context: str, execution: Execution, /
) -> Dataset: ...
