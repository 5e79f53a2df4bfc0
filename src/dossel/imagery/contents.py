"""Tell, without decoding it, whether a file may hold imagery, and how many pictures."""

import errno
import mmap
import os
import re
import sqlite3
import zipfile
import zlib
from contextlib import closing, suppress
from pathlib import Path
from typing import Literal

from dossel.errors import InputError
from dossel.imagery.formats import (
    ARCHIVE_SUFFIXES,
    COMPRESSED_SUFFIXES,
    PHOTO_SUFFIXES,
    UNREADABLE_SUFFIXES,
    VIDEO_SUFFIXES,
    file_format,
    open_file,
    open_picture,
    reading_file,
    split_name,
    starts_like_imagery,
)

CLASSES_KEY = "DOSSEL_CLASSES"
"""The PNG text or GeoTIFF tag that holds a class map's names, as a JSON list."""
DOSSIER = b"Dossel dossier"
"""The comment of a ZIP that `export` wrote."""

_IMAGERY = PHOTO_SUFFIXES | VIDEO_SUFFIXES | UNREADABLE_SUFFIXES
# Logs, labels and sidecars, and the small copies that cameras and GIS keep of their files.
_COMPANIONS = frozenset(
    {".json", ".geojson", ".shp", ".shx", ".dbf", ".prj", ".cpg", ".srt", ".gpx", ".csv"}
    | {".txt", ".mrk", ".pos", ".xml", ".xmp", ".hdr", ".db", ".tfw", ".jgw", ".pgw", ".j2w"}
    | {".wld", ".ovr", ".msk", ".aux", ".rrd", ".thm", ".scr", ".lrf", ".lrv", ".ico"}
)
_PAGED = frozenset(
    {".tif", ".tiff", ".gpkg", ".ntf", ".nitf", ".gif", ".webp", ".avif", ".heic", ".heif"}
    | {".hif"}
)


def holds_imagery(path: Path) -> bool | None:
    """False for what plainly holds none, and None where nothing in it says that it does."""
    stem, suffix = split_name(path.name)
    if suffix in COMPRESSED_SUFFIXES:
        return split_name(stem)[1] in _IMAGERY | ARCHIVE_SUFFIXES
    if suffix in _IMAGERY or suffix in ARCHIVE_SUFFIXES:
        return suffix != ".gpkg" or not table_kinds(path) <= {"features", "attributes"}
    if suffix in _COMPANIONS or (suffix == ".bak" and re.search(r"\.png(\.\d+)?$", stem)):
        return False  # the workbench keeps what it replaces as a.png.bak
    try:
        if suffix in (".zip", ".kmz"):
            return _archive_holds_imagery(path)
        with open_file(path) as file:
            if suffix in (".kml", ".pdf"):
                with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
                    return re.search(rb"<GroundOverlay|/GPTS|/LGIDict", content) is not None
            start = file.read(512)
        # Text goes by these two suffixes as well.
        if suffix in (".asc", ".rst"):
            return start[:5].lower() == b"ncols" or path.with_suffix(".rdc").exists()
        return starts_like_imagery(start, path) or None
    except InputError, ValueError:  # a pipe or an empty file
        return None
    except (OSError, zipfile.BadZipFile, zlib.error, RuntimeError) as error:
        # What cannot be looked into may hold anything, unless it is a link to itself.
        return getattr(error, "errno", None) != errno.ELOOP


def _archive_holds_imagery(path: Path) -> bool:
    with open_file(path) as file, zipfile.ZipFile(file) as archive:
        if path.suffix.lower() == ".zip":
            is_dossier = archive.comment == DOSSIER  # its originals are copies of frames
            return not is_dossier and bool(
                members(archive, *_IMAGERY - {".gpkg"}, *ARCHIVE_SUFFIXES, ".zip")
            )
        for document in members(archive, ".kml")[:1]:
            with archive.open(document) as text:  # other pictures in a KMZ are icons
                return re.search(rb"<GroundOverlay|<Region", text.read(2**22)) is not None
    return False


def members(archive: zipfile.ZipFile, *suffixes: str) -> list[str]:
    """The files of these kinds in an archive, less the shadows that macOS adds."""
    listed = (name for name in archive.namelist() if not name.rpartition("/")[2].startswith("."))
    return [name for name in listed if split_name(name)[1] in suffixes]


def table_kinds(geopackage: Path) -> set[str]:
    """What a GeoPackage holds: features, tiles and so on. Unknown if it cannot be read."""
    try:
        open_file(geopackage).close()
        address = f"{geopackage.absolute().as_uri()}?immutable=1"
        with closing(sqlite3.connect(address, uri=True)) as database:
            return {kind for (kind,) in database.execute("SELECT data_type FROM gpkg_contents")}
    except InputError, OSError, sqlite3.Error:
        return {"unknown"}


def is_class_map(path: Path) -> bool:
    with suppress(OSError, InputError), open_file(path) as file:
        return CLASSES_KEY.encode() in file.read(8192)
    return False


def count_pages(path: Path) -> int:
    """The pages of a TIFF, the pictures of a HEIC or the tables of a GeoPackage."""
    if os.path.splitext(path)[1].lower() not in _PAGED:  # noqa: PTH122 (faster)
        return 1
    with suppress(InputError), reading_file(path):  # reading the first page gives the cause
        kind = file_format(path)
        if kind in ("GIF", "WEBP", "AVIF", "HEIF"):
            with open_file(path) as file:
                return int(getattr(open_picture(file, kind), "n_frames", 1))
        from dossel.imagery.raster import list_pages

        return (len(list_pages(path)) or 1) + (kind == "TIFF" and _has_lost_pages(path))
    return 1


def _has_lost_pages(tiff: Path) -> bool:
    """Whether its chain of pages leads past its end, which GDAL passes over."""
    with open_file(tiff) as file:
        start, size, seen = file.read(16), tiff.stat().st_size, set()
        order: Literal["little", "big"] = "little" if start[:2] == b"II" else "big"
        counter, entry, pointer = (8, 20, 8) if b"+" in start[2:4] else (2, 12, 4)
        at = int.from_bytes(start[pointer : 2 * pointer], order)
        while 0 < at < size and at not in seen:
            seen.add(at)
            file.seek(at)
            file.seek(min(at + counter + entry * int.from_bytes(file.read(counter), order), size))
            at = int.from_bytes(file.read(pointer), order)
    return at >= size
