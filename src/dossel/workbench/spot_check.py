"""A random sample of the low-ranked frames, and what it says the ranking missed."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import shapely

from dossel.sightings.records import Sighting
from dossel.store.run import Run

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


def spot_check(run: Run, size: int) -> tuple[Sequence[Sighting], Estimate]:
    """The first `size` of the run's fixed sample, or as many batches as were begun before."""

    def is_checked(sighting: Sighting) -> bool:
        return bool(sighting.verdict) or is_marked(run, sighting)

    drawn, pool = run.sample(0, max(size, BATCH))
    while (batch := run.sample(len(drawn), len(drawn) + BATCH)[0]) and any(map(is_checked, batch)):
        if not all(map(is_checked, drawn[-BATCH:])):
            break
        drawn += batch
    found = sum(sighting.confirmed or is_marked(run, sighting) for sighting in drawn)
    return drawn, estimate_missed(pool, sum(map(is_checked, drawn)), found)


def is_marked(run: Run, sighting: Sighting) -> bool:
    """Whether a reviewer has marked a missed thing in this frame or tile."""
    marks = (seen for seen in run.observations(sighting.frame) if seen.origin == "marked")
    return any(
        shapely.intersects_xy(shapely.box(*sighting.window), *m.finding.centre) for m in marks
    )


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
