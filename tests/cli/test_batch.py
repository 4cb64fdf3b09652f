"""However a job is cut up, limited or interrupted, it writes the same bytes."""

import json
import os
import random
import shutil
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

SCRIPTS = Path(__file__).parents[2] / "scripts"
SMALL = "--pixels", 5000
CONTEXTUAL = "--method", "contextual"


def draw(path, seed):
    path.parent.mkdir(parents=True, exist_ok=True)
    blobs = np.random.default_rng(seed).integers(0, 256, (8, 8 + seed % 2 * 8, 3), dtype=np.uint8)
    Image.fromarray(blobs).resize((80, 60), Image.BICUBIC).save(path)


@pytest.fixture(scope="module")
def inputs(relspace, write_sets, tmp_path_factory):
    top = tmp_path_factory.mktemp("inputs")
    for seed in range(8):
        draw(top / f"photos/{'ab'[seed % 2]}/{seed}.bmp", seed)
    Image.new("L", (80, 60)).save(top / "photos/a/blank.png")
    generator = np.random.default_rng(0)
    sets = [generator.random((n, 24), np.float32) for n in generator.integers(5, 60, 11)]
    positions = generator.random((sum(map(len, sets)), 2))
    write_sets(top / "floats.npz", sets, positions=positions, labels=np.arange(11) % 2)
    relspace("train", top / "photos", *SMALL, "--method", "boosted", "-o", top / "model")
    relspace("train", top / "floats.npz", *CONTEXTUAL, "-o", top / "trees")
    return top


# Words after the command's name, and the output's ending.
JOBS = {
    "extract": (["extract", "photos", *SMALL, "--augment", "flips", "--method", "boosted"], "npz"),
    "predict": (["predict", "model", "photos/b", "photos/b/1.bmp", "--top", 2], "csv"),
    "predict-json": (["predict", "model", "photos/b", "--json"], "json"),
    "context": (["extract", "floats.npz", "--context", "pcd", "--model", "trees"], "npz"),
    "chamfer": (["distances", "floats.npz", "--reduce", "chamfer"], "npy"),
    "none": (["distances", "floats.npz", "--reduce", "none", "--quantize"], "npy"),
    "paired": (["distances", "floats.npz", "--reduce", "maxsim", "--paired"], "npy"),
    "kernel": (["kernel", "floats.npz", "--model", "trees"], "npy"),
    "libsvm": (["kernel", "floats.npz", "--model", "trees", "--test", "floats.npz"], "txt"),
}
WHOLE_JOBS = {
    "train-boosted": (["train", "photos", *SMALL, "--method", "boosted"], "model"),
    "train-joint": (["train", "photos", *SMALL, "--effort", "fast"], "model"),
    "train-contextual": (["train", "floats.npz", *CONTEXTUAL], "model"),
}


@pytest.fixture
def output_of(relspace, inputs, tmp_path):
    def run(job, *options, name="out"):
        words, ending = (JOBS | WHOLE_JOBS)[job]
        path = tmp_path / f"{name}.{ending}"
        relspace(*words, *options, "-o", path, cwd=inputs)
        return path

    return run


@pytest.mark.parametrize("job", JOBS | WHOLE_JOBS)
def test_limits_and_work_dir_change_no_byte(output_of, tmp_path, job):
    whole = output_of(job).read_bytes()
    assert output_of(job, "--threads", 1, "--memory", "4M").read_bytes() == whole
    for _ in range(2):
        assert output_of(job, "--work-dir", tmp_path / "work").read_bytes() == whole


@pytest.mark.parametrize(
    ("job", "count"),
    [*((job, 3) for job in JOBS), ("extract", 10), ("predict-json", 6), ("chamfer", 12)],
)
def test_merged_shards_are_the_whole(relspace, output_of, tmp_path, job, count):
    shards = [output_of(job, "--shard", f"{i}/{count}", name=i) for i in reversed(range(count))]
    relspace("merge", *shards, "-o", tmp_path / "merged")
    assert (tmp_path / "merged").read_bytes() == output_of(job).read_bytes()


def test_shards_open_as_what_they_are(output_of):
    assert len(np.load(output_of("extract", "--shard", "0/9"))["names"]) > 1
    assert len(json.loads(output_of("predict-json", "--shard", "0/2").read_text())["rows"]) == 2


def test_indices_are_shards_of_their_own(relspace, inputs, tmp_path):
    def run(*words, **options):
        return relspace(*words, cwd=tmp_path, **options)

    top = "distances", inputs / "floats.npz", "--top", 3
    run(*top, "-o", "values", "--indices", "indices")
    for i in range(2):
        run(*top, "--shard", f"{i}/2", "-o", f"v{i}", "--indices", f"i{i}")
    np.testing.assert_array_equal(np.load(tmp_path / "v1"), np.load(tmp_path / "values")[5:])
    run("merge", "i0", "i1", "-o", "merged")
    assert (tmp_path / "merged").read_bytes() == (tmp_path / "indices").read_bytes()
    assert "different jobs" in run("merge", "v0", "i1", "-o", "mixed", status=1).stderr


def test_a_sharded_kernel_needs_a_model(relspace, inputs, tmp_path):
    words = "kernel", inputs / "floats.npz", "--shard", "0/2", "-o", tmp_path / "k.npy"
    assert "--model" in relspace(*words, status=2).stderr


def test_a_shard_may_hold_only_skipped_files(relspace, tmp_path):
    draw(tmp_path / "photos/1.png", 1)
    (tmp_path / "photos/2.png").write_text("broken")
    extract = "extract", "photos", *SMALL, "--method", "boosted", "--skip-unreadable"
    for i in range(2):
        relspace(*extract, "--shard", f"{i}/2", "-o", i, cwd=tmp_path)
    relspace("merge", 0, 1, "-o", "merged", cwd=tmp_path)
    assert "2.png" in relspace(*extract, "-o", "whole", cwd=tmp_path).stderr
    assert (tmp_path / "merged").read_bytes() == (tmp_path / "whole").read_bytes()


def test_merge_refuses_what_is_not_one_whole_job(relspace, inputs, tmp_path):
    shutil.copytree(inputs / "photos/b", tmp_path / "photos")

    def shard(name, part, *options):
        words = "extract", "photos", *SMALL, "--method", "boosted", *options
        relspace(*words, "--shard", part, "-o", name, cwd=tmp_path)

    def refusal(*names):
        return relspace("merge", *names, "-o", "out", status=1, cwd=tmp_path).stderr

    shard("a", "0/2")
    shard("b", "1/2")
    shard("third", "1/3")
    shard("flipped", "1/2", "--augment", "flips")
    draw(tmp_path / "photos/1.bmp", 99)
    shard("changed", "1/2")
    (tmp_path / "cut").write_bytes((tmp_path / "b").read_bytes()[:-5])
    assert "missing: 1" in refusal("a")
    assert "repeated" in refusal("a", "b", "a")
    assert "third is one of 3" in refusal("a", "third")
    assert "different jobs" in refusal("a", "flipped")
    assert "different jobs" in refusal("a", "changed")
    assert "cut: " in refusal("a", "cut")
    assert "not written with --shard" in refusal(inputs / "floats.npz")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("command", ["extract", "predict"])
def test_shards_know_every_byte_of_every_image(relspace, inputs, tmp_path, command):
    photos = shutil.copytree(inputs / "photos/b", tmp_path / "photos")
    words = ["predict", inputs / "model"] if command == "predict" else ["extract", *SMALL]

    def merges(status):
        relspace(*words, photos, "--shard", "1/2", "-o", tmp_path / "second")
        relspace("merge", "first", "second", "-o", "all", cwd=tmp_path, status=status)

    relspace(*words, photos, "--shard", "0/2", "-o", tmp_path / "first")
    photos = shutil.copytree(photos, tmp_path / "copy", copy_function=shutil.copy)
    merges(0)
    old = (edited := photos / "1.bmp").stat()
    content = bytearray(edited.read_bytes())
    content[200] ^= 1
    edited.write_bytes(content)
    os.utime(edited, ns=(old.st_atime_ns, old.st_mtime_ns))
    merges(1)


def test_a_work_folder_keeps_the_hashes_of_unchanged_files(relspace, shared, tmp_path):
    photos = sorted((shared / "caltech101/watch").iterdir())[:3]
    outputs = []
    for options in ([], ["--work-dir", tmp_path], ["--work-dir", tmp_path]):
        relspace("extract", *photos, *SMALL, "--shard", "0/3", "-o", tmp_path / "out", *options)
        outputs.append((tmp_path / "out").read_bytes())
    assert len(set(outputs)) == 1
    assert sum(path.is_file() for path in tmp_path.glob("*-digests/*/*")) == 3


@pytest.mark.parametrize("shard", ["2/2", "1", "-1/2", "0/0", "0/2x", "/2", "0/"])
def test_a_wrong_shard_is_a_wrong_call(relspace, inputs, tmp_path, shard):
    relspace("extract", inputs / "photos", f"--shard={shard}", "-o", tmp_path / "f", status=2)


def test_work_dir_serves_only_what_is_unchanged(relspace, inputs, tmp_path):
    shutil.copytree(inputs / "photos/b", tmp_path / "photos")

    def newly_kept(*options):
        def pieces():
            files = [path for path in (tmp_path / "work").rglob("*") if path.is_file()]
            return {(path, path.stat().st_ino) for path in files}

        before = pieces()
        words = "extract", "photos", *SMALL, "--method", "boosted", *options
        relspace(*words, "--work-dir", "work", "-o", "kept", cwd=tmp_path)
        relspace(*words, "-o", "fresh", cwd=tmp_path)
        assert (tmp_path / "kept").read_bytes() == (tmp_path / "fresh").read_bytes()
        return [path for path, _ in pieces() - before]

    first = newly_kept()
    assert len(first) == 4
    draw(tmp_path / "photos/0.bmp", 50)
    assert len(newly_kept()) == 1

    changed = tmp_path / "photos/1.bmp"
    old = changed.stat()
    draw(changed, 51)
    os.utime(changed, ns=(old.st_atime_ns, old.st_mtime_ns))
    assert changed.stat().st_size == old.st_size
    assert len(newly_kept()) == 1
    assert len(newly_kept("--set", "keypoints=50")) == 5

    for number, piece in enumerate(first):
        content = piece.read_bytes()
        piece.write_bytes(content[:-40] if number % 2 else content[:99] + b"rot" + content[102:])
    assert len(newly_kept()) == 3


def test_evaluate_resumes_at_its_split(relspace, inputs, tmp_path):
    def evaluate(*options):
        words = "evaluate", inputs / "floats.npz", "--method", "boosted", *options
        return relspace(*words, "--predictions", "/dev/stdout").stdout

    whole = evaluate()
    assert evaluate("--work-dir", tmp_path) == whole
    splits = list(tmp_path.glob("*-splits/*/*"))
    assert len(splits) == 5
    kept = splits[1].stat().st_ino
    splits[0].unlink()
    assert evaluate("--work-dir", tmp_path) == whole
    assert splits[0].exists() and splits[1].stat().st_ino == kept
    other = "--set", "dimensions=2"
    assert evaluate(*other, "--work-dir", tmp_path) == evaluate(*other) != whole


@pytest.mark.parametrize("kills", [2, pytest.param(10, marks=pytest.mark.full)])
@pytest.mark.parametrize("job", ["extract", "train-boosted", "kernel", "chamfer"])
def test_a_killed_job_leaves_the_old_output_and_resumes(
    relspace, inputs, output_of, tmp_path, job, kills
):
    start = time.monotonic()
    output = output_of(job)
    seconds = time.monotonic() - start
    whole = output.read_bytes()
    moments = random.Random(0)
    for work in [tmp_path / f"work-{kill}" for kill in range(kills)]:
        output.write_bytes(b"old")
        words = relspace.path, *(JOBS | WHOLE_JOBS)[job][0], "--work-dir", work, "-o", output
        with subprocess.Popen(list(map(str, words)), cwd=inputs) as process:
            time.sleep(moments.uniform(0.2, 1) * seconds)
            process.kill()
        assert output.read_bytes() in [b"old", whole]
        assert output_of(job, "--work-dir", work).read_bytes() == whole


@pytest.mark.full
def test_slurm_runs_the_shards_and_merges_them(relspace, inputs, output_of, tmp_path):
    script = """
        "$0" --wait 3 "$1/my features.npz" extract photos --pixels 5000 --method boosted \\
            --augment flips
        "$0" --wait 2 "$1/top.npy" distances floats.npz --top 3 --indices "$1/indices.npy"
    """
    subprocess.run(
        [SCRIPTS / "with-slurm", "sh", "-ec", script, SCRIPTS / "sbatch-shards", tmp_path],
        env=os.environ | {"RELSPACE": str(relspace.path)},
        cwd=inputs,
        timeout=300,
        check=True,
    )
    assert (tmp_path / "my features.npz").read_bytes() == output_of("extract").read_bytes()
    top = "distances", inputs / "floats.npz", "--top", 3
    relspace(*top, "-o", tmp_path / "values", "--indices", tmp_path / "indices")
    assert (tmp_path / "top.npy").read_bytes() == (tmp_path / "values").read_bytes()
    assert (tmp_path / "indices.npy").read_bytes() == (tmp_path / "indices").read_bytes()


@pytest.mark.full
def test_the_fuzzers_find_nothing():
    subprocess.run([SCRIPTS / "fuzz", "60"], check=True)


def peak_mebibytes(*words):
    """From a small parent of its own, since a child's peak starts at its parent's size."""
    program = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True);"
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    printed = subprocess.check_output([sys.executable, "-c", program, *map(str, words)])
    return int(printed.split()[-1]) / 1024


def test_many_sets_train_within_the_memory_or_are_refused_at_once(relspace, tmp_path):
    def write(name, count):
        labels = np.arange(count) % 2
        rows = np.random.default_rng(0).normal(np.repeat(labels, 2)[:, None], 1, (2 * count, 4))
        offsets = 2 * np.arange(count + 1)
        np.savez(tmp_path / name, descriptors=np.float32(rows), offsets=offsets, labels=labels)
        return tmp_path / name

    few, many = write("few.npz", 8), write("many.npz", 40_000)
    options = "-o", tmp_path / "model", "--threads", 2, "--effort", "fast"
    assert "MiB of memory" in relspace("train", many, *options, "--memory", "64M", status=1).stderr
    options += "--memory", "128M", "--set", "anchors=64"
    least = peak_mebibytes(relspace.path, "train", few, *options)
    # A square matrix of the default landmarks would take 72 MiB, and the solver needs three.
    assert peak_mebibytes(relspace.path, "train", write("some.npz", 3100), *options) < least + 128
    # The kernel of sets by landmarks alone would take 156 MiB.
    options += "--set", "landmarks=1024"
    assert peak_mebibytes(relspace.path, "train", many, *options) < least + 128


def test_a_mapped_file_is_not_kept_in_memory(relspace, write_sets, tmp_path):
    one = np.random.default_rng(0).random((500, 128), dtype=np.float32)
    small, large = write_sets(tmp_path / "small.npz", [one[:4]]), tmp_path / "large.npz"
    write_sets(large, [one] * 800)  # 195 MiB
    options = "-o", tmp_path / "d.npy", "--memory", "64M", "--device", "cpu", "--threads", 2
    least = peak_mebibytes(relspace.path, "distances", small, *options)
    for files in (small, large), (large, small, "--shard", "0/2"):
        assert peak_mebibytes(relspace.path, "distances", *files, *options) < least + 64


def test_a_setting_is_its_value_however_it_is_typed(relspace, inputs, tmp_path):
    def run(*words, **options):
        return relspace(*words, cwd=tmp_path, **options)

    extract = "extract", inputs / "photos", "--effort", "fast"
    run(*extract, *SMALL, "--set", "bins=5,9,13", "--shard", "0/2", "-o", "0")
    run(*extract, "--pixels", "5e3", "--set", "bins=5.0,9,26/2", "--shard", "1/2", "-o", "1")
    run("merge", "0", "1", "-o", "f.npz")
    run("train", "f.npz", "--set", "bins=5.0,9.0,13.0", *SMALL, "--set", "pixels=5000.0", "-o", "m")
    run("evaluate", "f.npz", "--model", "m", "--set", "bins=5.0,9,13")
    assert (
        "made with" in run("train", "f.npz", "--set", "bins=5.5,9,13", "-o", "m", status=2).stderr
    )
    assert "ascending" in run(*extract, "--set", "bins=9,5,13", "-o", "x", status=2).stderr


def test_other_threads_resume_from_the_same_pieces(output_of, tmp_path):
    def pieces_after(*options):
        output_of("train-joint", "--work-dir", tmp_path / "work", *options)
        return {(path, path.stat().st_ino) for path in tmp_path.glob("work/*/*/*")}

    first = pieces_after("--threads", 1)
    assert any("vectors" in str(path) for path, _ in first)
    assert pieces_after("--threads", 2) == first


def test_augmented_copies_get_no_label(relspace, inputs, output_of, tmp_path):
    words = inputs / "model", output_of("extract")
    names = sorted(f"{path.parent.name}/{path.name}" for path in inputs.glob("photos/*/*"))
    for command in [["predict"], ["explain", "-o", tmp_path / "why.html"]]:
        rows = relspace.json(*command, *words, status=1)  # One image is blank.
        assert sorted(row["name"] for row in rows) == names
