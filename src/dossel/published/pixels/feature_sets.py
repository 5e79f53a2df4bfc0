"""The two feature sets that the paper's classifiers can read, computed tile by tile."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from typing import Literal

import cv2
import numpy as np
from numpy.typing import NDArray

from dossel.arrays import Bytes, Mask
from dossel.model.pyramid import CELL, feature_names, pyramid
from dossel.published.pixels.features import NAMES, Blur, paper_features

TILE = 640
# Margins of whole vectors keep OpenCV's rounding the same in a tile as in the whole image.
_ALIGN = 32
Slices = tuple[slice, slice]


@dataclass(frozen=True, eq=False)
class FeatureTile:
    window: Slices
    planes: NDArray[np.uint16]
    """(features, rows, columns) of the cells that cover the window."""
    cell: int
    """Pixels along the side of a cell."""


@dataclass(frozen=True)
class FeatureSet:
    kind: Literal["paper", "pyramid"] = "paper"
    blur: Blur = Blur()  # noqa: RUF009 (it is frozen)
    """For the paper's features only."""

    @property
    def unit(self) -> int:
        """What a stored value is divided by to give the feature."""
        return 3 if self.kind == "paper" else 1

    def names(self, bands: int) -> tuple[str, ...]:
        return NAMES if self.kind == "paper" else tuple(feature_names(bands))

    def tiles(
        self, pixels: Bytes, valid: Mask | None, wanted: Mask | None
    ) -> Iterator[FeatureTile]:
        """The tiles that hold any `wanted` pixel. Pixels that are not `valid` have no effect."""
        height, width = pixels.shape[:2]
        levels = pyramid(pixels, valid) if self.kind == "pyramid" else None
        for top, left in product(range(0, height, TILE), range(0, width, TILE)):
            window = slice(top, min(top + TILE, height)), slice(left, min(left + TILE, width))
            if wanted is not None and not wanted[window].any():
                continue
            if levels is None:
                yield FeatureTile(window, self._paper(pixels, valid, window), 1)
            else:
                rows, columns = np.mgrid[top : window[0].stop : CELL, left : window[1].stop : CELL]
                planes = levels.at(rows, columns).reshape(-1, *rows.shape)
                yield FeatureTile(window, planes.astype(np.uint16), CELL)

    def _paper(self, pixels: Bytes, valid: Mask | None, window: Slices) -> NDArray[np.uint16]:
        # A hole within reach is filled from up to the reach's diagonal further out.
        reach = self.blur.reach if valid is None else int(2.5 * self.blur.reach)
        margin = -(-reach // _ALIGN) * _ALIGN
        rows, columns = (slice(max(side.start - margin, 0), side.stop + margin) for side in window)
        rgb = np.ascontiguousarray(pixels[rows, columns, :3])
        if valid is not None:
            rgb = _filled(rgb, valid[rows, columns])
        core = (
            slice(window[0].start - rows.start, window[0].stop - rows.start),
            slice(window[1].start - columns.start, window[1].stop - columns.start),
        )
        return paper_features(self.blur.apply(rgb), core)


def _filled(rgb: Bytes, valid: Mask) -> Bytes:
    """Repeat the nearest data into each hole, as the filters do beyond the image's edge."""
    if valid.all() or not valid.any():
        return rgb
    _, nearest = cv2.distanceTransformWithLabels(
        (~valid).view(np.uint8), cv2.DIST_L2, 5, labelType=cv2.DIST_LABEL_PIXEL
    )
    filled: Bytes = rgb[valid][nearest.astype(np.intp) - 1]
    return filled
