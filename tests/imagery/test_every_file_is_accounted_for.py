import os
import shutil
import zipfile

import numpy as np
import pillow_heif
import pyogrio
import pytest
import rasterio.shutil
import shapely
from PIL import Image, TiffImagePlugin

from dossel.errors import InputError
from dossel.imagery.frames import find_frames
from dossel.imagery.loader import read_frame, read_shape
from dossel.imagery.mosaic import open_mosaic
from tests.rasters import EAST, UTM, difference, save, save_geotiff, texture


def names(folder):
    return [frame.name for frame in find_frames(folder)]


def convert(tmp_path, name, driver, seed=0, **options):
    (tmp_path / "card").mkdir(exist_ok=True)
    source = save_geotiff(tmp_path / f"{seed}.tif", texture(seed=seed))
    rasterio.shutil.copy(source, tmp_path / "card" / name, driver, **options)
    return tmp_path / "card" / name


@pytest.mark.parametrize(
    ("suffix", "driver"),
    [("jp2", "JP2OpenJPEG"), ("vrt", "VRT"), ("img", "HFA"), ("gpkg", "GPKG"), ("dat", "ENVI")],
)
def test_a_mosaic_of_any_format_is_read_though_a_preview_has_its_name(tmp_path, suffix, driver):
    path = convert(tmp_path, f"ortho.{suffix}", driver)
    save(path.with_suffix(".jpg"), texture(12, 16))
    assert set(names(path.parent)) == {path.name, "ortho.jpg"}
    mosaic = open_mosaic(path)
    assert (mosaic.transform.c, mosaic.crs.to_epsg()) == (EAST, 32720)
    assert difference(mosaic.read().pixels, texture()) < 3


def test_a_vrt_reads_only_files_on_this_machine(tmp_path):
    path = convert(tmp_path, "a.vrt", "VRT")
    text = path.read_text()
    for source in ("/vsizip/a.zip/0.tif", "gone.tif"):
        path.write_text(text.replace(str(tmp_path / "0.tif"), source))
        with pytest.raises(InputError, match="no file on this machine"):
            open_mosaic(path)
    path.write_text(text.replace(str(tmp_path / "0.tif"), str(path)))
    with pytest.raises(InputError, match="unusual kind"):
        open_mosaic(path)


@pytest.mark.parametrize("suffix", ["heic", "HIF", "avif", "ppm", "jp2"])
@pytest.mark.parametrize("code", [1, 6])
def test_newer_photo_formats_are_read_upright(tmp_path, suffix, code):
    picture, path = Image.fromarray(texture()), tmp_path / f"a.{suffix}"
    picture.getexif()[274] = code
    if suffix in ("heic", "HIF"):
        heif = pillow_heif.from_bytes("RGB", picture.size, picture.tobytes())
        heif.save(path, exif=picture.getexif().tobytes(), quality=95)
    else:
        picture.save(path, exif=picture.getexif(), quality=95)
    expected = np.rot90(texture(), -(code == 6 and suffix not in ("ppm", "jp2")))
    (frame,) = find_frames(tmp_path)
    assert difference(read_frame(frame).pixels, expected) < 3
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    with pytest.raises(InputError, match="damaged"):
        read_frame(frame)


@pytest.mark.parametrize("code", [1, 6])
def test_a_raw_photo_is_developed_unless_its_jpeg_stands_for_it(tmp_path, code):
    light = (texture() / 255) ** 2.2 * 65535
    sensor = light[..., 1].copy()
    sensor[::2, ::2], sensor[1::2, 1::2] = light[::2, ::2, 0], light[1::2, 1::2, 2]
    tags = TiffImagePlugin.ImageFileDirectory_v2()
    tags.tagtype.update({50706: 1, 33422: 1, 33421: 3})
    tags.update({262: 32803, 274: code, 33421: (2, 2), 33422: b"\0\1\1\2", 50706: b"\1\4\0\0"})
    path = save(tmp_path / "a.DNG", sensor.astype(np.uint16), format="TIFF", tiffinfo=tags)
    photometric = bytes.fromhex("0601 0300 01000000")
    path.write_bytes(path.read_bytes().replace(photometric + b"\1\0", photometric + b"\x23\x80"))
    expected, pixels = np.rot90(texture(), -(code == 6)), read_frame(path).pixels
    assert read_shape(path) == expected.shape[:2]
    assert np.corrcoef(pixels.ravel(), expected.ravel())[0, 1] > 0.9
    save(tmp_path / "a.JPG", texture(8, 8))
    assert names(tmp_path) == ["a.DNG", "a.JPG"]
    save(tmp_path / "a.JPG", texture())
    assert names(tmp_path) == ["a.JPG"]


@pytest.mark.parametrize("suffix", ["tif", "webp"])
def test_each_page_is_a_frame(tmp_path, suffix):
    pages = [texture(seed=seed) for seed in range(3)]
    later = [Image.fromarray(page) for page in pages[1:]]
    save(tmp_path / f"a.{suffix}", pages[0], save_all=True, append_images=later, lossless=True)
    assert names(tmp_path) == [f"a.{suffix}{page}" for page in ("", "#page=2", "#page=3")]
    for frame, page in zip(find_frames(tmp_path), pages, strict=True):
        assert np.array_equal(read_frame(frame).pixels, page)


def test_the_pages_that_a_cut_took_are_a_frame_that_fails(tmp_path):
    later = [Image.fromarray(texture())]
    path = save(tmp_path / "a.tif", texture(), save_all=True, append_images=later)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2 - 4])
    with pytest.raises(InputError, match="cut short before page 2"):
        read_frame(find_frames(path)[1])


@pytest.mark.parametrize(("suffix", "driver"), [("dat", "ENVI"), ("bil", "EHdr"), ("gpkg", "GPKG")])
def test_a_mosaic_cut_short_is_not_filled_in(tmp_path, suffix, driver):
    path = convert(tmp_path, f"a.{suffix}", driver)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 3 // 4])
    with pytest.raises(InputError, match="cut short"):
        read_frame(path)


def test_each_raster_of_a_geopackage_is_a_mosaic_and_overviews_are_no_pages(tmp_path):
    path = convert(tmp_path, "a.gpkg", "GPKG", tile_format="PNG")
    convert(
        tmp_path, "a.gpkg", "GPKG", 1, tile_format="PNG", raster_table="b", append_subdataset="YES"
    )
    convert(tmp_path, "b.tif", "COG", overview_count=2)
    assert names(path.parent) == ["a.gpkg", "a.gpkg#page=2", "b.tif"]
    for page in (0, 1):
        assert np.array_equal(open_mosaic(path, page=page).read().pixels, texture(seed=page))


def test_what_may_be_imagery_is_listed_and_what_plainly_is_not_is_left_out(tmp_path):
    photo = save(tmp_path / "a.jpg", texture())
    for name in ("FILE0001.CHK", "recovered"):
        shutil.copy(photo, tmp_path / name)
    for name, member in [("day2.zip", "DCIM/a.jpg"), ("plots.zip", "plots.shp")]:
        with zipfile.ZipFile(tmp_path / name, "w") as archive:
            archive.writestr(member, "")
    point = np.array([shapely.Point(0, 0).wkb], object)
    pyogrio.raw.write(tmp_path / "plots.gpkg", point, [], [], geometry_type="Point", crs=UTM)
    texts = {"permit.pdf": "%PDF", "map.pdf": "%PDF /GPTS", "BMW.md": "BM", "a.sid": "msid"}
    for name, text in texts.items():
        (tmp_path / name).write_text(text)
    causes = {"a.sid": "SID files", "day2.zip": "unpack it", "map.pdf": "PDF files"}
    assert set(names(tmp_path)) == {"a.jpg", "FILE0001.CHK", "recovered", *causes}
    assert read_shape(tmp_path / "recovered") == (96, 128)
    for name, cause in causes.items():
        with pytest.raises(InputError, match=cause):
            open_mosaic(tmp_path / name)


def test_a_folder_that_cannot_be_read_is_a_frame_that_fails(tmp_path, monkeypatch):
    for name in ("a.jpg", "locked/b.jpg"):
        save(tmp_path / name, texture())

    def scandir(path, real=os.scandir):  # permissions would not stop an administrator
        if path == tmp_path / "locked":
            raise PermissionError(13, "Permission denied")
        return real(path)

    monkeypatch.setattr(os, "scandir", scandir)
    assert names(tmp_path) == ["a.jpg", "locked"]
    with pytest.raises(InputError, match="locked: Permission denied"):
        read_frame(find_frames(tmp_path)[1])


def test_photos_beside_a_run_and_large_ones_named_as_thumbnails_are_frames(tmp_path):
    noise = np.random.default_rng(0).integers(0, 255, (300, 300, 3), np.uint8)
    frames = ["day1/a.png", "day1/DCIM/b.png", "Thumb/c.png", "tom_thumb.png"]
    for name in (*frames, "day1/maps/a.png"):
        save(tmp_path / name, noise)
    (tmp_path / "day1/run.sqlite").write_bytes(b"SQLite format 3\0")
    assert names(tmp_path) == frames
