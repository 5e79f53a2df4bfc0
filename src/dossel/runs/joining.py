"""Put together the findings of a mosaic that its tiles cut apart."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from dossel.detection.evidence import Finding
from dossel.runs.ranking import REVIEW_THRESHOLD
from dossel.runs.records import View
from dossel.runs.sameness import geometry_of

_YARD = 2.0  # in a roof's own lengths; roofs whose yards touch are one village


@dataclass(frozen=True, eq=False)
class Joined:
    """One finding of a mosaic, whole, or the roofs of one village."""

    findings: tuple[Finding, ...]
    """Best first."""
    views: tuple[View, ...]
    """The tiles that hold it, the one that scores it best first."""

    @cached_property
    def box(self) -> tuple[float, float, float, float]:
        lefts, tops, rights, bottoms = zip(*(f.box for f in self.findings), strict=True)
        return min(lefts), min(tops), max(rights), max(bottoms)


def connected(count: int, pairs: Iterable[tuple[int, int]]) -> list[list[int]]:
    """The groups that `pairs` make of 0..count-1, each in order."""
    parent = list(range(count))

    def root(at: int) -> int:
        while parent[at] != at:
            parent[at] = parent[parent[at]]
            at = parent[at]
        return at

    for first, second in pairs:
        parent[root(first)] = root(second)
    groups: dict[int, list[int]] = {}
    for at in range(count):
        groups.setdefault(root(at), []).append(at)
    return list(groups.values())


def things_in(tiles: Sequence[View]) -> list[Joined]:
    things, roofs = list[Joined](), list[Joined]()
    for thing in _join_tiles(tiles):
        [finding] = thing.findings
        is_roof = finding.kind == "roof" and finding.score >= REVIEW_THRESHOLD
        (roofs if is_roof else things).append(thing)
    return things + (_villages(roofs) if len(roofs) > 1 else roofs)


def _villages(roofs: list[Joined]) -> list[Joined]:
    import shapely

    roofs.sort(key=lambda roof: -roof.findings[0].score)
    yards = [shapely.Point(f.centre).buffer(_YARD * f.length, 2) for r in roofs for f in r.findings]
    pairs = shapely.STRtree(yards).query(yards, "intersects").T.tolist()
    return [
        Joined(
            tuple(roofs[at].findings[0] for at in group),
            tuple(dict.fromkeys(view for at in group for view in roofs[at].views)),
        )
        for group in connected(len(roofs), pairs)
    ]


def _join_tiles(views: Sequence[View]) -> list[Joined]:
    """Tiles are examined with a margin, so the parts of one thing overlap where they meet."""
    things: list[Joined] = []
    cut: list[tuple[Finding, View]] = []
    for view in views:
        for finding in view.findings:
            (left, top, right, bottom), tile = finding.box, view.box
            inside = tile[0] < left and tile[1] < top and right < tile[2] and bottom < tile[3]
            if inside or len(views) == 1:
                things.append(Joined((finding,), (view,)))
            else:
                cut.append((finding, view))
    if not cut:
        return things
    import shapely

    shapes = [geometry_of(finding) for finding, _ in cut]
    touching = shapely.STRtree(shapes).query(shapes, "intersects").T.tolist()
    pairs = (
        (a, b)
        for a, b in touching
        if cut[a][1] is not cut[b][1] and cut[a][0].class_name == cut[b][0].class_name
    )
    return things + [_whole([cut[at] for at in group]) for group in connected(len(cut), pairs)]


def _whole(parts: list[tuple[Finding, View]]) -> Joined:
    import shapely

    parts.sort(key=lambda part: (-part[0].score, -part[0].area))
    best, views = parts[0][0], tuple(dict.fromkeys(view for _, view in parts))
    if len(parts) == 1:
        return Joined((best,), views)
    shapes = [geometry_of(finding) for finding, _ in parts]
    # Each part counts for its share in its own tile, so that no margin is counted twice.
    cores = [shapely.box(*view.box) for _, view in parts]
    shares = shapely.area(shapely.intersection(shapes, cores)) / shapely.area(shapes)
    area = float(np.dot(shares, [finding.area for finding, _ in parts]))
    union = max(shapely.get_parts(shapely.union_all(shapes)), key=lambda part: part.area)
    if best.shape == "line":
        length = float(np.dot(shares, [finding.length for finding, _ in parts]))
        width = area / length
    else:
        sides = np.diff(shapely.get_coordinates(union.oriented_envelope)[:3], axis=0)
        width, length = sorted(np.hypot(*sides.T).tolist())
    outline = tuple(union.simplify(1).exterior.coords)[:-1]
    finding = replace(best, outline=outline, box=union.bounds, area=area)
    return Joined((replace(finding, length=length, width=width),), views)
