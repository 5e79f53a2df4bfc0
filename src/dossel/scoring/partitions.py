"""How far a partition is from those that people drew.

The four dissimilarities follow Jiang, Marti, Irniger and Bunke (2006). Covering, PRI and VI
follow the BSDS500 benchmark (Arbelaez, Maire, Fowlkes and Malik 2011).
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from math import sqrt

import numpy as np
from numpy.typing import NDArray

from dossel.arrays import Doubles, Ints

Overlaps = NDArray[np.int64]
DISSIMILARITIES = ("rand", "fowlkes_mallows", "jaccard", "van_dongen_doubled")


@dataclass(frozen=True)
class PartitionScore:
    """One partition against one observer's. A perfect match has 0, and a `covering` of 1."""

    rand: float
    fowlkes_mallows: float
    jaccard: float
    van_dongen: float
    """Divided by twice the pixels, so from 0 to 1."""
    van_dongen_doubled: float
    """Divided by the pixels, which is the scaling that fits the Mumford-Shah authors' figures."""
    covering: float
    variation: float
    """The variation of information, in bits."""

    @property
    def mean(self) -> float:
        """The Mumford-Shah authors' index."""
        return float(sum(getattr(self, name) for name in DISSIMILARITIES)) / 4


@dataclass(frozen=True)
class Benchmark:
    """Each at the best cut for the whole set (ODS), then at the best for each image (OIS)."""

    covering: tuple[float, float]
    pri: tuple[float, float]
    variation: tuple[float, float]


def overlaps(machine: Ints, reference: Ints) -> Overlaps:
    """Entry [i, j] counts the pixels that are in region i of one and region j of the other."""
    rows, columns = int(machine.max()) + 1, int(reference.max()) + 1
    cells = machine.astype(np.int64) * columns + reference
    return np.bincount(cells.ravel(), minlength=rows * columns).reshape(rows, columns)


def score_overlaps(table: Overlaps) -> PartitionScore:
    ours, theirs, n = table.sum(axis=1), table.sum(axis=0), int(table.sum())
    both, p, q = (int((counts * (counts - 1)).sum()) // 2 for counts in (table, ours, theirs))
    stray = int(2 * n - table.max(axis=1).sum() - table.max(axis=0).sum())
    unions = np.maximum(ours[:, None] + theirs - table, 1)

    def unlike(whole: float) -> float:
        return 1 - both / whole if whole else float(stray > 0)

    def entropy(counts: Overlaps) -> float:
        shares = counts[counts > 0] / n
        return float(-shares @ np.log2(shares))

    return PartitionScore(
        rand=(p + q - 2 * both) / max(n * (n - 1) // 2, 1),
        fowlkes_mallows=unlike(sqrt(p * q)),
        jaccard=unlike(p + q - both),
        van_dongen=stray / (2 * n),
        van_dongen_doubled=stray / n,
        covering=float((table / unions).max(axis=0) @ theirs / n),
        variation=max(2 * entropy(table) - entropy(ours) - entropy(theirs), 0.0),
    )


def score_partition(machine: Ints, reference: Ints) -> PartitionScore:
    return score_overlaps(overlaps(machine, reference))


def disagreement(observers: Sequence[Ints]) -> float:
    """The mean index between pairs of observers; infinite for a lone one."""
    indexes = [score_partition(a, b).mean for a, b in combinations(observers, 2)]
    return float(np.mean(indexes)) if indexes else np.inf


def benchmark(
    scores: Sequence[Sequence[Sequence[PartitionScore]]], pixels: Sequence[int]
) -> Benchmark:
    """Pool `scores[image][cut][observer]`. In covering, an image weighs by pixels and observers."""

    def table(name: str) -> Doubles:
        return np.array([[np.mean([getattr(s, name) for s in cut]) for cut in im] for im in scores])

    def highest(values: Doubles, weights: Sequence[int] | None = None) -> tuple[float, float]:
        whole_set = np.average(values, axis=0, weights=weights).max()
        return float(whole_set), float(np.average(values.max(axis=1), weights=weights))

    weights = [len(image[0]) * size for image, size in zip(scores, pixels, strict=True)]
    ods, ois = highest(-table("variation"))
    return Benchmark(highest(table("covering"), weights), highest(1 - table("rand")), (-ods, -ois))
