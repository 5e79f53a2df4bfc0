"""A run under review: its queue, its verdicts and what can be taken away from it."""

import logging
import secrets
import shutil
import tempfile
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

import numpy as np

from dossel.errors import InputError
from dossel.jobs.pool import open_pool
from dossel.labels.masks import index_png
from dossel.progress import silent
from dossel.reports.export import write_export
from dossel.reports.run_files import write_outputs
from dossel.reports.track import Mark, track_svg
from dossel.sightings.records import Box, Picture, Sighting, Verdict
from dossel.store.run import Run
from dossel.workbench.conflict import ConflictError
from dossel.workbench.spot_check import Estimate, draw_sample, estimate_missed

_MOST_MARKS = 36
_MOST_TRACK_POINTS = 1000
_SURROUNDINGS, _LEAST_SHARE, _MOST_SHARE = 1.8, 0.33, 0.8

Scene = Literal["sighting", "close", "frame"]
"""A sighting's window or its close-up, by its key; or any frame, by its name."""


class Review:
    def __init__(self, folder: Path) -> None:
        self.run = Run.open(folder)
        self.identity = secrets.token_hex(4)
        """Tells this run from the next that the workbench makes of the same frames."""
        self._lock = threading.Lock()
        self.judged = False

    def close(self) -> None:
        """Bring the run's report, tables and pictures up to date with the verdicts."""
        with self._lock, self.run:
            if self.run.files_lag:
                write_outputs(self.run)
                with open_pool(None, None, silent) as pool:
                    confirmed = [s for s in self.run.sightings() if s.confirmed]
                    self.run.keep_pictures(confirmed, pool)

    def adopt(self, earlier: Review) -> None:
        """Take over the verdicts given on an earlier survey of the same frames."""
        left = self.run.adopt(earlier.run)
        self.judged = bool(self.run.verdicts())
        if left:
            logging.getLogger("dossel").warning(
                f"Verdicts that are only in {earlier.run.folder}, as their frames are gone or"
                f" have changed: {len(left):,}, such as {left[0]}."
            )

    def queue(self, most: int) -> list[Sighting]:
        """Those that wait for a verdict, best first, then those that have one, latest first."""
        self.run.refresh()
        return self.run.queue(0, most) + self.run.judged(0, most)

    def sample(self, size: int) -> tuple[Sequence[Sighting], Estimate]:
        pool, _ = self.run.sample()
        drawn = draw_sample(pool, size)
        checked, found = sum(bool(s.verdict) for s in drawn), sum(s.confirmed for s in drawn)
        return drawn, estimate_missed(len(pool), checked, found)

    def sighting(self, key: str) -> Sighting:
        if found := self.run.sighting(key):
            return found
        raise InputError(f"This run has no sighting {key!r}.")

    def judge(self, key: str, verdict: Verdict | None, seen: Verdict | None) -> None:
        """Replace the verdict `seen` with `verdict`, and rank again."""
        with self._lock:
            self.run.refresh()
            sighting = self.sighting(key)
            if _said(sighting.verdict) != _said(seen):
                raise ConflictError("This verdict was changed elsewhere.")
            self.run.set_verdict(sighting, verdict)
            self.judged = True

    def picture(self, key: str, scene: Scene) -> Picture:
        subject = self.run.frame(key) if scene == "frame" else self.sighting(key)
        window = close_up(subject) if scene == "close" and isinstance(subject, Sighting) else None
        if picture := subject and self.run.picture(subject, window):
            return picture
        raise InputError(f"There is no picture of {key!r}.")

    def map_png(self, key: str, scene: Scene) -> bytes:
        return index_png(self.picture(key, scene).classes, self.run.classes)

    def track(self, key: str) -> str:
        """The flight and the head of the queue, with this sighting as mark 0."""
        current, flight = self.sighting(key), self.run.flight()
        marks = [
            Mark(number, sighting.place.position, sighting.confirmed if sighting.verdict else None)
            for number, sighting in enumerate([current, *self.queue(_MOST_MARKS)[:_MOST_MARKS]])
            if sighting.place and (number == 0 or sighting.key != current.key)
        ]
        step = len(flight) // _MOST_TRACK_POINTS + 1
        return track_svg([frame.ground for frame in flight[::step]], marks)

    def export(self, suffix: str) -> tuple[str, bytes]:
        """The confirmed sightings as a file's name and content: a ZIP, if they need several."""
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch, "confirmed")
            path, *more = write_export(self.run, folder / f"confirmed.{suffix}", confirmed=True)
            if more:
                path = Path(shutil.make_archive(str(folder), "zip", folder))
            return path.name, path.read_bytes()


def close_up(sighting: Sighting) -> Box:
    """The part of its window around its best finding: enough ground to judge that by."""
    if not sighting.findings:
        return sighting.window
    (least, most), (start, end) = np.reshape([sighting.window, sighting.findings[0].box], (2, 2, 2))
    share = max(_SURROUNDINGS * ((end - start) / (most - least)).max(), _LEAST_SHARE)
    if share > _MOST_SHARE:
        return sighting.window
    size = np.ceil((most - least) * share)
    corner = np.clip((start + end - size) // 2, least, most - size)
    left, top, right, bottom = map(int, (*corner, *corner + size))
    return left, top, right, bottom


def _said(verdict: Verdict | None) -> tuple[bool, str, str] | None:
    return (verdict.confirmed, verdict.note, verdict.kind) if verdict else None
