"""Cut out the object that someone has stroked."""

import cv2
import numpy as np

from dossel.arrays import Bytes, Floats, Mask
from dossel.errors import InputError
from dossel.imagery.image import Image
from dossel.merging.objectness import BACKGROUND, OBJECT, object_chances
from dossel.merging.patches import Patches, split_patches
from dossel.networks.vision import TAPPED, WIDTH

_TOKENS = 1200
_LAYERS = [TAPPED.index(layer) for layer in (6, 12)]
_CLOSE_UP, _FAST_CLOSE_UP = 0.8, 0.2
"""An object is studied again, alone, if its surroundings take less than this share of the image."""


class Cutter:
    """Studies an image once, for any number of sets of strokes."""

    def __init__(self, image: Image, *, fast: bool) -> None:
        self._image, self._fast = image, fast
        self._patches = study(image.pixels, fast=fast)

    def cut(self, strokes: Bytes) -> Mask:
        """The object under the strokes of value 1, and away from any of value 2."""
        _need_object(strokes)
        chances = object_chances(self._patches, strokes)
        window = _around(_stroked_parts(chances, strokes, 0.25))
        share = chances[window].size / chances.size
        if share < (_FAST_CLOSE_UP if self._fast else _CLOSE_UP):
            # Mirrored, the close-up has other patches and tokens, and so makes other mistakes.
            patches = study(self._image.pixels[window][:, ::-1], fast=self._fast)
            close = object_chances(patches, strokes[window][:, ::-1])[:, ::-1]
            trust = min(2 * share, 0.35)
            chances *= trust
            chances[window] += (1 - trust) * close
        mask = _stroked_parts(chances, strokes, 0.5)
        return mask if self._image.valid is None else mask & self._image.valid


def cut_out(image: Image, strokes: Bytes, *, fast: bool) -> Mask:
    """The stroked object. Unless `fast`, this needs the second look's weights."""
    _need_object(strokes)
    return Cutter(image, fast=fast).cut(strokes)


def study(pixels: Bytes, *, fast: bool) -> Patches:
    """The image's patches, with what the second look makes of them unless `fast`."""
    pixels = np.ascontiguousarray(pixels[:, :, :3])
    if fast:
        return split_patches(pixels)
    from dossel.networks.weights import network

    span = np.sqrt(pixels.size / 3 / _TOKENS)
    rows, columns = (int(np.clip(round(side / span), 1, 100)) for side in pixels.shape[:2])
    tokens = network().look(pixels, rows, columns).tokens
    return split_patches(pixels, tokens.reshape(rows, columns, -1, WIDTH)[:, :, _LAYERS])


def _need_object(strokes: Bytes) -> None:
    if not (strokes == OBJECT).any():
        raise InputError("There is no stroke on the object. Paint at least one, with value 1.")


def _stroked_parts(chances: Floats, strokes: Bytes, least: float) -> Mask:
    """The pixels above the chance `least` that lesser chances join to a stroke on the object."""
    chances[strokes == OBJECT], chances[strokes == BACKGROUND] = 1, 0
    count, parts = cv2.connectedComponents((chances > 0.4 * least).view(np.uint8))
    stroked = np.bincount(parts[strokes == OBJECT], minlength=count) > 0
    return np.asarray(stroked[np.asarray(parts, np.int32)] & (chances > least))


def _around(mask: Mask) -> tuple[slice, slice]:
    left, top, width, height = cv2.boundingRect(mask.view(np.uint8))
    margin = int(0.15 * max(width, height)) + 8
    rows = slice(max(top - margin, 0), top + height + margin)
    return rows, slice(max(left - margin, 0), left + width + margin)
