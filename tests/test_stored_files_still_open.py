"""What each release wrote, as `scripts/store_formats.py` stored it, must open in all later ones."""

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
from dossel.teaching.pairing import read_examples
from tests.flights import table

RELEASES = sorted(Path(__file__).with_name("stored").iterdir())
PHOTO, LABELS = "card/DJI_0012.JPG", "card/DJI_0012.labels.png"


@pytest.fixture(params=RELEASES, ids=lambda folder: folder.name)
def stored(request, tmp_path):
    return shutil.copytree(request.param, tmp_path / "stored")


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


def test_the_run_still_gives_its_table_report_and_verdict_with_the_card_gone(stored):
    run, then = stored / "run", table(stored / "run")
    shutil.rmtree(stored / "card")
    done = dossel.survey([], run)
    for name, row in table(run).items():
        assert all(row[column] == then[name][column] for column in ("status", "latitude", "water"))
    assert (done.counts.examined, done.counts.failed, done.counts.confirmed) == (1, 1, 1)
    assert "data:image/jpeg" in done.report.read_text("utf-8")
    [roof] = json.loads((run / "findings.geojson").read_text("utf-8"))["features"]
    assert roof["properties"]["verdict_note"] == "Telhados à beira do rio"
    assert roof["geometry"]["coordinates"] == pytest.approx((-61.9284, -5.8200), abs=5e-4)
    with dossel.Run.open(run) as opened:
        assert opened.model().classes == opened.classes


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
