"""Writes the small valid files that the fuzzers start from: seeds.py COMMAND FOLDER."""

import subprocess
import sys
from pathlib import Path

import numpy as np

command, top = sys.argv[1], Path(sys.argv[2])
for reader in ["npy", "features", "model"]:
    (top / reader).mkdir(parents=True, exist_ok=True)

random = np.random.default_rng(0)
sets = {
    "descriptors": random.integers(0, 256, (48, 4), dtype=np.uint8),
    "offsets": np.arange(0, 49, 6),
    "positions": np.asfortranarray(random.uniform(0, 90, (48, 2))),
    "sizes": np.full((8, 2), 90, ">u2"),
    "channels": np.arange(48) % 2,
    "labels": np.array(["é", "b"] * 4),
    "groups": np.arange(8).astype("S"),
}
floats = sets | {"descriptors": sets["descriptors"].astype(">f2")}
for name, array in sets.items():
    np.save(top / "npy" / name, array)
np.savez(top / "features/bytes.npz", **sets)
np.savez_compressed(top / "features/floats.npz", **floats)


def run(*words):
    subprocess.run([command, *words], check=True, stdout=subprocess.DEVNULL)


run("extract", top / "features/bytes.npz", "-o", top / "features/own.npz")
for method in ["joint", "boosted", "contextual", "anomaly"]:
    for kind in ["bytes", "floats"]:
        data, model = top / f"features/{kind}.npz", top / f"model/{method}-{kind}"
        good = ["--good", "b"] if method == "anomaly" else []
        run("train", data, "--method", method, *good, "--effort", "fast", "-o", model)
