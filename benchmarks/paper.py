"""The paper's method: its speed against scikit-learn, and its experiment on the GEOMA frames.

python -m benchmarks.paper                             the speed targets
python -m benchmarks.paper --experiment                the tables of docs/paper.md
python -m benchmarks.paper --experiment fast,default   only those rows
"""

import argparse
import csv
import tempfile
from functools import partial

import cv2
import numpy as np
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler
from sklearn.tree import DecisionTreeClassifier

import dossel
from benchmarks.measure import DATA, best_seconds, heading, row
from dossel.imagery.loader import read_image
from dossel.jobs.threads import one_thread_each
from dossel.published.classifiers.catalogue import CLASSIFIERS, parameters
from dossel.published.classifiers.contract import classify
from dossel.published.classifiers.forest import Forest, grow_forest
from dossel.published.pixels.feature_sets import FeatureSet
from dossel.published.pixels.features import Blur, paper_features
from dossel.published.pixels.results import TITLES, Comparison
from dossel.published.pixels.training import sample_pixels
from dossel.teaching.pairing import read_examples

GEOMA = DATA / "geoma"
FRAME = GEOMA / "flight" / "00086.jpg"
UNPRUNED = {"tree": {"confidence": 1}}
TARGETS = {"forest": "5 x, 100%", "knn": "3 x, 99.9%", "tree": "1 x", "bayes": "1 x"}


def fold(*names):
    with (GEOMA / "frames.csv").open(encoding="utf-8") as file:
        return [GEOMA / line["path"] for line in csv.DictReader(file) if line["fold"] in names]


def features():
    heading("The 79 features of one 640 x 480 frame, one core")
    with np.load(GEOMA / "reference-features.npz") as reference:
        gaps = paper_features(reference["image"]).transpose(1, 2, 0) / 3 - reference["features"]
    row("Mean error of the worst feature", f"{np.abs(gaps).mean((0, 1)).max():.3f}", "at most 0.1")
    pixels = read_image(FRAME).pixels
    decode = best_seconds(lambda: cv2.imread(str(FRAME)), 20)
    seconds = best_seconds(lambda: paper_features(Blur().apply(pixels)), 5)
    row("Time", f"{seconds / decode:.0f} decodes ({seconds * 1000:.0f} ms)", "at most 60 decodes")


def with_peer(name, task):
    """Our classifier, and scikit-learn's. The forests are the very same trees.

    scikit-learn cannot prune as Weka does, so here neither tree is pruned.
    """
    if name == "forest":
        peer = grow_forest(task)
        return Forest.from_trees(peer.estimators_), peer
    peer = {
        "tree": DecisionTreeClassifier(criterion="entropy", min_samples_leaf=2, random_state=0),
        "knn": make_pipeline(MinMaxScaler(), KNeighborsClassifier(5)),
        "bayes": GaussianNB(),
    }[name]
    return CLASSIFIERS[name].fit(task), peer.fit(task.table.T.astype(np.float32), task.labels)


def classifiers(title, images):
    columns = "Classifier", "Dossel", "scikit-learn", "Speed-up", "Same labels", "Target"
    heading(f"Classifying that frame, trained on {title}", *columns)
    sample = sample_pixels(read_examples(images, rescale=False), FeatureSet())
    table = paper_features(Blur().apply(read_image(FRAME).pixels)).reshape(79, -1)
    rows = np.ascontiguousarray(table.T, np.float32)  # the layout that suits the peer
    for name, target in TARGETS.items():
        ours, peer = with_peer(name, sample.task(parameters(name, UNPRUNED.get(name, {})), 1))
        same = np.mean(classify(ours, table, 3)[0] == peer.predict(rows))
        repeats = 1 if name == "knn" else 3
        seconds = best_seconds(partial(classify, ours, table, 3), repeats)
        peers = best_seconds(partial(peer.predict, rows), repeats)
        times = (f"{1000 * value:,.0f} ms" for value in (seconds, peers))
        row(TITLES[name], *times, f"{peers / seconds:.1f} x", f"{same:.4%}", target)


def experiment(title, splits, methods, jobs):
    """Run `compare` on each (training, test) pair, and pool the test frames."""
    with tempfile.TemporaryDirectory() as folder:
        runs = [
            dossel.compare(images, f"{folder}/{i}", test=test, methods=methods, jobs=jobs)
            for i, (images, test) in enumerate(splits)
        ]
    pooled = Comparison(runs[0].classes, sum((run.trials for run in runs), ()), {})
    columns = "Method", "Acceptable", "Error", "IoU vegetation", "IoU water", "IoU other"
    heading(title, *columns, "False water", "Components", "Features, ms", "Classifying, ms")
    for method, result in pooled.results.items():
        score = result.score
        row(
            TITLES[method],
            f"{score.acceptable} of {score.frames}",
            f"{score.error:.2%}",
            *(f"{iou:.3f}" for iou in score.iou),
            f"{result.false_water:.2%}",
            *(
                f"{v:,.0f}"
                for v in (result.components, result.feature_ms, result.classification_ms)
            ),
        )
    print("\nMedian components of the baselines:", pooled.baselines, flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--experiment", nargs="?", const=",".join(TITLES), metavar="METHODS")
    parser.add_argument("--large", action="store_true", help="also time with 20,000 pixels")
    parser.add_argument("--jobs", type=int)
    options = parser.parse_args()
    if options.experiment:
        run = partial(experiment, methods=options.experiment, jobs=options.jobs)
        run("The paper's 4,000 pixels", [(GEOMA / "paper", fold("a", "b"))])
        run("The full labels", [(fold("train", "a"), fold("b")), (fold("train", "b"), fold("a"))])
        return
    with one_thread_each():
        features()
        classifiers("the paper's 4,000 pixels", GEOMA / "paper")
        if options.large:
            classifiers("20,000 pixels of the full labels", fold("train", "a"))


if __name__ == "__main__":
    main()
