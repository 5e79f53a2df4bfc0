import cv2
import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

import dossel
from dossel.detection.examination import examine, watched_classes
from dossel.detection.results import REVIEW_THRESHOLD
from dossel.detection.things import Layer
from dossel.errors import InputError
from dossel.imagery.image import Image
from dossel.synthetic import draw_frame


@pytest.fixture(params=[False, True], ids=["sweep", "second look"])
def look(request):
    if request.param:
        request.getfixturevalue("weights")
    return request.param


def evidence(pixels, look=False, **options):
    return examine(dossel.load_model(), Image(pixels), look=look, **options)[0]


@pytest.mark.parametrize(
    ("thing", "kind"),
    [
        ("road", "track"),
        ("track", "track"),
        ("huts", "roof"),
        ("boat", "boat"),
        ("clearing", "clearing"),
    ],
)
def test_what_people_made_is_to_review_and_named(thing, kind, look):
    found = evidence(draw_frame(11, [thing])[0], look)
    kinds = {each.kind for each in found.findings if each.score >= REVIEW_THRESHOLD}
    assert found.score >= REVIEW_THRESHOLD
    assert kind in kinds
    assert found.obscured is None


@pytest.mark.parametrize("things", [[], ["shadow"], ["sandbank", "glint"]], ids=str)
def test_nature_seldom_is(things, look):
    found = [evidence(draw_frame(seed, things)[0], look) for seed in range(12, 27)]
    # Some drawn crowns are as small, flat and red as a hut.
    alarms = [frame.findings[0] for frame in found if frame.score >= REVIEW_THRESHOLD]
    assert len(alarms) <= 3
    assert all(alarm.area < 300 for alarm in alarms)
    assert {frame.obscured for frame in found} == {None}


@pytest.mark.parametrize("colour", [(240, 240, 240), (190, 70, 50), (70, 50, 40)])
def test_a_canoe_three_pixels_wide_is_found(colour):
    pixels = draw_frame(13, ["river"])[0]
    cv2.ellipse(pixels, ((320, 365), (12, 3), 30), colour, -1)
    best = evidence(pixels).findings[0]
    assert (best.kind, best.score >= REVIEW_THRESHOLD) == ("boat", True)
    assert best.centre == pytest.approx((320, 365), abs=2)


@pytest.mark.parametrize("colour", [(235, 235, 235), (180, 182, 188), (180, 85, 60)])
def test_a_roof_of_eight_pixels_is_found_where_it_is(colour):
    pixels = draw_frame(13)[0]
    pixels[201:209, 303:311] = colour
    best = evidence(pixels).findings[0]
    assert (best.kind, best.score >= REVIEW_THRESHOLD) == ("roof", True)
    assert best.centre == pytest.approx((307, 205), abs=1)
    assert best.box == (303, 201, 311, 209)
    assert shapely.Polygon(best.outline).contains(shapely.box(305, 203, 309, 207))


def test_findings_are_in_the_pixels_of_the_source():
    pixels = draw_frame(13)[0]
    pixels[200:210, 300:320] = 180, 85, 60
    best = examine(dossel.load_model(), Image(pixels, None, (1920, 2560)), look=False)[0].findings[
        0
    ]
    assert best.box == pytest.approx((1200, 800, 1280, 840), abs=12)


@pytest.mark.parametrize(
    ("pixels", "cause"),
    [
        (draw_frame(14, ["cloud"])[0], "cloud or glare"),
        (np.full((480, 640, 3), 255, np.uint8), "cloud or glare"),
        (draw_frame(14)[0] // 8, "darkness"),
        (np.zeros((480, 640, 3), np.uint8), "darkness"),
    ],
    ids=["cloud", "white", "dusk", "black"],
)
def test_a_hidden_frame_is_obscured_and_no_finding(pixels, cause, look):
    found = evidence(pixels, look)
    assert found.obscured == cause
    assert found.score < REVIEW_THRESHOLD


@pytest.mark.parametrize("side", [1, 8])
def test_a_few_pixels_are_not_clear_forest(side):
    assert evidence(draw_frame(15)[0][:side, :side].copy()).obscured == "no data"


def test_a_grey_photo_keeps_its_forest_and_its_river(look):
    pixels, labels = draw_frame(15, ["river"])
    grey = np.dstack([cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)] * 3)
    assert np.mean(dossel.segment(grey, fast=not look) == labels) > 0.9


def test_no_data_is_neither_dark_nor_counted():
    pixels, valid = draw_frame(15)[0], np.zeros((480, 640), bool)
    model = dossel.load_model()
    assert examine(model, Image(pixels * 0, valid), look=False)[0].obscured == "no data"
    valid[:100] = True
    found = examine(model, Image(pixels * valid[..., None], valid), look=False)[0]
    assert (found.obscured, found.shares[0]) == (None, pytest.approx(1, abs=0.02))


def test_no_real_frame_of_ground_is_obscured(data):
    frames = [
        cv2.imread(str(path), cv2.IMREAD_COLOR_RGB) for path in data.glob("geoma/[fs]*/*.jpg")
    ]
    assert {evidence(pixels).obscured for pixels in frames} == {None}


@pytest.mark.usefixtures("weights")
def test_strange_ground_does_not_pass_as_forest():
    forest = draw_frame(16)[0]
    y, x = np.indices(forest.shape[:2])
    rings = np.sin(np.hypot(x % 80 - 40, y % 80 - 40) / 2)[..., None] > 0
    strange = evidence(np.where(rings, (40, 110, 40), (90, 150, 60)).astype(np.uint8), look=True)
    assert strange.score >= REVIEW_THRESHOLD
    assert strange.novelty > 0.25
    assert evidence(forest, look=True).novelty <= 0.25


def test_watch_picks_the_classes_that_make_findings():
    found = evidence(draw_frame(17, ["river", "road"])[0], watch=["Water"])
    assert {each.class_name for each in found.findings} == {"water"}
    with pytest.raises(InputError, match="no such class"):
        watched_classes(dossel.load_model(), ["mining"])


@given(st.integers(0, 999), st.integers(1, 60), st.integers(1, 60))
def test_a_thing_measures_its_own_pixels(seed, height, width):
    confidence = np.zeros((height, width), np.uint8)
    for top, left, down, across in np.random.default_rng(seed).integers(
        0, (60, 60, 12, 12), (4, 4)
    ):
        confidence[top : top + down, left : left + across] = 200
    layer = Layer.of(confidence)
    for thing in layer.things(np.dstack([confidence] * 3), confidence, -1):
        left, top, right, bottom = thing.box
        assert layer.mask(thing, 0).sum() == thing.area <= (right - left) * (bottom - top)
        assert confidence[int(thing.centre[1]), int(thing.centre[0])] == thing.bright == 200
        outline = shapely.Polygon(layer.outline(thing))
        rows, columns = np.nonzero(layer.mask(thing, 0))
        assert shapely.dwithin(
            outline.buffer(0), shapely.points(columns + left + 0.5, rows + top + 0.5), 0.5
        ).all()


def test_an_outline_follows_pixel_edges_and_a_bend():
    confidence = np.zeros((120, 120), np.uint8)
    confidence[10:14, 20:100] = confidence[14:90, 20:24] = 255
    layer = Layer.of(confidence)
    [thing] = layer.things(np.dstack([confidence] * 3), confidence, -1)
    outline = shapely.Polygon(layer.outline(thing))
    assert (outline.bounds, round(outline.area / thing.area, 1)) == ((20, 10, 100, 90), 1)


@pytest.mark.parametrize("colour", [(235, 235, 235), (190, 192, 196), (220, 205, 180)])
def test_a_wide_flat_roof_is_no_sandbank(colour):
    pixels = draw_frame(13)[0]
    pixels[200:270, 300:370] = colour
    assert evidence(pixels).score >= REVIEW_THRESHOLD


def test_a_wide_dirt_road_is_no_creek(look):
    pixels = draw_frame(13)[0]
    cv2.line(pixels, (100, -20), (400, 500), (190, 150, 110), 28)
    best = evidence(pixels, look).findings[0]
    assert (best.kind, best.score >= REVIEW_THRESHOLD) == ("track", True)


@pytest.mark.parametrize("side", [np.s_[:3], np.s_[-3:], np.s_[:, :3], np.s_[:, -3:]], ids=str)
def test_a_pale_border_is_no_track(side):
    pixels = draw_frame(13)[0]
    pixels[side] = 250
    assert evidence(pixels).score < REVIEW_THRESHOLD


def test_a_muddy_pit_is_to_review_and_a_muddy_river_is_not():
    pit, river = draw_frame(13)[0], draw_frame(13)[0]
    cv2.ellipse(pit, (300, 240), (130, 90), 20, 0, 360, (205, 165, 125), -1)
    river[150:330] = 205, 165, 125
    assert evidence(river).score < REVIEW_THRESHOLD <= evidence(pit).score
