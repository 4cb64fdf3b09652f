"""The layouts of networks' tokens, and their fingerprints, on tiny random checkpoints."""

import json

import numpy as np
import pytest
import relspace
from PIL import Image
from relspace import _fingerprints

pytestmark = pytest.mark.full

TINY = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 8}
VISION = TINY | {"patch_size": 16, "image_size": 64}
BOTH = {"vision_config": VISION, "text_config": TINY}
# Each type's configuration, and whether it has a class token.
NETWORKS = {
    "beit": (VISION | {"use_relative_position_bias": True}, True),
    "clip": (BOTH, True),
    "clip_vision_model": (VISION, True),
    "data2vec-vision": (VISION, True),
    "deit": (VISION, True),
    "dinov2": (VISION | {"use_swiglu_ffn": True}, True),
    "dinov2_with_registers": (VISION, True),
    "dinov3_vit": (VISION | {"num_register_tokens": 3}, True),
    "ijepa": (VISION, False),
    "siglip": (BOTH, False),
    "siglip_vision_model": (VISION, False),
    "vit": (VISION, True),
    "vit_msn": (VISION, True),
    "yolos": (VISION | {"image_size": [64, 64], "num_detection_tokens": 5}, True),
}


def checkpoint(folder, kind, settings, seed=0):
    import torch
    from transformers import AutoConfig, AutoModel

    torch.manual_seed(seed)
    model = AutoModel.from_config(AutoConfig.for_model(kind, **settings))
    for weights in model.parameters():
        weights.data += 0.01 * torch.randn_like(weights)  # Else many tensors are all 0 or 1.
    model.save_pretrained(folder)
    preprocessing = {"image_mean": [0.5] * 3, "image_std": [0.5] * 3}
    (folder / "preprocessor_config.json").write_text(json.dumps(preprocessing))
    return folder


@pytest.fixture
def images(tmp_path):
    """Two images that differ in the patch whose centre is (72, 24)."""
    pixels = np.random.default_rng(0).integers(0, 256, (64, 96, 3), np.uint8)
    Image.fromarray(pixels).save(tmp_path / "a.png")
    pixels[16:32, 64:80] = 255 - pixels[16:32, 64:80]
    Image.fromarray(pixels).save(tmp_path / "b.png")
    return [tmp_path / "a.png", tmp_path / "b.png"]


@pytest.mark.parametrize("kind", NETWORKS)
def test_a_patch_has_its_own_token(images, tmp_path, kind):
    settings, has_class_token = NETWORKS[kind]
    a, b = relspace.embed(images, checkpoint(tmp_path / kind, kind, settings), pixels=64 * 96)
    assert a.channels.tolist() == [0] * 24 + [1] * has_class_token
    changes = np.abs(a.descriptors - b.descriptors).sum(axis=1)
    assert a.positions[changes.argmax()].tolist() == [72, 24]


@pytest.mark.parametrize("kind", NETWORKS)
def test_a_detector_reads_middle_layers_and_finds_the_patch(images, tmp_path, kind):
    network = checkpoint(tmp_path / kind, kind, NETWORKS[kind][0])
    detector = relspace.AnomalyDetector(features="embed", network=network, pixels=64 * 96)
    scores = detector.fit(images[:1]).maps(images[1:])[0]
    assert np.unravel_index(scores.argmax(), scores.shape) == pytest.approx((24, 72), abs=8)
    with pytest.raises(relspace.Error, match="layers=middle"):
        detector.predict(relspace.embed(images, network, pixels=64 * 96))


@pytest.mark.parametrize("kind", ["vit_mae", "dpt"])
def test_other_layouts_are_refused(images, tmp_path, kind):
    with pytest.raises(relspace.Error, match=f"'{kind}' is not known"):
        relspace.embed(images, checkpoint(tmp_path / kind, kind, VISION))


def test_missing_weights_are_not_made_up(images, tmp_path):
    config = checkpoint(tmp_path / "vit", "vit", VISION) / "config.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | {"num_hidden_layers": 3}))
    with pytest.raises(relspace.Error, match="lacks 16 tensors"):
        relspace.embed(images, config.parent)


def test_a_fingerprint_is_of_the_values_alone():
    import torch

    a, b, c = torch.arange(12.0).reshape(3, 2, 2)
    own = _fingerprints.fingerprint({"x": a, "weights_in": torch.cat([b, c])})
    assert own == _fingerprints.fingerprint({"up_proj": c, "gate_proj": b, "y": a})
    assert own != _fingerprints.fingerprint({"x": a.T, "weights_in": torch.cat([b, c])})


# What relspace 0.2.0 recorded with Transformers 4.57 and 5.27.
@pytest.mark.parametrize("former", ["136094a1919aa16c", "f31c8738bfbfc0ac"])
def test_an_old_fingerprint_keeps_its_network(images, former):
    from dataclasses import replace

    network = "google/vit-base-patch16-224"
    new = relspace.embed(images, network, pixels=4096)

    def recorded_as(weights):
        extraction = {"features": "embed", "network": network, "pixels": "4096", "weights": weights}
        return [replace(one, extraction=extraction) for one in new]

    model = relspace.Classifier().fit(recorded_as(former), ["a", "b"])
    assert model.predict(images).tolist() == model.predict(new).tolist() == ["a", "b"]
    assert relspace.distances(recorded_as(former), new)[0, 0] == 0
    other = relspace.Classifier().fit(recorded_as("0" * 16), ["a", "b"])
    for given in (images, new):
        with pytest.raises(relspace.Error, match=r"not the one|weights="):
            other.predict(given)
