"""The report of a comparison: table, charts, maps side by side, and blind marking."""

import math
import random
import re
import secrets
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from dossel.classes import class_colours, no_data_colour
from dossel.files import write_file
from dossel.published.pixels.pictures import Pictures
from dossel.published.pixels.results import PUBLISHED, PUBLISHED_FEATURE_MS, TITLES, Comparison
from dossel.reports.pages import render
from dossel.tables import table_text


@dataclass(frozen=True)
class Setup:
    """How a comparison was made, for its reader."""

    training_images: int
    training_pixels: int
    """How many the paper's classifiers learnt from."""
    params: Mapping[str, Mapping[str, float]]
    notices: Sequence[str]


def write_report(
    comparison: Comparison, setup: Setup, baselines: Sequence[tuple[str, str]], pictures: Pictures
) -> None:
    """Write report.html and results.csv. `baselines` are captioned pictures of one frame."""
    path = pictures.output / "report.html"
    results = comparison.results
    scores = {method: result.score for method, result in results.items() if result.score}
    times = [ms for r in results.values() for ms in (r.feature_ms, r.classification_ms)]
    colours = class_colours(comparison.classes, pictures.palette)
    page = render(
        "compare.html",
        comparison=comparison,
        setup=setup,
        results=results,
        scores=scores,
        titles=TITLES,
        published=PUBLISHED,
        published_feature_ms=PUBLISHED_FEATURE_MS,
        error_step=_round_step(max((score.error for score in scores.values()), default=0) / 4),
        decades=max(math.ceil(math.log10(max(*times, 1))), 1),
        log10=math.log10,
        legend=list(zip(comparison.classes, colours, strict=True)),
        blank=no_data_colour(pictures.palette),
        baselines=baselines,
        marking=_marking(comparison),
        identity=_identity(path),
    )
    write_file(pictures.output / "results.csv", comparison.table())
    write_file(path, page)
    pictures.remove_unused(page)


def _identity(page: Path) -> str:
    """What the browser keeps this comparison's marks under. Running it again keeps them."""
    earlier = page.is_file() and re.search(rb'data-comparison="(\w+)"', page.read_bytes())
    return earlier[1].decode() if earlier else secrets.token_hex(8)


def _round_step(least: float) -> float:
    """The first of 0.01%, 0.02%, 0.05%, 0.1%, ..., 25% that is no less than `least`."""
    steps = (digit * 10.0**power for power in range(-4, 0) for digit in (1, 2, 5))
    return min(next(step for step in steps if step >= least), 0.25)


def _marking(comparison: Comparison) -> list[dict[str, Any]]:
    """The maps to judge, frame by frame, so that stopping early is fair to every method."""
    shuffle = random.Random(0).sample
    unlabelled = [trial for trial in comparison.trials if not trial.labels_picture]
    trials = unlabelled or comparison.trials
    return [
        {
            "method": method,
            "frame": trial.picture,
            "map": trial.outcomes[method].picture,
            "cells": table_text([trial.name, method], []).rstrip(),
        }
        for trial in shuffle(trials, len(trials))
        for method in shuffle(list(trial.outcomes), len(trial.outcomes))
    ]
