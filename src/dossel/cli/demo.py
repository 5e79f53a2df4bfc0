"""`dossel demo`."""

from pathlib import Path
from typing import Annotated

import typer

import dossel
from dossel.cli.survey import summarise
from dossel.cli.terminal import terminal


def command(
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="RUN", help="The run folder.")
    ] = Path("dossel-demo"),
) -> None:
    """Draw two small flights and survey them. Needs no data, and downloads nothing."""
    with terminal() as progress:
        done = dossel.demo(output, progress=progress)
    typer.echo("This flight is synthetic: Dossel drew its frames and invented their positions.")
    summarise(done)
