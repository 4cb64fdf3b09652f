"""Neighbours, metrics, types and masks, against SciPy and OpenCV."""

import cv2
import ml_dtypes
import numpy as np
import pytest
import relspace
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

pytestmark = pytest.mark.filterwarnings("ignore::relspace.InputWarning")


def pairs(x, y, metric):
    if metric == "hamming":
        return np.unpackbits(x[:, None] ^ y[None], axis=2).sum(axis=2).astype(float)
    return cdist(x.astype(float), y.astype(float), metric)


def random_sets(rng, dimension, dtype):
    """Few different values, so that there are many ties; no row of zeros; an empty set."""
    values = [1, 2, 3, 120] if dtype == "uint8" else [-128, -1, 2, 3]
    sizes = rng.permutation([0, 1, *rng.integers(2, 90, 3)])
    return [rng.choice(values, (size, dimension)).astype(dtype) for size in sizes]


@pytest.mark.parametrize("seed", range(40))
def test_neighbors_agree_with_scipy(seed):
    rng = np.random.default_rng(seed)
    metric = ["euclidean", "cosine", "hamming", "euclidean"][seed % 4]
    types = rng.choice(["uint8", "int8", "float16", "float32", "float64"], 2)
    types = ["uint8"] * 2 if metric == "hamming" else types if seed % 3 else [types[0]] * 2
    dimension, k = rng.choice([2, 3, 17, 40, 130]), rng.choice([1, 2, 7, 64])
    a, b = (random_sets(rng, dimension, dtype) for dtype in types)
    values, rows = relspace.distances(a, b, "none", metric=metric, neighbors=k, indices=True)
    assert values.shape == rows.shape == (sum(map(len, a)), len(b), k)
    for j, target in enumerate(b):
        table = pairs(np.concatenate(a), target, metric)
        table = np.pad(table, [(0, 0), (0, k)], constant_values=np.inf)
        order = np.argsort(table, kind="stable")[:, :k]
        best = np.take_along_axis(table, order, 1)
        assert_allclose(values[:, j], best, rtol=1e-4, atol=1e-9)
        if metric == "cosine":  # Rounding decides between different rows at the same angle.
            assert_allclose(np.take_along_axis(table, rows[:, j], 1), best, rtol=1e-4, atol=1e-9)
        else:
            assert_array_equal(rows[:, j], np.where(np.isfinite(best), order, -1))
    own = relspace.distances(a, b, "none", metric=metric, neighbors=k, paired=True)
    sets = np.repeat(np.arange(len(a)), [len(one) for one in a])
    assert_array_equal(own, values[np.arange(len(sets)), sets])


@pytest.mark.parametrize(
    ("norm", "metric"), [(cv2.NORM_L2, "euclidean"), (cv2.NORM_HAMMING, "hamming")]
)
def test_the_two_nearest_agree_with_opencv(norm, metric):
    a, b = np.random.default_rng(0).integers(0, 256, (2, 700, 32), np.uint8)
    matches = cv2.BFMatcher(norm).knnMatch(a, b, k=2)
    values, rows = relspace.distances(a, b, "none", metric=metric, neighbors=2, indices=True)
    assert_allclose(values[:, 0], [[m.distance for m in two] for two in matches], rtol=1e-6)
    assert_array_equal(rows[:, 0], [[m.trainIdx for m in two] for two in matches])

    mutual = {(m.queryIdx, m.trainIdx) for m in cv2.BFMatcher(norm, crossCheck=True).match(a, b)}
    _, there, back = relspace.distances(a, b, "chamfer", metric=metric, paired=True, indices=True)
    assert {(i, j) for i, j in enumerate(there) if back[j] == i} == mutual


@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.int32])
def test_neighbors_in_a_kept_cloud_agree_with_a_tree(dtype):
    rng = np.random.default_rng(1)
    cloud, points = (rng.uniform(-1e4, 1e4, (size, 3)).astype(dtype) for size in (20_000, 300))
    values, rows = relspace.Gallery(cloud).distances(points, "none", neighbors=8, indices=True)
    expected, nearest = KDTree(cloud).query(points, 8)
    assert_allclose(values[:, 0], expected, rtol=1e-5)
    assert_array_equal(rows[:, 0], nearest)


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("reduce", ["mean", "max", "chamfer", "hausdorff", "maxsim"])
@pytest.mark.parametrize("alone", [False, True])
def test_every_reduction_gives_its_matches(reduce, metric, alone):
    rng = np.random.default_rng(2)
    a, b = ([rng.normal(size=(n, 40)) for n in sizes] for sizes in ([5, 20, 9], [30, 1]))
    b = a if alone else b

    def costs(x, y):
        if reduce == "maxsim":
            return cdist(x, y, "cosine") - 1 if metric == "cosine" else -x @ y.T
        return cdist(x, y, metric)

    def fold(x, y):
        least = costs(x, y).min(axis=1)
        return {"maxsim": -least.sum(), "max": least.max()}.get(reduce, least.mean())

    values, *matches = relspace.distances(a, b, reduce, metric=metric, indices=True)
    assert_array_equal(values, relspace.distances(a, b, reduce, metric=metric))
    if reduce in ("mean", "max", "maxsim"):
        assert_allclose(values, [[fold(x, y) for y in b] for x in a], rtol=1e-4, atol=1e-9)
    directions = [(a, b), (b, a)][: 2 if reduce in ("chamfer", "hausdorff") else 1]
    for rows, (queries, targets) in zip(matches, directions, strict=True):
        assert_array_equal(rows.T, [costs(np.concatenate(queries), y).argmin(1) for y in targets])


def test_cosine_keeps_its_precision_for_tiny_rows_and_small_angles():
    rows = np.array([[1, 0], [1, 1e-3], [3, 3e-3]])
    for scale in (1e-35, 1, 1e14):
        given = (scale * rows).astype(np.float32)
        values = relspace.distances(given[1:], given[:1], "none", metric="cosine")
        assert_allclose(values, 1 - 1 / np.hypot(1, 1e-3), rtol=1e-4)
        assert not relspace.distances(given, reduce="none", metric="cosine").any()


def bytes_at(squared_distance):
    """A row of uint8 at this squared distance from zero."""
    row = []
    while squared_distance:
        row.append(min(int(squared_distance**0.5), 255))
        squared_distance -= row[-1] ** 2
    return np.array([row + [0] * (400 - len(row))], np.uint8)


@pytest.mark.parametrize("reduce", ["mean", "max", "chamfer", "hausdorff"])
@pytest.mark.parametrize("squared", [False, True])
def test_top_ranks_on_the_exact_integers(reduce, squared):
    squares = 24_839_559 + np.array([1, 0, 3, 2, 0, -1])
    sets, zero = list(map(bytes_at, squares)), bytes_at(0)
    for k in (1, 3, 6):
        _, best = relspace.distances(zero, sets, reduce, squared=squared, top=k)
        assert_array_equal(best[0], np.argsort(squares, kind="stable")[:k])
        assert_array_equal(relspace.Gallery(sets).search(zero, k, reduce, squared=squared)[1], best)


@pytest.mark.parametrize("dtype", [np.uint8, np.int8])
def test_maxsim_ranks_on_the_exact_sums(dtype):
    query = np.full((41, 64), 127, dtype)
    query[:, 0] = [1] + [0] * 40
    documents = np.full((4, 1, 64), 127, dtype)
    documents[:, 0, 0] = [0, 1, 3, 2]  # The sums exceed 2^25, and differ by this much.
    assert relspace.distances(query, documents, "maxsim", top=4)[1].tolist() == [[2, 3, 1, 0]]


@pytest.mark.parametrize("paired", [False, True])
@pytest.mark.parametrize("gaps", [False, True])
def test_masked_rows_do_not_count_and_indices_name_the_given_rows(paired, gaps):
    rng = np.random.default_rng(3)
    a, b = rng.normal(size=(2, 4, 9, 5))
    masks = rng.random((2, 4, 9)) < 0.6 if gaps else np.arange(9) < rng.integers(1, 9, (2, 4, 1))
    a[~masks[0]] = b[~masks[1]] = np.nan
    values, *matches = relspace.distances(
        a, b, "chamfer", mask_a=masks[0], mask_b=masks[1].astype(int), paired=paired, indices=True
    )
    tables = [[np.nan_to_num(cdist(x, y), nan=np.inf) for y in b] for x in a]
    for i, j in zip(range(4), range(4), strict=True) if paired else np.ndindex(4, 4):
        there, back = tables[i][j][masks[0, i]], tables[i][j].T[masks[1, j]]
        entry = values[i] if paired else values[i, j]
        assert_allclose(entry, there.min(1).mean() + back.min(1).mean(), rtol=1e-4)
        for side, own, other, table in [(0, i, j, there), (1, j, i, back)]:
            rows = matches[side][masks[side].nonzero()[0] == own]
            assert_array_equal(rows if paired else rows[:, other], table.argmin(1))
    gallery = relspace.Gallery(b, mask_b=masks[1])
    found = gallery.distances(a, "chamfer", mask_a=masks[0], paired=paired, indices=True)
    assert_array_equal(found[0], values)
    assert_array_equal(found[2], matches[1])


@pytest.mark.parametrize(
    ("dtype", "low", "high"),
    [
        (bool, 0, 2),
        (np.int16, -100, 100),
        (np.uint16, 0, 60_000),
        (np.int32, 2**24, 2**24 + 9),
        (np.int64, -(2**45), 9 - 2**45),
        (ml_dtypes.bfloat16, -100, 100),
    ],
)
def test_other_types_lose_nothing(dtype, low, high):
    a, b = np.random.default_rng(4).integers(low, high, (2, 30, 3)).astype(dtype)
    expected = cdist(a.astype(float), b.astype(float)).min(axis=1)
    assert_allclose(relspace.distances(a, [b], "none")[:, 0], expected, rtol=1e-6)
    assert_allclose(relspace.distances(a, [b, b.astype(float)], "none")[:, 1], expected, rtol=1e-6)


def test_no_sets_give_a_table_without_columns():
    query = np.ones((4, 3), np.float32)
    assert relspace.distances(query, []).shape == (1, 0)
    assert relspace.distances([], query, "none", neighbors=2).shape == (0, 1, 2)
    values, numbers = relspace.distances(query, [], "maxsim", top=2)
    assert numbers.tolist() == [[-1, -1]] and np.isneginf(values).all()


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_a_long_list_gives_the_bits_of_one_array_and_names_a_late_fault(metric):
    rng = np.random.default_rng(5)
    documents = [rng.normal(size=(n, 64)).astype(np.float16) for n in rng.integers(0, 90, 400)]
    documents[300] = rng.normal(size=(9000, 64)).astype(np.float16)
    joined = relspace.Ragged(np.concatenate(documents), np.cumsum([0, *map(len, documents)]))
    for rows in (8, 2100):
        query = rng.normal(size=(rows, 64))
        listed = relspace.distances(query, documents, "maxsim", metric=metric)
        assert_array_equal(listed, relspace.distances(query, joined, "maxsim", metric=metric))
    documents[-1] = np.full((2, 64), np.nan, np.float16)
    with pytest.raises(relspace.Error, match=r"b: NaN .*\(set 399\)"):
        relspace.distances(query[:8], documents, metric=metric)
