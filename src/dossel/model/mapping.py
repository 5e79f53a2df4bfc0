"""Apply a model to an image: the sweep alone, or fused with the second look."""

from dataclasses import dataclass

import cv2
import numpy as np

from dossel.arrays import Bytes, Floats
from dossel.errors import InputError
from dossel.imagery.image import Image
from dossel.model.maps import ClassMap, class_map
from dossel.model.model import Model
from dossel.model.pyramid import Pyramid, pyramid
from dossel.model.sweep import Sweep, softmax
from dossel.networks.vision import Look
from dossel.networks.weights import second_look

REACH = 160
"""No pixel further away than this changes the sweep's answer."""
ALIGN = 32
"""A tile that starts on a multiple of this has the same cells as the whole image."""

_SWEEP_LOGITS = np.log(np.arange(256, dtype=np.float32) / 255 + 0.02)
"""The sweep's say, by its probability. The floor keeps a sure mistake from being a veto."""
_HEAD_CAP = 6.0
_DETAIL_WEIGHT, _BROAD_WEIGHT, _TRIM_WEIGHT = 0.4, 0.1, 1.2
_BROAD_CELLS = 8
_TOKEN_REACH = np.ones((11, 11), np.uint8)


@dataclass(frozen=True, eq=False)
class Seen:
    """A map, and the features that it was made from."""

    map: ClassMap
    levels: Pyramid
    look: Look | None = None
    stages: tuple[Bytes, ...] = ()
    """The (classes, rows, columns) probabilities of the cells, as swept and then as fused."""


def map_image(model: Model, image: Image, *, look: bool) -> ClassMap:
    """Map an image at its working scale. `look` asks for the second look, if the model has one."""
    if isinstance(model.sweep, Sweep):
        return see(model, image, look=look).map
    return model.sweep.apply(image)


def see(model: Model, image: Image, *, look: bool) -> Seen:
    if image.pixels.shape[2] != model.reading.bands:
        raise InputError(
            f"The model needs {model.reading.bands} bands; the image has {image.pixels.shape[2]}."
        )
    levels = pyramid(image.pixels, image.valid)
    if not isinstance(model.sweep, Sweep):
        return Seen(model.sweep.apply(image), levels)
    swept = model.sweep.probabilities(levels)
    if not look or model.head is None:
        return Seen(class_map(swept, image), levels, None, (swept,))
    looked = second_look(image)
    fused = fuse(swept, model.head.scores(looked.tokens))
    return Seen(class_map(fused, image), levels, looked, (swept, fused))


def fuse(swept: Bytes, scores: Floats) -> Bytes:
    """Join the sweep's (classes, rows, columns) probabilities to the head's coarser logits.

    The head knows what is there, and the sweep knows where it ends. On a new flight the sweep errs
    over whole areas, so its broad opinion counts for little and its fine detail for much. The head
    also spreads a thin thing over whole tokens, so there its class is trimmed to the cells that
    the sweep likes best.
    """
    classes, rows, columns = swept.shape
    scores = np.maximum(scores - scores.max(2, keepdims=True), -_HEAD_CAP)
    odds = np.exp(scores)
    odds /= odds.sum(2, keepdims=True)
    fused = np.empty(swept.shape, np.float32)
    for k in range(classes):
        logits = cv2.LUT(swept[k], _SWEEP_LOGITS)
        broad = cv2.GaussianBlur(logits, (0, 0), _BROAD_CELLS)
        best_near = cv2.blur(cv2.dilate(logits, _TOKEN_REACH), (5, 5))
        thin = np.clip(1 - cv2.GaussianBlur(odds[:, :, k], (0, 0), 2) / 0.7, 0, 1)
        fused[k] = cv2.resize(scores[:, :, k], (columns, rows))
        fused[k] += _TRIM_WEIGHT * cv2.resize(thin, (columns, rows)) * (logits - best_near)
        fused[k] += _DETAIL_WEIGHT * (logits - broad) + _BROAD_WEIGHT * broad
    return softmax(fused.reshape(classes, -1)).reshape(swept.shape)
