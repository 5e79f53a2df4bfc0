"""What `compare` measures, and its table."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean, median
from typing import Self

from dossel.scoring.maps import MapScore, pool_scores
from dossel.tables import table_text

TITLES = {
    "tree": "Decision tree",
    "knn": "kNN",
    "bayes": "Naive Bayes",
    "forest": "Random forest",
    "svm": "SVM",
    "kmeans": "k-means",
    "fast": "Dossel --fast",
    "default": "Dossel default",
}
PUBLISHED = {
    "tree": (0.822, 136),
    "knn": (0.926, 420_098),
    "bayes": (0.928, 320),
    "forest": (0.96, 3542),
}
"""The paper's Table 2: the share of frames that its expert accepted, and ms to classify one."""
PUBLISHED_FEATURE_MS = 7023


@dataclass(frozen=True)
class Outcome:
    """What one method made of one frame."""

    picture: str
    score: MapScore | None
    """None if the frame has no labels."""
    components: int
    feature_seconds: float
    classification_seconds: float


@dataclass(frozen=True)
class Trial:
    """One test frame under every method."""

    name: str
    picture: str
    labels_picture: str | None
    outcomes: Mapping[str, Outcome]
    baselines: Mapping[str, int]
    """The component counts of "otsu" and "watershed"."""
    variety: float
    """The share of the frame outside its commonest class."""


@dataclass(frozen=True)
class MethodResult:
    """One method over all test frames. Times are one core's, for a frame."""

    score: MapScore | None
    """Pooled over the labelled frames; None if there are none."""
    false_water: float | None
    components: float
    """The median over frames."""
    feature_ms: float
    classification_ms: float

    @classmethod
    def pooled(cls, outcomes: Sequence[Outcome], classes: Sequence[str]) -> Self:
        score = pool_scores((o.score for o in outcomes if o.score), len(classes))
        counts_water = score.frames and "water" in classes
        return cls(
            score if score.frames else None,
            score.false_share(classes.index("water") + 1) if counts_water else None,
            median(o.components for o in outcomes),
            1000 * fmean(o.feature_seconds for o in outcomes),
            1000 * fmean(o.classification_seconds for o in outcomes),
        )


@dataclass(frozen=True)
class Comparison:
    classes: tuple[str, ...]
    trials: tuple[Trial, ...]
    failed: Mapping[str, str]
    """Each test frame that could not be examined, and why."""

    @property
    def results(self) -> dict[str, MethodResult]:
        """By method."""
        return {
            method: MethodResult.pooled(
                [trial.outcomes[method] for trial in self.trials], self.classes
            )
            for method in self.trials[0].outcomes
        }

    @property
    def baselines(self) -> dict[str, float]:
        """The median component count of each baseline."""
        names = self.trials[0].baselines
        return {name: median(trial.baselines[name] for trial in self.trials) for name in names}

    @property
    def most_varied(self) -> Trial:
        return max(self.trials, key=lambda trial: trial.variety)

    def table(self) -> str:
        """CSV, with a row for each method and baseline. Shares run from 0 to 1."""
        ious = [f"iou_{name}" for name in self.classes]
        scored = ["labelled_frames", "acceptable_frames", "error", "mean_iou", *ious]
        header = ["method", "frames", *scored, "false_water", "feature_ms", "classification_ms"]
        header += ["components", "published_acceptable", "published_classification_ms"]
        rows: dict[str, dict[str, float | None]] = {}
        for method, result in self.results.items():
            rows[method] = {key: getattr(result, key) for key in header if hasattr(result, key)}
            rows[method] |= dict(zip(header[-2:], PUBLISHED.get(method, ()), strict=False))
            if score := result.score:
                values = score.frames, score.acceptable, score.error, score.mean_iou, *score.iou
                rows[method] |= dict(zip(scored, values, strict=True))
        rows |= {name: {"components": count} for name, count in self.baselines.items()}
        cells = (
            [method, len(self.trials), *(_number(row.get(key)) for key in header[2:])]
            for method, row in rows.items()
        )
        return table_text(header, cells)


def _number(value: float | None) -> float | None:
    return None if value is None or math.isnan(value) else round(value, 6)
