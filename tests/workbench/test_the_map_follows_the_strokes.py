import json

import numpy as np
import pytest

from dossel.imagery.loader import read_frame
from dossel.model.file import load_model
from dossel.model.mapping import map_image
from dossel.synthetic import draw_frame
from tests.flights import canopy, flight, save
from tests.rasters import save_geotiff
from tests.served import line, opened

POND = np.s_[60:140, 60:200]
ACROSS = line((80, 100), (180, 100))


@pytest.fixture
def ponds(tmp_path):
    """Two forests, each with a pond of one odd colour, and one forest with a river."""
    for seed in (0, 1):
        pixels = draw_frame(seed, shape=(240, 320))[0]
        pixels[POND] = np.random.default_rng(seed).normal((90, 200, 190), 2, (80, 140, 3))
        save(tmp_path / "ponds" / f"{seed}.jpg", pixels)
    save(tmp_path / "ponds" / "2.jpg", draw_frame(2, ["river"], shape=(240, 320))[0])
    return tmp_path / "ponds"


def test_a_first_stroke_corrects_the_map_and_does_not_replace_it(ponds):
    with opened(ponds) as page:
        before = [page.map(frame) for frame in range(3)]
        assert np.array_equal(
            before[0], map_image(load_model(), read_frame(ponds / "0.jpg"), look=False).classes
        )
        page.post("classes", name="pond")
        page.paint(4, ACROSS)
        for frame in (0, 1):
            assert (page.map(frame)[POND] == 4).mean() > 0.8
            assert (page.map(frame)[160:] == before[frame][160:]).mean() > 0.99
        assert (page.map(2) == before[2]).mean() > 0.97
        page.paint(0, {**ACROSS, "radius": 30})
        assert np.array_equal(page.map(1), before[1])


def test_the_saved_model_learns_the_stroke_and_keeps_what_it_knew(ponds):
    (ponds / "dossel-model-1.dossel").write_text("mine")
    with opened(ponds) as page:
        river = page.map(2)
        page.post("classes", name="never painted")
        page.post("classes", name="pond")
        page.paint(5, ACROSS)
        page.post("job", survey=False, fast=True, watch=["pond"])
        assert page.post("job", survey=False, fast=True).status_code == 409
        job = page.finished()
    model = load_model(job["model"])
    assert job["command"].endswith(f"--model {job['model']} --watch pond")
    assert (ponds / "dossel-model-1.dossel").read_text() == "mine"
    assert model.classes == ("vegetation", "water", "other", "pond")
    maps = [map_image(model, read_frame(ponds / f"{n}.jpg"), look=False).classes for n in (1, 2)]
    assert (maps[0][POND] == 4).mean() > 0.5
    assert (maps[1] == river).mean() > 0.9


def test_a_cancelled_survey_leaves_no_run(tmp_path):
    with opened(flight(tmp_path / "flight", frames=60)) as page:
        page.post("job", survey=True, fast=True)
        while not (job := page.get("job"))["done"]:
            assert job["state"] == "running"
        page.post("job/cancel")
        assert page.finished()["state"] == "cancelled"
    assert not list((tmp_path / "flight").glob("dossel-*"))


def test_a_job_that_cannot_start_says_why(folder, offline):
    with opened(folder) as page:
        page.paint(3, ACROSS)
        page.post("job", survey=True, fast=False)
        assert "dossel prepare" in page.finished()["error"]


def test_suggestions_put_the_strange_first_and_leave_out_the_painted(tmp_path):
    for seed in range(5):
        save(tmp_path / f"{seed}.jpg", draw_frame(seed, shape=(192, 256))[0])
    save(tmp_path / "5.jpg", canopy(0)[..., [1, 0, 2]] // 2 + np.uint8(70))
    (tmp_path / "6.jpg").write_text("damaged")
    with opened(tmp_path) as page:
        page.paint(1, ACROSS, frame=2)
        frames = [frame for frame, _ in page.get("suggestions")]
    assert frames[0] == 5
    assert not {2, 6} & set(frames)


def test_the_region_tool_finds_the_stroked_object(ponds, offline):
    pond = np.zeros((240, 320), bool)
    pond[POND] = True

    def ask(what, **options):
        strokes = [{"label": 1, "shape": ACROSS}]
        reply = page.post(f"frames/0/sheets/0/{what}", strokes=strokes, **options)
        return np.frombuffer(reply.raise_for_status().content, "<u2").reshape(pond.shape)

    with opened(ponds) as page:
        assert ask("regions", count=300, metric="polynomial", order=1).max() == 300
        regions = ask("regions", count=2)
        assert ((regions == regions[100, 100]) == pond).mean() > 0.98
        assert (ask("cutout") == pond).mean() > 0.98


def test_a_river_is_cut_out_across_a_mosaics_sheets(tmp_path, offline):
    pixels = np.tile(draw_frame(0, shape=(400, 800))[0], (2, 4, 1))
    river = np.zeros(pixels.shape[:2], bool)
    river[300:400] = True
    pixels[river] = (150, 125, 95)
    save_geotiff(tmp_path / "ortho.tif", pixels)
    with opened(tmp_path) as page:
        strokes = [{"label": 1, "shape": line((100, 350), (500, 350), radius=10)}]
        reply = page.post("frames/0/sheets/0/cutout", strokes=strokes).raise_for_status()
        about, mask = (
            json.loads(reply.headers["Dossel-Raster"]),
            np.frombuffer(reply.content, "<u2"),
        )
        runs = np.diff([0, *np.flatnonzero(np.diff(mask, prepend=0)), len(mask)]).tolist()
        page.paint(2, {"kind": "patch", "runs": runs} | about)
        labelled = np.hstack([page.labels(sheet=sheet) for sheet in range(5)]) == 2
    assert (labelled & river[:768]).sum() / (labelled | river[:768]).sum() > 0.9


def test_a_mosaic_gets_several_suggestions_that_all_hold_ground(tmp_path):
    pixels = np.zeros((1536, 2304, 3), np.uint8)
    for seed, left in enumerate(range(0, 2304, 768)):
        pixels[:800, left : left + 768] = draw_frame(seed, shape=(800, 768))[0].clip(1)
    save_geotiff(tmp_path / "ortho.tif", pixels, nodata=0)
    with opened(tmp_path) as page:
        assert sorted(page.get("suggestions")) == [[0, 0], [0, 1], [0, 2]]
