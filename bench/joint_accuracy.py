"""Accuracy, calibration and costs of the default classifier.

    python bench/joint_accuracy.py 101_ObjectCategories --train-per-class 15 --test-per-class 10
    python bench/joint_accuracy.py 101_ObjectCategories --costs --effort fast

The first evaluates on random splits. The second trains one model, and labels other images with it.
Options that this script does not know go to relspace. Times are CPU time, summed over threads.
"""

import argparse
import csv
import tempfile
from pathlib import Path

from harness import run


def measure_accuracy(options: argparse.Namespace, flags: list[str]) -> None:
    protocol = ["--train-per-class", options.train_per_class, "--runs", options.runs]
    if options.test_per_class:
        protocol += ["--test-per-class", options.test_per_class]
    result = run(options.command, "evaluate", options.data, *protocol, *flags, "--json")
    figures = result.json()
    runs = ", ".join(f"{100 * accuracy:.1f}" for accuracy in figures["runs"])
    print(f"Mean per-class recall: {100 * figures['accuracy']:.1f} ({runs})")
    print(f"Expected calibration error: {figures.get('calibration_error')}")
    print(f"{result.seconds:.0f} CPU-seconds, {result.peak_mebibytes:.0f} MiB at most")


def measure_costs(options: argparse.Namespace, flags: list[str], scratch: Path) -> None:
    classes = [sorted(folder.glob("*.jpg")) for folder in sorted(options.data.resolve().iterdir())]
    training = [file for files in classes for file in files[: options.train_per_class]]
    others = [file for files in classes for file in files[options.train_per_class :][:2]]
    table, model = scratch / "training.csv", scratch / "model"
    with table.open("w", newline="") as rows:
        csv.writer(rows).writerows([("path", "label"), *((f, f.parent.name) for f in training)])
    trained = run(options.command, "train", table, "-o", model, *flags, "--json")
    print(f"Training on {len(training)} images: {trained.seconds:.0f} CPU-seconds,", end=" ")
    print(f"{trained.peak_mebibytes:.0f} MiB at most")
    print(f"Held-out accuracy: {trained.json()['held_out_accuracy']}")
    print(f"Model: {model.stat().st_size / 1e6:.1f} MB")
    many = run(options.command, "predict", model, *others)
    print(f"A label among {len(others)}: {many.seconds / len(others):.3f} CPU-seconds")
    alone = run(options.command, "predict", model, others[0])
    print(f"A label alone, with loading the model: {alone.seconds:.2f} CPU-seconds")


def main() -> None:
    parser = argparse.ArgumentParser(description="Measure the joint method", allow_abbrev=False)
    parser.add_argument("data", type=Path, help="a folder of classes with JPEG images")
    parser.add_argument("--train-per-class", type=int, default=15)
    parser.add_argument("--test-per-class", type=int, help="all the others unless given")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--costs", action="store_true", help="measure times and the model's size")
    parser.add_argument("--command", default="build/release/bin/relspace")
    options, flags = parser.parse_known_args()
    if options.costs:
        with tempfile.TemporaryDirectory() as scratch:
            measure_costs(options, flags, Path(scratch))
    else:
        measure_accuracy(options, flags)


if __name__ == "__main__":
    main()
