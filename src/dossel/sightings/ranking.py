"""Carry verdicts to the sightings that are like the judged ones.

A Gaussian process fits the gap between each verdict and its sighting's own score. Its kernel is 0
between unrelated things, so a hundred dismissed sandbanks leave a road where it was.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from itertools import chain, zip_longest
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dossel.arrays import Doubles, Floats
from dossel.model.model import Judged
from dossel.sightings.records import Lead, Verdict

_MOST_LESSONS, _MOST_KEPT = 320, 2000
_BATCH = 512
_NOISE = 0.3
_SURE_NOISE = 1.5
"""More, for a dismissal of what the model is sure of: that is often a house known to be lawful."""
_SHARPNESS = 2.5
_OTHER_KIND = 0.5
_SCORE_WIDTH, _SCORE_STEPS = 0.25, 32
_DOUBT, _ENOUGH = 1.0, 10
_FAINT, _CLOSE, _NAMED = 3.5, 11.0, 6.0
_SUREST = 0.998

Rows = NDArray[np.intp]


class _Lesson(NamedTuple):
    descriptor: bytes
    score: float
    """The model's own."""
    confirmed: bool
    guess: str
    kind: str
    """The reviewer's word for it, or else the model's guess."""


class Ranking:
    """Made once for a run's sightings, each of which is a row, and asked after every verdict."""

    def __init__(self, leads: Sequence[Lead], kept: Judged | None) -> None:
        """`kept` is what the model remembers of earlier flights."""
        self._leads = leads
        self._kept = _remembered(kept) if any(lead.descriptor for lead in leads) else []
        self._own = np.array([lead.score for lead in leads], np.float64)

    def scores(self, rows: Rows, verdicts: Mapping[int, Verdict]) -> Doubles:
        """The scores of these rows, from 0 to 1, once the verdicts, by row, have taught them."""
        given = _lessons((self._leads[row], verdict) for row, verdict in verdicts.items())
        if not (lessons := _representative(self._kept, given, _MOST_LESSONS)):
            return self._own[rows]
        moves, named = self._corrections(rows, lessons)
        if len(said := {lesson.confirmed for lesson in lessons}) == 1:
            # Being unlike a dismissed thing is no reason to rise, nor the reverse.
            moves = np.maximum(moves, 0) if True in said else np.minimum(moves, 0)
        # On the logit, a faint likeness leaves the order alone, and a close one overrules it.
        return _shifted(self._own[rows], _FAINT * moves + _CLOSE * moves**3 + _NAMED * named)

    def _corrections(self, rows: Rows, lessons: Sequence[_Lesson]) -> tuple[Doubles, Floats]:
        """How far each row moves, and how like it is to what the reviewer had to name."""
        descriptors, scores, verdicts, guesses, words = zip(*lessons, strict=True)
        taught, own, said = self._directed(descriptors), np.array(scores), np.array(verdicts)
        # Enough verdicts of both kinds may also show that the model's score says little here.
        schooled = float(min(min(said.sum(), (~said).sum()) / _ENOUGH, 1) ** 4)
        doubt, lean = _DOUBT * schooled, own - 0.5
        noise = _NOISE + _SURE_NOISE * (1 - schooled) * ~said * own**4

        def related(kinds: NDArray[np.str_], steps: Doubles) -> Floats:
            """Until schooled, a dismissed crown says little of a sure roof."""
            near = np.exp(-0.5 * (np.subtract.outer(steps, own) / _SCORE_WIDTH) ** 2)
            kin = np.where(kinds[:, None] == guesses, 1, _OTHER_KIND)
            return np.asarray(kin * (schooled + (1 - schooled) * near), np.float32)

        alike, between = _alike(taught, taught), related(np.array(guesses), own)
        # The constant soaks up how often this reviewer confirms, which moves nothing.
        kernel = alike * between + doubt * (1 + np.outer(lean, lean)) + np.diag(noise)
        pull = np.linalg.solve(kernel, said - own).astype(np.float32)
        # The model cannot find a kind that it has no word for, so each is sought by its look.
        names = sorted({one.kind for one in lessons if one.confirmed and one.kind != one.guess})
        members = np.array([said & (np.array(words) == name) for name in names] or [said & False])
        seek = np.linalg.solve(alike + _NOISE * np.eye(len(said)), members.T).astype(np.float32)

        kinds, steps, groups = self._groups
        pulls = related(kinds, steps) * pull
        moves, named = np.empty((2, len(rows)), np.float32)
        for start in range(0, len(rows), _BATCH):
            batch, into = rows[start : start + _BATCH], slice(start, start + _BATCH)
            alike = _alike(self._directions[batch], taught)
            moves[into] = np.einsum("ij,ij->i", alike, pulls[groups[batch]])
            named[into] = (alike @ seek).max(1).clip(0, 1) ** 2
        return moves + doubt * float(lean @ pull) * (self._own[rows] - 0.5), named

    @cached_property
    def _groups(self) -> tuple[NDArray[np.str_], Doubles, Rows]:
        """The kind and the rounded score of each group of rows, and each row's group."""
        kinds, numbers = np.unique([lead.kind for lead in self._leads], return_inverse=True)
        steps = np.linspace(0, 1, _SCORE_STEPS + 1)
        groups = numbers * len(steps) + np.round(self._own * _SCORE_STEPS).astype(np.intp)
        return kinds.repeat(len(steps)), np.tile(steps, len(kinds)), groups

    @cached_property
    def _directions(self) -> Floats:
        """Zeros for a row with no descriptor."""
        known = np.array([bool(lead.descriptor) for lead in self._leads])
        directed = self._directed([lead.descriptor for lead in self._leads if lead.descriptor])
        directions = np.zeros((len(known), directed.shape[1]), np.float32)
        directions[known] = directed
        return directions

    def _directed(self, descriptors: Sequence[bytes]) -> Floats:
        """Unit vectors from the flight's average."""
        points = (_points(descriptors) - self._usual[0]) / self._usual[1]
        return np.asarray(points / (np.linalg.norm(points, axis=1, keepdims=True) + 1e-6))

    @cached_property
    def _usual(self) -> tuple[Floats, Floats]:
        """The mean and the spread of the descriptors. A handful say little of either."""
        points = _points([lead.descriptor for lead in self._leads if lead.descriptor])
        trust, spread = len(points) / (len(points) + 20), points.std(0)
        return trust * points.mean(0), spread + (1.1 - trust) * np.median(spread) + 1e-3


def judged_with(kept: Judged | None, given: Iterable[tuple[Lead, Verdict]]) -> Judged | None:
    """What a model should remember, once it has these verdicts as well."""
    if not (lessons := _representative(_remembered(kept), _lessons(given), _MOST_KEPT)):
        return None
    descriptors, scores, confirmed, guesses, kinds = zip(*lessons, strict=True)
    points = _points(descriptors).astype(np.float16)
    return Judged(points, np.array(confirmed), kinds, guesses, np.array(scores, np.float32))


def _lessons(given: Iterable[tuple[Lead, Verdict]]) -> list[_Lesson]:
    return [
        _Lesson(lead.descriptor, lead.score, said.confirmed, lead.kind, said.kind or lead.kind)
        for lead, said in given
        if lead.descriptor
    ]


def _remembered(kept: Judged | None) -> list[_Lesson]:
    if kept is None:
        return []
    columns = kept.scores.tolist(), kept.confirmed.tolist(), kept.guesses, kept.kinds
    return list(map(_Lesson, map(np.ndarray.tobytes, kept.descriptors), *columns))


def _representative(kept: Sequence[_Lesson], given: Sequence[_Lesson], most: int) -> list[_Lesson]:
    """The latest of each verdict and kind in turn, so that two mines outlast a thousand roads."""
    again, groups = {lesson.descriptor for lesson in given}, defaultdict(list)
    for lesson in reversed([*(old for old in kept if old.descriptor not in again), *given]):
        groups[lesson.confirmed, lesson.kind].append(lesson)
    turns = zip_longest(*(groups[key][:most] for key in sorted(groups)))
    return sorted([lesson for lesson in chain.from_iterable(turns) if lesson][:most])


def _points(descriptors: Sequence[bytes]) -> Floats:
    packed = np.frombuffer(b"".join(descriptors), np.float16)
    return packed.reshape(len(descriptors), -1).astype(np.float32)


def _shifted(scores: Doubles, logits: Doubles) -> Doubles:
    """With the odds times exp(`logits`), in such a way that even 0 can rise and 1 can fall."""
    start = scores.clip(1 - _SUREST, _SUREST)
    end = 1 / (1 + (1 / start - 1) * np.exp(-logits.clip(-25, 25)))
    risen = scores + (1 - scores) * (end - start) / (1 - start)
    return np.where(logits == 0, scores, np.where(logits > 0, risen, scores * end / start)).clip(
        0, 1
    )


def _alike(first: Floats, second: Floats) -> Floats:
    alike = first @ (second.T * np.float32(_SHARPNESS))
    np.exp(alike, out=alike)
    alike -= 1
    alike /= np.expm1(_SHARPNESS, dtype=np.float32)
    return alike
