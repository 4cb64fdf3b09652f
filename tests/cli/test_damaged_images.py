"""Files that are damaged or change while they are read, and a machine that runs short."""

import io
import resource
import subprocess
import threading

import cv2
import numpy as np
import pytest
from PIL import Image


def picture(width=320, height=240, seed=0):
    small = np.random.default_rng(seed).integers(256, size=(30, 40, 3), dtype=np.uint8)
    return Image.fromarray(small).resize((width, height), Image.Resampling.BICUBIC)


def encoded(kind, image=None, **options):
    file = io.BytesIO()
    (image or picture()).save(file, kind, **options)
    return file.getvalue()


@pytest.fixture
def skipped(relspace, tmp_path):
    """Which of these contents are unreadable."""

    def run(contents):
        (tmp_path / "in").mkdir()
        for number, content in enumerate([*contents, encoded("PNG")]):
            (tmp_path / "in" / f"{number}.jpg").write_bytes(content)
        relspace("extract", tmp_path / "in", "-o", tmp_path / "o.npz", "--skip-unreadable")
        names = np.load(tmp_path / "o.npz")["names"]
        return [f"{number}.jpg" not in names for number in range(len(contents))]

    return run


JPEGS = [{}, {"quality": 95}, {"progressive": True}, {"restart_marker_rows": 1}]


@pytest.mark.parametrize("options", JPEGS, ids=str)
def test_a_jpeg_with_a_zeroed_sector_is_unreadable(skipped, capfd, options):
    whole = encoded("JPEG", **options)
    starts = range(len(whole) // 3, 2 * len(whole) // 3, 499)
    damaged = [whole[:at] + bytes(512) + whole[at + 512 :] for at in starts]
    reported = []
    for content in damaged:  # OpenCV lets libjpeg print its warnings.
        pixels = cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_COLOR)
        reported.append(pixels is None or "Corrupt" in capfd.readouterr().err)
    assert sum(reported) > len(damaged) / 2
    refused = np.array(skipped(damaged))
    assert refused[reported].all() and (refused.all() or "progressive" in options)


@pytest.mark.parametrize("options", JPEGS, ids=str)
def test_a_jpeg_with_harmless_quirks_is_read(skipped, options):
    whole = encoded("JPEG", **options)
    tables, version = whole.index(b"\xff\xdb"), whole.index(b"JFIF\0") + 5
    quirks = [whole[:-2] + pad + whole[-2:] for pad in (bytes(9), bytes(700), b"\xff" * 40)]
    quirks += [
        whole[:-2] + b"some stray bytes" + whole[-2:],
        whole[:tables] + bytes(range(100)) + whole[tables:],
        whole[:version] + b"\3" + whole[version + 1 :],
        whole + b"a trailer" * 50,
        encoded("JPEG", Image.new("RGB", (900, 700), "red"), optimize=True, **options),
    ]
    assert not any(skipped(quirks))


@pytest.mark.parametrize("kind", ["BMP", "PPM", "WEBP", "GIF", "TIFF"])
def test_a_file_that_keeps_changing_is_read_whole_or_named(relspace, tmp_path, kind):
    contents = [encoded(kind, picture(900, 700, seed)) for seed in (0, 1)]
    path, out = tmp_path / "busy.bmp", tmp_path / "o.npz"
    command = ["extract", path, "-o", out, "--pixels", "4096"]
    right = []
    for content in contents:
        path.write_bytes(content)
        relspace(*command)
        right.append(np.load(out)["descriptors"].tobytes())
    ended = threading.Event()

    def rewrite():
        while not ended.wait(0.002):
            contents.reverse()
            path.write_bytes(contents[0])

    writer = threading.Thread(target=rewrite)
    writer.start()
    try:
        for _ in range(6):
            done = subprocess.run([relspace.path, *command], capture_output=True, text=True)
            if done.returncode == 0:
                assert np.load(out)["descriptors"].tobytes() in right
            else:
                assert done.returncode == 1 and "busy.bmp" in done.stderr
    finally:
        ended.set()
        writer.join()


def test_no_image_is_skipped_for_want_of_file_descriptors(relspace, tmp_path):
    names = ["a/0.jpg", "a/1.png", "a/deep/2.tif", "b/3.jpg", "b/4", "b/5.webp"]
    for name, kind in zip(names, ["JPEG", "PNG", "TIFF", "JPEG", "JPEG", "WEBP"], strict=True):
        (tmp_path / "in" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "in" / name).write_bytes(encoded(kind))
    command = [relspace.path, "extract", tmp_path / "in", "-o", tmp_path / "o.npz"]
    statuses = set()
    for limit in range(4, 16):
        done = subprocess.run(
            [*command, "--skip-unreadable", "--threads", "2"],
            preexec_fn=lambda n=limit: resource.setrlimit(resource.RLIMIT_NOFILE, (n, n)),
            capture_output=True,
            text=True,
        )
        statuses.add(done.returncode)
        if done.returncode == 0:
            assert list(np.load(tmp_path / "o.npz")["names"]) == names, done.stderr
        else:
            assert "Too many open files" in done.stderr and "skipped /" not in done.stderr
    assert statuses == {0, 1}
