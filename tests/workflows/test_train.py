import csv

import numpy as np
import pytest
from PIL import Image
from scipy.io import arff

import dossel
from dossel.errors import InputError
from dossel.imagery.loader import read_image
from dossel.labels.masks import index_png
from dossel.model.mapping import map_image
from dossel.published.pixels.features import NAMES, Blur, paper_features
from tests.stripes import stripes, write_stripes

PAPER = ["--method", "paper", "--classifier", "bayes"]


@pytest.fixture
def folder(tmp_path):
    return write_stripes(tmp_path / "frames", [0, 1])


def accuracy(model, look=False):
    pixels, labels = stripes(9)
    classes = map_image(model, read_image(pixels, model.reading), look=look).classes
    return (classes == labels)[labels > 0].mean()


@pytest.mark.parametrize(
    "options", [["--fast"], ["--method", "paper", "--param", "trees=9"], ["--classifier", "knn"]]
)
def test_these_methods_need_no_weights(run, folder, tmp_path, offline, options):
    done = run("train", folder, "-o", tmp_path / "m", *options)
    assert done.exit_code == 0
    assert "1 vegetation, 2 water, 3 other" in done.output
    model = dossel.load_model(tmp_path / "m")
    assert not model.looks
    assert model.reading.rescale == ("paper" not in options)
    assert accuracy(model) > 0.95


def test_the_default_stops_without_weights_before_reading_anything(run, tmp_path, offline):
    done = run("train", tmp_path, "-o", tmp_path / "m")
    assert done.exit_code == 2
    assert "prepare" in done.output
    assert "--fast" in done.output


def test_the_default_fits_the_second_look_too(weights):
    pixels, labels = stripes(0)
    model = dossel.train(pixels, labels=labels)
    assert model.looks
    assert accuracy(model, look=True) > 0.9


def test_arrays_in_any_form_give_the_model_that_files_give(folder):
    images, masks = zip(stripes(0), stripes(1), strict=True)
    options = {"method": "paper", "classifier": "bayes"}
    expected = dossel.train(folder, **options).fingerprint
    assert dossel.train(images, labels=masks, **options).fingerprint == expected
    stacks = np.stack(images), np.stack(masks).astype(int)
    assert dossel.train(stacks[0], labels=stacks[1], **options).fingerprint == expected


def test_one_new_class_is_added_to_a_model_that_keeps_the_rest(run, tmp_path, offline):
    pixels, labels = stripes(0)
    first = dossel.train(pixels, tmp_path / "first", labels=labels * (labels < 3), fast=True)
    sand = (labels == 3).astype(np.uint8)
    Image.fromarray(pixels).save(tmp_path / "a.png")
    (tmp_path / "a.labels.png").write_bytes(index_png(sand, ["sand"]))
    done = run("train", tmp_path / "a.png", "--from", tmp_path / "first", "-o", tmp_path / "m")
    assert "1 vegetation, 2 water, 3 sand" in done.output
    taught = dossel.load_model(tmp_path / "m")
    assert accuracy(taught) > 0.95
    from_arrays = dossel.train(pixels, labels=sand, classes="sand", start=first)
    assert from_arrays.fingerprint == taught.fingerprint


def test_deep_arrays_share_one_scaling_that_the_model_keeps():
    pixels, labels = stripes(0)
    model = dossel.train(pixels * np.uint16(16), labels=labels, classes="a,b,c", classifier="tree")
    assert model.classes == ("a", "b", "c")
    whole, dark = (read_image(pixels[:, :end] * np.uint16(16), model.reading) for end in (72, 24))
    assert np.array_equal(dark.pixels, whole.pixels[:, :24])
    assert (map_image(model, whole, look=False).classes == labels)[labels > 0].all()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda labels: None, "one array of indexes for each"),
        (lambda labels: [labels, labels], "one array of indexes for each"),
        (lambda labels: labels.T, "shaped"),
        (lambda labels: labels * 1.0, "integers"),
        (lambda labels: labels + 1, "Name every class"),
        (lambda labels: labels.astype(int) - 1, "from -1"),
        (lambda labels: labels.clip(0, 1), "two classes"),
    ],
)
def test_labels_that_do_not_fit_their_array_are_refused(change, message):
    pixels, labels = stripes(0)
    with pytest.raises(InputError, match=message):
        dossel.train([pixels], labels=change(labels), fast=True)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--method", "weka"], "default or paper"),
        (["--classifier", "net"], "one of tree"),
        (["--fast", "--tune"], "--tune needs"),
        (["--classifier", "tree", "--blur", "median"], "--blur needs --method paper"),
        ([*PAPER, "--working-resolution", "1"], "does not go with"),
        ([*PAPER, "--from", "built-in"], "leave out --from"),
        (["--fast", "--from", "built-in", "--bands", "3"], "does not go with --from"),
        (["--fast", "--from", "none.dossel"], "no model file"),
        ([*PAPER, "--param", "k"], "k=3"),
        ([*PAPER, "--param", "k=3"], "It has: smoothing"),
        ([*PAPER, "--keep", "80"], "at most 79"),
        ([*PAPER, "--table", "t.xlsx"], ".arff or .csv"),
    ],
)
def test_a_wrong_call_names_the_cause_and_writes_nothing(run, folder, tmp_path, options, message):
    done = run("train", folder, "-o", tmp_path / "m", *options)
    assert done.exit_code == 2
    assert message in done.output
    assert not (tmp_path / "m").exists()


def test_a_model_is_replaced_only_on_request_and_an_input_never(run, folder, tmp_path):
    call = ["train", folder, *PAPER, "-o"]
    assert [run(*call, tmp_path / "m.json").exit_code for _ in range(2)] == [0, 2]
    assert run(*call, tmp_path / "m.json", "--overwrite").exit_code == 0
    for path in folder / "0.png", folder / "0.labels.png":
        before = path.read_bytes()
        assert run(*call, path, "--overwrite").exit_code == 2
        assert path.read_bytes() == before


def test_the_settings_reach_the_model(run, folder, tmp_path):
    options = ["--method", "paper", "--classifier", "knn", "--param", "K=3", "--keep", "5"]
    options += ["--blur", "median", "--blur-size", "3", "--pixels", "200"]
    run("train", folder, "-o", tmp_path / "m", *options, "--importances", tmp_path / "i.csv")
    stored = dossel.load_model(tmp_path / "m").base
    assert (stored.params, stored.features.blur) == ({"k": 3, "normalise": 1}, Blur("median", 3))
    assert stored.classifier.samples.shape == (pytest.approx(200, rel=0.2), 5)
    rows = list(csv.DictReader((tmp_path / "i.csv").read_text().splitlines()))
    assert {row["feature"] for row in rows[:5]} == {NAMES[i] for i in stored.kept}


def test_the_training_table_reads_back_as_arff_and_csv(tmp_path):
    pixels, labels = stripes(0, shape=(6, 30))
    expected = paper_features(Blur().apply(pixels))[:, labels > 0].T / 3
    options = {"labels": labels, "method": "paper", "classifier": "bayes"}
    dossel.train(pixels, table=tmp_path / "t.arff", classes=["bare soil", "b", "c"], **options)
    rows, about = arff.loadarff(tmp_path / "t.arff")
    assert about.names() == [*NAMES, "class"]
    assert np.allclose(rows[list(NAMES)].tolist(), expected)
    assert rows["class"][0] == b"bare soil"

    dossel.train(pixels, table=tmp_path / "t.csv", classes=["@a, b", "b", "c"], **options)
    header, *rows = csv.reader((tmp_path / "t.csv").read_text().splitlines())
    assert header == [*NAMES, "class"]
    assert np.allclose(np.array(rows)[:, :-1].astype(float), expected)
    assert rows[0][-1] == "'@a, b"


def test_a_class_with_no_pixels_keeps_its_index(folder):
    for seed in 0, 1:
        labels = stripes(seed)[1]
        (folder / f"{seed}.labels.png").write_bytes(index_png(labels * (labels != 2), "abc"))
    model = dossel.train(folder, classes="a,b,c", method="paper", classifier="tree")
    assert set(model.base.apply(read_image(stripes(9)[0])).classes.ravel()) == {1, 3}


def test_a_paper_model_runs_pure_through_segment_and_survey(run, folder, tmp_path, offline):
    model = dossel.train(folder, tmp_path / "m", method="paper", classifier="bayes")
    given = [folder, "--model", tmp_path / "m", "-o"]
    assert run("segment", *given, tmp_path / "maps", "--palette", "paper").exit_code == 0
    with Image.open(tmp_path / "maps/0.png") as picture:
        assert np.array_equal(picture, model.base.apply(read_image(folder / "0.png")).classes)
        assert np.array(picture.convert("L"))[16, [12, 36, 60]].tolist() == [128, 0, 255]
    assert run("survey", *given, tmp_path / "run").exit_code == 0
    rows = list(csv.DictReader((tmp_path / "run/frames.csv").read_text().splitlines()))
    assert [float(row["water"]) for row in rows] == pytest.approx([1 / 3] * 2, abs=0.15)


def corrections(folder, shown):
    """Strokes as the workbench keeps them: every class is named, whether painted or not."""
    pixels, labels = stripes(0)
    Image.fromarray(pixels).save(folder / "a.png")
    strokes = labels * np.isin(labels, shown)
    (folder / "a.labels.png").write_bytes(index_png(strokes, ("vegetation", "water", "other")))
    return folder


@pytest.mark.parametrize("shown", [1, 3])
def test_strokes_of_one_class_make_no_model_that_sees_only_that(run, tmp_path, shown):
    done = run("train", corrections(tmp_path, [shown]), "-o", tmp_path / "m", "--fast")
    assert (done.exit_code, (tmp_path / "m").exists()) == (2, False)
    assert "--from built-in" in done.output


def test_a_class_that_no_stroke_shows_is_warned_of(run, tmp_path):
    done = run("train", corrections(tmp_path, [1, 3]), "-o", tmp_path / "m", "--fast")
    assert done.exit_code == 0
    assert "No pixel is labelled water" in done.output
