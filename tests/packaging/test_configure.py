"""Choosing whether, and for which GPUs, to build the CUDA module; refusing an old system."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

TOP = Path(__file__).parents[2]

# cmake/cuda.cmake alone. The language is not really enabled, so any nvcc can be imitated.
PROJECT = f"""
cmake_minimum_required(VERSION 3.25)
project(trial LANGUAGES NONE)
option(RELSPACE_CUDA "" ON)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${{PROJECT_BINARY_DIR}})
macro(enable_language)
endmacro()
macro(find_package)
endmacro()
include("{TOP}/cmake/cuda.cmake")
"""
KNOWN_TO_12_0 = "sm_50 sm_70 sm_75 sm_80 sm_86 sm_89 sm_90"
KNOWN_TO_13_0 = "sm_75 sm_80 sm_86 sm_89 sm_90 sm_100 sm_110 sm_103 sm_120 sm_121"


def write_program(path, body):
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)


@pytest.fixture
def configure(tmp_path):
    """Gives what CMake printed, on one line, after checking that it went on."""
    (tmp_path / "CMakeLists.txt").write_text(PROJECT)

    def run(gpus="all", present="", release="13.0", known=KNOWN_TO_13_0, compiling="true"):
        write_program(
            tmp_path / "nvcc",
            f"""case $1 in
              --version) echo "Cuda compilation tools, release {release}, V{release}.88" ;;
              --list-gpu-code) printf '%s\\n' {known} ;;
              *) {compiling} ;;
            esac""",
        )
        no_driver = "echo NVIDIA-SMI has failed; exit 9"
        write_program(
            tmp_path / "nvidia-smi", f"printf '%s\\n' {present}" if present else no_driver
        )
        done = subprocess.run(
            ["cmake", "-S", tmp_path, "-B", tmp_path / "build", f"-DRELSPACE_GPUS={gpus}"],
            env={"PATH": f"{tmp_path}:{os.environ['PATH']}"},
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stderr
        return " ".join((done.stdout + done.stderr).split())

    return run


@pytest.mark.parametrize(
    ("machine", "built"),
    [
        ({}, "75;80;90;100;120"),
        ({"known": KNOWN_TO_12_0}, "75;80;90"),
        ({"gpus": "local", "present": "8.6 8.9"}, "80"),
        ({"gpus": "local", "present": "6.1 12.0 9.0"}, "120;90"),
        ({"gpus": "local", "present": "12.0", "known": KNOWN_TO_12_0}, "90"),
        ({"gpus": "7.5;8.0;local"}, "75;80"),
        ({"gpus": "7.5;8.0;local", "present": "10.3"}, "75;80;100"),
    ],
)
def test_each_gpu_gets_the_newest_code_that_it_can_run(configure, machine, built):
    assert f"The CUDA module is built for {built} " in configure(**machine)


REJECTION = "host_config.h:132:2: error: #error -- unsupported GNU version! gcc versions later"


@pytest.mark.parametrize(
    ("machine", "reason"),
    [
        ({"release": "11.8"}, "nvcc 11.8 is too old"),
        ({"compiling": f"echo '{REJECTION}' >&2; exit 1"}, "nvcc rejects the host compiler"),
        ({"compiling": "echo 'error: \"cublas_v2.h\" ${is} missing' >&2; exit 1"}, "${is} missing"),
        ({"compiling": "exit 127"}, "nvcc cannot build a small program"),
        ({"gpus": "local"}, "nvidia-smi showed no GPU"),
        ({"gpus": "local", "present": "7.0"}, "needs compute capability 7.5"),
    ],
)
def test_the_build_goes_on_without_cuda_and_says_why(configure, tmp_path, machine, reason):
    earlier_module = tmp_path / "build/librelspace-cuda.so"
    earlier_module.parent.mkdir()
    earlier_module.touch()
    printed = configure(**machine)
    assert "The CUDA module is not built" in printed
    assert reason in printed
    assert not earlier_module.exists()


@pytest.mark.parametrize(
    ("release", "supported"),
    [
        ("ID=debian\nVERSION_ID=11", False),
        ("ID=debian\nVERSION_ID=12", True),
        ("ID=debian", True),
        ("ID=ubuntu\nVERSION_ID=22.04", False),
        ("ID=ubuntu\nVERSION_ID=24.04", True),
        ("ID=linuxmint\nVERSION_ID=21.3\nUBUNTU_CODENAME=jammy", False),
        ("ID=linuxmint\nVERSION_ID=22\nUBUNTU_CODENAME=noble", True),
    ],
)
def test_setup_stops_on_an_old_system_before_it_installs(tmp_path, release, supported):
    (tmp_path / "os-release").write_text(release)
    write_program(tmp_path / "install-packages", 'echo "$@"')
    done = subprocess.run(
        [shutil.copy(TOP / "scripts/setup", tmp_path)],
        env=os.environ | {"OS_RELEASE": str(tmp_path / "os-release")},
        capture_output=True,
        text=True,
    )
    assert (done.returncode == 0) == supported
    assert ("python3-dev" in done.stdout) == supported
    assert ("needs Debian 12 or Ubuntu 24.04" in done.stderr) != supported
