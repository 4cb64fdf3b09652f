"""Patch tokens of a pretrained vision transformer, as feature sets."""

import os
import tempfile
import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from . import _core
from ._arrays import Ragged, offsets_of
from ._errors import Error, InputWarning, UsageError
from ._execution import execution
from ._features import Features, FeatureSet, Items, Path, copy_texts, dataset, described_dataset
from ._network import LAYOUTS, LoadedNetwork, load_network
from ._timings import timed

DEFAULT_NETWORK = "facebook/dinov2-small"
DEFAULT_PIXELS = 224 * 224


@dataclass(frozen=True)
class Network:
    loaded: LoadedNetwork
    extraction: dict[str, str]

    @staticmethod
    def named(name: Path | None, pixels: int | None, device: str) -> "Network":
        name = DEFAULT_NETWORK if name is None else os.fspath(name)
        pixels = DEFAULT_PIXELS if pixels is None else pixels
        if not 4096 <= pixels <= 4_000_000:
            raise UsageError(f"pixels is {pixels}, but must be an area from 4096 to 4000000")
        if name.startswith("folder:"):
            raise Error(f"the model's network came from a {name}; give its path as network=")
        loaded = load_network(name, device)
        if os.path.isdir(name):  # Files and models hold no path of this machine.
            name = f"folder:{os.path.basename(os.path.abspath(name))}"
        extraction = {"features": "embed", "network": name, "pixels": str(pixels)}
        return Network(loaded, extraction | loaded.fingerprints)

    @staticmethod
    def recorded(extraction: Mapping[str, str], place: Path | None, device: str) -> "Network":
        """The network that made a model's features, from `place` if that is given."""
        name = extraction["network"]
        network = Network.named(place or name, int(extraction["pixels"]), device)
        if extraction["weights"] not in ",".join(network.loaded.fingerprints.values()).split(","):
            raise Error(f"the network {place or name} is not the one that the model was trained on")
        return network

    def tokens(self, rgb: Any) -> FeatureSet:
        """The whole image is seen, with its sides rounded to whole patches; nothing is cropped."""
        import torch

        model = self.loaded.model
        patch, layout = model.config.patch_size, LAYOUTS[model.config.model_type]
        image = torch.from_numpy(rgb).unflatten(1, (-1, 3)).permute(2, 0, 1)[None]
        rows, columns = (max(1, round(side / patch)) for side in image.shape[2:])
        image = torch.nn.functional.interpolate(
            image.to(self.loaded.device) / 255, (rows * patch, columns * patch), mode="bicubic"
        ).clamp(0, 1)
        mean, spread = (
            image.new_tensor(self.loaded.preprocessing[key]).reshape(-1, 1, 1)
            for key in ("image_mean", "image_std")
        )
        options = {} if layout.always_interpolates else {"interpolate_pos_encoding": True}
        with torch.inference_mode():
            output = model((image - mean) / spread, **options)
        tokens = output.last_hidden_state[0].cpu().numpy().astype(np.float16)
        count, size = rows * columns, (columns * patch, rows * patch)
        y, x = (np.mgrid[:rows, :columns].reshape(2, -1) + 0.5) * patch
        if len(tokens) != count + layout.extra_tokens(model.config):
            raise Error(f"the network gives {len(tokens)} tokens for {count} patches")
        # Of the extra tokens, only the class token is kept.
        first, whole = layout.first_patch(model.config), min(layout.leading, 1)
        return FeatureSet(
            np.concatenate([tokens[first : first + count], tokens[:whole]]),
            np.vstack([np.column_stack([x, y]), np.tile(size, (whole, 1)) / 2]),
            size,
            np.repeat([0, 1], [count, whole]),
        )

    def describe(
        self,
        images: _core.Dataset,
        skip_unreadable: bool,
        progress: Callable[[int, int], None] | None = None,
    ) -> _core.Dataset:
        if not images.images:
            raise Error(f"{images.source} holds features, not images")
        sets, kept, failures = [], [], []
        names = images.names
        width = self.loaded.model.config.hidden_size
        device = "host" if self.loaded.device.type == "cpu" else str(self.loaded.device)
        # Tokens go through a scratch file, so memory does not grow with the images.
        with tempfile.TemporaryFile(dir=os.environ.get("TMPDIR", "/var/tmp")) as scratch:
            for item, path in enumerate(paths := images.images):
                if progress:
                    progress(item + 1, len(paths))
                with timed("decode"):
                    pixels = images.read_pixels(item, int(self.extraction["pixels"]))
                name = path or f"{images.source}, image {names[item]}"
                if pixels.unreadable:
                    failures.append(f"{name}: {pixels.error}")
                    continue
                kept.append(item)
                if pixels.error:
                    warnings.warn(f"{name}: {pixels.error}", InputWarning, stacklevel=3)
                    sets.append(FeatureSet(range(0)))
                elif skip_unreadable or not failures:
                    with timed("network", device):
                        tokens = self.tokens(pixels.rgb)
                    scratch.write(tokens.descriptors.tobytes())
                    sets.append(replace(tokens, descriptors=range(len(tokens))))
            if failures and not (skip_unreadable and kept):
                raise Error("cannot read:\n  " + "\n  ".join(failures))
            offsets = offsets_of([len(one) for one in sets])
            scratch.flush()
            rows = np.memmap(scratch, np.float16, "r") if offsets[-1] else np.empty(0, np.float16)
        for failure in failures:
            warnings.warn(f"skipped {failure}", InputWarning, stacklevel=3)
        data = described_dataset(Ragged(rows.reshape(-1, width), offsets), sets, images.source)
        copy_texts(images, data, kept)
        data.extraction = self.extraction
        return data


def embed(
    images: Items,
    network: Path = DEFAULT_NETWORK,
    *,
    pixels: int = DEFAULT_PIXELS,
    device: str = "auto",
    skip_unreadable: bool = False,
) -> Features:
    """The patch tokens of each image, from a model's name on the Hugging Face hub or its folder."""
    with execution("cpu") as run:
        data = dataset(images, "images", run)
    return Features(Network.named(network, pixels, device).describe(data, skip_unreadable))
