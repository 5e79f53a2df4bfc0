"""`dossel regions`."""

from pathlib import Path
from typing import Annotated

import typer

import dossel
from dossel.cli.options import Overwrite
from dossel.cli.terminal import terminal

ImageFile = Annotated[Path, typer.Argument(metavar="IMAGE", help="A photo or a GeoTIFF.")]
STROKES_HELP = "An index PNG of the image's size: 0 unmarked, 1 object, 2 background."


def command(
    image: ImageFile,
    k: Annotated[int, typer.Option("-k", min=1, metavar="N", help="How many regions.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="A 16-bit PNG of 1..N.")],
    strokes: Annotated[Path | None, typer.Option(help=STROKES_HELP)] = None,
    metric: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="rgb, hsv, ciede2000 or cmc; or, with strokes, mahalanobis, polynomial or learnt. "
            "Default: learnt with strokes, else ciede2000.",
        ),
    ] = None,
    order: Annotated[int, typer.Option(metavar="Q", help="Of the polynomial metric: 1 to 4.")] = 2,
    weights: Annotated[
        str | None, typer.Option(help="l:c for cmc, or kL:kC:kH for ciede2000. Default: all 1.")
    ] = None,
    exact: Annotated[
        bool, typer.Option("--exact", help="Make even the earliest merges one at a time: slower.")
    ] = False,
    picture: Annotated[
        Path | None, typer.Option(help="Also draw the regions in this file.")
    ] = None,
    style: Annotated[
        str, typer.Option(metavar="outlines|means", help="Outlines on the image, or mean colours.")
    ] = "outlines",
    overwrite: Overwrite = False,
) -> None:
    """Split an image into N connected regions that keep a stroked object whole."""
    with terminal():
        dossel.regions(**locals())  # every option is the keyword of its name
