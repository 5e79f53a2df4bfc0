"""What GDAL reads for us: TIFFs, deep PNGs and mosaics of any format, window by window."""

import os
import warnings
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import rasterio
from numpy.typing import NDArray
from rasterio.enums import ColorInterp, MaskFlags
from rasterio.env import PROJDataFinder, set_gdal_config, set_proj_data_search_path
from rasterio.errors import NotGeoreferencedWarning

from dossel.arrays import Bytes, Mask
from dossel.errors import InputError, LimitError
from dossel.imagery.bands import COLOURS, band_roles, red_comes_first
from dossel.imagery.formats import MAX_BANDS, check_bands, file_format, reading_file
from dossel.imagery.grid import Shape, Window, reduced_shape
from dossel.imagery.image import Image, Reading
from dossel.imagery.surround import BLACK, WHITE, corner_fills, masked
from dossel.imagery.values import Tone, ValueRange, choose_tone, to_bytes

Dataset = Any

MAX_SIDE = 1_000_000
MAX_MOSAIC_PIXELS = 200_000_000_000
MAX_BLOCK_BYTES = 2**30
_DRIVERS = {"TIFF": "GTiff", "PPM": "PNM"}
MAX_VRT_DEPTH = 4
_VRT_REFUSED = ("geoloctransformer", "rpctransformer", "verticalshiftgrids", "processingsteps")
_NO_COLOUR = (
    "it has no {} band, and the model knows only natural colour. Use the flight's colour mosaic, "
    "or train a model on all of these bands"
)
_NO_ORDER = (
    "its {} bands have no names, and their values do not show which are red, green and blue. "
    "Say so, as in `gdal_translate -b 3 -b 2 -b 1 -colorinterp red,green,blue IN.tif OUT.tif`"
)
_PNG_PIXELS_A_BYTE = 8 * 1032  # one bit each, and the most that deflate can pack
_SAMPLE_SIDE, _SAMPLES_ACROSS = 64, 12

if "GDAL_CACHEMAX" not in os.environ:  # its default is a twentieth of the machine's memory
    set_gdal_config("GDAL_CACHEMAX", 64 * 2**20)
# Or GDAL would make up the rest of a half-written file. Set here, they hold for every thread.
os.environ.setdefault("GDAL_PNG_WHOLE_IMAGE_OPTIM", "NO")
os.environ.setdefault("GDAL_ERROR_ON_LIBJPEG_WARNING", "TRUE")
# Another GIS may have left these set to its own tables, with which no coordinate system is known.
if _own_tables := PROJDataFinder().search_wheel():
    for _variable in ("PROJ_LIB", "PROJ_DATA"):
        os.environ.pop(_variable, None)
    set_proj_data_search_path(_own_tables)


@dataclass(frozen=True)
class Layout:
    """How a file's bands become an Image. Bands count from 1, as in GDAL."""

    bands: tuple[int, ...]
    available: int
    """How many bands a model could be trained on."""
    alpha: int | None
    is_premultiplied: bool
    has_mask: bool
    nodata: float | None
    palette: bytes | None
    """RGBA for each index."""
    tone: Tone | None = None
    fills: tuple[int, ...] = ()
    """The colours of the surrounds that it may have."""
    doubt: str | None = None
    """Why the first three bands cannot be taken for red, green and blue."""

    @property
    def value_range(self) -> ValueRange | None:
        return self.tone.value_range if self.tone else None


def open_raster(path: Path, overview: int | None = None, page: int = 0) -> Dataset:
    dataset = _open(path, page, **({} if overview is None else {"overview_level": overview}))
    try:
        _check(dataset, path.stat().st_size)
    except InputError:
        dataset.close()
        raise
    return dataset


def list_pages(path: Path) -> list[str]:
    """GDAL's names for the rasters in a file. Empty if it holds just one."""
    with _open(path, None) as dataset:
        names = dataset.tags(ns="SUBDATASETS")
    return [names[f"SUBDATASET_{number}_NAME"] for number in range(1, len(names) // 2 + 1)]


def _open(path: Path, page: int | None, **options: int) -> Dataset:
    """With the one driver that the content calls for, so no file can point GDAL elsewhere."""
    warnings.filterwarnings("ignore", category=NotGeoreferencedWarning)
    kind, pages = file_format(path), []
    if kind == "VRT":
        _check_sources(path, MAX_VRT_DEPTH, set())
    if page or (page is not None and kind == "GPKG"):  # whose first table is a page like any
        pages = list_pages(path)
    if page and page >= len(pages):
        raise InputError(f"it is cut short before page {page + 1}")
    source = pages[page or 0] if pages else path.absolute()
    return rasterio.open(source, driver=_DRIVERS.get(kind, kind), **options)


def _check_sources(vrt: Path, depth: int, seen: set[Path]) -> None:
    """A VRT may name only images on this machine: GDAL would fetch whatever else it named."""
    from defusedxml.ElementTree import parse

    for element in parse(vrt).iter():
        tag = element.tag.rpartition("}")[2].lower()
        attributes = {key.lower(): value for key, value in element.attrib.items()}
        is_source = tag in ("sourcefilename", "sourcedataset")
        if not depth or tag in _VRT_REFUSED or {"sourcefilename", "sourcedataset"} & {*attributes}:
            raise InputError("it is a VRT of an unusual kind; save it as a GeoTIFF")
        if not is_source:
            continue
        named = element.text or ""
        source = vrt.parent / named if attributes.get("relativetovrt") == "1" else Path(named)
        if source not in seen:
            if "://" in named or named.startswith("/vsi") or not source.is_file():
                raise InputError(f"it is made of {named[:200]}, which is no file on this machine")
            with reading_file(source):
                if file_format(source) == "VRT":
                    _check_sources(source, depth - 1, seen)
            seen.add(source)


def _check(dataset: Dataset, size: int) -> None:
    height, width = dataset.shape
    if not dataset.count or "complex" in dataset.dtypes[0]:
        raise InputError("it holds no bands of plain numbers")
    if max(height, width) > MAX_SIDE or height * width > MAX_MOSAIC_PIXELS:
        raise LimitError(
            f"{width:,} x {height:,} pixels is over the limit of {MAX_SIDE:,} a side "
            f"and {MAX_MOSAIC_PIXELS // 10**9} gigapixels"
        )
    if dataset.driver == "PNG" and height * width > _PNG_PIXELS_A_BYTE * size:
        raise InputError(f"it is cut short: too few bytes for {width:,} x {height:,} pixels")
    depth = dataset.count * np.dtype(dataset.dtypes[0]).itemsize
    if dataset.driver == "ENVI" and height * width * depth > size:  # GDAL would fill it with 0
        raise InputError(f"it is cut short: too few bytes for {width:,} x {height:,} pixels")
    if dataset.count > MAX_BANDS:
        raise LimitError(f"it has {dataset.count} bands; the limit is {MAX_BANDS}")
    rows, columns = dataset.block_shapes[0]
    if rows * columns * depth > MAX_BLOCK_BYTES:
        raise LimitError("one of its blocks is over the limit of 1 GB; save it as a tiled TIFF")


def choose_overview(path: Path, reduction: int, page: int) -> tuple[int, int] | None:
    """The level and factor of the smallest overview that still leaves pixels to average.

    Many overviews are made by skipping pixels, and would look speckled if taken as they are.
    """
    with open_raster(path, page=page) as dataset:
        factors, shape, masks = dataset.overviews(1), dataset.shape, dataset.mask_flag_enums
    for level, factor in reversed(list(enumerate(factors))):
        if factor < reduction and reduction % factor == 0:
            with open_raster(path, level, page) as overview:
                fits = reduced_shape(overview.shape, reduction // factor)
                if overview.mask_flag_enums == masks and fits == reduced_shape(shape, reduction):
                    return level, factor
    return None


def read_layout(dataset: Dataset, reading: Reading, *, is_mosaic: bool) -> Layout:
    """Only a mosaic is brightened, or searched for a surround."""
    layout = _choose_bands(dataset, reading)
    if dataset.dtypes[0] != "uint8" and not layout.palette:
        tone = Tone(*reading.value_range) if reading.value_range else None
        layout = replace(
            layout, tone=tone or choose_tone(_sample(dataset, layout), expose=is_mosaic)
        )
    elif bits := dataset.tags(1, "IMAGE_STRUCTURE").get("NBITS"):
        levels = np.rint(np.linspace(0, 255, 2 ** int(bits))).astype(np.uint8)
        greys = np.stack([levels] * 3 + [np.full_like(levels, 255)], axis=1)
        if dataset.count == 1:
            layout = replace(layout, palette=layout.palette or greys.tobytes())
    if not is_mosaic:
        return layout
    try:
        return replace(layout, fills=_fills(dataset, layout))
    except OSError:  # the tiles that are damaged will say so, and the rest can be examined
        return replace(layout, fills=(BLACK,))


def _choose_bands(dataset: Dataset, reading: Reading) -> Layout:
    """Red, green and blue first, by what the file says each band is; then the rest in order."""
    roles = band_roles(dataset.descriptions, [kind.name for kind in dataset.colorinterp])
    data = [band for band, role in enumerate(roles, 1) if role != "alpha"]
    if not data:
        raise InputError("it holds nothing but transparency")
    missing = [colour for colour in COLOURS if colour not in roles]
    colour = (data + data[-1:] * 2)[:3] if missing else [roles.index(c) + 1 for c in COLOURS]
    bands, wanted = colour + [band for band in data if band not in colour], reading.bands
    check_bands(len(bands), wanted)
    palette = None
    if dataset.colorinterp[0] == ColorInterp.palette:
        with suppress(ValueError):  # it claims a palette and has none
            palette = np.array(list(dataset.colormap(1).values()), np.uint8).tobytes()
    flags = dataset.mask_flag_enums[0]
    alpha = roles.index("alpha") + 1 if "alpha" in roles else None
    layout = Layout(
        bands=tuple(bands[:wanted]),
        available=len(bands),
        alpha=alpha,
        is_premultiplied=dataset.tags(alpha or 1, "IMAGE_STRUCTURE").get("ALPHA")
        == "PREMULTIPLIED",
        has_mask=MaskFlags.per_dataset in flags and MaskFlags.alpha not in flags,
        nodata=dataset.nodata,
        palette=palette,
    )
    # A model that was trained on a sensor's own bands or values takes them as they come.
    if not missing or len(data) < 2 or wanted > 3 or reading.value_range or not reading.rescale:
        return layout
    if any(roles[band - 1] for band in colour):
        return replace(layout, doubt=_NO_COLOUR.format(" or ".join(missing)))
    if len(data) < 4:
        return layout
    is_in_order = red_comes_first(_sample(dataset, layout)) if len(data) == 4 else None
    if is_in_order is None:
        return replace(layout, doubt=_NO_ORDER.format(len(data)))
    return layout if is_in_order else replace(layout, bands=layout.bands[::-1])


def _sample(dataset: Dataset, layout: Layout) -> NDArray[Any]:
    """(3, pixels) of colour from all over the raster, less any undeclared surround."""
    patches = []
    for window in _sample_windows(dataset.shape):
        values, valid = _read_values(dataset, layout, window)
        values = values[:3].reshape(3, -1) if valid is None else values[:3, valid]
        is_white = values.dtype.kind == "u" and (values == np.iinfo(values.dtype).max).all(axis=0)
        patches.append(values[:, values.any(axis=0) & np.logical_not(is_white)])
    return np.concatenate(patches, axis=1)


def _sample_windows(shape: Shape) -> list[Window]:
    """Patches spread over the whole raster, top to bottom; all of a small one."""
    if shape[0] * shape[1] <= 2**22:
        return [Window(0, 0, *shape)]
    tops, lefts = (
        sorted(
            {int((side - 1) * (step + 0.5) / _SAMPLES_ACROSS) for step in range(_SAMPLES_ACROSS)}
        )
        for side in shape
    )
    return [
        Window(top, left, _SAMPLE_SIDE, _SAMPLE_SIDE).padded(0, shape)
        for top in tops
        for left in lefts
    ]


def _fills(dataset: Dataset, layout: Layout) -> tuple[int, ...]:
    """The colours of the corners that are flat black or white, and not declared to be no data."""
    height, width = dataset.shape
    is_lossy = dataset.driver == "JPEG" or "JPEG" in dataset.profile.get("compress", "").upper()
    if is_lossy:  # which blurs a no-data value
        layout = replace(layout, nodata=None)
    # The last row of a JPEG or PNG costs as much as all of them.
    is_slow = dataset.driver in ("JPEG", "PNG") and height * width > 2**22
    tops = (0,) if is_slow else (0, height - 1)
    corners = [Window(top, left, 1, 1) for top in tops for left in (0, width - 1)]
    if layout.tone:  # bright ground may be scaled to white, but a fill is at the end of the range
        dtype = np.dtype(dataset.dtypes[0])
        reads = (_read_values(dataset, layout, corner) for corner in corners)
        colours = [values[:3] for values, valid in reads if valid is None or valid.all()]
        ends = {BLACK: 0, WHITE: np.nan if dtype.kind == "f" else np.iinfo(dtype).max}
        return tuple(fill for fill, end in ends.items() if any((c == end).all() for c in colours))
    images = (read_pixels(dataset, layout, corner) for corner in corners)
    assumed = {BLACK} if is_slow and not (layout.alpha or layout.has_mask) else set()
    return tuple(sorted(assumed | {fill for image in images for fill in corner_fills(image)}))


def read_pixels(dataset: Dataset, layout: Layout, window: Window) -> Image:
    values, valid = _read_values(dataset, layout, window)
    if layout.palette:
        table = np.frombuffer(layout.palette, np.uint8).reshape(-1, 4)
        colours: Bytes = table.take(values[0], axis=0, mode="clip")
        opaque = colours[..., 3] > 0
        return masked(colours[..., :3], opaque if valid is None else opaque & valid)
    return masked(np.asarray(cv2.merge(list(to_bytes(values, layout.tone)))), valid)


def _read_values(
    dataset: Dataset, layout: Layout, window: Window
) -> tuple[NDArray[Any], Mask | None]:
    """(bands, height, width) as stored, and where they hold data."""
    area = ((window.top, window.bottom), (window.left, window.right))
    values = dataset.read([*layout.bands, *filter(None, [layout.alpha])], window=area)
    tests = []
    if layout.alpha:
        values, alpha = values[:-1], values[-1]
        tests.append(alpha > 0)
        if layout.is_premultiplied and values.dtype.kind == "u":
            full = np.iinfo(values.dtype).max
            values = np.minimum(values / np.maximum(alpha, 1) * full + 0.5, full).astype(
                values.dtype
            )
    if layout.has_mask:
        tests.append(dataset.read_masks(1, window=area) > 0)
    if layout.nodata is not None:
        # A dark pixel may have one band at 0 and still be ground; -9999 in any band is a hole.
        differs = values != layout.nodata
        is_colour = layout.nodata in (0, 255)
        tests.append(differs.any(axis=0) if is_colour else differs.all(axis=0))
    if values.dtype.kind == "f":
        tests.append(np.isfinite(values).all(axis=0))
    return values, np.logical_and.reduce(tests) if tests else None
