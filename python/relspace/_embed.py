"""A pretrained vision transformer as an extractor, whose descriptors are its patch tokens."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from . import _core
from ._arrays import offsets_of
from ._errors import Error, UsageError
from ._network import LoadedNetwork, load_network
from ._tokens import Rgb, grid_of, tokens_of

DEFAULT_NETWORK = "facebook/dinov2-small"
DEFAULT_PIXELS = 224 * 224
# Defects are small, and are found by shape and texture as much as by meaning.
ANOMALY_DEFAULTS = {"pixels": str(448 * 448), "layers": "middle"}


def area_of(pixels: str) -> int:
    try:
        area = float(pixels)
    except ValueError:
        area = 0
    if not (4096 <= area <= 4_000_000 and area % 1 == 0):
        raise UsageError(f"pixels is {pixels}, but must be an area from 4096 to 4000000")
    return int(area)


@dataclass(frozen=True)
class Network:
    """The library reads its attributes and calls `extract`; see bindings/networks.cpp."""

    loaded: LoadedNetwork
    extraction: dict[str, str]

    @staticmethod
    def load(
        place: str, asked: Mapping[str, str], recorded: Mapping[str, str], device: str
    ) -> "Network":
        """The network that made the `recorded` features or, if that is empty, the one `asked` for.

        `place` is its name on the hub or its folder, if the user gave one.
        """
        if asked.get("method") == "anomaly":
            asked = {**ANOMALY_DEFAULTS, **asked}
        settings = recorded or asked
        if settings.get("layers", "last") not in ("last", "middle"):
            raise UsageError(f"layers is '{settings['layers']}', but must be one of: last, middle")
        name = place or settings.get("network", DEFAULT_NETWORK)
        pixels = area_of(settings.get("pixels", str(DEFAULT_PIXELS)))
        if name.startswith("folder:"):
            raise Error(
                f"the model's network came from a {name}; give its path as --network, or in "
                "Python as network="
            )
        loaded = load_network(name, device)
        if recorded:
            if recorded.get("weights") not in ",".join(loaded.fingerprints.values()).split(","):
                raise Error(f"the network {name} is not the one that the model was trained on")
            return Network(loaded, dict(recorded))
        if os.path.isdir(name):  # Files and models hold no path of this machine.
            name = f"folder:{os.path.basename(os.path.abspath(name))}"
        extraction = {"features": "embed", "network": name, "pixels": str(pixels)}
        extraction |= {name: asked[name] for name in ("range", "layers") if name in asked}
        return Network(loaded, extraction | loaded.fingerprints)

    @property
    def area(self) -> int:
        return area_of(self.extraction["pixels"])

    @property
    def gpu(self) -> int | None:
        return self.loaded.device.index if self.loaded.device.type == "cuda" else None

    def extract(
        self, images: Sequence[Rgb], threads: int, memory: int, on_gpu: bool
    ) -> _core.Dataset:
        """A set for each image. Any class token comes last: in channel 1, at the centre."""
        import torch

        middle = self.extraction.get("layers") == "middle"
        tokens = tokens_of(self.loaded, images, middle, threads, memory)
        positions, sizes, channels = [], [], []
        for rgb, own in zip(images, tokens, strict=True):
            rows, columns = grid_of(self.loaded, rgb)
            y, x = np.mgrid[:rows, :columns].reshape(2, -1) + 0.5
            whole = len(own) - len(x)
            positions += [np.column_stack([x, y]), np.tile([columns / 2, rows / 2], (whole, 1))]
            sizes.append((columns, rows))
            channels.append(np.repeat([0, 1], [len(x), whole]))
        descriptors = torch.cat(tokens).float() if on_gpu else torch.cat(tokens).cpu()
        # Reading the answer also waits for the GPU.
        if not descriptors.isfinite().all():
            raise Error("the network gives values that are not finite, or too large for float16")
        return _core.Dataset.of_sets(
            descriptors if on_gpu else descriptors.numpy(),
            offsets_of([len(own) for own in tokens]),
            np.concatenate(positions, dtype=np.float32).ravel() * self.loaded.patch,
            np.array(sizes, np.float32).ravel() * self.loaded.patch,
            np.concatenate(channels, dtype=np.int32),
            None,
            None,
            None,
            "the network's tokens",
        )


def with_network(
    data: _core.Dataset,
    place: str | os.PathLike[str] | None,
    device: str,
    asked: Mapping[str, str] | None = None,
    recorded: Mapping[str, str] | None = None,
) -> _core.Dataset:
    """Gives images their network, if the `recorded` features or those `asked` for are embed."""
    settings = recorded or asked or {}
    # Contextual descriptors of tokens are not what the network gives.
    if data.images and settings.get("features") == "embed" and "vocabulary" not in settings:
        network = Network.load(os.fspath(place or ""), asked or {}, recorded or {}, device)
        _core.use_network(data, network)
    return data
