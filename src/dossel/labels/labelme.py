"""LabelMe's JSON files."""

import base64
import io
import math

import numpy as np
from numpy.typing import NDArray

from dossel.arrays import Doubles, Mask
from dossel.errors import InputError
from dossel.imagery.formats import check_size, open_picture
from dossel.imagery.grid import Shape
from dossel.labels.documents import Document, as_name, member
from dossel.labels.drawing import (
    Drawing,
    Outline,
    Stencil,
    as_points,
    check_count,
    polygon,
    rectangle,
)

_ERASER = "__ignore__"
# The sizes with which LabelMe itself exports lines and points.
_LINE_WIDTH, _POINT_RADIUS = 10, 5


def read_labelme(document: Document) -> tuple[Drawing, Shape | None]:
    """The shapes, and the size of the image that they were drawn on, if the file says."""
    entries = member(document, "shapes", list)
    check_count(len(entries))
    shapes: list[Outline | Stencil] = []
    for number, entry in enumerate(entries, 1):
        try:
            shapes += _read_shape(entry)
        except InputError as error:
            raise type(error)(f"in shape {number}, {error}") from error
        check_count(len(shapes))  # a line is many
    size = None
    if document.get("imageHeight") and document.get("imageWidth"):
        size = member(document, "imageHeight", int), member(document, "imageWidth", int)
    return Drawing(tuple(shapes)), size


def _read_shape(entry: Document) -> list[Outline] | list[Stencil]:
    points = as_points(member(entry, "points", list))
    if not (label := as_name(entry.get("label"))):
        raise InputError("the label is empty")
    name = None if label.lower() == _ERASER else label
    match str(entry.get("shape_type") or "polygon").strip().lower(), len(points):
        case "polygon" | "oriented_rectangle" | "rotation", _:
            return polygon(name, points)
        case "rectangle", 2 | 4:
            return rectangle(name, points)
        case "circle", 2:
            return [_disc(name, points[0], math.dist(*points))]
        case "point" | "points", _:
            return [_disc(name, point, _POINT_RADIUS) for point in points]
        case "line" | "linestrip", count if count > 1:
            return _line(name, points)
        case "mask", 2:
            return [_mask(name, points.min(axis=0), member(entry, "mask", str))]
        case kind, count:
            raise InputError(f"a {kind[:40]!r} of {count} points is not a shape of LabelMe's")


def _disc(name: str | None, centre: Doubles, radius: float) -> Stencil:
    x, y = centre
    return Stencil(
        name,
        lambda rows, columns: (
            (rows[:, None] + 0.5 - y) ** 2 + (columns + 0.5 - x) ** 2 <= radius**2
        ),
        (x - radius - 1, y - radius - 1, x + radius, y + radius),
    )


def _line(name: str | None, points: Doubles) -> list[Outline]:
    import shapely

    # Segment by segment: buffering a line that crosses itself often takes quadratic time.
    segments = shapely.linestrings(np.stack([points[:-1], points[1:]], axis=1))
    strips = shapely.buffer(segments, _LINE_WIDTH / 2, cap_style="flat")
    joints = shapely.buffer(shapely.points(points[1:-1]), _LINE_WIDTH / 2)
    return [Outline(name, part, part.bounds) for part in (*strips, *joints) if not part.is_empty]


def _mask(name: str | None, corner: Doubles, encoded: str) -> Stencil:
    try:
        data = base64.b64decode(encoded)
        width, height = open_picture(io.BytesIO(data), "PNG").size
    except ValueError, SyntaxError, OSError:
        raise InputError("the mask is not a PNG") from None
    check_size((height, width))
    left, top = map(int, corner)

    def covers(rows: NDArray[np.intp], columns: NDArray[np.intp]) -> Mask:
        try:
            inside = np.array(open_picture(io.BytesIO(data), "PNG").convert("L")) > 0
        except ValueError, SyntaxError, OSError:
            raise InputError(f"The mask of a {name!r} shape is damaged.") from None
        return inside[np.ix_(rows - top, columns - left)]

    return Stencil(name, covers, (left, top, left + width, top + height))
