"""The whole command on the CUDA back end, with the shim in place of the module and a GPU."""

import csv
import io
import json
import os
import shutil

import numpy as np
import pytest

CLASSES = ["ant", "bee", "cat"]


@pytest.fixture(scope="module")
def on_shim(relspace, tmp_path_factory):
    """The command, loading a copy of the library that has the shim beside it."""
    built = relspace.path.parent
    if not (built / "libcuda_shim_module.so").exists():
        pytest.skip("the CUDA shim was not built")
    folder = tmp_path_factory.mktemp("shim")
    for library in [*built.glob("librelspace.so.*"), *built.glob("librelspace-images.so*")]:
        shutil.copy(library, folder)
    shutil.copy(built / "libcuda_shim_module.so", folder / "librelspace-cuda.so")
    environment = {**os.environ, "LD_LIBRARY_PATH": str(folder)}

    def run(*words, variables=None, **options):
        return relspace(*words, env=environment | (variables or {}), **options)

    return run


@pytest.fixture
def data(write_sets, tmp_path):
    random = np.random.default_rng(0)
    centres = random.uniform(60, 200, (len(CLASSES), 3, 40))
    sets = [random.normal(centres[i % 3, random.integers(3, size=9 + i)], 15) for i in range(12)]
    positions = random.uniform(0, 100, (sum(map(len, sets)), 2))
    sets = [s.clip(0, 255).astype(np.uint8) for s in sets]
    return write_sets(tmp_path / "data.npz", sets, positions=positions, labels=CLASSES * 4)


def test_auto_takes_the_gpu_and_an_absent_one_is_an_error(on_shim, data, tmp_path):
    info = on_shim("info").stdout
    assert "cuda:0" in info and "Shim 0" in info
    refused = on_shim("distances", data, "-o", tmp_path / "d.npy", "--device", "cuda:1", status=1)
    assert "there is no device cuda:1" in refused.stderr


def test_auto_does_not_even_load_the_module_for_a_small_job(on_shim, data, tmp_path):
    def loads_module(*words):
        return "librelspace-cuda" in on_shim(*words, variables={"LD_DEBUG": "files"}).stderr

    assert loads_module("info")
    assert not loads_module("train", data, "-o", tmp_path / "model")
    assert not loads_module("predict", tmp_path / "model", data, "--threads", 1)
    assert not loads_module("explain", tmp_path / "model", data, "-o", tmp_path / "why.html")
    assert not loads_module("evaluate", data, "--method", "boosted")
    assert not loads_module("summarize", data)
    assert not loads_module("distances", data, "-o", tmp_path / "d.npy")


def test_auto_decides_from_the_whole_job_and_not_from_a_shard(on_shim, tmp_path):
    if os.cpu_count() > 32:
        pytest.skip("so many cores come too near to a GPU")

    def write(name, count):
        rows = np.random.default_rng(0).integers(256, size=(32 * count, 4), dtype=np.uint8)
        offsets, labels = 32 * np.arange(count + 1), np.arange(count) % 2
        np.savez(tmp_path / name, descriptors=rows, offsets=offsets, labels=labels)

    def devices(*words):
        on_shim("predict", "model", *words, "--timings", "times.json", cwd=tmp_path)
        stages = json.loads((tmp_path / "times.json").read_text())
        return {stage["device"].split(":")[0] for stage in stages} - {"host"}

    count = 12_000 * os.cpu_count()  # Some seconds of every core.
    write("few.npz", 8)
    write("many.npz", count)
    on_shim("train", "few.npz", "-o", "model", "--device", "cpu", cwd=tmp_path)
    assert devices("few.npz") == {"cpu"}
    assert devices("many.npz", "--shard", f"0/{count // 2}") == {"cuda"}
    assert devices("few.npz", "many.npz", "--shard", f"0/{count // 2}") == {"cuda"}


@pytest.mark.parametrize("reduce", ["none", "chamfer", "maxsim"])
def test_uint8_distances_have_the_bytes_of_the_cpu(on_shim, data, tmp_path, reduce):
    for device in ["cpu", "cuda"]:
        output = tmp_path / f"{device}.npy"
        on_shim("distances", data, "--reduce", reduce, "-o", output, "--device", device)
    assert (tmp_path / "cuda.npy").read_bytes() == (tmp_path / "cpu.npy").read_bytes()


@pytest.mark.parametrize("method", ["joint", "boosted", "contextual"])
def test_a_model_trained_on_the_gpu_scores_alike_on_both(on_shim, data, tmp_path, method):
    on_shim("train", data, "--method", method, "-o", tmp_path / "model", "--device", "cuda")
    scores = []
    for device in ["cpu", "cuda"]:
        table = on_shim("predict", tmp_path / "model", data, "--device", device).stdout
        rows = list(csv.DictReader(io.StringIO(table)))
        assert [row["label"] for row in rows] == CLASSES * 4
        scores.append([float(row["score"]) for row in rows])
    np.testing.assert_allclose(*scores, atol=0.02)


@pytest.mark.parametrize(
    ("method", "settings"),
    [
        ("joint", ["anchors=128", "components=4"]),
        ("boosted", ["rounds=6", "keypoints=24"]),
        ("contextual", ["prototypes=8", "dimensions=8"]),
    ],
)
def test_photos_get_the_cpus_labels(on_shim, shared, tmp_path, method, settings):
    for name in ("airplanes", "Faces", "Leopards"):
        for i, photo in enumerate(sorted((shared / "caltech101" / name).iterdir())[:7]):
            (folder := tmp_path / ("train" if i < 4 else "test") / name).mkdir(0o777, True, True)
            shutil.copy(photo, folder)
    options = ["--method", method, "--effort", "fast", "--pixels", 6000]
    options += [word for setting in settings for word in ("--set", setting)]
    labels = {}
    for device in ["cpu", "cuda"]:
        on_shim("train", "train", *options, "-o", "model", "--device", device, cwd=tmp_path)
        table = on_shim("predict", "model", "test", "--device", device, cwd=tmp_path).stdout
        labels[device] = [row["label"] for row in csv.DictReader(io.StringIO(table))]
    assert labels["cuda"] == labels["cpu"]
    truth = ["Faces"] * 3 + ["Leopards"] * 3 + ["airplanes"] * 3
    assert sum(map(str.__eq__, labels["cuda"], truth)) >= 7
