"""Training examples from arrays in memory."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dossel.arrays import Bytes
from dossel.classes import BUILT_IN, check_classes, class_key, parse_classes
from dossel.errors import InputError
from dossel.imagery.image import Reading
from dossel.imagery.loader import read_frame
from dossel.imagery.photos import array_photo
from dossel.imagery.scale import choose_reduction
from dossel.labels.example import Example
from dossel.labels.source import Canvas, class_indexes, renumbering
from dossel.model.model import Model

Arrays = NDArray[Any] | Sequence[NDArray[Any]]


def continued_classes(start: Model | None, names: Sequence[str]) -> tuple[str, ...]:
    """The classes of the model `start`, if there is one, then the `names` that it lacks."""
    old = start.classes if start else ()
    known = class_indexes(old)
    return check_classes([*old, *(name for name in names if class_key(name) not in known)])


def array_examples(
    images: Any,
    labels: Any,
    classes: Any,
    asked: Reading,
    resolution: float | None,
    start: Model | None,
) -> tuple[list[Example], tuple[str, ...], Reading]:
    """Pair images with index masks, 0 for unlabelled. Either is an array, a stack or a list."""
    if isinstance(labels, np.ndarray) and labels.ndim == 2:
        images, labels = [images] if isinstance(images, np.ndarray) else images, [labels]
    if not isinstance(labels, list | tuple | np.ndarray) or len(labels) != len(images):
        raise InputError("Images given as arrays need `labels`: one array of indexes for each.")
    if not all(isinstance(image, np.ndarray) for image in images):
        raise InputError("Give the images all as arrays or all as paths.")
    usual = start.classes if start else BUILT_IN
    given = usual if classes is None else parse_classes(classes).names
    names = continued_classes(start, given)
    renumber = renumbering(given, class_indexes(names))
    reading = start.reading if start else _reading(images, asked, resolution)
    examples = []
    for array, mask in zip(images, labels, strict=True):
        image = read_frame(array, reading, resolution)
        indexes = renumber[_indexes(np.asarray(mask), image.full_shape, len(given))]
        indexes = indexes[np.ix_(*Canvas.whole(image.full_shape, image.shape).centres())]
        examples.append(Example(image, indexes if image.valid is None else indexes * image.valid))
    if classes is None and start is None:  # as with files, a class that no label names is left out
        names = names[: max(int(example.labels.max()) for example in examples)]
    return examples, names, reading


def _reading(images: Arrays, asked: Reading, resolution: float | None) -> Reading:
    photos = [array_photo(image, asked) for image in images]
    ranges = [photo.value_range for photo in photos if photo.value_range]
    return replace(
        asked,
        value_range=(float(np.min(ranges)), float(np.max(ranges))) if ranges else None,
        resolution=resolution and resolution * choose_reduction(photos[0].shape, asked, resolution),
    )


def _indexes(mask: NDArray[Any], shape: tuple[int, int], classes: int) -> Bytes:
    if mask.dtype.kind not in "iu" or mask.shape != shape:
        raise InputError(
            f"Labels must be integers shaped {shape} like their image, "
            f"not {mask.dtype} shaped {mask.shape}."
        )
    if not 0 <= mask.min() <= mask.max() <= classes:
        raise InputError(
            f"Labels run from 0 (unlabelled) to {classes}, not from {mask.min()} to {mask.max()}. "
            "Name every class in `classes`."
        )
    return mask.astype(np.uint8)
