"""Labels that are pixels: index masks and colour masks, as PNG or TIFF."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import dropwhile
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dossel.arrays import Bytes
from dossel.classes import Classes, Colour, class_key
from dossel.errors import InputError
from dossel.imagery.formats import file_format, open_file, open_picture, reading_file
from dossel.imagery.grid import Window
from dossel.imagery.placement import read_placement
from dossel.labels.masks import MaskPixels, read_mask, stored_names
from dossel.labels.painted import SUFFIX
from dossel.labels.painted_shapes import shrunk
from dossel.labels.source import Canvas, Target, renumbering

_VOID = 255
"""Many tools' index for "unlabelled"."""
_PIECE_PIXELS = 2**22
_BACKGROUNDS = frozenset({"background", "ignore", "unlabelled", "unlabeled", "void", "bg", "fundo"})


@dataclass(frozen=True)
class RasterLabels:
    path: Path
    target: Target
    """Its own name, size and place."""
    names: tuple[str, ...]
    is_named: bool
    """Whether the file itself gives the names."""
    colours: tuple[Colour, ...] | None = None

    def draw(self, canvas: Canvas, indexes: Mapping[str, int]) -> Bytes:
        rows, columns = canvas.centres()
        drawn = np.zeros(canvas.window.shape, np.uint8)
        with reading_file(self.path):
            if self.is_named and self.path.name.endswith(SUFFIX) and max(canvas.step) > 1:
                left, top, right, bottom = map(round, canvas.bounds)
                strokes = _whole_mask(self.path)
                covered = replace(strokes, values=strokes.values[top:bottom, left:right])
                drawn = shrunk(self._own_indexes(covered).astype(np.uint8), drawn.shape)
            else:
                for wanted, mask in _sample(self.path, rows, columns):
                    drawn[wanted] = self._own_indexes(mask)
            is_whole = np.allclose(canvas.bounds, (0, 0, *canvas.full_shape[::-1]), atol=1)
            if is_whole and not self.is_named and drawn.any() and not (drawn % _VOID).any():
                raise InputError(
                    "it holds only 0 and 255, which both mean unlabelled. "
                    "Name them, as in --classes vegetation=#000000,other=#ffffff"
                )
        return renumbering(self.names, indexes)[drawn]

    def _own_indexes(self, mask: MaskPixels) -> NDArray[Any]:
        if self.colours:
            return _by_colour(mask, self.colours)
        if mask.values.ndim == 3 and (mask.values != mask.values[..., :1]).any():
            raise InputError(
                "it is a colour mask. Say what its colours mean, as in --classes "
                + ",".join(f"NAME=#{code:06x}" for code in _commonest_colours(mask.values))
            )
        values = np.atleast_3d(mask.values)[..., 0]
        is_stray = (values < 0) | (values > len(self.names)) | (values != np.floor(values))
        strays = values[is_stray & (values != _VOID)]
        if strays.size:
            raise InputError(
                f"it holds the index {strays.max():g}, but the classes are just "
                f"{', '.join(self.names)}. Name indexes 1, 2 and so on with --classes"
            )
        return values


def open_raster_labels(path: Path, classes: Classes) -> RasterLabels:
    """A mask or a class map. `classes` says what it means, unless it names its own."""
    with reading_file(path):
        kind = file_format(path)
        if kind == "TIFF":
            from dossel.imagery.raster import open_raster

            with open_raster(path) as dataset:
                place, text = read_placement(path, dataset), dataset.tags()
                target = Target(path.name, dataset.shape, place.transform, place.crs)
        else:
            with open_file(path) as file:
                picture = open_picture(file, kind)
            target, text = Target(path.name, picture.size[::-1]), picture.info
        if (names := stored_names(text)) is not None:
            return RasterLabels(path, target, names, True)
    listed = classes.names if classes.colours else without_background(classes.names)
    return RasterLabels(path, target, listed, False, classes.colours)


def without_background(names: Sequence[str]) -> tuple[str, ...]:
    """The classes of indexes 1 and up. Many tools' lists begin with a name for 0."""
    return tuple(dropwhile(lambda name: class_key(name).strip("_") in _BACKGROUNDS, names))


def _sample(
    path: Path, rows: NDArray[np.intp], columns: NDArray[np.intp]
) -> Iterator[tuple[slice, MaskPixels]]:
    """The mask at these rows and columns, some rows at a time."""
    if file_format(path) != "TIFF":
        mask = _whole_mask(path)
        yield slice(None), MaskPixels(mask.values[rows][:, columns], mask.palette, {})
        return
    from dossel.imagery.raster import open_raster

    span = Window(rows[0], columns[0], rows[-1] + 1 - rows[0], columns[-1] + 1 - columns[0])
    with open_raster(path) as dataset:
        palette = None
        if dataset.colorinterp[0].name == "palette":
            palette = np.array(list(dataset.colormap(1).values()), np.uint8)[:, :3]
        bands = [1, 2, 3] if dataset.count >= 3 else [1]
        for piece in span.split(max(_PIECE_PIXELS // span.width, 1), span.width):
            wanted = slice(*np.searchsorted(rows, (piece.top, piece.bottom)))
            area = ((piece.top, piece.bottom), (piece.left, piece.right))
            values = np.moveaxis(dataset.read(bands, window=area), 0, 2)
            values = np.nan_to_num(values[rows[wanted] - piece.top][:, columns - piece.left])
            if len(bands) == 1:
                values = np.where(values == dataset.nodata, 0, values)[..., 0]
            yield wanted, MaskPixels(values, palette, {})


def _whole_mask(path: Path) -> MaskPixels:
    stat = path.stat()
    return _last_mask(path.absolute(), stat.st_mtime_ns, stat.st_size)


@lru_cache(maxsize=1)
def _last_mask(path: Path, *version: int) -> MaskPixels:
    """A PNG cannot be read in part, and a mosaic asks for it once a tile."""
    return read_mask(path)


def _by_colour(mask: MaskPixels, colours: tuple[Colour, ...]) -> Bytes:
    if mask.values.ndim == 2:
        palette = np.arange(256).repeat(3).reshape(-1, 3) if mask.palette is None else mask.palette
        table: Bytes = _by_colour(MaskPixels(palette[None], None, {}), colours)[0]
        return table.take(mask.values.astype(np.intp), mode="clip")
    codes = _codes(mask.values)
    indexes = np.zeros(codes.shape, np.uint8)
    for index, code in enumerate(_codes(np.array(colours)), 1):
        indexes[codes == code] = index
    return indexes


def _codes(colours: NDArray[Any]) -> NDArray[np.int32]:
    red, green, blue = (colours[..., band].astype(np.int32) for band in range(3))
    return red << 16 | green << 8 | blue


def _commonest_colours(colours: NDArray[Any]) -> list[int]:
    codes, counts = np.unique(_codes(colours), return_counts=True)
    return [int(code) for code in codes[np.argsort(-counts)[:8]]]
