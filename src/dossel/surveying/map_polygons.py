"""Turn a finished class map into polygons and areas."""

import io
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray

from dossel.geo.coordinates import offsets_m
from dossel.geo.ground import Ground
from dossel.imagery.grid import Window

_PIECE_PIXELS = 2**22
_NO_CRS = 'LOCAL_CS["Undefined Cartesian SRS"]'


def geopackage(
    layer: str, shapes: Sequence[Any], columns: Mapping[str, NDArray[Any]], crs: str | None
) -> bytes:
    """A GeoPackage of one layer of shapely geometries."""
    from pyogrio.raw import write

    kinds = {shape.geom_type for shape in shapes if shape}
    write(
        file := io.BytesIO(),
        shapely.to_wkb(np.array(shapes, object)),
        list(columns.values()),
        list(columns),
        layer=layer,
        driver="GPKG",
        geometry_type=kinds.pop() if len(kinds) == 1 else "Unknown",
        crs=crs or _NO_CRS,
        dataset_options={"VERSION": "1.3"},  # QGIS's long-term releases warn of a later one
    )
    return file.getvalue()


def hectares(pixels: float, ground: Ground) -> float | None:
    """None where the scale is unknown, or is not the same all over."""
    if not ground.resolution or ground.camera.oblique:
        return None
    return round(pixels * ground.resolution**2 / 10_000, 8)


def class_pixels(path: Path, classes: int) -> list[int]:
    """How many pixels of the map at `path` each class has."""
    from dossel.imagery.raster import open_raster

    totals = np.zeros(256, np.int64)
    with open_raster(path) as dataset:
        rows, columns = dataset.block_shapes[0]
        piece = max(rows, _PIECE_PIXELS // columns) if columns == dataset.width else rows, columns
        for window in Window(0, 0, *dataset.shape).split(*piece):
            span = (window.top, window.bottom), (window.left, window.right)
            totals += np.bincount(dataset.read(1, window=span).ravel(), minlength=256)
    return [int(total) for total in totals[1 : classes + 1]]


def class_polygons(path: Path, names: Sequence[str], ground: Ground) -> bytes:
    """A GeoPackage with each patch of the map at `path`, traced along its pixels' edges.

    A mosaic's are in its own CRS and a located photo's in WGS 84. Any other's are in pixels,
    with y negative, which is where a GIS draws an image that has no coordinates.
    """
    import rasterio
    from rasterio.features import shapes

    from dossel.imagery.raster import open_raster

    # A photo's map has a transform beside it, but its camera places the patches better.
    with rasterio.Env(GDAL_PAM_ENABLED=False), open_raster(path) as dataset:
        traced = [
            (shapely.geometry.shape(outline), int(index))
            for outline, index in shapes(rasterio.band(dataset, 1))
            if index
        ]
        grid, crs = dataset.transform, dataset.crs.to_wkt() if dataset.crs else None
        in_pixels = dataset.driver == "PNG"
    patches = np.array([patch for patch, _ in traced], object)
    pixels = np.rint(shapely.area(patches) / abs(grid.determinant)).astype(np.int64)
    areas = np.array([hectares(count, ground) for count in pixels.tolist()], float)
    if in_pixels and ground.footprint:
        crs = "EPSG:4326"
        if ground.camera.oblique:  # it has no one scale, and may reach the horizon
            patches = shapely.intersection(
                shapely.make_valid(patches), shapely.Polygon(ground.border)
            )
        patches = shapely.transform(patches, lambda xy: ground.positions(xy)[:, ::-1])
        if ground.camera.oblique and (origin := ground.position):
            flat = shapely.transform(patches, lambda xy: offsets_m(origin, xy[:, ::-1]))
            areas = shapely.area(flat) / 10_000
    elif in_pixels:
        patches = shapely.transform(patches, lambda xy: xy * (1, -1))
    columns = {
        "class": np.array([names[index - 1] for _, index in traced], object),
        "class_index": np.array([index for _, index in traced], np.int32),
        "pixels": pixels,
        "hectares": areas,
    }
    return geopackage("classes", list(patches), columns, crs)
