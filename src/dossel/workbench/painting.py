"""The labels of an album: their classes, the edits made to them, and undoing those."""

import threading
import zlib
from collections import defaultdict, deque
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache

import cv2
import numpy as np

from dossel.arrays import Bytes
from dossel.classes import BUILT_IN, check_classes, class_key
from dossel.errors import DosselError, InputError
from dossel.imagery.image import Image
from dossel.labels.example import Example
from dossel.labels.masks import IndexMask
from dossel.labels.painted import UnusableLabelsError
from dossel.labels.painted_shapes import Drawn, Patch, labels_in, shrunk
from dossel.labels.source import class_indexes, renumbering
from dossel.teaching.pairing import read_labels
from dossel.workbench.album import Album, Sheet
from dossel.workbench.conflict import ConflictError

UNDO_LEVELS = 500
Seen = Mapping[int, str | None]
"""The revision of each sheet, by number, as the page last saw it."""


@dataclass(frozen=True, eq=False)
class SheetLabels:
    indexes: Bytes
    """Numbered by `Painting.classes`."""
    revision: str
    problem: str = ""
    """Why a label file that is there is not used."""


@dataclass(frozen=True)
class _Step:
    """The compressed labels of the sheets that one edit changed."""

    before: dict[int, bytes]
    after: dict[int, bytes]


@dataclass
class History:
    done: deque[_Step] = field(default_factory=lambda: deque(maxlen=UNDO_LEVELS))
    undone: deque[_Step] = field(default_factory=deque)


class Painting:
    """The files are the truth: every edit starts from what is on the disk, and ends there."""

    def __init__(self, album: Album, classes: Sequence[str]) -> None:
        self._album, self._lock = album, threading.RLock()
        self._listed = album.classes_file.read()
        known = class_indexes(classes)
        added = [name for name in self._listed if class_key(name) not in known]
        self.classes = check_classes([*classes, *added])
        """The starting model's, then the user's."""
        self.fixed = len(classes)
        self.numbering = 0
        """Rises whenever a removal gives classes other numbers."""
        self.histories: dict[int, History] = defaultdict(History)
        self._scanning, self._scanned = threading.Lock(), False
        self._painted: dict[Sheet, int] = {}
        self._image: Callable[[Sheet], Image] = lru_cache(maxsize=4)(album.read)
        self._decoded = lru_cache(maxsize=4)(self._decode)

    def labels(self, sheet: Sheet) -> SheetLabels:
        with self._lock:
            return self._decoded(sheet, sheet.file.revision())

    def look_at(self, index: int, sheet: Sheet) -> SheetLabels:
        """As `labels`, and take note of them: another workbench may have painted here."""
        with self._lock:
            labels = self.labels(sheet)
            self._note(index, sheet, labels.indexes)
            return labels

    def painted(self) -> dict[Sheet, int]:
        """The sheets that have labels, and their frames. The first call has to search for them."""
        with self._scanning:
            if not self._scanned:
                for index in self._album.perhaps_labelled():
                    with suppress(InputError, OSError):  # opening the frame tells the user why
                        for sheet in self._album.sheets(index):
                            if sheet.file.find() or self._album.other_labels(sheet):
                                self.look_at(index, sheet)
                self._scanned = True
        with self._lock:
            return dict(sorted(self._painted.items(), key=lambda item: item[0].file.beside))

    def is_painted(self, index: int) -> bool:
        with self._lock:
            return index in self._painted.values()

    def paint(
        self, index: int, shape: Drawn | Patch, label: int, seen: Seen, name: str | None = None
    ) -> list[int]:
        """Give `shape` a class, or erase it with 0. Returns the numbers of the sheets changed.

        `name` is what the page takes that class to be, since another tab may have removed one.
        """
        with self._lock:
            if name and self.classes[label - 1 : label] != (name,):
                raise ConflictError("The classes were changed elsewhere.")
            if label > len(self.classes):
                raise InputError(f"There is no class {label}.")
            step = _Step({}, {})
            for number, sheet in enumerate(self._album.sheets(index)):
                if shape.touches(sheet.window):
                    before = self._as_seen(sheet, seen.get(number))
                    shape.draw(after := before.copy(), sheet.window, label)
                    if not np.array_equal(before, after):
                        step.before[number], step.after[number] = _pack(before), _pack(after)
            if step.after:
                self._restore(index, step.after, step.before)
                self.histories[index].done.append(step)
                self.histories[index].undone.clear()
            return list(step.after)

    def travel(self, index: int, seen: Seen, *, back: bool) -> list[int]:
        """Undo the frame's last edit, or redo the last undone."""
        with self._lock:
            history = self.histories[index]
            source, target = (history.done, history.undone)[:: 1 if back else -1]
            if not source:
                return []
            leaving, arriving = (source[-1].after, source[-1].before)[:: 1 if back else -1]
            for number, packed in leaving.items():
                sheet = self._album.sheet(index, number)
                # A sheet that has left the view is checked against the history alone.
                if _pack(self._as_seen(sheet, seen.get(number, sheet.file.revision()))) != packed:
                    del self.histories[index]
                    raise ConflictError("These labels were changed outside this workbench.")
            self._restore(index, arriving, leaving)
            target.append(source.pop())
            return list(arriving)

    def add_class(self, name: str) -> None:
        with self._lock:
            self._set_classes(check_classes([*self.classes, _tidy(name)]))

    def rename_class(self, label: int, name: str, was: str) -> None:
        """Rename one of the user's classes, in every label file that uses it."""
        painted = self.painted()
        with self._lock:
            sheets = self._using(label, was, painted)
            renamed = check_classes(
                [*self.classes[: label - 1], _tidy(name), *self.classes[label:]]
            )
            for sheet in sheets:
                self._write(sheet, self.labels(sheet).indexes, renamed)
            self._set_classes(renamed)

    def remove_class(self, label: int, was: str, into: int) -> None:
        """Remove one of the user's classes. Its strokes go to the class `into`; 0 erases them."""
        painted = self.painted()
        with self._lock:
            sheets = self._using(label, was, painted)
            if into == label or into > len(self.classes):
                raise InputError("Choose another class to take its strokes.")
            # The steps hold the classes' old numbers.
            self.histories.clear()
            for sheet in sheets:
                indexes = self.labels(sheet).indexes.copy()
                indexes[indexes == label] = into
                sheet.file.keep_copy()
                self._write(sheet, indexes, self.classes)
                self._note(painted[sheet], sheet, indexes)
            self._set_classes(self.classes[: label - 1] + self.classes[label:])
            self._decoded.cache_clear()
            self.numbering += 1

    def classes_in_use(self, sheets: Iterable[Sheet]) -> tuple[str, ...]:
        """The starting model's classes, and those added that have a pixel on these sheets."""
        used = {label for sheet in sheets for label in labels_in(self.labels(sheet).indexes)}
        return self._in_use(self.classes, used)

    def example(self, sheet: Sheet) -> Example:
        image = self._album.read(sheet)
        labels = shrunk(self.labels(sheet).indexes, image.shape)
        return Example(image, labels if image.valid is None else labels * image.valid)

    def _using(self, label: int, was: str, sheets: Iterable[Sheet]) -> list[Sheet]:
        if not self.fixed < label <= len(self.classes):
            raise InputError("Only a class that you added can be renamed or removed.")
        if self.classes[label - 1] != was:
            raise ConflictError(f"That class is now called {self.classes[label - 1]!r}.")
        return [sheet for sheet in sheets if label in self.labels(sheet).indexes]

    def _set_classes(self, classes: tuple[str, ...]) -> None:
        # A class that was added here stays listed once a saved model has it too.
        listed = (*(n for n in self._listed if n in classes[: self.fixed]), *classes[self.fixed :])
        if listed != self._listed:
            self._album.classes_file.write(listed)
        self.classes, self._listed = classes, listed

    def _as_seen(self, sheet: Sheet, revision: str | None) -> Bytes:
        labels = self.labels(sheet)
        if labels.revision != (revision or ""):
            raise ConflictError("This frame was painted elsewhere since the page loaded it.")
        return labels.indexes

    def _restore(self, index: int, packed: Mapping[int, bytes], old: Mapping[int, bytes]) -> None:
        """Write every sheet of an edit or, as far as the disk allows, none."""

        def put(number: int, content: bytes) -> None:
            sheet = self._album.sheet(index, number)
            indexes = np.frombuffer(zlib.decompress(content), np.uint8).reshape(sheet.window.shape)
            self._write(sheet, indexes, self.classes)
            self._note(index, sheet, indexes)

        self._set_classes(self.classes)
        for done, number in enumerate(packed):
            try:
                put(number, packed[number])
            except DosselError, OSError:
                for written in list(packed)[:done]:
                    put(written, old[written])
                raise

    def _write(self, sheet: Sheet, indexes: Bytes, classes: Sequence[str]) -> None:
        self._album.check_inside(sheet.file.beside)
        # A file names only the added classes that it uses, so that a rename can leave it alone.
        used = self._in_use(classes, labels_in(indexes))
        own = cv2.LUT(indexes, renumbering(classes, class_indexes(used)))
        sheet.file.write(np.asarray(own, np.uint8), used, self._image(sheet), is_view=sheet.is_view)
        if not indexes.any() and not self._album.other_labels(sheet):
            sheet.file.discard(is_view=sheet.is_view)

    def _in_use(self, classes: Sequence[str], labels: Collection[int]) -> tuple[str, ...]:
        return tuple(name for n, name in enumerate(classes, 1) if n <= self.fixed or n in labels)

    def _note(self, index: int, sheet: Sheet, indexes: Bytes) -> None:
        if indexes.any():
            self._painted[sheet] = index
        else:
            self._painted.pop(sheet, None)

    def _decode(self, sheet: Sheet, revision: str) -> SheetLabels:
        blank = np.zeros(sheet.window.shape, np.uint8)
        try:
            mask = self._read(sheet)
        except UnusableLabelsError as error:
            return SheetLabels(blank, revision, str(error))
        if mask is None:
            return SheetLabels(blank, revision)
        names = mask.names or self.classes[: self.fixed]
        used = labels_in(mask.indexes)
        if used and used[-1] > len(names):
            return SheetLabels(blank, revision, f"Its index {used[-1]} has no class name.")
        known = class_indexes(self.classes)
        new = [names[label - 1] for label in used if class_key(names[label - 1]) not in known]
        self.classes = check_classes([*self.classes, *new])
        indexes = cv2.LUT(mask.indexes, renumbering(names, class_indexes(self.classes)))
        return SheetLabels(np.asarray(indexes, np.uint8), revision)

    def _read(self, sheet: Sheet) -> IndexMask | None:
        self._album.check_inside(sheet.file.beside)
        if sheet.file.find():
            return sheet.file.read(self._image(sheet), sheet.window.shape)
        if (other := self._album.other_labels(sheet)) is None:
            return None
        try:
            self._album.check_inside(other)
            return read_labels(sheet.frame.path, other)
        except InputError as error:
            raise UnusableLabelsError(str(error)) from error


def _pack(indexes: Bytes) -> bytes:
    return zlib.compress(indexes.tobytes(), 1)


def _tidy(name: str) -> str:
    return class_key(name) if class_key(name) in BUILT_IN else " ".join(name.split())
