"""Paint coverage onto a map, at a cost and a size that do not grow with the flight."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
import shapely

from dossel.arrays import Bytes, Doubles, Mask
from dossel.classes import Colour

_SUBPIXEL_BITS = 4


class Sheet(NamedTuple):
    """A rectangle of the flat map, in pixels with north up."""

    west: float
    north: float
    scale: float
    """Pixels to a metre."""
    width: int
    height: int

    @property
    def bounds(self) -> tuple[float, float, float, float]:
        east, south = self.west + self.width / self.scale, self.north - self.height / self.scale
        return self.west, south, east, self.north

    def at(self, points: Doubles) -> Doubles:
        return (points - (self.west, self.north)) * (self.scale, -self.scale)

    def mask(self, shapes: Sequence[shapely.Geometry]) -> Mask:
        """The pixels that these polygons touch, so that the smallest still shows."""
        canvas = np.zeros((self.height, self.width), np.uint8)
        around = np.add(self.bounds, np.array([-2, -2, 2, 2]) / self.scale)
        for shape in shapely.clip_by_rect(shapes, *around):
            rings = shapely.get_rings(shapely.get_parts(shape))
            points, ring = shapely.get_coordinates(rings, return_index=True)
            if len(points):
                fixed = np.rint((self.at(points) - 0.5) * 2**_SUBPIXEL_BITS).astype(np.int32)
                outlines = np.split(fixed, np.flatnonzero(np.diff(ring)) + 1)
                cv2.fillPoly(canvas, outlines, 1, shift=_SUBPIXEL_BITS)
        return canvas.view(bool)


def hatch(pixels: Bytes, where: Mask, colour: Colour) -> None:
    """Stripes, which tell on a grey print too, and let a picture show between them."""
    rows, columns = np.nonzero(where)
    opacity = np.where((rows + columns) % 8 < 3, 0.9, 0.35)[:, None]
    pixels[where] = pixels[where] * (1 - opacity) + opacity * colour
