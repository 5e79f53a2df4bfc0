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

    def precisions(scores, judged=()):
        parts = (
            chips,
            [n for n in chips if n not in judged],
            test,
            [n for n in test if n not in judged],
        )
        return [
            average_precision_score([chips[n].made for n in part], [scores[n] for n in part])
            for part in parts
        ]

    columns = "Verdicts", "All chips", "The unjudged", "Test part", "Its unjudged"
    heading("Planet: average precision (target 0.97)", *columns)
    with tempfile.TemporaryDirectory() as folder:
        dossel.survey(
            DATA / "planet", folder, **({"fast": True} if look == "0" else {"look": look})
        )
        with dossel.Run.open(folder) as run:
            figures = {"None": precisions({f.name: run.score(f) for f in run.flight()})}
        figures["The best 10, five times"] = precisions(
            *taught(folder, chips, mines, lambda r: r[:10])
        )
        random = np.random.default_rng(0)
        draws = (
            taught(
                folder, chips, mines, lambda r: random.permutation(sorted(r))[:_VERDICTS].tolist()
            )
            for _ in range(_SEEDS)
        )
        figures["50 at random"] = np.mean([precisions(*draw) for draw in draws], 0)
    for name, values in figures.items():
        row(name, *(f"{value:.3f}" for value in values))


if __name__ == "__main__":
    main()
