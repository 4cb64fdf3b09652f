"""The distances command, against SciPy and NumPy."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist, directed_hausdorff

REDUCTIONS = ["none", "mean", "max", "chamfer", "hausdorff", "maxsim"]


def entry(a, b, reduce, squared):
    if len(a) == 0 or len(b) == 0:
        return -np.inf if reduce == "maxsim" else np.inf
    a, b = a.astype(float), b.astype(float)
    if reduce == "maxsim":
        return (a @ b.T).max(axis=1).sum()
    if reduce in ("max", "hausdorff"):
        back = directed_hausdorff(b, a)[0] if reduce == "hausdorff" else 0
        return max(directed_hausdorff(a, b)[0], back) ** (2 if squared else 1)
    pairs = cdist(a, b, "sqeuclidean" if squared else "euclidean")
    return pairs.min(axis=1).mean() + (pairs.min(axis=0).mean() if reduce == "chamfer" else 0)


def expected(a, b, reduce, squared=False):
    if reduce == "none":
        return expected([row[None] for s in a for row in s], b, "mean", squared)
    return np.array([[entry(x, y, reduce, squared) for y in b] for x in a])


def assert_close(got, want, reduce="mean"):
    assert got.dtype == np.float32 and got.shape == want.shape
    cancelling = 1e-6 * np.abs(want[np.isfinite(want)]).max() if reduce == "maxsim" else 0
    np.testing.assert_allclose(got, want, rtol=1e-4, atol=cancelling)


def draw(seed, sizes, dimension=40, dtype="float32"):
    random = np.random.default_rng(seed)
    low = 0 if dtype == "uint8" else -255
    return [random.uniform(low, 256, (size, dimension)).astype(dtype) for size in sizes]


@pytest.fixture
def table(relspace, write_sets, tmp_path):
    """table(a, b, *options) runs the command on lists of arrays; b may be None."""

    def run(a, b, *options, indices=False):
        files = [write_sets(tmp_path / f"{i}.npz", s) for i, s in enumerate([a, b]) if s]
        wanted = ["--indices", tmp_path / "i.npy"] if indices else []
        relspace("distances", *files, "-o", tmp_path / "d.npy", *options, *wanted)
        values = np.load(tmp_path / "d.npy")
        return (values, np.load(tmp_path / "i.npy")) if indices else values

    return run


@pytest.mark.parametrize("reduce", REDUCTIONS)
@pytest.mark.parametrize(
    "types", ["uint8 uint8", "float32 float32", "float16 float16", "uint8 float16", "float64 uint8"]
)
def test_each_reduction_on_ragged_sets(table, reduce, types):
    first, second = types.split()
    a, b = draw(1, [5, 0, 33, 1], dtype=first), draw(2, [17, 70, 0], dtype=second)
    assert_close(table(a, b, "--reduce", reduce), expected(a, b, reduce), reduce)


@pytest.mark.parametrize("reduce", REDUCTIONS[:-1])
@pytest.mark.parametrize("dimension", [2, 1024])
def test_squared(table, reduce, dimension):
    a, b = draw(3, [9, 20], dimension), draw(4, [30, 2], dimension)
    assert_close(table(a, b, "--reduce", reduce, "--squared"), expected(a, b, reduce, True))


@pytest.mark.parametrize("reduce", REDUCTIONS)
def test_paired_is_the_diagonal(table, reduce):
    a, b = draw(5, [5, 0, 33, 4]), draw(6, [17, 70, 3, 0])
    want = np.concatenate([expected([x], [y], reduce).ravel() for x, y in zip(a, b, strict=True)])
    for memory in ["1G", "100"]:
        assert_close(table(a, b, "--reduce", reduce, "--paired", "--memory", memory), want, reduce)


def test_indices_name_the_first_nearest_row(table):
    a, b = ([s // 64 for s in draw(seed, [40, 0, 90], 3, "uint8")] for seed in (7, 8))
    _, indices = table(a, b, "--reduce", "none", indices=True)
    rows = np.concatenate(a)
    want = [cdist(rows, s).argmin(axis=1) if len(s) else np.full(len(rows), -1) for s in b]
    assert indices.dtype == np.int32 and (indices == np.transpose(want)).all()


@pytest.mark.parametrize("reduce", REDUCTIONS[1:])
@pytest.mark.parametrize("k", [3, 45])
def test_top_is_the_start_of_the_sorted_table(table, reduce, k):
    sets = draw(9, [0, *range(40, 80, 2)], 8) * 2  # Each set twice, for ties.
    sign = -1 if reduce == "maxsim" else 1
    full = np.pad(
        sign * table(sets, None, "--reduce", reduce), [(0, 0), (0, 3)], constant_values=np.inf
    )
    order = np.argsort(full, axis=1, kind="stable")[:, :k]
    best = np.take_along_axis(full, order, axis=1)
    for memory in ["1G", "20K"]:
        options = ["--reduce", reduce, "--top", k, "--memory", memory]
        values, numbers = table(sets, None, *options, indices=True)
        assert (sign * values == best).all()
        assert (numbers == np.where(np.isfinite(best), order, -1)).all()


@pytest.mark.parametrize("reduce", REDUCTIONS)
@pytest.mark.parametrize("dtype", ["uint8", "float32"])
def test_bytes_are_the_same_however_the_work_is_cut(table, reduce, dtype):
    sets = draw(10, [0, 700, *range(0, 150, 7), 0], dtype=dtype)
    whole = table(sets, sets, "--reduce", reduce).tobytes()
    for options in [[], ["--threads", 1], ["--memory", "30K"]]:
        assert table(sets, None, "--reduce", reduce, *options).tobytes() == whole


def test_quantising_stays_within_the_bound_that_it_reports(relspace, write_sets, tmp_path):
    a, b = draw(11, [50, 20]), [s + np.float32(100) for s in draw(12, [60, 0])]
    files = write_sets(tmp_path / "a.npz", a), write_sets(tmp_path / "b.npz", b)
    out = tmp_path / "d.npy"
    report = relspace.json("distances", *files, "-o", out, "--reduce", "none", "--quantize")
    errors = np.abs(np.load(out)[:, 0] - expected(a, b, "none")[:, 0])
    half_a_step = 611 / 255 / 2
    assert 0.01 < errors.max() <= report["error_bound"] <= 2 * half_a_step * 40**0.5
    assert np.isposinf(np.load(out)[:, 1]).all()
    relspace("distances", *files, "-o", out, "--reduce", "chamfer", "--squared", "--quantize")
    np.testing.assert_allclose(np.load(out), expected(a, b, "chamfer", True), rtol=2e-3)


@pytest.mark.parametrize(
    "options",
    [
        "--reduce median",
        "--reduce none --top 2",
        "--paired --top 2",
        "--indices i.npy --reverse-indices r.npy",
        "--reduce chamfer --indices i.npy --reverse-indices i.npy",
        "--neighbors 2",
        "--reduce none --neighbors 65",
        "--metric cosine --squared",
        "--metric hamming --reduce maxsim",
        "--reduce none --indices ./d.npy",
        "--reduce maxsim --squared",
        "--reduce maxsim --quantize",
    ],
)
def test_wrong_calls(relspace, write_sets, tmp_path, options):
    write_sets(tmp_path / "a.npz", draw(13, [3]))
    relspace("distances", "a.npz", "-o", "d.npy", *options.split(), status=2, cwd=tmp_path)
    assert not (tmp_path / "d.npy").exists()


def test_files_that_do_not_match_are_refused_by_name(relspace, write_sets, tmp_path):
    a = write_sets(tmp_path / "a.npz", draw(14, [3]))
    for sets, cause in [(draw(15, [3], 41), "dimension 41"), (draw(15, [3, 3]), "paired")]:
        b = write_sets(tmp_path / "b.npz", sets)
        error = relspace("distances", a, b, "--paired", "-o", tmp_path / "d.npy", status=1).stderr
        assert cause in error and "a.npz" in error and "b.npz" in error


REFUSED = {
    "nan": "NaN",
    "inf": "infinity",
    "offsets_decrease": "decrease",
    "offsets_end_early": "146",
    "offsets_missing": "offsets",
    "object_descriptors": "object",
    "object_labels": "object",
    "truncated": "zip",
    "dimension_0": "dimension 0",
}


@pytest.mark.parametrize("reduce", REDUCTIONS)
def test_every_awkward_feature_file(relspace, shared, tmp_path, reduce):
    files = sorted((shared / "inputs/features").glob("*.npz"))
    assert len(files) > len(REFUSED)
    for file in files:
        out = tmp_path / f"{file.stem}.npy"
        refused = file.stem in REFUSED
        done = relspace("distances", file, "-o", out, "--reduce", reduce, status=int(refused))
        if refused:
            assert file.name in done.stderr and REFUSED[file.stem] in done.stderr
            assert not out.exists()
            continue
        assert ("set 4 (empty)" in done.stderr) == (file.stem == "empty_set")
        with np.load(file) as arrays:
            sets = np.split(arrays["descriptors"], arrays["offsets"][1:-1].astype(int))
        assert_close(np.load(out), expected(sets, sets, reduce), reduce)


def outlier(rows):
    rows[3, 4, 5] = 9999


def modest_outlier(rows):
    rows[3, 4, 5] = -150


def distant_sets(rows):
    rows[:, :, 0] += 1000 * np.arange(len(rows))[:, None]


@pytest.mark.parametrize(
    ("spoil", "named"),
    [(outlier, "9999 (set 3, row 4, dimension 5)"), (modest_outlier, "-150 "), (distant_sets, "")],
)
def test_what_8_bits_cannot_tell_apart_stays_exact(relspace, write_sets, tmp_path, spoil, named):
    rows = np.random.default_rng(0).standard_normal((30, 20, 16), np.float32)
    spoil(rows)
    file, out = write_sets(tmp_path / "a.npz", rows), tmp_path / "d.npy"
    done = relspace("distances", file, "-o", out, "--reduce", "none", "--quantize")
    assert f"a.npz: the value {named}" in done.stderr
    np.testing.assert_allclose(np.load(out), expected(rows, rows, "none"), rtol=1e-4)


@pytest.mark.parametrize(
    "options",
    [
        "--reduce none --indices i.npy",
        "--reduce none --neighbors 3 --indices i.npy",
        "--reduce chamfer",
        "--reduce chamfer --indices i.npy --reverse-indices r.npy",
        "--reduce hausdorff --squared --top 2",
        "--reduce maxsim",
        "--reduce chamfer --paired",
    ],
)
@pytest.mark.parametrize(("element", "dimension"), [("u1", 2), ("f4", 3), ("f2", 40), ("f4", 40)])
def test_sets_larger_than_the_memory_change_no_byte(
    relspace, write_sets, tmp_path, options, element, dimension
):
    generator = np.random.default_rng(0)
    for name, sizes in [("a.npz", [30, 2403, 0, 9]), ("b.npz", [5, 2001, 1900, 0])]:
        sets = [(generator.random((n, dimension)) * 20).astype(element) for n in sizes]
        write_sets(tmp_path / name, sets)
    for files in [["a.npz", "b.npz"], ["b.npz"]]:
        outputs = []
        for memory in ["1G", "200K"]:
            words = "distances", *files, *options.split(), "--memory", memory, "-o", "d.npy"
            relspace(*words, cwd=tmp_path)
            outputs.append([path.read_bytes() for path in sorted(tmp_path.glob("*.npy"))])
        assert outputs[0] == outputs[1]


@pytest.mark.parametrize("memory", ["1G", "30K"])
def test_neighbors_under_each_metric(table, memory):
    a, b = draw(16, [300, 0, 9], 12, "uint8"), draw(17, [400, 2], 12, "uint8")
    for metric, scale, view in [("cosine", 1, np.asarray), ("hamming", 96, bits)]:
        options = "--reduce", "none", "--neighbors", 3, "--metric", metric, "--memory", memory
        values, rows = table(a, b, *options, indices=True)
        assert values.shape == rows.shape == (309, 2, 3)
        pairs = np.round(scale * cdist(view(np.concatenate(a)), view(b[0]), metric), 12)
        np.testing.assert_allclose(values[:, 0], np.sort(pairs)[:, :3], rtol=1e-4)
        assert (rows[:, 0] == np.argsort(pairs, kind="stable")[:, :3]).all()
        assert (rows[:, 1, 2] == -1).all() and np.isposinf(values[:, 1, 2]).all()


def bits(rows):
    return np.unpackbits(rows, axis=1)


@pytest.mark.parametrize("paired", [[], ["--paired"]])
def test_matches_of_both_directions_also_in_shards(relspace, write_sets, tmp_path, paired):
    a, b = draw(18, [5, 8, 3]), draw(19, [7, 2, 6])
    write_sets(tmp_path / "a.npz", a), write_sets(tmp_path / "b.npz", b)
    call = "distances", "a.npz", "b.npz", "--reduce", "chamfer", *paired
    for name, shard in [("", []), ("0", ["--shard", "0/2"]), ("1", ["--shard", "1/2"])]:
        outputs = f"-o d{name}.npy --indices i{name}.npy --reverse-indices r{name}.npy"
        relspace(*call, *outputs.split(), *shard, cwd=tmp_path)
    for name, queries, targets in [("i", a, b), ("r", b, a)]:
        want = [[cdist(x, y).argmin(axis=1) for y in targets] for x in queries]
        want = [row[i] if paired else np.transpose(row) for i, row in enumerate(want)]
        assert np.array_equal(np.load(tmp_path / f"{name}.npy"), np.concatenate(want))
        relspace("merge", f"{name}0.npy", f"{name}1.npy", "-o", "all.npy", cwd=tmp_path)
        assert (tmp_path / "all.npy").read_bytes() == (tmp_path / f"{name}.npy").read_bytes()


@pytest.mark.parametrize(
    ("dtype", "size"),
    [
        ("f4", 9),
        (">f8", 9),
        ("i1", 128),
        ("?", 2),
        ("u2", 200),
        ("i2", 100),
        ("i4", 2**20),
        ("i8", 2**40),
    ],
)
def test_a_plain_array_of_any_type_is_a_feature_file(relspace, tmp_path, dtype, size):
    low = 0 if dtype in ("?", "u2") else -size
    sets = np.random.default_rng(20).integers(low, size, (3, 6, 5)).astype(dtype)
    np.save(tmp_path / "a.npy", sets), np.save(tmp_path / "b.npy", sets[1])
    relspace("distances", "a.npy", "b.npy", "-o", "d.npy", cwd=tmp_path)
    assert_close(np.load(tmp_path / "d.npy"), expected(sets, sets[1:2], "mean"))
