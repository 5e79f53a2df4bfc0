"""Look closely at a small thing: a roof or a hull is one flat colour inside a clean outline.

The map works on cells of 2 x 2 pixels, where a hut and a pale crown are much alike. At full size
a patch of even colour grown from the crown is ragged and fades away, and the hut's does neither.
"""

from typing import NamedTuple

import numpy as np

from dossel.arrays import Bytes, Floats, Ints
from dossel.detection.things import Layer, Thing
from dossel.kernels import kernel, loose_kernel

_MARGIN = 7
_TOLERANCES = (0.4, 0.22)
"""Shares of the contrast with the ground. The strict one keeps a white roof out of pale crowns."""


class Block(NamedTuple):
    """The patch of even colour in a thing. All zero if it has no border of its own."""

    area: float
    fill: float
    """As a thing's."""
    crispness: float
    """The step at most of its border, over the unevenness inside."""
    clutter: float
    """The share of the ground around it that has its colour, as glint has."""
    patch: Ints
    """Its rows and columns, counted from a margin round the thing's box."""


def blocks_in(thing: Thing, layer: Layer, pixels: Bytes) -> list[Block]:
    """One for each tolerance."""
    left, top = thing.box[:2]
    mask = layer.mask(thing, _MARGIN)
    distances, y, x = _distances(pixels, mask, top - _MARGIN, left - _MARGIN)
    return [Block(*_block(distances, mask, y, x, share)) for share in _TOLERANCES]


def layer_of(block: Block, thing: Thing, shape: tuple[int, int]) -> Layer:
    """The block alone, without the crowns that the map joined to it."""
    confidence = np.zeros(shape, np.uint8)
    places = np.clip(block.patch + thing.box[1::-1] - _MARGIN, 0, np.subtract(shape, 1))
    confidence[tuple(places.T)] = round(255 * thing.confidence)
    return Layer.of(confidence)


@loose_kernel
def _distances(pixels: Bytes, mask: Bytes, top: int, left: int) -> tuple[Floats, int, int]:
    """Distances in colour from the flattest spot well inside the mask, and that spot."""
    height, width = mask.shape
    window = np.empty((height, width, 3), np.float32)
    for y in range(height):
        line = pixels[min(max(top + y, 0), len(pixels) - 1)]
        for x in range(width):
            for band in range(3):
                window[y, x, band] = line[min(max(left + x, 0), len(line) - 1), band]
    least, at_y, at_x = np.inf, 0, 0
    for y in range(2, height - 2):
        for x in range(2, width - 2):
            if mask[y, x]:
                low, high, outside = 255.0, 0.0, 0
                for v in range(-1, 2):
                    for u in range(-1, 2):
                        green = window[y + v, x + u, 1]
                        low, high = min(low, green), max(high, green)
                        outside += 1 - mask[y + 2 * v, x + 2 * u]
                if high - low + 5 * outside < least:
                    least, at_y, at_x = high - low + 5 * outside, y, x
    colour = np.zeros(3, np.float32)
    for v in range(-1, 2):
        for u in range(-1, 2):
            for band in range(3):
                colour[band] += window[at_y + v, at_x + u, band] / 9
    distances = np.empty((height, width), np.float32)
    for y in range(height):
        for x in range(width):
            r, g = window[y, x, 0] - colour[0], window[y, x, 1] - colour[1]
            b = window[y, x, 2] - colour[2]
            grey = (r + g + b) / 3
            tint = (r - grey) ** 2 + (g - grey) ** 2 + (b - grey) ** 2
            distances[y, x] = np.sqrt(grey * grey + tint / 2)
    return distances, at_y, at_x


@kernel
def _quantile(counts: Floats, share: float) -> float:
    """Of the whole numbers that `counts` counts."""
    left = share * counts.sum()
    for value in range(len(counts)):
        left -= counts[value]
        if left <= 0:
            return value
    return 0


@kernel
def _block(
    distances: Floats, mask: Bytes, y: int, x: int, share: float
) -> tuple[float, float, float, float, Ints]:
    height, width = mask.shape
    counts = np.zeros(512, np.float32)
    for v in range(height):
        for u in range(width):
            counts[int(distances[v, u])] += 1 - mask[v, u]
    tolerance = max(share * _quantile(counts, 0.5), 8)

    # Grow the patch. `near` is 3 on it, and 2 and 1 at one and two pixels from it.
    near, patch = np.zeros((height, width), np.uint8), [(y, x)]
    near[y, x], done = 3, 0
    while done < len(patch):
        y, x = patch[done]
        done += 1
        if not (2 <= y < height - 2 and 2 <= x < width - 2):
            return 0.0, 0.0, 0.0, 0.0, np.empty((0, 2), np.int32)
        for v in range(y - 2, y + 3):
            for u in range(x - 2, x + 3):
                steps = abs(v - y) + abs(u - x)
                if steps == 1 and near[v, u] < 3 and distances[v, u] < tolerance:
                    near[v, u] = 3
                    patch.append((v, u))
                near[v, u] = max(near[v, u], 3 - max(abs(v - y), abs(u - x)))

    area, inner, unevenness = len(patch), 0, 0.0
    sum_x = sum_y = xx = xy = yy = 0.0
    for y, x in patch:
        sum_x, sum_y, xx, xy, yy = sum_x + x, sum_y + y, xx + x * x, xy + x * y, yy + y * y
        if min(near[y - 1, x], near[y + 1, x], near[y, x - 1], near[y, x + 1]) == 3:
            inner, unevenness = inner + 1, unevenness + distances[y, x]
    xx, yy = xx - sum_x**2 / area + area / 12, yy - sum_y**2 / area + area / 12
    fill = area**2 / 12 / np.sqrt(xx * yy - (xy - sum_x * sum_y / area) ** 2)
    counts[:], around, alike = 0, 1, 0
    for v in range(height):
        for u in range(width):
            counts[int(distances[v, u])] += near[v, u] == 1
            around += near[v, u] < 2
            alike += near[v, u] < 2 and distances[v, u] < tolerance
    crispness = _quantile(counts, 0.3) / (unevenness / inner + 3) if inner else 0.0
    return float(area), fill, crispness, alike / around, np.array(patch, np.int32)
