"""What a brush, a polygon or a chosen region covers. Coordinates are the frame's x and y."""

from dataclasses import dataclass
from typing import Literal

import cv2
import numpy as np

from dossel.arrays import Bytes
from dossel.errors import InputError
from dossel.imagery.grid import Window

_BITS = 4
"""OpenCV draws in fixed point, with this many bits of fraction."""
_WIDEST = 30_000


@dataclass(frozen=True)
class Drawn:
    """A brush stroke through `points`, or the polygon that they enclose."""

    kind: Literal["stroke", "polygon"]
    points: list[tuple[float, float]]
    radius: float = 0.0

    def touches(self, window: Window) -> bool:
        left, top = np.min(self.points, 0) - self.radius
        right, bottom = np.max(self.points, 0) + self.radius
        return bool(
            left < window.right
            and right >= window.left
            and top < window.bottom
            and bottom >= window.top
        )

    def draw(self, labels: Bytes, window: Window, label: int) -> None:
        """Draw on `labels`, an array of any size that covers `window`."""
        scale = np.divide(labels.shape, window.shape)[::-1]
        # OpenCV puts whole numbers at the centres of pixels, and the page at their corners.
        points = (np.array(self.points) - (window.left, window.top)) * scale - 0.5
        fixed = np.rint(points * 2**_BITS).astype(np.int32)
        if self.kind == "polygon":
            cv2.fillPoly(labels, [fixed], label, shift=_BITS)
        else:
            # A line is drawn a pixel wider than asked, and not at all through a single point.
            width = int(np.clip(round(2 * self.radius * scale[0]) - 1, 1, _WIDEST))
            cv2.polylines(labels, [np.vstack([fixed[:1], fixed])], False, label, width, shift=_BITS)


@dataclass(frozen=True)
class Patch:
    """A mask stretched over a window, as the lengths of its runs outside and inside, in turn."""

    window: Window
    shape: tuple[int, int]
    runs: list[int]

    def touches(self, window: Window) -> bool:
        return min(window.overlap(self.window).shape) > 0

    def draw(self, labels: Bytes, window: Window, label: int) -> None:
        if sum(self.runs) != self.shape[0] * self.shape[1]:
            raise InputError("The region's runs do not add up to its size.")
        inside = np.repeat((np.arange(len(self.runs)) % 2).astype(np.uint8), self.runs)
        common = window.overlap(self.window)
        rows, columns = (
            ((np.arange(span.start, span.stop) + 0.5) * side / length).astype(np.intp)
            for span, side, length in zip(
                common.within(self.window), self.shape, self.window.shape, strict=True
            )
        )
        labels[common.within(window)][inside.reshape(self.shape)[rows][:, columns] > 0] = label


def stretched(labels: Bytes, shape: tuple[int, ...]) -> Bytes:
    """Indexes at another size, with none invented between two."""
    resized = cv2.resize(labels, (shape[1], shape[0]), interpolation=cv2.INTER_NEAREST_EXACT)
    return np.asarray(resized, np.uint8)


def shrunk(labels: Bytes, shape: tuple[int, ...]) -> Bytes:
    """Indexes at a smaller size. A stroke thinner than the new pixels becomes one pixel wide."""
    if labels.shape == shape:
        return labels
    small = stretched(labels, shape)
    block = np.ones(-(-np.array(labels.shape) // shape) | 1, np.uint8)
    for label in labels_in(labels):
        mask = (labels == label).view(np.uint8)
        wide = stretched(cv2.erode(mask, block).view(np.uint8), shape)
        touched = stretched(cv2.dilate(mask, block).view(np.uint8), shape)
        small[touched > cv2.dilate(wide, np.ones((5, 5), np.uint8))] = label
    return small


def labels_in(indexes: Bytes) -> list[int]:
    """In order, without 0 and 255, which both mean unlabelled."""
    counts = cv2.calcHist([indexes], [0], None, [256], [0, 256]).ravel()
    return [label for label in range(1, 255) if counts[label]]
