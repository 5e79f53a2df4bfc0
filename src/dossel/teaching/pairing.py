"""Images and their labels as training examples, at the working scale."""

import logging
import statistics
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import overload

import numpy as np

from dossel.classes import BUILT_IN, Classes, check_classes, class_key, order_classes, parse_classes
from dossel.errors import InputError
from dossel.files import StrPath
from dossel.imagery.folders import PAINTED_SUFFIX
from dossel.imagery.frames import VIDEO_SUFFIXES, find_files
from dossel.imagery.grid import Tile, Window
from dossel.imagery.image import Image, Reading
from dossel.imagery.loader import open_source, read_frame, tagged_resolution
from dossel.imagery.mosaic import Mosaic, open_mosaic
from dossel.imagery.scale import check_resolution, choose_reduction
from dossel.imagery.values import ValueRange
from dossel.labels.example import Example
from dossel.labels.finding import LabelReader, some_of
from dossel.labels.masks import IndexMask, read_index_png
from dossel.labels.matching import Named, looked_for
from dossel.labels.painted import SUFFIX, belongs_to
from dossel.labels.rasters import RasterLabels, without_background
from dossel.labels.source import Canvas, Labels, Target, class_indexes
from dossel.progress import Progress, silent

_TILE, _MARGIN, _ALIGN = 768, 64, 32
_AS_IT_IS = 1e9
"""A resolution so coarse that nothing is reduced."""
_notices = logging.getLogger("dossel")


@dataclass(frozen=True)
class _About:
    """What is known of an image before its pixels are read."""

    target: Target
    bands: int
    value_range: ValueRange | None
    resolution: float | None


@dataclass(frozen=True)
class _Item:
    """A whole photo, or one tile of a mosaic."""

    name: str
    source: Path | Mosaic
    labels: Labels
    resolution: float | None = None
    tile: Tile | None = None


@dataclass(frozen=True, eq=False)
class Examples(Sequence[Example]):
    """Each example is read when it is asked for, and none is kept."""

    classes: tuple[str, ...]
    reading: Reading
    items: tuple[_Item, ...]
    background: str | None = None

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(item.name for item in self.items)

    def __len__(self) -> int:
        return len(self.items)

    @overload
    def __getitem__(self, index: int) -> Example: ...
    @overload
    def __getitem__(self, index: slice) -> Examples: ...
    def __getitem__(self, index: int | slice) -> Example | Examples:
        if isinstance(index, slice):
            return replace(self, items=self.items[index])
        item, indexes = self.items[index], class_indexes(self.classes)
        image, canvas = self._read(item)
        if item.tile is None:
            _refuse_namesake(item, image)
        labels = item.labels.draw(canvas, indexes)
        if self.background is not None:
            labels[labels == 0] = indexes[class_key(self.background)]
        counted = np.zeros(labels.shape, bool)  # a margin is context, and another tile's core
        counted[item.tile.inner if item.tile else ...] = True
        return Example(image, labels * (counted if image.valid is None else counted & image.valid))

    def _read(self, item: _Item) -> tuple[Image, Canvas]:
        if isinstance(item.source, Mosaic):
            window = item.tile.padded if item.tile else Window(0, 0, *item.source.shape)
            return item.source.read(window), _canvas(item.source, window)
        image = read_frame(item.source, self.reading, item.resolution)
        return image, Canvas.whole(image.full_shape, image.shape)


def read_examples(
    images: StrPath | Iterable[StrPath],
    labels: StrPath | None = None,
    classes: str | Sequence[str] | Classes | None = None,
    *,
    rescale: bool = True,
    resolution: float | None = None,
    working_resolution: float | None = None,
    bands: int | None = None,
    class_field: str | None = None,
    background: str | None = None,
    reading: Reading | None = None,
    required: bool = True,
    progress: Progress = silent,
) -> Examples:
    """Pair `images` with the labels beside them, or with those in the file or folder `labels`.

    `resolution` is the images' metres per pixel, and `working_resolution` what to reduce them to.
    `bands` defaults to as many as every image has. `background` is the class of every pixel that
    the labels leave out. Pass a model's `reading` to read test images as it would. Unless
    labels are `required`, images without them pass in silence, and there may be no example.
    """
    for metres in (resolution, working_resolution):
        check_resolution(metres)
    given = None if classes is None else parse_classes(classes)
    reader = LabelReader(given or Classes(BUILT_IN), class_field)
    where = None if labels is None else Path(labels)
    frames = _list_images(images, where)
    stills = [frame for frame in frames if frame.path.suffix.lower() not in VIDEO_SUFFIXES]

    @cache
    def about(image: Named) -> _About:
        return _describe(image, resolution)

    found = reader.find(stills, where, lambda image: about(image).target)
    views = _painted_views(frames, where)
    painted = reader.find(views, None, lambda image: about(image).target).labels
    paired = {image: drawn for image, drawn in (found.labels | painted).items() if drawn.names}
    if required:
        _report_pairing(stills, paired, found.unused, where)
    elif not paired:
        return Examples(given.names if given else (), reading or Reading(), ())
    names = _choose_classes(paired.values(), given, background)
    reading = reading or _choose_reading(
        [about(image) for image in paired], Reading(bands or 0, None, working_resolution, rescale)
    )
    items: list[_Item] = []
    for done, (image, drawn) in enumerate(paired.items(), 1):
        # A painted view was saved at the working scale already.
        metres = _AS_IT_IS if image in painted else about(image).resolution
        items += _items(image, drawn, reading, metres, names)
        progress("Pairing labels", done, len(paired))
    if required and not items:
        raise InputError("The labels cover no pixel of their images.")
    return Examples(names, reading, tuple(items), background)


def read_labels(image: StrPath, labels: StrPath | None = None) -> IndexMask | None:
    """One photo's labels at its full size, or None if it has none."""
    frame = Named(Path(image).name, Path(image))
    target = cache(lambda image: _describe(image, None).target)
    reader = LabelReader(Classes(BUILT_IN))
    if not (
        drawn := reader.find([frame], Path(labels) if labels else None, target).labels.get(frame)
    ):
        return None
    names = order_classes(drawn.names)
    return IndexMask(drawn.draw(Canvas.whole(target(frame).shape), class_indexes(names)), names, {})


def _refuse_namesake(item: _Item, image: Image) -> None:
    """Cards reuse names, so painted labels carry a fingerprint of their picture."""
    mask = item.labels
    if not (isinstance(mask, RasterLabels) and mask.is_named and mask.path.name.endswith(SUFFIX)):
        return
    if not belongs_to(read_index_png(mask.path), image, mask.path):
        raise InputError(f"{mask.path} was painted on another picture than {item.name}.")


def _list_images(images: StrPath | Iterable[StrPath], labels: Path | None) -> list[Named]:
    return [
        Named(name, path)
        for name, path in find_files(images, [labels] if labels else [])
        if not (labels and path.absolute() == labels.absolute())
    ]


def _painted_views(frames: list[Named], labels: Path | None) -> list[Named]:
    """The pictures in `NAME.painted`, beside a mosaic or video or in the labels' folder."""
    views = []
    for frame in frames:
        folder = Path(f"{labels / frame.name if labels else frame.path}{PAINTED_SUFFIX}")
        if folder.is_dir():
            with suppress(InputError):  # it is empty
                views += [Named(f"{frame.name}/{name}", path) for name, path in find_files(folder)]
    return views


def _describe(image: Named, resolution: float | None) -> _About:
    opened = open_source(image.path, resolution=resolution)
    if isinstance(opened, Mosaic):
        target = Target(image.name, opened.full_shape, opened.transform, opened.crs)
        return _About(target, opened.layout.available, opened.layout.value_range, opened.resolution)
    resolution = resolution or tagged_resolution(image.path)
    return _About(Target(image.name, opened.shape), opened.bands, opened.value_range, resolution)


def _report_pairing(
    images: list[Named], paired: dict[Named, Labels], unused: list[str], where: Path | None
) -> None:
    if not paired:
        cause = (
            f"No labels in {where} match an image by relative path or by name."
            if where
            else "No image has labels. Put a.json or a.labels.png beside a.jpg, or pass --labels."
        )
        raise InputError(cause + looked_for(images, unused))
    if bare := [image.name for image in images if image not in paired]:
        _notices.info(f"Left out for want of labels: {some_of(bare)}.")
    if unused:
        _notices.info(f"Labels that match no image: {some_of(unused)}.")


def _choose_classes(
    labels: Collection[Labels], given: Classes | None, background: str | None
) -> tuple[str, ...]:
    names = order_classes(
        [name for drawn in labels for name in drawn.names] + ([background] if background else [])
    )
    if given is None:
        if any(isinstance(drawn, RasterLabels) and not drawn.is_named for drawn in labels):
            _notices.info(
                "The masks name no classes: 1 is taken for vegetation, 2 water and 3 other."
            )
        return names
    if class_key(given.names[0]) not in class_indexes(names):  # a name for 0, not a class
        given = replace(given, names=without_background(given.names))
    listed = class_indexes(given.names)
    if background and class_key(background) not in listed:
        return check_classes([*_choose_classes(labels, given, None), *order_classes([background])])
    if strays := [name for name in names if class_key(name) not in listed]:
        if len(strays) == len(names):
            raise InputError(f"--classes names none of the labels' classes: {', '.join(names)}.")
        _notices.warning(f"Not in --classes, and so left unlabelled: {', '.join(strays)}.")
    return given.names


def _choose_reading(images: list[_About], asked: Reading) -> Reading:
    """One band count, value scaling and resolution for all the images, which the model keeps."""
    ranges = [image.value_range for image in images if image.value_range]
    value_range = (
        (min(low for low, _ in ranges), max(high for _, high in ranges)) if ranges else None
    )
    working = [
        image.resolution * choose_reduction(image.target.shape, asked, image.resolution)
        for image in images
        if image.resolution
    ]
    return Reading(
        bands=max(asked.bands or min(image.bands for image in images), 3),
        value_range=value_range,
        resolution=statistics.median_high(working) if working else None,
        rescale=asked.rescale,
    )


def _items(
    image: Named, labels: Labels, reading: Reading, resolution: float | None, classes: Sequence[str]
) -> Iterator[_Item]:
    mosaic = open_mosaic(image.path, reading, resolution)
    if mosaic is None:
        yield _Item(image.name, image.path, labels, resolution)
    elif max(mosaic.shape) <= 2 * _TILE:
        yield _Item(image.name, mosaic, labels)
    else:
        for tile in mosaic.tiles(_MARGIN, _ALIGN, _TILE):
            if labels.draw(_canvas(mosaic, tile.core), class_indexes(classes)).any():
                name = f"{image.name}#{tile.core.top},{tile.core.left}"
                yield _Item(name, mosaic, labels, tile=tile)


def _canvas(mosaic: Mosaic, window: Window) -> Canvas:
    return Canvas(mosaic.full_shape, window, (mosaic.reduction, mosaic.reduction))
