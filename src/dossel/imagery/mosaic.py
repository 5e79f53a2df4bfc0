"""Mosaics of any size, read by windows at the working scale."""

import logging
import threading
from collections import OrderedDict
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from dossel.errors import InputError
from dossel.files import StrPath
from dossel.imagery import surround
from dossel.imagery.formats import (
    PICTURES,
    VIDEO_SUFFIXES,
    Format,
    file_format,
    open_file,
    open_picture,
    reading_file,
)
from dossel.imagery.grid import Shape, Tile, Window, reduced_shape
from dossel.imagery.image import Image, Reading
from dossel.imagery.placement import has_sidecar, is_georeferenced, read_placement, world_file
from dossel.imagery.scale import check_resolution, choose_reduction, reduce_image

if TYPE_CHECKING:
    from dossel.imagery.raster import Dataset, Layout

LARGEST_PHOTO = 64_000_000
"""An image of more pixels, unless a camera signed it, is taken for a mosaic."""

_RGB = Reading()
_PIECE_PIXELS = 2**22
_STRIP_CACHE_BYTES = 320 * 2**20


@dataclass(frozen=True)
class Mosaic:
    """A raster and how to read it. It holds no open file, and threads may share it."""

    path: Path
    full_shape: Shape
    reduction: int
    """Working pixel (r, c) is the mean of the source's rows and columns from (r, c) times this."""
    transform: Any
    """rasterio's transform of the source's grid. None for a plain image."""
    crs: Any
    resolution: float | None
    """Metres per source pixel, where known."""
    layout: Layout
    overview: tuple[int, int] | None
    """The level and the factor of the overview to read instead of the full size."""
    is_striped: bool
    """Whether it is stored in full rows, so that a window costs as much as its rows do."""
    version: tuple[int, int]
    """The file's size and time, so that kept strips never outlive it."""
    page: int = 0
    unplaced: str | None = None
    """Why it has no position, if it has none."""

    @property
    def shape(self) -> Shape:
        """Height and width at the working scale."""
        return reduced_shape(self.full_shape, self.reduction)

    def reduced(self, reduction: int) -> Mosaic:
        """The same raster at another working scale."""
        from dossel.imagery.raster import choose_overview

        with reading_file(self.path):
            overview = choose_overview(self.path, reduction, self.page) if reduction > 2 else None
        return replace(self, reduction=reduction, overview=overview)

    def tiles(self, margin: int = 0, align: int = 1, size: int = 1536) -> list[Tile]:
        """Cover the working grid, row by row. Padded windows start on multiples of `align`."""
        margin, height = -(-margin // align) * align, size
        if self.is_striped:  # two rows of tiles must fit in the kept strips
            rows = _STRIP_CACHE_BYTES // (self.shape[1] * (len(self.layout.bands) + 1))
            height = min(size, max(rows // 2 - 2 * margin, 256))
        height, width = (max(side // align, 1) * align for side in (height, size))
        cores = Window(0, 0, *self.shape).split(height, width)
        return [Tile(core, core.padded(margin, self.shape)) for core in cores]

    def read(self, window: Window | None = None, *, alone: bool = False) -> Image:
        """A window of the working grid, or all of it. No pixel depends on the window chosen.

        Pass `alone` unless its neighbours are read next, so that nothing is kept for them.
        """
        window = window or Window(0, 0, *self.shape)
        if not self.layout.fills:
            return self._gather(window, alone)
        context = window.padded(surround.REACH, self.shape)
        image, inner = self._gather(context, alone), window.within(context)
        for fill in self.layout.fills:
            image = surround.without_surround(image, fill)
        valid = (
            None if image.valid is None or image.valid[inner].all() else image.valid[inner].copy()
        )
        return Image(np.ascontiguousarray(image.pixels[inner]), valid, self._source_shape(window))

    def _source_shape(self, window: Window) -> Shape | None:
        covered = window.enlarged(self.reduction, self.full_shape)
        return covered.shape if self.reduction > 1 else None

    def _gather(self, window: Window, alone: bool) -> Image:
        pixels = np.empty((*window.shape, len(self.layout.bands)), np.uint8)
        valid = np.ones(window.shape, bool)

        def place(piece: Window, image: Image) -> None:
            common = piece.overlap(window)
            pixels[common.within(window)] = image.pixels[common.within(piece)]
            if image.valid is not None:
                valid[common.within(window)] = image.valid[common.within(piece)]

        with reading_file(self.path):
            if self.is_striped and not alone and window.shape != self.shape:
                for piece, image in _strips(self).covering(window):
                    place(piece, image)
            else:
                with self.open() as dataset:
                    for piece in window.split(*self.piece_shape):
                        place(piece, self.decode(dataset, piece))
        return Image(pixels, None if valid.all() else valid, self._source_shape(window))

    @property
    def _factor(self) -> int:
        """The reduction that is left to do after choosing the overview."""
        return self.reduction // (self.overview[1] if self.overview else 1)

    @property
    def piece_shape(self) -> Shape:
        """How much of the working grid to decode at once."""
        width = self.shape[1] if self.is_striped else max(2048 // self._factor, 1)
        return max(_PIECE_PIXELS // self._factor**2 // width, 1), width

    def open(self) -> Dataset:
        from dossel.imagery.raster import open_raster

        return open_raster(self.path, self.overview[0] if self.overview else None, self.page)

    def decode(self, dataset: Dataset, piece: Window) -> Image:
        from dossel.imagery.raster import read_pixels

        source = piece.enlarged(self._factor, dataset.shape)
        return reduce_image(read_pixels(dataset, self.layout, source), self._factor)


class _Strips:
    """The latest rows of a striped file, so that a row of tiles decodes them once, in order."""

    def __init__(self, mosaic: Mosaic) -> None:
        self._mosaic, self._lock = mosaic, threading.Lock()
        self._kept: OrderedDict[int, Image] = OrderedDict()
        self._dataset: Dataset = None
        self._damage: tuple[int, str] | None = None

    def covering(self, window: Window) -> list[tuple[Window, Image]]:
        rows, width = self._mosaic.piece_shape
        most = _STRIP_CACHE_BYTES // (rows * width * (len(self._mosaic.layout.bands) + 1))
        found = []
        with self._lock:
            for top in range(window.top // rows * rows, window.bottom, rows):
                strip = Window(top, 0, rows, width).padded(0, self._mosaic.shape)
                if top not in self._kept:
                    self._kept[top] = self._decode(strip)
                self._kept.move_to_end(top)
                found.append((strip, self._kept[top]))
                if len(self._kept) > most:
                    self._kept.popitem(last=False)
        return found

    def _decode(self, strip: Window) -> Image:
        if self._damage and strip.top >= self._damage[0]:
            raise InputError(self._damage[1])
        # It stays open until its last row: opened again, a JPEG or PNG would start from the top.
        dataset, self._dataset = self._dataset or self._mosaic.open(), None
        try:
            with reading_file(self._mosaic.path):
                image = self._mosaic.decode(dataset, strip)
        except InputError as error:
            # Or each tile below would decode all this way again. A pulled card may come back.
            if dataset.driver != "GTiff" and self._mosaic.path.exists():
                self._damage = strip.top, str(error)
            dataset.close()
            raise
        if strip.bottom == self._mosaic.shape[0]:
            dataset.close()
        else:
            self._dataset = dataset
        return image


@lru_cache(maxsize=1)
def _strips(mosaic: Mosaic) -> _Strips:
    return _Strips(mosaic)


def open_mosaic(
    path: StrPath,
    reading: Reading = _RGB,
    resolution: float | None = None,
    *,
    page: int = 0,
    crs: str | None = None,
) -> Mosaic | None:
    """The mosaic in `path`: a georeferenced image, or a larger one than cameras take.

    Returns None for a photo or a video. `resolution`, in metres per pixel, overrides the file's.
    `crs` is the coordinate system of a file that names none.
    """
    path = Path(path)
    check_resolution(resolution)
    if path.suffix.lower() in VIDEO_SUFFIXES:
        return None
    with reading_file(path):
        if not is_mosaic(path, file_format(path), page):
            return None
        mosaic = open_windows(path, reading, resolution, page=page, crs=crs)
        if mosaic.layout.doubt:
            raise InputError(mosaic.layout.doubt)
    if reading.rescale and mosaic.resolution is None:
        logging.getLogger("dossel").warning(
            f"{path.name} does not say its scale, so it is read at its own size. "
            "If its pixels are finer than 0.3 m, pass --resolution."
        )
    return mosaic


def is_mosaic(path: Path, kind: Format, page: int = 0) -> bool:
    if kind in ("RAW", "AVIF", "HEIF") or (kind in PICTURES and page):
        return False
    if kind not in PICTURES or has_sidecar(path):
        from dossel.imagery.raster import open_raster

        with open_raster(path, page=page) as dataset:
            if is_georeferenced(dataset) or world_file(path):
                return True
            height, width = dataset.shape
    elif kind not in ("JPEG", "PNG"):
        return False
    elif kind == "JPEG" and path.stat().st_size < LARGEST_PHOTO // 128:
        return False  # nothing but a blank image would fit in so few bytes
    else:
        with open_file(path) as file:
            width, height = open_picture(file, kind).size
    if height * width <= LARGEST_PHOTO:
        return False
    from dossel.geo.tags import read_camera

    return read_camera(path).focal is None


def open_windows(
    path: Path,
    reading: Reading,
    resolution: float | None = None,
    *,
    is_photo: bool = False,
    page: int = 0,
    crs: str | None = None,
) -> Mosaic:
    """Any raster as a mosaic: at the working scale if its resolution is known."""
    from dossel.geo.ground import Ground
    from dossel.imagery.raster import open_raster, read_layout

    with reading_file(path), open_raster(path, page=page) as dataset:
        shape, stat, place = dataset.shape, path.stat(), read_placement(path, dataset, crs)
        unplaced = place.unplaced
        if place.crs:
            ground = Ground.of_mosaic(place.transform, place.crs, shape, resolution)
            resolution, unplaced = ground.resolution, ground.camera.cause
        layout = read_layout(dataset, reading, is_mosaic=not is_photo)
        is_striped = dataset.block_shapes[0][1] >= shape[1]
    grid, version = (place.transform, place.crs, resolution), (stat.st_size, stat.st_mtime_ns)
    mosaic = Mosaic(
        path.absolute(), shape, 1, *grid, layout, None, is_striped, version, page, unplaced
    )
    return mosaic.reduced(choose_reduction(shape, reading, resolution)) if resolution else mosaic
