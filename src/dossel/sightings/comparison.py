"""Decide how much of each finding was already there, from the earlier picture of its own ground.

Ground is added only when four witnesses agree that the thing was not there: the earlier run's
findings, the edges in its picture, the network's opinion of that picture, and its features.
"""

import math
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np
import shapely

from dossel.arrays import Floats, Mask
from dossel.detection.planes import MADE
from dossel.imagery.image import Image
from dossel.networks.sweep import OUTPUTS, Swept, current, sweep
from dossel.sightings.extent import COUNTED
from dossel.sightings.records import Observation
from dossel.sightings.registration import Before, Sheet, before_of, drawn, edges, moved
from dossel.sightings.thumbnails import encoded

_SAME_EDGES, _SAME_OUTLINE = 0.35, 0.45
_SURE = 1.5  # a logit
_SAME_FEATURES, _SAME_SMALL, _UNLIKE_TO_LIKE = 0.65, 0.85, (0.15, 0.6)  # cosines
_MOSTLY = 0.6
# What counts as added: this length of road, or a roof or a patch of this width.
_LEAST_ROAD_M, _LEAST_ROOF_M, _LEAST_PATCH_M = 25.0, 8.0, 12.0
_LEAST_PIXELS = 1.5  # of the earlier picture, across a thing that it could have shown
_CONTEXT, _BLUR, _HUT_PIXELS = 48, 4, 300
_LEAST_OUTSIDE = 0.05

Part = tuple[slice, slice]


class Compared(NamedTuple):
    """One finding in one sheet. The areas are in its source's pixels."""

    observation: int
    old: float
    unseen: float
    added: shapely.Geometry
    earlier: dict[int, float]
    """The area of it that each sighting of the earlier run accounts for."""


def compare(later: Sheet, earlier: Iterable[Sheet]) -> tuple[list[Compared], bytes]:
    """What became of the later sheet's observations, and the earlier ground as a JPEG, if any."""
    shape = later.pixels.shape[:2]
    outlines = [seen.finding.outline for seen in later.observations]
    wanted = drawn(outlines, later.from_source, shape)
    before = before_of(later, earlier, wanted if wanted.any() else ~wanted)
    witnesses = _Witnesses(later, before, wanted)
    compared = [witnesses.hear(seen) for seen in later.observations]
    return compared, encoded(before.pixels, 75) if before.shown.any() else b""


class _Witnesses:
    """Each is heard only if those before it, which cost less, leave something unexplained."""

    def __init__(self, later: Sheet, before: Before, wanted: Mask) -> None:
        self._later, self._before, self._wanted = later, before, wanted
        self._found: dict[str, np.ndarray] = {}

    def hear(self, seen: Observation) -> Compared:
        later, finding = self._later, seen.finding
        corners = moved(np.reshape(finding.box, (2, 2)), later.from_source)
        part = _part(corners, 4, self._wanted.shape)
        into = _from(part) @ later.from_source
        mask = drawn([finding.outline], into, self._wanted[part].shape)
        if not mask.any():
            return Compared(seen.id, 0, 0, shapely.Polygon(), {})
        outline = finding.outline & shapely.box(*later.box)
        area = outline.area / mask.sum()
        found = np.where(mask, self._findings(finding.kind)[part], 0)
        ids, counts = np.unique(found[found > 0], return_counts=True)
        earlier = dict(zip(ids.tolist(), (counts * area).tolist(), strict=True))
        visible = np.isfinite(self._before.slack[part])
        across = finding.width * later.from_source[0, 0] * later.resolution
        if self._before.resolution > max(across / _LEAST_PIXELS, 1.5 * later.resolution):
            visible[:] = False
        known = mask & (visible | (found > 0))
        if finding.kind in COUNTED and known.sum() < _MOSTLY * mask.sum():
            known &= found > 0  # a roof cannot be judged by its corner
        added = self._added(seen, part, mask, known, found > 0)
        if (added != mask).any():
            outline &= _traced(added, np.linalg.inv(into))
        old, unseen = (known & ~added).sum() * area, (mask & ~known & ~added).sum() * area
        return Compared(seen.id, old, unseen, outline, earlier)

    def _added(self, seen: Observation, part: Part, mask: Mask, known: Mask, found: Mask) -> Mask:
        kind, nothing = seen.finding.kind, np.zeros_like(mask)
        added = known & ~found
        for witness in (self._same_edges, self._there, self._same_features):
            if not (added := self._enough(kind, added, known)).any():
                return nothing
            added &= ~witness(kind, part, added if kind in COUNTED else mask)
        enough = self._enough(kind, added, known)
        if enough.sum() >= _MOSTLY * known.sum() and found.sum() < 0.1 * known.sum():
            return mask if kind in COUNTED else known
        # The witnesses blur by some pixels, which they take from the edge of what was added.
        return known & ~found & _widened(enough, _BLUR) if enough.any() else enough

    def _enough(self, kind: str, added: Mask, known: Mask) -> Mask:
        """Without the slivers by which two outlines of one thing differ."""
        if added.sum() >= _MOSTLY * known.sum():
            return added
        cells, resolution = added.view(np.uint8), self._later.resolution
        if kind == "road":  # what counts is a stretch of its whole width
            beside = _widened(known & ~added, 2 * _LEAST_PIXELS)
            _, labels, stats, _ = cv2.connectedComponentsWithStats((added & ~beside).view(np.uint8))
            long = np.hypot(stats[:, 2], stats[:, 3]) * resolution >= _LEAST_ROAD_M
            return added & _widened(
                np.append(False, long[1:])[np.asarray(labels, np.int32)], 2 * _LEAST_PIXELS
            )
        # A new roof that touches an old one is found as one with it.
        radius = max((_LEAST_ROOF_M if kind in COUNTED else _LEAST_PATCH_M) / 2 / resolution, 4)
        inner = cv2.distanceTransform(np.pad(cells, 1), cv2.DIST_L2, 3)[1:-1, 1:-1] >= radius
        return added & _widened(inner, 1.5 * radius) if inner.any() else inner

    def _findings(self, kind: str) -> np.ndarray:
        """On each pixel, the earlier sighting of this kind that lay there or nearest, or 0."""
        if kind not in self._found:
            shape = self._wanted.shape
            ids, nearest = np.zeros(shape, np.int32), np.full(shape, np.inf, np.float32)
            for sheet, matrix, slack in self._before.layers:
                for seen in sheet.observations:
                    if seen.finding.kind != kind or not seen.sighting:
                        continue
                    corners = shapely.get_coordinates(seen.finding.outline.envelope)
                    part = _part(moved(corners, matrix), slack, shape)
                    if ids[part].size:
                        mask = drawn([seen.finding.outline], _from(part) @ matrix, ids[part].shape)
                        away = cv2.distanceTransform((~mask).view(np.uint8), cv2.DIST_L2, 3)
                        # A picture that the pixels placed overrules one that only the GPS did.
                        allowed = np.minimum(slack, self._before.slack[part])
                        nearer = (away <= allowed) & (away < nearest[part]) & (allowed == slack)
                        ids[part][nearer], nearest[part][nearer] = seen.sighting, away[nearer]
            self._found[kind] = ids
        return self._found[kind]

    def _same_edges(self, kind: str, part: Part, mask: Mask) -> Mask:
        """By their correlation: a roof's as a whole, at the best small shift; others' locally."""
        coarser = max(self._before.resolution / self._later.resolution, 1)
        ours = edges(self._later.pixels[part], coarser, even=kind not in COUNTED)
        theirs = edges(self._before.pixels[part], max(coarser / 2, 1), even=kind not in COUNTED)
        around = _widened(mask, 2).astype(np.float32)
        if kind in COUNTED:
            reach = min(math.ceil(float(self._before.slack[part].min())), 4)
            wider = np.pad(theirs, ((reach, reach), (reach, reach), (0, 0)))
            ours *= around[..., None]
            sums = cv2.matchTemplate(wider, ours, cv2.TM_CCORR)
            powers = cv2.matchTemplate((wider**2).sum(2), around, cv2.TM_CCORR)
            best = (sums / np.sqrt(np.maximum(powers, 1e-3) * (ours**2).sum() + 1e-3)).max()
            return np.full(mask.shape, best >= _SAME_OUTLINE)

        def local(first: Floats, second: Floats) -> Floats:
            products = (first[..., 0] * second[..., 0] + first[..., 1] * second[..., 1]) * around
            return np.asarray(cv2.blur(products, (31, 31)), np.float32)

        powers = np.maximum(local(ours, ours) * local(theirs, theirs), 1e-8)
        return np.asarray(local(ours, theirs) >= _SAME_EDGES * np.sqrt(powers))

    def _there(self, kind: str, part: Part, mask: Mask) -> Mask:
        """The less the ground looks the same, the surer the network must be."""
        if (output := "clearing" if kind == "mining" else kind) not in MADE:
            return np.zeros_like(mask)
        cells = np.ascontiguousarray(self._swept_before.logits[..., OUTPUTS.index(output)])
        slack = self._before.slack[part]
        reach = round(float(slack[np.isfinite(slack)].max(initial=0)) / 4)
        logits = self._on(part, cv2.dilate(cells, np.ones((2 * reach + 1,) * 2, np.uint8)), 4)
        if not (mask & (np.abs(logits) < _SURE)).any():
            return logits > 0
        likeness = self._on(part, self._likeness, 8)
        return np.asarray(logits >= np.interp(likeness, _UNLIKE_TO_LIKE, (_SURE, -_SURE)))

    def _same_features(self, kind: str, part: Part, mask: Mask) -> Mask:
        """A track's or a roof's are largely those of the woods round it, and a hut's wholly."""
        if kind in COUNTED and mask.sum() < _HUT_PIXELS:
            return np.zeros_like(mask)
        least = _SAME_SMALL if kind in ("road", *COUNTED) else _SAME_FEATURES
        return self._on(part, self._likeness, 8) >= least

    @cached_property
    def _likeness(self) -> Floats:
        """The cosine between the two pictures' features."""
        ours = sweep(Image(self._later.pixels[self._window]), current()).features
        theirs = self._swept_before.features
        norms = np.linalg.norm(ours, axis=2) * np.linalg.norm(theirs, axis=2)
        return np.asarray((ours * theirs).sum(2) / (norms + 1e-6), np.float32)

    @cached_property
    def _window(self) -> Part:
        left, top, width, height = cv2.boundingRect(self._wanted.view(np.uint8))
        corners = np.array([[left, top], [left + width, top + height]])
        return _part(corners, _CONTEXT, self._wanted.shape)

    @cached_property
    def _swept_before(self) -> Swept:
        """In the later picture's light, as the ground outside the findings tells it."""
        before, pixels = self._before, self._before.pixels[self._window]
        if (outside := before.shown & ~self._wanted).mean() > _LEAST_OUTSIDE:
            (was, spread), (now, wanted) = (
                cv2.meanStdDev(each, mask=outside.view(np.uint8))
                for each in (before.pixels, self._later.pixels)
            )
            gain = np.clip((wanted + 2) / (spread + 2), 0.5, 2)
            pixels = np.asarray(
                cv2.transform(pixels, np.c_[np.diagflat(gain), now - gain * was]), np.uint8
            )
        return sweep(Image(pixels, before.shown[self._window]), current())

    def _on(self, part: Part, cells: np.ndarray, cell: int) -> Floats:
        """Values on the cells of the window, for the pixels of a part."""
        into = _from(part) @ np.linalg.inv(_from(self._window))
        matrix = into @ [[cell, 0, (cell - 1) / 2], [0, cell, (cell - 1) / 2], [0, 0, 1]]
        size = self._wanted[part].shape[::-1]
        values = cv2.warpAffine(cells, matrix[:2], size, borderMode=cv2.BORDER_REPLICATE)
        return np.asarray(values, np.float32)


def _part(points: np.ndarray, margin: float, shape: Sequence[int]) -> Part:
    left, top = np.clip(np.floor(points.min(0) - margin), 0, shape[::-1]).astype(int).tolist()
    right, bottom = np.clip(np.ceil(points.max(0) + margin), 0, shape[::-1]).astype(int).tolist()
    return slice(top, bottom), slice(left, right)


def _from(part: Part) -> np.ndarray:
    return np.array([[1, 0, -part[1].start], [0, 1, -part[0].start], [0, 0, 1]], float)


def _widened(mask: Mask, pixels: float) -> Mask:
    return np.asarray(cv2.distanceTransform((~mask).view(np.uint8), cv2.DIST_L2, 3) <= pixels)


def _traced(mask: Mask, matrix: np.ndarray) -> shapely.Geometry:
    """A little outside the mask, so that cutting it to an outline leaves that outline's edge."""
    if not mask.any():
        return shapely.Polygon()
    rings, _ = cv2.findContours(
        _widened(mask, 1).view(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE
    )
    shape = shapely.Polygon()
    for ring in rings:
        if len(ring) > 2:
            points = moved(ring[:, 0].astype(np.float64) + 0.5, matrix)
            shape ^= shapely.make_valid(
                shapely.Polygon(points), method="structure", keep_collapsed=False
            )
    return shape
