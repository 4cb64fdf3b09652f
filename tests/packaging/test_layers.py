"""The build refuses includes that go against the layers."""

import subprocess
from pathlib import Path

import pytest

CHECK = Path(__file__).parents[2] / "cmake/check_layers.cmake"


@pytest.mark.parametrize(
    ("folder", "header", "allowed"),
    [
        ("host/methods", "host/learn/pca.hpp", True),
        ("host/learn", "host/methods/method.hpp", False),
        ("host/io", "host/features/decode.hpp", False),
        ("host/methods", "kernels/cpu/backend.hpp", False),
        ("host/cli", "host/runtime/job.hpp", False),
    ],
)
def test_a_layer_sees_only_those_below_it(tmp_path, folder, header, allowed):
    (tmp_path / folder).mkdir(parents=True)
    (tmp_path / folder / "source.cpp").write_text(f'#include "{header}"\n')
    done = subprocess.run(["cmake", f"-DROOT={tmp_path}", "-P", CHECK], capture_output=True)
    assert (done.returncode == 0) == allowed, done.stderr
