import cv2
import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

from dossel.geo.ground import Ground
from dossel.imagery.image import Image
from dossel.sightings.registration import Sheet, before_of, moved
from dossel.sightings.thumbnails import thumbnail
from tests.flights import camera_over, canopy, photo_of


def sheet(pixels, ground):
    box = 0, 0, *pixels.shape[1::-1]
    return Sheet(1, ground, box, thumbnail(Image(pixels), ground), shapely.box(*box), ())


def photo(pixels, x, y, yaw=0):
    return sheet(pixels, Ground.of_photo(camera_over(x, y, yaw), pixels.shape[:2]))


def laid(earlier, later):
    return before_of(later, [earlier], np.ones(later.pixels.shape[:2], bool))


@given(st.integers(-9, 9), st.integers(-9, 9), st.sampled_from([0, 4, -25, 180]))
def test_the_earlier_picture_is_put_right_whatever_its_position_and_heading_said(east, south, turn):
    ground = canopy(0, (500, 500))
    earlier = photo(photo_of(ground, 230, 240, turn)[..., ::-1].copy(), 230 + east, 240 + south)
    [layer] = laid(earlier, photo(photo_of(ground, 250, 250), 250, 250)).layers
    assert moved(np.array([[128.0, 96]]), layer.matrix)[0] == pytest.approx((108, 86), abs=1.5)


@pytest.mark.parametrize("seed", range(1, 7))
def test_pictures_that_do_not_match_stay_where_the_gps_put_them_and_their_edge_is_unsure(seed):
    before = laid(photo(canopy(seed), 250, 250), photo(canopy(0), 250, 250))
    assert before.layers[0].matrix / before.layers[0].matrix[2, 2] == pytest.approx(
        np.eye(3), abs=0.01
    )
    assert before.slack[96, 128] == pytest.approx(15, rel=0.01)
    assert np.isinf(before.slack[96, 10])


def test_a_green_plot_is_laid_on_the_same_plot_in_the_dry_season(data):
    def plot(name, east):
        pixels = cv2.imread(str(data / "wild" / name), cv2.IMREAD_COLOR_RGB)
        grid = 0.1, 0, 600_000 + east, 0, -0.1, 9_350_000
        return sheet(pixels, Ground.of_mosaic(grid, "EPSG:32720", pixels.shape[:2]))

    errors = []
    for path in sorted(data.glob("wild/SJER_*.jpg"))[:10]:
        [layer] = laid(plot(path.name, 6), plot(f"2017_{path.name}", 0)).layers
        errors.append(0.2 * np.hypot(*moved(np.array([[200.0, 200]]), layer.matrix)[0] - 100))
    assert np.mean(np.array(errors) < 2) >= 0.8
