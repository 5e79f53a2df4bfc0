"""The Mumford-Shah authors' experiment, on any folder in Berkeley format."""

import logging
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np

from dossel.errors import InputError
from dossel.files import StrPath, refuse_existing, write_file
from dossel.imagery.loader import read_image
from dossel.jobs.pool import Failure, Pool, open_pool
from dossel.labels.berkeley import Entry, find_entries, read_observers
from dossel.labels.drawn_strokes import agreed_object, draw_strokes
from dossel.labels.object_strokes import read_strokes
from dossel.merging.hierarchy import METRICS, build_hierarchy, check_metric
from dossel.merging.polynomial import check_order
from dossel.merging.tree import EXACT_REGIONS
from dossel.progress import Progress, silent
from dossel.published.metrics import results
from dossel.published.metrics.page import regions_page
from dossel.published.metrics.protocol import CUTS, follow
from dossel.published.metrics.results import ImageResult, Method, RegionComparison, Trial
from dossel.reports.region_pictures import encode, partition_picture, strokes_overlay
from dossel.scoring.partitions import disagreement

_FILES = ("indexes.csv", "cuts.csv", "report.html")


def compare_regions(
    folder: StrPath,
    output: StrPath,
    *,
    strokes: StrPath | None = None,
    agreed: int | None = None,
    images: str | Sequence[str] = (),
    metrics: str | Sequence[str] = METRICS,
    orders: str | Sequence[int] = (1, 2, 3, 4),
    exact: bool = False,
    jobs: int | None = None,
    overwrite: bool = False,
    progress: Progress = silent,
) -> RegionComparison:
    """Score every metric at 22 cuts against every observer, and write the tables and a report.

    It takes all of the folder's images, unless `agreed` asks for those on which observers agree
    most, or `images` names some; given both, it takes both.
    """
    paths = [Path(output) / name for name in _FILES]
    for path in paths:
        refuse_existing(path, overwrite)
    methods = _methods(_listed(metrics), _listed(orders))
    entries = find_entries(Path(folder), None if strokes is None else Path(strokes))
    with open_pool(jobs, progress=progress) as pool:
        entries = _choose(entries, _listed(images), agreed, pool)
        done = dict(pool.map(partial(_examine, methods=methods, exact=exact), entries, "Merging"))

    failed = {entry.name: one.cause for entry, one in done.items() if isinstance(one, Failure)}
    scored = [one for entry in entries if not isinstance(one := done[entry], Failure)]
    if not scored:
        raise InputError("No image could be scored. {}: {}".format(*next(iter(failed.items()))))
    for name, cause in failed.items():
        logging.getLogger("dossel").warning("%s was not scored. %s", name, cause)
    comparison = RegionComparison(scored, results.standings(scored), failed)
    page = regions_page(comparison, Path(folder).resolve().name)
    texts = results.indexes_csv(scored), results.cuts_csv(scored), page
    for path, text in zip(paths, texts, strict=True):
        write_file(path, text)
    return comparison


def _listed(values: str | Sequence[object]) -> list[str]:
    parts = values.split(",") if isinstance(values, str) else map(str, values)
    return list(dict.fromkeys(part.strip() for part in parts if part.strip()))


def _methods(metrics: list[str], orders: list[str]) -> list[Method]:
    if not (metrics and orders):
        raise InputError("metrics and orders must each name at least one.")
    numbers = [check_order(int(order) if order.isdecimal() else order) for order in orders]
    return [
        Method(metric, order)
        for metric in dict.fromkeys(map(check_metric, metrics))
        for order in (numbers if metric == "polynomial" else [None])
    ]


def _choose(entries: list[Entry], names: list[str], agreed: int | None, pool: Pool) -> list[Entry]:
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


def _examine(entry: Entry, methods: list[Method], exact: bool) -> ImageResult:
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
    exact_from = strokes.size if exact else EXACT_REGIONS
    trials = {}
    for method in methods:
        order = method.order or 2
        tree = build_hierarchy(image.pixels, method.metric, strokes, order, exact_from=exact_from)
        finest = encode(tree.cut(CUTS[0]).astype(np.uint8))
        trials[method] = Trial(follow(tree, observers), finest, tree.top(CUTS[0]))
    return ImageResult(
        entry.name,
        image.shape,
        stroked_from,
        trials,
        photo=encode(image.pixels, "JPEG", quality=75),
        strokes=strokes_overlay(strokes),
        observers=[(int(one.max()), partition_picture(image.pixels, one)) for one in observers],
    )
