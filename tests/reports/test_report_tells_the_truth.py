import io
import re
from dataclasses import replace
from html import unescape
from typing import get_args

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from dossel.geo.camera import Camera
from dossel.reports.pictures import close_up, plate_of
from dossel.reports.survey_page import MAX_LISTED, report_page
from dossel.reports.words import phrases
from dossel.sightings.records import Notice, Picture, Verdict
from tests.staged import NADIR, StagedRun, drawn_picture, finding

DARK = "of it is hidden by darkness, and was not examined."


def read(page, language="en"):
    """The text that a reader of this language sees."""
    other = f'<span lang="(?!{language})[^"]*">.*?</span>'
    page = re.sub(f"<head>.*</head>|{other}", "", page, flags=re.DOTALL)
    return " ".join(
        unescape(re.sub("</?span[^>]*>", "", re.sub("<(?!/?span)[^>]*>", " ", page))).split()
    )


def numbers(page):
    return [int(number) for number in re.findall(r'id="sighting-(\d+)"', page)]


def test_a_clean_flight_says_so():
    run = StagedRun()
    run.add_frame()
    text = read(report_page(run))
    assert "1 frame examined 0 not examined 0 sightings to review" in text
    assert "This flight is clean" in text


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"status": "failed", "note": "The file is empty."}, "Failed. The file is empty."),
        ({"status": "pending", "note": "It stopped."}, "Not reached. It stopped."),
        ({"status": "obscured", "obscured": "darkness", "visible": 0.2}, f"Obscured. 80% {DARK}"),
        ({"obscured": "darkness", "visible": 0.91, "note": "Dark."}, f"Partly hidden. 9% {DARK}"),
    ],
)
def test_a_flight_with_a_gap_is_never_called_clean(fields, cause):
    run = StagedRun()
    run.add_frame()
    run.add_frame("gap.jpg", **fields)
    text = read(report_page(run))
    assert "clean" not in text
    assert "Nothing to review in the frames examined" in text
    assert "was not examined" in text
    assert f"gap.jpg {cause} -3.250000, -60.500000" in text


def test_a_flight_with_no_frame_examined_says_that():
    run = StagedRun()
    run.add_frame(status="obscured", obscured="cloud or glare")
    page = report_page(run)
    assert "No frame could be examined" in read(page)
    assert "Nothing to review" not in read(page)


@pytest.mark.parametrize("notice", get_args(Notice))
def test_notices_come_before_the_counts_and_doubts_forbid_a_clean_bill(notice):
    run = StagedRun(notices=(notice,))
    run.add_frame()
    text = read(report_page(run))
    assert text.index(phrases()[f"notice.{notice}"][0]) < text.index("1 frame examined")
    assert ("This flight is clean" in text) == (notice == "synthetic")


def test_top_limits_what_is_shown_but_not_what_is_counted():
    run = StagedRun()
    run.add_sighting(verdict=Verdict(False))
    for _ in range(5):
        run.add_sighting()
    page = report_page(run, top=2)
    assert numbers(page) == [2, 3]
    assert "5 sightings to review" in read(page)
    assert "3 more sightings to review are not shown" in read(page)
    assert "not shown" not in read(report_page(run))


def test_a_card_gives_size_place_look_and_other_frames_in_both_languages():
    run = StagedRun()
    plot = finding(length=400, width=300, kind="clearing")
    frames = run.add_frame("best.jpg", looked=True), run.add_frame("next.jpg")
    run.add_sighting(*frames, findings=[plot])
    page = report_page(run)
    text = read(page)
    assert "Clearing best.jpg Score 0.90" in text
    assert f"3.00 ha · 200 \N{MULTIPLICATION SIGN} 150 m {plot.reason}" in text
    assert "-3.250000, -60.500000" in text
    assert "3°15'00.0\"S 60°30'00.0\"W" in text
    assert "Within about 9 m" in text
    assert "Sweep and second look Also in next.jpg" in text
    assert "1 of 2 frames had the second look" in text
    assert "3,00 ha" in read(page, "pt-BR")


@pytest.mark.parametrize(
    ("camera", "caveat"),
    [
        (Camera(), "This frame has no position."),
        (Camera(-3.25, -60.5), "position, not the thing"),
        (replace(NADIR, pitch=40), "The view is oblique"),
    ],
)
def test_what_is_not_known_is_not_made_up(camera, caveat):
    run = StagedRun(shown=None)
    run.add_sighting(run.add_frame(camera=camera))
    text = read(report_page(run))
    assert caveat in text
    assert "24 \N{MULTIPLICATION SIGN} 16 px" in text
    assert "No picture" in text


def test_a_settlement_is_counted_and_the_map_says_what_it_lacks():
    run = StagedRun()
    run.add_sighting(findings=[finding(), finding(x=360)])
    run.add_sighting(run.add_frame(camera=Camera()))
    text = read(report_page(run))
    assert "Settlement of 2 buildings" in text
    assert "1 more has no position, and is not on this map" in text


def test_the_printable_page_holds_every_confirmed_sighting_and_no_other():
    run = StagedRun()
    run.add_sighting()
    run.add_sighting(verdict=Verdict(False))
    verdict = Verdict(True, "By the creek", "mining", "Ana", "2025-03-01T12:00:00+00:00")
    for _ in range(2):
        run.add_sighting(run.add_frame(sha256="ab" * 32), verdict=verdict)
    page = report_page(run, top=1, confirmed_only=True)
    assert numbers(page) == [3, 4]
    assert "Confirmed: Mining Ana · 2025-03-01 12:00:00 UTC By the creek" in read(page)
    assert "ab" * 32 in read(page)
    assert "No sighting has been confirmed" in read(report_page(StagedRun(), confirmed_only=True))


def test_users_text_stays_text(tmp_path):
    text = "<q>\"{x}' & {{ 7 * 7 }}"
    run = StagedRun(classes=("vegetation", "water", text), title=text)
    frames = run.add_frame(text), run.add_frame(text + "\udcff")
    watched = finding(kind=text)
    run.add_sighting(*frames, findings=[watched], verdict=Verdict(True, text, text, text, text))
    run.add_frame(text, "failed", note=text)
    (tmp_path / "report.html").write_text(report_page(run), "utf-8")
    page = (tmp_path / "report.html").read_text("utf-8")
    assert "<q>" not in page
    assert '"{x}' not in page
    assert read(page).count(text) >= 12


def test_forty_thousand_frames_with_thousands_of_failures_stay_under_20_mb():
    rng = np.random.default_rng(0)
    static = cv2.imencode(".jpg", rng.integers(0, 256, (600, 800, 3), np.uint8))[1].tobytes()
    run = StagedRun(shown=Picture(static, np.ones((600, 800), np.uint8), (0, 0, 640, 480)))
    for number in range(40_000):
        camera = replace(NADIR, latitude=-3 - number / 1e4, longitude=-60 + number % 7 / 10)
        if number % 8:
            frame = run.add_frame(camera=camera)
        else:
            run.add_frame(status="failed", note="x" * 5000)
        if number % 8 == 1:
            run.add_sighting(frame)
    page = report_page(run)
    assert 36 * len(static) > 20e6 > len(page.encode())
    assert "4,964 more sightings to review" in read(page)
    assert f"Failed. {5000 - MAX_LISTED:,} more are not shown" in read(page)


def test_the_overlay_tints_each_class_and_leaves_the_forest_clear():
    picture = drawn_picture()
    plate = plate_of(picture, [None, (0, 0, 255), (255, 0, 0)], 10**6)
    overlay = np.asarray(Image.open(io.BytesIO(plate.overlay)).convert("RGBA"))
    assert plate.jpeg == picture.jpeg
    assert np.array_equal(overlay[..., 3] > 0, picture.classes > 1)
    assert (overlay[picture.classes == 3][:, :3] == (255, 0, 0)).all()


@given(
    st.floats(0, 1), st.floats(0, 1), st.integers(1, 3000), st.integers(1, 3000), st.floats(1, 900)
)
def test_a_close_up_holds_its_finding_and_stays_on_the_picture(across, down, width, height, size):
    x, y = 5000 + across * width, 700 + down * height
    window = 5000, 700, 5000 + width, 700 + height
    left, top, right, bottom = close_up(window, [finding(x, y, size, 2)], (x, y))
    assert 5000 <= left <= x <= right <= 5000 + width
    assert 700 <= top <= y <= bottom <= 700 + height


def test_missing_positions_are_counted_by_cause():
    run = StagedRun()
    for camera in (Camera(), Camera(), Camera(cause="It is not in the log."), NADIR):
        run.add_frame(camera=camera)
    page = report_page(run)
    assert "2 frames, such as 0.jpg Its tags hold no position. 1 frame: 2.jpg It is not" in read(
        page
    )
    assert "2.jpg Não consta do registro de voo." in read(page, "pt-BR")
