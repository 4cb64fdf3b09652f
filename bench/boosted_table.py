#!/usr/bin/env python3
"""The experiments of "Boosting Relative Spaces" (Ouyang et al., 2008), beside relspace's results.

table: the paper's Table 1, and the CPU time of each whole job.
model: one of its splits by train and predict, and the same by evaluate --model.
summary: how often 8 images out of a mix of three kinds show all three.
"""

import argparse
import csv
import io
import os
import sys
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np
from harness import ONE_THREAD, run

TOP = Path(__file__).resolve().parent.parent
PRINTED = {
    "airplanes": 94.75,
    "watch": 93.00,
    "Leopards": 92.25,
    "Motorbikes": 97.00,
    "Faces": 98.00,
    "ketch": 93.25,
    "car_side": 96.25,
    "BACKGROUND_Google": 71.75,
}
MIX = {"watch": 40, "Leopards": 12, "ketch": 8}
DRAWS = 20


def table(args: argparse.Namespace, _: Path) -> None:
    columns = {"printed": [*PRINTED.values(), np.mean(list(PRINTED.values()))]}
    seconds = {}
    for preset in ("paper", "default"):
        done = run(
            *(args.command, "evaluate", args.data, "--method", "boosted", "--json"),
            *("--train-per-class", 60, "--test-per-class", 40, "--runs", 10),
            *("--classes", ",".join(PRINTED), "--preset", preset, "--seed", args.seed),
        )
        result, seconds[preset] = done.json(), done.seconds
        recalls = [result["per_class"][name]["recall"] for name in PRINTED]
        columns[preset] = [100 * share for share in [*recalls, result["accuracy"]]]
    print(f"{'':18}" + "".join(f"{title:>9}" for title in columns))
    for row, name in enumerate([*PRINTED, "average"]):
        print(f"{name:18}" + "".join(f"{column[row]:9.2f}" for column in columns.values()))
    print(f"{'CPU seconds':27}" + "".join(f"{value:9.1f}" for value in seconds.values()))

    if args.reference:
        # Without these, OpenBLAS picks its best kernel.
        for name in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):
            os.environ.pop(name, None)
        output, theirs, _wall, _peak = run(
            sys.executable, args.reference, args.data, env=ONE_THREAD
        )
        print(f"{'times as fast':27}" + "".join(f"{theirs / s:9.1f}" for s in seconds.values()))
        print(f"\n{args.reference.name}, in {theirs:.0f} CPU seconds:\n{output}", end="")


def model(args: argparse.Namespace, scratch: Path) -> None:
    random = np.random.default_rng(args.seed)
    for name in PRINTED:
        files = sorted((args.data.resolve() / name).glob("*.jpg"))
        for place, i in enumerate(random.permutation(len(files))[:100]):
            folder = scratch / ("train" if place < 60 else "test") / name
            folder.mkdir(parents=True, exist_ok=True)
            (folder / files[i].name).symlink_to(files[i])
    saved, test = scratch / "model", scratch / "test"
    output, training, *_ = run(
        args.command, "train", scratch / "train", "--method", "boosted", "-o", saved
    )
    print(output, end="")
    output, predicting, *_ = run(args.command, "predict", saved, test)
    rows = list(csv.DictReader(io.StringIO(output)))
    counts = Counter((Path(row["name"]).parent.name, row["label"]) for row in rows)
    result = run(args.command, "evaluate", test, "--model", saved, "--json").json()
    confusion = [
        [counts[truth, label] for label in result["classes"]] for truth in result["classes"]
    ]
    print(f"train: {training:.1f} CPU seconds, {saved.stat().st_size / 1e6:.0f} MB")
    print(f"predict: {1000 * predicting / len(rows):.0f} CPU milliseconds an image")
    print(f"right: {100 * np.trace(confusion) / len(rows):.2f}%")
    print("evaluate --model counts the same:", confusion == result["confusion"])


def summary(args: argparse.Namespace, scratch: Path) -> None:
    everything, mixed = scratch / "all.npz", scratch / "mixed.npz"
    run(
        *(args.command, "extract", args.data, "--method", "boosted"),
        *("--classes", ",".join(MIX), "-o", everything),
    )
    features = dict(np.load(everything))
    sets = np.split(features["descriptors"], features["offsets"][1:-1])
    labels = features["labels"].astype(str)
    random = np.random.default_rng(args.seed)
    covered = 0
    for _ in range(DRAWS):
        parts = [random.permutation(np.flatnonzero(labels == kind))[:n] for kind, n in MIX.items()]
        drawn = random.permutation(np.concatenate(parts))
        offsets = np.cumsum([0, *(len(sets[i]) for i in drawn)])
        np.savez(mixed, descriptors=np.concatenate([sets[i] for i in drawn]), offsets=offsets)
        chosen = [int(name) for name in run(args.command, "summarize", mixed).output.split()]
        covered += set(labels[drawn[chosen]]) == set(MIX)
    print(f"The summary showed all three kinds in {covered} of {DRAWS} draws.")


def main() -> None:
    experiments = {"table": table, "model": model, "summary": summary}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path, help="Caltech 101's folder of classes")
    parser.add_argument("--only", choices=experiments)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--command", type=Path, default=TOP / "build/release/bin/relspace")
    parser.add_argument("--reference", type=Path, help="a Python program for Table 1, to time")
    args = parser.parse_args()
    for name in [args.only] if args.only else experiments:
        with tempfile.TemporaryDirectory() as scratch:
            experiments[name](args, Path(scratch))
        print(flush=True)


if __name__ == "__main__":
    main()
