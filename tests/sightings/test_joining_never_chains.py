"""Photos cut from one drawn ground, at a metre a pixel, with a log of where each was taken."""

import cv2
import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

import dossel
from dossel.detection.results import Finding
from dossel.geo.coordinates import distance_m, moved
from dossel.geo.ground import Ground
from dossel.imagery.frames import Frame
from dossel.sightings.joining import join
from dossel.sightings.leads import lead_of
from dossel.sightings.records import FrameRecord, Observation
from dossel.store.run import Run
from tests.flights import YELLOW, by_colour, canopy, road, roof, save

HOME = (-5.8, -61.9)


@pytest.fixture
def fly(tmp_path, monkeypatch):
    by_colour(monkeypatch)

    def survey(ground, error=0.0):
        random, rows = np.random.default_rng(0), ["file,latitude,longitude,yaw,pitch"]
        for top in range(0, len(ground) - 191, 64):
            save(tmp_path / "card" / f"{top:04}.png", ground[top : top + 192])
            off = random.normal(0, error, 2)
            at = moved(HOME, 128 + off[0], -top - 96 + off[1])
            rows.append("{:04}.png,{},{},0,-90".format(top, *at))
        (log := tmp_path / "log.csv").write_text("\n".join(rows))
        dossel.survey(tmp_path / "card", tmp_path / "run", fast=True, log=log, resolution=1)
        return Run.open(tmp_path / "run")

    return survey


def test_a_road_is_one_line_of_its_whole_length_and_swallows_no_house(fly):
    ground = roof(roof(road(canopy(0, (704, 256)), (100, 0), (100, 703)), 115, 200), 115, 500)
    with fly(ground, error=3) as run:
        *houses, track = run.sightings()
        assert (track.kind, len(track.frames), track.line.geom_type[-10:]) == (
            "road",
            9,
            "LineString",
        )
        assert track.size.length == pytest.approx(704, rel=0.03)
        assert [house.size.area for house in houses] == pytest.approx([144, 144], rel=0.01)
        for house, south in zip(houses, (200, 500), strict=True):
            assert distance_m(house.place.position, moved(HOME, 115, -south)) < 10
            assert 50 < house.centre[1] < 142  # of three views, the one with it in the middle


def test_a_clearing_in_many_photos_is_measured_once(fly):
    with fly(cv2.rectangle(canopy(0, (512, 256)), (50, 100), (149, 399), YELLOW, -1)) as run:
        [clearing] = run.sightings()
        assert (clearing.size.area, clearing.size.length) == pytest.approx((30_000, 300), rel=0.01)
        assert clearing.outline.contains(shapely.Point(clearing.place.position[::-1]))


def test_a_long_street_is_several_settlements_that_count_each_house_once(fly):
    ground = canopy(0, (704, 256))
    for y in range(20, 700, 30):
        roof(ground, 128, y)
    with fly(ground) as run:
        sizes = [sighting.size for sighting in run.sightings()]
    assert sum(size.count for size in sizes) == 23
    assert max(size.length for size in sizes) < 115
    assert len(sizes) <= 9


def test_a_large_picture_with_no_coordinates_gives_a_list_of_close_views(tmp_path, monkeypatch):
    by_colour(monkeypatch)
    ground = canopy(0).repeat(10, 0).repeat(10, 1)
    save(tmp_path / "large.png", roof(roof(roof(ground, 100, 100), 1300, 900), 2400, 1800))
    dossel.survey(tmp_path / "large.png", tmp_path / "run", fast=True)
    with Run.open(tmp_path / "run") as run:
        assert len({sighting.key for sighting in run.sightings()}) == 3
        assert all(max(run.picture(s).classes.shape) < 600 for s in run.sightings())


@given(
    st.sets(
        st.tuples(st.integers(0, 20), st.integers(0, 20), st.sampled_from(["building", "boat"]))
    )
)
def test_each_finding_is_in_one_sighting_of_its_own_kind_and_near_its_waypoint(spots):
    frame = FrameRecord(1, Frame("a", None), 0, "ok", ground=Ground((500, 500), 1.0))
    seen = []
    for at, (x, y, kind) in enumerate(sorted(spots), start=1):
        centre = 20.0 * x + 20, 20.0 * y + 20
        finding = Finding(kind, 0.9, shapely.Point(centre).buffer(5), centre, np.zeros(1))
        seen.append(Observation(at, frame, finding, 1, None, at))
    groups = join(seen, {})
    assert sorted(each.id for group in groups for each in group) == [each.id for each in seen]
    for group in groups:
        waypoint = lead_of(group).centre
        assert len({each.finding.kind for each in group}) == 1
        assert all(np.hypot(*np.subtract(s.finding.centre, waypoint)) <= 50.01 for s in group)
