"""The logit of each kind on an image's cells: the sweep's, joined by the second look's."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import cv2
import numpy as np

from dossel.arrays import Floats
from dossel.imagery.image import Image
from dossel.networks import shipped
from dossel.networks.sweep import OUTPUTS, THIN, Swept
from dossel.networks.weights import second_look

MADE = OUTPUTS[:4]
LOOK_SHARE = 0.4
"""Of a joined logit."""
_OF_LIGHT = ("dark", "strange")
"""DINOv2 was trained to disregard brightness and colour, so it has no say in these."""
NOTHING = np.float32(-20)
_BLOCK, _NEAR = np.ones((4, 4), np.uint8), np.ones((7, 7), np.uint8)
_CLOSE_UP, _CLOSE_UPS = 128, 6
"""The side of a close-up in cells, and their number."""


@dataclass(frozen=True, eq=False)
class Planes:
    swept: Swept
    known: np.ndarray | None
    """Which cells of 4 pixels hold data, unless all do."""
    looked: Floats | None = None
    """The second look's logits on those cells."""

    @classmethod
    def of(cls, swept: Swept, image: Image) -> Self:
        return cls(swept, None if image.valid is None else image.valid[::4, ::4])

    def coarse(self, output: str) -> Floats:
        """On cells of 4 pixels."""
        return self._joined(self.swept.logits[..., OUTPUTS.index(output)], output, 1)

    def finest(self, output: str) -> tuple[Floats, int]:
        """On the smallest cells that the sweep gives for this output, and their side in pixels."""
        if (at := OUTPUTS.index(output)) >= THIN:
            return self.coarse(output), 4
        rows, columns, _ = self.swept.thin.shape
        plane = np.empty((2 * rows, 2 * columns), np.float32)
        for quarter in range(4):
            plane[quarter // 2 :: 2, quarter % 2 :: 2] = self.swept.thin[..., 4 * at + quarter]
        return self._joined(plane, output, 2), 2

    @cached_property
    def nearby(self) -> Floats:
        """On cells of 16 pixels, each of the MADE kinds' highest logit within about 50 pixels."""
        planes = [cv2.dilate(self.coarse(kind), _BLOCK, anchor=(0, 0))[::4, ::4] for kind in MADE]
        return np.asarray(cv2.dilate(np.dstack(planes), _NEAR), np.float32)

    def with_look(self, tokens: Floats) -> Self:
        """Its true components also take the place of the sweep's guess at them."""
        looked, components = _read(tokens, self.swept.logits.shape[:2])
        features = cv2.resize(components, self.swept.features.shape[1::-1])
        return replace(self, swept=replace(self.swept, features=features), looked=looked)  # type: ignore[arg-type]

    def with_close_ups(self, image: Image) -> Self:
        """A second look at only the likeliest parts of a large image."""
        looked = self.swept.logits.copy()
        suspicion = np.maximum.reduce([self.coarse(kind) for kind in MADE])
        for _ in range(_CLOSE_UPS):
            middle = np.unravel_index(suspicion.argmax(), suspicion.shape)
            starts = [max(at - _CLOSE_UP // 2, 0) for at in middle]
            cells = tuple(slice(at, at + _CLOSE_UP) for at in starts)
            part = tuple(slice(4 * span.start, 4 * span.stop) for span in cells)
            valid = None if image.valid is None else image.valid[part]
            tokens = second_look(Image(image.pixels[part], valid)).tokens
            looked[cells], suspicion[cells] = _read(tokens, looked[cells].shape[:2])[0], NOTHING
        return replace(self, looked=looked)

    def _joined(self, plane: Floats, output: str, by: int) -> Floats:
        plane = np.ascontiguousarray(plane)
        if self.looked is not None and output not in _OF_LIGHT:
            second = cv2.resize(self.looked[..., OUTPUTS.index(output)], None, fx=by, fy=by)
            plane = plane + LOOK_SHARE * (second - plane)
        if self.known is not None:
            plane = np.where(self.known.repeat(by, 0).repeat(by, 1), plane, NOTHING)
        return plane


def _read(tokens: Floats, shape: tuple[int, ...]) -> tuple[Floats, Floats]:
    logits, components = shipped.run(shipped.manifest().head, tokens[None])
    return np.asarray(cv2.resize(logits[0], shape[::-1]), np.float32), components[0]
