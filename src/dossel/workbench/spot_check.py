"""A random sample of the low-ranked frames, and what it says the ranking missed."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from dossel.sightings.records import Sighting

BATCH = 20
_Z = 1.96


@dataclass(frozen=True)
class Estimate:
    """Of `pool` low-ranked frames, how many show something: `likely`, and a 95% range."""

    pool: int
    checked: int
    found: int
    likely: int
    least: int
    most: int


def draw_sample(pool: Sequence[Sighting], size: int) -> Sequence[Sighting]:
    """The first `size`, or as many whole batches as were begun on an earlier day."""
    size = max(size, BATCH)
    while size < len(pool) and all(sighting.verdict for sighting in pool[: size + 1]):
        size += BATCH
    return pool[:size]


def estimate_missed(pool: int, checked: int, found: int) -> Estimate:
    """Wilson's interval for the share found, applied to the frames that were not checked."""
    if not checked:
        return Estimate(pool, 0, 0, 0, 0, pool)
    rest = pool - checked
    middle = (found + _Z**2 / 2) / (checked + _Z**2)
    reach = _Z * math.sqrt(found * (checked - found) / checked + _Z**2 / 4) / (checked + _Z**2)
    least, most = max(middle - reach, 0) * rest, min(middle + reach, 1) * rest
    likely = round(found / checked * pool)
    return Estimate(pool, checked, found, likely, found + int(least), found + math.ceil(most))
