"""How well the built-in model finds things, on pictures held out from its training.

python -m benchmarks.findings [--part tune] [--only geoma/flight ...]

With --only, every picture of those folders is scored: for a network trained --without them.
"""

import argparse
from collections import Counter

import cv2
import numpy as np
import shapely
from sklearn.metrics import average_precision_score, roc_auc_score

import dossel
from dossel.detection.detect import detect
from dossel.detection.planes import MADE
from dossel.detection.results import REVIEW_THRESHOLD
from dossel.imagery.image import Image
from training.pictures import catalogue

SLACK, COVER = 3, 0.3
"""A finding is true if COVER of its area lies within SLACK pixels of things of its kind."""


def raised(found):
    return f"{sum(each.score >= REVIEW_THRESHOLD for each in found)} of {len(found)}"


def frames(source, found):
    made = [seen for picture, seen in found if picture.made]
    natural = [seen for picture, seen in found if picture.made is False]
    line = f"  {source}: found {raised(made)}; false alarms {raised(natural)}"
    if made and natural:
        truth, scores = [1] * len(made) + [0] * len(natural), [s.score for s in made + natural]
        line += f"; AUC {roc_auc_score(truth, scores):.3f}"
        line += f"; average precision {average_precision_score(truth, scores):.3f}"
    if source == "geoma":
        order = sorted(made + natural, key=lambda seen: -seen.score)
        line += f"; ranks {[at for at, seen in enumerate(order, 1) if seen in made]}"
    print(line)


def hidden(found):
    cloudy = [s for p, s in found if not p.outlined and [e.label for e in p.shapes] == ["cloud"]]
    clear = [seen for picture, seen in found if "cloud" not in picture.tags]
    for name, some in (("cloudy", cloudy), ("cloudless", clear)):
        print(f"  planet, {name}: {sum(bool(s.obscured) for s in some)} of {len(some)} obscured")


def things(found):
    """A road or clearing is found if COVER of it is; a roof or boat needs a finding of its own."""
    counts = {kind: Counter() for kind in MADE}
    for picture, seen in found:
        drawn = [(s.label, s.polygon(picture.pixels.shape).buffer(0)) for s in picture.shapes]
        doubted = shapely.union_all(
            [shape for label, shape in drawn if label in ("unsure", "town")]
        )
        for kind in picture.known & {*MADE}:
            truth = [shape for label, shape in drawn if label == kind and shape.area]
            near = shapely.union_all(truth).buffer(SLACK)
            ours = [
                f.outline for f in seen.findings if f.kind == kind and f.score >= REVIEW_THRESHOLD
            ]
            for outline in ours:
                if (outline & near).area >= COVER * outline.area:
                    counts[kind]["true"] += 1
                elif (outline & doubted).area < COVER * outline.area:
                    counts[kind]["false"] += 1
            if kind in ("road", "clearing"):
                truth = shapely.get_parts(shapely.union_all(truth))
                covered = shapely.union_all(ours).buffer(SLACK)
                hits = sum((each & covered).area >= COVER * each.area for each in truth)
            else:
                overlaps = ([(o & each).area for each in truth] for o in ours if truth)
                hits = len({np.argmax(areas) for areas in overlaps if max(areas)})
            counts[kind].update(things=len(truth), found=hits)
    for kind, n in counts.items():
        precision, recall = (
            n["true"] / max(n["true"] + n["false"], 1),
            n["found"] / max(n["things"], 1),
        )
        print(f"  {kind}: precision {precision:.2f}, recall {recall:.2f} of {n['things']}")


def altered(pictures, model):
    changes = {
        "under a warm cast": lambda pixels: cv2.multiply(pixels, (1.2, 1.0, 0.8, 0)),
        "at twice the size": lambda pixels: cv2.resize(pixels, None, fx=2, fy=2),
        "in haze": lambda pixels: cv2.addWeighted(pixels, 0.6, pixels, 0, 76),
        "blurred": lambda pixels: cv2.GaussianBlur(pixels, (0, 0), 1.5),
        "in dim light": lambda pixels: pixels // 2,
    }
    for name, change in changes.items():
        found = [(p, detect(Image(change(p.pixels)), model)) for p in pictures]
        natural, made = ([s for p, s in found if p.made is side] for side in (False, True))
        print(f"  {name}: found {raised(made)}; false alarms {raised(natural)}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--part", default="test", choices=["train", "tune", "test"])
    parser.add_argument("--only", nargs="+")
    options, model = parser.parse_args(), dossel.load_model()
    pictures = [
        each
        for each in catalogue()
        if each.source in ("woods", "geoma", "planet", "wild") and each.made is not None
        if (each.name.startswith((*options.only,)) if options.only else each.split == options.part)
    ]
    for look in (False, True):
        print("With the second look" if look else "--fast")
        found = [(each, detect(Image(each.pixels), model, look=look)) for each in pictures]
        for source in sorted({each.source for each in pictures}):
            own = [pair for pair in found if pair[0].source == source]
            frames(source, own)
            if source == "planet":
                hidden(own)
            if source == "woods":
                things(own)
    for source in sorted({"woods", "geoma"} & {each.source for each in pictures}):
        print(f"--fast, {source}")
        altered([each for each in pictures if each.source == source], model)


if __name__ == "__main__":
    main()
