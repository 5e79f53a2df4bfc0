"""A trained model, and the settings and arrays that it is stored as."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import save

from dossel.arrays import Bytes, Floats, Mask
from dossel.files import digest
from dossel.imagery.image import Reading
from dossel.model.head import Head
from dossel.model.layer import Layer
from dossel.model.trees import Trees
from dossel.networks import sweep, weights

if TYPE_CHECKING:
    from dossel.published.pixels.pixelwise import Pixelwise

FORMAT = 2
UNKNOWN = 0
"""The class of a remembered cell that came from another model."""


@dataclass(frozen=True, eq=False)
class Stack:
    """Layers, each correcting those before it, and some of the cells that they learnt from."""

    layers: tuple[Layer, ...] = ()
    cells: NDArray[np.float16] = field(default_factory=lambda: np.empty((0, 0), np.float16))
    """(n, features): ground that the next correction must leave as it is."""
    labels: Bytes = field(default_factory=lambda: np.empty(0, np.uint8))


@dataclass(frozen=True, eq=False)
class Judged:
    """Findings that a reviewer confirmed or dismissed. They rank those of later surveys."""

    descriptors: NDArray[np.float16]
    confirmed: Mask
    kinds: tuple[str, ...]
    """As the reviewer named them."""
    guesses: tuple[str, ...]
    scores: Floats
    """The kinds and scores that they were found with."""


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    classes: tuple[str, ...]
    """Class 1 of a map is the first of these."""
    reading: Reading
    base: Trees | Pixelwise | None = None
    """What lies under the layers: one of the paper's classifiers, or the trees of format 1."""
    head: Head | None = None
    """The second look of those trees."""
    fast: Stack = field(default_factory=Stack)
    second: Stack | None = None
    """Takes the place of `fast` in a second look, and reads DINOv2's tokens too."""
    network: str = field(default_factory=sweep.current)
    """The SHA-256 of the sweep's network."""
    judged: Judged | None = None

    @property
    def looks(self) -> bool:
        """Whether a second look changes its maps."""
        return self.second is not None

    def stack(self, *, look: bool) -> Stack:
        return self.second if look and self.second else self.fast

    @cached_property
    def fingerprint(self) -> str:
        """The SHA-256 of the model's file."""
        return digest(model_bytes(self))

    def __repr__(self) -> str:
        return f"Model(classes={self.classes}, second_look={self.looks})"


def model_bytes(model: Model) -> bytes:
    """The model's file. Equal models give equal bytes."""
    networks = {"sweep": model.network} | ({"second_look": weights.SHA256} if model.looks else {})
    settings = {"format": FORMAT, "classes": model.classes, "reading": asdict(model.reading)}
    settings["networks"] = networks
    parts: dict[str, Mapping[str, NDArray[Any]]] = {}
    if isinstance(model.base, Trees):
        parts["trees"] = vars(model.base)
    elif model.base:
        settings["pixelwise"], parts["pixelwise"] = model.base.state()
    if model.head:
        parts["head"] = vars(model.head)
    for name, stack in (("fast", model.fast), ("second", model.second)):
        if stack and stack.layers:
            parts[name] = {"cells": stack.cells, "labels": stack.labels}
            parts |= {f"{name}/{at}": vars(layer) for at, layer in enumerate(stack.layers)}
    if model.judged:
        parts["judged"] = judged = vars(model.judged).copy()
        settings["judged"] = {key: judged.pop(key) for key in ("kinds", "guesses")}
    arrays = {
        f"{part}/{name}": np.require(array, requirements="C")
        for part, named in parts.items()
        for name, array in named.items()
    }
    return save(arrays, {"dossel": json.dumps(settings, sort_keys=True)})
