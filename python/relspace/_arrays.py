"""From the ways in which sets are given to one block of rows, copied only where it must be."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._errors import Error

Array: TypeAlias = Any  # A NumPy array or a PyTorch tensor.

ELEMENTS = ("uint8", "int8", "float16", "bfloat16", "float32", "float64")


@dataclass(frozen=True)
class Ragged:
    """Sets that already lie end to end: set i is rows[offsets[i]:offsets[i + 1]]."""

    rows: Array
    offsets: ArrayLike


def is_tensor(value: object) -> bool:
    torch = sys.modules.get("torch")  # A tensor's owner has imported it.
    return torch is not None and isinstance(value, torch.Tensor)


def on_gpu(array: Array) -> bool:
    return is_tensor(array) and bool(array.is_cuda)


def on_host(value: object) -> NDArray[Any]:
    return np.asarray(value.detach().cpu() if is_tensor(value) else value)  # type: ignore[attr-defined]


@cache  # NumPy takes microseconds to name a type.
def name_of_type(dtype: object) -> str:
    return str(dtype).removeprefix("torch.")


def type_name(array: Array) -> str:
    return name_of_type(array.dtype)


def like(model: Array, array: Array) -> Array:
    """`array` as a tensor on the device of `model`, if that is a tensor; else as it is."""
    if not is_tensor(model):
        return array
    if is_tensor(array):
        return array.to(model.device)
    if type_name(array) == "bfloat16":
        array = array.astype(np.float32)
    writable = array if array.flags.writeable else array.copy()
    return sys.modules["torch"].from_numpy(writable).to(model.device)


def repeated(model: Array, values: NDArray[Any], counts: NDArray[Any]) -> Array:
    """like(model, values.repeat(counts)). A GPU gets the short arrays, and repeats them itself."""
    if not on_gpu(model):
        return like(model, values.repeat(counts))
    values_there, counts_there = like(model, np.stack([values, counts]))
    return values_there.repeat_interleave(counts_there, output_size=int(counts.sum()))


def empty_like(tensor: Array, shape: tuple[int, int], element: str) -> Array:
    """An array on the device of `tensor`, or NumPy's if that is None."""
    if tensor is None:
        return np.empty(shape, element)
    return tensor.new_empty(shape, dtype=getattr(sys.modules["torch"], element))


def exported(rows: Array) -> Array:
    """Descriptors as the library takes them. NumPy's bfloat16 goes as its bits."""
    if is_tensor(rows):
        return rows.detach()
    return rows.view(np.uint16) if type_name(rows) == "bfloat16" else rows


def as_numpy(value: Any, what: str) -> NDArray[Any]:
    """Another library's array is taken through DLPack, without a copy."""
    try:
        foreign = hasattr(value, "__dlpack__") and not isinstance(value, np.ndarray)
        return np.from_dlpack(value) if foreign else np.asarray(value)
    except (ValueError, BufferError, RuntimeError) as error:
        raise Error(f"{what} cannot be read as an array: {error}") from None


def checked(value: Any, what: str, axes: Sequence[str]) -> Array:
    """`value` as an array of descriptors with these axes."""
    if is_tensor(value):
        if value.device.type not in ("cpu", "cuda"):
            raise Error(f"{what} is on the device {value.device}; move it with .cpu()")
    elif np.ma.is_masked(value):
        raise Error(f"{what} has masked values; give only the rows that count, or their lengths")
    else:
        value = as_numpy(value, what)
        if not value.dtype.isnative:
            value = value.astype(value.dtype.newbyteorder("="))
    if value.ndim != len(axes):
        raise Error(f"{what} has shape {tuple(value.shape)}, but must be ({', '.join(axes)})")
    element = type_name(value)
    if element not in ELEMENTS and not element.startswith(("bool", "int", "uint")):
        raise TypeError(f"{what} has type {element}, but must hold integers or floats")
    return value


def as_descriptors(rows: Array) -> Array:
    """Other integers and bool in the narrowest type of descriptor that holds their values."""
    if type_name(rows) in ELEMENTS:
        return rows
    if is_tensor(rows) and type_name(rows).startswith("uint"):  # PyTorch cannot compare these.
        rows = rows.double()
    low, high = (int(rows.min()), int(rows.max())) if 0 not in rows.shape else (0, 0)
    ranges = {"uint8": (0, 255), "int8": (-128, 127), "float32": (-(2**24), 2**24)}
    # float64 holds every integer up to the library's limit on values.
    element = next((name for name, (a, z) in ranges.items() if a <= low <= high <= z), "float64")
    return (
        rows.to(getattr(sys.modules["torch"], element)) if is_tensor(rows) else rows.astype(element)
    )


def integers(values: object, what: str) -> NDArray[np.int64]:
    array = on_host(values)
    if array.ndim != 1 or (array.size > 0 and array.dtype.kind not in "iu"):
        raise Error(f"{what} must be a list of integers")
    return array.astype(np.int64)


def offsets_of(lengths: ArrayLike) -> NDArray[np.int64]:
    return np.concatenate([[0], np.cumsum(lengths)]).astype(np.int64)


def selected(sets: Ragged, numbers: NDArray[Any]) -> Ragged:
    """These sets, in this order. -1 gives an empty set."""
    offsets = np.asarray(sets.offsets)
    lengths = np.append(np.diff(offsets), 0)[numbers]
    chosen = offsets_of(lengths)
    rows = np.repeat(offsets[numbers] - chosen[:-1], lengths) + np.arange(chosen[-1])
    return Ragged(sets.rows[like(sets.rows, rows)], chosen)


def masked(sets: Any, mask: Array, what: str) -> tuple[Any, Array, NDArray[np.int64] | None]:
    """The sets and lengths that `mask` leaves. If it has gaps, also where their rows were."""
    if not hasattr(sets, "__dlpack__"):
        raise Error(f"mask_{what} goes with a padded array of shape (S, n, D)")
    kept = on_host(mask)
    if len(sets.shape) == 2 and kept.ndim == 1:
        sets, kept = sets[None], kept[None]
    batch = checked(sets, what, ("S", "n", "D"))
    if kept.shape != tuple(batch.shape[:2]):
        raise Error(f"mask_{what} has shape {kept.shape}, but must be {tuple(batch.shape[:2])}")
    if kept.dtype != bool and not np.isin(kept, (0, 1)).all():
        raise Error(f"mask_{what} must hold True and False, or 1 and 0")
    kept = kept.astype(bool)
    lengths = kept.sum(axis=1)
    if (kept[:, :-1] >= kept[:, 1:]).all():
        return batch, lengths, None
    return Ragged(batch[like(batch, kept)], offsets_of(lengths)), None, kept.nonzero()[1]


def lengths_of(batch: Array, lengths: object, what: str) -> NDArray[np.int64]:
    count, longest, _ = batch.shape
    kept = integers(lengths, f"lengths_{what}")
    if len(kept) != count:
        raise Error(f"lengths_{what} has {len(kept)} entries, but {what} has {count} sets")
    for index in np.flatnonzero((kept < 0) | (kept > longest)):
        raise Error(f"lengths_{what} gives set {index} {kept[index]} rows, but it has {longest}")
    return kept


def from_batch(batch: Array, lengths: object, what: str) -> Ragged:
    count, longest, dimension = batch.shape
    if lengths is None or ((kept := lengths_of(batch, lengths, what)) == longest).all():
        return Ragged(batch.reshape(count * longest, dimension), np.arange(count + 1) * longest)
    return Ragged(batch[np.arange(longest) < kept[:, None]], offsets_of(kept))


def from_list(sets: Sequence[Any], what: str) -> Ragged:
    arrays = [checked(one, f"{what}, set {i}", ("n", "D")) for i, one in enumerate(sets)]
    if not arrays:
        raise Error(f"{what} holds no sets")
    first = arrays[0]
    for i, array in enumerate(arrays):
        if array.shape[1] != first.shape[1]:
            raise Error(
                f"{what}, set {i} has dimension {array.shape[1]}, but set 0 has {first.shape[1]}"
            )
        if is_tensor(array) != is_tensor(first) or on_gpu(array) != on_gpu(first):
            raise Error(f"{what}, set {i} is not the same kind of array as set 0, or on its device")
    # An empty set has no say in the type: np.empty((0, D)) would widen every other to float64.
    filled = [array for array in arrays if len(array) > 0] or [first]
    if len({array.dtype for array in filled}) > 1:
        # Joining would round some, such as float16 beside bfloat16.
        filled = [as_descriptors(array) for array in filled]
        if not any(type_name(array) == "float64" for array in filled):
            filled = [x.float() if is_tensor(x) else x.astype(np.float32) for x in filled]
    join = sys.modules["torch"].cat if is_tensor(first) else np.concatenate
    rows = filled[0] if len(filled) == 1 else join(filled)
    return Ragged(rows, offsets_of([len(array) for array in arrays]))


def unnested(value: Any) -> Any:
    """The parts of a nested tensor, without a copy; anything else as it is."""
    if not is_tensor(value) or not value.is_nested:
        return value
    lie_end_to_end = str(value.layout) == "torch.jagged" and value.is_contiguous()
    if value.dim() == 3 and lie_end_to_end and isinstance(value.shape[2], int):
        offsets = on_host(value.offsets())
        return Ragged(value.values()[offsets[0] : offsets[-1]], offsets - offsets[0])
    return list(value.unbind())


def ragged(sets: Any, what: str, lengths: object = None) -> Ragged:
    """`sets` with contiguous rows and int64 offsets. `what` names the argument."""
    sets = unnested(sets)
    if hasattr(sets, "__dlpack__"):
        batch = sets[None] if len(sets.shape) == 2 else sets
        whole = from_batch(checked(batch, what, ("S", "n", "D")), lengths, what)
    elif lengths is not None:
        raise Error(f"lengths_{what} goes with a padded array of shape (S, n, D)")
    elif isinstance(sets, Ragged):
        rows = checked(sets.rows, what, ("N", "D"))
        whole = Ragged(rows, integers(sets.offsets, f"the offsets of {what}"))
    elif isinstance(sets, Sequence) and not isinstance(sets, str | bytes):
        whole = from_list(sets, what)
    else:
        raise TypeError(f"{what} must be a list of (n, D) arrays or an (S, n, D) array")
    rows = as_descriptors(whole.rows)
    rows = rows.contiguous() if is_tensor(rows) else np.require(rows, requirements=["C", "A"])
    return Ragged(rows, whole.offsets)
