"""Show the same ground under another sky, and through another camera."""

import cv2
import numpy as np
from numpy.random import Generator

from dossel.arrays import Bytes, Floats
from training.outlines import LABELS

_LEVELS = np.arange(256, dtype=np.float32)[:, None] / 255
_THERMAL = (cv2.COLORMAP_INFERNO, cv2.COLORMAP_JET, cv2.COLORMAP_HOT, cv2.COLORMAP_PLASMA)


def billows(random: Generator, side: int) -> Floats:
    """Smooth noise with detail at every scale, of deviation about 1."""
    cells = int(random.integers(2, 6))
    total = np.zeros((cells, cells), np.float32)
    for octave in range(5):
        total = cv2.resize(total, (cells << octave,) * 2, interpolation=cv2.INTER_CUBIC)
        total += 0.45**octave * random.standard_normal(total.shape, np.float32)
    return cv2.resize(total, (side, side))


def _blend(pixels: Bytes, other: Floats, share: Floats) -> Bytes:
    layer = np.broadcast_to(other.clip(0, 255), pixels.shape).astype(np.uint8)
    return cv2.blendLinear(layer, pixels, share, 1 - share)


def veiled(pixels: Bytes, labels: Bytes, random: Generator) -> Bytes:
    """Under cloud, smoke or darkness, which `labels` then show."""
    side, is_dark = len(pixels), random.random() < 0.3
    cover = billows(random, side) * random.uniform(0.3, 1.5) + random.uniform(-0.3, 1.6)
    cover = (cover + 1.5 * is_dark).clip(0, 1)  # a black patch in daylight is water
    if is_dark:
        veil = random.uniform(0, 9) + random.uniform(0, 3) * random.standard_normal((side, side, 1))
    else:
        grey = random.uniform(235, 275) if random.random() < 0.4 else random.uniform(140, 240)
        shading = random.uniform(0, 12) * billows(random, side)[..., None]
        veil = grey * (1 + random.uniform(-0.04, 0.04) * np.array([-1, 0, 1])) + shading
    labels[cover > 0.65] = LABELS.index("unsure")
    labels[cover > 0.85] = LABELS.index("dark" if is_dark else "cloud")
    return _blend(pixels, veil, cover)


def shaded(pixels: Bytes, random: Generator) -> Bytes:
    """Under a cloud's shadow, which the blue sky lights."""
    shade = (billows(random, len(pixels)) * 2).clip(0, 1)
    return _blend(pixels, pixels * random.uniform(0.35, 0.7) * [0.9, 1, 1.15], shade)


def relit(pixels: Bytes, random: Generator) -> Bytes:
    """Another saturation, exposure, contrast, cast and haze."""

    def factor(spread: float, count: int = 1) -> Floats:
        return np.exp(spread * strength * random.uniform(-1, 1, count))

    strength = random.random() ** 0.5
    mix = 1 / 3 + (np.eye(3) - 1 / 3) * factor(0.7)
    turn = random.normal(0, 0.12 * strength) * (
        np.roll(np.eye(3), 1, 0) - np.roll(np.eye(3), -1, 0)
    )
    pixels = cv2.transform(pixels, mix + turn)
    middle = np.mean(cv2.mean(pixels)[:3]) / 255
    curves = (middle + (_LEVELS - middle) * factor(0.35) * (1 + 0.3 * strength)).clip(0, 1)
    curves = curves ** factor(0.3) * factor(0.45) * factor(0.17, 3)
    curves *= (0.35 / max(middle, 0.1)) ** (0.5 * strength * random.random())  # auto-exposure
    if random.random() < 0.25:
        curves += random.uniform(0, 0.5) * (np.array([0.7, 0.74, 0.8]) * factor(0.1, 3) - curves)
    if random.random() < 0.1:
        curves *= random.uniform(0.4, 0.7)
    return cv2.LUT(pixels, (255 * curves + 0.5).clip(0, 255).astype(np.uint8)[None])


def refocused(pixels: Bytes, random: Generator) -> Bytes:
    """Blurred or sharpened, and perhaps noisy or compressed."""
    luck = random.random()
    if luck < 0.4:
        soft = cv2.GaussianBlur(pixels, (0, 0), random.uniform(0.5, 1.4))
        gain = -1 if luck < 0.14 else random.uniform(0.3, 2)
        pixels = cv2.addWeighted(pixels, 1 + gain, soft, -gain, 0)
    if random.random() < 0.15:
        noise = random.standard_normal((*pixels.shape[:2], 1), np.float32) * random.uniform(1, 6)
        pixels = (pixels + noise).clip(0, 255).astype(np.uint8)
    if random.random() < 0.3:
        quality = [cv2.IMWRITE_JPEG_QUALITY, int(random.integers(45, 95))]
        pixels = cv2.imdecode(cv2.imencode(".jpg", pixels, quality)[1], cv2.IMREAD_COLOR)
    return pixels


def false_colour(pixels: Bytes, random: Generator) -> Bytes:
    """As an infrared, monochrome or thermal camera might show it."""
    luck = random.random()
    if luck < 0.65:  # leaves are bright in the near infrared, which leaks into any of the bands
        infrared = np.array([-1, 2.4, -0.4]) * random.uniform(0.3, 1) + [0.15, 0.2, 0.1]
        mix = random.permutation(np.eye(3)) if luck < 0.2 else np.eye(3)[[0, 0, 1]]
        mix[0] = infrared if luck < 0.55 else mix[0]
        mix[2] += (luck >= 0.35) * random.uniform(0.3, 0.8) * infrared
        return cv2.transform(pixels, mix)
    grey = cv2.normalize(pixels[..., random.integers(3)], None, 0, 255, cv2.NORM_MINMAX)
    grey = 255 - grey if random.random() < 0.3 else grey
    if luck < 0.82:
        return cv2.cvtColor(grey, cv2.COLOR_GRAY2RGB)
    return np.ascontiguousarray(cv2.applyColorMap(grey, random.choice(_THERMAL))[..., ::-1])
