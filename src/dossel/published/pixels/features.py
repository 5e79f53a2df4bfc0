"""The paper's 79 features, as Trainable Weka Segmentation 2.1.0 computes them for colour images.

That program runs each filter on red, green and blue, rounds and clips each result to 0..255, and
averages the three. We keep their sum, so every feature here is a whole number of thirds.
"""

import math
from dataclasses import dataclass
from typing import Literal, cast

import cv2
import numpy as np
from numpy.typing import NDArray

from dossel.arrays import Bytes, Floats, Ints
from dossel.errors import InputError
from dossel.kernels import kernel

Thirds = NDArray[np.uint16]
SCALES = (1, 2, 4, 8, 16)
MAX_BLUR_SIZE = 31
_LINE_REACH = 9
_DERIVATIVES = (
    "Sobel_filter",
    "Hessian",
    "Hessian_Trace",
    "Hessian_Determinant",
    "Hessian_Eigenvalue_1",
    "Hessian_Eigenvalue_2",
    "Hessian_Orientation",
    "Hessian_Square_Eigenvalue_Difference",
    "Hessian_Normalized_Eigenvalue_Difference",
)


def _names() -> tuple[str, ...]:
    names = ["original", "Hue", "Saturation", "Brightness"]
    names += [f"{name}_0.0" for name in _DERIVATIVES]
    for s in SCALES:
        names += [f"{name}_{s}.0" for name in ("Gaussian_blur", *_DERIVATIVES)]
        names += [f"Difference_of_gaussians_{s}.0_{t}.0" for t in SCALES if t < s]
    return (*names, *(f"Membrane_projections_{i}_19_1" for i in range(6)))


NAMES = _names()
"""The original's own names, in its order."""


@dataclass(frozen=True)
class Blur:
    """The filter that comes before the features. The defaults are the paper's."""

    kind: Literal["gaussian", "median", "bilateral", "none"] = "gaussian"
    size: int = 5
    sigma: float = 2.0

    def __post_init__(self) -> None:
        if self.kind not in ("gaussian", "median", "bilateral", "none"):
            raise InputError(f"--blur is gaussian, median, bilateral or none, not {self.kind!r}.")
        if type(self.size) is not int or self.size not in range(3, MAX_BLUR_SIZE + 1, 2):
            raise InputError(
                f"--blur-size is an odd number from 3 to {MAX_BLUR_SIZE}, not {self.size!r}."
            )
        if not isinstance(self.sigma, int | float) or not 0.1 <= self.sigma <= 100:
            raise InputError(f"--blur-sigma is a number from 0.1 to 100, not {self.sigma!r}.")

    @property
    def reach(self) -> int:
        """How far a pixel can lie from one whose features it changes."""
        return self.size // 2 + _radius(SCALES[-1]) + 2

    def apply(self, rgb: Bytes) -> Bytes:
        edge, box = cv2.BORDER_REPLICATE, (self.size, self.size)
        if self.kind == "gaussian":  # in floats, as OpenCV's 8-bit path also rounds the kernel
            blurred = cv2.GaussianBlur(rgb.astype(np.float32), box, self.sigma, borderType=edge)
            return cast(Bytes, cv2.convertScaleAbs(blurred))
        if self.kind == "median":
            return cast(Bytes, cv2.medianBlur(rgb, self.size))
        if self.kind == "bilateral":
            return cast(Bytes, cv2.bilateralFilter(rgb, self.size, 30, self.sigma, borderType=edge))
        return rgb


def paper_features(rgb: Bytes, core: tuple[slice, slice] = (slice(None), slice(None))) -> Thirds:
    """Three times each feature of the `core` of a (height, width, 3) image: (79, rows, columns)."""
    inner = np.ascontiguousarray(rgb[core])
    top, left = core[0].start or 0, core[1].start or 0
    stack = np.zeros((len(NAMES), *inner.shape[:2]), np.uint16)
    _colours(inner, stack[:4])
    # Reused throughout: fresh memory for each filter would cost more than the filter.
    smooth, work = np.empty((2, 5, *rgb.shape[:2]), np.float32)
    for band in range(3):
        channel = np.ascontiguousarray(rgb[..., band])
        plain = channel.astype(np.float32)
        _add_derivatives(_sobels(plain, work), top, left, stack[4:13])
        at = 13
        for i, scale in enumerate(SCALES):
            box = (2 * _radius(scale) + 1,) * 2
            cv2.GaussianBlur(plain, box, 0.4 * scale, smooth[i], borderType=cv2.BORDER_REPLICATE)
            _add_levels(smooth[i], top, left, stack[at])
            _add_derivatives(_sobels(smooth[i], work), top, left, stack[at + 1 : at + 10])
            for finer, out in zip(smooth[:i], stack[at + 10 :], strict=False):
                _add_levels(np.subtract(finer, smooth[i], out=work[0]), top, left, out)
            at += 10 + i
        _add_membrane(np.pad(channel, _LINE_REACH, "edge"), *_LINES, top, left, stack[at:])
    return stack


def _radius(scale: int) -> int:
    return math.ceil(4.127 * 0.4 * scale)


def _sobels(channel: Floats, out: Floats) -> Floats:
    """The derivatives u, v, a, b, d. OpenCV's kernels are the original's negated; it cancels."""
    u, v, a, b, d = out
    for source, across, to in (channel, 0, u), (channel, 1, v), (u, 0, a), (u, 1, b), (v, 1, d):
        cv2.Sobel(source, -1, across, 1 - across, to, borderType=cv2.BORDER_REPLICATE)
    return out


def _lines() -> tuple[Ints, Ints]:
    """The (row, column) cells of the ten line kernels, and where each kernel's cells begin."""
    y, x = np.mgrid[-_LINE_REACH : _LINE_REACH + 1, -_LINE_REACH : _LINE_REACH + 1]
    lines = []
    for angle in np.radians(np.arange(0, 180, 18)):
        across = np.round(x * np.cos(angle) + y * np.sin(angle), 9)
        along = np.round(y * np.cos(angle) - x * np.sin(angle), 9)
        lines.append(
            np.argwhere((across >= -0.5) & (across < 1.5) & (along >= -9.01) & (along < 10))
        )
    starts = np.cumsum([0, *map(len, lines)])
    return np.concatenate(lines).astype(np.int32), starts.astype(np.int32)


_LINES = _lines()
# Constants in single precision keep the kernels' arithmetic in it, at twice the vector width.
_ZERO, _HALF, _FOUR, _TOP = (np.float32(value) for value in (0, 0.5, 4, 255))
_COS_1, _COS_3 = np.float32(math.cos(1)), np.float32(math.cos(3))


@kernel
def _level(value: np.float32) -> np.uint16:
    return np.uint16(np.int32(min(max(value, _ZERO), _TOP) + _HALF))


@kernel
def _colours(rgb: Bytes, out: Thirds) -> None:
    """The mean, hue, saturation and brightness."""
    for y in range(rgb.shape[0]):
        for x in range(rgb.shape[1]):
            r, g, b = np.int32(rgb[y, x, 0]), np.int32(rgb[y, x, 1]), np.int32(rgb[y, x, 2])
            top = int(max(r, g, b))
            span = top - int(min(r, g, b))
            turn = g - b if r == top else 2 * span + b - r if g == top else 4 * span + r - g
            turn += 6 * span * (turn < 0)
            out[0, y, x] = r + g + b
            out[1, y, x] = 3 * int(255 * turn / max(6 * span, 1))
            out[2, y, x] = 3 * int(255 * span / max(top, 1))
            out[3, y, x] = 3 * top


@kernel
def _add_levels(plane: Floats, top: int, left: int, out: Thirds) -> None:
    for y in range(out.shape[0]):
        values, row = plane[top + y, left:], out[y]
        for x in range(len(row)):
            row[x] += _level(values[x])


@kernel
def _add_derivatives(sobels: Floats, top: int, left: int, out: Thirds) -> None:
    """Sobel and the eight Hessian quantities. Short loops, because longer ones do not vectorise."""
    width = out.shape[2]
    values = np.empty((9, width), np.float32)
    for y in range(out.shape[1]):
        u, v = sobels[0, top + y, left:], sobels[1, top + y, left:]
        a, b, d = sobels[2, top + y, left:], sobels[3, top + y, left:], sobels[4, top + y, left:]
        trace, spread = values[2], values[8]
        for x in range(width):
            values[0, x] = np.sqrt(u[x] * u[x] + v[x] * v[x])
        for x in range(width):
            values[1, x] = np.sqrt(a[x] * a[x] + b[x] * b[x] + d[x] * d[x])
            values[3, x] = a[x] * d[x] - b[x] * b[x]
        for x in range(width):
            trace[x] = a[x] + d[x]
            spread[x] = (a[x] - d[x]) * (a[x] - d[x]) + _FOUR * b[x] * b[x]
        for x in range(width):
            root = np.sqrt(spread[x] * _HALF)  # the original's; true eigenvalues have sqrt(R) / 2
            values[4, x] = trace[x] * _HALF + root
            values[5, x] = trace[x] * _HALF - root
        for x in range(width):
            # The angle acos(cosine) / 2 rounds to 0, 1 or 2, so two comparisons give it.
            cosine = (a[x] - d[x]) / np.sqrt(spread[x])
            values[6, x] = (b[x] >= 0) * (np.int32(cosine <= _COS_1) + np.int32(cosine <= _COS_3))
            values[7, x] = trace[x] * trace[x] * spread[x]
        for feature in range(9):
            for x in range(width):
                out[feature, y, x] += _level(values[feature, x])


@kernel
def _add_membrane(
    padded: Bytes, cells: Ints, starts: Ints, top: int, left: int, out: Thirds
) -> None:
    """Mean, maximum, minimum, sum, deviation and median of the ten line responses."""
    width = out.shape[2]
    lines, values = np.empty((10, width), np.float32), np.empty((6, width), np.float32)
    sums = np.empty(width, np.uint16)
    for y in range(out.shape[1]):
        values[:] = 0
        for line in range(10):
            sums[:] = 0
            for cell in range(starts[line], starts[line + 1]):
                pixels = padded[top + y + cells[cell, 0], left + cells[cell, 1] :]
                for x in range(width):
                    sums[x] += pixels[x]
            count = np.float32(starts[line + 1] - starts[line])
            for x in range(width):
                lines[line, x] = np.float32(sums[x]) / count
                values[3, x] += lines[line, x]
            for i in range(line, 0, -1):  # an insertion sort of every pixel's responses at once
                lower, upper = lines[i - 1], lines[i]
                for x in range(width):
                    lower[x], upper[x] = min(lower[x], upper[x]), max(lower[x], upper[x])
        for x in range(width):
            values[0, x] = values[3, x] / np.float32(10)
        for line in range(10):
            for x in range(width):
                gap = lines[line, x] - values[0, x]
                values[4, x] += gap * gap
        for x in range(width):
            values[4, x] = np.sqrt(values[4, x] / np.float32(9))
        for x in range(width):
            values[1, x], values[2, x] = lines[9, x], lines[0, x]
            values[5, x] = (lines[4, x] + lines[5, x]) * _HALF
        for feature in range(6):
            for x in range(width):
                out[feature, y, x] += _level(values[feature, x])
