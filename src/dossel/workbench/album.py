"""The frames that the workbench has open, cut into the sheets that one paints on."""

import math
import os
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from pathlib import Path

import cv2

from dossel.arrays import Bytes
from dossel.errors import InputError
from dossel.imagery.folders import PAINTED_SUFFIX
from dossel.imagery.frames import PHOTO_SUFFIXES, Frame, split_name
from dossel.imagery.grid import Window
from dossel.imagery.image import Image, Reading
from dossel.imagery.loader import open_source, read_crop, read_frame, read_image, read_shape
from dossel.imagery.mosaic import Mosaic
from dossel.imagery.scale import resize
from dossel.labels.matching import label_rank
from dossel.labels.painted import CLASSES_FILE, SUFFIX, ClassesFile, LabelFile, spare_folder

SHEET_SIDE = 768
_WHOLE_PIXELS, _WHOLE_WORKING_PIXELS = 25_000_000, 2_400_000
"""A mosaic up to both of these sizes is painted whole, like a photo."""


@dataclass(frozen=True)
class Sheet:
    """A photo, at its full size; or a view of a mosaic or video, at the working scale."""

    frame: Frame
    window: Window
    file: LabelFile
    is_view: bool = False
    mosaic: Mosaic | None = None


class Album:
    def __init__(
        self, frames: Sequence[Frame], reading: Reading, resolution: float | None, root: Path | None
    ) -> None:
        """With a `root`, a file that is a link to somewhere outside it is never read."""
        self.frames, self.resolution, self._reading, self._root = frames, resolution, reading, root
        self.spare = spare_folder(frames[0].path)
        home = root or min({frame.path.parent for frame in frames}, key=lambda at: len(at.parts))
        self.classes_file = ClassesFile(home / CLASSES_FILE, self.spare / CLASSES_FILE)
        self.sheets = lru_cache(maxsize=256)(self._cut)
        self._listing = cache(_list_by_stem)

    def frame(self, index: int) -> Frame:
        if not 0 <= index < len(self.frames):
            raise InputError(f"There is no frame {index}.")
        self.check_inside(self.frames[index].path)
        return self.frames[index]

    def sheet(self, index: int, number: int) -> Sheet:
        sheets = self.sheets(index)
        if not 0 <= number < len(sheets):
            raise InputError(f"This frame has no sheet {number}.")
        return sheets[number]

    def check_inside(self, path: Path) -> None:
        if self._root and not Path(os.path.realpath(path)).is_relative_to(self._root):
            raise InputError(f"{path.name} is a link to somewhere outside the opened folder.")

    def index_of(self, name: str) -> int | None:
        return self._indexes.get(name)

    def read(self, sheet: Sheet) -> Image:
        """At the working scale."""
        if sheet.mosaic:
            return sheet.mosaic.read(sheet.window)
        image = read_frame(sheet.frame, self._reading, self.resolution)
        if sheet.is_view and image.shape != sheet.window.shape:
            return Image(resize(read_image(sheet.frame).pixels, sheet.window.shape))
        return image

    def picture(self, index: int, longest: int, part: Window | None = None) -> bytes:
        """The whole frame, or a `part` of its sheets in all the detail that the file has."""
        box = 0.0, 0.0, math.inf, math.inf
        if part:
            frame, last = self.frame(index), self.sheets(index)[-1]
            scale = (
                last.mosaic.reduction if last.mosaic else read_shape(frame)[1] / last.window.width
            )
            box = part.left * scale, part.top * scale, part.right * scale, part.bottom * scale
        return jpeg(read_crop(self.frame(index), box, longest))

    def other_labels(self, sheet: Sheet) -> Path | None:
        """The JSON or vector file that was beside a photo when the folder was opened."""
        names = [] if sheet.is_view else self._namesakes(sheet.frame)
        return next((sheet.frame.path.with_name(n) for n in names if label_rank(n) == 1), None)

    def perhaps_labelled(self) -> list[int]:
        """The frames that may have labels. It goes by names alone, for speed."""
        spared = {_stem(path.name) for path in self.spare.rglob("*")}
        return [
            index
            for index, frame in enumerate(self.frames)
            if _stem(frame.path.name) in spared
            or any(map(_is_labels, names) if len(names := self._namesakes(frame)) > 1 else ())
        ]

    @cached_property
    def _indexes(self) -> dict[str, int]:
        return {frame.name: index for index, frame in enumerate(self.frames)}

    def _namesakes(self, frame: Frame) -> list[str]:
        folder, name = os.path.split(frame.path)
        return self._listing(folder).get(_stem(name), [])

    def _cut(self, index: int) -> list[Sheet]:
        frame = self.frame(index)
        if frame.seconds is not None:
            return [self._moment(frame)]
        opened = open_source(frame, self._reading, self.resolution)
        if isinstance(opened, Mosaic) and not _is_small(opened):
            return [
                self._view(frame, w, f"x{w.left}-y{w.top}-{opened.reduction}", opened)
                for w in Window(0, 0, *opened.shape).split(SHEET_SIDE, SHEET_SIDE)
            ]
        shape = opened.full_shape if isinstance(opened, Mosaic) else opened.shape
        return [Sheet(frame, Window(0, 0, *shape), self._file(frame, self._labels_name(frame)))]

    def _moment(self, frame: Frame) -> Sheet:
        """A moment of a video that was painted at another working scale keeps that scale."""
        name = f"t{frame.seconds:g}-"
        shape = read_frame(frame, self._reading, self.resolution).shape
        sheet = self._view(frame, Window(0, 0, *shape), f"{name}{shape[1]}")
        if not sheet.file.find():
            for folder in (sheet.file.beside.parent, sheet.file.spare.parent):
                for path in folder.glob(f"{name}*{SUFFIX}"):
                    with suppress(InputError):
                        window = Window(0, 0, *read_shape(path))
                        return self._view(frame, window, path.name.removesuffix(SUFFIX))
        return sheet

    def _labels_name(self, frame: Frame) -> str:
        """`a.labels.png`; or `a.jpg.labels.png`, if there is also an `a.tif`."""
        names = {name.lower(): name for name in self._namesakes(frame)}
        long, short = frame.path.name + SUFFIX, frame.path.stem + SUFFIX
        photos = [
            name for name in names if split_name(name)[1] in PHOTO_SUFFIXES and not _is_labels(name)
        ]
        if long.lower() in names or len(photos) > 1:
            return names.get(long.lower(), long)
        return names.get(short.lower(), short)

    def _view(self, frame: Frame, window: Window, name: str, mosaic: Mosaic | None = None) -> Sheet:
        file = self._file(frame, f"{frame.path.name}{PAINTED_SUFFIX}/{name}{SUFFIX}")
        return Sheet(frame, window, file, is_view=True, mosaic=mosaic)

    def _file(self, frame: Frame, name: str) -> LabelFile:
        # A run's names come from a file, so none may climb out of the spare folder.
        folders = [
            part
            for part in Path(frame.name).parent.parts
            if part.strip(".:/\\") and ":" not in part
        ]
        return LabelFile(frame.path.parent / name, self.spare.joinpath(*folders, name))


def jpeg(pixels: Bytes) -> bytes:
    return cv2.imencode(".jpg", pixels[:, :, 2::-1], [cv2.IMWRITE_JPEG_QUALITY, 92])[1].tobytes()


def _is_small(mosaic: Mosaic) -> bool:
    pixels = mosaic.full_shape[0] * mosaic.full_shape[1]
    return pixels <= min(_WHOLE_PIXELS, _WHOLE_WORKING_PIXELS * mosaic.reduction**2)


def _is_labels(name: str) -> bool:
    return label_rank(name) in (0, 1) or name.endswith(PAINTED_SUFFIX)


def _stem(name: str) -> str:
    """`a` for `A.JPG`, `a.json`, `a.labels.png`, `a.jpg.labels.png` and `a.mp4.painted`."""
    stem, suffix = split_name(name)
    if suffix == PAINTED_SUFFIX:
        return split_name(stem)[0]
    if not stem.endswith(".labels"):
        return stem
    inner, suffix = split_name(stem := stem.removesuffix(".labels"))
    return inner if suffix in PHOTO_SUFFIXES else stem


def _list_by_stem(folder: str) -> dict[str, list[str]]:
    listing = defaultdict(list)
    with suppress(OSError):  # a run's card may be gone
        for name in sorted(os.listdir(folder)):  # noqa: PTH208 (a Path for each is slow)
            listing[_stem(name)].append(name)
    return listing
