"""Decide whether two photos show one thing: by where it is, or else by their content.

Following each other is not enough. A wrong merge hides a finding; a missed one costs a glance.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from typing import Any

import numpy as np

from dossel.detection.evidence import Finding
from dossel.geo.coordinates import LatLon, distance_m, offset_m
from dossel.runs.database import Database
from dossel.runs.overlap import alignment
from dossel.runs.packing import unpack_grey
from dossel.runs.ranking import REVIEW_THRESHOLD
from dossel.runs.records import View

# Each is a share of the frame's longer side.
_VILLAGE_GAP = 0.12  # findings this close belong together
_IMAGE_SLACK = 0.03
_GROUND_SLACK = 0.15
_HOVER_M = 30.0  # cameras farther apart than this cannot have taken the same picture
_FARTHEST_M = 3000.0


@dataclass(frozen=True)
class _Subject:
    """A frame's best finding with those around it, or the frame itself if its look ranks it."""

    shape: Any
    lead: Any
    is_object: bool
    """Whether the best is a roof or a boat, and not a stretch of ground."""
    holds: frozenset[bool]


def geometry_of(finding: Finding) -> Any:
    import shapely

    # An outline one pixel wide has no inside, and one that touches itself is not a valid polygon.
    ring = [*finding.outline, *finding.outline[:1] * 3] or [finding.centre] * 4
    return shapely.union(shapely.Polygon(ring).buffer(0), shapely.LineString(ring).buffer(0.5, 1))


class Sameness:
    """Finds the pairs among a run's views, and remembers them from one verdict to the next."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._origin: LatLon | None = None
        self._aligned: dict[tuple[View, View], bool] = {}
        self._grounded: dict[View, tuple[_Subject, float] | None] = {}

    def pairs(self, views: Sequence[View]) -> Iterator[tuple[int, int]]:
        """Indexes of those that show one thing. `views` are in the flight's order."""
        for view in views:
            if view not in self._grounded:
                self._grounded[view] = self._on_ground(view)
        located = {at: found for at, view in enumerate(views) if (found := self._grounded[view])}
        if len(located) > 1:
            yield from _near_on_ground(located)
        for at, pair in enumerate(pairwise(views)):
            follows = pair[1].frame.order - pair[0].frame.order <= 2
            if follows and not (at in located and at + 1 in located):
                if pair not in self._aligned:
                    self._aligned[pair] = self._match_content(*pair)
                if self._aligned[pair]:
                    yield at, at + 1

    def _on_ground(self, view: View) -> tuple[_Subject, float] | None:
        """Its subject in metres from the flight's first place, and how far off that may be."""
        ground = view.frame.ground
        middle = ground.locate(view.box[2] / 2, view.box[3] / 2) if ground else None
        if not (ground and ground.resolution and middle and middle.located):
            return None
        origin = self._origin = self._origin or middle.position

        def metres(points: Any) -> Any:
            return np.array([offset_m(origin, at) for at in ground.outline(points.tolist()) or ()])

        subject = _subject(view)
        place = ground.locate(*subject.lead.centroid.coords[0]) or middle
        widest = _GROUND_SLACK * max(ground.shape) * ground.resolution
        return _moved(subject, metres), min(place.uncertainty_m or widest, widest)

    def _match_content(self, first: View, second: View) -> bool:
        query = "SELECT thumbnail FROM maps WHERE view = ?"
        found = [
            row[0] for view in (first, second) for row in self._database.rows(query, [view.id])
        ]
        if len(found) < 2 or first.box != second.box:
            return False
        small = unpack_grey(found[0])
        matrix = alignment(small, unpack_grey(found[1]))
        if matrix is None:
            return False
        if (here := first.frame.position) and (there := second.frame.position):
            shifted = np.abs(matrix[:, 2]).max() > 2
            if distance_m(here, there) > (_FARTHEST_M if shifted else _HOVER_M):
                return False
        scale = max(first.box) / max(small.shape)
        ours = _subject(first)
        theirs = _moved(_subject(second), lambda at: at @ matrix[:, :2].T + scale * matrix[:, 2])
        slack = _IMAGE_SLACK * max(first.box)
        return bool(ours.shape.dwithin(theirs.shape, slack)) and _alike(ours, theirs, slack)


def _near_on_ground(located: dict[int, tuple[_Subject, float]]) -> Iterator[tuple[int, int]]:
    import shapely

    indexes = list(located)
    tree = shapely.STRtree([subject.shape for subject, _ in located.values()])
    group = {at: {at} for at in indexes}
    for at, (subject, slack) in located.items():
        # Boxes first, and no test within a group: a drone that hovers makes every pair a candidate.
        box = np.add(subject.shape.bounds, (-slack, -slack, slack, slack))
        for near in tree.query(shapely.box(*box)).tolist():
            other = indexes[near]
            if group[other] is group[at]:
                continue
            theirs = located[other][0]
            if subject.shape.dwithin(theirs.shape, slack) and _alike(subject, theirs, slack):
                small, large = sorted((group[at], group[other]), key=len)
                large |= small
                group.update(dict.fromkeys(small, large))
                yield at, other


def _subject(view: View) -> _Subject:
    import shapely

    findings = view.findings
    if not findings or findings[0].score < min(REVIEW_THRESHOLD, view.evidence.score) / 2:
        middle = shapely.box(*view.box).buffer(-0.15 * min(view.box[2:]))
        return _Subject(middle, middle, False, frozenset([False]))
    shape = cache(geometry_of)
    members = [findings[0]]
    others = [finding for finding in findings[1:] if finding.score >= findings[0].score / 2]
    gap = _VILLAGE_GAP * max(view.box)
    for member in members:  # it grows as its neighbours join
        near = [other for other in others if shape(member).dwithin(shape(other), gap)]
        members += near
        others = [other for other in others if other not in near]
    objects = [member.kind in ("roof", "boat") for member in members]
    whole = shapely.GeometryCollection([shape(member) for member in members])
    return _Subject(whole, shape(members[0]), objects[0], frozenset(objects))


def _moved(subject: _Subject, move: Any) -> _Subject:
    import shapely

    shape, lead = (shapely.transform(part, move) for part in (subject.shape, subject.lead))
    return _Subject(shape, lead, subject.is_object, subject.holds)


def _alike(first: _Subject, second: _Subject, slack: float) -> bool:
    """A house beside a road is not the road, unless both frames show both."""
    if first.is_object in second.holds and second.is_object in first.holds:
        return True
    return bool(first.lead.hausdorff_distance(second.lead) <= 2 * slack)
