"""Teach the sweep what this flight looks like, from frames that the second look labels."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from dossel.imagery.image import Image
from dossel.labels.example import Example
from dossel.model.boosting import fit_boosted
from dossel.model.mapping import see
from dossel.model.model import Model
from dossel.model.pyramid import pyramid
from dossel.model.sweep import Sample, Sweep
from dossel.teaching.planting import can_plant, planted
from dossel.teaching.sampling import cell_labels, mistaken_cells, typical_cells

Lesson = Sample

_SURE = 230
_QUOTA = 1200
_PLANTINGS = 2


def pick_diverse(descriptors: NDArray[np.floating[Any]], count: int) -> list[int]:
    """The indexes of up to `count` frames that between them stand for all, without repeats."""
    points = np.asarray(descriptors, np.float32)
    if not len(points):
        return []
    points = (points - points.mean(0)) / (points.std(0) + 1)
    chosen = [int(np.square(points).sum(1).argmin())]
    distance = np.square(points - points[chosen[0]]).sum(1)
    random = np.random.default_rng(0)
    # Odds that grow with distance favour the rare without taking only freaks, as in k-means++.
    while len(chosen) < count and distance.any():
        odds = np.square(distance, dtype=np.float64)
        chosen.append(int(random.choice(len(points), p=odds / odds.sum())))
        distance = np.minimum(distance, np.square(points - points[chosen[-1]]).sum(1))
    return chosen[:count]


def lesson(model: Model, image: Image) -> Lesson:
    """Cells of one frame that the fused map is sure of, with things planted among them."""
    assert isinstance(model.sweep, Sweep)
    seen = see(model, image, look=True)
    labels = seen.map.classes * (seen.map.confidence >= _SURE)
    border = cv2.morphologyEx(labels, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)) > 0
    example = Example(image, labels * ~border)
    random = np.random.default_rng(seen.levels.descriptor().view(np.uint16))
    cells = cell_labels(example)
    parts = [
        typical_cells(seen.levels, cells, _QUOTA, random),
        mistaken_cells(model.sweep, seen.levels, cells, _QUOTA, random),
    ]
    if can_plant(model.classes, image):
        for _ in range(_PLANTINGS):
            view = planted(example, random)
            levels = pyramid(view.image.pixels, view.image.valid)
            parts.append(typical_cells(levels, cell_labels(view), _QUOTA // 2, random))
    return Sample.join(parts)


def adapt(model: Model, lessons: Sequence[Lesson]) -> Model:
    """The model with its sweep fitted again, to these lessons and to what it knew."""
    if not lessons or not isinstance(model.sweep, Sweep):
        return model
    sample = Sample.join([model.sweep.memory, *lessons])
    trees = fit_boosted(sample.table, sample.labels, len(model.classes))
    return replace(model, sweep=replace(model.sweep, trees=trees))
