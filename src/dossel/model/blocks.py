"""Ask a classifier about each block of cells, and about every cell only where that is needed."""

from collections.abc import Callable

import numpy as np

from dossel.arrays import Bytes, Floats, Ints
from dossel.imagery.grid import Shape
from dossel.kernels import kernel, loose_kernel
from dossel.model.pyramid import BLOCK

Cells = tuple[Ints, Ints]
"""Rows and columns."""

_SURE = 204
"""The probability, of 255, from which a probe can speak for its block."""
_AT_ONCE = 1024
"""Cells classified in one call, so that their features stay in the processor's cache."""


def classify(
    scores: Callable[[Ints, Ints], Floats], probes: Cells, grid: Shape, *, by_quarters: bool = False
) -> Bytes:
    """(classes, rows, columns) on the grid of cells, with 255 for certain.

    `scores` gives the (classes, n) logits of the cells at some rows and columns, and `probes` are
    one or two cells of each block. A block whose probes are sure, and agree with those of all its
    neighbours, takes their answer. In every other block each cell is classified or, `by_quarters`,
    one in four, and then the rest along the borders that those show.
    """

    def ask(rows: Ints, columns: Ints) -> Bytes:
        parts = (slice(start, start + _AT_ONCE) for start in range(0, len(rows), _AT_ONCE))
        return np.hstack([softmax(scores(rows[part], columns[part])) for part in parts])

    probed = ask(probes[0].ravel(), probes[1].ravel()).reshape(-1, *probes[0].shape)
    planes, agreed, rows, columns = _settle(probed, *grid, 2 if by_quarters else 1)
    if by_quarters and len(rows):
        rows, columns = _borders(ask(rows, columns), rows, columns, agreed, planes)
    if len(rows):
        _scatter(ask(rows, columns), rows, columns, planes)
    return planes


@loose_kernel
def softmax(scores: Floats) -> Bytes:
    """Turn (classes, n) logits into probabilities of 255. It uses up `scores`."""
    classes, count = scores.shape
    best, total = np.full(count, -1e30, np.float32), np.zeros(count, np.float32)
    out = np.empty((classes, count), np.uint8)
    for k in range(classes):
        for i in range(count):
            best[i] = max(best[i], scores[k, i])
    for k in range(classes):
        for i in range(count):
            # (1 + x / 256) ** 256 is exp(x) to well within a byte, and it vectorises.
            odds = max(np.float32(1) + (scores[k, i] - best[i]) / np.float32(256), np.float32(0.9))
            for _ in range(8):
                odds *= odds
            scores[k, i] = odds
            total[i] += odds
    for k in range(classes):
        for i in range(count):
            out[k, i] = np.int32(np.float32(255) * scores[k, i] / total[i] + np.float32(0.5))
    return out


@kernel
def _settle(probed: Bytes, height: int, width: int, step: int) -> tuple[Bytes, Ints, Ints, Ints]:
    """Planes filled from each block's first probe, the class that each block is sure of or -1,
    and one cell of every `step` x `step` that need their own answer."""
    classes, _, down, across = probed.shape
    agreed = np.full((down, across), -1, np.int32)
    for k in range(classes):
        for v in range(down):
            for u in range(across):
                if min(probed[k, 0, v, u], probed[k, -1, v, u]) >= _SURE:
                    agreed[v, u] = k
    rows, columns = np.empty(height * width, np.int32), np.empty(height * width, np.int32)
    count = 0
    for v in range(down):
        for u in range(across):
            if agreed[v, u] < 0 or _is_border(agreed, v, u):
                for y in range(v * BLOCK, min((v + 1) * BLOCK, height), step):
                    for x in range(u * BLOCK, min((u + 1) * BLOCK, width), step):
                        # Staggered, so that no thin straight line runs between them all.
                        rows[count] = min(y + (x >> 1) % step, height - 1)
                        columns[count] = min(x + (y >> 1) % step, width - 1)
                        count += 1
    planes = np.empty((classes, height, width), np.uint8)
    widened = np.empty(across * BLOCK, np.uint8)
    for k in range(classes):
        for v in range(down):
            for u in range(across):
                for x in range(BLOCK):
                    widened[u * BLOCK + x] = probed[k, 0, v, u]
            for y in range(v * BLOCK, min((v + 1) * BLOCK, height)):
                for x in range(width):
                    planes[k, y, x] = widened[x]
    return planes, agreed, rows[:count], columns[:count]


@kernel
def _is_border(classes: Ints, v: int, u: int) -> bool:
    above, below = max(v - 1, 0), min(v + 1, classes.shape[0] - 1)
    differs = 0
    for x in (max(u - 1, 0), u, min(u + 1, classes.shape[1] - 1)):
        for y in (above, v, below):
            differs |= classes[y, x] ^ classes[v, u]
    return differs != 0


@kernel
def _borders(answers: Bytes, rows: Ints, columns: Ints, agreed: Ints, planes: Bytes) -> Cells:
    """Spread each answer over its 2 x 2 cells, and list the other three where classes meet."""
    _, height, width = planes.shape
    likeliest = np.empty(((height + 1) // 2, (width + 1) // 2), np.int32)
    for v in range(likeliest.shape[0]):
        for u in range(likeliest.shape[1]):
            likeliest[v, u] = agreed[v >> 1, u >> 1]
    best, first = np.zeros(len(rows), np.int32), (rows & ~1) * width + (columns & ~1)
    beside, under = (columns | 1) < width, ((rows | 1) < height) * width
    for k in range(len(answers)):
        plane = planes[k].ravel()
        for i in range(len(rows)):
            best[i] = max(best[i], answers[k, i] << 8 | k)
            upper, lower, more = np.uint64(first[i]), np.uint64(first[i] + under[i]), beside[i]
            plane[upper] = plane[upper + more] = plane[lower] = plane[lower + more] = answers[k, i]
    for i in range(len(rows)):
        likeliest[rows[i] >> 1, columns[i] >> 1] = best[i] & 255
    down, across = np.empty(3 * len(rows), np.int32), np.empty(3 * len(rows), np.int32)
    count = 0
    for i in range(len(rows)):
        if _is_border(likeliest, rows[i] >> 1, columns[i] >> 1):
            for other in range(1, 4):
                down[count], across[count] = rows[i] ^ other >> 1, columns[i] ^ other & 1
                count += down[count] < height and across[count] < width
    return down[:count], across[:count]


@kernel
def _scatter(values: Bytes, rows: Ints, columns: Ints, planes: Bytes) -> None:
    for k in range(len(values)):
        for i in range(len(rows)):
            planes[k, rows[i], columns[i]] = values[k, i]
