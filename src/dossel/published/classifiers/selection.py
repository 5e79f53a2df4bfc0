"""Choose features by importance, and parameters by cross-validation."""

from collections.abc import Collection
from dataclasses import replace
from itertools import product

import numpy as np

from dossel.arrays import Doubles, Ints
from dossel.errors import InputError
from dossel.progress import Progress
from dossel.published.classifiers.catalogue import CLASSIFIERS, parameters
from dossel.published.classifiers.contract import TrainingSet, classify
from dossel.published.classifiers.forest import grow_forest

FOLDS = 5
_TRIAL_TREES = 25


def importances(task: TrainingSet) -> Doubles:
    """Each feature's share of the entropy that a forest's splits remove."""
    # Few features at a node, so that one of several alike does not take all their credit.
    params = parameters("forest", {"trees": 100, "features": round(len(task.table) ** 0.5)})
    shares: Doubles = grow_forest(replace(task, params=params)).feature_importances_
    return shares


def folds(task: TrainingSet, groups: Ints) -> list[tuple[Ints, Ints]]:
    """Training and test pixels of each fold. No group is split, and each trains on every class."""
    from sklearn.model_selection import StratifiedGroupKFold

    count = min(FOLDS, len(np.unique(groups)), int(np.bincount(task.labels).min()))
    splits = StratifiedGroupKFold(count).split(groups, task.labels, groups) if count > 1 else []
    usable = [
        (train, test)
        for train, test in splits
        if len(test) and len(np.unique(task.labels[train])) > task.labels.max()
    ]
    if len(usable) < 2:
        raise InputError(
            "--tune holds out whole patches, so it needs at least two separate patches of each "
            "class. Label some more, or set the parameters with --param."
        )
    return usable


def tuned(
    name: str, task: TrainingSet, groups: Ints, fixed: Collection[str], progress: Progress
) -> tuple[dict[str, float], float]:
    """The parameters with the least held-out error, and that error. Those in `fixed` stay."""
    kind, classes = CLASSIFIERS[name], int(task.labels.max()) + 1
    free = {key: p.tried for key, p in kind.PARAMETERS.items() if p.tried and key not in fixed}
    trials = [dict(zip(free, values, strict=True)) for values in product(*free.values())]
    quicker = {"trees": min(task.params["trees"], _TRIAL_TREES)} if name == "forest" else {}
    splits = folds(task, groups)
    wrong = np.zeros(len(trials))
    for step, (trial, (train, test)) in enumerate(product(range(len(trials)), splits), 1):
        params = {**task.params, **trials[trial], **quicker}
        fitted = kind.fit(TrainingSet(task.table[:, train], task.labels[train], params, task.jobs))
        labels, _ = classify(fitted, task.table[:, test], classes)
        wrong[trial] += np.count_nonzero(labels != task.labels[test])
        progress(f"Cross-validating {name}", step, len(trials) * len(splits))
    held_out = sum(len(test) for _, test in splits)
    return {**task.params, **trials[wrong.argmin()]}, wrong.min() / held_out
