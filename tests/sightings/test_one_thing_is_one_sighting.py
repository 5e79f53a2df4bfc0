import json

import numpy as np
import pytest
import rasterio
from PIL import Image

import dossel
from dossel.geo.coordinates import distance_m, moved
from dossel.sightings.records import Verdict
from dossel.store.run import Run
from tests.flights import by_colour, canopy, groups, road, roof, save, table

HOME = (-5.8, -61.9)


@pytest.fixture(autouse=True)
def calls(monkeypatch):
    return by_colour(monkeypatch)


def survey(tmp_path, pictures, **options):
    for number, pixels in enumerate(pictures):
        save(tmp_path / "frames" / f"{number}.png", pixels)
    dossel.survey(tmp_path / "frames", tmp_path / "run", fast=True, **options)
    return groups(tmp_path / "run")


def strip(ground, step=110):
    return [ground[top : top + 192] for top in range(0, len(ground) - 191, step)]


def judge(tmp_path, *rows):
    (tmp_path / "verdicts.csv").write_text("\n".join(["path,verdict", *rows]))
    return dossel.survey([], tmp_path / "run", verdicts=tmp_path / "verdicts.csv")


def test_a_road_through_overlapping_frames_is_one_sighting(tmp_path):
    ground = road(canopy(0, (640, 256)), (60, 0), (200, 639))
    assert survey(tmp_path, strip(ground)) == [["0.png", "1.png", "2.png", "3.png", "4.png"]]
    assert all(float(row["score"]) > 0.5 for row in table(tmp_path / "run").values())


def test_a_village_is_one_sighting_though_no_roof_is_in_every_frame(tmp_path):
    ground = canopy(0, (530, 256))
    for y in range(170, 370, 30):
        roof(ground, 100 + y % 20, y)
    assert survey(tmp_path, strip(ground)) == [["0.png", "1.png", "2.png", "3.png"]]


def test_unrelated_frames_stay_apart_however_alike_their_findings(tmp_path):
    roads = [road(canopy(seed), (128, 0), (128, 191)) for seed in range(3)]
    roofs = [roof(canopy(seed), 99, 99) for seed in range(3, 6)]
    assert survey(tmp_path, roads + roofs) == [[f"{number}.png"] for number in range(6)]


def test_two_things_in_overlapping_frames_stay_apart(tmp_path):
    ground = roof(roof(canopy(0, (302, 256)), 40, 40), 200, 270)
    assert survey(tmp_path, strip(ground)) == [["0.png"], ["1.png"]]


def test_a_house_is_not_lost_in_the_road_that_passes_it(tmp_path):
    ground = roof(road(canopy(0, (530, 256)), (128, 0), (128, 529)), 150, 490)
    assert survey(tmp_path, strip(ground)) == [["0.png", "1.png", "2.png", "3.png"], ["3.png"]]


def test_dismissing_the_best_frame_dismisses_the_thing_and_a_lesser_one_does_not(tmp_path):
    survey(tmp_path, strip(road(canopy(0, (420, 256)), (60, 0), (200, 419))))
    [best] = dossel.survey([], tmp_path / "run").to_review
    judge(tmp_path, f"{'0.png' if best == '1.png' else '1.png'},dismissed")
    with Run.open(tmp_path / "run") as run:
        assert run.sighting("0.png").verdict is None
    assert judge(tmp_path, f"{best},dismissed").counts.to_review == 0


def test_a_verdict_covers_every_frame_of_its_sighting_and_can_be_taken_back(tmp_path):
    survey(tmp_path, strip(road(canopy(0, (420, 256)), (60, 0), (200, 419))))
    with Run.open(tmp_path / "run") as run:
        run.set_verdict(run.sightings()[0], Verdict(True, "=fresh ruts", "road", "Ana"))
    with Run.open(tmp_path / "run") as run:
        [sighting] = run.sightings()
        assert (sighting.verdict.note, len(run.verdicts())) == ("=fresh ruts", 1)
        run.set_verdict(sighting, None)
        assert (run.verdicts(), run.counts().to_review) == ({}, 1)


def log(tmp_path, cameras):
    rows = ["file,latitude,longitude,yaw,pitch"]
    for number, (east, north, yaw) in enumerate(cameras):
        rows.append("{}.png,{},{},{},-90".format(number, *moved(HOME, east, north), yaw))
    (tmp_path / "log.csv").write_text("\n".join(rows))
    return {"log": tmp_path / "log.csv", "resolution": 1.0}


def test_one_roof_seen_from_two_flight_lines_is_one_sighting_in_the_right_place(tmp_path):
    pictures = [canopy(seed) for seed in range(6)]
    roof(pictures[0], 128 + 50, 96 - 30)
    roof(pictures[5], 128 + 50, 96 + 30)  # flying south, 100 m to the east
    roof(pictures[4], 128, 96)
    cameras = [(0, 0, 0), (0, 150, 0), (0, 300, 0), (100, 300, 180), (100, 150, 180), (100, 0, 180)]
    assert survey(tmp_path, pictures, **log(tmp_path, cameras)) == [["0.png", "5.png"], ["4.png"]]
    features = json.loads((tmp_path / "run" / "findings.geojson").read_text())["features"]
    longitude, latitude = features[0]["geometry"]["coordinates"]
    assert distance_m((latitude, longitude), moved(HOME, 50, 30)) < 2
    assert (tmp_path / "run" / "findings.gpx").read_text().count("<wpt") == 2
    row = table(tmp_path / "run")["0.png"]
    assert (float(row["latitude"]), float(row["longitude"])) == HOME


@pytest.mark.parametrize("resolution", [1.0, None])
def test_equal_pictures_taken_far_apart_stay_apart(tmp_path, resolution):
    options = log(tmp_path, [(0, 0, 0), (0, 400, 0)]) | {"resolution": resolution}
    assert survey(tmp_path, [roof(canopy(0), 99, 99)] * 2, **options) == [["0.png"], ["1.png"]]


@pytest.fixture
def mosaic(tmp_path, monkeypatch):
    """Nine tiles: a road across three, a roof on the corner of four, and two roofs in one."""
    monkeypatch.setattr("dossel.surveying.stages.TILE", 256)
    monkeypatch.setattr("dossel.surveying.resume.REACH", 32)
    ground = road(canopy(0, (700, 760)), (10, 100), (750, 130))
    for x, y in ((256, 512), (600, 580), (700, 650)):
        roof(ground, x, y)
    grid = rasterio.Affine(1, 0, 600_000, 0, -1, 9_350_000)
    path = tmp_path / "ortho.tif"
    with rasterio.open(path, "w", "GTiff", 760, 700, 3, "EPSG:32720", grid, "uint8") as file:
        file.write(ground.transpose(2, 0, 1))
    return path, ground


def test_a_mosaic_is_one_row_and_each_thing_in_it_one_whole_sighting(tmp_path, mosaic):
    path, ground = mosaic
    dossel.survey(path, tmp_path / "run", fast=True, maps=True)
    truth = np.where(ground[..., 0] > 205, 3, 1)
    [row] = table(tmp_path / "run").values()
    assert float(row["other"]) == pytest.approx((truth == 3).mean(), abs=1e-6)
    with Run.open(tmp_path / "run") as run:
        *roofs, track = run.sightings()
        assert [s.findings[0].area for s in roofs] == pytest.approx([144] * 3)
        assert track.size.length == pytest.approx(746, rel=0.03)
        assert track.size.area == pytest.approx((ground[..., 2] > 205).sum(), rel=0.02)
        for sighting in run.sightings():
            left, top, right, bottom = sighting.window
            assert np.array_equal(run.picture(sighting).classes, truth[top:bottom, left:right])
    with rasterio.open(tmp_path / "run" / "maps" / "ortho.tif") as written:
        assert (written.crs.to_epsg(), written.transform.c) == (32720, 600_000)
        assert np.array_equal(written.read(1), truth)


def test_the_roofs_of_a_village_in_a_mosaic_are_one_sighting(tmp_path, mosaic):
    path, ground = mosaic
    with rasterio.open(path, "r+") as file:
        file.write(roof(roof(ground, 560, 580), 525, 570).transpose(2, 0, 1))
    dossel.survey(path, tmp_path / "run", fast=True)
    with Run.open(tmp_path / "run") as run:
        assert sorted(len(sighting.findings) for sighting in run.sightings()) == [1, 1, 1, 3]


def test_a_verdict_in_a_mosaic_spares_its_neighbours_and_outlives_new_tiles(
    tmp_path, mosaic, monkeypatch
):
    done = dossel.survey(mosaic[0], tmp_path / "run", fast=True)
    key = next(key for key in done.to_review if key.startswith("ortho.tif#60"))
    after = judge(tmp_path, f'"{key}",dismissed')
    assert set(done.to_review) - set(after.to_review) == {key}
    monkeypatch.setattr("dossel.surveying.stages.TILE", 320)
    again = dossel.survey(mosaic[0], tmp_path / "run", fast=True, resolution=0.9).counts
    assert (again.to_review, again.dismissed) == (3, 1)
    assert judge(tmp_path, "ortho.tif,dismissed").counts.to_review == 0


def test_a_mosaic_resumes_by_tile(tmp_path, mosaic, calls, monkeypatch):
    monkeypatch.setattr("dossel.jobs.threads._BATCH_SECONDS", 1e-4)

    def stop(stage, done, total):
        if stage == "Sweeping" and done >= 4:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        dossel.survey(mosaic[0], tmp_path / "run", fast=True, jobs=1, progress=stop)
    with Run.open(tmp_path / "run") as run:
        assert ([f.status for f in run.frames()], run.notices) == (["pending"], ("unfinished",))
    calls.clear()
    resumed = dossel.survey(mosaic[0], tmp_path / "run", fast=True)
    assert len(calls) == 5
    assert resumed.to_review == dossel.survey(mosaic[0], tmp_path / "whole", fast=True).to_review


def test_a_large_photo_is_reduced_and_its_map_and_findings_come_back_at_full_size(tmp_path):
    large = roof(canopy(0, (960, 1280)), 1000, 700, half=12)
    survey(tmp_path, [large], resolution=0.2, maps=True)
    with Image.open(tmp_path / "run" / "maps" / "0.png") as written:
        assert np.array_equal(written, np.where(large[..., 0] > 205, 3, 1))
    with Run.open(tmp_path / "run") as run:
        assert run.class_map(run.frame("0.png")).shape == (480, 640)
        assert run.sightings()[0].findings[0].box == (988, 688, 1012, 712)
