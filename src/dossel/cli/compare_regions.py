"""`dossel compare-regions`."""

from pathlib import Path
from typing import Annotated

import typer

import dossel
from dossel.cli.options import Jobs, Overwrite
from dossel.cli.terminal import terminal


def command(
    folder: Annotated[
        Path, typer.Argument(metavar="FOLDER", help="Holds images/ and groundTruth/, as BSDS does.")
    ],
    output: Annotated[Path, typer.Option("--output", "-o", help="The folder for the results.")],
    strokes: Annotated[
        Path | None,
        typer.Option(
            help="A folder with NAME.png for some images. Default: FOLDER/strokes. "
            "The other images' strokes are generated."
        ),
    ] = None,
    agreed: Annotated[
        int | None, typer.Option(metavar="N", help="Take the N images where observers agree most.")
    ] = None,
    images: Annotated[
        str, typer.Option(metavar="A,B", help="Take these images, besides any that --agreed takes.")
    ] = "",
    metrics: Annotated[
        str, typer.Option(metavar="A,B", help="The metrics to compare.")
    ] = "rgb, hsv, ciede2000, cmc, mahalanobis, polynomial, learnt",
    orders: Annotated[str, typer.Option(metavar="Q,Q", help="The polynomial's.")] = "1, 2, 3, 4",
    exact: Annotated[
        bool | None,
        typer.Option(
            help="Make every merge one at a time, as the authors did, or the earliest in bulk. "
            "Default: exact, up to a megapixel."
        ),
    ] = None,
    jobs: Jobs = None,
    overwrite: Overwrite = False,
) -> None:
    """Score each metric's regions against people's, as the Mumford-Shah authors did."""
    with terminal() as progress:
        comparison = dossel.compare_regions(**locals())  # every option, and `progress`
    typer.echo(f"Images scored: {len(comparison.images)}. Index at the best cut (lower is better):")
    for standing in comparison.standings:
        typer.echo(f"  {standing.index:.3f}  {standing.method}")
    typer.echo(f"Report: {output / 'report.html'}")
    if comparison.failed:
        raise typer.Exit(1)
