"""What reaches the terminal, and what is written when nobody reads."""

import json
import os
import pty
import re
import subprocess

import numpy as np
import pytest

LABELS = ["é\x1b]0;owned\x07", "鳥\x9b2J\u202e\x7f\rforged"]
CONTROLS = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202e]")


@pytest.fixture
def data(write_sets, tmp_path):
    rng = np.random.default_rng(0)
    sets = [rng.normal(i % 2, size=(20, 4)).astype(np.float32) for i in range(12)]
    sets[2], sets[5] = sets[0], sets[5][:0]  # A duplicate to list, and an empty set to warn of.
    names = [f"{i}\x1b[31m\nrelspace: fine" for i in range(12)]
    return write_sets(tmp_path / "data.npz", sets, labels=LABELS * 6, names=names)


@pytest.fixture
def model(relspace, data, tmp_path):
    relspace("train", data, "-o", tmp_path / "model")
    return tmp_path / "model"


def on_a_terminal(relspace, *words):
    """Both streams, without the progress line's own codes."""
    screen, terminal = pty.openpty()
    with subprocess.Popen([relspace.path, *words], stdout=terminal, stderr=terminal):
        os.close(terminal)
        shown = b""
        try:
            while chunk := os.read(screen, 4096):
                shown += chunk
        except OSError:  # The other side has closed.
            os.close(screen)
    return shown.decode().replace("\r\x1b[K", "").replace("\r\n", "\n")


def test_no_control_character_reaches_a_terminal(relspace, data, model, tmp_path):
    for words in (
        ["train", data, "-o", tmp_path / "again"],
        ["train", data, "--classes", "\x1b[2J", "-o", tmp_path / "again"],
        ["evaluate", data, "--model", model, "--predictions", "/dev/stdout"],
        ["evaluate", data, "--json"],
        ["predict", model, data],
        ["summarize", data],
        ["info", model],
        ["info", "--\x1b[2J"],
    ):
        shown = on_a_terminal(relspace, *words)
        assert not CONTROLS.search(shown) and ("\\x1b" in shown or "\\u001b" in shown), words
    shown = on_a_terminal(relspace, "info", model, "--json")
    assert json.loads(shown)["classes"] == LABELS and "鳥" in shown


def test_a_name_cannot_forge_a_message(relspace, data, tmp_path):
    done = relspace("train", data, "-o", tmp_path / "model")
    assert "5\\x1b[31m\\x0arelspace: fine" in done.stderr
    assert "\nrelspace: fine" not in done.stdout + done.stderr


def test_tables_for_programs_keep_the_real_names(relspace, data, model, tmp_path):
    piped = subprocess.run([relspace.path, "predict", model, data], capture_output=True).stdout
    assert b"0\x1b[31m\n" in piped and LABELS[1].encode() in piped
    relspace("predict", model, data, "-o", tmp_path / "table.csv", status=1)
    assert (tmp_path / "table.csv").read_bytes() == piped


@pytest.mark.parametrize("reader", ["gone", "full"])
def test_files_are_written_whatever_happens_to_the_streams(relspace, data, model, tmp_path, reader):
    if reader == "gone":
        unread, stream = os.pipe()
        os.close(unread)
    else:
        stream = os.open("/dev/full", os.O_WRONLY)
    files = {option: tmp_path / option for option in ("report", "predictions", "timings")}
    options = [word for option, path in files.items() for word in (f"--{option}", path)]
    call = [relspace.path, "evaluate", data, "--model", model, "--json", *options]
    assert subprocess.run(call, stdout=stream, stderr=stream).returncode != 0
    os.close(stream)
    assert all(path.stat().st_size > 0 for path in files.values())
    page = files["report"].read_text()
    assert "11 of 11 test items are identical to a training item" in page
    assert not CONTROLS.search(page)
