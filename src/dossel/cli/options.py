"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

Inputs = Annotated[
    list[Path],
    typer.Argument(
        metavar="INPUT...", help="Photos, mosaics, videos, or folders to search for them."
    ),
]
ModelFile = Annotated[
    Path | None, typer.Option("--model", help="A model from `dossel train`. Default: the built-in.")
]
Fast = Annotated[
    bool, typer.Option("--fast", help="Leave out the second look: quicker, and needs no download.")
]
Jobs = Annotated[
    int | None, typer.Option("--jobs", "-j", min=1, help="Cores to use. Default: all of them.")
]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace what is at the output.")]
Classes = Annotated[
    str | None,
    typer.Option(
        "--classes",
        metavar="A,B,C",
        help="Class names in order. Write water=#e2a929,... to read masks by colour.",
    ),
]
Resolution = Annotated[
    float | None,
    typer.Option("--resolution", help="Metres per pixel of the input. Default: from its tags."),
]
Scheduler = Annotated[
    str | None,
    typer.Option("--scheduler", metavar="ADDRESS", help="Run on the Dask cluster at this address."),
]
Crs = Annotated[
    str | None,
    typer.Option(
        metavar="CODE",
        help="The coordinate system of an input that names none, such as EPSG:31980.",
    ),
]
