"""The k nearest neighbours by Euclidean distance, in whole numbers.

As in Weka's IBk, each feature is first divided by its range over the training pixels. It is
then rounded to a 1,530th of that range.
"""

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
from dossel.published.classifiers.contract import TOP, Parameter, Table, TrainingSet
from dossel.published.classifiers.stored import Stored, checked, damaged

MAX_SAMPLES = 200_000
MAX_K = 100
_FAR = 2**30
_WHOLE_RANGE = np.array([[0], [TOP]], np.uint16)


@dataclass(frozen=True, eq=False)
class Neighbours:
    samples: NDArray[np.uint16]
    """(n, features)"""
    labels: Bytes
    k: Ints
    """(1,)"""
    ranges: NDArray[np.uint16]
    """(2, features): the values that are scaled to the two ends of a common range."""

    PARAMETERS: ClassVar[Mapping[str, Parameter]] = {
        "k": Parameter(5, 1, MAX_K, tried=tuple(range(1, 8))),
        "normalise": Parameter(1, 0, 1),
    }

    @classmethod
    def fit(cls, task: TrainingSet) -> Self:
        count = len(task.labels)
        if count > MAX_SAMPLES:
            raise LimitError(f"knn holds at most {MAX_SAMPLES:,} pixels. Lower --pixels.")
        # In random order, few samples displace a neighbour already found.
        order = np.random.default_rng(0).permutation(count)
        k = np.array([min(task.params["k"], count)], np.int32)
        ranges = np.array([task.table.min(axis=1), task.table.max(axis=1)])
        if not task.params["normalise"]:
            ranges[:] = _WHOLE_RANGE
        return cls(np.ascontiguousarray(task.table.T[order]), task.labels[order], k, ranges)

    @classmethod
    def restore(cls, arrays: Stored, features: int, classes: int) -> Self:
        shape = range(1, MAX_SAMPLES + 1), features
        samples = checked(arrays, "samples", np.uint16, shape, 0, TOP)
        labels = checked(arrays, "labels", np.uint8, (len(samples),), 0, classes - 1)
        k = checked(arrays, "k", np.int32, (1,), 1, min(MAX_K, len(samples)))
        arrays = {"ranges": _WHOLE_RANGE.repeat(features, axis=1), **arrays}  # format 1 has none
        ranges = checked(arrays, "ranges", np.uint16, (2, features), 0, TOP)
        if (samples < ranges[0]).any() or (samples > ranges[1]).any():
            raise damaged("its samples lie outside their ranges")
        return cls(samples, labels, k, ranges)

    @cached_property
    def _packed(self) -> tuple[NDArray[np.int16], NDArray[np.int16], Ints, Bytes]:
        """Each feature's scaled values; the samples times -2, their squared lengths and labels."""
        count, features = self.samples.shape
        low, high = self.ranges[..., None].astype(np.float64)
        # No sum may leave 32 bits, so many features get a coarser scale, and a value that lies
        # far outside its range is cut short. Both scales keep _WHOLE_RANGE exact.
        half = TOP if features <= 600 else TOP / 2
        scaled = (2 * np.arange(TOP + 1) - low - high) * half / np.maximum(high - low, 1)
        most = min((_FAR / (features * (half + 1)) - half - 1) // 2, 2**15 - 1)
        scaled = np.floor(scaled * (high > low) + 0.5).clip(-most, most).astype(np.int16)
        samples = scaled[np.arange(features), self.samples]
        padding = (0, -count % SAMPLES), (0, features % 2)
        lengths = np.square(samples, dtype=np.int32).sum(axis=1, dtype=np.int32)
        lengths = np.pad(lengths, padding[0], constant_values=_FAR)
        return scaled, np.pad(samples * -2, padding), lengths, np.pad(self.labels, padding[0])

    def scores(self, table: Table, classes: int) -> Doubles:
        return _votes(table, *self._packed, int(self.k[0]), classes)


@kernel
def _votes(
    table: Table,
    scaled: NDArray[np.int16],
    samples: NDArray[np.int16],
    lengths: Ints,
    labels: Bytes,
    k: int,
    classes: int,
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
                pixels[feature // 2, i, feature % 2] = scaled[feature, table[feature, start + i]]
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
