"""How much was examined and found, by area, with each piece of ground counted once."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import shapely

from dossel.geo.flat import FlatMap, polygonal, united
from dossel.sightings.boundaries import Boundaries
from dossel.sightings.coverage import Coverage
from dossel.sightings.extent import COUNTED
from dossel.sightings.records import Sighting

CLEARED = ("clearing", "mining")
_SAME_ROAD_M = 8.0  # between two photos' placings of one road
_HECTARE = 10_000


@dataclass(frozen=True)
class Found:
    cleared_ha: float
    road_km: float
    buildings: int
    boats: int
    unsized: int = 0
    """Clearings and roads that are in neither sum, since their size in metres is not known."""


@dataclass(frozen=True)
class Totals:
    name: str | None
    """Of its area. None for the whole flight."""
    examined_ha: float
    hidden_ha: float
    missed_ha: float | None
    """Of its area, in no frame."""
    found: dict[str, Found]
    """By "confirmed" and "to_review"; and, if any of those are, by "new" and "known"."""


def totals(
    coverage: Coverage | None, boundaries: Boundaries, sightings: Sequence[Sighting]
) -> list[Totals]:
    """For the whole flight, and then for each area. What was dismissed counts for nothing."""
    flat = coverage.flat if coverage else FlatMap((0, 0))
    confirmed = [sighting for sighting in sightings if sighting.confirmed]
    waiting = [sighting for sighting in sightings if sighting.to_review]
    settled = _Things(flat, confirmed)
    groups = {"confirmed": settled, "to_review": _Things(flat, waiting, besides=settled)}
    for state, changes in (("new", ("new", "grown")), ("known", ("known",))):
        if own := [sighting for sighting in confirmed + waiting if sighting.change in changes]:
            groups[state] = _Things(flat, own, added=state == "new")
    whole = {state: things.everywhere() for state, things in groups.items()}
    if coverage is None:
        return [Totals(None, 0, 0, None, whole)]
    examined, hidden = (flat.area(s) / _HECTARE for s in (coverage.examined, coverage.hidden))
    rows = [Totals(None, examined, hidden, None, whole)]
    for name, area in boundaries.on(flat):
        examined, hidden, size = (
            flat.area(area & shape) / _HECTARE
            for shape in (coverage.examined, coverage.hidden, area.envelope)
        )
        found = {state: things.within(name, area) for state, things in groups.items()}
        rows.append(Totals(name, examined, hidden, max(size - examined - hidden, 0), found))
    return rows


class _Things:
    """Some sightings on the flat map, less the ground of those `besides`."""

    def __init__(
        self,
        flat: FlatMap,
        sightings: Sequence[Sighting],
        besides: _Things | None = None,
        added: bool = False,
    ) -> None:
        self._flat, self._counted = flat, list[tuple[Sighting, int]]()
        self._loose_m2 = self._loose_m = 0.0
        self._unsized, outlines, lines = 0, [], []
        for sighting in sightings:
            if (kind := sighting.label) not in (*COUNTED, *CLEARED, "road"):
                continue
            size = sighting.added if added else sighting.size
            if kind in COUNTED:
                self._counted.append((sighting, size.count if size else 1))
                continue
            outline = sighting.added_outline if added else sighting.outline
            if outline and kind in CLEARED:
                outlines.append(flat.from_degrees(outline))
            elif outline:
                line = flat.from_degrees(sighting.line) or _axis(flat.from_degrees(outline))
                lines.append(line & flat.from_degrees(outline).buffer(1) if added else line)
            elif size and size.in_metres:  # it has a scale, but no place
                self._loose_m2 += size.area * (kind in CLEARED)
                self._loose_m += size.length * (kind == "road")
            else:
                self._unsized += 1
        self._cleared = united(polygonal(outlines))
        self._lines: list[shapely.Geometry] = lines
        if besides:
            self._cleared -= besides._cleared
        self._roads = _each_once(lines, besides._lines if besides else [])

    def everywhere(self) -> Found:
        cleared = self._flat.area(self._cleared) + self._loose_m2
        road = self._flat.length(self._roads) + self._loose_m
        return replace(self._found(cleared, road, lambda _: True), unsized=self._unsized)

    def within(self, name: str, area: shapely.Geometry) -> Found:
        """Hectares and kilometres are cut at its boundary. Buildings go with their sighting."""
        cleared, road = self._flat.area(self._cleared & area), self._flat.length(self._roads & area)
        return self._found(cleared, road, lambda sighting: name in sighting.areas)

    def _found(self, cleared: float, road: float, is_in: Callable[[Sighting], bool]) -> Found:
        buildings, boats = (
            sum(count for one, count in self._counted if one.label == kind and is_in(one))
            for kind in COUNTED
        )
        return Found(cleared / _HECTARE, road / 1000, buildings, boats)


def _axis(outline: shapely.Geometry) -> shapely.Geometry:
    """Stands for the centre line of what a reviewer called a road, and the survey did not."""
    corners = shapely.get_coordinates(outline.oriented_envelope)[:4]
    middles = (corners + np.roll(corners, 1, axis=0)) / 2
    return max(shapely.linestrings([middles[::2], middles[1::2]]), key=shapely.length)


def _each_once(
    lines: Sequence[shapely.Geometry], counted: Sequence[shapely.Geometry]
) -> shapely.Geometry:
    """The lines, without the stretches that run along one before them or one already counted."""
    tree, kept = shapely.STRtree([*counted, *lines]), []
    for at, line in enumerate(lines, start=len(counted)):
        near = tree.query(line, "dwithin", _SAME_ROAD_M)
        beside = shapely.buffer(tree.geometries[near[near < at]], _SAME_ROAD_M, cap_style="flat")
        kept.append(line - united(beside))
    parts = shapely.get_parts(kept)
    return shapely.multilinestrings(parts[shapely.length(parts) > 0])
