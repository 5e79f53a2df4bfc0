"""What every classifier must do, with either feature set."""

import pickle
import subprocess
import sys
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dossel.errors import InputError, LimitError
from dossel.imagery.image import Image, Reading
from dossel.labels.example import Example
from dossel.model.file import load_model, model_bytes, save_model
from dossel.model.model import Model
from dossel.published.classifiers.catalogue import CLASSIFIERS
from dossel.published.classifiers.contract import classify
from dossel.published.pixels import feature_sets as paper_sets
from dossel.published.pixels.feature_sets import FeatureSet
from dossel.published.pixels.pixelwise import Pixelwise
from dossel.published.pixels.training import ClassifierSpec, fit_pixelwise, sample_pixels
from tests.stripes import stripes

every_classifier = pytest.mark.parametrize("name", CLASSIFIERS)
either_set = pytest.mark.parametrize("kind", ["paper", "pyramid"])


def example(seed, **options):
    pixels, labels = stripes(seed, **options)
    return Example(Image(pixels), labels)


@cache
def sample(kind):
    return sample_pixels([example(0), example(1)], FeatureSet(kind), 600)


def fit(name, table, **options):
    return fit_pixelwise(
        table, ClassifierSpec(name, {"trees": 20} if name == "forest" else {}, **options), 1
    )


@cache
def model(name, kind):
    return Model(("a", "b", "c"), Reading(), fit(name, sample(kind)))


def same_map(one, other):
    return np.array_equal((one.classes, one.confidence), (other.classes, other.confidence))


@every_classifier
@either_set
class TestContract:
    def test_it_maps_an_unseen_image(self, name, kind):
        unseen = example(2)
        mapped = model(name, kind).base.apply(unseen.image)
        assert (mapped.classes == unseen.labels)[unseen.labels > 0].mean() > 0.95
        assert mapped.confidence.min() >= 255 // 3
        assert np.median(mapped.confidence) > 255 * 2 / 3

    def test_fitting_again_gives_the_same_file(self, name, kind):
        first = model(name, kind)
        assert model_bytes(replace(first, base=fit(name, sample(kind)))) == model_bytes(first)

    def test_it_survives_a_file_and_a_trip_to_a_worker(self, name, kind, tmp_path):
        first, image = model(name, kind), example(2).image
        save_model(first, tmp_path / "model")
        for copy in load_model(tmp_path / "model"), pickle.loads(pickle.dumps(first)):
            assert same_map(copy.base.apply(image), first.base.apply(image))

    def test_the_order_of_pixels_does_not_matter(self, name, kind):
        classifier = model(name, kind).base.classifier
        table = np.random.default_rng(0).permuted(np.tile(sample(kind).table, 4), axis=1)
        order = np.random.default_rng(1).permutation(table.shape[1])
        shuffled = classify(classifier, table[:, order], 3)[0]
        assert np.array_equal(shuffled, classify(classifier, table, 3)[0][order])

    def test_tiles_and_no_data_leave_no_trace(self, name, kind, monkeypatch):
        pixels = example(2, shape=(71, 99)).image.pixels
        image = Image(pixels, np.add(*np.indices((71, 99))) > 30)
        whole = model(name, kind).base.apply(image)
        monkeypatch.setattr(paper_sets, "TILE", 64)
        assert np.array_equal(model(name, kind).base.apply(image).classes, whole.classes)
        assert np.array_equal(whole.classes > 0, image.valid)

    def test_it_maps_a_single_pixel(self, name, kind):
        assert model(name, kind).base.apply(Image(np.zeros((1, 1, 3), "u1"))).classes[0, 0] > 0

    def test_it_learns_from_two_identical_pixels(self, name, kind):
        flat = Example(Image(np.zeros((1, 2, 3), "u1")), np.array([[1, 3]], "u1"))
        fitted = fit(name, sample_pixels([flat], FeatureSet(kind)))
        restored = Pixelwise.restore(*fitted.state(), 3, 3)
        assert set(restored.apply(example(2).image).classes.ravel()) <= {1, 3}


@every_classifier
def test_tuning_and_keeping_the_best_features_still_maps_well(name):
    fitted, unseen = fit(name, sample("paper"), tune=True, keep=6), example(2)
    assert sorted(sample("paper").importances.argsort()[-6:]) == fitted.kept.tolist()
    assert (fitted.apply(unseen.image).classes == unseen.labels)[unseen.labels > 0].mean() > 0.95


def test_applying_a_model_does_not_import_scikit_learn(tmp_path):
    for name in CLASSIFIERS:
        save_model(model(name, "paper"), tmp_path / name)
    code = (
        "import sys, numpy, dossel; from dossel.imagery.image import Image\n"
        "for path in sys.argv[1:]:\n"
        "    dossel.load_model(path).base.apply(Image(numpy.zeros((4, 4, 3), 'u1')))\n"
        "sys.exit('sklearn' in sys.modules)"
    )
    assert subprocess.call([sys.executable, "-c", code, *tmp_path.iterdir()]) == 0


EXTREMES = [0, 1, -1, 2, 79, 255, 766, 2**31 - 1, -(2**31), 1e30, 1e-30, np.nan, np.inf]
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.sampled_from(["knn", "", "size"]),
    lambda inner: st.lists(inner) | st.dictionaries(st.sampled_from(["k", "size", "kind"]), inner),
    max_leaves=3,
)


@every_classifier
@settings(max_examples=120)
@given(data=st.data())
def test_a_damaged_model_is_refused_or_harmless(name, data):
    stored, arrays = model(name, "paper").base.state()
    key = data.draw(st.sampled_from(sorted(arrays)))
    array = arrays[key].copy()
    with np.errstate(all="ignore"):
        match data.draw(st.sampled_from(["value", "value", "all", "shape", "type", "setting"])):
            case "value":
                value = data.draw(st.sampled_from(EXTREMES) | st.integers(-50, 50))
                array.flat[data.draw(st.integers(0, array.size - 1))] = np.float64(value).astype(
                    array.dtype
                )
            case "all":
                array[:] = np.float64(data.draw(st.sampled_from(EXTREMES))).astype(array.dtype)
            case "shape":
                array = array[data.draw(st.sampled_from(np.s_[:0, 1:, ::-1, None, 0]))]
            case "type":
                array = array.astype(data.draw(st.sampled_from(["u1", "i2", "i8", "f2", "?"])))
            case "setting":
                stored[data.draw(st.sampled_from(sorted(stored)))] = data.draw(JSON)
    try:
        restored = Pixelwise.restore(stored, arrays | {key: np.asarray(array)}, 3, 3)
    except InputError:
        return
    assert set(restored.apply(example(2, shape=(8, 24)).image).classes.ravel()) <= {1, 2, 3}


def test_a_small_set_of_labels_is_used_whole():
    taken = sample_pixels([example(0)], FeatureSet())
    assert np.array_equal(np.bincount(taken.labels)[1:], np.bincount(example(0).labels.ravel())[1:])


def test_a_sample_goes_by_the_root_of_each_classs_size_and_favours_no_frame():
    labels = np.ones((100, 100), np.uint8)
    labels[:10], labels[0, 0] = 2, 3
    taken = sample_pixels(
        [Example(Image(np.zeros((100, 100, 3), "u1")), labels)] * 4, FeatureSet(), 4000
    )
    assert np.bincount(taken.labels)[1:] == pytest.approx([3000, 1000, 4], rel=0.08)
    assert np.bincount(taken.frames) == pytest.approx([1000] * 4, rel=0.1)


def test_folds_hold_out_frames_where_they_can_and_else_patches():
    assert np.array_equal(sample("paper").groups(), sample("paper").frames)
    alone = sample_pixels([example(0)], FeatureSet())
    assert np.unique(alone.groups()).tolist() == [1, 2, 3]


def test_one_class_or_too_many_pixels_is_refused():
    plain = example(0)
    with pytest.raises(InputError, match="two classes"):
        sample_pixels([replace(plain, labels=plain.labels.clip(0, 1))], FeatureSet())
    with pytest.raises(LimitError, match="1,000,000"):
        sample_pixels([plain], FeatureSet(), 10**6 + 1)
