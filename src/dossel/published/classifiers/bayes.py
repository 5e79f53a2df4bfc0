"""Naive Bayes with a normal distribution for each class and feature."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from dossel.arrays import Doubles
from dossel.kernels import kernel
from dossel.published.classifiers.contract import TOP, Parameter, Table, TrainingSet
from dossel.published.classifiers.stored import Stored, checked

_LEAST_VARIANCE = 1e-12


@dataclass(frozen=True, eq=False)
class Bayes:
    means: Doubles
    """(classes, features), as are the variances."""
    variances: Doubles
    priors: Doubles

    PARAMETERS: ClassVar[Mapping[str, Parameter]] = {
        "smoothing": Parameter(1e-9, 1e-12, 1, tried=(1e-9, 1e-6, 1e-4, 1e-2))
    }

    @classmethod
    def fit(cls, task: TrainingSet) -> Self:
        from sklearn.naive_bayes import GaussianNB

        fitted = GaussianNB(var_smoothing=task.params["smoothing"])
        fitted.fit(task.table.T.astype(np.float64), task.labels)
        return cls(fitted.theta_, np.maximum(fitted.var_, _LEAST_VARIANCE), fitted.class_prior_)

    @classmethod
    def restore(cls, arrays: Stored, features: int, classes: int) -> Self:
        return cls(
            checked(arrays, "means", np.float64, (classes, features), 0, TOP),
            checked(arrays, "variances", np.float64, (classes, features), _LEAST_VARIANCE, TOP**2),
            checked(arrays, "priors", np.float64, (classes,), 1e-12, 1),
        )

    def scores(self, table: Table, classes: int) -> Doubles:
        offsets = np.log(self.priors) - np.log(self.variances).sum(axis=1) / 2
        logs = _log_likelihoods(table, self.means, 0.5 / self.variances, offsets)
        logs -= logs.max(axis=0)
        return np.exp(np.maximum(logs, -50, out=logs), out=logs)  # exp is slow as it underflows


@kernel
def _log_likelihoods(table: Table, means: Doubles, weights: Doubles, offsets: Doubles) -> Doubles:
    logs = np.empty((len(means), table.shape[1]))
    for label in range(len(means)):
        logs[label] = offsets[label]
        for feature in range(len(table)):
            mean, weight = means[label, feature], weights[label, feature]
            for pixel in range(table.shape[1]):
                logs[label, pixel] -= weight * (table[feature, pixel] - mean) ** 2
    return logs
