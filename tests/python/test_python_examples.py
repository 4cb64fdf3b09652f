"""The Python programs in examples/ do what they say."""

import re
import runpy
from pathlib import Path

import pytest
from PIL import Image

EXAMPLES = Path(__file__).parent.parent.parent / "examples"


@pytest.fixture
def example(tmp_path, monkeypatch, capsys):
    def run(name, *arguments):
        monkeypatch.chdir(tmp_path)
        monkeypatch.setattr("sys.argv", [name, *arguments])
        runpy.run_path(str(EXAMPLES / name))
        return capsys.readouterr().out

    return run


def test_a_chamfer_loss_fits_a_cloud(example):
    first, *_, last = map(float, re.findall(r"loss (\S+)", example("fit_point_cloud.py")))
    assert last < first / 100


def test_reranking_finds_each_querys_document(example):
    found = re.findall(r"document (\d+) finds (\d+)", example("rerank.py"))
    assert len(found) == 3 and all(wanted == best for wanted, best in found)


def test_matches_tell_how_a_photo_has_moved(example, shared, tmp_path):
    with Image.open(min((shared / "caltech101/watch").glob("*.jpg"))) as photo:
        photo = photo.resize((320, 280))
        photo.crop((0, 0, 300, 200)).save(tmp_path / "first.png")
        photo.crop((17, 9, 317, 209)).save(tmp_path / "second.png")
    assert "median shift: -17, -9" in example("match_photos.py", "first.png", "second.png")
