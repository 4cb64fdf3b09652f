"""The commands on image files."""

import csv
import io
import shutil

import numpy as np
import pytest
from PIL import Image

METHODS = ["joint", "boosted", "contextual"]


@pytest.fixture
def photos(shared):
    return shared / "inputs/folders/clean"


def rows_of(text):
    return list(csv.DictReader(io.StringIO(text)))


def test_demo_learns_its_drawings(relspace):
    assert relspace.json("demo", "--effort", "fast")["accuracy"] > 0.8


@pytest.mark.parametrize("method", METHODS)
def test_images_and_their_feature_file_train_the_same_model(relspace, photos, tmp_path, method):
    options = "--method", method, "--effort", "fast"
    relspace("extract", photos, *options, "-o", tmp_path / "f.npz")
    relspace("train", photos, *options, "-o", tmp_path / "a")
    relspace("train", tmp_path / "f.npz", *options, "-o", tmp_path / "b")
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()
    from_images = relspace("predict", tmp_path / "b", photos).stdout
    assert from_images == relspace("predict", tmp_path / "b", tmp_path / "f.npz").stdout


def test_boosted_tells_real_objects_apart(relspace, shared):
    result = relspace.json(
        *("evaluate", shared / "caltech101", "--classes", "airplanes,watch,Leopards,Faces"),
        *("--method", "boosted", "--train-per-class", 15, "--test-per-class", 15),
    )
    assert result["classes"] == ["Faces", "Leopards", "airplanes", "watch"]
    assert np.sum(result["confusion"], axis=1).tolist() == [15] * 4
    assert result["accuracy"] > 0.85


def test_the_default_method_keeps_its_accuracy(relspace, shared):
    """Version 0.2.0 scores 76.3% here; with the view of shape alone, 68.8%; and with 256 anchors
    and 4 components, 70.8%."""
    result = relspace.json(
        "evaluate", shared / "scenes15", "--train-per-class", 8, "--test-per-class", 16
    )
    assert np.sum(result["confusion"], axis=1).tolist() == [16] * 15
    assert result["accuracy"] > 0.73


def test_predict_labels_what_it_can(relspace, shared, photos, tmp_path):
    relspace("train", photos, "--method", "boosted", "-o", tmp_path / "model")
    names = ["truncated.jpg", "clean.png", "blank.png", "one_pixel.png"]
    files = [shared / "inputs/images" / name for name in names] + [tmp_path / "absent.jpg"]
    rows = rows_of(relspace("predict", tmp_path / "model", *files, status=1).stdout)
    assert [row["name"] for row in rows] == list(map(str, files))
    assert [bool(row["label"]) for row in rows] == [False, True, False, False, False]
    for row, cause in zip(rows, ["truncated", "", "blank", "too small", "No such"], strict=True):
        assert cause in row["error"]


def test_bad_training_images_are_named_and_shift_nothing(relspace, shared, photos, tmp_path):
    def train(data, name, *words, **options):
        return relspace(
            "train", data, "--method", "boosted", "-o", tmp_path / name, *words, **options
        )

    train(photos, "clean")
    dirty = tmp_path / "dirty"
    for image in photos.glob("*/*.jpg"):
        (dirty / image.parent.name).mkdir(parents=True, exist_ok=True)
        shutil.copy(image, dirty / image.parent.name)
    shutil.copy(shared / "inputs/images/blank.png", dirty / "boat")
    assert "blank.png" in train(dirty, "with_blank").stderr
    shutil.copy(shared / "inputs/images/truncated.jpg", dirty / "chair")
    assert "truncated.jpg" in train(dirty, "refused", status=1).stderr
    assert not (tmp_path / "refused").exists()
    assert "truncated.jpg" in train(dirty, "skipped", "--skip-unreadable").stderr
    for name in ("with_blank", "skipped"):
        assert (tmp_path / name).read_bytes() == (tmp_path / "clean").read_bytes()


def test_augmented_copies_are_trained_on_but_never_tested(relspace, photos, tmp_path):
    options = "--method", "boosted", "--augment", "flips"
    relspace("extract", photos, *options, "-o", tmp_path / "f.npz")
    assert len(np.load(tmp_path / "f.npz")["labels"]) > 12
    direct = relspace.json("evaluate", photos, *options)
    assert np.sum(direct["confusion"]) == 12
    assert relspace.json("evaluate", tmp_path / "f.npz", *options) == direct


def test_features_made_otherwise_are_refused(relspace, photos, tmp_path):
    relspace("train", photos, "--method", "boosted", "-o", tmp_path / "model")
    relspace("extract", photos, "--method", "boosted", "--pixels", 30000, "-o", tmp_path / "f.npz")
    message = relspace("predict", tmp_path / "model", tmp_path / "f.npz", status=1).stderr
    assert "pixels=30000" in message and "pixels=60000" in message


def test_a_photo_saved_again_is_similar(relspace, photos, tmp_path):
    for image in photos.glob("*/*.jpg"):
        (tmp_path / image.parent.name).mkdir(exist_ok=True)
        shutil.copy(image, tmp_path / image.parent.name)
    Image.open(photos / "boat/2.jpg").save(tmp_path / "boat/again.jpg", quality=70)
    chair = Image.open(photos / "chair/1.jpg")
    chair.resize((chair.width * 3 // 4, chair.height * 3 // 4)).save(tmp_path / "chair/small.png")
    summary = relspace.json("train", tmp_path, "--effort", "fast", "-o", tmp_path / "model")
    expected = [["boat/2.jpg", "boat/again.jpg"], ["chair/1.jpg", "chair/small.png"]]
    assert summary["similar"] == expected and summary["duplicates"] == []


def test_several_inputs_keep_their_rows_apart(relspace, photos, tmp_path):
    relspace("train", photos, "--method", "boosted", "-o", tmp_path / "model")
    (tmp_path / "empty").mkdir()
    inputs = photos / "boat", tmp_path / "empty", photos / "chair"
    rows = rows_of(relspace("predict", tmp_path / "model", *inputs, status=1).stdout)
    assert [row["label"] for row in rows] == ["boat"] * 4 + [""] + ["chair"] * 4
    assert (rows[0]["name"], rows[5]["name"]) == (f"{photos}/boat/1.jpg", f"{photos}/chair/1.jpg")


def test_a_class_saved_in_grey_is_not_known_by_that(relspace, photos, tmp_path):
    for image in photos.glob("*/*.jpg"):
        (folder := tmp_path / "data" / image.parent.name).mkdir(parents=True, exist_ok=True)
        Image.open(image).convert("L" if folder.name == "chair" else "RGB").save(
            folder / image.name
        )
    relspace("train", tmp_path / "data", "--effort", "fast", "-o", tmp_path / "model")
    for mode in ("L", "RGB"):
        Image.open(photos / "flower/1.jpg").convert(mode).save(tmp_path / f"{mode}.png")
    grey, coloured = relspace.json("predict", tmp_path / "model", *sorted(tmp_path.glob("*.png")))
    assert grey["label"] == "flower" and grey["score"] == pytest.approx(coloured["score"], abs=0.02)
