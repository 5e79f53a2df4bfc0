"""The Mumford-Shah authors' protocol: 22 cuts of a hierarchy, each against every observer."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from operator import attrgetter

import numpy as np

from dossel.arrays import Doubles, Ints
from dossel.merging.tree import Hierarchy
from dossel.scoring.partitions import DISSIMILARITIES, PartitionScore, overlaps, score_overlaps

CUTS = (250, 225, 200, 180, 150, 120, 100, 80, 60, 50, 40, 30, 20, 10, 9, 8, 7, 6, 5, 4, 3, 2)


@dataclass(frozen=True, eq=False)
class Evolution:
    """How one hierarchy scores as its regions merge."""

    scores: tuple[tuple[PartitionScore, ...], ...]
    """By cut, then by observer."""

    @cached_property
    def values(self) -> Doubles:
        """(cuts, observers, the four DISSIMILARITIES)."""
        read = attrgetter(*DISSIMILARITIES)
        return np.array([[read(indexes) for indexes in cut] for cut in self.scores])

    @property
    def by_observer(self) -> Doubles:
        return np.asarray(self.values.mean(axis=2))

    @property
    def means(self) -> Doubles:
        return np.asarray(self.by_observer.mean(axis=1))

    @property
    def deviations(self) -> Doubles:
        return deviation(self.by_observer)

    @property
    def best(self) -> int:
        """The position in CUTS of the lowest mean. It is chosen with the ground truth."""
        return int(self.means.argmin())


def deviation(rows: Doubles) -> Doubles:
    """The sample standard deviation of each row. A lone value has none: NaN."""
    return rows.std(axis=1, ddof=1) if rows.shape[1] > 1 else np.full(len(rows), np.nan)


def follow(hierarchy: Hierarchy, observers: Sequence[Ints]) -> Evolution:
    # Coarser cuts only add up rows of the finest one's table, so the pixels are counted once.
    finest = hierarchy.cut(CUTS[0])
    tables = [overlaps(finest, observer)[1:] for observer in observers]
    top = hierarchy.top(CUTS[0])
    sums = [np.equal.outer(np.arange(1, k + 1), top.cut(k)).astype(np.float64) for k in CUTS]
    return Evolution(
        tuple(tuple(score_overlaps((s @ t).astype(np.int64)) for t in tables) for s in sums)
    )
