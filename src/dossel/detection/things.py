"""Measure every connected thing of a mask in one pass."""

from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from dossel.arrays import Bytes, Doubles, Ints
from dossel.kernels import kernel

_LEAST_AREA = 10
_JOIN = np.ones((5, 5), np.uint8)
"""In cells of 2 x 2 pixels. Pieces this close are one thing: crowns hang over tracks."""
_SPAN = np.ones((11, 11), np.uint8)
"""The same reach, in pixels."""
_AREA, _X, _Y, _XX, _XY, _YY, _SURE, _PEAK, _LEFT, _TOP, _RIGHT, _BOTTOM = range(12)
_SIDES, _STEP, _RING, _WET, _BRIGHT, _SQUARES, _CHROMA, _MASS = range(12, 20)
_NEAREST, _AT_X, _AT_Y, _COLUMNS = range(20, 24)


class Thing(NamedTuple):
    """Lengths are in pixels of the map."""

    group: int
    box: tuple[int, int, int, int]
    centre: tuple[float, float]
    area: float
    length: float
    width: float
    fill: float
    """Its area over that of the rectangle with the same spread: 1 for a roof, less if ragged."""
    confidence: float
    peak: float
    """The highest confidence of any of its pixels."""
    mass: float
    """Its area, counting only the pixels that the map is nearly sure of."""
    water: float
    """The share of water in the ground around it."""
    edge: float
    """The mean step in colour across its border, of 255."""
    bright: float
    spread: float
    """The deviation of its brightness."""
    chroma: float


@dataclass(frozen=True, eq=False)
class Layer:
    """Some pixels of an image, grouped into things."""

    confidence: Bytes
    """0 on the pixels that are left out."""
    groups: Ints
    """For each cell, the number of the thing that it is in or beside."""
    count: int

    @classmethod
    def of(cls, confidence: Bytes) -> Layer:
        height, width = confidence.shape
        cells = np.zeros(((height + 1) // 2, (width + 1) // 2), np.uint8)
        _mark(confidence, cells)
        if not cv2.hasNonZero(cells):
            return cls(confidence, np.zeros(cells.shape, np.int32), 1)
        count, groups = cv2.connectedComponents(cv2.dilate(cells, _JOIN), ltype=cv2.CV_32S)
        return cls(confidence, np.asarray(groups, np.int32), count)

    def things(self, pixels: Bytes, classes: Bytes, water: int) -> list[Thing]:
        """`water` is that class's index in the map of `classes`."""
        if self.count == 1:
            return []
        sums = _sums(self.groups, self.count, self.confidence, classes, pixels, water)
        large = np.flatnonzero(sums[:, _AREA] >= _LEAST_AREA)
        return [_thing(*pair) for pair in zip(large.tolist(), sums[large].tolist(), strict=True)]

    def group_at(self, x: float, y: float) -> int:
        return int(self.groups[int(y) // 2, int(x) // 2])

    def mask(self, thing: Thing, margin: int) -> Bytes:
        """The thing's pixels in its box, with an empty margin all round."""
        return _mask(self.groups, self.confidence, thing.group, thing.box, margin)

    def outline(self, thing: Thing) -> Ints:
        """The (n, 2) corners of one polygon round all its pieces."""
        margin = len(_SPAN) // 2 + 1
        wide = cv2.dilate(self.mask(thing, margin), _SPAN)
        # Eroding by one pixel less leaves a corner in if any of its four pixels is.
        closed = cv2.erode(wide, _SPAN[1:, 1:], anchor=(margin - 1, margin - 1))
        contours, _ = cv2.findContours(closed, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
        if len(contours) > 1:  # thin pieces meet only while they are wide
            contours, _ = cv2.findContours(wide, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
        points = cv2.approxPolyDP(contours[0], 0.75, True)[:, 0] + thing.box[:2] - margin
        return np.asarray(np.clip(points, 0, self.confidence.shape[::-1]), np.int32)


def _thing(group: int, sums: list[float]) -> Thing:
    area = sums[_AREA]
    x, y = sums[_X] / area, sums[_Y] / area
    xx, yy = sums[_XX] / area - x * x + 1 / 12, sums[_YY] / area - y * y + 1 / 12
    gap = ((xx - yy) ** 2 + 4 * (sums[_XY] / area - x * y) ** 2) ** 0.5
    # The sides of the rectangle that has the same second moments.
    length, breadth = (6 * (xx + yy + gap)) ** 0.5, max(6 * (xx + yy - gap), 1) ** 0.5
    bright = sums[_BRIGHT] / area
    return Thing(
        group=group,
        box=(int(sums[_LEFT]), int(sums[_TOP]), int(sums[_RIGHT]) + 1, int(sums[_BOTTOM]) + 1),
        centre=(sums[_AT_X] + 0.5, sums[_AT_Y] + 0.5),
        area=area,
        length=length,
        width=area / length,
        fill=area / (length * breadth),
        confidence=sums[_SURE] / area / 255,
        peak=sums[_PEAK] / 255,
        mass=sums[_MASS],
        water=sums[_WET] / max(sums[_RING], 1),
        edge=sums[_STEP] / max(sums[_SIDES], 1),
        bright=bright,
        spread=max(sums[_SQUARES] / area - bright**2, 0) ** 0.5,
        chroma=sums[_CHROMA] / area,
    )


@kernel
def _mark(confidence: Bytes, cells: Bytes) -> None:
    for y in range(len(confidence)):
        line, out = confidence[y], cells[y // 2]
        for x in range(len(line) // 2):
            out[x] |= line[2 * x] | line[2 * x + 1]
        out[-1] |= line[-1]


@kernel
def _mask(
    groups: Ints, confidence: Bytes, group: int, box: tuple[int, int, int, int], margin: int
) -> Bytes:
    left, top, right, bottom = box
    mask = np.zeros((bottom - top + 2 * margin, right - left + 2 * margin), np.uint8)
    for y in range(top, bottom):
        for x in range(left, right):
            own = confidence[y, x] > 0 and groups[y // 2, x // 2] == group
            mask[y - top + margin, x - left + margin] = own
    return mask


@kernel
def _sums(
    groups: Ints, count: int, confidence: Bytes, classes: Bytes, pixels: Bytes, water: int
) -> Doubles:
    height, width = confidence.shape
    sums = np.zeros((count, _COLUMNS))
    sums[:, _LEFT], sums[:, _TOP], sums[:, _NEAREST] = width, height, np.inf
    rows, columns = np.nonzero(groups)
    for cell in range(len(rows)):
        row = sums[groups[rows[cell], columns[cell]]]
        for y in range(2 * rows[cell], min(2 * rows[cell] + 2, height)):
            for x in range(2 * columns[cell], min(2 * columns[cell] + 2, width)):
                if confidence[y, x]:
                    _add(row, y, x, confidence, pixels)
                else:
                    row[_RING] += classes[y, x] > 0
                    row[_WET] += classes[y, x] == water
    # The mean of a bent road is off the road, so take the thing's pixel that is nearest to it.
    for cell in range(len(rows)):
        row = sums[groups[rows[cell], columns[cell]]]
        middle_x, middle_y = row[_X] / row[_AREA], row[_Y] / row[_AREA]
        for y in range(2 * rows[cell], min(2 * rows[cell] + 2, height)):
            for x in range(2 * columns[cell], min(2 * columns[cell] + 2, width)):
                distance = (x - middle_x) ** 2 + (y - middle_y) ** 2
                if confidence[y, x] and distance < row[_NEAREST]:
                    row[_NEAREST], row[_AT_X], row[_AT_Y] = distance, x, y
    return sums


@kernel
def _add(row: Doubles, y: int, x: int, confidence: Bytes, pixels: Bytes) -> None:
    height, width = confidence.shape
    row[_AREA] += 1
    row[_X] += x
    row[_Y] += y
    row[_XX] += x * x
    row[_XY] += x * y
    row[_YY] += y * y
    row[_SURE] += confidence[y, x]
    row[_MASS] += (max(confidence[y, x] - 150.0, 0.0) / 105) ** 3
    row[_PEAK] = max(row[_PEAK], confidence[y, x])
    row[_LEFT], row[_RIGHT] = min(row[_LEFT], x), max(row[_RIGHT], x)
    row[_TOP], row[_BOTTOM] = min(row[_TOP], y), max(row[_BOTTOM], y)
    red, green, blue = pixels[y, x, 0], pixels[y, x, 1], pixels[y, x, 2]
    grey = (np.int64(red) + green + blue) / 3
    row[_BRIGHT] += grey
    row[_SQUARES] += grey * grey
    row[_CHROMA] += max(red, green, blue) - min(red, green, blue)
    if 2 <= y < height - 2 and 2 <= x < width - 2:
        for down, across in ((0, 1), (1, 0), (0, -1), (-1, 0)):
            if not confidence[y + down, x + across]:
                step = 0
                for band in range(3):
                    outside = np.int64(pixels[y + 2 * down, x + 2 * across, band])
                    step = max(step, abs(outside - pixels[y - down, x - across, band]))
                row[_SIDES] += 1
                row[_STEP] += step
