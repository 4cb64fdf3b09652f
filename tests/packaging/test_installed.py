"""The installed library and the wheel, used from outside the source tree."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from relspace import _core

TOP = Path(__file__).parents[2]


def run(*words, **options):
    done = subprocess.run(list(map(str, words)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture
def data(tmp_path, write_sets):
    sets = np.random.default_rng(0).normal(size=(8, 10, 4)) + 5 * (np.arange(8) % 2)[:, None, None]
    return write_sets(tmp_path / "data.npz", list(sets), labels=["low", "high"] * 4)


def check_installed(prefix, data, scratch):
    run("cmake", "-S", TOP / "examples", "-B", scratch, f"-DCMAKE_PREFIX_PATH={prefix}")
    run("cmake", "--build", scratch)
    assert run(scratch / "chamfer").split() == ["0", "4", "0.5"]
    assert run(scratch / "classify", data, data).splitlines()[:2] == ["0: low", "1: high"]

    (library,) = prefix.glob("lib*/librelspace.so")
    found = os.environ | {"PKG_CONFIG_PATH": str(library.parent / "pkgconfig")}
    flags = run("pkg-config", "--cflags", "--libs", "relspace", env=found).split()
    strict = "-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror", f"-Wl,-rpath,{library.parent}"
    run("cc", *strict, TOP / "examples/chamfer.c", *flags, "-o", scratch / "by_hand")
    assert run(scratch / "by_hand").split() == ["0", "4", "0.5"]

    assert "Device in use" in run(prefix / "bin/relspace", "info", env={}, cwd="/")
    needed = run("ldd", library)
    assert not any(name in needed for name in ("cuda", "cublas", "opencv", "vips"))
    exported = run("nm", "-DC", "--defined-only", "--format=just-symbols", library).splitlines()
    assert "relspace_train" in exported
    assert not [name for name in exported if "relspace" not in name or "cpu::" in name]


def test_examples_build_against_an_installed_copy_that_was_moved(relspace, data, tmp_path):
    run("cmake", "--install", relspace.path.parents[1], "--prefix", tmp_path / "first")
    check_installed((tmp_path / "first").rename(tmp_path / "prefix"), data, tmp_path / "examples")


def test_the_python_module_takes_the_interpreters_libraries():
    """The loader ignores the interpreter's RPATH, such as conda's, for a module with a RUNPATH."""
    entries = run("readelf", "--dynamic", _core.__file__)
    assert "(RPATH)" in entries
    assert "(RUNPATH)" not in entries


@pytest.mark.full
def test_the_smallest_build_works_after_its_tree_is_deleted(data, tmp_path):
    parts = "BUILD_TESTING", "RELSPACE_CUDA", "RELSPACE_IMAGES", "RELSPACE_PYRAMID_MATCH"
    run("cmake", "-S", TOP, "-B", tmp_path / "build", *(f"-D{part}=OFF" for part in parts))
    run("cmake", "--build", tmp_path / "build", "--parallel", os.cpu_count())
    run("cmake", "--install", tmp_path / "build", "--prefix", tmp_path / "prefix")
    shutil.rmtree(tmp_path / "build")
    check_installed(tmp_path / "prefix", data, tmp_path / "examples")


@pytest.mark.full
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_pip_installs_the_package_and_the_command(data, tmp_path, source):
    run(sys.executable, "-m", "venv", tmp_path / "venv")
    tools = tmp_path / "venv/bin"
    wanted = f"git+file://{TOP}"
    if source == "wheel":
        run(TOP / "scripts/wheel", sys.executable)
        wanted = max(TOP.glob("dist/*manylinux*.whl"), key=os.path.getmtime)
    run(tools / "pip", "install", wanted)
    if source == "wheel":
        (library,) = tmp_path.glob("venv/lib/*/site-packages/relspace/lib/librelspace.so")
        from_system = re.findall(r"lib([\w+]+)\.so\S* => (?:/usr)?/lib", run("ldd", library))
        assert {"c"} <= set(from_system) <= {"c", "m", "z", "gcc_s", "stdc++"}
    program = (
        "import relspace, sys; f = relspace.read_features(sys.argv[1]);"
        "print(*relspace.Classifier().fit(f, f.labels).predict(f[:2]))"
    )
    assert run(tools / "python", "-c", program, data, cwd=tmp_path).split() == ["low", "high"]
    run(tools / "relspace", "train", data, "-o", tmp_path / "model")
    assert "\n1,high," in run(tools / "relspace", "predict", tmp_path / "model", data)
    assert "Accuracy" in run(tools / "relspace", "demo", "--effort", "fast")
