"""The order in which a run's sightings are reviewed. Verdicts reorder it, and never shorten it."""

from collections.abc import Sequence

import numpy as np

from dossel.arrays import Doubles, Mask
from dossel.detection.results import REVIEW_THRESHOLD
from dossel.model.model import Judged
from dossel.sightings.ranking import Ranking, Rows
from dossel.sightings.records import CHANGES, Change, Lead, Verdict

_RUNNERS_UP = 2000
_PLACES = {change: at for at, change in enumerate(CHANGES)} | {"": CHANGES.index("unseen")}
_SUNK = len(CHANGES)


class Queue:
    """Each sighting is a row. Once queued, a row stays so: only its own verdict takes it out."""

    def __init__(
        self,
        leads: Sequence[Lead],
        queued: Sequence[bool],
        kept: Judged | None,
        changes: Sequence[Change],
    ) -> None:
        self._places = np.array([_PLACES[change] for change in changes], np.int8)
        self._ranking = Ranking(leads, kept)
        self.own: Doubles = np.array([lead.score for lead in leads], np.float64)
        self.scores = self.own.copy()
        self.queued = np.array(queued, bool)
        self.verdicts: dict[int, Verdict] = {}
        self._judged = np.zeros(len(leads), bool)
        self._fresh = np.zeros(len(leads), bool)

    def judge(self, row: int, verdict: Verdict | None) -> None:
        self.verdicts.pop(row, None)  # so that the latest comes last
        if verdict:
            self.verdicts[row] = verdict
        self._judged[row] = verdict is not None
        self._fresh[:] = False

    def rank(self, everything: bool) -> Rows:
        """Bring the scores up to date, and return the rows that have risen enough to be queued.

        Between two verdicts there is time only for the queue and the best of the rest.
        """
        due = ~self._fresh
        if not everything and len(due) > _RUNNERS_UP:
            if self._fresh.any():
                return np.zeros(0, np.intp)
            rest = np.where(self.queued, -1, self.scores)
            likely = self.queued | self._judged
            likely[np.argpartition(-rest, _RUNNERS_UP)[:_RUNNERS_UP]] = True
            due &= likely
        if len(rows := np.flatnonzero(due)):
            self.scores[rows] = self._ranking.scores(rows, self.verdicts)
            self.scores[list(self.verdicts)] = [v.confirmed for v in self.verdicts.values()]
            self._fresh |= due
        return np.flatnonzero(
            due & (self.scores >= REVIEW_THRESHOLD) & ~self.queued & ~self._judged
        )

    def waiting(self) -> Rows:
        """Best first, which leaves those that sank to the end."""
        return self._best_first(self.queued & ~self._judged)

    def listed(self, everything: bool) -> Rows:
        return self._best_first(self.queued | self._judged | everything)

    def is_low(self, rows: Rows | int) -> Mask:
        """What is new stays on top, however like last month's lawful village it is."""
        is_old = (self._places[rows] > _PLACES["grown"]) | self._judged[rows]
        return np.asarray((self.scores[rows] < REVIEW_THRESHOLD) & is_old)

    def _best_first(self, wanted: np.ndarray) -> Rows:
        rows = np.flatnonzero(wanted)
        places = np.where(self.is_low(rows), _SUNK, self._places[rows])
        return rows[np.lexsort((-self.scores[rows], places))]
