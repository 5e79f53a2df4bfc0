"""What one training adds to a model: a classifier with one hidden layer, on frozen features."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dossel.arrays import Bytes, Floats, Ints
from dossel.errors import InputError
from dossel.model.blocks import classify
from dossel.model.features import Features, Grid

AS_BEFORE = 0
"""The answer of a correction that leaves a cell to the layers under it."""
MAX_HIDDEN = 1024


@dataclass(frozen=True, eq=False)
class Layer:
    answers: Bytes
    """What each output stands for: a class, counted from 1, or AS_BEFORE."""
    inner: Floats
    """(features + 1, hidden). The last row of both matrices is the bias."""
    outer: Floats
    """(hidden + 1, answers)"""

    def probabilities(self, features: Features, *, look: bool) -> Bytes:
        """(answers, rows, columns) on the grid of cells, with 255 for certain."""
        weighed, rest = [], self.inner[:-1]
        for grid in features.broad(look=look):
            down, across, count = grid.values.shape
            if count >= len(rest):
                raise InputError("The model is damaged: its layers do not fit its network.")
            hidden = grid.values.reshape(-1, count) @ rest[:count]
            weighed.append(Grid(hidden.reshape(down, across, -1), grid.step))
            rest = rest[count:]
        np.add(weighed[-1].values, self.inner[-1], out=weighed[-1].values)

        def scores(rows: Ints, columns: Ints) -> Floats:
            detail = features.detail(rows, columns)
            if detail.shape[1] != len(rest):
                raise InputError("The model is damaged: its layers do not fit its network.")
            hidden = detail @ rest
            for grid in weighed:
                grid.add_to(hidden, rows, columns)
            logits: Floats = self.outer[:-1].T @ np.maximum(hidden, 0, out=hidden).T
            logits += self.outer[-1][:, None]
            return logits

        return classify(scores, features.probes, features.grid, by_quarters=True)

    @classmethod
    def restore(cls, arrays: Mapping[str, NDArray[Any]], classes: int) -> Layer:
        answers = arrays["answers"]
        inner, outer = (np.array(arrays[name], np.float32) for name in ("inner", "outer"))
        if not (
            answers.dtype == np.uint8
            and answers.ndim == 1
            and np.array_equal(np.unique(answers), answers)
            and 1 <= answers.max() <= classes
            and inner.ndim == 2
            and 1 <= inner.shape[1] <= MAX_HIDDEN
            and outer.shape == (inner.shape[1] + 1, len(answers))
            and all((np.abs(part) < 1e6).all() for part in (inner, outer))
        ):
            raise InputError("its layers do not fit its classes")
        return cls(answers, inner, outer)
