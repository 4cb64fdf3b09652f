"""train, predict and evaluate, for every method, on feature files."""

import csv
import io
import zipfile

import numpy as np
import pytest
from sklearn.metrics import balanced_accuracy_score, confusion_matrix, roc_auc_score

METHODS = ["joint", "boosted", "contextual"]
CLASSES = ["ant", "bee", "cat"]


def rows_of(text):
    return list(csv.DictReader(io.StringIO(text)))


def made_up(seed, labels, noise=0.5, classes=CLASSES):
    """Sets whose points lie around four centres that belong to their class."""
    centres = np.random.default_rng(0).normal(size=(len(classes), 4, 12))
    rng = np.random.default_rng(seed)
    sets = []
    for label in labels:
        points = centres[classes.index(label), rng.integers(4, size=rng.integers(15, 25))]
        sets.append((points + noise * rng.normal(size=points.shape)).astype(np.float32))
    return sets


@pytest.fixture
def save(tmp_path, write_sets):
    def write(name, sets, **arrays):
        positions = np.concatenate(sets)[:, :2] * 1e4 % 100  # Scattered, but equal for equal sets.
        return write_sets(tmp_path / name, sets, positions=positions, **arrays)

    return write


@pytest.fixture
def training(save):
    return save("train.npz", made_up(1, CLASSES * 8), labels=CLASSES * 8)


@pytest.fixture
def model(relspace, training, tmp_path):
    relspace("train", training, "--method", "boosted", "-o", tmp_path / "model")
    return tmp_path / "model"


@pytest.mark.parametrize("method", METHODS)
def test_predict_gives_the_labels_that_evaluate_counts(relspace, save, tmp_path, method):
    training = save("train.npz", made_up(1, CLASSES * 8, noise=2), labels=CLASSES * 8)
    truth = ["cat", "ant"] * 15  # Classes are matched by name: "cat" is second here, not third.
    test = save("test.npz", made_up(2, truth, noise=2), labels=truth)
    relspace("train", training, "--method", method, "-o", tmp_path / "model")
    labels = [row["label"] for row in rows_of(relspace("predict", tmp_path / "model", test).stdout)]
    expected = confusion_matrix(truth, labels, labels=CLASSES).tolist()
    assert np.mean(np.array(labels) == truth) > 0.5
    assert relspace.json("evaluate", test, "--model", tmp_path / "model")["confusion"] == expected
    both = relspace.json("evaluate", training, "--test", test, "--method", method)
    assert both["confusion"] == expected


def test_figures_agree_with_scikit_learn(relspace, save, tmp_path):
    labels = CLASSES * 14 + ["ant"] * 9
    data = save("data.npz", made_up(3, labels, noise=3), labels=labels)
    table = tmp_path / "predictions.csv"
    result = relspace.json(
        "evaluate", data, "--train-per-class", 6, "--runs", 3, "--predictions", table
    )
    rows = rows_of(table.read_text())
    truth, given = ([row[column] for row in rows] for column in ("truth", "label"))
    assert len(rows) == 3 * (len(labels) - 18) and len(result["runs"]) == 3
    assert 0.4 < result["accuracy"] < 1
    assert result["accuracy"] == pytest.approx(balanced_accuracy_score(truth, given))
    assert result["confusion"] == confusion_matrix(truth, given).tolist()
    areas = []
    for run in "012":
        mine = [row for row in rows if row["run"] == run]
        scores = [float(row["raw_bee"]) for row in mine]
        areas.append(roc_auc_score([row["truth"] == "bee" for row in mine], scores))
    assert result["per_class"]["bee"]["roc_area"] == pytest.approx(np.mean(areas))


@pytest.mark.parametrize("method", METHODS)
def test_one_specimen_does_not_vouch_for_itself(relspace, save, tmp_path, method):
    """Labels are arbitrary, so only a leak between a specimen's three photos beats chance."""
    rng = np.random.default_rng(4)
    specimens = np.repeat(rng.normal(size=(30, 1, 12)) + rng.normal(size=(30, 20, 12)), 3, axis=0)
    sets = list(specimens + 0.01 * rng.normal(size=specimens.shape))
    labels = np.repeat(CLASSES * 10, 3)
    names = [f"s{i // 3}_view{i % 3}" for i in range(90)]
    similar = save("similar.npz", sets, labels=labels)
    sets = [rows[:5] for rows in sets]  # Too small for twins to be found.
    loose = save("loose.npz", sets, labels=labels, names=names)
    grouped = save("grouped.npz", sets, labels=labels, groups=np.arange(90) // 3)
    identical = save("identical.npz", list(specimens), labels=labels)

    def accuracy(*words):
        return relspace.json("evaluate", *words, "--method", method)["accuracy"]

    assert accuracy(loose) > 0.7
    assert accuracy(grouped) < 0.6
    assert accuracy(loose, "--group-by", "s[0-9]+") < 0.6
    assert accuracy(identical) < 0.6
    assert accuracy(similar) < 0.6
    summary = relspace.json("train", grouped, "--method", method, "-o", tmp_path / "model")
    assert summary["held_out_accuracy"] < 0.6


@pytest.mark.parametrize("method", METHODS)
def test_train_lists_a_wrong_label_and_duplicates(relspace, save, tmp_path, method):
    labels = CLASSES * 12
    sets = made_up(5, labels)
    sets[33] = sets[0]
    labels[4] = "cat"
    data = save("data.npz", sets, labels=labels)
    summary = relspace.json("train", data, "--method", method, "-o", tmp_path / "model")
    assert [(s["name"], s["looks_like"]) for s in summary["suspects"]] == [("4", "bee")]
    assert summary["duplicates"] == [["0", "33"]]


@pytest.mark.parametrize("method", METHODS)
def test_one_example_a_class_is_said_to_be_uncalibrated(relspace, save, tmp_path, method):
    data = save("data.npz", made_up(6, CLASSES[:2]), labels=CLASSES[:2])
    trained = relspace("train", data, "--method", method, "-o", tmp_path / "model")
    assert "uncalibrated" in trained.stdout
    done = relspace("predict", tmp_path / "model", save("new.npz", made_up(7, CLASSES[:2])))
    assert "uncalibrated" in done.stderr
    assert [row["label"] for row in rows_of(done.stdout)] == CLASSES[:2]


@pytest.mark.parametrize("method", METHODS)
def test_models_do_not_depend_on_threads(relspace, training, tmp_path, method):
    for threads in "12":
        relspace(
            "train", training, "--method", method, "--threads", threads, "-o", tmp_path / threads
        )
    assert (tmp_path / "1").read_bytes() == (tmp_path / "2").read_bytes()


def test_an_empty_set_gets_an_error_and_shifts_nothing(relspace, model, write_sets, tmp_path):
    sets = made_up(8, CLASSES)
    whole = rows_of(relspace("predict", model, write_sets(tmp_path / "a.npz", sets)).stdout)
    gapped = write_sets(tmp_path / "b.npz", [sets[0], sets[0][:0], *sets[1:]])
    rows = rows_of(relspace("predict", model, gapped, status=1).stdout)
    empty = rows.pop(1)
    assert (empty["label"], empty["score"]) == ("", "") and "no descriptors" in empty["error"]
    assert [row["score"] for row in rows] == [row["score"] for row in whole]


def test_top_and_reject_below(relspace, model, save):
    sets = made_up(9, CLASSES[:2])
    new = save("new.npz", [sets[0], np.concatenate(sets)])
    clear, mixed = rows_of(relspace("predict", model, new, "--top", 5).stdout)
    scores = [float(clear[column]) for column in ("score", "score_2", "score_3")]
    assert scores == sorted(scores, reverse=True) and sum(scores) == pytest.approx(1, abs=1e-5)
    assert {mixed["label"], mixed["label_2"]} == {"ant", "bee"}
    between = (scores[0] + float(mixed["score"])) / 2
    rows = rows_of(relspace("predict", model, new, "--reject-below", between).stdout)
    assert [row["label"] for row in rows] == ["ant", ""]


def test_names_and_labels_stay_text(relspace, save, tmp_path):
    classes = ["=A1", "-1", 'say "a,b"']
    names = ["@x", "+1;=2", "line\nbreak"]
    data = save(
        "data.npz", made_up(1, classes * 3, classes=classes), labels=classes * 3, names=names * 3
    )
    relspace("train", data, "-o", tmp_path / "model")
    rows = rows_of(relspace("predict", tmp_path / "model", data).stdout)[:3]
    assert [row["name"] for row in rows] == ["'@x", "'+1;=2", "line\nbreak"]
    assert [row["label"] for row in rows] == ["'=A1", "-1", 'say "a,b"']
    exact = relspace.json("predict", tmp_path / "model", data)[:3]
    assert [(row["name"], row["label"]) for row in exact] == list(zip(names, classes, strict=True))


def test_a_model_holds_no_absolute_path(relspace, save, tmp_path):
    names = [f"/home/someone/{label}/{i}.jpg" for i, label in enumerate(CLASSES * 2)]
    data = save("data.npz", made_up(1, CLASSES * 2), labels=CLASSES * 2, names=names)
    relspace("train", data, "-o", tmp_path / "model")
    manifest = zipfile.ZipFile(tmp_path / "model").read("manifest.json").decode()
    assert '"ant/0.jpg"' in manifest and "someone" not in manifest


def test_every_setting_that_info_shows_can_be_set(relspace, training, model, tmp_path):
    shown = [line.strip() for line in relspace("info", model).stdout.splitlines() if "=" in line]
    assert "method=boosted" in shown
    words = [word for setting in shown for word in ("--set", setting)]
    relspace("train", training, *words, "-o", tmp_path / "again")
    assert (tmp_path / "again").read_bytes() == model.read_bytes()


def test_input_that_does_not_fit_is_refused(relspace, model, save, tmp_path):
    wide = save("wide.npz", [np.ones((3, 13), np.float32)])
    assert "dimension 13" in relspace("predict", model, wide, status=1).stderr
    other = save("other.npz", made_up(1, ["ant"]), labels=["dog"])
    assert "'dog'" in relspace("evaluate", other, "--model", model, status=1).stderr
    assert "--method anomaly" in relspace("train", other, "-o", tmp_path / "m", status=1).stderr
    assert "no labels" in relspace("train", wide, "-o", tmp_path / "m", status=1).stderr
    assert not (tmp_path / "m").exists()


def test_bytes_are_not_taken_for_floats(relspace, model, save):
    whole = save("whole.npz", [np.ones((3, 12), np.uint8)])
    assert "trained on floats" in relspace("predict", model, whole, status=1).stderr


def test_testing_on_training_sets_is_pointed_out(relspace, training, model, save):
    assert "24 of 24 test items" in relspace("evaluate", training, "--model", model).stderr
    fresh = save("fresh.npz", made_up(2, CLASSES), labels=CLASSES)
    assert relspace("evaluate", fresh, "--model", model).stderr == ""


def test_group_by_adds_to_the_groups_of_a_file(relspace, save, tmp_path):
    """Groups pair items 0 and 1, 2 and 3 and so on; the pattern ties each 1 to the next 2."""
    labels = np.repeat(CLASSES, 8)
    names = [f"{i}-" + (f"tie{i // 4}" if i % 4 in (1, 2) else "") for i in range(24)]
    data = save(
        "data.npz", made_up(1, labels), labels=labels, names=names, groups=np.arange(24) // 2
    )
    relspace("evaluate", data, "--group-by", r"tie\d", "--predictions", tmp_path / "p.csv")
    runs = {row["name"]: row["run"] for row in rows_of((tmp_path / "p.csv").read_text())}
    assert len({(i // 4, runs[name]) for i, name in enumerate(names)}) == 6


@pytest.mark.parametrize("method", METHODS)
def test_a_small_class_is_not_drowned(relspace, save, method):
    labels, truth = ["ant"] * 30 + ["bee"] * 3, ["ant", "bee"] * 30
    training = save("train.npz", made_up(1, labels, noise=1.5), labels=labels)
    test = save("test.npz", made_up(2, truth, noise=1.5), labels=truth)
    result = relspace.json("evaluate", training, "--test", test, "--method", method)
    assert min(figures["recall"] for figures in result["per_class"].values()) > 0.7


def test_a_set_without_a_class_token_fails_alone(relspace, write_sets, tmp_path):
    labels = np.arange(8) % 2
    sets = np.random.default_rng(0).normal(size=(8, 5, 40)) + 3 * labels[:, None, None]
    channels = np.tile([0, 0, 0, 0, 1], 8)
    write_sets(tmp_path / "f.npz", sets, labels=labels, channels=channels)
    relspace("train", tmp_path / "f.npz", "-o", tmp_path / "model")
    channels[14] = 0
    write_sets(tmp_path / "f.npz", sets, channels=channels)
    for command in [["predict"], ["explain", "-o", tmp_path / "why.html"]]:
        rows = relspace.json(*command, tmp_path / "model", tmp_path / "f.npz", status=1)
        assert [row["label"] for row in rows] == ["0", "1", None, "1", "0", "1", "0", "1"]
        assert "class token" in rows[2]["error"]
