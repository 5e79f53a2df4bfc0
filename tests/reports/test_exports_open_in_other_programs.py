"""The exports, as the tools of GPS units and of GIS read them."""

import csv
import json
import re
import shutil
import subprocess

import pytest
import shapely

import dossel
from tests.flights import by_colour, canopy, road, roof
from tests.needs import lacking
from tests.tagged import NADIR, tagged_photo

DATE_LINE = (-16.8, 179.99999)


def output_of(program, *words):
    if not shutil.which(program):
        lacking(f"needs {program}")
    done = subprocess.run([program, *words], capture_output=True, encoding="utf-8", check=True)
    assert done.stderr == ""
    return done.stdout


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """A road across the antimeridian, and two houses east of it."""
    top = tmp_path_factory.mktemp("island")
    pixels = road(roof(roof(canopy(1), 200, 60), 225, 60), (0, 150), (255, 150))
    above = NADIR | {"RelativeAltitude": 0.5 * 24 * 320 / 43.27}
    tagged_photo(top / "card/ilhéu.jpg", pixels, at=DATE_LINE, xmp=above)
    with pytest.MonkeyPatch.context() as patch:
        by_colour(patch)
        dossel.survey(top / "card", top / "run", fast=True)
    return top / "run"


def test_gpsbabel_reads_the_waypoints_and_their_comments(folder):
    table = output_of(
        "gpsbabel", "-i", "gpx", "-f", folder / "findings.gpx", "-o", "unicsv", "-F", "-"
    )
    houses, track = csv.DictReader(table.splitlines())
    assert (houses["Name"], track["Name"]) == ("001 building", "002 road")
    assert re.fullmatch(r"2 x building, 1\dx\dm, \+-\d+m", houses["Description"])
    assert re.fullmatch(r"road, 12\dm long, \+-\d+m", track["Description"])
    assert float(houses["Longitude"]) == pytest.approx(-179.9996, abs=2e-4)


@pytest.mark.parametrize(
    ("name", "options", "counts"),
    [
        ("a.kml", {}, [2, 1]),
        ("a.kmz", {}, [2, 1]),
        ("a.csv", {}, [2]),
        ("a.geojson", {"geometry": "line"}, [2]),
        ("a.gpkg", {"geometry": "outline"}, [2]),
        ("a.gpkg", {"layer": "findings"}, [3]),
    ],
)
def test_ogrinfo_reads_the_rest(folder, tmp_path, name, options, counts):
    (path,) = dossel.export(folder, tmp_path / name, **options)
    told = output_of("ogrinfo", "-ro", "-al", path)
    assert list(map(int, re.findall(r"Feature Count: (\d+)", told))) == counts
    assert "ilhéu.jpg" in told


@pytest.mark.parametrize("geometry", ["footprint", "outline", "line"])
def test_a_shape_across_the_antimeridian_is_cut_there(folder, tmp_path, geometry):
    (path,) = dossel.export(folder, tmp_path / "a.geojson", geometry=geometry)
    shape = shapely.geometry.shape(json.loads(path.read_bytes())["features"][1]["geometry"])
    west, east = sorted(part.bounds[::2] for part in shape.geoms)
    assert (west[0], east[1]) == (-180, 180)
    assert max(west[1] - west[0], east[1] - east[0]) < 0.001
    assert geometry == "line" or all(part.exterior.is_ccw for part in shape.geoms)


def test_a_csv_has_the_mark_that_excel_needs_and_no_field_is_spoilt_by_it(folder, tmp_path):
    (path,) = dossel.export(folder, tmp_path / "a.csv")
    assert path.read_bytes().startswith(b"\xef\xbb\xbfentry,rank,")
    assert next(csv.DictReader(path.read_text("utf-8").splitlines()))["dms"].startswith("16°47'")
