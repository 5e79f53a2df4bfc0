"""Put located photos' class maps on the ground, and share out the ground where they overlap."""

from collections.abc import Sequence
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement

import numpy as np
import shapely
from PIL.PngImagePlugin import PngImageFile

from dossel.arrays import Doubles
from dossel.geo.crs import to_wgs84, utm
from dossel.geo.flat import FlatMap
from dossel.geo.ground import Ground

_CELLS = 96  # along a photo's longer side, for counting the others that show its ground
_MOST_NEIGHBOURS = 100
_POINTS_ACROSS = 7


def georeferencing(ground: Ground) -> list[Element]:
    """For a map's .aux.xml, in UTM: a transform, or control points if the view is oblique."""
    if not (ground.footprint and (position := ground.position)):
        return []
    crs, border = utm(*position).crs, ground.border
    axes = np.linspace(border.min(0), border.max(0), _POINTS_ACROSS).T
    pixels = np.dstack(np.meshgrid(*axes)).reshape(-1, 2)
    pixels = pixels[~np.isnan(ground.resolutions(pixels))]
    places = np.stack(to_wgs84(crs, *ground.positions(pixels).T[::-1], inverse=True), 1)
    if ground.camera.oblique:
        points = Element("GCPList", Projection=crs)
        for at, values in enumerate(np.c_[pixels, places].tolist(), start=1):
            named = zip(("Pixel", "Line", "X", "Y"), map("{:.3f}".format, values), strict=True)
            SubElement(points, "GCP", dict(named), Id=str(at))
        return [points]
    fitted = np.linalg.lstsq(np.c_[np.ones(len(pixels)), pixels], places)[0]
    system, transform = Element("SRS"), Element("GeoTransform")
    system.text, transform.text = crs, ", ".join(map(repr, fitted.T.ravel().tolist()))
    return [system, transform]


class Overlaps:
    """Ground that n photos show counts for 1/n in each, so that their hectares add up."""

    def __init__(self, grounds: Sequence[Ground]) -> None:
        self._grounds = grounds
        self._flat = FlatMap.among([at for g in grounds if (at := g.position)] or [(0, 0)])
        self._footprints = shapely.STRtree([self._footprint(ground) for ground in grounds])
        shapely.prepare(self._footprints.geometries)

    def square_metres(self, at: int) -> Doubles | None:
        """What a pixel counts for, in each cell of a grid. None where the photo's scale says so."""
        ground, footprints = self._grounds[at], self._footprints.geometries
        near = self._footprints.query(footprints[at], "intersects")
        others = np.sort(near[near != at])
        if footprints[at] is None or not (len(others) or ground.camera.oblique):
            return None
        rows, columns = (-(-side * _CELLS // max(ground.shape)) for side in ground.shape)
        cells = np.dstack(np.meshgrid(np.arange(columns), np.arange(rows))) + 0.5
        pixels = cells * ground.shape[::-1] / (columns, rows)
        x, y = np.moveaxis(self._flat.points(ground, pixels), -1, 0)
        sample = others[:: len(others) // _MOST_NEIGHBOURS + 1]  # a drone may hover for an hour
        shown = shapely.contains_xy(footprints[sample, None, None], x, y).sum(0)
        photos = 1 + shown * len(others) / max(len(sample), 1)
        return np.asarray(np.nan_to_num(ground.resolutions(pixels) ** 2) / photos)

    def _footprint(self, ground: Ground) -> shapely.Geometry | None:
        if not (ground.located and len(border := ground.border)):
            return None
        return shapely.Polygon(self._flat.points(ground, border))


def weighted_hectares(path: Path, weights: Doubles, count: int) -> list[float]:
    """Of a map's classes 1 to `count`, with the square metres of a pixel in each cell of a grid."""
    with PngImageFile(path) as image:
        classes = np.asarray(image)
    rows, columns = (
        np.arange(side) * cells // side
        for side, cells in zip(classes.shape, weights.shape, strict=True)
    )
    totals = np.zeros(256)
    for row, strip in enumerate(np.split(classes, np.flatnonzero(np.diff(rows)) + 1)):
        each = np.broadcast_to(weights[np.unique(rows)[row], columns], strip.shape)
        totals += np.bincount(strip.ravel(), each.ravel(), minlength=256)
    return list((totals[1 : count + 1] / 10_000).round(8).tolist())
