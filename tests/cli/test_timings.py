"""--timings."""

import json
import resource

import numpy as np
import pytest

CALLS = {
    "train": "train data.npz -o out",
    "predict": "predict model data.npz",
    "evaluate": "evaluate data.npz --folds 2",
    "explain": "explain model data.npz -o out.html",
    "summarize": "summarize data.npz",
    "extract": "extract data.npz -o out.npz",
    "distances": "distances data.npz --reduce chamfer -o out.npy",
    "kernel": "kernel data.npz --context none -o out.npy",
    "merge": "merge part.npy -o out.npy",
}


@pytest.fixture(scope="module")
def folder(relspace, write_sets, tmp_path_factory):
    folder = tmp_path_factory.mktemp("timings")
    sets = np.random.default_rng(0).integers(256, size=(16, 100, 32), dtype=np.uint8)
    write_sets(folder / "data.npz", list(sets), labels=[0, 1] * 8)
    relspace("train", "data.npz", "-o", "model", cwd=folder)
    relspace("distances", "data.npz", "--shard", "0/1", "-o", "part.npy", cwd=folder)
    return folder


def children_cpu_seconds():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def stages_of(relspace, folder, *words):
    relspace(*words, "--device", "cpu", "--timings", "times.json", cwd=folder)
    return json.loads((folder / "times.json").read_text())


@pytest.mark.parametrize("command", CALLS)
def test_stages_add_up_to_the_process(relspace, folder, command):
    if command == "kernel" and not relspace.json("info")["pyramid_match"]:
        pytest.skip("this build has no pyramid match")
    backend = relspace.json("info", "--device", "cpu")["device"]
    before = children_cpu_seconds()
    stages = stages_of(relspace, folder, *CALLS[command].split())
    whole = children_cpu_seconds() - before
    for stage in stages:
        assert list(stage) == ["stage", "seconds", "cpu_seconds", "device"]
        assert stage["seconds"] >= 0 and stage["cpu_seconds"] >= 0
    keys = [(stage["stage"], stage["device"]) for stage in stages]
    assert len(set(keys)) == len(keys) and ("files", "host") in keys
    computes = command not in ("extract", "merge")
    assert {device for _, device in keys} == ({"host", backend} if computes else {"host"})
    # Both are CPU times, whatever the load. Ending the process comes after the file is written.
    assert 0.5 * whole < sum(stage["cpu_seconds"] for stage in stages) <= whole + 1e-3


def test_timings_change_no_output_and_replace_no_input(relspace, folder):
    stages_of(relspace, folder, "train", "data.npz", "-o", "timed")
    assert (folder / "timed").read_bytes() == (folder / "model").read_bytes()
    done = relspace("predict", "model", "data.npz", "--timings", "model", status=2, cwd=folder)
    assert "would replace" in done.stderr
