import csv
import json
import shutil
import zipfile

import numpy as np
import pyogrio
import pytest
import rasterio
import shapely
from hypothesis import given
from hypothesis import strategies as st
from pyproj import Geod, Transformer
from shapely import box
from shapely.affinity import rotate, translate

import dossel
from dossel.errors import InputError
from dossel.geo.coordinates import distance_m, offset_m, offsets_m
from dossel.geo.flat import FlatMap
from dossel.geo.tags import read_camera
from dossel.labels.outlines import read_outlines
from dossel.sightings.records import Verdict
from dossel.sightings.totals import totals
from tests import site
from tests.flights import CLOUD, by_colour, flight, road
from tests.tagged import NADIR, geotiff, tagged_photo

AREAS = {"Parque <b>": box(-50, 0, 150, 200), "Far": box(1000, 0, 1100, 100)}


@pytest.fixture(autouse=True)
def detector(monkeypatch):
    by_colour(monkeypatch)


def survey(tmp_path, card=None, **options):
    dossel.survey(card or site.fly(tmp_path / "card"), tmp_path / "run", fast=True, **options)
    return tmp_path / "run"


def summed(folder):
    with dossel.Run.open(folder) as run:
        return {row.name: row for row in totals(run.covered(), run.boundaries, run.sightings())}


def states(folder):
    dossel.export(folder, path := folder / "ground.geojson", layer="coverage", overwrite=True)
    found = {}
    for feature in json.loads(path.read_text())["features"]:
        state, shape = feature["properties"]["state"], shapely.geometry.shape(feature["geometry"])
        area = Geod(ellps="WGS84").geometry_area_perimeter(shape)[0]
        assert feature["properties"]["area_m2"] == pytest.approx(area, rel=1e-3, abs=0.2)
        found[state] = found.get(state, 0) + area / 1e4
    return found


@pytest.mark.parametrize("corner", [site.CORNER, (62, 179.997)])
def test_overlapping_photos_total_what_is_on_the_ground(tmp_path, corner):
    area = site.geojson(tmp_path / "areas.geojson", AREAS, corner)
    folder = survey(tmp_path, site.fly(tmp_path / "card", corner=corner), area=area)
    whole, park, far = summed(folder).values()
    assert (whole.examined_ha, whole.hidden_ha) == pytest.approx((5.94, 0.06), rel=0.03)
    assert (park.examined_ha, park.missed_ha) == pytest.approx((2.94, 1), rel=0.03)
    assert (far.examined_ha, far.missed_ha) == pytest.approx((0, 1), rel=0.01)
    everywhere, inside = whole.found["to_review"], park.found["to_review"]
    assert (everywhere.cleared_ha, everywhere.road_km) == pytest.approx((0.24, 0.2), rel=0.06)
    assert (inside.cleared_ha, inside.road_km) == pytest.approx((0.12, 0.1), rel=0.06)
    assert (everywhere.buildings, inside.buildings) == (2, 1)
    expected = {"examined": 5.94, "hidden": 0.06, "missed": 2}
    assert states(folder) == pytest.approx(expected, rel=0.03)


def test_confirmed_is_apart_from_unreviewed_and_dismissed_counts_for_nothing(tmp_path):
    with dossel.Run.open(folder := survey(tmp_path)) as run:
        for sighting in run.sightings():
            if sighting.kind != "building":
                run.set_verdict(sighting, Verdict(sighting.kind == "clearing"))
    confirmed, waiting = summed(folder)[None].found.values()
    assert confirmed.cleared_ha == pytest.approx(0.24, rel=0.06)
    assert (confirmed.road_km, confirmed.buildings) == (0, 0)
    assert (waiting.cleared_ha, waiting.road_km, waiting.buildings) == (0, 0, 2)


def test_cloud_in_one_photo_is_examined_if_another_shows_the_ground(tmp_path):
    card, cloudy = site.fly(tmp_path / "card"), site.ground()
    cloudy[:] = CLOUD
    shutil.copy(site.fly(tmp_path / "cloudy", cloudy) / "05.jpg", card / "12.jpg")
    assert states(survey(tmp_path, card))["hidden"] == pytest.approx(0.06, rel=0.1)


def test_a_mosaics_cloud_and_empty_corner_are_not_examined(tmp_path):
    pixels = np.tile(site.ground(), (3, 2, 1))
    pixels[:400, 600:] = 0
    found = states(survey(tmp_path, geotiff(tmp_path / "ortho.tif", pixels, nodata=0)))
    assert found == pytest.approx({"examined": 29.7, "hidden": 0.3}, rel=0.02)


def test_the_kept_coverage_follows_added_frames(tmp_path):
    card = site.fly(tmp_path / "card")
    before = summed(survey(tmp_path, card))[None].examined_ha
    site.fly(card / "more", site.ground()[::-1].copy(), site.position(2000, 0))
    assert summed(survey(tmp_path, card))[None].examined_ha == pytest.approx(2 * before, rel=0.02)


def test_a_sighting_that_touches_a_boundary_is_in_it_and_the_run_keeps_the_boundary(tmp_path):
    shapes = {"West": box(0, 0, 122, 50), "East": box(178, 0, 300, 50)}
    folder = survey(tmp_path)
    dossel.survey([], folder, area=site.geojson(tmp_path / "a.geojson", shapes))
    (tmp_path / "a.geojson").unlink()
    dossel.survey(tmp_path / "card", folder, fast=True)
    dossel.export(folder, tmp_path / "all.csv")
    rows = csv.DictReader((tmp_path / "all.csv").read_text("utf-8-sig").splitlines())
    assert {(row["kind"], row["area_name"]) for row in rows} == {
        *(("clearing", "West; East"), ("building", "West"), ("building", ""), ("road", ""))
    }


def test_known_things_come_last_and_stay_in_the_queue(tmp_path):
    shapes = {"Vila": box(20, 20, 40, 40), "BR": shapely.LineString([(-90, 103), (390, 103)])}
    known = site.geojson(tmp_path / "known.geojson", shapes)
    with dossel.Run.open(survey(tmp_path, known=known)) as run:
        queue = [(sighting.kind, sighting.change) for sighting in run.queue()]
    assert queue[:2] == [("building", ""), ("clearing", "")]
    assert set(queue[2:]) == {("building", "known"), ("road", "known")}


def test_a_known_road_covers_neither_a_spur_nor_a_hut_beside_it(tmp_path):
    pixels = site.ground()
    road(pixels, (420, 200), (420, 290))
    pixels[208:218, 150:160] = (255, 0, 0)
    known = site.geojson(tmp_path / "k.geojson", {"BR": shapely.LineString([(0, 100), (300, 100)])})
    with dossel.Run.open(survey(tmp_path, site.fly(tmp_path / "c", pixels), known=known)) as run:
        unknown = shapely.union_all([s.outline for s in run.queue() if s.change != "known"])
    assert unknown.intersects(site.placed(shapely.points([(210, 135), (77, 106)]))).all()


@pytest.mark.parametrize(
    ("name", "driver", "crs"),
    [
        ("a.gpkg", "GPKG", "EPSG:31980"),
        ("a.shp", "ESRI Shapefile", "EPSG:5880"),
        ("a.zip", "ESRI Shapefile", "EPSG:4674"),
        ("a.kml", "KML", "EPSG:4326"),
        ("a.kmz", "KML", "EPSG:4326"),
    ],
)
def test_boundaries_are_read_in_any_format_and_system(tmp_path, name, driver, crs):
    true, plain = site.placed(box(0, 0, 300, 200)), name.replace("zip", "shp").replace("kmz", "kml")
    project = Transformer.from_crs("EPSG:4326", crs, always_xy=True).transform
    shape = shapely.transform(true, project, interleaved=False)
    names = [np.array(["Terra Indígena"], object)]
    options = {"driver": driver, "crs": crs, "geometry_type": "Polygon"}
    pyogrio.raw.write(tmp_path / plain, np.array([shape.wkb], object), names, ["Name"], **options)
    if plain != name:
        parts = list(tmp_path.iterdir())
        with zipfile.ZipFile(tmp_path / name, "w") as archive:
            for part in parts:
                archive.write(part, f"limites/{part.name}")
    [area] = read_outlines(tmp_path / name, areas=True)
    assert area.name == "Terra Indígena"
    assert shapely.hausdorff_distance(area.shape, true) < 1e-6


def test_a_closed_path_is_a_boundary(tmp_path):
    path = site.geojson(tmp_path / "a.geojson", {"Walked": box(0, 0, 99, 99).exterior.simplify(0)})
    path.write_text(path.read_text().replace("LinearRing", "LineString"))
    assert read_outlines(path, areas=True)[0].shape.area > 0


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.txt", "", "not GeoJSON, KML"),
        ("a.kml", "<kml><Document>", "Cannot read"),
        ("a.geojson", '{"type": "Point", "coordinates": [-62, -5]}', "no polygon"),
        ("a.geojson", '{"type": "FeatureCollection", "features": []}', "no polygon"),
        ("a.geojson", shapely.to_geojson(box(5e5, 9e6, 6e5, 9.1e6)), "not places in WGS 84"),
    ],
)
def test_a_bad_boundary_file_is_refused_before_any_work(tmp_path, name, content, cause):
    (tmp_path / name).write_text(content)
    with pytest.raises(InputError, match=cause):
        survey(tmp_path, area=tmp_path / name)
    assert not (tmp_path / "run").exists()


def test_outlines_that_cannot_apply_are_warned_of(tmp_path, caplog):
    area = site.geojson(tmp_path / "a.geojson", {"Far": box(50_300, 0, 51_000, 200)})
    survey(tmp_path, area=area)
    dossel.survey(flight(tmp_path / "plain", 2), tmp_path / "other", fast=True, known=area)
    assert "--area is 50 km from this flight" in caplog.text
    assert "--known does nothing here" in caplog.text
    with pytest.raises(InputError, match="footprint"):
        states(tmp_path / "other")


def test_spots_on_the_map_are_the_sightings_places(tmp_path):
    card = site.fly(tmp_path / "card")
    for name, xmp in {"tilted": NADIR | {"GimbalPitchDegree": -50}, "bare": {}}.items():
        tagged_photo(
            card / f"{name}.jpg", site.ground(), at=site.position(9000, len(name)), xmp=xmp
        )
    with dossel.Run.open(survey(tmp_path, card)) as run:
        coverage, sightings = run.covered(), run.sightings()
        places = offsets_m(coverage.flat.origin, [one.place.position for one in sightings])
        assert coverage.spots(sightings) == pytest.approx(places, abs=0.01)


@given(st.floats(-70, 70), st.floats(-180, 180), st.floats(-4e5, 4e5), st.floats(-4e5, 4e5))
def test_sizes_on_the_flat_map_are_true_far_from_its_origin(latitude, longitude, x, y):
    flat, plot, earth = (
        FlatMap((latitude, longitude)),
        box(x, y, x + 900, y + 500),
        Geod(ellps="WGS84"),
    )
    area, length = earth.geometry_area_perimeter(flat.in_degrees(plot))
    assert (flat.area(plot), flat.length(plot.exterior)) == pytest.approx((area, length), rel=2e-3)


def hectares_in(folder, column):
    rows = csv.DictReader((folder / "areas.csv").read_text().splitlines())
    return sum(float(row[column]) for row in rows)


def test_the_areas_of_overlapping_maps_add_up_to_the_ground(tmp_path):
    dossel.segment(site.fly(tmp_path / "card"), tmp_path / "maps", fast=True, areas=True)
    assert hectares_in(tmp_path / "maps", "hectares") == pytest.approx(6, rel=0.01)
    assert hectares_in(tmp_path / "maps", "frame_hectares") == pytest.approx(12 * 1.2288, rel=1e-3)


def test_brighton_is_about_its_true_size(data, tmp_path):
    """By its camera's 3.61 mm lens and 6.17 mm sensor, on legs that run north-east."""
    cameras = [read_camera(path) for path in (data / "flights" / "brighton").iterdir()]
    frames = []
    for camera in cameras:
        half = camera.height * 6.17 / 3.61 / 2
        frame = rotate(box(-half, -half * 9 / 16, half, half * 9 / 16), -45)
        frames.append(translate(frame, *offset_m(cameras[0].position, camera.position)))
    true = shapely.union_all(frames).area / 1e4
    dossel.segment(card := data / "flights" / "brighton", tmp_path / "maps", fast=True, areas=True)
    assert hectares_in(tmp_path / "maps", "hectares") == pytest.approx(true, rel=0.1)
    whole = summed(survey(tmp_path, card))[None]
    assert whole.examined_ha + whole.hidden_ha == pytest.approx(true, rel=0.1)


@pytest.mark.parametrize("pitch", [-90, -50])
def test_a_located_photos_map_opens_in_its_place(tmp_path, pitch):
    xmp = NADIR | {"GimbalYawDegree": 30, "GimbalPitchDegree": pitch}
    photo = tagged_photo(tmp_path / "a.jpg", site.ground(), xmp=xmp)
    dossel.segment(photo, tmp_path / "maps", fast=True)
    with dossel.Run.open(survey(tmp_path, photo, maps=True)) as run:
        true = run.flight()[0].ground.locate(100, 300).position
    for path in (tmp_path / "maps" / "a.png", tmp_path / "run" / "maps" / "a.png"):
        with rasterio.open(path) as opened:
            points, crs = opened.gcps if pitch > -90 else (opened.transform, opened.crs)
        x, y = rasterio.transform.xy(points, 300, 100, offset="ul")
        found = Transformer.from_crs(crs.to_wkt(), "EPSG:4326").transform(x, y)
        assert distance_m(found, true) < (0.1 if pitch == -90 else 5)


def test_a_placed_map_still_serves_as_its_photos_labels(tmp_path):
    photo = tagged_photo(tmp_path / "card" / "a.jpg", site.ground())
    dossel.segment(photo, maps := tmp_path / "maps", fast=True)
    assert dossel.segment(photo, maps, fast=True, polygons=True).kept == 1
    assert dossel.evaluate(maps, maps / "a.png").total.error == 0
    assert dossel.train(photo.parent, tmp_path / "m.dossel", labels=maps / "a.png", fast=True)
    tagged_photo(photo, site.ground(), at=None)
    dossel.segment(photo, maps, fast=True)
    assert not (maps / "a.png.aux.xml").exists()


def test_a_new_survey_in_the_workbench_keeps_the_outlines(tmp_path):
    everything = site.geojson(tmp_path / "a.geojson", {"Vila": box(0, 0, 300, 200)})
    folder = survey(tmp_path, area=everything, known=everything)
    dossel.survey(tmp_path / "card", tmp_path / "again", fast=True)
    with dossel.Run.open(folder) as earlier, dossel.Run.open(tmp_path / "again") as run:
        run.adopt(earlier)
        assert {(s.area_name, s.change) for s in run.queue()} == {("Vila", "known")}
