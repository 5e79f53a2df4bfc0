import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dossel.geo.ground import Ground
from dossel.imagery.image import Image
from dossel.sightings import alignment
from tests.flights import canopy, road


def thumbnail(pixels):
    packed = alignment.thumbnail(Image(pixels), Ground(pixels.shape[:2]))
    return np.frombuffer(packed, np.uint8, offset=2).reshape(packed[0], packed[1])


@given(st.integers(-60, 60), st.integers(-130, 130), st.integers(-6, 6))
def test_overlapping_frames_are_aligned(across, down, degrees):
    ground = canopy(1, (600, 600))
    to_ground = cv2.getRotationMatrix2D((128, 96), degrees, 1)
    to_ground[:, 2] += (170 + across, 200 + down)
    second = cv2.warpAffine(ground, to_ground, (256, 192), flags=cv2.WARP_INVERSE_MAP)
    matrix = alignment.overlap(thumbnail(ground[200:392, 170:426]), thumbnail(second))
    assert matrix @ (48, 36, 1) * 256 / 96 == pytest.approx((128 + across, 96 + down), abs=6)


def test_one_road_drawn_on_unrelated_frames_does_not_align_them():
    frames = [thumbnail(road(canopy(seed), (90, 0), (140, 191))) for seed in range(12)]
    assert all(alignment.overlap(a, b) is None for a in frames for b in frames if a is not b)
    assert alignment.overlap(*[np.full((72, 96), 128, np.uint8)] * 2) is None


def test_real_neighbours_align_and_strangers_do_not(data):
    def small(number):
        return thumbnail(cv2.imread(str(data / "geoma" / "flight" / f"{number:05}.jpg")))

    assert all(alignment.overlap(small(n), small(n + 1)) is not None for n in (6, 7, 78))
    assert all(alignment.overlap(small(n), small(n + 20)) is None for n in range(2, 80, 6))
