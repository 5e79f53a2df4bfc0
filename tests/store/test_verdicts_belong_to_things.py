"""Whatever happens to the files, the options or the detector."""

import shutil
from dataclasses import replace

import cv2
import numpy as np
import pytest
import shapely
from PIL.ExifTags import Base

import dossel
from dossel.errors import OutputError
from dossel.sightings.records import Verdict
from dossel.store.run import Run
from tests.flights import by_colour, canopy, detect_by_colour, flight, roof, save, table
from tests.tagged import tagged_photo


@pytest.fixture(autouse=True)
def calls(monkeypatch):
    return by_colour(monkeypatch)


@pytest.fixture
def out(tmp_path):
    return tmp_path / "run"


@pytest.fixture
def card(tmp_path, out):
    """Three photos, surveyed: a confirmed roof, a dismissed one, and forest."""
    card = flight(tmp_path / "card", 3, roofs=(0, 1))
    dossel.survey(card, out, fast=True)
    with Run.open(out) as run:
        run.set_verdict(run.sighting("00.jpg"), Verdict(True, "a camp", "boat"))
        run.set_verdict(run.sighting("01.jpg"), Verdict(False, "lawful"))
    return card


def said(out):
    with Run.open(out) as run:
        return {s.key: s.verdict and s.verdict.note for s in run.sightings()}


def ids(out):
    with Run.open(out) as run:
        return {sighting.id for sighting in run.sightings(everything=True)}


def test_the_next_card_with_the_same_names_inherits_nothing_and_replaces_nothing(card, out):
    for number in range(3):
        pixels = canopy(50 + number)
        save(card / f"{number:02}.jpg", roof(pixels, 99, 80) if number == 1 else pixels)
    with pytest.raises(OutputError, match="another flight"):
        dossel.survey(card, out, fast=True)
    assert said(out) == {"00.jpg": "a camp", "01.jpg": "lawful"}
    dossel.survey(card, out, fast=True, overwrite=True)
    assert said(out) == {"earlier/00.jpg": "a camp", "earlier/01.jpg": "lawful", "01.jpg": None}
    with Run.open(out) as run:
        assert run.picture(run.sighting("earlier/00.jpg")).classes[80, 99] == 3
        assert not run.has_source(run.frame("earlier/00.jpg"))


def test_a_photo_taken_at_another_time_does_not_replace_its_namesake(tmp_path, out):
    card = flight(tmp_path / "card", 3, roofs=())
    for day in (1, 2):
        taken = {Base.DateTimeOriginal: f"2024:06:0{day} 10:00:00"}
        tagged_photo(card / "a.jpg", roof(canopy(day), 99, 80), exif=taken)
        dossel.survey(card, out, fast=True)
    assert {"a.jpg", "earlier/a.jpg"} < set(table(out))


def test_frames_that_move_or_swap_names_keep_their_results_and_verdicts(card, out, calls):
    before = ids(out)
    (card / "judged").mkdir()
    shutil.copy(card / "00.jpg", card / "judged/00.jpg")
    (card / "02.jpg").replace(card / "00.jpg")
    (card / "01.jpg").replace(card / "judged/roof.jpg")
    dossel.survey(card, out, fast=True)
    assert said(out) == {"judged/00.jpg": "a camp", "judged/roof.jpg": "lawful"}
    assert (len(table(out)), len(calls), ids(out)) == (3, 3, before)


def test_a_copy_of_a_judged_photo_is_still_to_review(card, out):
    shutil.copy(card / "01.jpg", card / "0.jpg")
    assert dossel.survey(card, out, fast=True).to_review == ("0.jpg",)


@pytest.fixture
def video(tmp_path):
    """A roof that is in view from the second second to the fourth."""
    ground, path = roof(canopy(0, (620, 256)), 100, 260, 9), tmp_path / "a.mp4"
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter_fourcc(*"mp4v"), 2, (256, 192))
    for top in range(0, 420, 30):
        writer.write(np.ascontiguousarray(ground[top : top + 192, :, ::-1]))
    writer.release()
    return path


@pytest.mark.parametrize("options", [{"every": 2.5}, {"every": 5}, {"every": 2.5, "resolution": 1}])
def test_a_videos_sighting_stays_confirmed_under_another_interval(video, out, options):
    dossel.survey(video, out, fast=True, every=1)
    with Run.open(out) as run:
        [before] = run.sightings()
        run.set_verdict(before, Verdict(True, "a hut"))
    dossel.survey(video, out, fast=True, **options)
    with Run.open(out) as run:
        [after] = run.sightings()
        assert (after.id, after.key, after.verdict.note) == (before.id, before.key, "a hut")
    assert "a.mp4#t=1" not in table(out)


def test_subtitles_put_beside_a_surveyed_video_give_positions_at_no_cost(video, out, calls):
    dossel.survey(video, out, fast=True)
    assert table(out)["a.mp4#t=2"]["position_note"]
    calls.clear()
    video.with_suffix(".SRT").write_text(
        "".join(
            f"{n + 1}\n00:00:0{n},000 --> 00:00:0{n + 1},000\n"
            f"[latitude: {-3.1 - n / 1e4}] [longitude: -60.2]\n\n"
            for n in range(8)
        )
    )
    dossel.survey(video, out, fast=True)
    row = table(out)["a.mp4#t=2"]
    assert (float(row["latitude"]), row["position_note"]) == (pytest.approx(-3.1002, abs=1e-4), "")
    assert (calls, (out / "findings.gpx").read_text().count("<wpt")) == ([], 1)


def test_a_log_places_failed_frames_too_and_only_a_new_scale_examines_again(tmp_path, out, calls):
    card, log = tmp_path / "card", tmp_path / "log.csv"
    focal = {Base.FocalLengthIn35mmFilm: 24}
    tagged_photo(card / "a.jpg", canopy(0, (960, 1280)), at=None, xmp={}, exif=focal)
    (card / "b.jpg").touch()
    for height, examinations in ((500, 1), (600, 1), (100, 2)):
        log.write_text(f"file,lat,lon,height\na.jpg,-3.1,-60,{height}\nb.jpg,-3.1001,-60,{height}")
        dossel.survey(card, out, fast=True, log=log)
        assert (len(calls), table(out)["b.jpg"]["latitude"]) == (examinations, "-3.1001")


def upgrade(monkeypatch, change):
    def detect(image, model, **how):
        found = detect_by_colour(image, model)
        findings = tuple(filter(None, map(change, found.findings)))
        return replace(found, findings=findings, score=findings[0].score if findings else 0)

    monkeypatch.setattr("dossel.surveying.examine.detect", detect)
    monkeypatch.setattr("dossel.surveying.options.detector", lambda: "the next release")


def test_a_new_detector_replaces_every_finding_and_the_verdicts_follow(card, out, monkeypatch):
    upgrade(monkeypatch, lambda finding: replace(finding.moved(2, 1), score=0.6))
    dossel.survey(card, out, fast=True)
    assert said(out) == {"00.jpg": "a camp", "01.jpg": "lawful"}
    with Run.open(out) as run:
        assert [f.score for sighting in run.sightings() for f in sighting.findings] == [0.6, 0.6]


def test_what_a_new_detector_misses_stays_confirmed_but_is_no_finding(card, out, monkeypatch):
    upgrade(monkeypatch, lambda finding: None)
    dossel.survey(card, out, fast=True)
    with Run.open(out) as run:
        [sighting] = [sighting for sighting in run.sightings() if sighting.confirmed]
        assert (sighting.key, sighting.findings[0].outline.contains(shapely.Point(99, 80))) == (
            "00.jpg",
            True,
        )
    [layer] = dossel.export(out, out.with_name("findings.csv"), layer="findings")
    assert len(layer.read_text("utf-8").splitlines()) == 1


@pytest.mark.parametrize("change", ["kind", "outline"])
def test_a_dismissal_does_not_pass_to_another_thing_in_its_place(card, out, monkeypatch, change):
    new = {"kind": "clearing", "outline": shapely.box(50, 40, 150, 120)}
    upgrade(monkeypatch, lambda finding: replace(finding, **{change: new[change]}))
    assert any(key.startswith("01.jpg#") for key in dossel.survey(card, out, fast=True).to_review)


def test_a_verdict_on_a_whole_frame_speaks_for_what_is_found_in_it_later(
    tmp_path, out, monkeypatch
):
    card = flight(tmp_path / "card", 2, roofs=(0, 1))
    with monkeypatch.context() as patch:
        upgrade(patch, lambda finding: None)
        dossel.survey(card, out, fast=True)
    with Run.open(out) as run:
        run.set_verdicts({"00.jpg": Verdict(True, "yes"), "01.jpg": Verdict(False, "no")})
    dossel.survey(card, out, fast=True)
    with Run.open(out) as run:
        assert [(s.kind, s.verdict.note) for s in run.sightings()] == [
            ("building", "yes"),
            ("building", "no"),
        ]


def test_a_run_opens_with_its_own_model_after_the_built_in_one_changes(card, out, monkeypatch):
    own = dossel.load_model()
    monkeypatch.setattr(
        "dossel.model.file._built_in", lambda: replace(own, classes=("a", "b", "c"))
    )
    with Run.open(out) as run:
        assert run.model().fingerprint == own.fingerprint


def test_a_world_file_put_beside_a_surveyed_photo_places_it_and_keeps_its_verdict(tmp_path, out):
    card = flight(tmp_path / "scans", 1, roofs=(0,))
    dossel.survey(card, out, fast=True)
    with dossel.Run.open(out) as run:
        run.set_verdict(run.sighting("00.jpg"), dossel.Verdict(True))
    (card / "00.jgw").write_text("0.5\n0\n0\n-0.5\n500000\n9400000\n")
    (card / "00.prj").write_text("EPSG:31980")
    counts = dossel.survey(card, out, fast=True).counts
    assert (counts.confirmed, counts.to_review) == (1, 0)
    assert float(table(out)["00.jpg"]["longitude"]) == pytest.approx(-63, abs=0.001)
