"""Peak memory and time of training on 2,000 and 20,000 crops from a folder of classes."""

import argparse
import os
import tempfile
from pathlib import Path

import numpy as np
from harness import run
from PIL import Image


def measure(title: str, *words: str | Path) -> float:
    """Runs a command, prints its costs and returns its CPU seconds."""
    done = run(*words)
    print(
        f"{title}: peak {done.peak_mebibytes:.0f} MiB, {done.seconds:.1f} s of CPU,"
        f" {done.wall_seconds:.1f} s in all",
        flush=True,
    )
    return done.seconds


def cut(photos: list[Path], count: int, folder: Path) -> None:
    """Writes `count` different crops, each in the class of its photo."""
    random = np.random.default_rng(0)
    for number in range(count):
        photo = photos[random.integers(len(photos))]
        (folder / photo.parent.name).mkdir(parents=True, exist_ok=True)
        with Image.open(photo) as image:
            corners = random.uniform([0, 0, 0.85, 0.85], [0.15, 0.15, 1, 1]) * (image.size * 2)
            image.crop(tuple(corners)).save(folder / photo.parent.name / f"{number}.jpg")


def training(command: str, photos: Path, scratch: Path) -> None:
    seconds = []
    for count in [2_000, 20_000]:
        folder = scratch / str(count)
        cut(sorted(photos.glob("*/*.jpg")), count, folder)
        words = "train", folder, "--effort", "fast", "-o", scratch / "model"
        seconds.append(measure(f"Training on {count} images", command, *words))
    print(f"Ten times the images take {seconds[1] / seconds[0]:.1f} times the CPU time.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", nargs="?", type=Path, default="data/caltech101")
    parser.add_argument("--command", default="build/release/bin/relspace")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory(dir=os.environ.get("TMPDIR", "/var/tmp")) as scratch:
        training(arguments.command, arguments.photos, Path(scratch))


if __name__ == "__main__":
    main()
