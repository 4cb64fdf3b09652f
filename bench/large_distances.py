"""The distances command on large inputs: its time, its peak memory, and what quantising costs.

python bench/large_distances.py [--command build/release/bin/relspace] [--photos FOLDER]
"""

import argparse
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from harness import run
from numpy.typing import NDArray

RANDOM = np.random.default_rng(0)


class Bench:
    def __init__(self, command: Path, folder: Path) -> None:
        self.command, self.folder = command.resolve(), folder

    def save(self, name: str, rows: NDArray[Any], size: int) -> str:
        np.savez(self.folder / name, descriptors=rows, offsets=np.arange(0, len(rows) + 1, size))
        return name

    def run(self, title: str, *words: str) -> dict[str, float]:
        done = run(self.command, "distances", *words, "-o", "out.npy", "--json", cwd=self.folder)
        size = (self.folder / "out.npy").stat().st_size
        print(
            f"{title}: {done.seconds:.2f} CPU s, {done.peak_mebibytes:.0f} MiB, {size:,} bytes out"
        )
        return dict(done.json())


def floats(rows: int, dimension: int) -> NDArray[np.float32]:
    return RANDOM.standard_normal((rows, dimension), np.float32)


def sizes(bench: Bench) -> None:
    a = bench.save("a.npz", RANDOM.integers(0, 256, (250_000, 32), np.uint8), 250)
    b = bench.save("b.npz", RANDOM.integers(0, 256, (40_000, 32), np.uint8), 20)
    bench.run("A 2 GB table under --memory 256M", a, b, "--reduce", "none", "--memory", "256M")
    for dimension, others in [(3, 10_000), (128, 1000)]:
        a = bench.save("a.npz", floats(1_000_000, dimension), 1_000_000)
        b = bench.save("b.npz", floats(others, dimension), others)
        bench.run(f"1,000,000 against {others:,} x {dimension}", a, b, "--reduce", "chamfer")
    a = bench.save("a.npz", floats(40 * 256, 1024), 256)
    bench.run("40 sets of 256 x 1,024 against a copy", a, a)
    bench.run("The same against themselves", a)
    clusters = 1000 * floats(4, 128)[RANDOM.integers(0, 4, 4000)]
    for title, offset in [
        ("Spread-out rows", 0 * clusters),
        ("Tight clusters far apart", clusters),
    ]:
        a = bench.save("a.npz", floats(4000, 128) + offset, 400)
        bench.run(f"{title}, 10 sets of 400 x 128", a, a)


def quantising(bench: Bench, title: str, rows: NDArray[Any]) -> None:
    half = len(rows) // 800 * 400
    a, b = bench.save("a.npz", rows[:half], 400), bench.save("b.npz", rows[half : 2 * half], 400)
    bench.run(f"{title}, exact", a, b, "--reduce", "none")
    exact = np.load(bench.folder / "out.npy")
    report = bench.run(f"{title}, quantised", a, b, "--reduce", "none", "--quantize")
    error = np.abs(np.load(bench.folder / "out.npy") - exact) / np.median(exact)
    bound = report["error_bound"] / np.median(exact)
    print(f"  of the median: mean {error.mean():.3%}, largest {error.max():.2%}, bound {bound:.1%}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--command", type=Path, default=Path("build/release/bin/relspace"))
    parser.add_argument("--photos", type=Path, help="a folder of images, for real descriptors")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
        bench = Bench(arguments.command, Path(folder))
        sizes(bench)
        quantising(bench, "Normal, dimension 384", floats(16_000, 384))
        if arguments.photos:
            file = bench.folder / "sift.npz"
            words = ["extract", str(arguments.photos), "--features", "sift", "-o", str(file)]
            run(bench.command, *words)
            sift = np.load(file)["descriptors"][:16_000].astype(np.float32)
            quantising(bench, "Unit-length SIFT", sift / np.linalg.norm(sift, axis=1)[:, None])


if __name__ == "__main__":
    main()
