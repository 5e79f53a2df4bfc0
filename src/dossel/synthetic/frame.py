"""One drawn frame that shows the things asked for."""

from collections.abc import Collection
from typing import Literal

import cv2
import numpy as np
from numpy.random import Generator

from dossel.arrays import Bytes
from dossel.synthetic.canopy import noise
from dossel.synthetic.landscape import ROOFS, UNLABELLED, Landscape

Thing = Literal[
    "river", "sandbank", "glint", "boat", "road", "track", "clearing", "huts", "shadow", "cloud"
]


def draw_frame(
    seed: int = 0, things: Collection[Thing] = (), shape: tuple[int, int] = (480, 640)
) -> tuple[Bytes, Bytes]:
    """RGB pixels of forest with `things` in it, and their true labels.

    Labels are 1 vegetation, 2 water and 3 other, which is always human-made. Sand and cloud are 0.
    A sandbank, glint or a boat brings its river along.
    """
    land = Landscape(shape, seed)
    unit = min(shape)

    def near(across: float, down: float) -> tuple[float, float]:
        x, y = land.rng.uniform(-0.03, 0.03, 2)
        return (across + x) * shape[1], (down + y) * shape[0]

    if {"river", "sandbank", "glint", "boat"} & set(things):
        land.river([near(-0.2, 0.9), near(0.3, 0.72), near(0.7, 0.8), near(1.2, 0.7)], 0.3 * unit)
    if "sandbank" in things:
        land.sandbank([near(0.05, 0.7), near(0.25, 0.62), near(0.5, 0.63)], 0.08 * unit)
    if "glint" in things:
        land.glint(near(0.85, 0.76), 0.16 * unit)
    if "boat" in things:
        land.boat(near(0.55, 0.78), 26, land.rng.uniform(-20, 20))
    if "clearing" in things:
        land.clearing(near(0.22, 0.33), (0.34 * unit, 0.24 * unit), land.rng.uniform(-20, 20))
    if "road" in things:
        land.road([near(-0.1, 0.2), near(0.4, 0.1), near(0.7, 0.17), near(1.1, 0.05)], 8)
    if "track" in things:
        land.road([near(0.55, -0.1), near(0.46, 0.2), near(0.56, 0.35), near(0.48, 0.55)], 3)
    if "huts" in things:
        x, y = near(0.76, 0.38)
        land.meadow((x, y), 48)
        for roof, (right, down) in zip(ROOFS, [(-20, -12), (18, -8), (-2, 20)], strict=False):
            land.hut((x + right, y + down), (18, 12), land.rng.uniform(-30, 30), roof)
    if "shadow" in things:
        land.cloud_shadow(near(0.4, 0.4), 0.3 * unit)
    pixels, labels = land.render()
    return under_cloud(land.rng, pixels, labels) if "cloud" in things else (pixels, labels)


def under_cloud(rng: Generator, pixels: Bytes, labels: Bytes) -> tuple[Bytes, Bytes]:
    """The same frame with a cloud between it and the camera, which thins out in one corner."""
    billows = np.sum([noise(rng, labels.shape, size) * size / 150 for size in (110, 50, 20, 8)], 0)
    rows, cols = np.ogrid[0 : 1 : labels.shape[0] * 1j, 0 : 1 : labels.shape[1] * 1j]
    cover = (0.25 + 1.3 * np.hypot(rows, cols) + 0.1 * billows).clip(0, 1).astype(np.float32)
    white = ((237 + 5 * billows)[..., None] * (0.98, 0.99, 1.01)).clip(0, 255).astype(np.uint8)
    clouded = np.asarray(cv2.blendLinear(white, pixels, cover, 1 - cover), np.uint8)
    return clouded, np.where(cover > 0.5, np.uint8(UNLABELLED), labels)
