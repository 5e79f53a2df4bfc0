"""Lay an earlier flight's pictures on a later one: by their positions, and then by their pixels."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np
import shapely

from dossel.arrays import Bytes, Doubles, Floats, Mask
from dossel.geo.coordinates import LatLon, offsets_m
from dossel.geo.ground import Ground
from dossel.networks.sweep import NEUTRAL
from dossel.sightings.matching import corners, match
from dossel.sightings.records import Box, Observation
from dossel.sightings.thumbnails import decoded

_SEARCH_PIXELS, _LEAST_STEPS = 40_000, 10
_LEAST_REACH_M, _MOST_REACH_M = 12.0, 60.0
_SURE, _LIKELY = 0.4, 0.05  # correlations of edges
_LEAST_SIGNIFICANCE = 4.5
_SLACK_M = 2.0  # what is left after matching: parallax, and the lean of a roof
_MOST_SLACK_M = 15.0


@dataclass(frozen=True, eq=False)
class Sheet:
    """A located frame or tile, as its run keeps it."""

    frame: int
    ground: Ground
    box: Box
    jpeg: bytes
    """Empty if there is no picture."""
    examined: shapely.Geometry
    observations: Sequence[Observation]

    @cached_property
    def pixels(self) -> Bytes:
        if self.jpeg:
            return decoded(self.jpeg)
        sides = np.subtract(self.box[2:], self.box[:2])
        width, height = np.ceil(sides * min(1, 640 / sides.max())).astype(int)
        return np.full((height, width, 3), NEUTRAL, np.uint8)

    @cached_property
    def from_source(self) -> Doubles:
        """The 3 x 3 matrix from the source's pixels to this picture's."""
        (left, top, right, bottom), (height, width) = self.box, self.pixels.shape[:2]
        across, down = width / (right - left), height / (bottom - top)
        return np.array([[across, 0, -left * across], [0, down, -top * down], [0, 0, 1]])

    @cached_property
    def clear(self) -> Mask:
        """Which pixels of this picture show examined ground."""
        return drawn([self.examined], self.from_source, self.pixels.shape[:2])

    @cached_property
    def border(self) -> Doubles:
        return border_of(self.ground, self.box)

    @cached_property
    def resolution(self) -> float:
        """Metres to a pixel of this picture."""
        return float(self.ground.resolutions(self.border.mean(0)) / self.from_source[0, 0])

    @cached_property
    def error(self) -> float:
        """Metres by which its edge may be misplaced."""
        return float(np.nanmedian(self.ground.uncertainties(self.border)))

    def to_ground(self, origin: LatLon) -> Doubles:
        """The homography from the source's pixels to metres east and north of `origin`."""
        metres, middle = offsets_m(origin, self.ground.positions(self.border)), self.border.mean(0)
        fitted = cv2.findHomography(self.border - middle, metres)[0]  # it rounds to 32 bits
        return np.asarray(fitted @ _shift(*-middle))


class Layer(NamedTuple):
    """An earlier sheet on the later picture."""

    sheet: Sheet
    matrix: Doubles
    """From its source's pixels to the later picture's."""
    slack: float
    """How many of those pixels it may be off by."""


class Before(NamedTuple):
    """The earlier ground, pixel for pixel with the later picture."""

    pixels: Bytes
    shown: Mask
    """Where it has a picture of examined ground."""
    slack: Floats
    """In pixels. Infinite where the ground is not sure to have been examined."""
    resolution: float
    """The coarsest of its pictures'."""
    layers: list[Layer]


def border_of(ground: Ground, box: Box) -> Doubles:
    """The corners of what can be placed of a frame, or of a mosaic's tile."""
    if not ground.transform:
        return ground.border
    return np.array(box, float)[[[0, 1], [0, 3], [2, 3], [2, 1]]]


def before_of(later: Sheet, earlier: Iterable[Sheet], wanted: Mask) -> Before:
    """Sheets are taken, best first, until those that the pixels confirm cover what is wanted."""
    origin: LatLon = tuple(later.ground.positions(later.border.mean(0)).tolist())
    to_later = later.from_source @ np.linalg.inv(later.to_ground(origin))
    pixels, shape = np.full_like(later.pixels, NEUTRAL), later.pixels.shape[:2]
    slack = np.full(shape, np.inf, np.float32)
    shown, exact = np.zeros(shape, bool), np.zeros(shape, bool)
    matched = max(_SLACK_M / later.resolution, 1.5)
    layers, corrections, resolution = [], dict[int, Doubles](), 0.0
    for sheet in earlier:
        matrix, error = to_later @ sheet.to_ground(origin), math.hypot(later.error, sheet.error)
        # All the tiles of a mosaic are off by the same.
        correction = corrections.get(sheet.frame)
        if correction is None and sheet.jpeg:
            correction = _correction(later, sheet, matrix, error)
        own = float(np.clip(error, _SLACK_M, _MOST_SLACK_M)) / later.resolution
        if correction is not None:
            corrections[sheet.frame], matrix, own = correction, correction @ matrix, matched
        layers.append(Layer(sheet, matrix, own))
        if not sheet.jpeg:
            continue
        warped, examined = _warped(sheet, matrix, shape)
        better = examined & later.clear & ~(shown if correction is None else exact)
        if better.any():
            cv2.copyTo(warped, better.view(np.uint8), pixels)
            slack[better], resolution = own, max(resolution, sheet.resolution)
            shown |= better
            exact |= better & (correction is not None)
        if exact[wanted].mean() > 0.98:
            break
    if (loose := shown & ~exact).any():
        # Near the edge of a picture that only the GPS placed, a thing may have stood just outside.
        reach = math.ceil(slack[loose].max())
        around = np.zeros(np.add(shape, 2 * reach), bool)
        for sheet, matrix, _ in layers:
            if sheet.jpeg:
                around |= _warped(sheet, _shift(reach, reach) @ matrix, around.shape)[1]
        inside = cv2.distanceTransform(around.view(np.uint8), cv2.DIST_L2, 3)
        slack[loose & (inside[reach:-reach, reach:-reach] < slack)] = np.inf
    return Before(pixels, shown, slack, resolution, layers)


def drawn(shapes: Iterable[shapely.Geometry], matrix: Doubles, shape: Sequence[int]) -> Mask:
    """Polygons through a homography, as a mask."""
    mask = np.zeros(shape, np.uint8)
    for polygon in shapely.get_parts(list(shapes)):
        rings = [moved(shapely.get_coordinates(r), matrix) for r in shapely.get_rings(polygon)]
        if rings := [np.round((ring - 0.5) * 8).clip(-1e8, 1e8).astype(np.int32) for ring in rings]:
            cv2.fillPoly(mask, rings, (1,), shift=3)
    return mask.view(bool)


def moved(points: Doubles, matrix: Doubles) -> Doubles:
    return np.asarray(cv2.perspectiveTransform(points[None], matrix)[0], np.float64)


def edges(pixels: Bytes, blur: float, *, even: bool = True) -> Floats:
    """(height, width, 2): the gradient at twice its angle, which no change of colour turns.

    Bands add up as in Di Zenzo 1986. With `even`, a faint edge counts as much as a strong one.
    """
    smooth = cv2.GaussianBlur(pixels.astype(np.float32), (0, 0), blur)
    across, down = (cv2.Sobel(smooth, -1, dx, 1 - dx, scale=1 / 8) for dx in (1, 0))
    xx, yy, xy = across * across, down * down, across * down
    if pixels.ndim == 3:
        xx, yy, xy = (each @ np.full(3, 1 / 3, np.float32) for each in (xx, yy, xy))
    strength = np.sqrt(xx + yy) + 1e-3
    if even:
        strength *= cv2.blur(strength, (15, 15)) + 1
    return np.asarray(cv2.merge([(xx - yy) / strength, 2 * xy / strength]), np.float32)


def grey_of(pixels: Bytes) -> Bytes:
    return np.asarray(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY), np.uint8)


def _shift(across: float, down: float) -> Doubles:
    return np.array([[1, 0, across], [0, 1, down], [0, 0, 1]], float)


def _warped(sheet: Sheet, matrix: Doubles, shape: Sequence[int]) -> tuple[Bytes, Mask]:
    """Its picture, and its examined ground. Some of that may lie behind an oblique camera."""
    pixels, through = sheet.pixels, matrix @ np.linalg.inv(sheet.from_source)
    examined = _through(sheet.clear.view(np.uint8), through, shape, cv2.BORDER_CONSTANT)
    middle = moved(sheet.border.mean(0, keepdims=True), sheet.from_source)
    step = np.linalg.norm(np.diff(moved(middle + np.eye(2), through), axis=0)) / math.sqrt(2)
    while step < 0.6 and min(pixels.shape[:2]) > 8:  # or the finer picture would alias
        pixels = np.asarray(cv2.resize(pixels, None, fx=0.5, fy=0.5), np.uint8)
        through, step = through @ np.diag([2, 2, 1]), step * 2
    return _through(pixels, through, shape, cv2.BORDER_REPLICATE), examined.view(bool)


def _through(pixels: Bytes, matrix: Doubles, shape: Sequence[int], border: int) -> Bytes:
    centred = _shift(-0.5, -0.5) @ matrix @ _shift(0.5, 0.5)
    return np.asarray(
        cv2.warpPerspective(pixels, centred, shape[::-1], borderMode=border), np.uint8
    )


def _correction(later: Sheet, sheet: Sheet, matrix: Doubles, error: float) -> Doubles | None:
    """What moves the earlier picture from where positions put it to where its pixels fit."""
    reach = float(np.clip(2 * error, _LEAST_REACH_M, _MOST_REACH_M)) / later.resolution
    placed, size = moved(sheet.border, matrix), later.pixels.shape[1::-1]
    start = np.clip(placed.min(0) - reach, 0, size).astype(int)
    end = np.clip(placed.max(0) + reach, 0, size).astype(int)
    if (end - start).min() < 32:
        return None
    after = grey_of(later.pixels[start[1] : end[1], start[0] : end[0]])
    margin = min(math.ceil(reach), max(after.shape) // 2)
    into = _shift(*(margin - start)) @ matrix
    shift, strength = _best_shift(after, sheet, into, margin, sheet.resolution / later.resolution)
    if strength < _SURE:  # it may be turned as well
        before, valid = _warped(sheet, into, np.add(after.shape, 2 * margin).tolist())
        tolerance = max(_SLACK_M / later.resolution * 0.6, 2)
        if found := match(corners(grey_of(before), valid), corners(after), tolerance):
            similarity = np.vstack([found.matrix, (0, 0, 1)])
            return np.asarray(_shift(*start) @ similarity @ _shift(*(margin - start)))
    return _shift(*shift) if strength >= _LIKELY else None


def _best_shift(
    after: Bytes, sheet: Sheet, into: Doubles, margin: int, coarser: float
) -> tuple[Doubles, float]:
    """The shift at which edges agree best, and how well: 0 unless it stands out from the rest.

    Roads and shores fit in another season, when no corner does.
    """
    step = max(1, round(math.sqrt(after.size / _SEARCH_PIXELS)), round(coarser))
    height, width, reach = after.shape[0] // step, after.shape[1] // step, margin // step
    reach = max(reach, _LEAST_STEPS)  # a peak stands out only among enough other shifts
    if min(height, width) < 12:
        return np.zeros(2), 0.0
    small = cv2.resize(
        after[: height * step, : width * step], (width, height), interpolation=cv2.INTER_AREA
    )
    reduced = _shift(reach, reach) @ np.diag([1 / step, 1 / step, 1]) @ _shift(-margin, -margin)
    before, valid = _warped(sheet, reduced @ into, (height + 2 * reach, width + 2 * reach))
    ours, theirs = edges(np.asarray(small, np.uint8), 0.8), edges(grey_of(before), 0.8)
    theirs[cv2.erode(valid.view(np.uint8), np.ones((5, 5), np.uint8)) == 0] = 0
    ours -= cv2.blur(ours, (15, 15))  # furrows lie the same way at any shift
    sums = cv2.matchTemplate(theirs, ours, cv2.TM_CCORR)
    down, across = map(int, np.unravel_index(sums.argmax(), sums.shape))
    peak, usual = sums[down, across], np.median(sums)
    spread = 1.48 * np.median(np.abs(sums - usual)) + 1e-6
    if not (0 < down < 2 * reach and 0 < across < 2 * reach):
        return np.zeros(2), 0.0
    if peak - usual < _LEAST_SIGNIFICANCE * spread:
        return np.zeros(2), 0.0
    fitted = np.s_[down : down + height, across : across + width]
    power = math.sqrt(float((ours[valid[fitted]] ** 2).sum() * (theirs[fitted] ** 2).sum()))
    sides = np.array([sums[down, across - 1 : across + 2], sums[down - 1 : down + 2, across]])
    between = (sides[:, 2] - sides[:, 0]) / (2 * (2 * peak - sides[:, 0] - sides[:, 2]) + 1e-9)
    return (reach - between - (across, down)) * step, float(peak) / (power + 1e-6)
