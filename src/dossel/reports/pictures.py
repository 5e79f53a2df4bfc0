"""A sighting's pictures as pages and exports show them: close up, outlined, and small enough."""

import io
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import shapely
from PIL import Image, ImageDraw

from dossel.arrays import Bytes
from dossel.classes import Colour
from dossel.detection.results import Finding
from dossel.sightings.records import Box, Picture, Point, Sighting

_OPACITY = 100
_MOST_CORNERS = 2000
_AMBER = (255, 197, 61)
# A close-up is this many times its subject, within these shares of the window.
_SURROUNDINGS, _LEAST_SHARE, _MOST_SHARE = 1.8, 0.33, 0.8


@dataclass(frozen=True, eq=False)
class Plate:
    """A picture as a page embeds it. Its lengths are in the source's pixels."""

    jpeg: bytes
    overlay: bytes
    """A PNG of the class map."""
    window: Box
    before: bytes | None = None
    """A JPEG of the same window in the earlier flight."""

    @property
    def unit(self) -> float:
        """About one pixel of the screen, when the whole plate shows."""
        left, top, right, bottom = self.window
        return max((right - left) / 640, (bottom - top) / 480)


def plate_of(
    picture: Picture, tints: Sequence[Colour | None], most_bytes: int, before: bytes | None = None
) -> Plate:
    """`tints` has each class's colour, or None to leave it clear."""
    sources = [picture.jpeg, *([before] if before else [])]
    jpegs, overlay, scale = sources, _overlay(picture.classes, tints), 1.0
    while (used := sum(map(len, jpegs)) + len(overlay)) > most_bytes:
        if jpegs is not sources:
            scale *= 0.95 * math.sqrt(most_bytes / used)
        height, width = (math.ceil(side * scale) for side in picture.classes.shape)
        jpegs = [_reduced(jpeg, (width, height)) for jpeg in sources]
        classes = Image.fromarray(picture.classes).resize((width, height), Image.Resampling.NEAREST)
        overlay = _overlay(np.asarray(classes), tints)
    return Plate(jpegs[0], overlay, picture.window, *jpegs[1:])


def close_up(
    window: Box, findings: Sequence[Finding], centre: Point | None, smallest: float = _LEAST_SHARE
) -> Box:
    """The part of a window round these findings and this point: enough ground to judge them by."""
    if not (findings and centre):
        return window
    corners = np.reshape([*(f.box for f in findings), (*centre, *centre)], (-1, 2))
    least, most = np.reshape(window, (2, 2))
    start, end = np.clip([corners.min(0), corners.max(0)], least, most)
    share = max(_SURROUNDINGS * ((end - start) / np.maximum(most - least, 1)).max(), smallest)
    if share > _MOST_SHARE:
        return window
    size = np.ceil((most - least) * share)
    corner = np.clip((start + end - size) // 2, least, most - size)
    left, top, right, bottom = map(int, (*corner, *corner + size))
    return left, top, right, bottom


def svg_path(shape: shapely.Geometry | None) -> str:
    """The outlines of polygons, or lines, as the `d` of an SVG path."""
    return "".join(
        "M" + "L".join(f"{x:.1f} {y:.1f}" for x, y in points) + "Z" * (points[0] == points[-1])
        for points in _strands(shape)
    )


def thumbnail(picture: Picture, sighting: Sighting, side: int = 320) -> bytes:
    """A JPEG of a sighting close up, with its outline."""
    findings = () if sighting.whole and not sighting.to_review else sighting.findings
    box = close_up(picture.window, findings, sighting.centre, _LEAST_SHARE / 2)
    return outlined(decoded(picture.jpeg), picture.window, box, findings, side)


def outlined(pixels: Bytes, window: Box, box: Box, findings: Sequence[Finding], side: int) -> bytes:
    """A JPEG of `box`, `side` pixels long, from `pixels` that cover `window`."""
    (origin, end), corners = np.reshape(window, (2, 2)), np.reshape(box, (2, 2))
    shape = np.array(pixels.shape[1::-1])
    left, top, right, bottom = np.clip((corners - origin) * shape / (end - origin), 0, shape).flat
    zoom = side / np.ptp(corners, axis=0).max()
    width, height = (max(round(length * zoom), 1) for length in np.ptp(corners, axis=0))
    image = Image.fromarray(pixels).resize((width, height), box=(left, top, right, bottom))
    for finding in findings:
        for points in _strands(finding.line or finding.outline):
            line = ((points - corners[0]) * zoom).ravel().tolist()
            ImageDraw.Draw(image).line(line, _AMBER, 2)
    return _encoded(image, "JPEG", quality=80)


def decoded(jpeg: bytes) -> Bytes:
    return np.asarray(Image.open(io.BytesIO(jpeg)).convert("RGB"))


def _strands(shape: shapely.Geometry | None) -> list[list[list[float]]]:
    """The points of each ring or line. Many thousands would show no more than a few do."""
    tolerance = 0.25
    while shape and tolerance < 100 and shapely.get_num_coordinates(shape) > _MOST_CORNERS:
        shape = shape.simplify(tolerance := tolerance * 2)
    parts = shapely.get_parts(shapely.get_parts(shape))
    lines = (*shapely.get_rings(parts), *parts[shapely.get_dimensions(parts) == 1])
    return [shapely.get_coordinates(line).tolist() for line in lines if line]


def _reduced(jpeg: bytes, size: tuple[int, int]) -> bytes:
    with Image.open(io.BytesIO(jpeg)) as photo:
        photo.thumbnail(size)
        return _encoded(photo, "JPEG", quality=70)


def _overlay(classes: Bytes, tints: Sequence[Colour | None]) -> bytes:
    image, palette = Image.fromarray(classes), (None, *tints)
    image.putpalette([band for tint in palette for band in tint or (0, 0, 0)])
    opacities = bytes(_OPACITY if tint else 0 for tint in palette)
    return _encoded(image, "PNG", transparency=opacities, compress_level=3)


def _encoded(image: Image.Image, form: str, **options: object) -> bytes:
    file = io.BytesIO()
    image.save(file, form, **options)
    return file.getvalue()
