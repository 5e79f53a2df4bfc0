import csv
import shutil
import tempfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import dossel
from dossel.errors import InputError
from dossel.sightings.records import Verdict
from dossel.store.run import Run
from tests.flights import CLOUD, MAGENTA, by_colour, canopy, road, roof, save, table

YES, NO = Verdict(True), Verdict(False)


@pytest.fixture(scope="module")
def surveyed(tmp_path_factory):
    """A hamlet, a lone roof and a road in a.png; twelve like roofs; four weak; and the rest."""
    card, folder = tmp_path_factory.mktemp("card"), tmp_path_factory.mktemp("run")
    pixels = road(canopy(0), (0, 180), (255, 170))
    save(card / "a.png", roof(roof(roof(pixels, 30, 30), 60, 30), 220, 100))
    for number in range(1, 25):
        pixels = canopy(number)
        if number <= 16:
            roof(pixels, 99, 80, **({"colour": MAGENTA} if number > 12 else {}))
        save(card / f"{number:02}.png", pixels)
    save(card / "cloud.png", roof(canopy(30), 60, 60, 40, CLOUD))
    save(card / "night.png", canopy(31) // 30)
    (card / "torn.jpg").write_text("not a picture")
    with pytest.MonkeyPatch.context() as patch:
        by_colour(patch)
        dossel.survey(card, folder, fast=True)
    return card, folder


@pytest.fixture
def run(surveyed, tmp_path, monkeypatch):
    by_colour(monkeypatch)
    with Run.open(shutil.copytree(surveyed[1], tmp_path / "run")) as opened:
        yield opened


def in_a(run):
    """The hamlet, the lone roof and the road."""
    return sorted(run.sightings_in(run.frame("a.png")), key=lambda sighting: sighting.centre[1])


def resurveyed(run, surveyed):
    dossel.survey(surveyed[0], run.folder, fast=True, resolution=0.5)
    run.refresh()
    return run


def test_a_photo_holds_several_sightings_each_with_a_name_and_a_verdict_of_its_own(run):
    hamlet, lone, track = in_a(run)
    assert [(s.key, s.size.count) for s in (hamlet, lone)] == [
        ("a.png#30,30", 2),
        ("a.png#220,100", 1),
    ]
    assert (track.kind, track.size.length) == ("road", pytest.approx(256, abs=2))
    run.set_verdict(track, NO)
    assert [s.to_review for s in in_a(run)] == [True, True, False]
    assert run.score(run.frame("a.png")) > 0.5


def test_a_frames_verdict_confirms_its_best_or_dismisses_all_and_can_be_taken_back(run):
    run.set_verdicts({"a.png": YES})
    assert [s.confirmed for s in in_a(run)] == [True, False, False]
    run.set_verdicts({"a.png": NO})
    assert [s.verdict.word for s in in_a(run)] == ["dismissed"] * 3
    run.set_verdict(in_a(run)[1], None)
    assert [s.to_review for s in in_a(run)] == [False, True, False]
    assert run.score(run.frame("a.png")) > 0


def test_a_key_in_a_verdict_file_may_be_a_few_pixels_off(run):
    (sheet := run.folder / "v.csv").write_text('path,verdict,kind\n"A.PNG#224,98",confirmed,roof\n')
    dossel.survey([], run.folder, verdicts=sheet)
    run.refresh()
    assert [s.verdict and s.label for s in in_a(run)] == [None, "building", None]


def test_what_is_split_off_is_to_review_and_stays_apart(run, surveyed):
    hamlet = in_a(run)[0]
    run.set_verdict(hamlet, NO)
    with pytest.raises(InputError, match="not all"):
        run.split(hamlet, [seen.id for seen in hamlet.observations])
    new = run.split(hamlet, [s.id for s in hamlet.observations if s.finding.centre[0] == 60])
    assert (new.key, new.to_review) == ("a.png#60,30", True)
    again = resurveyed(run, surveyed)
    assert [again.sighting(s.id).size.count for s in (hamlet, new)] == [1, 1]
    assert [again.sighting(s.id).to_review for s in (hamlet, new)] == [False, True]


def test_joined_sightings_keep_both_notes_and_stay_one(run, surveyed):
    hamlet, lone, track = in_a(run)
    run.set_verdict(hamlet, Verdict(True, "two"))
    run.set_verdict(lone, Verdict(True, "one"))
    run.set_verdict(track, NO)
    with pytest.raises(InputError, match="dismissed"):
        run.join(hamlet, track)
    assert run.join(hamlet, lone).verdict.note == "two\none"
    whole = resurveyed(run, surveyed).sighting(hamlet.key)
    assert (whole.size.count, whole.confirmed, run.sighting(lone.id)) == (3, True, None)


def test_a_moved_point_stays_where_it_was_put(run, surveyed):
    track, frame = in_a(run)[2], run.frame("a.png")
    with pytest.raises(InputError, match="is not in a"):
        run.move(track, frame, 999, 5)
    assert run.move(track, frame, 10, 179).key == track.key
    assert resurveyed(run, surveyed).sighting(track.id).centre == (10, 179)


@pytest.mark.parametrize("name", ["20.png", "night.png", "torn.jpg"])
def test_a_missed_thing_can_be_marked_on_any_frame_and_unmarked(run, surveyed, name):
    before = run.counts()
    marked = run.mark(run.frame(name), 40, 50, Verdict(True, "a pit", "Mining"))
    assert (marked.key, marked.label, marked.size) == (f"{name}#40,50", "mining", None)
    assert resurveyed(run, surveyed).sighting(marked.id).verdict.note == "a pit"
    with pytest.raises(InputError, match="by hand"):
        run.unmark(in_a(run)[0])
    run.unmark(marked)
    assert run.counts() == before


def test_look_alikes_of_dismissals_sink_to_the_end_and_are_counted(run):
    waiting = run.counts().to_review
    run.set_verdict([run.sighting(f"{number:02}.png") for number in range(1, 9)], NO)
    queue, counts = run.queue(), run.counts()
    assert (counts.to_review, len(queue), queue[0].kind) == (waiting - 8, waiting - 8, "road")
    assert 0 < counts.sunk == sum(sighting.sunk for sighting in queue[-counts.sunk :])


@given(st.lists(st.tuples(st.integers(0, 99), st.sampled_from([YES, NO, None]), st.booleans())))
def test_no_sequence_of_verdicts_and_undos_takes_an_unjudged_sighting_from_the_queue(
    surveyed, steps
):
    with tempfile.TemporaryDirectory() as folder:
        shutil.copy(surveyed[1] / "run.sqlite", folder)
        with Run.open(folder) as run:
            every, ever = run.sightings(everything=True), {s.id for s in run.queue()}
            for at, verdict, on_frame in steps:
                sighting = every[at % len(every)]
                if on_frame:
                    run.set_verdicts({sighting.frame.name: verdict})
                else:
                    run.set_verdict(sighting, verdict)
                waiting = {s.id for s in run.queue()}
                assert ever - {s.id for s in run.judged()} <= waiting
                ever |= waiting
            judged = {s.id for s in run.judged()}
        with Run.open(Path(folder)) as run:
            assert {s.id for s in run.judged()} == judged
            assert ever - judged <= {s.id for s in run.queue()}


def test_a_confirmation_lifts_weak_look_alikes_and_taking_it_back_leaves_them(run):
    run.set_verdict(weak := run.sighting("13.png"), YES)
    lifted = {"14.png", "15.png", "16.png"}
    assert lifted < {sighting.key for sighting in run.queue()}
    run.set_verdict(weak, None)
    assert lifted < {sighting.key for sighting in run.queue()}


def test_the_sample_is_a_fixed_set_of_clear_quiet_frames(run):
    drawn, pool = run.sample()
    assert {s.key for s in drawn} == {"cloud.png", *(f"{n}.png" for n in range(13, 25))}
    run.set_verdict(drawn[0], YES)
    run.mark(drawn[1].frame, 5, 5, YES)
    assert ([s.key for s in run.sample()[0]], pool) == ([s.key for s in drawn], 13)
    assert (run.sample(0, 1)[0][0].confirmed, run.counts().confirmed) == (True, 2)


def test_the_files_are_known_to_lag_until_they_are_written_again(run):
    assert not run.files_lag
    run.set_verdict(run.queue()[0], NO)
    assert run.files_lag
    dossel.survey([], run.folder)
    assert not run.files_lag


def test_hidden_ground_is_measured_noted_and_outlined(run):
    row, [view] = table(run.folder)["cloud.png"], run.views(run.frame("cloud.png"))
    assert (row["status"], float(row["visible"])) == ("ok", pytest.approx(0.87, abs=0.005))
    assert row["note"].startswith("13% of it is hidden by cloud")
    assert [shape.area for shape in run.coverage(view)] == [256 * 192, 80 * 80]
    assert (run.counts().partly_hidden, run.frame("night.png").obscured) == (1, "darkness")


def test_the_findings_layer_has_each_notable_finding_with_its_box_and_sighting(run, tmp_path):
    [path] = dossel.export(run.folder, tmp_path / "findings.csv", layer="findings")
    rows = list(csv.DictReader(path.read_text("utf-8-sig").splitlines()))
    assert len(rows) == 4 + 12
    hamlet = [row for row in rows if row["sighting"] == "a.png#30,30"]
    boxes = [[float(row[side]) for side in ("left", "top", "right", "bottom")] for row in hamlet]
    assert np.array_equal(boxes, [(24, 24, 36, 36), (54, 24, 66, 36)])
    assert {(row["path"], row["kind"], row["latitude"]) for row in hamlet} == {
        ("a.png", "building", "")
    }
    for suffix in (".geojson", ".gpkg"):
        assert dossel.export(run.folder, path.with_suffix(suffix), layer="findings")[0].exists()


def test_a_sighting_can_still_be_read_once_its_run_is_closed(run):
    hamlet = in_a(run)[0]
    run.close()
    assert [finding.kind for finding in hamlet.findings] == ["building"] * 2
