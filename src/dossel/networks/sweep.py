"""The sweep's network, which runs on every frame. `python -m training` makes it."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from dossel.arrays import Floats
from dossel.imagery.image import Image
from dossel.networks import shipped
from dossel.networks.shipped import has as has

OUTPUTS = ("road", "building", "boat", "clearing", "water", "cloud", "dark", "strange")
THIN = 3
"""The first outputs are also given on cells of 2 pixels."""
FEATURES = 64
NEUTRAL = 116
"""The grey that stands for no data, and for what lies outside the image."""
STRIDE = 16
REACH = 160
"""No pixel further away than this changes a cell."""
_WINDOW = 1536
"""A larger image is seen in parts, which bounds the memory."""


@dataclass(frozen=True, eq=False)
class Swept:
    """Each is (rows, columns, channels), on cells counted from the image's top left corner."""

    logits: Floats
    """One for each of OUTPUTS, on cells of 4 pixels."""
    thin: Floats
    """For each of the THIN outputs, the logits of those cells' four quarters, row by row."""
    fine: Floats
    """What the logits are made from."""
    features: Floats
    """On cells of 8 pixels: the network's guess at the main components of DINOv2's tokens."""


def current() -> str:
    """The SHA-256 of the network that this release's models are trained on."""
    return shipped.manifest().sweep


def sweep(image: Image, network: str) -> Swept:
    pixels, (height, width) = image.pixels[:, :, :3], image.shape
    if pixels.shape[2] < 3:
        pixels = pixels[:, :, :1].repeat(3, 2)
    if image.valid is not None:
        pixels = np.where(image.valid[..., None], pixels, np.uint8(NEUTRAL))
    if height % STRIDE or width % STRIDE:
        margins = 0, -height % STRIDE, 0, -width % STRIDE
        pixels = cv2.copyMakeBorder(pixels, *margins, cv2.BORDER_REFLECT)  # type: ignore[assignment]
    logits, fine, features = _run(np.ascontiguousarray(pixels), network)
    by4 = np.s_[: math.ceil(height / 4), : math.ceil(width / 4)]
    return Swept(
        logits[by4][..., : len(OUTPUTS)],
        logits[by4][..., len(OUTPUTS) :],
        fine[by4],
        features[: math.ceil(height / 8), : math.ceil(width / 8)],
    )


def _run(pixels: np.ndarray, network: str) -> list[Floats]:
    axis = int(pixels.shape[1] > pixels.shape[0])
    length = pixels.shape[axis]
    if length <= _WINDOW:
        return [
            out[0] for out in shipped.run(network, cv2.cvtColor(pixels, cv2.COLOR_RGB2RGBA)[None])
        ]
    middle = length // 2 // STRIDE * STRIDE
    first = _run(np.split(pixels, [middle + REACH], axis)[0], network)
    second = _run(np.split(pixels, [middle - REACH], axis)[1], network)
    joined = []
    for before, after in zip(first, second, strict=True):
        cell = (middle + REACH) // before.shape[axis]
        kept = (
            np.split(before, [middle // cell], axis)[0],
            np.split(after, [REACH // cell], axis)[1],
        )
        joined.append(np.concatenate(kept, axis))
    return joined
