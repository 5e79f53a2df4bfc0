"""Hand a run's sightings to the field crew."""

import logging
from pathlib import Path

from dossel.errors import InputError, OutputError
from dossel.files import StrPath, refuse_existing
from dossel.reports.export import check_format, write_export
from dossel.reports.export_coverage import write_coverage
from dossel.reports.export_findings import write_findings
from dossel.store.run import Run

LAYERS = ("sightings", "findings", "coverage")


def export(
    run: StrPath,
    output: StrPath,
    *,
    confirmed: bool = False,
    geometry: str = "point",
    layer: str = "sightings",
    overwrite: bool = False,
) -> list[Path]:
    """Write one entry for each sighting that is to review or confirmed, and return the files.

    The extension of `output` picks the format: .gpx, .kml, .kmz, .geojson, .gpkg or .csv. There
    is more than one file only for GPX past 1,000 points. With `confirmed`, only the confirmed
    go out. GeoJSON and GeoPackage can hold each "outline", "line" or "footprint" as their
    `geometry`. The `layer` "findings" has an entry for each finding in each frame instead,
    and "coverage" for each polygon of ground that was examined, hidden or missed. A .zip is the
    dossier of the confirmed sightings.
    """
    path, notices = Path(output), logging.getLogger("dossel")
    needs_places = check_format(path, geometry) != ".csv"
    if layer not in LAYERS:
        raise InputError(f"--layer must be one of {', '.join(LAYERS)}, not {layer!r}.")
    if layer != "sightings" and path.suffix.lower() == ".zip":
        raise InputError("A .zip is the dossier, which takes no --layer.")
    with Run.open(run) as opened:
        if path.resolve() == (opened.folder / "frames.csv").resolve():
            raise OutputError(f"{path} is the run's own table. Choose another name.")
        if "unfinished" in opened.notices:
            notices.warning("This survey is unfinished. Run it again to examine the rest.")
        if path.suffix.lower() == ".zip":
            from dossel.reports.dossier import write_dossier

            refuse_existing(path, overwrite)
            notices.info("Dossier written to %s: %d confirmed.", path, write_dossier(opened, path))
            return [path]
        if layer == "coverage":
            written = write_coverage(opened, path, overwrite)
            notices.info("Polygons of coverage written to %s: %d.", path, written)
            return [path]
        if layer == "findings":
            written = write_findings(opened, path, confirmed, geometry, overwrite)
            notices.info("Findings written to %s: %d.", path, written)
            return [path]
        sightings = [
            s for s in opened.sightings() if s.confirmed or (s.to_review and not confirmed)
        ]
        unplaced = sum(not sighting.place for sighting in sightings) if needs_places else 0
        if sightings and unplaced == len(sightings):
            raise InputError(
                "No sighting has a position, as their frames have no GPS tags. "
                "Survey again with --log, or export to .csv."
            )
        paths = write_export(opened, path, confirmed, geometry=geometry, overwrite=overwrite)
    if confirmed and not sightings:
        notices.warning("Nothing is confirmed yet: review the run with `dossel open %s`.", run)
    if unplaced:
        notices.warning("Left out for lack of a position: %d. A .csv export has them.", unplaced)
    notices.info(
        "Sightings written to %s: %d.", ", ".join(map(str, paths)), len(sightings) - unplaced
    )
    return paths
