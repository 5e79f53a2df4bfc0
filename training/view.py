"""Enlarge pictures for outlining, or draw their outlines to check them.

python -m training.view FOLDER woods/e001.jpg ...            a PNG of each, 1,000 pixels long
python -m training.view SHEET.png OUTLINES.txt woods/e001.jpg ...  four to a sheet
"""

import sys
from collections.abc import Sequence
from itertools import batched
from pathlib import Path

import cv2
import numpy as np
import shapely

from dossel.arrays import Bytes
from dossel.imagery.loader import read_image
from training.outlines import DATA, LABELS, Shape, read_outlines

_COLOURS = "00ff00 0080ff ffff00 ff0000 ff00ff 00ffff ffffff 8080c0 ff8000 000000".split()  # noqa: SIM905


def drawn(name: str, side: int, shapes: Sequence[Shape] = ()) -> Bytes:
    pixels = read_image(DATA / name).pixels
    scale = side / max(pixels.shape)
    pixels = cv2.resize(pixels, None, fx=scale, fy=scale, interpolation=cv2.INTER_CUBIC)
    for shape in shapes:
        rings = shapely.get_rings(shapely.get_parts(shape.polygon(pixels.shape)))
        corners = [shapely.get_coordinates(ring).astype(np.int32) for ring in rings]
        cv2.polylines(pixels, corners, True, [*bytes.fromhex(_COLOURS[LABELS.index(shape.label)])])
    return np.asarray(pixels[..., ::-1])


def main(target: Path, names: list[str]) -> None:
    if target.suffix != ".png":
        for name in names:
            cv2.imwrite(
                target / Path(name.replace("/", "-")).with_suffix(".png"), drawn(name, 1000)
            )
        return
    outlines = read_outlines([Path(names.pop(0))])
    for number, four in enumerate(batched(names, 4, strict=False), 1):
        sheet = np.zeros((1200, 1200, 3), np.uint8)
        for at, name in enumerate(four):
            tile, top, left = drawn(name, 596, outlines[name]), at // 2 * 600, at % 2 * 600
            sheet[top : top + len(tile), left : left + tile.shape[1]] = tile
            cv2.putText(sheet, name, (left + 4, top + 16), 0, 0.5, (255, 255, 255))
        cv2.imwrite(target.with_stem(f"{target.stem}-{number}"), sheet)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])
