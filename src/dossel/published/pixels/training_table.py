"""The training pixels and the features' importances, for Weka or a spreadsheet."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from dossel.files import replacing, write_file
from dossel.published.pixels.training import PixelSample
from dossel.tables import table_text


def write_table(path: Path, sample: PixelSample, classes: Sequence[str]) -> None:
    """One row for each pixel: its features, then its class. The suffix chooses ARFF or CSV."""
    if path.suffix.lower() == ".arff":
        labels = [_quoted(name) for name in classes]
        attributes = "".join(f"@attribute {name} numeric\n" for name in sample.names)
        head = (
            f"@relation segment\n\n{attributes}@attribute class {{{','.join(labels)}}}\n\n@data\n"
        )
        endings = [f"{label}\n" for label in labels]
    else:
        head = table_text([*sample.names, "class"], [])
        endings = [table_text([name], []) for name in classes]
    with replacing(path) as draft, draft.open("w", encoding="utf-8", newline="") as file:
        file.write(head)
        file.writelines(_lines(sample, endings))


def _lines(sample: PixelSample, endings: Sequence[str]) -> Iterator[str]:
    numbers = [f"{value / sample.features.unit:.7g}," for value in range(sample.table.max() + 1)]
    for row, label in zip(sample.table.T, sample.labels, strict=True):
        yield "".join([numbers[value] for value in row.tolist()]) + endings[label - 1]


def _quoted(name: str) -> str:
    if name.isascii() and name.isalnum():
        return name
    return "'" + name.replace("\\", "\\\\").replace("'", "\\'").replace("%", "\\%") + "'"


def write_importances(path: Path, sample: PixelSample) -> None:
    """The features as CSV, the most important first."""
    order = np.argsort(-sample.importances, kind="stable")
    rows = [(n, sample.names[i], round(sample.importances[i], 6)) for n, i in enumerate(order, 1)]
    write_file(path, table_text(["rank", "feature", "importance"], rows))
