import cv2
import numpy as np
import pytest

from dossel.geo.coordinates import distance_m
from dossel.geo.ground import Ground
from dossel.geo.tags import read_camera
from dossel.synthetic import draw_flight, draw_frame


@pytest.mark.parametrize(
    ("things", "labels"),
    [
        ([], {1}),
        (["shadow"], {1}),
        (["glint"], {1, 2}),
        (["sandbank"], {0, 1, 2}),
        (["boat"], {1, 2, 3}),
        *(([thing], {1, 3}) for thing in ("road", "track", "clearing", "huts")),
    ],
)
def test_labels_hold_what_was_asked_for(things, labels):
    pixels, truth = draw_frame(3, things, (240, 321))
    assert pixels.shape == (*truth.shape, 3) == (240, 321, 3)
    assert set(np.unique(truth)) == labels


def test_a_seed_gives_one_frame_and_its_labels_lie_on_their_pixels():
    pixels, labels = draw_frame(5, ["road", "river"])
    assert np.array_equal(pixels, draw_frame(5, ["road", "river"])[0])
    assert not np.array_equal(pixels, draw_frame(6, ["road", "river"])[0])
    green = pixels[..., 1] > pixels[..., 0]
    assert (green == (labels == 1)).mean() > 0.95


def test_tags_put_the_overlap_of_two_lines_on_the_same_ground(tmp_path):
    frames = draw_flight(tmp_path, 10)
    down, up = frames[6], frames[9]  # side by side, flown in opposite directions
    grounds = [Ground.of_photo(read_camera(frame.path), (480, 640)) for frame in (down, up)]
    assert grounds[0].position == pytest.approx((down.latitude, down.longitude), abs=1e-7)
    assert max(grounds[0].position) < 0
    assert grounds[0].resolution == pytest.approx(0.5, rel=0.001)

    patch = cv2.rotate(cv2.imread(str(down.path))[100:120, 4:24], cv2.ROTATE_180)
    fit = cv2.matchTemplate(cv2.imread(str(up.path)), patch, cv2.TM_CCOEFF_NORMED)
    _, best, _, (x, y) = cv2.minMaxLoc(fit)
    assert best > 0.95
    here, there = grounds[0].locate(14, 110), grounds[1].locate(x + 10, y + 10)
    assert distance_m(here.position, there.position) < 0.5
