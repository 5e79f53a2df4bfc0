"""Train a Pixelwise model: sample labelled pixels, choose features and parameters, and fit."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from dossel.arrays import Bytes, Doubles, Ints
from dossel.errors import InputError, LimitError
from dossel.labels.example import Example
from dossel.progress import Progress, silent
from dossel.published.classifiers.catalogue import CLASSIFIERS, parameters
from dossel.published.classifiers.contract import Table, TrainingSet
from dossel.published.classifiers.selection import importances, tuned
from dossel.published.pixels.baselines import components
from dossel.published.pixels.feature_sets import FeatureSet
from dossel.published.pixels.pixelwise import Pixelwise

DEFAULT_PIXELS = 20_000
MAX_PIXELS = 1_000_000
_notices = logging.getLogger("dossel")


@dataclass(frozen=True)
class ClassifierSpec:
    """How to train one classifier. It is checked here, before any image is read."""

    classifier: str = "forest"
    params: Mapping[str, float] = field(default_factory=dict)
    tune: bool = False
    keep: int | None = None
    """How many of the most important features to use. None for all."""

    def __post_init__(self) -> None:
        parameters(self.classifier, self.params)
        if self.keep is not None and self.keep < 1:
            raise InputError(f"--keep is at least 1, not {self.keep}.")


@dataclass(frozen=True, eq=False)
class PixelSample:
    """The training table: the features of some labelled pixels, and where each came from."""

    features: FeatureSet
    names: tuple[str, ...]
    table: Table
    labels: Bytes
    """Map indexes, from 1."""
    frames: Ints
    patches: Ints

    @cached_property
    def taught(self) -> Bytes:
        return np.unique(self.labels)

    @cached_property
    def importances(self) -> Doubles:
        return importances(self.task({}, 1))

    def task(self, params: Mapping[str, float], jobs: int | None) -> TrainingSet:
        labels = np.searchsorted(self.taught, self.labels).astype(np.uint8)
        return TrainingSet(self.table, labels, params, jobs)

    def groups(self) -> Ints:
        """What a fold keeps whole: frames, or patches if some class is in one frame only."""
        spread = all(np.ptp(self.frames[self.labels == label]) for label in self.taught)
        return self.frames if spread else self.patches


def sample_pixels(
    examples: Sequence[Example],
    features: FeatureSet,
    pixels: int | None = None,
    progress: Progress = silent,
) -> PixelSample:
    """Every labelled pixel or, past `pixels`, a seeded sample of about that many.

    Each pixel draws a lot and stays while it is under its class's rate. Rates only fall as more
    images are read, so one pass is enough and only the sample is ever held.
    """
    pixels = DEFAULT_PIXELS if pixels is None else pixels
    if not 100 <= pixels <= MAX_PIXELS:
        raise LimitError(f"--pixels is from 100 to {MAX_PIXELS:,}, not {pixels:,}.")
    random, counts = np.random.default_rng(0), np.zeros(256)
    held: list[np.ndarray] = []  # lots, labels, frames, patches and the table
    names, first_patch = features.names(3), 0
    for frame, example in enumerate(examples):
        image = example.image
        labels = example.labels if image.valid is None else example.labels * image.valid
        counts[1:] += np.bincount(labels.ravel(), minlength=256)[1:]
        rates = _rates(counts, pixels).astype(np.float32)
        lots = random.random(labels.shape, np.float32)
        chosen, patches = lots < rates[labels], components(labels)[1] + first_patch
        parts = [[part[..., held[0] < rates[held[1]]] for part in held]] if held else []
        for tile in features.tiles(image.pixels, image.valid, chosen):
            at = np.nonzero(chosen[tile.window])
            lot, label, patch = (whole[tile.window][at] for whole in (lots, labels, patches))
            table = tile.planes[:, at[0] // tile.cell, at[1] // tile.cell]
            parts.append([lot, label, np.full_like(patch, frame), patch, table])
        held = [np.concatenate(column, axis=-1) for column in zip(*parts, strict=True)]
        names, first_patch = features.names(image.pixels.shape[2]), int(patches.max())
        progress("Computing features", frame + 1, len(examples))
    if not held or len(np.unique(held[1])) < 2:
        raise InputError("Training needs labelled pixels of at least two classes.")
    return PixelSample(features, names, np.ascontiguousarray(held[4]), held[1], held[2], held[3])


def _rates(counts: Doubles, pixels: int) -> Doubles:
    """Each class's chance of being sampled. Its quota goes by the square root of its size.

    In proportion to size, a rare class would vanish; in equal shares, it would be seen everywhere.
    """
    roots = np.sqrt(counts)
    whole = counts == 0
    while not whole.all():  # a class smaller than its quota is taken whole, and frees the rest
        scale = (pixels - counts[whole].sum()) / roots[~whole].sum()
        if (roots[~whole] > scale).all():
            return np.where(whole, counts > 0, scale / np.maximum(roots, 1))
        whole |= roots <= scale
    return (counts > 0).astype(np.float64)


def fit_pixelwise(
    sample: PixelSample, spec: ClassifierSpec, jobs: int | None = None, progress: Progress = silent
) -> Pixelwise:
    name, kept = spec.classifier, np.arange(len(sample.table), dtype=np.int32)
    if spec.keep is not None:
        if spec.keep > len(kept):
            raise InputError(f"--keep is at most {len(kept)} for these features, not {spec.keep}.")
        kept = np.sort(kept[np.argsort(-sample.importances, kind="stable")[: spec.keep]])
    task = replace(sample.task(parameters(name, spec.params), jobs), table=sample.table[kept])
    if spec.tune:
        params, error = tuned(name, task, sample.groups(), spec.params, progress)
        task = replace(task, params=params)
        chosen = ", ".join(f"{key}={value:g}" for key, value in params.items())
        _notices.info(f"Cross-validation chose {chosen} for {name}: {error:.1%} held-out error.")
    progress(f"Fitting {name}", 0, 1)
    classifier = CLASSIFIERS[name].fit(replace(task, progress=progress))
    progress(f"Fitting {name}", 1, 1)
    return Pixelwise(sample.features, kept, name, task.params, classifier, sample.taught)
