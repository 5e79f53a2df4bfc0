"""A run as it is read: its frames, its sightings in order, and their pictures."""

import hashlib
import threading
from collections import Counter, defaultdict
from collections.abc import Iterable
from contextlib import nullcontext, suppress
from functools import lru_cache, partial
from pathlib import Path
from typing import Self

import numpy as np
import shapely

from dossel.arrays import Bytes
from dossel.detection.results import REVIEW_THRESHOLD, STRANGE_FRAME
from dossel.errors import OutputError
from dossel.files import StrPath
from dossel.imagery.folders import RUN_FILE
from dossel.model.model import Judged, Model
from dossel.sightings.boundaries import Boundaries
from dossel.sightings.coverage import Coverage
from dossel.sightings.extent import Size
from dossel.sightings.queue import Queue
from dossel.sightings.ranking import judged_with
from dossel.sightings.records import (
    Box,
    Counts,
    FrameRecord,
    Notice,
    Observation,
    Picture,
    Sighting,
    Verdict,
    View,
)
from dossel.store import areas, changes, pictures
from dossel.store.database import Database
from dossel.store.loading import Frames, load_entries, load_flight, load_observations, load_verdicts
from dossel.store.regrouping import regroup


class Results:
    """Any thread may use it. Close it, or open it in a `with`."""

    _sample: list[int] | None

    def __init__(self, database: Database) -> None:
        self.database, self.folder, self._lock = database, database.folder, threading.RLock()
        self._load()

    @classmethod
    def open(cls, folder: StrPath) -> Self:
        """Open a run folder, or the SQLite file in it."""
        path = Path(folder)
        database = Database(path.parent if path.name == RUN_FILE else path)
        try:
            return cls(database)
        except BaseException:
            database.close()
            raise

    @staticmethod
    def exists(folder: StrPath) -> bool:
        return Path(folder, RUN_FILE).is_file()

    def close(self) -> None:
        self.database.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def refresh(self) -> None:
        """Take in what another process has stored. It costs nothing if none has."""
        with self._lock:
            if self.database.rows("PRAGMA data_version") != self._version:
                self._load()

    def reload(self) -> None:
        """Take in what was stored through its own database."""
        with self._lock:
            self._load_sightings()

    @property
    def classes(self) -> tuple[str, ...]:
        return self.settings.recipe.classes

    @property
    def notices(self) -> tuple[Notice, ...]:
        """What a reader must be told before anything else."""
        holds: dict[Notice, bool] = {
            "synthetic": self.settings.synthetic,
            "unfinished": not self.settings.finished,
            "no-weights": self.settings.no_weights,
            "unfamiliar": self._novelty > STRANGE_FRAME,
        }
        return tuple(notice for notice, true in holds.items() if true)

    @property
    def revision(self) -> int:
        """Rises with each verdict, and each other change that a person makes."""
        return int(self.database.fact("revision") or 0)

    @property
    def files_lag(self) -> bool:
        """Whether the report and the other files were written before the latest such change."""
        return self.revision != (self.database.fact("written") or 0)

    def model(self) -> Model:
        """The model that the run was made with."""
        return self.database.model()

    def counts(self) -> Counts:
        with self._lock:
            queue = self._ranked()
            waiting, tally = queue.waiting(), self._tally
            confirmed = sum(verdict.confirmed for verdict in queue.verdicts.values())
            return Counts(
                frames=len(self._frames),
                examined=tally["ok"],
                obscured=tally["obscured"],
                failed=tally["failed"],
                looked=tally["looked"],
                to_review=len(waiting),
                confirmed=confirmed,
                dismissed=len(queue.verdicts) - confirmed,
                sunk=int(queue.is_low(waiting).sum()),
                pending=tally["pending"],
                partly_hidden=tally["partly hidden"],
            )

    def flight(self) -> list[FrameRecord]:
        """Every frame, in the order of the inputs. `frame.order` is its index here."""
        return list(self._frames.values())

    def frames(self) -> list[FrameRecord]:
        """Every frame, best first, with the failed ones last."""
        scores = self._frame_scores()
        return sorted(self._frames.values(), key=lambda frame: -scores.get(frame.id, -1.0))

    def frame(self, name: str) -> FrameRecord | None:
        return self._named.get(name)

    def score(self, frame: FrameRecord) -> float | None:
        """From 0 to 1. None if it failed or is pending."""
        return self._frame_scores().get(frame.id)

    def sightings(self, *, everything: bool = False) -> list[Sighting]:
        """Those to review and those with a verdict, best first.

        With `everything`, also each weak finding, and each frame or tile that has no notable one.
        """
        with self._lock:
            return self._at(self._ranked(everything=True).listed(everything))

    def queue(self, start: int = 0, stop: int | None = None) -> list[Sighting]:
        """A stretch of those to review: best first, and those that sank last."""
        with self._lock:
            return self._at(self._ranked().waiting()[start:stop])

    def judged(self, start: int = 0, stop: int | None = None) -> list[Sighting]:
        """A stretch of those with a verdict, latest first."""
        with self._lock:
            return self._at([*reversed(self._ranked().verdicts)][start:stop])

    def sample(self, start: int = 0, stop: int | None = None) -> tuple[list[Sighting], int]:
        """A stretch of the frames and tiles that the ranking passed over, and their number.

        Their order is random, and no verdict changes it or them.
        """
        with self._lock:
            if self._sample is None:
                self._sample = self._passed_over()
            self._ranked()
            return self._at(self._sample[start:stop]), len(self._sample)

    def sighting(self, key: str | int) -> Sighting | None:
        """The one with this key or id, or else the best that the frame of this name shows."""
        with self._lock:
            self._ranked()
            if (row := self._rows.get(key)) is not None:
                return self._at([row])[0]
            frame = self._named.get(key) if isinstance(key, str) else None
            return next(iter(self.sightings_in(frame)), None) if frame else None

    def sightings_in(self, frame: FrameRecord) -> list[Sighting]:
        """All that a frame shows, weak ones included, best first by the model's own score."""
        query = (
            "SELECT id FROM sightings WHERE frame = ?1"
            " UNION SELECT sighting FROM findings WHERE frame = ?1"
        )
        with self._lock:
            found = self.database.rows(query, [frame.id])
            rows = [self._rows[at] for (at,) in found if at in self._rows]
            return self._at(sorted(rows, key=lambda row: (-self._queue.own[row], row)))

    def observations(self, frame: FrameRecord) -> list[Observation]:
        """What was found or marked in a frame, best first."""
        own = load_observations(self.database, self._frames, "frame", frame.id)
        return [seen for seen in own if seen.origin != "earlier"]

    def verdicts(self) -> dict[str, Verdict]:
        """Every verdict, by its sighting's key or its frame's name."""
        with self._lock:
            return {self._frames[at].name: verdict for at, verdict in self._on_frames.items()} | {
                self._entries[row].key: verdict for row, verdict in self._queue.verdicts.items()
            }

    def views(self, frame: FrameRecord) -> list[View]:
        """The pieces in which it was examined: one, or a mosaic's tiles."""
        return self._views.get(frame.id, [])

    def coverage(self, view: View) -> tuple[shapely.Geometry, shapely.Geometry]:
        """The part of a view that holds data, and the part that is hidden, in source pixels."""
        [packed] = self.database.rows("SELECT valid, hidden FROM maps WHERE view = ?", [view.id])
        with self.database.unpacking():
            valid, hidden = shapely.from_wkb(packed)
        return shapely.box(*view.box) if valid is None else valid, hidden or shapely.Polygon()

    def thumbnail(self, view: View) -> bytes:
        """As `sightings.thumbnails.thumbnail` made it."""
        return pictures.thumbnail(self.database, view)

    def class_map(self, frame: FrameRecord) -> Bytes | None:
        """At the working scale; for a mosaic, a reduced overview. None if the frame failed."""
        views = self.views(frame)
        return pictures.class_map(self.database, views, frame.box) if views else None

    def picture(self, subject: Sighting | FrameRecord, window: Box | None = None) -> Picture | None:
        """From the run's own copy, or else from the source. None if there is neither."""
        frame, at = subject.frame if isinstance(subject, Sighting) else subject, None
        if isinstance(subject, Sighting) and not window:
            window, at = subject.window, subject.centre
        return pictures.picture(self.database, frame, self.views(frame), window or frame.box, at)

    def before(self, sighting: Sighting, window: Box | None = None) -> bytes | None:
        """A JPEG of the earlier flight's ground in its window, grey where that was not seen."""
        return changes.before(self.database, self.views(sighting.frame), window or sighting.window)

    def judged_for_model(self, model: Model) -> Judged | None:
        """What `model` remembers, with this run's verdicts too. None if it has none to give."""
        with self._lock:
            given = [(self._entries[row].lead, said) for row, said in self._queue.verdicts.items()]
        # Descriptors mean nothing to another network.
        if not given or model.network != self.model().network:
            return None
        return judged_with(model.judged, given)

    def has_source(self, frame: FrameRecord) -> bool:
        """Whether its file is there, with the content that was examined."""
        return pictures.has_source(self.database, frame)

    def _load(self) -> None:
        regroup(self.database)
        with self.database.reading() as connection:  # no other process may write in between
            if is_ours := not connection.in_transaction:
                connection.execute("BEGIN")
            try:
                self._version = self.database.rows("PRAGMA data_version")
                self.settings = self.database.settings()
                self._frames, views = load_flight(self.database)
                self._coverage: Coverage | None = None
                self._load_boundaries()
                self._load_sightings()
            finally:
                if is_ours:
                    connection.rollback()
        frames = self._frames.values()
        self._named = {frame.name: frame for frame in frames}
        self._views: dict[int, list[View]] = defaultdict(list)
        for view in views:
            self._views[view.frame.id].append(view)
        self._tally = Counter[str](frame.status for frame in frames)
        self._tally["looked"] = sum(frame.looked for frame in frames)
        self._tally["partly hidden"] = sum(f.status == "ok" and bool(f.note) for f in frames)
        novelty = [view.novelty for view in views if view.pixels and view.visible >= 0.5]
        self._novelty = float(np.median(novelty or [0]))

    def _load_boundaries(self) -> None:
        self.boundaries = Boundaries(areas.load_packed(self.database, "area"))

    def _load_sightings(self) -> None:
        self._entries = entries = load_entries(self.database, self._frames)
        self._rows: dict[str | int, int] = {entry.id: row for row, entry in enumerate(entries)}
        self._rows |= {entry.key: row for row, entry in enumerate(entries)}
        self.since = changes.load_since(self.database)
        self._changes = changes.load_changes(self.database)
        self._changes |= dict.fromkeys(areas.lawful_sightings(self.database), "known")
        self._queue = Queue(
            [e.lead for e in entries],
            [e.queued for e in entries],
            self.database.judged(),
            [self._changes.get(e.id, "") for e in entries],
        )
        for at, verdict in load_verdicts(self.database, "sighting").items():
            self._queue.judge(self._rows[at], verdict)
        self._on_frames = load_verdicts(self.database, "frame")
        self._scores: dict[int, float] | None = None
        self._sample = None
        # Not on the sightings: the outlines of a town would fill the memory.
        self._observe = lru_cache(64)(partial(_observe, self.database, self._frames))
        self._sizes: dict[int, Size | None] = {}

    def _ranked(self, everything: bool = False) -> Queue:
        """What verdicts lift into the queue is stored, so that taking one back hides nothing."""
        with self.database.unpacking():
            risen = self._queue.rank(everything).tolist()
        lifted = []
        for row in risen:
            frame = self._entries[row].lead.frame
            if frame.status != "obscured" and frame.id not in self._on_frames:
                self._queue.queued[row] = True
                lifted.append([self._entries[row].id])
        if lifted:
            with suppress(OutputError):  # on a read-only disk, no verdict can be taken back
                self.database.write("UPDATE sightings SET queued = 1 WHERE id = ?", lifted)
        return self._queue

    def _at(self, rows: Iterable[int]) -> list[Sighting]:
        found, queue = [], self._queue
        for row in map(int, rows):
            entry, verdict = self._entries[row], queue.verdicts.get(row)
            kind, _, frame, centre, window, _, whole = entry.lead
            score, waits = float(queue.scores[row]), bool(queue.queued[row]) and not verdict
            state = verdict, waits, waits and bool(queue.is_low(row)), whole
            lazy = partial(self._observe, entry.id), self._sizes
            vague = whole and not (entry.moved or queue.queued[row])
            rest = *lazy, self._changes.get(entry.id, ""), self.boundaries.names_of, vague
            found.append(
                Sighting(entry.id, entry.key, kind, score, frame, centre, window, *(state + rest))
            )
        return found

    def _frame_scores(self) -> dict[int, float]:
        """Each frame on its own, with each finding moved as verdicts have moved its sighting."""
        with self._lock:
            if self._scores is not None:
                return self._scores
            queue, scores = self._ranked(everything=True), defaultdict[int, float](float)
            shown = [(e.lead.frame.id, e.id, e.lead.score) for e in self._entries if e.lead.whole]
            query = "SELECT frame, sighting, score FROM findings WHERE origin != 'earlier'"
            own, now = queue.own.tolist(), queue.scores.tolist()
            for frame, sighting, score in shown + self.database.rows(query):
                if (row := self._rows.get(sighting)) in queue.verdicts:
                    score = now[row]
                elif row is not None and now[row] != own[row]:
                    sank = now[row] < own[row]
                    score = score * now[row] / own[row] if sank else score + now[row] - own[row]
                scores[frame] = max(scores[frame], score)
            scores.update({at: float(v.confirmed) for at, v in self._on_frames.items()})
            examined = (f for f in self._frames.values() if f.status in ("ok", "obscured"))
            self._scores = {frame.id: scores[frame.id] for frame in examined}
            return self._scores

    def _passed_over(self) -> list[int]:
        def lot(row: int) -> bytes:
            lead = self._entries[row].lead
            frame = lead.frame
            return hashlib.sha256(f"{frame.sha256} {frame.seconds} {lead.window}".encode()).digest()

        views = (view for own in self._views.values() for view in own)
        clear = {
            (v.frame.id, v.box) for v in views if v.visible >= 0.5 and v.score < REVIEW_THRESHOLD
        }
        leads = enumerate(entry.lead for entry in self._entries)
        rows = [row for row, lead in leads if lead.whole and (lead.frame.id, lead.window) in clear]
        return sorted(rows, key=lot)


def _observe(database: Database, frames: Frames, sighting: int) -> list[Observation]:
    """An earlier survey's outline stands in only where this one's findings are missing."""
    with Database(database.folder) if database.closed else nullcontext(database) as opened:
        own = load_observations(opened, frames, "sighting", sighting)
    found = {seen.frame for seen in own if seen.origin == "found"}
    return [seen for seen in own if seen.origin != "earlier" or seen.frame not in found]
