"""Find and name the frames among the inputs, without decoding any."""

import logging
import math
import os
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

from dossel.errors import InputError
from dossel.files import StrPath
from dossel.imagery.contents import CLASSES_KEY as CLASSES_KEY
from dossel.imagery.contents import count_pages, holds_imagery, is_class_map
from dossel.imagery.folders import MAX_THUMBNAIL_BYTES, file_size, input_paths, natural_key, walk
from dossel.imagery.formats import PHOTO_SUFFIXES as PHOTO_SUFFIXES
from dossel.imagery.formats import RAW_SUFFIXES
from dossel.imagery.formats import VIDEO_SUFFIXES as VIDEO_SUFFIXES
from dossel.imagery.formats import split_name as split_name

DEFAULT_EVERY = 2.0
"""Seconds between the samples of a video."""

_THUMBNAILS = (".thumb", "_thumb", "-thumb", "_thumbnail")
_RAW_OVER_JPEG = 30
"""A JPEG this many times smaller than the raw file of its name is only a preview of it."""


@dataclass(frozen=True, slots=True)
class Frame:
    """A photo, a mosaic, or one moment of a video."""

    name: str
    """Unique among the inputs, as in frames.csv: `day 1/a.jpg`, `clip.mp4#t=12`, `b.tif#page=2`."""
    path: Path
    seconds: float | None = None
    page: int = 0
    """Which of the pictures in its file, counting from 0."""


def find_frames(
    inputs: StrPath | Iterable[StrPath], *, skip: Iterable[Path] = (), every: float = DEFAULT_EVERY
) -> list[Frame]:
    """Every frame in these files and folders, once, in natural order.

    The folders in `skip` are not searched. A video gives a frame `every` so many seconds.
    """
    if not (every > 0 and math.isfinite(every)):
        raise InputError(f"--every must be a number of seconds above 0, not {every}.")
    frames = []
    for name, path in find_files(inputs, skip):
        if split_name(name)[1] in VIDEO_SUFFIXES:
            frames += _video_frames(name, path, every)
        else:
            later = range(1, count_pages(path))
            frames.append(Frame(name, path))
            frames += [Frame(f"{name}#page={page + 1}", path, page=page) for page in later]
    return frames


def find_files(
    inputs: StrPath | Iterable[StrPath], skip: Iterable[Path] = ()
) -> list[tuple[str, Path]]:
    """The name and path of all that may hold imagery, folders that cannot be read included."""
    paths, skip = input_paths(inputs), list(skip)
    folders = {path: _search(path, skip) for path in _distinct(p for p in paths if p.is_dir())}
    files = [p for p in paths if not p.is_dir() and not _is_companion(p)]
    if not (found := name_files(folders, files)):
        where = ", ".join(map(str, paths[:3])) or "an empty list of inputs"
        raise InputError(f"No photo, mosaic or video was found in {where}.")
    return found


def name_files(
    folders: dict[Path, list[tuple[str, Path]]], files: list[Path]
) -> list[tuple[str, Path]]:
    """Give unique names to what was found in `folders` and to `files`, and sort by them."""
    files = _distinct(files)
    named = list(zip(_shortest_names(files), files, strict=True))
    taken = {name.casefold() for name, _ in named}
    if len(folders) > 1 or (
        taken and any(name.casefold() in taken for found in folders.values() for name, _ in found)
    ):
        names = _shortest_names([*folders, *files])
        named = list(zip(names[len(folders) :], files, strict=True))
        prefixes = [f"{name}/" for name in names[: len(folders)]]
    else:
        prefixes = [""] * len(folders)
    found = [
        (prefix + name, path)
        for prefix, inside in zip(prefixes, folders.values(), strict=True)
        for name, path in inside
    ] + named
    if len(folders) + bool(files) > 1:  # one input may lie inside another
        found = list({_place(path): (name, path) for name, path in reversed(found)}.values())
    found = [item if item[0].isascii() else (_as_unicode(item[0]), item[1]) for item in found]
    return sorted(found, key=lambda item: natural_key(item[0]))


def _search(root: Path, skip: list[Path]) -> list[tuple[str, Path]]:
    found: list[tuple[str, Path]] = []

    def unreadable(prefix: str, folder: Path) -> None:
        found.append((prefix.rstrip("/") or folder.absolute().name, folder))

    twins, left_out = 0, list[Path]()
    for prefix, folder, names in walk(root, skip, unreadable, left_out):
        files = dict(_imagery(folder, names))
        jpegs = {stem: path for path, (stem, suffix) in files.items() if suffix.startswith(".jp")}
        for path, (stem, suffix) in files.items():
            twin = jpegs.get(stem) if suffix in RAW_SUFFIXES else None
            if twin and file_size(twin) * _RAW_OVER_JPEG >= file_size(path):
                twins += 1
            else:
                found.append((prefix + path.name, path))
    if twins:
        logging.getLogger("dossel").info(f"Raw photos whose JPEG stands for them: {twins:,}.")
    if example := next((path for entry in left_out for path in _pictures_in(entry)), None):
        logging.getLogger("dossel").warning(
            f"Hidden files and thumbnails are not examined, such as {example}."
            " To examine some, name them as inputs."
        )
    return found


def _pictures_in(entry: Path) -> Iterator[Path]:
    inside = (folder / name for folder, _, names in entry.walk() for name in names)
    for path in chain([entry], inside):
        if path.suffix.lower() in PHOTO_SUFFIXES | VIDEO_SUFFIXES and path.name[:2] != "._":
            yield path


def _imagery(folder: Path, names: list[str]) -> Iterator[tuple[Path, tuple[str, str]]]:
    """Each file that is neither labels, a map nor a thumbnail, with its stem and suffix."""
    parts = {
        path: part
        for name in names
        if not (part := split_name(name))[0].endswith((".labels", ".confidence"))
        and holds_imagery(path := folder / name)
        and not (part[0].endswith(_THUMBNAILS) and file_size(path) <= MAX_THUMBNAIL_BYTES)
    }
    stems = Counter(stem for stem, _ in parts.values())
    # Opening every PNG would be slow: look only in a folder of maps, or beside a namesake.
    rasters = {path for path, (_, suffix) in parts.items() if suffix in (".png", ".tif")}
    of_maps = bool(rasters) and is_class_map(min(rasters))
    for path, part in parts.items():
        if not (path in rasters and (of_maps or stems[part[0]] > 1) and is_class_map(path)):
            yield path, part


def _is_companion(path: Path) -> bool:
    """Whether a file named outright, as by `card/*`, is one that comes along with frames."""
    is_ours = split_name(path.name)[0].endswith(".labels") or path.name.startswith("._")
    return is_ours or holds_imagery(path) is False


def _as_unicode(name: str) -> str:
    """A name in another encoding must still fit in a table."""
    return os.fsencode(name).decode(errors="backslashreplace")


def _place(path: Path) -> str:
    return os.path.normcase(os.path.abspath(path))  # noqa: PTH100 (resolving links is slow)


def _distinct(paths: Iterable[Path]) -> list[Path]:
    return list({os.path.realpath(path): path for path in reversed(list(paths))}.values())[::-1]


def _shortest_names(paths: list[Path]) -> list[str]:
    """Each path's last part, with as many parents in front as tell it from the others."""
    parts = [Path(os.path.abspath(path)).parts for path in paths]  # noqa: PTH100
    parts = [(part[0].strip(":/\\").replace("\\", "-") or "root", *part[1:]) for part in parts]
    names = [part[-1] for part in parts]
    for depth in range(2, max(map(len, parts), default=0) + 1):
        counts = Counter(names)
        names = [
            "/".join(part[-depth:]) if counts[name] > 1 else name
            for name, part in zip(names, parts, strict=True)
        ]
    return names


def _video_frames(name: str, path: Path, every: float) -> list[Frame]:
    from dossel.imagery.video import sample_times

    if not (times := sample_times(path, every)):
        # Reading this frame fails with the cause, and the run goes on.
        return [Frame(name, path, 0.0)]
    return [Frame(f"{name}#t={seconds:.10g}", path, seconds) for seconds in times]
