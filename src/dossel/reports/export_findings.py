"""The findings layer: each notable finding in each frame, with or without a position."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import shapely

from dossel.errors import InputError
from dossel.files import refuse_existing
from dossel.reports.export import write_table
from dossel.reports.export_entries import printable
from dossel.sightings.records import Observation, Sighting
from dossel.store.run import Run

_TEXTS = ("path", "sighting", "kind")
_NUMBERS = ("score", "left", "top", "right", "bottom", "latitude", "longitude", "uncertainty_m")
COLUMNS: dict[str, type] = {
    **dict.fromkeys(_TEXTS, object),
    **dict.fromkeys((*_NUMBERS, "length_m", "width_m", "area_m2"), float),
    **dict.fromkeys(("position_basis", "reason", "verdict"), object),
}


def write_findings(run: Run, path: Path, confirmed: bool, geometry: str, overwrite: bool) -> int:
    """Returns their number. One with no position has an empty geometry."""
    if path.suffix.lower() in (".gpx", ".kml", ".kmz") or geometry == "footprint":
        raise InputError(
            "Findings go out as points, outlines or lines, in .csv, .geojson or .gpkg."
        )
    refuse_existing(path, overwrite)
    rows, shapes = [], []
    for seen, sighting in _notable(run):
        if sighting.confirmed or not confirmed:
            rows.append(row := _row(seen, sighting))
            shapes.append(_shape(seen, row, geometry))
    write_table(path, "findings", COLUMNS, rows, shapes)
    return len(rows)


def _notable(run: Run) -> Iterator[tuple[Observation, Sighting]]:
    sightings = {sighting.id: sighting for sighting in run.sightings()}
    for frame in run.flight():
        if not all(view.quiet for view in run.views(frame)):
            for seen in run.observations(frame):
                if seen.notable and seen.origin == "found":
                    yield seen, sightings[seen.sighting or 0]


def _row(seen: Observation, sighting: Sighting) -> dict[str, Any]:
    finding, ground = seen.finding, seen.frame.ground
    row: dict[str, Any] = dict.fromkeys(COLUMNS)
    row |= {"path": seen.frame.name, "sighting": sighting.key, "kind": finding.kind}
    row |= {"score": round(finding.score, 4), "reason": finding.reason}
    row |= dict(zip(_NUMBERS[1:5], np.round(finding.box, 1).tolist(), strict=True))
    row["verdict"] = sighting.verdict and sighting.verdict.word
    if ground and (place := ground.locate(*finding.centre)):
        row |= {"latitude": round(place.latitude, 7), "longitude": round(place.longitude, 7)}
        row["uncertainty_m"] = place.uncertainty_m and round(place.uncertainty_m, 1)
        row["position_basis"] = place.explanation
    if ground and (scale := ground.resolution_at(*finding.centre)):
        row["length_m"] = round(finding.length * scale, 1)
        row["width_m"] = round(finding.width * scale, 1)
        row["area_m2"] = round(finding.area * scale**2, 1)
    return printable(row)


def _shape(seen: Observation, row: dict[str, Any], geometry: str) -> shapely.Geometry | None:
    ground, finding = seen.frame.ground, seen.finding
    if ground and geometry != "point":
        shape = (geometry == "line" and finding.line) or finding.outline
        positions = ground.positions(shapely.get_coordinates(shape))
        if not np.isnan(positions).any():
            return shapely.set_coordinates(shape, positions[:, ::-1])
    return None if row["latitude"] is None else shapely.Point(row["longitude"], row["latitude"])
