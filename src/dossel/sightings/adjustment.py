"""Shift, turn and scale every photo so that matched ground agrees, and stays near the GPS.

It is one sparse least-squares problem. Points are complex: metres east, plus i times metres north.
A photo puts its point p at `camera + shift + factor * p`.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Points = NDArray[np.complex128]

_SCALE_ERROR = 0.3
_ROUNDS = 6


class Tie(NamedTuple):
    """Two photos, by index, and two points of ground that each shows."""

    first: int
    second: int
    ours: Points
    theirs: Points
    """Each from its own camera."""
    baseline: complex
    """From the first camera to the second."""
    error: float


def adjust(
    ties: Sequence[Tie], gps_errors: Sequence[float], yaw_errors: Sequence[float]
) -> tuple[Points, Points]:
    """Each photo's shift and factor. The errors are in metres and in radians."""
    from scipy.sparse import block_array, coo_array, diags_array
    from scipy.sparse.linalg import spsolve

    count = len(gps_errors)
    first, second, baselines, errors = (
        np.repeat([tie[field] for tie in ties], 2) for field in (0, 1, 4, 5)
    )
    ours, theirs = np.concatenate([t.ours for t in ties]), np.concatenate([t.theirs for t in ties])
    rows = np.tile(np.arange(len(first)), 4)
    columns = np.concatenate([first, second, first + count, second + count])

    def sparse(slopes: Any) -> Any:
        return coo_array((slopes.ravel(), (rows, columns)), (len(first), 2 * count)).tocsr()

    def linearised(factors: Points, weights: Any) -> Any:
        """How each weighted gap moves with each shift, and with each factor's logarithm."""
        slopes = weights * np.ones((4, 1), complex)
        slopes[2:] *= factors[first] * ours, factors[second] * theirs
        slopes[1::2] *= -1
        return sparse(slopes)

    def gaps(shifts: Points, factors: Points) -> Any:
        here = shifts[first] + factors[first] * ours
        return here - baselines - shifts[second] - factors[second] * theirs

    gps, yaw = np.power(gps_errors, -2.0), np.power(yaw_errors, -2.0)
    shifts, factors = np.zeros(count, complex), np.ones(count, complex)
    # The gaps are linear in the factors themselves. That finds a heading however wrong it was,
    # but would rather shrink every photo than leave a gap, so only its headings are kept.
    slopes = linearised(factors, 1 / errors)
    normal = slopes.conj().T @ slopes + diags_array(np.concatenate([gps, yaw]))
    step = spsolve(normal.tocsc(), -slopes.conj().T @ (gaps(shifts, factors) / errors))
    logs = np.concatenate([shifts, 1j * np.angle(1 + step[count:])])

    priors = np.concatenate([gps, np.full(count, _SCALE_ERROR**-2), gps, yaw])
    for done in range(_ROUNDS):  # Gauss-Newton
        shifts, factors = logs[:count], np.exp(logs[count:])
        # Gaps count at the photos' own scale, or shrinking them all would pass for a better fit.
        weights = 1 / errors / np.sqrt(np.abs(factors[first] * factors[second]))
        if done > 1:  # a tie that the others contradict loses its say
            weights /= np.sqrt(1 + np.abs(gaps(shifts, factors) * weights / 2) ** 2)
        slopes, gap = linearised(factors, weights), gaps(shifts, factors) * weights
        scaling = slopes + sparse(np.outer([0, 0, -0.5, -0.5], gap))
        real = block_array([[scaling.real, -slopes.imag], [scaling.imag, slopes.real]])
        pull = real.T @ np.r_[gap.real, gap.imag] + priors * np.r_[logs.real, logs.imag]
        step = spsolve((real.T @ real + diags_array(priors)).tocsc(), -pull)
        logs = logs + step[: 2 * count] + 1j * step[2 * count :]
    return logs[:count], np.exp(logs[count:])
