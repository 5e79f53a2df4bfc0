"""The frozen features of an image, which every model's layers read at cells of 2 x 2 pixels.

The networks say what a thing is, and a cell's own colour says where it ends.
"""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from numpy.typing import NDArray

from dossel.arrays import Bytes, Floats, Ints, Mask
from dossel.imagery.grid import Shape, reduced_shape
from dossel.imagery.image import Image
from dossel.kernels import kernel, loose_kernel
from dossel.model._pyramid_kernels import colours
from dossel.model.pyramid import BLOCK, CELL, band_groups
from dossel.networks.sweep import OUTPUTS, THIN, Swept, sweep
from dossel.networks.vision import Look
from dossel.networks.weights import second_look

COLOURS = 4
"""For every three bands: brightness, greenness, warmth and contrast."""


@dataclass(frozen=True, eq=False)
class Grid:
    values: Floats
    """(rows, columns, features), interpolated between its own cells."""
    step: tuple[float, float]
    """How many of its cells one of 2 x 2 pixels spans, down and across."""

    def add_to(self, table: Floats, rows: Ints, columns: Ints) -> None:
        _interpolate(self.values, *self.step, rows, columns, table)


@dataclass(frozen=True, eq=False)
class Features:
    """Each part is worked out when it is first asked for, and kept."""

    image: Image
    network: str

    @property
    def grid(self) -> Shape:
        return reduced_shape(self.image.shape, CELL)

    @cached_property
    def swept(self) -> Swept:
        return sweep(self.image, self.network)

    @cached_property
    def look(self) -> Look:
        return second_look(self.image)

    @property
    def colours(self) -> Bytes:
        """(colours, rows, columns)"""
        return self._colours[0]

    @property
    def probes(self) -> tuple[Ints, Ints]:
        """In each block, the cell least like its surroundings, where a thin thing would be."""
        return self._colours[2]

    def broad(self, *, look: bool) -> list[Grid]:
        """The coarse grids of many features, which are cheaper to weigh before interpolating."""
        grids = [Grid(np.ascontiguousarray(self.swept.features), (CELL / 8, CELL / 8))]
        if look:
            down, across = CELL * np.divide(self.look.tokens.shape[:2], self.image.shape)
            grids.insert(0, Grid(np.ascontiguousarray(self.look.tokens), (down, across)))
        return grids

    def detail(self, rows: Ints, columns: Ints) -> Floats:
        """(n, features): the network's fine outputs, the block's colours and the cell's own."""
        swept = self.swept
        return _detail(self._fine, swept.thin, swept.logits, *self._colours[:2], rows, columns)

    def table(self, rows: Ints, columns: Ints, *, look: bool) -> list[Floats]:
        """All the features of these cells, as an (n, features) part for each source."""
        parts = []
        for grid in self.broad(look=look):
            parts.append(np.zeros((len(rows), grid.values.shape[2]), np.float32))
            grid.add_to(parts[-1], rows, columns)
        edges = np.cumsum([self._fine.shape[2], len(OUTPUTS)])
        return [*parts, *np.hsplit(self.detail(rows, columns), edges)]

    @cached_property
    def _fine(self) -> Floats:
        return np.ascontiguousarray(self.swept.fine)

    @cached_property
    def _colours(self) -> tuple[Bytes, Floats, tuple[Ints, Ints]]:
        groups = band_groups(self.image.pixels)
        planes = np.empty((COLOURS * len(groups), *self.grid), np.uint8)
        for group, part in zip(groups, np.split(planes, len(groups)), strict=True):
            colours(group, part)
        if self.image.valid is not None and self.image.valid.any():
            # No data takes the colour of the nearest ground, so that it makes no border.
            whole = cv2.erode(self.image.valid.view(np.uint8), np.ones((CELL, CELL)), anchor=(0, 0))
            _fill(planes, np.asarray(whole[::CELL, ::CELL] > 0))
        means = _block_means(planes)
        around = np.asarray(cv2.blur(means[:, :, :3], (3, 3)), np.int16)
        return planes, means, _oddest(planes, around)


def _fill(planes: Bytes, known: Mask) -> None:
    if known.any():
        _, nearest = cv2.distanceTransformWithLabels(
            (~known).view(np.uint8), cv2.DIST_L1, 3, labelType=cv2.DIST_LABEL_PIXEL
        )
        planes[:, ~known] = planes[:, known][:, np.asarray(nearest, np.intp)[~known] - 1]


@kernel
def _block_means(planes: Bytes) -> Floats:
    """(blocks down, blocks across, planes)."""
    count, height, width = planes.shape
    means = np.empty((-(-height // BLOCK), -(-width // BLOCK), count), np.float32)
    summed = np.empty(means.shape[1] * BLOCK, np.uint16)
    for plane in range(count):
        for down in range(len(means)):
            summed[:] = 0
            for y in range(down * BLOCK, (down + 1) * BLOCK):
                line = planes[plane, min(y, height - 1)]
                for x in range(width):
                    summed[x] += line[x]
            summed[width:] = summed[width - 1]
            for across in range(means.shape[1]):
                total = 0
                for x in range(BLOCK):
                    total += summed[across * BLOCK + x]
                means[down, across, plane] = np.float32(total) / np.float32(BLOCK * BLOCK)
    return means


@kernel
def _oddest(planes: Bytes, around: NDArray[np.int16]) -> tuple[Ints, Ints]:
    """Rows and columns, (1, blocks down, blocks across), of the cell furthest from `around`."""
    _, height, width = planes.shape
    shape = (1, around.shape[0], around.shape[1])
    rows, columns = np.empty(shape, np.int32), np.empty(shape, np.int32)
    usual, best = np.empty((3, shape[2] * BLOCK), np.int32), np.empty(shape[2] * BLOCK, np.int32)
    for down in range(shape[1]):
        for plane in range(3):
            for across in range(shape[2]):
                for x in range(BLOCK):
                    usual[plane, across * BLOCK + x] = around[down, across, plane]
        best[:] = 0
        for y in range(down * BLOCK, min((down + 1) * BLOCK, height)):
            bright, green, warm = planes[0, y], planes[1, y], planes[2, y]
            for x in range(width):
                # Shadows are dark too, so darkness counts for half.
                lighter = np.int32(bright[x] - usual[0, x])
                odd = max(lighter, np.int32(-lighter) >> 1) + abs(np.int32(green[x] - usual[1, x]))
                odd += abs(np.int32(warm[x] - usual[2, x]))
                # The cell's place in its block rides in the low bits, so a maximum finds it.
                best[x] = max(best[x], np.int32(odd << 8 | y % BLOCK << 4 | x % BLOCK))
        for across in range(shape[2]):
            found = 0
            for x in range(BLOCK):
                found = max(found, best[across * BLOCK + x])
            rows[0, down, across] = down * BLOCK + (found >> 4 & 15)
            columns[0, down, across] = across * BLOCK + (found & 15)
    return rows, columns


@loose_kernel
def _between(cell: int, step: float, size: int) -> tuple[np.uint32, np.uint32, np.float32]:
    """A grid's two cells on either side of this one's middle, and the second's share."""
    place = min(max((cell + 0.5) * step - 0.5, 0.0), size - 1.0)
    return np.uint32(place), np.uint32(min(place + 1, size - 1)), np.float32(place - int(place))


@loose_kernel
def _interpolate(
    values: Floats, down: float, across: float, rows: Ints, columns: Ints, out: Floats
) -> None:
    height, width, count = values.shape
    for i in range(len(rows)):
        top, bottom, v = _between(rows[i], down, height)
        left, right, u = _between(columns[i], across, width)
        for k in range(count):
            a, b = values[top, left, k], values[top, right, k]
            c, d = values[bottom, left, k], values[bottom, right, k]
            upper, lower = a + u * (b - a), c + u * (d - c)
            out[i, k] += upper + v * (lower - upper)


@loose_kernel
def _detail(
    fine: Floats,
    thin: Floats,
    logits: Floats,
    planes: Bytes,
    means: Floats,
    rows: Ints,
    columns: Ints,
) -> Floats:
    first, outputs, count = fine.shape[2], len(OUTPUTS), len(planes)
    out = np.zeros((len(rows), first + outputs + 2 * count), np.float32)
    _interpolate(fine, CELL / 4, CELL / 4, rows, columns, out)
    for i in range(len(rows)):
        y, x = np.uint32(rows[i]), np.uint32(columns[i])
        for k in range(THIN):
            out[i, first + k] = thin[y >> 1, x >> 1, 4 * k + 2 * (y & 1) + (x & 1)]
        # The broad outputs and colours change slowly, so the nearest cell will do.
        for k in range(THIN, len(OUTPUTS)):
            out[i, first + k] = logits[y >> 1, x >> 1, k]
        for group in range(0, count, COLOURS):
            for k in range(COLOURS):
                out[i, first + outputs + group + k] = means[y >> 2, x >> 2, group + k]
                out[i, first + outputs + count + group + k] = planes[group + k, y, x]
    return out
