"""The model-labelled outlines in `outlines/`: their text, and the pixels that they cover.

    @woods/e001.jpg                 a picture, by its path under the data folder
    road 12: 0,410 380,455 990,430  with a width: a stroke along these points
    clearing: 0,0 300,0 280,200     without: a polygon, or a box if there are two points

Every number is in thousandths of the picture's longer side. Later shapes paint over earlier ones.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import shapely

from dossel.arrays import Bytes, Doubles

DATA = Path(__file__).parents[2] / "shared" / "data"
FOLDER = Path(__file__).with_name("outlines")
LABELS = (
    "natural",
    "water",
    "clearing",
    "road",
    "building",
    "boat",
    "cloud",
    "dark",
    "town",  # roofs and streets too many to outline
    "unsure",
)


class Shape(NamedTuple):
    label: str
    width: float | None
    points: Doubles

    def polygon(self, shape: Sequence[int]) -> shapely.Geometry:
        """In the pixels of a picture of this height and width."""
        scale = max(shape[:2]) / 1000
        points = self.points * scale
        if self.width:
            cap = "round" if self.label == "road" else "flat"
            return shapely.LineString(points).buffer(self.width * scale / 2, 3, cap_style=cap)
        return shapely.box(*points.ravel()) if len(points) == 2 else shapely.Polygon(points)


def read_outlines(files: Sequence[Path] = ()) -> dict[str, list[Shape]]:
    """The shapes of each picture, by its path."""
    pictures: dict[str, list[Shape]] = {}
    for file in files or sorted(FOLDER.glob("*.txt")):
        for line in filter(None, map(str.strip, file.read_text().splitlines())):
            if line.startswith("@"):
                shapes = pictures[line[1:]] = []
                continue
            head, _, tail = line.partition(":")
            label, *width = head.split()
            points = np.array([pair.split(",") for pair in tail.split()], float)
            if label not in LABELS or len(points) < 2:
                raise ValueError(f"{file}: cannot read {line!r}")
            shapes.append(Shape(label, float(*width) if width else None, points))
    return pictures


def paint(shapes: Sequence[Shape], shape: Sequence[int]) -> Bytes:
    """Each pixel's index in LABELS."""
    labels = np.zeros(shape[:2], np.uint8)
    for each in shapes:
        rings = shapely.get_rings(shapely.get_parts(each.polygon(shape)))
        corners = [np.rint(16 * shapely.get_coordinates(r) - 8).astype(np.int32) for r in rings]
        if each.label == "building":  # a seam keeps it apart from a roof that it touches
            seam = cv2.polylines(np.zeros_like(labels), corners, True, 1, 3, shift=4)
            labels[(seam > 0) & (labels == LABELS.index("building"))] = 0
        cv2.fillPoly(labels, corners, LABELS.index(each.label), shift=4)
    return labels
