"""Write a run's sightings for GPS units, Google Earth, GIS and spreadsheets."""

import json
import math
from collections.abc import Mapping, Sequence
from itertools import count
from pathlib import Path
from typing import Any

import shapely

from dossel.errors import InputError, OutputError
from dossel.files import refuse_existing, write_file
from dossel.geo.antimeridian import cut_at_antimeridian
from dossel.reports.export_entries import COLUMNS, Entry, list_entries
from dossel.reports.export_track import gpx_tracks, utc
from dossel.sightings.records import Sighting
from dossel.store.run import Run
from dossel.tables import table_text

GPX_POINTS = 1000
"""As many waypoints as a small GPS unit holds."""
SUFFIXES = (".gpx", ".kml", ".kmz", ".geojson", ".json", ".gpkg", ".csv", ".zip")

GEOMETRIES = ("point", "outline", "line", "footprint")


def check_format(path: Path, geometry: str) -> str:
    """The extension of `path` in lower case, if an export can be written to it."""
    suffix = path.suffix.lower()
    if suffix not in SUFFIXES:
        raise InputError(f"The name {path.name!r} must end in one of {', '.join(SUFFIXES)}.")
    if geometry not in GEOMETRIES:
        raise InputError(f"--geometry must be point, outline, line or footprint, not {geometry!r}.")
    if geometry != "point" and suffix not in (".geojson", ".json", ".gpkg"):
        raise InputError(f"--geometry {geometry} needs a .geojson or .gpkg file.")
    return suffix


def write_export(
    run: Run,
    path: Path,
    confirmed: bool = False,
    *,
    geometry: str = "point",
    overwrite: bool = True,
) -> list[Path]:
    """Write the format that the extension names. Only CSV holds sightings with no position."""
    suffix, listed = check_format(path, geometry), list_entries(run, confirmed)
    placed = [(entry, sighting) for entry, sighting in listed if sighting.place]
    entries = [entry for entry, _ in placed]
    refuse_existing(path, overwrite)
    if suffix == ".gpx":
        return _write_gpx(path, entries, gpx_tracks(run), overwrite)
    if suffix == ".csv":
        write_table(path, "sightings", COLUMNS, [entry.values() for entry, _ in listed], [])
    elif suffix in (".kml", ".kmz"):
        from dossel.reports.export_kml import kml_file

        write_file(path, kml_file(run, placed, zipped=suffix == ".kmz"))
    else:
        shapes = [shape_of(entry, sighting, geometry) for entry, sighting in placed]
        write_table(path, "sightings", COLUMNS, [entry.values() for entry in entries], shapes)
    return [path]


def write_table(
    path: Path,
    layer: str,
    columns: Mapping[str, type],
    rows: Sequence[Mapping[str, Any]],
    shapes: Sequence[shapely.Geometry | None],
) -> None:
    """As CSV, or with `shapes` in longitude and latitude as a GeoPackage or GeoJSON."""
    suffix = path.suffix.lower()
    if suffix == ".csv":
        # Excel's byte-order mark spoils the first heading for a program that reads plain UTF-8.
        lines = ([at, *(row[name] for name in columns)] for at, row in enumerate(rows, start=1))
        return write_file(path, table_text(("entry", *columns), lines, excel=True))
    shapes = [shape and cut_at_antimeridian(shape) for shape in shapes]
    if suffix == ".gpkg":
        import numpy as np

        from dossel.surveying.map_polygons import geopackage

        arrays: dict[str, Any] = {
            name: np.array([r[name] for r in rows], kind) for name, kind in columns.items()
        }
        return write_file(path, geopackage(layer, shapes, arrays, "EPSG:4326"))
    features = [
        {"type": "Feature", "geometry": shape and shape.__geo_interface__, "properties": row}
        for row, shape in zip(rows, shapes, strict=True)
    ]
    collection = {"type": "FeatureCollection", "features": features}
    return write_file(path, json.dumps(collection, ensure_ascii=False) + "\n")


def shape_of(entry: Entry, sighting: Sighting, geometry: str) -> shapely.Geometry:
    """The point, wherever no other shape is asked for or known."""
    ground, shape = sighting.frame.ground, None
    if ground and geometry == "footprint":
        seen = shapely.box(*sighting.window) & shapely.Polygon(ground.border)
        corners = ground.outline(shapely.get_coordinates(seen))
        shape = shapely.Polygon([corner[::-1] for corner in corners or ()])
    elif geometry in ("outline", "line"):
        shape = (geometry == "line" and sighting.line) or sighting.outline
    return shape or shapely.Point(entry.longitude, entry.latitude)


def _write_gpx(path: Path, entries: list[Entry], tracks: list[Any], overwrite: bool) -> list[Path]:
    """The best go in `path`, and the rest in name-2.gpx, name-3.gpx and so on."""
    from gpxpy.gpx import GPX

    later = (path.with_stem(f"{path.stem}-{number}") for number in count(2))
    starts = range(0, len(entries) or 1, GPX_POINTS)
    paths = [path, *(next(later) for _ in starts[1:])]
    for number, part in enumerate(paths[1:], start=2):
        if part.exists() and not _is_part(part, number):
            raise OutputError(f"{part} is in the way of this export's part {number}. Move it.")
        refuse_existing(part, overwrite)
    for number, (part, start) in enumerate(zip(paths, starts, strict=True), start=1):
        document = GPX()
        document.creator, document.name = "Dossel", _part_name(number)
        document.waypoints = [_waypoint(entry) for entry in entries[start : start + GPX_POINTS]]
        document.tracks = tracks if number == 1 else []
        write_file(part, document.to_xml(version="1.1"))
    # Left from a longer export, they would send a crew to things since dismissed.
    for number, part in enumerate(later, start=len(paths) + 1):
        if not (overwrite and _is_part(part, number)):
            break
        part.unlink()
    return paths


def _part_name(number: int) -> str:
    return f"Dossel sightings, part {number}"


def _is_part(path: Path, number: int) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return f"<name>{_part_name(number)}</name>".encode() in file.read(1000)


def _waypoint(entry: Entry) -> Any:
    from gpxpy.gpx import GPXWaypoint

    known = entry.known()
    waypoint = GPXWaypoint(
        entry.latitude,
        entry.longitude,
        time=utc(entry.capture_time),
        name=known["name"],
        comment=_comment(entry, known),
        description="\n".join(f"{name}: {value}" for name, value in known.items()),
        symbol="Flag, Red" if entry.verdict else "Flag, Blue",
        type=known.get("verdict_kind") or known.get("kind"),
    )
    waypoint.source = known["source_file"]
    return waypoint


def _comment(entry: Entry, known: Mapping[str, str]) -> str:
    """All that a Garmin shows, so it is short: "3 x building, 40x22m, 2024-07-18, +-12m, new"."""
    kind, size = (known.get("verdict_kind") or known.get("kind") or "frame")[:24], None
    if entry.area_m2 and entry.kind == "road":
        size = f"{entry.length_m:.0f}m long"
    elif entry.area_m2 and entry.area_m2 >= 1000:
        size = f"{entry.area_m2 / 10_000:.1f}ha"
    elif entry.area_m2:
        size = f"{entry.length_m:.0f}x{entry.width_m:.0f}m"
    parts = (
        f"{entry.count} x {kind}" if entry.count > 1 else kind,
        size,
        entry.capture_time and entry.capture_time[:10],
        entry.uncertainty_m and f"+-{math.ceil(entry.uncertainty_m)}m",
        entry.name.endswith(" ~") and "camera's position",
        entry.change,
    )
    return ", ".join(part for part in parts if isinstance(part, str))
