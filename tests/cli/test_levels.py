"""Brightness in deep images, classes that are flat, and pictures on transparency."""

import csv
import io
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image

SMALL = ["--pixels", 10000, "--set", "anchors=512", "--set", "components=16"]
OTHER_METHODS = [["--method", name, "--pixels", 10000] for name in ("boosted", "contextual")]
FORMAT_1 = Path(__file__).parents[1] / "fixtures/version-1"


def blobs(rng, cells=(8, 8)):
    """From 0 to 1."""
    smooth = cv2.resize(rng.random(cells), (96, 96), interpolation=cv2.INTER_CUBIC)
    return (smooth - smooth.min()) / np.ptp(smooth)


def write_classes(top, draw, classes=("a", "b"), extension="png", count=12):
    """top/train and top/test, with draw(rng, the class's number) in each file."""
    rng = np.random.default_rng(0)
    for part in ("train", "test"):
        for number, name in enumerate(classes):
            (top / part / name).mkdir(parents=True)
            for i in range(count):
                cv2.imwrite(str(top / part / name / f"{i}.{extension}"), draw(rng, number))
    return top / "train", top / "test"


@pytest.fixture
def predict(relspace):
    def run(model, path, status=0):
        done = relspace("predict", model, path, status=status)
        return list(csv.DictReader(io.StringIO(done.stdout)))

    return run


def accuracy(rows):
    return np.mean([row["label"] == Path(row["name"]).parts[0] for row in rows])


def by_gain(rng, bright):
    return np.uint16(blobs(rng) * rng.uniform(0.9, 1.1) * (3600 if bright else 2000))


def by_offset(rng, bright):
    return np.float32(blobs(rng) * 0.02 + rng.normal(0, 0.002) + (0.01 if bright else -0.01))


def by_background(rng, bright):
    """A glint sets white, and is no guide."""
    samples = blobs(rng) * 3000 + (9000 if bright else 4000)
    samples[:6, :6], samples[-6:, -6:] = 0, rng.uniform(20000, 60000)
    return np.uint16(samples)


def by_level_alone(rng, bright):
    return np.uint16(rng.normal(rng.normal(30000 if bright else 20000, 1000), 500, (96, 96)))


@pytest.mark.parametrize("draw", [by_gain, by_offset, by_background, by_level_alone])
def test_brightness_counts_in_deep_images(relspace, predict, tmp_path, draw):
    train, test = write_classes(tmp_path, draw, extension="tif")
    relspace("train", train, "-o", tmp_path / "m", *SMALL)
    rows = predict(tmp_path / "m", test)
    assert accuracy(rows) == 1
    alone = predict(tmp_path / "m", test / rows[-1]["name"])
    assert alone[0]["score"] == rows[-1]["score"]

    for folder in (train, test):
        relspace("extract", folder, "-o", folder.with_suffix(".npz"), *SMALL)
    relspace("train", tmp_path / "train.npz", "-o", tmp_path / "from_file", *SMALL)
    assert predict(tmp_path / "from_file", tmp_path / "test.npz") == rows


@pytest.mark.parametrize("method", ["boosted", "contextual"])
@pytest.mark.parametrize("draw", [by_gain, by_offset, by_background])
def test_brightness_counts_in_every_method(relspace, predict, tmp_path, draw, method):
    train, test = write_classes(tmp_path, draw, extension="tif")
    options = "--method", method, "--pixels", 10000
    assert relspace.json("train", train, "-o", tmp_path / "m", *options)["held_out_accuracy"] > 0.95
    assert accuracy(predict(tmp_path / "m", test)) > 0.95
    assert relspace.json("evaluate", train, *options)["accuracy"] > 0.95


@pytest.mark.parametrize("options", [SMALL, *OTHER_METHODS])
def test_patterns_are_told_apart_whatever_the_gain(relspace, predict, tmp_path, options):
    def draw(rng, wide):
        return np.uint16(blobs(rng, (12, 7) if wide else (7, 12)) * 2 ** rng.uniform(9, 16))

    train, test = write_classes(tmp_path, draw)
    relspace("train", train, "-o", tmp_path / "m", *options)
    assert accuracy(predict(tmp_path / "m", test)) == 1


def test_an_empty_frame_gets_no_label(relspace, predict, tmp_path):
    train, _ = write_classes(tmp_path, by_gain)
    relspace("train", train, "-o", tmp_path / "m", *SMALL)
    rng = np.random.default_rng(1)
    frames = {
        "read_noise": np.uint16(rng.normal(1000, 80, (300, 400))),
        "shot_noise": np.uint16(rng.poisson(9, (96, 96, 3)) * 64),
        "banded": np.float32(rng.normal(0, 1, (200, 200)) + rng.normal(0, 0.2, (200, 1))),
    }
    frames["read_noise"][5, 5] = 65535
    for name, frame in frames.items():
        cv2.imwrite(str(tmp_path / f"{name}.tif"), frame)
        assert "blank" in predict(tmp_path / "m", tmp_path / f"{name}.tif", status=1)[0]["error"]


def test_a_faint_picture_in_noise_is_no_empty_frame(relspace, tmp_path):
    rng = np.random.default_rng(0)
    speck = np.zeros((96, 96))
    speck[40:48, 40:48] = 3
    for signal in (1.5 * blobs(rng), speck, np.indices((96, 96)).sum(axis=0) % 2 * 4):
        cv2.imwrite(str(tmp_path / "a.png"), np.uint16(rng.normal(signal, 1) * 500 + 9000))
        assert relspace("extract", tmp_path / "a.png", "-o", tmp_path / "o.npz").stderr == ""


def test_each_range(relspace, tmp_path):
    def extract(samples, *options):
        cv2.imwrite(str(tmp_path / "a.png"), samples)
        relspace("extract", tmp_path / "a.png", "-o", tmp_path / "o.npz", *options)
        return dict(np.load(tmp_path / "o.npz"))

    grey = np.uint8(50 + 100 * blobs(np.random.default_rng(0)))
    deep = np.uint16(grey) * 16 + 100
    kept, forgotten = extract(deep), extract(deep, "--range", "image")
    assert kept["levels"][0] == pytest.approx([900, 2500, deep.mean()], abs=1)
    assert (kept["descriptors"] == forgotten["descriptors"]).all()
    given, plain = extract(deep, "--range", "100,4180"), extract(grey)
    assert all((given[name] == plain[name]).all() for name in ("descriptors", "colours"))
    assert not any("levels" in arrays for arrays in (forgotten, given, plain))
    relspace("extract", tmp_path / "a.png", "-o", tmp_path / "o.npz", "--range", "-1000,3000")
    for wrong in ("5", "9,1", "1,2,3", "dark", "0,nan"):
        done = relspace("extract", tmp_path, "-o", tmp_path / "o.npz", "--range", wrong, status=2)
        assert "range is" in done.stderr


def test_features_without_levels_do_not_go_with_a_model_that_uses_them(relspace, tmp_path):
    train, test = write_classes(tmp_path, by_gain, count=4)
    relspace("train", train, "-o", tmp_path / "m", *SMALL)
    for setting in ("image", "0,4095"):
        relspace("extract", test, "-o", tmp_path / "t.npz", "--range", setting, *SMALL)
        done = relspace("predict", tmp_path / "m", tmp_path / "t.npz", status=1)
        assert f"range={setting}" in done.stderr


def test_features_of_bytes_go_between_the_formats(relspace, predict, tmp_path):
    options = ["--method", "contextual", "--pixels", 16000]
    images, old_model = FORMAT_1 / "images", FORMAT_1 / "contextual-images.model"
    relspace("extract", images, "-o", tmp_path / "new.npz", *options, "--context", "none")
    assert predict(old_model, tmp_path / "new.npz") == predict(old_model, images)
    train, _ = write_classes(tmp_path, lambda rng, _: np.uint8(255 * blobs(rng)), count=3)
    relspace("train", train, "-o", tmp_path / "m", *options)
    assert len(predict(tmp_path / "m", FORMAT_1 / "extracted.npz")) == 6


def paint(rng, green):
    colour = np.array([40, 160, 40] if green else [40, 40, 200]) + rng.integers(-15, 16, 3)
    return np.full((64, 80, 3), colour, np.uint8)


def grainy_grey(rng, light):
    return np.uint8(rng.normal(rng.normal(170 if light else 90, 8), 2, (64, 80)))


def ramp(rng, down):
    return np.uint8(np.indices((80, 80))[down] * rng.uniform(1, 2) + rng.uniform(0, 90))


@pytest.mark.parametrize("draw", [paint, grainy_grey, ramp])
def test_flat_classes_are_learnt(relspace, predict, tmp_path, draw):
    train, test = write_classes(tmp_path, draw)
    assert "blank" not in relspace("train", train, "-o", tmp_path / "m", *SMALL).stderr
    rows = predict(tmp_path / "m", test)
    assert accuracy(rows) == 1
    assert relspace.json("evaluate", train, "--test", test, *SMALL)["accuracy"] == 1

    shards = [tmp_path / f"{i}.npz" for i in range(2)]
    for i, shard in enumerate(shards):
        relspace("extract", train, "-o", shard, "--shard", f"{i}/2", *SMALL)
    relspace("merge", *shards, "-o", tmp_path / "train.npz")
    relspace("extract", test, "-o", tmp_path / "test.npz", *SMALL)
    relspace("train", tmp_path / "train.npz", "-o", tmp_path / "from_file", *SMALL)
    assert predict(tmp_path / "from_file", tmp_path / "test.npz") == rows


@pytest.mark.parametrize("options", OTHER_METHODS)
def test_other_methods_send_flat_classes_to_joint(relspace, tmp_path, options):
    train, _ = write_classes(tmp_path, paint, count=3)
    relspace("extract", train, "-o", own := tmp_path / "own.npz", *options)
    relspace("extract", train, "-o", coloured := tmp_path / "coloured.npz", "--pixels", 10000)
    for data in (train, own, coloured):
        for command in (["train", "-o", tmp_path / "m"], ["evaluate"]):
            assert "--method joint" in relspace(*command, data, *options, status=1).stderr


def test_a_stray_black_frame_is_left_out(relspace, predict, tmp_path):
    def draw(rng, number):
        return paint(rng, True) if number == 2 else np.uint8(255 * blobs(rng, (4 + 9 * number, 8)))

    train, _ = write_classes(tmp_path, draw, ("a", "b", "flat"), count=4)
    black = train / "a/black.png"
    Image.new("L", (80, 60)).save(black)
    warnings = relspace("train", train, "-o", tmp_path / "m", *SMALL).stderr
    assert warnings.count("is blank") == 1 and "black.png" in warnings
    relspace("train", train, "-o", tmp_path / "m", "--classes", "a,b", *SMALL)
    for model in (tmp_path / "m", FORMAT_1 / "joint-images.model"):
        assert "blank" in predict(model, black, status=1)[0]["error"]


@pytest.mark.parametrize("level, backdrop", [(255, "black"), (250, "black"), (200, "white")])
@pytest.mark.parametrize("extension", ["png", "webp"])
def test_the_backdrop_is_dark_only_under_white(relspace, tmp_path, level, backdrop, extension):
    icon = Image.new("RGBA", (96, 96), (level, level, level))
    icon.putalpha(Image.fromarray(np.uint8(blobs(np.random.default_rng(0)) > 0.6) * 255))
    icon.save(tmp_path / f"icon.{extension}", lossless=True)
    Image.alpha_composite(Image.new("RGBA", icon.size, backdrop), icon).save(tmp_path / "flat.png")
    relspace("extract", tmp_path, "-o", tmp_path / "o.npz", *SMALL)
    flat, ours = np.split(np.load(tmp_path / "o.npz")["descriptors"], 2)
    assert flat.any() and (flat == ours).all()


@pytest.mark.parametrize("kind", ["sift", "geometric-blur", "dense-sift"])
def test_extraction_holds_the_memory_that_it_asks_for(relspace, tmp_path, kind):
    rng = np.random.default_rng(0)
    for i in range(3):
        cv2.imwrite(str(tmp_path / f"{i}.png"), np.uint8(rng.integers(256, size=(300, 400, 3))))
    command = [
        "extract",
        tmp_path,
        "-o",
        tmp_path / "o.npz",
        "--features",
        kind,
        "--pixels",
        1500000,
    ]
    refusal = relspace(*command, "--memory", "64M", status=1).stderr
    needed = int(refusal.split(" need ")[1].split()[0])
    measure = "import resource as r, subprocess as s, sys; s.run(sys.argv[1:], check=True);"
    measure += "print(r.getrusage(r.RUSAGE_CHILDREN).ru_maxrss, file=sys.stderr)"
    words = [sys.executable, "-c", measure, relspace.path, *command, "--memory", f"{needed}M"]
    done = subprocess.run(list(map(str, words)), check=True, capture_output=True, text=True)
    assert needed / 2 < int(done.stderr) / 1024 <= needed
