import json
import math
from dataclasses import asdict

import av
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dossel.geo.coordinates import distance_m, is_fix
from dossel.geo.positions import Positions
from dossel.geo.srt import parse_srt
from dossel.tables import read_text

LAYOUTS = {
    "[latitude: -3.100000] [longitude: -60.200000] [rel_alt: 85.500 abs_alt: 140.1]": 85.5,
    "[latitude : -3.100000] [longtitude : -60.200000] [altitude: 140.100000]": None,
    "HOME(-61.0000,-4.0000) 2024.06.05 10:00:00\nGPS(-60.2000,-3.1000,16) BAROMETER:85.5": 85.5,
    "HOME(-61.0000,-4.0000) 2024.6.5 10:00:00\nGPS(-60.2000,-3.1000,16) Hb:85.5 Hs:80.0": 85.5,
    "GPS(-3.1000,-60.2000,0.0M) BAROMETER:85.5M": 85.5,
    "F/2.8, GPS (-60.2000, -3.1000, 17), D 22.10m, H 85.50m, H.S 3.00m/s, V.S n/a": 85.5,
    "F/2.8, RTK (-60.2000, -3.1000, 17), D 22.10ft, H 250.00ft": 76.2,
    "HOME(W: 61.0000, S: 4.0000) 2025-08-27 13:21:35\nGPS(W: 60.2000, S: 3.1000, 174.21m)": None,
    "HOME(-61.0000, -4.0000) 2019.9.8 16:49:24\\NGPS(W: -60.-2000, S: -3.1000, -37) ReH:85 \\N": 85,
    "GPS(3.1000S, 60.2000W, 12)": None,
    "Home Lat: -4.0000 Home Lon: -61.0000 Lat: -3.1000 Lon: -60.2000": None,
}


def subtitles(*cues):
    return "".join(
        f"{n + 1}\n00:00:{n:02},000 --> 00:00:{n + 1:02},000\n{cue}\n\n"
        for n, cue in enumerate(cues)
    )


@pytest.mark.parametrize(("cue", "height"), LAYOUTS.items())
def test_each_layout_keeps_latitude_and_longitude_apart(cue, height):
    camera = parse_srt(subtitles(cue)).at(0)
    assert (camera.position, camera.height) == ((-3.1, -60.2), height)


@pytest.mark.parametrize(
    ("name", "second", "position", "height", "time"),
    [
        ("air2s.srt", 0, (41.424724, 2.234156), None, "2022-08-07T13:40:40.774000"),
        ("matrice_300.srt", 5, (36.6146, -6.112), 8.4, "2022-06-21T16:06:22"),
        ("mavic_air.SRT", 0, None, None, "2018-02-19T08:04:51.265000"),
        ("mavic_mini.SRT", 1, (48.0771, -121.7458), 200.7, None),
        ("mavic_pro.SRT", 0, (-20.2533, 149.0251), 1.9, "2017-08-05T14:11:51"),
        ("old_format.SRT", 3, (-20.2533, 149.0251), 2.0, "2017-08-05T14:11:53"),
        ("p4_rtk.SRT", 1, (-34.237911, -58.85174), 85.83, None),
    ],
)
def test_real_files(data, name, second, position, height, time):
    camera = parse_srt(read_text(data / "formats/dji-srt" / name)).at(second)
    assert (camera.position, camera.height, camera.time) == (position, height, time)
    assert camera.oblique == (name == "p4_rtk.SRT")


@pytest.mark.parametrize(
    "cue",
    [
        "F.PRY (2.7°, -7.0°, 11.1°), G.PRY (-89.0°, 0.0°, -110.5°)",
        "[gb_yaw: -110.5 gb_pitch: -89.0 gb_roll: 0.0]",
    ],
)
def test_the_gimbals_angles_are_read(cue):
    camera = parse_srt(subtitles(cue)).at(0)
    assert (camera.yaw, camera.pitch) == (249.5, -89)


def test_a_video_takes_positions_from_the_file_beside_it(tmp_path):
    cues = "GPS(0.0000,0.0000,0)", "GPS(-60.2000,-3.1000,9)", "GPS(-60.2000,-3.1002,9)"
    (tmp_path / "clip.SRT").write_text(subtitles(*cues))
    found = [Positions().camera("clip", tmp_path / "clip.MP4", t).position for t in (0, 1.5, 30)]
    assert found == [None, pytest.approx((-3.1001, -60.2), abs=1e-7), None]
    assert Positions().camera("other", tmp_path / "other.MP4", 0).position is None


@settings(max_examples=200)
@given(
    st.lists(
        st.sampled_from([*LAYOUTS, "GPS(", "G.PRY (", "-->", "9" * 40, "2024.13.45 99:00:00"])
        | st.from_regex(r"\n\d\d:\d\d:\d\d,\d{3} -->", fullmatch=True)
        | st.text("0123456789-.,() HM", max_size=12)
    ),
    st.floats(0, 1e5),
)
def test_any_text_gives_real_places_or_none(scraps, second):
    timeline = parse_srt(subtitles("".join(scraps)))
    assert list(timeline.seconds) == sorted(timeline.seconds)
    for camera in (*timeline.cameras, timeline.at(second)):
        json.dumps(asdict(camera), allow_nan=False)
        assert camera.position is None or is_fix(*camera.position)


def test_radians_are_turned_to_degrees():
    cue = "[latitude : {:.6f}] [longitude : {:.6f}]".format(*map(math.radians, (-5.8214, -61.9372)))
    camera = parse_srt(subtitles(cue)).at(0)
    assert distance_m(camera.position, (-5.8214, -61.9372)) < camera.accuracy_m < 7


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("clip.ass", "[Events]\nDialogue: 0,0:00:02.00,0:00:03.00,Default,,0,0,0,,{cue}\n"),
        ("clip.vtt", "WEBVTT\n\n00:02.000 --> 00:03.000\n{cue}\n"),
    ],
)
def test_other_kinds_of_subtitle_file_are_read(tmp_path, name, text):
    (tmp_path / name).write_text(text.format(cue="GPS(W: 60.2000, S: 3.1000, 17m)"))
    assert Positions().camera("clip", tmp_path / "clip.MP4", 2).position == (-3.1, -60.2)


def test_subtitles_that_appear_change_the_fingerprint_and_end_the_cause(tmp_path):
    frame = "clip", tmp_path / "clip.MP4", 0
    before = Positions().fingerprint(*frame)
    assert "no subtitles" in Positions().camera(*frame).cause
    (tmp_path / "clip.srt").write_text(subtitles("GPS(-60.2000,-3.1000,9)"))
    assert Positions().fingerprint(*frame) != before
    assert Positions().camera(*frame).cause is None


@pytest.mark.parametrize(
    ("pair", "position"),
    [("-60.2000,-3.1000", (-3.1, -60.2)), ("-3.1000,-60.2000", (-3.1, -60.2)), ("60.2,3.1", None)],
)
def test_subtitles_are_checked_against_the_videos_own_tag(tmp_path, pair, position):
    with av.open(tmp_path / "clip.mov", "w") as video:
        video.metadata["location"] = "-03.1001-060.2001/"
        stream = video.add_stream("mpeg4", 1, width=16, height=16)
        video.mux([*stream.encode(av.VideoFrame(16, 16)), *stream.encode()])
    (tmp_path / "clip.srt").write_text(subtitles(f"GPS({pair},9)"))
    camera = Positions().camera("clip", tmp_path / "clip.mov", 0)
    assert camera.position == position
    assert position or "say 3.10000, 60.20000, but its tags say -3.10010, -60.20010" in camera.cause
