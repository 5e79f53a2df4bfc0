"""`dossel segment`."""

from pathlib import Path
from typing import Annotated

import typer

import dossel
from dossel.cli.options import Crs, Fast, Inputs, Jobs, ModelFile, Overwrite, Resolution, Scheduler
from dossel.cli.terminal import terminal


def command(
    inputs: Inputs,
    output: Annotated[Path, typer.Option("--output", "-o", help="The folder for the maps.")],
    model: ModelFile = None,
    fast: Fast = False,
    jobs: Jobs = None,
    palette: Annotated[
        str,
        typer.Option(metavar="default|paper", help="paper: black water, grey forest, white other."),
    ] = "default",
    resolution: Resolution = None,
    crs: Crs = None,
    every: Annotated[float, typer.Option(help="Seconds between a video's frames.")] = 2.0,
    confidence: Annotated[
        bool, typer.Option("--confidence", help="Also write how sure each pixel's class is.")
    ] = False,
    polygons: Annotated[
        bool, typer.Option("--polygons", help="Also write each map as a GeoPackage, and areas.csv.")
    ] = False,
    areas: Annotated[
        bool, typer.Option("--areas", help="Also write areas.csv: hectares by class.")
    ] = False,
    scheduler: Scheduler = None,
    overwrite: Overwrite = False,
) -> None:
    """Write a class map for each frame: a palette PNG, or a GeoTIFF for a GeoTIFF.

    Run the same command again to go on where it stopped.
    """
    with terminal(resumes=True) as progress:
        done = dossel.segment(
            inputs,
            output,
            model=model,
            fast=fast,
            jobs=jobs,
            palette=palette,
            resolution=resolution,
            crs=crs,
            every=every,
            confidence=confidence,
            polygons=polygons,
            areas=areas,
            scheduler=scheduler,
            overwrite=overwrite,
            progress=progress,
        )
    if done.failed:
        raise typer.Exit(1)
