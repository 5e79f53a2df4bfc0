"""Order a flight's frames, and choose those that deserve a second look."""

from collections.abc import Mapping, Sequence

import numpy as np

from dossel.arrays import Doubles
from dossel.detection.evidence import Evidence
from dossel.runs.likeness import corrections, rarity

REVIEW_THRESHOLD = 0.5
_SMALL_RUN = 70
_PROMISING_SHARE = 0.8
_UNFAMILIAR_FLIGHT = 0.25
_MARGIN = 0.1


def rank(evidence: Sequence[Evidence], verdicts: Mapping[int, bool]) -> Doubles:
    """Each frame's score, from 0 to 1, once the verdicts on some, by index, have taught it."""
    scores = np.array([frame.score for frame in evidence], np.float64)
    if not verdicts:
        return scores
    moves = corrections(evidence, verdicts)
    if len(set(verdicts.values())) == 1:  # being unlike a dismissed frame is no reason to rise
        moves = np.maximum(moves, 0) if all(verdicts.values()) else np.minimum(moves, 0)
    scores = _bounded(scores + moves)
    scores[list(verdicts)] = list(verdicts.values())
    return scores


def _bounded(scores: Doubles) -> Doubles:
    """Bend the two ends into 0 to 1. Clipping would lose their order."""
    middle = np.clip(scores, _MARGIN, 1 - _MARGIN)
    beyond = scores - middle
    return np.asarray(middle + _MARGIN * beyond / (_MARGIN + np.abs(beyond)))


def default_looks(frames: int) -> int:
    """All the frames of a small run, and a twentieth of a large one."""
    return min(frames, max(_SMALL_RUN, round(frames / 20)))


def choose_looks(evidence: Sequence[Evidence], budget: int) -> list[int]:
    """Mostly the best so far. The rest go in turn to the most doubtful and the most unusual."""
    scores = np.array([frame.score for frame in evidence])
    visible = np.array([frame.obscured is None for frame in evidence])
    doubts = np.array([frame.doubt for frame in evidence])
    best, doubtful, unusual = (
        np.argsort(-worth, kind="stable")
        for worth in (scores, doubts * visible, rarity(evidence) * visible)
    )
    promising = best[: int(np.ceil(budget * _PROMISING_SHARE))]
    queue = [*promising[scores[promising] > 0], *np.column_stack([unusual, doubtful]).ravel()]
    return sorted(list(dict.fromkeys(map(int, queue)))[:budget])


def flight_is_unfamiliar(evidence: Sequence[Evidence]) -> bool:
    novelty = [
        frame.novelty for frame in evidence if frame.embedding is not None and not frame.obscured
    ]
    return bool(novelty and np.median(novelty) > _UNFAMILIAR_FLIGHT)
