"""The GEOMA frames, their tags, and the splits on which accuracy is reported."""

import csv
from functools import cache
from pathlib import Path

import dossel
from benchmarks.measure import DATA
from dossel.classes import BUILT_IN
from dossel.teaching.pairing import read_examples

GEOMA = DATA / "geoma"


@cache
def tags():
    """Each frame's row of frames.csv, by its path."""
    with (GEOMA / "frames.csv").open(encoding="utf-8") as file:
        return {GEOMA / line["path"]: line for line in csv.DictReader(file)}


def frames(*parts):
    """The frames of these folds or folders."""
    return [path for path, line in tags().items() if {line["fold"], path.parent.name} & {*parts}]


def examples(paths):
    return read_examples(paths, classes=BUILT_IN)


SPLITS = {
    "Same flight": [(("train", "a"), "b"), (("train", "b"), "a")],
    "`selected/` to `flight/`": [(("selected",), "flight")],
    "`flight/` to `selected/`": [(("flight",), "selected")],
}
"""For each measure, the parts to train on and the part to test, pooled."""


def trained(parts, folder: Path):
    """The model of these parts, from `folder` if it is there."""
    path = folder / f"{'-'.join(parts)}.dossel"
    if not path.exists():
        dossel.train(frames(*parts), path, classes=BUILT_IN)
    return dossel.load_model(path)


SANDBANKS = {
    79: [(468, 184), (523, 224), (597, 272)],
    86: [(575, 59), (624, 102)],
    88: [(235, 255), (340, 353)],
}
"""A model-labelled stroke on a sandbank, by the number of its frame in `flight/`."""
