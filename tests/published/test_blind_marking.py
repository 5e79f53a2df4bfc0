import csv

import pytest
from playwright.sync_api import expect

import dossel
from tests.chromium import chromium
from tests.stripes import write_stripes


@pytest.fixture
def page():
    with chromium() as browser:
        yield browser.new_page()


def test_marks_are_blind_tallied_kept_and_exported(page, tmp_path):
    train = write_stripes(tmp_path / "train", [0])
    test = write_stripes(tmp_path / "test", [2, 3], labelled=False)
    (test / "2.png").rename(test / "=a,&amp;.png")
    options = {"methods": "tree,bayes", "param": {"depth": 1}}  # so that their maps differ
    trials = dossel.compare(train, tmp_path / "out", test=test, **options).trials
    bayes = {trial.outcomes["bayes"].picture for trial in trials}
    page.goto((tmp_path / "out/report.html").as_uri())
    expect(page.locator("#maps img").first).to_be_hidden()

    def mark(position, key=None):
        expect(page.locator("#position")).to_have_text(f"{position} of 4")
        expect(page.locator("#accept")).to_be_enabled()
        assert not {"bayes", "tree"} & set(page.inner_html("dialog").lower().split())
        page.keyboard.press(key or ("a" if page.get_attribute("#map", "src") in bayes else "n"))

    page.click("#begin")
    mark(1, "a")
    mark(2, "ArrowLeft")
    mark(1)
    mark(2)
    page.reload()
    page.click("text=Go on marking")
    mark(3)
    mark(4)
    expect(page.locator("[data-method=tree] td")).to_contain_text(["2", "0", "0.0%", "82.2%"])
    expect(page.locator("[data-method=bayes] td")).to_contain_text(["2", "2", "100.0%", "92.8%"])
    with page.expect_download() as download:
        page.click("#download")
    rows = list(csv.reader(download.value.path().read_text().splitlines()))
    assert rows[0] == ["path", "method", "acceptable"]
    assert rows[1:3] == [["'=a,&amp;.png", "bayes", "yes"], ["'=a,&amp;.png", "tree", "no"]]
    expect(page.locator(".frame h3")).to_have_text(["3.png", "=a,&amp;.png"])
