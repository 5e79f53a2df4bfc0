"""The second look of models in format 1: a logistic model on tokens, fused with the trees."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from dossel.arrays import Bytes, Floats
from dossel.errors import InputError
from dossel.model.blocks import softmax
from dossel.networks.vision import TAPPED, WIDTH

_FEATURES = WIDTH * len(TAPPED)
_SWEEP_LOGITS = np.log(np.arange(256, dtype=np.float32) / 255 + 0.02)
"""The sweep's say, by its probability. The floor keeps a sure mistake from being a veto."""
_HEAD_CAP = 6.0
_DETAIL_WEIGHT, _BROAD_WEIGHT, _TRIM_WEIGHT = 0.4, 0.1, 1.2
_BROAD_CELLS = 8
_TOKEN_REACH = np.ones((11, 11), np.uint8)


@dataclass(frozen=True, eq=False)
class Head:
    weights: Floats
    """(features, classes) of a logistic model."""
    bias: Floats

    def scores(self, tokens: Floats) -> Floats:
        """The logits of (..., features) tokens, as (..., classes)."""
        return tokens @ self.weights + self.bias

    @classmethod
    def restore(cls, arrays: Mapping[str, NDArray[Any]], classes: int) -> Head:
        parts = [np.array(arrays[name], np.float32) for name in ("weights", "bias")]
        weights, bias = parts
        if not (
            weights.shape == (_FEATURES, classes)
            and bias.shape == (classes,)
            and all((np.abs(part) < 1e6).all() for part in parts)
        ):
            raise InputError("its second look does not fit its classes")
        return cls(*parts)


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
