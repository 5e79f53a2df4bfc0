"""Would regions clean up the sweep's maps, or give its findings better outlines?

It trains on Dubai's parts 1 and 5 and tests on part 9, then splits GEOMA's `train` fold in two,
so it reads nothing that the other benchmarks test on.
"""

import csv
import time
from collections.abc import Callable, Sequence
from functools import partial, reduce
from operator import add
from pathlib import Path

import cv2
import numpy as np

from benchmarks.measure import DATA, heading, row
from dossel.arrays import Bytes
from dossel.imagery.image import Image
from dossel.merging.patches import weighted_lab
from dossel.merging.tree import merge_pixels
from dossel.model.mapping import see
from dossel.model.maps import class_map
from dossel.scoring.maps import score_map
from dossel.teaching.pairing import read_examples
from dossel.teaching.training import fit_model

DUBAI = "vegetation=#fedd3a,water=#e2a929,land=#8429f6,building=#3c1098,road=#6ec1e4"


def averaged(planes: np.ndarray, pixels: Bytes, area: int) -> Bytes:
    """Average (classes, rows, columns) `planes` over regions of about `area` of these pixels."""
    count = max(planes[0].size // area, 1)
    labels = merge_pixels(weighted_lab(pixels), exact_from=count).cut(count) - 1
    sums = np.stack([np.bincount(labels.ravel(), plane.ravel()) for plane in planes])
    return np.take((sums / np.bincount(labels.ravel())).astype(np.uint8), labels, axis=1)


def whole_map(cells: Bytes, image: Image, kind: int, area: int) -> Bytes:
    small = cv2.resize(image.pixels, cells.shape[:0:-1], interpolation=cv2.INTER_AREA)
    return class_map(averaged(cells, small, area // 4), image).classes


def outlines(cells: Bytes, image: Image, kind: int, area: int) -> Bytes:
    """Redraw only the surroundings of each thing of the class `kind`, at full size."""
    classes = class_map(cells, image).classes
    around = cv2.dilate((classes == kind).view(np.uint8), np.ones((9, 9), np.uint8))
    _, things, boxes, _ = cv2.connectedComponentsWithStats(around)
    for thing, (left, top, width, height, _) in enumerate(boxes[1:], 1):
        box = np.s_[top : top + height, left : left + width]
        votes = 255 * np.equal.outer(np.arange(len(cells) + 1), classes[box])
        redrawn = averaged(votes, image.pixels[box], area).argmax(axis=0)
        classes[box] = np.where(things[box] == thing, redrawn, classes[box])
    return classes


CLEAN_UPS: dict[str, Callable[[Bytes, Image, int], Bytes]] = {
    "None": lambda cells, image, kind: class_map(cells, image).classes,
    **{f"Map, regions of {area} pixels": partial(whole_map, area=area) for area in (32, 160, 1000)},
    **{f"Outlines, regions of {area} pixels": partial(outlines, area=area) for area in (32, 160)},
}


def trial(title: str, splits: Sequence[tuple[list[Path], list[Path]]], kind: str, **how: object):
    scores, seconds, pixels = {name: [] for name in CLEAN_UPS}, dict.fromkeys(CLEAN_UPS, 0.0), 0
    for train, test in splits:
        examples = read_examples(train, **how)
        model = fit_model(examples, examples.classes, examples.reading, fast=True)
        at = model.classes.index(kind)
        for example in read_examples(test, **how):
            cells = see(model, example.image).probabilities
            pixels += example.labels.size
            for name, clean in CLEAN_UPS.items():
                start = time.process_time()
                classes = clean(cells, example.image, at + 1)
                seconds[name] += time.process_time() - start
                scores[name].append(score_map(classes, example.labels, len(model.classes)))
    heading(title, "Clean-up", "Error", "Mean IoU", f"IoU of {kind}", "Recall", "CPU, 640 x 480")
    for name, parts in scores.items():
        total = reduce(add, parts)
        figures = (f"{value:.3f}" for value in (total.mean_iou, total.iou[at], total.recall[at]))
        row(name, f"{total.error:.2%}", *figures, f"{seconds[name] / pixels * 640 * 480e3:.0f} ms")


def main() -> None:
    cv2.setNumThreads(1)
    tiles = [[DATA / f"dubai/images/tile{t}_00{part}.jpg" for part in (1, 5, 9)] for t in (1, 2, 3)]
    splits = [(parts[:2], parts[2:]) for parts in tiles]
    trial("Dubai", splits, "road", labels=DATA / "dubai" / "masks", classes=DUBAI)
    frames = csv.DictReader((DATA / "geoma" / "frames.csv").read_text().splitlines())
    fold = [DATA / "geoma" / frame["path"] for frame in frames if frame["fold"] == "train"]
    splits = [(fold[::2], fold[1::2]), (fold[1::2], fold[::2])]
    trial("GEOMA", splits, "other", classes="vegetation,water,other")


if __name__ == "__main__":
    main()
