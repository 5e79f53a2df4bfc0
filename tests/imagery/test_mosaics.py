import pickle
import struct
import zlib
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest
import rasterio
from rasterio.enums import Resampling

from dossel.errors import InputError, LimitError
from dossel.imagery import mosaic as mosaics
from dossel.imagery import raster
from dossel.imagery.grid import Window
from dossel.imagery.image import Reading
from dossel.imagery.loader import read_crop, read_frame, read_image
from dossel.imagery.mosaic import open_mosaic
from tests.rasters import UTM, difference, from_origin, save, save_geotiff, texture

TILED = {"tiled": True, "blockxsize": 256, "blockysize": 256}


def diamond(height, width):
    corners = np.array(
        [(width // 2, 0), (width, height // 2), (width // 3, height), (0, height // 3)]
    )
    return cv2.fillPoly(np.zeros((height, width), np.uint8), [corners], 1).astype(bool)


def by_tiles(mosaic, size):
    pixels, valid = np.zeros((*mosaic.shape, 3), np.uint8), np.ones(mosaic.shape, bool)
    tiles = mosaic.tiles(margin=20, align=32, size=size)
    with ThreadPoolExecutor(2) as pool:
        for tile, image in zip(
            tiles, pool.map(mosaic.read, [t.padded for t in tiles]), strict=True
        ):
            assert tile.padded.top % 32 == tile.padded.left % 32 == 0
            pixels[tile.core.slices] = image.pixels[tile.inner]
            if image.valid is not None:
                valid[tile.core.slices] = image.valid[tile.inner]
    return pixels, valid


@pytest.mark.parametrize(
    ("metres", "factor", "options"),
    [
        (0.5, 1, TILED),
        (0.16, 3, {"nodata": 0}),
        (0.16, 3, {"nodata": 0, **TILED}),
        (0.25, 2, {"compress": "JPEG", "photometric": "YCBCR", **TILED}),
    ],
)
def test_tiles_hold_the_same_pixels_as_the_whole(tmp_path, monkeypatch, metres, factor, options):
    monkeypatch.setattr(mosaics, "_PIECE_PIXELS", 2**18)
    pixels = texture(1451, 1931) * diamond(1451, 1931)[..., None]
    mosaic = open_mosaic(save_geotiff(tmp_path / "a.tif", pixels, metres, **options))
    mosaic, whole = pickle.loads(pickle.dumps(mosaic)), read_frame(tmp_path / "a.tif")
    assert (mosaic.reduction, whole.full_shape) == (factor, (1451, 1931))
    tiled, valid = by_tiles(mosaic, 32 * 18 // factor)
    assert np.array_equal(tiled, whole.pixels)
    assert np.array_equal(valid, whole.valid)
    assert valid.mean() == pytest.approx(diamond(1451, 1931).mean(), abs=0.02)


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif"])
def test_a_huge_plain_image_is_decoded_once_by_windows(tmp_path, monkeypatch, suffix):
    monkeypatch.setattr(mosaics, "LARGEST_PHOTO", 10_000)
    monkeypatch.setattr(mosaics, "_PIECE_PIXELS", 2**14)
    mosaic = open_mosaic(save(tmp_path / f"a.{suffix}", texture(400, 500)))
    decoded, read_pixels = [], raster.read_pixels
    monkeypatch.setattr(raster, "read_pixels", lambda *a: decoded.append(a[2]) or read_pixels(*a))
    pixels, valid = by_tiles(mosaic, 128)
    assert difference(pixels, texture(400, 500)) < 3
    assert valid.all()
    assert mosaic.transform is None
    assert sum(window.height for window in decoded) == 400


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif"])
def test_a_mosaic_that_is_cut_short_fails(tmp_path, monkeypatch, suffix):
    monkeypatch.setattr(mosaics, "LARGEST_PHOTO", 10_000)
    path = save(tmp_path / f"a.{suffix}", texture(400, 500))
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(InputError, match="cut short"):
        by_tiles(open_mosaic(path), 128)


def test_the_tiles_below_a_cut_fail_without_decoding_the_rows_above_again(tmp_path, monkeypatch):
    monkeypatch.setattr(mosaics, "LARGEST_PHOTO", 10_000)
    monkeypatch.setattr(mosaics, "_PIECE_PIXELS", 2**14)
    path = save(tmp_path / "a.png", texture(400, 500))
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    mosaic, decoded, read_pixels = open_mosaic(path), [], raster.read_pixels
    monkeypatch.setattr(raster, "read_pixels", lambda *a: decoded.append(a[2]) or read_pixels(*a))
    for top in (250, 300, 350):
        with pytest.raises(InputError, match="cut short"):
            mosaic.read(Window(top, 0, 50, 50))
    assert len(decoded) == 1


def test_a_png_too_small_for_its_pixels_is_refused_unread(tmp_path):
    path = save(tmp_path / "a.png", texture(8, 8))
    header = b"IHDR" + struct.pack(">II", 400_000, 400_000) + path.read_bytes()[24:29]
    rest = struct.pack(">I", zlib.crc32(header)) + path.read_bytes()[33:]
    path.write_bytes(path.read_bytes()[:12] + header + rest)
    with pytest.raises(InputError, match="too few bytes for 400,000 x 400,000"):
        open_mosaic(path)


def test_a_photo_is_no_mosaic_unless_it_has_a_world_file(tmp_path):
    path = save(tmp_path / "a.jpg", texture())
    assert open_mosaic(path) is None
    assert open_mosaic(save(tmp_path / "a.tif", texture())) is None
    (tmp_path / "a.jgw").write_text("0.5\n0\n0\n-0.5\n400000.25\n9029999.75\n")
    assert open_mosaic(path).transform.c == 400_000


@pytest.mark.parametrize(
    ("crs", "west", "size"), [("EPSG:4326", -60, 1e-6), ("EPSG:3857", -6_679_000, 0.1112)]
)
def test_the_scale_is_in_metres_whatever_the_coordinate_system(tmp_path, crs, west, size):
    transform = from_origin(west, 0, size, size)
    path = save_geotiff(tmp_path / "a.tif", texture(), crs=crs, transform=transform)
    assert open_mosaic(path).resolution == pytest.approx(0.111, abs=0.001)
    assert open_mosaic(path, resolution=2).resolution == 2


def test_overviews_are_read_instead_of_the_full_size(tmp_path):
    path = save_geotiff(tmp_path / "a.tif", texture(1921, 2563), 0.125, **TILED)
    plain = read_frame(path)
    with rasterio.open(path, "r+") as dataset:
        dataset.build_overviews([2, 4], Resampling.average)
    mosaic = open_mosaic(path)
    assert (mosaic.reduction, mosaic.overview) == (4, (0, 2))
    assert difference(mosaic.read().pixels, plain.pixels) < 3
    assert np.array_equal(by_tiles(mosaic, 256)[0], mosaic.read().pixels)
    assert np.array_equal(read_crop(path, (10, 20, 110, 70)), texture(1921, 2563)[20:70, 10:110])


def test_alpha_counts_in_a_five_band_file_and_infrared_is_no_alpha(tmp_path):
    inside, infrared = diamond(96, 128), np.zeros((96, 128), np.uint8)
    bands = np.dstack([texture(), infrared, inside * np.uint8(255)])
    five = save_geotiff(tmp_path / "5.tif", bands, roles="red green blue undefined alpha")
    four = save_geotiff(tmp_path / "4.tif", bands[..., :4], roles="red green blue undefined")
    assert np.array_equal(read_image(five).valid, inside)
    assert read_image(five, Reading(bands=4)).pixels.shape[2] == 4
    assert read_image(four).valid is None
    with pytest.raises(InputError, match="trained on 5 bands, and this has 4"):
        read_image(five, Reading(bands=5))


def test_bands_come_in_rgb_order_whatever_the_file_has(tmp_path):
    path = save_geotiff(tmp_path / "a.tif", texture()[..., ::-1], roles="blue green red")
    assert np.array_equal(read_image(path).pixels, texture())


@pytest.mark.parametrize(
    ("dtype", "gain", "fill", "nodata"),
    [
        (np.uint8, 1, 255, 255),
        (np.uint16, 257, 0, 0),
        (np.int16, 1, -9999, -9999),
        (np.float32, 1 / 255, np.nan, np.nan),
        (np.float32, 1, np.nan, None),
        (np.float64, 1 / 255, -1e300, -1e300),
    ],
)
def test_every_depth_and_no_data_gives_the_same_picture(tmp_path, dtype, gain, fill, nodata):
    inside = diamond(96, 128)
    values = np.where(inside[..., None], texture() * float(gain), fill).astype(dtype)
    image = read_image(save_geotiff(tmp_path / "a.tif", values, nodata=nodata))
    assert np.array_equal(image.valid, inside)
    assert np.array_equal(image.pixels, texture() * inside[..., None])


def test_an_internal_mask_is_no_data(tmp_path):
    path = save_geotiff(tmp_path / "a.tif", texture(), mask=diamond(96, 128))
    assert np.array_equal(read_image(path).valid, diamond(96, 128))


def test_one_scaling_serves_every_tile_and_the_models_own_wins(tmp_path):
    values = np.full((64, 128, 3), 300, np.uint16)
    values[:, 100:] = 2000
    path = save_geotiff(tmp_path / "a.tif", values)
    dark, bright = (open_mosaic(path).read(Window(0, left, 8, 8)).pixels for left in (0, 110))
    assert 30 < dark.max() < bright.min()
    assert np.unique(read_image(path, Reading(value_range=(0, 2550))).pixels).tolist() == [30, 200]


def test_dark_reflectances_are_exposed_as_a_photo_is(tmp_path):
    photo = (texture() * (99 / np.median(texture()))).astype(np.uint8)
    photo[:1] = 255
    path = save_geotiff(tmp_path / "a.tif", ((photo / 255) ** 2.2 * 0.35).astype(np.float32))
    assert difference(read_image(path).pixels, photo) < 3


@pytest.mark.parametrize("quality", [60, 90])
def test_the_black_surround_of_a_jpeg_is_no_data_but_shadow_is_ground(tmp_path, quality):
    inside, pixels = diamond(480, 640), texture(480, 640)
    pixels[200:260, 280:340] = pixels[18:22, 318:322] = (6, 10, 8)
    image = read_frame(save(tmp_path / "a.jpg", pixels * inside[..., None], quality=quality))
    deep = cv2.erode(inside.view(np.uint8), np.ones((9, 9), np.uint8)).view(bool)
    assert image.valid[deep].all()
    near = cv2.dilate(inside.view(np.uint8), np.ones((7, 7), np.uint8)).view(bool)
    assert not image.valid[~near].any()


def test_a_sparse_file_of_absurd_size_is_refused(tmp_path):
    path, side = tmp_path / "a.tif", 2_000_000
    profile = {"count": 1, "dtype": "uint8", "crs": UTM, "transform": from_origin(0, 9, 1, 1)}
    rasterio.open(path, "w", "GTiff", side, 8, sparse_ok=True, **profile).close()
    with pytest.raises(LimitError, match="1,000,000 a side"):
        open_mosaic(path)


@pytest.mark.parametrize(
    ("name", "share"),
    [("usgs_hro_mask", 0.969), ("usgs_hro_alpha", 0.887), ("rgbn_suba", 0.960)],
)
def test_real_mosaics_have_data_where_gdal_says(data, name, share):
    image = read_image(data / "formats" / "geotiff" / f"{name}.tif")
    assert image.valid.mean() == pytest.approx(share, abs=0.001)
