"""`dossel train`."""

from pathlib import Path
from typing import Annotated, Any

import typer

import dossel
from dossel.cli.terminal import terminal
from dossel.cli.training_options import Images, paper_option, with_training_options


@with_training_options
def command(
    images: Images,
    output: Annotated[Path, typer.Option("--output", "-o", help="The model file to write.")],
    start: Annotated[
        str | None,
        typer.Option(
            "--from",
            metavar="MODEL|built-in",
            help="Correct this model. The labels then need not show every class.",
        ),
    ] = None,
    working_resolution: Annotated[
        float | None, typer.Option(help="Metres per pixel to reduce the images to.")
    ] = None,
    bands: Annotated[
        int | None, typer.Option(min=3, help="How many bands to use. Default: all of them.")
    ] = None,
    method: Annotated[
        str,
        paper_option(
            metavar="default|paper",
            help="paper: the 79 features of Cavalcanti et al. (2015), with no second look.",
        ),
    ] = "default",
    classifier: Annotated[
        str | None,
        paper_option(
            metavar="NAME",
            help="forest (the paper's default), tree, knn, bayes, svm or kmeans. Without "
            "--method paper, it reads a pyramid of colour and texture features.",
        ),
    ] = None,
    table: Annotated[
        Path | None, paper_option(help="Also write the training pixels, as .arff or .csv.")
    ] = None,
    importances: Annotated[
        Path | None, paper_option(help="Also write the features' ranking, as CSV.")
    ] = None,
    **options: Any,
) -> None:
    """Train a model on labelled images, for `survey --model` and `segment --model`.

    Labels are strokes from `dossel open`, LabelMe or COCO files, PNG masks, or GIS polygons.
    """
    with terminal() as progress:
        model = dossel.train(
            images,
            output,
            start=start,
            method=method,
            classifier=classifier,
            working_resolution=working_resolution,
            bands=bands,
            table=table,
            importances=importances,
            progress=progress,
            **options,
        )
    classes = ", ".join(f"{index} {name}" for index, name in enumerate(model.classes, 1))
    typer.echo(f"Wrote {output}. Its classes are {classes}.")
