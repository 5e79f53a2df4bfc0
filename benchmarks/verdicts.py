"""What 50 verdicts teach the ranking of the Planet chips: python -m benchmarks.verdicts [--look N].

The sweep's network learnt from the training part of these chips, and its scores were calibrated on
the tuning part. The ranking's settings were chosen on both. Only the test part is held out.
"""

import argparse
import csv
import shutil
import tempfile
from pathlib import Path

import numpy as np
from sklearn.metrics import average_precision_score

import dossel
from benchmarks.measure import DATA, heading, row
from dossel.sightings.records import Verdict
from training.pictures import catalogue

_VERDICTS, _SEEDS = 50, 5


def taught(folder, chips, mines, choose):
    """Each frame's score after verdicts on the frames that `choose` names, and those names."""
    judged = []
    with (
        tempfile.TemporaryDirectory() as copy,
        dossel.Run.open(shutil.copytree(folder, copy, dirs_exist_ok=True)) as run,
    ):
        while len(judged) < _VERDICTS:
            ranked = [frame.name for frame in run.frames() if frame.name not in judged]
            judged += (names := choose(ranked))
            kinds = {name: "mining" * (name in mines) for name in names}
            run.set_verdicts({name: Verdict(chips[name].made, kind=kinds[name]) for name in names})
        return {frame.name: run.score(frame) for frame in run.flight()}, judged


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--look", help="as for a survey; 0 is --fast")
    look = parser.parse_args().look
    chips = {Path(each.name).name: each for each in catalogue() if each.source == "planet"}
    with (DATA / "planet/frames.csv").open() as file:
        mines = {chip["path"] for chip in csv.DictReader(file) if "_mine" in chip["tags"]}
    test = [name for name, chip in chips.items() if chip.split == "test"]

    def precisions(scores, judged):
        """For each column: with the verdicts, and of the same chips without them."""
        unjudged = ([name for name in part if name not in judged] for part in (chips, test))
        return [
            average_precision_score([chips[n].made for n in part], [each[n] for n in part])
            for part in (chips, test, *unjudged)
            for each in (scores, untaught)
        ]

    random = np.random.default_rng(0)
    orders = {
        "The best 10, five times": [lambda ranked: ranked[:10]],
        "50 at random": [lambda ranked: random.permutation(ranked)[:_VERDICTS].tolist()] * _SEEDS,
    }
    columns = "Verdicts", "All chips", "Test part", "The unjudged", "The test part's unjudged"
    heading("Planet: average precision (and without the verdicts). Target: 0.97", *columns)
    with tempfile.TemporaryDirectory() as folder:
        dossel.survey(DATA / "planet", folder, fast=look == "0", look=None if look == "0" else look)
        with dossel.Run.open(folder) as run:
            untaught = {frame.name: run.score(frame) for frame in run.flight()}
        for name, draws in orders.items():
            figures = [precisions(*taught(folder, chips, mines, choose)) for choose in draws]
            pairs = np.mean(figures, 0).reshape(-1, 2)
            row(name, *("{:.3f} ({:.3f})".format(*pair) for pair in pairs))


if __name__ == "__main__":
    main()
