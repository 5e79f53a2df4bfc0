import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import dossel
from dossel.imagery.image import Image
from dossel.model.blocks import softmax
from dossel.model.mapping import ALIGN, REACH, map_image, see
from dossel.scoring.maps import score_map
from dossel.synthetic import draw_frame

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
    model = dossel.load_model()
    seen, layer = see(model, Image(draw_frame(6, THINGS)[0])), model.fast.layers[0]
    rows, columns = (axis.ravel() for axis in np.indices(seen.features.grid, np.int32))
    table = np.hstack(seen.features.table(rows, columns, look=False))
    hidden = np.maximum(table @ layer.inner[:-1] + layer.inner[-1], 0)
    every = (hidden @ layer.outer[:-1] + layer.outer[-1]).argmax(1)
    quick = seen.probabilities.argmax(0).ravel()
    assert np.mean(quick == every) > 0.998
    assert np.mean(quick[every == 2] == 2) > 0.95


@given(st.integers(1, 40), st.integers(1, 40), st.booleans())
def test_any_small_image_gets_a_class_wherever_it_has_data(height, width, holed):
    random = np.random.default_rng(height * width)
    valid = random.random((height, width)) < (0.6 if holed else 1)
    image = Image(random.integers(0, 256, (height, width, 3), np.uint8), valid if holed else None)
    assert np.array_equal(map_image(dossel.load_model(), image, look=False).classes > 0, valid)


@pytest.mark.parametrize(("level", "noise"), [(0, 0), (3, 0), (5, 2)])
def test_a_black_frame_is_not_water(level, noise):
    pixels = np.random.default_rng(0).normal(level, noise, (480, 640, 3)).clip(0).astype(np.uint8)
    assert (dossel.segment(pixels, fast=True) == 2).mean() < 0.001


def test_a_tile_with_its_margin_is_mapped_as_in_the_whole():
    model, pixels = dossel.load_model(), draw_frame(7, THINGS, (700, 900))[0]
    whole = map_image(model, Image(pixels), look=False)
    tile = map_image(model, Image(pixels[ALIGN:610, 3 * ALIGN : 801].copy()), look=False)
    inner = slice(REACH, -REACH), slice(REACH, -REACH)
    assert (tile.classes[inner] == whole.classes[ALIGN:610, 3 * ALIGN : 801][inner]).all()
    assert (tile.confidence[inner] == whole.confidence[ALIGN:610, 3 * ALIGN : 801][inner]).all()


def test_softmax_is_right_to_a_byte():
    scores = np.random.default_rng(0).normal(0, 6, (4, 500)).astype(np.float32)
    expected = 255 * np.exp(scores) / np.exp(scores).sum(0)
    assert np.abs(softmax(scores) - expected).max() < 1.5


def test_mapping_imports_no_fitting_library():
    program = (
        "import sys, numpy, dossel; dossel.segment(numpy.zeros((9, 9, 3), 'u1'), fast=True);"
        "print({'sklearn', 'scipy.optimize'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "set()"
