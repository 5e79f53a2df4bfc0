"""The region tool: regions or a cut-out from a few strokes, with the slow parts kept."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import lru_cache

import numpy as np

from dossel.arrays import Bytes, Ints, Mask
from dossel.errors import LimitError
from dossel.imagery.grid import Window, reduced_shape
from dossel.imagery.image import Image
from dossel.labels.painted_shapes import Drawn
from dossel.merging.hierarchy import Hierarchy, build_hierarchy
from dossel.model.cutout import Cutter
from dossel.networks.weights import weights_path
from dossel.workbench.album import Album, Sheet

Strokes = Sequence[tuple[Drawn, int]]
"""Each with 1 for the object or 2 for the background."""

_GRID, _MARGINS = 256, (256, 1024, 3072)
"""The part of a mosaic round the strokes lies on this grid, so that it seldom changes."""
MAX_SPREAD = 6144
_MOST_PIXELS = 1_500_000


class Outlining:
    """Each answer comes with the window that it covers: a photo, or a part of a mosaic."""

    def __init__(self, album: Album) -> None:
        self._album = album
        self._image = lru_cache(len(_MARGINS))(self._read)
        self._hierarchy = lru_cache(maxsize=2)(self._merge)
        self._cutter = lru_cache(len(_MARGINS))(self._prepare)
        # A cutter holds SciPy factorisations, which only the thread that made them can free.
        self._thread = ThreadPoolExecutor(1)

    def close(self) -> None:
        self._thread.submit(self._cutter.cache_clear)
        self._thread.shutdown(wait=False)

    def regions(
        self, sheet: Sheet, strokes: Strokes, metric: str, order: int, count: int
    ) -> tuple[Ints, Window]:
        part = _around(sheet, strokes, _MARGINS[0])
        marks = self._marks(part, strokes)
        hierarchy = self._hierarchy(part, marks.tobytes(), metric, order)
        return hierarchy.cut(min(count, marks.size)), part.window

    def cut_out(self, sheet: Sheet, strokes: Strokes) -> tuple[Mask, Window]:
        """In a mosaic, an object that runs out of the part studied is cut from a wider one."""
        for margin in _MARGINS:
            part = _around(sheet, strokes, margin)
            mask = self._thread.submit(self._cut, part, strokes).result()
            if not _runs_out(mask, part):
                break
        return mask, part.window

    def _cut(self, part: Sheet, strokes: Strokes) -> Mask:
        return self._cutter(part).cut(self._marks(part, strokes))

    def _read(self, part: Sheet) -> Image:
        if not part.mosaic:
            return self._album.read(part)
        window = part.window
        factor = next(f for f in (1, 2, 4, 8, 16) if np.prod(window.shape) <= _MOST_PIXELS * f * f)
        corner = window.top // factor, window.left // factor
        coarse = part.mosaic.reduced(part.mosaic.reduction * factor)
        return coarse.read(Window(*corner, *reduced_shape(window.shape, factor)), alone=True)

    def _marks(self, part: Sheet, strokes: Strokes) -> Bytes:
        marks = np.zeros(self._image(part).shape, np.uint8)
        for stroke, side in strokes:
            stroke.draw(marks, part.window, side)
        return marks

    def _merge(self, part: Sheet, marks: bytes, metric: str, order: int) -> Hierarchy:
        image = self._image(part)
        strokes = np.frombuffer(marks, np.uint8).reshape(image.shape).copy()
        return build_hierarchy(np.ascontiguousarray(image.pixels[:, :, :3]), metric, strokes, order)

    def _prepare(self, part: Sheet) -> Cutter:
        # A stroke should never start a download.
        return Cutter(self._image(part), fast=not weights_path().is_file())


def _around(sheet: Sheet, strokes: Strokes, margin: int) -> Sheet:
    if not sheet.mosaic:
        return sheet
    points = np.concatenate([stroke.points for stroke, _ in strokes])[:, ::-1]
    cells = np.clip(points, 0, np.subtract(sheet.mosaic.shape, 1)).astype(int) // _GRID
    corner, size = cells.min(0) * _GRID, (np.ptp(cells, axis=0) + 1) * _GRID
    if size.max() > MAX_SPREAD:
        raise LimitError("These strokes are too far apart. Outline the object in several pieces.")
    window = Window(*corner.tolist(), *size.tolist()).padded(margin, sheet.mosaic.shape)
    return replace(sheet, window=window)


def _runs_out(mask: Mask, part: Sheet) -> bool:
    """Whether the object meets an edge of the part that is no edge of the mosaic."""
    window = part.window
    height, width = part.mosaic.shape if part.mosaic else window.shape
    inner = window.top > 0, window.bottom < height, window.left > 0, window.right < width
    edges = mask[0], mask[-1], mask[:, 0], mask[:, -1]
    return any(edge.any() for edge, is_inner in zip(edges, inner, strict=True) if is_inner)
