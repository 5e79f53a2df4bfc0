"""What is new since an earlier flight: which pictures to compare, and what the answers come to."""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

import numpy as np
import shapely

from dossel.geo.coordinates import LatLon, offsets_m
from dossel.geo.ground import Ground
from dossel.sightings.comparison import Compared
from dossel.sightings.extent import COUNTED
from dossel.sightings.records import Box, Observation, Past, Verdict, View
from dossel.sightings.registration import border_of

_LAYERS = 3  # how many times over the ground is offered, in case a picture is cloudy or blank
_CANDIDATES = 200
_NEAR_M = 15.0
_JUDGED_SHARE = 0.5
_SCRAP_M = 7.0  # a radius
_BEYOND_M = (
    25.0  # how far past the earlier flight's edge a verdict reaches: two GPS errors, and more
)


class Footprints:
    """Where an earlier run's frames and tiles lie."""

    def __init__(self, views: Sequence[View]) -> None:
        located = [(v, g) for v in views if (g := v.frame.ground) and g.located and v.pixels]
        self._origin: LatLon = (located[0][1].position if located else None) or (0, 0)
        shapes = np.array([self._shape(ground, view.box) for view, ground in located], object)
        kept = np.flatnonzero(~shapely.is_empty(shapes))
        self.views, self._tree = [located[at][0] for at in kept], shapely.STRtree(shapes[kept])

    def distance_m(self, position: LatLon) -> float:
        point = shapely.Point(offsets_m(self._origin, position))
        return float(self._tree.query_nearest(point, return_distance=True)[1][0])

    def under(self, ground: Ground, box: Box) -> list[View]:
        """Few enough views to match one by one that cover this ground, the fullest first."""
        wanted = self._shape(ground, box).buffer(_NEAR_M, join_style="mitre")
        near = self._tree.query(wanted, "intersects")
        parts = shapely.intersection(self._tree.geometries[near], wanted)
        left = np.argsort(-shapely.area(parts), kind="stable")[:_CANDIDATES].tolist()
        chosen: list[int] = []
        for _ in range(_LAYERS):
            covered = shapely.Polygon()
            for at in [*left]:
                if (parts[at] - covered).area > 0.05 * parts[at].area:
                    chosen.append(at)
                    left.remove(at)
                    covered |= parts[at]
        return [self.views[near[at]] for at in chosen]

    def _shape(self, ground: Ground, box: Box) -> shapely.Geometry:
        points = offsets_m(self._origin, ground.positions(border_of(ground, box)))
        return shapely.Polygon(None if np.isnan(points).any() else points).buffer(0)


def pasts_of(
    observations: Sequence[Observation], compared: Mapping[int, Sequence[Compared]]
) -> dict[int, Past]:
    """For one sighting's observations, by id, from their answers in each sheet."""
    pasts, votes = {}, defaultdict[int, Counter[str]](Counter)
    is_old = any(one.old for seen in observations for one in compared.get(seen.id, ()))
    for seen in observations:
        answers = compared.get(seen.id, ())
        added = shapely.union_all([answer.added for answer in answers])
        old, unseen = (sum(getattr(one, part) for one in answers) for part in ("old", "unseen"))
        # A scrap of an old road or field, cut off by a photo's edge, is no growth.
        is_scrap = (
            is_old
            and seen.finding.kind not in COUNTED
            and shapely.minimum_bounding_radius(added) * _metres(seen) < _SCRAP_M
        )
        if added.area and not is_scrap:
            pasts[seen.id] = Past("grown" if old else "new", added)
        else:
            pasts[seen.id] = Past("known" if old + added.area > unseen else "unseen")
        votes[seen.thing][pasts[seen.id].change] += 1
    for seen in observations:
        if seen.finding.kind in COUNTED:  # most of the photos of a house decide for all
            vote = votes[seen.thing]
            if vote["new"] > vote["known"] + vote["grown"]:
                pasts[seen.id] = Past("new", seen.finding.outline)
            elif vote["known"] and vote["known"] >= vote["new"] + vote["grown"]:
                pasts[seen.id] = Past("known")
    return pasts


def carried(
    observations: Sequence[Observation],
    pasts: Mapping[int, Past],
    compared: Mapping[int, Sequence[Compared]],
    verdicts: Mapping[int, Verdict | None],
) -> Verdict | None:
    """The earlier verdict of a known sighting, unless it would cover what nobody has judged.

    `verdicts` are by the earlier run's sightings.
    """
    shares = Counter[int]()
    for seen in observations:
        answers, earlier = compared.get(seen.id, ()), Counter[int]()
        for answer in answers:
            earlier.update(answer.earlier)
        area = seen.finding.area
        if seen.finding.kind in COUNTED:
            if pasts[seen.id].change == "unseen":
                return None
            shares.update({at: area for at, _ in earlier.most_common(1)})
        else:
            shares.update({at: part for at, part in earlier.items() if part > 0.1 * area})
            beyond = area - sum(answer.old for answer in answers)
            if beyond > seen.finding.width * _BEYOND_M / _metres(seen):
                return None
    whole = sum(seen.finding.area for seen in observations)
    said = [verdicts.get(at) for at, _ in shares.most_common()]
    if shares.total() < _JUDGED_SHARE * whole:
        return None
    return said[0] if len({verdict and verdict.confirmed for verdict in said}) == 1 else None


def _metres(seen: Observation) -> float:
    ground = seen.frame.ground
    return (ground and ground.resolution_at(*seen.finding.centre)) or math.inf
