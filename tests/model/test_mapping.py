import subprocess
import sys

import numpy as np
import pytest

import dossel
from dossel.imagery.image import Image
from dossel.model.mapping import ALIGN, REACH, map_image
from dossel.model.pyramid import pyramid
from dossel.model.sweep import softmax
from dossel.scoring.maps import score_map
from dossel.synthetic import draw_frame
from dossel.teaching.adaptation import adapt, lesson, pick_diverse

THINGS = ["river", "road", "track", "huts", "shadow"]


@pytest.mark.parametrize("look", [False, True])
def test_the_built_in_model_maps_a_drawn_frame(look, request):
    if look:
        request.getfixturevalue("weights")
    pixels, labels = draw_frame(5, THINGS)
    score = score_map(map_image(dossel.load_model(), Image(pixels), look=look).classes, labels, 3)
    assert score.error < 0.03
    assert score.recall.min() > 0.7


def test_coarse_to_fine_agrees_with_classifying_every_cell():
    sweep, levels = dossel.load_model().sweep, pyramid(draw_frame(6, THINGS)[0])
    rows, columns = (axis.ravel() for axis in np.indices(levels.grid, np.int32))
    every = sweep.at(levels, rows, columns).argmax(0)
    quick = sweep.probabilities(levels).argmax(0).ravel()
    assert np.mean(quick == every) > 0.999
    assert np.mean(quick[every == 2] == 2) > 0.98


def test_a_tile_with_its_margin_is_mapped_as_in_the_whole():
    model, pixels = dossel.load_model(), draw_frame(7, THINGS, (700, 900))[0]
    whole = map_image(model, Image(pixels), look=False)
    tile = map_image(model, Image(pixels[ALIGN:610, 3 * ALIGN : 801].copy()), look=False)
    inner = slice(REACH, -REACH), slice(REACH, -REACH)
    assert (tile.confidence[inner] == whole.confidence[ALIGN:610, 3 * ALIGN : 801][inner]).all()


def test_softmax_is_right_to_a_byte():
    scores = np.random.default_rng(0).normal(0, 6, (4, 500)).astype(np.float32)
    expected = 255 * np.exp(scores) / np.exp(scores).sum(0)
    assert np.abs(softmax(scores) - expected).max() < 1.5


def test_mapping_imports_no_fitting_library():
    program = (
        "import sys, numpy, dossel; dossel.segment(numpy.zeros((9, 9, 3), 'u1'), fast=True);"
        "print({'sklearn', 'onnxruntime'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "set()"


def test_diverse_frames_include_the_rare_and_no_repeats():
    descriptors = np.repeat([[0, 0], [50, 0], [0, 90]], [200, 3, 1], axis=0).astype(float)
    assert sorted(map(tuple, descriptors[pick_diverse(descriptors, 10)])) == [
        (0, 0),
        (0, 90),
        (50, 0),
    ]


@pytest.mark.usefixtures("weights")
def test_the_second_look_teaches_the_sweep_a_flight_of_another_colour():
    def tinted(seed):
        pixels, labels = draw_frame(seed, ["river"], (256, 320))
        return Image((pixels * (0.95, 0.7, 0.75) + (25, 0, 25)).clip(0, 255).astype("u1")), labels

    model, (image, labels) = dossel.load_model(), tinted(0)
    adapted = adapt(model, [lesson(model, tinted(seed)[0]) for seed in (1, 2, 3)])
    before, after = (
        score_map(map_image(each, image, look=False).classes, labels, 3).error
        for each in (model, adapted)
    )
    assert after < before / 2
