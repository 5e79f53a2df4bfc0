import re
import shutil
import subprocess
import zipfile
from html import unescape

import gpxpy
import pytest
from PIL.ExifTags import Base
from shapely import box

import dossel
from dossel.errors import InputError, OutputError
from dossel.geo.crs import utm
from dossel.reports import export_track
from dossel.sightings.records import Verdict
from tests import site
from tests.chromium import chromium
from tests.flights import by_colour, canopy, flight
from tests.needs import lacking

NOTE = "<script>x</script> & queimada"
TAGS = {
    "main": {Base.Make: "DJI", Base.Model: "FC6310"},
    "exif": {Base.FocalLengthIn35mmFilm: 24, Base.DateTimeOriginal: "2024:07:18 10:20:30"},
}


def tool(name, *words, **options):
    if not shutil.which(name):
        lacking(f"needs {name}")
    return subprocess.run([name, *words], capture_output=True, text=True, check=True, **options)


def confirm(folder, kind=None):
    with dossel.Run.open(folder) as run:
        chosen = [sighting for sighting in run.sightings() if kind in (None, sighting.kind)]
        run.set_verdict(chosen, Verdict(True, NOTE, reviewer="Ana"))
        return chosen[0]


@pytest.fixture
def folder(tmp_path, monkeypatch):
    by_colour(monkeypatch)
    area = site.geojson(tmp_path / "park.geojson", {"Parque <b>": box(0, 0, 150, 200)})
    before = site.ground()
    before[30:130, 230:370] = canopy(0, (400, 600))[30:130, 230:370]
    dossel.survey(site.fly(tmp_path / "june", before), tmp_path / "old", fast=True)
    card = site.fly(tmp_path / "card", **TAGS)
    dossel.survey(card, tmp_path / "run", fast=True, area=area, since=tmp_path / "old")
    return tmp_path / "run"


def unpacked(folder):
    [path] = dossel.export(folder, folder.parent / "case.zip")
    with zipfile.ZipFile(path) as archive:
        archive.extractall(case := folder.parent / "case")
    assert "FAILED" not in tool("sha256sum", "--strict", "-c", "SHA256SUMS", cwd=case).stdout
    listed = {line[66:] for line in (case / "SHA256SUMS").read_text().splitlines()}
    assert listed == set(archive.namelist()) - {"SHA256SUMS"}
    return case


def words(path):
    page = re.sub(r"<(style|script)>.*?</\1>", "", path.read_text("utf-8"), flags=re.DOTALL)
    return unescape(re.sub("<[^>]+>", " ", page))


def test_a_page_has_the_facts_and_the_originals_are_untouched(folder):
    clearing = confirm(folder, "clearing")
    case = unpacked(folder)
    [page] = (case / "sightings").iterdir()
    grid, text = utm(*clearing.place.position), words(page)
    for fact in (
        *(f"{clearing.place.latitude:.6f}", f"{grid.easting:.0f} m E", "Zone 20 South", "WGS 84"),
        *("Within about", "0.24 ha", "Parque <b>", "DJI FC6310", "89 m above take-off", "Ana"),
        *("2024-07-18 10:20:30", NOTE, "Case no.", "Signature", "Assinatura", "Before", "After"),
        clearing.frame.sha256,
    ):
        assert fact in text
    assert len(clearing.frames) > 1
    for frame in clearing.frames:
        assert (case / "originals" / frame.name).read_bytes() == frame.source.read_bytes()
    about = tool("ogrinfo", "-al", case / "sightings.gpkg").stdout
    assert all(part in about for part in ("Feature Count: 1", "POLYGON", "= Parque <b>", "= new"))
    assert "= hidden" in tool("ogrinfo", "-al", case / "coverage.gpkg").stdout


def test_a_missing_or_changed_original_is_stated(folder, caplog):
    gone, changed, *rest = confirm(folder, "clearing").frames
    gone.source.unlink()
    changed.source.write_bytes(changed.source.read_bytes()[:-1] + b"\0")
    case = unpacked(folder)
    assert {path.name for path in (case / "originals").iterdir()} == {f.name for f in rest}
    for page in (case / "index.html", *(case / "sightings").iterdir()):
        assert re.search(rf"{gone.name}\s+Missing", words(page))
        assert re.search(rf"{changed.name}\s+Changed", words(page))
    assert caplog.text.count("the dossier says so") == 2


def test_odd_names_and_no_positions_still_make_a_dossier(tmp_path, monkeypatch):
    by_colour(monkeypatch)
    card = flight(tmp_path / "card", 2, roofs=(0, 1))
    (card / "00.jpg").rename(card / "ação #1 %.jpg")
    dossel.survey(card, tmp_path / "run", fast=True)
    confirm(tmp_path / "run")
    case = unpacked(tmp_path / "run")
    assert (case / "originals" / "ação #1 %.jpg").is_file()
    assert "has no position" in words(next((case / "sightings").iterdir()))
    assert "Feature Count: 2" in tool("ogrinfo", "-al", "-so", case / "sightings.gpkg").stdout


def test_it_needs_a_confirmed_sighting_replaces_nothing_and_is_no_input(folder):
    path = folder.parent / "card" / "case.zip"
    with pytest.raises(InputError, match="Nothing is confirmed"):
        dossel.export(folder, path)
    confirm(folder)
    dossel.export(folder, path)
    with pytest.raises(OutputError, match="already exists"):
        dossel.export(folder, path)
    again = dossel.survey(path.parent, folder, fast=True)
    assert (again.counts.frames, again.failed) == (12, {})


def test_a_sighting_prints_on_one_page_in_either_language(folder):
    confirm(folder, "clearing")
    [path] = (unpacked(folder) / "sightings").iterdir()
    with chromium() as browser:
        page = browser.new_page()
        for language, word, other in (
            ("en", "Signature", "Assinatura"),
            ("pt", "Assinatura", "Signature"),
        ):
            page.goto(f"{path.as_uri()}?lang={language}")
            page.fill(".case input", "02001/24")
            page.pdf(path=folder / "page.pdf", format="A4")
            text = tool("pdftotext", folder / "page.pdf", "-").stdout
            assert (text.count("\f"), word in text, other in text) == (1, True, False)
            assert "02001/24" in text


@pytest.mark.parametrize(("most", "points"), [(10_000, 12), (8, 6)])
def test_the_gpx_has_the_track_within_a_units_limit(folder, monkeypatch, most, points):
    monkeypatch.setattr(export_track, "TRACK_POINTS", most)
    [path] = dossel.export(folder, folder / "crew.gpx")
    [track] = gpxpy.parse(path.read_text("utf-8")).tracks
    [segment] = track.segments
    assert len(segment.points) == points
    last = segment.points[-1]
    assert (last.latitude, last.longitude) == pytest.approx(site.position(236, 152), abs=1e-6)
