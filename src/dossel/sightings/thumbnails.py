"""The picture that a run keeps of every frame and tile, for when the card is gone."""

import cv2
import numpy as np

from dossel.arrays import Bytes
from dossel.geo.ground import Ground
from dossel.imagery.image import Image

_FINE_M = 0.3  # at half the size, such a picture still shows a track
_UNLOCATED = 96
_QUALITY = 65


def thumbnail(image: Image, ground: Ground) -> bytes:
    """Located ground may be compared with a later flight, so it is kept as a colour JPEG.

    Any other frame is only laid on its neighbour: its height, its width and a few grey pixels.
    """
    pixels, (height, width) = image.pixels[..., :3], image.shape
    if pixels.shape[2] < 3:
        pixels = pixels[..., :1].repeat(3, 2)
    if ground.located:
        if ground.resolution and ground.resolution * image.full_shape[1] / width <= _FINE_M:
            pixels = np.asarray(cv2.resize(pixels, (-(-width // 2), -(-height // 2))), np.uint8)
        return encoded(pixels)
    scale = min(1.0, _UNLOCATED / max(height, width))
    size = max(1, round(width * scale)), max(1, round(height * scale))
    # Two cheap steps average 16 pixels into each; a true box filter costs five times as much.
    twice = np.ascontiguousarray(cv2.resize(pixels, (2 * size[0], 2 * size[1]))[..., 1])
    return bytes(size[::-1]) + cv2.resize(twice, size, interpolation=cv2.INTER_AREA).tobytes()


def is_picture(packed: bytes) -> bool:
    """Whether it is a JPEG, which no height of 96 or less is mistaken for."""
    return packed.startswith(b"\xff\xd8")


def encoded(pixels: Bytes, quality: int = _QUALITY) -> bytes:
    blue_first = cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR)
    return cv2.imencode(".jpg", blue_first, [cv2.IMWRITE_JPEG_QUALITY, quality])[1].tobytes()


def decoded(packed: bytes, *, grey: bool = False) -> Bytes:
    if not is_picture(packed):
        small = np.frombuffer(packed, np.uint8, offset=2).reshape(packed[0], packed[1])
        return small if grey else small[..., None].repeat(3, 2)
    mode = cv2.IMREAD_GRAYSCALE if grey else cv2.IMREAD_COLOR_RGB
    return np.asarray(cv2.imdecode(np.frombuffer(packed, np.uint8), mode), np.uint8)
