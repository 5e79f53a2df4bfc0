import json
from dataclasses import asdict

import numpy as np
import pillow_heif
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from PIL.ExifTags import GPS, IFD, Base
from PIL.TiffImagePlugin import IFDRational

from dossel.geo.camera import Camera
from dossel.geo.coordinates import distance_m
from dossel.geo.ground import Ground
from dossel.geo.tags import read_camera
from dossel.geo.xmp import MAX_XMP_BYTES, read_xmp
from tests.tagged import NADIR, gps_tags, tagged_photo, xmp_packet


def test_a_real_dji_photo(data):
    camera = read_camera(data / "formats/dji/DJI_0024.JPG")
    assert camera.position == pytest.approx((46.8428646, -91.9936967), abs=1e-7)
    assert (camera.time, camera.height, camera.yaw) == ("2016-06-23T16:32:43", 39.9, 220)
    # A 3.61 mm lens, and the whole width of a 6.17 mm sensor, though the photo is 16:9.
    assert camera.resolution * 4000 == pytest.approx(39.9 * 6.17 / 3.61, rel=0.02)


def test_a_real_sensefly_photo_that_was_shrunk_after_the_flight(data):
    camera = read_camera(data / "formats/sensefly/IMG_0446.jpg")
    assert camera.position == pytest.approx((41.0346708, -83.3057253))
    assert camera.time == "2013-06-04T17:38:03+00:00"
    assert (camera.yaw, camera.yaw_source) == (pytest.approx(70.062, abs=1e-3), "course")
    # A 4.3 mm lens on a sensor 6.198 mm wide, 66.11 m up.
    assert camera.resolution * 3240 == pytest.approx(66.11 * 6.198 / 4.3, rel=1e-3)


@pytest.mark.parametrize("name", ["a.jpg", "a.tif", "a.webp"])
@pytest.mark.parametrize("elements", [False, True])
def test_every_container_and_xmp_form_says_the_same(tmp_path, name, elements):
    packet = xmp_packet(NADIR | {"GimbalYawDegree": "-30.50"}, elements=elements)
    camera = read_camera(tagged_photo(tmp_path / name, xmp=packet))
    assert camera.position == pytest.approx((-5.5, -62.5))
    assert (camera.height, camera.yaw, camera.pitch) == (100, 329.5, -90)
    assert camera.focal == pytest.approx(24 * 80 / 43.27)
    assert Camera(**json.loads(json.dumps(asdict(camera)))) == camera


def test_the_sensor_size_gives_the_scale_before_the_35_mm_equivalent(tmp_path):
    exif = {
        Base.FocalLength: 8.8,
        Base.FocalPlaneXResolution: 5472 / 1.32,
        Base.FocalPlaneResolutionUnit: 3,
        Base.FocalLengthIn35mmFilm: 50,
    }
    photo = tagged_photo(tmp_path / "a.jpg", np.zeros((8, 5472, 3), np.uint8), exif=exif)
    assert read_camera(photo).resolution == pytest.approx(0.0274, abs=1e-4)


@pytest.mark.parametrize(
    "exif",
    [
        {Base.FocalLength: 8.8},
        {Base.FocalLengthIn35mmFilm: 0},
        {Base.FocalLengthIn35mmFilm: 24, Base.DigitalZoomRatio: 2.0},
    ],
)
def test_a_focal_length_is_never_assumed(tmp_path, exif):
    assert read_camera(tagged_photo(tmp_path / "a.jpg", exif=exif)).resolution is None


@pytest.mark.parametrize("xmp", [{}, {"AbsoluteAltitude": 300}, {"RelativeAltitude": -12}])
def test_an_altitude_is_not_a_height(tmp_path, xmp):
    at = gps_tags(-5.5, -62.5) | {GPS.GPSAltitude: 300.0}
    assert read_camera(tagged_photo(tmp_path / "a.jpg", at=at, xmp=xmp)).height is None


@pytest.mark.parametrize(
    "at",
    [
        {GPS.GPSLatitude: (5.0, 30.0, 0.0), GPS.GPSLongitude: (62.0, 30.0, 0.0)},
        gps_tags(0, 0),
        gps_tags(95, 10),
        gps_tags(-5, -62) | {GPS.GPSStatus: "V"},
    ],
)
def test_a_position_with_no_hemisphere_or_no_fix_is_unknown(tmp_path, at):
    camera = read_camera(tagged_photo(tmp_path / "a.jpg", at=at))
    assert camera.position is None
    assert "hemisphere" in camera.cause or "no fix" in camera.cause


@pytest.mark.parametrize("spelling", ["GpsLongitude", "GpsLongtitude", "Longitude"])
def test_xmp_gives_the_position_that_exif_lacks(tmp_path, spelling):
    photo = tagged_photo(tmp_path / "a.jpg", at=None, xmp={"GpsLatitude": -3.1, spelling: -60.2})
    assert read_camera(photo).position == (-3.1, -60.2)


@pytest.mark.parametrize(
    ("xmp", "yaw", "source"),
    [
        ({"GimbalYawDegree": 10, "FlightYawDegree": 14}, 10, "gimbal"),
        ({"GimbalYawDegree": 10, "FlightYawDegree": 60}, 60, "aircraft"),
        ({"GimbalYawDegree": -170, "GimbalRollDegree": 180, "FlightYawDegree": 12}, 10, "gimbal"),
        ({"FlightYawDegree": -50}, 310, "aircraft"),
        ({"GimbalYawDegree": 10, "GimbalRollDegree": 180}, 190, "gimbal"),
        ({"GimbalYawDegree": "nan"}, None, None),
    ],
)
def test_which_yaw_is_used_is_recorded(tmp_path, xmp, yaw, source):
    camera = read_camera(tagged_photo(tmp_path / "a.jpg", xmp=xmp | {"GimbalPitchDegree": -90}))
    assert (camera.yaw, camera.yaw_source, camera.oblique) == (yaw, source, False)


def test_a_time_keeps_its_fraction_and_zone(tmp_path):
    exif = {
        Base.DateTimeOriginal: "2024:06:05 10:00:01",
        Base.SubsecTimeOriginal: "25",
        Base.OffsetTimeOriginal: "-04:00",
    }
    camera = read_camera(tagged_photo(tmp_path / "a.jpg", exif=exif))
    assert camera.time == "2024-06-05T10:00:01.250000-04:00"


def test_xmp_with_entities_or_past_the_limit_holds_nothing():
    packet = xmp_packet(NADIR)
    assert read_xmp(packet)["dji:RelativeAltitude"] == "100"
    assert read_xmp(b'<!DOCTYPE x [<!ENTITY a "1">]>' + packet) == {}
    assert read_xmp(packet + b" " * MAX_XMP_BYTES) == {}
    assert read_xmp(b"<a>" * 50_000 + b"</a>" * 50_000) == {}


@pytest.fixture(scope="module")
def scratch(tmp_path_factory):
    return tmp_path_factory.mktemp("fuzz")


@settings(max_examples=150)
@given(
    suffix=st.sampled_from([".jpg", ".tif"]),
    damage=st.lists(st.tuples(st.integers(0, 800), st.integers(0, 255)), max_size=8),
)
def test_damaged_tags_give_less_and_never_raise(scratch, suffix, damage):
    path = tagged_photo(scratch / f"a{suffix}")
    content = bytearray(path.read_bytes())
    for at, value in damage:
        content[at] = value
    path.write_bytes(content)
    assert_sound(read_camera(path))


@settings(max_examples=100)
@given(
    st.dictionaries(
        st.sampled_from([*NADIR, "GimbalRollDegree", "GpsLatitude", "CalibratedOpticalCenterX"]),
        st.floats() | st.floats(-200, 200) | st.text("0123456789+-.e/ <&", max_size=8),
    )
)
def test_any_xmp_values_give_finite_places(scratch, values):
    xmp = NADIR | {"CalibratedFocalLength": 3666} | values
    assert_sound(read_camera(tagged_photo(scratch / "b.jpg", xmp=xmp)))


def assert_sound(camera):
    place = Ground.of_photo(camera, (48, 64)).locate(0, 0)
    json.dumps([asdict(camera), place and asdict(place)], allow_nan=False)
    assert place is None or (abs(place.latitude) <= 90 and abs(place.longitude) <= 180)


def test_the_uncertainty_covers_both_yaws_where_they_differ(tmp_path):
    def corner(gimbal, flight, model="FC3411"):
        xmp = NADIR | {"GimbalYawDegree": gimbal, "FlightYawDegree": flight}
        photo = tagged_photo(tmp_path / "a.jpg", xmp=xmp, main={Base.Model: model})
        return Ground.of_photo(read_camera(photo), (48, 64)).locate(0, 0)

    said, if_gimbal_is_right = corner(160, 110), corner(160, 160)
    assert said.position == corner(110, 110).position
    assert 50 < distance_m(said.position, if_gimbal_is_right.position) < said.uncertainty_m
    assert corner(160, 110, "ZenmuseP1") == if_gimbal_is_right


PIX4D, SKYDIO = "http://pix4d.com/camera/1.0/", "https://www.skydio.com/drone-skydio/1.0/"
PARROT = {"CameraYawDegree": 110, "CameraPitchDegree": -80, "CameraRollDegree": 0}
NED = "<d:Roll>0</d:Roll><d:Pitch>-80</d:Pitch><d:Yaw>110</d:Yaw>"


@pytest.mark.parametrize(
    "packet",
    [
        xmp_packet(PARROT, "http://www.parrot.com/drone-parrot/1.0/", elements=True),
        xmp_packet({"Yaw": 110, "Pitch": 10, "Roll": 0}, "http://ns.sensefly.com/Camera/1.0/"),
        xmp_packet({"Yaw": "220/2", "Pitch": "100/10", "Roll": "0/1"}, PIX4D),
        xmp_packet({"Yaw": 110, "Pitch": -80, "Roll": 0}, PIX4D),
        xmp_packet(
            {"VehicleOrientationNED": NED.replace("110", "7"), "CameraOrientationNED": NED},
            SKYDIO,
            elements=True,
        ),
        xmp_packet({"CameraOrientationNED": ""}, SKYDIO, elements=True).replace(
            b"<d:CameraOrientationNED", b'<d:CameraOrientationNED d:Pitch="-80" d:Yaw="110"'
        ),
    ],
    ids=["Parrot", "senseFly", "fractions", "Autel", "Skydio", "Skydio's attributes"],
)
def test_each_makers_angles_give_the_same_view(tmp_path, packet):
    camera = read_camera(tagged_photo(tmp_path / "a.jpg", xmp=packet))
    assert (camera.yaw, camera.pitch) == (110, -80)


def test_parrots_height_is_a_fraction(tmp_path):
    packet = xmp_packet({"AboveGroundAltitude": "18350080/262144"}, PIX4D)
    assert read_camera(tagged_photo(tmp_path / "a.jpg", xmp=packet)).height == 70


@pytest.mark.parametrize(
    "latitude",
    [(5.0, 49.284, IFDRational(0, 0)), (5.8214, IFDRational(0, 0), IFDRational(0, 0)), (5.8214,)],
)
def test_odd_fractions_are_read(tmp_path, latitude):
    at = gps_tags(-5, -62) | {GPS.GPSLatitude: latitude}
    camera = read_camera(tagged_photo(tmp_path / "a.jpg", at=at))
    assert (camera.position, camera.accuracy_m) == (pytest.approx((-5.8214, -62)), None)


def test_tags_that_contradict_each_other_give_no_position_and_name_both(tmp_path):
    xmp = {"GpsLatitude": 5.5, "GpsLongitude": -62.5}
    camera = read_camera(tagged_photo(tmp_path / "a.jpg", xmp=xmp))
    assert camera.position is None
    assert "-5.50000, -62.50000 and 5.50000, -62.50000" in camera.cause


@pytest.mark.parametrize(("written", "scaled"), [((4000, 3000), True), ((4000, 2250), False)])
def test_a_resized_photo_keeps_its_scale_but_a_cropped_one_does_not(tmp_path, written, scaled):
    exif = dict(zip((Base.ExifImageWidth, Base.ExifImageHeight), written, strict=True))
    photo = tagged_photo(tmp_path / "a.jpg", exif=exif | {Base.FocalLengthIn35mmFilm: 24})
    assert (read_camera(photo).resolution is not None) == scaled


@pytest.mark.parametrize("kind", ["HEIF", "AVIF"])
def test_heic_and_avif_say_what_their_jpeg_says(tmp_path, kind):
    original = tagged_photo(tmp_path / "a.jpg", main={Base.Orientation: 6})
    with Image.open(original) as photo:
        tags = {"exif": photo.info["exif"], "xmp": photo.info["xmp"]}
        if kind == "HEIF":
            pillow_heif.from_bytes("RGB", photo.size, photo.tobytes()).save(tmp_path / "b", **tags)
        else:
            photo.save(tmp_path / "b", kind, **tags)
    assert read_camera(tmp_path / "b") == read_camera(original)


def test_a_raw_photo_has_the_scale_of_its_sensor(tmp_path):
    tags = Image.Exif()
    tags.update({Base.Make: "DJI", 33421: (2, 2), 33422: b"\0\1\1\2", 50706: b"\1\4\0\0"})
    tags[IFD.Exif], tags[IFD.GPSInfo] = {Base.FocalLengthIn35mmFilm: 24}, gps_tags(-5.5, -62.5)
    path = tmp_path / "a.DNG"
    Image.fromarray(np.ones((48, 64), np.uint16)).save(path, "TIFF", exif=tags.tobytes())
    photometric = bytes.fromhex("0601 0300 01000000")  # from grey to a colour filter array
    path.write_bytes(path.read_bytes().replace(photometric + b"\1\0", photometric + b"\x23\x80"))
    camera = read_camera(path)
    assert (*camera.position, camera.focal) == pytest.approx((-5.5, -62.5, 24 * 80 / 43.27))
