import struct
import zlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageOps

from dossel.errors import InputError, LimitError
from dossel.imagery.frames import find_frames
from dossel.imagery.image import Reading
from dossel.imagery.loader import read_crop, read_frame, read_image, read_shape
from tests.rasters import difference, save, texture

SUFFIXES = ["jpg", "png", "tif", "webp", "bmp"]


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_every_format_reads_as_rgb_from_a_path_with_accents(tmp_path, suffix):
    image = read_image(save(tmp_path / "igarapé ☂" / f"vôo.{suffix}", texture(), quality=95))
    assert difference(image.pixels, texture()) < 2.5
    assert image.valid is None
    assert image.pixels.flags.c_contiguous
    assert image.pixels.flags.writeable


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "webp"])
@pytest.mark.parametrize("code", range(1, 9))
def test_all_eight_orientations_come_out_upright(tmp_path, suffix, code):
    stored = Image.fromarray(texture())
    stored.getexif()[274] = code
    path = save(tmp_path / f"a.{suffix}", texture(), exif=stored.getexif(), quality=95)
    expected = np.array(ImageOps.exif_transpose(stored))
    assert read_shape(path) == expected.shape[:2]
    assert difference(read_image(path).pixels, expected) < 2.5


@pytest.mark.parametrize(
    ("mode", "suffix"),
    [("CMYK", "jpg"), ("CMYK", "tif"), ("L", "jpg"), ("P", "png"), ("P", "tif"), ("1", "tif")],
)
def test_other_colour_forms_become_rgb(tmp_path, mode, suffix):
    picture = Image.fromarray(texture()).convert(mode)
    picture.save(tmp_path / f"a.{suffix}", **({"quality": 95} if suffix == "jpg" else {}))
    assert difference(read_image(tmp_path / f"a.{suffix}").pixels, picture.convert("RGB")) < 2.5


@pytest.mark.parametrize("suffix", ["png", "tif", "webp"])
def test_transparency_is_no_data_and_hides_its_colours(tmp_path, suffix):
    pixels = np.dstack([texture(), np.full((96, 128), 255, np.uint8)])
    pixels[:20, :, 3] = 0
    image = read_image(save(tmp_path / f"a.{suffix}", pixels, lossless=True))
    assert np.array_equal(image.valid, pixels[..., 3] > 0)
    assert not image.pixels[:20].any()


@pytest.mark.parametrize("suffix", ["png", "tif"])
@pytest.mark.parametrize("gain", [1, 16, 257])
def test_16_bit_photos_keep_their_look(tmp_path, suffix, gain):
    grey = texture()[..., 0]
    image = read_image(save(tmp_path / f"a.{suffix}", grey.astype(np.uint16) * gain))
    assert difference(image.pixels, grey[..., None]) < 1


def test_the_content_decides_the_format_not_the_name(tmp_path):
    path = save(tmp_path / "a.jpg", texture(), format="PNG")
    assert np.array_equal(read_image(path).pixels, texture())


@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize("kept", [0.02, 0.5, 0.95])
def test_a_half_written_file_fails_with_its_cause(tmp_path, suffix, kept):
    path = save(tmp_path / f"a.{suffix}", texture())
    path.write_bytes(path.read_bytes()[: int(path.stat().st_size * kept)])
    with pytest.raises(InputError, match=rf"a\.{suffix}: .*(cut short|not a JPEG)"):
        read_frame(path)


@pytest.mark.parametrize("progressive", [False, True])
def test_a_jpeg_with_lost_sectors_fails(tmp_path, progressive):
    path = save(tmp_path / "a.jpg", texture(480, 640), progressive=progressive)
    data = path.read_bytes()
    half = len(data) // 2
    for damaged in (data[:half] + bytes(half), data[:half] + data[half + 4096 :]):
        path.write_bytes(damaged)
        with pytest.raises(InputError, match=r"cut short|damaged"):
            read_frame(path)


def test_padding_and_trailers_that_cameras_add_are_harmless(tmp_path):
    path = save(tmp_path / "a.jpg", texture())
    data, expected = path.read_bytes(), read_image(path).pixels
    for odd in (
        data + b"trailer",
        data[:-2] + bytes(900) + data[-2:],
        data[:20] + b"xx" + data[20:],
    ):
        path.write_bytes(odd)
        assert difference(read_image(path).pixels, expected) < 0.1


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.jpg", b"", "empty"),
        ("a.tif", b"<GDAL_WMS/>", "not a JPEG, PNG"),
        ("a.DNG", b"II*\0", "raw photo is damaged"),
        ("a.mp4", b"#EXTM3U", "not a video"),
        ("a.ecw", b"e\2", "ECW files is not supported"),
    ],
)
def test_other_files_get_a_message_that_names_the_cause(tmp_path, name, content, cause):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=cause):
        read_frame(tmp_path / name)


def test_a_header_that_claims_too_many_pixels_is_refused_unread(tmp_path):
    path = save(tmp_path / "a.png", texture())
    data, header = path.read_bytes(), b"IHDR" + struct.pack(">IIBBBBB", 17000, 17000, 8, 2, 0, 0, 0)
    path.write_bytes(data[:12] + header + struct.pack(">I", zlib.crc32(header)) + data[33:] * 9)
    with pytest.raises(LimitError, match="270 megapixels"):
        read_image(path)
    webp = tmp_path / "a.webp"
    Image.fromarray(texture()).save(webp, xmp=b"<a/>")  # the form that states a canvas size
    webp.write_bytes(webp.read_bytes()[:24] + b"\xff\xff\0" * 2 + webp.read_bytes()[30:])
    with pytest.raises(InputError, match=r"a\.webp"):
        read_image(webp)


@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize(("level", "has_data"), [(0, False), (255, False), (9, True), (240, True)])
def test_a_flat_black_or_white_frame_has_no_data(tmp_path, suffix, level, has_data):
    for side in (1, 200):
        image = read_frame(save(tmp_path / f"a.{suffix}", np.full((side, side, 3), level, "u1")))
        assert image.shape == (side, side)
        assert image.valid is None if has_data else not image.valid.any()


@pytest.mark.parametrize("suffix", SUFFIXES)
@given(
    changes=st.lists(st.tuples(st.integers(0, 400), st.integers(0, 255)), min_size=1, max_size=4)
)
@pytest.mark.filterwarnings("ignore:::PIL")
def test_a_damaged_header_gives_an_image_or_our_error(tmp_path_factory, suffix, changes):
    path = save(tmp_path_factory.getbasetemp() / f"fuzzed.{suffix}", texture(32, 48))
    data = bytearray(path.read_bytes())
    for at, value in changes:
        data[at % len(data)] = value
    path.write_bytes(data)
    try:
        outcome = read_frame(path).pixels.shape[2]
    except InputError as error:
        outcome = path.name in str(error)
    assert outcome in (3, True)


def test_arrays_in_every_form():
    rgb = texture()
    for array in (rgb, rgb / 255, rgb.astype(float), rgb.astype(int), rgb.astype(np.uint16) * 257):
        assert np.array_equal(read_image(array).pixels, rgb)
    assert read_image(rgb[..., 0]).pixels.shape == rgb.shape
    holed = rgb / 255
    holed[3, 4] = np.nan
    assert np.argwhere(~read_image(holed).valid).tolist() == [[3, 4]]
    four = np.dstack([rgb, np.zeros((96, 128), np.uint8)])
    assert not read_image(four).valid.any()
    assert read_image(four, Reading(bands=4)).valid is None
    with pytest.raises(InputError, match="bands must come last"):
        read_image(np.moveaxis(rgb, 2, 0))
    with pytest.raises(InputError, match="trained on 5 bands"):
        read_image(rgb, Reading(bands=5))


def test_crops_and_thumbnails_show_the_place_asked_for(tmp_path):
    pixels = texture(600, 800)
    path = save(tmp_path / "a.png", pixels)
    assert np.array_equal(read_crop(path, (700, -20, 900, 50)), pixels[:50, 700:])
    assert difference(read_crop(path, (0, 0, np.inf, np.inf), 160), pixels[2::5, 2::5]) < 3


@pytest.mark.filterwarnings("ignore:::PIL")
def test_every_real_file_reads_as_pillow_shows_it(data):
    compared = 0
    for frame in find_frames(data / "formats"):
        image = read_image(frame)
        if "geo" in frame.name:  # Pillow does not read them all
            assert 60 < image.pixels.mean() < 140
            continue
        with Image.open(frame.path) as picture:
            shown = ImageOps.exif_transpose(picture)
        expected = np.array(shown)[..., None] >> 8 if shown.mode == "I;16" else shown.convert("RGB")
        wrong = np.abs(image.pixels.astype(np.int16) - expected) > 1
        if "RGBa" in frame.name:  # Pillow rounds to 8 bits before it divides by alpha
            wrong[np.array(shown)[..., 3] < 250] = False
        assert not wrong[... if image.valid is None else image.valid].any(), frame.name
        compared += 1
    assert compared > 180
