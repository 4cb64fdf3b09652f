"""An input that changes during a run gives the right result, or an error that names it."""

import os
import subprocess

import numpy as np
import pytest


def cut_short(path):
    os.truncate(path, 1000)


def rewrite(path):
    with open(path, "r+b") as file:
        file.seek(1000)
        file.write(bytes(path.stat().st_size - 3000))


def output_while_changing(relspace, words, change, status):
    """The command stalls on a full pipe, so `change` comes when it has begun but cannot end."""
    with subprocess.Popen(
        [relspace.path, *words, "-o", "/dev/stdout"], stdout=subprocess.PIPE, stderr=subprocess.PIPE
    ) as process:
        start = process.stdout.read(1)
        change()
        output, errors = start + process.stdout.read(), process.stderr.read().decode()
    assert process.returncode == status, errors
    return output, errors


@pytest.mark.parametrize("change", [cut_short, rewrite])
def test_a_feature_file_larger_than_the_memory(relspace, write_sets, tmp_path, change):
    rows = np.random.default_rng(0).random((100, 400, 32), np.float32)
    a, b = write_sets(tmp_path / "a.npz", rows), write_sets(tmp_path / "b.npz", rows[:20, :5])
    relspace("extract", a, "-o", aligned := tmp_path / "aligned.npz")
    words = "distances", aligned, b, "--reduce", "none", "--memory", "4M"
    relspace(*words, "-o", tmp_path / "whole")
    output, _ = output_while_changing(relspace, words, lambda: change(aligned), status=0)
    assert output == (tmp_path / "whole").read_bytes()


@pytest.mark.parametrize("change", [cut_short, rewrite])
def test_a_shard_that_is_being_merged(relspace, write_sets, tmp_path, change):
    sets = write_sets(tmp_path / "a.npz", np.random.default_rng(0).random((500, 1, 2)))
    shards = [tmp_path / "first", tmp_path / "second"]
    for i, shard in enumerate(shards):
        relspace("distances", sets, "--shard", f"{i}/2", "-o", shard)
    _, errors = output_while_changing(relspace, ["merge", *shards], lambda: change(shards[1]), 1)
    assert "second: changed" in errors
