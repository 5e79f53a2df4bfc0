"""Coordinate systems other than WGS 84's degrees."""

from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from dossel.geo.coordinates import Floats, wrapped

if TYPE_CHECKING:
    from pyproj import Transformer


@dataclass(frozen=True)
class Utm:
    """On WGS 84, which differs from SIRGAS 2000 by well under a metre."""

    zone: int
    south: bool
    easting: float
    northing: float

    def __str__(self) -> str:
        # A bare S would also be a band of latitude, and that one lies in the north.
        zone = f"UTM zone {self.zone} {'South' if self.south else 'North'}"
        return f"{self.easting:.0f} m E, {self.northing:.0f} m N, {zone}, WGS 84"


def utm(latitude: float, longitude: float) -> Utm:
    zone, south = int((longitude + 180) // 6) % 60 + 1, latitude < 0
    x, y = to_wgs84(_utm_code(zone, south), longitude, latitude, inverse=True)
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


def _utm_code(zone: int, south: bool) -> str:
    return f"EPSG:{(32700 if south else 32600) + zone}"


@lru_cache(maxsize=16)
def _transformer(crs: str) -> Transformer | None:
    from pyproj import Transformer
    from pyproj.exceptions import ProjError

    try:
        return Transformer.from_crs(crs, "EPSG:4326", always_xy=True)
    except ProjError:
        return None
