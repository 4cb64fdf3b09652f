#!/usr/bin/env python3
"""Whole jobs on a GPU that is already open, against all the CPU's cores in the same run.

train, predict: the default method, from pixel arrays on the host.
boosted: the protocol of the paper's Table 1, from features, as in boosted_table.py.
contextual: the vocabulary and the PCD kernel of the paper's Table 2, from features, as in
contextual_table.py. Its labels are those of each image's nearest neighbour under that kernel.

It needs only NumPy, Pillow and the package. The papers' keypoints need the image module; without
it, dense SIFT with about as many points stands in for them, unless --features has them.
It fails if the two devices' labels disagree, but not if a target is missed.
"""

import argparse
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import relspace
from harness import best_seconds
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFilter
from relspace import _core  # Unlike Classifier, it needs no scikit-learn.
from relspace._execution import execution
from relspace._features import dataset

Pixels = NDArray[np.uint8]

CLASSES, PER_CLASS = 102, 15  # Caltech 101's usual split: 1,530 photos.
TEST_PER_CLASS = 30
TARGETS = {"train": 5, "predict": 10, "boosted": 3, "contextual": 3}
TARGET_RATE = 5000
# One model's scores differ only by rounding. Fitting twice lets rounding change the model too.
LEAST_AGREEMENT = {"train": 0.9, "predict": 0.995, "boosted": 0.9, "contextual": 0.9}
PAPER_CLASSES = ["airplanes", "watch", "Leopards", "Motorbikes", "Faces", "ketch", "car_side"]


def drawn(kind: int, number: int) -> Pixels:
    """The shapes of its class, moved about, over clutter of its own."""
    shared, own = np.random.default_rng(kind), np.random.default_rng([kind, number, 1])
    size = np.array([300, own.integers(170, 290)])
    clutter = own.integers(60, 200, (size[1] // 12, size[0] // 12, 3), dtype=np.uint8)
    image = Image.fromarray(clutter).resize(tuple(size), Image.Resampling.BICUBIC)
    shift = own.normal(0, 0.04, 2)
    for _ in range(12):
        corners = shared.uniform(0.2, 0.8, 2) + shared.normal(0, 0.12, (4, 2))
        corners += shift + own.normal(0, 0.015, (4, 2))
        colour = shared.integers(30, 226, 3) + own.integers(-30, 30, 3)
        ImageDraw.Draw(image).polygon((corners * size).ravel().tolist(), tuple(colour.tolist()))
    return np.asarray(image.filter(ImageFilter.GaussianBlur(0.7)))


class Photos:
    """A folder of classes, or else drawings."""

    def __init__(self, folder: Path | None) -> None:
        self.files: dict[str, list[Path]] = {}
        for place in sorted(folder.iterdir()) if folder else []:
            found = (
                one for one in place.glob("*") if one.suffix.lower() in (".jpg", ".jpeg", ".png")
            )
            if files := sorted(found):
                self.files[place.name] = files
        if folder and len(self.files) < 2:
            sys.exit(f"{folder} has no folders of classes with JPEG or PNG files")
        self.classes = list(self.files) or [f"class {kind}" for kind in range(CLASSES)]

    def take(self, classes: list[str], first: int, count: int) -> tuple[list[Pixels], list[str]]:
        """Images [first, first + count) of each class, as far as it has them, and their labels."""
        images: list[Pixels] = []
        labels: list[str] = []
        for name in classes:
            if self.files:
                files = self.files[name][first : first + count]
                images += [np.asarray(Image.open(file).convert("RGB")) for file in files]
            else:
                images += [drawn(self.classes.index(name), first + i) for i in range(count)]
            labels += [name] * (len(images) - len(labels))
        return images, labels

    def of_the_papers(self, count: int) -> list[str]:
        others = sorted(self.classes, key=lambda name: -len(self.files.get(name, [])))
        return list(dict.fromkeys(n for n in PAPER_CLASSES + others if n in self.classes))[:count]


@dataclass
class Race:
    devices: tuple[str, str]
    rounds: int
    failed: bool = False

    def run(
        self,
        name: str,
        size: str,
        work: Callable[[_core.Execution], Any],
        labels_of: Callable[[Any], Any] = np.asarray,
    ) -> tuple[float, Any]:
        """Prints a row. Returns the GPU's best time and the CPU's result."""
        results = [None, None]

        def on(side: int) -> None:
            with execution(self.devices[side]) as run:
                results[side] = work(run)

        # The first round also opens the GPU.
        best = best_seconds({"GPU": lambda: on(0), "CPU": lambda: on(1)}, self.rounds, wall=True)
        seconds = list(best.values())
        agreement = np.mean(np.equal(*map(labels_of, results)))
        ratio, agrees = seconds[1] / seconds[0], agreement >= LEAST_AGREEMENT[name]
        self.failed |= not agrees
        print(
            f"{name:11}{size:>14}{seconds[0]:10.3f}{seconds[1]:10.3f}{ratio:8.1f}"
            f"{verdict(ratio, TARGETS[name]):>12}{100 * agreement:9.1f}%"
            f"{'' if agrees else ' DISAGREE'}",
            flush=True,
        )
        return seconds[0], results[1]


def verdict(figure: float, target: int) -> str:
    return f"{target} {'met' if figure >= target else 'MISSED'}"


def labelled(images: list[Pixels], labels: list[str], run: _core.Execution) -> _core.Dataset:
    data = dataset(relspace.Images(images), "the photos", run)
    data.labels = labels
    return data


def default_method(race: Race, photos: Photos, scale: float, settings: dict[str, str]) -> None:
    classes = photos.classes[: max(2, round(len(photos.classes) * scale))]
    per_class = max(2, round(CLASSES * PER_CLASS / len(photos.classes) * min(1, 10 * scale)))
    training = photos.take(classes, 0, per_class)
    test = photos.take(classes, per_class, per_class * TEST_PER_CLASS // PER_CLASS)

    def predict(model: _core.Model, run: _core.Execution) -> list[int]:
        return model.predict(labelled(*test, run), run).labels

    def labels_of(model: _core.Model) -> list[int]:
        with execution(race.devices[0]) as run:
            return predict(model, run)

    _, model = race.run(
        "train",
        f"{len(training[0])} images",
        lambda run: _core.train(labelled(*training, run), settings, run)[0],
        labels_of,
    )
    seconds, _ = race.run("predict", f"{len(test[0])} images", lambda run: predict(model, run))
    rate = len(test[0]) / seconds
    print(f"{'':11}{rate:.0f} images a second on {race.devices[0]}: {verdict(rate, TARGET_RATE)}")


def paper_features(
    method: str, images: Callable[[], tuple[list[Pixels], list[str]]], folder: Path | None
) -> _core.Dataset:
    """From `folder` if they are there. Keypoints that had to be extracted are kept there."""
    path = folder / f"{method}.npz" if folder else None
    with execution("cpu") as run:
        if path and path.exists():
            return _core.read_data(str(path), run)
        data, settings = labelled(*images(), run), {"method": method, "preset": "paper"}
        try:
            features = _core.extract(data, settings, run)
        except relspace.Error as error:
            if "images module" not in str(error):
                raise
            print(f"{method}: dense SIFT stands in for the paper's keypoints")
            grid = {"features": "dense-sift", "bins": "6", "steps": "12"}
            return _core.extract(data, settings | grid, run)
    if path:
        path.parent.mkdir(parents=True, exist_ok=True)
        relspace.Features(features).save(path)
    return features


def nearest_labels(kernel: NDArray[np.float32], labels: list[str]) -> list[str]:
    return [labels[i] for i in np.where(np.eye(len(kernel)), -np.inf, kernel).argmax(axis=1)]


def papers(race: Race, photos: Photos, scale: float, folder: Path | None) -> None:
    training, test, runs, most = (max(2, round(n * scale)) for n in (60, 40, 10, 240))
    sets = paper_features(
        "boosted", lambda: photos.take(photos.of_the_papers(8), 0, training + test), folder
    )
    settings = {"method": "boosted", "preset": "paper"}
    race.run(
        "boosted",
        f"{len(sets.names)} sets",
        lambda run: _core.evaluate(sets, training, test, runs, settings, run),
    )
    sets = paper_features(
        "contextual", lambda: photos.take(photos.of_the_papers(7), 0, most), folder
    )
    race.run(
        "contextual",
        f"{len(sets.names)} sets",
        lambda run: _core.pyramid_kernel(None, sets, None, {"preset": "paper"}, run),
        lambda kernel: nearest_labels(kernel, sets.labels),
    )


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("photos", type=Path, nargs="?", help="a folder of classes, such as Caltech 101's")
    add("--features", type=Path, metavar="DIR", help="keeps the papers' features between runs")
    add("--device", default="cuda", help="what races the CPU (%(default)s)")
    add("--rounds", type=int, default=2, help="the best of so many counts (%(default)s)")
    add("--only", choices=["default", "papers"])
    add("--scale", type=float, default=1, help="a share of the sizes, to try the script")
    add("--set", action="append", default=[], metavar="KEY=VALUE", help="of the default method")
    arguments = parser.parse_args()

    photos, race = Photos(arguments.photos), Race((arguments.device, "cpu"), arguments.rounds)
    print(f"Seconds, on {arguments.photos or 'drawings'}.")
    print(f"{'':25}{arguments.device:>10}{'cpu':>10}{'ratio':>8}{'target':>12}{'agree':>10}")
    try:
        if arguments.only != "papers":
            settings = dict(setting.split("=", 1) for setting in arguments.set)
            default_method(race, photos, arguments.scale, settings)
        if arguments.only != "default":
            papers(race, photos, arguments.scale, arguments.features)
    except relspace.Error as error:
        sys.exit(str(error))
    return int(race.failed)


if __name__ == "__main__":
    sys.exit(main())
