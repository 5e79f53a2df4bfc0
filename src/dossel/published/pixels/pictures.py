"""The pictures of a comparison. There can be thousands, so they lie in a folder beside its page."""

import hashlib
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from dossel.arrays import Bytes
from dossel.files import write_file
from dossel.imagery.scale import resize
from dossel.labels.masks import index_png
from dossel.published.pixels.baselines import components, otsu_levels, sobel, watershed_basins
from dossel.published.pixels.features import Blur

FOLDER = "thumbnails"  # a name that the search for frames passes over
_LONGEST = 1280


@dataclass(frozen=True)
class Pictures:
    """Each is named by its content: that hides the method, and never disturbs an earlier page."""

    output: Path
    classes: Sequence[str]
    palette: str

    def photo(self, rgb: Bytes) -> str:
        """Save a picture, and return its address from the page."""
        bgr = cv2.cvtColor(resize(np.atleast_3d(rgb), _shown(rgb)), cv2.COLOR_RGB2BGR)
        jpeg = cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, 85])[1]
        return self._save(jpeg.tobytes(), "jpg")

    def map(self, indexes: Bytes) -> str:
        shown = cv2.resize(indexes, _shown(indexes)[::-1], interpolation=cv2.INTER_NEAREST_EXACT)
        return self._save(index_png(shown.astype(np.uint8), self.classes, self.palette), "png")

    def baselines(self, rgb: Bytes, blur: Blur) -> list[tuple[str, str]]:
        """Captions and addresses: a frame under each of the methods that the paper set aside."""
        blurred = blur.apply(rgb)
        levels, basins = otsu_levels(blurred), watershed_basins(blurred)
        colours = np.random.default_rng(0).integers(60, 256, (basins.max() + 2, 3), np.uint8)
        colours[-1] = 0
        views: dict[str, np.ndarray] = {
            f"Otsu, two thresholds: {components(levels)[0]:,} components": (levels - 1) * 127,
            f"Watershed: {basins.max():,} components": colours[basins],
            "Sobel without the blur": cv2.convertScaleAbs(sobel(rgb)),
            "Sobel after the blur": cv2.convertScaleAbs(sobel(blurred)),
        }
        return [(caption, self.photo(view)) for caption, view in views.items()]

    def remove_unused(self, page: str) -> None:
        """Delete the pictures that only an earlier comparison showed."""
        used = set(re.findall(r"[0-9a-f]{16}\.dossel\.(?:jpg|png)", page))
        for path in (self.output / FOLDER).glob(f"{'[0-9a-f]' * 16}.dossel.*"):
            if path.name not in used:
                path.unlink()

    def _save(self, content: bytes, suffix: str) -> str:
        address = f"{FOLDER}/{hashlib.sha256(content).hexdigest()[:16]}.dossel.{suffix}"
        write_file(self.output / address, content)
        return address


def _shown(array: Bytes) -> tuple[int, int]:
    scale = min(_LONGEST / max(array.shape[:2]), 1)
    return max(round(array.shape[0] * scale), 1), max(round(array.shape[1] * scale), 1)
