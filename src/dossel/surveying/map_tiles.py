"""Gather a mosaic's map tile by tile on disk, then write it whole on the mosaic's grid."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, tostring

import numpy as np
import rasterio
import rasterio.shutil
from rasterio._err import CPLE_BaseError
from rasterio.errors import RasterioError

from dossel.arrays import Bytes
from dossel.classes import class_colours, no_data_colour
from dossel.errors import OutputError
from dossel.files import replacing, write_file
from dossel.imagery.frames import CLASSES_KEY
from dossel.imagery.grid import Window
from dossel.imagery.mosaic import Mosaic

_BLOCK = 512
_COG = {"compress": "DEFLATE", "level": 1, "blocksize": _BLOCK, "bigtiff": "IF_SAFER"}


def pack_tile(classes: Bytes, confidence: Bytes | None = None) -> bytes:
    """The core of a tile at the working scale, small enough to send from a worker."""
    bands = np.stack([classes] if confidence is None else [classes, confidence])
    count, height, width = bands.shape
    layout = {"tiled": True, "interleave": "band", "compress": "deflate", "zlevel": 1}
    # rasterio warns of a raster with no transform; this one is never used.
    unused = rasterio.Affine.translation(1, 1)
    with rasterio.MemoryFile() as file:
        with file.open("GTiff", width, height, count, None, unused, "uint8", **layout) as tile:
            tile.write(bands)
        return bytes(file.read())


@dataclass(frozen=True)
class TiledMap:
    """Tiles outlive the process in `folder`, which the caller removes when it is done."""

    folder: Path
    mosaic: Mosaic
    cores: Sequence[Window]

    def has(self, core: Window) -> bool:
        return self._tile(core).is_file()

    def put(self, core: Window, packed: bytes) -> None:
        write_file(self._tile(core), packed)

    def write_classes(
        self, path: Path, names: Sequence[str], palette: str = "default", jobs: int | None = 1
    ) -> None:
        """A COG, or a PNG if the mosaic has no coordinates. `write_legend` goes with a COG."""
        root, band = self._virtual(1, "class")
        SubElement(SubElement(root, "Metadata"), "MDI", key=CLASSES_KEY).text = json.dumps(names)
        SubElement(band, "ColorInterp").text = "Palette"
        table = SubElement(band, "ColorTable")
        for red, green, blue in (no_data_colour(palette), *class_colours(names, palette)):
            SubElement(table, "Entry", c1=str(red), c2=str(green), c3=str(blue), c4="255")
        self._copy(root, path, jobs)

    def write_confidence(self, path: Path, jobs: int | None = 1) -> None:
        self._copy(self._virtual(2, "confidence")[0], path, jobs)

    def _tile(self, core: Window) -> Path:
        return self.folder / f"{core.top}-{core.left}-{core.height}-{core.width}.tile"

    def _virtual(self, source_band: int, title: str) -> tuple[Element, Element]:
        """A GDAL virtual raster that lays the tiles out at full size, and its one band."""
        mosaic, (height, width) = self.mosaic, self.mosaic.full_shape
        root = Element("VRTDataset", rasterXSize=str(width), rasterYSize=str(height))
        band = SubElement(root, "VRTRasterBand", dataType="Byte", band="1")
        if mosaic.transform:
            SubElement(root, "SRS").text = mosaic.crs.to_wkt() if mosaic.crs else ""
            SubElement(root, "GeoTransform").text = ",".join(map(repr, mosaic.transform.to_gdal()))
            SubElement(band, "Description").text = title
            SubElement(band, "NoDataValue").text = "0"
        for core in self.cores:
            source = SubElement(band, "SimpleSource")
            SubElement(source, "SourceFilename", relativeToVRT="1").text = self._tile(core).name
            SubElement(source, "SourceBand").text = str(source_band)
            SubElement(source, "SrcRect", _rectangle(Window(0, 0, *core.shape), 1))
            SubElement(source, "DstRect", _rectangle(core, mosaic.reduction))
        return root, band

    def _copy(self, virtual: Element, path: Path, jobs: int | None) -> None:
        source = self.folder / "map.vrt"
        write_file(source, tostring(virtual, encoding="unicode"))
        options = (
            {"driver": "COG", "resampling": "NEAREST", "num_threads": jobs or "ALL_CPUS", **_COG}
            if self.mosaic.transform
            else {"driver": "PNG", "zlevel": 1, "write_metadata_as_text": "YES"}
        )
        try:
            with rasterio.Env(GDAL_PAM_ENABLED="NO"), replacing(path) as draft:
                rasterio.shutil.copy(source, draft, **options)
        except (CPLE_BaseError, RasterioError) as error:
            raise OutputError(f"Cannot write the map of {self.mosaic.path}: {error}") from error


def _rectangle(window: Window, factor: int) -> dict[str, str]:
    sides = {"xOff": window.left, "yOff": window.top, "xSize": window.width, "ySize": window.height}
    return {name: str(pixels * factor) for name, pixels in sides.items()}
