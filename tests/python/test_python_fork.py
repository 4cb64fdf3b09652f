"""A process that has read images can still read them after it has been forked."""

import os
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import relspace as package
from imagecodecs import cms_profile
from PIL import Image

PROGRAM = """
import os, signal, sys
import relspace

def read():
    return [one.descriptors.tobytes() for one in relspace.extract(sys.argv[1:], pixels=4096)]

before = read()
if os.fork() == 0:
    signal.alarm(20)
    os._exit(read() != before)
sys.exit(os.wait()[1] != 0)
"""


def test_a_forked_worker_reads_every_format(tmp_path):
    small = np.random.default_rng(0).integers(256, size=(7, 9, 4), dtype=np.uint8)
    rgba = Image.fromarray(small).resize((600, 400), Image.Resampling.BICUBIC)
    rgb, frames = rgba.convert("RGB"), {"save_all": True, "append_images": [rgba.rotate(90)]}
    for extension in ("jpg", "png", "tif", "webp", "gif", "bmp", "ppm"):
        rgb.save(tmp_path / f"plain.{extension}")
    for extension in ("png", "tif", "webp", "gif"):
        rgba.save(tmp_path / f"frames.{extension}", **frames)
    rgb.save(tmp_path / "profile.png", icc_profile=cms_profile("adobergb"))
    rgb.convert("CMYK").save(tmp_path / "cmyk.jpg")
    rgb.convert("LAB").save(tmp_path / "lab.tif")
    rgba.convert("LA").save(tmp_path / "grey_alpha.png")
    (tmp_path / "dim.pgm").write_bytes(b"P5 600 400 63 " + (np.array(rgb)[..., 0] // 4).tobytes())
    cv2.imwrite(str(tmp_path / "deep.png"), np.uint16(rgba) * 257)
    cv2.imwrite(str(tmp_path / "floats.pfm"), np.float32(rgb))
    cv2.imwrite(str(tmp_path / "text.ppm"), np.array(rgb), [cv2.IMWRITE_PXM_BINARY, 0])
    environment = os.environ | {"PYTHONPATH": str(Path(package.__file__).parents[1])}
    subprocess.run(
        [sys.executable, "-c", PROGRAM, *tmp_path.iterdir()], check=True, env=environment
    )
