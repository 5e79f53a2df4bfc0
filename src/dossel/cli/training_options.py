"""The options that `train` and `compare` share."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from dossel.cli.options import Classes, Fast, Overwrite, Resolution
from dossel.keywords import with_keywords

Images = Annotated[
    list[Path], typer.Argument(metavar="IMAGES...", help="Labelled images, or folders of them.")
]
paper_option = partial(typer.Option, rich_help_panel="The paper's method")


def _name_and_value(word: str) -> tuple[str, float]:
    name, _, value = word.partition("=")
    try:
        return name.strip().lower(), float(value)
    except ValueError:
        raise typer.BadParameter(f"write a name and a number, as in k=3, not {word!r}.") from None


class _Shared:
    labels: Annotated[
        Path | None,
        typer.Option(
            help="A label file, or a folder of them. Default: the file beside each image."
        ),
    ]
    classes: Classes
    fast: Fast
    class_field: Annotated[
        str | None, typer.Option(help="The field of a vector file that holds the class.")
    ]
    background: Annotated[
        str | None, typer.Option(metavar="CLASS", help="The class of every unlabelled pixel.")
    ]
    resolution: Resolution
    overwrite: Overwrite
    param: Annotated[
        list[object] | None,
        paper_option(
            metavar="NAME=VALUE",
            parser=_name_and_value,
            help="Set a parameter; repeat for more. forest: trees, features, depth, leaf. "
            "tree: confidence, depth, leaf. knn: k, normalise. bayes: smoothing. "
            "svm: cost, gamma. kmeans: clusters.",
        ),
    ]
    tune: Annotated[bool, paper_option("--tune", help="Choose parameters by cross-validation.")]
    keep: Annotated[int | None, paper_option(metavar="N", help="Use only the N best features.")]
    pixels: Annotated[
        int | None,
        paper_option(metavar="N", help="Sample about N labelled pixels. Default: 20000."),
    ]
    blur: Annotated[
        str | None,
        paper_option(
            metavar="FILTER",
            help="What comes before the features: gaussian (the default), median, bilateral or "
            "none.",
        ),
    ]
    blur_size: Annotated[int | None, paper_option(help="Its width in pixels. Default: 5.")]
    blur_sigma: Annotated[float | None, paper_option(help="Its sigma in pixels. Default: 2.")]


with_training_options = with_keywords(_Shared)
