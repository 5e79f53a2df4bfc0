import os
import sys

import cv2
import numpy as np
import pytest

from dossel.errors import InputError
from dossel.imagery import video
from dossel.imagery.frames import Frame, find_frames
from dossel.imagery.loader import read_frame
from dossel.labels.masks import index_png

needs_links = pytest.mark.skipif(sys.platform == "win32", reason="links need a privilege")


def touch(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()


def names(*inputs, **options):
    return [frame.name for frame in find_frames(inputs, **options)]


def test_a_card_gives_its_frames_in_natural_order_and_nothing_else(tmp_path):
    frames = ["=cmd.png", "DCIM/9/a.JPG", "DCIM/10/a.JPG", "img2.tiff", "IMG10.Jpeg", "vôo.webp"]
    clutter = ["._img2.tiff", ".Trashes/a.jpg", "__MACOSX/a.jpg", "MISC/THM/a.jpg", "Thumbs.db"]
    clutter += ["THMBNL/a.jpg", "img2_thumb.jpg", "img2.json", "img2.labels.png", "DCIM/9/a.DNG"]
    clutter += ["run/run.sqlite", "run/maps/a.png", "out/a.png", "img2.tiff.painted/a.png"]
    touch(tmp_path, *frames, *clutter)
    assert names(tmp_path, skip=[tmp_path / "out"]) == frames


def test_a_raw_photo_with_no_jpeg_is_a_frame(tmp_path):
    touch(tmp_path, "a.DNG", "b.heic")
    assert names(tmp_path) == ["a.DNG", "b.heic"]


def test_a_still_does_not_hide_the_video_of_its_name(tmp_path):
    touch(tmp_path, "a.AVI", "a.JPG")
    assert names(tmp_path) == ["a.AVI", "a.JPG"]


def test_class_maps_are_not_frames(tmp_path):
    touch(tmp_path, "1.png", "a.jpg", "maps/z.png")
    for name in ("a.png", "maps/a.png", "maps/b.png"):
        (tmp_path / name).write_bytes(index_png(np.ones((2, 2), np.uint8), ["water"]))
    assert names(tmp_path) == ["1.png", "a.jpg", "maps/z.png"]


def test_equal_names_stay_apart_and_no_file_comes_twice(tmp_path):
    touch(tmp_path, "mon/DCIM/a.jpg", "tue/DCIM/a.jpg", "b.jpg")
    mon, tue = tmp_path / "mon", tmp_path / "tue"
    assert names(mon, tue) == ["mon/DCIM/a.jpg", "tue/DCIM/a.jpg"]
    assert names(mon / "DCIM", tue / "DCIM") == names(mon, tue)
    assert names(mon / "DCIM/a.jpg", tue / "DCIM/a.jpg") == names(mon, tue)
    assert names(mon, mon, mon / "DCIM/a.jpg", tmp_path / "b.jpg") == ["b.jpg", "DCIM/a.jpg"]
    assert len(set(names(mon / "DCIM", tue / "DCIM/a.jpg"))) == 2
    assert len(names(tmp_path, mon)) == 3


def test_a_shell_pattern_may_bring_labels_along(tmp_path):
    touch(tmp_path, "a.jpg", "a.json", "a.labels.png", "a.SRT")
    assert names(*tmp_path.iterdir()) == ["a.jpg"]


@needs_links
def test_link_loops_end_and_a_dead_link_is_a_frame_that_fails(tmp_path):
    touch(tmp_path, "real/a.jpg")
    for link, target in [("alias", "real"), ("real/up", ".."), ("me", "me"), ("x.jpg", "gone")]:
        (tmp_path / link).symlink_to(target)
    assert names(tmp_path) == ["real/a.jpg", "x.jpg"]
    with pytest.raises(InputError, match="No such file"):
        read_frame(tmp_path / "x.jpg")


@pytest.mark.skipif(sys.platform != "linux", reason="other systems allow no such names")
def test_a_pipe_and_a_name_in_another_encoding_stop_nothing(tmp_path):
    os.mkfifo(tmp_path / os.fsdecode(b"v\xf4o.png"))
    (frame,) = find_frames(tmp_path)
    assert frame.name == r"v\xf4o.png"
    with pytest.raises(InputError, match="not a file"):
        read_frame(frame)


def test_no_frames_is_an_error(tmp_path):
    with pytest.raises(InputError, match="No photo, mosaic or video"):
        find_frames(tmp_path)
    with pytest.raises(InputError, match="does not exist"):
        find_frames(tmp_path / "nothing")


def save_video(path, seconds):
    """Ten frames a second. A red bar counts the seconds, and a green one the tenths."""
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"mp4v"), 10, (64, 48))
    for number in range(seconds * 10):
        frame = np.zeros((48, 64, 3), np.uint8)
        frame[:, : number // 10 * 2 + 2, 2] = frame[: number % 10 * 4 + 4, -8:, 1] = 255
        writer.write(frame)
    writer.release()
    return path


def moment_of(image):
    red, green = image.pixels[-1, :, 0] > 128, image.pixels[:, -2, 1] > 128
    return (red.sum() - 2) / 2 + (green.sum() - 4) / 40


@pytest.mark.parametrize("name", ["vôo.MP4", "clip.mov"])
def test_a_video_is_sampled_by_time_in_any_order(tmp_path, name):
    frames = find_frames(save_video(tmp_path / name, 20), every=1.5)
    assert [frame.name for frame in frames[:3]] == [f"{name}#t={t}" for t in (0, 1.5, 3)]
    assert frames[-1].seconds == 19.5
    for frame in frames + frames[::-3]:
        assert moment_of(read_frame(frame)) == frame.seconds


def test_samples_in_order_do_not_open_the_video_again(tmp_path, monkeypatch):
    frames, opened, open_video = find_frames(save_video(tmp_path / "a.mp4", 20)), [], video._Player
    monkeypatch.setattr(video, "_Player", lambda path: opened.append(path) or open_video(path))
    assert [moment_of(read_frame(frame)) for frame in frames] == list(range(0, 20, 2))
    assert len(opened) <= 2


def test_a_video_of_too_many_samples_is_refused_and_not_cut_to_its_first(tmp_path, monkeypatch):
    monkeypatch.setattr(video, "MAX_SAMPLES", 5)
    with pytest.raises(InputError, match="raise --every"):
        find_frames(save_video(tmp_path / "a.mp4", 3), every=0.2)


def test_a_broken_video_is_one_frame_that_fails(tmp_path):
    path = save_video(tmp_path / "a.mp4", 3)
    for seconds in (3.2, 9):  # a seek past the end must not pass off the last frame
        with pytest.raises(InputError, match=f"ends before {seconds} s"):
            read_frame(Frame("a", path, seconds))
    path.write_bytes(path.read_bytes()[:1000])
    (frame,) = find_frames(path)
    with pytest.raises(InputError, match="cut short"):
        read_frame(frame)
