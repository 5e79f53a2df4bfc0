"""What the comparison of metrics finds, and its CSV files."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import astuple, dataclass, fields

import numpy as np

from dossel.merging.tree import Hierarchy
from dossel.published.metrics.protocol import CUTS, Evolution, deviation
from dossel.scoring.partitions import Benchmark, PartitionScore, benchmark
from dossel.tables import table_text


@dataclass(frozen=True)
class Method:
    metric: str
    order: int | None = None
    """Of the polynomial metric alone."""

    def __str__(self) -> str:
        return self.metric if self.order is None else f"{self.metric}, order {self.order}"


@dataclass(frozen=True, eq=False)
class ScoredHierarchy:
    """One method on one image."""

    evolution: Evolution
    finest: bytes
    """A grey PNG of the protocol's finest cut."""
    top: Hierarchy
    """How the regions of that cut go on to merge."""


@dataclass(frozen=True, eq=False)
class ImageResult:
    name: str
    shape: tuple[int, int]
    stroked_from: int | None
    """The observer, from 1, whose partition the strokes were generated from. None if given."""
    trials: Mapping[Method, ScoredHierarchy]
    exact: bool
    """Whether even the earliest merges were made one at a time."""
    photo: bytes
    strokes: bytes
    observers: Sequence[tuple[int, bytes]]
    """Each one's count of regions, and a picture of them."""


@dataclass(frozen=True)
class Standing:
    """One method over all the images."""

    method: Method
    index: float
    """The mean, over images, of the index at each one's best cut."""
    dissimilarities: tuple[float, ...]
    """The Rand, Fowlkes-Mallows, Jaccard and van Dongen values that `index` is the mean of."""
    deviation: float
    """The mean deviation between observers at that cut. NaN if no image has two observers."""
    lead: float
    """How much lower its index is than the first method's, on average."""
    lead_error: float
    """The standard error of that difference. NaN for a lone image."""
    wins: int
    """Images on which no method has a lower index."""
    benchmark: Benchmark


@dataclass(frozen=True, eq=False)
class RegionComparison:
    images: Sequence[ImageResult]
    standings: Sequence[Standing]
    failed: Mapping[str, str]
    """Why each of the other images could not be scored."""


def standings(images: Sequence[ImageResult]) -> list[Standing]:
    methods = list(images[0].trials)
    runs = [[image.trials[method].evolution for image in images] for method in methods]
    best = np.array([[run.means[run.best] for run in row] for row in runs])
    leads, pixels = best[0] - best, [image.shape[0] * image.shape[1] for image in images]
    errors = deviation(leads) / np.sqrt(len(images))
    return [
        Standing(
            method,
            index=float(best[at].mean()),
            dissimilarities=tuple(
                np.mean([r.values[r.best].mean(0) for r in runs[at]], 0).tolist()
            ),
            deviation=_mean_of_known([run.deviations[run.best] for run in runs[at]]),
            lead=float(leads[at].mean()),
            lead_error=float(errors[at]),
            wins=int((best[at] == best.min(axis=0)).sum()),
            benchmark=benchmark([run.scores for run in runs[at]], pixels),
        )
        for at, method in enumerate(methods)
    ]


def _mean_of_known(values: Sequence[float]) -> float:
    return np.nan if np.isnan(values).all() else float(np.nanmean(values))


def indexes_csv(images: Sequence[ImageResult]) -> str:
    """A row for every image, method, cut and observer."""
    header = ["image", "metric", "order", "regions", "observer", "index"]
    rows = (
        [*lead, k, observer, *(round(value, 6) for value in (one.mean, *astuple(one)))]
        for _, lead, run in _runs(images)
        for k, cut in zip(CUTS, run.scores, strict=True)
        for observer, one in enumerate(cut, 1)
    )
    return table_text([*header, *(field.name for field in fields(PartitionScore))], rows)


def cuts_csv(images: Sequence[ImageResult]) -> str:
    """A row for every image, method and cut, over its observers."""
    header = ["image", "metric", "order", "regions", "mean", "deviation", "best", "strokes"]
    rows = (
        [
            *lead,
            k,
            round(float(mean), 6),
            None if np.isnan(spread) else round(float(spread), 6),
            int(k == CUTS[run.best]),
            f"generated from observer {image.stroked_from}" if image.stroked_from else "given",
        ]
        for image, lead, run in _runs(images)
        for k, mean, spread in zip(CUTS, run.means, run.deviations, strict=True)
    )
    return table_text(header, rows)


def _runs(images: Sequence[ImageResult]) -> Iterator[tuple[ImageResult, list[object], Evolution]]:
    for image in images:
        for method, trial in image.trials.items():
            yield image, [image.name, method.metric, method.order], trial.evolution
