"""EXIF orientation: read it, and turn pixels upright by it."""

import struct

import numpy as np
from numpy.typing import NDArray

from dossel.imagery.grid import Shape
from dossel.imagery.image import Image

ORIENTATION_TAG = 274


def exif_orientation(exif: bytes) -> int:
    """The code, 1 to 8, in an EXIF block. Pillow would take a tenth of a frame's decoding time."""
    exif = exif.removeprefix(b"Exif\0\0")
    order = "<" if exif.startswith(b"II") else ">"
    try:
        (start,) = struct.unpack_from(f"{order}I", exif, 4)
        (count,) = struct.unpack_from(f"{order}H", exif, start)
        for entry in range(start + 2, start + 2 + 12 * count, 12):
            tag, kind = struct.unpack_from(f"{order}HH", exif, entry)
            if tag == ORIENTATION_TAG:
                (code,) = struct.unpack_from(order + ("I" if kind == 4 else "H"), exif, entry + 8)
                return int(code) if 1 <= code <= 8 else 1
    except struct.error:  # damaged tags do not spoil the picture
        pass
    return 1


def upright_shape(shape: Shape, orientation: int) -> Shape:
    return shape[::-1] if orientation >= 5 else shape


def upright(image: Image, orientation: int) -> Image:
    if orientation == 1:
        return image
    return Image(
        _turned(image.pixels, orientation),
        None if image.valid is None else _turned(image.valid, orientation),
        image.source_shape and upright_shape(image.source_shape, orientation),
    )


def _turned[T: np.generic](array: NDArray[T], orientation: int) -> NDArray[T]:
    rows = -1 if orientation in (3, 4, 6, 7) else 1
    columns = -1 if orientation in (2, 3, 7, 8) else 1
    flipped = array[::rows, ::columns]
    return np.ascontiguousarray(flipped.swapaxes(0, 1) if orientation >= 5 else flipped)
