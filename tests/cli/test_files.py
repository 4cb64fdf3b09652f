"""What the command writes, as NumPy and other programs read it."""

import json
import os
import zipfile
from pathlib import Path

import numpy as np
import pytest

FINDINGS = sorted((Path(__file__).parents[1] / "fuzz/findings").glob("*"))


def test_numpy_reads_back_every_array(relspace, write_sets, tmp_path):
    arrays = {
        "positions": np.arange(10, dtype=np.float32).reshape(5, 2),
        "channels": np.array([0, 1, 0, 1, -7]),
        "labels": np.array(["帆船", "😀"]),
        "names": np.array([os.fsdecode(b"caf\xe9.jpg"), "b"]),
    }
    rows = np.arange(15, dtype=np.float16).reshape(5, 3)
    pickled = np.array([{}], dtype=object)
    write_sets(tmp_path / "in.npz", [rows[:2], rows[2:]], **arrays, settings=pickled, more=pickled)
    relspace("extract", tmp_path / "in.npz", "-o", tmp_path / "out.npz")
    assert zipfile.ZipFile(tmp_path / "out.npz").testzip() is None
    with np.load(tmp_path / "out.npz") as out:
        for name, array in (arrays | {"descriptors": rows, "offsets": [0, 2, 5]}).items():
            np.testing.assert_array_equal(out[name], array)
        assert json.loads(out["settings"].item())["version"] == 2


@pytest.mark.parametrize("path", FINDINGS, ids=lambda path: path.name)
def test_what_the_fuzzers_found_is_refused_by_name(relspace, tmp_path, path):
    words = ["info"] if path.name.startswith("model") else ["extract", "-o", tmp_path / "out"]
    assert path.name in relspace(*words, path, status=1).stderr
