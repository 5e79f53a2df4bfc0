import shutil
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest
import rasterio
import shapely

import dossel
from dossel.errors import InputError
from dossel.geo.coordinates import distance_m, moved, offsets_m
from dossel.geo.ground import Ground
from dossel.sightings.records import Verdict
from dossel.sightings.thumbnails import decoded
from dossel.store.run import Run
from dossel.workbench.resurvey import options_of
from tests.flights import (
    CLOUD,
    CORNER,
    YELLOW,
    by_colour,
    camera_over,
    canopy,
    photo_of,
    road,
    roof,
    save,
)

LAWFUL = Verdict(False, "The lawful village", reviewer="Ana", time="2026-01-02T03:04:05+00:00")
SPOTS = ((130, 110), (130, 250), (330, 110), (330, 250))


@pytest.fixture(autouse=True)
def _by_colour(monkeypatch):
    by_colour(monkeypatch)


@pytest.fixture
def ground():
    return canopy(0, (520, 760))


def fly(folder, ground, spots=SPOTS, error=(0, 0), yaw=0, **options):
    log = {}
    for number, (x, y) in enumerate(spots):
        save(folder.with_suffix(".card") / f"{number}.png", photo_of(ground, x, y, yaw))
        log[f"{number}.png"] = camera_over(x + error[0], y + error[1], yaw)
    return dossel.survey(folder.with_suffix(".card"), folder, fast=True, **{"log": log} | options)


def mosaic(folder, ground, metres=1, **options):
    pixels = ground.reshape(len(ground) // metres, metres, -1, metres, 3).mean((1, 3))
    height, width = pixels.shape[:2]
    north, east = np.subtract(moved(CORNER, metres, metres), CORNER)
    grid = rasterio.Affine(east, 0, CORNER[1], 0, -north, CORNER[0])
    path = folder.with_suffix(".tif")
    with rasterio.open(path, "w", "GTiff", width, height, 3, "EPSG:4326", grid, "uint8") as file:
        file.write(pixels.astype(np.uint8).transpose(2, 0, 1))
    return dossel.survey(path, folder, fast=True, **options)


def near(run, x, y):
    wanted = moved(CORNER, x, -y)
    return min(run.sightings(), key=lambda s: distance_m(s.place.position, wanted))


def judge_all(folder, verdict):
    with Run.open(folder) as run:
        run.set_verdict(run.sightings(), verdict)


def test_each_thing_is_new_grown_unseen_or_known_and_comes_in_that_order(tmp_path, ground):
    roof(ground, 100, 80)
    ground[220:280, 60:120] = YELLOW
    earlier = ground.copy()
    earlier[200:300, 290:400] = CLOUD
    fly(tmp_path / "may", earlier)
    shutil.rmtree(tmp_path / "may.card")
    ground[220:280, 120:160] = YELLOW
    for x, y in ((320, 90), (340, 250), (620, 110)):  # in the open, once clouded, never flown
        roof(ground, x, y)
    later = np.where(ground.max(2, keepdims=True) > 205, ground, ground[..., [1, 0, 2]])
    spots = (*SPOTS, (620, 110))
    done = fly(tmp_path / "june", later, spots, (5, -4), 180, since=tmp_path / "may")
    shutil.rmtree(tmp_path / "may")
    assert done.changes == {"new": 1, "grown": 1, "unseen": 2, "known": 1}
    with Run.open(tmp_path / "june") as run:
        assert [s.change for s in run.queue()] == ["new", "grown", "unseen", "unseen", "known"]
        assert run.since.name == "may"
        new, grown = near(run, 320, 90), near(run, 110, 250)
        assert (new.change, new.added.count, near(run, 100, 80).added) == ("new", 1, None)
        assert grown.added.area == pytest.approx(40 * 60, rel=0.1)
        added = shapely.transform(grown.added_outline, lambda at: offsets_m(CORNER, at[:, ::-1]))
        assert added.bounds == pytest.approx((125, -276, 165, -216), abs=4)
        # The earlier picture is turned and shifted onto the later one.
        assert np.abs(decoded(run.before(new)) - photo_of(earlier, 330, 110, 180) * 1.0).mean() < 8
        assert run.before(near(run, 620, 110)) is None


def test_a_thing_that_the_earlier_survey_saw_but_did_not_detect_is_known(tmp_path, ground):
    fly(tmp_path / "may", roof(ground.copy(), 100, 80, colour=(190, 170, 170)))
    with Run.open(tmp_path / "may") as run:
        assert not run.sightings()
    done = fly(tmp_path / "june", roof(ground, 100, 80), error=(4, 4), since=tmp_path / "may")
    assert (done.changes["known"], done.changes["new"]) == (1, 0)


def test_a_known_thing_keeps_its_verdict_and_one_that_grew_is_judged_again(tmp_path, ground):
    for x, y in ((100, 80), (120, 80), (330, 250)):
        roof(ground, x, y)
    fly(tmp_path / "may", ground)
    judge_all(tmp_path / "may", LAWFUL)
    fly(tmp_path / "june", roof(ground, 346, 250), error=(-6, 0), since=tmp_path / "may")
    with Run.open(tmp_path / "june") as run:
        village, [camp] = near(run, 110, 80), run.queue()
        assert (village.change, village.verdict) == ("known", LAWFUL)
        assert (camp.change, camp.size.count, camp.added.count) == ("grown", 2, 1)
        assert not camp.sunk
    fly(tmp_path / "july", ground, error=(0, 5), since=tmp_path / "june")
    with Run.open(tmp_path / "july") as run:
        assert near(run, 110, 80).verdict == LAWFUL
        assert [s.change for s in run.queue()] == ["known"]
        run.set_verdict(near(run, 110, 80), None)
    again = dossel.survey([], tmp_path / "july", since=tmp_path / "june")
    assert again.counts.to_review == 2


def test_a_dismissal_does_not_cover_the_road_beyond_the_earlier_flight(tmp_path, ground):
    road(ground, (0, 110), (700, 110))
    fly(tmp_path / "may", ground, SPOTS[:1])
    judge_all(tmp_path / "may", LAWFUL)
    done = fly(tmp_path / "june", ground, ((130, 110), (230, 110)), since=tmp_path / "may")
    assert (done.counts.to_review, done.changes["new"], done.changes["grown"]) == (1, 0, 0)


def test_new_things_do_not_sink_with_the_dismissed_that_they_look_like(tmp_path, ground):
    for x in range(30, 750, 60):
        ground[30:60, x : x + 30] = YELLOW
    mosaic(tmp_path / "may", ground)
    judge_all(tmp_path / "may", LAWFUL)
    ground[300:330, 90:120] = YELLOW
    mosaic(tmp_path / "june", ground, since=tmp_path / "may")
    with Run.open(tmp_path / "june") as run:
        [new] = run.queue()
        assert new.score < 0.5
        assert (new.change, new.sunk, run.counts().sunk) == ("new", False, 0)


@pytest.mark.parametrize("mosaic_first", [True, False])
def test_photos_are_compared_with_a_mosaic_across_its_tiles(
    tmp_path, ground, monkeypatch, mosaic_first
):
    monkeypatch.setattr("dossel.surveying.stages.TILE", 256)
    monkeypatch.setattr("dossel.surveying.resume.REACH", 32)

    def photos(folder, pixels, **options):
        return fly(folder, pixels, error=(4, -4), **options)

    first, second = (mosaic, photos) if mosaic_first else (photos, mosaic)
    first(tmp_path / "may", road(ground, (40, 120), (200, 120)))
    second(tmp_path / "june", road(ground, (200, 120), (400, 120)), since=tmp_path / "may")
    with Run.open(tmp_path / "june") as run:
        [track] = run.sightings()
        assert (track.change, track.added.length) == ("grown", pytest.approx(200, rel=0.1))
        left, top, right, bottom = track.window
        before = decoded(run.before(track))
        assert before.shape[1] / before.shape[0] == pytest.approx(
            (right - left) / (bottom - top), 0.02
        )


def test_a_hut_too_small_for_the_earlier_picture_is_unseen(tmp_path, ground):
    mosaic(tmp_path / "may", ground, metres=8)
    done = fly(tmp_path / "june", roof(ground, 100, 80, half=3), since=tmp_path / "may")
    assert (done.changes["unseen"], done.changes["new"]) == (1, 0)


def test_added_frames_and_another_survey_are_compared_without_being_asked(tmp_path, ground):
    fly(tmp_path / "may", ground)
    roof(roof(ground, 100, 80), 330, 260)
    fly(tmp_path / "june", ground, SPOTS[:1], since=tmp_path / "may")
    assert fly(tmp_path / "june", ground).changes["new"] == 2
    with Run.open(tmp_path / "june") as run:
        options = options_of(run, fast=True)
    again = dossel.survey(tmp_path / "june.card", tmp_path / "again", fast=True, **options)
    assert again.changes["new"] == 2


def test_positions_given_later_leave_a_run_fit_to_compare_with(tmp_path, ground):
    nowhere = {f"{at}.png": replace(camera_over(*spot), yaw=None) for at, spot in enumerate(SPOTS)}
    fly(tmp_path / "may", ground, log=nowhere)
    fly(tmp_path / "may", ground)
    shutil.rmtree(tmp_path / "may.card")
    done = fly(tmp_path / "june", roof(ground, 100, 80, half=3), since=tmp_path / "may")
    assert done.changes["new"] == 1


def test_without_kept_pictures_the_files_are_read_and_without_those_nothing_is_new(
    tmp_path, ground, caplog
):
    fly(tmp_path / "may", roof(ground, 100, 80))
    with Run.open(tmp_path / "may") as run:  # as the migration of format 1 leaves it
        run.database.write("UPDATE maps SET thumbnail = x''")
    done = fly(tmp_path / "june", roof(ground, 330, 260), since=tmp_path / "may")
    assert done.changes == {"new": 1, "grown": 0, "unseen": 0, "known": 1}
    shutil.rmtree(tmp_path / "may.card")
    done = dossel.survey([], tmp_path / "june", since=tmp_path / "may")
    assert done.changes == {"new": 0, "grown": 0, "unseen": 1, "known": 1}
    assert "keeps no picture" in caplog.text


def test_runs_that_cannot_be_compared_are_refused_before_any_work(tmp_path, ground, run):
    fly(tmp_path / "may", ground, SPOTS[:1])
    fly(tmp_path / "nowhere", ground, SPOTS[:1], log=None)
    for message, options in {
        "share no ground.* 49.9 km": {"since": tmp_path / "may", "error": (50_000, 0)},
        "this flight .* no positions": {"since": tmp_path / "may", "log": None},
        "nowhere: its frames have no positions": {"since": tmp_path / "nowhere"},
        "is not a run": {"since": tmp_path},
    }.items():
        with pytest.raises(InputError, match=message):
            fly(tmp_path / "june", ground, SPOTS[:1], **options)
        assert not (tmp_path / "june").exists()
    with pytest.raises(InputError, match=r"share no ground.* surveyed all the same"):
        fly(tmp_path / "june", ground, SPOTS[:1], (900, 0), since=tmp_path / "may")
    refused = run("survey", "-o", tmp_path / "may", "--since", tmp_path / "may")
    assert refused.exit_code
    assert "its own run" in refused.output


def test_an_oblique_photo_is_compared_with_a_mosaic_that_reaches_behind_it(tmp_path, ground):
    mosaic(tmp_path / "may", roof(ground, 350, 200))
    roof(ground, 420, 180)
    camera = replace(camera_over(380, 300), pitch=-40, height=100, focal=300)
    pixels = np.stack(np.meshgrid(np.arange(400), np.arange(300)), -1) + 0.5
    metres = offsets_m(CORNER, Ground.of_photo(camera, (300, 400)).positions(pixels))
    photo = cv2.remap(ground, np.float32(metres * (1, -1) - 0.5), None, cv2.INTER_NEAREST)
    card, log = save(tmp_path / "card" / "0.png", photo), {"0.png": camera}
    dossel.survey(card, tmp_path / "june", fast=True, log=log, since=tmp_path / "may")
    with Run.open(tmp_path / "june") as run:
        assert [near(run, *at).change for at in ((350, 200), (420, 180))] == ["known", "new"]


def test_a_roof_built_against_an_old_one_is_not_covered_by_its_verdict(tmp_path, ground):
    fly(tmp_path / "may", roof(ground, 100, 80, half=12))
    judge_all(tmp_path / "may", LAWFUL)
    done = fly(tmp_path / "june", roof(ground, 120, 80, half=8), since=tmp_path / "may")
    assert (done.changes["grown"], done.counts.to_review) == (1, 1)


def test_a_run_of_the_first_release_can_be_the_earlier_one(tmp_path):
    stored = shutil.copytree(Path(__file__).parents[1] / "stored" / "0.1.0", tmp_path / "old")
    photo = stored / "card" / "DJI_0012.JPG"
    done = dossel.survey(photo, tmp_path / "june", fast=True, since=stored / "run")
    assert done.changes["known"] == sum(done.changes.values()) > 0
