"""Levels and swatches stay with their sets."""

import pickle

import cv2
import numpy as np
import pytest
import relspace as package
from numpy.testing import assert_array_equal


@pytest.mark.filterwarnings("ignore:.*blank")
def test_they_last_through_lists_pickles_and_files(tmp_path):
    ramp = np.indices((64, 64)).prod(axis=0)
    images = [np.uint8(ramp // 16), np.uint16(ramp + 100), np.full((64, 64, 3), [1, 2, 90], "u1")]
    paths = [tmp_path / f"{i}.png" for i in range(3)]
    for path, image in zip(paths, images, strict=True):
        cv2.imwrite(str(path), image)
    sets = pickle.loads(pickle.dumps(package.extract(paths, pixels=4096)))
    package.write_features(tmp_path / "f.npz", list(sets))
    plain, deep, flat = package.read_features(tmp_path / "f.npz")
    assert plain.levels is None and plain.swatch is None and deep.swatch is None
    assert_array_equal(deep.levels[:2], [100, 100 + 63 * 63])
    assert len(flat) == 0 and (flat.swatch == [90, 2, 1, 255]).all()
    assert package.extract(paths[1:2], range=(0, 4095))[0].levels is None
