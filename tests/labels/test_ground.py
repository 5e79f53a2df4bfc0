import numpy as np
import pyogrio
import pytest
import shapely
from hypothesis import given
from pyproj import Transformer

from dossel.errors import InputError
from dossel.teaching.pairing import read_examples
from tests.rasters import (
    EAST,
    NORTH,
    UTM,
    from_origin,
    save,
    save_geotiff,
    save_json,
    spoiled,
    texture,
)


def box(left, top, right, bottom):
    """From the pixels of a mosaic at 0.5 m."""
    return shapely.box(EAST + left / 2, NORTH - bottom / 2, EAST + right / 2, NORTH - top / 2)


POND, HUT = box(10, 10, 50, 40) - box(20, 20, 30, 30), box(100, 80, 140, 120)


def save_layer(path, geometries=(POND, HUT), crs=UTM, layer=None, **fields):
    project = Transformer.from_crs(UTM, crs, always_xy=True).transform
    placed = shapely.transform(geometries, lambda points: np.transpose(project(*points.T)))
    columns = [np.array(values) for values in fields.values()]
    options = {"crs": crs, "geometry_type": "Polygon", "layer": layer}
    pyogrio.raw.write(str(path), shapely.to_wkb(placed), columns, list(fields), **options)
    return path


def counts(examples):
    totals = sum(np.bincount(example.labels.ravel(), minlength=256) for example in examples)
    return dict(zip(examples.classes, totals[1:].tolist(), strict=False))


@pytest.fixture
def mosaic(tmp_path):
    return save_geotiff(tmp_path / "ortho.tif", texture())


@pytest.mark.parametrize("suffix", ["geojson", "gpkg", "shp"])
@pytest.mark.parametrize("crs", [UTM, "EPSG:4326", "EPSG:5880"])
def test_polygons_in_any_format_and_system_land_on_their_pixels(mosaic, suffix, crs):
    save_layer(mosaic.with_suffix(f".{suffix}"), crs=crs, note=["x", "y"], Classe=["água", "hut"])
    assert counts(read_examples(mosaic)) == {"hut": 28 * 16, "água": 1100}


@pytest.mark.parametrize(
    ("fields", "named", "classes"),
    [
        ({"fid_": [1, 2], "lc": [0.0, 3.0]}, None, ("0", "3")),
        ({"area": [1.5, 2.5], "uso": ["a", "b"]}, None, ("a", "b")),
        ({"building": ["yes", "yes"], "name": ["a", "b"]}, None, ("building",)),
        ({"Rótulo": ["a", "b"], "obs": ["c", "d"]}, None, ("a", "b")),
        ({"id": [1, 2]}, None, ("roofs",)),
        ({"class": ["a", "b"], "Land_Use": ["c", "c"]}, "land use", ("c",)),
    ],
)
def test_the_class_field_is_named_or_evident(mosaic, fields, named, classes):
    path = save_layer(mosaic.with_name("roofs.geojson"), **fields)
    assert read_examples(mosaic, path, class_field=named).classes == classes


@pytest.mark.parametrize(("named", "cause"), [(None, "--class-field"), ("typo", "no field 'typo'")])
def test_a_doubtful_class_field_is_refused_with_the_choices(mosaic, named, cause):
    path = save_layer(mosaic.with_name("a.geojson"), one=["a", "b"], two=["c", "d"])
    with pytest.raises(InputError, match=f"{cause}.*'one', 'two'"):
        read_examples(mosaic, path, class_field=named)


def test_a_layer_for_each_class(mosaic):
    save_layer(mosaic.with_suffix(".gpkg"), [POND], layer="water")
    save_layer(mosaic.with_suffix(".gpkg"), [HUT], layer="hut")
    assert counts(read_examples(mosaic)) == {"water": 1100, "hut": 448}


def test_polygons_that_miss_the_mosaic_say_why(mosaic):
    path = save_layer(mosaic.with_name("a.shp"), crs="EPSG:3857")
    path.with_suffix(".prj").unlink()
    with pytest.raises(InputError, match=r"Nothing in .* lies on ortho.tif.*needs its \.prj"):
        read_examples(mosaic, path)
    feature = {"type": "Feature", "properties": {}, "geometry": POND.__geo_interface__}
    with pytest.raises(InputError, match="not the degrees that it declares"):
        read_examples(mosaic, save_json(mosaic.with_name("b.geojson"), feature))
    with pytest.raises(InputError, match=r"holds map coordinates, and a\.jpg has none"):
        read_examples(save(mosaic.with_name("a.jpg"), texture()), path)


def test_a_label_file_cannot_point_to_another_file(mosaic):
    mosaic.with_suffix(".gpkg").write_text("<OGRVRTDataSource/>")
    with pytest.raises(InputError, match=r"not a \.gpkg file inside"):
        read_examples(mosaic)
    linked = {"features": [], "crs": {"type": "link", "properties": {"href": "a.prj"}}}
    with pytest.raises(InputError, match="is a link"):
        read_examples(mosaic, save_json(mosaic.with_name("a.geojson"), linked))


def test_a_large_mosaic_gives_only_its_labelled_tiles_and_each_pixel_once(tmp_path):
    values = np.full((800, 2400, 4), 700, np.uint16)
    values[:, :5] = 0
    path = save_geotiff(tmp_path / "a.tif", values, nodata=0, tiled=True)
    save_layer(tmp_path / "a.gpkg", [box(0, 0, 10, 10), box(760, 100, 780, 110)], label=["a", "b"])
    examples = read_examples(path)
    assert len(examples) == 2
    assert max(max(example.image.shape) for example in examples) < 1000
    assert counts(examples) == {"a": 50, "b": 200}
    assert (examples.reading.bands, examples.reading.value_range) == (4, (0, 1023))


def test_a_geotiff_mask_must_lie_on_its_mosaic(mosaic):
    mask, path = np.full((96, 128), 2, np.uint8), mosaic.with_suffix(".labels.tif")
    save_geotiff(path, mask)
    assert counts(read_examples(mosaic))["water"] == mask.size
    save_geotiff(path, mask, transform=from_origin(EAST + 9, NORTH, 0.5, 0.5))
    with pytest.raises(InputError, match="covers other ground"):
        read_examples(mosaic)


FEATURE = {"type": "Feature", "properties": {"class": "hut"}, "geometry": HUT.__geo_interface__}
SYSTEM = {"type": "name", "properties": {"name": UTM}}


@given(spoiled({"type": "FeatureCollection", "crs": SYSTEM, "features": [FEATURE] * 2}))
def test_spoiled_geojson_gives_labels_or_our_error(tmp_path_factory, document):
    path = save_geotiff(tmp_path_factory.getbasetemp() / "fuzzed ground.tif", texture())
    save_json(path.with_suffix(".geojson"), document)
    try:
        outcome = read_examples(path)[0].labels.shape
    except InputError:
        outcome = None
    assert outcome in ((96, 128), None)


def test_real_buildings_land_on_their_raster(data):
    folder = data / "formats" / "geojson-spacenet"
    assert counts(read_examples(folder, folder / "geotiff_labels.geojson")) == {"building": 33818}
