import shutil

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from dossel.classes import BUILT_IN, class_colours, order_classes, parse_classes
from dossel.errors import InputError
from dossel.imagery.loader import read_image
from dossel.labels.masks import index_png, read_index_png
from dossel.labels.painted import LabelFile
from dossel.teaching.pairing import read_examples, read_labels
from tests.rasters import save, save_labelme, shape, texture

STRIPES = np.arange(4, dtype=np.uint8).repeat(4)[:, None].repeat(16, axis=1)


def photos(root, *names):
    return [save(root / name, texture(16, 16)) for name in names]


def label(path, name):
    return save_labelme(path, shape(name, "rectangle", (0, 0), (16, 16)))


def class_by_image(*arguments):
    examples = read_examples(*arguments)
    given = (examples.classes[example.labels.max() - 1] for example in examples)
    return dict(zip(examples.names, given, strict=True))


def test_built_in_names_keep_their_order_and_others_follow_sorted():
    names = ["road", "Other", "water ", "Boat", "boat", "Vegetation"]
    assert order_classes(names) == (*BUILT_IN, "boat", "road")
    assert parse_classes(" road, Water,").names == ("road", "water")
    assert parse_classes(["a=#E2A929", "b = 000000"]).colours == ((226, 169, 41), (0, 0, 0))


@pytest.mark.parametrize(
    "text", ["", "a,A", "a=#fff", "a=#ffffff,b", "a=#ffffff,b=#ffffff", "=#ffffff"]
)
def test_bad_class_lists_are_refused(text):
    with pytest.raises(InputError):
        parse_classes(text)


def test_every_class_has_its_own_colour_and_water_keeps_its():
    assert len(set(class_colours([*BUILT_IN, *map(str, range(251))]))) == 254
    assert class_colours(["road", "water"])[1] == class_colours(BUILT_IN)[1]


@given(st.integers(1, 9), st.integers(1, 9), st.integers(1, 254))
def test_an_index_png_keeps_its_indexes_names_and_colours(tmp_path_factory, height, width, count):
    path, names = tmp_path_factory.getbasetemp() / "map.png", [f"água {n}" for n in range(count)]
    indexes = np.random.default_rng(count).integers(0, count + 1, (height, width), np.uint8)
    path.write_bytes(index_png(indexes, names, text={"note": "kept"}))
    mask = read_index_png(path)
    assert (mask.names, mask.text["note"]) == (tuple(names), "kept")
    assert np.array_equal(mask.indexes, indexes)
    with Image.open(path) as shown:
        colours = np.array([(0, 0, 0), *class_colours(names)])
        assert np.array_equal(shown.convert("RGB"), colours[indexes])


def test_labels_beside_images_and_painted_ones_win(tmp_path):
    photos(tmp_path, "a.png", "B.JPG", "c.jpg", "bare.jpg")
    for name in "abc":
        label(tmp_path / f"{name}.json", "road")
    (tmp_path / "c.labels.png").write_bytes(index_png(STRIPES.clip(0, 1), ["hut"]))
    assert class_by_image(tmp_path) == {"a.png": "road", "B.JPG": "road", "c.jpg": "hut"}
    assert class_by_image(tmp_path, tmp_path) == class_by_image(tmp_path)
    assert read_labels(tmp_path / "c.jpg").names == ("hut",)
    assert read_labels(tmp_path / "bare.jpg") is None


def test_a_folder_pairs_by_relative_path_and_else_by_stem(tmp_path):
    photos(tmp_path / "card", "mon/1.jpg", "tue/1.jpg", "wed/1.jpg", "mon/2.jpg")
    for name, kind in [("mon/1", "a"), ("tue/1", "b"), ("elsewhere/2", "c")]:
        label(tmp_path / "labels" / f"{name}.json", kind)
    paired = class_by_image(tmp_path / "card", tmp_path / "labels")
    assert paired == {"mon/1.jpg": "a", "mon/2.jpg": "c", "tue/1.jpg": "b"}
    assert class_by_image(tmp_path / "card/tue", tmp_path / "labels") == {"1.jpg": "b"}


def test_another_days_labels_are_not_taken_for_a_namesake(tmp_path):
    photos(tmp_path / "card", "mon/1.jpg", "tue/1.jpg", "tue/2.jpg")
    for day in ("sun", "mon"):
        label(tmp_path / "card" / day / "1.json", "a")
    label(tmp_path / "card/tue/2.json", "b")
    assert class_by_image(tmp_path / "card/tue", tmp_path / "card") == {"2.jpg": "b"}


@pytest.mark.parametrize(
    ("images", "labels"),
    [
        (["1.jpg"], ["x/1.json", "y/1.json"]),
        (["x/1.jpg", "y/1.jpg"], ["1.json"]),
        (["1.jpg", "1.png"], ["1.json"]),
    ],
)
def test_an_ambiguous_pair_is_refused(tmp_path, images, labels):
    photos(tmp_path / "card", *images)
    for name in labels:
        label(tmp_path / "labels" / name, "a")
    with pytest.raises(InputError, match="ambiguous"):
        read_examples(tmp_path / "card", tmp_path / "labels")


def test_labels_may_name_their_images_suffix_and_survive_a_move(tmp_path):
    photos(tmp_path / "old", "1.jpg", "1.png")
    label(tmp_path / "old/1.jpg.json", "a")
    label(tmp_path / "old/1.png.json", "b")
    assert class_by_image(shutil.move(tmp_path / "old", tmp_path / "new")) == {
        "1.jpg": "a",
        "1.png": "b",
    }


def test_masks_are_matched_by_class_name_not_by_index(tmp_path):
    photos(tmp_path, "a.jpg")
    (tmp_path / "a.labels.png").write_bytes(index_png(STRIPES, ["road", "Water", "vegetation"]))
    examples = read_examples(tmp_path)
    assert examples.classes == ("vegetation", "water", "road")
    assert examples[0].labels[::4, 0].tolist() == [0, 3, 2, 1]
    assert read_examples(tmp_path, classes="road,water")[0].labels[::4, 0].tolist() == [0, 1, 2, 0]
    assert read_examples(tmp_path, background="other")[0].labels[::4, 0].tolist() == [3, 4, 2, 1]
    assert read_examples(tmp_path, classes="water", background="Other").classes[1] == "other"


@pytest.mark.parametrize("suffix", ["png", "tif", "bmp"])
@pytest.mark.parametrize("mode", ["RGB", "P", "RGBA"])
def test_colour_masks_in_every_form(tmp_path, suffix, mode):
    (photo,) = photos(tmp_path, "a.jpg")
    mask = Image.fromarray(STRIPES)
    mask.putpalette([9, 9, 9, 226, 169, 41, 0, 0, 0, 1, 2, 3])
    mask.convert(mode).save(tmp_path / f"mask.{suffix}")
    (example,) = read_examples(photo, tmp_path / f"mask.{suffix}", "x=#000000,y=#e2a929")
    assert example.labels[::4, 0].tolist() == [0, 2, 1, 0]


@pytest.mark.parametrize("mask", [STRIPES, STRIPES.astype(np.uint16), np.dstack([STRIPES] * 3)])
@pytest.mark.parametrize("suffix", ["png", "tif"])
def test_index_masks_in_every_form(tmp_path, mask, suffix):
    examples = read_examples(photos(tmp_path, "a.jpg"), save(tmp_path / f"mask.{suffix}", mask))
    assert examples.classes == BUILT_IN
    assert np.array_equal(examples[0].labels, STRIPES)


@pytest.mark.parametrize(
    ("mask", "cause"),
    [
        (STRIPES * 2, "index 6.*--classes"),
        (STRIPES.clip(0, 1) * 255, "only 0 and 255"),
        (texture(16, 16), "colour mask.*NAME=#"),
        (STRIPES[:8], "for 16 x 8 pixels"),
    ],
)
def test_a_mask_that_cannot_be_understood_says_what_to_do(tmp_path, mask, cause):
    with pytest.raises(InputError, match=cause):
        list(read_examples(photos(tmp_path, "a.jpg"), save(tmp_path / "mask.png", mask)))


def test_no_labels_is_an_error_unless_none_are_required(tmp_path):
    photos(tmp_path, "a.jpg")
    assert not read_examples(tmp_path, required=False)
    with pytest.raises(InputError, match="No image has labels"):
        read_examples(tmp_path)


def test_labels_are_reduced_with_their_photo_and_the_scale_is_recorded(tmp_path):
    save(tmp_path / "a.jpg", texture(960, 1280))
    save_labelme(tmp_path / "a.json", shape("roof", "rectangle", (100, 200), (300, 240)))
    examples = read_examples(tmp_path, resolution=0.25)
    assert examples.reading.resolution == 0.5
    assert examples[0].labels[100:120, 50:150].sum() == examples[0].labels.sum() == 2000
    assert read_examples(tmp_path, resolution=0.1, rescale=False)[0].labels.shape == (960, 1280)
    assert read_examples(tmp_path, resolution=0.1, working_resolution=0.1).reading.resolution == 0.1


def test_labels_painted_on_a_namesake_from_another_card_are_refused(tmp_path):
    (photo,), path = photos(tmp_path, "a.png"), tmp_path / "a.labels.png"
    LabelFile(path, tmp_path / "spare").write(STRIPES, BUILT_IN, read_image(photo), is_view=False)
    assert np.array_equal(read_examples(photo)[0].labels, STRIPES)
    save(photo, texture(16, 16, seed=1))
    with pytest.raises(InputError, match="painted on another picture"):
        read_examples(photo)[0]


def test_painted_views_stand_for_their_video(tmp_path):
    (tmp_path / "clip.mp4").touch()
    photos(tmp_path / "clip.mp4.painted", "4.png")
    (tmp_path / "clip.mp4.painted/4.labels.png").write_bytes(index_png(STRIPES, BUILT_IN))
    assert class_by_image(tmp_path) == {"clip.mp4/4.png": "other"}
