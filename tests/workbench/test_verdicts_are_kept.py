import csv
import io
import itertools
import shutil
import threading
from contextlib import suppress

import httpx
import pytest
from PIL import Image

import dossel
from dossel.labels.masks import read_index_png
from dossel.store.run import Run
from dossel.workbench.spot_check import estimate_missed
from tests.flights import by_colour, flight
from tests.served import Page, launched, line, opened


@pytest.fixture
def surveyed(tmp_path, monkeypatch):
    """Thirty frames, with roofs on 02.jpg and 07.jpg."""
    by_colour(monkeypatch)
    dossel.survey(flight(tmp_path / "flight", frames=30), tmp_path / "run", fast=True)
    return tmp_path / "run"


def keys(page, name="waiting"):
    return [row["name"] for row in page.rows(name)]


def test_a_verdict_moves_the_queue_on_and_reaches_the_exports(surveyed):
    with opened(surveyed, reviewer="Iara") as page:
        first, second = keys(page)[:2]
        page.judge(first, True, kind="building", note="=1+1 <i>").raise_for_status()
        assert (keys(page)[0], keys(page, "judged")) == (second, [first])
        exported = page.client.get("api/review/export/csv").content.decode("utf-8-sig")
        (row,) = csv.DictReader(io.StringIO(exported))
        assert {first, "Iara", "building", "'=1+1 <i>"} <= set(row.values())
        report = page.client.get("api/review/report").text
        assert "=1+1 &lt;i&gt;" in report
        assert second not in report
    assert "=1+1 &lt;i&gt;" in (surveyed / "report.html").read_text("utf-8")


def test_a_verdict_given_elsewhere_is_never_overwritten_unseen(surveyed):
    with opened(surveyed) as one, opened(surveyed) as other:
        one.judge("02.jpg", True, note="roof").raise_for_status()
        assert other.judge("02.jpg", False).status_code == 409
        other.judge("02.jpg", None, seen={"confirmed": True, "note": "roof"}).raise_for_status()
        assert one.get("review/list")["tally"]["confirmed"] == 0


def test_a_sighting_leads_to_its_neighbours_and_to_paint(surveyed):
    with opened(surveyed) as page:
        sighting = page.get("review/sighting", id=page.row("07.jpg")["id"])
    assert [other["name"] for other in sighting["pages"]] == ["06.jpg", "07.jpg", "08.jpg"]
    assert [other["paint"]["index"] for other in sighting["pages"]] == [6, 7, 8]
    assert sighting["title"] == ["Building", "Construção"]


def test_a_large_photos_close_up_has_more_detail_than_its_picture(tmp_path, monkeypatch):
    by_colour(monkeypatch)
    with Image.open(flight(tmp_path / "small", frames=1, roofs=[0]) / "00.jpg") as small:
        small.resize((2560, 1920)).save(tmp_path / "large.jpg")
    dossel.survey(tmp_path / "large.jpg", tmp_path / "run", fast=True, resolution=0.25)
    with opened(tmp_path / "run") as page:
        (shown,) = page.get("review/sighting", id=page.rows()[0]["id"])["pages"]
        reply = page.client.get("api/review/picture", params={"frame": 0, "box": shown["close"]})
    left, top, right, bottom = shown["close"]
    assert right - left < 1280
    with Image.open(io.BytesIO(reply.content)) as close:
        assert close.size == (right - left, bottom - top)
        red, green, _ = close.getpixel((990 - left, 800 - top))
    assert red > green + 50


def test_review_works_when_the_card_is_gone(surveyed, tmp_path):
    shutil.rmtree(tmp_path / "flight")
    with opened(surveyed) as page:
        picture = page.client.get(f"api/review/picture?id={page.row('02.jpg')['id']}")
        assert picture.content[:2] == b"\xff\xd8"
        assert page.judge("02.jpg", True).is_success
        assert "Não há imagem" in page.judge("03.jpg", False).json()["phrase"][1]
        assert page.post("review/edit/mark", frame=3, x=5, y=5, kind="boat").status_code == 400
        assert page.client.get("api/frames/2").status_code == 400


def test_the_sample_stays_the_same_while_it_is_checked(surveyed):
    with opened(surveyed) as page:
        drawn = keys(page, "sample")
        assert len(drawn) == 20
        assert drawn != sorted(drawn)
        assert not {"02.jpg", "07.jpg"} & set(drawn)
        for key, found in zip(drawn, [True, False, False, False], strict=False):
            page.judge(key, found).raise_for_status()
    with opened(surveyed) as page:
        assert keys(page, "sample") == drawn
        estimate = page.get("review/list", name="sample")["estimate"]
    assert [estimate[name] for name in ("pool", "checked", "found", "likely")] == [28, 4, 1, 7]


def test_the_estimate_is_wilsons_and_exact_once_all_are_checked():
    none, some, every = (estimate_missed(*n) for n in [(1020, 20, 0), (1020, 20, 2), (20, 20, 3)])
    assert (none.least, none.likely, none.most) == (0, 0, 162)
    assert (some.least, some.likely, some.most) == (29, 102, 304)
    assert (every.least, every.likely, every.most) == (3, 3, 3)


def test_a_new_survey_inherits_the_verdicts(surveyed, tmp_path, caplog):
    caplog.set_level("INFO", "dossel")
    with opened(surveyed) as page:
        page.judge("02.jpg", True, note="roof")
        draft = {"kind": "boat", "note": "not sure"}
        page.client.post(
            "api/review/drafts", json=[draft | {"id": page.row("07.jpg")["id"], "at": 1}]
        )
        assert page.get("job/plan")["judged"] == 1
        page.post("job", survey=True, fast=True)
        job = page.finished()
        assert page.row("07.jpg")["draft"] == draft
        assert job["run"] == str(tmp_path / "dossel-survey-1")
        assert page.get("review/list")["tally"]["confirmed"] == 1
    with Run.open(job["run"]) as run:
        assert run.verdicts()["02.jpg"].note == "roof"
    assert f"dossel export {job['run']} --confirmed" in caplog.text


def test_a_new_survey_of_several_cards_keeps_their_names_and_verdicts(tmp_path, monkeypatch):
    by_colour(monkeypatch)
    for day in ("mon", "tue"):
        flight(tmp_path / day / "DCIM", frames=2, roofs=[0] if day == "mon" else [])
    dossel.survey([tmp_path / "mon", tmp_path / "tue"], tmp_path / "run", fast=True, top=5)
    with opened(tmp_path / "run") as page:
        page.judge("mon/DCIM/00.jpg", True).raise_for_status()
        page.post("job", survey=True, fast=True)
        again = page.finished()["run"]
    with Run.open(tmp_path / "run") as old, Run.open(again) as new:
        assert [frame.name for frame in new.flight()] == [frame.name for frame in old.flight()]
        assert (new.counts().confirmed, new.settings.title, new.settings.top) == (1, "mon, tue", 5)


def test_a_new_survey_keeps_the_names_of_two_cards_with_no_file_in_common(tmp_path, monkeypatch):
    by_colour(monkeypatch)
    flight(tmp_path / "mon", frames=1, roofs=[0])
    (flight(tmp_path / "tue", frames=2, roofs=[]) / "00.jpg").unlink()
    dossel.survey([tmp_path / "mon", tmp_path / "tue"], tmp_path / "run", fast=True)
    with opened(tmp_path / "run") as page:
        page.judge("mon/00.jpg", True).raise_for_status()
        page.post("job", survey=True, fast=True)
        page.finished()
        assert page.get("review/list")["tally"]["confirmed"] == 1


def test_a_new_survey_follows_content_and_tells_of_what_is_gone(surveyed, tmp_path):
    with opened(surveyed) as page:
        page.judge("02.jpg", True).raise_for_status()
        page.judge("07.jpg", False).raise_for_status()
        (tmp_path / "flight" / "02.jpg").replace(tmp_path / "flight" / "07.jpg")
        page.post("job", survey=True, fast=True)
        job = page.finished()
    assert "gone or have changed: 1" in job["notices"][-1]
    with Run.open(job["run"]) as run:
        assert (run.frame("02.jpg").status, list(run.verdicts())) == ("failed", ["07.jpg"])
        assert run.sighting("07.jpg").confirmed  # it is the picture that was 02.jpg


def test_the_run_keeps_a_picture_of_what_a_spot_check_confirmed(surveyed, tmp_path):
    with opened(surveyed) as page:
        page.judge(found := keys(page, "sample")[0], True).raise_for_status()
    shutil.rmtree(tmp_path / "flight")
    with Run.open(surveyed) as run:
        assert run.picture(run.sighting(found))


def test_a_new_survey_keeps_the_flight_log_and_the_other_options(folder, tmp_path, monkeypatch):
    by_colour(monkeypatch)
    (log := tmp_path / "log.csv").write_text(
        "path,latitude,longitude,accuracy,time,height,yaw,pitch,roll\n"
        "00.jpg,-3.25,-60.5,2,2024-07-18T10:42:00-04:00,120.125,350,-84,20\n"
        "01.jpg,-3.125,-60.501,,,,,,\n"
    )
    dossel.survey(folder, tmp_path / "run", fast=True, log=log, synthetic=True, watch="water")
    log.unlink()
    with opened(tmp_path / "run") as page:
        assert [name for name, on in page.get("job/plan")["watch"] if on] == ["water"]
        page.post("job", survey=True, fast=True)
        again = page.finished()["run"]
    with Run.open(tmp_path / "run") as old, Run.open(again) as new:
        assert new.settings.synthetic
        assert new.frame("00.jpg").position == (-3.25, -60.5)
        for before, after in zip(old.flight(), new.flight(), strict=True):
            assert vars(after.camera) == pytest.approx(vars(before.camera))


def test_a_killed_server_has_lost_nothing_that_it_acknowledged(surveyed, tmp_path):
    strokes, notes = [], []
    with (
        launched(surveyed) as (address, process),
        httpx.Client(base_url=address, timeout=60, trust_env=False) as client,
    ):
        page = Page(client)
        with suppress(httpx.TransportError):
            for step in itertools.count():
                if step == 5:
                    threading.Timer(0.03, process.kill).start()
                page.paint(3, line((10 + 4 * step, 20), radius=1))
                strokes.append(10 + 4 * step)
                seen = {"confirmed": True, "note": str(step - 1)} if step else None
                page.judge("02.jpg", True, seen, note=str(step)).raise_for_status()
                notes.append(step)
    labels = read_index_png(tmp_path / "flight" / "00.labels.png").indexes
    assert all(labels[19:21, x - 1 : x + 1].any() for x in strokes)
    with Run.open(surveyed) as run:
        assert int(run.verdicts()["02.jpg"].note) >= notes[-1] >= 4
