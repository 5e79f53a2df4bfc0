import csv
import os
import shutil
import sqlite3
from contextlib import closing

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import dossel
from dossel.errors import InputError, OutputError
from dossel.imagery.frames import Frame
from dossel.store import ledger
from dossel.surveying.map_files import enlarged, map_stems
from dossel.synthetic import draw_frame
from tests.tagged import NADIR, tagged_photo


@pytest.fixture(scope="module")
def pixels():
    return draw_frame(1, ("river", "road"), (240, 320))[0]


@pytest.fixture
def card(tmp_path, pixels):
    (tmp_path / "card/a").mkdir(parents=True)
    Image.fromarray(pixels).save(tmp_path / "card/a/1.png")
    Image.fromarray(pixels[::-1]).save(tmp_path / "card/b.JPG")
    return tmp_path / "card"


@pytest.fixture
def out(tmp_path):
    return tmp_path / "maps"


def read(path):
    with Image.open(path) as picture:
        return np.array(picture)


def files(folder):
    found = (path for path in folder.rglob("*") if path.is_file())
    named = {path.relative_to(folder).as_posix(): path.read_bytes() for path in found}
    return {name: content for name, content in named.items() if ".dossel-segment" not in name}


def test_arrays_give_the_maps_that_files_do(run, card, out, pixels):
    assert run("segment", card, "-o", out, "--fast", "--confidence").exit_code == 0
    assert set(files(out)) == {"a/1.png", "a/1.confidence.png", "b.png", "b.confidence.png"}
    classes, confidence = dossel.segment(pixels, fast=True, confidence=True)
    assert set(np.unique(classes)) == {1, 2, 3}
    assert np.array_equal(read(out / "a/1.png"), classes)
    assert np.array_equal(read(out / "a/1.confidence.png"), confidence)
    several = dossel.segment([card / "b.JPG", pixels], fast=True)
    assert np.array_equal(several, [read(out / "b.png"), classes])


def test_the_papers_palette(card, out):
    dossel.segment(card, out, fast=True, palette="paper")
    with Image.open(out / "b.png") as picture:
        grey, black, white = np.reshape(picture.getpalette(), (-1, 3))[1:4].tolist()
    assert (black, white) == ([0] * 3, [255] * 3)
    assert 0 < grey[0] == grey[1] == grey[2] < 255


def test_a_drone_photo_is_mapped_small_and_comes_back_at_its_own_size(tmp_path, out):
    small, truth = draw_frame(2, ("river",))
    large = np.pad(small.repeat(3, 0).repeat(3, 1), ((0, 1), (0, 2), (0, 0)), "edge")
    photo = tagged_photo(tmp_path / "a.jpg", large, xmp=NADIR | {"RelativeAltitude": 200})
    dossel.segment(photo, out, fast=True, areas=True)
    found = read(out / "a.png")
    assert found.shape == (1441, 1922)
    assert np.array_equal(found[:-1:3, :-2:3], found[2::3, 2::3])
    assert (found[1:-1:3, 1:-2:3] == truth).mean() > 0.9
    rows = list(csv.DictReader((out / "areas.csv").read_text().splitlines()))
    metres = 200 / (24 * np.hypot(1441, 1922) / 43.27)
    assert float(rows[1]["hectares"]) == pytest.approx((found == 2).sum() * metres**2 / 1e4)


@given(st.integers(1, 12), st.integers(480, 520), st.integers(480, 520))
def test_each_source_pixel_takes_the_class_of_the_block_that_it_was_averaged_into(factor, h, w):
    shape = h * factor - h % factor, w * factor - w % factor
    small = np.random.default_rng(0).integers(0, 4, (h, w), np.uint8)
    rows, columns = np.arange(0, shape[0], 7), np.arange(shape[1])
    expected = small[np.ix_(rows // factor, columns // factor)]
    assert np.array_equal(enlarged(small, shape)[rows], expected)


names = st.lists(st.sampled_from(["a", "A", ".jpg", ".png", ".confidence", "~2", "/b"]), max_size=3)


@given(st.sets(names.map(lambda parts: "a" + "".join(parts) + ".jpg") | st.just("a.png")))
def test_two_inputs_never_share_an_output(names):
    stems = map_stems([Frame(name, None) for name in sorted(names)])
    outputs = [f"{stem}{end}".lower() for stem in stems for end in (".png", ".confidence.png")]
    assert len(set(outputs)) == 2 * len(names)
    assert not any(other.startswith(f"{name}/") for name in outputs for other in outputs)


def test_namesakes_keep_their_extensions():
    frames = [Frame(name, None) for name in ("a.jpg", "a.png", "v1.2/b.jpg")]
    video = Frame("clip.mp4#t=1.5", None, 1.5)
    assert map_stems([*frames, video]) == ["a.jpg", "a.png", "v1.2/b", "clip.mp4#t=1.5"]


def test_a_bad_file_is_listed_and_the_rest_go_on(run, card, out):
    (card / "cut.jpg").write_bytes((card / "b.JPG").read_bytes()[:2000])
    (card / "text.tif").write_text("not a picture")
    result = run("segment", card, "-o", out, "--fast")
    assert result.exit_code == 1
    assert "cut.jpg" in result.stderr
    assert "text.tif" in result.stderr
    assert set(files(out)) == {"a/1.png", "b.png"}


def test_nothing_usable_is_status_2_and_leaves_no_folder(run, tmp_path, out):
    (tmp_path / "a.jpg").write_text("not a picture")
    assert run("segment", tmp_path / "a.jpg", "-o", out, "--fast").exit_code == 2
    assert not out.exists()


def test_without_weights_it_stops_and_names_the_ways_on(run, card, out, offline):
    result = run("segment", card, "-o", out)
    assert result.exit_code == 2
    assert "prepare" in result.stderr
    assert "--fast" in result.stderr
    assert not out.exists()


@pytest.mark.parametrize("options", [{"palette": "red"}, {"resolution": -1}, {"jobs": 0}])
def test_a_wrong_option_stops_before_any_map(card, out, options):
    with pytest.raises(InputError):
        dossel.segment(card, out, fast=True, **options)
    assert not out.exists()


def test_it_maps_only_what_is_new_changed_or_missing(card, out, tmp_path, pixels):
    dossel.segment(card, out, fast=True)
    assert dossel.segment(card, out, fast=True).kept == 2
    Image.fromarray(pixels[:, ::-1]).save(card / "b.JPG")
    Image.fromarray(pixels).save(card / "c.jpg")
    assert dossel.segment(card, out, fast=True).kept == 1
    (out / "c.png").unlink()
    assert dossel.segment(card, out, fast=True).kept == 2
    dossel.segment(card, tmp_path / "fresh", fast=True)
    assert files(out) == files(tmp_path / "fresh")


def test_a_card_mounted_elsewhere_is_the_same_card(card, out, tmp_path):
    dossel.segment(card, out, fast=True)
    assert dossel.segment(card.rename(tmp_path / "moved"), out, fast=True).kept == 2


def test_another_cards_namesake_does_not_replace_a_map(card, out, tmp_path, pixels):
    dossel.segment(card, out, fast=True)
    Image.fromarray(pixels).save(tmp_path / "b.jpg")
    with pytest.raises(OutputError, match="is the map of"):
        dossel.segment(tmp_path / "b.jpg", out, fast=True)


def test_an_input_that_changed_and_now_fails_loses_its_old_files(card, out):
    dossel.segment(card, out, fast=True, polygons=True)
    (card / "b.JPG").write_text("damaged")
    assert list(dossel.segment(card, out, fast=True).failed) == ["b.JPG"]
    assert set(files(out)) == {"a/1.png", "a/1.gpkg"}


@pytest.mark.parametrize("change", ["model", "palette", "resolution"])
def test_maps_of_two_recipes_never_share_a_folder(card, out, pixels, change):
    dossel.segment(card, out, fast=True)
    before, options = files(out), {"palette": "paper", "resolution": 0.1}
    if change == "model":
        labels = np.repeat(np.uint8([1, 2]), 120)[:, None].repeat(320, 1)
        options["model"] = dossel.train([pixels], labels=[labels], classes="up,down", fast=True)
    with pytest.raises(OutputError, match="--overwrite"):
        dossel.segment(card / "b.JPG", out, fast=True, **{change: options[change]})
    assert files(out) == before
    dossel.segment(card / "b.JPG", out, fast=True, overwrite=True, **{change: options[change]})
    assert set(files(out)) == {"b.png"}


@pytest.mark.parametrize("name", ["b.png", "b.gpkg", "areas.csv"])
@pytest.mark.parametrize("written_before", [False, True])
def test_a_file_that_someone_else_wrote_is_kept(card, out, name, written_before):
    if written_before:
        dossel.segment(card, out, fast=True, polygons=True)
    out.mkdir(exist_ok=True)
    (out / name).write_text("mine")
    before = files(out)
    with pytest.raises(OutputError, match="--overwrite"):
        dossel.segment(card, out, fast=True, polygons=True)
    assert files(out) == before
    dossel.segment(card, out, fast=True, polygons=True, overwrite=True)
    assert files(out)[name] != b"mine"


def test_an_input_is_never_replaced(card, out):
    before = files(card)
    (out / "a").mkdir(parents=True)
    os.link(card / "a/1.png", out / "a/1.png")
    for folder in (card, out):
        with pytest.raises(OutputError, match="is an input"):
            dossel.segment(card, folder, fast=True, overwrite=True)
    assert files(card) == before


@pytest.mark.parametrize("place", ["", "maps"])
def test_maps_among_the_frames_are_not_mapped_again(card, place):
    shutil.rmtree(card / "a")
    for kept in (0, 1):
        done = dossel.segment(card, card / place, fast=True, confidence=True)
        assert (list(done.maps), done.kept) == (["b.JPG"], kept)


@pytest.mark.parametrize("survivors", range(4))
def test_a_full_disk_stops_it_and_the_next_run_finishes(
    card, out, tmp_path, monkeypatch, survivors
):
    write, allowed = ledger.write_file, iter(range(survivors))

    def fill_up(path, content):
        if next(allowed, None) is None:
            raise OutputError("No space left on device.")
        write(path, content)

    with monkeypatch.context() as patch:
        patch.setattr(ledger, "write_file", fill_up)
        with pytest.raises(OutputError):
            dossel.segment(card, out, fast=True, confidence=True)
    assert len(files(out)) == survivors
    for folder in (out, tmp_path / "fresh"):
        dossel.segment(card, folder, fast=True, confidence=True)
    assert files(out) == files(tmp_path / "fresh")


def test_a_second_process_on_the_folder_is_refused(card, out):
    with ledger.open_ledger(out), pytest.raises(OutputError, match="Another Dossel"):
        dossel.segment(card, out, fast=True)


def test_a_newer_releases_folder_gets_a_clear_message(card, out):
    dossel.segment(card, out, fast=True)
    with closing(sqlite3.connect(out / ".dossel-segment/files.sqlite")) as database:
        database.execute("PRAGMA user_version = 99")
    with pytest.raises(InputError, match="newer release"):
        dossel.segment(card, out, fast=True)


def test_an_input_that_vanishes_keeps_its_map(card, out, tmp_path):
    (card / "b.JPG").rename(tmp_path / "real.jpg")
    try:
        (card / "b.JPG").symlink_to(tmp_path / "real.jpg")
    except OSError:
        pytest.skip("needs symbolic links")
    dossel.segment(card, out, fast=True)
    before = files(out)
    (tmp_path / "real.jpg").unlink()
    assert list(dossel.segment(card, out, fast=True).failed) == ["b.JPG"]
    assert files(out) == before
