"""Tell from their content whether frames overlap, and where."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

import cv2
import numpy as np

from dossel.arrays import Bytes, Doubles, Floats
from dossel.geo.coordinates import distance_m
from dossel.geo.ground import Ground
from dossel.imagery.image import Image
from dossel.progress import Progress
from dossel.sightings.extent import Plane
from dossel.sightings.records import View

_THUMBNAIL = 96
_TURNS = (0, -3, 3, -6, 6)  # degrees that an aircraft yaws between two frames
_LEAST_OVERLAP = 0.1
_LEAST_SIGNIFICANCE = 7.0  # in standard deviations; unrelated frames of forest stay under 5
_LEAST_LEAD = 1.7  # over any other shift: rows of houses and straight edges fit at many
_HOVER_M = 30.0  # cameras farther apart than this cannot have taken the same picture
_FARTHEST_M = 3000.0


class Placement(NamedTuple):
    ground: Ground | None = None
    """In place of the frame's own."""
    plane: Plane | None = None
    """For a frame that cannot be located."""


def thumbnail(image: Image, ground: Ground) -> bytes:
    """What a run keeps of a frame or a tile's core: its height, its width, and its grey pixels."""
    if ground.transform:
        return b""
    height, width = image.shape
    scale = min(1.0, _THUMBNAIL / max(height, width))
    size = max(1, round(width * scale)), max(1, round(height * scale))
    # Two cheap steps average 16 pixels into each; a true box filter costs five times as much.
    twice = cv2.resize(image.pixels[..., :3], (2 * size[0], 2 * size[1]))
    grey = twice if twice.ndim == 2 else np.ascontiguousarray(twice[..., 1])
    return bytes(size[::-1]) + cv2.resize(grey, size, interpolation=cv2.INTER_AREA).tobytes()


def align(
    views: Sequence[View], thumbnail_of: Callable[[View], bytes], progress: Progress
) -> dict[int, Placement]:
    """Placements by frame id. `views` are in the flight's order; start from `frame.as_read`."""
    loose = [
        view
        for view in views
        if not (view.quiet or view.frame.mosaic or (view.frame.as_read or Ground((0, 0))).located)
    ]
    planes: dict[int, Plane] = {}
    for done, (first, second) in enumerate(pairwise(loose), start=1):
        follows = second.frame.order - first.frame.order <= 2 and first.box == second.box
        if follows and (step := _step(first, second, thumbnail_of)) is not None:
            before = planes.get(first.frame.id, Plane(first.frame.id))
            matrix = np.reshape(before.matrix, (2, 3)) @ np.vstack([step, (0, 0, 1)])
            planes[second.frame.id] = Plane(before.frame, tuple(matrix.ravel().tolist()))
        progress("Aligning", done, len(loose) - 1)
    return {frame: Placement(plane=plane) for frame, plane in planes.items()}


def _step(first: View, second: View, thumbnail_of: Callable[[View], bytes]) -> Doubles | None:
    """The matrix from the second frame's pixels to the first's."""
    ours, theirs = (
        np.frombuffer(packed, np.uint8, offset=2).reshape(packed[0], packed[1])
        for packed in (thumbnail_of(first), thumbnail_of(second))
    )
    if (matrix := overlap(ours, theirs)) is None:
        return None
    if (here := first.frame.position) and (there := second.frame.position):
        shifted = np.abs(matrix[:, 2]).max() > 2
        if distance_m(here, there) > (_FARTHEST_M if shifted else _HOVER_M):
            return None
    return matrix * (1, 1, max(first.box) / max(ours.shape))


def overlap(first: Bytes, second: Bytes) -> Doubles | None:
    """The 2 x 3 matrix that takes the second thumbnail's pixels onto the first's, if one does."""
    if first.shape != second.shape or min(first.shape) < 16:
        return None
    height, width = first.shape
    padded, counts = _overlaps(height, width)
    spectrum, texture = _spectrum(_texture(first), padded), _texture(second)
    for degrees in _TURNS:
        turn = cv2.getRotationMatrix2D((width / 2, height / 2), degrees, 1)
        turned = np.asarray(cv2.warpAffine(texture, turn, (width, height)), np.float32)
        product = cv2.mulSpectrums(spectrum, _spectrum(turned, padded), 0, conjB=True)
        sums = cv2.idft(product, flags=cv2.DFT_REAL_OUTPUT | cv2.DFT_SCALE)
        significance = sums / np.sqrt(counts)
        down, across = np.unravel_index(significance.argmax(), padded)
        peak = significance[down, across]
        if peak < _LEAST_SIGNIFICANCE:
            continue
        around = np.arange(-2, 3)
        significance[np.ix_((down + around) % padded[0], (across + around) % padded[1])] = 0
        if peak >= _LEAST_LEAD * significance.max():
            turn[0, 2] += across if across < width else across - padded[1]
            turn[1, 2] += down if down < height else down - padded[0]
            return np.asarray(turn, np.float64)
    return None


def _texture(grey: Bytes) -> Floats:
    """Fine detail at unit contrast, so that one bright road cannot pass for another."""
    values = grey.astype(np.float32)
    detail = values - cv2.GaussianBlur(values, (0, 0), 1.0)
    contrast = np.sqrt(cv2.GaussianBlur(detail * detail, (0, 0), 1.5) + 1)
    return np.asarray(detail / contrast, np.float32)


def _spectrum(texture: Floats, padded: tuple[int, int]) -> Floats:
    canvas = np.zeros(padded, np.float32)
    canvas[: texture.shape[0], : texture.shape[1]] = texture
    return np.asarray(cv2.dft(canvas), np.float32)


@lru_cache(maxsize=8)
def _overlaps(height: int, width: int) -> tuple[tuple[int, int], Floats]:
    """The size of the transform, and the pixels that overlap at each shift (infinite if few)."""
    padded = cv2.getOptimalDFTSize(2 * height), cv2.getOptimalDFTSize(2 * width)
    down, across = (
        np.maximum(side - np.minimum(np.arange(size), size - np.arange(size)), 0)
        for side, size in zip((height, width), padded, strict=True)
    )
    counts = np.outer(down, across).astype(np.float32)
    counts[counts < _LEAST_OVERLAP * height * width] = np.inf
    return padded, counts
