"""Class maps of frames that training never saw: python -m benchmarks.maps [PART...].

Each figure is the mean of three seeds, then their least and greatest. The shipped sweep network
learnt from both GEOMA flights and from Dubai's training parts. For a flight that it never saw,
train a network without that flight and pass its hash as --network.
"""

import argparse
from unittest import mock

import numpy as np

import dossel
from benchmarks import geoma
from benchmarks.measure import DATA, heading, row
from dossel.classes import BUILT_IN
from dossel.files import digest
from dossel.imagery.grid import Window
from dossel.imagery.loader import read_frame
from dossel.labels.example import Example
from dossel.labels.painted_shapes import Drawn
from dossel.model.features import Features
from dossel.model.mapping import see
from dossel.networks import sweep, weights
from dossel.scoring.maps import pool_scores, score_map
from dossel.teaching.pairing import read_examples
from dossel.teaching.training import fit_model

_VEGETATION, _WATER, _OTHER = 1, 2, 3
_DUBAI = "vegetation=#fedd3a,water=#e2a929,land=#8429f6,building=#3c1098,road=#6ec1e4"
_WOODS = 0.28
"""The drone photos' woods are a model-labelled strip on the left, of this share of their width."""
_looks = {}


def _look_once(image):
    """Every split and seed sees the same whole frames, and no view of one twice."""
    if max(image.shape) < 400:
        return weights.second_look(image)
    key = digest(image.pixels.tobytes())
    if key not in _looks:
        _looks[key] = weights.second_look(image)
    return _looks[key]


def _spread(values, form):
    return f"{np.mean(values):{form}} ({min(values):{form}} to {max(values):{form}})"


def _scores(splits, options):
    """For each method, each seed's scores on the test examples of all the `splits`."""
    looks = {"`--fast`": False} if options.fast else {"default": True, "`--fast`": False}
    scores = {name: [[] for _ in range(options.seeds)] for name in looks}
    for train, test in splits:
        examples, count = list(train), len(train.classes)
        models = [
            fit_model(examples, train.classes, train.reading, fast=options.fast, seed=seed)
            for seed in range(options.seeds)
        ]
        for example in test:
            features = Features(example.image, models[0].network)
            for name, look in looks.items():
                for model, each in zip(models, scores[name], strict=True):
                    mapped = see(model, features, look=look).map.classes
                    each.append(score_map(mapped, example.labels, count))
    return scores


def flights(options):
    heading("Maps of GEOMA", "Split", "Method", "Error", "Acceptable", "Other found", "False water")
    for title, splits in geoma.SPLITS.items():
        pairs = [
            (geoma.examples(geoma.frames(*parts)), geoma.examples(geoma.frames(part)))
            for parts, part in splits
        ]
        for name, seeds in _scores(pairs, options).items():
            totals = [pool_scores(scores, 3) for scores in seeds]
            dry = [
                [each for each in scores if not each.confusion[_WATER].any()] for scores in seeds
            ]
            row(
                title,
                name,
                _spread([total.error for total in totals], ".2%"),
                f"{_spread([total.acceptable for total in totals], '.0f')} of {totals[0].frames}",
                _spread([total.recall[_OTHER - 1] for total in totals], ".2f"),
                _spread([pool_scores(scores, 3).false_share(_WATER) for scores in dry], ".3%"),
            )


def dubai(options):
    def examples(tile, parts):
        images = [DATA / f"dubai/images/tile{tile}_00{part}.jpg" for part in parts]
        return read_examples(images, DATA / "dubai/masks", _DUBAI)

    heading("Maps of Dubai", "Method", "Mean IoU")
    splits = [(examples(tile, (1, 5, 9)), examples(tile, (2, 3, 4, 6, 7, 8))) for tile in (1, 2, 3)]
    for name, seeds in _scores(splits, options).items():
        row(name, _spread([pool_scores(scores, 5).mean_iou for scores in seeds], ".3f"))


def strokes(options):
    """The built-in model, and one stroke of a new class on a sandbank."""
    heading("One stroke of sand", "Frame", "Forest changed", "In the worst frame", "Water changed")
    start, frames = dossel.load_model(), list(geoma.examples(geoma.frames("flight")))
    seen = [see(start, frame.image) for frame in frames]
    for number, points in geoma.SANDBANKS.items():
        image = read_frame(geoma.GEOMA / f"flight/{number:05}.jpg")
        labels, figures = np.zeros(image.shape, np.uint8), []
        Drawn("stroke", points, 4).draw(labels, Window(0, 0, *image.shape), 4)
        for seed in range(options.seeds):
            examples, classes = [Example(image, labels)], (*BUILT_IN, "sand")
            model = fit_model(examples, classes, start.reading, fast=True, start=start, seed=seed)
            changed = np.array([see(model, s.features).map.classes != s.map.classes for s in seen])
            forest, water = (
                np.array([f.labels == k for f in frames]) for k in (_VEGETATION, _WATER)
            )
            worst = (changed & forest).mean((1, 2)).max()
            figures.append((changed[forest].mean(), worst, changed[water].mean()))
        row(str(number), *(_spread(each, ".3%") for each in np.transpose(figures)))


def drones(options):
    heading("Woods of drone photos, by the built-in model", "Method", "Mapped as vegetation")
    for name, fast in (("default", False), ("`--fast`", True))[options.fast :]:
        maps = [dossel.segment(path, fast=fast) for path in sorted(DATA.glob("formats/dji/*.JPG"))]
        woods = [each[:, : int(_WOODS * each.shape[1])] == _VEGETATION for each in maps]
        row(name, f"{np.mean([each.mean() for each in woods]):.1%}")


def main():
    parts = {part.__name__: part for part in (flights, dubai, strokes, drones)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"of {', '.join(parts)}; by default all")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--fast", action="store_true", help="leave out the second look")
    parser.add_argument("--network", default=sweep.current(), help="a sweep network's SHA-256")
    options = parser.parse_args()
    with (
        mock.patch("dossel.model.features.second_look", _look_once),
        mock.patch("dossel.teaching.training.current", return_value=options.network),
    ):
        for name in options.parts or parts:
            parts[name](options)


if __name__ == "__main__":
    main()
