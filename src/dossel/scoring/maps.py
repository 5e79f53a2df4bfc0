"""Score class maps against labels."""

from collections.abc import Iterable
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from dossel.arrays import Bytes, Doubles
from dossel.errors import InputError

MAX_ERROR = 0.02
MAX_PATCH = 0.005
"""In an acceptable frame, no patch wrongly given one class covers this share of the frame."""


@dataclass(frozen=True, eq=False)
class MapScore:
    """One frame's score or, added up, that of many. A measure with nothing to count is NaN."""

    confusion: NDArray[np.int64]
    """Pixels by true class (rows) and mapped class (columns). Row 0, unlabelled, is empty."""
    frames: int
    acceptable: int
    """How many of the frames are acceptable."""

    def __add__(self, other: MapScore) -> MapScore:
        return MapScore(
            self.confusion + other.confusion,
            self.frames + other.frames,
            self.acceptable + other.acceptable,
        )

    @property
    def pixels(self) -> int:
        """How many are labelled."""
        return int(self.confusion.sum())

    @property
    def error(self) -> float:
        """The share of labelled pixels that were given a wrong class, or none."""
        return float(_ratio(self.pixels - self.confusion.trace(), self.pixels))

    @property
    def recall(self) -> Doubles:
        """By class, from class 1."""
        return _ratio(self.confusion.diagonal(), self.confusion.sum(axis=1))[1:]

    @property
    def precision(self) -> Doubles:
        return _ratio(self.confusion.diagonal(), self.confusion.sum(axis=0))[1:]

    @property
    def iou(self) -> Doubles:
        both = self.confusion.diagonal()
        return _ratio(both, self.confusion.sum(axis=0) + self.confusion.sum(axis=1) - both)[1:]

    @property
    def mean_iou(self) -> float:
        """Over the classes that occur in the labels or, where there are labels, in the maps."""
        return float(_ratio(np.nansum(self.iou), np.isfinite(self.iou).sum()))

    def false_share(self, index: int) -> float:
        """The share of labelled pixels wrongly given this class, such as false water."""
        wrong = self.confusion[:, index].sum() - self.confusion[index, index]
        return float(_ratio(wrong, self.pixels))


def score_map(predicted: Bytes, truth: Bytes, n_classes: int) -> MapScore:
    """Both hold 0 to `n_classes`. Pixels that are 0 in `truth` do not count."""
    if predicted.shape != truth.shape or truth.ndim != 2:
        raise InputError(
            f"A map and its labels must be 2-D and alike, not {predicted.shape} and {truth.shape}."
        )
    if (highest := max(predicted.max(), truth.max())) > n_classes:
        raise InputError(f"There is an index of {highest}, but only {n_classes} classes.")
    size, labelled = n_classes + 1, truth > 0
    pairs = truth[labelled].astype(np.uint16) * np.uint16(size) + predicted[labelled]
    confusion = np.bincount(pairs, minlength=size**2).reshape(size, size).astype(np.int64)
    if not pairs.size:
        return MapScore(confusion, 0, 0)
    wrongly_given = confusion.sum(axis=0) - confusion.diagonal()
    limit = MAX_PATCH * truth.size
    is_acceptable = wrongly_given.sum() <= MAX_ERROR * pairs.size and all(
        _largest_patch(labelled & (predicted == index) & (truth != index)) < limit
        for index in np.flatnonzero(wrongly_given >= limit)
    )
    return MapScore(confusion, 1, int(is_acceptable))


def pool_scores(scores: Iterable[MapScore], n_classes: int) -> MapScore:
    return sum(scores, MapScore(np.zeros((n_classes + 1, n_classes + 1), np.int64), 0, 0))


def _largest_patch(mask: NDArray[np.bool_]) -> int:
    stats = cv2.connectedComponentsWithStats(mask.view(np.uint8), connectivity=8)[2]
    return int(stats[1:, cv2.CC_STAT_AREA].max())


def _ratio(part: object, whole: object) -> Doubles:
    with np.errstate(invalid="ignore"):
        return np.asarray(np.asarray(part, np.float64) / np.asarray(whole, np.float64))
