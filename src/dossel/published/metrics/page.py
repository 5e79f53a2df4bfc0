"""The page of `compare-regions`."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from dossel.arrays import Doubles
from dossel.published.metrics.protocol import CUTS
from dossel.published.metrics.results import ImageResult, Method, RegionComparison
from dossel.reports.pages import data_uri, render

_COLOURS = ("#222222", "#999999", "#56b4e9", "#0072b2", "#cc79a7", "#d55e00", "#009e73", "#e69f00")


@dataclass(frozen=True)
class _Graph:
    """Heights are shares of `ceiling`; there is one for each of CUTS."""

    lines: Sequence[tuple[str, str, Sequence[float]]]
    ceiling: float


def regions_page(comparison: RegionComparison, title: str) -> str:
    images = comparison.images
    methods = list(images[0].trials)
    # The published method leads each image's card, where it was run.
    featured = next((m for m in methods if m == Method("polynomial", 2)), methods[-1])
    one_order = {m.metric: m for m in [*methods, featured]}.values()
    graphed = [m for m in methods if m in one_order]

    def means(shown: Sequence[ImageResult]) -> _Graph:
        curves = [np.mean([i.trials[m].evolution.means for i in shown], axis=0) for m in graphed]
        return _graph(list(map(str, graphed)), np.array(curves))

    def by_observer(image: ImageResult) -> _Graph:
        curves = image.trials[featured].evolution.by_observer.T
        return _graph([f"observer {n + 1}" for n in range(len(curves))], curves)

    return render(
        "regions.html",
        title=title,
        comparison=comparison,
        cuts=CUTS,
        featured=featured,
        graphed=graphed,
        orders=[m.order for m in methods if m.order],
        means=means,
        by_observer=by_observer,
        hierarchies=[_hierarchies(image) for image in images],
    )


def _graph(names: Sequence[str], curves: Doubles) -> _Graph:
    ceiling = max(np.ceil(curves.max() * 5) / 5, 0.2)
    lines = [
        (name, _COLOURS[at % len(_COLOURS)], (curves[at] / ceiling).tolist())
        for at, name in enumerate(names)
    ]
    return _Graph(lines, ceiling)


def _hierarchies(image: ImageResult) -> list[dict[str, object]]:
    """What the page's script needs to cut each hierarchy at any count."""
    return [
        {
            "metric": method.metric,
            "order": method.order,
            "finest": data_uri(trial.finest, "image/png"),
            "parents": trial.top.parents.tolist(),
            "ranks": trial.top.ranks.tolist(),
            "index": dict(zip(CUTS, trial.evolution.means.round(3).tolist(), strict=True)),
        }
        for method, trial in image.trials.items()
    ]
