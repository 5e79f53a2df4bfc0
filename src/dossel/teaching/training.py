"""Fit the sweep and the second look's head to labelled images."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from dossel.arrays import Floats
from dossel.classes import BUILT_IN
from dossel.cores import all_cores
from dossel.errors import InputError
from dossel.imagery.image import Reading
from dossel.labels.example import Example
from dossel.model.boosting import fit_boosted
from dossel.model.head import Head, fit_head
from dossel.model.model import Model
from dossel.model.pyramid import pyramid
from dossel.model.sweep import Sample, Sweep
from dossel.networks.weights import ensure_weights, second_look
from dossel.progress import Progress, silent
from dossel.teaching.augmentation import compressed, greyed, reframed, relit
from dossel.teaching.planting import can_plant, planted
from dossel.teaching.sampling import cell_labels, mistaken_cells, typical_cells, typical_tokens

T = TypeVar("T")

# Each budget is shared among the examples, so that memory does not grow with their number.
_VIEWS, _MOST_VIEWS_EACH = 500, 24
_LOOKS, _MOST_LOOKS_EACH = 200, 6
_CELLS, _MOST_CELLS_EACH = 150_000, 1400
_TOKENS = 40_000
_MEMORY = 14_000
_ROUNDS = 80
_PLANTED_SHARE, _GREY_SHARE = 0.7, 0.04
_MILD = 0.3
"""How hard to vary images of other classes, which may differ in nothing but colour."""
_THREADS = min(all_cores(), 8)


def fit_model(
    examples: Sequence[Example],
    classes: Sequence[str],
    reading: Reading,
    *,
    fast: bool = False,
    start: Model | None = None,
    effort: int = 1,
    progress: Progress = silent,
) -> Model:
    """Train on `examples`, which are read several times and never held together.

    With a `start`, whose classes must come first in `classes`, the examples correct that model
    and need not show every class. `effort` multiplies the views and cells that it studies. The
    same call gives the same model.
    """
    if start is not None and not isinstance(start.sweep, Sweep):
        raise InputError("Only a model of the default method can be taught further.")
    looks = not fast and (start is None or start.head is not None)
    if looks:
        ensure_weights()
    course = _Course(examples, tuple(classes), effort, progress)
    memory = start.sweep.memory if start and isinstance(start.sweep, Sweep) else None
    sweep = _fit_sweep(course, memory)
    head = _fit_head(course, start.head if start else None) if looks else None
    return Model(course.classes, reading, sweep, head)


@dataclass(frozen=True)
class _Course:
    examples: Sequence[Example]
    classes: tuple[str, ...]
    effort: int
    progress: Progress

    def share(self, total: int, most: int) -> int:
        return min(max(self.effort * total // max(len(self.examples), 1), 2), most)

    def study(
        self, stage: str, views: int, seed: int, work: Callable[[Example, bool, Generator], T]
    ) -> list[T]:
        """Call `work` on `views` views of each example, telling it which is the original."""

        def one(index: int) -> list[T]:
            example, random = self.examples[index], np.random.default_rng([seed, index])
            varied = self._views(example, views, random)
            return [work(view, view is example, random) for view in varied]

        results: list[T] = []
        pool = ThreadPoolExecutor(_THREADS)
        try:
            self.progress(stage, 0, len(self.examples))
            for done, some in enumerate(pool.map(one, range(len(self.examples))), 1):
                results += some
                self.progress(stage, done, len(self.examples))
        finally:
            pool.shutdown(cancel_futures=True)
        return results

    def _views(self, example: Example, count: int, random: Generator) -> Iterator[Example]:
        yield example
        strength = 1.0 if self.classes[:3] == BUILT_IN else _MILD
        for _ in range(count - 1):
            view = reframed(example, random, strength)
            steps: list[Callable[[Example, Generator], Example]]
            steps = [partial(relit, strength=0.8 * strength * random.random() ** 0.5)]
            if can_plant(self.classes, view.image):
                if random.random() < _PLANTED_SHARE:
                    steps.insert(random.integers(2), planted)
                if random.random() < _GREY_SHARE:
                    steps.append(greyed)
            for step in steps:
                view = step(view, random)
            yield compressed(view, random)


def _fit_sweep(course: _Course, memory: Sample | None) -> Sweep:
    """Fit a draft to typical cells, then the real thing to those and to the draft's mistakes."""
    views = course.share(_VIEWS, _MOST_VIEWS_EACH)
    quota = course.share(_CELLS // (views + 1), _MOST_CELLS_EACH)

    def typical(view: Example, original: bool, random: Generator) -> Sample:
        levels = pyramid(view.image.pixels, view.image.valid)
        return typical_cells(levels, cell_labels(view), quota * (1 + 2 * original), random)

    def mistaken(view: Example, original: bool, random: Generator) -> Sample:
        levels = pyramid(view.image.pixels, view.image.valid)
        wanted = quota * 2 if original else quota // 2
        return mistaken_cells(draft, levels, cell_labels(view), wanted, random)

    def fit(samples: list[Sample], rounds: int, rate: float) -> Sweep:
        sample = Sample.join(samples)
        if memory is not None:
            # A few strokes must be able to outweigh it, and many must not drown it.
            repeats = len(memory.labels) / len(sample.labels)
            old, new = (
                [memory] * round(max(0.5 / repeats, 1)),
                [sample] * round(min(max(repeats / 2, 1), 20)),
            )
            sample = Sample.join(old + new)
        trees = fit_boosted(
            sample.table, sample.labels, len(course.classes), rounds=rounds, rate=rate
        )
        return Sweep(
            trees, sample.take(np.random.default_rng(0).permutation(len(sample.labels))[:_MEMORY])
        )

    samples = course.study("Sampling the labels", views, 1, typical)
    if not any(len(sample.labels) for sample in samples):
        raise InputError("No pixel is labelled, so there is nothing to learn from.")
    draft = fit(samples, _ROUNDS // 3, 0.35)
    samples += course.study("Studying its mistakes", views, 2, mistaken)
    return fit(samples, _ROUNDS, 0.2)


def _fit_head(course: _Course, start: Head | None) -> Head:
    views = course.share(_LOOKS, _MOST_LOOKS_EACH)
    quota = course.share(_TOKENS // views, _TOKENS)

    def tokens(view: Example, original: bool, random: Generator) -> tuple[NDArray[Any], ...]:
        look = second_look(view.image)
        every: Floats = look.tokens.reshape(-1, look.tokens.shape[2])
        familiar = every[random.permutation(len(every))[: original * (quota // 2 + 1)]]
        return *typical_tokens(look, view.labels, quota, random), familiar

    parts = course.study("Taking a second look", views, 3, tokens)
    table, labels, familiar = map(np.concatenate, zip(*parts, strict=True))
    return fit_head(table, labels, len(course.classes), familiar, start)
