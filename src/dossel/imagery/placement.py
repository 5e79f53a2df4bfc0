"""Where a raster lies: by its own tags, its control points, or the files beside it."""

import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from dossel.errors import InputError
from dossel.geo.crs import known_crs
from dossel.tables import read_text

MAX_MISFIT = 3.0
"""Pixels by which a control point may miss the even grid that fits them best."""


@dataclass(frozen=True)
class Placement:
    transform: Any = None
    crs: Any = None
    unplaced: str | None = None
    """Why there is no position, if there is none."""


def world_file(path: Path) -> str | None:
    """`a.jgw`, `a.jpgw` or `a.wld` for `a.jpg`."""
    kind = path.suffix[1:].lower()
    return _beside(path, f"{kind[:1]}{kind[-1:]}w", f"{kind}w", "wld", f"{path.suffix[1:]}.wld")


def _beside(path: Path, *suffixes: str) -> str | None:
    stem = os.fspath(path).removesuffix(path.suffix)
    names = (f"{stem}.{cased}" for suffix in suffixes for cased in (suffix, suffix.upper()))
    # The cheapest test, as every photo pays for it; nor does it raise for too long a name.
    return next((name for name in names if os.access(name, os.F_OK)), None)


def has_sidecar(path: Path) -> bool:
    return bool(world_file(path)) or os.access(f"{path}.aux.xml", os.F_OK)


def is_georeferenced(dataset: Any) -> bool:
    return not dataset.transform.is_identity or bool(dataset.gcps[0] or dataset.rpcs)


def read_placement(path: Path, dataset: Any, crs: str | None = None) -> Placement:
    """`crs` serves a file that names no coordinate system."""
    from rasterio.crs import CRS

    transform, system = dataset.transform, dataset.crs
    if transform.is_identity and (world := world_file(path)):  # one that GDAL passed over
        if (transform := _read_world(Path(world))) is None:
            return Placement(unplaced="Its world file does not hold six numbers.")
    elif transform.is_identity:
        points, system = dataset.gcps
        if not points:
            why = "must be orthorectified first" if dataset.rpcs else "has no map coordinates"
            return Placement(unplaced=f"It {why}.")
        if (transform := _fit(points)) is None:
            return Placement(
                unplaced="Its control points fit no even grid. Warp it first, as with gdalwarp."
            )
    if not system and (definition := _beside(path, "prj")):
        with suppress(InputError):
            system = CRS.from_user_input(known_crs(read_text(Path(definition))))
    if system and (system.is_projected or system.is_geographic):
        return Placement(transform, system)
    if crs is None:
        return Placement(transform, None, "It names no usable coordinate system. Pass --crs.")
    return Placement(transform, CRS.from_user_input(known_crs(crs)))


def _read_world(path: Path) -> Any:
    """A world file gives the middle of the first pixel, and a transform its corner."""
    from rasterio import Affine

    with suppress(InputError, ValueError):
        a, d, b, e, x, y = map(float, read_text(path).replace(",", ".").split()[:6])
        if abs(a * e - b * d) > 0:
            return Affine(a, b, x - (a + b) / 2, d, e, y - (d + e) / 2)
    return None


def _fit(points: list[Any]) -> Any:
    """The transform of least squares, or None if the points lie in a line or far off it."""
    from rasterio import Affine

    pixels = np.array([(point.col, point.row, 1) for point in points], float)
    places = np.array([(point.x, point.y) for point in points], float)
    solution, _, rank, _ = np.linalg.lstsq(pixels, places)
    if rank < 3 or not np.linalg.det(solution[:2]):
        return None
    misses = (pixels @ solution - places) @ np.linalg.inv(solution[:2])
    return Affine(*solution.T.ravel().tolist()) if np.hypot(*misses.T).max() <= MAX_MISFIT else None
