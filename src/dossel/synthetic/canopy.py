"""Grow tree crowns as a field of heights, and light it. All lengths are in pixels."""

import cv2
import numpy as np
from numpy.random import Generator

from dossel.arrays import Bytes, Floats, Mask

_SPACING = 9
_LEAVES = {
    (104, 132, 92): 30,
    (92, 118, 96): 24,
    (122, 146, 88): 18,
    (122, 138, 118): 14,
    (132, 138, 104): 8,
    (146, 176, 84): 3,
    (152, 166, 150): 2,
    (158, 146, 116): 0.7,
    (158, 154, 156): 0.3,
}
"""Crown colours, with how common each is. The rarest are in flower or leafless."""
_SUN, _SKY, _HAZE = (0.80, 0.74, 0.62), (0.26, 0.26, 0.33), (17, 17, 28)
_TO_SUN = (-0.45, -0.45, 0.77)


def noise(rng: Generator, shape: tuple[int, ...], size: float) -> Floats:
    """A smooth random field with a spread of about 1, whose bumps are `size` wide."""
    rows, cols = shape[:2]
    coarse = rng.standard_normal((int(rows / size) + 2, int(cols / size) + 2), np.float32)
    return np.asarray(cv2.resize(coarse, (cols, rows), interpolation=cv2.INTER_CUBIC), np.float32)


def grow(rng: Generator, cleared: Mask) -> tuple[Mask, Floats, Bytes]:
    """Where crowns stand or overhang when the `cleared` ground has none, how high, how coloured."""
    rows, cols = cleared.shape
    grid = np.mgrid[0:rows:_SPACING, 0:cols:_SPACING].reshape(2, -1)
    y, x = np.minimum(grid + rng.integers(0, _SPACING, grid.shape), [[rows - 1], [cols - 1]])
    room = cv2.distanceTransform((~cleared).view(np.uint8), cv2.DIST_L2, 3)[y, x]
    radius = np.minimum(rng.lognormal(1.8, 0.33, y.size).clip(3, 16), room + 1).astype(np.float32)
    top = radius * 1.1 + rng.uniform(0, 7, y.size).astype(np.float32)

    # Low trees first, so that tall ones cover them. -1 is no tree.
    trees = np.full((rows, cols), -1, np.int32)
    order, pixels = np.argsort(top), radius.round().astype(int)
    order = order[room[order] > 0]
    for tree, col, row, size in np.c_[order, x[order], y[order], pixels[order]].tolist():
        cv2.circle(trees, (col, row), size, tree, -1)

    # Looking each pixel up a little to one side turns discs into ragged crowns.
    across = np.arange(cols, dtype=np.float32) + 1.2 * noise(rng, trees.shape, 4)
    down = np.arange(rows, dtype=np.float32)[:, None] + 1.2 * noise(rng, trees.shape, 4)
    trees = np.asarray(
        cv2.remap(trees, across, down, cv2.INTER_NEAREST, borderMode=cv2.BORDER_REPLICATE)
    )
    across -= x.astype(np.float32).take(trees)
    down -= y.astype(np.float32).take(trees)
    dome = (across * across + down * down) * (0.45 / radius).take(trees)
    height = top.take(trees) - dome + 1.05 * noise(rng, trees.shape, 2.6)

    weights = np.array(list(_LEAVES.values()))
    colours = rng.choice(list(_LEAVES), y.size, p=weights / weights.sum())
    colours = colours * rng.normal(1, 0.07, (y.size, 1)) * rng.normal(1, 0.015, (y.size, 3))
    return trees >= 0, height, colours.clip(0, 255).astype(np.uint8).take(trees, axis=0)


def light(colours: Bytes, height: Floats, sunshine: Floats, wooded: Mask) -> Bytes:
    """Shade by slope, cast shadow and depth. `sunshine` is 1 in the open and 0 under cloud."""
    # Only crowns are shaded by slope: flat ground beside a tall one would get a bright rim.
    east, south = (cv2.Sobel(height, -1, *axis, scale=1 / 8) * wooded for axis in ((1, 0), (0, 1)))
    facing = _TO_SUN[2] - _TO_SUN[0] * east - _TO_SUN[1] * south
    sun = (0.3 + 0.92 * facing / np.sqrt(1 + east * east + south * south)).clip(0)

    horizon = height.copy()
    for step in (1, 2, 4):
        behind = horizon[step:, step:]
        np.maximum(behind, horizon[:-step, :-step] - 1.7 * step, out=behind)
    sun *= sunshine * (1 - 0.3 * (horizon - height)).clip(0)
    sky = (1 + 0.05 * (height - cv2.blur(height, (15, 15)))).clip(0.45, 1.3)

    mix = np.stack([_SUN, _SKY], axis=1).astype(np.float32)
    shine = cv2.transform(
        cv2.merge([np.asarray(sun, np.float32), np.asarray(sky, np.float32)]), mix
    )
    lit = cv2.add(cv2.multiply(colours, shine, dtype=cv2.CV_8U), np.array([*_HAZE, 0], float))
    return np.asarray(cv2.GaussianBlur(lit, (3, 3), 0.5), np.uint8)
