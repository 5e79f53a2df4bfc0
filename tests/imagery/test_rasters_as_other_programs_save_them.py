import os
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest
import rasterio
from rasterio.control import GroundControlPoint
from rasterio.crs import CRS

from dossel.errors import InputError
from dossel.geo.ground import Ground
from dossel.imagery.image import Reading
from dossel.imagery.loader import read_frame
from dossel.imagery.mosaic import open_mosaic
from tests.imagery.test_mosaics import by_tiles, diamond
from tests.rasters import save, save_geotiff, texture

CASES = Path(__file__).parents[1] / "cases"
MIDDLE = pytest.approx((-5.8164, -61.9429), abs=1e-4)
WORLD = "0.5\n0\n0\n-0.5\n617000.25\n9356999.75\n"


def middle(mosaic):
    return Ground.of_mosaic(mosaic.transform, mosaic.crs, mosaic.full_shape).position


@pytest.mark.parametrize(
    ("image", "world", "prj"),
    [
        ("a.jpg", "a.jgw", "a.prj"),
        ("A.JPG", "A.JGW", "A.PRJ"),
        ("a.jpeg", "a.jpegw", "a.prj"),
        ("a.png", "a.wld", "a.prj"),
        ("a.tif", "a.tfw", "a.prj"),
        ("a.bmp", "a.bpw", "a.prj"),
    ],
)
def test_a_world_file_places_an_image_with_its_prj_or_a_given_crs(tmp_path, image, world, prj):
    path = save(tmp_path / image, texture())
    (tmp_path / world).write_text(WORLD)
    assert "--crs" in open_mosaic(path).unplaced
    assert middle(open_mosaic(path, crs="EPSG:31980")) == MIDDLE
    with pytest.raises(InputError, match="'EPSG:1' is not known"):
        open_mosaic(path, crs="EPSG:1")
    (tmp_path / prj).write_text(CRS.from_epsg(31980).to_wkt(version="WKT1_ESRI"))
    mosaic = open_mosaic(path, crs="EPSG:32633")
    assert (middle(mosaic), mosaic.unplaced) == (MIDDLE, None)
    assert mosaic.resolution == pytest.approx(0.5, abs=0.001)


def test_control_points_place_a_mosaic_unless_they_fit_no_grid(tmp_path):
    assert middle(open_mosaic(CASES / "geotiff-gcps-only/gcp.tif")) == MIDDLE
    corners = [(0, 0, 0, 0), (0, 128, 64, 0), (96, 0, 0, -48), (96, 128, 99, -70)]
    points = [GroundControlPoint(*corner) for corner in corners]
    mosaic = open_mosaic(save_geotiff(tmp_path / "a.tif", texture(), transform=None, gcps=points))
    assert mosaic.transform is None
    assert "control points" in mosaic.unplaced


def test_another_programs_proj_tables_do_not_lose_the_position(tmp_path):
    code = "import sys, dossel.imagery.mosaic as m; print(m.open_mosaic(sys.argv[1]).crs)"
    stray = dict.fromkeys(("PROJ_LIB", "PROJ_DATA"), str(tmp_path))
    command = [sys.executable, "-c", code, CASES / "proj-lib-stray/ortho.tif"]
    done = subprocess.run(command, env=os.environ | stray, capture_output=True, text=True)
    assert (done.stdout.strip(), done.stderr) == ("EPSG:31980", "")


@pytest.mark.parametrize("case", ["bands-b2-b3-b4", "white-surround"])
def test_one_scene_saved_two_ways_reads_the_same(case):
    one, other = (read_frame(path) for path in (CASES / case / "scenes").iterdir())
    assert np.array_equal(one.pixels, other.pixels)
    assert np.array_equal(one.valid, other.valid)


def save_bands(path, order, names=None):
    """Red spreads widest, as over land. `order` picks from r, g, b, n and s, which is as red."""
    colour = (texture() * (1, 0.8, 0.6)).astype(np.uint8)
    bands = dict(zip("rgbns", [*colour.T, texture(seed=1).T[0], colour.T[0, ::-1]], strict=True))
    stack = np.dstack([bands[letter].T for letter in order])
    save_geotiff(path, stack, **({} if names else {"photometric": "minisblack"}))
    if names:
        with rasterio.open(path, "r+") as dataset:
            dataset.descriptions = names.split(",")
    return colour


@pytest.mark.parametrize(
    ("order", "names"),
    [
        ("bgr", "B2,B3,B4"),
        ("rgbn", "B04,B03,B02,B8A"),
        ("nbgrn", "SR_B1,SR_B2,SR_B3,SR_B4,SR_B5"),
        ("bgrnnn", "SR_B1,SR_B2,SR_B3,SR_B4,SR_B5,SR_B7"),
        ("bgnrn", "Blue (475 nm),Green,Red edge,Red,Near Infrared"),
        ("bgr", "azul,verde,vermelho"),
        ("rgb", "b1,b2,b3"),
        ("rgbn", None),
        ("bgrn", None),
    ],
)
def test_bands_are_put_in_order_by_their_names_or_values(tmp_path, order, names):
    colour = save_bands(tmp_path / "a.tif", order, names)
    image = open_mosaic(tmp_path / "a.tif").read()
    assert np.array_equal(image.pixels, colour)
    assert image.valid is None


@pytest.mark.parametrize(
    ("order", "names", "cause"),
    [
        ("rgnn", "Red,Green,NIR,RedEdge", "no blue band"),
        ("nrgn", "B8,B4,B3,B11", "no blue band"),
        ("rgsn", None, "have no names"),
    ],
)
def test_bands_that_give_no_sure_colour_need_a_model_of_their_own(tmp_path, order, names, cause):
    save_bands(tmp_path / "a.tif", order, names)
    for read in (open_mosaic, read_frame):
        with pytest.raises(InputError, match=cause):
            read(tmp_path / "a.tif")
    assert read_frame(tmp_path / "a.tif", Reading(bands=4)).pixels.shape[2] == 4


@pytest.mark.parametrize("form", ["tif", "deep", "jpg", "png"])
def test_a_white_surround_is_no_data_but_a_burnt_out_roof_is_ground(tmp_path, form):
    inside = diamond(480, 640)
    pixels = np.where(inside[..., None], texture(480, 640) - 30, 255).astype(np.uint8)
    pixels[200:225, 280:340] = 255
    if form in ("jpg", "png"):
        valid = read_frame(save(tmp_path / f"a.{form}", pixels)).valid
    else:
        path = save_geotiff(
            tmp_path / "a.tif", pixels * np.uint16(257) if form == "deep" else pixels
        )
        valid = read_frame(path).valid
        assert np.array_equal(by_tiles(open_mosaic(path), 128)[1], valid)
    assert valid[200:225, 280:340].all()
    assert (valid != inside).mean() < 0.025


def test_a_white_roof_in_a_photos_corner_is_ground(tmp_path):
    pixels = texture(480, 640)
    pixels[:50, :60] = 255
    assert read_frame(save(tmp_path / "a.jpg", pixels)).valid is None


def test_burnt_out_cloud_in_a_photos_corner_is_no_surround(tmp_path):
    cloud = cv2.blur((~diamond(480, 640)).astype(np.float32), (61, 61))[..., None]
    pixels = (texture(480, 640) * (1 - cloud) + 255 * cloud).round().astype(np.uint8)
    assert read_frame(save(tmp_path / "a.jpg", pixels)).valid is None
