"""Check a position against the photo's own tags, and against the rest of its flight."""

import math
from collections.abc import Sequence
from datetime import datetime

from dossel.geo.camera import Camera
from dossel.geo.coordinates import LatLon, distance_m

AGREEMENT_M = 300.0
"""Past their stated accuracy. A camera's fix lags, and a light aircraft flies 60 m a second."""
_FASTEST = 350.0
"""Metres a second: no aircraft that takes photos is faster."""


def written(position: LatLon | None) -> str:
    return "{:.5f}, {:.5f}".format(*position) if position else "nowhere"


def gap_m(one: Camera, other: Camera) -> float:
    """0 unless both have a position."""
    return distance_m(one.position, other.position) if one.position and other.position else 0


def disagree(one: Camera, other: Camera) -> bool:
    return gap_m(one, other) > AGREEMENT_M + 2 * ((one.accuracy_m or 0) + (other.accuracy_m or 0))


def neighbours(at: int, count: int) -> Sequence[int]:
    """The two places in a list that are nearest to `at`, if it has two."""
    start = min(max(at - 1, 0), count - 3)
    return [near for near in range(start, start + 3) if near != at] if count > 2 else []


def strays(camera: Camera, around: Sequence[Camera], untimed_m: float = math.inf) -> bool:
    """Whether its two neighbours agree, and it lies where it cannot have flown from them.

    With no times, that is past `untimed_m`, or at their place in another hemisphere.
    """
    if not (camera.position and len(around) == 2 and all(near.position for near in around)):
        return False
    far = min(gap_m(camera, near) for near in around)
    if far < 10_000 or far < 20 * gap_m(*around):
        return False
    if camera.time and around[0].time and around[1].time:
        lapse = max(
            abs(clock_seconds(camera.time) - clock_seconds(str(near.time))) for near in around
        )
        return far > 10_000 + _FASTEST * lapse
    here, there = (Camera(abs(c.latitude or 0), abs(c.longitude or 0)) for c in (camera, around[0]))
    return far > untimed_m or gap_m(here, there) < far / 20


def clock_seconds(time: str) -> float:
    """What the clock showed, in any zone, as seconds since 1970."""
    return (
        datetime.fromisoformat(time).replace(tzinfo=None) - datetime(1970, 1, 1)
    ).total_seconds()
