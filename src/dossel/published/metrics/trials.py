"""Choose the images and metrics of a comparison, and try each on each."""

from collections.abc import Sequence

import cv2
import numpy as np

from dossel.arrays import Bytes, Ints
from dossel.errors import InputError
from dossel.imagery.loader import read_image
from dossel.jobs.pool import Failure, Pool
from dossel.labels.berkeley import Entry, read_observers
from dossel.labels.drawn_strokes import agreed_object, draw_strokes
from dossel.labels.object_strokes import read_strokes
from dossel.merging.hierarchy import MAX_EXACT_REGIONS, build_hierarchy, check_metric
from dossel.merging.polynomial import check_order
from dossel.merging.tree import EXACT_REGIONS
from dossel.published.metrics.protocol import CUTS, follow
from dossel.published.metrics.results import ImageResult, Method, ScoredHierarchy
from dossel.reports.region_pictures import draw_regions, encode
from dossel.scoring.partitions import disagreement


def listed(values: str | Sequence[object]) -> list[str]:
    parts = values.split(",") if isinstance(values, str) else map(str, values)
    return list(dict.fromkeys(part.strip() for part in parts if part.strip()))


def choose_methods(metrics: list[str], orders: list[str]) -> list[Method]:
    if not (metrics and orders):
        raise InputError("metrics and orders must each name at least one.")
    numbers = [check_order(int(order) if order.isdecimal() else order) for order in orders]
    return [
        Method(metric, order)
        for metric in dict.fromkeys(map(check_metric, metrics))
        for order in (numbers if metric == "polynomial" else [None])
    ]


def choose_entries(
    entries: list[Entry], names: list[str], agreed: int | None, pool: Pool
) -> list[Entry]:
    if missing := set(names) - {entry.name for entry in entries}:
        raise InputError(
            f"The folder has no image with a ground truth named {min(missing)}. "
            f"Its names look like {entries[0].name}."
        )
    if agreed is None:
        return [entry for entry in entries if entry.name in names or not names]
    if agreed < 1:
        raise InputError(f"agreed must be at least 1, not {agreed}.")
    apart = dict(pool.map(lambda e: disagreement(read_observers(e.truth)), entries, "Observers"))
    rated = {entry: one for entry in entries if not isinstance(one := apart[entry], Failure)}
    left_out = sorted(rated, key=rated.__getitem__)[agreed:]
    return [entry for entry in entries if entry.name in names or entry not in left_out]


def examine(entry: Entry, methods: list[Method], exact: bool | None) -> ImageResult:
    image, observers = read_image(entry.image), read_observers(entry.truth)
    if observers[0].shape != image.shape:
        raise InputError(f"{entry.truth} is not of the size of {entry.image}.")
    if entry.strokes:
        stroked_from, strokes = None, read_strokes(entry.strokes, image.shape)
    else:
        observer, thing = agreed_object(observers)
        stroked_from, strokes = observer + 1, draw_strokes(thing)
    if (strokes == 1).any():  # the report shows only the strokes that the metrics learn from
        strokes[strokes == 2] = 0
    exact = strokes.size <= MAX_EXACT_REGIONS if exact is None else exact
    exact_from = strokes.size if exact else EXACT_REGIONS
    trials = {}
    for method in methods:
        order = method.order or 2
        tree = build_hierarchy(image.pixels, method.metric, strokes, order, exact_from=exact_from)
        finest = encode(tree.cut(CUTS[0]).astype(np.uint8))
        trials[method] = ScoredHierarchy(follow(tree, observers), finest, tree.top(CUTS[0]))
    return ImageResult(
        entry.name,
        image.shape,
        stroked_from,
        trials,
        exact,
        photo=encode(image.pixels, "JPEG", quality=75),
        strokes=_overlay(strokes),
        observers=[(int(one.max()), _partition(image.pixels, one)) for one in observers],
    )


def _overlay(strokes: Bytes) -> bytes:
    """A clear PNG with the object's strokes in orange and the background's in blue, edged white."""
    colours = np.array([(0, 0, 0, 0), (255, 90, 0, 255), (0, 140, 255, 255)], np.uint8)[strokes]
    colours[cv2.dilate(strokes, np.ones((5, 5), np.uint8)) > strokes] = 255
    return encode(colours)


def _partition(pixels: Bytes, labels: Ints) -> bytes:
    """A PNG of the regions in their mean colours, outlined."""
    return encode(draw_regions(draw_regions(pixels, labels, "means"), labels, "outlines"))
