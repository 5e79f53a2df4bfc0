"""The classifiers by name, and their parameters."""

from collections.abc import Mapping

from dossel.errors import InputError
from dossel.published.classifiers.bayes import Bayes
from dossel.published.classifiers.contract import Classifier
from dossel.published.classifiers.forest import Forest, Tree
from dossel.published.classifiers.knn import Neighbours
from dossel.published.classifiers.standardised import Clusters, Svm

CLASSIFIERS: Mapping[str, type[Classifier]] = {
    "tree": Tree,
    "knn": Neighbours,
    "bayes": Bayes,
    "forest": Forest,
    "svm": Svm,
    "kmeans": Clusters,
}


def parameters(name: str, given: Mapping[str, float]) -> dict[str, float]:
    """Every parameter of the classifier `name`: those given, checked, and the others' defaults."""
    if name not in CLASSIFIERS:
        raise InputError(f"--classifier is one of {', '.join(CLASSIFIERS)}, not {name!r}.")
    known = CLASSIFIERS[name].PARAMETERS
    values = {key: parameter.default for key, parameter in known.items()}
    for key, value in given.items():
        if key not in known:
            raise InputError(f"{name} has no parameter {key!r}. It has: {', '.join(known)}.")
        low, high, whole = known[key].low, known[key].high, isinstance(values[key], int)
        if not isinstance(value, int | float) or not low <= value <= high or (whole and value % 1):
            kind = "whole number" if whole else "number"
            raise InputError(
                f"{key} of {name} is a {kind} from {low:g} to {high:g}, not {value!r}."
            )
        values[key] = int(value) if whole else float(value)
    return values
