"""The flat black or white around a mosaic that was saved without a mask."""

import cv2
import numpy as np

from dossel.arrays import Bytes, Mask
from dossel.imagery.image import Image

BLACK, WHITE = 0, 255
REACH = 56
"""No pixel further away than this decides whether one is part of the surround."""

# Real shadow and black water are noisy and a little lit; a fill is flat, but rings near its edge.
_FLAT, _RINGING = 2, 24
_PATCH, _STEPS = 7, 16
_WHITE_PATCH = 33
"""A roof or glint burns out to flat white too, so away from the image's edge it takes this much."""
_ICON_SIDE = 128
"""A picture no larger than this is no mosaic, whatever its background."""
_CLOUD, _UNLIT = 200, 8


def corner_fills(image: Image) -> list[int]:
    """BLACK or WHITE for each corner that is so: the cheap sign of a surround."""
    at = np.s_[:: max(image.shape[0] - 1, 1), :: max(image.shape[1] - 1, 1)]
    corners = image.pixels[at][..., :3]
    colours = corners.reshape(-1, 3) if image.valid is None else corners[image.valid[at]]
    return [
        BLACK if colour[0] <= _FLAT else WHITE
        for colour in colours.tolist()
        if max(colour) <= _FLAT or min(colour) >= WHITE - _FLAT
    ]


def without_surround(image: Image, fill: int) -> Image:
    """Mark areas of flat `fill`, and the fringe that JPEG leaves along them, as no data."""
    flat = _within(image, fill, _FLAT)
    found = cv2.erode(flat, _square(_PATCH))
    if fill == WHITE:
        found[1:-1, 1:-1] = cv2.erode(flat, _square(_WHITE_PATCH))[1:-1, 1:-1]
    if not found.any():
        return image
    near = _within(image, fill, _RINGING)
    for _ in range(_STEPS):  # creep along the fringe, but do not jump to shadows near it
        found = _spread(found, 5) & near
    # Close over the strongest ringing, and take in the pixels that are half fill.
    valid = np.asarray(cv2.erode(_spread(found, 7), _square(5))) == 0
    valid = valid if image.valid is None else valid & image.valid
    return Image(masked(image.pixels, valid).pixels, valid, image.source_shape)


def inside_surround(photo: Image, *, white: bool) -> Image:
    """A whole photo less its surround. One that is flat black or white all over has no data."""
    if photo.valid is not None:
        return photo
    corners = corner_fills(photo)
    if _is_unlit(photo) or any(_within(photo, fill, _FLAT).all() for fill in set(corners)):
        return Image(np.zeros_like(photo.pixels), np.zeros(photo.shape, bool), photo.source_shape)
    for fill in sorted(set(corners)):
        # One white corner may be a tin roof.
        if min(photo.shape) > _ICON_SIDE and (fill == BLACK or (white and corners.count(fill) > 1)):
            framed = without_surround(photo, fill)
            if fill == BLACK or not _fades_out(photo, framed):
                photo = framed
    return photo


def _is_unlit(photo: Image) -> bool:
    """Behind a lens cap, a sensor gives a little noise and nothing else."""
    if photo.pixels[0, 0, :3].max() > 2 * _UNLIT or min(photo.shape) < _PATCH**2:
        return False
    size = photo.shape[1] // 16, photo.shape[0] // 16
    means = np.asarray(cv2.resize(photo.pixels[..., :3], size, interpolation=cv2.INTER_AREA))
    return bool(means.max() <= _UNLIT and np.ptp(means, axis=(0, 1)).max() <= _FLAT)


def _fades_out(photo: Image, framed: Image) -> bool:
    """Burnt-out cloud or sky is bright along its edge, where a fill stops short."""
    if framed.valid is None:
        return True
    edge = framed.valid & (_spread((~framed.valid).view(np.uint8), 5) > 0)
    return bool(edge.any() and np.median(photo.pixels[edge, :3].min(axis=1)) > _CLOUD)


def masked(pixels: Bytes, valid: Mask | None) -> Image:
    """An image whose no-data is black, so that nothing hidden under a mask reaches a model."""
    if valid is None or valid.all():
        return Image(np.ascontiguousarray(pixels))
    return Image(np.ascontiguousarray(pixels * valid[..., None]), valid)


def _within(image: Image, fill: int, reach: int) -> Bytes:
    low, high = (np.full(3, float(level)) for level in (fill - reach, fill + reach))
    return np.asarray(cv2.inRange(np.ascontiguousarray(image.pixels[..., :3]), low, high), np.uint8)


def _spread(marks: cv2.typing.MatLike, size: int) -> Bytes:
    return np.asarray(cv2.dilate(marks, _square(size)), np.uint8)


def _square(size: int) -> Bytes:
    return np.ones((size, size), np.uint8)
