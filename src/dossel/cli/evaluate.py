"""`dossel evaluate`."""

import json
import math
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import dossel
from dossel.cli.options import Classes
from dossel.cli.terminal import terminal

if TYPE_CHECKING:
    from dossel.scoring.evaluation import Evaluation


def command(
    maps: Annotated[
        list[Path],
        typer.Argument(
            metavar="MAPS...", help="Class maps from `dossel segment`, or their folder."
        ),
    ],
    labels: Annotated[
        Path, typer.Option("--labels", help="A label file, or a folder to search for them.")
    ],
    classes: Classes = None,
    class_field: Annotated[
        str | None, typer.Option("--class-field", help="The field with the class in vector labels.")
    ] = None,
    as_json: Annotated[
        bool, typer.Option("--json", help="Print JSON, with each map's score.")
    ] = False,
) -> None:
    """Score maps against labels: error, IoU by class, confusion and acceptable frames.

    A frame is acceptable if at most 2% of its labelled pixels are wrong, and no wrong patch
    covers 0.5% of it.
    """
    with terminal() as progress:
        result = dossel.evaluate(
            maps, labels, classes=classes, class_field=class_field, progress=progress
        )
    typer.echo(json.dumps(result.as_dict(), indent=2) if as_json else _summary(result))


def _summary(result: Evaluation) -> str:
    total = result.total
    lines = [
        f"Pixel error: {total.error:.2%} of {total.pixels:,} labelled",
        f"Acceptable frames: {total.acceptable:,} of {total.frames:,}",
        f"Mean IoU: {total.mean_iou:.3f}",
    ]
    if result.missing:
        lines.append(f"Labels with no map, not scored: {len(result.missing):,}")
    measures = zip(result.classes, total.iou, total.recall, total.precision, strict=True)
    by_class = [[name, *map(_share, shares)] for name, *shares in measures]
    # The column for pixels that the map left empty appears only if there are any.
    columns = [*range(1, len(result.classes) + 1), *([0] if total.confusion[:, 0].any() else [])]
    confusion = [
        [name, *(f"{count:,}" for count in counts[columns])]
        for name, counts in zip(result.classes, total.confusion[1:], strict=True)
    ]
    mapped = [("(no data)", *result.classes)[column] for column in columns]
    tables = (
        _table([["Class", "IoU", "Recall", "Precision"], *by_class]),
        _table([["Labelled \\ mapped", *mapped], *confusion]),
    )
    return "\n\n".join(["\n".join(lines), *tables])


def _share(value: float) -> str:
    return "-" if math.isnan(value) else f"{value:.3f}"


def _table(rows: list[list[str]]) -> str:
    """Plain columns, which stay whole in a narrow terminal or a pipe."""
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    return "\n".join(
        "  ".join([name.ljust(first), *map(str.rjust, cells, widths, strict=False)])
        for name, *cells in rows
    )
