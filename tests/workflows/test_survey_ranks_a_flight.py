"""The command as a user runs it."""

import hashlib
import json
import os

import cv2
import numpy as np
import pytest
import rasterio
from PIL import Image

import dossel
from dossel.errors import InputError
from dossel.store.run import Run
from dossel.synthetic import draw_frame
from tests.flights import CLOUD, by_colour, canopy, groups, road, roof, save, table
from tests.tagged import tagged_photo


@pytest.fixture
def calls(monkeypatch):
    return by_colour(monkeypatch)


@pytest.fixture
def card(tmp_path):
    """Four geotagged photos, of which the second shows a roof."""
    for number in range(1, 5):
        pixels = roof(canopy(2), 99, 80) if number == 2 else canopy(number)
        tagged_photo(tmp_path / f"card/DJI_{number:04}.JPG", pixels, at=(-5.5, -62 - number / 1e3))
    return tmp_path / "card"


def test_a_run_folder_holds_the_ranked_table_the_report_and_the_findings(run, card, calls):
    out = card.parent / "run"
    result = run("survey", card, "-o", out, "--fast")
    assert result.exit_code == 0
    assert "Examined 4 of 4 frames" in result.stdout
    names = {"report.html", "frames.csv", "findings.geojson", "findings.gpx", "run.sqlite"}
    assert {path.name for path in out.iterdir()} == names
    rows = table(out)
    best = rows["DJI_0002.JPG"]
    header = "rank path status score latitude longitude vegetation water other note visible"
    assert list(best) == [*header.split(), "position_note"]
    assert [row["rank"] for row in rows.values()] == ["1", "2", "3", "4"]
    scores = [float(row["score"]) for row in rows.values()]
    assert scores == sorted(scores, reverse=True)
    assert float(best["score"]) > 0.5 > float(rows["DJI_0001.JPG"]["score"])
    shares = [float(best[name]) for name in ("vegetation", "water", "other")]
    assert sum(shares) == pytest.approx(1, abs=1e-5)
    assert (float(best["latitude"]), float(best["longitude"])) == pytest.approx((-5.5, -62.002))
    features = json.loads((out / "findings.geojson").read_text())["features"]
    [farm] = [f["properties"] for f in features if f["properties"]["path"] == "DJI_0002.JPG"]
    assert farm["source_sha256"] == hashlib.sha256((card / "DJI_0002.JPG").read_bytes()).hexdigest()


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


def test_without_weights_the_sweep_goes_on_alone_and_says_so(run, card, offline, calls):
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


def test_a_video_is_sampled_by_time_and_one_road_in_it_is_one_sighting(tmp_path, calls):
    ground = road(canopy(3, (600, 640)), (200, 0), (400, 599))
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
    assert runs[0].counts.looked == 1


def test_sightings_that_the_waypoints_leave_out_are_warned_of(run, card, calls):
    untagged = cv2.imread(str(card / "DJI_0002.JPG"))
    cv2.imwrite(str(card / "DJI_0002.JPG"), untagged)
    result = run("survey", card, "-o", card.parent / "run", "--fast")
    assert "findings.gpx leave out: 1." in result.stderr


def test_unfamiliar_ground_is_called_so_with_the_sweep_alone(tmp_path, calls):
    for name, bands, notices in (
        ("green", [0, 1, 2], ()),
        ("infrared", [1, 0, 2], ("unfamiliar",)),
    ):
        photo = save(tmp_path / f"{name}.png", canopy(0)[..., bands])
        assert dossel.survey(photo, tmp_path / name, fast=True).notices == notices


def test_each_page_of_a_file_is_a_frame_of_its_own(tmp_path, calls):
    first, second = map(Image.fromarray, (canopy(0), roof(canopy(1), 99, 80)))
    first.save(tmp_path / "a.tif", save_all=True, append_images=[second])
    for _ in range(2):
        done = dossel.survey(tmp_path / "a.tif", tmp_path / "run", fast=True)
        assert (done.to_review, len(calls)) == (("a.tif#page=2",), 2)


def test_a_mosaics_cloud_is_hidden_ground_and_its_empty_part_is_not(tmp_path, calls, monkeypatch):
    monkeypatch.setattr("dossel.surveying.stages.TILE", 256)
    ground = roof(canopy(0, (512, 768)), 256, 256, 64, CLOUD)
    ground[:, 384:] = 0
    grid = "EPSG:32720", rasterio.Affine(1, 0, 600_000, 0, -1, 9_350_000)
    with rasterio.open(tmp_path / "a.tif", "w", "GTiff", 768, 512, 3, *grid, "uint8", 0) as file:
        file.write(ground.transpose(2, 0, 1))
    done = dossel.survey(tmp_path / "a.tif", tmp_path / "run", fast=True)
    assert float(table(done.folder)["a.tif"]["visible"]) == pytest.approx(11 / 12, abs=1e-3)
    assert (len(calls), "flight is clean" in done.report.read_text("utf-8")) == (4, False)
    with Run.open(done.folder) as run:
        areas = [[shape.area for shape in run.coverage(v)] for v in run.views(run.frame("a.tif"))]
    assert np.sum(areas, axis=0) == pytest.approx((384 * 512, 128 * 128))
