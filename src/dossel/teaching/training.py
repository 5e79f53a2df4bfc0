"""Train a model on labelled images, or correct one."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
from threadpoolctl import threadpool_limits

from dossel.classes import BUILT_IN
from dossel.cores import all_cores
from dossel.errors import InputError
from dossel.imagery.image import Reading
from dossel.labels.example import Example
from dossel.model.features import COLOURS, Features
from dossel.model.file import load_model
from dossel.model.mapping import Seen, see
from dossel.model.model import UNKNOWN, Model, Stack
from dossel.networks.sweep import current
from dossel.networks.weights import ensure_weights
from dossel.progress import Progress, silent
from dossel.teaching.augmentation import varied
from dossel.teaching.learner import learn
from dossel.teaching.sampling import Sample, sample_cells

# Each budget is shared among the examples, so that memory does not grow with their number.
_VIEWS, _MOST_VIEWS_EACH = 200, 24
_LOOKS = 100
_CELLS, _TOKENS = 120_000, 30_000
_CORRECTING_CELLS, _MOST_CELLS_EACH = 16_384, 1024
_MILD = 0.3
"""How hard to vary images of other classes, which may differ in nothing but colour."""

_Samples = dict[bool, list[Sample]]
"""Without the second look's tokens, and with them."""


def fit_model(
    examples: Sequence[Example],
    classes: Sequence[str],
    reading: Reading,
    *,
    fast: bool = False,
    start: Model | None = None,
    effort: int = 1,
    seed: int = 0,
    progress: Progress = silent,
) -> Model:
    """Train on `examples`, which are read once each and never held together.

    With a `start`, whose classes must come first in `classes`, the examples correct that model
    and need not show every class. `effort` multiplies the views, cells and steps of a new model,
    for a large and varied set. The same call gives the same model.
    """
    looks = [False, True] if not fast and (start is None or start.looks) else [False]
    if any(looks):
        ensure_weights()
    model = start or Model((), reading, network=current())
    count, strength = len(examples), 1.0 if tuple(classes[:3]) == BUILT_IN else _MILD

    def study(index: int) -> _Samples:
        example = examples[index]
        if start is None:
            random = np.random.default_rng([seed, index])
            return _views(example, model.network, looks, count / effort, strength, random)
        features, quota = Features(example.image, start.network), correcting_quota(count)
        return {
            look: [correcting_sample(see(start, features, look=look), example.labels, quota)]
            for look in looks
        }

    # The matrices are small: on a busy machine, BLAS threads make this many times slower.
    with threadpool_limits(1, "blas"):
        studied = _in_parallel(study, count, progress)
        stacks = []
        for look in looks:
            samples = [sample for each in studied for sample in each.pop(look)]
            if not any(sample.labels.any() for sample in samples):
                raise InputError("No pixel is labelled, so there is nothing to learn from.")
            under = stack_to_correct(start, look=look) if start else None
            stacks.append(
                learn(
                    samples, classes, under, look=look, seed=seed, effort=effort, progress=progress
                )
            )
    second, head = (stacks[1], model.head) if any(looks) else (None, None)
    return replace(model, classes=tuple(classes), head=head, fast=stacks[0], second=second)


def correcting_quota(images: int) -> int:
    """It changes only as their number doubles, so that the workbench seldom samples one again."""
    return min(max(_CORRECTING_CELLS >> (images - 1).bit_length(), 32), _MOST_CELLS_EACH)


def correcting_sample(seen: Seen, labels: np.ndarray, quota: int) -> Sample:
    random = np.random.default_rng(0)
    return sample_cells(seen.features, labels, seen.probabilities, quota, random, look=seen.looked)


def stack_to_correct(model: Model, *, look: bool) -> Stack:
    """A model with no layers remembers no cells, so it borrows the built-in model's."""
    stack, built_in = model.stack(look=look), load_model()
    cells = built_in.stack(look=look).cells
    if stack.layers or built_in.network != model.network or not len(cells):
        return stack
    rest, *colours = np.hsplit(cells, [-2 * COLOURS, -COLOURS])
    cells = np.hstack([rest, *(np.tile(part, -(-model.reading.bands // 3)) for part in colours)])
    return Stack((), cells, np.full(len(cells), UNKNOWN, np.uint8))


def _views(
    example: Example,
    network: str,
    looks: list[bool],
    among: float,
    strength: float,
    random: np.random.Generator,
) -> _Samples:
    """The example and varied parts of it, for its share `among` so many examples."""
    views = min(int(_VIEWS / among + random.random()), _MOST_VIEWS_EACH)
    wanted = {False: views, True: min(int(_LOOKS / among + random.random()), views // 2)}
    samples: _Samples = {look: [] for look in looks}
    for number in range(views + 1):
        view = varied(example, random, strength) if number else example
        features = Features(view.image, network)
        for look in (look for look in looks if number <= wanted[look]):
            # The original is the ground as it really is, and counts for as much as its views.
            quota = (_TOKENS if look else _CELLS) / among / 2 / (wanted[look] if number else 1)
            luck = np.random.default_rng(number)
            samples[look].append(
                sample_cells(features, view.labels, None, int(quota), luck, look=look)
            )
    return samples


def _in_parallel[T](work: Callable[[int], T], count: int, progress: Progress) -> list[T]:
    results: list[T] = []
    pool = ThreadPoolExecutor(min(all_cores(), 8))
    try:
        progress("Studying the labels", 0, count)
        for result in pool.map(work, range(count)):
            results.append(result)
            progress("Studying the labels", len(results), count)
    finally:
        pool.shutdown(cancel_futures=True)
    return results
