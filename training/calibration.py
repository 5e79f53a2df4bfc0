"""Fit what turns a thing's logits and size into a probability, on pictures that taught nothing."""

from collections.abc import Iterator, Sequence

import cv2
import numpy as np
from sklearn.linear_model import LogisticRegression

from dossel.arrays import Doubles
from dossel.detection.detect import network_things
from dossel.detection.planes import MADE, Planes
from dossel.detection.visibility import hues
from dossel.imagery.image import Image
from dossel.networks.sweep import current, sweep
from dossel.networks.weights import second_look
from training import weather
from training.outlines import LABELS
from training.pictures import Picture

SLACK = np.ones((7, 7), np.uint8)
"""A finding is true if this near a thing of its kind, for at least COVER of its area."""
COVER = 0.3
_NATURAL_WEIGHT = 5.0
"""Most of a patrol is over untouched ground, and most of these pictures are not."""


def calibrate(pictures: Sequence[Picture]) -> dict[str, dict[str, list[float]]]:
    rows: dict[str, list[Doubles]] = {"sweep": [], "look": []}
    random = np.random.default_rng(0)
    for picture in pictures:
        for pixels in picture.pixels, weather.relit(picture.pixels, random):
            image = Image(pixels)
            planes = Planes.of(sweep(image, current()), image)
            rows["sweep"] += _judged(planes, picture)
            rows["look"] += _judged(planes.with_look(second_look(image).tokens), picture)
    return {stage: _fit(np.array(found)) for stage, found in rows.items()}


def usual_hues(pictures: Sequence[Picture]) -> tuple[int, ...]:
    """The commonest, which together make up all but a two-hundredth of these pictures."""
    counts = np.bincount(np.concatenate([hues(Image(each.pixels)) for each in pictures]))
    rarest_first = np.argsort(counts, kind="stable")
    return tuple(
        sorted(rarest_first[np.cumsum(counts[rarest_first]) > counts.sum() / 200].tolist())
    )


def _judged(planes: Planes, picture: Picture) -> Iterator[Doubles]:
    """For each thing: its kind, whether it is real, its weight and its measures."""
    doubted = np.isin(picture.labels, [LABELS.index("unsure"), LABELS.index("town")])
    for kind, things, measures in network_things(planes):
        if kind in picture.known:
            near = cv2.dilate((picture.labels == LABELS.index(kind)).view(np.uint8), SLACK)
            true, unsure = things.means(np.dstack([near, doubted]), 1).T
            weight = _NATURAL_WEIGHT if picture.made is False else 1
            for at in np.flatnonzero((true >= COVER) | (unsure < COVER)):
                yield np.r_[MADE.index(kind), true[at] >= COVER, weight, measures[at, 1:]]


def _fit(rows: Doubles) -> dict[str, list[float]]:
    """The kinds share their slopes, since there are few boats, and each has its own offset."""
    offsets = np.eye(len(MADE))[rows[:, 0].astype(int)]
    fitted = LogisticRegression(max_iter=1000)
    fitted.fit(np.hstack([rows[:, 3:], offsets]), rows[:, 1], sample_weight=rows[:, 2])
    slopes, shifts = np.split(fitted.coef_[0], [-len(MADE)])
    return {
        kind: np.r_[fitted.intercept_ + shift, slopes].round(3).tolist()
        for kind, shift in zip(MADE, shifts, strict=True)
    }
