"""The region tool: regions or a cut-out from a few strokes, with the slow parts kept."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache

import numpy as np

from dossel.arrays import Bytes, Ints, Mask
from dossel.imagery.image import Image
from dossel.labels.painted_shapes import Drawn
from dossel.merging.hierarchy import Hierarchy, build_hierarchy
from dossel.model.cutout import Cutter
from dossel.networks.weights import weights_path
from dossel.workbench.album import Album, Sheet

Strokes = Sequence[tuple[Drawn, int]]
"""Each with 1 for the object or 2 for the background."""


class Outlining:
    def __init__(self, album: Album) -> None:
        self._image = lru_cache(maxsize=1)(album.read)
        self._hierarchy = lru_cache(maxsize=2)(self._merge)
        self._cutter = lru_cache(maxsize=1)(self._prepare)
        # A cutter holds SciPy factorisations, which only the thread that made them can free.
        self._thread = ThreadPoolExecutor(1)

    def close(self) -> None:
        self._thread.submit(self._cutter.cache_clear)
        self._thread.shutdown(wait=False)

    def regions(self, sheet: Sheet, strokes: Strokes, metric: str, order: int, count: int) -> Ints:
        marks = _marks(sheet, self._image(sheet), strokes)
        return self._hierarchy(sheet, marks.tobytes(), metric, order).cut(min(count, marks.size))

    def cut_out(self, sheet: Sheet, strokes: Strokes) -> Mask:
        marks = _marks(sheet, self._image(sheet), strokes)
        return self._thread.submit(lambda: self._cutter(sheet).cut(marks)).result()

    def _merge(self, sheet: Sheet, marks: bytes, metric: str, order: int) -> Hierarchy:
        image = self._image(sheet)
        strokes = np.frombuffer(marks, np.uint8).reshape(image.shape).copy()
        return build_hierarchy(np.ascontiguousarray(image.pixels[:, :, :3]), metric, strokes, order)

    def _prepare(self, sheet: Sheet) -> Cutter:
        # A stroke should never start a download.
        return Cutter(self._image(sheet), fast=not weights_path().is_file())


def _marks(sheet: Sheet, image: Image, strokes: Strokes) -> Bytes:
    marks = np.zeros(image.shape, np.uint8)
    for stroke, side in strokes:
        stroke.draw(marks, sheet.window, side)
    return marks
