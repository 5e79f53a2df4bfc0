"""Labels that are shapes. A pixel is inside a shape when its centre is."""

import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dossel.arrays import Bytes, Doubles, Mask
from dossel.classes import class_key
from dossel.errors import InputError, LimitError
from dossel.labels.source import Canvas

_burning = threading.Lock()
"""rasterio mutes a warning of its own while it draws, in a way that two threads undo."""

MAX_SHAPES = 1_000_000
MAX_POINTS = 200_000
"""In one shape that is given in pixels."""
MAX_COORDINATE = 1e7
MAX_OVERDRAW = 1e10
"""The boxes of one image's shapes may cover this many pixels in all."""

Box = tuple[float, float, float, float]
"""Left, top, right and bottom, in full-size pixels."""


@dataclass(frozen=True, eq=False)
class Outline:
    name: str | None
    """None erases."""
    geometry: Any
    """GeoJSON-like, in full-size pixels."""
    box: Box


@dataclass(frozen=True, eq=False)
class Stencil:
    name: str | None
    covers: Callable[[NDArray[np.intp], NDArray[np.intp]], Mask]
    """Which pixels of these full-size rows and columns, all within the box, are inside."""
    box: Box


@dataclass(frozen=True, eq=False)
class Drawing:
    """Later shapes paint over earlier ones."""

    shapes: tuple[Outline | Stencil, ...]

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(shape.name for shape in self.shapes if shape.name is not None))

    @cached_property
    def _boxes(self) -> Doubles:
        return np.array([shape.box for shape in self.shapes], np.float64).reshape(-1, 4)

    def draw(self, canvas: Canvas, indexes: Mapping[str, int]) -> Bytes:
        drawn, bounds = np.zeros(canvas.window.shape, np.uint8), canvas.bounds
        spans = np.minimum(self._boxes[:, 2:], bounds[2:])
        spans -= np.maximum(self._boxes[:, :2], bounds[:2])
        near = np.flatnonzero((spans >= 0).all(axis=1))
        if (spans[near] / canvas.step[::-1]).prod(axis=1).sum() > MAX_OVERDRAW:
            raise LimitError(f"One image's label shapes overlap on over {MAX_OVERDRAW:.0e} pixels.")
        values = {None: 0} | {name: indexes.get(class_key(name), 0) for name in self.names}
        for _, run in groupby((self.shapes[at] for at in near), type):
            outlines = []
            for shape in run:
                if isinstance(shape, Stencil):
                    _stamp(drawn, canvas, shape, values[shape.name])
                else:
                    outlines.append((shape.geometry, values[shape.name]))
            if outlines:
                _burn(drawn, canvas, outlines)
        return drawn


def _burn(drawn: Bytes, canvas: Canvas, outlines: list[tuple[Any, int]]) -> None:
    from rasterio import Affine
    from rasterio.features import rasterize

    # The nudge settles centres that lie exactly on an edge, the same way in every window.
    (down, across), (left, top, _, _) = canvas.step, canvas.bounds
    transform = Affine(across, 0, left + 1e-7, 0, down, top + 1e-7)
    with _burning:
        rasterize(outlines, out=drawn, transform=transform)


def _stamp(drawn: Bytes, canvas: Canvas, stencil: Stencil, value: int) -> None:
    (rows, columns), (left, top, right, bottom) = canvas.centres(), stencil.box
    down = slice(*np.searchsorted(rows, (top, bottom)))
    across = slice(*np.searchsorted(columns, (left, right)))
    drawn[down, across][stencil.covers(rows[down], columns[across])] = value


def as_points(numbers: object) -> Doubles:
    """(n, 2) of x and y, from pairs or from a flat list."""
    try:
        listed = np.array(numbers, np.float64)
        points = listed.reshape(-1 if listed.ndim == 1 else len(listed), 2)
    except TypeError, ValueError, OverflowError:
        raise InputError("its points are not pairs of numbers") from None
    if len(points) > MAX_POINTS:
        raise LimitError(f"there are {len(points):,} points; the limit is {MAX_POINTS:,}")
    if not (np.abs(points) <= MAX_COORDINATE).all():
        raise InputError("it has a point that is no number, or far outside any image")
    return points


def polygon(name: str | None, points: Doubles) -> list[Outline]:
    """Empty for fewer than three points, which enclose no pixel."""
    if len(points) < 3:
        return []
    geometry = {"type": "Polygon", "coordinates": [[*points.tolist(), points[0].tolist()]]}
    return [Outline(name, geometry, (*points.min(axis=0), *points.max(axis=0)))]


def rectangle(name: str | None, corners: Doubles) -> list[Outline]:
    (left, top), (right, bottom) = corners.min(axis=0), corners.max(axis=0)
    return polygon(name, np.array([(left, top), (right, top), (right, bottom), (left, bottom)]))


def check_count(shapes: int) -> None:
    if shapes > MAX_SHAPES:
        raise LimitError(f"it has {shapes:,} shapes; the limit is {MAX_SHAPES:,}")
