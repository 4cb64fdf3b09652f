"""The two folders of awkward inputs, whose expected.tsv gives the right result for each."""

import re
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from relspace import Classifier, load, read_data
from scipy.spatial.distance import cdist
from sklearn.metrics import adjusted_rand_score

in_both_folders = pytest.mark.parametrize("folder", ["inputs", "more-inputs"])

# At the file's own size, with colours that are nearly the pixels.
FINE_GRID = (
    "--features dense-sift --set enlarge=false --set colours=true --set bins=2 --set steps=3"
)
# Words of an expectation, and those of the message that meets it.
MESSAGES = {
    "refuse:truncated": "the JPEG file is truncated",
    "refuse:empty": "empty",
    "refuse:not an image": "not an image",
    "refuse:a raw camera": "raw camera file",
    "refuse:a stack of 5": "stack of 5 slices",
    "names JPEG 2000": "JPEG 2000",
    "without features": "no features",
    "too small": "too small",
}


def rows_of(folder):
    lines = (folder / "expected.tsv").read_text(encoding="utf-8").splitlines()
    return dict(line.split("\t") for line in lines[1:])


@in_both_folders
def test_every_image_gives_its_expected_result(relspace, shared, tmp_path, folder):
    top, out = shared / folder, tmp_path / "out.npz"
    images = {name: row for name, row in rows_of(top).items() if name.startswith("images/")}
    assert len(images) >= 30
    relspace("extract", *images, "-o", out, "--skip-unreadable", *FINE_GRID.split(), cwd=top)
    found = np.load(out)
    names = list(found["names"])
    sizes = dict(zip(names, map(tuple, found["sizes"]), strict=True))
    colours = np.split(found["colours"].astype(float), found["offsets"][1:-1])
    colours = dict(zip(names, colours, strict=True))
    for name, expected in images.items():
        if words := [words for words in MESSAGES if words in expected]:
            refused = "decodes as" not in expected
            done = relspace("extract", top / name, "-o", out.with_stem("one"), status=int(refused))
            assert Path(name).name in done.stderr and MESSAGES[words[0]] in done.stderr
            assert len(colours.get(name, ())) == 0
        elif re.match("special:(a|the) reference", expected):
            assert sizes[name] == Image.open(top / name).size
        elif twin := re.fullmatch("same-as:(.*)", expected):
            assert sizes[name] == sizes[twin[1]], name
            ours, clean = (colours[one][:, ::3].ravel() for one in (name, twin[1]))
            assert np.corrcoef(ours, clean)[0, 1] > 0.98, name
            assert ours.std() == pytest.approx(clean.std(), rel=0.2), name
        else:
            twin = re.fullmatch("special:the colours array .* within 1 of that of (.*)", expected)
            assert twin, f"nothing checks {name}"
            assert np.abs(colours[name] - colours[twin[1]]).mean() <= 1, name


def test_the_distances_are_those_of_the_table(relspace, shared, tmp_path):
    folder = shared / "inputs/features"
    relspace("distances", folder / "clean.npz", "-o", tmp_path / "d.npy")
    expected = np.loadtxt(folder / "clean_distances.tsv")
    np.testing.assert_allclose(np.load(tmp_path / "d.npy"), expected, rtol=1e-4)


@pytest.mark.parametrize(
    "name", ["int8.npz", "int32.npz", "int64.npz", "labels_float.npz", "stacked.npy"]
)
def test_other_forms_of_a_feature_file(relspace, shared, tmp_path, name):
    folder = shared / "more-inputs/features"
    clean = np.load(folder / "clean.npz")
    sets = np.split(clean["descriptors"], clean["offsets"][1:-1])
    expected = [[cdist(a, b).min(axis=1).mean() for b in sets] for a in sets]
    relspace("distances", folder / name, "-o", tmp_path / "d.npy")
    np.testing.assert_allclose(np.load(tmp_path / "d.npy"), expected, rtol=1e-4)
    if name.endswith(".npz"):
        assert adjusted_rand_score(read_data(folder / name).labels, clean["labels"]) == 1


@pytest.mark.parametrize("name", ["labels_bool.npz", "labels_float.npz"])
def test_labels_keep_their_type_in_a_saved_model(shared, tmp_path, name):
    arrays = np.load(shared / "more-inputs/features" / name)
    sets, labels = np.split(arrays["descriptors"], arrays["offsets"][1:-1]), arrays["labels"]
    model = Classifier(effort="fast").fit(sets, labels)
    model.save(tmp_path / "model")
    assert load(tmp_path / "model").score(sets, labels) == model.score(sets, labels) > 0.5


@in_both_folders
def test_every_other_row_is_named_by_a_test(shared, folder):
    tests = [
        path for path in Path(__file__).parents[1].rglob("*") if path.suffix in (".py", ".cpp")
    ]
    sources = [path.read_text(encoding="utf-8") for path in tests]
    unnamed = []
    for name in rows_of(shared / folder):
        kind, stem = Path(name).parent, Path(name).stem
        # A test names the file, or goes through all that have its extension.
        named = rf'["/]{stem}["./]|{kind}"\)\.glob\("\*{Path(name).suffix}"\)'
        readers = [source for source in sources if f'"{folder}/{kind}' in source]
        if kind.name != "images" and not any(re.search(named, source) for source in readers):
            unnamed.append(name)
    assert unnamed == []
