"""Tell where a frame shows no ground, and where it shows ground unlike the training set."""

from typing import NamedTuple

import cv2
import numpy as np
import shapely
from numpy.typing import NDArray

from dossel.detection.outlines import polygons
from dossel.detection.planes import Planes
from dossel.detection.results import Obscured
from dossel.imagery.image import Image
from dossel.networks import shipped

_LEAST_PIXELS = 16 * 16
"""With less data than this, there is nothing to judge by."""
_SPECK = np.ones((7, 7), np.uint8)
"""In cells. A smaller patch of glint or shadow hides no more than a crown does."""


class Visibility(NamedTuple):
    hidden: shapely.Geometry
    visible: float
    hidden_by: Obscured | None
    novelty: float


def visibility(planes: Planes, image: Image) -> Visibility:
    size = image.shape[0] * image.shape[1]
    known = size if image.valid is None else int(np.count_nonzero(image.valid))
    if known < _LEAST_PIXELS:
        return Visibility(shapely.Polygon(), 0.0, "no data", 0.0)
    cloud, dark = planes.coarse("cloud"), planes.coarse("dark")
    veil = np.asarray(cv2.morphologyEx(np.maximum(cloud, dark), cv2.MORPH_OPEN, _SPECK), np.float32)
    hidden, causes = shapely.Polygon(), dict[Obscured, float]({"no data": size - known})
    if veil.max() > 0:
        hidden = shapely.union_all(polygons(veil, 4, image))
        causes["darkness" if (dark > cloud)[veil > 0].mean() > 0.5 else "cloud or glare"] = (
            hidden.area
        )
    visible = max(known - hidden.area, 0) / size
    strange = 16 * int(np.count_nonzero((planes.coarse("strange") > 0) & (veil <= 0))) / known
    odd = np.isin(hues(image), shipped.manifest().hues, invert=True, kind="table")
    novelty = min(max(strange, float(odd.mean()) if odd.size else 0.0), 1.0)
    cause = max(causes, key=causes.__getitem__) if visible < 1 else None
    return Visibility(hidden, visible, cause, novelty)


def hues(image: Image) -> NDArray[np.intp]:
    """For a sample of its pixels, a number for their red and blue against their green."""
    sample = image.pixels[::16, ::16]
    sample = (
        sample.reshape(-1, sample.shape[2])
        if image.valid is None
        else sample[image.valid[::16, ::16]]
    )
    light = np.log(sample[:, :3].astype(np.float32) + 32)
    steps = np.rint(12 * (light[:, ::2] - light[:, 1:2])).astype(np.intp)
    return (steps + 32) @ (64, 1) if sample.shape[1] >= 3 else np.zeros(0, np.intp)
