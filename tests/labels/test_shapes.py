import base64
import io
import json
from itertools import groupby

import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from dossel.errors import InputError, LimitError
from dossel.imagery.grid import Window
from dossel.labels import drawing
from dossel.labels.coco import read_coco
from dossel.labels.labelme import read_labelme
from dossel.labels.source import Canvas, class_indexes
from dossel.teaching.pairing import read_examples
from tests.rasters import save, save_json, save_labelme, shape, spoiled, texture

SIZE = (40, 50)
TENTHS = st.integers(-90, 600).map(lambda count: count / 10)
ROWS, COLUMNS = np.indices(SIZE) + 0.5


def drawn(*shapes, canvas=None):
    labels, _ = read_labelme({"shapes": list(shapes)})
    return labels.draw(canvas or Canvas.whole(SIZE), class_indexes("ab"))


def encoded(mask):
    Image.fromarray(mask).save(file := io.BytesIO(), "PNG")
    return base64.b64encode(file.getvalue()).decode()


@given(st.lists(st.tuples(TENTHS, TENTHS), min_size=3, max_size=3))
def test_a_pixel_is_inside_when_its_centre_is(points):
    triangle = shapely.Polygon(points)
    is_clear = shapely.distance(triangle.exterior, shapely.points(COLUMNS, ROWS)) > 1e-5
    inside = drawn(shape("a", "polygon", *points)) == 1
    assert np.array_equal(inside[is_clear], shapely.contains_xy(triangle, COLUMNS, ROWS)[is_clear])


def test_every_kind_of_shape():
    box = drawn(shape("a", "rectangle", (30, 20), (10, 5)))
    assert box[5:20, 10:30].all()
    assert box.sum() == 300
    circle = drawn(shape("a", "circle", (45, 20), (45, 31)))
    assert np.array_equal(circle, np.hypot(COLUMNS - 45, ROWS - 20) <= 11)
    assert np.array_equal(drawn(shape("a", "point", (9, 9))), np.hypot(COLUMNS - 9, ROWS - 9) <= 5)
    assert drawn(shape("a", "line", (5, 20), (45, 20))).sum() == 400
    assert drawn(shape("a", "linestrip", (5, 9), (30, 9), (30, 35)))[[9, 6, 30], [9, 32, 30]].all()
    stamped = drawn(shape("a", "mask", (48, 3), (51, 6), mask=encoded(np.eye(4, dtype=np.uint8))))
    assert np.argwhere(stamped).tolist() == [[3, 48], [4, 49]]


SHAPES = (
    shape("a", "rectangle", (0, 0), (50, 40)),
    shape("B ", "circle", (20, 20), (20, 30)),
    shape("__ignore__", "polygon", (0, 0), (20.5, 0), (20.5, 20.5), (0, 20.5)),
)


def test_later_shapes_paint_over_and_ignore_erases():
    assert drawn(*SHAPES)[[35, 25, 15], [45, 25, 15]].tolist() == [1, 2, 0]


def test_a_window_is_drawn_as_the_whole_is():
    window = Window(7, 13, 20, 30)
    assert np.array_equal(
        drawn(*SHAPES, canvas=Canvas(SIZE, window)), drawn(*SHAPES)[window.slices]
    )


def test_labels_land_on_a_turned_photo_as_a_viewer_shows_it(tmp_path):
    stored, exif = np.full((40, 80, 3), 30, np.uint8), Image.Exif()
    stored[:, :16], exif[274] = 250, 6
    save(tmp_path / "a.jpg", stored, exif=exif)
    bright = shape("roof", "rectangle", (0, 0), (40, 16))
    save_labelme(tmp_path / "a.json", bright, size=(80, 40))
    (example,) = read_examples(tmp_path)
    assert np.array_equal(example.labels == 1, example.image.pixels[..., 0] > 128)
    save_labelme(tmp_path / "a.json", bright, size=(40, 80))
    with pytest.raises(InputError, match="upright"):
        read_examples(tmp_path)


def coco(segmentation, name="a.png"):
    return {
        "images": [{"id": 7, "file_name": name, "height": SIZE[0], "width": SIZE[1]}],
        "categories": [{"id": 0, "name": "unused"}, {"id": 3, "name": "a"}],
        "annotations": [{"image_id": 7, "category_id": 3, "segmentation": segmentation}],
    }


def compressed(runs):
    text = ""
    for at, run in enumerate(runs):
        value, more = run - (runs[at - 2] if at > 2 else 0), True
        while more:
            bits, value = value & 31, value >> 5
            more = value != (-1 if bits & 16 else 0)
            text += chr(48 + bits + 32 * more)
    return text


@given(st.integers(0, 99), st.sampled_from([0, 0.002, 0.5, 0.998, 1]), st.booleans())
def test_coco_run_lengths_give_back_their_mask(seed, share, compress):
    mask = np.random.default_rng(seed).random(SIZE) < share
    runs = [0] * int(mask[0, 0]) + [len(list(run)) for _, run in groupby(mask.T.flat)]
    (image,) = read_coco(
        coco({"size": list(SIZE), "counts": compressed(runs) if compress else runs})
    )
    assert np.array_equal(image.drawing.draw(Canvas.whole(SIZE), {"a": 1}), mask)


@pytest.mark.parametrize("labels", ["notes/instances.json", "notes"])
def test_a_coco_file_labels_the_images_that_it_names(tmp_path, labels):
    for name in ("day/a.png", "day/b.png"):
        save(tmp_path / "photos" / name, texture(*SIZE))
    document = coco([[0, 0, 10, 0, 10, 5, 0, 5]], name="C:\\cards\\day\\a.png")
    save_json(tmp_path / "notes" / "instances.json", document)
    examples = read_examples(tmp_path / "photos", tmp_path / labels)
    assert (examples.names, examples.classes) == (("day/a.png",), ("a",))
    assert examples[0].labels.sum() == 50


def test_a_real_coco_export_has_the_areas_that_it_states(data):
    document = json.loads((data / "formats/coco-cvat/instances_default.json").read_text())
    indexes = class_indexes(["Early_blight"])
    area = sum(i.drawing.draw(Canvas.whole(i.shape), indexes).sum() for i in read_coco(document))
    assert area == pytest.approx(sum(note["area"] for note in document["annotations"]), rel=0.02)


def test_the_papers_patches_are_its_4000_pixels(data):
    (example,) = read_examples(data / "geoma" / "paper")
    assert np.bincount(example.labels.ravel())[1:].tolist() == [1200, 1600, 1200]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"shapes": [', "not valid JSON"),
        ('{"name": 1}', "not LabelMe, COCO or GeoJSON"),
        ("[" * 100_000, "nested deeper"),
        (json.dumps({"shapes": [shape("a", "circle", (1, 1))]}), "shape 1, a 'circle' of 1 points"),
        (json.dumps({"shapes": [shape("a", "point", (1e300, 1))]}), "far outside"),
        (json.dumps({"shapes": [shape("a", "polygon", *[(1, 2, 3)] * 4)]}), "not pairs"),
        (json.dumps(coco([])), "not boxes alone"),
        (json.dumps(coco({"size": list(SIZE), "counts": [1, 2]})), "do not add up"),
    ],
    ids=range(8),
)
def test_a_bad_file_is_named_with_its_cause(tmp_path, text, cause):
    save(tmp_path / "a.png", texture(*SIZE))
    (tmp_path / "a.json").write_text(text)
    with pytest.raises(InputError, match=rf"a\.json: .*{cause}"):
        read_examples(tmp_path)


def test_a_coco_mask_must_fit_an_image_whose_entry_gives_no_size(tmp_path):
    save(tmp_path / "a.png", texture(*SIZE))
    document = coco({"size": list(SIZE[::-1]), "counts": [0, 2000]})
    del document["images"][0]["height"]
    save_json(tmp_path / "a.json", document)
    with pytest.raises(InputError, match="is for 40 x 50 pixels"):
        read_examples(tmp_path)


def test_too_many_shapes_or_too_much_overlap_is_refused(monkeypatch):
    monkeypatch.setattr(drawing, "MAX_OVERDRAW", 3000)
    with pytest.raises(LimitError, match="overlap"):
        drawn(SHAPES[0], SHAPES[0])
    with pytest.raises(LimitError, match="200,001 points"):
        drawn(shape("a", "polygon", *[(1, 1)] * 200_001))
    with pytest.raises(LimitError, match="1,000,001 shapes"):
        drawn(*[None] * 1_000_001)


SOUND = [
    {
        "shapes": [*SHAPES, shape("a", "linestrip", [1, 2], [9, 9])],
        "imageHeight": 40,
        "imageWidth": 50,
    },
    {"shapes": [shape("a", "mask", [1, 1], [4, 4], mask=encoded(np.eye(4, dtype=np.uint8)))]},
    coco([[0, 0, 10, 0, 10, 5]]),
    coco({"size": list(SIZE), "counts": [5, 1995]}),
    coco({"size": list(SIZE), "counts": compressed([5, 5, 1990])}),
]


@pytest.mark.parametrize("sound", SOUND)
@given(choices=st.data())
def test_any_value_in_any_place_gives_labels_or_our_error(tmp_path_factory, sound, choices):
    folder = tmp_path_factory.getbasetemp() / "fuzzed labels"
    save(folder / "a.png", texture(*SIZE))
    save_json(folder / "a.json", choices.draw(spoiled(sound)))
    try:
        outcome = read_examples(folder)[0].labels.shape
    except InputError:
        outcome = None
    assert outcome in (SIZE, None)
