"""Pictures of partitions."""

from io import BytesIO
from pathlib import Path

import numpy as np
from PIL import Image

from dossel.arrays import Bytes, Ints, Mask
from dossel.errors import OutputError
from dossel.files import write_file

STYLES = ("outlines", "means")
_OUTLINE = (255, 225, 0)
_KINDS = {".jpg": "JPEG", ".jpeg": "JPEG", ".tif": "TIFF", ".tiff": "TIFF"}


def _borders(labels: Ints) -> Mask:
    """The pixels whose right or lower neighbour is in another region."""
    edge = np.zeros(labels.shape, bool)
    edge[:, :-1] = labels[:, :-1] != labels[:, 1:]
    edge[:-1] |= labels[:-1] != labels[1:]
    return edge


def draw_regions(pixels: Bytes, labels: Ints, style: str) -> Bytes:
    """RGB `pixels` with their regions outlined, or with each region in its mean colour."""
    if style == "outlines":
        return np.where(_borders(labels)[..., None], np.array(_OUTLINE, np.uint8), pixels)
    areas = np.maximum(np.bincount(labels.ravel()), 1)
    means = [np.bincount(labels.ravel(), pixels[..., band].ravel()) / areas for band in range(3)]
    return np.stack(means, axis=1).round().astype(np.uint8)[labels]


def encode(values: np.ndarray, kind: str = "PNG", **options: object) -> bytes:
    """An 8-bit or 16-bit grey array, or an RGB or RGBA one, as an image file."""
    file = BytesIO()
    Image.fromarray(values).save(file, kind, **options)
    return file.getvalue()


def write_picture(path: Path, values: np.ndarray) -> None:
    """Write `values` as a PNG, unless the name asks for a TIFF or a JPEG."""
    kind = _KINDS.get(path.suffix.lower(), "PNG")
    write_file(path, encode(values, kind, **({"quality": 92} if kind == "JPEG" else {})))


def refuse_lossy(path: Path) -> None:
    if _KINDS.get(path.suffix.lower()) == "JPEG":
        raise OutputError(f"A JPEG would blur the numbers in {path}. Name a .png or a .tif.")
