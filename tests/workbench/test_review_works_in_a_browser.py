import re
import shutil
import signal
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from playwright.sync_api import expect

import dossel
from dossel.geo.coordinates import moved
from dossel.sightings.ranking import Ranking
from dossel.sightings.records import Verdict
from dossel.store.run import Run
from tests.chromium import chromium
from tests.flights import CLOUD, YELLOW, by_colour, canopy, flight, road, roof
from tests.served import launched, serving
from tests.tagged import NADIR, geotiff, tagged_photo

HOME, SCALE = (-5.5, -62.5), 0.5
ABOVE = NADIR | {"RelativeAltitude": SCALE * 24 * 320 / 43.27}
SETTLEMENT, ROAD = "Settlement of 2 buildings", "Road"


def photo(path, pixels, east, north=0):
    tagged_photo(path, np.ascontiguousarray(pixels), at=moved(HOME, east, north), xmp=ABOVE)


@pytest.fixture(scope="module")
def surveyed(tmp_path_factory):
    """Five sightings: a settlement and a road in a0 to a2, and clearings in b0 to b2.

    c0 to c3 overlap and show nothing. d is dark, e is damaged, and f is partly under cloud.
    """
    top = tmp_path_factory.mktemp("flight")
    scene = road(roof(roof(canopy(1, (192, 336)), 150, 60), 180, 60), (0, 150), (335, 160))
    forest = canopy(2, (192, 376))
    for at in range(3):
        photo(top / f"card/a{at}.jpg", scene[:, 40 * at : 40 * at + 256], 40 * at * SCALE)
        photo(top / f"card/b{at}.jpg", roof(canopy(10 + at), 99, 80, 20, YELLOW), 400 * at, 400)
    for at in range(4):
        photo(top / f"card/c{at}.jpg", forest[:, 40 * at : 40 * at + 256], 40 * at * SCALE, 800)
    photo(top / "card/d.jpg", canopy(3) // 25, 400, 800)
    (top / "card/e.jpg").write_text("damaged")
    photo(top / "card/f.jpg", roof(canopy(4), 60, 60, 50, CLOUD), 800, 800)
    survey(top / "card", top / "run")
    return top


def survey(card, run, **options):
    with pytest.MonkeyPatch.context() as patch:
        by_colour(patch)
        dossel.survey(card, run, fast=True, **options)
    return run


@pytest.fixture
def folder(surveyed, tmp_path):
    return shutil.copytree(surveyed / "run", tmp_path / "run")


@pytest.fixture(autouse=True)
def _dismissals_sink_their_kind(monkeypatch):
    def scores(self, rows, verdicts):
        sunk = {self._leads[row].kind for row, verdict in verdicts.items() if not verdict.confirmed}
        return np.array([self._own[row] / (1 + (self._leads[row].kind in sunk)) for row in rows])

    monkeypatch.setattr(Ranking, "scores", scores)


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def visit(browser, request):
    """Opens a run, or the address of one that is being served."""
    faults = []
    expect.set_options(timeout=60_000)

    def visit(target, width=1280, height=720, **options):
        if isinstance(target, Path):
            server = serving(target)
            target = server.__enter__()
            request.addfinalizer(lambda: server.__exit__(None, None, None))
        page = browser.new_page(viewport={"width": width, "height": height}, **options)
        request.addfinalizer(page.close)
        page.on("pageerror", lambda error: faults.append(error))
        page.goto(target)
        return shown(page)

    yield visit
    expect.set_options(timeout=None)
    assert not faults


def shown(page, name=None):
    """Wait until a sighting's picture is on the screen, and can be judged."""
    if name:
        expect(page.locator("#sighting-name")).to_have_text(name)
    expect(page.locator("#verdicts [value=confirmed]")).to_have_attribute("aria-disabled", "false")
    expect(page.locator("#picture")).to_have_attribute("data-state", "shown")
    return page


def tally(page, confirmed, dismissed, left):
    text = f"Confirmed: {confirmed} · Dismissed: {dismissed} · Left: {left}"
    expect(page.locator("#tally")).to_have_text(text)


def judge(page, key, *after):
    shown(page).keyboard.press(key)
    tally(page, *after)


def choose(page, row, name=None):
    """Open the first row with this text, in another list if one is named."""
    if name:
        page.click(f"#lists [value={name}]")
        expect(page.locator(f"#lists [value={name}]")).to_have_attribute("aria-pressed", "true")
    (found := page.locator("#queue .row", has_text=row).first).click()
    return found


def tap(page, x, y):
    """Click a pixel of the 256 x 192 frame, once all of it shows."""
    shown(page).keyboard.press("+")
    page.keyboard.press("f")
    box = page.locator("#picture").bounding_box()
    scale = min(box["width"] / 256, box["height"] / 192)
    left, top = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
    page.mouse.click(left + (x - 128) * scale, top + (y - 96) * scale)


def turn_to(page, name):
    while (now := page.inner_text("#page-name")) != name:
        page.keyboard.press("ArrowRight" if now < name else "ArrowLeft")
        expect(page.locator("#page-name")).not_to_have_text(now)


def waypoints(path):
    return ElementTree.parse(path).findall("{*}wpt")


def stored(folder):
    with Run.open(folder) as run:
        return [(s.label, s.verdict.word, s.verdict.note) for s in run.judged()]


def test_look_alikes_sink_but_stay_and_are_dismissed_together(visit, folder):
    page = visit(folder)
    judge(page, "c", 1, 0, 4)
    choose(page, "b0.jpg")
    judge(shown(page, "b0.jpg"), "d", 1, 1, 3)
    expect(page.locator("#sunk")).to_have_text("Like the dismissed: 2")
    judge(page, "c", 2, 1, 2)
    expect(page.locator("#review-cover h2")).to_contain_text("2 sightings are left")
    page.keyboard.press("g")
    dismiss = page.locator("#sheet [value=dismissed]")
    expect(dismiss).to_have_text("Dismiss 2")
    dismiss.click()
    tally(page, 2, 3, 0)
    expect(page.locator("#review-cover h2")).to_have_text("Every sighting has a verdict")
    page.keyboard.press("z")
    tally(page, 2, 1, 2)
    page.click("#sunk")
    expect(dismiss).to_have_text("Dismiss 2")
    page.locator("#sheet img").first.click()
    dismiss.click()
    tally(page, 2, 2, 1)


def test_a_spot_check_is_counted_exported_and_undone_alone(visit, folder):
    page = visit(folder)
    judge(page, "c", 1, 0, 4)
    choose(page, "c1.jpg", "sample")
    sample = page.locator("#queue .name").all_inner_texts()
    shown(page, "c1.jpg").keyboard.press("z")  # nothing was done in this list
    judge(page, "c", 2, 0, 4)
    expect(page.locator("#estimate")).to_contain_text("Found in 1 of 1 checked. Of 5")
    assert page.locator("#queue .name").all_inner_texts() == sample
    page.keyboard.press("e")
    with page.expect_download() as download:
        page.click("#formats [value=gpx]")
    comments = {w.findtext("{*}cmt") for w in waypoints(download.value.path())}
    (margin,) = (int(c.split("+-")[1][:-1]) for c in comments if c.startswith("frame"))
    assert (len(comments), margin > 160 * SCALE) == (2, True)  # it may be anywhere in the frame
    page.keyboard.press("Escape")
    judge(page, "d", 2, 1, 4)
    judge(page, "z", 2, 0, 4)
    judge(page, "z", 1, 0, 4)
    assert stored(folder) == [("building", "confirmed", "")]
    expect(page.locator("#toasts")).to_be_empty()


def test_frames_not_examined_are_seen_and_judged_with_their_causes_in_portuguese(visit, folder):
    page = visit(folder, locale="pt-BR")
    expect(page.locator("#run-notices")).to_contain_text("2 imagens não foram examinadas")
    choose(page, "e.jpg", "unexamined")
    assert page.locator("#queue .name").all_inner_texts() == ["d.jpg", "e.jpg", "f.jpg"]
    expect(page.locator("#page-note")).to_contain_text("Não é um JPEG, PNG, TIFF")
    choose(page, "d.jpg")
    expect(page.locator("#page-note")).to_have_text("100% dela não foi examinada, por escuridão.")
    shown(page, "d.jpg").keyboard.press("c")
    expect(page.locator("#tally")).to_contain_text("Confirmadas: 1")


def test_a_frame_not_yet_reached_is_not_called_failed(visit, folder):
    with Run.open(folder) as run:
        run.database.write("DELETE FROM views WHERE frame = ?", [[run.frame("c3.jpg").id]])
    page = visit(folder)
    expect(choose(page, "c3.jpg", "unexamined")).to_contain_text("Not reached")
    shown(page, "c3.jpg")


@pytest.mark.skipif(not hasattr(signal, "SIGHUP"), reason="needs POSIX signals")
def test_the_files_never_lag_silently(visit, folder):
    marker, gpx = folder / "OUT-OF-DATE.txt", folder / "findings.gpx"
    with launched(folder) as (address, process):
        judge(visit(address), "d", 0, 1, 4)
        process.kill()
        process.wait()
        assert marker.exists() or len(waypoints(gpx)) == 4
        assert not gpx.exists() or len(waypoints(gpx)) == 4
    with launched(folder) as (address, process):
        page = visit(address)
        while marker.exists():
            page.wait_for_timeout(50)
        assert len(waypoints(gpx)) == 4
        judge(page, "d", 0, 2, 3)
        process.send_signal(signal.SIGHUP)
        process.wait(60)
    assert (marker.exists(), len(waypoints(gpx))) == (False, 3)


def test_a_double_click_gives_one_verdict(visit, folder):
    page = visit(folder)
    page.locator("#verdicts [value=dismissed]").hover()
    for count in (1, 2):  # even if the next picture is there in between
        page.mouse.down(click_count=count)
        page.mouse.up(click_count=count)
        tally(shown(page), 0, 1, 4)
    judge(page, "c", 1, 1, 3)


def test_a_note_outlives_a_reload_a_skip_and_an_undo(visit, folder):
    page = visit(folder)
    name, note = page.inner_text("#sighting-name"), page.locator("#note")
    page.keyboard.press("n")
    page.keyboard.type("by the creek")
    page.reload()
    expect(note).to_have_value("by the creek")
    shown(page).keyboard.press("s")
    expect(note).to_have_value("")
    page.reload()
    choose(shown(page), name)
    judge(shown(page, name), "c", 1, 0, 4)
    judge(page, "z", 0, 0, 5)
    page.reload()
    expect(note).to_have_value("by the creek")
    judge(page, "c", 1, 0, 4)
    choose(page, name, "judged")
    note.fill("by the ford")
    with page.expect_response(re.compile("review/verdicts")):
        page.reload()
    expect(note).to_have_value("by the ford")
    assert stored(folder) == [("building", "confirmed", "by the ford")]


def test_every_one_of_many_verdicts_can_be_found_and_changed(visit, tmp_path):
    folder = survey(flight(tmp_path / "card", frames=206, roofs=[205]), tmp_path / "run")
    with Run.open(folder) as run:
        run.set_verdicts({f"{n:02}.jpg": Verdict(False, f"note {n}.") for n in range(205)})
    page = visit(folder)
    page.click("#lists [value=judged]")
    for place in ("1–100", "101–200", "201–205"):  # noqa: RUF001
        expect(page.locator("#pager-place")).to_have_text(f"{place} of 205")
        page.click("#pager-next", force=True)
    page.fill("#queue-search", "Note 0.")
    expect(page.locator("#queue .row")).to_have_count(1)
    shown(page, "00.jpg").click("#verdicts [value=confirmed]")
    tally(page, 1, 204, 1)


def test_a_road_confirmed_as_mining_is_titled_so_everywhere(visit, folder):
    page = visit(folder)
    choose(page, ROAD)
    expect(page.locator("#facts")).to_contain_text(re.compile(r"1[67]\d m long"))
    page.keyboard.press("3")
    judge(page, "c", 1, 0, 4)
    choose(page, "Mining", "judged")
    expect(page.locator("#sighting-title")).to_have_text("Mining")
    page.keyboard.press("e")
    with page.expect_download() as download:
        page.click("#formats [value=gpx]")
    (point,) = waypoints(download.value.path())
    assert all("mining" in point.findtext(f"{{*}}{tag}") for tag in ("name", "cmt", "type"))
    with page.context.expect_page() as report:
        page.click("#formats [value=report]")
    expect(report.value.locator(".sighting h3")).to_have_text("Mining", use_inner_text=True)
    assert "road" not in report.value.inner_text(".sighting").lower()


@pytest.mark.parametrize(("width", "height"), [(390, 720), (844, 390)])
def test_a_phone_has_a_large_picture_that_zooms(visit, folder, width, height):
    page = visit(folder, width, height, locale="pt-BR", has_touch=True, is_mobile=True)
    box = page.locator("#picture").bounding_box()
    assert box["width"] * box["height"] > 0.55 * width * height
    for control in page.locator("#export-open, #details-open, #verdicts button, #language").all():
        expect(control).to_be_in_viewport(ratio=1)
    before, session = page.locator("#picture").screenshot(), page.context.new_cdp_session(page)
    for kind, spread in (("touchStart", [20]), ("touchMove", [80]), ("touchEnd", [])):
        points = [{"x": 190 + side * by, "y": 280} for by in spread for side in (-1, 1)]
        session.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
    assert page.locator("#picture").screenshot() != before
    assert page.evaluate("visualViewport.scale") == 1
    page.tap("#details-open")
    expect(page.locator("#note")).to_be_in_viewport()


def test_the_keyboard_keeps_its_focus_and_back_returns_from_paint(visit, folder):
    page = visit(folder)
    assert page.locator("#queue .row:not([tabindex='-1'])").count() == 1
    page.focus("#queue [aria-current=true]")
    judge(page, "c", 1, 0, 4)
    expect(page.locator("#queue [aria-current=true]")).to_be_focused()
    page.focus("#verdicts [value=confirmed]")
    judge(page, "Enter", 2, 0, 3)
    expect(page.locator("#verdicts [value=confirmed]")).to_be_focused()
    page.keyboard.press("ArrowDown")
    shown(page, "b1.jpg").keyboard.press("p")
    expect(page.locator("#frame-name")).to_have_text("b1.jpg")
    page.go_back()
    expect(page.locator("#review")).to_be_visible()
    shown(page, "b1.jpg").keyboard.press("e")
    expect(page.locator("#export")).to_be_visible()


def test_there_is_no_verdict_without_a_picture(visit, surveyed, folder, request):
    (surveyed / "card").rename(surveyed / "gone")
    request.addfinalizer(lambda: (surveyed / "gone").rename(surveyed / "card"))
    page = visit(folder)  # the run keeps a picture of each sighting
    page.click("#lists [value=sample]")
    expect(page.locator("#no-picture")).to_be_visible()
    page.keyboard.press("d")
    page.click("#lists [value=waiting]")
    judge(shown(page), "c", 1, 0, 4)


def test_a_settlement_is_paged_through_split_and_joined_again(visit, folder):
    page = visit(folder)
    title = page.locator("#sighting-title")
    expect(title).to_have_text(SETTLEMENT)
    for at in range(3):
        turn_to(page, f"a{at}.jpg")
        expect(page.locator("#page-place")).to_have_text(f"{at + 1} of 3")
    page.keyboard.press("x")
    tap(page, 100, 60)
    page.keyboard.press("Enter")
    tally(page, 0, 0, 6)
    expect(title).to_have_text("Building")
    with Run.open(folder) as run:
        assert [len(s.frames) for s in run.queue() if s.kind == "building"] == [3, 3]
    shown(page).keyboard.press("j")
    tap(page, 100, 60)
    tally(page, 0, 0, 5)
    expect(title).to_have_text(SETTLEMENT)
    judge(page, "z", 0, 0, 6)


def test_a_point_is_moved_and_a_missed_thing_marked_on_any_frame(visit, folder):
    page = visit(folder)
    choose(page, "b0.jpg")
    place = shown(page, "b0.jpg").inner_text("#coordinates")
    page.keyboard.press("w")
    tap(page, 110, 90)
    expect(page.locator("#coordinates")).not_to_have_text(place, use_inner_text=True)
    choose(page, "c2.jpg", "frames")
    shown(page, "c2.jpg").keyboard.press("a")
    page.keyboard.press("5")
    tap(page, 40, 150)
    tally(page, 1, 0, 5)
    with Run.open(folder) as run:
        (boat,) = run.judged()
        assert (boat.label, boat.frame.name) == ("boat", "c2.jpg")
        assert boat.centre == pytest.approx((40, 150), abs=1)
        assert run.sighting("b0.jpg").centre == pytest.approx((110, 90), abs=1)
    page.click("#lists [value=sample]")
    expect(page.locator("#estimate")).to_contain_text("Found in 1 of 1 checked")
    page.click("#lists [value=frames]")
    expect(page.locator("#queue-search")).to_be_visible()
    judge(page, "z", 0, 0, 5)


def test_a_mosaics_sightings_have_names_and_what_is_new_comes_first_with_a_slider(visit, tmp_path):
    earlier = roof(canopy(5, (400, 900)), 100, 100)
    first = survey(geotiff(tmp_path / "may/ortho.tif", earlier), tmp_path / "first")
    later = geotiff(tmp_path / "june/ortho.tif", roof(earlier.copy(), 800, 300, 20, YELLOW))
    page = visit(folder := survey(later, tmp_path / "second", since=first))
    new, known = page.locator("#queue .row").all_inner_texts()
    assert re.fullmatch(r"ortho.tif#\d+,\d+\sClearing\sNew", new)
    assert re.fullmatch(r"ortho.tif#\d+,\d+\sBuilding\sKnown", known)
    for slider, picture in (("#wipe", "#picture"), (".wipe input >> nth=0", ".plate svg >> nth=0")):
        views = []
        for share in ("0", "100"):
            page.fill(slider, share)
            views.append(
                page.screenshot(clip=page.locator(picture).bounding_box() | {"height": 300})
            )
        assert views[0] != views[1]
        page.goto((folder / "report.html").as_uri())
        page.locator(".plate").first.scroll_into_view_if_needed()
