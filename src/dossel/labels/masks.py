"""Index PNGs: class maps, painted labels and strokes. A text chunk carries the class names."""

import json
import struct
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dossel.arrays import Bytes
from dossel.classes import check_classes, class_colours, no_data_colour
from dossel.errors import InputError
from dossel.files import StrPath
from dossel.imagery.formats import check_size, file_format, open_file, open_picture, reading_file
from dossel.imagery.frames import CLASSES_KEY


@dataclass(frozen=True, eq=False)
class IndexMask:
    indexes: Bytes
    names: tuple[str, ...] | None
    """The classes of indexes 1 and up, if the file says."""
    text: Mapping[str, str]
    """The file's text chunks."""


@dataclass(frozen=True, eq=False)
class MaskPixels:
    """A mask as stored."""

    values: NDArray[Any]
    """(height, width) indexes, or (height, width, 3) colours."""
    palette: Bytes | None
    """(256, 3): the colours of the indexes."""
    text: Mapping[str, str]

    @property
    def names(self) -> tuple[str, ...] | None:
        return stored_names(self.text)


def index_png(
    classes: Bytes,
    names: Sequence[str],
    palette: str = "default",
    text: Mapping[str, str] | None = None,
) -> bytes:
    """A palette PNG of `classes`: 0 is no data, then `names`. `text` adds ASCII text chunks."""
    # Written out here because zlib releases the GIL, and Pillow's encoder takes thrice as long.
    height, width = classes.shape
    rows = np.zeros((height, width + 1), np.uint8)  # each starts with its filter type, 0
    rows[:, 1:] = classes
    packer = zlib.compressobj(1, strategy=zlib.Z_RLE)
    colours = np.array([no_data_colour(palette), *class_colours(names, palette)], np.uint8)
    notes = {CLASSES_KEY: json.dumps(list(names)), **(text or {})}
    chunks = [
        (b"IHDR", struct.pack(">IIBBBBB", width, height, 8, 3, 0, 0, 0)),
        *((b"tEXt", f"{key}\0{value}".encode("latin-1")) for key, value in notes.items()),
        (b"PLTE", colours.tobytes()),
        (b"IDAT", packer.compress(rows.data) + packer.flush()),
        (b"IEND", b""),
    ]
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))
        for kind, body in chunks
    )


def read_index_png(path: StrPath) -> IndexMask:
    """A palette or grey image's indexes."""
    mask = read_mask(Path(path))
    with reading_file(Path(path)):
        if mask.values.ndim == 3:
            raise InputError("it holds colours, not indexes; save it as a palette or grey PNG")
        if mask.values.max() > 255:
            raise InputError(f"it holds the index {mask.values.max()}, and 255 is the highest")
        return IndexMask(mask.values.astype(np.uint8, copy=False), mask.names, mask.text)


def read_mask(path: Path) -> MaskPixels:
    """A PNG, BMP or WebP mask. Grey that was saved as RGB comes back as indexes."""
    with reading_file(path), open_file(path) as file:
        kind = file_format(path)
        if kind in ("JPEG", "TIFF"):
            raise InputError(f"it is a {kind}; save it as a PNG, which keeps every value")
        picture = open_picture(file, kind)
        check_size((picture.height, picture.width))
        picture.load()
        text = {str(key): note for key, note in picture.info.items() if isinstance(note, str)}
        if picture.mode == "P":
            palette = np.zeros((256, 3), np.uint8)
            listed = np.reshape(picture.getpalette("RGB") or [], (-1, 3))
            palette[: len(listed)] = listed
            return MaskPixels(np.array(picture), palette, text)
        values = np.array(picture)
    if values.ndim == 2:
        return MaskPixels(values.astype(np.uint8) if picture.mode == "1" else values, None, text)
    if values.shape[2] in (2, 4):  # what was left transparent was not painted
        values = values[..., :-1] * (values[..., -1:] > 0)
    is_grey = (values == values[..., :1]).all()
    return MaskPixels(values[..., 0].copy() if is_grey else values, None, text)


def stored_names(text: Mapping[str, str]) -> tuple[str, ...] | None:
    """The class names in a PNG's text or a GeoTIFF's tags."""
    if CLASSES_KEY not in text:
        return None
    try:
        names = json.loads(text[CLASSES_KEY])
    except ValueError, RecursionError:
        names = None
    if not (isinstance(names, list) and all(isinstance(name, str) for name in names)):
        raise InputError("its list of class names is damaged")
    return check_classes(names)
