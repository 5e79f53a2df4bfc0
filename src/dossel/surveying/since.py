"""Compare a run with an earlier one of the same ground."""

import logging
import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from functools import lru_cache
from pathlib import Path

import shapely

from dossel.errors import DosselError, InputError
from dossel.files import StrPath
from dossel.geo.coordinates import LatLon
from dossel.imagery.frames import Frame
from dossel.jobs.pool import Failure, Pool
from dossel.sightings.change import Footprints, carried, pasts_of
from dossel.sightings.comparison import Compared, compare
from dossel.sightings.records import FrameRecord, Observation, Past, Sighting, Since, View
from dossel.sightings.registration import Sheet
from dossel.sightings.thumbnails import is_picture
from dossel.store import changes
from dossel.store.run import Run
from dossel.store.verdicts import save_verdict
from dossel.surveying.examine import Examiner

_FAR_M = 5000.0  # no photo shows placeable ground this far from its camera
_KEPT_SHEETS = 16

_notices = logging.getLogger("dossel")


@contextmanager
def open_earlier(
    since: StrPath | Since | None,
    later: Path,
    frames: Sequence[Frame] = (),
    examiner: Examiner | None = None,
) -> Iterator[Earlier | None]:
    """A `Since` is remembered by another survey of these frames, which also has the verdicts."""
    if isinstance(since, Since):
        with _remembered(since) as run:
            yield Earlier(run, later, carry=False) if run else None
    elif since is None:
        yield None
    else:
        with Run.open(since) as run:
            earlier = Earlier(run, later)
            if examiner:
                earlier.check(frames, examiner)
            yield earlier


def compare_since(run: Run, earlier: Earlier | None, pool: Pool) -> None:
    """With no `earlier`, a run that has gained findings is compared as it was before."""
    if earlier:
        earlier.compare(run, pool)
    elif run.since and not changes.is_compared(run.database):
        with _remembered(run.since) as before:
            if before:
                Earlier(before, run.folder).compare(run, pool)


def _remembered(since: Since) -> AbstractContextManager[Run | None]:
    if Run.exists(since.folder):
        return Run.open(since.folder)
    _notices.warning(
        "The earlier run is no longer at %s, so what was found just now is not compared with it."
        " Give --since with its new place.",
        since.folder,
    )
    return nullcontext()


class Earlier:
    """The run that a survey is compared with. With `carry`, known things take its verdicts."""

    def __init__(self, run: Run, later: Path, *, carry: bool = True) -> None:
        if run.folder.resolve() == later.resolve():
            raise InputError(f"--since and -o are both {later}. Give the new flight its own run.")
        self.run, self._carry = run, carry
        self._footprints = Footprints([v for frame in run.flight() for v in run.views(frame)])
        self._verdicts = {sighting.id: sighting.verdict for sighting in run.judged()}
        if not self._footprints.views:
            raise InputError(f"--since {run.folder}: {_unlocated(run.flight())}")

    def check(self, frames: Sequence[Frame], examiner: Examiner) -> None:
        """Refuse a flight of another place, or of none, before it is surveyed."""
        nearest = math.inf
        for frame in frames:
            with suppress(DosselError):  # the survey will list it
                opened = examiner.open(frame) if frame.seconds is None else None
                ground = opened.ground if opened else examiner.locate(frame, (1, 1))
                if not ground.position:
                    continue
                nearest = min(nearest, away := self._footprints.distance_m(ground.position))
                box = 0, 0, ground.shape[1], ground.shape[0]
                if self._footprints.under(ground, box) if opened else away < _FAR_M:
                    return
        if math.isinf(nearest):
            raise InputError(f"--since needs this flight on the ground, but {_unlocated([])}")
        raise InputError(self._apart(nearest))

    def compare(self, run: Run, pool: Pool) -> None:
        """Store what became of each sighting."""
        self._check_shared(run)
        sightings = [sighting for sighting in run.sightings() if sighting.kind]
        work = _work(run, sightings)
        times, ours = (
            [t for frame in each.flight() if (t := frame.camera.time)] for each in (self.run, run)
        )
        if times and ours and min(times)[:10] > max(ours)[:10]:
            _notices.warning(
                "--since %s was flown after this flight, by the cameras' clocks: what is called"
                " new has in fact gone.",
                self.run.folder,
            )
        folder = self.run.folder.resolve()
        changes.forget(run.database, Since(folder.name, min(times, default=""), str(folder)))
        compared = self._answers(run, work, pool)
        pasts: list[tuple[Observation, Past]] = []
        known = {}
        for sighting in sightings:
            found = _found(sighting)
            own = pasts_of(found, compared)
            pasts += [(seen, own[seen.id]) for seen in found]
            if self._carry and self._verdicts and not any(past.added for past in own.values()):
                known[sighting.id] = carried(found, own, compared, self._verdicts)
        with run.database.writing():
            changes.save_pasts(run.database, pasts)
            for at in sorted(known.keys() - changes.held_sightings(run.database)):
                save_verdict(run.database, "sighting", at, known[at])
        run.reload()

    def _answers(
        self, run: Run, work: dict[View, list[Observation]], pool: Pool
    ) -> dict[int, list[Compared]]:
        """By observation."""
        blind: set[int] = set()

        @lru_cache(_KEPT_SHEETS)
        def findings_in(frame: FrameRecord) -> tuple[list[Observation], shapely.STRtree]:
            judged = self._verdicts
            own = [s for s in self.run.observations(frame) if s.notable or s.sighting in judged]
            return own, shapely.STRtree([seen.finding.outline for seen in own])

        @lru_cache(_KEPT_SHEETS)
        def sheet_of(view: View) -> Sheet:
            own, tree = findings_in(view.frame)
            sheet = _sheet(self.run, view, [own[at] for at in tree.query(shapely.box(*view.box))])
            if not sheet.jpeg:
                blind.add(view.frame.id)
            return sheet

        def one(view: View) -> tuple[list[Compared], bytes]:
            later = _sheet(run, view, work[view])
            under = self._footprints.under(later.ground, view.box)
            return compare(later, map(sheet_of, under)) if under and later.jpeg else ([], b"")

        compared = defaultdict(list)
        for batch in pool.batches(one, list(work), "Comparing"):
            befores: dict[int, bytes] = {}
            for view, result in batch:
                if isinstance(result, Failure):
                    _notices.warning(
                        "%s counts as unseen: comparing it failed. %s",
                        view.frame.name,
                        result.cause,
                    )
                    continue
                for answer in result[0]:
                    compared[answer.observation].append(answer)
                befores |= {view.id: result[1]} if result[1] else {}
            if befores:
                changes.save_befores(run.database, befores)
        if blind:
            _notices.warning(
                "%s keeps no picture of %s of the frames that were needed, and their files are"
                " gone. On that ground a thing can be known or unseen, but not new.",
                self.run.folder,
                f"{len(blind):,}",
            )
        return compared

    def _check_shared(self, run: Run) -> None:
        views = [view for frame in run.flight() for view in run.views(frame)]
        located = [(v, ground) for v in views if (ground := v.frame.ground) and ground.located]
        done = f" {run.folder} is surveyed all the same; to write its report, leave out --since."
        if not located:
            raise InputError(
                f"--since needs this flight on the ground, but {_unlocated(run.flight())}{done}"
            )
        if not any(self._footprints.under(ground, view.box) for view, ground in located):
            places: Iterable[LatLon] = filter(None, {ground.position for _, ground in located})
            raise InputError(self._apart(min(map(self._footprints.distance_m, places))) + done)

    def _apart(self, metres: float) -> str:
        return (
            f"--since {self.run.folder}: that run and this flight share no ground. They are about"
            f" {metres / 1000:,.1f} km apart."
        )


def _unlocated(frames: Sequence[FrameRecord]) -> str:
    if any(frame.position for frame in frames):
        return (
            "its frames have positions, but not the height, heading and focal length that put"
            " their pixels on the ground. Survey them with --height or a --log that has these."
        )
    return "its frames have no positions, so their ground is not known. Survey them with --log."


def _found(sighting: Sighting) -> list[Observation]:
    found = [seen for seen in sighting.observations if seen.origin == "found"]
    return [seen for seen in found if seen.notable] or found


def _work(run: Run, sightings: Sequence[Sighting]) -> dict[View, list[Observation]]:
    """Each located view that a sighting lies in or is pictured with, and the findings in it."""
    work: dict[View, list[Observation]] = defaultdict(list)

    @lru_cache(_KEPT_SHEETS)
    def tiles(frame: FrameRecord) -> shapely.STRtree:
        return shapely.STRtree([shapely.box(*view.box) for view in run.views(frame)])

    def touched(frame: FrameRecord, shape: shapely.Geometry) -> Iterator[View]:
        if frame.ground and frame.ground.located:
            views = run.views(frame)
            near = tiles(frame).query(shape, "intersects") if frame.mosaic else range(len(views))
            yield from (views[at] for at in near)

    for sighting in sightings:
        for view in touched(sighting.frame, shapely.box(*sighting.window)):
            work[view] += []
        for seen in _found(sighting):
            for view in touched(seen.frame, seen.finding.outline):
                work[view].append(seen)
    return {view: work[view] for view in sorted(work, key=lambda v: (v.frame.order, v.box[::-1]))}


def _sheet(run: Run, view: View, observations: Sequence[Observation]) -> Sheet:
    """A run of format 1 has only its report's pictures, and the files if they are still there."""
    frame, jpeg = view.frame, run.thumbnail(view)
    if not is_picture(jpeg):
        picture = run.picture(frame, view.box)
        jpeg = picture.jpeg if picture else b""
    valid, hidden = run.coverage(view)
    assert frame.ground
    if frame.ground.camera.oblique:
        valid &= shapely.Polygon(frame.ground.border)
    return Sheet(frame.id, frame.ground, view.box, jpeg, valid - hidden, observations)
