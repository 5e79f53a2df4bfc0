"""Resume, changed inputs and options, verdicts and the user's files."""

import os
import random
import shutil
import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from dataclasses import replace

import pytest

import dossel
from dossel.errors import InputError, OutputError
from dossel.sightings.records import Verdict
from dossel.store.database import Database
from dossel.store.run import Run
from dossel.surveying.stages import choose_looks, default_looks, stretched
from tests.flights import by_colour, canopy, flight, roof, save, table


@pytest.fixture
def calls(monkeypatch):
    """Whether each examination was a second look."""
    monkeypatch.setattr("dossel.jobs.threads._BATCH_SECONDS", 1e-4)
    monkeypatch.setattr("dossel.surveying.options.ensure_weights", lambda: None)
    return by_colour(monkeypatch)


@pytest.fixture
def card(tmp_path):
    return flight(tmp_path / "card")


@pytest.fixture
def out(tmp_path):
    return tmp_path / "run"


def looked(folder):
    with Run.open(folder) as run:
        return [frame.name for frame in run.flight() if frame.looked]


def test_the_budget_goes_to_the_promising_and_a_small_run_needs_no_sweep(card, out, calls):
    dossel.survey(card, out, look=4)
    assert (calls.count(False), calls.count(True)) == (12, 4)
    assert {"02.jpg", "07.jpg"} < set(looked(out))
    calls.clear()
    assert dossel.survey(card, out.with_name("small")).counts.looked == 12
    assert calls == [True] * 12


def test_looks_go_to_the_likeliest_and_the_most_doubtful_and_to_few_of_a_large_run():
    scores, doubts = [0.9, 0.8, 0.7, 0.6, 0.1, 0.0, 0.2], [0, 0, 0, 0, 0.5, 0.9, 0.1]
    assert choose_looks(scores, doubts, 5) == [0, 1, 4, 5, 6]
    assert [default_looks(frames) for frames in (1, 69, 3031, 40_000)] == [1, 69, 100, 1200]


@pytest.mark.parametrize("seed", range(4))
def test_a_run_stopped_anywhere_ends_as_an_unbroken_one(card, out, calls, seed):
    whole = dossel.survey(card, out.with_name("whole"), look=4, maps=True).folder
    chance, stops = random.Random(seed), 0

    def stop(stage, done, total):
        if chance.random() < 0.5 / (1 + stops):
            raise KeyboardInterrupt

    while True:
        try:
            dossel.survey(card, out, look=4, maps=True, jobs=1 + stops % 3, progress=stop)
            break
        except KeyboardInterrupt:
            stops += 1
    assert stops > 1
    assert (table(out), looked(out)) == (table(whole), looked(whole))
    maps = [{p.name: p.read_bytes() for p in (run / "maps").iterdir()} for run in (out, whole)]
    assert maps[0] == maps[1]


@pytest.mark.parametrize("when", ["Opening", "Sweeping", "Second look"])
def test_a_card_that_is_pulled_and_put_back_gives_the_same_results(card, out, calls, when):
    whole = dossel.survey(card, out.with_name("whole"), look=4).folder

    def pull(stage, done, total):
        if stage == when and not done:
            (card / "07.jpg").rename(card / ".away")

    broken = dossel.survey(card, out, look=4, progress=pull)
    assert list(broken.failed) == ([] if when == "Second look" else ["07.jpg"])
    (card / ".away").rename(card / "07.jpg")
    dossel.survey(card, out, look=4)
    assert (table(out), looked(out)) == (table(whole), looked(whole))


def test_new_and_changed_frames_are_added_with_their_share_of_looks(card, out, calls):
    dossel.survey(card, out, look=4)
    before, had_look = table(out), set(looked(out))
    flight(card, 6, roofs=[14], first=12)
    save(card / "03.jpg", roof(canopy(3), 50, 50))
    os.utime(card / "04.jpg", (1e9, 1e9))
    calls.clear()
    done = dossel.survey(card, out)
    assert calls.count(False) == 7
    assert sorted(done.to_review) == ["02.jpg", "03.jpg", "07.jpg", "14.jpg"]
    assert set(looked(out)) >= had_look | {"03.jpg", "14.jpg"}
    assert all(table(out)[n]["score"] == r["score"] for n, r in before.items() if n != "03.jpg")


def test_a_changed_model_or_option_starts_over_and_keeps_verdicts(card, out, calls):
    dossel.survey(card, out, look="all", maps=True)
    with Run.open(out) as run:
        run.set_verdict(run.sighting("07.jpg"), Verdict(True, "blue tarpaulin", "building"))
        verdicts = run.verdicts()
    model = replace(dossel.load_model(), head=None, second=None)
    for options in ({"fast": True}, {"model": model}, {"model": model, "resolution": 2}):
        calls.clear()
        done = dossel.survey(card, out, **options)
        assert (calls, done.counts.looked, done.counts.confirmed) == ([False] * 12, 0, 1)
    assert not list((out / "maps").iterdir())
    with Run.open(out) as run:
        assert (run.verdicts(), run.model().fingerprint) == (verdicts, model.fingerprint)


@pytest.mark.parametrize("option", ["model", "watch", "height", "resolution", "log", "every"])
def test_an_option_left_out_by_mistake_costs_no_result(card, out, calls, option):
    (log := out.with_name("log.csv")).write_text("path,lat,lon\n00.jpg,-3.1,-60.2\n")
    model = replace(dossel.load_model(), head=None, second=None)
    value = {"model": model, "watch": "water", "log": log}.get(option, 90)
    dossel.survey(card, out, fast=True, **{option: value})
    calls.clear()
    with pytest.raises(OutputError, match=rf"surveyed with --{option}\. "):
        dossel.survey(card, out, fast=True)
    dossel.survey(card, out, fast=True, **{option: value})
    assert not calls
    dossel.survey(card, out, fast=True, overwrite=True)
    assert len(calls) == (12 if option in ("model", "watch", "resolution") else 0)


def test_verdicts_rank_again_without_examining_or_blanking_notes(card, out, calls, caplog):
    dossel.survey(card, out, look="all")
    with Run.open(out) as run:
        run.set_verdict(run.sighting("05.jpg"), Verdict(True, "a camp"))
    sheet = out.with_name("verdicts.csv")
    sheet.write_text("path,verdict\n05.jpg,confirmed\n02.jpg,dismissed\n99.jpg,confirmed\n")
    calls.clear()
    dossel.survey(card, out, verdicts=sheet)
    shutil.rmtree(card)
    dossel.survey(card, out, look="all", verdicts=sheet)
    order = list(table(out))
    assert (calls, "99.jpg" in caplog.text) == ([], True)
    assert order.index("05.jpg") < 2 < order.index("02.jpg")
    with Run.open(out) as run:
        assert run.verdicts()["05.jpg"].note == "a camp"


def test_verdicts_on_a_new_run_give_what_they_give_on_an_old_one(card, out, calls):
    sheet = out.with_name("verdicts.csv")
    sheet.write_text("path,verdict\n02.jpg,dismissed\n05.jpg,confirmed\n")
    dossel.survey(card, out, fast=True)
    dossel.survey(card, out, verdicts=sheet)
    new = dossel.survey(card, out.with_name("new"), fast=True, verdicts=sheet)
    assert (table(new.folder), len(calls)) == (table(out), 24)


def test_a_second_input_renames_frames_and_their_verdicts_follow(card, out, calls):
    dossel.survey(card, out, fast=True)
    with Run.open(out) as run:
        run.set_verdict(run.sighting("02.jpg"), Verdict(False))
    calls.clear()
    dossel.survey([card, flight(card.with_name("day 2"), 3)], out, fast=True)
    assert (len(calls), len(table(out))) == (3, 15)
    with Run.open(out) as run:
        assert list(run.verdicts()) == ["card/02.jpg"]


def test_inputs_surveyed_again_one_at_a_time_keep_their_own_results_and_verdicts(card, out, calls):
    other = flight(card.with_name("day 2"), 3)
    dossel.survey([card, other], out, fast=True)
    with Run.open(out) as run:
        run.set_verdicts({"card/01.jpg": Verdict(True), "day 2/01.jpg": Verdict(False)})
        run.set_verdicts({"card/02.jpg": Verdict(False)})
    for inputs in (card, other, card, [card, other]):
        dossel.survey(inputs, out, fast=True)
        with Run.open(out) as run:
            said = {run.frame(key).source: said.confirmed for key, said in run.verdicts().items()}
        assert said == {card / "01.jpg": True, other / "01.jpg": False, card / "02.jpg": False}
        assert (len(calls), len(table(out))) == (15, 15)


def test_another_card_with_the_same_names_does_not_take_the_first_ones_place(card, out, calls):
    dossel.survey(card, out, fast=True)
    other = card.with_name("other")
    save(other / "02.jpg", canopy(50))
    with pytest.raises(OutputError, match=r"another 02\.jpg"):
        dossel.survey(other, out, fast=True)
    assert dossel.survey(card, out, fast=True).to_review == ("02.jpg", "07.jpg")
    assert len(calls) == 12
    for number in range(12):  # the next card, in the same slot
        save(card / f"{number:02}.jpg", canopy(50 + number))
    with pytest.raises(OutputError, match="another flight"):
        dossel.survey(card, out, fast=True, resolution=2)
    assert dossel.survey(card, out, fast=True, overwrite=True).to_review == ()


def test_real_frames_never_join_a_drawn_flight(card, out, calls):
    dossel.survey(card, out, fast=True, synthetic=True)
    assert dossel.survey(card, out, fast=True).notices == ("synthetic",)
    with pytest.raises(OutputError, match="Drawn and real"):
        dossel.survey(flight(card.with_name("real"), 1, first=20), out, fast=True)


def test_frames_that_are_gone_keep_their_results_and_are_not_dropped_unasked(card, out, calls):
    (card / "bad.jpg").touch()
    dossel.survey(card, out, fast=True)
    (card / "02.jpg").unlink()
    (card / "bad.jpg").unlink()
    done = dossel.survey(card, out, fast=True)
    assert (done.failed, done.to_review) == ({}, ("02.jpg", "07.jpg"))
    with pytest.raises(OutputError, match="--overwrite"):
        dossel.survey(card, out, fast=True, resolution=2)
    assert len(table(out)) == 12
    assert dossel.survey(card, out, fast=True, resolution=2, overwrite=True).counts.frames == 11


def test_every_file_can_be_written_again_from_the_sqlite_file_alone(card, out, calls):
    dossel.survey(card, out, fast=True)
    elsewhere = out.with_name("elsewhere")
    elsewhere.mkdir()
    shutil.copy(out / "run.sqlite", elsewhere)
    shutil.rmtree(card)
    dossel.survey([], elsewhere, maps=True)
    assert (table(elsewhere), len(list((elsewhere / "maps").iterdir()))) == (table(out), 12)
    with Run.open(elsewhere) as run:
        assert run.picture(run.sighting("02.jpg")).classes[80, 99] == 3
        assert run.picture(run.frame("00.jpg")) is None


def test_a_run_that_moves_with_its_frames_finds_them_and_examines_none_again(tmp_path, calls):
    dossel.survey(flight(tmp_path / "a" / "card"), tmp_path / "a" / "run", fast=True)
    moved = (tmp_path / "a").rename(tmp_path / "b")
    with Run.open(moved / "run") as run:
        assert run.picture(run.frame("00.jpg")).classes.shape == (192, 256)
    dossel.survey(moved / "card", moved / "run", fast=True)
    assert len(calls) == 12


def test_the_users_files_are_never_replaced_unasked(card, out, calls):
    out.mkdir()
    (out / "frames.csv").write_text("mine")
    for folder, cause in ((out, "--overwrite"), (card, "holds frames"), (card / "00.jpg", "file")):
        with pytest.raises(OutputError, match=cause):
            dossel.survey(card, folder, fast=True)
    assert [path.read_text() for path in out.iterdir()] == ["mine"]
    dossel.survey(card, out, fast=True, overwrite=True)
    mine = save(out / "maps" / "03.png", canopy(0)).read_bytes()
    with pytest.raises(OutputError, match=r"03\.png"):
        dossel.survey(card, out, fast=True, maps=True)
    assert (out / "maps" / "03.png").read_bytes() == mine


def test_verdicts_typed_into_the_runs_own_table_are_read_and_the_edit_is_kept(card, out, calls):
    dossel.survey(card, out, fast=True)
    header, best, *rest = (out / "frames.csv").read_text().splitlines()
    edited = "\n".join([f"{header},verdict", f"{best},confirmed", *rest])
    (out / "frames.csv").write_text(edited)
    assert dossel.survey([], out, verdicts=out / "frames.csv").counts.confirmed == 1
    dossel.survey([], out)
    assert [path.read_text() for path in out.glob("frames-edited*")] == [edited]


def test_a_run_that_cannot_be_read_says_why_and_is_left_alone(card, out, calls):
    dossel.survey(card, out, fast=True)
    with closing(sqlite3.connect(out / "run.sqlite")) as database, database:
        database.execute("UPDATE views SET shares = '['")
    with pytest.raises(InputError, match="a result cannot be read"):
        Run.open(out)
    with closing(sqlite3.connect(out / "run.sqlite")) as database:
        database.execute("PRAGMA user_version = 99")
    with pytest.raises(InputError, match="newer release"):
        dossel.survey(card, out, fast=True, overwrite=True)
    (out / "run.sqlite").write_text("not a database" * 99)
    with pytest.raises(InputError, match="damaged"):
        dossel.survey(card, out, fast=True)
    with pytest.raises(InputError, match="not a run"):
        Run.open(card)


def test_a_full_disk_is_named_and_the_run_goes_on_once_there_is_room(card, out, calls, monkeypatch):
    whole = dossel.survey(card, out.with_name("whole"), fast=True).folder
    opened = Database.__init__
    monkeypatch.setattr(Database, "set_model", lambda *_: None)
    monkeypatch.setattr("dossel.surveying.examine.thumbnail", lambda *_: bytes(4000))

    def cramped(self, folder):
        opened(self, folder)
        pages = self.rows("PRAGMA page_count")[0][0]
        self.rows(f"PRAGMA max_page_count = {pages + 3}")

    with monkeypatch.context() as patch:
        patch.setattr(Database, "__init__", cramped)
        patch.setattr("dossel.surveying.resume._SAVE_SECONDS", 0)
        with pytest.raises(OutputError, match="disk is full"):
            dossel.survey(card, out, fast=True)
    calls.clear()
    dossel.survey(card, out, fast=True)
    assert (table(out), 0 < len(calls) < 12) == (table(whole), True)


def test_a_second_survey_of_one_run_is_refused(card, out, calls):
    refusals = []

    def intrude(stage, done, total):
        if stage == "Sweeping" and not done:
            with pytest.raises(OutputError, match="already running") as refusal:
                dossel.survey(card, out, fast=True)
            refusals.append(refusal)

    assert dossel.survey(card, out, fast=True, progress=intrude).counts.examined == 12
    assert len(refusals) == 1


@pytest.mark.skipif(os.name == "nt", reason="sends POSIX signals")
def test_a_process_that_is_interrupted_or_killed_loses_nothing(tmp_path, out, calls):
    card = flight(tmp_path / "card", 300)
    whole = dossel.survey(card, out.with_name("whole"), fast=True).folder
    # Saved at every frame and slowed, so that the signal finds it in the middle of the work.
    script = (
        "import signal, time, dossel.cli, dossel.surveying.resume as s;"
        "import dossel.surveying.examine as e, tests.flights as t; e.detect = t.detect_by_colour;"
        "signal.signal(signal.SIGINT, signal.default_int_handler); s._SAVE_SECONDS = 0;"
        "f = e.sha256; e.sha256 = lambda path: time.sleep(0.05) or f(path); dossel.cli.main()"
    )

    def stored():
        if not Run.exists(out):
            return 0
        with closing(Database(out)) as database:
            return database.rows("SELECT count(*) FROM views")[0][0]

    for stop, status in ((signal.SIGINT, 130), (signal.SIGKILL, -signal.SIGKILL)):
        before = stored()
        command = [sys.executable, "-c", script, "survey", card, "-o", out, "--fast", "-j", "2"]
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
            while (seen := stored()) == before and process.poll() is None:
                time.sleep(0.05)
            process.send_signal(stop)
            assert "Traceback" not in process.communicate()[1]
        assert (process.returncode, before < seen <= stored() < 300) == (status, True)
    dossel.survey(card, out, fast=True)
    assert table(out) == table(whole)
    assert sorted(path.name for path in out.iterdir()) == [
        "frames.csv",
        "report.html",
        "run.sqlite",
    ]


@pytest.mark.skipif(os.name == "nt", reason="sends POSIX signals")
def test_ctrl_c_during_a_second_look_ends_cleanly(card, out, weights):
    # Each look goes on for ever, so the threads are inside ONNX Runtime when the process ends.
    script = (
        "import itertools, os, signal, dossel.cli, dossel.surveying.examine as e;"
        "signal.signal(signal.SIGINT, signal.default_int_handler); look = e.detect;"
        "e.detect = lambda *given, **how: [look(*given, **how) and n == 1 and"
        " os.kill(os.getpid(), signal.SIGINT) for n in itertools.count()]; dossel.cli.main()"
    )
    command = [sys.executable, "-c", script, "survey", card, "-o", out, "-j", "1"]
    ended = subprocess.run(command, capture_output=True, text=True, check=False)
    assert ended.returncode == 130
    assert ended.stderr.endswith("run the same command to go on.\n")


@pytest.mark.parametrize(("unsure", "looks"), [(0, 100), (60, 100), (120, 180), (900, 300)])
def test_a_doubtful_flight_gets_more_looks_within_a_bound(unsure, looks):
    assert stretched(100, [1.0] * unsure + [0.1] * 1000) == looks
