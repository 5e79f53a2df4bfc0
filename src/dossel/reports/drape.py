"""Lay a run's frames and tiles on the ground, as the pictures of a map."""

from functools import lru_cache

import cv2
import numpy as np
import shapely

from dossel.arrays import Bytes, Doubles
from dossel.reports.shading import Sheet
from dossel.sightings.coverage import Coverage
from dossel.sightings.records import View
from dossel.sightings.thumbnails import decoded
from dossel.store.run import Run

_FEW = 500  # views that can all be decoded for one screen
_LEAST_PIXELS = 40  # across a view, if there are more
_SMALL = 192
_STEPS_ACROSS = 2.5


class Drape:
    """Each pixel comes from the view whose middle is nearest, where a camera leans least."""

    def __init__(self, run: Run, coverage: Coverage) -> None:
        self._run, self._coverage, self._flight = run, coverage, run.flight()
        bounds = coverage.bounds
        self._middles = (bounds[:, :2] + bounds[:, 2:]) / 2
        self._side = float(np.median((bounds[:, 2:] - bounds[:, :2]).min(1))) if len(bounds) else 1
        self.least_scale = _LEAST_PIXELS / self._side if len(bounds) > _FEW else 0
        """In pixels to a metre. Below it there would be too many pictures to draw."""
        self._small = lru_cache(512)(self._load)

    def draw(self, pixels: Bytes, sheet: Sheet) -> None:
        if sheet.scale < self.least_scale:
            return
        nearest = np.full(pixels.shape[:2], np.inf, np.float32)
        for row in self._thinned(sheet):
            west, south, east, north = self._coverage.bounds[row]
            start, end = sheet.at(np.array([[west, north], [east, south]]))
            is_small = (end - start).max() <= _SMALL
            left, top = np.clip(np.floor(start), 0, nearest.shape[::-1]).astype(int).tolist()
            right, bottom = np.clip(np.ceil(end), 0, nearest.shape[::-1]).astype(int).tolist()
            if left == right or top == bottom:
                continue
            if not (loaded := self._small(row, _SMALL) if is_small else self._load(row)):
                continue
            picture, corners, on_map, footprint = loaded
            part, size = (slice(top, bottom), slice(left, right)), (right - left, bottom - top)
            # OpenCV counts from the middle of the first pixel.
            matrix = cv2.findHomography(corners - 0.5, sheet.at(on_map) - (left, top) - 0.5)[0]
            if matrix is None:
                continue
            x, y = sheet.at(self._middles[row])
            away = np.hypot(np.arange(left, right) - x, np.arange(top, bottom)[:, None] - y)
            own = sheet.mask([footprint])[part] & (away < nearest[part])
            warped = cv2.warpPerspective(picture, matrix, size, borderMode=cv2.BORDER_REPLICATE)
            pixels[part][own], nearest[part][own] = warped[own], away[own]

    def _thinned(self, sheet: Sheet) -> list[int]:
        """Of the views that lie almost on one another, as a video's do, one will do."""
        rows = np.sort(self._coverage.footprints.query(shapely.box(*sheet.bounds)))
        cells = np.floor(self._coverage.bounds[rows] * _STEPS_ACROSS / self._side)
        return list(rows[np.unique(cells, axis=0, return_index=True)[1]].tolist())

    def _load(
        self, row: int, longest: int | None = None
    ) -> tuple[Bytes, Doubles, Doubles, shapely.Geometry] | None:
        """Its picture; the corners of that, in its pixels and on the map; and its footprint."""
        order, at = self._coverage.views[row, :2].astype(int).tolist()
        frame, flat = self._flight[order], self._coverage.flat
        view = next(view for view in self._run.views(frame) if view.id == at)
        if not (frame.ground and (jpeg := self._jpeg(view))):
            return None
        picture = decoded(jpeg)
        if longest and (shrink := longest / max(picture.shape)) < 1:
            size = np.ceil(np.multiply(picture.shape[1::-1], shrink)).astype(int).tolist()
            picture = np.asarray(cv2.resize(picture, size, interpolation=cv2.INTER_AREA), np.uint8)
        box = shapely.box(*view.box)
        corners = shapely.get_coordinates(box)[:4] if frame.mosaic else frame.ground.border
        own = (
            (corners - view.box[:2])
            * picture.shape[1::-1]
            / np.subtract(view.box[2:], view.box[:2])
        )
        footprint = flat.from_pixels(frame.ground, self._run.coverage(view)[0])
        return picture, own, flat.points(frame.ground, corners), footprint

    def _jpeg(self, view: View) -> bytes | None:
        """A run of format 1 kept no thumbnails, so its pictures come from the sources."""
        if kept := self._run.thumbnail(view):
            return kept
        picture = self._run.picture(view.frame, view.box)
        return picture.jpeg if picture else None
