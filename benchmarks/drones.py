"""Things of real size, planted in the woods of real drone photos: python -m benchmarks.drones.

The built-in model never saw these photos. Their woods are a model-labelled strip on the left.
"""

import tempfile
from pathlib import Path

import cv2
import numpy as np
import shapely

import dossel
from benchmarks.measure import DATA, heading, row
from benchmarks.plants import plant
from dossel.detection.results import REVIEW_THRESHOLD
from dossel.imagery.loader import read_image, tagged_resolution

_WOODS = 0.28
"""Of the photo's width."""
_METRES = [("roof", 3), ("roof", 4), ("roof", 6), ("track", 1.5), ("track", 2), ("track", 3)] * 2


def _is_found(pixels, mask, resolution, fast):
    with tempfile.TemporaryDirectory() as folder:
        photo, output = Path(folder, "photo.jpg"), Path(folder, "run")
        cv2.imwrite(str(photo), pixels[:, :, ::-1])
        dossel.survey(photo, output, resolution=resolution, fast=fast)
        with dossel.Run.open(output) as run:
            findings = [seen.finding for seen in run.observations(run.flight()[0])]
    for finding in findings:
        inside = shapely.intersects_xy(finding.outline, np.argwhere(mask)[:, ::-1] + 0.5)
        if (
            finding.score >= REVIEW_THRESHOLD
            and finding.kind != "unfamiliar"
            and inside.mean() > 0.3
        ):
            return True
    return False


def main():
    heading("Drone photos", "Method", "Roofs and tracks found (90%)", "Woods mapped wrongly (2%)")
    for name, fast in (("default", False), ("`--fast`", True)):
        random, found, wrong = np.random.default_rng(0), [], []
        for path in sorted(DATA.glob("formats/dji/*.JPG")):
            pixels, resolution = read_image(path).pixels, tagged_resolution(path)
            # Water is what the planter keeps a track out of.
            labels = np.full(pixels.shape[:2], 2, np.uint8)
            labels[:, : int(_WOODS * pixels.shape[1])] = 1
            wrong.append(np.mean(dossel.segment(path, fast=fast)[labels == 1] != 1))
            for kind, metres in _METRES:
                planted = plant(pixels, labels, kind, round(metres / resolution), random)
                found.append(_is_found(*planted, resolution, fast))
        row(name, f"{sum(found)} of {len(found)}", f"{np.mean(wrong):.1%}")


if __name__ == "__main__":
    main()
