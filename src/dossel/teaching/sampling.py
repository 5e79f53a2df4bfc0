"""Choose the cells and tokens of an example that are worth learning from."""

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from dossel.arrays import Bytes, Floats
from dossel.labels.example import Example
from dossel.model.pyramid import CELL, Pyramid
from dossel.model.sweep import Sample, Sweep
from dossel.networks.vision import Look

_Places = NDArray[np.intp]
_GAP = 5
"""In cells: the widest unlabelled gap that is taken for a border."""


def cell_labels(example: Example) -> Bytes:
    """Each cell's class, or 0 where its pixels are unlabelled or disagree."""
    labels = example.labels
    if example.image.valid is not None:
        labels = labels * example.image.valid
    labels = np.pad(labels, [(0, -side % CELL) for side in labels.shape], "edge")
    parts = [labels[y::CELL, x::CELL] for y in range(CELL) for x in range(CELL)]
    highest = np.maximum.reduce(parts)
    # Subtracting one wraps "unlabelled" round to the top, out of the minimum's way.
    lowest = np.minimum.reduce([part - np.uint8(1) for part in parts]) + np.uint8(1)
    return np.asarray(highest * (highest == lowest), np.uint8)


def typical_cells(levels: Pyramid, labels: Bytes, quota: int, random: Generator) -> Sample:
    """About `quota` cells: every class gets some, and so do borders, where small things are."""
    counts = np.bincount(labels.ravel())
    counts[0] = 0
    shares = np.sqrt(counts) / max(np.sqrt(counts).sum(), 1)
    border = cv2.morphologyEx(labels, cv2.MORPH_GRADIENT, np.ones((5, 5), np.uint8)) > 0
    odds = _smallness(labels)
    chosen = [np.empty(0, np.intp)]
    for label in np.flatnonzero(counts):
        wanted = int(quota * shares[label]) + 4
        chosen.append(_some(odds * (labels == label), wanted * 3 // 4, random))
        chosen.append(_some(odds * ((labels == label) & border), wanted // 4, random))
    return _sample(levels, labels, np.concatenate(chosen))


def mistaken_cells(
    sweep: Sweep, levels: Pyramid, labels: Bytes, quota: int, random: Generator
) -> Sample:
    """Up to `quota` cells to whose class `sweep` gives too little probability."""
    probabilities = sweep.probabilities(levels)
    labels = _bridged(labels, probabilities)
    given = np.take_along_axis(probabilities, np.maximum(labels, 1)[None] - 1, 0)[0]
    return _sample(levels, labels, _some(_smallness(labels) * (given < 190), quota, random))


def _bridged(labels: Bytes, probabilities: Bytes) -> Bytes:
    """Labels for the narrow gaps that people leave between two classes, where a third is mapped.

    Nothing else teaches that a river's bank is water or forest, and never a road.
    """
    reach = np.ones((2 * _GAP + 1, 2 * _GAP + 1), np.uint8)
    near = np.stack(
        [cv2.dilate((labels == k + 1).view(np.uint8), reach) for k in range(len(probabilities))]
    )
    rows, columns = np.nonzero((labels == 0) & (near.sum(0) == 2))
    odds, near = probabilities[:, rows, columns] + 1.0, near[:, rows, columns]
    stray = (odds * (1 - near)).sum(0) > 64
    bridged = labels.copy()
    bridged[rows[stray], columns[stray]] = (odds * near).argmax(0)[stray] + 1
    return bridged


def typical_tokens(
    look: Look, labels: Bytes, quota: int, random: Generator
) -> tuple[Floats, _Places]:
    """About `quota` tokens, with classes drawn in proportion to the labels that each covers."""
    size = look.tokens.shape[1::-1]
    odds = _smallness(labels)
    present = np.flatnonzero(np.bincount(labels.ravel())[1:])
    # The root lets a track that crosses a patch count for more than its few pixels.
    claims = [
        np.sqrt(cv2.resize(odds * (labels == k + 1), size, interpolation=cv2.INTER_AREA))
        for k in present
    ]
    room = np.sqrt([np.count_nonzero(claim) for claim in claims])
    chosen = [
        _some(claim, int(min(quota * share / room.sum(), 0.6 * share**2)) + 1, random)
        for claim, share in zip(claims, room, strict=True)
    ]
    tokens = look.tokens.reshape(size[0] * size[1], -1)[
        np.concatenate([np.empty(0, np.intp), *chosen])
    ]
    return tokens, np.repeat(present, [len(places) for places in chosen])


def _smallness(labels: Bytes) -> Floats:
    """More for each place of a small patch than of a large one, so that a hut counts beside a
    field; 0 where there is no label."""
    odds = np.zeros(labels.shape, np.float32)
    for label in np.flatnonzero(np.bincount(labels.ravel())[1:]) + 1:
        _, patches, sizes, _ = cv2.connectedComponentsWithStats((labels == label).view(np.uint8))
        each = np.clip(sizes[:, cv2.CC_STAT_AREA], 12, 3000) ** -0.7
        each[0] = 0
        odds += each.astype(np.float32)[patches]
    return odds


def _some(odds: Floats, count: int, random: Generator) -> _Places:
    """Up to `count` different places, each drawn by its odds."""
    places = np.flatnonzero(odds)
    if len(places) <= count:
        return places
    waits = random.standard_exponential(len(places), np.float32) / odds.ravel()[places]
    return places[np.argpartition(waits, count)[:count]]


def _sample(levels: Pyramid, labels: Bytes, places: _Places) -> Sample:
    rows, columns = np.divmod(places.astype(np.int32), np.int32(labels.shape[1]))
    return Sample(levels.cells(rows, columns), labels.ravel()[places] - np.uint8(1))
