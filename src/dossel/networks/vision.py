"""The second look's features: DINOv2's tokens, one for every 14 x 14 pixels that it is shown."""

from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np

from dossel.arrays import Bytes, Floats

PATCH = 14
WIDTH = 384
TAPPED = (6, 9, 12)
"""The layers whose tokens are kept: the earlier know texture, the last knows things."""

_MEAN = np.array([0.485, 0.456, 0.406], np.float32) * 255
_SPREAD = np.array([0.229, 0.224, 0.225], np.float32) * 255


@dataclass(frozen=True, eq=False)
class Look:
    tokens: Floats
    """(rows, columns, features), evenly spread over the whole image."""
    summary: Floats
    """The last layer's class token, then the mean of its patch tokens."""


@dataclass(frozen=True, eq=False)
class Network:
    run: Callable[[Floats, Floats], Floats]
    """The graph of `vision_graph`, on its two inputs."""
    places: Floats
    """The published position embeddings: the class token's, then a square grid of them."""

    def look(self, pixels: Bytes, rows: int, columns: int) -> Look:
        """Resize RGB `pixels` to `rows` x `columns` patches, and pass them through."""
        shrinking = rows * PATCH < pixels.shape[0]
        resized = cv2.resize(
            pixels,
            (columns * PATCH, rows * PATCH),
            interpolation=cv2.INTER_AREA if shrinking else cv2.INTER_CUBIC,
        )
        patches = ((resized - _MEAN) / _SPREAD).reshape(rows, PATCH, columns, PATCH, 3)
        patches = patches.transpose(0, 2, 4, 1, 3).reshape(1, rows * columns, -1)
        tokens = self.run(patches.astype(np.float32), self._places(rows, columns))[0]
        summary = np.concatenate([tokens[0, -WIDTH:], tokens[1:, -WIDTH:].mean(0)])
        return Look(tokens[1:].reshape(rows, columns, -1), summary)

    def _places(self, rows: int, columns: int) -> Floats:
        side = round((len(self.places) - 1) ** 0.5)
        grid = self.places[1:].reshape(side, side, WIDTH)
        # OpenCV resizes at most 128 channels at once.
        parts = [
            cv2.resize(part, (columns, rows), interpolation=cv2.INTER_CUBIC)
            for part in np.split(grid, WIDTH // 128, axis=2)
        ]
        resized = np.dstack(parts).reshape(-1, WIDTH)
        return np.concatenate([self.places[:1], resized], dtype=np.float32)[None]
