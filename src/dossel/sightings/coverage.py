"""The ground that a flight examined, and the ground that was hidden from it, each counted once."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
import shapely

from dossel.arrays import Doubles
from dossel.geo.coordinates import offsets_m
from dossel.geo.flat import FlatMap, united
from dossel.sightings.records import FrameRecord, Sighting, View

VIEW_COLUMNS = 15
_LEAST_JUMP_M, _JUMP_STEPS = 500.0, 20

Seen = tuple[View, shapely.Geometry, shapely.Geometry]
"""A view, the part of it that holds data, and the part that is hidden, in its source's pixels."""


@dataclass(frozen=True, eq=False)
class Coverage:
    """Its shapes are on `flat`."""

    flat: FlatMap
    examined: shapely.Geometry
    hidden: shapely.Geometry
    """What frames show, but none of them clearly."""
    views: Doubles
    """A row for each view that has a footprint: its frame's order, its id, its bounds, and the
    nine numbers of its frame's `FlatMap.homography`."""

    @property
    def bounds(self) -> Doubles:
        return self.views[:, 2:6]

    def spots(self, sightings: Sequence[Sighting]) -> Doubles:
        """Their places on the map, or NaN: for many thousands, in a blink."""
        spots = np.full((len(sightings), 2), np.nan)
        if len(self.views) and sightings:
            orders = [sighting.frame.order for sighting in sightings]
            rows = self.views[np.searchsorted(self.views[:-1, 0], orders)]
            pixels = np.array([(*sighting.centre, 1) for sighting in sightings])
            moved = np.einsum("nij,nj->ni", rows[:, 6:].reshape(-1, 3, 3), pixels)
            spots = np.where(rows[:, :1] == np.c_[orders], moved[:, :2] / moved[:, 2:], np.nan)
        for at in np.flatnonzero(np.isnan(spots[:, 0])).tolist():
            if place := sightings[at].place:
                spots[at] = offsets_m(self.flat.origin, place.position)
        return spots

    def missed(self, area: shapely.Geometry) -> shapely.Geometry:
        """The part of an area that no frame shows."""
        return united(area - self.examined - self.hidden)

    @cached_property
    def footprints(self) -> shapely.STRtree:
        """Of the bounds of `views`."""
        return shapely.STRtree(shapely.box(*self.bounds.T))


def cover(
    flight: Sequence[FrameRecord], seen_in: Callable[[FrameRecord], list[Seen]]
) -> Coverage | None:
    """None if no frame has a position."""
    if not (positions := [at for frame in flight if (at := frame.position)]):
        return None
    flat, shown, clear, rows = FlatMap.among(positions), [], [], []
    for frame in flight:
        if not ((ground := frame.ground) and ground.located):
            continue
        if not (own := [seen for seen in seen_in(frame) if seen[0].pixels]):
            continue
        views, valid, hidden = zip(*own, strict=True)
        # Tiles are joined in pixels, where their edges meet exactly.
        whole = united(valid) if frame.mosaic else valid[0]
        shapes = flat.from_pixels(ground, [whole, *(valid if frame.mosaic else ())])
        if frame.status == "obscured" and not frame.mosaic:  # it counts as not examined
            shown.append(shapes[0])
        elif any(hidden):
            shown.append(shapes[0])
            clear.append(flat.from_pixels(ground, united(whole - united(hidden))))
        else:
            clear.append(shapes[0])
        matrix = flat.homography(ground).ravel().tolist()
        for view, shape in zip(views, shapes[-len(views) :], strict=True):
            rows += [(frame.order, view.id, *shape.bounds, *matrix)] if shape else []
    examined = united(clear)
    # Two placings of one edge differ by a hair.
    hidden_ground = united(united(shown) - examined)
    parts = shapely.get_parts(hidden_ground)
    parts = parts[shapely.area(parts) > 0.01 * shapely.length(parts)]
    return Coverage(
        flat, examined, shapely.multipolygons(parts), np.reshape(rows, (-1, VIEW_COLUMNS))
    )


def legs(flight: Sequence[FrameRecord]) -> Iterator[tuple[list[FrameRecord], Doubles]]:
    """The camera's track, broken where it jumps: each leg's frames, and their positions."""
    frames = [frame for frame in flight if frame.camera.position]
    if not frames:
        return
    positions = np.array([frame.camera.position for frame in frames])
    steps = np.hypot(*np.diff(offsets_m(tuple(positions[0]), positions), axis=0).T)
    jump = max(_LEAST_JUMP_M, _JUMP_STEPS * np.median(steps) if len(steps) else 0)
    for start, end in pairwise([0, *np.flatnonzero(steps > jump) + 1, len(frames)]):
        yield frames[start:end], positions[start:end]
