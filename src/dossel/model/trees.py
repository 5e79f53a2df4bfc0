"""Gradient-boosted trees on byte features: the classifier of models in format 1.

A tree is kept as its list of splits, and applied one split at a time to a whole batch of cells.
That has no branch to mispredict, and compares 32 or 64 cells in one instruction.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dossel.arrays import Bytes, Floats, Ints
from dossel.errors import InputError
from dossel.kernels import kernel
from dossel.model.blocks import classify
from dossel.model.pyramid import Pyramid

_BATCH = 1024
_FIRST_SHARE, _SURE_LEAD, _GAIN = 0.25, 2.7, 1.25
"""After this share of the trees, a lead this long is safe, and grows about this many times."""


@dataclass(frozen=True, eq=False)
class Trees:
    splits: Ints
    """(trees, leaves - 1, 3): split s moves the cells of a leaf whose feature is above a
    threshold to the new leaf s + 1. The three numbers are that leaf, feature and threshold."""
    values: Floats
    """(trees, leaves): what each leaf adds to the score of its tree's class."""
    targets: Ints
    """(trees,): each tree's class."""
    baseline: Floats
    """(classes,)"""

    def probabilities(self, levels: Pyramid) -> Bytes:
        """(classes, rows, columns) on the grid of cells, with 255 for certain."""
        return classify(lambda *at: self._logits(levels.cells(*at)), levels.probes(), levels.grid)

    def _logits(self, table: Bytes) -> Floats:
        """Of a (features, n) table. A cell that the first trees are sure of is spared the rest."""
        first = int(len(self.targets) * _FIRST_SHARE) // len(self.baseline) * len(self.baseline)
        early, late = (
            (self.splits[part], self.values[part], self.targets[part])
            for part in (slice(first), slice(first, None))
        )
        table = np.ascontiguousarray(table)
        scores = _scores(table, *early, self.baseline)
        unsure, rest = _set_aside(scores, table)
        scores[:, unsure] += _scores(rest, *late, np.zeros_like(self.baseline))
        return scores

    @classmethod
    def restore(cls, arrays: Mapping[str, NDArray[Any]], features: int, classes: int) -> Trees:
        """Check stored arrays, so that no file can make the kernel read out of bounds."""
        splits, targets = (np.array(arrays[name], np.int32) for name in ("splits", "targets"))
        values, baseline = (np.array(arrays[name], np.float32) for name in ("values", "baseline"))
        if not (
            values.ndim == 2
            and 1 <= values.shape[1] <= 256
            and splits.shape == (len(values), values.shape[1] - 1, 3)
            and targets.shape == (len(values),)
            and baseline.ndim == 1
            and 1 <= len(baseline) <= classes
            and ((splits >= 0) & (splits < (values.shape[1], features, 256))).all()
            and ((targets >= 0) & (targets < len(baseline))).all()
            and (np.abs(values) < 1e6).all()
            and (np.abs(baseline) < 1e6).all()
        ):
            raise InputError("its trees do not fit its features and classes")
        return cls(splits, values, targets, baseline)


@kernel
def _set_aside(scores: Floats, table: Bytes) -> tuple[Ints, Bytes]:
    """The cells with no safe lead, and their features. The others' scores are made final."""
    count = scores.shape[1]
    best, second = np.full(count, -1e30, np.float32), np.full(count, -1e30, np.float32)
    for line in scores:
        for i in range(count):
            second[i] = max(second[i], min(best[i], line[i]))
            best[i] = max(best[i], line[i])
    is_unsure = best - second < np.float32(_SURE_LEAD)
    for line in scores:
        for i in range(count):
            line[i] *= np.float32(1 if is_unsure[i] else _GAIN)
    unsure = np.flatnonzero(is_unsure).astype(np.int32)
    rest = np.empty((len(table), len(unsure)), np.uint8)
    for feature in range(len(table)):
        source, out = table[feature], rest[feature]
        for i in range(len(unsure)):
            out[i] = source[np.uint32(unsure[i])]
    return unsure, rest


@kernel
def _scores(table: Bytes, splits: Ints, values: Floats, targets: Ints, baseline: Floats) -> Floats:
    count = table.shape[1]
    out = np.empty((len(baseline), count), np.float32)
    batch = np.zeros((len(table), _BATCH), np.uint8)
    totals = np.empty((len(baseline), _BATCH), np.float32)
    leaves = np.empty(_BATCH, np.uint8)
    for start in range(0, count, _BATCH):
        size = min(_BATCH, count - start)
        for feature in range(len(table)):
            source = table[feature, start:]
            for i in range(size):
                batch[feature, i] = source[i]
        for target in range(len(baseline)):
            for i in range(_BATCH):
                totals[target, i] = baseline[target]
        for tree in range(len(splits)):
            for i in range(_BATCH):
                leaves[i] = 0
            for split in range(splits.shape[1]):
                old, new = np.uint8(splits[tree, split, 0]), np.uint8(split + 1)
                tested, limit = np.uint32(splits[tree, split, 1]), np.uint8(splits[tree, split, 2])
                for i in range(_BATCH):
                    moved = (leaves[i] == old) & (batch[tested, i] > limit)
                    # A new leaf's number is above all older ones, so a maximum moves the cell.
                    leaves[i] = max(leaves[i], new if moved else np.uint8(0))
            target = targets[tree]
            for i in range(size):
                totals[target, i] += values[tree, leaves[i]]
        for target in range(len(baseline)):
            line = out[target, start:]
            for i in range(size):
                line[i] = totals[target, i]
    return out
