"""The Mumford-Shah authors' experiment, on any folder in Berkeley format."""

import logging
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from dossel.errors import InputError
from dossel.files import StrPath, write_file
from dossel.jobs.pool import Failure, open_pool
from dossel.labels.berkeley import find_entries
from dossel.merging.hierarchy import METRICS
from dossel.progress import Progress, silent
from dossel.published.metrics.page import regions_page
from dossel.published.metrics.results import RegionComparison, cuts_csv, indexes_csv, standings
from dossel.published.metrics.trials import choose_entries, choose_methods, examine, listed
from dossel.published.output import check_folder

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
    exact: bool | None = None,
    jobs: int | None = None,
    overwrite: bool = False,
    progress: Progress = silent,
) -> RegionComparison:
    """Score every metric at 22 cuts against every observer, and write the tables and a report.

    It takes all of the folder's images, unless `agreed` asks for those on which observers agree
    most, or `images` names some; given both, it takes both. By default, merging is `exact` in
    every image that is small enough.
    """
    check_folder(Path(output), _FILES, overwrite)
    methods = choose_methods(listed(metrics), listed(orders))
    entries = find_entries(Path(folder), None if strokes is None else Path(strokes))
    with open_pool(jobs, progress=progress) as pool:
        entries = choose_entries(entries, listed(images), agreed, pool)
        done = dict(pool.map(partial(examine, methods=methods, exact=exact), entries, "Merging"))

    failed = {entry.name: one.cause for entry, one in done.items() if isinstance(one, Failure)}
    scored = [one for entry in entries if not isinstance(one := done[entry], Failure)]
    if not scored:
        raise InputError("No image could be scored. {}: {}".format(*next(iter(failed.items()))))
    for name, cause in failed.items():
        logging.getLogger("dossel").warning("%s was not scored. %s", name, cause)
    comparison = RegionComparison(scored, standings(scored), failed)
    page = regions_page(comparison, Path(folder).resolve().name)
    for name, text in zip(_FILES, (indexes_csv(scored), cuts_csv(scored), page), strict=True):
        write_file(Path(output) / name, text)
    return comparison
