"""The Mumford-Shah authors' experiment: the Berkeley tables of docs/regions.md.

The earliest merges are made in bulk, as with `--no-exact`.
`--large` also merges in exact order, and scores `learnt` with weights that never saw the image.
"""

import argparse
import tempfile
from collections.abc import Sequence
from functools import partial
from unittest.mock import patch

import dossel
from benchmarks.fit_cues import cases, fit_object_strokes
from benchmarks.measure import DATA, heading, row
from dossel.merging import objectness
from dossel.published.metrics.protocol import CUTS
from dossel.published.metrics.results import ImageResult, Method, standings

PUBLISHED = {
    "3096": "0.112 (0.2086) at 2",
    "69015": "",
    "207056": "0.032 (0.0062) at 4",
    "304034": "",
}
SHOWN = Method("hsv"), Method("ciede2000"), Method("polynomial", 2), Method("learnt")

compare = partial(dossel.compare_regions, DATA / "berkeley", exact=False, overwrite=True)


def overall(title: str, images: Sequence[ImageResult]) -> None:
    columns = "Metric", "Index", "Deviation", "Lead over the first", "Best on"
    heading(f"{title}, {len(images)} images", *columns, "Covering", "PRI", "VI")
    for one in standings(images):
        lead = f"{one.lead:+.3f} ± {one.lead_error:.3f}"
        pairs = one.benchmark.covering, one.benchmark.pri, one.benchmark.variation
        pairs = (f"{ods:.3f} / {ois:.3f}" for ods, ois in pairs)
        row(one.method, f"{one.index:.4f}", f"{one.deviation:.3f}", lead, one.wins, *pairs)


def named(images: Sequence[ImageResult]) -> None:
    heading("Index (deviation) at the best count", "Image", "Published", *map(str, SHOWN))
    for image in (image for image in images if image.name in PUBLISHED):
        runs = (image.trials[method].evolution for method in SHOWN)
        cells = (
            f"{r.means[r.best]:.3f} ({r.deviations[r.best]:.4f}) at {CUTS[r.best]}" for r in runs
        )
        row(image.name, PUBLISHED[image.name], *cells)


def refit_learnt(images: Sequence[ImageResult], folder: str) -> None:
    """Score `learnt` again on each half of the images, with weights fitted without that half."""
    for half in images[::2], images[1::2]:
        by_name = {image.name: image for image in half}
        weights = {objectness.weights_name(False, False): fit_object_strokes(cases(True, by_name))}
        with patch.dict(objectness.cue_weights(), weights):
            for unseen in compare(folder, images=list(by_name), metrics="learnt").images:
                by_name[unseen.name].trials.update(unseen.trials)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--large", action="store_true")
    parser.add_argument("-o", "--output", help="keep the report in this folder")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        images = compare(options.output or scratch, agreed=60, images=list(PUBLISHED)).images
        overall("As installed", images)
        named(images)
        if options.large:
            refit_learnt(images, scratch)
            overall("With `learnt` fitted on other images", images)
            named(images)
            names, metrics = [image.name for image in images], "rgb,polynomial"
            exact = compare(scratch, images=names, metrics=metrics, orders="2", exact=True)
            overall("In exact order", exact.images)


if __name__ == "__main__":
    main()
