"""Whole jobs in CPU time, from image files to labels or accuracy, beside other programs."""

import argparse
import csv
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from harness import ONE_THREAD, run

from .report import markdown

BOOSTED = (
    "--method boosted --train-per-class 60 --test-per-class 40 --runs 10 --classes "
    "airplanes,watch,Leopards,Motorbikes,Faces,ketch,car_side,BACKGROUND_Google"
)
CONTEXTUAL_TABLE = Path(__file__).parent.parent / "contextual_table.py"


@dataclass
class JobResult:
    job: str
    device: str
    seconds: float
    other_seconds: float | None = None


def beside(job: str, device: str, ours: Sequence[object], theirs: Sequence[object]) -> JobResult:
    """The machine's speed drifts, so relspace runs before and after, and the mean counts."""
    before = run(*ours, env=ONE_THREAD).seconds
    if not theirs:
        return JobResult(job, device, before)
    other = run(*theirs, env=ONE_THREAD).seconds
    return JobResult(job, device, (before + run(*ours, env=ONE_THREAD).seconds) / 2, other)


def default_classifier(
    command: Path, device: str, arguments: argparse.Namespace
) -> list[JobResult]:
    """20 classes, with 15 photos each to train on and 10 to label."""
    classes = [
        sorted(folder.glob("*.jpg")) for folder in sorted(arguments.jobs.resolve().iterdir())
    ][:20]
    with tempfile.TemporaryDirectory() as scratch:
        table = Path(scratch, "training.csv")
        with table.open("w", newline="") as rows:
            training = [(file, file.parent.name) for files in classes for file in files[:15]]
            csv.writer(rows).writerows([("path", "label"), *training])
        others = [file for files in classes for file in files[15:25]]

        def call(program: Path | None, step: str) -> list[object]:
            model = Path(scratch, "ours" if program == command else "theirs")
            words = [table, "-o", model] if step == "train" else [model, *others]
            return [program, step, *words, "--device", device, "--threads", 1] if program else []

        return [
            beside(step, device, call(command, step), call(arguments.baseline, step))
            for step in ("train", "predict")
        ]


def papers(command: Path, device: str, photos: Path, references: Path) -> list[JobResult]:
    def reference(program: str, *words: str) -> list[object]:
        return [sys.executable, "-B", references / program, photos, *words]

    evaluate = [command, "evaluate", photos, "--device", device, "--threads", 1, *BOOSTED.split()]
    table = sys.executable, CONTEXTUAL_TABLE, photos, "--command", command, "--one-thread"
    contextual = *table, "--no-plot", "--rows"
    printed = reference("contextual.py", "--only", "pca-sift", "cd", "pcd")
    dense = reference("contextual.py", "--only", "dense-pcd")
    return [
        beside("Boosted: Table 1", device, evaluate, reference("relative_spaces.py")),
        beside("Contextual: Table 2", device, [*contextual, "PCA-SIFT|as printed"], printed),
        beside("Contextual: dense PCD", device, [*contextual, "Dense PCD"], dense),
    ]


def measure_jobs(device: str, arguments: argparse.Namespace) -> list[JobResult]:
    command = arguments.library.resolve().with_name("relspace")
    results = default_classifier(command, device, arguments)
    if arguments.references and device == "cpu":
        results += papers(command, device, arguments.jobs, arguments.references)
    return results


def jobs_table(results: list[JobResult]) -> str:
    body = [
        [r.job, r.device, f"{r.seconds:.1f}"]
        + [f"{r.other_seconds / r.seconds:.2f}" if r.other_seconds else ""]
        for r in results
    ]
    return markdown(["Job", "Device", "CPU seconds", "The other's time over relspace's"], body)
