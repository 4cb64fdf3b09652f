"""Loading a vision transformer, and where its tokens lie."""

import functools
from dataclasses import dataclass
from typing import Any

from ._errors import Error
from ._fingerprints import fingerprint, former_fingerprints


@dataclass(frozen=True)
class Layout:
    """A network's output is its leading tokens, the patches row by row, and its trailing tokens."""

    leading: int = 1  # The first is the class token. Registers follow these.
    always_interpolates: bool = False  # It fits its position encoding to the image unasked.

    def first_patch(self, config: Any) -> int:
        return self.leading + int(getattr(config, "num_register_tokens", 0))

    def extra_tokens(self, config: Any) -> int:
        return self.first_patch(config) + int(getattr(config, "num_detection_tokens", 0))


# By Transformers' model_type. Nothing in a network's output tells its layout, so none is guessed.
LAYOUTS = {
    "beit": Layout(),
    "clip_vision_model": Layout(),
    "data2vec-vision": Layout(),
    "deit": Layout(leading=2),
    "dinov2": Layout(always_interpolates=True),
    "dinov2_with_registers": Layout(always_interpolates=True),
    "dinov3_vit": Layout(always_interpolates=True),
    "ijepa": Layout(leading=0),
    "siglip_vision_model": Layout(leading=0),
    "vit": Layout(),
    "vit_msn": Layout(),
    "yolos": Layout(always_interpolates=True),
}
WITH_TEXT = ("clip", "siglip")  # Their vision half is used.


@dataclass(frozen=True)
class LoadedNetwork:
    model: Any
    device: Any
    preprocessing: dict[str, Any]
    fingerprints: dict[str, str]  # As settings.

    @property
    def patch(self) -> int:
        """Its side in pixels."""
        return int(self.model.config.patch_size)


def is_unused(name: str) -> bool:
    """A checkpoint may lack these weights, which are then random."""
    return name.startswith("pooler.") or name.endswith("mask_token")


def vision_model(name: str) -> Any:
    import transformers

    config = transformers.AutoConfig.from_pretrained(name, trust_remote_code=False)
    if config.model_type not in (*LAYOUTS, *WITH_TEXT):
        raise Error(
            f"the layout of the tokens of '{config.model_type}' is not known; "
            f"embed takes {', '.join(sorted([*LAYOUTS, *WITH_TEXT]))}"
        )
    model, loading = transformers.AutoModel.from_pretrained(
        name, trust_remote_code=False, output_loading_info=True
    )
    if missing := sorted(key for key in loading["missing_keys"] if not is_unused(key)):
        raise Error(f"its checkpoint lacks {len(missing)} tensors, such as {missing[0]}")
    if config.model_type in WITH_TEXT:
        model = model.vision_model
    if not isinstance(model.config.patch_size, int):
        raise Error("its patches are not square")
    return model.float().eval()


@functools.lru_cache(maxsize=1)
def load_network(name: str, device: str) -> LoadedNetwork:
    try:
        import torch
        from transformers.image_processing_base import ImageProcessingMixin
    except ImportError as error:
        package = str(error.name).split(".")[0]
        raise Error(f"embed needs {package}: pip install 'relspace[embed]'") from None
    if device == "auto":
        device = "cuda" if torch.cuda.is_available() else "cpu"
    elif device == "reference" or device.startswith("cpu:"):
        device = "cpu"
    try:
        model = vision_model(name)
        preprocessing = ImageProcessingMixin.get_image_processor_dict(name)[0]
        if not {"image_mean", "image_std"} <= preprocessing.keys():
            raise Error("its preprocessor gives no image_mean and image_std")
    except (OSError, ValueError) as error:
        raise Error(f"cannot load the network {name}: {error}") from None
    weights = {key: w for key, w in model.state_dict().items() if not key.startswith("pooler.")}
    fingerprints = {"weights": fingerprint(weights)}
    # Files of format 1 took YOLOS's detection tokens for patches, so they go with no others.
    if model.config.model_type != "yolos":
        fingerprints["former_weights"] = ",".join(former_fingerprints(weights))
    try:
        model = model.to(device.split(",")[0])
        return LoadedNetwork(model, next(model.parameters()).device, preprocessing, fingerprints)
    except (AssertionError, RuntimeError) as error:
        raise Error(f"the network cannot run on the device {device}: {error}") from None
