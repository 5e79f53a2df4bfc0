import cv2
import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

from dossel.detection.components import Tracing, split
from dossel.detection.outlines import centre_lines, outlines
from dossel.imagery.image import Image


def traced(plane, gap=0, cell=2, short=0):
    things = split(plane.astype(np.float32), cell, Tracing(0.0, gap))
    image = Image(np.zeros((len(plane) * cell - short, plane.shape[1] * cell - short, 3), np.uint8))
    return things, outlines(things, np.ones(len(things.measures), bool), image)


@given(st.integers(0, 999), st.integers(1, 40), st.integers(1, 40), st.sampled_from([0, 4]))
def test_each_thing_gets_one_valid_outline_inside_the_image(seed, rows, columns, gap):
    noise = np.random.default_rng(seed).normal(-2, 12, (rows, columns))
    things, found = traced(cv2.GaussianBlur(noise, (0, 0), 1.2), gap, short=seed % 2)
    assert sorted(found) == list(range(len(things.measures)))
    frame = shapely.box(0, 0, 2 * columns - seed % 2, 2 * rows - seed % 2)
    assert all(each.is_valid and each.area > 0 and frame.covers(each) for each in found.values())


def test_an_outline_has_the_area_of_its_thing_less_its_holes():
    plane = np.full((100, 100), -5)
    plane[10:90, 20:100] = 5
    plane[30:50, 40:60] = -5
    [outline] = traced(plane)[1].values()
    assert outline.bounds == pytest.approx((40, 20, 200, 180), abs=0.1)
    assert outline.area == pytest.approx(4 * (80 * 80 - 20 * 20), rel=0.02)


def test_roofs_joined_by_a_blur_are_apart_and_a_faint_one_is_kept():
    plane = np.full((30, 60), -6.0)
    plane[10:20, 10:31], plane[10:20, 20], plane[10:20, 45:55] = 4, -0.5, -0.5
    assert len(traced(plane)[1]) == 3


def test_there_is_no_cap_on_things():
    plane = np.full((200, 200), -6)
    plane[np.ix_(*[np.arange(200) % 10 < 4] * 2)] = 6
    assert len(traced(plane)[1]) == 400


@pytest.mark.parametrize("width", [1, 3, 12])
def test_a_road_under_crowns_is_one_line_of_its_length(width):
    mask, course = np.zeros((240, 320), np.uint8), np.array([(20, 20), (280, 60), (150, 220)])
    cv2.polylines(mask, [course], False, 1, width)
    mask[:, 100:104] = 0
    things, found = traced(10.0 * mask - 5, gap=6)
    line, truth = centre_lines(things, 0, *found.values()), shapely.LineString(2 * course)
    assert line.length == pytest.approx(truth.length, rel=0.05)
    assert line.geom_type == "LineString"
    assert truth.buffer(6 + width).covers(line)
