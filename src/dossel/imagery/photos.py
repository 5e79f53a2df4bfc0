"""Photos and arrays in every form, as 8-bit RGB with their transparency as no data."""

import struct
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from dossel.errors import InputError, LimitError
from dossel.imagery import jpeg
from dossel.imagery.formats import (
    PICTURES,
    Format,
    check_bands,
    check_size,
    open_file,
    open_picture,
)
from dossel.imagery.grid import Shape, reduced_shape
from dossel.imagery.image import Image, Reading
from dossel.imagery.mosaic import open_windows
from dossel.imagery.orientation import ORIENTATION_TAG, exif_orientation, upright, upright_shape
from dossel.imagery.scale import reduce_image, resize
from dossel.imagery.surround import masked
from dossel.imagery.values import Tone, ValueRange, choose_tone, to_bytes

if TYPE_CHECKING:
    from PIL.ImageFile import ImageFile

MAX_PHOTO_BYTES = 2**30


@dataclass(frozen=True)
class Photo:
    """What a photo's header says, and how to get its pixels."""

    shape: Shape
    """Upright."""
    read: Callable[[int], Image]
    """Decode it, upright and reduced by this factor."""
    bands: int = 3
    value_range: ValueRange | None = None
    doubt: str | None = None
    """Why its bands cannot be taken for natural colour."""


def open_photo(path: Path, kind: Format, reading: Reading, page: int = 0) -> Photo:
    """Call this, and the photo's `read`, inside `reading_file`."""
    if kind not in (*PICTURES, "RAW") or (kind == "PNG" and not _suits_pillow(path)):
        return _open_raster(path, kind, reading, page)
    check_bands(3, reading.bands)
    if path.stat().st_size > MAX_PHOTO_BYTES:
        raise LimitError("the file is over the limit of 1 GB for a photo")
    if kind == "RAW":
        return _open_raw(path)
    return _open_jpeg(path) if kind == "JPEG" else _open_picture(path, kind, page)


def _open_jpeg(path: Path) -> Photo:
    data = path.read_bytes()
    header = jpeg.read_header(data)

    def read(factor: int) -> Image:
        check_size(header.shape)
        pixels, shape = jpeg.decode(data, header, factor), reduced_shape(header.shape, factor)
        if pixels.shape[:2] != shape:
            pixels = resize(pixels, shape)
        image = Image(pixels, None, header.shape if factor > 1 else None)
        return upright(image, header.orientation)

    return Photo(upright_shape(header.shape, header.orientation), read)


def _open_raw(path: Path) -> Photo:
    """Developed as the camera would: in its white balance, and upright."""
    import rawpy

    @contextmanager
    def opened() -> Iterator[Any]:
        try:
            with open_file(path) as file, rawpy.imread(file) as raw:
                yield raw
        except rawpy.LibRawError as error:
            raise InputError("the raw photo is damaged, or its camera is not supported") from error

    with opened() as raw:
        height, width = raw.sizes.height, raw.sizes.width
        shape = (width, height) if raw.sizes.flip & 4 else (height, width)

    def read(factor: int) -> Image:
        check_size(shape)
        with opened() as raw:
            pixels = raw.postprocess(use_camera_wb=True, half_size=factor > 1)
        pixels = resize(pixels, reduced_shape(shape, factor))
        return Image(pixels, None, shape if factor > 1 else None)

    return Photo(shape, read)


def _open_picture(path: Path, kind: Format, page: int) -> Photo:
    with open_file(path) as file:
        header = _at_page(open_picture(file, kind), page)
    shape, orientation = header.size[::-1], exif_orientation(header.info.get("exif") or b"")

    def read(factor: int) -> Image:
        check_size(shape)
        with open_file(path) as file:
            if kind == "PNG":  # its checksums, which decoding alone does not look at
                open_picture(file, kind).verify()
            picture = _at_page(open_picture(file, kind), page)
            pixels = np.array(picture.convert("RGBA" if picture.has_transparency_data else "RGB"))
        image = masked(pixels[..., :3], pixels[..., 3] > 0 if pixels.shape[2] == 4 else None)
        return upright(reduce_image(image, factor), orientation)

    return Photo(upright_shape(shape, orientation), read)


def _at_page(picture: ImageFile, page: int) -> ImageFile:
    """A HEIC opens at its main picture, which need not be its first."""
    if picture.tell() != page:
        picture.seek(page)
    return picture


def _suits_pillow(png: Path) -> bool:
    """Pillow drops half of 16 bits, and holds a large picture several times over."""
    with open_file(png) as file:
        width, height, bits = struct.unpack(">16xIIB", file.read(25))
    return bool(bits <= 8 and width * height <= 2**24)


def _open_raster(path: Path, kind: Format, reading: Reading, page: int) -> Photo:
    raster = open_windows(path, reading, is_photo=True, page=page)
    shape, layout, orientation = raster.full_shape, raster.layout, 1
    if kind == "TIFF" and not page:
        orientation = _tiff_orientation(path)
    elif kind == "PNG":
        with open_file(path) as file:
            orientation = exif_orientation(open_picture(file, kind).info.get("exif", b""))

    def read(factor: int) -> Image:
        check_size(shape)
        return upright(raster.reduced(factor).read(), orientation)

    return Photo(
        upright_shape(shape, orientation), read, layout.available, layout.value_range, layout.doubt
    )


def _tiff_orientation(path: Path) -> int:
    from PIL.Image import Exif

    with open_file(path) as file, suppress(Exception):  # damaged tags do not spoil the picture
        tags = Exif()
        tags.load_from_fp(file)
        if (code := tags[ORIENTATION_TAG]) in range(1, 9):
            return int(code)
    return 1


def array_photo(array: NDArray[Any], reading: Reading) -> Photo:
    """Grey, RGB or more bands, last. One more band than the model's, of 2 or 4, is alpha."""
    if array.ndim not in (2, 3) or not array.size or array.dtype.kind not in "buif":
        raise InputError(
            "An image must be an array of numbers shaped (height, width) or "
            f"(height, width, bands), not {array.dtype} shaped {array.shape}."
        )
    values, valid = np.atleast_3d(np.ma.getdata(array)), None
    if values.shape[2] > 4 and values.shape[0] <= 4:
        raise InputError(f"An image's bands must come last, and this is shaped {array.shape}.")
    if values.dtype == np.bool_:
        values = values * np.uint8(255)
    if values.shape[2] in (2, 4) and reading.bands == 3:
        values, valid = values[..., :-1], values[..., -1] > 0
    if values.dtype.kind == "f" or np.ma.is_masked(array):
        holes = np.atleast_3d(np.ma.getmaskarray(array)).any(axis=2) | ~np.isfinite(values).all(2)
        valid = ~holes if valid is None else valid & ~holes
    if values.shape[2] == 1:
        values = values.repeat(3, axis=2)
    bands, value_range = values.shape[2], None
    check_bands(bands, reading.bands)
    if values.dtype != np.uint8:
        sample = values[..., :3] if valid is None else values[valid, :3]
        value_range = reading.value_range or choose_tone(sample, expose=False).value_range
    image = masked(
        to_bytes(values[..., : reading.bands], value_range and Tone(*value_range)), valid
    )
    return Photo(image.shape, lambda factor: reduce_image(image, factor), bands, value_range)
