#!/usr/bin/env python3
"""Table 2 and Figure 4 of the paper on contextual descriptors, beside relspace's results.

The protocol is the paper's Table 1. As in the paper, one vocabulary (PCA, prototypes and trees) is
fitted on 90 images a class and serves all runs, so it has seen some test images, without their
labels. `relspace evaluate` never does that.
"""

import argparse
import csv
import importlib
import os
import re
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

import harness
import numpy as np
from kernel_svm import svm_scores
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]

TOP = Path(__file__).resolve().parent.parent
RUNS = 10
NEGATIVES = 20  # From each other class, for training and again for testing.
# Each class with its number of training images.
CLASSES = {
    "airplanes": 120,
    "watch": 120,
    "Leopards": 120,
    "Motorbikes": 120,
    "Faces": 120,
    "ketch": 90,
    "car_side": 90,
}
# Each class, then the mean as printed.
PRINTED = {
    "PCA-SIFT": [88.43, 82.57, 99.75, 88.90, 94.44, 88.19, 95.20, 90.93],
    "CD as printed": [89.44, 81.38, 98.83, 92.71, 97.78, 90.05, 94.44, 92.09],
    "PCD as printed": [93.06, 83.05, 99.00, 93.06, 98.54, 90.74, 96.62, 93.44],
}
FEATURES = {"paper": "preset=paper", "sift": "features=sift", "dense-sift": ""}
# Each row's features and settings.
ROWS = {
    "PCA-SIFT": ("paper", "context=none"),
    "CD as printed": ("paper", "context=cd"),
    "PCD as printed": ("paper", ""),
    "SIFT, no context": ("sift", "context=none"),
    "CD alone, default reach": ("sift", "context=cd appearance=0"),
    "CD, defaults": ("sift", "context=cd"),
    "PCD, defaults": ("sift", ""),
    "Dense, no context": ("dense-sift", "context=none"),
    "Dense CD, defaults": ("dense-sift", "context=cd"),
    "Dense PCD: the defaults": ("dense-sift", ""),
}
INVERSE_ALPHAS = [3, 6, 12, 25, 50, 100, 200, 400, 800, 1600, 3200]


def shuffled_classes(labels: Indices, random: np.random.Generator) -> list[Indices]:
    return [random.permutation(np.flatnonzero(labels == c)) for c in range(len(CLASSES))]


def equal_error_accuracy(positive: NDArray[np.bool_], scores: Floats) -> float:
    order = np.argsort(-scores)
    last_of_ties = np.diff(scores[order], append=-np.inf) != 0
    true_rate, false_rate = (
        np.append(0, np.cumsum(side[order])[last_of_ties] / side.sum())
        for side in (positive, ~positive)
    )
    return float(np.interp(1, true_rate + false_rate, true_rate))


def accuracies(kernel: NDArray[np.float32], labels: Indices, places: Indices) -> Floats:
    """(runs, classes), in percent. Every kernel meets the same splits. `places` are its rows."""
    random = np.random.default_rng(1)
    table = np.zeros((RUNS, len(CLASSES)))
    for run in range(RUNS):
        for label, count in enumerate(CLASSES.values()):
            others = shuffled_classes(labels, random)
            own = others.pop(label)
            train = np.concatenate([own[:count], *(o[:NEGATIVES] for o in others)])
            test = np.concatenate([own[count:], *(o[-NEGATIVES:] for o in others)])
            block = kernel[places[np.append(train, test)]].take(places[train], axis=1)
            scores = svm_scores(block, labels[train] == label, cost=10)
            table[run, label] = 100 * equal_error_accuracy(labels[test] == label, scores)
    return table


def set_options(settings: str) -> list[str]:
    return [word for setting in settings.split() for word in ("--set", setting)]


class Experiment:
    def __init__(self, command: Path, options: list[str], photos: Path, scratch: Path) -> None:
        self.command, self.options, self.scratch = command, options, scratch
        by_class = [sorted((photos / name).resolve().glob("*.jpg"))[:240] for name in CLASSES]
        for (name, count), found in zip(CLASSES.items(), by_class, strict=True):
            if len(found) <= count:
                sys.exit(f"{photos / name} has {len(found)} images, but needs more than {count}")
        files = [file for found in by_class for file in found]
        self.labels = np.repeat(np.arange(len(by_class)), [len(found) for found in by_class])
        drawn = shuffled_classes(self.labels, np.random.default_rng(0))
        self.vocabulary = np.concatenate([members[:90] for members in drawn])
        # relspace is given the vocabulary's images first.
        order = np.argsort(~np.isin(np.arange(len(files)), self.vocabulary), kind="stable")
        self.places = np.argsort(order)
        self.images = scratch / "images.csv"
        with self.images.open("w", newline="", encoding="utf-8") as table:
            rows = [(files[i], files[i].parent.name) for i in order]
            csv.writer(table).writerows([("path", "label"), *rows])
        self.extracted: dict[str, Path] = {}

    def run(self, *words: str | Path) -> float:
        """Returns the command's CPU seconds."""
        return harness.run(self.command, *words, *self.options).seconds

    def extract(self, kind: str) -> Path:
        """Keeps the features in a file, from which later kernels start."""
        if kind not in self.extracted:
            self.extracted[kind] = self.scratch / f"{kind}.npz"
            options = ("--method", "contextual", *set_options(FEATURES[kind]))
            self.run("extract", self.images, *options, "-o", self.extracted[kind])
        return self.extracted[kind]

    def write_kernel(self, kind: str, settings: str) -> float:
        """Returns the CPU seconds that it took."""
        data, kernel = self.extracted.get(kind, self.images), self.scratch / "kernel.npy"
        fit = ("--fit-first", str(len(self.vocabulary)))
        method = set_options(f"{FEATURES[kind]} {settings}")
        return self.run("kernel", data, *fit, *method, "-o", kernel)

    def accuracies(self, kind: str, settings: str) -> Floats:
        self.write_kernel(kind, settings)
        return accuracies(np.load(self.scratch / "kernel.npy"), self.labels, self.places)


def print_row(name: str, values: Sequence[float]) -> None:
    print(f"{name:24}" + "".join(f"{value:11.2f}" for value in values), flush=True)


def print_table(experiment: Experiment, rows: str) -> None:
    print(__doc__)
    print(f"Accuracy at the equal-error rate, in percent; the mean of {RUNS} runs.")
    print(" " * 24 + "".join(f"{name:>11}" for name in (*CLASSES, "mean", "its s.e.")))
    chosen = {name: row for name, row in ROWS.items() if re.search(rows, name)}
    for name, (kind, settings) in chosen.items():
        if sum(other == kind for other, _ in chosen.values()) > 1:
            experiment.extract(kind)
        table = experiment.accuracies(kind, settings)
        error = table.mean(axis=1).std(ddof=1) / np.sqrt(RUNS)
        print_row(name, [*table.mean(axis=0), table.mean(), error])
        if name in PRINTED:
            print_row("  the paper", PRINTED[name])


def plot_alphas(experiment: Experiment, path: Path) -> None:
    import matplotlib.pyplot as plt

    experiment.extract("paper")
    figure, axes = plt.subplots(figsize=(6.4, 3.2), layout="constrained")
    print("\n" + f"{'1 / alpha':24}" + "".join(f"{inverse:11}" for inverse in INVERSE_ALPHAS))
    for context in ("CD", "PCD"):
        settings = f"context={context.lower()} alpha=1/"
        means = [experiment.accuracies("paper", f"{settings}{i}").mean() for i in INVERSE_ALPHAS]
        print_row(context, means)
        (line,) = axes.plot(INVERSE_ALPHAS, means, ".-", label=context)
        printed = PRINTED[f"{context} as printed"][-1]
        axes.plot(800, printed, "x", color=line.get_color(), label=f"{context} in the paper")
    axes.set_xscale("log")
    axes.set_xticks(INVERSE_ALPHAS, [f"1/{inverse}" for inverse in INVERSE_ALPHAS], fontsize=8)
    axes.minorticks_off()
    axes.set(xlabel="α, per pixel", ylabel="Mean accuracy (%)")
    axes.legend(frameon=False)
    figure.savefig(path)
    print(f"The plot is in {path}.")


def compare_speed(experiment: Experiment, folder: Path) -> None:
    """Both sides fit a vocabulary and compute the kernel; relspace also reads and writes files."""
    from threadpoolctl import threadpool_info, threadpool_limits

    sys.path.insert(0, str(folder))
    reference = importlib.import_module("contextual")
    cores = {pool["architecture"] for pool in threadpool_info() if "architecture" in pool}
    print(f"\nCPU seconds on one thread. NumPy's BLAS kernel: {', '.join(cores)}.")
    print(" " * 24 + "".join(f"{name:>11}" for name in ("NumPy", "relspace", "ratio")))
    for name, kind, settings in (
        ("pcd", "paper", ""),
        ("dense-pcd", "dense-sift", "alpha=1/25 appearance=0"),
    ):
        with np.load(experiment.extract(kind)) as arrays:
            cuts = arrays["offsets"][1:-1]
            positions = arrays["positions"].astype(np.float64)
            positions += 8 - positions.min()  # Where the reference expects a grid to start.
            rows = np.split(arrays["descriptors"], cuts)
        sets = list(zip(np.split(positions, cuts), rows, strict=True))
        with threadpool_limits(1):
            start = harness.cpu_seconds()
            reference.kernel(
                sets, np.arange(len(experiment.vocabulary)), reference.METHODS[name], 0
            )
            theirs = harness.cpu_seconds() - start
        ours = experiment.write_kernel(kind, settings)
        print_row(name, [theirs, ours, theirs / ours])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path, help="Caltech 101's folder of classes")
    parser.add_argument("--command", type=Path, default=TOP / "build/release/bin/relspace")
    parser.add_argument("--plot", type=Path, default=Path("contextual-alpha.png"))
    parser.add_argument("--rows", default="", metavar="REGEX", help="only these of the table")
    parser.add_argument("--no-plot", action="store_true", help="the table alone")
    parser.add_argument("--one-thread", action="store_true", help="of the CPU, as --speed does")
    parser.add_argument("--speed", type=Path, metavar="DIR", help="only time DIR/contextual.py")
    arguments = parser.parse_args()
    if arguments.speed and {"OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"} & set(os.environ):
        parser.error("unset OPENBLAS_CORETYPE and OPENBLAS_L2_SIZE: they can slow NumPy down")

    one_thread = arguments.one_thread or arguments.speed
    options = ["--device", "cpu", "--threads", "1"] if one_thread else []
    with tempfile.TemporaryDirectory() as scratch:
        experiment = Experiment(arguments.command, options, arguments.photos, Path(scratch))
        if arguments.speed:
            compare_speed(experiment, arguments.speed)
            return
        print_table(experiment, arguments.rows)
        if not arguments.no_plot:
            plot_alphas(experiment, arguments.plot)


if __name__ == "__main__":
    main()
