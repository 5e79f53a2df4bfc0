"""Train a model on labelled images."""

import logging
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from dossel.errors import InputError, OutputError
from dossel.files import StrPath, refuse_existing
from dossel.imagery.frames import PHOTO_SUFFIXES, VIDEO_SUFFIXES
from dossel.imagery.image import Reading
from dossel.labels.example import Example
from dossel.model.file import load_model, save_model
from dossel.model.model import Model
from dossel.networks.weights import ensure_weights
from dossel.progress import Progress, silent
from dossel.published.pixels.feature_sets import FeatureSet
from dossel.published.pixels.features import Blur
from dossel.published.pixels.training import Recipe, fit_pixelwise, sample_pixels
from dossel.published.pixels.training_table import check_table_name, write_importances, write_table
from dossel.teaching.arrays import Arrays, array_examples, continued_classes
from dossel.teaching.pairing import read_examples
from dossel.teaching.training import fit_model

_INPUT_SUFFIXES = PHOTO_SUFFIXES | VIDEO_SUFFIXES | {".json", ".geojson", ".gpkg", ".shp"}


def train(
    images: StrPath | Iterable[StrPath] | Arrays,
    output: StrPath | None = None,
    *,
    labels: StrPath | Arrays | None = None,
    classes: str | Sequence[str] | None = None,
    start: StrPath | Model | None = None,
    method: str = "default",
    classifier: str | None = None,
    fast: bool = False,
    class_field: str | None = None,
    background: str | None = None,
    resolution: float | None = None,
    working_resolution: float | None = None,
    bands: int | None = None,
    param: Mapping[str, float] | None = None,
    tune: bool = False,
    keep: int | None = None,
    pixels: int | None = None,
    blur: str | None = None,
    blur_size: int | None = None,
    blur_sigma: float | None = None,
    table: StrPath | None = None,
    importances: StrPath | None = None,
    overwrite: bool = False,
    progress: Progress = silent,
) -> Model:
    """Learn from labelled images. Return the model, and save it if `output` is given.

    `images` are paths, with their label files beside them or at `labels`. Or they are arrays of
    (height, width, bands), with `labels` as arrays of indexes: 0 unlabelled, then `classes`.
    `start` is a model to teach further, or "built-in"; the labels then need not show every class.
    `param` maps a classifier's parameters to values. The rest is as in `dossel train --help`.
    """
    if method not in ("default", "paper"):
        raise InputError(f"--method is default or paper, not {method!r}.")
    features, recipe = FeatureSet("pyramid"), None
    if method == "paper":
        _refuse(
            "does not go with --method paper", bands=bands, working_resolution=working_resolution
        )
        features, bands = FeatureSet("paper", Blur.of(blur, blur_size, blur_sigma)), 3
    else:
        _refuse("needs --method paper", blur=blur, blur_size=blur_size, blur_sigma=blur_sigma)
    if method == "paper" or classifier:
        recipe = Recipe(classifier or "forest", param or {}, tune, keep)
    else:
        cause = "needs --method paper or a --classifier"
        _refuse(cause, param=param or None, tune=tune or None, keep=keep, pixels=pixels)
        _refuse(cause, table=table, importances=importances)
    if start is not None:
        if recipe:
            raise InputError("Only the default method can teach a model further; leave out --from.")
        _refuse("does not go with --from", bands=bands, working_resolution=working_resolution)
        start = load_model(None if start == "built-in" else start)
    _check_outputs(output, table, importances, overwrite)
    if not (recipe or fast or (start and start.head is None)):
        ensure_weights()

    asked = Reading(bands or 3, None, working_resolution, rescale=method != "paper")
    given: Any = images if isinstance(images, str | np.ndarray) else _listed(images)
    examples: Sequence[Example]
    if isinstance(given, np.ndarray) or any(isinstance(item, np.ndarray) for item in given):
        _refuse("is for label files", class_field=class_field, background=background)
        examples, names, reading = array_examples(given, labels, classes, asked, resolution, start)
    elif not isinstance(labels, str | os.PathLike | None):
        raise InputError("Images given as paths need `labels` as a path.")
    else:
        files = read_examples(
            given,
            labels,
            classes,
            rescale=asked.rescale,
            resolution=resolution,
            working_resolution=working_resolution,
            bands=bands,
            class_field=class_field,
            background=background,
            reading=start.reading if start else None,
            progress=progress,
        )
        names, reading = continued_classes(start, files.classes), files.reading
        examples = replace(files, classes=names)
    if start is None:
        _check_taught(examples, names)

    if recipe is None:
        model = fit_model(examples, names, reading, fast=fast, start=start, progress=progress)
    else:
        sample = sample_pixels(examples, features, pixels, progress)
        model = Model(names, reading, fit_pixelwise(sample, recipe, None, progress))
        if table is not None:
            write_table(Path(table), sample, names)
        if importances is not None:
            write_importances(Path(importances), sample)
    if output is not None:
        save_model(model, output)
    return model


def _check_taught(examples: Sequence[Example], names: Sequence[str]) -> None:
    """A label file may name classes that it does not show, as the workbench's corrections do."""
    missed = dict(enumerate(names, 1))
    for example in examples:
        counts = np.bincount(example.labels.ravel(), minlength=len(names) + 1)
        if not (missed := {index: name for index, name in missed.items() if not counts[index]}):
            break
    advice = "To correct the built-in model instead, pass --from built-in."
    if len(names) - len(missed) < 2:
        raise InputError(
            "Training needs labels of at least two classes. If what is unlabelled is a class, "
            f"name it with --background. {advice}"
        )
    if missed:
        logging.getLogger("dossel").warning(
            f"No pixel is labelled {', '.join(missed.values())}, so expect the model to take"
            f" that for another class. {advice}"
        )


def _listed(images: Any) -> list[Any]:
    return list(images) if isinstance(images, Iterable) else [images]


def _refuse(cause: str, **options: object) -> None:
    """An option that would have no effect is a mistake worth hearing of."""
    for name, value in options.items():
        if value is not None:
            raise InputError(f"--{name.replace('_', '-')} {cause}.")


def _check_outputs(
    model: StrPath | None, table: StrPath | None, importances: StrPath | None, overwrite: bool
) -> None:
    if table is not None:
        check_table_name(Path(table))
    paths = [Path(path) for path in (model, table, importances) if path is not None]
    if len({path.resolve() for path in paths}) < len(paths):
        raise OutputError("-o, --table and --importances must name different files.")
    for path in paths:
        refuse_existing(path, overwrite)
        if path.suffix.lower() in _INPUT_SUFFIXES and path.exists():
            try:
                load_model(path)
            except InputError:
                raise OutputError(f"{path} is an image or labels. Choose another name.") from None
