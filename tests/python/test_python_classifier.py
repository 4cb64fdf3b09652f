"""The scikit-learn estimator, feature files and the contextual stages."""

import pickle

import numpy as np
import pytest
import relspace as package
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, GroupKFold, cross_val_score, cross_validate
from sklearn.svm import SVC

LABELS = np.array([2, 10, -1] * 6)  # As text they sort otherwise.


def made_up(seed, placed=False):
    centres = np.random.default_rng(0).normal(size=(13, 8))
    rng = np.random.default_rng(seed)
    sets = [centres[y] + 0.4 * rng.normal(size=(rng.integers(12, 20), 8)) for y in LABELS]
    if placed:
        return [package.FeatureSet(one, rng.uniform(0, 50, (len(one), 2))) for one in sets]
    return sets


@pytest.mark.parametrize("method", ["joint", "boosted", "contextual"])
def test_cross_val_score(method):
    scores = cross_val_score(package.Classifier(method), made_up(1, placed=True), LABELS, cv=3)
    assert scores.min() > 0.8


def test_grid_search():
    search = GridSearchCV(package.Classifier(), {"method": ["joint", "boosted"]}, cv=2)
    assert search.fit(made_up(1), LABELS).score(made_up(2), LABELS) == 1


def test_probabilities_follow_classes():
    model = package.Classifier().fit(made_up(1), LABELS)
    assert model.classes_.tolist() == [-1, 2, 10] and model.held_out_accuracy_ == 1
    shares = model.predict_proba(made_up(2))
    assert_allclose(shares.sum(axis=1), 1)
    assert_array_equal(model.classes_[shares.argmax(axis=1)], LABELS)


def test_foreign_sets_are_doubted():
    model = package.Classifier().fit(made_up(1), LABELS)
    foreign = [one + 5 for one in made_up(2)[:2]]
    with pytest.warns(package.InputWarning, match="2 of 3 images are unlike"):
        novelty = pickle.loads(pickle.dumps(model)).novelty([made_up(1)[0], *foreign])
        shares = model.predict_proba(foreign)
    assert (novelty > 1).tolist() == [False, True, True]
    assert_allclose(shares, 1 / 3, atol=0.01)


def test_held_out_scores_and_suspects_follow_the_items():
    sets, labels = made_up(1) + made_up(2), np.tile(LABELS, 2)
    labels[7] = 2  # It is a 10.
    sets[3] = sets[3][:0]
    with pytest.warns(package.InputWarning):
        model = package.Classifier().fit(sets, labels)
    assert np.flatnonzero(np.isnan(model.held_out_scores_).any(axis=1)).tolist() == [3]
    guesses = model.classes_[model.held_out_scores_.argmax(axis=1)]
    assert_array_equal(np.delete(guesses, 3), np.delete(np.tile(LABELS, 2), 3))
    assert model.suspects_ == [(7, "7", 2, 10, model.held_out_scores_[7, 2])]


def test_explain(tmp_path):
    model = package.Classifier().fit(made_up(1, placed=True), LABELS)
    sets = made_up(2, placed=True)[:3]
    explanations = model.explain(sets, tmp_path / "why.html")
    assert [why.label for why in explanations] == [2, 10, -1]
    for why, shares in zip(explanations, model.predict_proba(sets), strict=True):
        assert why.probability == pytest.approx(shares.max())
        assert why.heat.sum() + why.unmapped + why.baseline == pytest.approx(
            why.raw_scores[why.label], abs=1e-4
        )
        assert all(LABELS[int(one.name)] == one.label for one in why.influences)
    assert (tmp_path / "why.html").read_text().count("<section>") == 3
    with pytest.raises(package.Error, match="X, item 1"):
        model.explain([sets[0], package.FeatureSet(np.zeros((0, 8)), np.zeros((0, 2)))])


@pytest.mark.parametrize("labels", [LABELS, LABELS.astype(str)])
def test_pickled_saved_and_cloned(tmp_path, labels):
    model = package.Classifier("boosted", settings={"rounds": 7}).fit(made_up(1), labels)
    model.save(tmp_path / "model")
    loaded = package.load(tmp_path / "model")
    for same in (pickle.loads(pickle.dumps(model)), loaded, clone(loaded).fit(made_up(1), labels)):
        assert_array_equal(same.predict_proba(made_up(2)), model.predict_proba(made_up(2)))
        assert same.predict(made_up(2)).tolist() == labels.tolist()
    with pytest.raises(NotFittedError):
        clone(model).predict(made_up(2))


@pytest.mark.parametrize("method", ["joint", "boosted", "contextual"])
def test_a_model_does_not_borrow_its_training_arrays(method):
    batch = np.array([one[:12] for one in made_up(1)], np.float32)
    settings = {"context": "none"} if method == "contextual" else None
    model = package.Classifier(method, settings=settings).fit(batch[:2], LABELS[:2])
    before = model.predict_proba(made_up(2))
    batch[:] = 0
    assert_array_equal(model.predict_proba(made_up(2)), before)


def test_python_and_the_command_write_the_same_model(relspace, tmp_path):
    package.write_features(tmp_path / "f.npz", made_up(1), labels=LABELS)
    relspace("train", tmp_path / "f.npz", "-o", tmp_path / "a")
    package.Classifier().fit(made_up(1), LABELS).save(tmp_path / "b")
    package.Classifier().fit(tmp_path / "f.npz").save(tmp_path / "c")
    assert len({(tmp_path / name).read_bytes() for name in "abc"}) == 1


def test_feature_files_round_trip(tmp_path):
    sets = made_up(1)
    positions = [one[:, :2].astype(np.float32) for one in sets]
    names = [f"caf\udce9 {i}" for i in range(len(sets))]  # Not UTF-8.
    package.write_features(
        tmp_path / "f.npz", sets, labels=LABELS, names=names, positions=positions
    )
    assert_array_equal(np.load(tmp_path / "f.npz")["descriptors"], np.concatenate(sets))
    features = package.read_features(tmp_path / "f.npz")
    assert features.names == names and features.labels.tolist() == LABELS.tolist()
    for read, rows, places in zip(features, sets, positions, strict=True):
        assert_array_equal(read, rows)
        assert_array_equal(read.positions, places)
    assert_array_equal(package.distances(features), package.distances(sets))


def test_a_file_is_mapped_only_when_asked(tmp_path):
    package.write_features(path := tmp_path / "f.npz", [np.full((50, 4), 7, np.float32)])
    copied, mapped = package.read_features(path), package.read_features(path, mmap=True)
    with open(path, "r+b") as file:
        file.seek(path.read_bytes().index(np.float32(7).tobytes()))
        file.write(np.float32(9).tobytes())
    assert (copied[0].descriptors[0, 0], mapped[0].descriptors[0, 0]) == (7, 9)
    np.savez_compressed(path := tmp_path / "g.npz", descriptors=[[1.0, 2]], offsets=[0, 1])
    assert_array_equal(package.read_features(path, mmap=True)[0], [[1, 2]])


def test_the_pyramid_kernel_feeds_an_svm():
    training, test = made_up(1, placed=True), made_up(2, placed=True)[:5]
    svm = SVC(kernel="precomputed").fit(package.pyramid_kernel(training), LABELS)
    assert_array_equal(svm.predict(package.pyramid_kernel(training, test)), LABELS[:5])
    with pytest.raises(package.Error, match="positions"):
        package.pyramid_kernel(made_up(1))


def test_the_parts_of_pcd_add_up_to_cd_and_twice_the_point():
    sets = made_up(1, placed=True)
    model = package.Classifier("contextual", settings={"alpha": 0.1}).fit(sets, LABELS)
    cd, pcd = (package.contextual_descriptors(sets, model, kind)[0] for kind in ("cd", "pcd"))
    assert_allclose(pcd.descriptors.sum(axis=1) - cd.descriptors.sum(axis=1), 2, rtol=1e-4)


def test_bad_input_is_named():
    model = package.Classifier()
    with pytest.raises(package.Error, match=r"y has shape \(3,\)"):
        model.fit(made_up(1), LABELS[:3])
    model.fit(made_up(1), LABELS)
    with pytest.raises(package.Error, match="X, item 1: .*no descriptors"):
        model.predict([np.ones((2, 8)), np.ones((0, 8))])
    with pytest.raises(package.UsageError, match="nonsense"):
        package.Classifier(settings={"nonsense": 1}).fit(made_up(1), LABELS)


def test_image_paths(shared):
    paths = sorted((shared / "inputs/folders/clean").glob("*/*.jpg"))
    labels = [path.parent.name for path in paths]
    model = package.Classifier("boosted").fit(paths, labels)
    assert model.predict(np.array(list(map(str, paths)))).tolist() == labels
    features = package.extract(paths, method="boosted")
    assert_array_equal(model.predict_proba(list(features)), model.predict_proba(paths))


def test_a_row_alone_in_the_last_channel_is_a_view_of_the_whole():
    """Only that row tells the classes apart, and each set's other rows would drown it."""
    rng = np.random.default_rng(3)
    labels = np.arange(40) % 4
    rows = rng.normal(size=(40, 60, 40)) + rng.normal(size=(40, 1, 40))
    rows[:, -1] = rng.normal(size=(4, 40))[labels] + 0.5 * rng.normal(size=(40, 40))
    sets = [package.FeatureSet(one, channels=np.arange(60) // 59) for one in rows]
    model = package.Classifier().fit(sets[:4], labels[:4])
    assert model.score(sets[4:], labels[4:]) == 1
    assert package.Classifier().fit(rows[:4], labels[:4]).score(rows[4:], labels[4:]) < 0.8
    with pytest.raises(package.Error, match="class token"):
        model.predict(rows[4:])


def test_augmented_copies_stay_with_their_original(shared, tmp_path):
    photos = shared / "inputs/folders/clean"
    features = package.extract(photos, method="boosted", augment="flips")
    assert len(features) == 12 and len(features[0].copies) == 3
    package.Classifier("boosted", augment="flips").fit(photos).save(tmp_path / "a")
    package.write_features(
        tmp_path / "f.npz", features[:], labels=features.labels, names=features.names
    )
    unpickled = pickle.loads(pickle.dumps(package.read_features(tmp_path / "f.npz")))
    package.Classifier("boosted").fit(unpickled, unpickled.labels).save(tmp_path / "b")
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()
    assert package.load(tmp_path / "a").get_params()["augment"] == "flips"
    features.save(tmp_path / "copies.npz")
    assert len(package.load(tmp_path / "a").predict(tmp_path / "copies.npz")) == len(features)


@pytest.mark.parametrize("missing", [None, float("nan")])
def test_a_missing_label_is_no_class(missing):
    with pytest.raises(package.Error, match="y has no value for item 2"):
        package.Classifier().fit(made_up(1), ["a", "b", missing] * 6)


@pytest.mark.parametrize("labels", [LABELS == 2, LABELS.astype(np.float32), LABELS.astype(str)])
def test_labels_keep_their_type_in_files(tmp_path, labels):
    package.Classifier().fit(made_up(1), labels).save(tmp_path / "model")
    package.write_features(tmp_path / "f.npz", made_up(1), labels=labels)
    assert package.read_features(tmp_path / "f.npz").labels.tolist() == labels.tolist()
    for model in [package.load(tmp_path / "model"), package.Classifier().fit(tmp_path / "f.npz")]:
        assert model.classes_.dtype.kind == labels.dtype.kind
        assert model.score(made_up(2), labels) == 1


def test_items_without_a_group_stand_alone(tmp_path):
    pd = pytest.importorskip("pandas")
    groups = ["a", pd.NA, None, float("nan"), np.float32("nan"), pd.NaT] * 3
    for given in [groups, pd.Series(groups), pd.array(["a", *[None] * 5] * 3, "string")]:
        package.write_features(tmp_path / "f.npz", made_up(1), groups=given)
        assert package.read_features(tmp_path / "f.npz").groups == ["a", *[""] * 5] * 3
    with pytest.raises(package.Error, match="y has no value for item 1"):
        package.Classifier().fit(made_up(1), pd.array([1, None, 2] * 6, "Int64"))


def test_cross_validation_hands_groups_to_fit():
    """As docs/python.md shows it. Twins with meaningless labels vouch for each other without."""
    sets = np.random.default_rng(0).normal(size=(40, 10, 8)).repeat(3, axis=0)
    sets += np.random.default_rng(1).normal(size=sets.shape) * 0.3
    groups = np.arange(120) // 3
    results = cross_validate(
        package.Classifier(),
        sets,
        groups // 2 % 2,
        groups=groups,
        cv=GroupKFold(2),
        params={"groups": groups},
        return_estimator=True,
    )
    assert max(model.held_out_accuracy_ for model in results["estimator"]) < 0.85


@pytest.mark.full
def test_a_large_file_may_be_saved_over_once_it_is_read(tmp_path):
    package.write_features(path := tmp_path / "f.npz", np.full((3, 3 << 20, 128), 7, np.uint8))
    features = package.read_features(path)
    np.savez(path, descriptors=features[2].descriptors[-5:], offsets=[0, 5])
    assert_array_equal(package.read_features(path)[0], np.full((5, 128), 7))
