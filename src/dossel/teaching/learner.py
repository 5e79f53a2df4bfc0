"""The one learner: it fits a layer to sampled cells, quickly enough to follow every stroke.

A layer of a new model answers with a class. A layer that corrects a model may also answer "as
before", and does so wherever the strokes give it no reason not to: on strokes that the model had
right, on the unpainted ground of the same images, and on the cells that the model remembers.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from dossel.arrays import Bytes, Floats
from dossel.model.layer import AS_BEFORE, Layer
from dossel.model.model import Stack
from dossel.progress import Progress, silent
from dossel.teaching.sampling import Sample, draw


@dataclass(frozen=True)
class Settings:
    steps: int
    rate: float
    noise: float
    """Added to the standardised features, so that what is learnt holds for similar ground."""
    decay: float
    hidden: int = 32


NEW = Settings(steps=2000, rate=0.006, noise=0.4, decay=0.1)
CORRECTION = Settings(steps=240, rate=0.02, noise=0.3, decay=0.1)
_BATCH, _ROUNDS = 256, 4
_EMPHASIS = [0.5, 1.0, 1.0, 1.5, 1.0]
"""Of the tokens, the network's features, its fine features, its logits and the colours."""
_BALANCE = 0.5
_HARD = 4.0
_STROKES, _ANCHORS, _MEMORY = 0.2, 0.3, 0.5
_REMEMBERED, _REMEMBERED_TOKENS = 3000, 400


@dataclass(frozen=True, eq=False)
class _Problem:
    table: Floats
    fit: Floats
    """(n, answers): how well each answer would suit each cell, from 0 to 1."""
    odds: Floats
    """How often each cell is shown."""


def learn(
    samples: Sequence[Sample],
    classes: int,
    start: Stack | None,
    *,
    seed: int = 0,
    effort: int = 1,
    progress: Progress = silent,
) -> Stack:
    """A new stack of one layer, or `start` with one more. Equal calls give equal stacks."""
    random = np.random.default_rng(seed)
    table = np.concatenate([sample.table for sample in samples])
    labels = np.concatenate([sample.labels for sample in samples])
    odds = (np.bincount(labels).clip(1) ** -_BALANCE)[labels] * (labels > 0)
    room = _REMEMBERED if len(samples[0].sources) < len(_EMPHASIS) else _REMEMBERED_TOKENS
    kept = np.unique(draw(odds, room // 4 if start else room, random))
    cells, remembered = table[kept].astype(np.float16), labels[kept]
    if start is None:
        answers = np.arange(1, classes + 1, dtype=np.uint8)
        fit = np.asarray(labels[:, None] == answers, np.float32)
        problem = _Problem(table, fit, odds)
        layer = _fit(problem, answers, samples[0].sources, NEW, effort, random, progress)
        return Stack((layer,), cells, remembered)
    earlier = np.concatenate([sample.earlier for sample in samples])
    earlier = np.pad(earlier, ((0, 0), (1, classes - earlier.shape[1]))) / np.float32(255)
    was_right = earlier[np.arange(len(labels)), labels]
    if not len(wrong := labels[(labels > 0) & (was_right < 0.5)]):
        return start
    answers = np.append(AS_BEFORE, np.unique(wrong)).astype(np.uint8)
    fit = np.where(labels[:, None] > 0, labels[:, None] == answers, earlier[:, answers])
    fit[:, AS_BEFORE] = np.where(labels > 0, was_right, 1)
    problem = _with_anchors(_Problem(table, fit, odds), start, answers)
    layer = _fit(problem, answers, samples[0].sources, CORRECTION, effort, random, progress)
    older = np.sort(random.permutation(len(start.labels))[: room - len(kept)])
    cells = np.vstack([start.cells[older].reshape(-1, cells.shape[1]), cells])
    return Stack((*start.layers, layer), cells, np.append(start.labels[older], remembered))


def _with_anchors(own: _Problem, start: Stack, answers: Bytes) -> _Problem:
    fit = np.asarray(start.labels[:, None] == answers, np.float32)
    fit[:, AS_BEFORE] = 1
    is_anchor = own.odds == 0
    odds = _STROKES * own.odds / own.odds.sum() + _ANCHORS * is_anchor / is_anchor.sum().clip(1)
    return _Problem(
        np.concatenate([own.table, start.cells.reshape(-1, own.table.shape[1])]),
        np.concatenate([own.fit, fit]),
        np.append(odds, np.full(len(fit), _MEMORY / max(len(fit), 1))),
    )


def _fit(
    problem: _Problem,
    answers: Bytes,
    sources: Sequence[int],
    settings: Settings,
    effort: int,
    random: Generator,
    progress: Progress,
) -> Layer:
    """Adam (Kingma and Ba 2015) on the log of how well the answers given suit the cells."""
    typical = problem.table[draw(problem.odds, 2000, random)]
    mean, scale = typical.mean(0), _scale(typical.std(0), sources)
    count, hidden = len(mean) + 1, settings.hidden * (1 + (len(answers) > 8))
    weights = np.zeros(count * hidden + (hidden + 1) * len(answers), np.float32)
    slope, speed, size = np.zeros((3, len(weights)), np.float32)
    inner, inner_slope = (a[: count * hidden].reshape(count, -1) for a in (weights, slope))
    outer, outer_slope = (a[count * hidden :].reshape(hidden + 1, -1) for a in (weights, slope))
    inner[:-1] = random.normal(0, 0.5 * count**-0.5, (count - 1, hidden))
    outer[:-1] = random.normal(0, 0.1, (hidden, len(answers)))
    outer[-1] = np.where(problem.fit.any(0), 2 * (answers == AS_BEFORE), -20)
    noise = settings.noise * random.standard_normal(4 * _BATCH * count, np.float32)
    steps = settings.steps * effort
    for step in range(steps):
        if (at := step % _EPOCH * _BATCH) == 0:
            progress("Fitting", step, steps)
            chosen = random.permutation(draw(problem.odds, _EPOCH * _BATCH, random))
        part, offset = chosen[at : at + _BATCH], random.integers(3 * _BATCH * count)
        table = problem.table[part]
        table -= mean
        table *= scale
        table += noise[offset : offset + table.size].reshape(table.shape)
        active = np.maximum(table @ inner[:-1] + inner[-1], 0)
        error = _error(active @ outer[:-1] + outer[-1], problem.fit[part])
        back = (error @ outer[:-1].T) * (active > 0)
        outer_slope[:-1], outer_slope[-1] = active.T @ error, error.sum(0)
        inner_slope[:-1], inner_slope[-1] = table.T @ back, back.sum(0)
        speed += 0.1 * (slope - speed)
        size += max(0.01, 1 / (step + 1)) * (slope * slope + 1e-9 - size)
        rate = settings.rate * (1 - step / steps)
        weights -= rate * speed / np.sqrt(size)
        inner[:-1] *= 1 - rate * settings.decay
    inner[:-1] *= scale[:, None]
    inner[-1] -= mean @ inner[:-1]
    return Layer(answers, inner.copy(), outer.copy())


_EPOCH = 60


def _error(logits: Floats, fit: Floats) -> Floats:
    """The slope of -log(the sum of each answer's probability times its fit)."""
    # The floor keeps the odds clear of denormal numbers, which are slow.
    given = np.exp(np.maximum(logits.T - logits.max(1), -20, order="C"))
    given /= given.sum(0)
    suited = given * fit.T
    total = suited.sum(0)
    return np.asarray((given * total - suited) / (total + 1e-20)).T


def _scale(spread: Floats, sources: Sequence[int]) -> Floats:
    """A source's features are scaled together, so that its faint ones stay faint."""
    parts = np.split(spread, np.cumsum(sources)[:-1])
    scales = [
        emphasis / (part + part.mean() + 1e-3) * 2
        for part, emphasis in zip(parts, _EMPHASIS[-len(parts) :], strict=True)
    ]
    return np.concatenate(scales)
