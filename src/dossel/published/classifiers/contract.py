"""What the classifiers of the paper's method have in common."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Protocol, Self

import numpy as np
from numpy.typing import NDArray

from dossel.arrays import Bytes, Doubles
from dossel.kernels import kernel
from dossel.model.lanes import LANES
from dossel.progress import Progress, silent
from dossel.published.classifiers.stored import Stored

Table = NDArray[np.uint16]
"""(features, pixels), with values from 0 to TOP."""
TOP = 765
# Small enough for the cache, and an odd multiple so that rows do not share cache sets.
_CHUNK = 33 * LANES


@dataclass(frozen=True)
class Parameter:
    """A setting of a classifier. It is a whole number if its default is one."""

    default: float
    low: float
    high: float
    tried: tuple[float, ...] = ()
    """The values that cross-validation chooses among."""


@dataclass(frozen=True, eq=False)
class TrainingSet:
    """Pixels to learn from. Their labels run from 0, and every label up to the last occurs."""

    table: Table
    labels: Bytes
    params: Mapping[str, float]
    jobs: int | None = 1
    """Cores to use; None for all."""
    progress: Progress = silent


class Classifier(Protocol):
    """A frozen dataclass whose fields are all arrays."""

    PARAMETERS: ClassVar[Mapping[str, Parameter]]
    __dataclass_fields__: ClassVar[dict[str, Any]]

    @classmethod
    def fit(cls, task: TrainingSet) -> Self: ...

    @classmethod
    def restore(cls, arrays: Stored, features: int, classes: int) -> Self:
        """Rebuild from stored arrays, refusing any that `scores` could not safely use."""

    def scores(self, table: Table, classes: int) -> Doubles:
        """(classes, pixels) support, none negative, for a contiguous multiple of LANES pixels."""


def classify(classifier: Classifier, table: Table, classes: int) -> tuple[Bytes, Bytes]:
    """Each pixel's label (the lowest of a tie), and that label's share of the support in 255ths."""
    count = table.shape[1]
    labels, shares = np.empty(count, np.uint8), np.empty(count, np.uint8)
    chunk = np.zeros((len(table), min(_CHUNK, -(-count // LANES) * LANES)), np.uint16)
    for start in range(0, count, _CHUNK):
        part = slice(start, start + _CHUNK)
        chunk[:, : len(labels[part])] = table[:, part]
        _winners(classifier.scores(chunk, classes), labels[part], shares[part])
    return labels, shares


@kernel
def _winners(scores: Doubles, labels: Bytes, shares: Bytes) -> None:
    for pixel in range(len(labels)):
        best, most, total = 0, 0.0, 0.0
        for label in range(len(scores)):
            score = scores[label, pixel]
            best, most = (label, score) if score > most else (best, most)
            total += score
        labels[pixel] = best
        shares[pixel] = int(255 * most / total + 0.5) if total > 0 else 0
