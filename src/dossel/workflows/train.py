"""Train a model on labelled images."""

import logging
import os
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Unpack

import numpy as np

from dossel.errors import InputError, OutputError
from dossel.files import StrPath, refuse_existing
from dossel.imagery.frames import PHOTO_SUFFIXES, VIDEO_SUFFIXES
from dossel.imagery.image import Reading
from dossel.keywords import refuse_options, with_keywords
from dossel.labels.example import Example
from dossel.model.file import load_model, save_model
from dossel.model.model import Model
from dossel.networks.weights import ensure_weights
from dossel.progress import Progress, silent
from dossel.published.pixels.options import plan_training
from dossel.teaching.arrays import Arrays, array_examples, continued_classes
from dossel.teaching.pairing import read_examples
from dossel.teaching.training import fit_model
from dossel.workflows.training_options import TrainingOptions

_INPUT_SUFFIXES = PHOTO_SUFFIXES | VIDEO_SUFFIXES | {".json", ".geojson", ".gpkg", ".shp"}


@with_keywords(TrainingOptions)
def train(
    images: StrPath | Iterable[StrPath] | Arrays,
    output: StrPath | None = None,
    *,
    labels: StrPath | Arrays | None = None,
    start: StrPath | Model | None = None,
    method: str = "default",
    classifier: str | None = None,
    working_resolution: float | None = None,
    bands: int | None = None,
    table: StrPath | None = None,
    importances: StrPath | None = None,
    progress: Progress = silent,
    **options: Unpack[TrainingOptions],
) -> Model:
    """Learn from labelled images. Return the model, and save it if `output` is given.

    `images` are paths, with their label files beside them or at `labels`. Or they are arrays of
    (height, width, bands), with `labels` as arrays of indexes: 0 unlabelled, then `classes`.
    `start` is a model to teach further, or "built-in"; the labels then need not show every class.
    `param` maps a classifier's parameters to values. The rest is as in `dossel train --help`.
    """
    classes, fast, resolution = options["classes"], options["fast"], options["resolution"]
    class_field, background = options["class_field"], options["background"]
    paper = plan_training(method, classifier, table, importances, options)
    if method == "paper":
        refuse_options(
            "does not go with --method paper", bands=bands, working_resolution=working_resolution
        )
        bands = 3
    if start is not None:
        if paper:
            raise InputError("Only the default method can teach a model further; leave out --from.")
        refuse_options(
            "does not go with --from", bands=bands, working_resolution=working_resolution
        )
        start = load_model(None if start == "built-in" else start)
    _check_outputs(output, table, importances, options["overwrite"])
    if not (paper or fast or (start and not start.looks)):
        ensure_weights()

    asked = Reading(bands or 3, None, working_resolution, rescale=method != "paper")
    given: Any = images if isinstance(images, str | np.ndarray) else _listed(images)
    examples: Sequence[Example]
    if isinstance(given, np.ndarray) or any(isinstance(item, np.ndarray) for item in given):
        refuse_options("is for label files", class_field=class_field, background=background)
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

    if paper is None:
        model = fit_model(examples, names, reading, fast=fast, start=start, progress=progress)
    else:
        (fitted,), _ = paper.fit(examples, names, progress)
        model = Model(names, reading, fitted)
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


def _check_outputs(
    model: StrPath | None, table: StrPath | None, importances: StrPath | None, overwrite: bool
) -> None:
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
