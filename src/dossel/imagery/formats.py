"""Tell a file's format by its first bytes, and put its name on whatever goes wrong."""

import os
import re
import stat
import struct
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from pkgutil import resolve_name
from typing import IO, TYPE_CHECKING, BinaryIO

from dossel.errors import InputError, LimitError
from dossel.imagery.grid import Shape

if TYPE_CHECKING:
    from PIL.ImageFile import ImageFile

Format = str
"""A key of `_SIGNATURES`; or RAW, ENVI or EHdr, which go by their names."""

MAX_PIXELS = 270_000_000
"""The most that is ever held in memory as one image. Mosaics are read by windows."""
MAX_BANDS = 64

RAW_SUFFIXES = frozenset(
    {".dng", ".arw", ".sr2", ".srf", ".cr2", ".cr3", ".crw", ".nef", ".nrw", ".orf", ".raf"}
    | {".rw2", ".rwl", ".pef", ".srw", ".iiq", ".3fr", ".fff", ".mos", ".mef", ".mrw", ".erf"}
    | {".kdc", ".dcr", ".x3f", ".gpr"}
)
PHOTO_SUFFIXES = RAW_SUFFIXES | frozenset(
    {".jpg", ".jpeg", ".jpe", ".jfif", ".mpo", ".png", ".tif", ".tiff", ".webp", ".bmp"}
    | {".gif", ".ppm", ".pgm", ".avif", ".heic", ".heif", ".hif", ".jp2", ".j2k", ".jpx"}
    | {".jpf", ".vrt", ".img", ".gpkg", ".mbtiles", ".ntf", ".nitf", ".bil", ".bip", ".bsq"}
)
VIDEO_SUFFIXES = frozenset(
    {".mp4", ".mov", ".m4v", ".3gp", ".avi", ".mkv", ".webm", ".ts", ".mts", ".m2ts", ".m2t"}
    | {".mpg", ".mpeg", ".vob", ".mxf", ".wmv", ".asf", ".flv", ".ogv", ".dv"}
)
# These count as frames, and fail with a cause: passed over, they would look like clean forest.
UNREADABLE_SUFFIXES = frozenset(
    {".jxl", ".jxr", ".ecw", ".sid", ".ers", ".pix", ".psd", ".psb", ".exr", ".tga", ".nc"}
    | {".hdf", ".h5", ".he5", ".raw", ".insp", ".insv", ".360", ".braw", ".r3d", ".h264"}
    | {".h265", ".264", ".265", ".hevc", ".mjpg", ".mjpeg", ".m2v", ".seq", ".y4m", ".mj2"}
    | {".sdat", ".adf", ".grd", ".kea", ".mrf", ".kap", ".pcx", ".xcf", ".rm"}
)
ARCHIVE_SUFFIXES = frozenset({".7z", ".rar", ".tar", ".tgz", ".tbz2", ".txz", ".iso"})
COMPRESSED_SUFFIXES = frozenset({".gz", ".bz2", ".xz", ".zst"})
_SIGNATURES = {
    "JPEG": rb"\xff\xd8\xff",
    "PNG": rb"\x89PNG\r\n\x1a\n",
    "TIFF": rb"II[*+]\0|MM\0[*+]",
    "BMP": rb"BM.{14}\0\0",
    "WEBP": rb"RIFF....WEBP",
    "GIF": rb"GIF8[79]a",
    "PPM": rb"P[56]\s",
    "AVIF": rb"....ftyp(avi[fs]|mif1.{4,16}avif)",
    "HEIF": rb"....ftyp(he[iv].|m[is]f1)",
    "JP2OpenJPEG": rb"....jP  |\xff\x4f\xff\x51",
    "HFA": rb"EHFA_HEADER_TAG",
    "NITF": rb"N[IS][TI]F0",
    "GPKG": rb"SQLite format 3.{53}GP",
    "MBTiles": rb"SQLite format 3",
    "VRT": rb"[^<]{0,9}(<\?xml[^<]*)?<VRTDataset",
}
_VIDEO = rb"....ftyp(?!M4A)|RIFF....AVI|\x1a\x45\xdf\xa3|\0\0\x01\xba|G.{187}G.{187}G"
_PILLOW = {
    "JPEG": "PIL.JpegImagePlugin:JpegImageFile",
    "PNG": "PIL.PngImagePlugin:PngImageFile",
    "WEBP": "PIL.WebPImagePlugin:WebPImageFile",
    "BMP": "PIL.BmpImagePlugin:BmpImageFile",
    "GIF": "PIL.GifImagePlugin:GifImageFile",
    "PPM": "PIL.PpmImagePlugin:PpmImageFile",
    "AVIF": "PIL.AvifImagePlugin:AvifImageFile",
    "HEIF": "pillow_heif:HeifImageFile",
}
PICTURES = frozenset(_PILLOW)
"""The formats that are read without GDAL, as raw photos are."""


def split_name(name: str) -> tuple[str, str]:
    """A file name's stem and suffix, in lower case."""
    stem, dot, suffix = name.lower().rpartition(".")
    return (stem, dot + suffix) if dot else (suffix, "")


# Pillow, its plugins and GDAL report a damaged file with any of these.
_DAMAGE = OSError, SyntaxError, ValueError, EOFError, RuntimeError, struct.error, zlib.error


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
    except _DAMAGE as error:
        cause = getattr(error, "strerror", None) or (
            f"the file is damaged or cut short ({str(error.__cause__ or error).rstrip('.')})"
        )
        raise InputError(f"{lead}{cause}.") from error


def open_file(path: Path) -> BinaryIO:
    """Open a regular file. A pipe with a photo's name would block for ever."""
    mode = path.stat().st_mode
    if stat.S_ISDIR(mode):
        os.scandir(path).close()  # for the cause, if it is a folder that cannot be searched
    if not stat.S_ISREG(mode):
        raise InputError("it is not a file")
    return path.open("rb")


def file_format(path: Path) -> Format:
    """Go by content: a PNG that was renamed to .jpg is still a PNG."""
    with open_file(path) as file:
        start = file.read(512)
    suffix = path.suffix.lower()
    if not start:
        raise InputError("the file is empty")
    kind = _signed_format(start, path)
    if suffix in RAW_SUFFIXES and kind in (None, "TIFF"):
        return "RAW"
    if kind:
        return kind
    if suffix in ARCHIVE_SUFFIXES | COMPRESSED_SUFFIXES | {".zip"}:
        raise InputError("it is an archive, which may hold imagery; unpack it")
    if suffix in UNREADABLE_SUFFIXES or suffix in (".kml", ".kmz", ".pdf", ".rst", ".asc"):
        raise InputError(
            f"imagery in {suffix[1:].upper()} files is not supported; use JPEG, TIFF or MP4"
        )
    if re.match(_VIDEO, start, re.DOTALL):
        raise InputError("it is a video under another name; give it a video's suffix, as .mp4")
    raise InputError("it is not a JPEG, PNG, TIFF or other image of a supported kind")


def starts_like_imagery(start: bytes, path: Path) -> bool:
    return bool(_signed_format(start, path) or re.match(_VIDEO, start, re.DOTALL))


def _signed_format(start: bytes, path: Path) -> Format | None:
    for name, signature in _SIGNATURES.items():
        if re.match(signature, start, re.DOTALL):
            # Runs, and much else, are SQLite too.
            is_other = name in ("GPKG", "MBTiles") and path.suffix.lower() != f".{name.lower()}"
            return None if is_other else name
    if path.suffix.lower() in ("", ".bil", ".bip", ".bsq", ".img", ".dat", ".raw", ".bin"):
        for header in (path.with_suffix(".hdr"), Path(f"{path}.hdr")):  # it describes bare values
            with suppress(OSError, InputError), open_file(header) as file:
                return "ENVI" if file.read(4) == b"ENVI" else "EHdr"
    return None


def open_picture(file: IO[bytes], kind: Format) -> ImageFile:
    """Pillow's reader for the format, without its pixel guard: `check_size` is ours."""
    from PIL import Image

    if kind not in _PILLOW:
        raise InputError("it is not a PNG or TIFF image")
    file.seek(0)
    try:
        picture: ImageFile = resolve_name(_PILLOW[kind])(file)
    except Image.DecompressionBombError as error:  # which some readers raise all the same
        raise LimitError(f"it has more pixels than a {kind} may; save it as a TIFF") from error
    return picture


def check_size(shape: Shape) -> None:
    if shape[0] * shape[1] > MAX_PIXELS:
        raise LimitError(
            f"{shape[1]:,} x {shape[0]:,} pixels is over the limit of {MAX_PIXELS // 10**6} "
            "megapixels for an image that is read whole"
        )


def check_bands(available: int, wanted: int) -> None:
    if available < wanted:
        raise InputError(f"the model was trained on {wanted} bands, and this has {available}")
