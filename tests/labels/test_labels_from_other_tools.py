import shutil
import zipfile
from pathlib import Path

import numpy as np
import pyogrio
import pytest

from dossel.errors import InputError
from dossel.labels.masks import index_png
from dossel.teaching.pairing import read_examples
from tests.rasters import save, save_json, save_labelme, shape, texture

CASES = Path(__file__).parents[1] / "cases"
PLOTS = CASES / "labels-kml-kmz-zip"


def counts(*arguments, **options):
    examples = read_examples(*arguments, **options)
    pixels = np.bincount(examples[0].labels.ravel(), minlength=len(examples.classes) + 1)
    return dict(zip(examples.classes, pixels[1:].tolist(), strict=True))


@pytest.mark.parametrize("start", ["_background_", "__ignore__,_background_", "Background"])
def test_a_class_list_may_begin_with_the_name_of_index_0(start):
    case = CASES / "mask-voc-background"
    found = counts(case / "card", case / "masks", f"{start},vegetation,water")
    assert found == {"vegetation": 20_000, "water": 4_000}


def test_a_background_that_is_drawn_stays_a_class(tmp_path):
    save(tmp_path / "a.jpg", texture())
    save_labelme(tmp_path / "a.json", shape("background", "rectangle", (0, 0), (4, 4)))
    assert counts(tmp_path, classes="background,water") == {"background": 16, "water": 0}


def test_label_studios_export_pairs_with_its_photo():
    case = CASES / "coco-label-studio-prefix"
    assert counts(case / "card", case / "result.json") == {"water": 800}


def save_coco(path, *names):
    square = {"category_id": 0, "segmentation": [[0, 0, 4, 0, 4, 4, 0, 4]]}
    document = {
        "images": [{"id": at, "file_name": name} for at, name in enumerate(names)],
        "annotations": [{"image_id": at, **square} for at in range(len(names))],
        "categories": [{"id": 0, "name": "water"}],
    }
    return save_json(path, document)


@pytest.mark.parametrize(
    ("photo", "exported"),
    [
        ("vôo (2).JPG", "images/0a1b2c3d-vôo_2.JPG"),
        ("a.jpg", "images/0a1b2c3d__a.jpg"),
        ("a b.jpg", "/data/local-files/?d=card%2Fa%20b.jpg"),
        ("a.JPG", f"a_JPG.rf.{'0a' * 16}.jpg"),
        ("20240131-b.jpg", "20240131-b.jpg"),
    ],
)
def test_names_that_a_tool_changed_find_their_photos(tmp_path, photo, exported):
    for name in (photo, "b.jpg"):
        save(tmp_path / "card" / name, texture())
    assert read_examples(tmp_path / "card", save_coco(tmp_path / "a.json", exported)).names == (
        photo,
    )


def test_another_days_photo_is_no_upload_and_the_error_shows_both_names(tmp_path):
    save(tmp_path / "card/a.jpg", texture())
    with pytest.raises(InputError, match=r"looked for the name a, .* only 20240131-a\.jpg"):
        read_examples(tmp_path / "card", save_coco(tmp_path / "a.json", "20240131-a.jpg"))


@pytest.mark.parametrize("suffix", ["kml", "kmz", "zip"])
def test_google_earths_files_and_zipped_shapefiles_are_labels(tmp_path, suffix):
    assert counts(PLOTS / "ortho.tif", PLOTS / f"plots.{suffix}") == {"água": 400}
    shutil.copy(PLOTS / "ortho.tif", tmp_path)
    shutil.copy(PLOTS / f"plots.{suffix}", tmp_path / f"ortho.{suffix.upper()}")
    assert counts(tmp_path) == {"água": 400}


@pytest.mark.parametrize(
    ("title", "name"),
    [
        ("<name>água 2</name>", "água"),
        ("<name>Polígono sem título</name>", "g"),
        ("", "g"),
        (
            '<ExtendedData><Data name="classe"><value>rio</value></Data></ExtendedData>',
            "rio",
        ),
    ],
)
def test_a_placemarks_class_is_its_data_its_name_or_its_folder(tmp_path, title, name):
    text = (PLOTS / "plots.kml").read_text("utf-8").replace("<name>água</name>", title)
    (tmp_path / "a.kml").write_text(text, "utf-8")
    assert counts(PLOTS / "ortho.tif", tmp_path / "a.kml") == {name: 400}


def test_a_shapefile_may_be_zipped_with_its_folder_on_a_mac(tmp_path):
    path = tmp_path / "a.zip"
    with zipfile.ZipFile(PLOTS / "plots.zip") as flat, zipfile.ZipFile(path, "w") as nested:
        for name in flat.namelist():
            nested.writestr(f"áreas/{name}", flat.read(name))
            nested.writestr(f"__MACOSX/áreas/._{name}", "")
    assert counts(PLOTS / "ortho.tif", path) == {"água": 400}


def test_a_geopackage_may_be_zipped_too(tmp_path):
    about, _, shapes, columns = pyogrio.raw.read(PLOTS / "plots.zip")
    kind = {"geometry_type": about["geometry_type"], "crs": about["crs"]}
    pyogrio.raw.write(tmp_path / "a.gpkg", shapes, columns, about["fields"], **kind)
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.write(tmp_path / "a.gpkg", "a.gpkg")
    assert counts(PLOTS / "ortho.tif", tmp_path / "a.zip") == {"água": 400}


@pytest.mark.parametrize("suffix", ["kml", "kmz", "zip"])
def test_a_file_cut_short_is_refused_by_name(tmp_path, suffix):
    (path := tmp_path / f"a.{suffix}").write_bytes((PLOTS / f"plots.{suffix}").read_bytes()[:300])
    with pytest.raises(InputError, match=rf"Cannot read .*a\.{suffix}"):
        read_examples(PLOTS / "ortho.tif", path)


def test_a_thin_stroke_on_a_large_photo_survives_reduction(tmp_path):
    save(tmp_path / "a.jpg", texture(1920, 2560))
    strokes = np.zeros((1920, 2560), np.uint8)
    strokes[:, 400] = 1
    (tmp_path / "a.labels.png").write_bytes(index_png(strokes, ["road"]))
    assert counts(tmp_path, resolution=0.125)["road"] >= 480
