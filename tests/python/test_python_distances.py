"""relspace.distances and Gallery, against SciPy."""

import os
import pickle
import signal
import threading
import time
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import relspace
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist, directed_hausdorff

FORMULAS = {
    "mean": lambda a, b: cdist(a, b).min(axis=1).mean(),
    "max": lambda a, b: directed_hausdorff(a, b)[0],
    "chamfer": lambda a, b: cdist(a, b).min(axis=1).mean() + cdist(a, b).min(axis=0).mean(),
    "hausdorff": lambda a, b: max(directed_hausdorff(a, b)[0], directed_hausdorff(b, a)[0]),
    "maxsim": lambda a, b: (a @ b.T).max(axis=1).sum(),
}


def random_sets(seed, count, dimension=7, dtype=np.float32):
    rng = np.random.default_rng(seed)
    return [
        rng.uniform(0, 255, (rng.integers(1, 40), dimension)).astype(dtype) for _ in range(count)
    ]


def expected(a, b, reduce):
    return np.array([[FORMULAS[reduce](x.astype(float), y.astype(float)) for y in b] for x in a])


@pytest.mark.parametrize("reduce", FORMULAS)
@pytest.mark.parametrize("dtype", [np.uint8, np.float16, np.float32, np.float64, ">f4"])
def test_each_reduction_agrees_with_scipy(reduce, dtype):
    a, b = random_sets(0, 4, dtype=dtype), random_sets(1, 5, dtype=dtype)
    result = relspace.distances(a, b, reduce)
    assert result.dtype == np.float32
    assert_allclose(result, expected(a, b, reduce), rtol=1e-4)
    assert_allclose(relspace.distances(a, reduce=reduce), expected(a, a, reduce), rtol=1e-4)


def test_none_gives_each_descriptor_and_its_match():
    a, b = random_sets(2, 3), random_sets(3, 4)
    values, rows = relspace.distances(a, b, "none", indices=True)
    tables = [cdist(np.concatenate(a), one) for one in b]
    assert_allclose(values.T, [table.min(axis=1) for table in tables], rtol=1e-4)
    assert_array_equal(rows.T, [table.argmin(axis=1) for table in tables])


def test_padding_is_never_read():
    a, b = random_sets(4, 6), random_sets(5, 6)
    padded = np.full((2, 6, 40, 7), np.nan, np.float32)
    for side, sets in enumerate((a, b)):
        for i, one in enumerate(sets):
            padded[side, i, : len(one)] = one
    lengths = {"lengths_a": [len(x) for x in a], "lengths_b": np.array([len(y) for y in b])}
    result = relspace.distances(*padded, **lengths, paired=True, squared=True)
    squares = [cdist(x, y, "sqeuclidean").min(axis=1).mean() for x, y in zip(a, b, strict=True)]
    assert_allclose(result, squares, rtol=1e-4)


def test_every_layout_gives_the_same():
    batch = np.random.default_rng(6).normal(size=(3, 8, 10)).astype(np.float32)[:, ::2, ::2]
    plain = relspace.distances([one.copy() for one in batch])
    frozen = batch.copy()
    frozen.flags.writeable = False
    ragged = relspace.Ragged(batch.reshape(12, 5), [0, 4, 8, 12])
    for same in (batch, np.asfortranarray(batch), frozen, tuple(batch), ragged):
        assert_array_equal(relspace.distances(same), plain)


def test_arrays_lists_and_padded_sets_are_not_copied():
    batch = np.zeros((4, 5000, 64), np.float32)
    tracemalloc.start()
    relspace.distances(batch, batch[:1, :10])
    relspace.distances(batch[:1, :10], list(batch))
    relspace.distances(batch[:1, :10], batch, lengths_b=[5000, 10, 4000, 3000])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < batch.nbytes / 10


def test_a_gallery_serves_several_threads_and_owns_its_rows():
    b = np.random.default_rng(7).normal(size=(30, 9, 7)).astype(np.float32)
    queries = [random_sets(seed, 3) for seed in range(8)]
    tables = [expected(a, b, "maxsim") for a in queries]
    gallery = relspace.Gallery(b)
    b[:] = 0
    assert len(pickle.loads(pickle.dumps(gallery))) == 30
    with ThreadPoolExecutor(4) as threads:
        results = list(threads.map(lambda a: gallery.search(a, k=4, reduce="maxsim"), queries))
    for table, (values, numbers) in zip(tables, results, strict=True):
        assert_array_equal(numbers, np.argsort(-table)[:, :4])
        assert_allclose(values, -np.sort(-table)[:, :4], rtol=1e-4)


def test_an_empty_set_is_far_and_named():
    sets = [np.ones((2, 3), np.uint8), np.empty((0, 3))]
    with pytest.warns(relspace.InputWarning, match="1"):
        assert relspace.distances(sets).tolist() == [[0, np.inf], [np.inf, np.inf]]


GOOD = np.ones((2, 3), np.float32)


@pytest.mark.parametrize(
    ("b", "options", "message"),
    [
        ([GOOD, np.ones((2, 4))], {}, "b, set 1 has dimension 4"),
        ([GOOD, np.ones(3)], {}, r"b, set 1 has shape \(3,\)"),
        ([GOOD, GOOD.astype(complex)], {}, "b, set 1 has type complex"),
        ([GOOD.astype(int) * 2**60], {}, "b: .*the limit is"),
        ([GOOD, GOOD * np.nan], {}, r"b: NaN.*set 1"),
        ([np.ones((2, 4))], {}, "dimension"),
        (GOOD[0], {}, r"b has shape \(3,\)"),
        ([np.ma.masked_equal(GOOD, 1)], {}, "b, set 0 has masked"),
        ([GOOD, GOOD * [[1], [0]]], {"metric": "cosine"}, "b: row 1 of set 1 is all zeros"),
        ([GOOD], {"metric": "hamming"}, "needs rows of uint8"),
        ([GOOD], {"metric": "manhattan"}, "manhattan"),
        ([GOOD], {"reduce": "none", "neighbors": 65}, "from 1 to 64"),
        ([GOOD], {"neighbors": 2}, "needs reduce none"),
        (GOOD[None], {"mask_b": [[1, 2]]}, "mask_b must hold"),
        (GOOD[None], {"mask_b": [[True]]}, r"mask_b has shape \(1, 1\)"),
        ("text", {}, "b must be"),
        (GOOD[None], {"lengths_b": [3]}, "lengths_b gives set 0 3 rows"),
        (relspace.Ragged(GOOD, [0, 5]), {}, "b: offsets end at 5"),
        ([GOOD, GOOD], {"paired": True}, "paired"),
        ([GOOD], {"reduce": "median"}, "median"),
    ],
)
def test_errors_name_the_argument_and_the_set(b, options, message):
    with pytest.raises((relspace.Error, TypeError), match=message):
        relspace.distances([GOOD], b, **options)


def test_ctrl_c_stops_a_long_call():
    """The timer's thread runs only if the call has released the GIL."""
    sets = np.random.default_rng(8).random((4000, 500, 16), np.float32)
    threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT)).start()
    start = time.process_time()
    with pytest.raises(KeyboardInterrupt):
        relspace.distances(sets, threads=1)
    assert time.process_time() - start < 60  # Left alone, it would run for many minutes.


def test_tensors():
    import torch

    a = [torch.from_numpy(one).bfloat16() for one in random_sets(9, 3)]
    widened = [one.float().numpy() for one in a]
    result = relspace.distances(a, reduce="chamfer")
    assert isinstance(result, torch.Tensor)
    assert_allclose(result, expected(widened, widened, "chamfer"), rtol=1e-4)
    padded = torch.nn.utils.rnn.pad_sequence(a, batch_first=True)
    lengths = torch.tensor([len(one) for one in a])
    assert_array_equal(relspace.distances(padded, reduce="chamfer", lengths_a=lengths), result)
    assert relspace.Gallery(a).search(a, k=1)[1].tolist() == [[0], [1], [2]]


def test_timings_collect_the_calls_within_their_block():
    sets = [np.ones((2, 3), np.float32)]
    gallery = relspace.Gallery(sets, device="reference")
    with relspace.timings() as stages:
        relspace.distances(sets, device="reference")
        gallery.search(sets)
    kept = [dict(stage) for stage in stages]
    assert [s["device"] for s in kept if s["stage"] == "distances"] == ["reference"]
    assert all(stage["cpu_seconds"] >= 0 for stage in kept)
    relspace.distances(sets)
    assert stages == kept


def test_quantising_gives_its_bound_and_spares_outliers():
    a, b = np.random.default_rng(0).standard_normal((2, 12, 30, 16), np.float32)
    exact = np.array([[FORMULAS["mean"](x, y) for y in b] for x in a])
    values, bound = relspace.distances(a, b, quantize=True, return_error_bound=True)
    assert 1e-4 < np.abs(values - exact).max() <= bound < 0.2
    gallery = relspace.Gallery(b, quantize=True)
    assert 0 < gallery.search(b, return_error_bound=True)[2] < 0.2

    b[7, 2, 1] = 9999
    outlier = r"9999 \(set 7, row 2, dimension 1\)"
    with pytest.raises(relspace.Error, match=outlier):
        gallery.search(b)
    with pytest.warns(relspace.InputWarning, match=outlier):
        _, nearest, bound = relspace.Gallery(b, quantize=True).search(a, 1, return_error_bound=True)
    expected = [np.argmin([FORMULAS["mean"](x, y) for y in b]) for x in a]
    assert nearest[:, 0].tolist() == expected and bound == 0
