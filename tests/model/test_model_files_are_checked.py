import json
import pickle
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from safetensors import safe_open
from safetensors.numpy import save_file

import dossel
from dossel.errors import InputError, LimitError
from dossel.model.file import BUILT_IN_FILE, MAX_BYTES, save_model
from dossel.model.model import Judged, model_bytes
from dossel.networks import shipped, sweep, weights
from tests.stripes import stripes

PIXELS = np.random.default_rng(0).integers(0, 256, (24, 32, 3), np.uint8)
FORMAT_1 = Path(__file__).parents[1] / "stored/0.1.0/model.dossel"
fuzz = settings(max_examples=120, suppress_health_check=[HealthCheck.function_scoped_fixture])


@pytest.fixture(scope="module")
def fullest(tmp_path_factory):
    """The file of a model with every part: trees and their head, a correction, and verdicts."""
    pixels, labels = stripes(0)
    old = dossel.load_model(FORMAT_1)
    model = dossel.train(pixels, labels=labels // 3, classes="sand", start=old, fast=True)
    judged = Judged(
        np.eye(2, 64, dtype="f2"),
        np.array([True, False]),
        ("road", "sand"),
        ("road",) * 2,
        np.ones(2, "f4"),
    )
    path = tmp_path_factory.mktemp("models") / "fullest.dossel"
    save_model(replace(model, head=old.head, second=old.second, judged=judged), path)
    return path


@pytest.fixture
def stored(fullest):
    with safe_open(fullest, "numpy") as file:
        return json.loads(file.metadata()["dossel"]), file.get_tensors()


@pytest.fixture
def altered(tmp_path, stored):
    def write(changed=None, **keys):
        path = tmp_path / "altered.dossel"
        save_file(stored[1] | (changed or {}), path, {"dossel": json.dumps(stored[0] | keys)})
        return path

    return write


def refused_or_sound(path):
    with suppress(InputError):
        model = dossel.load_model(path)
        mapped = dossel.segment(PIXELS, model=model, fast=True)
        assert 1 <= mapped.min() <= mapped.max() <= len(model.classes)


def test_the_built_in_model_is_small_and_trained_on_todays_network():
    assert BUILT_IN_FILE.stat().st_size < 2_000_000
    assert dossel.load_model().network == sweep.current()


def test_a_model_saves_as_it_was_read(fullest):
    model = dossel.load_model(fullest)
    assert model_bytes(model) == fullest.read_bytes()
    assert (model.judged.kinds, model.judged.confirmed.tolist()) == (
        ("road", "sand"),
        [True, False],
    )


def test_a_model_keeps_its_network_when_a_release_brings_another(fullest, stored, monkeypatch):
    before = dossel.segment(PIXELS, model=fullest, fast=True)
    assert stored[0]["networks"] == {"sweep": sweep.current(), "second_look": weights.SHA256}
    later = shipped.manifest()._replace(sweep="0" * 64)
    monkeypatch.setattr(shipped, "manifest", lambda: later)
    assert np.array_equal(dossel.segment(PIXELS, model=fullest, fast=True), before)


@pytest.mark.parametrize("name", ["sweep", "second_look"])
def test_an_unknown_network_asks_for_an_upgrade(altered, stored, name):
    with pytest.raises(InputError, match="network that this release lacks"):
        dossel.load_model(altered(networks=stored[0]["networks"] | {name: "0" * 64}))


def test_a_newer_format_asks_for_an_upgrade(altered):
    with pytest.raises(InputError, match="newer release"):
        dossel.load_model(altered(format=99))


@pytest.mark.parametrize("column", [0, 1, 2])
@pytest.mark.parametrize("value", [-1, 256, 2**31 - 1])
def test_a_split_out_of_bounds_is_refused(altered, stored, column, value):
    splits = stored[1]["trees/splits"].copy()
    splits[3, 2, column] = value
    with pytest.raises(InputError, match="trees do not fit"):
        dossel.load_model(altered({"trees/splits": splits}))


def test_a_pickle_is_refused_unread(tmp_path):
    class Trap:
        def __reduce__(self):
            return open, (str(tmp_path / "sprung"), "w")

    (tmp_path / "model").write_bytes(pickle.dumps(Trap()))
    with pytest.raises(InputError, match="not a Dossel model"):
        dossel.load_model(tmp_path / "model")
    assert not (tmp_path / "sprung").exists()


def test_a_huge_file_is_refused_unread(tmp_path):
    with (tmp_path / "model").open("wb") as file:
        file.truncate(MAX_BYTES + 1)
    with pytest.raises(LimitError):
        dossel.load_model(tmp_path / "model")


@fuzz
@given(
    st.data(),
    st.sampled_from([np.ravel, np.transpose, lambda a: a[:0], lambda a: a[..., 1:], np.array]),
    st.sampled_from([np.uint8, np.int32, np.int64, np.float32, np.float64, np.bool_]),
    st.sampled_from([0, -1, 3, 255, 2**40, np.nan, np.inf]),
)
def test_any_array_is_refused_or_sound(altered, stored, data, reshape, kind, value):
    name = data.draw(st.sampled_from(sorted(stored[1])))
    array = reshape(stored[1][name]).astype(float, order="C")
    array.ravel()[:1] = value
    with np.errstate(all="ignore"):
        array = array.astype(kind)
    refused_or_sound(altered({name: array}))


anything = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=4),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=2), inner),
    max_leaves=4,
)


@fuzz
@given(st.data(), anything)
def test_any_setting_is_refused_or_sound(altered, stored, data, value):
    key = data.draw(st.sampled_from([*stored[0], "pixelwise"]))
    if isinstance(inner := stored[0].get(key), dict) and data.draw(st.booleans()):
        value = inner | {data.draw(st.sampled_from(sorted(inner))): value}
    refused_or_sound(altered(**{key: value}))


@fuzz
@given(st.integers(0, 1200), st.binary(max_size=8), st.booleans())
def test_any_damage_to_the_header_is_refused_or_sound(tmp_path, at, junk, cut):
    whole = BUILT_IN_FILE.read_bytes()
    (tmp_path / "model").write_bytes(whole[:at] + junk + (b"" if cut else whole[at + len(junk) :]))
    refused_or_sound(tmp_path / "model")
