"""Follow each page from top to bottom, on a drawn flight.

The tests have no network and little time, so each command that can take `--fast` is given it.
"""

import json
import shutil
import time
import zipfile
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
import shapely
from PIL import Image
from starlette.testclient import TestClient

import dossel
from dossel.classes import BUILT_IN
from dossel.labels.masks import index_png
from dossel.surveying.map_polygons import geopackage
from dossel.synthetic import draw_flight
from dossel.workbench.server import application
from tests.docs.pages import COMMANDS, DOCS, blocks, calls, options
from tests.rasters import EAST, NORTH, UTM, save, save_geotiff
from tests.served import TOKEN, Page, line

FARM = 1
SANDBANK = 20
"""Indexes in the drawn flight."""


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    """Everything that an example names."""
    home = tmp_path_factory.mktemp("examples")
    drawn = draw_flight(home / "card", frames=4)
    for name in ("next-card", "scans"):
        shutil.copytree(home / "card", home / name)

    farm = np.s_[128:320, 192:448]
    with Image.open(drawn[FARM].path) as photo:
        pixels, labels = np.asarray(photo)[farm], drawn[FARM].labels[farm]
    for name in ("photos", "test-photos"):
        save(home / name / "a.jpg", pixels)
        (home / name / "a.labels.png").write_bytes(index_png(labels, BUILT_IN))
    colours = np.where(labels[..., None] == 1, (0xE2, 0xA9, 0x29), (0x6E, 0xC1, 0xE4))
    save(home / "masks" / "a.png", colours.astype(np.uint8))
    coco = {
        "images": [{"id": 1, "file_name": "a.jpg", "width": 256, "height": 192}],
        "categories": [{"id": 1, "name": "clearing"}],
        "annotations": [
            {"id": 1, "image_id": 1, "category_id": 1, "segmentation": [[90, 40, 200, 40, 90, 120]]}
        ],
    }
    (home / "instances.json").write_text(json.dumps(coco))

    save_geotiff(home / "ortho.tif", pixels)
    plots = [shapely.box(EAST + x, NORTH - 60, EAST + x + 20, NORTH - 30) for x in (0, 60)]
    uses = {"uso": np.array(["mata", "roça"], object)}
    (home / "plots.gpkg").write_bytes(geopackage("plots", plots, uses, UTM))
    (home / "track.gpx").write_text(
        '<gpx version="1.1"><trk><trkseg><trkpt lat="-5.82" lon="-61.93">'
        "<time>2024-07-18T14:42:00Z</time></trkpt></trkseg></trk></gpx>"
    )
    return home


@pytest.fixture
def follow(files, tmp_path, monkeypatch, offline, run):
    """Run a page's examples. Each `dossel open` is one of `visits`, a function of the page."""
    monkeypatch.chdir(shutil.copytree(files, tmp_path / "work"))

    def follow(name, *visits):
        waiting, variables = list(visits), {}

        def serve(bench, port, announce):
            client = TestClient(application(bench, TOKEN), f"http://127.0.0.1:8000/{TOKEN}/")
            waiting.pop(0)(Page(client))

        monkeypatch.setattr("dossel.workbench.launch.serve", serve)
        examples = blocks(DOCS / name)
        write_named(examples)
        for language, _, text in examples:
            if language == "python":
                exec(compile(text, name, "exec"), variables)
            for words in calls(text) if language == "sh" else ():
                if words[0] != "prepare":  # it downloads, and has tests of its own
                    fast = {"--fast"} & options(COMMANDS[words[0]])
                    result = run(*words, *fast)
                    assert result.exit_code == 0, f"dossel {' '.join(words)}\n{result.output}"
        assert not waiting
        return variables

    return follow


def write_named(examples):
    for _, name, text in examples:
        if name:
            Path(name).write_text(text, encoding="utf-8")


def confirm_the_best(page):
    page.judge(page.rows()[0]["name"], True, kind="building").raise_for_status()


def teach_sand(page):
    page.post("classes", name="sand").raise_for_status()
    page.paint(4, line((250, 238), (320, 238)), frame=SANDBANK)
    page.post("job", survey=True, fast=True, watch=["other"]).raise_for_status()
    while (job := page.get("job"))["state"] == "running":
        time.sleep(0.1)
    assert job["state"] == "done", job


def waypoints(path):
    return [point.findtext("{*}name") for point in ElementTree.parse(path).findall("{*}wpt")]


def follow_the_job(follow, name, gpx, dossier):
    follow(name, teach_sand, confirm_the_best)
    assert waypoints(gpx) == ["001 building"]
    with zipfile.ZipFile(dossier) as archive:
        assert "sightings/001.html" in archive.namelist()
    with dossel.Run.open("dossel-survey-1") as run:
        assert {"new", "known"} <= {sighting.change for sighting in run.sightings()}
        assert {sighting.area_name for sighting in run.sightings()} == {"", "Drawn reserve"}


def test_the_tutorial_leads_from_two_flights_to_a_gps_and_a_dossier(follow):
    follow_the_job(follow, "tutorial.md", "patrol.gpx", "case.zip")
    with dossel.Run.open("august") as run:
        assert (run.classes[-1], run.settings.recipe.watch) == ("sand", ("other",))


def test_the_portuguese_quick_start_does_too(follow):
    follow_the_job(follow, "comece-aqui.md", "patrulha.gpx", "dossie.zip")


def test_python(follow):
    made = follow("python.md")
    assert made["done"].counts.frames == 4
    assert made["place"].position == pytest.approx(made["sighting"].place.position)
    assert made["scores"].total.error < 0.05
    assert np.unique(made["parts"]).tolist() == [1, 2, 3, 4]
    assert made["river"][made["strokes"] == 1].all()


def test_the_verdict_file_is_read(follow):
    follow("formats.md")
    with dossel.Run.open("run") as run:
        verdicts = {key: (said.word, said.note) for key, said in run.verdicts().items()}
        [best] = [sighting for sighting in run.sightings() if sighting.confirmed]
    assert verdicts == {
        best.key: ("confirmed", "fresh ruts"),
        "DJI_0002.JPG": ("confirmed", "fresh ruts"),
        "DJI_0003.JPG": ("dismissed", ""),
    }


def test_survey_and_outputs(follow):
    write_named(blocks(DOCS / "formats.md"))
    follow("survey.md")
    follow("outputs.md")
    assert len(waypoints("patrol.gpx")) == 1


def test_the_logs_agree_on_where_the_frame_was(follow):
    follow("positions.md")
    for folder in ("csv", "odm"):
        with dossel.Run.open(folder) as run:
            assert run.flight()[0].position == pytest.approx((-5.8214, -61.9372), abs=1e-5)


def test_inputs(follow):
    follow("inputs.md")
    with dossel.Run.open("run") as run:
        assert run.settings.recipe.resolution == 0.4


def test_labels(follow):
    follow("labels.md")
    taught = [dossel.load_model(f"{name}.dossel").classes for name in ("masks", "coco", "ortho")]
    assert taught == [("water", "road"), ("vegetation", "clearing"), ("mata", "roça")]


def test_the_same_flight_again_has_nothing_new(follow):
    follow("change.md")
    with dossel.Run.open("june") as run:
        assert {sighting.change for sighting in run.sightings()} == {"known"}


def test_a_case_is_made(follow):
    follow("case.md", confirm_the_best)
    with dossel.Run.open("run") as run:
        assert {sighting.area_name for sighting in run.sightings()} == {"Reserve"}
    assert "sightings/001.html" in zipfile.ZipFile("case.zip").namelist()
