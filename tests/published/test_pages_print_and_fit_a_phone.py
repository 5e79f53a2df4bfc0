import re
import shutil
import subprocess

import numpy as np
import pytest
from PIL import Image

import dossel
from dossel.labels.masks import index_png
from tests.chromium import chromium
from tests.needs import lacking
from tests.stripes import stripes, write_stripes
from tests.workflows.test_compare_regions import DISC, HALVES, PIXELS, save_truth

A4_TEXT_WIDTH = 687
IMAGES = 4


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="module")
def reports(tmp_path_factory):
    """Every metric on several images; and many classes, with frames that are still to be marked."""
    root = tmp_path_factory.mktemp("pages")
    for part in ("images", "groundTruth", "train"):
        (root / part).mkdir()
    for number in range(IMAGES):
        Image.fromarray(PIXELS).save(root / f"images/{number}.png")
        save_truth(root / f"groundTruth/{number}.mat", DISC + 1, HALVES)
    dossel.compare_regions(root, root / "regions")
    pixels, labels = stripes(0)
    labels = labels + (labels > 0) * (np.arange(32)[:, None] // 8 * 3)
    Image.fromarray(pixels).save(root / "train/a.png")
    names = [f"the ground of kind {n}" for n in range(1, 13)]
    (root / "train/a.labels.png").write_bytes(index_png(labels.astype("u1"), names))
    test = [root / "train", write_stripes(root / "test", range(1, 13), labelled=False)]
    dossel.compare(root / "train", root / "compare", test=test, methods="tree,knn,bayes,kmeans")
    return root


def visit(browser, folder, width):
    page = browser.new_page(viewport={"width": width, "height": 700})
    page.goto((folder / "report.html").as_uri())
    return page


def printed(page, tmp_path):
    """The text of the page on A4, and the kind of each picture there."""
    if not shutil.which("pdftotext"):
        lacking("needs Poppler's pdftotext and pdfimages")
    page.pdf(path=(pdf := tmp_path / "page.pdf"), format="A4")
    text = subprocess.check_output(["pdftotext", "-layout", pdf, "-"], encoding="utf-8")
    pictures = subprocess.check_output(["pdfimages", "-list", pdf], encoding="utf-8")
    return text, [line.split()[2] for line in pictures.splitlines()[2:]]


def test_the_regions_page_prints_every_outline_without_scrolling(browser, reports, tmp_path):
    page = visit(browser, reports / "regions", 1200)
    outlined = """() => [...document.querySelectorAll("canvas")].map((one) =>
        one.getContext("2d").getImageData(0, 0, one.width, one.height).data.some(Boolean))"""
    assert not all(page.evaluate(outlined))
    text, pictures = printed(page, tmp_path)
    assert page.evaluate(outlined) == [True] * 8 * IMAGES
    assert pictures.count("smask") == (8 + 1) * IMAGES  # outlines and strokes are see-through
    assert re.search(r"Covering ↑ +PRI ↑ +VI ↓", text)
    assert len(re.findall(r"\(\d+\)", text)) == 10 * IMAGES  # the table that is folded on screen


def test_the_classifiers_page_prints_every_map_without_scrolling(browser, reports, tmp_path):
    text, pictures = printed(visit(browser, reports / "compare", 1200), tmp_path)
    assert pictures.count("image") == 5 + 13 * 5 + 1  # baselines, frames and maps, and labels
    assert "Classifying, ms" in text
    assert re.search(r"kind 12( +\d\.\d{3}){4}", text)


@pytest.mark.parametrize("name", ["regions", "compare"])
def test_no_table_is_wider_than_the_paper(browser, reports, name):
    page = visit(browser, reports / name, A4_TEXT_WIDTH)
    page.emulate_media(media="print")
    beyond = """(tables) => tables.map((table) =>
        table.getBoundingClientRect().right
        - table.closest(".card").getBoundingClientRect().right)"""
    assert max(page.eval_on_selector_all("table", beyond)) < 0


@pytest.mark.parametrize(("name", "labels"), [("regions", "text"), ("compare", ".axis span")])
def test_graphs_are_legible_on_a_phone(browser, reports, name, labels):
    page = visit(browser, reports / name, 360)
    boxes = (
        page.locator(".card:has(.graph, .chart)")
        .first.locator(labels)
        .evaluate_all(
            """(labels) => labels.filter((one) => one.checkVisibility({visibilityProperty: true}))
        .map((one) => {
            const range = new Range();
            range.selectNodeContents(one);
            const { left, top, right, bottom } = range.getBoundingClientRect();
            return [left, top, right, bottom];
        })"""
        )
    )
    left, top, right, bottom = np.array(boxes).T[:, :, None]
    assert (bottom - top).min() >= 12
    assert 0 <= left.min() < right.max() <= 360 == page.evaluate("document.body.scrollWidth")
    overlaps = (left < right.T) & (right > left.T) & (top < bottom.T) & (bottom > top.T)
    assert np.array_equal(overlaps, np.eye(len(boxes)))


def test_each_dissimilarity_has_its_graphs_and_values(browser, reports):
    page = visit(browser, reports / "regions", 1200)
    rows = (reports / "regions/indexes.csv").read_text().splitlines()
    header = rows[0].split(",")
    wanted = [row.split(",") for row in rows if row.startswith("0,polynomial,2,")][1::2]
    card = page.locator("#image-1")
    card.scroll_into_view_if_needed()
    best = card.locator("[data-regions]").get_attribute("data-regions")
    cells = card.locator(".observers tbody tr:nth-child(2) .number").all_text_contents()
    columns = "index", "rand", "fowlkes_mallows", "jaccard", "van_dongen_doubled"
    titles = "Index", "Rand", "Fowlkes-Mallows", "Jaccard", "van Dongen"
    for column, title, cell in zip(columns, titles, cells, strict=True):
        values = {row[3]: float(row[header.index(column)]) for row in wanted}
        assert float(cell) == pytest.approx(values[best], abs=6e-4)
        assert page.get_by_role("img", name=title, exact=True).count() >= 3
        graph = card.get_by_role("img", name=title, exact=True).first
        ceiling = float(graph.locator("text").first.text_content())
        points = graph.locator("polyline").nth(1).get_attribute("points").split()
        drawn = [ceiling * (1 - int(point.split(",")[1]) / 1000) for point in points]
        assert drawn == pytest.approx(list(values.values()), abs=2e-3)
