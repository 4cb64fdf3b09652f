"""Running a vision transformer on images, so that an image's tokens depend on that image alone.

PyTorch picks its kernels, and with them the order of its sums, by the number of threads and the
shape of a batch. So neither may vary with the job.
"""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ._errors import Error
from ._network import LAYOUTS, LoadedNetwork

Rgb: TypeAlias = NDArray[np.uint8]  # (H, W, 3)
Grid: TypeAlias = tuple[int, int]  # Rows and columns of patches.

# The patches in a batch, by the kind of device: on a GPU, 16 images of the default size. On a CPU
# one image fills a core, and the cores take different images.
BATCH_PATCHES = {"cpu": 0, "cuda": 4096}
# A layer's peak, in tensors of the size of its input: the MLP holds two of four times that size.
LIVE_TENSORS = 16


def grid_of(network: LoadedNetwork, rgb: Rgb) -> Grid:
    """The whole image is seen, with its sides rounded to whole patches; nothing is cropped."""
    rows, columns = (max(1, round(side / network.patch)) for side in rgb.shape[:2])
    return rows, columns


def batch_size(network: LoadedNetwork, grid: Grid) -> int:
    return max(1, BATCH_PATCHES.get(network.device.type, 0) // (grid[0] * grid[1]))


def mean_of_later_layers(model: Any, states: Sequence[Any]) -> Any:
    """Of four layers from the middle to the last, each normalised as the network's output is."""
    import torch

    norms = [part for part in model.children() if isinstance(part, torch.nn.LayerNorm)]
    plain = torch.nn.LayerNorm(model.config.hidden_size, elementwise_affine=False)
    norm, depth = norms[-1] if norms else plain, len(states) - 1
    return sum(norm(states[round(depth * sixths / 6)]) for sixths in (3, 4, 5, 6)) / 4


def run_batch(network: LoadedNetwork, images: Sequence[Rgb], middle: bool) -> Any:
    """(images, tokens, D) in float16, for images of one grid: the patches, then the class token."""
    import torch

    model, layout = network.model, LAYOUTS[network.model.config.model_type]
    rows, columns = grid = grid_of(network, images[0])
    size, count = (rows * network.patch, columns * network.patch), rows * columns
    options = {} if layout.always_interpolates else {"interpolate_pos_encoding": True}
    with torch.inference_mode():
        batch = torch.zeros(batch_size(network, grid), 3, *size, device=network.device)
        for i, rgb in enumerate(images):
            image = torch.from_numpy(rgb).to(network.device).permute(2, 0, 1)[None] / 255
            batch[i] = torch.nn.functional.interpolate(image, size, mode="bicubic").clamp(0, 1)[0]
        mean, spread = (
            batch.new_tensor(network.preprocessing[key]).reshape(-1, 1, 1)
            for key in ("image_mean", "image_std")
        )
        output = model((batch - mean) / spread, output_hidden_states=middle, **options)
        tokens = (
            mean_of_later_layers(model, output.hidden_states)
            if middle
            else output.last_hidden_state
        )
        tokens = tokens[: len(images)].half()
    if tokens.shape[1] != count + layout.extra_tokens(model.config):
        raise Error(f"the network gives {tokens.shape[1]} tokens for {count} patches")
    first = layout.first_patch(model.config)
    return torch.cat([tokens[:, first : first + count], tokens[:, : min(layout.leading, 1)]], dim=1)


def tokens_of(
    network: LoadedNetwork, images: Sequence[Rgb], middle: bool, threads: int, memory: int
) -> list[Any]:
    """A tensor for each image, on the network's device."""
    import torch

    with_grid: dict[Grid, list[int]] = {}
    for i, rgb in enumerate(images):
        with_grid.setdefault(grid_of(network, rgb), []).append(i)
    batches = [
        alike[first : first + batch_size(network, grid)]
        for grid, alike in with_grid.items()
        for first in range(0, len(alike), batch_size(network, grid))
    ]
    patches = max(rows * columns for rows, columns in with_grid)
    tensors = LIVE_TENSORS + middle * network.model.config.num_hidden_layers
    bytes_each = tensors * patches * network.model.config.hidden_size * 4
    workers = min(threads, memory // 2 // bytes_each) if network.device.type == "cpu" else 1
    tokens: dict[int, Any] = {}
    threads_before = torch.get_num_threads()
    try:
        with ThreadPoolExecutor(max(workers, 1), "relspace", torch.set_num_threads, (1,)) as pool:
            results = pool.map(
                lambda some: run_batch(network, [images[i] for i in some], middle), batches
            )
            for batch, result in zip(batches, results, strict=True):
                tokens.update(zip(batch, result, strict=True))
    except torch.cuda.OutOfMemoryError:
        raise Error(
            f"the network ran out of memory on {network.device}; use fewer pixels"
        ) from None
    finally:
        torch.set_num_threads(threads_before)
    return [tokens[i] for i in range(len(images))]
