import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import dossel
from dossel.imagery.image import Image
from dossel.model.mapping import see
from dossel.synthetic import draw_frame
from dossel.teaching.sampling import draw
from tests.stripes import stripes


@given(st.lists(st.floats(0, 10), min_size=1, max_size=20).filter(lambda odds: sum(odds) > 0.1))
def test_each_cell_is_drawn_as_often_as_its_odds_say(odds):
    counts = np.bincount(draw(np.array(odds), 100, np.random.default_rng(0)), minlength=len(odds))
    assert counts == pytest.approx(100 * np.divide(odds, sum(odds)), abs=1.001)


def test_the_same_labels_give_the_same_model():
    pixels, labels = stripes(0)
    first, second = (dossel.train(pixels, labels=labels, fast=True) for _ in range(2))
    assert first.fingerprint == second.fingerprint


def test_strokes_that_agree_with_the_model_change_nothing():
    pixels = draw_frame(2, ["river"], (240, 320))[0]
    mapped = see(dossel.load_model(), Image(pixels)).map
    sure = mapped.classes * (mapped.confidence > 250)
    taught = dossel.train(pixels, labels=sure, start="built-in", fast=True)
    assert (dossel.segment(pixels, model=taught, fast=True) == mapped.classes).mean() > 0.999


def test_a_stroke_one_pixel_wide_teaches_a_thin_thing_and_overrules_only_that():
    pixels, stroke = draw_frame(0, shape=(240, 320))[0], np.zeros((240, 320), np.uint8)
    pixels[[61, 62, 63, 181, 182, 183]], stroke[62, 40:200] = (60, 90, 230), 1
    taught = dossel.train(pixels, labels=stroke, classes="pipe", start="built-in", fast=True)
    seen = see(taught, Image(pixels))
    assert (seen.map.classes[182] == 4).mean() > 0.9
    assert not (seen.map.classes[80:170] == 4).any()
    assert np.median(seen.overruled[91]) > 128 > seen.overruled[40:85].max()


def test_a_fourth_band_alone_can_tell_two_classes_apart():
    def scene(seed):
        labels = np.ones((96, 128), np.uint8)
        labels[:, 64:] = 2
        return np.dstack([draw_frame(seed, shape=labels.shape)[0], labels * np.uint8(90)]), labels

    (pixels, labels), other = scene(0), scene(1)[0][:, ::-1]
    model = dossel.train(pixels, labels=labels, classes="dry,green", bands=4, fast=True)
    assert (dossel.segment(other, model=model, fast=True) == labels[:, ::-1]).mean() > 0.97


def test_a_fit_can_be_stopped_while_it_runs():
    def stop(stage, done, total):
        if stage == "Fitting" and done:
            raise KeyboardInterrupt

    pixels, labels = stripes(0)
    with pytest.raises(KeyboardInterrupt):
        dossel.train(pixels, labels=labels, fast=True, progress=stop)
