"""The coverage layer: what a flight examined, and what it did not see."""

from pathlib import Path

import shapely

from dossel.errors import InputError
from dossel.files import refuse_existing
from dossel.geo.flat import united
from dossel.reports.export import write_table
from dossel.store.run import Run

COLUMNS = {"state": object, "area_m2": float, "latitude": float, "longitude": float}


def write_coverage(run: Run, path: Path, overwrite: bool) -> int:
    """An entry for each polygon that was examined, hidden or missed. Returns their number."""
    if path.suffix.lower() not in (".geojson", ".json", ".gpkg", ".csv"):
        raise InputError("Coverage goes out as .geojson, .gpkg or .csv.")
    if not ((coverage := run.covered()) and len(coverage.views)):
        raise InputError(
            "No frame of this run has a footprint: that needs its position, height, heading and"
            " focal length. Survey again with --log or --height."
        )
    refuse_existing(path, overwrite)
    flat = coverage.flat
    missed = coverage.missed(united([area.shape for area in run.boundaries.on(flat)]))
    states = {"examined": coverage.examined, "hidden": coverage.hidden, "missed": missed}
    rows, shapes = [], []
    for state, ground in states.items():
        for part in shapely.get_parts(ground):
            if area := round(flat.area(part), 1):
                shapes.append(flat.in_degrees(part))
                inside = shapely.get_coordinates(flat.in_degrees(part.point_on_surface()))[0]
                values = state, area, *inside[::-1].round(7).tolist()
                rows.append(dict(zip(COLUMNS, values, strict=True)))
    write_table(path, "coverage", COLUMNS, rows, shapes)
    return len(rows)
