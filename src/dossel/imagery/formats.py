"""Tell a file's format by its first bytes, and put its name on whatever goes wrong."""

import stat
import struct
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, TYPE_CHECKING, Literal

from dossel.errors import InputError, LimitError
from dossel.imagery.grid import Shape

if TYPE_CHECKING:
    from PIL.ImageFile import ImageFile

Format = Literal["JPEG", "PNG", "TIFF", "WEBP", "BMP"]

MAX_PIXELS = 270_000_000
"""The most that is ever held in memory as one image. Mosaics are read by windows."""
MAX_BANDS = 64

# These count as frames, and fail with a cause: passed over, they would look like clean forest.
UNREADABLE_PHOTOS = frozenset(
    {".dng", ".arw", ".cr2", ".cr3", ".nef", ".orf", ".raf", ".rw2", ".heic", ".heif", ".avif"}
    | {".gpr", ".iiq", ".jxl", ".jp2", ".ecw", ".sid"}
)
UNREADABLE_SUFFIXES = UNREADABLE_PHOTOS | {".avi", ".mkv", ".mts", ".m2ts", ".mpg", ".webm", ".wmv"}
_SIGNATURES: dict[Format, tuple[bytes, ...]] = {
    "JPEG": (b"\xff\xd8\xff",),
    "PNG": (b"\x89PNG\r\n\x1a\n",),
    "TIFF": (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+"),
    "BMP": (b"BM",),
}


@contextmanager
def reading_file(path: Path) -> Iterator[None]:
    """Turn a failure to read `path` into an InputError that names the file and the cause."""
    lead = f"Cannot read {path}: "
    try:
        yield
    except InputError as error:
        if str(error).startswith("Cannot read "):
            raise
        raise type(error)(f"{lead}{str(error).rstrip('.')}.") from error
    # Pillow and GDAL report a damaged file with any of these.
    except (OSError, SyntaxError, ValueError, EOFError, struct.error, zlib.error) as error:
        cause = getattr(error, "strerror", None) or (
            f"the file is damaged or cut short ({str(error.__cause__ or error).rstrip('.')})"
        )
        raise InputError(f"{lead}{cause}.") from error


def open_file(path: Path) -> IO[bytes]:
    """Open a regular file. A pipe with a photo's name would block for ever."""
    if not stat.S_ISREG(path.stat().st_mode):
        raise InputError("it is not a file")
    return path.open("rb")


def file_format(path: Path) -> Format:
    with open_file(path) as file:
        return format_of(file.read(16), path)


def format_of(start: bytes, path: Path) -> Format:
    """Go by content: a PNG that was renamed to .jpg is still a PNG."""
    if path.suffix.lower() in UNREADABLE_SUFFIXES:
        raise InputError(
            f"{path.suffix[1:].upper()} files are not supported; use JPEG, TIFF or MP4"
        )
    for name, signatures in _SIGNATURES.items():
        if start.startswith(signatures):
            return name
    if start.startswith(b"RIFF") and start.startswith(b"WEBP", 8):
        return "WEBP"
    raise InputError(
        "it is not a JPEG, PNG, TIFF, WebP or BMP image" if start else "the file is empty"
    )


def open_picture(file: IO[bytes], kind: Format) -> ImageFile:
    """Pillow's reader for the format, without its pixel guard: `check_size` is ours."""
    from PIL import BmpImagePlugin, Image, JpegImagePlugin, PngImagePlugin, WebPImagePlugin

    readers: dict[Format, type[ImageFile]] = {
        "JPEG": JpegImagePlugin.JpegImageFile,
        "PNG": PngImagePlugin.PngImageFile,
        "WEBP": WebPImagePlugin.WebPImageFile,
        "BMP": BmpImagePlugin.BmpImageFile,
    }
    file.seek(0)
    try:
        return readers[kind](file)
    except Image.DecompressionBombError as error:  # which its WebP reader raises all the same
        raise LimitError("it has more pixels than a WebP image may; save it as a TIFF") from error


def check_size(shape: Shape) -> None:
    if shape[0] * shape[1] > MAX_PIXELS:
        raise LimitError(
            f"{shape[1]:,} x {shape[0]:,} pixels is over the limit of {MAX_PIXELS // 10**6} "
            "megapixels for an image that is read whole"
        )


def check_bands(available: int, wanted: int) -> None:
    if available < wanted:
        raise InputError(f"the model was trained on {wanted} bands, and this has {available}")
