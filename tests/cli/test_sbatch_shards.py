"""scripts/sbatch-shards, on an sbatch that runs each job at once with an empty environment."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

SCRIPT = Path(__file__).parents[2] / "scripts/sbatch-shards"
SBATCH = """
import json, os, subprocess, sys

words = sys.argv[1:]
options = []
while words[0].startswith("-"):
    options.append(words.pop(0))
with open("submitted", "a") as log:
    print(json.dumps(options + [name for name in os.environ if "SBATCH_" in name]), file=log)
arrays = [option for option in options if option.startswith("--array=0-")]
for task in range(int(arrays[-1][10:].split("%")[0]) + 1 if arrays else 1):
    subprocess.run(words, env={"SLURM_ARRAY_TASK_ID": str(task)} if arrays else {})
print(7)
"""


@pytest.fixture
def submit(relspace, write_sets, tmp_path):
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/sbatch").write_text(f"#!{sys.executable}{SBATCH}")
    (tmp_path / "bin/sbatch").chmod(0o755)
    write_sets(tmp_path / "f.npz", [np.full((2, 1), x, np.float32) for x in (0, 3, 7)])

    def run(*words, **variables):
        variables |= {"PATH": f"{tmp_path}/bin:{os.environ['PATH']}", "RELSPACE": relspace.path}
        return subprocess.run(
            [SCRIPT, *words], cwd=tmp_path, env=variables, capture_output=True, text=True
        )

    return run


def test_the_jobs_need_no_environment(submit, tmp_path):
    assert submit("--export=NONE", "2", "d.npy", "distances", "f.npz").stdout == "7\n"
    assert np.load(tmp_path / "d.npy").tolist() == [[0, 3, 7], [3, 0, 4], [7, 4, 0]]


def test_the_merge_job_is_one_small_task(submit, tmp_path):
    shared = {"--account=lab", "--partition=long", "--mem=16G"}
    own = {"--gres=gpu:1", "--gpus-per-task=1", "--mem-per-gpu=8G", "-G1", "--ntasks=2"}
    words = *shared, *own, "--array=0-9%4", "2", "d.npy", "distances", "f.npz"
    assert submit(*words, SBATCH_GRES="gpu:1").returncode == 0
    array, merge = map(json.loads, (tmp_path / "submitted").read_text().splitlines())
    assert shared | own | {"--array=0-1%4", "SBATCH_GRES"} <= set(array)
    assert set(merge[3:]) == shared | {"--dependency=afterany:7"}


@pytest.mark.parametrize(
    "words",
    [
        "f.npz distances f.npz",
        "./link distances f.npz",
        "d.npy distances f.npz --top 1 --indices f.npz",
        "f.npz kernel other.npz --test=link",
        "d.npy distances f.npz --top 1 --indices ./d.npy",
    ],
)
def test_no_input_is_replaced(submit, tmp_path, words):
    (tmp_path / "link").symlink_to("f.npz")
    before = (tmp_path / "f.npz").read_bytes()
    assert submit("2", *words.split()).returncode == 2
    assert (tmp_path / "f.npz").read_bytes() == before
    assert not (tmp_path / "submitted").exists()
