"""Carry verdicts to the sightings that are like the judged ones.

A Gaussian process fits the gap between each verdict and its sighting's own score. Its kernel is 0
between unrelated things, so a hundred dismissed sandbanks leave a road where it was.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from dossel.arrays import Doubles, Floats
from dossel.model.model import Model
from dossel.sightings.records import Lead, Verdict

_MOST_VERDICTS = 600
_BATCH = 4096
_NOISE = 0.1
_SURE_NOISE = 2.0
"""More, for a dismissal of what the model is sure of: that is often a house known to be lawful."""
_SCORE_WIDTH = 0.25
_DOUBT, _ENOUGH = 10.0, 10
_MARGIN = 0.1

Rows = NDArray[np.intp]


class Ranking:
    """Made once for a run's sightings, each of which is a row, and asked after every verdict."""

    def __init__(self, leads: Sequence[Lead], model: Callable[[], Model]) -> None:
        self._leads, self._model = leads, model
        self._own = np.array([lead.score for lead in leads], np.float64)

    def scores(self, rows: Rows, verdicts: Mapping[int, Verdict]) -> Doubles:
        """The scores of these rows, from 0 to 1, once the verdicts, by row, have taught them."""
        said = {row: v.confirmed for row, v in verdicts.items() if self._leads[row].descriptor}
        if not said:
            return self._own[rows]
        moves = self._corrections(rows, said)
        if len(set(said.values())) == 1:  # being unlike a dismissed thing is no reason to rise
            moves = np.maximum(moves, 0) if all(said.values()) else np.minimum(moves, 0)
        scores = self._own[rows] + moves
        # The two ends are bent into 0 to 1. Clipping would lose their order.
        beyond = scores - (middle := np.clip(scores, _MARGIN, 1 - _MARGIN))
        return np.asarray(middle + _MARGIN * beyond / (_MARGIN + np.abs(beyond)))

    def _corrections(self, rows: Rows, verdicts: Mapping[int, bool]) -> Doubles:
        judged, own = _representative(verdicts), self._own.astype(np.float32)
        said = np.array([verdicts[row] for row in judged])
        # Enough verdicts of both kinds may also show that the model's score says little here.
        schooled = float(min(min(said.sum(), (~said).sum()) / _ENOUGH, 1) ** 4)
        doubt, lean = _DOUBT * schooled, own - 0.5
        noise = _NOISE + _SURE_NOISE * (1 - schooled) * ~said * own[judged] ** 4

        def kernel(some: Rows) -> Floats:
            alike = np.expm1(self._directions[some] @ self._directions[judged].T) / math.expm1(1)
            if schooled < 1:  # until then, a dismissed crown says little of a sure roof
                apart = np.subtract.outer(own[some], own[judged]) / _SCORE_WIDTH
                alike *= schooled + (1 - schooled) * np.exp(-0.5 * apart**2)
            return np.asarray(alike + doubt * np.outer(lean[some], lean[judged]))

        # The constant soaks up how often this reviewer confirms, which moves nothing.
        pull = np.linalg.solve(kernel(judged) + doubt + np.diag(noise), said - own[judged])
        batches = np.split(rows, range(_BATCH, len(rows), _BATCH))
        return np.concatenate([kernel(batch) @ pull.astype(np.float32) for batch in batches])

    @cached_property
    def _directions(self) -> Floats:
        """Unit vectors from the flight's average, and zeros for a row with no descriptor."""
        known = np.array([bool(lead.descriptor) for lead in self._leads])
        packed = np.frombuffer(b"".join(lead.descriptor for lead in self._leads), np.float16)
        points = packed.reshape(known.sum(), -1).astype(np.float32)
        points -= points.mean(0)
        spread = points.std(0)
        points /= spread + 0.1 * np.median(spread) + 1e-6
        directions = np.zeros((len(known), points.shape[1]), np.float32)
        directions[known] = points / (np.linalg.norm(points, axis=1, keepdims=True) + 1e-6)
        return directions


def _representative(verdicts: Mapping[int, bool]) -> Rows:
    """At most `_MOST_VERDICTS` rows, of which the rarer verdict gets up to half."""
    random = np.random.default_rng(0)
    sides = [sorted(at for at in verdicts if verdicts[at] == side) for side in (True, False)]
    rare, common = (random.permutation(np.array(side, np.intp)) for side in sorted(sides, key=len))
    return np.concatenate([rare[: _MOST_VERDICTS // 2], common])[:_MOST_VERDICTS]
