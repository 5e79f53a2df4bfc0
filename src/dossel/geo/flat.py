"""A flat map of a whole flight, on which shapes can be joined, cut and measured."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import shapely

from dossel.geo.coordinates import Floats, LatLon, moved, offsets_m, positions_at
from dossel.geo.ground import Ground

_STRAIGHT_PIXELS = 2048  # a mosaic's grid bends against the meridians


class FlatMap(NamedTuple):
    """Metres east and north of `origin`, with no break at longitude 180.

    Meridians are parallel on it, so `area` and `length` allow for the latitude.
    """

    origin: LatLon

    @classmethod
    def among(cls, positions: Sequence[LatLon]) -> FlatMap:
        latitudes = [latitude for latitude, _ in positions]
        return cls(((min(latitudes) + max(latitudes)) / 2, positions[len(positions) // 2][1]))

    def points(self, ground: Ground, pixels: Any) -> Floats:
        return offsets_m(self.origin, ground.positions(pixels))

    def homography(self, ground: Ground) -> Floats:
        """As `points`, for a located photo that looks down. NaN for any other frame."""
        if ground.transform or ground.camera.oblique or not (position := ground.position):
            return np.full((3, 3), np.nan)
        (east, north), (x, y) = offsets_m(self.origin, [position, moved(position, 1, 1)])
        onto: Floats = np.array([[x - east, 0, east], [0, y - north, north], [0, 0, 1]])
        return onto @ ground.homography

    def from_pixels(self, ground: Ground, shapes: Any) -> Any:
        """The parts of shapes in a located frame that lie short of its horizon."""
        if ground.transform:
            shapes = shapely.segmentize(shapes, _STRAIGHT_PIXELS)
        elif ground.camera.oblique:
            shapes = shapely.intersection(polygonal(shapes), shapely.Polygon(ground.border))
        return polygonal(shapely.transform(shapes, lambda xy: self.points(ground, xy)))

    def from_degrees(self, shapes: Any) -> Any:
        """Shapes in longitude and latitude."""
        return shapely.transform(shapes, lambda xy: offsets_m(self.origin, xy[:, ::-1]))

    def in_degrees(self, shapes: Any) -> Any:
        return shapely.transform(shapes, lambda xy: positions_at(self.origin, xy)[:, ::-1])

    def area(self, shape: shapely.Geometry) -> float:
        """In square metres on the ground."""
        if shape.is_empty:
            return 0.0
        west = shape.bounds[0]
        true = shapely.transform(
            shape, lambda xy: np.c_[(xy[:, 0] - west) * self._shrink(xy[:, 1]), xy[:, 1]]
        )
        return float(true.area)

    def length(self, lines: shapely.Geometry) -> float:
        """In metres on the ground."""
        points, line = shapely.get_coordinates(shapely.get_parts(lines), return_index=True)
        east, north = np.diff(points, axis=0).T
        return float(np.hypot(east * self._shrink(points[1:, 1]), north)[np.diff(line) == 0].sum())

    def _shrink(self, north: Floats) -> Floats:
        latitudes = positions_at(self.origin, np.c_[0 * north, north])[:, 0]
        return np.asarray(np.cos(np.radians(latitudes)) / math.cos(math.radians(self.origin[0])))


def polygonal(shapes: Any) -> Any:
    """Valid, and without the lines that rings collapse to."""
    return shapely.make_valid(shapes, method="structure", keep_collapsed=False)


def united(shapes: Any) -> shapely.Geometry:
    """The union of the polygons among these shapes."""
    parts = shapely.get_parts(shapely.get_parts(shapes))
    return shapely.union_all(parts[shapely.get_dimensions(parts) == 2]) or shapely.Polygon()
