"""Show training the same ground as another flight would: other light, haze, colour and scale."""

import cv2
import numpy as np
from numpy.random import Generator

from dossel.arrays import Bytes, Doubles, Floats
from dossel.imagery.image import Image
from dossel.labels.example import Example
from dossel.labels.painted_shapes import labels_in
from dossel.synthetic.canopy import noise

_VIEW = 288
"""The longest side of a view, in pixels. Many small views teach more than a few large ones."""
_GREY_SHARE = 0.04


def varied(example: Example, random: Generator, strength: float) -> Example:
    view = _relit(_reframed(example, random, strength), random, strength * random.random() ** 0.5)
    if strength == 1 and view.image.pixels.shape[2] == 3 and random.random() < _GREY_SHARE:
        view = _greyed(view, random)
    return _compressed(view, random)


def _reframed(example: Example, random: Generator, strength: float) -> Example:
    """A part of the example around some labelled pixel, rescaled, turned and perhaps mirrored."""
    # Now and then much closer, as a drone flies lower than an aircraft.
    scale = np.exp(strength * random.uniform(-0.5, 1.2 if random.random() < 0.25 else 0.5))
    # Each class is as likely to be at the middle, however rare it is.
    labelled = np.flatnonzero(example.labels == random.choice(labels_in(example.labels) or [0]))
    centre = np.unravel_index(random.choice(labelled), example.labels.shape)
    window = []
    for middle, side in zip(centre, example.labels.shape, strict=True):
        length = min(round(_VIEW / scale), side)
        start = int(np.clip(middle - length // 2, 0, side - length))
        window.append(slice(start, start + length))
    size = [max(round((span.stop - span.start) * scale), 1) for span in reversed(window)]
    turns, mirror = int(random.integers(4)), random.choice([1, -1])

    def moved(array: Bytes, interpolation: int) -> Bytes:
        resized = cv2.resize(array[tuple(window)], size, interpolation=interpolation)
        return np.ascontiguousarray(np.rot90(resized, turns)[::mirror], np.uint8)

    smooth = cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC
    bands = [moved(band, smooth) for band in np.moveaxis(example.image.pixels, 2, 0)]
    valid = example.image.valid
    if valid is not None:
        valid = moved(valid.astype(np.uint8), cv2.INTER_NEAREST_EXACT) > 0
    return Example(Image(np.dstack(bands), valid), moved(example.labels, cv2.INTER_NEAREST_EXACT))


def _relit(example: Example, random: Generator, strength: float) -> Example:
    """The example under another sky and camera. What thick cloud hides loses its label."""

    def factor(spread: float, count: int = 1) -> Floats:
        return np.exp(strength * spread * random.uniform(-1, 1, count)).astype(np.float32)

    light = example.image.pixels.astype(np.float32) / 255
    bands = light.shape[2]
    grey = light @ np.full((bands, 1), 1 / bands, np.float32)
    light = grey + (light - grey) * factor(0.45)
    if random.random() < 0.4 * strength:
        shade = np.clip(noise(random, example.image.shape, 160) * 2.5 - 0.5, 0, 1)[..., None]
        # The sky lights a cloud's shadow, so blue is dimmed least.
        depth = random.uniform(0.4, 0.8) * np.resize(
            [random.uniform(0.92, 1), 1, random.uniform(0.5, 1)], bands
        )
        light *= 1 - shade * depth.astype(np.float32)
    if random.random() < 0.4:
        haze = np.float32(strength * random.uniform(0, 0.35))
        light += haze * (np.resize(np.array([0.72, 0.76, 0.82], np.float32), bands) - light)
    labels = example.labels
    if random.random() < 0.15 * strength:
        cloud = noise(random, labels.shape, 170) + 0.25 * noise(random, labels.shape, 35)
        cloud = np.clip(cloud * random.uniform(0.3, 0.8), 0, 1)
        light += cloud[..., None] * (np.float32(random.uniform(0.85, 1)) - light)
        labels = labels * (cloud < 0.7)
    sharpness = strength * random.uniform(-1, 0.7)
    light += sharpness * (light - cv2.GaussianBlur(light, (5, 5), 1.0))
    levels = np.arange(256, dtype=np.float32)[:, None] / 255
    curves = _as_bytes(255 * levels ** factor(0.3) * factor(0.3) * factor(0.1, bands))
    pixels = np.asarray(cv2.LUT(_as_bytes(255 * light), curves[None]), np.uint8)
    return Example(Image(pixels, example.image.valid), labels)


def _greyed(example: Example, random: Generator) -> Example:
    """The example as a monochrome camera sees it."""
    pixels = example.image.pixels
    grey = pixels @ random.dirichlet((6, 12, 2))
    return Example(Image(_as_bytes(np.dstack([grey] * 3)), example.image.valid), example.labels)


def _compressed(example: Example, random: Generator) -> Example:
    """The example, more often than not, as a JPEG gives it back."""
    if example.image.pixels.shape[2] != 3 or random.random() < 0.3:
        return example
    quality = [cv2.IMWRITE_JPEG_QUALITY, int(random.integers(75, 97))]
    encoded = cv2.imencode(".jpg", example.image.pixels[:, :, ::-1], quality)[1]
    pixels = np.asarray(cv2.imdecode(encoded, cv2.IMREAD_COLOR_RGB), np.uint8)
    return Example(Image(pixels, example.image.valid), example.labels)


def _as_bytes(values: Floats | Doubles) -> Bytes:
    return np.asarray(np.clip(values + 0.5, 0, 255), np.uint8)
