"""Fingerprints of a network's weights, by which a model knows its network."""

import hashlib
import re
from collections.abc import Iterable, Mapping
from typing import Any

# The order in which Transformers 4 and 5 declare tensors. The names that start with one match of a
# key form a group, within which they go by the first of the key's patterns that they contain.
LAYER = r".*?layers?\.\d+\."
QKV = "query|key|value|[qkv]_proj"
RELEASE_ORDERS = (
    {
        r"embeddings\.": ("_token",),
        r".*mlp\.(?=gate_|up_)": ("weight",),
        LAYER: ("lambda", QKV, "relative", "attention", "dense|mlp"),
    },
    {
        r"embeddings\.": ("cls_token|mask_token", "position_embeddings"),
        LAYER: ("lambda", QKV, "attention.o", "layernorm", "dense|mlp"),
    },
)


def digest(tensors: Iterable[Any]) -> str:
    hasher = hashlib.sha256()
    for tensor in tensors:
        hasher.update(tensor.contiguous().numpy())
    return hasher.hexdigest()[:16]


def fingerprint(weights: Mapping[str, Any]) -> str:
    """It depends on neither the names nor the order of the tensors, which releases change."""
    tensors: dict[str, list[Any]] = {}
    for name, tensor in sorted(weights.items()):
        if tensor.is_floating_point() and not name.endswith("mask_token"):
            # Transformers 4 holds DINOv2's gate and up projections as one tensor.
            tensors.setdefault(name.replace("up_proj", "gate_proj"), []).append(tensor)
    digests = map(digest, tensors.values())
    return hashlib.sha256("".join(sorted(digests)).encode()).hexdigest()[:16]


def reordered(names: list[str], group: str, patterns: tuple[str, ...]) -> list[str]:
    groups: dict[str, list[str]] = {}
    for name in names:
        start = re.match(group, name)
        groups.setdefault(start[0] if start else name, []).append(name)

    def rank(name: str) -> int:
        return next((i for i, p in enumerate(patterns) if re.search(p, name)), len(patterns))

    return [name for members in groups.values() for name in sorted(members, key=rank)]


def former_fingerprints(weights: Mapping[str, Any]) -> list[str]:
    """What files of format 1 may hold: a digest of the tensors in some release's order."""
    has_vit_layers = any("layernorm_before" in name for name in weights)
    orders = {tuple(weights)}
    for release in RELEASE_ORDERS:
        names = list(weights)
        for group, patterns in release.items():
            if group != LAYER or has_vit_layers:
                names = reordered(names, group, patterns)
        orders.add(tuple(names))
    return sorted({digest(weights[name] for name in order) for order in orders})
