"""Split a plane of logits into connected things, and measure them."""

from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from dossel.arrays import Bytes, Doubles, Floats, Ints
from dossel.kernels import loose_kernel

FAINT = -1.0
"""The logit from which a cell may be part of a thing."""
_SURE = 8.0


class Tracing(NamedTuple):
    edge: float
    """The logit along a thing's outline, if it rises that high."""
    gap: int
    """In cells. Pieces this close are one thing, as a track is under the crowns that cross it."""


@dataclass(frozen=True, eq=False)
class Components:
    labels: Ints
    """Each cell's thing, counting from 1. With a gap, the cells around its pieces too."""
    heights: Floats
    """Above 0 inside the outlines."""
    cell: int
    """A cell's side in pixels."""
    measures: Doubles
    """For each thing: 1, its highest and its mean logit, and the log of its area in pixels."""

    def means(self, values: Floats | Bytes, cell: int) -> Floats:
        """Over each thing, of (rows, columns, n) `values` on cells of `cell` pixels."""
        packed = np.ascontiguousarray(values, np.float32)
        return _means(self.labels, self.heights, len(self.measures), packed, self.cell, cell)


def split(plane: Floats, cell: int, tracing: Tracing) -> Components:
    count, labels = _connected(plane > FAINT, tracing.gap)
    # A faint thing is outlined where it starts. Around a clear one, faint ground is only its blur.
    peaks = _measure(labels, plane - FAINT, plane, count, cell)[:, 1]
    edges = np.clip(np.append(_SURE, peaks) - 1, FAINT, tracing.edge).astype(np.float32)
    heights = plane - (edges + np.float32(1e-3)).take(labels)
    if not tracing.gap:
        count, labels = _connected(heights > 0, 0)
    heights[labels == 0] = np.minimum(plane[labels == 0] - tracing.edge, -0.1)
    return Components(labels, heights, cell, _measure(labels, heights, plane, count, cell))


def _connected(mask: np.ndarray, gap: int) -> tuple[int, Ints]:
    cells = mask.view(np.uint8)
    if gap:
        cells = np.asarray(cv2.dilate(cells, np.ones((gap + 1, gap + 1), np.uint8)), np.uint8)
    count, labels = cv2.connectedComponents(cells)
    return count - 1, np.asarray(labels, np.int32)


@loose_kernel
def _measure(labels: Ints, heights: Floats, plane: Floats, count: int, cell: int) -> Doubles:
    sums = np.zeros((count, 4))
    sums[:, 1] = FAINT
    for y in range(len(labels)):
        for x in range(labels.shape[1]):
            if labels[y, x] and heights[y, x] > 0:
                row, logit = sums[labels[y, x] - 1], min(plane[y, x], _SURE)
                row[1] = max(row[1], logit)
                row[2] += logit
                row[3] += 1
    for row in sums:
        row[0], row[2], row[3] = 1, row[2] / max(row[3], 1), np.log(max(row[3], 1) * cell * cell)
    return sums


@loose_kernel
def _means(
    labels: Ints, heights: Floats, count: int, values: Floats, cell: int, theirs: int
) -> Floats:
    sums, sizes = np.zeros((count, values.shape[2]), np.float32), np.zeros(count, np.float32)
    for y in range(len(labels)):
        line = values[min(y * cell // theirs, len(values) - 1)]
        for x in range(labels.shape[1]):
            if labels[y, x] and heights[y, x] > 0:
                row, value = sums[labels[y, x] - 1], line[min(x * cell // theirs, len(line) - 1)]
                sizes[labels[y, x] - 1] += 1
                for channel in range(len(row)):
                    row[channel] += value[channel]
    for at in range(count):
        for channel in range(sums.shape[1]):
            sums[at, channel] /= max(sizes[at], 1)
    return sums
