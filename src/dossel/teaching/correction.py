"""Correct a model's map from strokes, quickly enough to do it after every one.

Each painted class gets a claim on every pixel, fitted by kernel ridge regression on the pyramid's
features: 1 on its strokes, 0 on other strokes and where the model is sure of another class, and
fading to 0 on whatever looks like no stroke. The model keeps the share that nothing claims, so a
first stroke corrects the map and does not replace it.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from dossel.arrays import Bytes, Floats, Mask
from dossel.imagery.image import Image
from dossel.model.mapping import see
from dossel.model.maps import ClassMap, class_map
from dossel.model.model import Model
from dossel.model.pyramid import CELL, Pyramid, feature_names

_STROKED, _ANCHORS = 1000, 1200
"""Pixels sampled from each painted image."""
_SURE = 200
_MOST_SAMPLES = 8000
_CENTRES = 256
_WIDTH = 2.0
_RIDGE = 3e-5
_ANCHOR_WEIGHT = 0.1
_COLOUR = "(bright|green|warm)_[248]"
_COLOUR_EMPHASIS = 3
_SLACK, _REACH = 5, 15
"""Levels by which "one colour" may pass a stroke's own spread, and its most from their middle."""
_SILENT = 0.2
_DOUBT_STEP = 8
_BATCH = 1024

Indexes = NDArray[np.intp]


@dataclass(frozen=True, eq=False)
class Study:
    """An image's features and the model's map of it: all that does not change with the strokes."""

    image: Image
    levels: Pyramid
    map: ClassMap

    @classmethod
    def of(cls, model: Model, image: Image) -> Study:
        seen = see(model, image, look=False)
        return cls(image, seen.levels, seen.map)


@dataclass(frozen=True, eq=False)
class Hints:
    """The pixels of one painted image that the correction learns from."""

    features: Bytes
    """(n, features)"""
    mapped: Bytes
    painted: Bytes
    """0 for an anchor: an unpainted pixel that the model is sure of."""


@dataclass(frozen=True, eq=False)
class Correction:
    classes: Bytes
    """The painted classes."""
    mean: Floats
    scale: Floats
    centres: Floats
    """(centres, features), scaled."""
    weights: Floats
    """(centres, painted classes)"""

    def apply(self, study: Study) -> ClassMap:
        shares, claimed = self.shares(study, CELL)
        corrected = class_map(shares, study.image)
        # The model's own map has finer borders, so it stands wherever the strokes are silent.
        height, width = study.image.shape
        silent = (claimed < _SILENT).repeat(CELL, 0).repeat(CELL, 1)[:height, :width]
        return ClassMap(
            np.where(silent, study.map.classes, corrected.classes),
            np.where(silent, study.map.confidence, corrected.confidence),
        )

    def shares(self, study: Study, step: int) -> tuple[Bytes, Floats]:
        """At every `step`th pixel, each class's probability, and how much the strokes claim."""
        table = study.levels.planes(step)
        rows = table.reshape(len(table), -1).T
        claims = np.concatenate(
            [self._claims(rows[at : at + _BATCH]) for at in range(0, len(rows), _BATCH)]
        )
        claimed = claims.sum(1)
        mapped, sure = study.map.classes[::step, ::step], study.map.confidence[::step, ::step]
        shares = np.zeros((int(max(mapped.max(), self.classes.max())) + 1, len(rows)), np.float32)
        shares[self.classes] = 255 * claims.T
        shares[mapped.ravel(), np.arange(len(rows))] += sure.ravel() * (1 - claimed)
        cells = np.rint(shares[1:].clip(0, 255)).astype(np.uint8)
        return cells.reshape(-1, *mapped.shape), claimed.reshape(mapped.shape)

    def _claims(self, features: Bytes) -> Floats:
        """(n, painted classes), each row adding up to 1 at most."""
        likeness = _likeness((features - self.mean) * self.scale, self.centres)
        claims = np.maximum(likeness @ self.weights, 0)
        return np.asarray(claims / np.maximum(claims.sum(1, keepdims=True), 1), np.float32)


def doubt(study: Study, correction: Correction | None) -> float:
    """How unsure the corrected map is, from 0 to 1, judged from a sparse grid."""
    grid = np.s_[::_DOUBT_STEP, ::_DOUBT_STEP]
    sure = (
        correction.shares(study, _DOUBT_STEP)[0].max(0)
        if correction
        else study.map.confidence[grid]
    )
    known = sure[study.map.classes[grid] > 0]
    return 1 - float(known.mean()) / 255 if known.size else 0.0


def take_hints(study: Study, labels: Bytes) -> Hints:
    """Sample an image's strokes and its anchors. `labels` has the image's size."""
    mapped, painted = study.map.classes.ravel(), labels.ravel()
    stroked = np.flatnonzero((painted > 0) & (mapped > 0))
    sure = np.flatnonzero(
        (labels == 0) & (study.map.confidence >= _SURE) & ~_disputed(study, labels)
    )
    stroked, sure = (each[:: len(each) // 30_000 + 1] for each in (stroked, sure))
    # A few mistaken pixels count for as much as a wide stroke over what was right already.
    strata = painted[stroked].astype(np.intp) * 256 + mapped[stroked]
    at = np.concatenate([stroked[_spread(strata, _STROKED)], sure[_spread(mapped[sure], _ANCHORS)]])
    return Hints(study.levels.at(*np.divmod(at, labels.shape[1])).T, mapped[at], painted[at])


def fit_correction(hints: Sequence[Hints]) -> Correction | None:
    """None if nothing is painted. Equal hints give an equal correction."""
    if not any(each.painted.any() for each in hints):
        return None
    features = np.concatenate([each.features for each in hints])
    mapped = np.concatenate([each.mapped for each in hints])
    painted = np.concatenate([each.painted for each in hints])
    source = np.repeat(np.arange(len(hints)), [len(each.painted) for each in hints])
    strata = (source * 256 + painted) * 256 + mapped
    kept = _spread(strata, _MOST_SAMPLES)
    features, mapped, painted, strata = features[kept], mapped[kept], painted[kept], strata[kept]

    mean = features.mean(0, dtype=np.float32)
    scale = _emphasis(len(mean)) / (features.std(0, dtype=np.float32) + 2)
    points = (features - mean) * scale
    stroked = np.flatnonzero(painted)
    centres = points[stroked[_spread(strata[stroked], _CENTRES)]]
    likeness = _likeness(points, centres)
    weight = np.where(painted > 0, 1, _ANCHOR_WEIGHT).astype(np.float32)
    whole = _gram(likeness, weight) + _RIDGE * len(points) * np.eye(len(centres))
    classes = np.unique(painted[stroked])
    weights = []
    for label in classes:
        # Where the model is sure of this very class, any claim is as good as none.
        moot = (painted == 0) & (mapped == label)
        gram = whole - _gram(likeness[moot], weight[moot])
        weights.append(np.linalg.solve(gram, likeness[painted == label].sum(0, dtype=float)))
    return Correction(classes, mean, scale, centres, np.array(weights, np.float32).T)


def _disputed(study: Study, labels: Bytes) -> Mask:
    """Ground of one colour with a stroke that contradicts the model. It is no place for anchors."""
    disputed = np.zeros(labels.shape, bool)
    wrong = (labels > 0) & (labels != study.map.classes)
    pixels = np.ascontiguousarray(study.image.pixels[:, :, :3])
    for label in np.unique(labels[wrong]):
        stroke = wrong & (labels == label)
        low, high = np.percentile(pixels[stroke], [10, 90], axis=0)
        middle, reach = (low + high) / 2, np.minimum((high - low) / 2 + _SLACK, _REACH)
        alike = cv2.inRange(pixels, middle - reach, middle + reach)
        solid = cv2.erode(alike, np.ones((3, 3), np.uint8))
        parts = np.asarray(cv2.connectedComponents(solid, connectivity=4)[1], np.int32)
        disputed |= np.isin(parts, parts[stroke & (parts > 0)], kind="table")
    return disputed


def _emphasis(count: int) -> Floats:
    """Colour counts for most: shapes and surroundings differ between a thing's middle and rim."""
    is_colour = [bool(re.fullmatch(_COLOUR, name)) for name in feature_names()]
    emphasis = np.resize(np.where(is_colour, _COLOUR_EMPHASIS, 1), count)
    return np.asarray(emphasis / np.sqrt(_WIDTH * np.square(emphasis).sum()), np.float32)


def _likeness(points: Floats, centres: Floats) -> Floats:
    """The Gaussian kernel, (points, centres)."""
    likeness: Floats = points @ (2 * centres.T)
    likeness -= np.square(centres).sum(1)
    likeness -= np.einsum("ij,ij->i", points, points)[:, None]
    np.exp(np.maximum(likeness, -30, out=likeness), out=likeness)  # denormals are slow
    return likeness


def _gram(likeness: Floats, weight: Floats) -> NDArray[np.float64]:
    wide = likeness.astype(np.float64)
    return (wide.T * weight) @ wide


def _spread(strata: NDArray[np.integer], count: int) -> Indexes:
    """The indexes of up to `count` members, drawn from the strata in turn, with a fixed seed."""
    luck = np.random.default_rng(0).random(len(strata))
    order = np.lexsort((luck, strata))
    turn = np.arange(len(order)) - np.searchsorted(strata[order], strata[order])
    return order[np.argsort(turn + luck[order])[:count]]
