"""Take a run's unfinished frames through adaptation, sweep and second look.

Each step reads what is left to do from the run's file, and each choice depends on stored results
alone, so a survey that was stopped anywhere ends as an unbroken one would.
"""

import logging
import math
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import TypeVar

import numpy as np

from dossel.errors import DosselError
from dossel.imagery.frames import Frame
from dossel.jobs.pool import Failure, Pool
from dossel.model.model import Model
from dossel.runs.database import Database
from dossel.runs.examiner import Examined, Examiner, Piece
from dossel.runs.packing import unpack_evidence
from dossel.runs.ranking import choose_looks, default_looks
from dossel.runs.sources import stamp
from dossel.teaching.adaptation import adapt, pick_diverse

DESCRIBED = 400
LESSONS = 24
_SAVE_SECONDS = 0.5

_Key = tuple[int, int]
_Result = TypeVar("_Result")
_notices = logging.getLogger("dossel")


class Surveyor:
    def __init__(self, database: Database, examiner: Examiner, pool: Pool) -> None:
        self._database, self._examiner, self._pool = database, examiner, pool
        self._vanished = False
        """A source went missing, so choices made without it must be made again next time."""

    def survey(self, frames: dict[int, Frame]) -> None:
        """Examine whichever of these frames, by id, still need it."""
        settings = self._database.settings()
        look = settings.recipe.look
        pieces = self._open(frames)
        if look is None:
            self._examine(pieces, look=False)
        elif pieces:
            budget = self._budget(look, len(pieces))
            self._adapt(pieces, needed=budget < len(pieces))
            if budget < len(pieces):
                self._examine(pieces, look=False)
                pieces = self._choose(pieces, budget)
            self._examine(pieces, look=True)
        self._settle(frames)
        self._database.set_settings(replace(settings, finished=True))

    def _open(self, frames: dict[int, Frame]) -> list[Piece]:
        """The pieces that are not settled, in the flight's order."""
        settled = self._keys("settled")
        tiles = dict(self._database.rows("SELECT id, tiles FROM frames WHERE tiles IS NOT NULL"))
        unsettled = {
            at: frame
            for at, frame in frames.items()
            if at not in tiles or any((at, tile) not in settled for tile in range(tiles[at] or 1))
        }
        unknown = {frame.path: None for at, frame in unsettled.items() if tiles.get(at) != 0}
        opened = dict(self._pool.map(self._examiner.open, list(unknown), "Opening"))
        pieces = []
        with self._database.writing() as connection:
            for at, frame in unsettled.items():
                found = opened.get(frame.path)
                if found is None:
                    pieces.append(Piece(at, frame))
                elif isinstance(found, Failure):
                    self._fail(Piece(at, frame), found)
                else:
                    own = found.pieces(at, frame)
                    connection.execute(
                        "UPDATE frames SET tiles = ?, sha256 = ?, ground = ? WHERE id = ?",
                        (len(own) if found.mosaic else 0, found.sha256, found.ground, at),
                    )
                    pieces += own
        return [piece for piece in pieces if _key(piece) not in settled]

    def _budget(self, look: int | str, new: int) -> int:
        """Frames added to a run get what is left of its budget, and at least their share of it."""
        [(old, spent)] = self._database.rows(
            "SELECT count(*), total(looked) FROM views WHERE settled"
        )
        count = old + new
        total = count if look == "all" else default_looks(count) if look == "default" else int(look)
        budget = max(total - int(spent), math.ceil(total * new / count))
        # Learning the flight takes second looks too: no use spending more than it would save.
        return new if look == "default" and new <= budget + LESSONS * (not old) else budget

    def _adapt(self, pieces: Sequence[Piece], needed: bool) -> None:
        """Take up the run's adaptation, or make one if the sweep is `needed` on its own."""
        model = self._database.model("adaptation")
        if model is None and needed and (model := self._learn(pieces)):
            with self._database.writing():
                self._forget(map(_key, pieces))  # examined under some other sweep
                self._database.set_model("adaptation", None if self._vanished else model)
        self._examiner = replace(self._examiner, model=model or self._examiner.model)

    def _learn(self, pieces: Sequence[Piece]) -> Model | None:
        spread = np.linspace(0, len(pieces) - 1, min(len(pieces), DESCRIBED)).round().astype(int)
        sample = [pieces[at] for at in spread]
        described = self._gather(self._examiner.describe, sample, "Sampling the flight")
        candidates, descriptors = list(described), np.array(list(described.values()))
        chosen = [candidates[at] for at in pick_diverse(descriptors, LESSONS)]
        lessons = self._gather(self._examiner.lesson, chosen, "Learning this flight")
        if not lessons:
            return None
        model = self._examiner.model
        [(_, adapted)] = self._pool.map(partial(adapt, model), [[*lessons.values()]], "Adapting")
        if isinstance(adapted, Failure):
            raise DosselError(f"Could not adapt the model to this flight. {adapted.cause}")
        return adapted

    def _gather(
        self, work: Callable[[Piece], _Result | None], pieces: Sequence[Piece], stage: str
    ) -> dict[Piece, _Result]:
        """Results in the order of `pieces`. Those that fail here are listed when they are swept."""
        results = {}
        for piece, result in self._pool.map(work, pieces, stage):
            if isinstance(result, Failure):
                self._note_loss(piece)
            elif result is not None:
                results[_key(piece)] = result
        return {piece: results[_key(piece)] for piece in pieces if _key(piece) in results}

    def _choose(self, pieces: Sequence[Piece], budget: int) -> list[Piece]:
        query = "SELECT frame, tile, evidence, arrays FROM views WHERE NOT settled AND NOT looked"
        with self._database.reading() as connection:
            evidence = {(f, t): unpack_evidence(*row) for f, t, *row in connection.execute(query)}
        swept = [piece for piece in pieces if _key(piece) in evidence]
        picks = choose_looks([evidence[_key(p)] for p in swept], budget) if swept and budget else []
        chosen = [swept[at] for at in picks]
        unwanted = self._keys("looked") & {*map(_key, swept)} - {*map(_key, chosen)}
        self._forget(unwanted, "looked")
        return chosen

    def _examine(self, pieces: Sequence[Piece], look: bool) -> None:
        done = self._keys("looked" if look else "NOT looked")
        swept = self._keys("NOT looked") if look else set()
        todo = [piece for piece in pieces if _key(piece) not in done]
        work = self._examiner.look if look else self._examiner.sweep
        waiting: list[tuple[Piece, Examined | Failure]] = []
        saved = time.monotonic()
        try:
            for batch in self._pool.batches(work, todo, "Second look" if look else "Sweeping"):
                waiting += batch
                if time.monotonic() - saved > _SAVE_SECONDS:
                    batch, waiting, saved = waiting, [], time.monotonic()
                    self._save(batch, look, swept)
        finally:  # also when cancelled: what the progress bar has counted is not done again
            self._save(waiting, look, swept)

    def _save(
        self, results: Sequence[tuple[Piece, Examined | Failure]], look: bool, swept: set[_Key]
    ) -> None:
        with self._database.writing() as connection:
            for piece, result in results:
                if isinstance(result, Failure):
                    self._fail(piece, result, has_sweep=_key(piece) in swept)
                    continue
                view = connection.execute(
                    "INSERT INTO views (frame, tile, looked, box, pixels, evidence, arrays,"
                    " findings) VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
                    (*_key(piece), look, *result[:5]),
                ).lastrowid
                connection.execute(
                    "INSERT INTO maps VALUES (?, ?, ?)", (view, result.classes, result.thumbnail)
                )
                if result.ground:
                    connection.execute(
                        "UPDATE frames SET ground = ?, sha256 = coalesce(?, sha256) WHERE id = ?",
                        (result.ground, result.sha256, piece.frame_id),
                    )

    def _fail(self, piece: Piece, failure: Failure, has_sweep: bool = False) -> None:
        self._note_loss(piece)
        cause = failure.without(piece.frame.path)
        if has_sweep:
            _notices.warning(
                "%s keeps its sweep: the second look failed. %s", piece.frame.name, cause
            )
            return
        with self._database.writing() as connection:
            connection.execute(  # the least, so that it does not matter which tile failed first
                "UPDATE frames SET failure = min(?1, coalesce(failure, ?1)) WHERE id = ?2",
                (cause, piece.frame_id),
            )

    def _note_loss(self, piece: Piece) -> None:
        """A broken link, which was never there, is no loss."""
        if not self._vanished and not stamp(piece.frame.path):
            query = "SELECT 1 FROM frames WHERE id = ? AND stamp != ''"
            self._vanished = bool(self._database.rows(query, [piece.frame_id]))

    def _settle(self, frames: Iterable[int]) -> None:
        """Fix today's choices, so that frames added later change no result that was given."""
        if self._vanished:
            return
        with self._database.writing() as connection:
            self._forget(self._keys("looked AND NOT settled"), "NOT looked")
            connection.executemany(
                "UPDATE views SET settled = 1 WHERE frame = ? AND NOT settled", zip(frames)
            )

    def _keys(self, condition: str) -> set[_Key]:
        return set(self._database.rows(f"SELECT frame, tile FROM views WHERE {condition}"))

    def _forget(self, keys: Iterable[_Key], condition: str = "TRUE") -> None:
        with self._database.writing() as connection:
            query = f"DELETE FROM views WHERE frame = ? AND tile = ? AND {condition}"
            connection.executemany(query, keys)


def _key(piece: Piece) -> _Key:
    return piece.frame_id, piece.number
