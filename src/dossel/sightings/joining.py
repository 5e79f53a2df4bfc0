"""Decide which findings show one thing, and which things are one sighting.

A wrong join hides a thing behind another's verdict, and a missed one costs a glance. So kinds
never mix, and whatever joins is measured from one member, never from link to link.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import groupby
from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray

from dossel.sightings.extent import COUNTED, EARTH, laid_out
from dossel.sightings.records import Observation

# In metres: the gap that still joins two things, and how far from its middle one a group reaches.
_GROUPING = {"building": (30.0, 50.0), "road": (30.0, 1000.0)}
_PATCHES = 15.0, 400.0
_LEAST_SLACK_M, _MOST_SLACK_M = 4.0, 20.0
_UNCERTAINTIES = 2.5  # two frames' errors add up, and one pair in twenty is this far out
_SAME_SHARE = 0.8
_PLANES_APART_M = 1e7

Indexes = NDArray[np.intp]
Group = list[Observation]


def join(observations: Sequence[Observation], held: Mapping[int, int]) -> list[Group]:
    """Group observations that are in the flight's order, and number their things.

    `held` gives the sighting of those that a person has settled, by their id. Such a sighting
    gains new views of what it holds, and nothing else: no verdict covers a new neighbour.
    """
    if not observations:
        return []
    shapes, slacks = _side_by_side(observations)
    kinds = np.array([seen.finding.kind for seen in observations])
    groups: dict[int, Group] = defaultdict(list)
    for kind in np.unique(kinds).tolist():
        members = np.flatnonzero(kinds == kind)
        own, outlines = [observations[at] for at in members.tolist()], shapes[members]
        things = _things(own, outlines, slacks[members], held)
        free = [seed for seed in things if own[seed].notable and own[seed].id not in held]
        leaders = {seed: seed for seed in things}
        if kind != "boat" and len(free) > 1:
            wholes = [_whole_shape(own, outlines, things[seed]) for seed in free]
            for group in _near(np.array(wholes, object), *_GROUPING.get(kind, _PATCHES)):
                leaders |= {free[at]: free[group[0]] for at in group}
        for seed, thing in things.items():
            lead = own[leaders[seed]]
            for at in thing:
                home = held.get(own[at].id) or held.get(lead.id) or -lead.id
                groups[home].append(own[at]._replace(thing=own[seed].id))
    return list(groups.values())


def whole_findings(parts: Sequence[Observation]) -> Iterator[Group]:
    """Each finding of a mosaic that tiles cut apart: its largest part, made whole, and the rest."""
    outlines = [part.finding.outline for part in parts]
    first, second = shapely.STRtree(outlines).query(outlines, "dwithin", 0.5)
    sides = np.array([(part.finding.kind, part.notable) for part in parts], str)
    views = np.array([part.view for part in parts])
    cut = (sides[first] == sides[second]).all(1) & (views[first] != views[second])
    for group in components(len(parts), first[cut], second[cut]):
        if len(group) > 1:
            best, *rest = sorted((parts[at] for at in group), key=_weight, reverse=True)
            pieces = [(seen.finding.outline, seen.finding.line) for seen in (best, *rest)]
            outline, line = shapely.union_all(pieces, axis=0)
            score = max(seen.finding.score for seen in (best, *rest))
            line = None if line.is_empty else shapely.line_merge(line)
            finding = replace(best.finding, outline=outline, line=line, score=score)
            yield [best._replace(finding=finding), *rest]


def _weight(seen: Observation) -> tuple[float, ...]:
    return seen.finding.area, *seen.finding.centre


def _side_by_side(observations: Sequence[Observation]) -> tuple[Any, NDArray[np.float64]]:
    """Outlines in metres, with each plane far from the others, and how far off each may be."""
    origin = next((at for seen in observations if (at := seen.frame.position)), None)
    shapes, slacks = [], []
    for frame, group in groupby(observations, lambda seen: seen.frame):
        findings = [seen.finding for seen in group]
        own, planes = laid_out(frame, [finding.outline for finding in findings], origin)
        slack = np.full(len(own), _LEAST_SLACK_M * 2)
        if frame.ground and (planes == EARTH).any():
            errors = frame.ground.uncertainties([finding.centre for finding in findings])
            slack = np.clip(_UNCERTAINTIES * np.nan_to_num(errors), _LEAST_SLACK_M, _MOST_SLACK_M)
        if (apart := planes != EARTH).any():
            shift = (planes[apart][0] + 10) * _PLANES_APART_M, 0
            own[apart] = shapely.transform(own[apart], lambda points: points + shift)  # noqa: B023
        shapes.append(own)
        slacks.append(slack)
    return np.concatenate(shapes), np.concatenate(slacks)


def _things(
    own: Sequence[Observation], shapes: Any, slacks: Any, held: Mapping[int, int]
) -> dict[int, list[int]]:
    """The indexes of each thing's observations, by that of the one that the others fit."""
    counted = own[0].finding.kind in COUNTED
    frames = np.array([seen.frame.id for seen in own])
    scores = np.array([seen.finding.score for seen in own])
    homes = np.array([held.get(seen.id, 0) for seen in own])
    fresh = np.array([seen.sighting is None for seen in own])
    weak = np.array([not seen.notable for seen in own])
    order = np.lexsort((-scores if counted else -shapely.area(shapes), weak, homes == 0))
    tree, middles = shapely.STRtree(shapes), shapely.get_coordinates(shapely.centroid(shapes))
    reaches = shapely.box(*(shapely.bounds(shapes) + np.outer(slacks, (-1, -1, 1, 1))).T)
    left, things = np.ones(len(own), bool), {}
    for seed in order.tolist():
        if not left[seed]:
            continue
        near = tree.query(reaches[seed])
        near = near[left[near] & (frames[near] != frames[seed])]
        if len(near):
            free = (homes[near] == 0) & (fresh[near] | (homes[seed] == 0))
            near = np.sort(near[free | (homes[near] == homes[seed])])
            near = near[shapely.dwithin(shapes[near], shapes[seed], slacks[seed])]
        if len(near) and counted:  # a frame shows each house once
            apart = np.hypot(*(middles[near] - middles[seed]).T)
            close = (apart <= slacks[seed]) | shapely.intersects(shapes[near], shapes[seed])
            near = near[close][np.argsort(apart[close], kind="stable")]
            near = near[np.unique(frames[near], return_index=True)[1]]
        elif len(near):
            around = shapely.buffer(shapely.simplify(shapes[seed], 1), slacks[seed], quad_segs=2)
            inside = shapely.intersection(shapely.make_valid(shapes[near]), around)
            near = near[shapely.area(inside) >= _SAME_SHARE * shapely.area(shapes[near])]
        things[seed] = [seed, *near.tolist()]
        left[things[seed]] = False
    return things


def _whole_shape(own: Sequence[Observation], shapes: Any, thing: list[int]) -> Any:
    if len(thing) == 1 or own[0].finding.kind in COUNTED:
        return shapes[thing[0]]
    return shapely.union_all(shapely.make_valid(shapes[[at for at in thing if own[at].notable]]))


def _near(shapes: Any, gap: float, reach: float) -> Iterator[Indexes]:
    """Groups of shapes with no wider gaps, and whose middles are all within `reach` of one's."""
    links = shapely.STRtree(shapes).query(shapes, "dwithin", gap)
    middles = shapely.centroid(shapes)
    for group in components(len(shapes), *links):
        if len(group) == 1:
            continue
        around = _neighbours(middles[group], reach)
        left = np.ones(len(group), bool)
        # From one end to the other, which leaves no stragglers between two groups.
        x, y = shapely.get_coordinates(middles[group]).T
        for first in np.argsort(x if np.ptp(x) > np.ptp(y) else y, kind="stable").tolist():
            if left[first]:
                choices = (around[at][left[around[at]]] for at in around[first] if left[at])
                left[taken := max(choices, key=len)] = False
                yield group[taken]


def _neighbours(points: Any, reach: float) -> list[Indexes]:
    first, second = shapely.STRtree(points).query(points, "dwithin", reach)
    return np.split(second, np.flatnonzero(np.diff(first)) + 1)


def components(count: int, first: Indexes, second: Indexes) -> list[Indexes]:
    """The connected groups that these pairs make of 0 to `count` - 1. Empty if there is no link."""
    if (first == second).all():
        return []
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    links = coo_array((np.ones(len(first), bool), (first, second)), shape=(count, count))
    labels = connected_components(links, directed=False)[1]
    order = np.argsort(labels, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(labels[order])) + 1)
