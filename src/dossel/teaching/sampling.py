"""Choose the cells of an example that are worth learning from."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from dossel.arrays import Bytes, Floats, Mask
from dossel.labels.painted_shapes import labels_in
from dossel.model.features import Features
from dossel.model.pyramid import CELL

_SURE = 200
_CLEARANCE = np.ones((17, 17), np.uint8)
"""In cells: the ground round a stroke may well be more of the same thing."""
_LEEWAY, _SPREAD = np.array([18, 22, 24, 24]), 8
"""Levels of each colour by which even ground may differ from a stroke, beyond its own spread."""
_MOST_GROWN = 4


@dataclass(frozen=True, eq=False)
class Sample:
    """Cells of one image."""

    table: Floats
    """(n, features)"""
    sources: tuple[int, ...]
    """How many of the features come from each source."""
    labels: Bytes
    """The painted class, or 0 for an anchor: an unpainted cell that the model is sure of."""
    earlier: Bytes
    """(n, classes): what the model being corrected makes of them."""


def sample_cells(
    features: Features,
    labels: Bytes,
    earlier: Bytes | None,
    quota: int,
    random: Generator,
    *,
    look: bool,
) -> Sample:
    """About `quota` labelled cells and, given the `earlier` probabilities, as many anchors.

    Every class gets some, and so do borders, where small things are.
    """
    valid = features.image.valid
    cells = _cell_labels(labels if valid is None else labels * valid)
    chosen = _spread(cells, quota, random)
    if earlier is not None and len(chosen):
        known = np.ones(cells.shape, bool) if valid is None else valid[::CELL, ::CELL]
        more, alike = _more_of_the_same(features.colours, cells, earlier)
        more *= known
        chosen = np.append(chosen, _spread(more, len(chosen), random))
        cells = cells | more
        is_free = known & ~alike & (earlier.max(0) >= _SURE) & (cv2.dilate(cells, _CLEARANCE) == 0)
        places = np.flatnonzero(is_free)
        chosen = np.append(chosen, random.choice(places, min(quota, len(places)), replace=False))
    rows, columns = np.divmod(chosen.astype(np.int32), np.int32(cells.shape[1]))
    parts = features.table(rows, columns, look=look)
    before = np.empty((len(rows), 0), np.uint8) if earlier is None else earlier[:, rows, columns].T
    sources = tuple(part.shape[1] for part in parts)
    return Sample(np.hstack(parts), sources, cells[rows, columns], before)


def _more_of_the_same(colours: Bytes, cells: Bytes, earlier: Bytes) -> tuple[Bytes, Mask]:
    """Labels for the even ground round each stroke that contradicts the model, so that a stroke on
    a lake teaches its shores too; and the ground that is broadly alike, which is no anchor.

    Neither takes in ground that the model tells from the stroke's.
    """
    more, alike = np.zeros_like(cells), np.zeros(cells.shape, bool)
    fine, broad = (cv2.blur(cv2.merge(list(colours[:4])), (side, side)) for side in (3, 11))
    for label in labels_in(cells):
        _, strokes, sizes, _ = cv2.connectedComponentsWithStats((cells == label).view(np.uint8))
        is_wrong = earlier[label - 1] < 128 if label <= len(earlier) else cells > 0
        # A new class parts ground that the model sees as one, so less of that is taken for it.
        leeway = _LEEWAY if label <= len(earlier) else _LEEWAY / 2
        wrong = np.bincount(strokes[is_wrong & (cells == label)], minlength=len(sizes))
        wrong[2 * wrong < sizes[:, cv2.CC_STAT_AREA]] = 0  # a sound stroke that strays a little
        for number in np.argsort(-wrong)[: min(np.count_nonzero(wrong), _MOST_GROWN)]:
            stroke = strokes == number
            same = earlier[earlier[:, stroke].sum(1).argmax()] > 127
            near = cv2.erode((same & _like(fine, stroke, leeway)).view(np.uint8), np.ones((3, 3)))
            parts = cv2.connectedComponents(near, connectivity=4)[1]
            grown = np.isin(parts, parts[stroke & (parts > 0)], kind="table")
            if np.isin(cells[grown], (0, label)).all():  # else the user tells them apart
                more[grown & (cells == 0)] = label
                alike |= (near > 0) | same & _like(broad, stroke, leeway)
    return more, alike


def _like(colours: np.ndarray, stroke: Mask, leeway: np.ndarray) -> Mask:
    low, high = np.percentile(colours[stroke], [10, 90], axis=0)
    middle, reach = (low + high) / 2, np.minimum((high - low) / 2, _SPREAD) + leeway
    return np.asarray(cv2.inRange(colours, middle - reach, middle + reach) > 0)


def _cell_labels(labels: Bytes) -> Bytes:
    """Each cell's class. Where two meet in a cell it is the rarer's, so that thin strokes stay."""
    counts = cv2.calcHist([labels], [0], None, [256], [0, 256]).ravel()
    counts[0] = np.inf
    by_rarity = np.argsort(-counts, kind="stable").astype(np.uint8)
    ranks = cv2.LUT(labels, np.argsort(by_rarity).astype(np.uint8))
    rarest = cv2.dilate(ranks, np.ones((CELL, CELL)), anchor=(0, 0))[::CELL, ::CELL]
    return np.asarray(cv2.LUT(rarest, by_rarity), np.uint8)


def _spread(cells: Bytes, quota: int, random: Generator) -> NDArray[np.intp]:
    """Places of each class. Those of a small patch are likelier, so a hut counts beside a field."""
    border = cv2.morphologyEx(cells, cv2.MORPH_GRADIENT, np.ones((5, 5), np.uint8)).ravel() > 0
    places, odds = [], []
    for label in labels_in(cells):
        mask = cells == label
        patches = cv2.connectedComponents(mask.view(np.uint8))[1][mask]
        places.append(np.flatnonzero(mask))
        smallness = np.clip(np.bincount(patches), 12, 3000) ** -0.7
        odds.append(smallness[patches] * (1 + border[places[-1]]))
    shares = np.sqrt([len(each) for each in places])
    chosen = [np.empty(0, np.intp)]
    for among, each, share in zip(places, odds, shares, strict=True):
        count = int(quota * share / shares.sum()) + 4
        chosen.append(among[draw(each, min(count, 4 * len(among)), random)])
    return np.concatenate(chosen)


def draw(odds: NDArray[np.floating], count: int, random: Generator) -> NDArray[np.intp]:
    """`count` indexes in order, each as often as its odds say, to within one."""
    total = np.cumsum(odds, dtype=float)
    return np.asarray(total.searchsorted((np.arange(count) + random.random()) * total[-1] / count))
