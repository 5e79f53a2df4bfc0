"""`dossel export`."""

from pathlib import Path
from typing import Annotated

import typer

import dossel
from dossel.cli.options import Overwrite
from dossel.cli.terminal import terminal


def command(
    run: Annotated[Path, typer.Argument(metavar="RUN", help="A folder from `dossel survey`.")],
    output: Annotated[
        Path,
        typer.Option(
            "--output",
            "-o",
            help="A .gpx, .kml, .kmz, .geojson, .gpkg or .csv; or .zip, the dossier.",
        ),
    ],
    confirmed: Annotated[
        bool, typer.Option("--confirmed", help="Leave out what is still to review.")
    ] = False,
    geometry: Annotated[
        str,
        typer.Option(
            metavar="point|outline|line|footprint", help="What GeoJSON and GeoPackage hold."
        ),
    ] = "point",
    layer: Annotated[
        str,
        typer.Option(
            metavar="sightings|findings|coverage",
            help="findings: each thing in each frame. coverage: the ground seen and not.",
        ),
    ] = "sightings",
    overwrite: Overwrite = False,
) -> None:
    """Write a run's sightings for a GPS, Google Earth, a GIS or a spreadsheet, or as a dossier.

    Each entry carries its evidence: source file, SHA-256, time, model, uncertainty and verdict.
    """
    with terminal():
        dossel.export(
            run, output, confirmed=confirmed, geometry=geometry, layer=layer, overwrite=overwrite
        )
