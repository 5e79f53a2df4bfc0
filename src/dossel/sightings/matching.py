"""Find where two pictures show the same ground."""

from functools import lru_cache
from typing import NamedTuple

import cv2
import numpy as np

from dossel.arrays import Bytes, Doubles, Floats, Mask

_CORNERS = 800
_CORNER_PIXELS = 200_000  # a larger picture is reduced first
_RATIO = 0.85
_LEAST_MATCHES = 8  # unrelated photos of one flight reach 5
_SCALES = 0.6, 1.67
_TURNS = (0, -3, 3, -6, 6)  # degrees that an aircraft yaws between two frames
_LEAST_OVERLAP = 0.1
_LEAST_SIGNIFICANCE = 7.0  # in standard deviations; unrelated frames of forest stay under 5
_LEAST_LEAD = 1.7  # over any other shift: rows of houses and straight edges fit at many


class Corners(NamedTuple):
    points: Doubles
    """(n, 2), in any unit: `match` takes pixels and metres alike."""
    descriptors: Bytes


class Match(NamedTuple):
    matrix: Doubles
    """2 x 3: the shift, turn and scale that take the first picture's points to the second's."""
    points: Doubles
    """Those of the first that agree with it."""


def corners(grey: Bytes, valid: Mask | None = None) -> Corners:
    """ORB keypoints (Rublee et al. 2011), at even contrast so that a lawn has them too."""
    step = max(1.0, (grey.size / _CORNER_PIXELS) ** 0.5)
    values = cv2.resize(grey, None, fx=1 / step, fy=1 / step).astype(np.float32)
    detail = values - cv2.blur(values, (15, 15))
    even = cv2.convertScaleAbs(
        detail / (cv2.blur(np.abs(detail), (31, 31)) + 2), alpha=30, beta=128
    )
    inside = None
    if valid is not None:
        inside = cv2.resize(valid * np.uint8(255), even.shape[::-1])
        inside = cv2.erode(inside, np.ones((17, 17), np.uint8))
    found, descriptors = cv2.ORB.create(_CORNERS, 1.25, 3, 16).detectAndCompute(even, inside)
    if not found:
        return Corners(np.zeros((0, 2)), np.zeros((0, 32), np.uint8))
    points = np.asarray(cv2.KeyPoint.convert(found), np.float64)
    return Corners((points + 0.5) * step, np.asarray(descriptors, np.uint8))


def match(first: Corners, second: Corners, tolerance: float) -> Match | None:
    """At any heading. `tolerance` is how far a point may stray, as a treetop does by parallax."""
    if min(len(first.points), len(second.points)) < _LEAST_MATCHES:
        return None
    distances, nearest = cv2.batchDistance(
        first.descriptors, second.descriptors, cv2.CV_32S, normType=cv2.NORM_HAMMING, K=2
    )
    ours = np.flatnonzero(distances[:, 0] < _RATIO * distances[:, 1])
    theirs, once = np.unique(nearest[ours, 0], return_index=True)
    if len(theirs) < _LEAST_MATCHES:
        return None
    points = first.points[ours[once]]
    matrix, agree = cv2.estimateAffinePartial2D(
        points, second.points[theirs], ransacReprojThreshold=tolerance, maxIters=1000
    )
    if matrix is None or not _SCALES[0] < np.hypot(*matrix[0, :2]) < _SCALES[1]:
        return None
    points = points[agree.ravel() > 0]
    # One corner is found at several sizes, and a car or a lone tree says nothing of the ground.
    places = len(np.unique(np.round(points / tolerance), axis=0))
    if places < _LEAST_MATCHES or np.hypot(*points.std(0)) < 3 * tolerance:
        return None
    return Match(np.asarray(matrix, np.float64), points)


def overlap(first: Bytes, second: Bytes) -> Doubles | None:
    """The 2 x 3 matrix that takes the second thumbnail's pixels onto the first's, if one does."""
    if first.shape != second.shape or min(first.shape) < 16:
        return None
    height, width = first.shape
    padded, counts = _overlaps(height, width)
    spectrum, texture = _spectrum(_texture(first), padded), _texture(second)
    for degrees in _TURNS:
        turn = cv2.getRotationMatrix2D((width / 2, height / 2), degrees, 1)
        turned = np.asarray(cv2.warpAffine(texture, turn, (width, height)), np.float32)
        product = cv2.mulSpectrums(spectrum, _spectrum(turned, padded), 0, conjB=True)
        sums = cv2.idft(product, flags=cv2.DFT_REAL_OUTPUT | cv2.DFT_SCALE)
        significance = sums / np.sqrt(counts)
        down, across = np.unravel_index(significance.argmax(), padded)
        peak = significance[down, across]
        if peak < _LEAST_SIGNIFICANCE:
            continue
        around = np.arange(-2, 3)
        significance[np.ix_((down + around) % padded[0], (across + around) % padded[1])] = 0
        if peak >= _LEAST_LEAD * significance.max():
            turn[0, 2] += across if across < width else across - padded[1]
            turn[1, 2] += down if down < height else down - padded[0]
            return np.asarray(turn, np.float64)
    return None


def _texture(grey: Bytes) -> Floats:
    """Fine detail at unit contrast, so that one bright road cannot pass for another."""
    values = grey.astype(np.float32)
    detail = values - cv2.GaussianBlur(values, (0, 0), 1.0)
    contrast = np.sqrt(cv2.GaussianBlur(detail * detail, (0, 0), 1.5) + 1)
    return np.asarray(detail / contrast, np.float32)


def _spectrum(texture: Floats, padded: tuple[int, int]) -> Floats:
    canvas = np.zeros(padded, np.float32)
    canvas[: texture.shape[0], : texture.shape[1]] = texture
    return np.asarray(cv2.dft(canvas), np.float32)


@lru_cache(maxsize=8)
def _overlaps(height: int, width: int) -> tuple[tuple[int, int], Floats]:
    """The size of the transform, and the pixels that overlap at each shift (infinite if few)."""
    padded = cv2.getOptimalDFTSize(2 * height), cv2.getOptimalDFTSize(2 * width)
    down, across = (
        np.maximum(side - np.minimum(np.arange(size), size - np.arange(size)), 0)
        for side, size in zip((height, width), padded, strict=True)
    )
    counts = np.outer(down, across).astype(np.float32)
    counts[counts < _LEAST_OVERLAP * height * width] = np.inf
    return padded, counts
