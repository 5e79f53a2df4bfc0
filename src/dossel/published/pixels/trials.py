"""Run every method of a comparison on each test frame."""

import logging
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from dossel.arrays import Bytes
from dossel.errors import InputError
from dossel.imagery.image import Image, Reading
from dossel.jobs.pool import Failure, open_pool
from dossel.model.features import Features
from dossel.model.mapping import see
from dossel.model.maps import ClassMap
from dossel.model.model import Model
from dossel.progress import Progress
from dossel.published.pixels.baselines import components, otsu_levels, watershed_basins
from dossel.published.pixels.cases import Case
from dossel.published.pixels.feature_sets import FeatureSet
from dossel.published.pixels.features import Blur
from dossel.published.pixels.pictures import Pictures
from dossel.published.pixels.pixelwise import Pixelwise
from dossel.published.pixels.results import Comparison, Outcome, Trial
from dossel.scoring.maps import score_map
from dossel.surveying.map_files import enlarged

_notices = logging.getLogger("dossel")
_Mapped = tuple[Bytes, float, float]
"""A map, and the seconds that its features and its classification took."""


@dataclass(frozen=True)
class Entrants:
    """The trained methods."""

    blur: Blur
    reading: Reading
    classifiers: Sequence[Pixelwise]
    model: Model | None
    own: Sequence[str]
    """The methods that use `model`: "fast", "default" or both."""
    resolution: float | None

    def try_all(
        self, cases: Sequence[Case], pictures: Pictures, jobs: int | None, progress: Progress
    ) -> Comparison:
        trials, failed = {}, {}
        with open_pool(jobs, None, progress) as pool:
            # Compile and load everything first, so that no method's time includes that.
            self._maps(Image(np.zeros((64, 64, 3), np.uint8)), None)
            for case, result in pool.map(partial(self._trial, pictures=pictures), cases, "Mapping"):
                if isinstance(result, Failure):
                    failed[case.name] = result.cause
                    _notices.warning(f"{case.name} was not examined: {result.cause}")
                else:
                    trials[case.name] = result
        if not trials:
            raise InputError("None of the test frames could be examined.")
        ordered = tuple(trials[case.name] for case in cases if case.name in trials)
        return Comparison(tuple(pictures.classes), ordered, dict(sorted(failed.items())))

    def _trial(self, case: Case, pictures: Pictures) -> Trial:
        image, labels = case.read(self.reading)
        maps = self._maps(image, case)
        outcomes = {
            method: Outcome(
                pictures.map(classes),
                None if labels is None else score_map(classes, labels, len(pictures.classes)),
                components(classes)[0],
                *seconds,
            )
            for method, (classes, *seconds) in maps.items()
        }
        blurred = self.blur.apply(image.pixels)
        shares = np.bincount(([*maps.values()][-1][0] if labels is None else labels).ravel())[1:]
        return Trial(
            case.name,
            pictures.photo(image.pixels),
            None if labels is None else pictures.map(labels),
            outcomes,
            {
                "otsu": components(otsu_levels(blurred))[0],
                "watershed": int(watershed_basins(blurred).max()),
            },
            variety=float(1 - shares.max(initial=1) / max(int(shares.sum()), 1)),
        )

    def _maps(self, image: Image, case: Case | None) -> dict[str, _Mapped]:
        maps = self._paper_maps(image) if self.classifiers else {}
        if self.model is not None:
            reading = self.model.reading
            reduced = case.at_working_scale(image, reading, self.resolution) if case else image
            for method in self.own:
                maps[method] = _own_map(self.model, reduced, method == "default", image)
        return maps

    def _paper_maps(self, image: Image) -> dict[str, _Mapped]:
        """The classifiers share one computation of the features."""
        maps = {c.name: ClassMap(*np.zeros((2, *image.shape), np.uint8)) for c in self.classifiers}
        seconds, start = dict.fromkeys(maps, 0.0), time.thread_time()
        for tile in FeatureSet("paper", self.blur).tiles(image.pixels, image.valid, image.valid):
            for one in self.classifiers:
                seconds[one.name] += _timed(one.fill, maps[one.name], tile, image)[1]
        features = time.thread_time() - start - sum(seconds.values())
        return {name: (maps[name].classes, features, seconds[name]) for name in maps}


def _own_map(model: Model, reduced: Image, look: bool, image: Image) -> _Mapped:
    features = Features(reduced, model.network)
    featuring = _timed(lambda: features.broad(look=look))[1]
    mapped, classifying = _timed(lambda: see(model, features, look=look).map)
    classes = enlarged(mapped.classes, image.shape)
    classes = classes if image.valid is None else classes * image.valid
    return classes, featuring, classifying


def _timed[T](function: Callable[..., T], *arguments: object) -> tuple[T, float]:
    """This thread's processor time, which other threads and programs do not add to."""
    start = time.thread_time()
    return function(*arguments), time.thread_time() - start
