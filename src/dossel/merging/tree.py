"""Merge an image's pixels down to one region, and cut that sequence at any count."""

from dataclasses import dataclass

import numpy as np

from dossel.arrays import Bytes, Doubles, Floats, Ints
from dossel.errors import InputError
from dossel.kernels import kernel
from dossel.merging import steps

EXACT_REGIONS = 16_384
"""By default, merges are taken in bulk until this many regions are left."""
_BULK_SHARE = 0.5


@dataclass(frozen=True, eq=False)
class Hierarchy:
    """A region is named by its first pixel in row order. Both arrays have the image's shape."""

    parents: Ints
    """The region that absorbed the one named by each pixel."""
    ranks: Ints
    """The lowest count of regions at which each pixel still names one."""

    def cut(self, k: int) -> Ints:
        """Exactly `k` 4-connected regions, numbered 1..k in row order."""
        if not 1 <= k <= self.ranks.size:
            raise InputError(f"k must be from 1 to the image's {self.ranks.size} pixels, not {k}.")
        return _cut(self.parents.ravel(), self.ranks.ravel(), k).reshape(self.ranks.shape)

    def top(self, k: int) -> Hierarchy:
        """The last merges alone: a hierarchy with one entry for each region of `cut(k)`."""
        naming = self.ranks <= k
        return Hierarchy(self.cut(k).ravel()[self.parents[naming]] - 1, self.ranks[naming])


def merge_pixels(
    channels: Floats | Bytes,
    kind: int = steps.EUCLIDEAN,
    terms: Doubles | None = None,
    exact_from: int = EXACT_REGIONS,
) -> Hierarchy:
    """The Mumford-Shah hierarchy of (height, width, up to 4) channels under one of `steps`' kinds.

    Above `exact_from` regions, each round merges many of the cheapest pairs at once. That reads
    memory in order and needs no queue, so its time is in proportion to the pixels.
    """
    terms = np.zeros(0) if terms is None else terms
    regions, edges = steps.pixel_graph(np.ascontiguousarray(channels, np.float32), kind)
    names = np.arange(len(regions), dtype=np.int32)
    parents, ranks = np.zeros_like(names), np.ones_like(names)
    while len(regions) > exact_from:
        costs, lowest = steps.price(regions, edges, kind, terms)
        sample = np.sort(lowest[:: len(lowest) // 1024 | 1])
        limit = sample[int(_BULK_SHARE * len(sample))]
        merges = np.empty((len(regions) - exact_from, 2), np.int32)
        cheap = _favourites(edges, costs, lowest, limit)
        merges = merges[: steps.merge_cheap(regions, cheap, kind, terms, limit, merges)]
        rows = _record(merges, regions, names, parents, ranks)
        left = len(regions) - len(merges)
        regions, names, edges = regions[:left], names[:left], contract(edges, rows, left)
    _record(steps.merge_in_order(regions, edges, kind, terms), regions, names, parents, ranks)
    return Hierarchy(parents.reshape(channels.shape[:2]), ranks.reshape(channels.shape[:2]))


@kernel
def _favourites(edges: Ints, costs: Doubles, lowest: Doubles, limit: float) -> Ints:
    """Edges within `limit` that are the cheapest of both their regions, then of one."""
    votes = np.empty(len(edges), np.uint8)
    for e in range(len(edges)):
        cost = costs[e]
        votes[e] = ((cost == lowest[edges[e, 0]]) + (cost == lowest[edges[e, 1]])) * (cost <= limit)
    chosen, count = np.empty((len(edges) + 1, 3), np.int32), 0
    for wanted in (2, 1):
        for e in range(len(edges)):
            # Writing every edge costs less than a branch that cannot be predicted.
            for column in range(3):
                chosen[count, column] = edges[e, column]
            count += votes[e] == wanted
    return chosen[:count]


@kernel
def _record(merges: Ints, regions: Doubles, names: Ints, parents: Ints, ranks: Ints) -> Ints:
    """Note the merges, move the surviving regions up, and give each old row its new one."""
    rows = np.arange(len(regions), dtype=np.int32)
    for step in range(len(merges)):
        kept, absorbed = merges[step, 0], merges[step, 1]
        rows[absorbed] = kept
        parents[names[absorbed]], ranks[names[absorbed]] = names[kept], len(regions) - step
    count = 0
    for row in range(len(regions)):
        survives = rows[row] == row
        names[count] = names[row]
        for column in range(9):
            regions[count, column] = regions[row, column]
        rows[row] = count if survives else rows[rows[row]]
        count += survives
    return rows


@kernel
def contract(edges: Ints, rows: Ints, count: int) -> Ints:
    """Rewrite `edges` in place between `count` new rows, adding up repeated borders."""
    starts = np.zeros(count + 1, np.int32)
    for e in range(len(edges)):
        a, b = rows[edges[e, 0]], rows[edges[e, 1]]
        edges[e, 0], edges[e, 1] = min(a, b), max(a, b)
        starts[min(a, b) + 1] += 1
    for a in range(count):
        starts[a + 1] += starts[a]
    grouped = np.empty_like(edges)
    for e in range(len(edges)):
        for column in range(3):
            grouped[starts[edges[e, 0]], column] = edges[e, column]
        starts[edges[e, 0]] += 1
    latest, owner = np.zeros(count, np.int32), np.full(count, -1, np.int32)
    total = 0
    for e in range(len(edges)):
        a, b = grouped[e, 0], grouped[e, 1]
        fresh = owner[b] != a
        at = total if fresh | (a == b) else latest[b]
        edges[at, 0], edges[at, 1] = a, b
        edges[at, 2] = grouped[e, 2] + edges[at, 2] * (not fresh)
        owner[b], latest[b] = a, at
        total += fresh & (a != b)
    return edges[:total]


@kernel
def _cut(parents: Ints, ranks: Ints, k: int) -> Ints:
    labels, count = np.empty_like(parents), 0
    for pixel in range(len(parents)):
        # A parent always comes earlier in row order, so one pass is enough.
        if ranks[pixel] <= k:
            count += 1
            labels[pixel] = count
        else:
            labels[pixel] = labels[parents[pixel]]
    return labels
