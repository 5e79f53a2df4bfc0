"""What a run keeps of the ground as a whole: the user's outlines, and its coverage."""

import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Literal

import numpy as np
import shapely

from dossel.detection.results import REVIEW_THRESHOLD
from dossel.geo.flat import FlatMap
from dossel.labels.outlines import Named
from dossel.sightings.boundaries import lawful
from dossel.sightings.coverage import VIEW_COLUMNS, Coverage
from dossel.store.database import Database
from dossel.store.loading import Frames, load_observations

Role = Literal["area", "known"]
ROLES: tuple[Role, ...] = ("area", "known")


def load_outlines(database: Database, role: Role) -> list[Named]:
    return load_packed(database, role)()


def load_packed(database: Database, role: Role) -> Callable[[], list[Named]]:
    """What unpacks them, even once the run is closed."""
    rows = database.rows("SELECT name, shape FROM outlines WHERE role = ? ORDER BY rowid", [role])

    def unpack() -> list[Named]:
        with database.unpacking():
            return [Named(name, shapely.from_wkb(shape)) for name, shape in rows]

    return unpack


def has_known(database: Database) -> bool:
    return bool(database.rows("SELECT 1 FROM outlines WHERE role = 'known' LIMIT 1"))


def save_outlines(
    database: Database, frames: Frames, given: Mapping[Role, Iterable[Named]]
) -> None:
    """Replace those of each role given, and note which findings lie inside the known ones."""
    with database.writing():
        for role, outlines in given.items():
            database.write("DELETE FROM outlines WHERE role = ?", [[role]])
            rows = [(role, name, shape.wkb) for name, shape in outlines]
            database.write("INSERT INTO outlines VALUES (?, ?, ?)", rows)
        database.write("DELETE FROM lawful")
        positions = [at for frame in frames.values() if (at := frame.position)]
        if positions and (known := load_outlines(database, "known")):
            found = database.rows("SELECT DISTINCT frame FROM findings")
            each = (s for (at,) in found for s in load_observations(database, frames, "frame", at))
            inside = list(lawful(each, known, FlatMap.among(positions)))
            database.write("INSERT INTO lawful VALUES (?)", zip(inside))


def lawful_sightings(database: Database) -> Sequence[int]:
    """Those with a finding inside the known outlines, and no notable one outside."""
    rows = database.rows(
        "SELECT sighting FROM findings JOIN lawful ON finding = id EXCEPT"
        " SELECT sighting FROM findings WHERE score >= ? AND id NOT IN lawful"
        " AND EXISTS (SELECT 1 FROM lawful)",
        [REVIEW_THRESHOLD],
    )
    return [sighting for (sighting,) in rows]


def load_coverage(database: Database) -> Coverage | None:
    """None if it was not kept, or the frames have changed since."""
    for origin, examined, hidden, views in database.rows("SELECT * FROM coverage"):
        with database.unpacking():
            flat, shapes = FlatMap(tuple(json.loads(origin))), shapely.from_wkb([examined, hidden])
            rows = np.frombuffer(views, "<f8").reshape(-1, VIEW_COLUMNS)
            return Coverage(flat, shapes[0], shapes[1], rows)
    return None


def save_coverage(database: Database, coverage: Coverage) -> None:
    shapes, views = (coverage.examined.wkb, coverage.hidden.wkb), coverage.views.astype("<f8")
    row = json.dumps(coverage.flat.origin), *shapes, views.tobytes()
    database.write("DELETE FROM coverage")
    database.write("INSERT INTO coverage VALUES (?, ?, ?, ?)", [row])
