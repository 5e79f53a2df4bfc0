"""What a survey has done so far: its list of frames, and their results as they come in."""

import json
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

from dossel.geo.camera import Camera
from dossel.imagery.frames import Frame
from dossel.store.database import Database
from dossel.store.packing import Examined

Key = tuple[int, int]
"""A frame's id, and the number of a tile in it."""


class Row(NamedTuple):
    """A frame as the last survey left it."""

    id: int
    frame: Frame
    stamp: str
    sha256: str | None
    placing: str
    ground: str | None
    reduction: int
    tiles: int | None
    examined: bool
    held: bool
    """Whether a person has judged, marked or shaped anything in it."""


class Done(NamedTuple):
    looked: bool
    settled: bool
    swept: float | None
    """The sweep's score. None if it had the second look alone."""
    doubt: float | None


def listed(database: Database) -> list[Row]:
    rows = database.rows(
        "SELECT id, name, source, seconds, page, stamp, sha256, placing, ground, reduction, tiles,"
        " id IN (SELECT frame FROM views), id IN ("
        "  SELECT frame FROM verdicts WHERE frame NOTNULL"
        "  UNION SELECT frame FROM sightings WHERE held"
        "  UNION SELECT frame FROM findings WHERE sighting IN (SELECT id FROM sightings WHERE held)"
        ") FROM frames ORDER BY position"
    )
    return [
        Row(at, Frame(name, Path(os.fsdecode(source)), seconds, page), *rest)
        for at, name, source, seconds, page, *rest in rows
    ]


def put_frame(
    database: Database, at: int | None, frame: Frame, position: int, **columns: object
) -> int:
    """Add a frame, or update the one with this id. Returns its id."""
    columns |= {"name": frame.name, "position": position, "source": os.fsencode(frame.path)}
    if at:
        update_frame(database, at, **columns)
        return at
    database.set_fact("joined", None)
    return database.insert("frames", seconds=frame.seconds, page=frame.page, **columns)


def replace_thumbnails(database: Database, by_frame: dict[int, bytes]) -> None:
    query = "UPDATE maps SET thumbnail = ?2 WHERE view IN (SELECT id FROM views WHERE frame = ?1)"
    database.write(query, by_frame.items())


def update_frame(database: Database, at: int, **columns: object) -> None:
    settings = ", ".join(f"{name} = ?" for name in columns)
    database.write(f"UPDATE frames SET {settings} WHERE id = ?", [(*columns.values(), at)])
    if "ground" in columns:
        database.set_fact("joined", None)


def drop_frames(database: Database, frames: Iterable[int]) -> None:
    _change(database, "DELETE FROM frames WHERE id = ?", [(at,) for at in frames])


def forget_frames(database: Database, frames: Iterable[int]) -> None:
    """Drop their results. What people said of them stays."""
    _change(database, "DELETE FROM views WHERE frame = ?", [(at,) for at in frames])


def forget(database: Database, keys: Iterable[Key]) -> None:
    _change(database, "DELETE FROM views WHERE frame = ? AND tile = ?", list(keys))


def done(database: Database) -> dict[Key, Done]:
    query = "SELECT frame, tile, looked, settled, swept, doubt FROM views"
    return {(frame, tile): Done(*rest) for frame, tile, *rest in database.rows(query)}


def save(database: Database, key: Key, result: Examined, sweep: Done | None) -> None:
    """`sweep` is what a second look replaces."""
    with database.writing() as connection:
        if sweep:
            forget(database, [key])
        before = {"swept": sweep.swept, "doubt": sweep.doubt} if sweep and not sweep.looked else {}
        view = database.insert("views", frame=key[0], tile=key[1], **result.view | before)
        database.insert("maps", view=view, **result.maps)
        connection.executemany(
            "INSERT INTO findings (frame, view, kind, score, x, y, outline, line, descriptor)"
            " VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
            [(key[0], view, *finding) for finding in result.findings],
        )
        if result.frame:
            update_frame(database, key[0], **result.frame)
        database.set_fact("joined", None)


def fail(database: Database, frame: int, cause: str, ground: str | None) -> None:
    """The least of its causes is kept, so that it does not matter which tile failed first."""
    database.write(
        "UPDATE frames SET failure = min(?1, coalesce(failure, ?1)),"
        " ground = iif(tiles, ground, ?2) WHERE id = ?3",
        [(cause, ground, frame)],
    )
    database.set_fact("joined", None)


def settle(database: Database, frames: Iterable[int]) -> None:
    """Fix today's choices, so that frames added later change no result that was given."""
    query = "UPDATE views SET settled = 1 WHERE frame = ? AND NOT settled"
    _change(database, query, [(at,) for at in frames])


def logged_cameras(database: Database) -> Mapping[str, Camera]:
    """What the flight log said of each frame, by its name."""
    rows = database.rows("SELECT name, logged FROM frames WHERE logged NOTNULL")
    return {name: Camera(**json.loads(state)) for name, state in rows}


def _change(database: Database, query: str, rows: list[tuple[int]] | list[Key]) -> None:
    with database.writing() as connection:
        if connection.executemany(query, rows).rowcount > 0:
            database.set_fact("joined", None)
