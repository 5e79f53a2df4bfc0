import os
from xml.etree import ElementTree

import numpy as np
import pytest
from playwright.sync_api import expect

from dossel.labels.masks import read_index_png
from dossel.store.run import Run
from dossel.synthetic import draw_flight
from tests.chromium import chromium
from tests.served import drag, launched, on_screen, press, settled

MARKUP = "<img src=x onerror=alert(1)>"
PATIENCE = 180_000
"""Milliseconds. A first run compiles kernels."""
FARM, BOAT, DAMAGED = 1, 3, 4


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="module")
def served(browser, tmp_path_factory):
    folder = tmp_path_factory.mktemp("flight")
    drawn = draw_flight(folder, frames=4)
    (folder / ("z.jpg" if os.name == "nt" else f"z{MARKUP}.jpg")).write_text("damaged")
    with launched(folder) as (address, _):
        yield folder, address, drawn


@pytest.fixture
def visit(browser, served):
    contexts, faults = [], []
    expect.set_options(timeout=PATIENCE)

    def visit(place, **options):
        contexts.append(browser.new_context(viewport={"width": 1280, "height": 720}, **options))
        page = contexts[-1].new_page()
        page.set_default_timeout(PATIENCE)
        page.on("pageerror", lambda error: faults.append(error))
        page.on("dialog", lambda dialog: faults.append(dialog))
        page.goto(f"{served[1]}#{place}")
        return settled(page)

    yield visit
    expect.set_options(timeout=None)
    for context in contexts:
        context.close()
    assert not faults


def shown(page):
    return page.evaluate("document.getElementById('canvas').toDataURL()")


def labels(served, frame):
    path = served[0] / f"DJI_{frame + 1:04}.labels.png"
    return read_index_png(path).indexes if path.exists() else np.zeros((480, 640), np.uint8)


def test_paint_preview_undo_and_reload(served, visit):
    page = visit(f"paint/{FARM}")
    page.click("#add-class")
    page.keyboard.type(MARKUP)
    press(page, "Enter")
    expect(page.locator("#classes [aria-pressed=true] .name")).to_have_text(MARKUP)
    press(page, "s")  # with the strokes hidden, only the map can change the canvas
    unpainted = shown(page)
    drag(page, (320, 220), (420, 200))
    corrected = shown(page)
    assert corrected != unpainted
    assert labels(served, FARM)[210, 370] == 4

    page.reload()
    press(settled(page), "s")
    assert shown(page) == corrected
    press(page, "Control+z")
    assert (shown(page), labels(served, FARM).any()) == (unpainted, False)
    press(page, "Control+y", "1", "p")
    for corner in [(20, 20), (120, 20), (20, 120), (20, 20)]:
        drag(page, corner)
    press(page, "e")
    drag(page, (40, 40))
    assert [labels(served, FARM)[at] for at in [(210, 370), (30, 80), (40, 40)]] == [4, 1, 0]
    press(page, *["Control+z"] * 3)
    assert not labels(served, FARM).any()


def test_a_clicked_region_becomes_a_label(served, visit):
    page = visit(f"paint/{BOAT}")
    press(page, "2", "r")
    river = served[2][BOAT].labels == 2
    start, end = ((x, np.flatnonzero(river[:, x]).mean()) for x in (60, 140))
    drag(page, start, end)
    expect(page.locator("#region-help")).to_contain_text("Slide")
    page.locator("#count").fill("4")
    page.wait_for_selector("#region-options[aria-busy=false]")
    drag(page, end)
    assert ((labels(served, BOAT) == 2) == river).mean() > 0.9
    press(page, "Control+z")


def test_one_finger_paints_and_two_zoom(served, visit):
    page = visit("paint/2", has_touch=True)
    session = page.context.new_cdp_session(page)

    def touch(kind, *points):
        fingers = [dict(zip("xy", on_screen(page, *point), strict=True)) for point in points]
        session.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": fingers})

    touch("touchStart", (100, 100))
    touch("touchMove", (200, 100))
    touch("touchEnd")
    expect(page.locator("#undo")).to_be_enabled()
    painted, zoom = labels(served, 2), page.inner_text("#zoom")
    assert painted[100, 150] == 1
    touch("touchStart", (300, 300))
    touch("touchStart", (300, 300), (340, 300))
    touch("touchMove", (260, 300), (380, 300))
    touch("touchEnd")
    expect(page.locator("#zoom")).not_to_have_text(zoom)
    settled(page)
    assert np.array_equal(labels(served, 2), painted)
    press(page, "Control+z")


def test_a_pen_paints_and_then_a_finger_only_moves(served, visit):
    page = visit("paint/2", has_touch=True)
    session = page.context.new_cdp_session(page)
    for kind, x in [("mousePressed", 100), ("mouseMoved", 200), ("mouseReleased", 200)]:
        at = dict(zip("xy", on_screen(page, x, 100), strict=True))
        event = {"type": kind, "button": "left", "pointerType": "pen", **at}
        session.send("Input.dispatchMouseEvent", event)
    expect(page.locator("#undo")).to_be_enabled()
    page.touchscreen.tap(*on_screen(page, 300, 300))
    settled(page)
    assert (labels(served, 2)[100, 150], labels(served, 2)[300, 300]) == (1, 0)
    press(page, "Control+z")


def test_a_tablet_shows_the_list_on_demand_and_keeps_its_language(visit):
    page = visit("paint/0")
    page.set_viewport_size({"width": 820, "height": 700})
    page.click("#paint .toggle-list")
    page.click("#frames [title='DJI_0003.JPG']")
    expect(page.locator("#frame-name")).to_have_text("DJI_0003.JPG")
    expect(page.locator("#frames")).to_be_hidden()
    page.click("#language")
    expect(page.locator("#tabs [value=paint]")).to_have_text("Pintar")
    page.click("#add-class")
    page.keyboard.type("água\n")
    expect(page.locator("#classes [aria-pressed=true]")).to_have_attribute("value", "2")


def test_a_second_tab_is_told_and_overwrites_nothing(served, visit):
    first, second = visit("paint/0"), visit("paint/0", locale="pt-BR")
    drag(first, (100, 100), (200, 100))
    press(second, "2")
    drag(second, (100, 100), (200, 100))
    expect(second.locator("#toasts")).to_contain_text("Outra aba")
    assert labels(served, 0)[100, 150] == 1
    press(second, "Control+z")


def test_a_damaged_frame_says_so_under_its_own_name(served, visit):
    page = visit(f"paint/{DAMAGED}")
    (name,) = (path.name for path in served[0].glob("z*"))
    expect(page.locator("#paint-cover")).to_contain_text(name)
    expect(page.locator("#frame-name")).to_have_text(name)


def test_train_survey_review_and_export(served, visit):
    page = visit(f"paint/{FARM}")
    press(page, "3")
    drag(page, (320, 220), (420, 200))
    page.click("#teach-open")
    page.check("#teach-fast")
    page.click("#teach-survey")
    outcome = page.wait_for_selector("#teach-outcome").inner_text()
    assert outcome.startswith("Done.")
    assert "dossel-model-1.dossel" in outcome
    page.click("#teach-review")
    name, tally = page.locator("#sighting-name"), page.locator("#tally")
    expect(name).to_contain_text("DJI_")
    expect(page.locator("#run-notices")).to_contain_text("1 frame was not examined")
    expect(page.locator("#picture")).to_have_attribute("data-state", "shown")
    best = name.inner_text()

    press(page, "d")
    expect(tally).to_contain_text("Dismissed: 1")
    press(page, "z")
    expect(tally).to_contain_text("Dismissed: 0")
    expect(name).to_have_text(best)
    expect(page.locator("#picture")).to_have_attribute("data-state", "shown")
    press(page, "1", "n")
    page.keyboard.type(MARKUP)
    press(page, "Enter", "c")
    expect(tally).to_contain_text("Confirmed: 1")
    with Run.open(served[0] / "dossel-survey-1") as run:
        verdict = run.verdicts()[best]
    assert (verdict.confirmed, verdict.kind, verdict.note) == (True, "road", MARKUP)

    page.click("#export-open")
    with page.expect_download() as download:
        page.click("#formats [value=gpx]")
    assert len(ElementTree.parse(download.value.path()).findall("{*}wpt")) == 1
    with page.context.expect_page() as report:
        page.click("#formats [value=report]")
    expect(report.value.locator("main")).to_contain_text(MARKUP)

    page.bring_to_front()
    press(page, "Escape")
    page.click("#lists [value=judged]")
    page.click(f'#queue [title="{best}"]')
    expect(page.locator("#note")).to_have_value(MARKUP)
    expect(page.locator("#picture")).to_have_attribute("data-state", "shown")
    press(page, "p")
    expect(page.locator("#frame-name")).to_be_visible()
    expect(page.locator("#frame-name")).to_have_text(best.partition("#")[0])
