"""Build a run's sightings again from its findings, round those that people have settled."""

import json
from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import batched, chain, count, groupby
from typing import NamedTuple

import shapely

from dossel.detection.results import REVIEW_THRESHOLD
from dossel.progress import Progress, silent
from dossel.sightings.alignment import align
from dossel.sightings.extent import EARTH, Plane
from dossel.sightings.joining import Group, join, whole_findings
from dossel.sightings.leads import lead_of
from dossel.sightings.records import FrameRecord, Lead, Observation, Verdict, View
from dossel.store.database import Database
from dossel.store.loading import (
    Entry,
    Frames,
    load_entries,
    load_flight,
    load_observations,
    load_verdicts,
)
from dossel.store.packing import pack_finding, pack_ground
from dossel.store.pictures import thumbnail
from dossel.store.verdicts import pass_on

_DRIFT = 4  # working pixels by which two models may differ on one outline
_PLANES_AT_ONCE = 200


class _Member(NamedTuple):
    """An observation without its outline."""

    id: int
    thing: int
    sighting: int | None


def regroup(database: Database, progress: Progress = silent, jobs: int | None = None) -> None:
    """Unless no result has changed since the last time."""
    if database.fact("joined"):
        return
    frames, views = _aligned(database, progress, jobs)
    with database.writing():
        _mend_cuts(database, frames)
        said, on_frames = load_verdicts(database, "sighting"), load_verdicts(database, "frame")
        old = {entry.id: entry for entry in load_entries(database, frames)}
        # A quiet frame's verdict is the frame's, and goes to whatever is found in it now.
        held = {
            at: entry
            for at, entry in old.items()
            if entry.held
            if entry.moved
            or not (entry.lead.whole and said.get(at) == on_frames.get(entry.lead.frame.id))
        }
        loose = [[at] for at in old if at not in held]
        database.write("DELETE FROM verdicts WHERE sighting = ?", loose)
        database.write("DELETE FROM findings WHERE sighting = ? AND view IS NULL", loose)
        database.write("DELETE FROM sightings WHERE id = ?", loose)

        free = _joined(database, frames, held, said)
        new = list(_leads(database, free, frames, views, list(held.values())))
        _save_new(database, new, old, held)
        pass_on(database, on_frames)
        database.set_fact("joined", 1)
        database.set_fact("compared", None)


def spot_for(lead: Lead, taken: Container[str | int]) -> str:
    """What follows the frame's name in a key that is not among those `taken`."""
    x, y = map(int, lead.centre)
    spots = (f"#{across},{y}" for across in count(x))
    return next(spot for spot in spots if lead.frame.name + spot not in taken)


def save_entry(
    database: Database, entry: Entry, observations: Sequence[Observation | _Member] = ()
) -> int:
    """An entry with the id 0 gets a new one, which is returned."""
    kind, score, frame, centre, window, *rest = entry.lead
    with database.writing() as connection:
        values = (*entry[1:5], kind, score, frame.id, *centre, json.dumps(window), *rest)
        # Not REPLACE, which would delete the row from under its verdict.
        [(at,)] = connection.execute(
            "INSERT INTO sightings VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13)"
            " ON CONFLICT DO UPDATE SET (spot, queued, held, moved, kind, score, frame, x, y, box,"
            " descriptor, whole) = (?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13)"
            " RETURNING id",
            (entry.id or None, *values),
        )
        connection.executemany(
            "UPDATE findings SET sighting = ?, thing = ? WHERE id = ?",
            [(at, seen.thing, seen.id) for seen in observations],
        )
    return int(at)


def _aligned(database: Database, progress: Progress, jobs: int | None) -> tuple[Frames, list[View]]:
    frames, views = load_flight(database)
    placements = align(views, partial(thumbnail, database), progress, jobs)
    if not placements and all(
        f.ground in (None, f.as_read) and not f.plane for f in frames.values()
    ):
        return frames, views
    rows = [
        (pack_ground(p.ground), p.plane and json.dumps(p.plane), at) for at, p in placements.items()
    ]
    with database.writing():
        database.write("UPDATE frames SET corrected = NULL, plane = NULL")
        database.write("UPDATE frames SET corrected = ?, plane = ? WHERE id = ?", rows)
    return load_flight(database)


def _mend_cuts(database: Database, frames: Frames) -> None:
    """Make one finding of the parts in neighbouring tiles, once no second look can replace one."""
    settled = {at for (at,) in database.rows("SELECT id FROM views WHERE settled")}
    held = {at for (at,) in database.rows("SELECT id FROM sightings WHERE held")}
    for frame in (frame for frame in frames.values() if frame.mosaic):
        parts = [
            p for p in load_observations(database, frames, "frame", frame.id) if p.view in settled
        ]
        for whole, *rest in whole_findings(parts) if parts else ():
            homes = {part.sighting for part in (whole, *rest)} & held
            if len(homes) < 2:
                database.write("DELETE FROM findings WHERE id = ?", [[part.id] for part in rest])
                database.write(
                    "UPDATE findings SET (kind, score, x, y, outline, line, descriptor, sighting)"
                    " = (?, ?, ?, ?, ?, ?, ?, ?) WHERE id = ?",
                    [(*pack_finding(whole.finding), next(iter(homes), whole.sighting), whole.id)],
                )


def _joined(
    database: Database, frames: Frames, held: Mapping[int, Entry], said: Mapping[int, Verdict]
) -> Iterator[Group]:
    """The groups that no held sighting takes. Frames that share no plane never share the memory."""
    planes = defaultdict(list)
    for (at,) in database.rows("SELECT DISTINCT frame FROM findings"):
        frame = frames[at]
        is_located = frame.ground and frame.ground.located
        planes[EARTH if is_located else (frame.plane or Plane(at)).frame].append(frame)
    for batch in batched(planes.values(), _PLANES_AT_ONCE, strict=False):
        shown = sorted(chain(*batch), key=lambda frame: frame.order)
        own = [seen for f in shown for seen in load_observations(database, frames, "frame", f.id)]
        homes = _recognised(database, own, held, said)
        for group in join([seen for seen in own if seen.view], homes):
            if home := next((homes[seen.id] for seen in group if seen.id in homes), None):
                _follow(database, held[home], group)
            else:
                yield group


def _recognised(
    database: Database,
    observations: Sequence[Observation],
    held: Container[int | None],
    said: Mapping[int, Verdict],
) -> dict[int, int]:
    """The held sighting of each finding that has one, or that lies where one was in its frame.

    A dismissal passes only to what lies mostly inside the outline that was dismissed.
    """
    homes = {s.id: s.sighting or 0 for s in observations if s.view and s.sighting in held}
    for frame, group in groupby(observations, lambda seen: seen.frame):
        own = list(group)
        if not (anchors := [seen for seen in own if not seen.view]):
            continue
        new = [seen for seen in own if seen.view and seen.sighting is None]
        tree = shapely.STRtree([seen.finding.outline for seen in new])
        for anchor in anchors:
            was, home = anchor.finding, anchor.sighting or 0
            around = was.outline.buffer(_DRIFT * frame.reduction, quad_segs=2)
            is_dismissed = home in said and not said[home].confirmed
            for seen in (new[at] for at in tree.query(around, "intersects")):
                outline = seen.finding.outline
                fits = (outline & around).area >= outline.area / 2 or (
                    not is_dismissed and outline.intersects(shapely.Point(was.centre))
                )
                if (
                    fits
                    and seen.finding.kind == was.kind
                    and homes.setdefault(seen.id, home) == home
                ):
                    query = "DELETE FROM findings WHERE id = ? AND origin = 'earlier'"
                    database.write(query, [[anchor.id]])
    return homes


def _follow(database: Database, entry: Entry, group: Group) -> None:
    """A held sighting keeps its name and its point, and takes its score from today's findings."""
    was, now = entry.lead, lead_of(group)
    lead = was._replace(score=now.score, descriptor=now.descriptor)
    queued = entry.queued or now.score >= REVIEW_THRESHOLD
    save_entry(database, entry._replace(lead=lead, queued=queued), group)


def _leads(
    database: Database,
    groups: Iterable[Group],
    frames: Frames,
    views: Sequence[View],
    held: Sequence[Entry],
) -> Iterator[tuple[Lead, list[_Member]]]:
    """One for each group, and one for each frame or tile that has nothing notable in it."""
    pictured = database.rows("SELECT DISTINCT frame FROM pictures")
    only_pictured = {at for (at,) in pictured if not frames[at].source.exists()}
    quiet = {
        view.id: view for view in views if view.quiet and (view.pixels or not view.frame.mosaic)
    }
    standing = defaultdict(list)
    for entry in held:
        if entry.lead.whole:
            standing[entry.lead.frame].append(entry.lead.centre)
    for view in [view for view in quiet.values() if view.frame in standing]:
        if shapely.intersects_xy(shapely.box(*view.box), standing[view.frame]).any():
            del quiet[view.id]
    for group in groups:
        lead, home = lead_of(group, only_pictured), quiet.get(group[0].view or 0)
        if home and len(group) == 1 and lead.score == home.best:
            del quiet[home.id]
            lead = lead._replace(score=home.score, window=home.box, whole=True)
        yield lead, [_Member(seen.id, seen.thing, seen.sighting) for seen in group]
    descriptors = dict(database.rows("SELECT id, descriptor FROM views"))
    for view in quiet.values():
        yield _whole(view.frame, view.box, view.score, descriptors[view.id]), []
    examined = {view.frame for view in views if view.pixels or not view.frame.mosaic}
    for frame in frames.values():
        if frame not in examined and frame not in standing:
            yield _whole(frame, frame.box, 0.0, b""), []


def _whole(frame: FrameRecord, box: Sequence[int], score: float, descriptor: bytes) -> Lead:
    left, top, right, bottom = box
    centre = (left + right) / 2, (top + bottom) / 2
    return Lead("", score, frame, centre, (left, top, right, bottom), descriptor, True)


def _save_new(
    database: Database,
    new: list[tuple[Lead, list[_Member]]],
    old: Mapping[int, Entry],
    held: Mapping[int, Entry],
) -> None:
    """Each takes the id of the sighting that it was before, and its place in the queue."""

    def place(lead: Lead) -> object:
        return lead.frame.id, lead.whole or lead.kind, lead.window if lead.whole else lead.centre

    spare = {at: entry for at, entry in old.items() if at not in held}
    by_place = {place(entry.lead): at for at, entry in spare.items()}
    keys: set[str | int] = {entry.key for entry in held.values()}
    leading = Counter(entry.lead.frame for entry in held.values() if not entry.lead.whole)
    leading.update(lead.frame for lead, _ in new if lead.whole or lead.score >= REVIEW_THRESHOLD)
    new.sort(key=lambda item: (-item[0].score, item[0].frame.order, item[0].centre))
    for lead, group in new:
        earlier = [seen.sighting or 0 for seen in group] + [by_place.get(place(lead), 0)]
        was = next((spare.pop(at) for at in earlier if at in spare), None)
        notable = lead.score >= REVIEW_THRESHOLD
        is_only = lead.whole or (notable and leading[lead.frame] == 1)
        is_plain = is_only and not lead.frame.mosaic and lead.frame.name not in keys
        queued = notable or bool(was and was.queued and was.lead.score == lead.score)
        spot = "" if is_plain else spot_for(lead, keys)
        keys.add(lead.frame.name + spot)
        save_entry(database, Entry(was.id if was else 0, spot, queued, False, False, lead), group)
