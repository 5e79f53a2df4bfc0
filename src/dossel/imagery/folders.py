"""Walk cards and folders, past what systems and cameras leave in them."""

import logging
import os
import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from dossel.errors import InputError
from dossel.files import StrPath

PAINTED_SUFFIX = ".painted"
"""`ortho.tif.painted` is a folder of labelled views of `ortho.tif`."""

RUN_FILE = "run.sqlite"
RUN_FOLDERS = frozenset({"maps"})
"""Where a run keeps images of its own."""
MAX_THUMBNAIL_BYTES = 200_000
_CLUTTER = frozenset(
    {"__macosx", "@eadir", "$recycle.bin", "system volume information", "lost+found"}
)
_THUMBNAILS = frozenset({"thm", "thmbnl", "thumb", "thumbs", "thumbnail", "thumbnails"})
_DIGITS = re.compile("[0-9]+")


def input_paths(inputs: StrPath | Iterable[StrPath]) -> list[Path]:
    """One path or several as a list, each checked to exist."""
    listed = [inputs] if isinstance(inputs, str | os.PathLike) else inputs
    paths = [Path(path) for path in listed]
    for path in paths:
        if not os.path.lexists(path):
            raise InputError(f"{path} does not exist.")
    return paths


def natural_key(name: str) -> tuple[str, str]:
    """Sort 2.jpg before 10.jpg, in any letter case."""
    return _DIGITS.sub(lambda digits: digits[0].zfill(20), name.casefold()), name


def file_size(path: Path) -> int:
    """0 for one that cannot be reached."""
    try:
        return path.stat().st_size
    except OSError:
        return 0


def walk(
    root: Path,
    skip: Iterable[Path] = (),
    unreadable: Callable[[str, Path], None] | None = None,
    left_out: list[Path] | None = None,
) -> Iterator[tuple[str, Path, list[str]]]:
    """Yield each folder once: its place below `root` ("" or "a/b/"), its path, its files' names.

    Hidden entries, thumbnails, runs' maps, painted views and the folders in `skip` are left out.
    A folder that cannot be listed goes to `unreadable`, or else is warned of. `left_out` gains the
    hidden entries and the thumbnails.
    """
    seen = {os.path.realpath(folder) for folder in skip} - {os.path.realpath(root)}
    left_out = [] if left_out is None else left_out
    pending = deque([("", root)])
    while pending:
        prefix, folder = pending.popleft()
        if (real := os.path.realpath(folder)) in seen:
            continue
        seen.add(real)
        try:
            with os.scandir(folder) as listing:
                entries = list(listing)
        except OSError as error:
            if unreadable:
                unreadable(prefix, folder)
            else:
                logging.getLogger("dossel").warning(f"Cannot look in {folder}: {error.strerror}.")
            continue
        left_out += (Path(entry) for entry in entries if entry.name.startswith("."))
        entries = [entry for entry in entries if not entry.name.startswith(".")]
        folders = {entry.name: entry for entry in entries if _is_folder(entry)}
        files = [entry.name for entry in entries if entry.name not in folders]
        if prefix and folder.name.casefold() in _THUMBNAILS:
            small = {name for name in files if file_size(folder / name) <= MAX_THUMBNAIL_BYTES}
            left_out += (folder / name for name in sorted(small))
            files = [name for name in files if name not in small]
        yield prefix, folder, files
        for name in sorted(folders.keys() - (RUN_FOLDERS if prefix and RUN_FILE in files else ())):
            if name.casefold() not in _CLUTTER and not name.endswith(PAINTED_SUFFIX):
                # Links wait until last, so that a folder goes by its real name where it has one.
                queue = pending.append if folders[name].is_symlink() else pending.appendleft
                queue((f"{prefix}{name}/", folder / name))


def _is_folder(entry: os.DirEntry[str]) -> bool:
    try:
        return entry.is_dir()
    except OSError:  # a link to itself
        return False
