"""Shapes that cross longitude 180, as RFC 7946 (3.1.9) wants them."""

import numpy as np
import shapely
from shapely.affinity import translate


def cut_at_antimeridian(shape: shapely.Geometry) -> shapely.Geometry:
    """A shape in (longitude, latitude), under 180 degrees wide, as parts that do not cross.

    Longitudes may jump from 180 to -180, or run past them. Outer rings end counter-clockwise.
    """
    west, _, east, _ = shape.bounds
    if east - west > 180 or west < -180 or east > 180:
        whole = shapely.transform(shape, lambda xy: np.column_stack([xy[:, 0] % 360, xy[:, 1]]))
        whole = shapely.make_valid(whole)
        halves = (
            translate(whole.intersection(shapely.box(start, -90, start + 180, 90)), -2 * start)
            for start in (0, 180)
        )
        parts = shapely.get_parts(list(halves))
        kept = (shapely.get_dimensions(parts) == shapely.get_dimensions(shape)) & ~shapely.is_empty(
            parts
        )
        shape = shapely.union_all(parts[kept])
    return shapely.orient_polygons(shape)
