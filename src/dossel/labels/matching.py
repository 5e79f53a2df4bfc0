"""Decide which label file belongs to which image, by their names."""

import zipfile
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from dossel.errors import InputError
from dossel.frame_names import FrameNames, folded, name_before_upload, upload_spelling
from dossel.imagery.contents import holds_imagery, members, table_kinds
from dossel.imagery.folders import walk
from dossel.imagery.formats import PHOTO_SUFFIXES, open_file, split_name

_LAST_CHOICE = (".kml", ".kmz", ".zip")
"""Stitching programs leave such files beside a mosaic too."""
VECTOR_SUFFIXES = (".geojson", ".gpkg", ".shp", *_LAST_CHOICE)
MASK_SUFFIXES = (".png", ".tif", ".tiff", ".bmp")

Score = tuple[int, ...]


@dataclass(frozen=True)
class Named:
    """An image or its labels."""

    name: str
    """Its path below the folder that the user gave, with forward slashes."""
    path: Path


def label_rank(name: str) -> int | None:
    """Which of an image's label files counts: the lowest. None if this is no label file."""
    stem, suffix = split_name(name)
    if suffix in MASK_SUFFIXES:
        return 0 if stem.endswith(".labels") else 2
    return 1 if suffix == ".json" or suffix in VECTOR_SUFFIXES else None


def _may_hold_labels(path: Path) -> bool:
    suffix = path.suffix.lower()
    if suffix == ".zip":
        with suppress(OSError, InputError, zipfile.BadZipFile), open_file(path) as file:
            return bool(members(zipfile.ZipFile(file), ".shp"))
        return False
    if suffix == ".gpkg":
        return table_kinds(path) != {"tiles"}
    return suffix not in (".kml", ".kmz") or not holds_imagery(path)


def label_files(folder: Path) -> list[Named]:
    """The label files under `folder`, which may hold the images too."""
    found = []
    for prefix, inside, names in walk(folder):
        ranks = {
            name: rank
            for name in names
            if (rank := label_rank(name)) is not None and _may_hold_labels(inside / name)
        }
        best: dict[str, int] = {}
        for name, rank in ranks.items():
            best[_stem(name)] = min(rank, best.get(_stem(name), rank))
        # Where one PNG or TIFF has labels beside it, those of the folder are images, not masks.
        has_images = any(rank == 2 > best[_stem(name)] for name, rank in ranks.items())
        found += [
            Named(prefix + name, inside / name)
            for name, rank in sorted(ranks.items())
            if rank == best[_stem(name)] and not (rank == 2 and has_images)
        ]
    return found


def pair_beside(images: Sequence[Named]) -> dict[Named, Named]:
    """`a.labels.png`, or else `a.json` or a vector file, in the folder of `a.jpg`."""
    folders = defaultdict(list)
    for image in images:
        folders[image.path.parent].append(image)
    pairs: dict[Named, Named] = {}
    for folder, inside in folders.items():
        paths = [path for path in sorted(folder.iterdir()) if label_rank(path.name) in (0, 1)]
        labels = [Named(path.name, path) for path in paths if _may_hold_labels(path)]
        pairs |= pair_by_name(inside, labels)
    return {image: pairs[image] for image in images if image in pairs}


def pair_by_name(images: Sequence[Named], labels: Sequence[Named]) -> dict[Named, Named]:
    """Pair by relative path, else by stem. Among equal stems, the folders above decide."""
    finder = _Images(images, labels)
    claims: dict[Named, dict[Named, Score]] = defaultdict(dict)
    rivals: dict[Named, list[Named]] = {}
    for label in labels:
        closeness, rivals[label] = finder.fitting(label)
        suffix, is_specific = split_name(label.name)[1], _meant(label.name) != _place(label.name)
        preference = -(label_rank(label.name) or 0), suffix not in _LAST_CHOICE, is_specific
        for image in rivals[label]:
            claims[image][label] = (*closeness, *preference)
    pairs = {image: _only_best(image, claims[image]) for image in images if image in claims}
    for label in dict.fromkeys(pairs.values()):
        first, *rest = (image for image in rivals[label] if pairs[image] == label)
        if rest:
            raise InputError(
                f"The labels in {label.name} are ambiguous: both {first.name} and {rest[0].name} "
                "fit. Rename one, or put the labels at the same relative path as their image."
            )
    return pairs


class _Images:
    """Looks images up by their names, and by their whole paths."""

    def __init__(self, images: Iterable[Named], labels: Iterable[Named]) -> None:
        self._folders = {folded(label.name).rpartition("/")[0] for label in labels} - {""}
        self._last_folders = {folder.rpartition("/")[2] for folder in self._folders}
        self._by_path = {image.path.absolute().as_posix(): image for image in images}
        self._paths = FrameNames(self._by_path)
        self._uploads = {upload_spelling(path): path for path in self._by_path}
        self._uploaded = FrameNames(self._uploads)

    def fitting(self, label: Named) -> tuple[Score, list[Named]]:
        """The images that `label` fits best, and how well."""
        depth, paths = self._paths.closest(_meant(label.name))
        if not (is_literal := bool(paths)):
            meant = upload_spelling(_meant(name_before_upload(label.name)))
            depth, found = self._uploaded.closest(meant)
            paths = [self._uploads[path] for path in found]
        images = [self._by_path[p] for p in paths if p != label.path.absolute().as_posix()]
        in_place = [image for image in images if _place(image.name) == _place(label.name)]
        near = [image for image in images if not self._is_elsewhere(image, label)]
        return (is_literal, bool(in_place), depth), in_place or near

    def _is_elsewhere(self, image: Named, label: Named) -> bool:
        """For `card/tue` against all the labels of `card`, a namesake in `mon` is another's."""
        own = folded(image.path.absolute().parent.name)
        theirs = folded(label.name).split("/")[-2:-1]
        is_nested = folded(image.name).rpartition("/")[0] in self._folders
        return own in self._last_folders and not is_nested and theirs not in ([], [own])


def looked_for(images: Sequence[Named], unused: Sequence[str]) -> str:
    """Why nothing was paired, for an error."""
    if not images:
        return ""
    stem = images[0].path.stem
    found = f"found only {', '.join(unused[:3])}" if unused else "found no labels"
    return f" For {images[0].name}, it looked for the name {stem}, as in {stem}.json, and {found}."


def _meant(name: str) -> str:
    """`day/a` for `day/a.json` and `day/a.labels.png`; `a.jpg` for `a.jpg.labels.png`."""
    return split_name(folded(name))[0].removesuffix(".labels")


def _place(name: str) -> str:
    """`day/a` for `day/A.JPG`, `day/a.json` and `day/a.jpg.labels.png`."""
    stem, suffix = split_name(_meant(name))
    return stem if suffix in PHOTO_SUFFIXES else _meant(name)


def _stem(name: str) -> str:
    return _place(name).rpartition("/")[2]


def _only_best(image: Named, scores: dict[Named, Score]) -> Named:
    best = max(scores.values())
    first, *rivals = (label for label, score in scores.items() if score == best)
    if rivals:
        raise InputError(
            f"The labels of {image.name} are ambiguous: both {first.name} and {rivals[0].name} "
            "fit. Keep one, at the same relative path as the image."
        )
    return first
