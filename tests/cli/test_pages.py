"""explain and evaluate --report, with the pages as headless Chromium shows them."""

import html
import json
import os
import re
import shutil
import subprocess

import numpy as np
import pytest
from PIL import Image, ImageDraw

# Two names are markup, and one is not UTF-8.
CLASSES = {"<b>ring": "<b>ring", "'\"&amp;": "'\"&amp;", os.fsdecode(b"caf\xe9"): "caf\\xe9"}
RING, BOX, CROSS = CLASSES
ODD_NAME = "a<img src=x onerror=alert(1)>'\".png"

# The pages allow no script, so a frame around one reads it.
PROBE = """<iframe width=1400 height=900 src=page.html onload="
  const page = this.contentDocument, all = query => [...page.querySelectorAll(query)];
  document.body.textContent = JSON.stringify({
    text: page.body.innerText,
    tags: all('*').map(element => element.localName),
    attributes: all('*').flatMap(element => element.getAttributeNames()),
    images: all('img').map(i => ({alt: i.alt, src: i.src.slice(0, 5), width: i.naturalWidth})),
    confusion: all('#confusion tbody tr').map(row => [...row.querySelectorAll('td')].flatMap(
      cell => Array(cell.colSpan).fill(Number(cell.textContent)))),
    curves: all('#curves figure').map(f => [...f.querySelectorAll('polyline')].map(
      line => [...line.points].map(point => [point.x, point.y]))),
    maps: all('.map img:last-child').map(map => {
      const pen = new OffscreenCanvas(map.naturalWidth, map.naturalHeight).getContext('2d');
      pen.drawImage(map, 0, 0);
      return [...pen.getImageData(0, 0, map.naturalWidth, map.naturalHeight).data];
    }),
    charts: all('.charts svg').map(chart => [...chart.querySelectorAll('.axis')].map(
      label => label.textContent)),
    coverage: all('#coverage tbody tr').map(row => [...row.cells].map(cell => cell.innerText)),
    scales: all('.scale').map(scale => [...scale.querySelectorAll('span')].map(
      tick => Number(tick.textContent))),
    photo_widths: all('.view > img').map(photo => photo.width),
    overflows: all('html, .wide').some(element => element.scrollWidth > element.clientWidth),
  })"></iframe>"""


def shown(page):
    if not shutil.which("chromium"):
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("chromium is absent")
    probe = page.with_name("probe.html")
    probe.write_text(PROBE)
    flags = ["--headless", "--no-sandbox", "--disable-gpu", "--disable-background-networking"]
    flags += ["--allow-file-access-from-files", f"--user-data-dir={page.parent / 'profile'}"]
    dom = subprocess.run(
        ["chromium", *flags, "--dump-dom", probe.as_uri()],
        capture_output=True,
        encoding="utf-8",
        check=True,
        timeout=300,
    ).stdout
    seen = json.loads(html.unescape(re.search("<body>(.*)</body>", dom, re.DOTALL)[1]))
    assert not {"script", "link", "a", "iframe"} & set(seen["tags"])
    assert not {"onerror", "href"} & set(seen["attributes"])
    assert all(image["src"] == "data:" and image["width"] > 0 for image in seen["images"])
    assert not seen["overflows"]
    return seen


def draw(path, shape, x, y, rng):
    image = Image.fromarray(rng.integers(195, 205, (96, 160), dtype=np.uint8))
    pen, r = ImageDraw.Draw(image), rng.integers(16, 21)
    if shape == CROSS:
        pen.line([x - r, y - r, x + r, y + r], 0, 5)
        pen.line([x - r, y + r, x + r, y - r], 0, 5)
    else:
        (pen.ellipse if shape == RING else pen.rectangle)([x - r, y - r, x + r, y + r], None, 0, 5)
    path.parent.mkdir(exist_ok=True)
    image.save(path)
    return path


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("data"), np.random.default_rng(0)
    for shape in CLASSES:
        for i in range(8):
            draw(
                folder / shape / f"{i}.png", shape, rng.integers(30, 130), rng.integers(30, 66), rng
            )
    draw(folder / BOX / ODD_NAME, RING, 80, 48, rng)  # In the wrong folder.
    return folder


@pytest.fixture(scope="module", params=["joint", "boosted", "contextual"])
def model(request, relspace, data, tmp_path_factory):
    if request.param == "contextual" and not relspace.json("info")["pyramid_match"]:
        pytest.skip("built without the pyramid match")
    path = tmp_path_factory.mktemp("model") / "model"
    relspace(
        "train", data, "-o", path, "--method", request.param, "--pixels", 15360, "--effort", "fast"
    )
    return path


@pytest.fixture
def page(tmp_path):
    return tmp_path / "page.html"


def test_explanation_agrees_with_predict_and_points_at_the_shape(relspace, model, page, tmp_path):
    rng = np.random.default_rng(1)
    images = [draw(tmp_path / f"{x}.png", RING, x, 48, rng) for x in (40, 120)]
    explanations = relspace.json("explain", model, *images, "-o", page)
    predictions = relspace.json("predict", model, *images, "--top", 2)
    for half, (why, predicted) in enumerate(zip(explanations, predictions, strict=True)):
        assert why["label"] == predicted["label"] == RING
        assert why["score"] == pytest.approx(predicted["score"])
        assert why["runner_up"] == pytest.approx(predicted["top"][1])
        assert why["mapped"] + why["unmapped"] + why["baseline"] == pytest.approx(
            why["raw_scores"][RING]
        )
        heat = np.array(why["heat"])
        assert heat.shape == (38, 64)
        assert heat.sum() == pytest.approx(why["mapped"], rel=1e-3)
        assert heat.sum(axis=0).argmax() // 32 == half
        weights = [influence["weight"] for influence in why["influences"]]
        assert weights and weights == sorted(weights, reverse=True)


def test_explanation_page(relspace, model, data, page, tmp_path):
    image = draw(tmp_path / ODD_NAME, RING, 40, 34, np.random.default_rng(1))
    (tmp_path / "empty<i>.png").touch()
    inputs = [image, tmp_path / "empty<i>.png"]
    why, failed = relspace.json("explain", model, *inputs, "--data", data, "-o", page, status=1)
    assert failed["label"] is None and "empty" in failed["error"]

    seen = shown(page)
    for words in (ODD_NAME, "empty<i>.png", failed["error"], RING, "accounts for", "Runner-up"):
        assert words in seen["text"]
    assert len(seen["images"]) == 3 + len(why["influences"])
    heat = np.array(why["heat"]).ravel()
    (ticks,) = seen["scales"]
    assert ticks == [-tick for tick in reversed(ticks)] and 0 < ticks[-1] <= np.abs(heat).max()
    assert seen["photo_widths"][0] > 600
    pixels = np.reshape(seen["maps"][0], (-1, 4))
    assert np.corrcoef(pixels[:, 3], np.abs(heat))[0, 1] > 0.85
    assert ((pixels[:, 0] > pixels[:, 2]) == (heat > 0))[pixels[:, 3] > 10].all()


def test_training_images_that_are_absent_are_named(relspace, model, data, page, tmp_path):
    other = draw(tmp_path / "other" / "other.png", RING, 40, 40, np.random.default_rng(1))
    done = relspace("explain", model, other, "--data", other.parent, "-o", page)
    assert "no readable picture" in done.stderr
    assert page.read_text().count("<img") == 3


@pytest.fixture
def sets(tmp_path, write_sets):
    def write(class_count, with_positions=False):
        rng = np.random.default_rng(0)
        labels = np.repeat(np.arange(class_count), 4)
        centres = rng.normal(size=(class_count, 6))
        rows = [rng.normal(centres[label], 2, (12, 6)).astype(np.float32) for label in labels]
        more = {"positions": rng.uniform(-50, 50, (12 * len(rows), 2))} if with_positions else {}
        return write_sets(tmp_path / "sets.npz", rows, labels=labels, **more)

    return write


@pytest.mark.parametrize("method", ["joint", "boosted"])
@pytest.mark.parametrize("with_positions", [False, True])
def test_feature_files_get_a_map_if_they_have_positions(
    relspace, sets, page, method, with_positions
):
    path, model = sets(2, with_positions), page.with_name("model")
    relspace("train", path, "-o", model, "--method", method)
    explanations = relspace.json("explain", model, path, "-o", page)
    assert [why["heat"] is not None for why in explanations] == [with_positions] * 8
    assert any(why["influences"] for why in explanations)
    assert ("There is no map" in page.read_text()) != with_positions


def test_report_shows_the_figures_and_the_misplaced_image(relspace, data, page):
    result = relspace.json(
        "evaluate", data, "--method", "boosted", "--pixels", 15360, "--report", page
    )
    seen = shown(page)
    assert seen["confusion"] == result["confusion"]
    for words in (*CLASSES.values(), ODD_NAME, f"{result['accuracy']:.1%}"):
        assert words in seen["text"]
    assert f"{BOX}/{ODD_NAME}" in [image["alt"] for image in seen["images"]]
    for words in ("True class", "Predicted class", f"True: {BOX}. Predicted: {RING}"):
        assert words in seen["text"]
    mistakes = np.sum(result["confusion"]) - np.trace(result["confusion"])
    assert len(seen["maps"]) == len(seen["scales"]) == mistakes
    assert seen["charts"][0] == ["Coverage", "Accuracy"]
    points = {point["threshold"]: point for point in result["coverage"]}
    for threshold, *shares in seen["coverage"]:
        assert shares == [
            f"{points[float(threshold)][key]:.1%}" for key in ("coverage", "accuracy")
        ]


def test_report_of_many_classes_fits_the_screen(relspace, sets, page):
    options = ["--train-per-class", 2, "--runs", 2, "--effort", "fast"]
    result = relspace.json("evaluate", sets(102), *options, "--report", page)
    seen = shown(page)
    assert seen["confusion"] == result["confusion"]
    assert not seen["images"]
    for lines, name in zip(seen["curves"], result["classes"], strict=True):
        areas = [np.trapezoid(100 - y, x) / 1e4 for x, y in map(np.transpose, lines)]
        assert np.mean(areas) == pytest.approx(result["per_class"][name]["roc_area"], abs=0.01)
