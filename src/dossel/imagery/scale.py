"""The working scale: how far an image is reduced before a model sees it."""

import math

import cv2
import numpy as np

from dossel.arrays import Bytes
from dossel.errors import InputError
from dossel.geo.camera import Camera
from dossel.imagery.grid import Shape, reduced_shape
from dossel.imagery.image import Image, Reading

DEFAULT_RESOLUTION = 0.5
"""Metres per pixel to work at, for a model that states none."""
COARSEST_RESOLUTION = 0.6
"""Reduction stops here, where a track of 1.5 m is still 2.5 pixels wide."""
FINEST_RESOLUTION = 0.3
"""To get this far, an image may be taken down to half of SMALLEST_SHAPE."""
SMALLEST_SHAPE = (480, 640)

# JPEG decoders and overviews reduce by powers of two for free, so every step is near one.
_STEPS = (1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64)
_TOLERANCE = 1.2
_DRONE_CEILING = 500.0
"""Metres above take-off, past which common drones refuse to climb."""
_WIDEST_LENS = 0.4
"""The focal length, over the longer side, of a lens that sees 100 degrees."""
_HORIZON = math.radians(80)


def choose_reduction(shape: Shape, reading: Reading, resolution: float | None) -> int:
    """How many pixels, each way, become one. `resolution` is the image's, in metres per pixel."""
    if not (reading.rescale and can_reduce(shape)):
        return 1
    if not resolution:  # a track may be two pixels wide already
        pixels = shape[0] * shape[1] if reading.by_size else 0
        return _step(min(1 if pixels <= 4_200_000 else 2 if pixels <= 8e6 else 4, _room(shape)))
    target = (reading.resolution or DEFAULT_RESOLUTION) * _TOLERANCE
    wanted = min(target, COARSEST_RESOLUTION) / resolution
    factor = _step(min(wanted, _room(shape)))
    if factor * resolution < FINEST_RESOLUTION and not reading.by_size:
        return _step(min(wanted, 2 * _room(shape)))
    return factor


def _step(most: float) -> int:
    return max(step for step in _STEPS if step <= max(most, 1) + 1e-6)


def drone_resolution(camera: Camera, shape: Shape) -> float | None:
    """The coarsest that a photo's pixels can be, where its tags prove it a low drone's."""
    height = camera.height or (_DRONE_CEILING if camera.yaw_source == "gimbal" else None)
    if not height or camera.tilt is None:
        return None
    focal = camera.focal or _WIDEST_LENS * max(shape)
    if (furthest := math.radians(camera.tilt) + math.atan(shape[0] / 2 / focal)) > _HORIZON:
        return None
    return height / focal / math.cos(furthest) ** 2


def can_reduce(shape: Shape) -> bool:
    """False if the image keeps its size whatever its resolution, which then need not be read."""
    return _room(shape) >= 2


def _room(shape: Shape) -> float:
    return min(min(shape) / SMALLEST_SHAPE[0], max(shape) / SMALLEST_SHAPE[1])


def check_resolution(resolution: float | None) -> None:
    if resolution is not None and not (resolution > 0 and math.isfinite(resolution)):
        raise InputError(f"A resolution must be metres per pixel, above 0, not {resolution}.")


def reduce_image(image: Image, factor: int) -> Image:
    """Average each block of `factor` by `factor` pixels, leaving out those with no data.

    A block has data if half of it does. Blocks are independent, so tiles agree with the whole.
    """
    if factor == 1:
        return image
    pixels = _block_means(image.pixels, factor)
    if image.valid is None:
        return Image(pixels, None, image.full_shape)
    cover = _block_means(image.valid.view(np.uint8)[..., None] * np.uint8(255), factor)[..., 0]
    valid = cover >= 128
    edge = valid & (cover < 255)  # no-data is black, and has darkened these
    pixels[edge] = np.minimum(pixels[edge] * (255 / cover[edge])[:, None] + 0.5, 255)
    pixels[~valid] = 0
    return Image(pixels, None if valid.all() else valid, image.full_shape)


def _block_means(pixels: Bytes, factor: int) -> Bytes:
    height, width = reduced_shape((pixels.shape[0], pixels.shape[1]), factor)
    below, beside = height * factor - pixels.shape[0], width * factor - pixels.shape[1]
    if below or beside:
        pixels = np.pad(pixels, ((0, below), (0, beside), (0, 0)), mode="edge")
    return resize(pixels, (height, width))


def resize(pixels: Bytes, shape: Shape) -> Bytes:
    """(height, width, bands) averaged down to `shape`."""
    if pixels.shape[2] > 4:  # as many as OpenCV takes at once
        return np.dstack([resize(pixels[..., :4], shape), resize(pixels[..., 4:], shape)])
    resized = cv2.resize(pixels, shape[::-1], interpolation=cv2.INTER_AREA)
    return np.asarray(resized, np.uint8).reshape(*shape, -1)
