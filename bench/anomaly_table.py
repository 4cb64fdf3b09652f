"""ROC areas of --method anomaly, beside those of the plain nearest-patch rule.

Each folder of PARTS has train/good, test/CLASS and masks/CLASS. With 1 and 4 good images, a figure
is the mean over disjoint draws from the first 16.
"""

import argparse
import csv
import io
import json
import tempfile
from pathlib import Path
from typing import Any

import cv2
import harness
import numpy as np
from numpy.typing import NDArray
from sklearn.decomposition import PCA
from sklearn.metrics import roc_auc_score

GOOD = 16
Floats = NDArray[np.float32]


class Bench:
    def __init__(self, arguments: argparse.Namespace, scratch: Path) -> None:
        self.arguments, self.scratch = arguments, scratch
        self.features = ["--features", "embed"] if arguments.network else []

    def run(self, *words: object) -> str:
        return harness.run(self.arguments.command, *words).output

    def cpu_seconds(self, *words: object) -> float:
        return harness.run(
            self.arguments.command, *words, "--threads", 1, "--device", "cpu"
        ).seconds

    def extracted(self, part: Path, *options: object) -> list[Path]:
        files = [self.scratch / f"{side}.npz" for side in ("train", "test")]
        for file in files:
            self.run("extract", part / file.stem, *self.features, *options, "-o", file)
        return files

    def draws(self, shots: int) -> range:
        return range(0, min(GOOD, self.arguments.draws * shots), shots)

    def detector(self, part: Path) -> dict[str, float]:
        train, test = self.extracted(part, "--method", "anomaly")
        areas = {}
        for shots in (1, 4, GOOD):
            results = []
            for first in self.draws(shots):
                drawn = write_sets(train, first, shots, self.scratch / "drawn.npz")
                words = ("--test", test, "--method", "anomaly", "--json")
                masks = ("--masks", part / "masks") if shots == GOOD else ()
                results.append(json.loads(self.run("evaluate", drawn, *words, *masks)))
            areas[str(shots)] = float(np.mean([result["image_roc_area"] for result in results]))
        names = {
            "pixels": "pixel_roc_area",
            "alarms": "false_alarm_rate",
            "found": "detection_rate",
        }
        return areas | {column: results[0][name] for column, name in names.items()}

    def plain_rule(self, part: Path) -> dict[str, float]:
        """The mean of the largest hundredth of the squared distances to the nearest good patch."""
        files = self.extracted(part, *(["--pixels", 322**2] if self.arguments.network else []))
        train, test = (dict(np.load(file)) for file in files)
        for file, arrays in zip(files, (train, test), strict=True):
            np.savez(file, **plain_points(arrays, train))
        table = self.scratch / "table.npy"
        self.run("distances", files[1], files[0], "--reduce", "none", "--squared", "-o", table)
        kept = dict(np.load(files[1]))
        tables = np.split(np.load(table), kept["offsets"][1:-1])

        def area(first: int, shots: int) -> float:
            odd = (np.sort(one[:, first : first + shots].min(axis=1))[::-1] for one in tables)
            scores = [values[: max(len(values) // 100, 1)].mean() for values in odd]
            return float(roc_auc_score(test["labels"] != "good", scores))

        areas = {str(n): float(np.mean([area(i, n) for i in self.draws(n)])) for n in (1, 4, GOOD)}
        places = np.split(kept["positions"], kept["offsets"][1:-1])
        channels = np.split(kept["channels"], kept["offsets"][1:-1])
        maps = [
            finest_grid(one[:, :GOOD].min(axis=1), *where)
            for one, *where in zip(tables, places, channels, test["sizes"], strict=True)
        ]
        return areas | {"pixels": pixel_area(maps, test["names"], part / "masks")}

    def times(self, part: Path) -> str:
        model = self.scratch / "model"
        training = self.cpu_seconds("train", part / "train", "--method", "anomaly", "-o", model)
        count = len(
            list(csv.DictReader(io.StringIO(self.run("predict", model, part / "test/good"))))
        )
        each = self.cpu_seconds("predict", model, part / "test/good") / count
        alone = self.cpu_seconds("predict", model, min((part / "test/good").iterdir()))
        return (
            f"train {training:.1f} s, a verdict {1000 * each:.0f} ms, or {1000 * alone:.0f} ms as "
            f"a command of its own; model {model.stat().st_size / 1e6:.1f} MB"
        )


def write_sets(source: Path, first: int, count: int, target: Path) -> Path:
    arrays = dict(np.load(source))
    offsets = arrays.pop("offsets")
    for name, array in arrays.items():
        if name in ("descriptors", "positions", "channels", "colours"):
            arrays[name] = array[offsets[first] : offsets[first + count]]
        elif name in ("names", "labels", "sizes"):
            arrays[name] = array[first : first + count]
    np.savez(target, **arrays, offsets=offsets[first : first + count + 1] - offsets[first])
    return target


def plain_points(file: dict[str, Any], train: dict[str, Any]) -> dict[str, Any]:
    """Tokens at unit length; or 50 axes of the coarser SIFT grids, with place and colour."""
    owners = np.repeat(np.arange(len(file["sizes"])), np.diff(file["offsets"]))
    is_sift = "colours" in file
    kept = file["channels"] > 0 if is_sift else file["channels"] == 0
    rows = file["descriptors"][kept].astype(np.float32)
    if is_sift:
        axes = PCA(50, random_state=0).fit(train["descriptors"][::3].astype(np.float32))
        places = (file["positions"] / file["sizes"][owners])[kept]
        rows = np.column_stack(
            [axes.transform(rows) / 512, 2.4 * places, file["colours"][kept] / 127.5]
        )
    else:
        rows /= np.linalg.norm(rows, axis=1, keepdims=True)
    return {
        "descriptors": rows.astype(np.float32),
        "offsets": np.searchsorted(owners[kept], np.arange(len(file["sizes"]) + 1)),
        "positions": file["positions"][kept],
        "channels": file["channels"][kept],
    }


def finest_grid(values: Floats, places: Floats, channels: NDArray[Any], size: Floats) -> Floats:
    """A value for each pixel at the working size, interpolated on the finest grid."""
    own = channels == channels.min()
    lines = [np.unique(places[own, axis]) for axis in (0, 1)]
    steps = [
        np.interp(np.arange(side) + 0.5, line, np.arange(len(line))).astype(np.float32)
        for side, line in zip(size, lines, strict=True)
    ]
    across, down = np.meshgrid(*steps)
    grid = values[own].reshape(len(lines[1]), len(lines[0]))
    return np.asarray(cv2.remap(grid, across, down, cv2.INTER_LINEAR), np.float32)


def pixel_area(maps: list[Floats], names: NDArray[Any], masks: Path) -> float:
    """On every third row and column."""
    truths = []
    for name, scores in zip(names, maps, strict=True):
        found = list((masks / name).parent.glob(f"{Path(name).stem}*"))
        mask = cv2.imread(str(found[0]), cv2.IMREAD_GRAYSCALE) if found else np.zeros((1, 1))
        assert mask is not None
        truths.append(
            cv2.resize(mask, scores.shape[::-1], interpolation=cv2.INTER_NEAREST_EXACT) > 0
        )
    truth, score = (np.concatenate([a[::3, ::3].ravel() for a in each]) for each in (truths, maps))
    return float(roc_auc_score(truth, score))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", type=Path, metavar="PARTS")
    parser.add_argument("--network", action="store_true", help="use DINOv2-small's tokens")
    parser.add_argument("--draws", type=int, default=4, help="at most this many (4)")
    parser.add_argument("--command", default="relspace")
    arguments = parser.parse_args()
    columns = ["1", "4", str(GOOD), "pixels", "alarms", "found"]
    print(f"{'':28}" + "".join(f"{column:>8}" for column in columns))
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(arguments, Path(scratch))
        for part in sorted(path for path in arguments.parts.iterdir() if path.is_dir()):
            for name, method in {"anomaly": bench.detector, "plain rule": bench.plain_rule}.items():
                row = "".join(f"{100 * value:8.1f}" for value in method(part).values())
                print(f"{part.name:16}{name:12}{row}", flush=True)
            if not arguments.network:
                print(f"{'':16}On one core: {bench.times(part)}")


if __name__ == "__main__":
    main()
