"""What every label format comes down to: something that can be drawn on an image's grid."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from dossel.arrays import Bytes
from dossel.classes import class_key
from dossel.errors import InputError
from dossel.imagery.grid import Shape, Window


@dataclass(frozen=True)
class Canvas:
    """A window of an image at some scale."""

    full_shape: Shape
    window: Window
    step: tuple[float, float] = (1, 1)
    """How many full-size pixels one of the window's spans, down and across."""

    @classmethod
    def whole(cls, full_shape: Shape, shape: Shape | None = None) -> Canvas:
        height, width = shape or full_shape
        step = full_shape[0] / height, full_shape[1] / width
        return cls(full_shape, Window(0, 0, height, width), step)

    @property
    def bounds(self) -> tuple[float, float, float, float]:
        """Left, top, right and bottom, in full-size pixels."""
        window, (down, across) = self.window, self.step
        return window.left * across, window.top * down, window.right * across, window.bottom * down

    def centres(self) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """The full-size rows and columns under the centres of the window's pixels."""
        rows, columns = (
            np.minimum((np.arange(span.start, span.stop) + 0.5) * step, side - 1).astype(np.intp)
            for span, step, side in zip(self.window.slices, self.step, self.full_shape, strict=True)
        )
        return rows, columns


@dataclass(frozen=True)
class Target:
    """What labels need to know of their image."""

    name: str
    shape: Shape
    transform: Any = None
    crs: Any = None


class Labels(Protocol):
    """One image's labels. Pixels are read when they are drawn, not before."""

    @property
    def names(self) -> tuple[str, ...]:
        """The classes, in the file's own order."""

    def draw(self, canvas: Canvas, indexes: Mapping[str, int]) -> Bytes:
        """Each pixel's class, numbered by `class_indexes`. A class that it lacks is left 0."""


@dataclass(frozen=True)
class Layers:
    """Several files' labels for one image. Later ones paint over earlier ones."""

    layers: tuple[Labels, ...]

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(name for layer in self.layers for name in layer.names)

    def draw(self, canvas: Canvas, indexes: Mapping[str, int]) -> Bytes:
        drawn = np.zeros(canvas.window.shape, np.uint8)
        for layer in self.layers:
            upper = layer.draw(canvas, indexes)
            np.copyto(drawn, upper, where=upper > 0)
        return drawn


def class_indexes(classes: Sequence[str]) -> dict[str, int]:
    return {class_key(name): index for index, name in enumerate(classes, 1)}


def renumbering(names: Sequence[str], indexes: Mapping[str, int]) -> Bytes:
    """A table from a file's own indexes to those of the same classes in `indexes`."""
    table = np.zeros(256, np.uint8)
    table[1 : len(names) + 1] = [indexes.get(class_key(name), 0) for name in names]
    return table


def check_fit(path: Path, drawn_on: Target, target: Target) -> None:
    """Refuse labels that were made for another size or place: they would land wrongly."""
    lead = f"Cannot read {path} as the labels of {target.name}"
    if drawn_on.shape != target.shape:
        (height, width), is_turned = drawn_on.shape, drawn_on.shape == target.shape[::-1]
        raise InputError(
            f"{lead}: it is for {width} x {height} pixels, and the image is "
            f"{target.shape[1]} x {target.shape[0]}."
            + (" Label the photo upright, as a viewer shows it." if is_turned else "")
        )
    if drawn_on.transform and target.transform:
        grids = (np.reshape(each.transform, (3, 3)) for each in (target, drawn_on))
        corners = np.array([(0, 0, 1), (*target.shape[::-1], 1)]).T
        if np.abs(np.linalg.solve(*grids) @ corners - corners).max() > 0.5:
            raise InputError(f"{lead}: it covers other ground. Put it on the image's grid.")
