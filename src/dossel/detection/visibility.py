"""Tell where a frame shows no ground: under cloud or glare, or in darkness."""

from dataclasses import dataclass

import cv2
import numpy as np

from dossel.arrays import Mask
from dossel.detection.evidence import Obscured
from dossel.model.pyramid import Pyramid

_LEVEL = 2
_DARK, _PALE, _WHITE = 68, 214, 242
"""On the pyramid's scale of brightness: greys of 24, 152 and 214."""
_SMOOTH = 45
_MOSTLY = 0.5
_LEAST_CELLS = 4


@dataclass(frozen=True, eq=False)
class Visibility:
    """Each mask has a cell for every 8 x 8 pixels."""

    known: Mask
    bright: Mask
    dark: Mask

    @classmethod
    def of(cls, levels: Pyramid, valid: Mask | None) -> Visibility:
        bright, green, warm, rough = (
            levels.plane(name, _LEVEL) for name in ("bright", "green", "warm", "rough")
        )
        known = np.ones(bright.shape, bool)
        if valid is not None:
            known = cv2.resize(valid.view(np.uint8), bright.shape[::-1]) > 0
        # Muddy water and sand are as bright and as smooth as cloud, but warmer.
        grey = (green > 90) & (green < 126) & (warm > 95) & (warm < 142)
        veiled = grey & ((bright >= _WHITE) | ((bright >= _PALE) & (rough < _SMOOTH)))
        return cls(known, veiled & known, (bright < _DARK) & known)

    @property
    def clear(self) -> Mask:
        return self.known & ~self.bright & ~self.dark

    @property
    def obscured(self) -> Obscured | None:
        known, bright, dark = map(np.count_nonzero, (self.known, self.bright, self.dark))
        if known < _LEAST_CELLS:
            return "no data"
        if bright + dark <= _MOSTLY * known:
            return None
        return "cloud or glare" if bright >= dark else "darkness"
