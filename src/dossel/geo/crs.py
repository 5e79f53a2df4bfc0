"""Coordinate systems other than WGS 84's degrees."""

import math
import re
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from dossel.errors import InputError
from dossel.geo.coordinates import Floats, wrapped
from dossel.tables import plain, read_text

if TYPE_CHECKING:
    from pyproj import CRS, Transformer

_DATUMS = {"wgs84": "EPSG:4326", "sirgas2000": "EPSG:4674", "sad69": "EPSG:4618"}
_ZONE = re.compile(
    r"(?:WGS[ -]?84|(SIRGAS ?2000))?[ /,-]*(?:UTM)? *(?:zon[ea]|fuso)? *"
    r"(0?[1-9]|[1-5]\d|60) ?([C-X])(?:outh|ort[he]|u[lr])?",
    re.I,
)


@dataclass(frozen=True)
class Utm:
    """On WGS 84, which differs from SIRGAS 2000 by well under a metre."""

    zone: int
    south: bool
    easting: float
    northing: float

    @property
    def crs(self) -> str:
        return f"EPSG:{(32700 if self.south else 32600) + self.zone}"

    def __str__(self) -> str:
        # A bare S would also be a band of latitude, and that one lies in the north.
        zone = f"UTM zone {self.zone} {'South' if self.south else 'North'}"
        return f"{self.easting:.0f} m E, {self.northing:.0f} m N, {zone}, WGS 84"


@lru_cache(maxsize=16)
def known_crs(text: str) -> CRS:
    """An EPSG code, a name, a PROJ string, WKT, a .prj file, or a UTM zone and its hemisphere."""
    from pyproj import CRS
    from pyproj.exceptions import ProjError

    name = re.sub(r"(?i)^EPSG[ :_-]*", "EPSG:", text.strip())
    name = _DATUMS.get(plain(name[:99]), name)
    if name.lower().endswith(".prj"):
        name = read_text(Path(name))
    elif zone := _ZONE.fullmatch(name):
        # Bands up to M are southern. S is a northern band too, but everyone means south by it.
        side = "S" if zone[3].upper() < "N" or zone[3] in "Ss" else "N"
        name = f"{'SIRGAS 2000' if zone[1] else 'WGS 84'} / UTM zone {int(zone[2])}{side}"
    try:
        system = CRS.from_user_input(name).to_2d()
        if system.is_projected or system.is_geographic:
            return system
    except ProjError, ValueError:
        pass
    raise InputError(
        f"The coordinate system {text[:80]!r} is not known, or is not tied to the Earth."
        " Give an EPSG code, such as EPSG:31980."
    )


def misfit(
    crs: str, x: float, y: float, latitude: float, longitude: float, margin: float = 1
) -> str | None:
    """Why x and y cannot be in `crs`, which puts them here. `margin` is degrees past its area."""
    system = known_crs(crs)
    local = not (system.utm_zone or system.area_of_use)  # a site's own grid may start in it
    if system.is_projected and not local and abs(x) <= 180 and abs(y) <= 90:
        return f"looks like degrees, but {system.name} is projected."
    if math.isnan(latitude):
        return f"is not a place in {system.name}."
    west, south, east, north = system.area_of_use.bounds if system.area_of_use else (0, -90, 0, 90)
    inside = (longitude - west + margin) % 360 <= ((east - west) % 360 or 360) + 2 * margin
    if system.utm_zone:  # often carried over the equator; the wrong hemisphere lands near a pole
        south, north, margin = -60, 80, 0
    if inside and south - margin <= latitude <= north + margin:
        return None
    return f"would be at {latitude:.2f}, {longitude:.2f}, outside the area of {system.name}."


def utm(latitude: float, longitude: float) -> Utm:
    zone, south = int((longitude + 180) // 6) % 60 + 1, latitude < 0
    x, y = to_wgs84(Utm(zone, south, 0, 0).crs, longitude, latitude, inverse=True)
    return Utm(zone, south, float(x), float(y))


def to_wgs84(
    crs: str, x: ArrayLike, y: ArrayLike, *, inverse: bool = False
) -> tuple[Floats, Floats]:
    """Longitudes and latitudes, or the `inverse`. NaN for what is no place on Earth."""
    if (transformer := _transformer(crs)) is None:
        return np.full(np.shape(x), np.nan), np.full(np.shape(y), np.nan)
    found = np.array(transformer.transform(x, y, direction="INVERSE" if inverse else "FORWARD"))
    real = np.isfinite(found).all(0) if inverse else (abs(found[0]) <= 360) & (abs(found[1]) <= 90)
    first, second = np.where(real, found, np.nan)
    return first if inverse else wrapped(first), second


@lru_cache(maxsize=16)
def _transformer(crs: str) -> Transformer | None:
    from pyproj import Transformer
    from pyproj.exceptions import ProjError

    try:
        return Transformer.from_crs(known_crs(crs), "EPSG:4326", always_xy=True)
    except ProjError, InputError:
        return None
