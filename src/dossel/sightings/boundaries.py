"""The user's own outlines: named areas, and lawful roads and settlements."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import groupby

import numpy as np
import shapely

from dossel.geo.antimeridian import cut_at_antimeridian
from dossel.geo.flat import FlatMap, polygonal, united
from dossel.labels.outlines import Named
from dossel.sightings.extent import COUNTED
from dossel.sightings.records import Observation, Sighting

_LEAST_SLACK_M, _MOST_SLACK_M = 5.0, 20.0
_HALF_WIDTH_M = 5.0  # of a road that is given as a line, or a building as a point
_STRAY_SHARE, _STRAY_M2 = 0.1, 100.0


class Boundaries:
    """Read when first needed, since a country's protected areas take a while."""

    def __init__(self, read: Callable[[], Sequence[Named]]) -> None:
        self._read = read

    @cached_property
    def areas(self) -> list[Named]:
        """One for each name, in longitude and latitude."""
        parts = defaultdict(list)
        for name, shape in self._read():
            parts[name].append(shape)
        return [Named(name, united(shapes)) for name, shapes in parts.items()]

    def names_of(self, sighting: Sighting) -> list[str]:
        """Of the areas that its outline or its point touches."""
        if not (self.areas and (place := sighting.place)):
            return []
        shapes = [shapely.Point(place.longitude, place.latitude)]
        shapes += [cut_at_antimeridian(outline)] if (outline := sighting.outline) else []
        near = np.unique(self._tree.query(shapes)[1]).tolist()
        return [self.areas[at].name for at in near if self.areas[at].shape.intersects(shapes).any()]

    def on(self, flat: FlatMap) -> list[Named]:
        return [Named(name, united(polygonal(flat.from_degrees(s)))) for name, s in self.areas]

    @cached_property
    def _tree(self) -> shapely.STRtree:
        shapes = [area.shape for area in self.areas]
        shapely.prepare(shapes)
        return shapely.STRtree(shapes)


def lawful(
    observations: Iterable[Observation], known: Sequence[Named], flat: FlatMap
) -> Iterator[int]:
    """The ids of those that lie inside the known outlines, give or take their position's error.

    A line accounts only for a road, and a point only for a building or a boat: a hut beside the
    highway is not the highway.
    """
    parts = shapely.get_parts([outline.shape for outline in known])
    tree = shapely.STRtree(polygonal(flat.from_degrees(parts)))
    dimensions = shapely.get_dimensions(tree.geometries)
    for ground, group in groupby(observations, lambda seen: seen.frame.ground):
        if not (ground and ground.located):
            continue
        own = list(group)
        shapes = flat.from_pixels(ground, [seen.finding.outline for seen in own])
        errors = np.nan_to_num(ground.uncertainties([seen.finding.centre for seen in own]))
        for seen, shape, error in zip(own, shapes, errors.tolist(), strict=True):
            slack, kind = min(max(error, _LEAST_SLACK_M), _MOST_SLACK_M), seen.finding.kind
            near = tree.query(shape, "dwithin", reach := slack + _HALF_WIDTH_M)
            fits = np.array([kind in COUNTED, kind == "road", True])[dimensions[near]]
            if len(near := near[fits]):
                around = shapely.buffer(shape.envelope, 2 * reach, join_style="mitre")
                pieces = shapely.intersection(tree.geometries[near], around)
                widened = shapely.buffer(pieces, np.where(dimensions[near] == 2, slack, reach))
                if (shape - united(widened)).area <= min(_STRAY_SHARE * shape.area, _STRAY_M2):
                    yield seen.id
