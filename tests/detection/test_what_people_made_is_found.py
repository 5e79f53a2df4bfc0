import cv2
import numpy as np
import pytest
import shapely
from sklearn.metrics import roc_auc_score

import dossel
from dossel.detection.detect import detect, watched_classes
from dossel.detection.results import REVIEW_THRESHOLD
from dossel.errors import InputError
from dossel.imagery.image import Image
from dossel.networks.sweep import current, sweep
from dossel.synthetic import draw_frame
from training.pictures import catalogue


@pytest.fixture(params=[False, True], ids=["sweep", "second look"])
def look(request):
    if request.param:
        request.getfixturevalue("weights")
    return request.param


@pytest.fixture(scope="module")
def pictures(data):
    return {picture.name: picture for picture in catalogue()}


def seen(pixels, valid=None, source_shape=None, **options):
    return detect(Image(pixels, valid, source_shape), dossel.load_model(), **options)


def kinds(found):
    return [each.kind for each in found.findings if each.score >= REVIEW_THRESHOLD]


def test_held_out_woods_are_ranked_by_what_people_made(pictures, look):
    woods = [p for p in pictures.values() if (p.source, p.split) == ("woods", "test")]
    woods = [each for each in woods if each.made is not None]
    scores = [seen(each.pixels, look=look).score for each in woods]
    assert roc_auc_score([each.made for each in woods], scores) >= (0.95 if look else 0.82)


def test_a_house_beside_a_road_is_a_finding_of_its_own(pictures, look):
    assert {"road", "building"} <= {
        *kinds(seen(pictures["geoma/selected/00009.jpg"].pixels, look=look))
    }


def test_no_real_frame_of_clear_ground_is_obscured_or_strange(pictures):
    found = [seen(each.pixels) for each in pictures.values() if each.source == "geoma"]
    assert {each.obscured for each in found} == {None}
    assert max(each.novelty for each in found) < 0.25


@pytest.mark.parametrize("thermal", [False, True])
def test_a_false_colour_or_thermal_flight_is_called_unfamiliar(data, thermal, tmp_path):
    for path in sorted(data.glob("flights/seneca/*.jpg"))[::4]:
        pixels = cv2.imread(path, cv2.IMREAD_REDUCED_COLOR_4)
        shown = cv2.applyColorMap(pixels[..., 2], cv2.COLORMAP_MAGMA) if thermal else pixels
        cv2.imwrite(tmp_path / path.name, shown)
    assert "unfamiliar" in dossel.survey(tmp_path, tmp_path / "run", fast=True).notices


@pytest.mark.parametrize(
    ("thing", "kind"),
    [
        ("road", "road"),
        ("track", "road"),
        ("huts", "building"),
        ("boat", "boat"),
        ("clearing",) * 2,
    ],
)
def test_drawn_things_are_to_review_and_named(thing, kind):
    found = seen(draw_frame(11, [thing])[0])
    assert kind in kinds(found)
    assert (found.obscured, found.score) == (None, found.findings[0].score)


def test_findings_are_in_the_pixels_of_the_source():
    pixels = draw_frame(11, ["road", "huts"])[0]
    small, large = seen(pixels).findings, seen(pixels, None, (1920, 2560)).findings
    assert small
    for ours, theirs in zip(small, large, strict=True):
        assert theirs.box == pytest.approx(np.multiply(ours.box, 4))
        assert (theirs.area, theirs.length) == pytest.approx((16 * ours.area, 4 * ours.length))
        assert theirs.outline.contains(shapely.Point(theirs.centre))


@pytest.mark.parametrize(
    ("pixels", "cause"),
    [
        (draw_frame(14, ["cloud"])[0], "cloud or glare"),
        (np.full((480, 640, 3), 255, np.uint8), "cloud or glare"),
        (draw_frame(14)[0] // 24, "darkness"),
        (np.zeros((480, 640, 3), np.uint8), "darkness"),
    ],
    ids=["cloud", "white", "night", "black"],
)
def test_a_hidden_frame_is_obscured_and_no_finding(pixels, cause, look):
    found = seen(pixels, look=look)
    assert found.obscured == cause
    assert found.score < REVIEW_THRESHOLD


def test_a_partly_hidden_frame_says_where_and_how_much():
    pixels = draw_frame(14)[0]
    pixels[:, :256] = draw_frame(14, ["cloud"])[0].max((0, 1))
    found = seen(pixels)
    assert (found.obscured, found.hidden_by) == (None, "cloud or glare")
    assert found.visible == pytest.approx(0.6, abs=0.05)
    assert found.hidden.bounds[2] == pytest.approx(256, abs=16)


@pytest.mark.parametrize("side", [1, 8])
def test_a_few_pixels_are_not_clear_forest(side):
    assert seen(draw_frame(15)[0][:side, :side].copy()).obscured == "no data"


@pytest.mark.parametrize(("rows", "cause"), [(0, "no data"), (5, "no data"), (300, None)])
def test_no_data_is_neither_dark_nor_counted_nor_a_road(rows, cause):
    valid = np.repeat(np.arange(480)[:, None] < rows, 640, 1)
    found = seen(draw_frame(15)[0] * valid[..., None], valid)
    assert (found.obscured, kinds(found)) == (cause, [])
    assert found.visible == pytest.approx(rows / 480)
    assert cause or found.shares[0] == pytest.approx(1, abs=0.02)


def test_watch_picks_the_classes_that_make_findings():
    assert {*kinds(seen(draw_frame(17, ["river", "road"])[0], watch=["Water"]))} == {"water"}
    with pytest.raises(InputError, match="no such class"):
        watched_classes(dossel.load_model(), ["mining"])


def test_a_large_image_is_swept_in_parts_with_no_seam(monkeypatch):
    image = Image(np.hstack([draw_frame(seed, ["road"])[0] for seed in (1, 2)])[:333, :1201].copy())
    whole = sweep(image, current())
    monkeypatch.setattr("dossel.networks.sweep._WINDOW", 700)
    for name, array in vars(sweep(image, current())).items():
        np.testing.assert_allclose(array, getattr(whole, name), atol=1e-4)


@pytest.mark.usefixtures("weights")
def test_a_large_image_gets_close_ups_where_it_is_likeliest(monkeypatch):
    monkeypatch.setattr("dossel.detection.detect._LARGEST_LOOK", 1000)
    monkeypatch.setattr("dossel.detection.planes._CLOSE_UPS", 1)
    found = seen(draw_frame(11, ["road"])[0], look=True)
    assert found.looked
    assert "road" in kinds(found)
