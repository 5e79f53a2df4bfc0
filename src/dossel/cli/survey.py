"""`dossel survey`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import dossel
from dossel.cli.options import Crs, Fast, Jobs, ModelFile, Overwrite, Resolution, Scheduler
from dossel.cli.terminal import printable, terminal

if TYPE_CHECKING:
    from dossel.workflows.survey import Surveyed

_PLACES = "Positions and scale"
_LISTED = 10


def command(
    output: Annotated[Path, typer.Option("--output", "-o", metavar="RUN", help="The run folder.")],
    inputs: Annotated[
        list[Path] | None,
        typer.Argument(
            metavar="INPUT...",
            help="Photos, mosaics, videos, or folders to search. None: write RUN's files again.",
        ),
    ] = None,
    model: ModelFile = None,
    top: Annotated[
        int | None, typer.Option(min=1, help="Sightings that the report shows. Default: 36.")
    ] = None,
    fast: Fast = False,
    look: Annotated[
        str | None,
        typer.Option(
            metavar="N|all",
            help="Frames to give the second look. Default: 100 or 3%; more if many are doubtful.",
        ),
    ] = None,
    verdicts: Annotated[
        Path | None,
        typer.Option(metavar="CSV", help="Rows of path,verdict to store and rank with."),
    ] = None,
    since: Annotated[
        Path | None,
        typer.Option(
            metavar="RUN", help="An earlier run of the same ground: say what is new since then."
        ),
    ] = None,
    area: Annotated[
        list[Path] | None,
        typer.Option(
            metavar="FILE", help="Named boundaries, to total by: GeoJSON, KML, Shapefile and so on."
        ),
    ] = None,
    known: Annotated[
        list[Path] | None,
        typer.Option(metavar="FILE", help="Lawful roads and settlements, which are reviewed last."),
    ] = None,
    watch: Annotated[
        list[str] | None,
        typer.Option(
            metavar="CLASS",
            help="A class to look for; repeat for more. Default: all but vegetation and water.",
        ),
    ] = None,
    maps: Annotated[
        bool, typer.Option("--maps", help="Also write each frame's class map, in RUN/maps.")
    ] = False,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    overwrite: Overwrite = False,
    resolution: Resolution = None,
    height: Annotated[
        float | None,
        typer.Option(
            metavar="METRES",
            help="The camera's height above the ground in the frames. Default: from its tags.",
            rich_help_panel=_PLACES,
        ),
    ] = None,
    log: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            help="Positions from a CSV or text table, geo.txt, .MRK, .pos or GPX.",
            rich_help_panel=_PLACES,
        ),
    ] = None,
    clock_offset: Annotated[
        str | None,
        typer.Option(
            metavar="H:MM",
            help="For a GPX track: the camera's clock minus UTC, such as -4:00 or 0:00:12.",
            rich_help_panel=_PLACES,
        ),
    ] = None,
    crs: Crs = None,
    every: Annotated[
        float | None,
        typer.Option(metavar="SECONDS", help="The time between a video's frames. Default: 2."),
    ] = None,
) -> None:
    """Examine every frame of a flight, rank what people made, and write a report.

    Run the same command again to go on where it stopped, or to add new frames.
    """
    with terminal(resumes=True) as progress:
        done = dossel.survey(
            inputs or [],
            output,
            model=model,
            top=top,
            fast=fast,
            look=look,
            verdicts=verdicts,
            since=since,
            area=area or (),
            known=known or (),
            jobs=jobs,
            maps=maps,
            watch=[name for names in watch or () for name in names.split(",")],
            resolution=resolution,
            height=height,
            log=log,
            clock_offset=clock_offset,
            crs=crs,
            every=every,
            scheduler=scheduler,
            overwrite=overwrite,
            progress=progress,
        )
    summarise(done)


def summarise(done: Surveyed) -> None:
    """Print what a survey found, and end with status 1 if any frame failed."""
    counts = done.counts
    lines = [f"Examined {counts.examined:,} of {_many(counts.frames, 'frame')}."]
    if counts.not_examined:
        pending = f", {counts.pending:,} not yet reached" if counts.pending else ""
        lines.append(
            f"Not examined: {counts.obscured:,} obscured, {counts.failed:,} failed{pending}."
        )
    lines += [f"  {name}: {cause}" for name, cause in list(done.failed.items())[:_LISTED]]
    if counts.failed > _LISTED:
        lines.append(f"  ... and {counts.failed - _LISTED:,} more, listed in frames.csv.")
    if counts.partly_hidden:
        lines.append(f"Partly hidden: {_many(counts.partly_hidden, 'frame')}, as frames.csv says.")
    if counts.looked:
        lines.append(f"{counts.looked:,} of {_many(counts.frames, 'frame')} had the second look.")
    if done.changes:
        changes = ", ".join(f"{count:,} {change}" for change, count in done.changes.items())
        lead = "Since the earlier flight" if "new" in done.changes else "Inside the known outlines"
        lines.append(f"{lead}: {changes}.")
    if counts.to_review:
        best = ", ".join(done.to_review[:3])
        lines.append(f"{_many(counts.to_review, 'sighting')} to review, starting with {best}.")
    else:
        lines.append("Nothing to review in the frames examined.")
    if counts.sunk:
        lines.append(f"{counts.sunk:,} of them look like what was dismissed, and come last.")
    if counts.confirmed or counts.dismissed:
        lines.append(f"Verdicts: {counts.confirmed:,} confirmed, {counts.dismissed:,} dismissed.")
    lines.append(f"Report: {done.report}")
    lines.append(f"Beside it: {', '.join(path.name for path in done.files[1:])}")
    if counts.to_review:
        folder = f'"{done.folder}"' if " " in str(done.folder) else done.folder
        lines.append(f"To review: dossel open {folder}")
    typer.echo(printable("\n".join(lines)))
    if done.failed:
        raise typer.Exit(1)


def _many(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + "s" * (count != 1)
