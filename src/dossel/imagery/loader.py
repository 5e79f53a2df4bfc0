"""The one way from a file or an array to pixels."""

import math
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dossel.arrays import Bytes
from dossel.errors import InputError
from dossel.files import StrPath
from dossel.geo.camera import Camera
from dossel.imagery.formats import check_size, file_format, reading_file
from dossel.imagery.frames import VIDEO_SUFFIXES, Frame
from dossel.imagery.grid import Shape, Window, reduced_shape
from dossel.imagery.image import Image, Reading
from dossel.imagery.mosaic import Mosaic, is_mosaic, open_windows
from dossel.imagery.photos import Photo, array_photo, open_photo
from dossel.imagery.scale import (
    can_reduce,
    check_resolution,
    choose_reduction,
    drone_resolution,
    resize,
)
from dossel.imagery.surround import inside_surround

Source = Frame | StrPath | NDArray[Any]
_RGB = Reading()


def read_image(source: Source, reading: Reading = _RGB) -> Image:
    """All of an image, upright and at its full size."""
    return read_frame(source, Reading(reading.bands, reading.value_range, rescale=False))


def read_frame(frame: Source, reading: Reading = _RGB, resolution: float | None = None) -> Image:
    """All of an image, upright and at the working scale.

    `resolution` is the input's, in metres per pixel; without it, the file's own tags are used.
    """
    opened = open_source(frame, reading, resolution)
    with reading_file(source_path(frame)):
        if doubt := (opened.layout if isinstance(opened, Mosaic) else opened).doubt:
            raise InputError(doubt)
        if isinstance(opened, Mosaic):
            check_size(opened.shape)
            return opened.read()
        if resolution is None and reading.rescale and can_reduce(opened.shape):
            camera = _camera(frame)
            resolution = camera.resolution
            if not (resolution or reading.by_size):
                resolution = drone_resolution(camera, opened.shape)
        image = opened.read(choose_reduction(opened.shape, reading, resolution))
    # What is read at its own size, as for regions, may be any picture on a white background.
    return image if isinstance(frame, np.ndarray) else inside_surround(image, white=reading.rescale)


def read_shape(source: Source) -> Shape:
    """The upright height and width. Only a video's pixels are decoded for it."""
    opened = open_source(source)
    return opened.full_shape if isinstance(opened, Mosaic) else opened.shape


def read_crop(source: Source, box: tuple[float, float, float, float], longest: int = 512) -> Bytes:
    """RGB of the part of `box` in the image, no more than `longest` pixels a side.

    `box` is left, top, right and bottom, in full-size pixels.
    """
    opened = open_source(source)
    shape = opened.full_shape if isinstance(opened, Mosaic) else opened.shape
    factor = 2 ** int(math.log2(max(max(_covering(box, 1, shape).shape) / longest, 1)))
    window = _covering(box, factor, reduced_shape(shape, factor))
    if isinstance(opened, Mosaic):
        pixels = opened.reduced(factor).read(window, alone=True).pixels
    else:
        with reading_file(source_path(source)):
            pixels = np.ascontiguousarray(opened.read(factor).pixels[window.slices])
    if (shrink := longest / max(window.shape)) >= 1:
        return pixels
    height, width = (max(round(side * shrink), 1) for side in window.shape)
    return resize(pixels, (height, width))


def _covering(box: tuple[float, float, float, float], factor: int, shape: Shape) -> Window:
    height, width = shape
    left, top, right, bottom = np.clip(np.divide(box, factor), 0, (width, height) * 2).tolist()
    top, left = int(top), int(left)
    if bottom <= top or right <= left:
        raise InputError(f"The box {box} holds no part of the image.")
    return Window(top, left, math.ceil(bottom) - top, math.ceil(right) - left)


def open_source(
    source: Source, reading: Reading = _RGB, resolution: float | None = None
) -> Photo | Mosaic:
    """Read as little of `source` as tells its size and how to decode it."""
    check_resolution(resolution)
    if isinstance(source, np.ndarray):
        return array_photo(source, reading)
    path = source_path(source)
    frame = source if isinstance(source, Frame) else Frame(path.name, path)
    with reading_file(path):
        if path.suffix.lower() in VIDEO_SUFFIXES:
            from dossel.imagery.video import read_moment

            return array_photo(read_moment(path, frame.seconds or 0.0), reading)
        kind = file_format(path)
        if is_mosaic(path, kind, frame.page):
            return open_windows(path, reading, resolution, page=frame.page)
        return open_photo(path, kind, reading, frame.page)


def tagged_resolution(source: Source) -> float | None:
    """Metres per pixel, where a photo's tags give them."""
    return _camera(source).resolution


def _camera(source: Source) -> Camera:
    if isinstance(source, np.ndarray) or source_path(source).suffix.lower() in VIDEO_SUFFIXES:
        return Camera()
    from dossel.geo.tags import read_camera

    return read_camera(source_path(source))


def source_path(source: Source) -> Path:
    if isinstance(source, Frame):
        return source.path
    return Path("the array" if isinstance(source, np.ndarray) else source)
