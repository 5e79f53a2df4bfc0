"""Trace things as polygons, and roads as lines too, in the source's full-size pixels."""

import cv2
import numpy as np
import shapely
from contourpy import FillType, contour_generator
from numpy.typing import NDArray

from dossel.arrays import Bytes, Doubles, Floats, Mask
from dossel.detection.components import Components
from dossel.imagery.image import Image
from dossel.kernels import kernel

Geometries = NDArray[np.object_]
_TOLERANCE = 0.5
"""In pixels: how far a simplified outline may stray."""


def polygons(heights: Floats, cell: int, image: Image) -> Geometries:
    """Where `heights` are above 0, with edges between the cells' middles, up to the image's own."""
    height, width = image.shape
    rows, columns = -(-height // cell), -(-width // cell)
    padded = np.pad(heights[:rows, :columns], 1, "edge")
    left, top, across, down = cv2.boundingRect((padded > 0).view(np.uint8))
    if not across:
        return np.empty(0, object)
    window = np.s_[max(top - 1, 0) : top + down + 1, max(left - 1, 0) : left + across + 1]
    ys, xs = (
        np.r_[0, np.minimum((np.arange(count) + 0.5) * cell, side - 0.25), side][span]
        for count, side, span in zip((rows, columns), image.shape, window, strict=True)
    )
    tracer = contour_generator(xs, ys, padded[window], fill_type=FillType.ChunkCombinedOffsetOffset)
    [points], [rings], [parts] = tracer.filled(0, np.inf)  # type: ignore[misc]
    points = np.asarray(points).clip(0, (width, height))
    traced = shapely.from_ragged_array(shapely.GeometryType.POLYGON, points, (rings, parts))
    return np.asarray(shapely.simplify(traced, _TOLERANCE))


def outlines(things: Components, wanted: Mask, image: Image) -> dict[int, shapely.Geometry]:
    """Of the `wanted` things, by index, in the image's working pixels."""
    kept = np.append(True, wanted).take(things.labels)
    parts = polygons(np.where(kept, things.heights, np.float32(-1)), things.cell, image)
    # A corner of an outline lies between a cell of its own and one outside.
    corners = shapely.get_coordinates(shapely.get_point(shapely.get_exterior_ring(parts), 0))
    corners, last = corners[:, ::-1] / things.cell - 0.5, np.subtract(things.labels.shape, 1)
    cells = [side(corners).astype(int).clip(0, last).T for side in (np.floor, np.ceil)]
    inside = things.heights[*cells[0]] > 0
    owners = np.where(inside, things.labels[*cells[0]], things.labels[*cells[1]]) - 1
    return {
        at: own[0] if len(own) == 1 else shapely.union_all(own)
        for at in set(owners[owners >= 0].tolist())
        for own in [parts[owners == at]]
    }


def centre_lines(things: Components, at: int, outline: shapely.Geometry) -> shapely.Geometry:
    """A road's skeleton, without the spurs that are no longer than it is wide."""
    step, margin = max(4 // things.cell, 1), 2
    left, top, right, bottom = (int(side) // things.cell for side in outline.bounds)
    own = things.labels[top : bottom + 1 : step, left : right + 1 : step] == at + 1
    cells = np.pad(own.view(np.uint8), margin)
    ends = (_skeleton(cells) - margin) * step + (left + 0.5, top + 0.5)
    lines = shapely.get_parts(shapely.line_merge(shapely.multilinestrings(ends * things.cell)))
    if len(lines) > 1:
        tips = np.stack([shapely.get_coordinates(shapely.get_point(lines, end)) for end in (0, -1)])
        _, which, uses = np.unique(tips @ (1, 1j), return_inverse=True, return_counts=True)
        is_branch, lengths = (uses[which] == 1).any(0), shapely.length(lines)
        width = own.sum() * (step * things.cell) ** 2 / lengths.sum()
        lines = lines[~is_branch | (lengths > 1.5 * width)]
    if not len(lines):  # a stub: the middle of its tightest rectangle
        a, b, c, d = shapely.get_coordinates(outline.oriented_envelope)[:4]
        middles = [(a + b) / 2, (c + d) / 2], [(b + c) / 2, (d + a) / 2]
        return max(shapely.linestrings(middles), key=shapely.length)
    return shapely.line_merge(shapely.multilinestrings(lines)).simplify(step * things.cell)


@kernel
def _skeleton(cells: Bytes) -> Doubles:
    """Thin a mask (Guo and Hall 1989). The (n, 2, 2) steps between its remaining cells, as x, y."""
    ys, xs = np.nonzero(cells)
    gone, turn, idle = np.zeros(len(ys), np.bool_), 0, 0
    while idle < 2:
        for i in range(len(ys)):
            y, x = ys[i], xs[i]
            n, ne, e, se = (
                cells[y - 1, x],
                cells[y - 1, x + 1],
                cells[y, x + 1],
                cells[y + 1, x + 1],
            )
            s, sw, w, nw = (
                cells[y + 1, x],
                cells[y + 1, x - 1],
                cells[y, x - 1],
                cells[y - 1, x - 1],
            )
            crossings = (n < ne | e) + (e < se | s) + (s < sw | w) + (w < nw | n)
            around = min(
                (nw | n) + (ne | e) + (se | s) + (sw | w), (n | ne) + (e | se) + (s | sw) + (w | nw)
            )
            spared = (n | ne | se ^ 1) & e if turn else (s | sw | nw ^ 1) & w
            gone[i] = crossings == 1 and 2 <= around <= 3 and not spared
        kept = 0
        for i in range(len(ys)):
            cells[ys[i], xs[i]] = not gone[i]
            ys[kept], xs[kept] = ys[i], xs[i]
            kept += not gone[i]
        turn, idle, ys, xs = 1 - turn, (idle + 1) * (kept == len(ys)), ys[:kept], xs[:kept]
    steps, count = np.empty((4 * len(ys), 2, 2)), 0
    for i in range(len(ys)):
        y, x = ys[i], xs[i]
        for down, across in ((0, 1), (1, 0), (1, 1), (1, -1)):
            cuts_corner = down and across and cells[y, x + across] | cells[y + 1, x]
            if cells[y + down, x + across] and not cuts_corner:
                steps[count, 0, 0], steps[count, 0, 1] = x, y
                steps[count, 1, 0], steps[count, 1, 1] = x + across, y + down
                count += 1
    return steps[:count]
