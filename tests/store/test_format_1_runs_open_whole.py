"""Runs that 0.1.0 made, each with its table and its export of the confirmed. The cards are gone."""

import csv
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

import dossel
from dossel.detection.kinds import kind_of
from dossel.errors import OutputError
from dossel.sightings.records import Verdict
from dossel.store.progress import logged_cameras
from dossel.store.run import Run
from tests.flights import table

RUNS = Path(__file__).parents[1] / "stored" / "0.1.0" / "runs"
SAME = ("latitude", "longitude", "frames", "source_file", "source_sha256", "model_sha256")
SAID = ("verdict", "verdict_note", "reviewer", "verdict_time")


@pytest.fixture(params=["photos", "mosaic", "video"])
def old(request, tmp_path):
    return shutil.copytree(RUNS / request.param, tmp_path / "run")


def entries(path):
    with path.open(encoding="utf-8", newline="") as file:
        return {row["path"]: row for row in csv.DictReader(file)}


def rows(folder, query):
    with closing(sqlite3.connect(folder / "run.sqlite")) as database:
        return database.execute(query).fetchall()


def test_the_same_sightings_are_confirmed_with_the_same_notes_and_waypoints(old, tmp_path):
    then = entries(old / "confirmed.csv")
    now = entries(dossel.export(old, tmp_path / "now.csv", confirmed=True)[0])
    assert then
    assert now.keys() == then.keys()
    for key, row in then.items():
        assert [now[key][name] for name in SAME + SAID] == [row[name] for name in SAME + SAID]
        assert all(now[key][name] == kind_of(row[name]) for name in ("kind", "verdict_kind"))


def test_every_note_and_picture_is_still_there(old):
    notes = {note for (note,) in rows(old, "SELECT note FROM verdicts")}
    pictures = {jpeg for (jpeg,) in rows(old, "SELECT jpeg FROM pictures")}
    with Run.open(old) as run:
        assert {verdict.note for verdict in run.verdicts().values()} == notes
        assert run.counts().to_review
        for sighting in (s for s in run.sightings() if s.confirmed or s.to_review):
            picture, (x, y) = run.picture(sighting), sighting.centre
            left, top, right, bottom = picture.window
            assert (picture.jpeg in pictures, left <= x <= right, top <= y <= bottom) == (True,) * 3
    assert rows(old, "PRAGMA user_version") == [(2,)]


def test_the_table_keeps_its_frames(old):
    then = table(old)
    dossel.survey([], old)
    now = table(old)
    for name, row in then.items():
        assert all(now[name][column] == row[column] for column in ("status", "latitude", "other"))


def test_the_flight_log_is_recovered_for_the_next_survey(tmp_path):
    with Run.open(shutil.copytree(RUNS / "photos", tmp_path / "run")) as run:
        assert logged_cameras(run.database)["0.png"].position == (-5.8, -61.9)


def test_a_run_that_cannot_be_written_is_read_and_left_as_it_was(old, monkeypatch):
    before = (old / "run.sqlite").read_bytes()
    monkeypatch.setattr("dossel.store.database.os.access", lambda *_: False)
    with Run.open(old) as run:
        assert run.counts().confirmed == len(entries(old / "confirmed.csv"))
        with pytest.raises(OutputError, match="read-only"):
            run.set_verdict(run.queue()[0], Verdict(True))
    assert (old / "run.sqlite").read_bytes() == before


def test_a_migration_that_is_interrupted_changes_nothing(old, monkeypatch):
    before = rows(old, "SELECT * FROM verdicts")

    def stop(database):
        raise KeyboardInterrupt

    monkeypatch.setattr("dossel.store.format_1._convert_verdicts", stop)
    with pytest.raises(KeyboardInterrupt):
        Run.open(old)
    assert (rows(old, "PRAGMA user_version"), rows(old, "SELECT * FROM verdicts")) == (
        [(1,)],
        before,
    )
