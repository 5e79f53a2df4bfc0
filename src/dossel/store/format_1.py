"""Migrate a run of format 1, which kept each frame's findings as one value and verdicts by name."""

import ast
import json
import math
import re
import zlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np
import shapely

from dossel.detection.kinds import kind_of
from dossel.detection.results import REVIEW_THRESHOLD, Finding
from dossel.sightings.extent import EARTH, laid_out
from dossel.sightings.joining import components
from dossel.sightings.leads import lead_of, window_on
from dossel.sightings.records import FrameRecord, Lead, Observation, Point, Verdict, View
from dossel.store import progress
from dossel.store.database import VERSION, Database, create_tables
from dossel.store.loading import Entry, load_flight, load_observations
from dossel.store.packing import Examined, pack_finding
from dossel.store.regrouping import save_entry
from dossel.store.verdicts import save_verdict

_TABLES = ("facts", "frames", "views", "maps", "pictures", "verdicts")
_NATURAL = ("sandbank", "glare", "crown")
_SPOT = re.compile(r"(.+)(#(\d+),(\d+))", re.DOTALL)


def migrate(database: Database) -> None:
    """All of it or none. The findings stay those of 0.1.0 until the frames are surveyed again."""
    with database.writing(), database.unpacking():
        if database.version(VERSION) == VERSION:  # another process was quicker
            return
        for table in _TABLES:
            database.rows(f"ALTER TABLE {table} RENAME TO old_{table}")
        create_tables(database)
        database.rows("INSERT INTO facts SELECT * FROM old_facts WHERE name != 'adaptation'")
        settings = database.settings()
        database.set_settings(replace(settings, recipe=replace(settings.recipe, detector="0.1.0")))
        database.rows(
            "INSERT INTO frames (id, name, position, source, seconds, stamp, sha256, ground, tiles,"
            " failure) SELECT id, name, position, source, seconds, stamp, sha256, ground, tiles,"
            " failure FROM old_frames"
        )
        for at, logged in database.rows("SELECT id, logged FROM old_frames WHERE logged != ''"):
            call: Any = ast.parse(logged, mode="eval").body  # as in Camera(latitude=-3.1, ...)
            state = {word.arg: ast.literal_eval(word.value) for word in call.keywords}
            progress.update_frame(database, at, logged=json.dumps(state))
        _convert_views(database)
        database.rows("INSERT INTO pictures SELECT * FROM old_pictures")
        _convert_verdicts(database)
        for table in reversed(_TABLES):
            database.rows(f"DROP TABLE old_{table}")


def _convert_views(database: Database) -> None:
    """Views keep their ids, by which the run knows the maps that it has written."""
    with database.reading() as connection:
        for (
            at,
            frame,
            tile,
            looked,
            box,
            pixels,
            *packed,
            classes,
            small,
            tiles,
        ) in connection.execute(
            "SELECT v.id, frame, tile, max(looked), box, pixels, evidence, arrays, findings,"
            " classes, thumbnail, tiles FROM old_views v JOIN old_maps ON view = v.id"
            " JOIN old_frames f ON frame = f.id GROUP BY frame, tile"
        ):
            evidence, sizes = json.loads(packed[0])
            descriptor = np.frombuffer(packed[1], "<f2", sizes["descriptor"])
            edges, cause = json.loads(box), evidence["obscured"]
            old = json.loads(zlib.decompress(packed[2])) if packed[2] else []
            findings = [_finding(each, descriptor) for each in _listed(old)]
            if not tiles:
                findings = _as_ranked(findings, evidence["score"], edges, descriptor)
            elif cause == "no data":  # the empty corners of a mosaic hide nothing
                cause = None
            view = {"id": at, "looked": looked, "settled": 1, "box": box, "pixels": pixels}
            view |= {"score": evidence["score"], "novelty": evidence["novelty"]}
            view |= {"best": max((finding.score for finding in findings), default=0)}
            view |= {"visible": float(not cause), "hidden_by": cause}
            view |= {"shares": json.dumps(evidence["shares"]), "descriptor": descriptor.tobytes()}
            hidden = shapely.box(*edges).wkb if cause else None
            maps = {"hidden": hidden, "classes": classes, "thumbnail": small}
            width = int.from_bytes(zlib.decompressobj().decompress(classes, 8)[4:], "little")
            scale = {} if tile else {"reduction": round((edges[2] - edges[0]) / width)}
            result = Examined(view, maps, [*map(pack_finding, findings)], {**scale})
            progress.save(database, (frame, tile), result, None)


def _listed(old: Sequence[dict[str, Any]]) -> Iterator[dict[str, Any]]:
    """Format 1 also listed sandbanks, glare and crowns, as what a finding probably was not."""
    for at, each in enumerate(old):
        if each["kind"] not in _NATURAL or not at or each["score"] >= REVIEW_THRESHOLD:
            yield each


def _finding(old: dict[str, Any], descriptor: Any) -> Finding:
    kind = old["class_name"] if old["kind"] == "watched" else old["kind"]
    # An outline one pixel wide has no inside, and one that touches itself is not a valid polygon.
    ring = [*old["outline"], *old["outline"][:1] * 3] or [old["centre"]] * 4
    outline = shapely.Polygon(ring).buffer(0) | shapely.LineString(ring).buffer(0.5, quad_segs=1)
    kind = "clearing" if kind in _NATURAL else kind_of(kind)
    return Finding(kind, old["score"], outline, tuple(old["centre"]), descriptor)


def _as_ranked(
    findings: list[Finding], score: float, box: Sequence[int], descriptor: Any
) -> list[Finding]:
    """A photo had a score of its own, and could be to review on its look alone."""
    if not findings and score >= REVIEW_THRESHOLD:
        middle = box[2] / 2, box[3] / 2
        return [Finding("unfamiliar", score, shapely.box(*box), middle, descriptor)]
    return [replace(f, score=min(f.score, score) if at else score) for at, f in enumerate(findings)]


def _convert_verdicts(database: Database) -> None:
    frames, views = load_flight(database)
    named = {frame.name: frame for frame in frames.values()}
    located = [[v.id] for v in views if v.frame.ground and v.frame.ground.located]
    database.write("UPDATE maps SET thumbnail = x'' WHERE view = ?", located)  # too small to use
    photos = {view.frame: view for view in views if not view.frame.mosaic}
    confirmed: dict[Verdict, list[View]] = defaultdict(list)
    for key, said, note, kind, *rest in database.rows("SELECT * FROM old_verdicts ORDER BY time"):
        verdict, spot = Verdict(bool(said), note, kind_of(kind), *rest), _SPOT.fullmatch(key)
        if key not in named and spot and (frame := named.get(spot[1])):
            at = int(spot[3]) + 0.5, int(spot[4]) + 0.5
            own = load_observations(database, frames, "frame", frame.id)
            _hold(database, *_in_mosaic(database, frame, own, at), spot[2], verdict)
        elif (frame := named.get(key)) is None:
            save_verdict(database, "frame", _absent(database, key, named), verdict)
        elif said and frame in photos and not photos[frame].quiet:
            confirmed[verdict].append(photos[frame])
        else:
            save_verdict(database, "frame", frame.id, verdict)
    for verdict, own_views in confirmed.items():
        own_views.sort(key=lambda view: view.frame.order)
        shown = [load_observations(database, frames, "frame", view.frame.id) for view in own_views]
        for group in _one_thing(database, own_views, shown):
            best = shown[max(group, key=lambda at: own_views[at].score)]
            lead = lead_of([min(best, key=lambda seen: seen.id)])
            kinds = {lead.kind, *(shown[at][0].finding.kind for at in group)}
            own = [s for at in group for s in shown[at] if s.notable and s.finding.kind in kinds]
            _hold(database, lead._replace(window=lead.frame.box), own, "", verdict)


def _hold(
    database: Database, lead: Lead, own: list[Observation], spot: str, verdict: Verdict
) -> None:
    entry = Entry(0, spot, lead.score >= REVIEW_THRESHOLD, True, False, lead)
    save_verdict(database, "sighting", save_entry(database, entry, own), verdict)


def _absent(database: Database, key: str, named: dict[str, FrameRecord]) -> int:
    """A row for a verdict whose frame was dropped, such as a moment under another --every."""
    video, _, seconds = key.rpartition("#t=")
    first = named.get(f"{video}#t=0")
    query = "SELECT source, stamp, sha256 FROM frames WHERE id = ?"
    [(source, stamp, sha256)] = database.rows(query, [first.id]) if first else [(b"", "", None)]
    columns = {"source": source, "stamp": stamp, "sha256": sha256, "position": len(named)}
    cause = "Only its verdict is left: a later survey did not include it."
    moment = float(seconds) if first else None
    return database.insert("frames", name=key, seconds=moment, failure=cause, **columns)


def _in_mosaic(
    database: Database, frame: FrameRecord, own: list[Observation], at: Point
) -> tuple[Lead, list[Observation]]:
    """The finding at a pixel, and if it is a roof, the village that format 1 made of it."""
    kept = database.rows("SELECT box FROM pictures WHERE frame = ?", [frame.id])
    boxes = [tuple(json.loads(box)) for (box,) in kept] or [frame.box]
    window = min(boxes, key=lambda box: math.dist(at, np.reshape(box, (2, 2)).mean(0)))
    if not (kept and shapely.intersects_xy(shapely.box(*window), *at)):
        window = window_on(frame, at)
    free = [seen for seen in own if seen.sighting is None]
    near = [seen for seen in free if seen.finding.outline.dwithin(shapely.Point(at), 2)]
    if not near:
        return Lead("", 0.0, frame, at, window, b"", whole=True), []
    members = [min(near, key=lambda seen: math.dist(seen.finding.centre, at))]
    lead = lead_of(members)._replace(window=window)
    roofs = [s for s in free if s.notable and s.finding.kind == lead.kind == "building"]
    left = {seen.id: (seen, seen.finding.length) for seen in roofs if seen is not members[0]}
    for member in members:  # it grows as its neighbours join
        centre, yard = member.finding.centre, member.finding.length
        for seen, length in list(left.values()):
            if math.dist(centre, seen.finding.centre) <= 2 * (yard + length):
                members.append(left.pop(seen.id)[0])
    return lead, members


def _one_thing(
    database: Database, views: Sequence[View], shown: Sequence[list[Observation]]
) -> Sequence[Sequence[int]]:
    """Of photos with one verdict, those that format 1 showed as one sighting."""
    origin = next((at for view in views if (at := view.frame.position)), None)
    shapes, slacks = [], []
    for view, own in zip(views, shown, strict=True):
        strong = [s.finding.outline for s in own if s.finding.score >= own[0].finding.score / 2]
        parts, planes = laid_out(view.frame, strong, origin)
        ground, is_located = view.frame.ground, (planes == EARTH).all()
        shapes.append(shapely.GeometryCollection(list(parts)) if is_located else None)
        widest = 0.15 * max(view.box) * ((ground and ground.resolution) or 0)
        place = ground and ground.locate(*own[0].finding.centre)
        slacks.append(min((place and place.uncertainty_m) or widest, widest))
    pairs = shapely.STRtree(shapes).query(np.array(shapes, object), "dwithin", slacks).T.tolist()
    for first, second in pairwise(range(len(views))):
        follows = views[second].frame.order - views[first].frame.order <= 2
        if follows and not (shapes[first] and shapes[second]):
            pairs += [(first, second)] * _overlap(database, views[first], views[second])
    groups = components(len(views), *np.array(pairs, np.intp).reshape(-1, 2).T)
    return [group.tolist() for group in groups] or [[at] for at in range(len(views))]


def _overlap(database: Database, *views: View) -> bool:
    from dossel.sightings.matching import overlap

    query = "SELECT thumbnail FROM old_maps WHERE view = ?"
    packed = (database.rows(query, [view.id])[0][0] for view in views)
    first, second = (np.frombuffer(p, np.uint8, offset=2).reshape(p[0], p[1]) for p in packed)
    return overlap(first, second) is not None
