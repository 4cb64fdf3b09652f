#!/usr/bin/env python3
"""The peak resident memory of the contextual method on one image of 20,000 points."""

import argparse
import tempfile
from pathlib import Path

from harness import run

TOP = Path(__file__).resolve().parent.parent
# On the usual grid, an image of this area has a little over 20,000 points.
PIXELS = "1330000"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("image", type=Path)
    parser.add_argument("--command", type=Path, default=TOP / "build/release/bin/relspace")
    arguments = parser.parse_args()

    def measure(name: str, *words: str | Path) -> None:
        done = run(arguments.command, *words, "--device", "cpu")
        print(
            f"  {name}: {done.peak_mebibytes:.0f} MiB, {done.seconds:.2f} CPU seconds", flush=True
        )

    with tempfile.TemporaryDirectory() as scratch:
        features, kernel = Path(scratch, "features.npz"), Path(scratch, "kernel.npy")
        image = (arguments.image, "--pixels", PIXELS)
        measure("features", "extract", *image, "--method", "contextual", "-o", features)
        every_point = ("--set", "stride=1", "-o", kernel)
        measure("kernel from the features", "kernel", features, *every_point)
        measure("kernel from the image", "kernel", *image, *every_point)


if __name__ == "__main__":
    main()
