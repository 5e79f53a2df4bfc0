"""Find and open the labels of a set of images, whatever their format."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from dossel.classes import Classes
from dossel.errors import InputError
from dossel.imagery.formats import reading_file
from dossel.imagery.frames import split_name
from dossel.imagery.grid import Shape
from dossel.labels.coco import read_coco
from dossel.labels.documents import Document, load_document
from dossel.labels.labelme import read_labelme
from dossel.labels.matching import (
    MASK_SUFFIXES,
    VECTOR_SUFFIXES,
    Named,
    label_files,
    label_rank,
    pair_beside,
    pair_by_name,
)
from dossel.labels.rasters import open_raster_labels
from dossel.labels.source import Labels, Layers, Target, check_fit

Placing = Callable[[Target], Labels]
"""Labels that have yet to be checked against, or projected onto, their image."""


@dataclass(frozen=True)
class Found:
    labels: dict[Named, Labels]
    """By image, in the images' order."""
    unused: list[str]
    """The label files, or the images of a COCO file, that no image matched."""


@dataclass(frozen=True)
class _Contents:
    """One of: a single image's labels, many images' by file name, or a layer over the ground."""

    single: Placing | None = None
    by_image: dict[Named, Placing] | None = None
    why_outside: str | None = None


@dataclass(frozen=True)
class LabelReader:
    unnamed: Classes
    """What the values mean in a mask that does not say."""
    class_field: str | None = None

    def find(
        self, images: Sequence[Named], where: Path | None, describe: Callable[[Named], Target]
    ) -> Found:
        """Look beside each image, or in the file or folder `where`."""
        if where is None:
            return self._open_pairs(pair_beside(images), [], describe)
        if not where.exists():
            raise InputError(f"{where} does not exist.")
        if not where.is_dir():
            return self._from_file(where, images, describe)
        own = {image.path.absolute() for image in images}
        files = [file for file in label_files(where) if file.path.absolute() not in own]
        if pairs := pair_by_name(images, files):
            return self._open_pairs(pairs, files, describe)
        collections = [file.path for file in files if label_rank(file.name) == 1]
        if len(collections) == 1 and self._is_collection(collections[0]):
            return self._from_file(collections[0], images, describe)
        return Found({}, [file.name for file in files])

    def _open_pairs(
        self, pairs: dict[Named, Named], files: list[Named], describe: Callable[[Named], Target]
    ) -> Found:
        labels = {}
        for image, file in pairs.items():
            labels.update(self._from_file(file.path, [image], describe).labels)
        used = set(pairs.values())
        return Found(labels, [file.name for file in files if file not in used])

    def _is_collection(self, path: Path) -> bool:
        contents = self._read(path)
        return contents.by_image is not None or contents.why_outside is not None

    def _from_file(
        self, path: Path, images: Sequence[Named], describe: Callable[[Named], Target]
    ) -> Found:
        contents = self._read(path)
        if contents.single is None:
            entries = contents.by_image or {}
            pairs = pair_by_name(images, list(entries))
            used = set(pairs.values())
            labels = {image: entries[entry](describe(image)) for image, entry in pairs.items()}
            return Found(labels, [entry.name for entry in entries if entry not in used])
        if contents.why_outside is None:
            owners = images if len(images) == 1 else pair_by_name(images, [Named(path.name, path)])
            labels = {image: contents.single(describe(image)) for image in owners}
            return Found(labels, [] if owners else [path.name])
        targets = {image: describe(image) for image in images}
        located = {image: at for image, at in targets.items() if at.transform is not None}
        placed = {image: contents.single(at) for image, at in (located or targets).items()}
        if not any(labels.names for labels in placed.values()):
            raise InputError(
                f"Nothing in {path} lies on {images[0].name if len(images) == 1 else 'any image'}. "
                + contents.why_outside
            )
        return Found({image: labels for image, labels in placed.items() if labels.names}, [])

    def _read(self, path: Path) -> _Contents:
        suffix = split_name(path.name)[1]
        if suffix in MASK_SUFFIXES:
            mask = open_raster_labels(path, self.unnamed)
            return _Contents(_fitting(path, mask, mask.target.shape, mask.target.transform))
        with reading_file(path):
            if suffix not in (".json", *VECTOR_SUFFIXES):
                raise InputError(
                    "labels must be LabelMe or COCO JSON, a PNG or TIFF mask, "
                    "GeoJSON, KML, KMZ, a GeoPackage or a Shapefile, zipped or not"
                )
            document = load_document(path) if suffix in (".json", ".geojson") else None
            if document is None or "features" in document or "geometry" in document:
                _refuse_linked_crs(document or {})
                return self._read_ground(path)
            if "shapes" in document:
                return _Contents(_fitting(path, *read_labelme(document)))
            if "annotations" not in document:
                raise InputError("it is JSON, but not LabelMe, COCO or GeoJSON")
            return _Contents(
                by_image={
                    Named(image.file_name, path): _fitting(path, image.drawing, image.shape)
                    for image in read_coco(document)
                }
            )

    def _read_ground(self, path: Path) -> _Contents:
        from dossel.labels.vectors import read_layers

        layers = read_layers(path, self.class_field)
        return _Contents(
            lambda target: Layers(tuple(layer.on(target) for layer in layers)),
            why_outside=layers[0].why_outside(),
        )


def _refuse_linked_crs(document: Document) -> None:
    """GDAL would fetch the link."""
    crs = document.get("crs")
    if isinstance(crs, dict) and ("href" in str(crs).lower() or "url" in str(crs).lower()):
        raise InputError("its 'crs' is a link; name it instead, as in EPSG:32720")


def _fitting(path: Path, labels: Labels, shape: Shape | None, transform: Any = None) -> Placing:
    def place(target: Target) -> Labels:
        check_fit(path, Target(path.name, shape or target.shape, transform), target)
        return labels

    return place


def some_of(names: Sequence[str]) -> str:
    """The start of a list, for a notice."""
    return ", ".join(names[:3]) + (f" and {len(names) - 3:,} more" if len(names) > 3 else "")
