"""The page of `compare-regions`."""

import numpy as np

from dossel.published.metrics.protocol import CUTS
from dossel.published.metrics.results import ImageResult, Method, RegionComparison
from dossel.reports.pages import render


def regions_page(comparison: RegionComparison, title: str) -> str:
    images = comparison.images
    methods = list(images[0].trials)
    # The published method leads each image's card, where it was run.
    featured = next((m for m in methods if m == Method("polynomial", 2)), methods[-1])
    one_order = {m.metric: m for m in [*methods, featured]}.values()
    graphed = [m for m in methods if m in one_order]
    # (images, cuts, methods, the four dissimilarities)
    curves = [[i.trials[m].evolution.values.mean(axis=1) for m in graphed] for i in images]
    return render(
        "regions.html",
        title=title,
        comparison=comparison,
        cuts=CUTS,
        featured=featured,
        graphed=graphed,
        orders=[m.order for m in methods if m.order],
        observers=[f"observer {n + 1}" for n in range(max(len(i.observers) for i in images))],
        curves=np.swapaxes(curves, 1, 2),
        hierarchies=[_hierarchies(image) for image in images],
    )


def _hierarchies(image: ImageResult) -> list[dict[str, object]]:
    """What the page's script needs to cut each hierarchy at any count."""
    return [
        {
            "metric": method.metric,
            "order": method.order,
            "parents": trial.top.parents.tolist(),
            "ranks": trial.top.ranks.tolist(),
            "index": dict(zip(CUTS, trial.evolution.means.round(3).tolist(), strict=True)),
        }
        for method, trial in image.trials.items()
    ]
