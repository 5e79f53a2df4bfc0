"""Gradient-boosted trees on byte features: the sweep's classifier.

A tree is kept as its list of splits, and applied one split at a time to a whole batch of cells.
That has no branch to mispredict, and compares 32 or 64 cells in one instruction.
"""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dossel.arrays import Bytes, Floats, Ints
from dossel.errors import InputError
from dossel.kernels import kernel

# scikit-learn's threads spin while they wait, which on a busy machine can slow a fit tenfold.
os.environ.setdefault("GOMP_SPINCOUNT", "3000")

_BATCH = 1024
_FIRST_SHARE, _SURE_LEAD, _GAIN = 0.25, 2.7, 1.25
"""After this share of the trees, a lead this long is safe, and grows about this many times."""
_ABSENT = -30.0
"""The score of a class that training never saw."""


@dataclass(frozen=True, eq=False)
class Boosted:
    splits: Ints
    """(trees, leaves - 1, 3): split s moves the cells of a leaf whose feature is above a
    threshold to the new leaf s + 1. The three numbers are that leaf, feature and threshold."""
    values: Floats
    """(trees, leaves): what each leaf adds to the score of its tree's class."""
    targets: Ints
    """(trees,): each tree's class."""
    baseline: Floats
    """(classes,)"""

    def scores(self, table: Bytes) -> Floats:
        """The (classes, n) logits of a (features, n) table."""
        return _scores(
            np.ascontiguousarray(table), self.splits, self.values, self.targets, self.baseline
        )

    def quick_scores(self, table: Bytes) -> Floats:
        """As `scores`, but a cell that the first trees are sure of is spared the rest."""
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
    def restore(cls, arrays: Mapping[str, NDArray[Any]], features: int, classes: int) -> Boosted:
        """Check stored arrays, so that no file can make the kernel read out of bounds."""
        splits, targets = (np.array(arrays[name], np.int32) for name in ("splits", "targets"))
        values, baseline = (np.array(arrays[name], np.float32) for name in ("values", "baseline"))
        if not (
            values.ndim == 2
            and 1 <= values.shape[1] <= 256
            and splits.shape == (len(values), values.shape[1] - 1, 3)
            and targets.shape == (len(values),)
            and baseline.shape == (classes,)
            and ((splits >= 0) & (splits < (values.shape[1], features, 256))).all()
            and ((targets >= 0) & (targets < classes)).all()
            and (np.abs(values) < 1e6).all()
            and (np.abs(baseline) < 1e6).all()
        ):
            raise InputError("its trees do not fit its features and classes")
        return cls(splits, values, targets, baseline)


def fit_boosted(
    table: Bytes,
    labels: NDArray[np.integer[Any]],
    classes: int,
    *,
    rounds: int = 50,
    leaves: int = 32,
    rate: float = 0.2,
) -> Boosted:
    """Fit to a (features, n) table whose `labels` count from 0. Equal calls give equal trees."""
    from sklearn.ensemble import HistGradientBoostingClassifier

    present = np.unique(labels)
    baseline = np.full(classes, _ABSENT, np.float32)
    baseline[present] = 0
    trees: list[tuple[int, NDArray[Any]]] = []
    if len(present) > 1:
        fitted = HistGradientBoostingClassifier(
            learning_rate=rate,
            max_iter=rounds,
            max_leaf_nodes=leaves,
            min_samples_leaf=int(np.clip(len(labels) // 200, 1, 40)),
            l2_regularization=float(np.clip(len(labels) / 5000, 0.5, 20)),
            max_features=0.3,
            early_stopping=False,
            random_state=0,
        ).fit(table.T, labels)
        # Two classes get one tree a round, which scores the second against the first.
        scored = present[-fitted.n_trees_per_iteration_ :]
        baseline[scored] = fitted._baseline_prediction.ravel()
        for predictors in fitted._predictors:
            trees += zip(scored, (predictor.nodes for predictor in predictors), strict=True)
    splits = np.tile(np.array([0, 0, 255], np.int32), (len(trees), leaves - 1, 1))
    values = np.zeros((len(trees), leaves), np.float32)
    for index, (_, nodes) in enumerate(trees):
        _list_splits(nodes, splits[index], values[index])
    return Boosted(splits, values, np.array([target for target, _ in trees], np.int32), baseline)


def _list_splits(nodes: NDArray[Any], splits: Ints, values: Floats) -> None:
    waiting, made = [(0, 0)], 0
    while waiting:
        index, leaf = waiting.pop()
        node = nodes[index]
        if node["is_leaf"]:
            values[leaf] = node["value"]
        else:
            splits[made] = leaf, node["feature_idx"], min(np.floor(node["num_threshold"]), 255)
            made += 1
            waiting += [(node["left"], leaf), (node["right"], made)]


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
