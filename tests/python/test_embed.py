"""Patch tokens of a pretrained network."""

import os
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest
import relspace
from PIL import Image


def command(*words, before=""):
    program = f"import sys; {before}from relspace.__main__ import main; sys.exit(main())"
    return subprocess.run(
        [sys.executable, "-c", program, *map(str, words)],
        capture_output=True,
        text=True,
        cwd=Path(relspace.__file__).parents[1],
    )


def test_without_the_extra_the_command_says_what_to_install(tmp_path):
    Image.new("RGB", (64, 64)).save(tmp_path / "a.png")
    words = "embed", tmp_path / "a.png", "-o", tmp_path / "f.npz"
    done = command(*words, before="sys.modules['torch'] = None; ")
    assert done.returncode == 1 and "relspace[embed]" in done.stderr


def test_the_other_commands_work_too():
    assert command("--version").stdout.split() == ["relspace", relspace.__version__]


@pytest.mark.full
def test_tokens_are_the_networks_own(shared, tmp_path):
    import torch
    from transformers import AutoModel

    image = Image.open(shared / "inputs/images/clean.png").convert("RGB").resize((280, 182))
    image.save(tmp_path / "a.png")
    (features,) = relspace.embed([tmp_path / "a.png"], pixels=280 * 182)
    assert np.array_equal(relspace.embed([image], pixels=280 * 182)[0], features)
    pixels = (np.asarray(image) / 255 - (0.485, 0.456, 0.406)) / (0.229, 0.224, 0.225)
    with torch.inference_mode():
        network = AutoModel.from_pretrained("facebook/dinov2-small")
        tokens = network(torch.tensor(pixels).float().permute(2, 0, 1)[None]).last_hidden_state[0]
    np.testing.assert_allclose(features.descriptors[:260], tokens[1:], atol=0.02)
    assert features.positions[21].tolist() == [21, 21]  # The second patch of the second row.


@pytest.mark.full
def test_a_model_trained_on_tokens_labels_images(shared, tmp_path):
    splits = shared / "inputs/folders/splits"
    assert command("embed", splits / "train", "-o", tmp_path / "f.npz").returncode == 0
    paths = sorted(splits.glob("test/*/*.jpg"))
    for method in ("joint", "boosted", "contextual"):
        done = command("train", tmp_path / "f.npz", "--method", method, "-o", tmp_path / "model")
        assert done.returncode == 0, done.stderr
        labels = relspace.load(tmp_path / "model").predict(paths)
        assert labels.tolist() == ["boat", "chair", "flower"]


@pytest.mark.full
def test_a_network_in_a_folder_leaves_no_path_in_the_model(shared, tmp_path):
    from huggingface_hub import snapshot_download

    folder = snapshot_download("facebook/dinov2-small", allow_patterns=["*.json", "*.safetensors"])
    splits = shared / "inputs/folders/splits"
    relspace.Classifier(features="embed", network=folder).fit(splits / "train").save(tmp_path / "m")
    assert (
        os.path.dirname(folder)
        not in zipfile.ZipFile(tmp_path / "m").read("manifest.json").decode()
    )
    with pytest.raises(relspace.Error, match="network="):
        relspace.load(tmp_path / "m").predict(splits / "test")
    assert len(relspace.load(tmp_path / "m", network=folder).predict(splits / "test")) == 3
