import csv
import hashlib
import html
import io
import json
import math
import re
import shutil
import zipfile
from xml.etree import ElementTree

import numpy as np
import pytest
import shapely
from PIL import Image
from PIL.ExifTags import Base
from pyogrio.raw import read as read_layer
from pyproj import Geod

import dossel
from dossel.errors import InputError, OutputError
from dossel.sightings.records import Verdict
from dossel.store.run import Run
from tests.flights import by_colour, canopy, roof
from tests.tagged import NADIR, tagged_photo

EARTH = Geod(ellps="WGS84")
SCALE = 0.5
ROOF_M2 = 25  # what JPEG's blur leaves red of a square of 6 m
HEIGHT = SCALE * 24 * 800 / 43.27
# Each frame's position and yaw, and its roof's centre in pixels.
FRAMES = {
    "a.jpg": ((-5.5, -62.5), 37, (500, 100)),
    "=b & ç.jpg": ((2.8, -60.7), -120, (90, 400)),
    "c.jpg": ((-2.1, 113.9), 179, (200, 80)),
    "d.jpg": ((0.7, 24.5), 0, (560, 380)),
}
NOTE = '<script>alert("&")</script>\x07'
EXIF = {
    Base.FocalLengthIn35mmFilm: 24,
    Base.DateTimeOriginal: "2024:06:05 10:00:00",
    Base.OffsetTimeOriginal: "-04:00",
}


def roofed(seed, x, y):
    return roof(canopy(seed, (480, 640)), x, y)


@pytest.fixture(scope="module", autouse=True)
def _by_colour():
    with pytest.MonkeyPatch.context() as patch:
        by_colour(patch)
        yield


def truth(name):
    (latitude, longitude), yaw, (x, y) = FRAMES[name]
    bearing = yaw + math.degrees(math.atan2(x - 320, 240 - y))
    return EARTH.fwd(longitude, latitude, bearing, SCALE * math.hypot(x - 320, y - 240))[:2]


@pytest.fixture(scope="module")
def survey(tmp_path_factory):
    """A run whose card is gone, with its second frame confirmed."""
    card, folder = tmp_path_factory.mktemp("card"), tmp_path_factory.mktemp("run")
    digests = {}
    for seed, (name, (at, yaw, spot)) in enumerate(FRAMES.items()):
        xmp = NADIR | {"RelativeAltitude": HEIGHT, "GimbalYawDegree": yaw}
        tagged_photo(card / name, roofed(seed, *spot), at=at, xmp=xmp, exif=EXIF)
        digests[name] = hashlib.sha256((card / name).read_bytes()).hexdigest()
    dossel.survey(card, folder, fast=True)
    with Run.open(folder) as run:
        verdict = Verdict(True, NOTE, "camp", "Ana", "2024-06-06T09:00:00+00:00")
        run.set_verdict(run.sighting("=b & ç.jpg"), verdict)
    shutil.rmtree(card)
    return folder, digests


def read_back(path):
    """What GDAL sees: each entry's geometry and fields, by its source file."""
    options = {"X_POSSIBLE_NAMES": "longitude", "Y_POSSIBLE_NAMES": "latitude"}
    meta, _, wkb, columns = read_layer(
        path, layer=0, datetime_as_string=True, **(options if path.suffix == ".csv" else {})
    )
    entries = {}
    for shape, *values in zip(shapely.from_wkb(wkb), *columns, strict=True):
        fields = dict(zip(meta["fields"], values, strict=True))
        if path.suffix == ".gpx":
            fields |= dict(line.split(": ", 1) for line in fields["desc"].splitlines())
        entries[fields["source_file"].lstrip("'")] = shape, fields
    return entries


@pytest.mark.parametrize("suffix", [".gpx", ".kml", ".kmz", ".geojson", ".gpkg", ".csv"])
def test_every_format_carries_the_place_and_the_evidence(run, survey, tmp_path, suffix):
    folder, digests = survey
    assert run("export", folder, "-o", tmp_path / f"out{suffix}").exit_code == 0
    entries = read_back(tmp_path / f"out{suffix}")
    assert set(entries) == set(FRAMES)
    for name, (point, fields) in entries.items():
        assert EARTH.inv(point.x, point.y, *truth(name))[2] < 0.01 * 640 * SCALE
        assert float(fields["area_m2"]) == pytest.approx(ROOF_M2, rel=0.4)
        assert 5 < float(fields["uncertainty_m"]) < 50
        assert fields["source_sha256"] == digests[name]
        assert fields["capture_time"].startswith("2024-06-05T10:00:00")
        assert fields["model_sha256"] == dossel.load_model().fingerprint
    fields = entries["=b & ç.jpg"][1]
    assert (fields["verdict"], fields["reviewer"]) == ("confirmed", "Ana")
    if suffix == ".gpx":
        assert fields["type"] == "camp"
        assert re.fullmatch(r"camp, \dx\dm, 2024-06-05, \+-\d+m", fields["cmt"])
    assert fields["verdict_note"] == NOTE.replace("\x07", "\ufffd")
    assert fields["verdict_time"].startswith("2024-06-06T09:00:00")


@pytest.fixture
def judged(survey, tmp_path):
    folder = shutil.copytree(survey[0], tmp_path / "run")
    with Run.open(folder) as run:
        run.set_verdict(run.sighting("d.jpg"), Verdict(False))
    return folder


def test_the_dismissed_never_go_out_and_confirmed_narrows_it(judged, tmp_path):
    (everything,) = dossel.export(judged, tmp_path / "all.geojson")
    (confirmed,) = dossel.export(judged, tmp_path / "some.GeoJSON", confirmed=True)
    assert "d.jpg" not in read_back(everything)
    assert list(read_back(confirmed)) == ["=b & ç.jpg"]


@pytest.mark.parametrize("suffix", [".gpx", ".kmz", ".geojson", ".gpkg"])
def test_nothing_to_export_is_an_empty_file_that_opens(judged, tmp_path, suffix):
    with Run.open(judged) as run:
        run.set_verdict(run.sighting("=b & ç.jpg"), None)
    assert read_back(dossel.export(judged, tmp_path / f"a{suffix}", confirmed=True)[0]) == {}


def test_a_kmz_shows_each_thing_and_keeps_notes_as_text(survey, tmp_path):
    with zipfile.ZipFile(dossel.export(survey[0], tmp_path / "a.kmz")[0]) as kmz:
        texts = [
            d.text
            for d in ElementTree.fromstring(kmz.read("doc.kml")).iterfind(".//{*}description")
        ]
        thumbnails = [np.array(Image.open(io.BytesIO(kmz.read(t.split('"')[1])))) for t in texts]
    assert len(thumbnails) == len(FRAMES)
    assert all(
        ((thumbnail[..., 0] > 170) & (thumbnail[..., 1] < 80)).sum() > 150
        for thumbnail in thumbnails
    )
    assert not any("<script" in text for text in texts)
    assert any(html.escape(NOTE[:-1]) in text for text in texts)


@pytest.mark.parametrize(("geometry", "area"), [("outline", ROOF_M2), ("footprint", 320 * 240)])
def test_polygons_run_counter_clockwise_around_the_thing(survey, tmp_path, geometry, area):
    (path,) = dossel.export(survey[0], tmp_path / "a.geojson", geometry=geometry)
    for feature in json.loads(path.read_bytes())["features"]:
        polygon = shapely.geometry.shape(feature["geometry"])
        assert polygon.contains(shapely.Point(truth(feature["properties"]["path"])))
        assert EARTH.geometry_area_perimeter(polygon)[0] == pytest.approx(area, rel=0.4)


def test_gpx_is_split_for_small_units_and_old_parts_go(survey, tmp_path, monkeypatch):
    path, limit = tmp_path / "out/a.gpx", "dossel.reports.export.GPX_POINTS"
    monkeypatch.setattr(limit, 1)
    assert len(dossel.export(survey[0], path)) == 4
    monkeypatch.setattr(limit, 3)
    parts = dossel.export(survey[0], path, overwrite=True)
    assert parts == [path, path.with_name("a-2.gpx")] == sorted(path.parent.iterdir())[::-1]
    assert [len(read_back(part)) for part in parts] == [3, 1]
    assert read_back(path).popitem()[1][1]["time"].startswith("2024-06-05T14:00:00")
    parts[1].write_text("my track")
    with pytest.raises(OutputError, match="in the way"):
        dossel.export(survey[0], path, overwrite=True)
    dossel.export(survey[0], path, confirmed=True, overwrite=True)
    assert parts[1].read_text() == "my track"


def test_an_exported_csv_comes_back_as_verdicts(judged, tmp_path):
    (path,) = dossel.export(judged, tmp_path / "a.csv")
    rows = list(csv.DictReader(path.read_text("utf-8").splitlines()))
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, rows[0], delimiter=";")
        writer.writeheader()
        writer.writerows(row | {"verdict": "Confirmed"} for row in rows)
    assert dossel.survey([], judged, verdicts=path).counts.confirmed == len(rows)


def test_wrong_calls_change_nothing(run, survey, tmp_path):
    (tmp_path / "a.gpx").write_text("mine")
    for words, cause in [
        ((survey[0], "-o", tmp_path / "a.gpx"), "--overwrite"),
        ((survey[0], "-o", tmp_path / "a.shp"), ".gpkg"),
        ((survey[0], "-o", tmp_path / "a.kml", "--geometry", "outline"), ".geojson"),
        ((survey[0], "-o", survey[0] / "frames.csv", "--overwrite"), "own table"),
        ((tmp_path, "-o", tmp_path / "a.csv"), "run"),
    ]:
        result = run("export", *words)
        assert (result.exit_code, cause in result.stderr) == (2, True)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_frames_with_less_known_give_less(tmp_path, caplog):
    card, folder = tmp_path / "card", tmp_path / "run"
    tagged_photo(card / "bare.jpg", roofed(0, 100, 100), at=None, xmp={})
    dossel.survey(card, folder, fast=True)
    with pytest.raises(InputError, match="--log"):
        dossel.export(folder, tmp_path / "a.gpx")

    tagged_photo(card / "tilted.jpg", roofed(1, 500, 300), xmp=NADIR | {"GimbalPitchDegree": 40})
    dossel.survey(card, folder, fast=True)
    ((point, fields),) = read_back(dossel.export(folder, tmp_path / "a.gpx")[0]).values()
    assert (point.x, point.y, fields["name"][-1]) == (-62.5, -5.5, "~")
    assert "oblique" in fields["position_basis"]
    assert not {"area_m2", "uncertainty_m"} & set(fields)
    assert "lack of a position: 1" in caplog.text
    assert read_back(dossel.export(folder, tmp_path / "a.csv")[0])["bare.jpg"][0] is None
