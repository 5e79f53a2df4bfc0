"""A run, and all that a person can change in it. Each change is on the disk when it returns."""

import math
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from datetime import UTC, datetime

import numpy as np
import shapely

from dossel.detection.kinds import kind_of
from dossel.detection.results import Finding
from dossel.errors import InputError, OutputError
from dossel.files import write_file
from dossel.jobs.pool import Pool
from dossel.labels.outlines import Named
from dossel.sightings.coverage import Coverage, Seen, cover
from dossel.sightings.leads import lead_of, window_on
from dossel.sightings.records import FrameRecord, Lead, Observation, Point, Sighting, Verdict
from dossel.store import areas, pictures
from dossel.store.loading import Entry, load_observations
from dossel.store.packing import pack_finding
from dossel.store.regrouping import save_entry, spot_for
from dossel.store.results import Results
from dossel.store.verdicts import judge_frames, save_verdict

_SPOT = re.compile(r"(.+)#(\d{1,9}),(\d{1,9})", re.DOTALL)
_LAG_FILE = "OUT-OF-DATE.txt"
_LAG = """\
The verdicts have changed since the report, frames.csv and findings files here were written.
None is lost. "dossel open" on this folder writes those files again, and removes this one.

Os vereditos mudaram desde que o relatório, o frames.csv e os arquivos findings foram gravados.
Nenhum se perdeu. "dossel open" nesta pasta grava esses arquivos de novo, e remove este.
"""
_MARK = 6  # working pixels from a marked point to the edge of its outline


def split_key(typed: str) -> tuple[str, Point] | None:
    """The name and the pixel in a key such as `ortho.tif#5120,880`, as a verdict file has it."""
    found = _SPOT.fullmatch(typed)
    return (found[1], (int(found[2]) + 0.5, int(found[3]) + 0.5)) if found else None


class Run(Results):
    """A run folder, read into memory. Any thread may use it; close it, or open it in a `with`."""

    def set_verdict(self, judged: Sighting | Iterable[Sighting], verdict: Verdict | None) -> None:
        """Judge one sighting, or several at once. None takes the verdict back."""
        with self._editing(reshapes=False):
            for sighting in [judged] if isinstance(judged, Sighting) else judged:
                self._judge(self._entry(sighting), _dated(verdict))

    def set_verdicts(self, verdicts: Mapping[str, Verdict | None]) -> None:
        """By frame name, by key, or by `name#x,y` for any pixel; all of them or none."""
        with self._editing():
            on_frames = {}
            for key, verdict in verdicts.items():
                if frame := self.frame(key):
                    on_frames[frame.id] = _dated(verdict)
                elif (row := self._rows.get(key)) is not None:
                    self._judge(self._entries[row], _dated(verdict))
                elif (spot := split_key(key)) and (frame := self.frame(spot[0])):
                    self._judge_spot(frame, spot[1], _dated(verdict))
                else:
                    raise InputError(f"This run has no frame or sighting {key!r}.")
            judge_frames(self.database, on_frames)

    def split(self, sighting: Sighting, observations: Collection[int]) -> Sighting:
        """Make a new sighting, to review, of the observations with these ids."""
        with self._editing():
            entry = self._entry(sighting)
            own = self._observations(entry)
            leaving = [seen for seen in own if seen.id in observations]
            staying = [seen for seen in own if seen.id not in observations]
            if not (leaving and staying):
                raise InputError("To split a sighting, choose some of its findings but not all.")
            lead = lead_of(staying, [entry.lead.frame.id])
            was = entry.lead.frame, entry.lead.centre
            if entry.moved or any((seen.frame, seen.finding.centre) == was for seen in staying):
                lead = entry.lead._replace(kind=lead.kind, score=lead.score)
            self._reshape(entry, lead)
            new = self._add(lead_of(leaving), leaving)
        return self._by_id(new)

    def join(self, first: Sighting, second: Sighting) -> Sighting:
        """Take the second into the first, which keeps its key, its point and both their notes."""
        with self._editing():
            ours, theirs = self._entry(first), self._entry(second)
            said = [v for e in (ours, theirs) if (v := self._queue.verdicts.get(self._rows[e.id]))]
            if ours.id == theirs.id or ours.lead.whole or theirs.lead.whole:
                raise InputError("Only two different things can be joined, and no whole frame.")
            if len({verdict.confirmed for verdict in said}) > 1:
                raise InputError("One is confirmed and the other dismissed. Change one first.")
            self._judge(theirs, None)
            self._reshape(ours._replace(queued=True), ours.lead, self._observations(theirs))
            self.database.write("DELETE FROM sightings WHERE id = ?", [[theirs.id]])
            if said:
                note = "\n".join(dict.fromkeys(verdict.note for verdict in said if verdict.note))
                self._judge(ours, replace(said[0], note=note, kind=said[0].kind or said[-1].kind))
        return self._by_id(ours.id)

    def move(self, sighting: Sighting, frame: FrameRecord, x: float, y: float) -> Sighting:
        """Put its waypoint on this pixel, of any frame."""
        with self._editing():
            entry, frame = self._entry(sighting), self._holding(frame, x, y)
            window = entry.lead.window
            if frame is not entry.lead.frame or not shapely.intersects_xy(
                shapely.box(*window), x, y
            ):
                window = window_on(frame, (x, y))
            lead = entry.lead._replace(frame=frame, centre=(x, y), window=window)
            self._reshape(entry._replace(moved=True), lead)
        return self._by_id(entry.id)

    def mark(self, frame: FrameRecord, x: float, y: float, verdict: Verdict) -> Sighting:
        """Add a thing that the survey missed, on any frame, examined or not."""
        with self._editing():
            new = self._mark(self._holding(frame, x, y), (x, y), verdict)
        return self._by_id(new)

    def unmark(self, sighting: Sighting) -> None:
        """Take back `mark`. Nothing that the survey found can be removed."""
        with self._editing():
            entry = self._entry(sighting)
            if {seen.origin for seen in self._observations(entry)} != {"marked"}:
                raise InputError("Only a sighting that was marked by hand can be removed.")
            save_verdict(self.database, "sighting", entry.id, None)
            self.database.write("DELETE FROM findings WHERE sighting = ?", [[entry.id]])
            self.database.write("DELETE FROM sightings WHERE id = ?", [[entry.id]])

    def adopt(self, earlier: Run) -> list[str]:
        """Take over what people settled in another survey of the same files, by their content.

        Returns the keys of the verdicts whose frames are not in this run.
        """
        with self._editing():
            alike: dict[object, dict[str, FrameRecord]] = {}
            for frame in self.flight():
                alike.setdefault(_content(frame), {})[frame.name] = frame
            ours = {
                frame.id: same.get(frame.name) or next(iter(same.values()))
                for frame in earlier.flight()
                if frame.sha256 and (same := alike.get(_content(frame)))
            }
            left = self._copy(earlier, ours)
            self.database.set_fact("joined", None)
        with self._lock:  # not in the transaction, for the threads that align the frames read too
            self._load()
        kept = {role: areas.load_outlines(earlier.database, role) for role in areas.ROLES}
        self.set_outlines({role: outlines for role, outlines in kept.items() if outlines})
        return left

    def set_outlines(self, given: Mapping[areas.Role, Iterable[Named]]) -> None:
        """Replace the run's areas, its known outlines, or neither; and apply the known ones."""
        if given or areas.has_known(self.database):
            with self._editing():
                areas.save_outlines(self.database, self._frames, given)
                self._load_boundaries()

    def covered(self) -> Coverage | None:
        """The ground that was examined, and that was hidden. None if no frame has a position."""

        def seen_in(frame: FrameRecord) -> list[Seen]:
            return [(view, *self.coverage(view)) for view in self.views(frame)]

        with self._lock:
            if self._coverage is None:
                self.refresh()
                self._coverage = areas.load_coverage(self.database)
            if self._coverage is None and (coverage := cover(self.flight(), seen_in)):
                self._coverage = coverage
                with suppress(OutputError), self.database.writing():  # it may be read-only
                    if self.database.rows("PRAGMA data_version") == self._version:
                        areas.save_coverage(self.database, coverage)
            return self._coverage

    def keep_pictures(self, sightings: Iterable[Sighting], pool: Pool) -> None:
        """Copy their pictures into the run, for when the card is gone."""
        pictures.keep(self.database, sightings, pool)

    def note_written(self, revision: int) -> None:
        """The report and the other files now show this revision."""
        with self._lock, self.database.writing():
            self.database.set_fact("written", revision)
            if not self.files_lag:
                (self.folder / _LAG_FILE).unlink(missing_ok=True)

    @contextmanager
    def _editing(self, reshapes: bool = True) -> Iterator[None]:
        self.database.check_writable()
        with self._lock:
            self.refresh()  # first outside the transaction, since it may have frames to align
            try:
                with self.database.writing():
                    self.refresh()
                    yield
                    self.database.set_fact("revision", self.revision + 1)
                    if not (self.folder / _LAG_FILE).exists():
                        write_file(self.folder / _LAG_FILE, _LAG)
            except BaseException:
                self._load_sightings()
                raise
            if reshapes:
                self._load_sightings()

    def _entry(self, sighting: Sighting) -> Entry:
        if (row := self._rows.get(sighting.id)) is None:
            raise InputError(f"The sighting {sighting.key!r} is no longer in this run.")
        return self._entries[row]

    def _by_id(self, at: int) -> Sighting:
        with self._lock:
            self._ranked()
            return self._at([self._rows[at]])[0]

    def _observations(self, entry: Entry) -> list[Observation]:
        return load_observations(self.database, self._frames, "sighting", entry.id)

    def _holding(self, frame: FrameRecord, x: float, y: float) -> FrameRecord:
        height, width = frame.ground.shape if frame.ground else (1e9, 1e9)
        if not (frame.id in self._frames and 0 <= x <= width and 0 <= y <= height):
            raise InputError(f"The point {x:g}, {y:g} is not in {frame.name}.")
        return self._frames[frame.id]

    def _judge(self, entry: Entry, verdict: Verdict | None) -> None:
        row, lead = self._rows[entry.id], entry.lead
        before = self._queue.verdicts.get(row)
        frames = {lead.frame, *(s.frame for s in self._observations(entry) if before)}
        for frame in frames:  # a frame's verdict goes, once a person says otherwise of its things
            said = self._on_frames.get(frame.id)
            if said and (said == before or (verdict and verdict.confirmed > said.confirmed)):
                save_verdict(self.database, "frame", frame.id, None)
                del self._on_frames[frame.id]
        if verdict and lead.whole and not (lead.frame.mosaic or entry.moved):
            save_verdict(self.database, "frame", lead.frame.id, verdict)
            self._on_frames[lead.frame.id] = verdict
        save_verdict(self.database, "sighting", entry.id, verdict)
        self._entries[row] = entry._replace(held=entry.held or bool(verdict))
        self._queue.judge(row, verdict)
        self._scores = None

    def _judge_spot(self, frame: FrameRecord, at: Point, verdict: Verdict | None) -> None:
        """Another model may have moved the thing a little, or may not find it at all."""
        point, near = shapely.Point(at), 2 * frame.reduction
        hits = [s for s in self.observations(frame) if s.finding.outline.dwithin(point, near)]
        hits = [seen for seen in hits if seen.sighting in self._rows]
        if hit := min(hits, key=lambda seen: math.dist(seen.finding.centre, at), default=None):
            self._judge(self._entries[self._rows[hit.sighting or 0]], verdict)
        elif verdict:
            self._mark(self._holding(frame, *at), at, verdict)

    def _mark(self, frame: FrameRecord, at: Point, verdict: Verdict) -> int:
        outline = shapely.Point(at).buffer(_MARK * frame.reduction, quad_segs=3)
        finding = Finding(kind_of(verdict.kind), 1.0, outline, at, np.zeros(0, np.float16))
        row = self._insert(frame, finding, "marked")
        new = self._add(
            lead_of([seen := Observation(row, frame, finding, None, None, row)]), [seen]
        )
        save_verdict(self.database, "sighting", new, _dated(verdict))
        return new

    def _insert(self, frame: FrameRecord, finding: Finding, origin: str) -> int:
        columns = ("kind", "score", "x", "y", "outline", "line", "descriptor")
        values = dict(zip(columns, pack_finding(finding), strict=True)) | {"descriptor": b""}
        return self.database.insert("findings", frame=frame.id, origin=origin, **values)

    def _add(self, lead: Lead, observations: list[Observation]) -> int:
        entry = Entry(0, spot_for(lead, self._rows), True, True, False, lead)
        self._rows[entry.key] = -1  # taken, until the sightings are loaded again
        return save_entry(self.database, entry, observations)

    def _reshape(self, entry: Entry, lead: Lead, gained: Iterable[Observation] = ()) -> None:
        spot = entry.spot if lead.frame is entry.lead.frame else spot_for(lead, self._rows)
        queued = entry.queued or bool(self._queue.queued[self._rows[entry.id]])
        entry = entry._replace(spot=spot, queued=queued, held=True, lead=lead)
        save_entry(self.database, entry, list(gained))

    def _copy(self, earlier: Run, ours: Mapping[int, FrameRecord]) -> list[str]:
        left = [earlier._frames[at].name for at in earlier._on_frames if at not in ours]
        for at in earlier._on_frames.keys() & ours.keys():
            save_verdict(self.database, "frame", ours[at].id, earlier._on_frames[at])
        for row, entry in enumerate(earlier._entries):
            verdict = earlier._queue.verdicts.get(row)
            if entry.lead.frame.id not in ours:
                left += [entry.key] * bool(verdict)
            elif entry.held:
                copies = [
                    seen._replace(
                        id=self._insert(ours[seen.frame.id], seen.finding, _AGED[seen.origin]),
                        thing=-seen.thing,
                    )
                    for seen in earlier._observations(entry)
                    if seen.frame.id in ours
                ]
                lead = entry.lead._replace(frame=ours[entry.lead.frame.id], descriptor=b"")
                new = save_entry(self.database, entry._replace(id=0, lead=lead), copies)
                save_verdict(self.database, "sighting", new, verdict)
        # Today's findings have not been judged, so any of them may be one of these.
        self.database.write(
            "UPDATE findings SET sighting = NULL"
            " WHERE sighting IN (SELECT id FROM sightings WHERE NOT held)"
        )
        return list(dict.fromkeys(left))


_AGED = {"found": "earlier", "earlier": "earlier", "marked": "marked"}


def _content(frame: FrameRecord) -> object:
    return frame.sha256, frame.seconds, frame.input.page


def _dated(verdict: Verdict | None) -> Verdict | None:
    """With the time, now unless it has one, and its kind in the one vocabulary."""
    now = datetime.now(UTC).isoformat(timespec="seconds")
    return verdict and replace(verdict, kind=kind_of(verdict.kind), time=verdict.time or now)
