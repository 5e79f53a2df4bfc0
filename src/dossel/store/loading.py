"""Read a run's tables into records."""

import json
import os
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import shapely

from dossel.detection.results import Obscured
from dossel.imagery.frames import Frame
from dossel.sightings.extent import Plane
from dossel.sightings.records import FrameRecord, Lead, Observation, Past, Status, Verdict, View
from dossel.store.database import Database
from dossel.store.packing import unpack_findings, unpack_ground

Frames = Mapping[int, FrameRecord]
"""By id."""

_PENDING = "The survey stopped before it. Run the same command to go on."
_ALL_VISIBLE = 0.995


class Entry(NamedTuple):
    """A row of `sightings`."""

    id: int
    spot: str
    queued: bool
    held: bool
    moved: bool
    lead: Lead

    @property
    def key(self) -> str:
        return self.lead.frame.name + self.spot


def load_flight(database: Database) -> tuple[dict[int, FrameRecord], list[View]]:
    """Every frame by its id, and every view, both in the flight's order."""
    pieces: dict[int, list[Any]] = defaultdict(list)
    frames: dict[int, FrameRecord] = {}
    views: list[View] = []
    find = _source_finder(database)
    with database.reading() as connection, database.unpacking():
        for frame, *piece in connection.execute(
            "SELECT frame, shares, id, box, pixels, score, best, visible, hidden_by, novelty,"
            " looked FROM views ORDER BY frame, tile"
        ):
            pieces[frame].append(piece)
        for at, name, source, seconds, page, sha256, tiles, failure, *place in connection.execute(
            "SELECT id, name, source, seconds, page, sha256, tiles, failure,"
            " ground, corrected, plane, reduction FROM frames ORDER BY position"
        ):
            own, as_read = pieces.pop(at, []), unpack_ground(place[0])
            opened = as_read if as_read and all(as_read.shape) else None
            if failure or len(own) < (tiles or 1):
                state = _State("failed" if failure else "pending", failure or _PENDING)
            else:
                state = _pooled(own, bool(tiles))
            frames[at] = frame = FrameRecord(
                at,
                Frame(name, find(Path(os.fsdecode(source))), seconds, page),
                len(frames),
                *state,
                ground=unpack_ground(place[1]) or opened,
                as_read=as_read,
                plane=Plane(*json.loads(place[2])) if place[2] else None,
                reduction=place[3],
                sha256=sha256 or "",
                mosaic=bool(tiles),
            )
            # What was found in the readable tiles of a damaged mosaic is still worth a look.
            views += (View(id, frame, tuple(json.loads(box)), *rest) for _, id, box, *rest in own)
    return frames, views


def load_observations(
    database: Database, frames: Frames, column: str, value: int
) -> list[Observation]:
    """Those with this value in this column, in the flight's order and then best first."""
    rows = database.rows(
        "SELECT kind, score, x, y, outline, line, descriptor, id, frame, view, sighting,"
        f" coalesce(thing, id), origin, change, added"
        f" FROM findings LEFT JOIN pasts ON finding = id WHERE {column} = ?",
        [value],
    )
    rows = [row for row in rows if row[8] in frames]
    rows.sort(key=lambda row: (frames[row[8]].order, -row[1], row[3], row[2]))
    with database.unpacking():
        findings = unpack_findings([row[:7] for row in rows])
        pasts = [row[13] and Past(row[13], row[14] and shapely.from_wkb(row[14])) for row in rows]
    return [
        Observation._make((row[7], frames[row[8]], finding, *row[9:13], past))
        for row, finding, past in zip(rows, findings, pasts, strict=True)
    ]


def load_entries(database: Database, frames: Frames) -> list[Entry]:
    """In the flight's order."""
    rows = database.rows(
        "SELECT sightings.id, spot, queued, held, moved, kind, score, frame, x, y, box, descriptor,"
        " whole FROM sightings JOIN frames ON frame = frames.id ORDER BY position, y, x, spot"
    )
    with database.unpacking():
        boxes = {box: tuple(json.loads(box)) for box in {row[10] for row in rows}}
        return [
            Entry._make(
                (*head, Lead(kind, score, frames[frame], (x, y), boxes[box], packed, bool(whole)))
            )
            for *head, kind, score, frame, x, y, box, packed, whole in rows
        ]


def load_verdicts(database: Database, subject: str) -> dict[int, Verdict]:
    """By the id of their "sighting", or of their "frame", with the latest last."""
    rows = database.rows(
        f"SELECT {subject}, confirmed, note, kind, reviewer, time FROM verdicts"
        f" WHERE {subject} IS NOT NULL ORDER BY id"
    )
    return {at: Verdict(bool(confirmed), *rest) for at, confirmed, *rest in rows}


class _State(NamedTuple):
    status: Status
    note: str
    hidden_by: Obscured | None = None
    visible: float | None = None
    shares: tuple[float, ...] = ()
    looked: bool = False


def _pooled(pieces: Sequence[Any], is_mosaic: bool) -> _State:
    """What a frame's views say of it together. The empty corners of a mosaic hide nothing."""
    shares, _, _, _, _, _, visible, cause, _, looked = pieces[0]
    shares = json.loads(shares)
    if is_mosaic:
        weights, hidden = [piece[3] for piece in pieces], Counter[Obscured]()
        for piece in pieces:
            hidden[piece[7]] += piece[3] * (1 - piece[6])
        visible, cause, looked = 0.0, "no data", any(piece[9] for piece in pieces)
        if any(weights):
            shares = np.average([json.loads(p[0]) for p in pieces], 0, weights).tolist()
            visible, cause = 1 - hidden.total() / sum(weights), hidden.most_common(1)[0][0]
    note = ""
    if cause and visible < 0.5:
        note = f"Mostly {cause}."
    elif cause and visible < _ALL_VISIBLE:
        how = "holds no data" if cause == "no data" else f"is hidden by {cause}"
        note = f"{max(1 - visible, 0.01):.0%} of it {how}, and counts as not examined."
    status: Status = "obscured" if note and visible < 0.5 else "ok"
    return _State(status, note, cause if note else None, visible, tuple(shares), bool(looked))


def _source_finder(database: Database) -> Callable[[Path], Path]:
    """Sources are sought where they were, then where they would be had they moved with the run."""
    made_in, folder = Path(os.fsdecode(database.fact("folder") or b"")), database.folder.resolve()
    if made_in == folder:
        return lambda source: source

    def find(source: Path) -> Path:
        if source.anchor != made_in.anchor or source.exists():
            return source
        moved = (folder / os.path.relpath(source, made_in)).resolve()
        return moved if moved.exists() else source

    return find
