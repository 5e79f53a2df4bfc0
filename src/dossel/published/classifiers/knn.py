"""The k nearest neighbours by Euclidean distance, found exactly, in whole numbers."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from dossel.arrays import Bytes, Doubles, Ints
from dossel.errors import LimitError
from dossel.kernels import kernel
from dossel.model.lanes import LANES, SAMPLES, at_most, first_lane, pair_dots
from dossel.published.classifiers.contract import (
    TOP,
    Arrays,
    Parameter,
    Table,
    TrainingSet,
    checked,
)

MAX_SAMPLES = 200_000
MAX_K = 100
_FAR = 2**30


@dataclass(frozen=True, eq=False)
class Neighbours:
    samples: NDArray[np.uint16]
    """(n, features)"""
    labels: Bytes
    k: Ints
    """(1,)"""

    PARAMETERS: ClassVar[Mapping[str, Parameter]] = {
        "k": Parameter(5, 1, MAX_K, tried=tuple(range(1, 8)))
    }

    @classmethod
    def fit(cls, task: TrainingSet) -> Self:
        count = len(task.labels)
        if count > MAX_SAMPLES:
            raise LimitError(f"knn holds at most {MAX_SAMPLES:,} pixels. Lower --pixels.")
        # In random order, few samples displace a neighbour already found.
        order = np.random.default_rng(0).permutation(count)
        k = np.array([min(task.params["k"], count)], np.int32)
        return cls(np.ascontiguousarray(task.table.T[order]), task.labels[order], k)

    @classmethod
    def restore(cls, arrays: Arrays, features: int, classes: int) -> Self:
        shape = range(1, MAX_SAMPLES + 1), features
        samples = checked(arrays, "samples", np.uint16, shape, 0, TOP)
        labels = checked(arrays, "labels", np.uint8, (len(samples),), 0, classes - 1)
        k = checked(arrays, "k", np.int32, (1,), 1, min(MAX_K, len(samples)))
        return cls(samples, labels, k)

    @cached_property
    def _packed(self) -> tuple[NDArray[np.int16], Ints, Bytes]:
        """The samples times -2, their squared lengths and their labels, padded for `pair_dots`."""
        count, features = self.samples.shape
        padding = (0, -count % SAMPLES), (0, features % 2)
        lengths = np.square(self.samples, dtype=np.int32).sum(axis=1, dtype=np.int32)
        doubled = np.pad(self.samples.astype(np.int16) * -2, padding)
        lengths = np.pad(lengths, padding[0], constant_values=_FAR)
        return doubled, lengths, np.pad(self.labels, padding[0])

    def scores(self, table: Table, classes: int) -> Doubles:
        return _votes(table, *self._packed, int(self.k[0]), classes)


@kernel
def _votes(
    table: Table, samples: NDArray[np.int16], lengths: Ints, labels: Bytes, k: int, classes: int
) -> Doubles:
    """Rank samples s by |s|^2 - 2 s.x, which orders them as their distance to x does."""
    pairs = samples.shape[1] // 2
    scores = np.zeros((classes, table.shape[1]))
    pixels, dots = np.zeros((pairs, LANES, 2), np.int16), np.empty((SAMPLES, LANES), np.int32)
    nearest, voters = np.empty((k, LANES), np.int32), np.zeros((k, LANES), np.int32)
    gaps = np.empty(LANES, np.int32)
    for start in range(0, table.shape[1], LANES):
        for feature in range(len(table)):
            for i in range(LANES):
                pixels[feature // 2, i, feature % 2] = table[feature, start + i]
        nearest[:] = _FAR
        for first in range(0, len(samples), SAMPLES):
            pair_dots(pixels, samples, first, pairs, dots)
            for s in range(SAMPLES):
                length = lengths[first + s]
                for i in range(LANES):
                    gaps[i] = dots[s, i] - nearest[k - 1, i]
                closer = at_most(gaps, 0, -1 - length)
                while closer:
                    lane = first_lane(closer)
                    closer &= closer - np.uint64(1)
                    distance, rank = dots[s, lane] + length, k - 1
                    while rank and nearest[rank - 1, lane] > distance:
                        nearest[rank, lane] = nearest[rank - 1, lane]
                        voters[rank, lane] = voters[rank - 1, lane]
                        rank -= 1
                    nearest[rank, lane], voters[rank, lane] = distance, labels[first + s]
        for rank in range(k):
            for i in range(LANES):
                scores[voters[rank, i], start + i] += 1
    return scores
