"""Colour counts, and the lack of it tells nothing."""

import numpy as np
import pytest
from PIL import Image, ImageDraw

CLASSES = ["airplanes", "watch", "Leopards", "Faces"]
# Equally light, so that only hue tells them apart.
PAINTS = {"red": (200, 60, 60), "green": (40, 140, 60)}


def draw(folder, name, count, random):
    (folder / name).mkdir(parents=True)
    for i in range(count):
        noise = random.normal(190, 8, (96, 96)).astype(np.uint8)
        image = Image.fromarray(noise).convert("RGB")
        x, y, radius = *random.integers(36, 60, 2), random.integers(18, 30)
        box = [x - radius, y - radius, x + radius, y + radius]
        if name in PAINTS:
            ImageDraw.Draw(image).ellipse(box, PAINTS[name])
        else:
            ImageDraw.Draw(image).rectangle(box, (100, 100, 100))
        image.save(folder / name / f"{i}.png")


def right_labels(relspace, training, test):
    model = training.with_suffix(".model")
    relspace("train", training, "--effort", "fast", "-o", model)
    answers = relspace.json("predict", model, test)
    return sum(answer["label"] == answer["name"].split("/")[-2] for answer in answers)


@pytest.mark.parametrize("grey_files", [8, 48])
def test_colour_counts_whatever_the_share_of_grey_files(relspace, tmp_path, grey_files):
    random = np.random.default_rng(0)
    for name in PAINTS:
        draw(tmp_path / "train", name, 16, random)
        draw(tmp_path / "test", name, 16, random)
    draw(tmp_path / "train", "grey squares", grey_files, random)
    assert right_labels(relspace, tmp_path / "train", tmp_path / "test") == 32


@pytest.mark.parametrize("grey_class", ["watch", "Leopards"])
def test_a_grey_photo_is_not_drawn_to_the_grey_class(relspace, shared, tmp_path, grey_class):
    def save(photos, folder, mode):
        folder.mkdir(parents=True)
        for photo in photos:
            Image.open(photo).convert(mode).save(folder / f"{photo.stem}.png")

    for name in CLASSES:
        photos = sorted((shared / "caltech101" / name).iterdir())
        own, others = (photos[:8], []) if name == grey_class else (photos[:15], photos[15:25])
        save(own, tmp_path / "coloured" / name, "RGB")
        save(own, tmp_path / "mixed" / name, "L" if name == grey_class else "RGB")
        save(others, tmp_path / "test" / name, "L")
    coloured = right_labels(relspace, tmp_path / "coloured", tmp_path / "test")
    assert coloured >= 27
    assert right_labels(relspace, tmp_path / "mixed", tmp_path / "test") >= coloured - 1


def test_two_grey_classes_among_many_coloured_ones_keep_their_lightness(relspace, tmp_path):
    random = np.random.default_rng(0)
    shades = {"dark": [60] * 3, "light": [190] * 3}
    shades |= {f"colour {i}": random.integers(40, 216, 3) for i in range(10)}
    for part in ("train", "test"):
        for name in shades if part == "train" else ("dark", "light"):
            (tmp_path / part / name).mkdir(parents=True)
            for i in range(4 if part == "train" else 10):
                pixels = np.add(shades[name], random.integers(-30, 31, (48, 48, 1)))
                Image.fromarray(np.uint8(pixels)).save(tmp_path / part / name / f"{i}.png")
    assert right_labels(relspace, tmp_path / "train", tmp_path / "test") >= 18
