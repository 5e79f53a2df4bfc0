"""The pictures and class maps that pages show, from the run's own copies or from the sources."""

import json
import math
from collections.abc import Iterable, Sequence
from contextlib import suppress
from io import BytesIO

import cv2
import numpy as np
from PIL import JpegImagePlugin

from dossel.arrays import Bytes
from dossel.errors import DosselError
from dossel.imagery.frames import Frame
from dossel.imagery.loader import read_crop, read_shape
from dossel.jobs.pool import Pool
from dossel.sightings.records import Box, FrameRecord, Picture, Point, Sighting, View
from dossel.store.database import Database
from dossel.store.packing import unpack_map
from dossel.store.sources import is_unchanged

LONGEST_PICTURE = 1280
LONGEST_MAP = 4096
_QUALITY = 80


def picture(
    database: Database, frame: FrameRecord, views: Sequence[View], window: Box, at: Point | None
) -> Picture | None:
    """Of `window`. With the source gone, any kept picture that shows the pixel `at` will do."""
    kept = _kept(database, frame)
    jpeg = None
    if window not in kept and has_source(database, frame):
        with suppress(DosselError):
            window = window if frame.ground else (0, 0, *read_shape(frame.input)[::-1])
            jpeg = _encode((frame.input, window))
    if jpeg is None and window not in kept:
        showing = [
            box for box in kept if at and box[0] <= at[0] <= box[2] and box[1] <= at[1] <= box[3]
        ]
        if not (at and showing):
            return None
        window = min(showing, key=lambda box: math.dist(at, np.reshape(box, (2, 2)).mean(0)))
    if jpeg is None:
        [(jpeg,)] = database.rows("SELECT jpeg FROM pictures WHERE rowid = ?", [kept[window]])
    width, height = JpegImagePlugin.JpegImageFile(BytesIO(jpeg)).size
    return Picture(jpeg, class_map(database, views, window, (height, width)), window)


def keep(database: Database, sightings: Iterable[Sighting], pool: Pool) -> None:
    """Copy these sightings' pictures into the run, for when the card is gone."""
    wanted = {
        (frame.input, window): frame.id
        for frame, window in dict.fromkeys((s.frame, s.window) for s in sightings)
        if frame.ground and window not in _kept(database, frame) and has_source(database, frame)
    }
    for batch in pool.batches(_encode, list(wanted), "Keeping pictures"):
        if rows := [(wanted[s], json.dumps(s[1]), j) for s, j in batch if isinstance(j, bytes)]:
            database.write("REPLACE INTO pictures VALUES (?, ?, ?)", rows)


def thumbnail(database: Database, view: View) -> bytes:
    [(packed,)] = database.rows("SELECT thumbnail FROM maps WHERE view = ?", [view.id])
    return bytes(packed)


def has_source(database: Database, frame: FrameRecord) -> bool:
    found = database.rows("SELECT stamp, sha256 FROM frames WHERE id = ?", [frame.id])
    return bool(found) and is_unchanged(frame.source, *found[0])


def class_map(
    database: Database, views: Sequence[View], window: Box, shape: tuple[int, int] | None = None
) -> Bytes:
    """The stored maps, put together over `window`: in `shape`, or at the working scale."""
    left, top, right, bottom = window
    canvas = None
    for view in views:
        if (
            view.box[0] >= right
            or view.box[2] <= left
            or view.box[1] >= bottom
            or view.box[3] <= top
        ):
            continue
        for (packed,) in database.rows("SELECT classes FROM maps WHERE view = ?", [view.id]):
            with database.unpacking():
                classes = unpack_map(packed)
            if view.box == window and shape in (None, classes.shape):
                return classes
            if canvas is None:
                scale = classes.shape[1] / (view.box[2] - view.box[0])
                scale = min(scale, LONGEST_MAP / max(right - left, bottom - top))
                natural = math.ceil((bottom - top) * scale), math.ceil((right - left) * scale)
                canvas = np.zeros(shape or natural, np.uint8)
            rows, from_rows = _samples(window[1::2], len(canvas), view.box[1::2], len(classes))
            cols, from_cols = _samples(
                window[::2], canvas.shape[1], view.box[::2], classes.shape[1]
            )
            canvas[np.ix_(rows, cols)] = classes[from_rows][:, from_cols]
    return np.zeros(shape or (1, 1), np.uint8) if canvas is None else canvas


def _samples(
    span: Sequence[int], size: int, tile: Sequence[int], tile_size: int
) -> tuple[np.ndarray, np.ndarray]:
    """Along one axis: which of `size` steps over `span` fall in a tile, and on which of its own."""
    centres = span[0] + (np.arange(size) + 0.5) * (span[1] - span[0]) / size
    inside = np.flatnonzero((centres >= tile[0]) & (centres < tile[1]))
    return inside, ((centres[inside] - tile[0]) * tile_size / (tile[1] - tile[0])).astype(int)


def _encode(subject: tuple[Frame, Box]) -> bytes:
    pixels = cv2.cvtColor(read_crop(*subject, LONGEST_PICTURE), cv2.COLOR_RGB2BGR)
    return cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, _QUALITY])[1].tobytes()


def _kept(database: Database, frame: FrameRecord) -> dict[Box, int]:
    rows = database.rows("SELECT box, rowid FROM pictures WHERE frame = ?", [frame.id])
    return {tuple(json.loads(box)): row for box, row in rows}
