"""The workbench's label files: where they are kept, and how the user's own are kept safe."""

import errno
import itertools
import json
import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from dossel.arrays import Bytes
from dossel.errors import InputError, OutputError
from dossel.files import digest, write_file
from dossel.imagery.contents import CLASSES_KEY
from dossel.imagery.image import Image
from dossel.imagery.scale import resize
from dossel.labels.masks import IndexMask, index_png, read_index_png, stored_names

FORMAT = 1
SUFFIX = ".labels.png"
CLASSES_FILE = ".dossel-classes"
_KEY = "DOSSEL_PAINTED"
_SIDE = 16


class UnusableLabelsError(InputError):
    """The file is damaged, or belongs to another picture."""


@dataclass(frozen=True)
class _KeptFile:
    """A file `beside` the frames or, where that cannot be written, at `spare`."""

    beside: Path
    spare: Path

    def find(self) -> Path | None:
        """The later of the two, since a card may have been locked or unlocked in between."""
        present = [path for path in (self.beside, self.spare) if path.is_file()]
        return max(present, key=lambda path: path.stat().st_mtime_ns, default=None)

    def _save(self, save: Callable[[Path], None]) -> None:
        try:
            save(self.beside)
        except OutputError as error:
            if getattr(error.__cause__, "errno", 0) not in (errno.EACCES, errno.EPERM, errno.EROFS):
                raise
            save(self.spare)
        else:
            # A card's clock may be coarse or wrong, and the old spare must not pass for the later.
            if self.spare.is_file():
                self.spare.replace(_free_name(self.spare))


class ClassesFile(_KeptFile):
    """The classes added in a folder, in order, so that each keeps its key and its colour."""

    def read(self) -> tuple[str, ...]:
        """Nothing, if it is damaged: the label files name every class that has a stroke."""
        with suppress(OSError, ValueError, InputError):
            if path := self.find():
                return stored_names({CLASSES_KEY: path.read_text("utf-8")}) or ()
        return ()

    def write(self, names: Sequence[str]) -> None:
        self._save(lambda path: write_file(path, json.dumps(list(names))))


class LabelFile(_KeptFile):
    """One picture's labels."""

    def revision(self) -> str:
        """Changes whenever the labels do, whoever changes them. Empty if there are none."""
        path = self.find()
        return digest(path)[:16] if path else ""

    def read(self, image: Image, shape: tuple[int, int]) -> IndexMask | None:
        """The labels of `image`, whose full size is `shape`."""
        if (path := self.find()) is None:
            return None
        try:
            mask = read_index_png(path)
        except InputError as error:
            raise UnusableLabelsError(str(error)) from error
        if mask.indexes.shape != shape or not belongs_to(mask, image, path):
            raise UnusableLabelsError(f"{path.name} was painted on another picture.")
        return mask

    def write(self, labels: Bytes, names: Sequence[str], image: Image, *, is_view: bool) -> None:
        """Save all or nothing. A view of a mosaic or video is saved with its picture."""
        stamp = json.dumps({"format": FORMAT, "fingerprint": fingerprint(image).tobytes().hex()})
        content = index_png(labels, names, text={_KEY: stamp})

        def save(path: Path) -> None:
            is_ours = _is_ours(path, image, (labels.shape[0], labels.shape[1]))
            if not is_ours:
                _keep_copy(path)
            if is_view and not (is_ours and _picture(path).exists()):
                _keep_copy(_picture(path))
                write_file(_picture(path), _png(image))
            write_file(path, content)

        self._save(save)

    def keep_copy(self) -> None:
        """Leave a `.bak`, before a change that cannot be undone."""
        if (found := self.find()) and os.access(found.parent, os.W_OK):
            _keep_copy(found)

    def discard(self, *, is_view: bool) -> None:
        """Remove the file just written, unless that would bring an older one to light."""
        path = self.find()
        if path and not (self.beside.exists() and self.spare.exists()):
            path.unlink()
            if is_view:
                _picture(path).unlink()
                with suppress(OSError):  # other views are still in it
                    path.parent.rmdir()


def fingerprint(image: Image) -> Bytes:
    """A tiny grey copy. Unlike a hash, it outlives geotagging, re-saving and a new decoder."""
    return resize(np.ascontiguousarray(image.pixels[:, :, 1:2]), (_SIDE, _SIDE)).ravel()


def belongs_to(mask: IndexMask, image: Image, path: Path) -> bool:
    """False if the workbench painted `mask` on another picture, as when a card reuses a name."""
    if _KEY not in mask.text:
        return True
    try:
        stamp = json.loads(mask.text[_KEY])
        if stamp["format"] > FORMAT:
            raise InputError(f"{path} was painted with a newer Dossel. Update Dossel to open it.")
        then = np.frombuffer(bytes.fromhex(stamp["fingerprint"]), np.uint8).reshape(_SIDE**2)
    except ValueError, TypeError, KeyError, RecursionError:
        return False
    old, new = (each - each.mean() for each in (then, fingerprint(image)))
    is_alike = old @ new > 0.95 * np.linalg.norm(old) * np.linalg.norm(new)
    return bool(is_alike or np.abs(then - fingerprint(image).astype(int)).max() <= 2)


def spare_folder(first_frame: Path) -> Path:
    """Where a read-only folder's work goes. A card is known by its first frame, not its mount."""
    from platformdirs import user_data_path

    known_by = os.fsencode(first_frame.name)
    if first_frame.is_file():
        with suppress(OSError), first_frame.open("rb") as file:
            known_by += file.read(2**18)
    home = Path(os.environ.get("DOSSEL_HOME") or user_data_path("dossel", appauthor=False))
    return home / "cards" / digest(known_by)[:12]


def _is_ours(path: Path, image: Image, shape: tuple[int, int]) -> bool:
    try:
        mask = LabelFile(path, path).read(image, shape)
    except UnusableLabelsError:
        return False
    return mask is not None and _KEY in mask.text


def _keep_copy(path: Path) -> None:
    if path.is_file():
        write_file(_free_name(path), path.read_bytes())


def _free_name(path: Path) -> Path:
    names = (Path(f"{path}{f'.{n}' if n > 1 else ''}.bak") for n in itertools.count(1))
    return next(name for name in names if not os.path.lexists(name))


def _picture(path: Path) -> Path:
    return path.with_name(path.name.removesuffix(SUFFIX) + ".png")


def _png(image: Image) -> bytes:
    pixels = image.pixels[:, :, 2::-1]
    if image.valid is not None:
        pixels = np.dstack([pixels, image.valid * np.uint8(255)])
    return cv2.imencode(".png", pixels)[1].tobytes()
