"""What the paint view does at the moments when a hand is quicker than the server."""

from contextlib import contextmanager

import numpy as np
import pytest
from playwright.sync_api import expect

from dossel.labels.masks import read_index_png
from dossel.synthetic import draw_frame
from tests.chromium import chromium
from tests.flights import save
from tests.rasters import save_geotiff
from tests.served import drag, launched, on_screen, press, settled

POND = np.s_[100:300, 100:400]
PATIENCE = 180_000


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    """Frames 0 to 5 have a pond; 6 is a large photo, and 7 a mosaic."""
    folder = tmp_path_factory.mktemp("flight")
    pixels = draw_frame(0)[0]
    pixels[POND] = (90, 200, 190)
    for number in range(6):
        save(folder / f"{number}.jpg", pixels)
    save(folder / "6.jpg", np.tile(pixels, (5, 5, 1)))
    save_geotiff(folder / "7.tif", np.tile(pixels, (3, 3, 1)))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("DOSSEL_CACHE", str(folder / ".no-weights"))
        with launched(folder) as (address, _), chromium() as browser:
            yield folder, address, browser


@contextmanager
def painting(served, frame, **options):
    """The page on one frame, and a way to read that frame's label file."""
    folder, address, browser = served
    path, faults = folder / f"{frame}.labels.png", []

    def labels():
        return read_index_png(path).indexes if path.exists() else np.zeros((480, 640), np.uint8)

    expect.set_options(timeout=PATIENCE)
    with browser.new_context(viewport={"width": 1280, "height": 720}, **options) as context:
        page = context.new_page()
        page.set_default_timeout(PATIENCE)
        page.on("pageerror", lambda error: faults.append(error))
        page.goto(f"{address}#paint/{frame}")
        yield settled(page), labels
    expect.set_options(timeout=None)
    assert not faults


def test_a_typed_class_takes_the_next_stroke_and_can_be_merged_away(served):
    with painting(served, 0) as (page, labels):
        page.click("#add-class")
        page.keyboard.type("sand")
        drag(page, (150, 150), (250, 150))
        assert read_index_png(served[0] / "0.labels.png").names[labels()[150, 200] - 1] == "sand"
        page.click("#classes .remove")
        page.select_option("#remove-into", label="Merge them into Water")
        page.click("#remove-confirm")
        expect(page.locator("#classes li")).to_have_count(3)
        assert labels()[150, 200] == 2


def test_enter_waits_for_the_cut_out_and_undo_takes_a_guide_stroke_first(served):
    with painting(served, 1) as (page, labels):
        press(page, "2", "r")
        page.click("#region-mode [value=cutout]")
        held = []
        page.route("**/cutout", lambda route: held.append(route), times=1)
        drag(page, (150, 200), (350, 200))
        press(page, "Enter")
        held[0].continue_()
        expect(page.locator("#frames .tag:visible").nth(0)).to_be_visible()
        expect(page.locator("#region-clear")).to_be_disabled()
        settled(page)
        assert (labels()[POND] == 2).mean() > 0.9
        drag(page, (500, 400), (560, 400))
        press(page, "Control+z")
        expect(page.locator("#region-clear")).to_be_disabled()
        assert (labels()[POND] == 2).mean() > 0.9
        press(page, "Control+z")
        assert not labels().any()


def test_a_polygon_closes_only_when_meant(served):
    with painting(served, 2) as (page, labels):
        press(page, "p")
        for corner in [(20, 20), (120, 20), (120, 120), (114, 124), (20, 120)]:
            drag(page, corner)
        assert not labels().any()
        page.mouse.dblclick(*on_screen(page, 10, 70))
        settled(page)
        assert labels()[110, 30] == 1


def test_a_finger_can_take_back_a_corner(served):
    with painting(served, 3, has_touch=True) as (page, labels):
        page.tap("#tools [value=polygon]")
        for corner in [(20, 20), (220, 20), (220, 220), "undo", (20, 220), (20, 20)]:
            page.tap("#undo") if corner == "undo" else page.touchscreen.tap(
                *on_screen(page, *corner)
            )
        settled(page)
        assert (labels()[150, 40], labels()[150, 200]) == (1, 0)


def test_a_failed_write_is_not_called_saved(served):
    with painting(served, 4) as (page, labels):
        (obstacle := served[0] / "4.labels.png").mkdir()
        page.mouse.click(*on_screen(page, 100, 100))
        expect(page.locator("#status")).to_have_text("Not saved")
        obstacle.rmdir()
        drag(page, (100, 100))
        assert labels().any()


def test_the_dialog_keeps_its_ticks(served):
    with painting(served, 5) as (page, _):
        page.click("#teach-open")
        page.check("#watch [value=water]")
        page.uncheck("#teach-fast")
        page.click("#teach-close")
        page.click("#teach-open")
        expect(page.locator("#teach")).to_be_visible()
        assert page.is_checked("#watch [value=water]")
        assert not page.is_checked("#teach-fast")


def test_a_thin_stroke_stays_on_a_large_photo_seen_closely(served):
    with painting(served, 6) as (page, labels):
        press(page, "m", "3")
        page.locator("#size").fill("2")
        with page.expect_response("**/labels?left=*"):
            page.mouse.move(*on_screen(page, 320, 240))
            page.mouse.wheel(0, -1720)
        before = settled(page).locator("#canvas").screenshot()
        drag(page, (200, 240), (400, 240))
        assert (labels() == 3).sum(0).max() == 1
        assert page.locator("#canvas").screenshot() != before


def test_each_suggested_part_of_a_mosaic_has_a_row(served):
    with painting(served, 5) as (page, _):
        page.route("**/suggestions", lambda route: route.fulfill(json=[[7, 0], [2, 0], [7, 4]]))
        page.click("#suggest")
        expect(page.locator("#frames .row")).to_have_count(3)
        page.click("#frames .row:has-text('Part 5')")
        expect(page.locator("#frames [aria-current=true]")).to_contain_text("Part 5")
        expect(page.locator("#frame-name")).to_have_text("7.tif")
