"""Region merging beside Higra, and the cut-out beside OpenCV's GrabCut, on one core.

`--large` takes every metric, and GrabCut on all of the scribbled images instead of every third.
"""

import sys
import time
import tracemalloc
from collections.abc import Callable
from functools import partial
from pathlib import Path

import cv2
import higra
import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.measure import DATA, best_seconds, heading, row
from benchmarks.object_iou import best_union_iou
from dossel.arrays import Bytes, Mask
from dossel.imagery.image import Image
from dossel.imagery.loader import read_image
from dossel.labels.masks import read_index_png
from dossel.merging.hierarchy import METRICS, build_hierarchy
from dossel.model.cutout import cut_out
from dossel.scoring.partitions import overlaps

Scribbled = tuple[Image, Bytes, Bytes]
"""An image, its strokes, and its truth: 255 object, 128 uncertain."""


def scribbled(path: Path) -> Scribbled:
    strokes, truth = (path.parents[1] / part / f"{path.stem}.png" for part in ("strokes", "truth"))
    return read_image(path), read_index_png(strokes).indexes, read_image(truth).pixels[..., 0]


def higra_tree(pixels: Bytes) -> object:
    graph = higra.get_4_adjacency_graph(pixels.shape[:2])
    return higra.binary_partition_tree_MumfordShah_energy(
        graph, pixels.reshape(-1, 3).astype(float)
    )


def peak_bytes(work: Callable[[], object]) -> int:
    tracemalloc.start()  # it sees NumPy's arrays and Numba's
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def merging_speed(photos: list[Scribbled]) -> None:
    landscape = [photo for photo in photos if photo[0].shape == (321, 481)]
    pixels, strokes = landscape[0][0].pixels, landscape[0][1]
    ours = {m: best_seconds(partial(build_hierarchy, pixels, m, strokes)) for m in METRICS}
    exact = best_seconds(partial(build_hierarchy, pixels, "rgb", exact_from=pixels.size // 3))
    peer = best_seconds(partial(higra_tree, pixels), 1)
    heading("The whole hierarchy of 481 x 321")
    row("Higra", f"{peer * 1e3:.0f} ms", "")
    row("`rgb`", f"{ours['rgb'] * 1e3:.0f} ms, {peer / ours['rgb']:.0f} times as fast", "20 times")
    row("`rgb --exact`", f"{exact * 1e3:.0f} ms, {peer / exact:.0f} times as fast", "")
    for metric in METRICS[1:]:
        figure = f"{ours[metric] * 1e3:.0f} ms, {ours[metric] / ours['rgb']:.1f} times `rgb`"
        row(f"`{metric}`", figure, "at most 2" if metric == "polynomial" else "")
    cut = best_seconds(partial(build_hierarchy(pixels, "rgb").cut, 10))
    row("One cut", f"{cut * 1e3:.2f} ms", "")
    small, large = (
        partial(build_hierarchy, p, "rgb") for p in (pixels, np.tile(pixels, (2, 5, 1)))
    )
    row("Ten times the pixels: time", f"{best_seconds(large) / best_seconds(small):.1f} times", 14)
    row("Ten times the pixels: memory", f"{peak_bytes(large) / peak_bytes(small):.1f} times", 11)


def object_iou(photo: Scribbled, metric: str) -> float:
    image, strokes, truth = photo
    tree, sure = build_hierarchy(image.pixels, metric, strokes * (strokes == 1)), truth != 128
    tables = (overlaps(tree.cut(k)[sure], truth[sure] // 255) for k in (2, 4, 5, 8, 10))
    return float(np.mean([best_union_iou(table) for table in tables]))


def grab_cut(image: Image, strokes: Bytes) -> Mask:
    """Five iterations, with every unmarked pixel starting as probable background."""
    marks = np.array([cv2.GC_PR_BGD, cv2.GC_FGD, cv2.GC_BGD], np.uint8)[strokes]
    cv2.grabCut(image.pixels, marks, None, None, None, 5, cv2.GC_INIT_WITH_MASK)
    return np.isin(marks, (cv2.GC_FGD, cv2.GC_PR_FGD))


def trials(cut: Callable[[Image, Bytes], Mask], photos: list[Scribbled]) -> np.ndarray:
    """The IoU and the seconds of each photo."""
    results = []
    for image, strokes, truth in photos:
        start = time.perf_counter()
        mask = cut(image, strokes)[truth != 128]
        seconds, thing = time.perf_counter() - start, truth[truth != 128] == 255
        results.append(((mask & thing).sum() / (mask | thing).sum(), seconds))
    return np.array(results)


def cutouts(photos: list[Scribbled], step: int) -> None:
    heading(f"Cut-outs of {len(photos)} images with people's strokes")
    iou, peer = trials(grab_cut, photos[::step]).mean(axis=0)
    row(f"GrabCut, on {len(photos[::step])} of them", f"IoU {iou:.3f}, {peer * 1e3:.0f} ms", "")
    for fast, target in ((True, "0.80, in 0.33 of its time"), (False, "0.90")):
        cut_out(*photos[0][:2], fast=fast)
        ious, seconds = trials(partial(cut_out, fast=fast), photos).T
        figure = f"IoU {ious.mean():.3f}, {seconds.mean() * 1e3:.0f} ms"
        name = "`cutout --fast`" if fast else "`cutout`"
        row(name, f"{figure}, {seconds[::step].mean() / peer:.2f} of GrabCut's time", target)


def main() -> None:
    large = "--large" in sys.argv
    photos = [scribbled(path) for path in sorted((DATA / "scribbles" / "images").iterdir())]
    cv2.setNumThreads(1)
    with threadpool_limits(1):
        merging_speed(photos)
        cutouts(photos, 1 if large else 3)
        heading("Object IoU at few regions, from the object's strokes alone")
        for metric in METRICS if large else ("rgb", "polynomial", "learnt"):
            iou = np.mean([object_iou(photo, metric) for photo in photos])
            row(f"`{metric}`", f"{iou:.3f}", "0.78, and the highest" if metric == "learnt" else "")


if __name__ == "__main__":
    main()
