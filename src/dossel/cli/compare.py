"""`dossel compare`."""

from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

import dossel
from dossel.cli.options import Jobs
from dossel.cli.terminal import terminal
from dossel.cli.training_options import Images, with_training_options


class Command(TyperCommand):
    """Lets `--test` take several paths. Otherwise all but the first would be trained on."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        words, option = list[str](), ""
        for word in args:
            if word.startswith("-"):
                option = word.partition("=")[0]
            elif option == "--test" and words[-1] != "--test":
                words.append("--test")
            words.append(word)
        return super().parse_args(ctx, words)


@with_training_options
def command(
    images: Images,
    test: Annotated[
        list[Path], typer.Option(metavar="IMAGES...", help="The frames to map, labelled or not.")
    ],
    output: Annotated[Path, typer.Option("--output", "-o", help="The folder for the report.")],
    test_labels: Annotated[
        Path | None, typer.Option(help="The test frames' labels. Default: as for --labels.")
    ] = None,
    methods: Annotated[
        str | None,
        typer.Option(
            metavar="A,B", help="Some of tree, knn, bayes, forest, svm, kmeans, fast and default."
        ),
    ] = None,
    sample: Annotated[int, typer.Option(help="How many unlabelled test frames to map.")] = 500,
    seed: Annotated[int, typer.Option(help="Chooses that sample.")] = 0,
    palette: Annotated[
        str, typer.Option(metavar="default|paper", help="The colours of the maps.")
    ] = "default",
    jobs: Jobs = None,
    **options: Any,
) -> None:
    """Repeat the paper's comparison of classifiers on your own labels, beside Dossel's methods.

    Labelled test frames are scored. Unlabelled ones can be marked by eye, blind, in the report.
    """
    with terminal() as progress:
        comparison = dossel.compare(
            images,
            output,
            test=test,
            test_labels=test_labels,
            methods=methods,
            sample=sample,
            seed=seed,
            palette=palette,
            jobs=jobs,
            progress=progress,
            **options,
        )
    for method, result in comparison.results.items():
        line = f"{method:8} {result.feature_ms + result.classification_ms:8,.0f} ms a frame"
        if score := result.score:
            line += f" {score.error:8.2%} error  {score.acceptable} of {score.frames} acceptable"
        typer.echo(line)
    typer.echo(f"Open {output / 'report.html'}")
    if comparison.failed:
        raise typer.Exit(1)
