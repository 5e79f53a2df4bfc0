import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dossel.errors import InputError
from dossel.geo.camera import Camera
from dossel.imagery.image import Image, Reading
from dossel.imagery.loader import read_frame
from dossel.imagery.scale import choose_reduction, drone_resolution, reduce_image
from tests.rasters import difference, save, texture

BUILT_IN = Reading(resolution=0.5)


@pytest.mark.parametrize(
    ("shape", "resolution", "factor"),
    [
        ((480, 640), 0.02, 1),
        ((1500, 2700), None, 1),
        ((2000, 3000), None, 1),
        ((3648, 5472), None, 1),
        ((3648, 5472), 0.03, 12),
        ((3648, 5472), 0.25, 2),
        ((3648, 5472), 1.0, 1),
        ((40_000, 40_000), 0.03, 16),
    ],
)
def test_the_reduction_follows_resolution_and_is_never_guessed(shape, resolution, factor):
    assert choose_reduction(shape, BUILT_IN, resolution) == factor
    assert choose_reduction(shape, Reading(rescale=False), resolution) == 1


@given(st.integers(1, 50_000), st.integers(1, 50_000), st.floats(0.005, 30), st.floats(0.01, 30))
def test_reduction_keeps_some_size_and_a_narrow_track(height, width, resolution, wanted):
    factor = choose_reduction((height, width), Reading(resolution=wanted), resolution)
    if factor > 1:
        assert min(height, width) / factor >= 240
        assert max(height, width) / factor >= 320
        assert 1.5 / (resolution * factor) >= 2.49
    # A model stores the scale that it was trained at, and must then choose it again.
    trained = Reading(resolution=resolution * factor)
    assert choose_reduction((height, width), trained, resolution) == factor


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif"])
def test_a_reduced_photo_is_the_block_mean_of_the_whole(tmp_path, suffix):
    pixels = texture(1440, 1920)
    path = save(tmp_path / f"a.{suffix}", pixels, compress_level=1)
    image = read_frame(path, BUILT_IN, 0.16)
    assert (image.shape, image.full_shape) == ((480, 640), (1440, 1920))
    assert difference(image.pixels, pixels.reshape(480, 3, 640, 3, 3).mean(axis=(1, 3))) < 2.5


def test_a_track_two_pixels_wide_survives_in_a_large_untagged_frame(tmp_path):
    pixels = np.full((2448, 3264, 3), 60, np.uint8)
    pixels[:, 1001:1003] = 200
    assert read_frame(save(tmp_path / "a.jpg", pixels), BUILT_IN).pixels[9].max() > 180


@pytest.mark.parametrize(
    ("camera", "factor"),
    [
        (Camera(focal=3648), 1),
        (Camera(focal=3648, pitch=-90, yaw_source="gimbal"), 3),
        (Camera(height=100, pitch=-90), 6),
        (Camera(height=100, pitch=-10), 1),
    ],
)
def test_only_tags_that_prove_a_low_drone_allow_reduction_without_a_scale(camera, factor):
    shape = 3648, 5472
    assert choose_reduction(shape, BUILT_IN, drone_resolution(camera, shape)) == factor


def test_no_data_does_not_darken_its_neighbours():
    valid = np.ones((8, 8), bool)
    valid[:, :1] = valid[4:, 4:7] = False
    image = reduce_image(Image(np.full((8, 8, 5), 200, np.uint8) * valid[..., None], valid), 4)
    assert image.valid.tolist() == [[True, True], [True, False]]
    assert np.abs(image.pixels[image.valid].astype(int) - 200).max() <= 1


@pytest.mark.parametrize("resolution", [0, -1, float("nan")])
def test_a_senseless_resolution_is_refused(resolution):
    with pytest.raises(InputError, match="metres per pixel"):
        read_frame(texture(), BUILT_IN, resolution)


def test_a_drone_photo_is_reduced_by_its_own_tags(data):
    path = data / "formats" / "dji" / "DJI_0024.JPG"
    assert read_frame(path, BUILT_IN).shape == (282, 500)
    assert read_frame(path, Reading(resolution=0.001)).shape == (2250, 4000)
