"""Pairs of pictures of one place, earlier and later, for the benchmarks of what is new."""

from dataclasses import dataclass

import cv2
import numpy as np
import rasterio

from benchmarks.measure import DATA
from training.outlines import LABELS, paint, read_outlines
from training.splits import split_of

MADE = [LABELS.index(kind) for kind in ("road", "building", "boat", "clearing")]
_WOODS_METRES = 0.25, 0.5, 1.0, 2.0
"""Assumed, for each hundred of the woods: their source gives only scales, each twice the last."""


@dataclass(frozen=True)
class Pair:
    name: str
    before: np.ndarray
    after: np.ndarray
    resolution: float
    error: tuple[float, float] = (0, 0)
    """Metres east and north by which the later one is misplaced."""
    truth: np.ndarray | None = None
    """On the later one, what changed: not 0."""


def _read(path):
    return cv2.imread(str(path), cv2.IMREAD_COLOR_RGB)


def recoloured(pixels, random):
    """Another camera, and another light."""
    mixing = np.eye(3) + random.normal(0, 0.04, (3, 3))
    values = (pixels / 255) ** random.uniform(0.75, 1.3) @ mixing * random.uniform(0.85, 1.15, 3)
    values = cv2.GaussianBlur(values, (0, 0), 0.5) * 255 + random.normal(0, 2, pixels.shape)
    return values.clip(0, 255).astype(np.uint8)


def painted_out(pixels, hole, natural, random):
    """With the hole filled by pieces of the picture's own natural ground."""
    filled, left = pixels.copy(), hole.copy()
    while left.any():
        shifts = random.integers(0, hole.shape, (12, 2))
        shift = max(shifts, key=lambda by: (np.roll(natural, by, (0, 1)) & left).sum())
        piece = np.roll(natural, shift, (0, 1)) & left
        filled[piece], left = np.roll(pixels, shift, (0, 1))[piece], left & ~piece
    return filled


def painted(split):
    """Outlined woods without their things; and as they are, but recoloured and 6 m off."""
    for name, shapes in sorted(read_outlines().items()):
        if not name.startswith("woods") or split_of(name) != split:
            continue
        random, after = np.random.default_rng(list(name.encode())), _read(DATA / name)
        labels = paint(shapes, after.shape)
        made = np.isin(labels, MADE)
        if not 0 < made.mean() < 0.5 or (labels == LABELS.index("town")).any():
            continue
        # An outline is a few pixels out, and a roof has a shadow.
        hole = cv2.dilate(made.view(np.uint8), np.ones((11, 11), np.uint8)).view(bool)
        if (natural := (labels == 0) & ~hole).mean() < 0.15:
            continue
        before, turn = painted_out(after, hole, natural, random), random.uniform(0, 2 * np.pi)
        if (boats := labels == LABELS.index("boat")).any():
            around = cv2.dilate(boats.view(np.uint8), np.ones((11, 11), np.uint8))
            before = np.where(around[..., None], cv2.inpaint(after, around, 3, 1), before)
        metres, error = _WOODS_METRES[(int(name[-7:-4]) - 1) // 100], np.exp(1j * turn) * 6
        later = recoloured(after, random)
        yield Pair(name, before, later, metres, (error.real, error.imag), labels * made)


def naip():
    for path in sorted(DATA.glob("change/naip/2018/*.tif")):
        with rasterio.open(path) as old, rasterio.open(path.parents[1] / "2020" / path.name) as new:
            pixels = [each.read([1, 2, 3]).transpose(1, 2, 0).copy() for each in (old, new)]
            error = np.subtract(new.bounds[:2], old.bounds[:2])
        yield Pair(f"naip/{path.stem}", *pixels, 0.6, tuple(error))


def seasons():
    """Each plot of savanna in one season against the other, both ways round."""
    for first in sorted(DATA.glob("wild/2017_SJER_*.jpg")):
        ours, theirs = _read(first), _read(first.with_name(first.name.removeprefix("2017_")))
        yield Pair(f"wild/{first.name}", theirs, ours, 0.1)
        yield Pair(f"wild/{first.name.removeprefix('2017_')}", ours, theirs, 0.1)


def airchange():
    for folder in sorted(DATA.glob("change/airchange/*")):
        before, after = _read(folder / "before.jpg"), _read(folder / "after.jpg")
        truth = _read(folder / "truth.png")[..., 0] > 0
        yield Pair(f"airchange/{folder.name}", before, after, 1.5, truth=truth)
