"""Tell which of a map's bodies of water are more likely pits, roads or roofs."""

import cv2
import numpy as np

from dossel.arrays import Bytes, Ints
from dossel.kernels import kernel
from dossel.model.mapping import Seen

_LEAST_POND, _WIDEST_ROAD = 25, 20
"""In cells."""
_MOST_RIMMED = 0.04
"""Of the frame. Larger water with a rim is a river between sandbanks."""
_AROUND = np.ones((3, 3), np.uint8)
_MUD = 160
"""On the pyramid's scale, the warmth of water that has the colour of soil."""


def drained(seen: Seen, water: int, other: int) -> Bytes:
    """The map, with two kinds of water as `other`.

    Muddy water that is narrow, or that the frame encloses, is a dirt road, a pit or bare soil. A
    little water that `other` rims is a pit too, or the smooth middle of a wide roof or road.
    """
    classes = seen.map.classes
    cells = np.ascontiguousarray(classes[::2, ::2])
    wet = (cells == water).view(np.uint8)
    if not cv2.hasNonZero(wet):
        return classes
    count, bodies = cv2.connectedComponents(wet)
    warm = seen.levels.plane("warm", 0)
    size, muddy, open_ended, shore, rim = _survey_waters(bodies, count, cells, warm, other).T
    is_strip = (size < _WIDEST_ROAD * shore / 2) & (shore > 3 * open_ended)
    is_pit = (muddy > size / 2) & (size >= _LEAST_POND) & (is_strip | (open_ended == 0))
    is_pit |= (rim > 0.75 * (shore + open_ended)) & (size < _MOST_RIMMED * cells.size)
    if not is_pit.any():
        return classes
    pits = cv2.dilate(is_pit[bodies].view(np.uint8), _AROUND).repeat(2, 0).repeat(2, 1)
    in_pit = (pits[: classes.shape[0], : classes.shape[1]] > 0) & (classes == water)
    return np.where(in_pit, np.uint8(other), classes)


@kernel
def _survey_waters(bodies: Ints, count: int, cells: Bytes, warm: Bytes, other: int) -> Ints:
    """For each body, its cells and its muddy ones; then its sides on no data, land and `other`."""
    rows, columns = bodies.shape
    sums = np.zeros((count, 5), np.int32)
    for y in range(rows):
        for x in range(columns):
            body = bodies[y, x]
            if body:
                sums[body, 0] += 1
                sums[body, 1] += warm[y, x] >= _MUD
                for v, u in ((y - 1, x), (y + 1, x), (y, x - 1), (y, x + 1)):
                    if not (0 <= v < rows and 0 <= u < columns and cells[v, u]):
                        sums[body, 2] += 1
                    elif not bodies[v, u]:
                        sums[body, 3] += 1
                        sums[body, 4] += cells[v, u] == other
    return sums
