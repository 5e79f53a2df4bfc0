"""What a run keeps of its comparison with an earlier one."""

import json
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

import cv2
import numpy as np

from dossel.networks.sweep import NEUTRAL
from dossel.sightings.records import Box, Change, Observation, Past, Since, View
from dossel.sightings.thumbnails import decoded, encoded
from dossel.store.database import Database
from dossel.store.pictures import LONGEST_PICTURE


def load_since(database: Database) -> Since | None:
    with database.unpacking():
        return Since(*json.loads(text)) if (text := database.fact("since")) else None


def load_changes(database: Database) -> dict[int, Change]:
    """By sighting. It is worked out from the findings, so that it holds after a split or a join."""
    areas = defaultdict[int, Counter[Change]](Counter)
    for sighting, change, area in database.rows(
        "SELECT sighting, change, total(area) FROM pasts JOIN findings ON id = finding"
        " GROUP BY sighting, change"
    ):
        areas[sighting][change] = area

    def together(own: Counter[Change]) -> Change:
        if "grown" in own or "new" in own:
            return "grown" if "grown" in own or "known" in own else "new"
        return "known" if own["known"] >= own["unseen"] else "unseen"

    return {sighting: together(own) for sighting, own in areas.items()}


def is_compared(database: Database) -> bool:
    """Whether every finding has been, or there is no earlier run."""
    return not database.fact("since") or bool(database.fact("compared"))


def forget(database: Database, since: Since) -> None:
    with database.writing():
        database.write("DELETE FROM pasts")
        database.write("DELETE FROM befores")
        database.set_fact("since", json.dumps(since))
        database.set_fact("compared", None)
        database.set_fact("revision", int(database.fact("revision") or 0) + 1)


def save_befores(database: Database, pictures: Mapping[int, bytes]) -> None:
    """By view."""
    database.write("REPLACE INTO befores VALUES (?, ?)", pictures.items())


def save_pasts(database: Database, pasts: Sequence[tuple[Observation, Past]]) -> None:
    rows = [(s.id, past.change, s.finding.area, past.added and past.added.wkb) for s, past in pasts]
    database.write("REPLACE INTO pasts VALUES (?, ?, ?, ?)", rows)
    database.set_fact("compared", 1)


def held_sightings(database: Database) -> set[int]:
    """Those that a person has judged or shaped, even if the verdict was then taken back."""
    return {at for (at,) in database.rows("SELECT id FROM sightings WHERE held")}


def before(database: Database, views: Sequence[View], window: Box) -> bytes | None:
    """The earlier ground in `window`, put together from that of each view."""
    canvas, scale = None, 1.0
    for view in views:
        start, end = np.maximum(view.box[:2], window[:2]), np.minimum(view.box[2:], window[2:])
        if (start >= end).any():
            continue
        for (jpeg,) in database.rows("SELECT jpeg FROM befores WHERE view = ?", [view.id]):
            if view.box == window:
                return bytes(jpeg)
            pixels, sides = decoded(jpeg), np.subtract(window[2:], window[:2])
            steps = np.subtract(view.box[2:], view.box[:2]) / pixels.shape[1::-1]
            if canvas is None:
                scale = min(1 / steps[0], LONGEST_PICTURE / sides.max())
                canvas = np.full((*np.ceil(sides[::-1] * scale).astype(int), 3), NEUTRAL, np.uint8)
            corner = np.subtract(view.box[:2], window[:2]) * scale + (steps * scale - 1) / 2
            matrix, size = np.c_[np.diag(steps * scale), corner], canvas.shape[1::-1]
            cv2.warpAffine(pixels, matrix, size, canvas, borderMode=cv2.BORDER_TRANSPARENT)
    return None if canvas is None else encoded(canvas, 85)
