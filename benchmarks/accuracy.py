"""Maps and rankings on frames that training never saw: python -m benchmarks.accuracy [PART...]."""

import argparse
import csv
import tempfile
from collections import Counter
from pathlib import Path

import cv2
import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score
from sklearn.preprocessing import scale

import dossel
from benchmarks import geoma
from benchmarks.measure import DATA, heading, row
from benchmarks.plants import plant
from dossel.detection.examination import examine
from dossel.imagery.image import Image
from dossel.runs.ranking import REVIEW_THRESHOLD, rank
from dossel.scoring.maps import pool_scores, score_map
from dossel.teaching.pairing import read_examples

_WATER, _OTHER = 2, 3
_DUBAI = "vegetation=#fedd3a,water=#e2a929,land=#8429f6,building=#3c1098,road=#6ec1e4"
_MODES = {"default": False, "`--fast`": True}


def _scores(model, train, test, peer):
    """Each method's score on each example of `test`."""
    methods = {
        name: lambda pixels, fast=fast: dossel.segment(pixels, model=model, fast=fast)
        for name, fast in _MODES.items()
    }
    if peer:
        from benchmarks.peers import StockPeer

        methods["stock peer"] = StockPeer.fit(train, jobs=2).predict
    return {
        name: [score_map(method(e.image.pixels), e.labels, len(model.classes)) for e in test]
        for name, method in methods.items()
    }


def maps(folder, peer):
    heading("Maps of GEOMA", "Split", "Method", "Error", "Acceptable", "Other found", "False water")
    for title, splits in geoma.SPLITS.items():
        pooled = {}
        for parts, part in splits:
            train, test = (geoma.examples(geoma.frames(*some)) for some in (parts, [part]))
            for name, scores in _scores(geoma.trained(parts, folder), train, test, peer).items():
                pooled.setdefault(name, []).extend(scores)
        for name, scores in pooled.items():
            total = pool_scores(scores, 3)
            dry = pool_scores([s for s in scores if not s.confusion[_WATER].any()], 3)
            row(
                title,
                name,
                f"{total.error:.2%}",
                f"{total.acceptable} of {total.frames}",
                f"{total.recall[_OTHER - 1]:.2f}",
                f"{dry.false_share(_WATER):.3%}",
            )


def _dubai(parts):
    images = [DATA / f"dubai/images/tile{tile}_00{part}.jpg" for tile, part in parts]
    return images, read_examples(images, DATA / "dubai/masks", _DUBAI)


def dubai(folder, peer):
    heading("Maps of Dubai", "Method", "Mean IoU")
    pooled = {}
    for tile in (1, 2, 3):
        images, train = _dubai([(tile, part) for part in (1, 5, 9)])
        test = _dubai([(tile, part) for part in (2, 3, 4, 6, 7, 8)])[1]
        model = dossel.train(images, labels=DATA / "dubai/masks", classes=_DUBAI)
        for name, scores in _scores(model, train, test, peer).items():
            pooled.setdefault(name, []).extend(scores)
    for name, scores in pooled.items():
        row(name, f"{pool_scores(scores, 5).mean_iou:.3f}")


def _surveyed(inputs, model, fast):
    """Each frame's score by its file name, best first."""
    with tempfile.TemporaryDirectory() as run:
        dossel.survey(inputs, run, model=model, fast=fast)
        with Path(run, "frames.csv").open(encoding="utf-8-sig") as file:
            return {Path(line["path"]).name: float(line["score"]) for line in csv.DictReader(file)}


def ranking(folder, peer):
    heading("Ranking", "Split", "Method", "Ranks of the human-made", "To review", "False alarms")
    for title, splits in geoma.SPLITS.items():
        for name, fast in _MODES.items():
            ranked = []
            for parts, part in splits:
                paths = geoma.frames(part)
                scores = _surveyed(paths, geoma.trained(parts, folder), fast)
                ranked += [(scores[p.name], geoma.tags()[p]["human_made"]) for p in paths]
            ranked = sorted((p for p in ranked if p[1] != "unsure"), key=lambda p: (-p[0], p[1]))
            places = [at for at, (_, made) in enumerate(ranked, 1) if made == "yes"]
            due = Counter(made for score, made in ranked if score >= REVIEW_THRESHOLD)
            clean = len(ranked) - len(places)
            shown = f"{due['yes']} of {len(places)}", f"{due['no']} of {clean}"
            row(title, name, ", ".join(map(str, places)), *shown)


def _varied(example, random):
    """The frame mirrored, zoomed a little and exposed a little differently."""
    zoom = random.uniform(1, 1.25)
    height, width = example.labels.shape
    top, left = (random.integers(round(side * (zoom - 1)) + 1) for side in (height, width))
    down, across = random.choice([1, -1], 2)

    def moved(array, interpolation):
        larger = cv2.resize(array, None, fx=zoom, fy=zoom, interpolation=interpolation)
        return larger[top : top + height, left : left + width][::down, ::across].copy()

    pixels = moved(example.image.pixels, cv2.INTER_CUBIC)
    labels = moved(example.labels, cv2.INTER_NEAREST)
    return cv2.convertScaleAbs(pixels, alpha=random.uniform(0.9, 1.1)), labels


def _planted_flight(folder, grounds, things, random, count=1000):
    """Write the flight, and return what is planted in which frame."""
    wanted = dict(zip(random.permutation(count).tolist(), things, strict=False))
    for number in range(count):
        result = None
        while result is None:
            pixels, labels = _varied(grounds[random.integers(len(grounds))], random)
            result = (
                plant(pixels, labels, *wanted[number], random) if number in wanted else [pixels]
            )
        cv2.imwrite(str(folder / f"{number:04}.jpg"), result[0][:, :, ::-1])
    return {f"{number:04}.jpg": thing for number, thing in wanted.items()}


def planted(folder, peer):
    """Each flight is made of one fold's clean frames, and surveyed by the other fold's model."""
    heading(
        "20 things among 1,000 frames", "Sizes", "Method", "In the top 36", "Roofs, tracks, boats"
    )
    for sizes in ((6, 1.5, 8), (8, 2, 12), (12, 3, 20)):
        things = (list(zip(("roof", "track", "boat"), sizes, strict=True)) * 7)[:20]
        found = {name: Counter() for name in _MODES}
        for seed, (parts, part) in enumerate(geoma.SPLITS["Same flight"]):
            clean = [p for p in geoma.frames(part) if geoma.tags()[p]["human_made"] == "no"]
            with tempfile.TemporaryDirectory() as flight:
                grounds, random = list(geoma.examples(clean)), np.random.default_rng(seed)
                truth = _planted_flight(Path(flight), grounds, things, random)
                for name, fast in _MODES.items():
                    top = list(_surveyed(flight, geoma.trained(parts, folder), fast))[:36]
                    found[name].update(truth[frame][0] for frame in top if frame in truth)
        planted = Counter(kind for kind, _ in things * 2)
        for name, kinds in found.items():
            each = ", ".join(f"{kinds[kind]} of {count}" for kind, count in planted.items())
            row(", ".join(map(str, sizes)), name, f"{kinds.total()} of 40", each)


def chips(parts, side=160):
    """The built-in model's evidence on chips of Dubai, and each class's share of each chip."""
    evidence, shares = [], []
    for example in _dubai([(tile, part) for tile in (1, 2, 3) for part in parts])[1]:
        height, width = example.labels.shape
        for top in range(0, height - side + 1, side):
            for left in range(0, width - side + 1, side):
                window = slice(top, top + side), slice(left, left + side)
                chip = Image(example.image.pixels[window].copy())
                evidence.append(examine(dossel.load_model(), chip, look=True)[0])
                shares.append(
                    np.bincount(example.labels[window].ravel(), minlength=6)[1:] / side**2
                )
    return evidence, np.array(shares)


def precisions(evidence, wanted):
    """Average precision on the rest after 50 verdicts: ours, and a logistic model's on DINOv2."""
    table, results = scale(np.array([frame.embedding for frame in evidence], float)), []
    for seed in range(20):
        judged, rest = np.split(np.random.default_rng(seed).permutation(len(wanted)), [50])
        ours = rank(evidence, {at: bool(wanted[at]) for at in judged.tolist()})
        plain = LogisticRegression(max_iter=500).fit(table[judged], wanted[judged])
        scores = ours[rest], plain.decision_function(table[rest])
        results.append([average_precision_score(wanted[rest], score) for score in scores])
    return np.mean(results, 0)


def verdicts(folder, peer):
    heading("Average precision from 50 verdicts", "Chips with", "Dossel", "Logistic on DINOv2")
    evidence, shares = chips((2, 3, 4, 6, 7, 8))
    for index, name in ((3, "buildings"), (4, "roads"), (1, "water"), (0, "vegetation")):
        row(name, *(f"{value:.3f}" for value in precisions(evidence, shares[:, index] > 0.05)))


def main():
    parts = {part.__name__: part for part in (maps, dubai, ranking, planted, verdicts)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"of {', '.join(parts)}; by default all")
    parser.add_argument("--models", type=Path, help="keep the trained models here, or reuse them")
    parser.add_argument("--no-peer", action="store_true")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        for name in options.parts or parts:
            parts[name](options.models or Path(folder), not options.no_peer)


if __name__ == "__main__":
    main()
