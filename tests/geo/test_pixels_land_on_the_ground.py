import json
import math
from dataclasses import asdict, replace

import numpy as np
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageOps
from PIL.ExifTags import Base
from pyproj import Geod
from scipy.spatial.transform import Rotation

from dossel.geo.antimeridian import cut_at_antimeridian
from dossel.geo.camera import Camera, gimbal_camera
from dossel.geo.coordinates import distance_m, dms, parse_degrees
from dossel.geo.crs import utm
from dossel.geo.ground import Correction, Ground
from dossel.geo.tags import read_camera
from tests.tagged import UTM_20S, tagged_photo

EARTH = Geod(ellps="WGS84")
SHAPE = (240, 320)
FOCAL = 24 * 400 / 43.27
CAMERA = Camera(-5.5, -62.5, height=100, yaw=0, yaw_source="gimbal", pitch=-90, focal=FOCAL)
places = st.tuples(st.floats(-70, 70), st.floats(-180, 180)).filter(lambda at: abs(at[0]) > 1e-3)


def metres(one, other):
    return EARTH.inv(*one[::-1], *other[::-1])[2]


@pytest.fixture(scope="module")
def scratch(tmp_path_factory):
    return tmp_path_factory.mktemp("markers")


@settings(max_examples=120)
@given(
    at=places,
    angles=st.tuples(st.floats(-180, 180), st.floats(-98, -82), st.sampled_from([0, 180, -3, 40])),
    height=st.floats(30, 600),
    marker=st.tuples(st.floats(0, 360), st.floats(0, 0.3)),
    orientation=st.integers(1, 8),
)
def test_a_planted_marker_is_located_within_a_hundredth_of_the_footprint(
    scratch, at, angles, height, marker, orientation
):
    bearing, reach = marker[0], marker[1] * height
    truth = EARTH.fwd(*at[::-1], bearing, reach)[1::-1]
    # The oracle: a pinhole that looks along x, in north-east-down axes.
    north, east = reach * math.cos(math.radians(bearing)), reach * math.sin(math.radians(bearing))
    gimbal = Rotation.from_euler("ZYX", angles, degrees=True)
    depth, right, down = gimbal.inv().apply([north, east, height])
    x, y = round(160 + FOCAL * right / depth), round(120 + FOCAL * down / depth)
    pixels = np.zeros((*SHAPE, 3), np.uint8)
    pixels[y - 2 : y + 2, x - 2 : x + 2] = 255
    names = "GimbalYawDegree", "GimbalPitchDegree", "GimbalRollDegree"
    xmp = dict(zip(names, angles, strict=True), RelativeAltitude=height)
    path = tagged_photo(
        scratch / "a.jpg", pixels, at=at, xmp=xmp, main={Base.Orientation: orientation}
    )

    with Image.open(path) as photo:
        upright = np.array(ImageOps.exif_transpose(photo).convert("L"))
    row, column = np.argwhere(upright > 128).mean(axis=0) + 0.5
    place = Ground.of_photo(read_camera(path), upright.shape).locate(column, row)
    assert place.basis == "ground"
    assert metres(place.position, truth) < 0.01 * SHAPE[1] * height / FOCAL


def test_the_footprint_has_the_frames_size_and_runs_counter_clockwise():
    corners = Ground.of_photo(replace(CAMERA, yaw=75), SHAPE).footprint
    sides = metres(corners[0], corners[1]), metres(corners[1], corners[2])
    assert sides == pytest.approx(np.multiply(SHAPE, 100 / FOCAL), rel=1e-4)
    assert shapely.LinearRing([corner[::-1] for corner in corners]).is_ccw


def test_a_wing_that_banks_right_looks_left():
    place = Ground.of_photo(replace(CAMERA, roll=10), SHAPE).locate(160, 120)
    bearing, _, reach = EARTH.inv(-62.5, -5.5, place.longitude, place.latitude)
    assert (bearing, reach) == pytest.approx((-90, 17.63), abs=0.01)


@pytest.mark.parametrize(
    ("change", "basis", "bounded"),
    [
        ({"pitch": -45, "height": None}, "oblique", False),
        ({"pitch": 40}, "oblique", False),
        ({"height": None}, "camera", False),
        ({"focal": None}, "camera", False),
        ({"yaw": None}, "camera", True),
        ({"pitch": None}, "camera", True),
    ],
)
def test_with_less_known_the_place_is_the_cameras_and_says_so(change, basis, bounded):
    ground = Ground.of_photo(replace(CAMERA, **change), SHAPE)
    place, truth = ground.locate(0, 0), Ground.of_photo(CAMERA, SHAPE).locate(0, 0)
    assert (place.position, place.basis, place.located) == (CAMERA.position, basis, False)
    assert ground.footprint is None
    assert (ground.resolution is not None) == (place.uncertainty_m is not None) == bounded
    assert not bounded or place.uncertainty_m > metres(place.position, truth.position)


def test_the_uncertainty_covers_a_canopy_above_the_take_off_point():
    tagged = Ground.of_photo(replace(CAMERA, height=120, height_source="take-off"), SHAPE)
    given = Ground.of_photo(replace(CAMERA, height=85, height_source="given"), SHAPE)
    said, truth = tagged.locate(0, 0), given.locate(0, 0)
    assert truth.uncertainty_m < metres(said.position, truth.position) < said.uncertainty_m


def test_real_photos_that_an_editor_turned_are_marked_and_their_uncertainty_covers_it(data):
    cameras = [read_camera(data / f"formats/dji/DJI_002{n}.JPG") for n in (4, 5)]
    # One spot in both photos, found by matching their features.
    spots = ((1759, 1758), (1811, 833))
    said, unturned = (
        [
            Ground.of_photo(replace(camera, yaw=camera.yaw + turn), (2250, 4000)).locate(*spot)
            for camera, spot in zip(cameras, spots, strict=True)
        ]
        for turn in (0, 180)
    )
    assert metres(unturned[0].position, unturned[1].position) < 6
    for place, truth in zip(said, unturned, strict=True):
        assert place.basis == "turned"
        assert metres(place.position, truth.position) < place.uncertainty_m


@pytest.mark.parametrize(
    ("crs", "transform", "corner", "resolution"),
    [
        ("EPSG:32720", UTM_20S, (-5.428226, -63), 0.5002),
        ("EPSG:3857", (1, 0, 0, 0, -1, 8399737.89), (60, 0), 0.5008),
        ("EPSG:4326", (1e-5, 0, -60, 0, -1e-5, -3), (-3, -60), 1.1087),
        ("EPSG:2263", (1, 0, 984250, 0, -1, 200000), (40.715631, -74), 0.3048),
    ],
)
def test_a_mosaics_scale_is_metres_on_the_ground(crs, transform, corner, resolution):
    ground = Ground.of_mosaic(transform, crs, (100, 100))
    assert ground.locate(0, 0).position == pytest.approx(corner, abs=2e-5)
    assert ground.resolution == pytest.approx(resolution, abs=2e-4)
    assert Ground.restore(json.loads(json.dumps(asdict(ground)))) == ground


@pytest.mark.parametrize("crs", [None, 'LOCAL_CS["site",UNIT["metre",1]]'])
def test_a_mosaic_off_the_earth_locates_nothing(crs):
    assert Ground.of_mosaic(UTM_20S, crs, (10, 10)).locate(1, 1) is None


@given(places, st.floats(0, 360), st.floats(1, 50_000))
def test_distances_agree_with_the_geodesic(at, bearing, reach):
    end = EARTH.fwd(*at[::-1], bearing, reach)[1::-1]
    assert distance_m(at, end) == pytest.approx(reach, rel=1e-3)


def test_seconds_round_up_into_the_next_minute():
    assert dms(-3.99999999, 60.5) == "4°00'00.0\"S 60°30'00.0\"E"


@given(places)
def test_what_is_shown_reads_back(at):
    read = tuple(map(parse_degrees, dms(*at).split(), ("latitude", "longitude"), strict=False))
    assert metres(read, at) < 2.5


GRID = np.stack(np.meshgrid(np.linspace(0, 320, 5), np.linspace(0, 240, 5)), -1)


@given(st.tuples(st.floats(-180, 180), st.floats(-90, -10), st.floats(-30, 30)))
def test_a_tilted_photo_is_projected_as_a_pinhole_sees_it(angles):
    ground = Ground.of_photo(CAMERA.updated(gimbal_camera(*angles)), SHAPE)
    pixels = GRID.reshape(-1, 2)
    rays = np.column_stack([np.full(25, FOCAL), pixels - (160, 120)])
    north, east, down = Rotation.from_euler("ZYX", angles, degrees=True).apply(rays).T
    for at, pixel in enumerate(pixels):
        place, level = ground.locate(*pixel), math.hypot(north[at], east[at])
        if level < 9.9 * down[at]:
            bearing = math.degrees(math.atan2(east[at], north[at]))
            truth = EARTH.fwd(-62.5, -5.5, bearing, 100 * level / down[at])[1::-1]
            assert metres(place.position, truth) < 0.1
        elif level > 10.1 * down[at]:
            assert (place.located, place.uncertainty_m) == (False, None)


@pytest.mark.parametrize("correction", [None, Correction(3, -4, 7, 1.1, 1.5)])
@pytest.mark.parametrize(
    "ground",
    [
        Ground.of_photo(replace(CAMERA, yaw=33, pitch=-50, roll=4, orientation=6), SHAPE),
        Ground.of_photo(replace(CAMERA, longitude=180, height=None, focal=None), SHAPE, 0.4),
        Ground.of_mosaic(UTM_20S, "EPSG:32720", SHAPE),
    ],
)
def test_positions_go_back_to_their_pixels_and_agree_with_the_local_scale(ground, correction):
    ground = replace(ground, correction=correction)
    assert ground.pixels(ground.positions(GRID)) == pytest.approx(GRID, abs=1e-3)
    square = np.array(ground.outline([(99, 39), (99, 41), (101, 41), (101, 39)]))
    area = EARTH.polygon_area_perimeter(*square.T[::-1])[0]
    assert ground.resolution_at(100, 40) == pytest.approx(math.sqrt(area) / 2, rel=2e-3)
    assert Ground.restore(json.loads(json.dumps(ground.state))) == ground


def test_matched_pixels_correct_a_frame_even_one_with_no_yaw():
    truth = Ground.of_photo(replace(CAMERA, latitude=-5.5001, yaw=70, height=85), SHAPE)
    ground = Ground.of_photo(replace(CAMERA, yaw=None), SHAPE)
    fitted = ground.fitted(GRID[:2, :2], truth.positions(GRID[:2, :2]), 2)
    place = fitted.locate(320, 240)
    assert metres(place.position, truth.locate(320, 240).position) < 0.01
    assert (place.uncertainty_m, fitted.correction.turn) == pytest.approx((2, 70), abs=1e-3)


def test_a_view_of_the_horizon_has_a_footprint_short_of_it_and_uncertainty_that_grows():
    ground = Ground.of_photo(replace(CAMERA, pitch=-10), SHAPE)
    assert 990 < max(metres(CAMERA.position, corner) for corner in ground.footprint) < 1001
    assert shapely.LinearRing(np.fliplr(ground.footprint)).is_ccw
    column = [(160, y) for y in (240, 180, 130, 110)]
    truth = Ground.of_photo(replace(CAMERA, pitch=-11.9), SHAPE)
    errors = list(map(metres, ground.outline(column), truth.outline(column), strict=True))
    assert (np.diff(ground.uncertainties(column)) > 0).all()
    assert (ground.uncertainties(column) > errors).all()


@pytest.mark.parametrize("east", [-179.5, 180.5])
def test_a_footprint_across_the_antimeridian_is_cut_in_two(east):
    parts = cut_at_antimeridian(shapely.Polygon([(179, 0), (179, 1), (east, 1), (east, 0)])).geoms
    assert sorted(part.bounds for part in parts) == [(-180, 0, -179.5, 1), (179, 0, 180, 1)]
    assert all(part.exterior.is_ccw for part in parts)


def test_utm_coordinates_name_their_zone_and_datum():
    assert str(utm(-5.8214, -61.9372)) == "617664 m E, 9356428 m N, UTM zone 20 South, WGS 84"
