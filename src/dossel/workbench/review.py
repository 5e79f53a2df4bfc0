"""A run under review: the changes that people make to it, and the files that follow them."""

import json
import logging
import math
import secrets
import shutil
import tempfile
import threading
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from dossel.errors import DosselError, InputError
from dossel.jobs.pool import open_pool
from dossel.reports.export import write_export
from dossel.reports.run_files import remove_exports, write_outputs
from dossel.sightings.records import Box, FrameRecord, Picture, Sighting, Verdict
from dossel.store.run import Run
from dossel.workbench.conflict import ConflictError

# Writing the files of a long flight slows the verdicts, so it waits for a longer pause.
_PAUSE_S, _PAUSE_S_A_FRAME, _LONGEST_PAUSE_S = 1.0, 0.001, 45.0
_NO_PICTURE = "There is no picture of it, so it cannot be judged."

_log = logging.getLogger("dossel")


class Change(NamedTuple):
    id: int
    verdict: Verdict | None
    seen: Verdict | None
    """The verdict that the page believes it to have."""


class Review:
    def __init__(self, folder: Path) -> None:
        self.run = Run.open(folder)
        self.identity = secrets.token_hex(4)
        """Tells this run from the next that the workbench makes of the same frames."""
        self.judged = False
        self._lock, self._writing = threading.RLock(), threading.Lock()
        self._timer: threading.Timer | None = None
        self._closed = False
        self._shown: set[int] = set()
        self._reshaped: set[int] = set()
        self._drafted: dict[int, float] = {}
        self._undo: list[Callable[[], object]] = []
        if self.run.files_lag:
            self._write_after(0)

    def close(self) -> None:
        with self.run:
            self._write_files(last=True)

    def adopt(self, earlier: Review) -> None:
        """Take over the verdicts and notes of an earlier survey of the same frames."""
        left = self.run.adopt(earlier.run)
        self.judged = bool(self.run.verdicts())
        for at, draft in earlier.drafts().items():
            old = earlier.run.sighting(int(at))
            if old and (frame := self.run.frame(old.frame.name)):
                shown = [
                    s for s in self.run.sightings_in(frame) if s.frame.sha256 == old.frame.sha256
                ]
                gaps = {s.id: math.dist(s.centre, old.centre) for s in shown if not s.verdict}
                if gaps:
                    self.draft(min(gaps, key=gaps.__getitem__), time=0, **draft)
        self._write_files()
        if left:
            _log.warning(
                f"Verdicts that are only in {earlier.run.folder}, as their frames are gone or"
                f" have changed: {len(left):,}, such as {left[0]}."
            )

    def sighting(self, at: int) -> Sighting:
        if found := self.run.sighting(at):
            return found
        raise InputError(f"This run has no sighting {at}.")

    def frame(self, order: int) -> FrameRecord:
        if 0 <= order < len(flight := self.run.flight()):
            return flight[order]
        raise InputError(f"This run has no frame {order}.")

    def picture(self, subject: Sighting | FrameRecord, window: Box | None = None) -> Picture:
        if (picture := self.run.picture(subject, window)) is None:
            raise InputError(_NO_PICTURE)
        if isinstance(subject, Sighting):
            self._shown.add(subject.id)
        return picture

    def drafts(self) -> dict[str, dict[str, str]]:
        """The kinds and notes that wait for a verdict to be saved with, by sighting."""
        drafts: dict[str, dict[str, str]] = json.loads(self.run.database.fact("drafts") or "{}")
        return drafts

    def draft(self, at: int, kind: str, note: str, time: float) -> None:
        """A closing page sends its last at once, so they may arrive out of order."""
        with self._lock:
            if time >= self._drafted.get(at, 0):
                self._drafted[at] = time
                self._save_drafts(self.drafts() | {str(at): {"kind": kind, "note": note}})

    def judge(self, changes: Sequence[Change]) -> None:
        """All of them, or none if one is refused. A verdict taken back leaves its note."""
        with self._changing():
            alike, drafts = defaultdict(list), self.drafts()
            for at, verdict, seen in changes:
                sighting = self.sighting(at)
                was = sighting.verdict
                if _said(was) != _said(seen):
                    raise ConflictError("This verdict was changed elsewhere.")
                if verdict and not (at in self._shown or (was and was.word == verdict.word)):
                    self.picture(sighting)
                alike[verdict].append(sighting)
                drafts.pop(str(at), None)
                if was and not verdict and (was.kind or was.note):
                    drafts[str(at)] = {"kind": was.kind, "note": was.note}
            for verdict, sightings in alike.items():
                self.run.set_verdict(sightings, verdict)
            self._save_drafts(drafts)

    def split(self, at: int, findings: Collection[int]) -> int:
        """This and the next three return a number for `undo`."""
        with self._changing():
            new = self.run.split(old := self.sighting(at), findings)
            return self._done(lambda: self.run.join(old, new), old, new)

    def join(self, at: int, other: int) -> int:
        with self._changing():
            first, second = self.sighting(at), self.sighting(other)
            theirs = [seen.id for seen in second.observations]

            def part() -> None:
                self.run.set_verdict(self.run.split(first, theirs), second.verdict)
                self.run.set_verdict(first, first.verdict)

            return self._done(part, self.run.join(first, second))

    def move(self, at: int, frame: int, x: float, y: float) -> int:
        with self._changing():
            old = self.sighting(at)
            moved = self.run.move(old, self.frame(frame), x, y)
            return self._done(lambda: self.run.move(old, old.frame, *old.centre), moved)

    def mark(self, frame: int, x: float, y: float, verdict: Verdict) -> int:
        with self._changing():
            if not self.run.has_source(subject := self.frame(frame)):
                windows = (one.window for one in self.run.sightings_in(subject))
                showing = (w for w in windows if w[0] <= x <= w[2] and w[1] <= y <= w[3])
                if not any(self.run.picture(subject, window) for window in showing):
                    raise InputError(_NO_PICTURE)
            new = self.run.mark(subject, x, y, verdict)
            return self._done(lambda: self.run.unmark(new), new)

    def undo(self, step: int) -> None:
        with self._changing():
            if not 0 <= step < len(self._undo):
                raise InputError("There is nothing to undo.")
            self._undo[step]()

    def export(self, suffix: str) -> tuple[str, bytes]:
        """The confirmed sightings as a file's name and content: a ZIP, if they need several."""
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch, "confirmed")
            path, *more = write_export(self.run, folder / f"confirmed.{suffix}", confirmed=True)
            if more:
                path = Path(shutil.make_archive(str(folder), "zip", folder))
            return path.name, path.read_bytes()

    def _done(self, undo: Callable[[], object], *reshaped: Sighting) -> int:
        self._reshaped.update(sighting.id for sighting in reshaped)
        self._undo.append(undo)
        return len(self._undo) - 1

    def _save_drafts(self, drafts: dict[str, dict[str, str]]) -> None:
        if drafts != self.drafts():
            self.run.database.set_fact("drafts", json.dumps(drafts))

    @contextmanager
    def _changing(self) -> Iterator[None]:
        """A crew must never load waypoints that a verdict has outdated, even after a crash."""
        with self._lock:
            self.run.refresh()
            yield
            self.judged = True
            remove_exports(self.run.folder)
            pause = _PAUSE_S + _PAUSE_S_A_FRAME * len(self.run.flight())
            self._write_after(min(pause, _LONGEST_PAUSE_S))

    def _write_after(self, seconds: float) -> None:
        def write() -> None:
            try:
                self._write_files()
            except (DosselError, OSError) as error:
                _log.warning("The run's files are out of date, and cannot be written: %s", error)

        if self._timer:
            self._timer.cancel()
        self._timer = threading.Timer(seconds, write)
        self._timer.daemon = True
        self._timer.start()

    def _write_files(self, last: bool = False) -> None:
        """Bring the run's report, tables and pictures up to date with the verdicts."""
        with self._writing:
            if self._closed:
                return
            self._closed = last
            self.run.refresh()
            if self.run.files_lag:
                reshaped = filter(None, map(self.run.sighting, list(self._reshaped)))
                with open_pool(None if last else 1) as pool:
                    self.run.keep_pictures([*self.run.judged(), *reshaped], pool)
                write_outputs(self.run)
                if self.run.files_lag:  # a verdict came meanwhile
                    remove_exports(self.run.folder)


def _said(verdict: Verdict | None) -> tuple[bool, str, str] | None:
    return (verdict.confirmed, verdict.note, verdict.kind) if verdict else None
