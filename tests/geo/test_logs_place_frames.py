import contextlib
from datetime import UTC, datetime
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL.ExifTags import Base

from dossel.errors import InputError, LimitError
from dossel.geo import logs
from dossel.geo.camera import Camera
from dossel.geo.coordinates import is_fix
from dossel.geo.positions import Positions
from tests.tagged import tagged_photo

CLEAN = "file,latitude,longitude,height,yaw,pitch\nação.jpg,-3.125,-60.5,1200.5,90,-90\n"
GEO_TXT = "WGS84 UTM 20S\n# name x y z yaw pitch roll\na.jpg 500000 9400000 310 45 2 0 0.5\n"
GPX = """<?xml version="1.0"?><gpx version="1.1" xmlns="http://www.topografix.com/GPX/1/1">
<trk><trkseg>
<trkpt lat="-3.000" lon="-60.0"><ele>900</ele><time>2024-06-05T14:00:00Z</time></trkpt>
<trkpt lat="-3.004" lon="-60.0"><time>2024-06-05T14:00:10Z</time></trkpt>
<trkpt lat="-3.500" lon="-60.0"><time>2024-06-05T15:00:00Z</time></trkpt>
</trkseg></trk></gpx>"""


def logged(folder, content, names=("ação.jpg",), name="log.csv"):
    (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return Positions.read([(name, Path(name), None) for name in names], folder / name).logged


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.encode("utf-8-sig"),
        CLEAN.replace(",", "\t").encode("utf-16"),
        CLEAN.replace("\n", "\r"),
        "Flight 7\n\n" + CLEAN + ",,,,,\n\n",
        "sep=;\r\nArquivo;Latitude;Longitude;Altura (m);Rumo;Pitch\r\n"
        "AÇÃO.JPG;-3,125;-60,5;1.200,5;90;-90\r\n".encode("cp1252"),
        'Image, Lon, Lat, AGL, Yaw, Pitch\nD:\\card\\ação.jpg,"-60,5","-3,125","1200,5",90,-90',
        'photo,lat,lon,height_m,yaw,pitch\nação,3°07\'30"S,60 30 O,"1,200.5",-270,\u221290\n',
        CLEAN + CLEAN,
        "file,lat,lon,height,AGL,yaw,GimbalYaw,pitch,GimbalPitch\n"
        "ação.jpg,-3.125,-60.5,1290,1200.5,84,90,-6,-90\n",
    ],
)
def test_a_log_reads_the_same_however_it_was_saved(tmp_path, content):
    camera = logged(tmp_path, content)["ação.jpg"]
    assert camera.position == (-3.125, -60.5)
    assert (camera.height, camera.yaw, camera.pitch) == (1200.5, 90, -90)


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("a.jpg,-3.125.678,-60", "line 2: '-3.125.678' is not a latitude"),
        ("a.jpg,9400000,500000", "not a latitude"),
        ("a.jpg,-3 N,-60", "not a latitude"),
        ("a.jpg,-3,", "not a longitude"),
        ("a.jpg,-3,125,-60,5", "more cells than headings"),
        ("a.jpg,-3,-60\na.jpg,-4,-60", "line 3: a.jpg is already in the log"),
        ("b.jpg,-3,-60", "could be x/b.jpg or y/b.jpg"),
        ("c.jpg,-3,-60", "names none of the frames"),
    ],
)
def test_what_cannot_be_read_without_a_guess_is_refused(tmp_path, rows, cause):
    with pytest.raises(InputError, match=cause):
        logged(tmp_path, f"file,lat,lon\n{rows}\n", ["a.jpg", "x/b.jpg", "y/b.jpg"])


def test_frames_with_no_fix_or_no_row_have_no_position(tmp_path, caplog):
    content = "file,lat,lon,altitude,height (ft)\na,,,900,\nb,0,0,,\nc,-3,-60,900,1000\n"
    cameras = logged(tmp_path, content, ["a.jpg", "b.jpg", "c.jpg", "d.jpg"])
    assert (cameras["c.jpg"].position, cameras["c.jpg"].height) == ((-3, -60), pytest.approx(304.8))
    assert (
        cameras["a.jpg"] == cameras["b.jpg"] == Camera(cause="Its row in the log has no position.")
    )
    assert cameras["d.jpg"] == Camera(cause="It is not in the log.")
    assert "1, such as d.jpg" in caplog.text


def test_geo_txt_is_reprojected_and_its_altitude_is_not_a_height(tmp_path):
    content = GEO_TXT + "b.jpg\t500000\t9400000\t310\t0 0 0 2\n"
    first, second = logged(tmp_path, content, ["a.jpg", "b.jpg"], "geo.txt").values()
    assert first.position == pytest.approx((-5.428226, -63), abs=2e-5)
    assert (first.height, first.yaw, first.pitch, first.accuracy_m) == (None, 45, -88, 0.5)
    assert (second.yaw, second.pitch, second.accuracy_m) == (None, None, 2)


def test_geo_txt_has_longitude_first(tmp_path):
    cameras = logged(tmp_path, "EPSG:4326\r\na.jpg -60.5 -3.25\r\n", ["a.jpg"], "geo.txt")
    assert cameras["a.jpg"].position == (-3.25, -60.5)


def test_the_log_overrides_the_tags_and_height_overrides_both(tmp_path):
    frame = "ação.jpg", tagged_photo(tmp_path / "a.jpg", at=(-3.1251, -60.5)), None
    (tmp_path / "log.csv").write_text(CLEAN.replace("height", "AGL"), "utf-8")
    camera = Positions.read([frame], tmp_path / "log.csv", height=80).camera(*frame)
    assert (camera.position, camera.height, camera.height_source) == ((-3.125, -60.5), 80, "given")
    assert camera.resolution == pytest.approx(80 / (24 * 80 / 43.27))


def by_track(folder, times, offset, zone="", track=GPX):
    (folder / "track.GPX").write_text(track)
    frames = []
    for time in times:
        exif = {Base.DateTimeOriginal: f"2024:06:05 {time}", Base.OffsetTimeOriginal: zone}
        frames.append((time, tagged_photo(folder / f"{len(frames)}.jpg", at=None, exif=exif), None))
    return Positions.read(frames, folder / "track.GPX", clock_offset=offset).logged


@pytest.mark.parametrize(
    ("time", "offset", "zone"),
    [
        ("14:00:05", 0, ""),
        ("10:00:05", "-4:00", ""),
        ("10:00:35", "-3:59:30", "-04:00"),
        ("14:01:05", "60", ""),
        ("10:00:05", None, "-04:00"),
    ],
)
def test_a_track_places_frames_between_its_fixes(tmp_path, time, offset, zone):
    camera = by_track(tmp_path, [time], offset, zone)[time]
    assert camera.position == pytest.approx((-3.002, -60))
    assert datetime.fromisoformat(camera.time) == datetime(2024, 6, 5, 14, 0, 5, tzinfo=UTC)
    assert camera.height is None
    assert 44 < camera.accuracy_m < 200  # the aircraft covers 44 m in a second


def test_frames_in_a_gap_or_off_the_track_get_no_position(tmp_path, caplog):
    times = ["13:59:00", "14:00:00", "14:30:00", "15:00:00", "15:01:00"]
    cameras = by_track(tmp_path, times, 0)
    assert [time for time in times if cameras[time].position] == ["14:00:00", "15:00:00"]
    assert "off the track" in cameras["14:30:00"].cause
    assert "3, such as 13:59:00" in caplog.text


@pytest.mark.parametrize(
    ("offset", "track", "cause"),
    [
        (None, GPX, "which time zone"),
        ("-4", GPX, "could be hours or seconds"),
        ("-0:00:04", GPX, "14:00:00 UTC to .* at 2024-06-05 10:00:09 UTC. Check --clock-offset"),
        ("4 hours", GPX, "takes seconds or H:MM"),
        (0, GPX[:200], "not a readable GPX"),
        (0, GPX.replace("time>", "name>"), "no track points with times"),
        (0, '<!DOCTYPE gpx [<!ENTITY a "b">]><gpx/>', "entities"),
    ],
)
def test_a_track_that_cannot_be_matched_says_why(tmp_path, offset, track, cause):
    with pytest.raises(InputError, match=cause):
        by_track(tmp_path, ["10:00:05"], offset, track=track)


def test_a_track_past_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(logs, "MAX_GPX_BYTES", 100)
    with pytest.raises(LimitError):
        by_track(tmp_path, ["10:00:05"], 0)


@pytest.mark.parametrize("height", [0, -5, float("nan"), float("inf")])
def test_a_senseless_height_is_refused(height):
    with pytest.raises(InputError, match="--height"):
        Positions.read([], height=height)


@pytest.fixture(scope="module")
def scratch(tmp_path_factory):
    return tmp_path_factory.mktemp("fuzz")


TIMED = "file,lat,lon,time\nação.jpg,-3,-60,2024-06-05 10:00:00-04:00\n"
SCRAPS = [b"\0", b'"', b",", b";", b"\n", b"nan", b"e999", b"9" * 30, b"-", b":", b"<", b"\xff"]


@settings(max_examples=300)
@given(
    sample=st.sampled_from([CLEAN, TIMED, GEO_TXT, GPX]),
    edits=st.lists(
        st.tuples(
            st.integers(0, 400), st.integers(0, 3), st.sampled_from(SCRAPS) | st.binary(max_size=4)
        ),
        max_size=4,
    ),
)
def test_a_damaged_log_gives_real_places_or_a_clear_error(scratch, sample, edits):
    content = sample.encode()
    for at, cut, scrap in edits:
        at %= len(content)
        content = content[:at] + scrap + content[at + cut :]
    (path := scratch / "log").write_bytes(content)
    with contextlib.suppress(InputError):
        cameras = logs.read_log(path).cameras
        assert all(is_fix(*camera.position) for camera in cameras if camera.position)
