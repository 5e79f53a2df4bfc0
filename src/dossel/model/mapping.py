"""Apply a model to an image."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from dossel.arrays import Bytes
from dossel.errors import InputError
from dossel.imagery.image import Image
from dossel.kernels import kernel
from dossel.model.features import Features
from dossel.model.head import fuse
from dossel.model.layer import AS_BEFORE, Layer
from dossel.model.maps import ClassMap, class_map
from dossel.model.model import Model
from dossel.model.pyramid import CELL, pyramid
from dossel.model.trees import Trees
from dossel.networks import sweep
from dossel.networks.vision import Look

REACH = max(sweep.REACH + 32, 160)
"""No pixel further away than this changes a map without the second look. 160 is the pyramid's."""
ALIGN = 32
"""A tile that starts on a multiple of this has the same cells as the whole image."""


@dataclass(frozen=True, eq=False)
class Seen:
    """What a model makes of an image. No network runs until something needs it."""

    features: Features
    looked: bool
    probabilities: Bytes
    """(classes, rows, columns) on cells of 2 x 2 pixels, with 255 for certain."""
    uncorrected: Bytes | None = None
    """The same before any correction, if there is one."""
    pixelwise: ClassMap | None = None

    @cached_property
    def map(self) -> ClassMap:
        return self.pixelwise or class_map(self.probabilities, self.features.image)

    @property
    def swept(self) -> sweep.Swept:
        return self.features.swept

    @property
    def look(self) -> Look | None:
        return self.features.look if self.looked else None

    @cached_property
    def overruled(self) -> Bytes | None:
        """For each cell, how much probability the user's corrections moved to another class."""
        if self.uncorrected is None:
            return None
        kept = np.minimum(self.uncorrected, self.probabilities[: len(self.uncorrected)])
        return np.asarray((self.uncorrected - kept).sum(0, np.uint16).clip(0, 255), np.uint8)

    def corrected(self, layer: Layer, *, look: bool = False) -> Seen:
        """With one more layer."""
        answers = layer.probabilities(self.features, look=look)
        classes = max(len(self.probabilities), layer.answers[-1])
        shares = np.zeros((classes, *self.features.grid), np.uint8)
        given = layer.answers != AS_BEFORE
        shares[layer.answers[given] - 1] = answers[given]
        if not given.all():
            _add_share(self.probabilities, answers[0], shares)
        first = self.probabilities if self.uncorrected is None else self.uncorrected
        return replace(self, probabilities=shares, uncorrected=first, pixelwise=None)


def map_image(model: Model, image: Image, *, look: bool) -> ClassMap:
    """Map an image at its working scale. `look` asks for the second look, if the model has one."""
    return see(model, image, look=look).map


def see(model: Model, image: Image | Features, *, look: bool = False) -> Seen:
    features = Features(image, model.network) if isinstance(image, Image) else image
    if (bands := features.image.pixels.shape[2]) != model.reading.bands:
        raise InputError(f"The model needs {model.reading.bands} bands; the image has {bands}.")
    second, classes = look and model.looks, len(model.classes)
    layers, mapped = list(model.stack(look=look).layers), None
    if isinstance(model.base, Trees):
        shares = model.base.probabilities(pyramid(features.image.pixels, features.image.valid))
        if look and model.head:
            shares = fuse(shares, model.head.scores(features.look.tokens))
    elif model.base:
        mapped = model.base.apply(features.image)
        is_class = mapped.classes[::CELL, ::CELL] == np.arange(1, classes + 1)[:, None, None]
        shares = is_class * mapped.confidence[::CELL, ::CELL]
    else:
        shares = layers.pop(0).probabilities(features, look=second)
    seen = Seen(features, look, shares, None, mapped)
    for layer in layers:
        seen = seen.corrected(layer, look=second)
    if missing := classes - len(seen.probabilities):  # named, but never painted
        seen = replace(
            seen, probabilities=np.pad(seen.probabilities, ((0, missing), (0, 0), (0, 0)))
        )
    return seen


@kernel
def _add_share(earlier: Bytes, share: Bytes, out: Bytes) -> None:
    left = share.ravel()
    for k in range(len(earlier)):
        old, new = earlier[k].ravel(), out[k].ravel()
        for i in range(len(left)):
            new[i] = min(new[i] + (np.uint16(old[i] * left[i] + 255) >> 8), 255)
