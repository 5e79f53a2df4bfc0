import csv
import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from scipy.io import savemat

import dossel
from dossel.errors import InputError
from dossel.labels.berkeley import read_observers
from dossel.labels.drawn_strokes import agreed_object, draw_strokes
from dossel.published.metrics import trials
from tests.striped_disc import striped_disc

PIXELS, DISC, STROKES = striped_disc()
HALVES = 1 + DISC * (1 + (np.arange(120) > 60))


def save_truth(path, *partitions):
    cells = np.empty((1, len(partitions)), object)
    cells[0] = [{"Segmentation": one.astype(np.uint16)} for one in partitions]
    savemat(path, {"groundTruth": cells})


@pytest.fixture
def folder(tmp_path):
    """Two images: observers agree on `val/same`, and not on `val/a&b`, which has strokes."""
    for part in ("images", "groundTruth", "strokes"):
        (tmp_path / part / "val").mkdir(parents=True)
    for name, second in (("same", DISC + 1), ("a&b", HALVES)):
        Image.fromarray(PIXELS).save(tmp_path / f"images/val/{name}.png")
        save_truth(tmp_path / f"groundTruth/val/{name}.mat", DISC + 1, second)
    Image.fromarray(STROKES).save(tmp_path / "strokes/val/a&b.png")
    return tmp_path


def rows(path):
    return list(csv.DictReader(path.read_text().splitlines()))


def test_every_cut_is_scored_against_every_observer(run, folder):
    assert run("compare-regions", folder, "-o", folder / "out", "--orders", "1,2").exit_code == 0
    assert len(rows(folder / "out/indexes.csv")) == 2 * 8 * 22 * 2
    best = {(r["image"], r["metric"]): r for r in rows(folder / "out/cuts.csv") if r["best"] == "1"}
    assert best["val/same", "learnt"]["regions"] == "2"
    assert float(best["val/same", "learnt"]["mean"]) < 0.02
    assert best["val/same", "rgb"]["strokes"] == "generated from observer 1"
    assert best["val/a&b", "rgb"]["strokes"] == "given"
    page = (folder / "out/report.html").read_text(encoding="utf-8")
    assert "On 1 of the 2 images" in page
    assert "<h3>val/a&amp;b</h3>" in page
    assert run("compare-regions", folder, "-o", folder / "out").exit_code == 2


@pytest.mark.parametrize(
    ("options", "names"),
    [
        ({"agreed": 1}, ["val/same"]),
        ({"images": "val/a&b"}, ["val/a&b"]),
        ({"agreed": 1, "images": ["val/a&b"]}, ["val/a&b", "val/same"]),
    ],
)
def test_images_are_chosen_by_agreement_and_by_name(folder, options, names):
    comparison = dossel.compare_regions(folder, folder / "out", metrics="rgb", **options)
    assert [image.name for image in comparison.images] == names


def test_merging_is_exact_unless_asked_otherwise_or_the_image_is_too_large(
    run, folder, monkeypatch
):
    def compared(*words):
        run("compare-regions", folder, "-o", folder, "--metrics", "rgb", "--overwrite", *words)
        return rows(folder / "indexes.csv"), "in bulk" in (folder / "report.html").read_text(
            "utf-8"
        )

    monkeypatch.setattr(trials, "EXACT_REGIONS", 300)
    exact, bulk = compared("--exact"), compared("--no-exact")
    assert (exact[1], bulk[1]) == (False, True)
    assert compared() == exact
    assert exact[0] != bulk[0]
    monkeypatch.setattr(trials, "MAX_EXACT_REGIONS", 1000)
    assert compared() == bulk


def test_one_image_or_one_observer_is_given_no_spread(folder):
    def page(**options):
        dossel.compare_regions(folder, folder, metrics="rgb,hsv", overwrite=True, **options)
        return (folder / "report.html").read_text("utf-8").partition("<script")[0]

    assert "±" in page()
    save_truth(folder / "groundTruth/val/same.mat", HALVES)
    assert not re.search(r"±|standard error|deviation \d|\bnan[ <]", page(images="val/same"))
    assert {row["deviation"] for row in rows(folder / "cuts.csv")} == {""}


def test_a_ground_truth_of_another_size_fails_alone(run, folder):
    save_truth(folder / "groundTruth/val/same.mat", HALVES.T)
    assert run("compare-regions", folder, "-o", folder / "out", "--metrics", "rgb").exit_code == 1
    assert "<b>val/same</b> was not scored" in (folder / "out/report.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"images": "7"}, "named 7"),
        ({"orders": "2,x"}, "order must"),
        ({"metrics": ""}, "at least"),
    ],
)
def test_a_wrong_option_is_named(folder, options, message):
    with pytest.raises(InputError, match=message):
        dossel.compare_regions(folder, folder / "out", **options)


@given(st.integers(0, 400))
def test_a_cut_off_ground_truth_is_named(tmp_path_factory, length):
    path = tmp_path_factory.mktemp("truth") / "a.mat"
    save_truth(path, HALVES)
    path.write_bytes(path.read_bytes()[:length])
    with pytest.raises(InputError, match="not a Berkeley ground truth"):
        read_observers(path)


@given(st.integers(0, 999))
def test_generated_strokes_keep_to_their_sides_of_the_whole_object(seed):
    _, thing = agreed_object([HALVES])
    strokes = draw_strokes(thing, seed)
    np.testing.assert_array_equal(thing, DISC)
    assert set(strokes[thing]) == {0, 1}
    assert set(strokes[~thing]) == {0, 2}
