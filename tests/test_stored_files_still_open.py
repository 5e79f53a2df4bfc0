"""What each release wrote, as `scripts/store_formats.py` stored it, must open in all later ones."""

import csv
import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from safetensors import safe_open
from safetensors.numpy import save_file

import dossel
from dossel.labels.masks import index_png, read_index_png
from dossel.model.file import FORMAT, save_model
from dossel.store.database import VERSION
from dossel.teaching.pairing import read_examples
from tests.flights import table

RELEASES = sorted(Path(__file__).with_name("stored").iterdir())
PHOTO, LABELS = "card/DJI_0012.JPG", "card/DJI_0012.labels.png"


@pytest.fixture(params=RELEASES, ids=lambda folder: folder.name)
def stored(request, tmp_path):
    return shutil.copytree(request.param, tmp_path / "stored")


def test_todays_formats_are_among_them():
    formats = set()
    for release in RELEASES:
        with safe_open(release / "model.dossel", "numpy") as model:
            header = json.loads(model.metadata()["dossel"])
        user_version = int.from_bytes((release / "run/run.sqlite").read_bytes()[60:64])
        formats.add((header["format"], user_version))
    assert (FORMAT, VERSION) in formats, "Run scripts/store_formats.py."


def test_the_labels_still_belong_to_their_photo(stored):
    examples = read_examples(stored / PHOTO)
    assert examples.classes == ("vegetation", "water", "other")
    assert np.unique(examples[0].labels).tolist() == [1, 2, 3]


@pytest.mark.parametrize("fast", [True, False])
def test_the_model_still_maps_what_it_was_taught(stored, fast, request):
    if not fast:
        request.getfixturevalue("weights")
    truth = read_index_png(stored / LABELS).indexes
    mapped = dossel.segment(stored / PHOTO, model=stored / "model.dossel", fast=fast)
    assert min((mapped[truth == index] == index).mean() for index in (1, 2, 3)) > 0.8


@pytest.mark.parametrize("mode", ["fast", "default"])
def test_its_maps_are_the_same_even_once_saved_in_todays_format(stored, mode, request):
    if mode == "default":
        request.getfixturevalue("weights")
    save_model(dossel.load_model(stored / "model.dossel"), stored / "again.dossel")
    for model in ("model.dossel", "again.dossel"):
        mapped = dossel.segment(stored / PHOTO, model=stored / model, fast=mode == "fast")
        # The second look's 8-bit arithmetic differs a little between processors.
        same = mapped == read_index_png(stored / f"map-{mode}.png").indexes
        assert same.mean() > (0.9999 if mode == "fast" else 0.998)


def test_the_run_still_gives_its_table_report_and_verdict_with_the_card_gone(stored):
    run, then = stored / "run", table(stored / "run")
    shutil.rmtree(stored / "card")
    done = dossel.survey([], run)
    for name, row in table(run).items():
        assert all(row[column] == then[name][column] for column in ("status", "latitude", "water"))
    assert (done.counts.examined, done.counts.failed, done.counts.confirmed) == (1, 1, 1)
    assert "data:image/jpeg" in done.report.read_text("utf-8")
    roof, *others = json.loads((run / "findings.geojson").read_text("utf-8"))["features"]
    assert len(others) == done.counts.to_review
    assert roof["properties"]["verdict_note"] == "Telhados à beira do rio"
    assert roof["geometry"]["coordinates"] == pytest.approx((-61.9284, -5.8200), abs=5e-4)
    with dossel.Run.open(run) as opened:
        assert opened.model().classes == opened.classes


def entries(path):
    columns = ("path", "kind", "count", "change", "area_name", "verdict", "verdict_note")
    with path.open(encoding="utf-8-sig", newline="") as file:
        return sorted([row[column] for column in columns] for row in csv.DictReader(file))


@pytest.mark.parametrize("stored", RELEASES[1:], ids=lambda folder: folder.name, indirect=True)
def test_sightings_keep_their_changes_and_areas_and_models_their_verdicts(stored):
    """Format 1 had none of these."""
    [exported] = dossel.export(stored / "run", stored / "again.csv")
    assert entries(exported) == entries(stored / "sightings.csv")
    with dossel.Run.open(stored / "run") as run:
        [judged] = run.judged()
        assert (judged.change, judged.area_name) == ("known", "Várzea")
        assert run.before(judged).startswith(b"\xff\xd8")
    assert dossel.load_model(stored / "model.dossel").judged.kinds == ("building",)


def test_files_from_a_newer_release_say_so(run, stored):
    with safe_open(stored / "model.dossel", "numpy") as model:
        settings = json.loads(model.metadata()["dossel"]) | {"format": 99}
    save_file({}, stored / "newer.dossel", {"dossel": json.dumps(settings)})
    with closing(sqlite3.connect(stored / "run/run.sqlite")) as database:
        database.execute("PRAGMA user_version = 99")
    mask, stamp = read_index_png(stored / LABELS), {"DOSSEL_PAINTED": '{"format": 99}'}
    (stored / LABELS).write_bytes(index_png(mask.indexes, mask.names, text=stamp))
    for command in (
        ("segment", stored / PHOTO, "--fast", "--model", stored / "newer.dossel"),
        ("export", stored / "run"),
        ("train", stored / PHOTO, "--fast"),
    ):
        result = run(*command, "-o", stored / "out.csv")
        assert (result.exit_code, "newer" in result.stderr.replace("newer.", "")) == (2, True)
        assert not (stored / "out.csv").exists()
