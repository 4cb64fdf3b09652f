"""Whether the evidence that `relspace explain` shows is what the classifier uses.

    python bench/faithfulness.py 101_ObjectCategories [--method joint]

Trains on some classes of a folder, and explains images that were not trained on. The tenth of each
image that its map ranks highest is covered with the image's mean colour; so is the same mask,
shifted at random. Prints how often the first lowers the label's raw score more. Needs NumPy and
Pillow.
"""

import argparse
import csv
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from harness import run
from numpy.typing import NDArray
from PIL import Image


def split(options: argparse.Namespace, rng: np.random.Generator) -> tuple[list[Path], list[Path]]:
    folders = sorted(path for path in options.data.resolve().iterdir() if path.is_dir())
    training: list[Path] = []
    others: list[Path] = []
    for chosen in rng.permutation(len(folders))[: options.classes]:
        files = sorted(folders[chosen].glob("*.jpg"))
        files = [files[i] for i in rng.permutation(len(files))]
        training += files[: options.train_per_class]
        others += files[options.train_per_class :][: -(-options.images // options.classes)]
    return training, others[: options.images]


def top_tenth(heat: list[list[float]], size: tuple[int, int]) -> NDArray[np.bool_]:
    enlarged = Image.fromarray(np.array(heat, np.float32)).resize(size, Image.Resampling.BILINEAR)
    values = np.array(enlarged)
    return np.asarray(values >= np.quantile(values, 0.9))


def cover(image: Image.Image, mask: NDArray[np.bool_], path: Path) -> Path:
    pixels = np.array(image)
    pixels[mask] = pixels.mean(axis=(0, 1))
    Image.fromarray(pixels).save(path)
    return path


def measure(options: argparse.Namespace, scratch: Path) -> None:
    rng = np.random.default_rng(options.seed)
    training, images = split(options, rng)
    with (scratch / "training.csv").open("w", newline="") as table:
        csv.writer(table).writerows([("path", "label"), *((f, f.parent.name) for f in training)])

    model = scratch / "model"
    training_call = ["train", scratch / "training.csv", "-o", model, "--method", options.method]
    run(options.command, *training_call)

    def explain(files: list[Path]) -> list[dict[str, Any]]:
        call = ["explain", model, *files, "-o", scratch / "page.html", "--json"]
        return list(run(options.command, *call).json())

    originals = explain(images)
    covered = []
    for i, (file, why) in enumerate(zip(images, originals, strict=True)):
        image = Image.open(file).convert("RGB")
        mask = top_tenth(why["heat"], image.size)
        shifted = np.roll(mask, (rng.integers(image.height), rng.integers(image.width)), (0, 1))
        covered.append(cover(image, mask, scratch / f"{i}-top.ppm"))
        covered.append(cover(image, shifted, scratch / f"{i}-shifted.ppm"))

    after = iter(explain(covered))
    drops = np.empty((len(images), 2))
    for row, why in zip(drops, originals, strict=True):
        label = why["label"]
        row[:] = [why["raw_scores"][label] - next(after)["raw_scores"][label] for _ in row]
    top, anywhere = drops.T
    print(f"The top tenth lowers the score more in {(top > anywhere).sum()} of {len(top)} images.")
    print(f"Mean drop: {top.mean():.3f} for the top tenth, {anywhere.mean():.3f} for the shifted.")


def main() -> None:
    parser = argparse.ArgumentParser(description="How faithful the maps of `relspace explain` are")
    parser.add_argument("data", type=Path, help="a folder of classes with JPEG images")
    parser.add_argument("--method", default="joint")
    parser.add_argument("--classes", type=int, default=20)
    parser.add_argument("--train-per-class", type=int, default=15)
    parser.add_argument("--images", type=int, default=100)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--command", default="build/release/bin/relspace")
    with tempfile.TemporaryDirectory() as scratch:
        measure(parser.parse_args(), Path(scratch))


if __name__ == "__main__":
    main()
