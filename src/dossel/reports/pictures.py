"""A sighting's picture as the report embeds it: once, and within its share of the page's size."""

import io
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from PIL import Image

from dossel.arrays import Bytes
from dossel.classes import Colour
from dossel.detection.results import Finding
from dossel.sightings.records import Picture

_OPACITY = 100
_AROUND = ((24, -24), (-24, -24), (24, 24), (-24, 24), (0, -34), (0, 34), (34, 0), (-34, 0))

Point = tuple[float, float]
Square = tuple[float, float, float, float]
"""Left, top, width and height, as an SVG `viewBox` takes them."""


@dataclass(frozen=True, eq=False)
class Plate:
    """Its lengths are in the source's pixels, like those of findings."""

    jpeg: bytes
    overlay: bytes
    """A PNG of the class map."""
    left: int
    top: int
    width: int
    height: int

    @property
    def unit(self) -> float:
        """About one pixel of the screen, when the whole plate shows."""
        return max(self.width / 640, self.height / 480)

    def close_up(self, finding: Finding) -> Square:
        """A square of the plate around a finding, or around the middle of a long one."""
        left, top, right, bottom = finding.box
        side = max(1.3 * max(right - left, bottom - top), 56 * self.unit)
        x, y = (left + right) / 2, (top + bottom) / 2
        if finding.line is not None or side > min(self.width, self.height):
            (x, y), side = finding.centre, min(side, 160 * self.unit)
        side = min(side, self.width, self.height)
        left = max(self.left, min(x - side / 2, self.left + self.width - side))
        top = max(self.top, min(y - side / 2, self.top + self.height - side))
        return left, top, side, side

    def pins(self, findings: Sequence[Finding]) -> list[Point]:
        """Where each finding's letter goes: beside it, on the plate, and clear of the others."""
        taken = [finding.centre for finding in findings]
        for finding in findings:
            x, y = finding.centre
            ring = [(x + right * self.unit, y + down * self.unit) for right, down in _AROUND]
            taken.append(max(ring, key=lambda spot: self._room(spot, taken)))
        return taken[len(findings) :]

    def _room(self, spot: Point, taken: Sequence[Point]) -> float:
        x, y = spot[0] - self.left, spot[1] - self.top
        to_edge = min(x, y, self.width - x, self.height - y)
        return min(30 * self.unit, 2 * to_edge, *(math.dist(spot, other) for other in taken))


def plate_of(picture: Picture, tints: Sequence[Colour | None], most_bytes: int) -> Plate:
    """`tints` has each class's colour, or None to leave it clear."""
    jpeg, overlay = picture.jpeg, _overlay(picture.classes, tints)
    scale = 1.0
    while len(jpeg) + len(overlay) > most_bytes:
        with Image.open(io.BytesIO(picture.jpeg)) as photo:
            size = math.ceil(photo.width * scale), math.ceil(photo.height * scale)
            photo.thumbnail(size)
            jpeg = _encoded(photo, "JPEG", quality=70)
        classes = Image.fromarray(picture.classes).resize(size, Image.Resampling.NEAREST)
        overlay = _overlay(np.asarray(classes), tints)
        scale *= 0.95 * math.sqrt(most_bytes / (len(jpeg) + len(overlay)))
    left, top, right, bottom = picture.window
    return Plate(jpeg, overlay, left, top, right - left, bottom - top)


def _overlay(classes: Bytes, tints: Sequence[Colour | None]) -> bytes:
    image, palette = Image.fromarray(classes), (None, *tints)
    image.putpalette([band for tint in palette for band in tint or (0, 0, 0)])
    opacities = bytes(_OPACITY if tint else 0 for tint in palette)
    return _encoded(image, "PNG", transparency=opacities, compress_level=3)


def _encoded(image: Image.Image, form: str, **options: object) -> bytes:
    file = io.BytesIO()
    image.save(file, form, **options)
    return file.getvalue()
