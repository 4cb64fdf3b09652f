"""A Gallery answers as distances() does on the sets that it holds."""

import pickle
import threading

import numpy as np
import pytest
import relspace
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist

pytestmark = pytest.mark.filterwarnings("ignore::relspace.InputWarning")

FORMS = [
    {"reduce": "maxsim"},
    {"reduce": "maxsim", "metric": "cosine", "indices": True},
    {"reduce": "chamfer", "squared": True, "indices": True},
    {"reduce": "hausdorff"},
    {"reduce": "none", "neighbors": 3, "indices": True},
]


def draw(rng, count, dtype=np.float32):
    """Some are large enough to be kept packed, and some are empty."""
    sizes = rng.choice([0, 1, 5, 30, 200], count)
    return [rng.integers(1, 100, (size, 40)).astype(dtype) for size in sizes]


def assert_same(found, expected):
    for ours, theirs in zip(
        *(x if isinstance(x, tuple) else (x,) for x in (found, expected)), strict=True
    ):
        assert_array_equal(ours, theirs)


@pytest.mark.parametrize("seed", range(12))
def test_any_history_answers_as_a_fresh_search(seed, tmp_path):
    rng = np.random.default_rng(seed)
    dtype = [np.float32, np.float16, np.uint8][seed % 3]
    gallery, held, given = relspace.Gallery(), {}, 0
    for step in rng.choice(["add", "add", "remove", "load", "map", "pickle"], 25):
        if step == "add":
            sets = draw(rng, rng.integers(0, 8), dtype)
            numbers = gallery.add(sets)
            assert numbers.tolist() == list(range(given, given := given + len(sets)))
            held.update(zip(numbers.tolist(), sets, strict=True))
        elif step == "remove":
            gone = [number for number in held if rng.random() < 0.5]
            gallery.remove(gone)
            held = {number: one for number, one in held.items() if number not in gone}
        elif step == "pickle":
            gallery = pickle.loads(pickle.dumps(gallery))
        else:
            gallery.save(tmp_path / "gallery.npz")
            gallery = relspace.Gallery.load(tmp_path / "gallery.npz", mmap=step == "map")

        assert list(gallery) == list(held) and len(gallery) == len(held)
        assert all(np.array_equal(gallery[number], one) for number, one in held.items())
        queries, sets, form = draw(rng, 3, dtype), list(held.values()), rng.choice(FORMS)
        assert_same(gallery.distances(queries, **form), relspace.distances(queries, sets, **form))
        values, places = relspace.distances(queries, sets, "chamfer", top=4)
        assert_same(gallery.search(queries, 4, "chamfer"), (values, np.array([*held, -1])[places]))


def test_candidates_are_the_only_sets_searched():
    rng = np.random.default_rng(0)
    sets, queries = [s for s in draw(rng, 40) if len(s)], [s for s in draw(rng, 6) if len(s)]
    gallery = relspace.Gallery(sets)
    scores = np.array([[(x @ y.T).max(axis=1).sum() for y in sets] + [-np.inf] for x in queries])
    lists = rng.integers(-1, len(sets), (len(queries), 9))
    for candidates in (lists, lists[0], lists[0].tolist()):
        each = np.broadcast_to(candidates, lists.shape)
        table = gallery.distances(queries, "maxsim", candidates=candidates)
        assert_allclose(table, np.take_along_axis(scores, each, 1), rtol=1e-5)
        _, best = gallery.search(queries, 12, "maxsim", candidates=candidates)
        for own, found, row in zip(each, best, scores, strict=True):
            ranked = sorted(set(own) - {-1}, key=lambda number, row=row: (-row[number], number))
            assert found.tolist() == ranked + [-1] * (12 - len(ranked))

    _, rows = gallery.distances(queries, "none", candidates=np.abs(lists), indices=True)
    nearest = [
        [cdist(x, sets[n]).argmin(1) for n in own]
        for x, own in zip(queries, np.abs(lists), strict=True)
    ]
    assert_array_equal(rows, np.concatenate(nearest, axis=1).T)
    assert (gallery.search(queries, 2, candidates=[])[1] == -1).all()
    assert gallery.distances(queries, candidates=[]).shape == (len(queries), 0)


def test_a_refused_change_changes_nothing():
    gallery = relspace.Gallery(np.ones((3, 2, 4), np.float32))
    gallery.remove(1)
    for call, message in [
        (lambda: gallery.remove([0, 1]), "no set 1: it was removed"),
        (lambda: gallery.remove([0.5]), "must be the numbers"),
        (lambda: gallery.add(np.ones((2, 5))), "dimension"),
        (lambda: gallery.add([np.ones((2, 4)), np.full((1, 4), np.inf)]), "infinity"),
        (lambda: gallery.search(np.ones((1, 4)), candidates=[7]), "no set 7"),
        (lambda: gallery.search(np.ones((1, 4)), candidates=[[0], [2]]), "2 rows of candidates"),
    ]:
        with pytest.raises(relspace.Error, match=message):
            call()
    with pytest.raises(KeyError, match="no set 1"):
        gallery[1]
    assert list(gallery) == [0, 2] and gallery.add(np.ones((1, 4))).tolist() == [3]


def test_a_wider_type_loses_nothing():
    gallery = relspace.Gallery(np.full((1, 2), 200, np.uint8))
    gallery.add(np.full((1, 2), 0.1))
    gallery.add(np.full((1, 2), -3, np.int8))
    assert [gallery[number].tolist() for number in gallery] == [[[x, x]] for x in (200, 0.1, -3)]


def test_a_saved_gallery_is_a_feature_file_and_damage_is_refused(tmp_path):
    sets, path = draw(np.random.default_rng(1), 20), tmp_path / "docs.npz"
    relspace.write_features(path, sets, names=[f"doc {i}" for i in range(20)])
    gallery = relspace.Gallery.load(path)
    gallery.remove([0])
    gallery.save(path)
    assert relspace.read_features(path).names[0] == "doc 1"
    assert_array_equal(np.load(path)["descriptors"], np.concatenate(sets[1:]))

    whole = path.read_bytes()
    with pytest.raises(relspace.Error, match="absent"):
        gallery.save(tmp_path / "absent/docs.npz")
    for damaged in (whole[:-99], whole[:999] + bytes([whole[999] ^ 1]) + whole[1000:]):
        path.write_bytes(damaged)
        for mmap in (False, True):
            with pytest.raises(relspace.Error, match=r"docs\.npz.*damaged"):
                relspace.Gallery.load(path, mmap=mmap)


def test_mapped_rows_stay_in_the_file(tmp_path):
    path = tmp_path / "docs.npz"
    relspace.Gallery(np.ones((50, 100, 64), np.float32)).save(path)
    for mmap in (False, True):
        gallery = relspace.Gallery.load(path, mmap=mmap)
        with open("/proc/self/maps") as mappings:
            assert (str(path) in mappings.read()) == mmap
        assert gallery[49].all()


def test_searches_run_while_another_thread_adds_and_removes():
    sets = np.random.default_rng(2).normal(size=(300, 120, 40)).astype(np.float32)
    scores = relspace.distances(sets[0], sets, "maxsim")[0]
    gallery = relspace.Gallery(sets[:5])

    def change():
        for one in sets[5:]:
            (number,) = gallery.add(one)
            if number % 3 == 0:
                gallery.remove(number)

    (thread := threading.Thread(target=change)).start()
    while thread.is_alive():
        values, numbers = gallery.search(sets[0], 5, "maxsim")
        assert_array_equal(values[0], scores[numbers[0]])
    assert len(gallery) == 300 - 98


@pytest.mark.parametrize("shape", [(1, 64), (100, 3)])
def test_a_quantised_gallery_grows_from_one_set_and_keeps_its_levels(shape):
    sets = 0.1 * np.random.default_rng(3).normal(size=(100, *shape)).astype(np.float32)
    gallery = relspace.Gallery(quantize=True)
    for one in sets:
        gallery.add(one)
    table, bound = gallery.distances(sets, return_error_bound=True)
    exact = [[cdist(x, y).min(axis=1).mean() for y in sets[:9]] for x in sets]
    assert np.abs(table[:, :9] - exact).max() <= bound + 1e-6 < 0.1
    assert (bound > 0) == (shape[0] > 1)  # Single rows tell no spread, and so stay exact.
    gallery.remove(range(1, 100))
    assert_array_equal(pickle.loads(pickle.dumps(gallery)).distances(sets), table[:, :1])


def test_counts_and_flags_may_be_numpys():
    sets = np.eye(3)[:, None]
    assert relspace.distances(sets, top=np.int64(1), squared=np.True_)[1].tolist() == [
        [0],
        [1],
        [2],
    ]
