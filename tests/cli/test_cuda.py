"""The whole command on the CUDA back end, with the shim in place of the module and a GPU."""

import csv
import io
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
    for library in built.glob("librelspace.so.*"):
        shutil.copy(library, folder)
    shutil.copy(built / "libcuda_shim_module.so", folder / "librelspace-cuda.so")
    environment = {**os.environ, "LD_LIBRARY_PATH": str(folder)}
    return lambda *words, **options: relspace(*words, env=environment, **options)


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
