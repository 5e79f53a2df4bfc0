"""Weka's own classifiers beside ours, on a thousandth of the GEOMA test frames' labelled pixels.

python -m benchmarks.weka /usr/share/java/weka.jar
"""

import subprocess
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.measure import heading, row
from benchmarks.paper import GEOMA, fold
from dossel.published.classifiers.catalogue import CLASSIFIERS, parameters
from dossel.published.classifiers.contract import classify
from dossel.published.pixels.feature_sets import FeatureSet
from dossel.published.pixels.features import Blur, paper_features
from dossel.published.pixels.results import TITLES
from dossel.published.pixels.training import sample_pixels
from dossel.published.pixels.training_table import write_table
from dossel.teaching.pairing import read_examples

PEERS = {
    "tree": "trees.J48",
    "knn": "lazy.IBk -K 5",
    "bayes": "bayes.NaiveBayes",
    "forest": "trees.RandomForest -I 200 -K 40",
}


def test_pixels(classes):
    random, tables, labels = np.random.default_rng(0), [], []
    for example in read_examples(fold("a", "b"), classes=classes, rescale=False):
        chosen = (example.labels > 0) & (random.random(example.labels.shape) < 0.001)
        tables.append(paper_features(Blur().apply(example.image.pixels))[:, chosen])
        labels.append(example.labels[chosen])
    return np.hstack(tables), np.concatenate(labels)


def weka(jar, peer, folder):
    words = f"weka.classifiers.{peer} -t train.arff -T test.arff -p 0".split()
    lines = subprocess.check_output(["java", "-cp", jar, *words], cwd=folder, text=True).split("\n")
    return np.array([int(line.split()[2][0]) for line in lines if line.strip()[:1].isdigit()])


def main():
    examples = read_examples(GEOMA / "paper", rescale=False)
    sample, (table, truth) = sample_pixels(examples, FeatureSet()), test_pixels(examples.classes)
    columns = "Classifier", "Dossel's error", "Weka's error", "Same labels"
    heading(f"Trained on the paper's 4,000 pixels, tested on {len(truth):,}", *columns)
    with tempfile.TemporaryDirectory() as folder:
        write_table(Path(folder, "train.arff"), sample, examples.classes)
        test = replace(sample, table=table, labels=truth)
        write_table(Path(folder, "test.arff"), test, examples.classes)
        for name, peer in PEERS.items():
            fitted = CLASSIFIERS[name].fit(sample.task(parameters(name, {}), 1))
            ours = classify(fitted, table, 3)[0] + 1
            theirs = weka(Path(sys.argv[1]).resolve(), peer, folder)
            shares = ours != truth, theirs != truth, ours == theirs
            row(TITLES[name], *(f"{share.mean():.1%}" for share in shares))


if __name__ == "__main__":
    main()
