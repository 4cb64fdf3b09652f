"""A process that has read images can still read them after it has been forked."""

import subprocess
import sys

import cv2
import numpy as np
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
    rgb.convert("CMYK").save(tmp_path / "cmyk.jpg")
    cv2.imwrite(str(tmp_path / "floats.pfm"), np.float32(rgb))
    cv2.imwrite(str(tmp_path / "text.ppm"), np.array(rgb), [cv2.IMWRITE_PXM_BINARY, 0])
    subprocess.run([sys.executable, "-c", PROGRAM, *tmp_path.iterdir()], check=True)
