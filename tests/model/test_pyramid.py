import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dossel.model._pyramid_kernels import PLANE_NAMES
from dossel.model.pyramid import feature_names, pyramid
from dossel.synthetic import draw_frame


def noise(shape, seed=0):
    return np.random.default_rng(seed).integers(0, 256, shape, np.uint8)


def plane(levels, name, level):
    return levels.groups[0][level][PLANE_NAMES.index(name)]


def test_colours_follow_their_formulas():
    pixels = noise((40, 60, 3))
    r, g, b = np.moveaxis(pixels.reshape(20, 2, 30, 2, 3).sum((1, 3), float), 2, 0)
    total = r + g + b
    expected = {
        "bright": 355 * total / (total + 1200),
        "green": 110 + 480 * (2 * g - r - b) / (total + 180),
        "warm": 128 + 560 * (r - b) / (total + 180),
    }
    for name, values in expected.items():
        assert np.abs(plane(pyramid(pixels), name, 0) - values.clip(0, 255)).max() <= 0.51


def test_a_level_is_the_binomial_mean_of_the_one_above():
    levels = pyramid(noise((64, 96, 3)))
    weights = np.array([1, 3, 3, 1]) / 8
    above = plane(levels, "bright", 0).astype(float)
    blurred = cv2.sepFilter2D(
        above, -1, weights, weights, anchor=(1, 1), borderType=cv2.BORDER_REPLICATE
    )
    assert np.abs(plane(levels, "bright", 1) - blurred[::2, ::2]).max() <= 0.5


def test_plateaus_are_openings_and_ranges():
    levels = pyramid(noise((50, 70, 3)))
    bright, square = plane(levels, "bright", 0), np.ones((3, 3), np.uint8)
    spread = cv2.morphologyEx(bright, cv2.MORPH_GRADIENT, square)
    assert (plane(levels, "floor", 0) == cv2.morphologyEx(bright, cv2.MORPH_OPEN, square)).all()
    assert (plane(levels, "uneven", 0) == cv2.erode(spread, square)).all()
    assert (plane(levels, "cliff", 0) == cv2.dilate(spread, square)).all()


@pytest.mark.parametrize("degrees", range(0, 180, 17))
def test_a_thin_track_stands_out_in_any_direction(degrees):
    pixels = draw_frame(1, shape=(160, 160))[0]
    before = plane(pyramid(pixels), "soil_track", 0)
    arm = np.rint(70 * np.array([np.cos(np.radians(degrees)), np.sin(np.radians(degrees))]))
    cv2.line(pixels, (80 - arm).astype(int), (80 + arm).astype(int), (200, 165, 125), 2)
    assert plane(pyramid(pixels), "soil_track", 0)[39:42, 39:42].max() > before.max()


@given(st.integers(1, 70), st.integers(1, 70), st.integers(3, 7))
def test_any_size_and_bands_give_every_named_feature(height, width, bands):
    levels = pyramid(noise((height, width, bands)))
    assert levels.at([0, height - 1], [0, width - 1]).shape == (len(feature_names(bands)), 2)
    for places, side in zip(levels.probes(), levels.grid, strict=True):
        assert 0 <= places.min() <= places.max() < side


def test_what_lies_under_no_data_changes_nothing():
    pixels, valid = noise((90, 120, 3)), np.ones((90, 120), bool)
    valid[21:70, 33:] = False
    other = np.where(valid[..., None], pixels, noise(pixels.shape, 1))
    places = np.nonzero(valid)
    assert (pyramid(pixels, valid).at(*places) == pyramid(other, valid).at(*places)).all()
