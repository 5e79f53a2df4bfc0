import csv
import io
import shutil

import pytest
from playwright.sync_api import expect

import dossel
from tests.chromium import chromium
from tests.stripes import write_stripes

OPTIONS = {"methods": "tree,bayes", "param": {"depth": 1}}  # so that their maps differ


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("marking")
    write_stripes(folder / "train", [0])
    test = write_stripes(folder / "test", [2, 3], labelled=False)
    (test / "2.png").rename(test / "=a,&amp;.png")
    return folder


@pytest.fixture(scope="module")
def compare(folder):
    def compare(name, **options):
        options = OPTIONS | {"test": folder / "test", "overwrite": True} | options
        return dossel.compare(folder / "train", folder / name, **options)

    return compare


@pytest.fixture(scope="module")
def bayes(compare):
    return {trial.outcomes["bayes"].picture for trial in compare("out").trials}


@pytest.fixture
def page(browser, folder, bayes):
    page = browser.new_page()
    page.on("dialog", lambda dialog: dialog.accept())
    visit(page, folder / "out")
    yield page
    page.close()


def visit(page, output):
    page.goto((output / "report.html").as_uri())


def mark(page, position, key):
    expect(page.locator("#position")).to_have_text(f"{position} of 4")
    expect(page.locator("#accept")).to_be_enabled()
    assert not {"bayes", "tree"} & set(page.inner_html("dialog").lower().split())
    page.keyboard.press(key() if callable(key) else key)


def mark_all(page, key="a"):
    page.click("#begin")
    for position in 1, 2, 3, 4:
        mark(page, position, key)
    expect(page.locator("#begin")).to_have_text("Change marks")


def download(page):
    with page.expect_download() as download:
        page.click("#download")
    return list(csv.reader(download.value.path().read_text().splitlines()))


def load(page, rows, separator=",", encoding="utf-8"):
    csv.writer(text := io.StringIO(), delimiter=separator).writerows(rows)
    content = text.getvalue().encode(encoding)
    with page.expect_file_chooser() as chooser:
        page.click("#load")
    chooser.value.set_files({"name": "marks.csv", "mimeType": "text/csv", "buffer": content})


def expect_marks(page, marked, acceptable):
    """For each of the two methods."""
    expect(page.locator("#tally td:nth-child(2)")).to_have_text([str(marked)] * 2)
    expect(page.locator("#tally td:nth-child(3)")).to_have_text([str(acceptable)] * 2)


def test_marks_are_blind_tallied_kept_and_exported(page, bayes):
    def by_method():
        return "a" if page.get_attribute("#map", "src") in bayes else "n"

    expect(page.locator("#maps img").first).to_be_hidden()
    page.click("#begin")
    mark(page, 1, "a")
    mark(page, 2, "ArrowLeft")
    mark(page, 1, by_method)
    mark(page, 2, by_method)
    page.reload()
    page.click("text=Go on marking")
    mark(page, 3, by_method)
    mark(page, 4, by_method)
    expect(page.locator("[data-method=tree] td")).to_contain_text(["2", "0", "0.0%", "82.2%"])
    expect(page.locator("[data-method=bayes] td")).to_contain_text(["2", "2", "100.0%", "92.8%"])
    assert [row[:3] for row in download(page)[:3]] == [
        ["path", "method", "acceptable"],
        ["'=a,&amp;.png", "bayes", "yes"],
        ["'=a,&amp;.png", "tree", "no"],
    ]
    expect(page.locator(".frame h3")).to_have_text(["3.png", "=a,&amp;.png"])


def test_each_comparison_keeps_its_own_marks_when_moved_or_run_again(page, folder, compare):
    compare("first")
    visit(page, folder / "first")
    mark_all(page)
    shutil.move(folder / "first", folder / "moved")
    compare("moved")
    compare("first")
    visit(page, folder / "first")
    expect_marks(page, 0, 0)
    mark_all(page, "n")
    page.click("#forget")
    expect_marks(page, 0, 0)
    visit(page, folder / "moved")
    expect_marks(page, 2, 2)


def test_downloaded_marks_load_back_however_a_spreadsheet_saved_them(page):
    mark_all(page)
    header, *rows = download(page)
    shouted = [[path, method.upper(), "Yes "] for path, method, *_ in rows]
    for saved in (
        ([header, *rows],),
        ([header, *rows], ";", "utf-8-sig"),
        ([["My marks", "", ""], [], header, ["", "", "", ""], *rows], "\t", "utf-16"),
        ([[name.title() for name in header[:3]], *shouted],),  # the first release had three columns
    ):
        page.click("#forget")
        expect_marks(page, 0, 0)
        load(page, *saved)
        expect_marks(page, 2, 2)
        expect(page.locator("#loaded")).to_have_text("Marks loaded: 4.")


def test_a_wrong_file_or_the_marks_of_other_maps_mark_nothing(page):
    header = ["path", "method", "acceptable", "pictures"]
    for rows, message in (
        ([["frame", "verdict"], ["3.png", "yes"]], "needs the columns"),
        ([header, ["3.png", "tree", "yes", ""], ["3.png", "bayes", "<b>so", ""]], 'not "<b>so"'),
        ([header, ["3.png", "tree", "yes", "a.jpg b.png"]], "not in this comparison: 1"),
    ):
        load(page, rows)
        expect(page.locator("#loaded")).to_contain_text(message)
        expect_marks(page, 0, 0)


def test_a_double_click_makes_one_mark_even_if_it_is_slow(page):
    page.click("#begin")
    page.dblclick("#accept")
    expect(page.locator("#accept")).to_be_enabled()
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)
    expect(page.locator("#position")).to_have_text("2 of 4")
    page.click("#stop")
    assert len(download(page)[1:]) == 1


def test_marks_can_be_changed_after_the_last_one(page):
    mark_all(page)
    page.click("#begin")
    mark(page, 1, "ArrowRight")
    expect(page.locator("#accept")).to_have_attribute("aria-pressed", "true")
    mark(page, 2, "n")
    page.fill("#jump", "3")
    mark(page, 4, "n")
    assert sorted(row[2] for row in download(page)[1:]) == ["no", "no", "yes", "yes"]
