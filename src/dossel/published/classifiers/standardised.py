"""The two classifiers of the paper's future work. Both measure distance in standard deviations."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import combinations
from typing import ClassVar, Self

import numpy as np

from dossel.arrays import Bytes, Doubles, Floats
from dossel.errors import LimitError
from dossel.published.classifiers.contract import TOP, Parameter, Table, TrainingSet
from dossel.published.classifiers.stored import Stored, checked, damaged

MAX_SVM_PIXELS = 100_000
MAX_SVM_CLASSES = 20
MAX_CLUSTERS = 1000
_SUPPORTS_AT_ONCE = 128
_FAR = 1e6


@dataclass(frozen=True, eq=False)
class Svm:
    """A support vector machine with a Gaussian kernel, and one vote for each pair of classes."""

    scaling: Floats
    """(2, features): subtract the first row and multiply by the second, which includes gamma."""
    supports: Floats
    weights: Floats
    """(pairs of classes, supports). A positive sum is a vote for the first of the pair."""
    offsets: Floats

    PARAMETERS: ClassVar[Mapping[str, Parameter]] = {
        "cost": Parameter(10.0, 1e-3, 1e4, tried=(1.0, 10.0, 100.0)),
        "gamma": Parameter(1.0, 1e-3, 1e3, tried=(0.1, 0.3, 1.0)),
    }

    @classmethod
    def fit(cls, task: TrainingSet) -> Self:
        from sklearn.svm import SVC

        classes = int(task.labels.max()) + 1
        if len(task.labels) > MAX_SVM_PIXELS or classes > MAX_SVM_CLASSES:
            raise LimitError(
                f"svm takes at most {MAX_SVM_PIXELS:,} pixels and {MAX_SVM_CLASSES} classes. "
                "Lower --pixels, or choose another classifier."
            )
        scaling = _scaling(task.table)
        scaling[1] *= np.sqrt(task.params["gamma"] / len(task.table))
        svm = SVC(C=task.params["cost"], gamma=1).fit(_scaled(task.table, scaling).T, task.labels)
        owners = np.repeat(np.arange(classes), svm.n_support_)
        weights = [
            svm.dual_coef_[j - 1] * (owners == i) + svm.dual_coef_[i] * (owners == j)
            for i, j in combinations(range(classes), 2)
        ]
        sign = -1 if classes == 2 else 1  # scikit-learn turns the two-class case around
        parts = svm.support_vectors_, sign * np.array(weights), sign * svm.intercept_
        return cls(scaling, *(part.astype(np.float32) for part in parts))

    @classmethod
    def restore(cls, arrays: Stored, features: int, classes: int) -> Self:
        if classes > MAX_SVM_CLASSES:
            raise damaged(f"svm takes at most {MAX_SVM_CLASSES} classes")
        pairs, shape = classes * (classes - 1) // 2, (range(1, MAX_SVM_PIXELS + 1), features)
        supports = checked(arrays, "supports", np.float32, shape, -_FAR, _FAR)
        return cls(
            checked(arrays, "scaling", np.float32, (2, features), 0, TOP),
            supports,
            checked(arrays, "weights", np.float32, (pairs, len(supports)), -_FAR, _FAR),
            checked(arrays, "offsets", np.float32, (pairs,), -1e12, 1e12),
        )

    def scores(self, table: Table, classes: int) -> Doubles:
        pixels = _extended(_scaled(table, self.scaling))
        margins = np.repeat(self.offsets[:, None], table.shape[1], axis=1)
        for start in range(0, len(self.supports), _SUPPORTS_AT_ONCE):
            part = slice(start, start + _SUPPORTS_AT_ONCE)
            near = _nearness(self.supports[part], pixels)
            # The floor keeps clear of denormal numbers, which are many times slower.
            margins += self.weights[:, part] @ np.exp(near.clip(-40, 0, out=near), out=near)
        wins = np.zeros((classes, table.shape[1]))
        for margin, (i, j) in zip(margins, combinations(range(classes), 2), strict=True):
            wins[i] += margin > 0
            wins[j] += margin <= 0
        return wins**4  # even a clear winner has few of all the wins, but most of their powers


@dataclass(frozen=True, eq=False)
class Clusters:
    """k-means, fitted without the labels. Each cluster then takes its commonest label."""

    scaling: Floats
    centres: Floats
    labels: Bytes

    PARAMETERS: ClassVar[Mapping[str, Parameter]] = {
        "clusters": Parameter(24, 2, MAX_CLUSTERS, tried=(6, 12, 24, 48, 96))
    }

    @classmethod
    def fit(cls, task: TrainingSet) -> Self:
        from sklearn.cluster import KMeans
        from threadpoolctl import threadpool_limits

        scaling = _scaling(task.table)
        count = min(task.params["clusters"], len(np.unique(task.table, axis=1).T))
        with threadpool_limits(1):  # threads add in any order, so their result varies
            means = KMeans(count, n_init=3, random_state=0).fit(_scaled(task.table, scaling).T)
        votes = np.zeros((len(means.cluster_centers_), int(task.labels.max()) + 1), int)
        np.add.at(votes, (means.labels_, task.labels), 1)
        return cls(scaling, means.cluster_centers_, votes.argmax(axis=1).astype(np.uint8))

    @classmethod
    def restore(cls, arrays: Stored, features: int, classes: int) -> Self:
        shape = range(1, MAX_CLUSTERS + 1), features
        centres = checked(arrays, "centres", np.float32, shape, -_FAR, _FAR)
        return cls(
            checked(arrays, "scaling", np.float32, (2, features), 0, TOP),
            centres,
            checked(arrays, "labels", np.uint8, (len(centres),), 0, classes - 1),
        )

    def scores(self, table: Table, classes: int) -> Doubles:
        near = _nearness(self.centres, _extended(_scaled(table, self.scaling)))
        nearest = [near[self.labels == c].max(axis=0, initial=-np.inf) for c in range(classes)]
        support: Doubles = np.minimum(np.array(nearest, np.float64), -1e-6) ** -2
        return support


def _scaling(table: Table) -> Floats:
    return np.array([table.mean(axis=1), 1 / np.maximum(table.std(axis=1), 1)], np.float32)


def _scaled(table: Table, scaling: Floats) -> Floats:
    return (table.astype(np.float32) - scaling[0, :, None]) * scaling[1, :, None]


def _extended(pixels: Floats) -> Floats:
    """(features + 2, n): the pixels, their squared lengths and ones."""
    return np.vstack([pixels, np.einsum("fp,fp->p", pixels, pixels), np.ones_like(pixels[0])])


def _nearness(points: Floats, extended: Floats) -> Floats:
    """Minus the squared distance of each point to each pixel, as one matrix product."""
    lengths = np.einsum("pf,pf->p", points, points)
    return np.column_stack([2 * points, -np.ones_like(lengths), -lengths]) @ extended
