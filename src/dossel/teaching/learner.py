"""The one learner: it fits a layer to sampled cells, quickly enough to follow every stroke.

A layer of a new model answers with a class. A layer that corrects a model may also answer "as
before", and does so wherever the strokes give it no reason not to: on strokes that the model had
right, on the unpainted ground of the same images, and on the cells that the model remembers.
"""

from collections.abc import Sequence
from dataclasses import astuple, dataclass, replace

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from dossel.arrays import Bytes, Floats
from dossel.classes import class_key
from dossel.model.layer import AS_BEFORE, Layer
from dossel.model.model import Stack
from dossel.networks.sweep import OUTPUTS
from dossel.progress import Progress, silent
from dossel.teaching.sampling import Sample, draw


@dataclass(frozen=True)
class _Settings:
    steps: int
    rate: float
    noise: float
    """Added to the scaled features, so that what is learnt holds for similar ground."""
    decay: float
    emphasis: tuple[float, ...]
    """Of any tokens, then of the network's features, fine features and logits, and the colours."""


_NEW = {
    False: _Settings(1000, 0.01, 0.5, 1.0, (0.7, 1, 1.5, 1)),
    True: _Settings(800, 0.01, 1.1, 3.0, (0.5, 0.5, 0.6, 1, 0.7)),
}
_CORRECTION = {
    False: _Settings(240, 0.02, 0.3, 0.1, (1, 1, 1.5, 1)),
    True: _Settings(400, 0.01, 0.3, 0.1, (0.2, 1, 1, 1.5, 1)),
}
_REMEMBERED = {False: 3800, True: 340}
"""Each of the three is without the second look's tokens, and with them."""
_HIDDEN, _BATCH, _EPOCH = 32, 256, 60
_STROKES, _ANCHORS, _MEMORY = 0.15, 0.3, 0.55
"""A correction's shares of the cells that it is shown. The first grows with the images painted."""
_HINTS = {"water": ["water"], "other": ["road", "building", "boat"]}
_HINTS |= {name: [name] for name in _HINTS["other"]}
_HINT_GAIN, _HINT_FLOOR = 1.2, -2.5
_BLACK, _BLACK_GAIN = 28, -2.0
"""The brightness feature of a block whose pixels are about 8 of 255."""


@dataclass(frozen=True, eq=False)
class _Problem:
    table: Floats
    sources: tuple[int, ...]
    answers: Bytes
    fit: Floats
    """(n, answers): how well each answer would suit each cell, from 0 to 1."""
    odds: Floats
    """How often each cell is shown."""


def learn(
    samples: Sequence[Sample],
    classes: Sequence[str],
    start: Stack | None,
    *,
    look: bool = False,
    seed: int = 0,
    effort: int = 1,
    progress: Progress = silent,
) -> Stack:
    """A new stack of one layer, or `start` with one more. Equal calls give equal stacks."""
    random, sources = np.random.default_rng(seed), samples[0].sources
    table = np.concatenate([sample.table for sample in samples])
    labels = np.concatenate([sample.labels for sample in samples])
    # A rare class is usually the one that is being looked for.
    odds = (np.bincount(labels).clip(1) ** (-0.5 / effort))[labels] * (labels > 0)
    kept = _varied(table, odds, _REMEMBERED[look] // (4 if start else 1), random)
    cells = table[kept].astype(np.float16)
    if start is None:
        answers = np.arange(1, len(classes) + 1, dtype=np.uint8)
        problem = _Problem(
            table, sources, answers, np.eye(len(answers), dtype="f4")[labels - 1], odds
        )
        # With more to learn from, it needs less holding back.
        steps, rate, noise, decay, emphasis = astuple(_NEW[look])
        settings = _Settings(steps * effort, rate, noise / effort, decay / effort**2, emphasis)
        layer = _fit(problem, _hints(problem, classes), settings, random, progress)
        return Stack((layer,), cells, labels[kept])

    earlier = np.concatenate([sample.earlier for sample in samples])
    earlier = np.pad(earlier, ((0, 0), (1, len(classes) - earlier.shape[1]))) / np.float32(255)
    was_right = earlier[np.arange(len(labels)), labels]
    if not len(wrong := labels[(labels > 0) & (was_right < 0.5)]):
        return start
    answers = np.append(AS_BEFORE, np.unique(wrong)).astype(np.uint8)
    fit = np.where(labels[:, None] > 0, labels[:, None] == answers, earlier[:, answers])
    fit[:, AS_BEFORE] = np.where(labels > 0, was_right, 1)
    remembered = start.cells.reshape(-1, table.shape[1])
    own, share = _Problem(table, sources, answers, fit, odds), _STROKES * len(samples) ** 0.7
    problem = _anchored(own, remembered, start.labels, min(share, 2))
    layer = _fit(problem, _hints(problem, ()), _CORRECTION[look], random, progress)
    older = np.sort(random.permutation(len(remembered))[: _REMEMBERED[look] - len(kept)])
    cells = np.vstack([remembered[older], cells])
    return Stack((*start.layers, layer), cells, np.append(start.labels[older], labels[kept]))


def _varied(table: Floats, odds: Floats, count: int, random: Generator) -> NDArray[np.intp]:
    """Up to `count` cells. Those far from a sample of the rest are likelier, as in k-means++."""
    pool = np.unique(draw(odds, 4 * count, random))
    points = table[pool] - table[pool].mean(0)
    points /= points.std(0) + 1e-3
    others, sizes = slice(None, None, len(pool) // 200 + 1), np.square(points).sum(1)
    gaps = (sizes[others] - 2 * points @ points[others].T).min(1) + sizes
    return np.unique(pool[draw(gaps.clip(1e-3), count, random)])


def _anchored(own: _Problem, cells: NDArray[np.float16], labels: Bytes, share: float) -> _Problem:
    fit = np.asarray((labels[:, None] == own.answers) | (own.answers == AS_BEFORE), np.float32)
    is_anchor = own.odds == 0
    odds = share * own.odds / own.odds.sum() + _ANCHORS * is_anchor / is_anchor.sum().clip(1)
    return replace(
        own,
        table=np.concatenate([own.table, cells]),
        fit=np.concatenate([own.fit, fit]),
        odds=np.append(odds, np.full(len(fit), _MEMORY / max(len(fit), 1))),
    )


def _hints(problem: _Problem, classes: Sequence[str]) -> Layer:
    """Fixed hidden units that add the network's own opinion to the classes that it knows by name.

    It has seen more kinds of water and of road than any one flight shows. And black, which it may
    take for dark water, is where a camera saw nothing.
    """
    count, (outputs, colours) = problem.table.shape[1], problem.sources[-2:]
    units = []
    for answer, name in enumerate(map(class_key, classes)):
        for output in _HINTS.get(name, ()) if problem.fit[:, answer].any() else ():
            feature = count - colours - outputs + OUTPUTS.index(output)
            units.append((feature, 1, -_HINT_FLOOR, answer, _HINT_GAIN))
        if name == "water":
            units.append((count - colours, -1, _BLACK, answer, _BLACK_GAIN))
    inner = np.zeros((count + 1, len(units)), np.float32)
    outer = np.zeros((len(units) + 1, len(problem.answers)), np.float32)
    for unit, (feature, sign, bias, answer, gain) in enumerate(units):
        inner[feature, unit], inner[-1, unit], outer[unit, answer] = sign, bias, gain
    return Layer(problem.answers, inner, outer)


def _fit(
    problem: _Problem, fixed: Layer, settings: _Settings, random: Generator, progress: Progress
) -> Layer:
    """Add hidden units to the `fixed` ones, by Adam (Kingma and Ba 2015) with weight decay."""
    typical = problem.table[draw(problem.odds, 2000, random)]
    mean, scale = typical.mean(0), _scale(typical.std(0), problem.sources, settings.emphasis)
    offsets = np.maximum(problem.table @ fixed.inner[:-1] + fixed.inner[-1], 0) @ fixed.outer[:-1]
    answers, count = problem.answers, len(mean) + 1
    hidden = _HIDDEN * (1 + (len(answers) > 8)) - fixed.inner.shape[1]
    weights, slope, speed, size = np.zeros((4, count * hidden + (hidden + 1) * len(answers)), "f4")
    inner, inner_slope = (a[: count * hidden].reshape(count, -1) for a in (weights, slope))
    outer, outer_slope = (a[count * hidden :].reshape(hidden + 1, -1) for a in (weights, slope))
    inner[:-1] = random.normal(0, 0.5 * count**-0.5, (count - 1, hidden))
    outer[:-1] = random.normal(0, 0.1, (hidden, len(answers)))
    outer[-1] = np.where(problem.fit.any(0), 2 * (answers == AS_BEFORE), -20)
    noise = settings.noise * random.standard_normal(4 * _BATCH * count, np.float32)
    for step in range(settings.steps):
        if (at := step % _EPOCH * _BATCH) == 0:
            progress("Fitting", step, settings.steps)
            chosen = random.permutation(draw(problem.odds, _EPOCH * _BATCH, random))
        part, shift = chosen[at : at + _BATCH], random.integers(3 * _BATCH * count)
        table = problem.table[part]
        table -= mean
        table *= scale
        table += noise[shift : shift + table.size].reshape(table.shape)
        active = np.maximum(table @ inner[:-1] + inner[-1], 0)
        error = _error(active @ outer[:-1] + outer[-1] + offsets[part], problem.fit[part])
        back = (error @ outer[:-1].T) * (active > 0)
        outer_slope[:-1], outer_slope[-1] = active.T @ error, error.sum(0)
        inner_slope[:-1], inner_slope[-1] = table.T @ back, back.sum(0)
        speed += 0.1 * (slope + 1e-12 - speed)  # never 0: denormal numbers are slow
        size += max(0.01, 1 / (step + 1)) * (slope * slope + 1e-9 - size)
        rate = settings.rate * (1 - step / settings.steps)
        weights -= rate * speed / np.sqrt(size)
        inner[:-1] *= 1 - rate * settings.decay
    inner[:-1] *= scale[:, None]
    inner[-1] -= mean @ inner[:-1]
    return Layer(answers, np.hstack([fixed.inner, inner]), np.vstack([fixed.outer[:-1], outer]))


def _error(logits: Floats, fit: Floats) -> Floats:
    """The slope of -log(the sum of each answer's probability times its fit)."""
    given = np.exp(np.maximum(logits.T - logits.max(1), -20, order="C"))
    given /= given.sum(0)
    suited = given * fit.T
    return np.asarray(given - suited / (suited.sum(0) + 1e-20)).T


def _scale(spread: Floats, sources: Sequence[int], emphasis: Sequence[float]) -> Floats:
    """A feature that hardly varies stays faint beside the others of its source."""
    parts = zip(np.split(spread, np.cumsum(sources)[:-1]), emphasis, strict=True)
    return np.concatenate([2 * weight / (part + part.mean() + 1e-3) for part, weight in parts])
