"""How far apart two overlapping photos put the same spot, against the uncertainty that they state.

python benchmarks/positions.py FOLDER...
"""

import sys
from itertools import pairwise
from pathlib import Path

import cv2
import numpy as np

from dossel.geo.coordinates import offsets_m
from dossel.geo.ground import Ground
from dossel.geo.tags import read_camera


def features(path):
    grey = cv2.imread(str(path), cv2.IMREAD_GRAYSCALE)
    points, descriptors = cv2.SIFT_create(1500).detectAndCompute(grey[::2, ::2], None)
    return (
        Ground.of_photo(read_camera(path), grey.shape),
        2 * cv2.KeyPoint_convert(points),
        descriptors,
    )


def matches(folder):
    """For each pair of photos in turn: their grounds, and the pixels that show the same spots."""
    for (one, here, first), (other, there, second) in pairwise(
        map(features, sorted(Path(folder).glob("*.[jJ][pP][gG]")))
    ):
        nearest = cv2.BFMatcher().knnMatch(first, second, k=2)
        pairs = [(a.queryIdx, a.trainIdx) for a, b in nearest if a.distance < 0.75 * b.distance]
        if len(pairs) >= 15:
            a, b = here[[i for i, _ in pairs]], there[[j for _, j in pairs]]
            agree = cv2.findHomography(a, b, cv2.RANSAC, 6)[1].ravel() > 0
            if agree.sum() >= 15:
                yield one, a[agree], other, b[agree]


def report(folder, pairs):
    rows = []
    for one, a, other, b in pairs:
        fitted = other.fitted(b, one.positions(a), 1)
        said = offsets_m(one.position, [one.positions(a), other.positions(b), fitted.positions(b)])
        apart, after = np.linalg.norm(said[1:] - said[0], axis=-1)
        stated = np.hypot(one.uncertainties(a), other.uncertainties(b))
        rows.append([*np.median([apart, stated, after], axis=1), np.mean(apart <= stated)])
    apart, stated, after, _ = np.median(rows, axis=0)
    print(
        f"{folder}: {len(rows)} pairs; {apart:.1f} m apart, {stated:.1f} m stated, {after:.2f} m"
        f" once fitted (medians); {np.mean(rows, axis=0)[3]:.1%} of spots within the uncertainty"
    )


if __name__ == "__main__":
    for folder in sys.argv[1:]:
        report(folder, matches(folder))
