"""Lay findings from several frames side by side, in metres, and measure what they add up to."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import shapely
from numpy.typing import NDArray

from dossel.geo.coordinates import LatLon, offsets_m, positions_at
from dossel.geo.ground import Place
from dossel.imagery.scale import DEFAULT_RESOLUTION

if TYPE_CHECKING:
    from dossel.sightings.records import FrameRecord, Sighting

COUNTED = ("building", "boat")
"""The kinds that are counted one by one. The others stretch on from frame to frame."""
EARTH = 0
"""The plane of all that has a position. Any other is numbered after a frame."""


class Plane(NamedTuple):
    """Where a frame with no position lies, from how it overlaps its neighbours."""

    frame: int
    matrix: tuple[float, ...] = (1, 0, 0, 0, 1, 0)
    """2 x 3, from its pixels to those of the frame with that id."""


@dataclass(frozen=True)
class Size:
    count: int
    """Of a settlement's buildings. Otherwise 1."""
    length: float
    width: float
    area: float
    in_metres: bool
    """Or else in pixels."""


def laid_out(
    frame: FrameRecord, shapes: Sequence[Any], origin: LatLon | None
) -> tuple[NDArray[np.object_], NDArray[np.int64]]:
    """Shapes in a frame's pixels as shapes in metres, and the plane that each then lies in.

    On the Earth they count east and north from `origin`. An unknown scale is guessed.
    """
    pixels, owners = shapely.get_coordinates(shapes, return_index=True)
    plane = frame.plane or Plane(frame.id)
    matrix = np.reshape(plane.matrix, (2, 3))
    points = (pixels @ matrix[:, :2].T + matrix[:, 2]) * _metres(frame)
    planes = np.full(len(shapes), plane.frame)
    if origin and frame.ground and frame.ground.located:
        on_earth = offsets_m(origin, frame.ground.positions(pixels))
        planes[:] = EARTH
        planes[owners[np.isnan(on_earth[:, 0])]] = plane.frame  # it reaches the horizon
        points = np.where(planes[owners, None] == EARTH, on_earth, points)
    return shapely.set_coordinates(np.array(shapes, object), points), planes


def size_in_one_frame(sighting: Sighting) -> Size | None:
    """What `measure` would say, in a fifth of the time. None unless one level frame shows it."""
    own, frame = sighting.observations, sighting.frame
    is_plain = all(s.frame is frame and s.notable and s.origin != "marked" for s in own)
    if not (own and is_plain) or frame.camera.oblique:
        return None
    findings, scale = [seen.finding for seen in own], sighting.resolution
    outline = shapely.GeometryCollection([finding.outline for finding in findings])
    length = sum(finding.line.length for finding in findings if finding.line)
    count = len({seen.thing for seen in own}) if sighting.kind in COUNTED else 1
    return _size(count, outline, length, scale or 1, bool(scale))


def measure(sighting: Sighting) -> tuple[Size | None, shapely.Geometry, shapely.Geometry]:
    """Its size; and its outline and lines in metres from its place, empty if it is not located.

    Each house, or each piece of ground, is taken from one frame, starting with the clearest.
    """
    outlined = [seen for seen in sighting.observations if seen.origin != "marked"]
    outlined = [seen for seen in outlined if seen.notable] or outlined
    outlined.sort(key=lambda seen: seen.frame is not sighting.frame)
    place, counted = sighting.place, sighting.kind in COUNTED
    origin = place.position if place and place.located else None
    outlines, lines, things = [], [], set[int]()
    covered = nothing = shapely.Polygon()
    home = None
    for frame, own in groupby(outlined, lambda seen: seen.frame):
        new = [seen for seen in own if not (counted and seen.thing in things)]
        if not new:
            continue
        parts = [part for seen in new for part in (seen.finding.outline, seen.finding.line)]
        footprint = shapely.Polygon(frame.ground.border if frame.ground else None)
        shapes, planes = laid_out(frame, [*parts, None if counted else footprint], origin)
        home = planes[0] if home is None else home
        shapes[planes != home] = None
        things.update(seen.thing for seen in new)
        shapes = shapely.make_valid(shapes, method="structure", keep_collapsed=False)
        outlines += list(shapely.difference(shapes[:-1:2], covered))
        lines += list(shapely.difference(shapes[1::2], covered))
        covered = shapely.union_all([covered, shapes[-1]])
    outline, line = shapely.union_all(outlines), shapely.line_merge(shapely.union_all(lines))
    if not outline.area:
        return None, nothing, nothing
    count = len(things) if counted else 1
    if home == EARTH:
        return _size(count, outline, line.length, 1, True), outline, line
    scale = sighting.resolution
    unit = (scale or 1) / _metres(sighting.frame)
    return _size(count, outline, line.length, unit, bool(scale)), nothing, nothing


def _size(count: int, outline: Any, length: float, unit: float, in_metres: bool) -> Size:
    """`length` is that of a road's lines. Anything else goes by the tightest rectangle round it."""
    if length:
        width = outline.area / length
    else:
        a, b, c = shapely.get_coordinates(outline.oriented_envelope)[:3].tolist()
        width, length = sorted((math.dist(a, b), math.dist(b, c)))
    return Size(count, length * unit, width * unit, outline.area * unit**2, in_metres)


def in_degrees(shape: shapely.Geometry, place: Place | None) -> shapely.Geometry | None:
    """A shape in metres from `place`, in longitude and latitude."""
    if shape.is_empty or place is None:
        return None
    return shapely.transform(shape, lambda metres: positions_at(place.position, metres)[:, ::-1])


def _metres(frame: FrameRecord) -> float:
    return (frame.ground and frame.ground.resolution) or DEFAULT_RESOLUTION / frame.reduction
