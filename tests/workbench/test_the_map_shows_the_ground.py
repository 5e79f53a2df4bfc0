import io
import shutil
import zipfile
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect
from shapely import box

import dossel
from dossel.geo.coordinates import offsets_m
from tests import site
from tests.chromium import chromium
from tests.flights import by_colour
from tests.served import launched, opened
from tests.tagged import UTM_20S, geotiff

PARK = {"Parque <b>": box(-50, 0, 150, 200)}


@pytest.fixture
def surveyed(tmp_path, monkeypatch):
    by_colour(monkeypatch)
    area = site.geojson(tmp_path / "park.geojson", PARK)
    return dossel.survey(site.fly(tmp_path / "card"), tmp_path / "run", fast=True, area=area).folder


def colour(page, position, zoom=1, **switches):
    east, north = offsets_m(page.get("map")["origin"], position) * 2**zoom
    (column, x), (row, y) = (divmod(int(np.floor(at)), 256) for at in (east, -north))
    reply = page.client.get(f"api/map/tiles/{zoom}/{column}/{row}", params=switches)
    return np.asarray(Image.open(io.BytesIO(reply.raise_for_status().content)))[y, x].astype(int)


def test_frames_are_draped_where_they_lie_with_the_card_gone(surveyed):
    for photo in (surveyed.parent / "card").iterdir():
        photo.unlink()
    with opened(surveyed) as page:
        assert colour(page, site.position(260, 160)) == pytest.approx((255, 0, 0), abs=50)
        assert colour(page, site.position(150, 40), -1) == pytest.approx((255, 255, 0), abs=50)
        assert colour(page, site.position(150, 40), pictures=False).argmax() == 1
        assert colour(page, site.position(35, 170), pictures=False).argmax() == 2  # hidden
        assert colour(page, site.position(-25, 100)).argmax() == 0  # missed


def test_a_mosaic_is_draped(tmp_path, monkeypatch):
    by_colour(monkeypatch)
    mosaic = geotiff(tmp_path / "ortho.tif", np.tile(site.ground(), (3, 2, 1)), UTM_20S)
    with dossel.Run.open(dossel.survey(mosaic, tmp_path / "run", fast=True).folder) as run:
        roof = run.flight()[0].ground.locate(1120, 1120).position
    with opened(tmp_path / "run") as page:
        assert colour(page, roof) == pytest.approx((255, 0, 0), abs=50)


def test_with_no_run_or_no_positions_the_map_says_so(folder, tmp_path):
    with opened(folder) as page:
        assert page.get("map") == {"lacking": "noRun"}
    with opened(dossel.survey(folder, tmp_path / "run", fast=True).folder) as page:
        assert page.get("map") == {"lacking": "unplaced"}


def test_a_click_opens_a_box_judges_many_and_the_dossier_downloads(surveyed):
    with dossel.Run.open(surveyed) as run:
        sightings = run.sightings()
    with launched(surveyed) as (address, _), chromium() as browser:
        page, asked, errors = browser.new_page(locale="en"), [], []
        page.on("request", lambda request: asked.append(request.url))
        page.on("pageerror", errors.append)
        page.goto(f"{address}#map/{sightings[-1].id}")
        expect(page.locator("#atlas-count")).to_contain_text(f"{len(sightings)} sightings")
        expect(page.locator(".area-name")).to_have_text("Parque <b>")
        page.wait_for_selector(".leaflet-tile-loaded")
        page.click("#atlas")  # the map is centred on the sighting
        page.wait_for_url(f"**#review/waiting/{sightings[-1].id}*")

        page.click("#tabs [value=map]")
        page.click("#atlas-fit")
        page.click("#atlas-select")
        sides = page.locator("#atlas").bounding_box()
        page.mouse.move(sides["x"] + 60, sides["y"] + 10)
        page.mouse.down()
        page.mouse.move(sides["x"] + sides["width"] - 5, sides["y"] + sides["height"] - 5, steps=3)
        page.mouse.up()
        expect(page.locator("#sheet-grid :checked")).to_have_count(len(sightings))
        page.click("#sheet-verdicts [value=confirmed]")
        page.uncheck("#atlas-states [value=confirmed]")
        expect(page.locator("#atlas-count")).to_contain_text("0 sightings")

        page.click("#tabs [value=review]")
        page.click("#export-open")
        with page.expect_download() as download:
            page.click("#formats [value=zip]")
        names = zipfile.ZipFile(download.value.path()).namelist()
        assert sum(name.startswith("sightings/") for name in names) == len(sightings)
        assert not errors
        assert all(url.startswith((address, "blob:", "data:")) for url in asked)


def test_a_run_of_format_1_is_draped_from_its_card(tmp_path):
    stored = shutil.copytree(Path(__file__).parents[1] / "stored" / "0.1.0", tmp_path / "stored")
    with dossel.Run.open(stored / "run") as run:
        position = run.frame("DJI_0012.JPG").position
    with opened(stored / "run") as page:
        assert page.get("map")["examined"] > 0
        assert (colour(page, position) != colour(page, position, pictures=False)).any()
