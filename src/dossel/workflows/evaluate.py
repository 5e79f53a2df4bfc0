"""Score class maps against labels."""

import logging
import math
import os
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dossel.arrays import Bytes
from dossel.classes import (
    BUILT_IN,
    MAX_CLASSES,
    Classes,
    check_classes,
    class_key,
    order_classes,
    parse_classes,
)
from dossel.errors import InputError
from dossel.files import StrPath
from dossel.imagery.folders import input_paths, walk
from dossel.imagery.frames import name_files, split_name
from dossel.imagery.grid import Window, reduced_shape
from dossel.labels.finding import LabelReader, some_of
from dossel.labels.masks import read_index_png
from dossel.labels.matching import MASK_SUFFIXES, Named, looked_for
from dossel.labels.rasters import RasterLabels, open_raster_labels, without_background
from dossel.labels.source import Canvas, Labels, Target, class_indexes
from dossel.progress import Progress, silent
from dossel.scoring.evaluation import Evaluation
from dossel.scoring.maps import score_map

MAX_SCORED_PIXELS = 64_000_000
"""A larger map is scored on an even sample of about this many of its pixels."""

Arrays = NDArray[Any] | Sequence[NDArray[Any]]
_notices = logging.getLogger("dossel")


def evaluate(
    maps: StrPath | Sequence[StrPath] | Arrays,
    labels: StrPath | Arrays,
    *,
    classes: str | Sequence[str] | None = None,
    class_field: str | None = None,
    progress: Progress = silent,
) -> Evaluation:
    """Score `maps` on every pixel to which `labels` give a class.

    Files are paired as in `train`, and their classes are matched by name. `classes` names the
    indexes or colours of masks that do not name their own. An array holds (height, width) indexes.
    """
    given = None if classes is None else parse_classes(classes)
    if given and not given.colours:
        given = Classes(without_background(given.names))
    listed: list[Any] = [maps] if isinstance(maps, str | os.PathLike) else _as_list(maps)
    if not isinstance(labels, str | os.PathLike):
        result = _score_arrays(listed, _as_list(labels), given)
    elif any(isinstance(item, np.ndarray) for item in listed):
        result = _score_array_on_file(listed, Path(labels), given, class_field)
    else:
        result = _score_files(_find_maps(listed), Path(labels), given, class_field, progress)
    if not result.total.pixels:
        raise InputError("The labels give no pixel a class. Check --classes against them.")
    return result


def _score_files(
    files: list[Named], where: Path, given: Classes | None, field: str | None, progress: Progress
) -> Evaluation:
    maps = {file: open_raster_labels(file.path, given or Classes(BUILT_IN)) for file in files}
    named = [mask.names for mask in maps.values() if mask.is_named]
    unnamed = given or Classes(named[0] if named else BUILT_IN)
    found = LabelReader(unnamed, field).find(files, where, lambda file: maps[file].target)
    if not found.labels:
        cause = f"No labels in {where} match a map by relative path or by name."
        raise InputError(cause + looked_for(files, found.unused))
    classes = _all_classes(
        [name for names in named for name in names], found.labels.values(), given
    )
    indexes, scores = class_indexes(classes), {}
    for file, truth in found.labels.items():
        mask, canvas = maps[file], _sampled(maps[file].target)
        predicted = _draw_map(
            mask if mask.is_named else replace(mask, names=classes), canvas, indexes
        )
        labelled = truth.draw(canvas, class_indexes(given.names) if given else indexes)
        scores[file.name] = score_map(predicted, labelled, len(classes))
        progress("Scoring", len(scores), len(found.labels))
    unlabelled = [file.name for file in files if file not in found.labels]
    if found.unused:
        _notices.warning(
            f"No map for these labels, so they are not scored: {some_of(found.unused)}."
        )
    if unlabelled:
        _notices.info(f"No labels for these maps: {some_of(unlabelled)}.")
    return Evaluation(classes, scores, tuple(found.unused), tuple(unlabelled))


def _find_maps(inputs: list[StrPath]) -> list[Named]:
    paths = input_paths(inputs)
    folders = {
        path: [
            (prefix + name, folder / name)
            for prefix, folder, names in walk(path)
            for name in names
            if split_name(name)[1] in MASK_SUFFIXES
            and not split_name(name)[0].endswith((".labels", ".confidence"))
        ]
        for path in paths
        if path.is_dir()
    }
    if not (named := name_files(folders, [path for path in paths if path not in folders])):
        raise InputError(f"No PNG or TIFF map was found in {', '.join(map(str, paths))}.")
    return [Named(name, path) for name, path in named]


def _all_classes(
    mapped: list[str], labels: Iterable[Labels], given: Classes | None
) -> tuple[str, ...]:
    """Those given, then the maps', then any that only the labels have."""
    labelled = order_classes(name for drawn in labels for name in drawn.names)
    if given:
        if strays := [
            name for name in labelled if class_key(name) not in class_indexes(given.names)
        ]:
            _notices.warning(f"Not in --classes, and so not scored: {', '.join(strays)}.")
        names = [*given.names, *mapped]
    else:
        names = [*(mapped or (BUILT_IN if set(labelled) <= set(BUILT_IN) else ())), *labelled]
        if mapped and (
            strays := [n for n in labelled if class_key(n) not in class_indexes(mapped)]
        ):
            _notices.warning(
                f"The maps have no class {', '.join(strays)}: its pixels count as wrong."
            )
    spellings = {class_key(name): name for name in reversed(names)}
    return check_classes([spellings[key] for key in dict.fromkeys(map(class_key, names))])


def _sampled(target: Target) -> Canvas:
    step = math.ceil(math.sqrt(math.prod(target.shape) / MAX_SCORED_PIXELS))
    if step > 1:
        _notices.info(f"{target.name} is scored on one pixel in {step**2}, evenly spread.")
    return Canvas(target.shape, Window(0, 0, *reduced_shape(target.shape, step)), (step, step))


def _draw_map(mask: RasterLabels, canvas: Canvas, indexes: dict[str, int]) -> Bytes:
    drawn = mask.draw(canvas, indexes)
    # The colours in --classes are the labels'. A map that has none of them holds indexes.
    if mask.colours and not drawn.any():
        return replace(mask, colours=None).draw(canvas, indexes)
    return drawn


def _score_array_on_file(
    maps: list[Any], path: Path, given: Classes | None, field: str | None
) -> Evaluation:
    if len(maps) > 1 or path.is_dir():
        raise InputError("Arrays have no names to pair by: give one array and one label file.")
    predicted, image = _indexes(maps[0]), Named("the map", Path("the map"))
    target = Target(image.name, (predicted.shape[0], predicted.shape[1]))
    found = LabelReader(given or Classes(BUILT_IN), field).find([image], path, lambda _: target)
    if not found.labels:
        raise InputError(f"{path} labels many images, and an array has no name to pair by.")
    classes = _all_classes([], found.labels.values(), given)
    truth = found.labels[image].draw(Canvas.whole(target.shape), class_indexes(classes))
    return _score_arrays([predicted], [truth], Classes(classes))


def _score_arrays(maps: list[Any], labels: list[Any], given: Classes | None) -> Evaluation:
    if len(maps) != len(labels):
        raise InputError(f"There are {len(maps)} maps and {len(labels)} arrays of labels.")
    pairs = [(_indexes(one), _indexes(truth)) for one, truth in zip(maps, labels, strict=True)]
    highest = max((int(array.max()) for pair in pairs for array in pair), default=0)
    further = tuple(f"class {index}" for index in range(len(BUILT_IN) + 1, highest + 1))
    classes = given.names if given else BUILT_IN + further
    scores = {str(number): score_map(*pair, len(classes)) for number, pair in enumerate(pairs)}
    return Evaluation(classes, scores)


def _as_list(items: Sequence[StrPath] | Arrays) -> list[Any]:
    return [items] if isinstance(items, np.ndarray) and items.ndim != 3 else list(items)


def _indexes(item: Any) -> Bytes:
    array = (
        read_index_png(item).indexes if isinstance(item, str | os.PathLike) else np.asarray(item)
    )
    is_whole = array.ndim == 2 and array.size and array.dtype.kind in "biu"
    if not (is_whole and array.min() >= 0 and array.max() <= MAX_CLASSES):
        raise InputError(
            f"A map or its labels must be (height, width) indexes from 0 to {MAX_CLASSES}, "
            f"not {array.dtype} shaped {array.shape}."
        )
    return array.astype(np.uint8, copy=False)
