"""Labels on the ground: GeoJSON, KML, GeoPackage and Shapefile, in any coordinate system."""

import logging
import re
import warnings
import zipfile
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np
import pyogrio
import shapely
from defusedxml.ElementTree import iterparse
from numpy.typing import NDArray
from pyogrio.errors import DataLayerError, DataSourceError
from pyproj import Transformer
from pyproj.exceptions import ProjError

from dossel.arrays import Doubles
from dossel.errors import InputError
from dossel.imagery.contents import members
from dossel.imagery.formats import open_file, reading_file
from dossel.labels.documents import as_name
from dossel.labels.drawing import Drawing, Outline, check_count
from dossel.labels.source import Target
from dossel.tables import plain

# In order of preference, in their plain form. Shapefiles cut field names to ten letters.
_CLASS_FIELDS = (
    *("classname", "nomeclasse", "class", "classe", "label", "rotulo", "category", "categoria"),
    *("landcover", "cobertura", "cover", "lc", "lulc", "classid", "cname", "type", "tipo"),
)
_ID_FIELD = re.compile(r"^[fg]?id$|^objectid$|_id$|^shape_", re.IGNORECASE)
_SIGNATURES = {".gpkg": b"SQLite format 3", ".shp": b"\0\0\x27\x0a"}
# What GDAL reports of every placemark, beside the data that its author attached.
_KML_FIELDS = frozenset(
    {"id", "name", "description", "timestamp", "begin", "end", "altitudemode", "tessellate"}
    | {"extrude", "visibility", "draworder", "icon", "snippet"}
)
_UNTITLED = re.compile("untitled|semtitulo|sintitulo")


class Features(NamedTuple):
    layer: str
    crs: str | None
    geometries: NDArray[Any]
    fields: dict[str, list[str]]


@dataclass(frozen=True, eq=False)
class Layer:
    path: Path
    crs: str | None
    geometries: NDArray[Any]
    names: list[str]

    def on(self, target: Target) -> Drawing:
        """The features that reach into `target`, in its pixels."""
        if target.transform is None:
            raise InputError(
                f"{self.path.name} holds map coordinates, and {target.name} has none. "
                "Label a photo with LabelMe, a mask or `dossel open`."
            )
        project, (a, b, c, d, e, f) = self._projection(target), (~target.transform)[:6]

        def to_pixels(points: Doubles) -> Doubles:
            x, y = project.transform(*points.T) if project else points.T
            placed = np.stack([a * x + b * y + c, d * x + e * y + f], axis=1)
            return np.asarray(np.nan_to_num(placed, nan=1e18))

        with np.errstate(invalid="ignore"):  # what a projection cannot reach comes out infinite
            placed = shapely.transform(self.geometries, to_pixels)
        boxes = shapely.bounds(placed).reshape(-1, 4)
        inside = (boxes[:, 2:] >= 0) & (boxes[:, :2] <= target.shape[::-1])
        kept = np.flatnonzero(inside.all(axis=1) & (np.abs(boxes) < 1e9).all(axis=1))
        return Drawing(tuple(Outline(self.names[at], placed[at], tuple(boxes[at])) for at in kept))

    def _projection(self, target: Target) -> Transformer | None:
        if not (self.crs and target.crs):
            return None
        try:
            return Transformer.from_crs(self.crs, target.crs.to_wkt(), always_xy=True)
        except ProjError:
            raise InputError(
                f"The coordinate system of {self.path.name} cannot be converted to {target.name}'s."
            ) from None

    def why_outside(self) -> str:
        """The likely cause when no feature lies on any image."""
        left, bottom, right, top = shapely.total_bounds(self.geometries)
        where = f"Its features span x {left:.8g} to {right:.8g} and y {bottom:.8g} to {top:.8g}"
        if not self.crs:
            return f"{where}, and it names no coordinate system (a Shapefile needs its .prj)."
        if self.crs == "EPSG:4326" and max(abs(left), abs(right), abs(bottom), abs(top)) > 360:
            return f"{where}, which are not the degrees that it declares. Set its true system."
        return f"{where} in {self.crs[:40]}."


def read_layers(path: Path, class_field: str | None) -> list[Layer]:
    """Every layer that has features. One with no field for classes is a class by its own name."""
    with reading_file(path):
        layers = [_labels_in(path, features, class_field) for features in _read_all(path)]
        if not any(layer.names for layer in layers):
            raise InputError("it holds no features with a shape and a class")
        return [layer for layer in layers if layer.names]


def read_features(path: Path) -> list[Features]:
    """Every layer, with the fields that its author filled in."""
    layers = _read_all(path)
    if path.suffix.lower() in (".kml", ".kmz"):
        for layer in layers:
            for field in [f for f in layer.fields if plain(f) in _KML_FIELDS - {"name"}]:
                del layer.fields[field]
    return layers


def is_untitled(name: str) -> bool:
    """Whether it is what Google Earth calls a shape that nobody named."""
    return bool(_UNTITLED.search(plain(name)))


def _read_all(path: Path) -> list[Features]:
    with warnings.catch_warnings(action="ignore"):  # GDAL's, on loose files
        try:
            return [
                _read_layer(source, name)
                for source in _sources(path)
                for name, kind in pyogrio.list_layers(source)
                if kind
            ]
        except zipfile.BadZipFile as error:
            raise InputError("it is damaged, or is no ZIP archive inside") from error
        except (DataSourceError, DataLayerError, shapely.errors.GEOSException) as error:
            raise InputError(str(error).partition("; It might help")[0]) from error


def _sources(path: Path) -> list[str]:
    """Pin the format, as GDAL would follow a file of another kind to wherever it points."""
    if (suffix := path.suffix.lower()) in (".json", ".geojson"):
        return [f"GeoJSON:{path.absolute()}"]
    with open_file(path) as file:
        if suffix not in (".zip", ".kmz", ".kml", *_SIGNATURES):
            raise InputError("it is not GeoJSON, KML, KMZ, a GeoPackage or a Shapefile")
        if suffix not in (".zip", ".kmz"):
            _check_start(file, suffix)
            return [str(path.absolute())]
        inner = (".shp", ".gpkg") if suffix == ".zip" else (".kml",)
        with zipfile.ZipFile(file) as archive:
            if not (names := members(archive, *inner)):
                raise InputError(f"it holds no {inner[0]} file")
            for name in names:
                with archive.open(name) as member:
                    _check_start(member, Path(name).suffix.lower())
    return [f"/vsizip/{{{path.absolute()}}}/{name}" for name in names]


def _check_start(file: IO[bytes], suffix: str) -> None:
    if suffix == ".kml":
        root = next(iterparse(file, ["start"]))[1].tag.rpartition("}")[2]
        fits = root in ("kml", "Document", "Folder")
    else:
        fits = file.read(16).startswith(_SIGNATURES[suffix])
    if not fits:
        raise InputError(f"it is not a {suffix} file inside")


def _read_layer(source: str, layer: str) -> Features:
    check_count(pyogrio.read_info(source, layer=layer)["features"])
    about, _, shapes, columns = pyogrio.raw.read(source, layer=layer, force_2d=True)
    fields = {
        str(field): [as_name(value) for value in column.tolist()]
        for field, column in zip(about["fields"], columns, strict=True)
    }
    return Features(
        as_name(layer), about["crs"], shapely.from_wkb(shapes, on_invalid="fix"), fields
    )


def _labels_in(path: Path, features: Features, class_field: str | None) -> Layer:
    layer, crs, geometries, fields = features
    if path.suffix.lower() in (".kml", ".kmz") and class_field is None:
        fields = _placemark_fields(fields, layer)
    field = _choose_field(fields, class_field) if len(geometries) else None
    names = fields[field] if field else [layer] * len(geometries)
    if field and _is_tag(names):
        names = [field] * len(names)
    drawn = ~(shapely.is_missing(geometries) | shapely.is_empty(geometries))
    kept = drawn & np.array([bool(name) for name in names], bool)
    if not kept.all():
        logging.getLogger("dossel").warning(
            f"{(~kept).sum()} features of {path.name} have no shape or no class, and are left out."
        )
    return Layer(path, crs, geometries[kept], [names[at] for at in np.flatnonzero(kept)])


def _placemark_fields(fields: dict[str, list[str]], folder: str) -> dict[str, list[str]]:
    """Attached data with a usual name; or else each placemark's name, or its folder's."""
    if any(plain(field) in _CLASS_FIELDS and any(values) for field, values in fields.items()):
        return fields
    if not any(titles := fields.get("Name", [])):
        return {
            field: values for field, values in fields.items() if plain(field) not in _KML_FIELDS
        }
    # People number what they draw: "água 2".
    names = [re.sub(r"(?<=\D)[ _-]+\(?\d+\)?$", "", title) for title in titles]
    return {"class": [folder if not n or is_untitled(n) else n for n in names]}


def _choose_field(fields: dict[str, list[str]], wanted: str | None) -> str | None:
    keys = {plain(field): field for field in fields if any(fields[field])}
    if wanted is not None:
        if field := wanted if wanted in fields else keys.get(plain(wanted)):
            return field
        raise InputError(f"it has no field {wanted!r}; its fields are {_listed(keys.values())}")
    if field := next((keys[key] for key in _CLASS_FIELDS if key in keys), None):
        return field
    if len(tags := [field for field in keys.values() if _is_tag(fields[field])]) == 1:
        return tags[0]
    others = [field for field in keys.values() if not _ID_FIELD.search(field)]
    worded = [f for f in others if all(re.search(r"[^\d.eE+-]", name) for name in fields[f])]
    if len(others) > 1 and len(worded) != 1:
        raise InputError(
            f"it is not evident which field holds the class. Pass --class-field with one of "
            f"{_listed(others)}"
        )
    field = next(iter(worded or others), None)
    if field:
        logging.getLogger("dossel").info(f"Reading the classes from the field {field!r}.")
    return field


def _is_tag(values: list[str]) -> bool:
    """OpenStreetMap's way to give a class: building=yes."""
    return set(values) == {"yes"}


def _listed(fields: Iterable[str]) -> str:
    return ", ".join(map(repr, fields)) or "none"
