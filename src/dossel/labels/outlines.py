"""Named boundaries and known things, from any vector file that labels can be read from."""

import logging
import re
from pathlib import Path
from typing import NamedTuple

import numpy as np
import shapely

from dossel.errors import InputError
from dossel.geo.antimeridian import cut_at_antimeridian
from dossel.geo.crs import known_crs, to_wgs84
from dossel.geo.flat import polygonal
from dossel.imagery.formats import reading_file
from dossel.tables import plain

# In order of preference. Brazil's registers have nome_uc, terrai_nom and the like.
_NAME_FIELDS = ("^(name|nome|nombre|title|titulo|label)$", "^(nome?|name)|(nome?|name)$")
_STRAIGHT_UNITS = 1000  # of a projected system, along which an edge is as straight in degrees


class Named(NamedTuple):
    name: str
    shape: shapely.Geometry


def read_outlines(path: Path, crs: str | None = None, *, areas: bool = False) -> list[Named]:
    """In longitude and latitude. `crs` is for a file that names none.

    With `areas`, only polygons are taken, and lines that close.
    """
    from dossel.labels.vectors import is_untitled, read_features

    found, left_out = list[Named](), 0
    with reading_file(path):
        for layer, own_crs, shapes, fields in read_features(path):
            names = _names(fields) or [""] * len(shapes)
            placed = _in_degrees(shapes, own_crs or crs)
            for name, shape in zip(names, placed, strict=True):
                parts = list(shapely.get_parts(shapely.get_parts(shape)))
                parts = [_enclosed(part) if areas else part for part in parts]
                parts = [cut_at_antimeridian(polygonal(part)) for part in parts if part]
                name = name if name and not is_untitled(name) else layer or path.stem
                found += [Named(name, part) for part in parts if part]
                left_out += not any(parts)
        wanted = "polygon or closed line" if areas else "shape"
        if not found:
            raise InputError(f"it holds no {wanted}")
    if left_out:
        logging.getLogger("dossel").warning(
            "Features of %s that have no %s, and are left out: %d.", path.name, wanted, left_out
        )
    return found


def _names(fields: dict[str, list[str]]) -> list[str] | None:
    """The field that is called a name; or else the most varied one of words; or else any."""
    filled = {field: values for field, values in fields.items() if any(values)}
    for pattern in _NAME_FIELDS:
        for field, values in filled.items():
            if re.search(pattern, plain(field)):
                return values
    worded = [values for values in filled.values() if any(map(str.isalpha, "".join(values)))]
    return max(worded, key=lambda values: len(set(values)), default=None)


def _enclosed(part: shapely.Geometry) -> shapely.Geometry | None:
    """People walk a boundary with a GPS unit, or draw it in Google Earth as a path."""
    points = shapely.get_coordinates(part)
    if part.geom_type != "LineString":
        return part if part.geom_type == "Polygon" else None
    closes = len(points) > 3 and np.hypot(*(points[0] - points[-1])) <= 0.02 * part.length
    return shapely.Polygon(points) if closes else None


def _in_degrees(shapes: np.ndarray, crs: str | None) -> np.ndarray:
    points = shapely.get_coordinates(shapes)
    system = crs or "EPSG:4326"
    if np.isnan(to_wgs84(system, *points.T)).any():
        x, y = points[0]
        if crs is None:
            raise InputError(
                f"it names no coordinate system, and {x:.8g}, {y:.8g} are not degrees. A Shapefile"
                " needs its .prj; or pass --crs"
            )
        raise InputError(
            f"its coordinates, such as {x:.8g}, {y:.8g}, are not places in {known_crs(crs).name},"
            " the system that it is read in. Save it again with its true one"
        )
    if known_crs(system).is_projected:
        shapes = shapely.segmentize(shapes, _STRAIGHT_UNITS)
    return np.asarray(shapely.transform(shapes, lambda xy: np.stack(to_wgs84(system, *xy.T), 1)))
