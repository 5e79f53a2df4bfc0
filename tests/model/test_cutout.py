import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from dossel.errors import WeightsError
from dossel.imagery.image import Image
from dossel.labels.drawn_strokes import draw_strokes
from dossel.model.cutout import Cutter, cut_out
from dossel.synthetic import draw_frame
from tests.striped_disc import striped_disc

PIXELS, DISC, STROKES = striped_disc()


def iou(a, b):
    return (a & b).sum() / (a | b).sum()


@pytest.fixture(params=[True, False], ids=["fast", "look"])
def fast(request):
    if not request.param:
        request.getfixturevalue("weights")
    return request.param


def test_the_whole_object_is_found_with_or_without_background_strokes(fast):
    cutter = Cutter(Image(PIXELS), fast=fast)
    assert iou(cutter.cut(STROKES), DISC) > 0.95
    assert iou(cutter.cut(STROKES * (STROKES == 1)), DISC) > 0.95


def test_a_river_is_followed_to_the_border(fast):
    pixels, labels = draw_frame(3, ("river",), shape=(240, 320))
    assert iou(cut_out(Image(pixels), draw_strokes(labels == 2), fast=fast), labels == 2) > 0.85


def test_a_small_object_in_a_large_image_keeps_a_sharp_outline():
    margins = ((500, 900), (1300, 580))
    pixels = np.pad(PIXELS, (*margins, (0, 0)), "edge")
    mask = cut_out(Image(pixels), np.pad(STROKES, margins), fast=True)
    assert iou(mask, np.pad(DISC, margins)) > 0.97


def test_a_twin_without_a_stroke_is_left_out():
    strokes = np.hstack([STROKES * (STROKES == 1), 0 * STROKES])
    mask = cut_out(Image(np.hstack([PIXELS, PIXELS])), strokes, fast=True)
    assert iou(mask, np.hstack([DISC, DISC & False])) > 0.95


def test_a_correcting_stroke_takes_its_part_away():
    strokes = STROKES.copy()
    strokes[:, 58:90] = 0
    strokes[28:62, 68:72] = 2
    half = DISC & (np.arange(120) <= 60)
    assert iou(cut_out(Image(PIXELS), strokes, fast=True), half) > 0.9


def test_no_data_is_never_the_object():
    valid = np.broadcast_to(np.arange(120) < 80, DISC.shape)
    mask = cut_out(Image(PIXELS * valid[..., None], valid), STROKES, fast=True)
    assert not mask[~valid].any()
    assert iou(mask, DISC & valid) > 0.9


@given(arrays(np.uint8, st.tuples(st.integers(1, 12), st.integers(1, 12), st.just(4))))
def test_strokes_are_always_obeyed(drawn):
    strokes = drawn[..., 3] % 3
    strokes[0, 0] = 1
    mask = cut_out(Image(drawn[..., :3]), strokes, fast=True)
    np.testing.assert_array_equal(mask[strokes > 0], strokes[strokes > 0] == 1)


def test_without_the_weights_the_error_points_to_fast(offline):
    with pytest.raises(WeightsError, match="--fast"):
        cut_out(Image(PIXELS), STROKES, fast=False)
