"""Take a run's unfinished frames through the sweep and the second look.

Each stage reads what is left to do from the run's file, and each choice depends on stored results
alone, so a survey that was stopped anywhere ends as an unbroken one would.
"""

import logging
import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from dossel.geo.ground import Ground
from dossel.imagery.placement import has_sidecar
from dossel.jobs.pool import Failure, Pool
from dossel.store import progress
from dossel.store.database import Database
from dossel.store.packing import Examined, pack_ground, unpack_ground
from dossel.store.progress import Row
from dossel.store.sources import stamp
from dossel.surveying.examine import Examiner, Opened
from dossel.surveying.resume import Piece, contents, pieces_of, work_through

TILE = 1024
_SMALL_RUN, _LOOKED_SHARE = 100, 0.03
_UNSURE, _STRETCH = 0.36, 3  # the doubt of scores from 0.1 to 0.9
_LIKELY_SHARE = 1 / 3  # of the second looks; the most doubtful, which gain most, get the rest

_notices = logging.getLogger("dossel")


def default_looks(pieces: int) -> int:
    return min(pieces, max(_SMALL_RUN, round(pieces * _LOOKED_SHARE)))


def stretched(budget: int, doubts: Sequence[float]) -> int:
    """More looks, within a bound, for a flight of which the sweep is often unsure."""
    unsure = sum(doubt > _UNSURE for doubt in doubts)
    return min(max(budget, math.ceil(unsure / (1 - _LIKELY_SHARE))), _STRETCH * budget)


def choose_looks(scores: Sequence[float], doubts: Sequence[float], budget: int) -> list[int]:
    """The indexes of the likeliest, and then of the most doubtful."""
    likely = np.argsort(np.negative(scores), kind="stable")[: math.ceil(budget * _LIKELY_SHARE)]
    doubtful = np.lexsort((np.negative(scores), np.negative(doubts)))
    return sorted(list(dict.fromkeys([*likely.tolist(), *doubtful.tolist()]))[:budget])


class Stages:
    def __init__(self, database: Database, examiner: Examiner, pool: Pool) -> None:
        self._database, self._examiner, self._pool = database, examiner, pool
        self._rows: dict[int, Row] = {}
        self._vanished = False
        """A source went missing, so choices made without it must be made again next time."""

    def run(self, frames: set[int]) -> None:
        """Examine whichever of these frames, by id, still need it."""
        self._rows = {row.id: row for row in progress.listed(self._database) if row.id in frames}
        self._locate()
        pieces = self._open()
        budget = self._budget(len(pieces)) if pieces else 0
        if budget < len(pieces):
            self._examine(pieces, look=False)
            pieces = self._choose(pieces, budget)
        self._examine(pieces, look=True)
        with self._database.writing():
            progress.settle(self._database, () if self._vanished else frames)
            self._database.set_settings(replace(self._database.settings(), finished=True))

    def _locate(self) -> None:
        """Give examined photos today's positions. Only a change of scale costs their results."""
        examiner = self._examiner
        photos = (row for row in self._rows.values() if row.examined and not row.tiles)
        stale = [
            r for r in photos if r.placing != examiner.placing(r.frame) and stamp(r.frame.path)
        ]
        located = list(self._pool.map(partial(_relocate, examiner), stale, "Locating"))
        # Of a frame that had no place, the run kept too small a picture to align or to compare.
        placed = {
            (row.frame, ground): row.id
            for row, ground in located
            if isinstance(ground, Ground) and ground.located
            if not ((before := unpack_ground(row.ground)) and before.located)
        }
        for batch in self._pool.batches(examiner.thumbnail, list(placed), "Keeping pictures"):
            kept = {placed[key]: jpeg for key, jpeg in batch if isinstance(jpeg, bytes)}
            progress.replace_thumbnails(self._database, kept)
        with self._database.writing():
            for row, ground in located:
                if isinstance(ground, Failure) or examiner.reduction(ground) != row.reduction:
                    progress.forget_frames(self._database, [row.id])
                else:
                    columns = {
                        "ground": pack_ground(ground),
                        "placing": examiner.placing(row.frame),
                    }
                    progress.update_frame(self._database, row.id, **columns)

    def _open(self) -> list[Piece]:
        """The pieces that are not settled, in the flight's order."""
        rows = self._rows.values()
        # A world file put beside a photo makes a mosaic of it, and so may a new release.
        unknown = [
            row.frame
            for row in rows
            if row.frame.seconds is None
            and (row.tiles != 0 or not row.examined or has_sidecar(row.frame.path))
        ]
        opened = dict(self._pool.map(self._examiner.open, unknown, "Opening"))
        # A video or a mosaic is hashed once, and not with each of its pieces.
        shared = [
            r
            for r in rows
            if r.frame.seconds is not None or isinstance(opened.get(r.frame), Opened)
        ]
        hashes = contents((row.frame.path for row in shared if not row.sha256), self._pool)
        pieces = []
        with self._database.writing():
            for row in rows:
                found = opened.get(row.frame)
                if isinstance(found, Failure):
                    self._fail(Piece(row.id, row.frame), found)
                    continue
                own = pieces_of(row.id, row.frame, found and found.mosaic, TILE)
                self._note_opened(row, found, len(own), hashes.get(row.frame.path))
                pieces += own
        done = progress.done(self._database)
        return [piece for piece in pieces if piece.key not in done or not done[piece.key].settled]

    def _note_opened(
        self, row: Row, found: Opened | None, pieces: int, content: str | None
    ) -> None:
        columns: dict[str, object] = {"tiles": pieces if found else 0}
        if found:  # its coordinates may come from --crs, or from a file beside it
            columns |= {"reduction": found.mosaic.reduction, "ground": pack_ground(found.ground)}
        if content:
            columns |= {"sha256": content}
        columns = {name: value for name, value in columns.items() if getattr(row, name) != value}
        if row.examined and columns.keys() & {"tiles", "reduction"}:
            progress.forget_frames(self._database, [row.id])
        if columns:
            progress.update_frame(self._database, row.id, **columns)

    def _budget(self, new: int) -> int:
        """Frames added to a run get what is left of its budget, and at least their share of it."""
        look = self._examiner.recipe.look or 0
        settled = [done for done in progress.done(self._database).values() if done.settled]
        count = len(settled) + new
        total = count if look == "all" else default_looks(count) if look == "default" else look
        return max(total - sum(done.looked for done in settled), math.ceil(total * new / count))

    def _choose(self, pieces: Sequence[Piece], budget: int) -> list[Piece]:
        done = progress.done(self._database)
        swept = [
            piece for piece in pieces if piece.key in done and done[piece.key].swept is not None
        ]
        scores, doubts = ([done[piece.key][at] or 0.0 for piece in swept] for at in (2, 3))
        if self._examiner.recipe.look == "default":
            budget = stretched(budget, doubts)
        chosen = [swept[at] for at in choose_looks(scores, doubts, budget)] if budget else []
        wanted = set(chosen)
        if unwanted := [piece for piece in swept if done[piece.key].looked and piece not in wanted]:
            progress.forget(self._database, [piece.key for piece in unwanted])
            self._examine(unwanted, look=False)
        return chosen

    def _examine(self, pieces: Sequence[Piece], look: bool) -> None:
        done = progress.done(self._database) if pieces else {}

        def is_due(piece: Piece) -> bool:
            had = done.get(piece.key)
            return not had or (not had.looked if look else had.swept is None)

        def save(results: list[tuple[Piece, Examined | Failure]]) -> None:
            with self._database.writing():
                for piece, result in results:
                    if isinstance(result, Failure):
                        self._fail(piece, result, has_result=piece.key in done)
                    else:
                        progress.save(self._database, piece.key, result, done.get(piece.key))

        work, stage = (
            partial(self._examiner.examine, look=look),
            "Second look" if look else "Sweeping",
        )
        work_through(self._pool, work, list(filter(is_due, pieces)), stage, save)

    def _fail(self, piece: Piece, failure: Failure, has_result: bool = False) -> None:
        frame = piece.frame
        # A broken link, which was never there, is no loss.
        self._vanished |= bool(self._rows[piece.frame_id].stamp and not stamp(frame.path))
        cause = failure.without(frame.path)
        if has_result:
            _notices.warning("%s keeps its sweep: the second look failed. %s", frame.name, cause)
        else:
            ground = pack_ground(self._examiner.locate(frame, (0, 0)))
            progress.fail(self._database, piece.frame_id, cause, ground)


def _relocate(examiner: Examiner, row: Row) -> Ground:
    return examiner.locate(row.frame, (unpack_ground(row.ground) or Ground((0, 0))).shape)
