import errno
import json
import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from dossel.labels.masks import index_png, read_index_png
from dossel.labels.painted_shapes import shrunk
from dossel.teaching.pairing import read_examples
from tests.flights import canopy, save
from tests.rasters import save_geotiff, texture
from tests.served import line, opened

BAR = line((20, 50), (120, 50))
DOT = line((200, 150))


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_stroke_is_saved_for_train_and_the_frames_are_untouched(folder):
    before = contents(folder)
    with opened(folder) as page:
        page.paint(2, BAR)
        assert page.get("labelled") == [0]
    after = contents(folder)
    assert after.pop(folder / "00.labels.png")
    assert after == before
    examples = read_examples(folder)
    labels = examples[0].labels
    assert examples.classes[labels[50, 70] - 1] == "water"
    rows, columns = np.nonzero(labels)
    assert np.allclose(
        [rows.min(), rows.max(), columns.min(), columns.max()], [46, 53, 16, 123], atol=1
    )


def test_polygons_patches_and_the_eraser(folder):
    with opened(folder) as page:
        page.paint(1, {"kind": "polygon", "points": [(10, 10), (110, 10), (10, 110)]})
        assert (page.labels() == 1).sum() == pytest.approx(5000, rel=0.04)
        page.paint(0, line((30, 30), radius=10))
        assert (page.labels()[30, 30], page.labels()[30, 45]) == (0, 1)
        page.paint(3, {"kind": "patch", "sheet": 0, "width": 2, "height": 2, "runs": [3, 1]})
        assert np.array_equal(np.argwhere(page.labels() == 3)[[0, -1]], [(96, 128), (191, 255)])


POINT = st.tuples(st.floats(-50, 300), st.floats(-50, 250))


@settings(max_examples=5, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.tuples(st.integers(0, 3), st.lists(POINT, min_size=1, max_size=3)), max_size=5))
def test_undo_and_redo_retrace_every_state(folder, strokes):
    with opened(folder) as page:
        states = [page.labels()]
        for label, points in strokes:
            if page.paint(label, line(*points))["changed"]:
                states.append(page.labels())
        for action, expected in (("undo", states[-2::-1]), ("redo", states[1:])):
            for state in expected:
                page.edit(action)
                assert np.array_equal(page.labels(), state)
            assert page.edit(action)["changed"] == []


def test_undoing_the_only_stroke_leaves_no_file(folder):
    before = contents(folder)
    with opened(folder) as page:
        page.paint(2, BAR)
        assert not page.edit("undo")["labelled"]
    assert contents(folder) == before


def test_a_moved_folder_keeps_its_labels_and_classes(folder):
    with opened(folder) as page:
        page.post("classes", name="unused")
        page.post("classes", name="  Garimpo <b>  ")
        page.paint(5, BAR)
    with opened(folder.rename(folder.with_name("moved"))) as page:
        assert page.labels()[50, 70] == 5
        assert [entry["name"] for entry in page.get("classes")][3:] == ["unused", "Garimpo <b>"]


def test_classes_keep_their_keys_and_colours_through_a_restart(folder):
    with opened(folder) as page:
        for name in ("sand", "unpainted", "mine"):
            page.post("classes", name=name)
        page.paint(6, BAR, frame=0)
        page.paint(4, BAR, frame=2)
        classes = page.get("classes")
    with opened(folder) as page:
        assert page.get("classes") == classes
        assert [page.labels(frame)[50, 70] for frame in (0, 2)] == [6, 4]


@pytest.mark.parametrize("damage", [b"", b"\xff", b"{}", b'["a", "A"]', b"[1]"])
def test_a_damaged_list_of_classes_loses_no_stroke(folder, damage):
    with opened(folder) as page:
        page.post("classes", name="sand")
        page.paint(4, BAR)
    (folder / ".dossel-classes").write_bytes(damage)
    with opened(folder) as page:
        assert (page.labels()[50, 70], page.get("classes")[3]["name"]) == (4, "sand")


@pytest.mark.parametrize(("into", "becomes"), [(0, 0), (2, 2), (5, 4)])
def test_a_class_is_deleted_or_merged_in_every_file(folder, into, becomes):
    with opened(folder) as page:
        for name in ("sand", "beach"):
            page.post("classes", name=name)
        for label, shape, frame in [(4, BAR, 0), (4, BAR, 2), (5, DOT, 2)]:
            page.paint(label, shape, frame)
        assert page.post("classes/1/remove", was="vegetation").status_code == 400
        assert page.post("classes/4/remove", was="beach").status_code == 409
        assert page.post("classes/4/remove", was="sand", into=into).is_success
        stale = {"label": 4, "name": "sand", "shape": DOT, "seen": page.seen()}
        assert page.post("frames/0/paint", **stale).status_code == 409
        assert page.labels(2)[150, 200] == 4
    with opened(folder) as page:
        assert [page.labels(frame)[50, 70] for frame in (0, 2)] == [becomes] * 2
        assert [entry["name"] for entry in page.get("classes")][3:] == ["beach"]
    assert "sand" in read_index_png(folder / "00.labels.png.bak").names


def test_a_rename_reaches_every_file(folder):
    with opened(folder) as page:
        page.post("classes", name="raod")
        for frame in (0, 2):
            page.paint(4, BAR, frame)
        assert page.post("classes/4", name="road", was="raod").is_success
        assert page.post("classes/4", name="path", was="raod").status_code == 409
        assert page.post("classes/4", name="WATER", was="road").status_code == 400
        assert page.post("classes/1", name="forest", was="vegetation").status_code == 400
        assert page.labels(2)[50, 70] == 4
    assert read_examples(folder).classes[-1:] == ("road",)
    assert "raod" not in read_examples(folder).classes


def test_a_second_workbench_never_paints_or_undoes_over_unseen_work(folder):
    with opened(folder) as first, opened(folder) as second:
        stale = second.seen()
        first.paint(2, BAR)
        assert second.post("frames/0/paint", label=1, shape=BAR, seen=stale).status_code == 409
        second.paint(3, DOT)
        assert first.post("frames/0/undo", seen=first.seen()).status_code == 409
        assert (first.labels()[50, 70], first.labels()[150, 200]) == (2, 3)


def test_polygons_from_another_tool_are_carried_on_and_never_written_to(folder):
    shape = {"label": "mine", "points": [[150, 100], [250, 100], [250, 190], [150, 190]]}
    text = json.dumps({"shapes": [shape], "imageHeight": 192, "imageWidth": 256})
    (folder / "00.json").write_text(text)
    with opened(folder) as page:
        page.paint(2, BAR)
        page.paint(0, DOT)
    assert (folder / "00.json").read_text() == text
    examples = read_examples(folder)
    labels, names = examples[0].labels, (None, *examples.classes)
    assert [names[labels[at]] for at in [(50, 70), (110, 160), (150, 200)]] == [
        "water",
        "mine",
        None,
    ]


@pytest.mark.parametrize(
    ("content", "shown"),
    [
        (cv2.imencode(".png", np.ones((192, 256), np.uint8))[1].tobytes(), 1),
        (cv2.imencode(".png", np.ones((10, 10), np.uint8))[1].tobytes(), 0),
        (cv2.imencode(".png", np.full((192, 256), 9, np.uint8))[1].tobytes(), 0),
        (cv2.imencode(".png", canopy(1))[1].tobytes(), 0),
        (b"not a picture", 0),
    ],
    ids=["usable", "other size", "nameless index", "colours", "damaged"],
)
def test_a_label_file_of_the_users_own_is_copied_before_it_changes(folder, content, shown):
    (folder / "00.labels.png").write_bytes(content)
    with opened(folder) as page:
        labels, about = page.raster("labels")
        assert (labels[0, 0], bool(about["problem"])) == (shown, not shown)
        page.paint(2, BAR)
        page.paint(2, DOT)
    assert [path.read_bytes() for path in folder.glob("*.bak")] == [content]


def test_labels_outlive_resaving_their_frame_but_not_replacing_it(folder):
    with opened(folder) as page:
        page.paint(2, BAR)
    cv2.imwrite(
        str(folder / "00.jpg"), cv2.imread(str(folder / "00.jpg")), [cv2.IMWRITE_JPEG_QUALITY, 60]
    )
    with opened(folder) as page:
        assert page.labels().any()
    shutil.copy(folder / "01.jpg", folder / "00.jpg")
    with opened(folder) as page:
        assert not page.labels().any()
        assert page.get("labelled") == []
        page.paint(1, DOT)
    assert read_index_png(folder / "00.labels.png.bak").indexes[50, 70] == 2


@pytest.mark.parametrize(
    "stamp", ["", "[]", "null", '{"format": "1"}', '{"format": 1, "fingerprint": "0"}']
)
def test_a_damaged_fingerprint_is_not_trusted(folder, stamp):
    ones = np.ones((192, 256), np.uint8)
    (folder / "00.labels.png").write_bytes(
        index_png(ones, ["water"], text={"DOSSEL_PAINTED": stamp})
    )
    with opened(folder) as page:
        assert not page.labels().any()


def test_labels_from_a_newer_release_are_refused_and_left_alone(folder):
    ones = np.ones((192, 256), np.uint8)
    content = index_png(ones, ["water"], text={"DOSSEL_PAINTED": '{"format": 2}'})
    (folder / "00.labels.png").write_bytes(content)
    with opened(folder) as page:
        assert "newer Dossel" in page.post("frames/0/paint", label=1, shape=BAR, seen={}).text
    assert (folder / "00.labels.png").read_bytes() == content


def test_frames_that_share_a_stem_do_not_share_labels(folder):
    save(folder / "00.png", canopy(9))
    with opened(folder) as page:
        page.paint(2, BAR, frame=0)
        page.paint(3, DOT, frame=1)
    assert [example.labels.max() for example in read_examples(folder)] == [2, 3]


def failing_in(folder, monkeypatch, number):
    """Permissions do not bind root, so the failure is put in by hand."""
    write = Path.write_bytes

    def refuse(path, content):
        if path.is_relative_to(folder):
            raise OSError(number, "Refused")
        return write(path, content)

    monkeypatch.setattr(Path, "write_bytes", refuse)


def test_a_read_only_card_keeps_its_labels_wherever_it_is_mounted(folder, home, monkeypatch):
    with monkeypatch.context() as locked, opened(folder) as page:
        failing_in(folder, locked, errno.EROFS)
        page.paint(2, BAR)
        spare = Path(page.raster("labels")[1]["spare"])
    assert spare.is_relative_to(home)
    assert not list(folder.glob("*.png"))
    assert read_examples(folder, spare)[0].labels[50, 70] == 2
    copy = folder.rename(folder.with_name("copied to the disk"))
    with opened(copy) as page:
        assert page.get("labelled") == [0]
        page.paint(3, DOT)
    assert set(np.unique(read_index_png(copy / "00.labels.png").indexes)) == {0, 2, 3}


def test_a_full_disk_is_an_error_and_keeps_the_earlier_strokes(folder, monkeypatch):
    with opened(folder) as page:
        page.paint(2, BAR)
        failing_in(folder, monkeypatch, errno.ENOSPC)
        reply = page.post("frames/0/paint", label=3, shape=DOT, seen=page.seen())
        assert "Cannot write" in reply.json()["detail"]
        assert set(np.unique(page.labels())) == {0, 2}


def test_a_large_photo_is_labelled_at_its_full_size(tmp_path):
    save(tmp_path / "a.jpg", texture(2100, 2800))
    with opened(tmp_path) as page:
        page.paint(2, line((2700, 2000)))
        assert page.map().shape == (2100, 2800)  # its scale is unknown, so it is not reduced
    assert read_index_png(tmp_path / "a.labels.png").indexes[2000, 2700] == 2


@given(st.integers(2, 8), st.integers(8, 100), st.integers(0, 1), st.booleans())
def test_a_thin_stroke_outlives_shrinking_on_any_ground(factor, row, ground, turned):
    labels = np.full((120, 120), ground, np.uint8)
    labels[row] = 3
    small = shrunk(labels.T.copy() if turned else labels, (120 // factor,) * 2)
    widths = (small == 3).sum(int(turned))
    assert 1 <= widths.min() <= widths.max() <= 2


def test_a_thin_stroke_on_a_large_photo_shows_at_any_zoom(tmp_path):
    save(tmp_path / "a.jpg", texture(2100, 2800))
    part = "left=1024&top=1024&width=256&height=256"
    with opened(tmp_path) as page:
        for y in (1100.5, 1201.5):
            page.paint(3, line((1030, y), (1130, y), radius=0.5))
        assert page.labels()[[550, 600], 520:560].all()
        assert np.flatnonzero(page.raster(f"labels?{part}")[0][:, 50]).tolist() == [76, 177]
        sent = page.client.get(f"api/frames/0/picture?{part}").content
    detail = cv2.imdecode(np.frombuffer(sent, np.uint8), cv2.IMREAD_COLOR)
    assert cv2.PSNR(detail, cv2.imread(str(tmp_path / "a.jpg"))[1024:1280, 1024:1280]) > 30


def test_a_stroke_across_a_mosaics_sheets_is_one_step_and_trains(tmp_path):
    pixels = texture(1600, 1600)
    save_geotiff(tmp_path / "ortho.tif", pixels)
    with opened(tmp_path / "ortho.tif") as page:
        assert page.paint(2, line((700, 100), (800, 100)))["changed"] == [0, 1]
        assert page.edit("undo")["changed"] == [0, 1]
        assert [path.name for path in tmp_path.iterdir()] == ["ortho.tif"]
        page.edit("redo")
    with opened(tmp_path) as page:
        assert page.get("session")["frames"] == ["ortho.tif"]
        assert page.labels(sheet=1)[100, 20] == 2
    left, right = read_examples(tmp_path)
    assert (left.labels[100, 760], right.labels[100, 20]) == (2, 2)
    assert np.array_equal(right.image.pixels, pixels[:768, 768:1536])


def test_each_moment_of_a_video_has_its_own_labels(tmp_path):
    video = cv2.VideoWriter(
        str(tmp_path / "clip.mp4"), cv2.VideoWriter.fourcc(*"mp4v"), 1, (256, 192)
    )
    for seed in range(4):
        video.write(canopy(seed))
    video.release()
    with opened(tmp_path) as page:
        page.paint(2, BAR, frame=1)
        assert not page.labels(0).any()
    with opened(tmp_path) as page:
        assert page.get("labelled") == [1]
    assert [example.labels[50, 70] for example in read_examples(tmp_path)] == [2]


def test_a_videos_strokes_outlive_a_change_of_working_scale(tmp_path):
    size = 1280, 960
    video = cv2.VideoWriter(str(tmp_path / "clip.mp4"), cv2.VideoWriter.fourcc(*"mp4v"), 1, size)
    for seed in range(3):
        video.write(cv2.resize(canopy(seed), size))
    video.release()
    with opened(tmp_path, resolution=0.25) as page:
        page.paint(2, BAR)
    with opened(tmp_path) as page:
        assert page.labels()[50, 70] == 2
        assert page.labels().shape == page.map().shape == (480, 640)
