"""Carry verdicts to the frames that are like the judged ones.

A Gaussian process fits the gap between each verdict and its frame's own score. Its kernel is 0
between unrelated frames, so a hundred dismissed sandbanks leave a road where it was.
"""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from dossel.arrays import Doubles, Floats
from dossel.detection.evidence import Evidence

_MOST_VERDICTS = 2000
_BATCH = 4096
_SHARPNESS = 1.0
_NOISE = 0.1
_SURE_NOISE = 2.0
"""More, for a dismissal of what the map is sure of: that is often a house known to be lawful."""
_SCORE_WIDTH = 0.25
_DOUBT, _ENOUGH = 10.0, 10
_LOOK_SHARE = 0.75
"""Of the likeness of two frames that both had a second look."""


def corrections(evidence: Sequence[Evidence], verdicts: Mapping[int, bool]) -> Doubles:
    """What to add to each frame's own score."""
    judged = _representative(verdicts)
    own = np.array([frame.score for frame in evidence])
    looked = np.array([frame.embedding is not None for frame in evidence])
    swept = _directions([frame.descriptor for frame in evidence])
    seen = _directions([frame.embedding for frame in evidence if frame.embedding is not None])
    place = np.cumsum(looked) - 1
    said = np.array([verdicts[index] for index in judged])
    gaps, lean = said - own[judged], own - 0.5
    # Enough verdicts of both kinds may also show that the map's score says little on this flight.
    schooled = min(min(said.sum(), (~said).sum()) / _ENOUGH, 1) ** 4
    doubt = _DOUBT * schooled
    noise = _NOISE + _SURE_NOISE * (1 - schooled) * ~said * own[judged] ** 4

    def kernel(some: NDArray[np.intp], look_share: float) -> Doubles:
        weight = np.where(looked, np.sqrt(1 - look_share), 1)
        alike = _alike(swept[some], swept[judged]) * np.outer(weight[some], weight[judged])
        rows, columns = looked[some], looked[judged]
        both = _alike(seen[place[some[rows]]], seen[place[judged[columns]]])
        alike[np.ix_(rows, columns)] += look_share * both
        # Until then, a dismissed crown says little of a sure roof in the same forest.
        apart = np.subtract.outer(own[some], own[judged]) / _SCORE_WIDTH
        alike *= schooled + (1 - schooled) * np.exp(-0.5 * apart**2)
        return np.asarray(alike + doubt * np.outer(lean[some], lean[judged]))

    moves = np.zeros(len(own))
    for frames, share in ((np.flatnonzero(~looked), 0.0), (np.flatnonzero(looked), _LOOK_SHARE)):
        # The constant soaks up how often this reviewer confirms, which moves no frame.
        covariance = kernel(judged, share) + doubt + np.diag(noise)
        pull = np.linalg.solve(covariance, gaps)
        for start in range(0, len(frames), _BATCH):
            batch = frames[start : start + _BATCH]
            moves[batch] = kernel(batch, share) @ pull
    return moves


def rarity(evidence: Sequence[Evidence]) -> Doubles:
    """How far each frame's sweep features lie from the rest of its flight's."""
    points = _standardised([frame.descriptor for frame in evidence])
    return np.asarray(np.square(points).mean(1), np.float64)


def _representative(verdicts: Mapping[int, bool]) -> NDArray[np.intp]:
    """At most `_MOST_VERDICTS` indexes, of which the rarer verdict gets up to half."""
    random = np.random.default_rng(0)
    sides = [sorted(at for at in verdicts if verdicts[at] == side) for side in (True, False)]
    rare, common = (random.permutation(np.array(side, np.intp)) for side in sorted(sides, key=len))
    return np.concatenate([rare[: _MOST_VERDICTS // 2], common])[:_MOST_VERDICTS]


def _standardised(vectors: Sequence[NDArray[np.float16]]) -> Floats:
    points = np.array(vectors, np.float32)
    points -= points.mean(0)
    spread = points.std(0)
    points /= spread + 0.1 * np.median(spread) + 1e-6
    return points


def _directions(vectors: Sequence[NDArray[np.float16]]) -> Floats:
    """Unit vectors from the flight's average frame."""
    if not vectors:
        return np.zeros((0, 1), np.float32)
    points = _standardised(vectors)
    points /= np.linalg.norm(points, axis=1, keepdims=True) + 1e-6
    return points


def _alike(some: Floats, others: Floats) -> Doubles:
    return np.asarray(np.expm1(_SHARPNESS * (some @ others.T)) / np.expm1(_SHARPNESS), np.float64)
