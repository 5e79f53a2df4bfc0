import base64
import io
import re
from xml.etree import ElementTree

import numpy as np
import pytest
import shapely
from PIL import Image

from dossel.geo.camera import Camera
from dossel.geo.coordinates import moved
from dossel.labels.outlines import Named
from dossel.reports.survey_page import report_page
from dossel.reports.track import Mark, track_svg
from tests.staged import NADIR, StagedRun


def flown(positions, cloudy=(), camera=None):
    run = StagedRun()
    for at, position in enumerate(positions):
        state = {"status": "obscured", "obscured": "cloud or glare"} if at in cloudy else {}
        run.add_frame(camera=(camera or Camera()).updated(Camera(*position)), **state)
    return run


def drawn(run, marks=(), areas=()):
    return track_svg(run.covered(), run.flight(), areas, marks)


def spots(svg):
    """Where each mark is drawn, by its link."""
    links = ElementTree.fromstring(svg).iterfind("{*}a")
    return {link.get("href"): [float(link[1].get(key)) for key in ("cx", "cy")] for link in links}


def linked(places):
    return [Mark(n, place, link=f"#{n}") for n, place in enumerate(places)]


@pytest.mark.parametrize("start", [(-5.5, -62.5), (60, 10), (-16, 179.999)])
def test_north_is_up_and_the_scale_bar_is_true(start):
    places = [start, moved(start, 1000, 0), moved(start, 0, 500)]
    svg = drawn(flown(places), linked(places))
    (x, y), east, north = (spots(svg)[f"#{n}"] for n in range(3))
    length, metres = re.search(r"v6h([\d.]+)v-6.*?>(\d+) m<", svg).groups()
    scale = float(length) / int(metres)
    assert east == pytest.approx([x + 1000 * scale, y], abs=1)
    assert north == pytest.approx([x, y - 500 * scale], abs=1)


def test_with_no_position_there_is_no_plot():
    assert drawn(flown([()])) == ""


def test_two_flights_are_not_joined_and_a_long_one_stays_small():
    flights = [(-5 + step * 1e-4, east) for east in (-62, -61) for step in range(5000)]
    svg = drawn(flown(flights, cloudy=range(100, 900)))
    assert re.search('class="flown" d="(.*?)"', svg)[1].count("M") == 2
    assert re.search('class="blind" d="(.*?)"', svg)[1].count("M") == 1
    assert len(svg) < 40_000


def test_a_cloudy_leg_of_a_long_flight_is_not_shaded_as_examined():
    places = [
        moved((-5, -62), 100 * column, -200 * row) for row in range(10) for column in range(50)
    ]
    svg = drawn(flown(places, range(200, 350), NADIR), linked([places[75], places[275]]))
    image = Image.open(io.BytesIO(base64.b64decode(re.search('base64,(.*?)"', svg)[1])))
    clear, cloudy = (
        np.asarray(image)[round(2 * y), round(2 * x)].astype(int)
        for x, y in (spots(svg)[link] for link in ("#0", "#1"))
    )
    assert (clear.argmax(), cloudy.argmax()) == (1, 2)


def test_every_sighting_is_on_the_reports_map():
    run = flown([moved((-5, -62), 300 * (n % 15), 300 * (n // 15)) for n in range(225)], (), NADIR)
    run.shown = None
    for frame in run.flight():
        run.add_sighting(frame)
    page = report_page(run)
    svg = re.search('<svg [^>]*class="track".*?</svg>', page)[0]
    assert len(spots(svg)) == 36
    assert re.search('class="dots" d="(.*?)"', svg)[1].count("M") == 225 - 36


def test_a_title_and_an_areas_name_stay_text():
    mark = Mark(1, (-5, -62), title="<script>&", link="#1")
    svg = drawn(flown([(-5, -62)]), [mark], [Named("<b>&", shapely.box(-20, -20, 20, 20))])
    assert {"<script>&", "<b>&"} <= set(ElementTree.fromstring(svg).itertext())
