"""Name the class maps of a flight's frames, and encode those of photos."""

import os
import unicodedata
from collections import Counter
from collections.abc import Sequence
from itertools import count
from pathlib import Path, PurePosixPath
from xml.etree.ElementTree import Element, SubElement, tostring

import cv2
import numpy as np

from dossel.arrays import Bytes
from dossel.files import write_file
from dossel.geo.ground import Ground
from dossel.imagery.frames import Frame
from dossel.imagery.grid import Shape
from dossel.labels.masks import index_png

_ENDINGS = (".png", ".tif", ".confidence.png", ".confidence.tif", ".gpkg")
_LONGEST_STEM = 228
"""In bytes: with a number and the longest ending, what a file system allows."""


def map_stems(frames: Sequence[Frame]) -> list[str]:
    """Each frame's name less its extension, unless another frame would then share its outputs.

    `a.jpg` and `a.tif` keep their extensions, and names that differ only in case are numbered,
    as they are one file on Windows and macOS.
    """
    short = [_stem(frame) for frame in frames]
    uses = Counter(map(_folded, short))
    # A file cannot have the name of a folder either.
    taken = {name[:at] for name in uses for at, letter in enumerate(name) if letter == "/"}
    stems = []
    for frame, stem in zip(frames, short, strict=True):
        whole = stem if uses[_folded(stem)] == 1 else frame.name
        while len(os.fsencode(PurePosixPath(whole).name)) > _LONGEST_STEM:
            whole = whole[:-1]
        for number in count(1):
            stem = whole if number == 1 else f"{whole}~{number}"
            claims = {_folded(stem) + ending for ending in _ENDINGS}
            if taken.isdisjoint(claims):
                break
        taken |= claims
        stems.append(stem)
    return stems


def _stem(frame: Frame) -> str:
    if frame.seconds is not None or frame.page:  # `clip.mp4#t=1.5` has no extension to lose
        return frame.name
    return frame.name.removesuffix(PurePosixPath(frame.name).suffix)


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()


def enlarged(values: Bytes, shape: Shape) -> Bytes:
    """A map at the working scale, brought back to its source's `shape`."""
    if values.shape == shape:
        return values
    factor = max(-(-full // working) for full, working in zip(shape, values.shape, strict=True))
    # Columns first, while the map is small: repeating whole rows is a plain copy.
    wide = np.repeat(values, factor, axis=1)[:, : shape[1]]
    return np.asarray(wide.take(np.arange(shape[0]) // factor, axis=0), np.uint8)


def png_map(classes: Bytes, shape: Shape, names: Sequence[str], palette: str = "default") -> bytes:
    """A palette PNG of the source's `shape`, from a map at the working scale."""
    return index_png(enlarged(classes, shape), names, palette)


def png_confidence(confidence: Bytes, shape: Shape) -> bytes:
    """A grey PNG, with 255 for certain."""
    return cv2.imencode(".png", enlarged(confidence, shape))[1].tobytes()


def legend_path(path: Path) -> Path:
    """Where GDAL, and so QGIS, looks for a map's class names, and for a PNG's place."""
    return path.with_name(f"{path.name}.aux.xml")


def place_map(path: Path, names: Sequence[str], ground: Ground) -> None:
    """Give a photo's map its place, if the photo has one."""
    if ground.located:
        from dossel.surveying.map_places import georeferencing

        write_legend(path, names, place=georeferencing(ground))


def remove_legend(path: Path) -> None:
    """But not one with which a user has placed a photo's map by hand."""
    legend = legend_path(path)
    if legend.is_file() and (path.suffix == ".tif" or b">no data<" in legend.read_bytes()):
        legend.unlink()


def write_legend(
    path: Path, names: Sequence[str], afresh: bool = True, place: Sequence[Element] = ()
) -> None:
    """Name the classes of the map at `path`. Unless `afresh`, keep what a GIS has added there."""
    if not afresh and legend_path(path).exists():
        return
    root = Element("PAMDataset")
    root.extend(place)
    categories = SubElement(SubElement(root, "PAMRasterBand", band="1"), "CategoryNames")
    for name in ("no data", *names):
        SubElement(categories, "Category").text = name
    write_file(legend_path(path), tostring(root, encoding="unicode"))
