"""The command as a user runs it, with the built-in model."""

import hashlib
import json
import os
import shutil

import cv2
import numpy as np
import pytest

import dossel
from dossel.errors import InputError
from dossel.geo.coordinates import distance_m
from dossel.store.run import Run
from dossel.synthetic import draw_flight, draw_frame
from tests.flights import groups, save, table


@pytest.fixture(scope="module")
def drawn(tmp_path_factory):
    """Four geotagged photos, of which the second shows a farm."""
    return draw_flight(tmp_path_factory.mktemp("flight"), frames=4)


@pytest.fixture
def card(drawn, tmp_path):
    return shutil.copytree(drawn[0].path.parent, tmp_path / "card")


def test_a_run_folder_holds_the_ranked_table_the_report_and_the_findings(run, card, drawn):
    out = card.parent / "run"
    result = run("survey", card, "-o", out, "--fast")
    assert result.exit_code == 0
    assert "Examined 4 of 4 frames" in result.stdout
    names = {"report.html", "frames.csv", "findings.geojson", "findings.gpx", "run.sqlite"}
    assert {path.name for path in out.iterdir()} == names
    rows = table(out)
    best = rows["DJI_0002.JPG"]
    header = "rank path status score latitude longitude vegetation water other note"
    assert list(best) == header.split()
    assert [row["rank"] for row in rows.values()] == ["1", "2", "3", "4"]
    scores = [float(row["score"]) for row in rows.values()]
    assert scores == sorted(scores, reverse=True)
    assert float(best["score"]) > 0.5 > float(rows["DJI_0001.JPG"]["score"])
    shares = [float(best[name]) for name in ("vegetation", "water", "other")]
    assert sum(shares) == pytest.approx(1, abs=1e-5)
    camera = float(best["latitude"]), float(best["longitude"])
    assert distance_m(camera, (drawn[1].latitude, drawn[1].longitude)) < 0.5
    features = json.loads((out / "findings.geojson").read_text())["features"]
    [farm] = [f["properties"] for f in features if f["properties"]["path"] == "DJI_0002.JPG"]
    assert farm["source_sha256"] == hashlib.sha256(drawn[1].path.read_bytes()).hexdigest()


@pytest.mark.skipif(os.name == "nt", reason="makes names that Windows forbids")
def test_what_a_card_really_holds_is_listed_and_the_run_goes_on(run, card):
    photo = (card / "DJI_0001.JPG").read_bytes()
    (card / "cut.jpg").write_bytes(photo[: len(photo) // 2])
    (card / "empty.jpg").touch()
    (card / "empty\x1b[2J.jpg").touch()
    (card / f"{'long' * 62}.jfif").write_bytes(photo)
    (card / "._DJI_0001.JPG").write_bytes(b"resource fork")
    (card / "=cmd.jpg").write_bytes(photo)
    save(card / "manhã" / "DJI_0001.JPG", np.zeros((1, 1, 3), np.uint8))
    result = run("survey", card, "-o", card / "run", "--fast", "--maps")
    rows = table(card / "run")
    assert result.exit_code == 1
    assert "empty.jpg: The file is empty." in result.stdout
    assert "\x1b" not in result.output
    assert len(rows) == 10
    assert {"'=cmd.jpg", "manhã/DJI_0001.JPG"} < set(rows)
    assert [(row["status"], row["score"]) for row in rows.values()][-3:] == [("failed", "")] * 3
    assert rows[f"{'long' * 62}.jfif"]["status"] == "ok"
    assert "cut short" in rows["cut.jpg"]["note"]
    run("survey", card, "-o", card / "run", "--fast")
    assert table(card / "run") == rows


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--look", "some"], "number of frames or 'all'"),
        (["--look", "-3"], "number of frames or 'all'"),
        (["--fast", "--look", "3"], "cannot go with"),
        (["--fast", "--watch", "tapir"], "no such class"),
        (["--fast", "--resolution", "0"], "above 0"),
        (["--fast", "--height", "nan"], "--height"),
        (["--fast", "--verdicts", "absent.csv"], "absent.csv"),
        (["--fast", "--model", "absent.dossel"], "no model file"),
        (["--fast", "absent"], "does not exist"),
    ],
)
def test_a_wrong_call_names_its_cause_and_leaves_nothing(run, card, options, cause):
    result = run("survey", card, "-o", card.parent / "run", *options)
    assert (result.exit_code, cause in result.stderr) == (2, True)
    assert not (card.parent / "run").exists()


def test_with_no_usable_input_nothing_is_done(run, tmp_path):
    (tmp_path / "a.jpg").write_text("words")
    result = run("survey", tmp_path / "a.jpg", "-o", tmp_path / "run", "--fast")
    assert (result.exit_code, "a.jpg: It is not a JPEG" in result.stderr) == (2, True)
    assert run("survey", "-o", tmp_path / "run").exit_code == 2
    assert not (tmp_path / "run").exists()
    with pytest.raises(InputError, match="segment"):
        dossel.survey(np.zeros((8, 8, 3), np.uint8), tmp_path / "run")


def test_without_weights_the_sweep_goes_on_alone_and_says_so(run, card, offline):
    result = run("survey", card, "-o", card.parent / "run")
    assert (result.exit_code, "dossel prepare" in result.stderr) == (0, True)
    dossel.survey(card, card.parent / "fast", fast=True)
    assert table(card.parent / "run") == table(card.parent / "fast")
    with Run.open(card.parent / "run") as opened:
        assert (opened.notices, opened.counts().looked) == (("no-weights",), 0)


def test_watch_picks_the_class_that_makes_findings(tmp_path):
    save(tmp_path / "river.jpg", draw_frame(0, things=("river",))[0])
    dossel.survey(tmp_path / "river.jpg", tmp_path / "run", fast=True, watch="Water")
    with Run.open(tmp_path / "run") as run:
        assert [s.kind for s in run.sightings()] == ["water"]


def test_a_video_is_sampled_by_time_and_one_road_in_it_is_one_sighting(tmp_path):
    ground = draw_frame(3, things=("road",), shape=(600, 640))[0]
    video = cv2.VideoWriter(str(tmp_path / "a.mp4"), cv2.VideoWriter_fourcc(*"mp4v"), 4, (640, 480))
    for top in range(0, 120, 10):
        video.write(np.ascontiguousarray(ground[top : top + 480, :, ::-1]))
    video.release()
    dossel.survey(tmp_path / "a.mp4", tmp_path / "run", fast=True, every=1)
    assert groups(tmp_path / "run") == [["a.mp4#t=0", "a.mp4#t=1", "a.mp4#t=2"]]
    dossel.survey(tmp_path / "a.mp4", tmp_path / "run", fast=True, every=2)
    assert set(table(tmp_path / "run")) == {"a.mp4#t=0", "a.mp4#t=2"}


def test_the_default_flow_repeats_exactly_on_any_number_of_cores(card, weights):
    runs = [dossel.survey(card, card.parent / f"run{n}", look=1, jobs=n) for n in (1, 2)]
    assert table(runs[0].folder) == table(runs[1].folder)
    assert (runs[0].counts.looked, "DJI_0002.JPG" in runs[0].to_review) == (1, True)


def test_sightings_that_the_waypoints_leave_out_are_warned_of(run, card):
    untagged = cv2.imread(str(card / "DJI_0002.JPG"))
    cv2.imwrite(str(card / "DJI_0002.JPG"), untagged)
    result = run("survey", card, "-o", card.parent / "run", "--fast")
    assert "findings.gpx leave out: 1." in result.stderr
