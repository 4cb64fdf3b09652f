"""Whole jobs in CPU time, from image files to accuracy, beside NumPy programs of the same."""

import os
import resource
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

BOOSTED = (
    "--method boosted --train-per-class 60 --test-per-class 40 --runs 10 --classes "
    "airplanes,watch,Leopards,Motorbikes,Faces,ketch,car_side,BACKGROUND_Google"
)
CONTEXTUAL_TABLE = Path(__file__).parent.parent / "contextual_table.py"


@dataclass
class JobResult:
    job: str
    seconds: float
    reference_seconds: float | None = None

    def row(self) -> str:
        theirs = self.reference_seconds
        rest = f"{theirs:.1f} | {theirs / self.seconds:.1f}" if theirs else " | "
        return f"| {self.job} | {self.seconds:.1f} | {rest} |"


def cpu_seconds(*words: object) -> float:
    """Each side gets one thread, since idle threads spin and would count."""
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}
    subprocess.run(list(map(str, words)), check=True, stdout=sys.stderr, env=environment)
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def measure_jobs(command: Path, photos: Path, references: Path | None) -> list[JobResult]:
    def beside(job: str, ours: Sequence[object], program: str, *words: str) -> JobResult:
        """The machine's speed drifts, so relspace runs before and after, and the mean counts."""
        before = cpu_seconds(*ours)
        if references is None:
            return JobResult(job, before)
        theirs = cpu_seconds(sys.executable, "-B", references / program, photos, *words)
        return JobResult(job, (before + cpu_seconds(*ours)) / 2, theirs)

    evaluate = command, "evaluate", photos, "--device", "cpu", "--threads", "1"
    table = sys.executable, CONTEXTUAL_TABLE, photos, "--command", command, "--one-thread"
    contextual = *table, "--no-plot", "--rows"
    return [
        beside("Boosted: Table 1", [*evaluate, *BOOSTED.split()], "relative_spaces.py"),
        beside(
            "Contextual: Table 2 as printed",
            [*contextual, "PCA-SIFT|as printed"],
            *("contextual.py", "--only", "pca-sift", "cd", "pcd"),
        ),
        beside(
            "Contextual: dense PCD",
            [*contextual, "Dense PCD"],
            *("contextual.py", "--only", "dense-pcd"),
        ),
        JobResult(
            "Joint: 102 classes of 15, fast",
            cpu_seconds(*evaluate, "--effort=fast", "--train-per-class=15", "--test-per-class=10"),
        ),
    ]


def jobs_table(results: list[JobResult]) -> str:
    head = "| Job | CPU seconds | NumPy | Ratio |\n|---|---|---|---|"
    return "\n".join([head, *(result.row() for result in results)])
