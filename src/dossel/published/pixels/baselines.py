"""What the paper tried before classifiers: thresholds, watershed and edges."""

from typing import cast

import cv2
import numpy as np

from dossel.arrays import Bytes, Floats, Ints


def otsu_levels(rgb: Bytes) -> Bytes:
    """1 dark, 2 middle and 3 bright, by the two thresholds that best separate the grey levels."""
    grey = cast(Bytes, cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY))
    histogram = np.bincount(grey.ravel(), minlength=256).astype(np.float64)
    counts, sums = histogram.cumsum(), (histogram * np.arange(256)).cumsum()
    low, high = np.triu_indices(256, 1)
    n = np.diff([0 * low, counts[low], counts[high], 0 * low + counts[-1]], axis=0)
    s = np.diff([0 * low, sums[low], sums[high], 0 * low + sums[-1]], axis=0)
    best = (np.square(s) / np.maximum(n, 1)).sum(axis=0).argmax()
    levels: Bytes = np.uint8(1) + (grey > low[best]) + (grey > high[best])
    return levels


def sobel(rgb: Bytes) -> Floats:
    """The size of the grey gradient."""
    grey = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)
    across, down = (cv2.Sobel(grey, cv2.CV_32F, *order) for order in ((1, 0), (0, 1)))
    return cast(Floats, cv2.magnitude(across, down))


def watershed_basins(rgb: Bytes) -> Ints:
    """One basin, from 1, for each local minimum of the gradient. The lines between them are -1."""
    gradient = sobel(rgb)
    lowest = gradient == cv2.erode(gradient, np.ones((3, 3), np.uint8))
    markers = cv2.connectedComponents(lowest.view(np.uint8))[1]
    # OpenCV spends the outermost pixels on a line of its own.
    padded = np.pad(rgb, ((1, 1), (1, 1), (0, 0)), "edge")
    return cast(Ints, cv2.watershed(padded, np.pad(markers, 1))[1:-1, 1:-1])


def components(classes: Bytes) -> tuple[int, Ints]:
    """How many 8-connected areas of one class there are, and their numbers. Class 0 has none."""
    numbered, total = np.zeros(classes.shape, np.int32), 0
    for index in np.flatnonzero(np.bincount(classes.ravel())[1:]) + 1:
        inside = classes == index
        count, numbers = cv2.connectedComponents(inside.view(np.uint8))
        np.add(numbers, total, out=numbered, where=inside)
        total += count - 1
    return total, numbered
