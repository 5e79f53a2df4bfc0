import csv
import json
from functools import partialmethod
from xml.etree import ElementTree

import numpy as np
import pytest
import rasterio
import rasterio.shutil
import shapely
from PIL import Image
from pyogrio.raw import read as read_layer

import dossel
from benchmarks.cluster import loopback_cluster
from dossel.classes import class_colours
from dossel.imagery import mosaic
from dossel.imagery.loader import read_frame
from dossel.labels.masks import read_index_png
from dossel.surveying.map_tiles import TiledMap
from dossel.synthetic import draw_frame
from tests.tagged import UTM_20S, geotiff, tagged_photo

NAMES = ["vegetation", "water", "other"]


@pytest.fixture(scope="module")
def pixels():
    return draw_frame(3, ("river", "road", "huts"), (601, 803))[0]


@pytest.fixture(autouse=True)
def small_tiles(monkeypatch):
    monkeypatch.setattr(mosaic.Mosaic, "tiles", partialmethod(mosaic.Mosaic.tiles, size=320))


def band(path):
    with rasterio.open(path) as dataset:
        return dataset.read(1)


@pytest.mark.parametrize("factor", [1, 3])
def test_tiles_give_the_map_of_the_whole_on_the_inputs_grid(tmp_path, pixels, factor):
    large = pixels.repeat(factor, 0).repeat(factor, 1)[:-1, :-2]
    alpha = np.where(np.add(*np.indices(large.shape[:2])) < 700 * factor, 0, 255).astype(np.uint8)
    grid = UTM_20S @ rasterio.Affine.scale(1 / factor) @ rasterio.Affine.rotation(10)
    source = geotiff(tmp_path / "m.TIFF", np.dstack([large, alpha]), grid, alpha="yes", tiled=True)
    assert read_frame(source).shape[1] in (801, 803)

    dossel.segment(source, tmp_path / "out", fast=True, confidence=True)
    classes, confidence = dossel.segment(source, fast=True, confidence=True)
    assert np.array_equal(band(tmp_path / "out/m.tif"), classes)
    assert np.array_equal(band(tmp_path / "out/m.confidence.tif"), confidence)
    assert ((classes == 0) == (alpha == 0)).mean() > 0.999
    with rasterio.open(tmp_path / "out/m.tif") as result:
        assert (result.transform, result.crs, result.nodata) == (grid, "EPSG:32720", 0)
    assert not any((tmp_path / "out").rglob("*.tile"))


def test_the_map_is_a_cog_with_colours_and_names_that_gdal_finds(tmp_path, pixels):
    done = dossel.segment(geotiff(tmp_path / "m.tif", pixels), tmp_path / "out", fast=True)
    with rasterio.open(done.maps["m.tif"]) as result:
        assert result.tags(ns="IMAGE_STRUCTURE")["LAYOUT"] == "COG"
        assert result.overviews(1) == [2]
        assert tuple(result.colormap(1)[index][:3] for index in (1, 2, 3)) == class_colours(NAMES)
        assert json.loads(result.tags()["DOSSEL_CLASSES"]) == NAMES
    # rasterio has no call for category names, but GDAL copies those that it sees.
    rasterio.shutil.copy(done.maps["m.tif"], tmp_path / "copy.vrt", driver="VRT")
    categories = ElementTree.parse(tmp_path / "copy.vrt").iter("Category")
    assert [category.text for category in categories] == ["no data", *NAMES]


def test_polygons_and_hectares_account_for_every_pixel(tmp_path, pixels):
    out = tmp_path / "out"
    dossel.segment(geotiff(tmp_path / "m.tif", pixels), out, fast=True, polygons=True)
    meta, _, wkb, (names, _, _, hectares) = read_layer(out / "m.gpkg")
    patches, counts = shapely.from_wkb(wkb), np.bincount(band(out / "m.tif").ravel())[1:]
    assert meta["crs"] == "EPSG:32720"
    assert shapely.is_valid(patches).all()
    assert shapely.union_all(patches).area == 601 * 803 / 4
    rows = csv.DictReader((out / "areas.csv").read_text().splitlines())
    for name, count, row in zip(NAMES, counts, rows, strict=True):
        assert shapely.area(patches[names == name]).sum() == count / 4
        on_the_ground = pytest.approx(count / 4 / 1e4 / 0.9996**2, rel=1e-4)
        assert (row["class"], int(row["pixels"])) == (name, count)
        assert float(row["hectares"]) == on_the_ground
        assert hectares[names == name].sum() == on_the_ground


def test_a_located_photos_polygons_are_on_the_ground(tmp_path, pixels):
    dossel.segment(tagged_photo(tmp_path / "a.jpg", pixels), tmp_path, fast=True, polygons=True)
    meta, _, wkb, _ = read_layer(tmp_path / "a.gpkg")
    west, south, east, north = shapely.total_bounds(shapely.from_wkb(wkb))
    assert meta["crs"] == "EPSG:4326"
    assert ((west + east) / 2, (south + north) / 2) == pytest.approx((-62.5, -5.5), abs=1e-7)


def test_a_mosaic_with_no_data_gives_an_empty_map(tmp_path):
    source = geotiff(tmp_path / "m.tif", np.full((40, 50, 3), np.nan, np.float32), nodata=np.nan)
    dossel.segment(source, tmp_path / "out", fast=True, polygons=True)
    assert not band(tmp_path / "out/m.tif").any()
    assert len(read_layer(tmp_path / "out/m.gpkg")[2]) == 0


def test_a_mosaic_with_no_coordinates_gives_a_png(tmp_path, pixels, monkeypatch):
    monkeypatch.setattr(mosaic, "LARGEST_PHOTO", 1000)
    Image.fromarray(pixels).save(tmp_path / "m.tif")
    dossel.segment(tmp_path / "m.tif", tmp_path / "out", fast=True, confidence=True)
    mask = read_index_png(tmp_path / "out/m.png")
    assert np.array_equal(mask.indexes, dossel.segment(pixels, fast=True))
    assert list(mask.names) == NAMES
    assert {path.name for path in (tmp_path / "out").glob("m.*")} == {"m.png", "m.confidence.png"}


@pytest.mark.parametrize(("changed", "left"), [(False, 2), (True, 6)])
def test_a_mosaic_goes_on_from_its_last_tile(tmp_path, pixels, monkeypatch, changed, left):
    source, put, stored = geotiff(tmp_path / "m.tif", pixels), TiledMap.put, []

    def interrupted(self, core, packed):
        put(self, core, packed)
        stored.append(core)
        if len(stored) == 4:
            raise KeyboardInterrupt

    monkeypatch.setattr(TiledMap, "put", interrupted)
    with pytest.raises(KeyboardInterrupt):
        dossel.segment(source, tmp_path / "out", fast=True)
    assert not (tmp_path / "out/m.tif").exists()
    if changed:
        geotiff(source, pixels[::-1])
    dossel.segment(source, tmp_path / "out", fast=True)
    assert len(stored) == 4 + left
    assert np.array_equal(band(tmp_path / "out/m.tif"), dossel.segment(source, fast=True))


def test_a_mosaic_cut_short_fails_with_no_map(tmp_path, pixels):
    source = geotiff(tmp_path / "card/m.tif", pixels, tiled=True)
    source.write_bytes(source.read_bytes()[:1_500_000])
    tagged_photo(tmp_path / "card/a.jpg")
    assert list(dossel.segment(tmp_path / "card", tmp_path / "out", fast=True).failed) == ["m.tif"]
    assert not (tmp_path / "out/m.tif").exists()


def test_the_second_look_leaves_no_seam(tmp_path, pixels, weights):
    source = geotiff(tmp_path / "m.tif", pixels[150:450, :640])
    dossel.segment(source, tmp_path / "out")
    tiled, whole = band(tmp_path / "out/m.tif"), dossel.segment(source)
    breaks = [(found[:, 319] != found[:, 320]).mean() for found in (tiled, whole)]
    assert breaks[0] <= breaks[1] + 0.02
    assert (tiled == whole).mean() > 0.98


def test_a_cluster_writes_what_threads_do(tmp_path, pixels):
    pytest.importorskip("distributed")
    geotiff(tmp_path / "card/m.tif", pixels)
    tagged_photo(tmp_path / "card/a.jpg", pixels)
    local = dossel.segment(tmp_path / "card", tmp_path / "local", fast=True)
    with loopback_cluster(1) as (address, _):
        remote = dossel.segment(tmp_path / "card", tmp_path / "dask", fast=True, scheduler=address)
    assert list(remote.maps) == ["a.jpg", "m.tif"]
    for name, path in remote.maps.items():
        assert path.read_bytes() == local.maps[name].read_bytes()
