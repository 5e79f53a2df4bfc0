"""One stroke on a real flight teaches that thing, and leaves the rest of the flight alone."""

import shutil

import numpy as np
import pytest

import dossel
from benchmarks.geoma import SANDBANKS
from dossel.teaching.pairing import read_labels
from tests.served import line, opened

NUMBERS = [8, 30, 46, 79, 82, 86, 88]
"""Three frames of forest, and four of the river."""


@pytest.fixture
def flight(data, tmp_path):
    (folder := tmp_path / "flight").mkdir()
    for number in NUMBERS:
        shutil.copy(data / f"geoma/flight/{number:05}.jpg", folder)
    return folder


def maps(page):
    return np.array([page.map(frame) for frame in range(len(NUMBERS))])


def truth(data, name):
    masks = (read_labels(data / f"geoma/flight/{number:05}.jpg") for number in NUMBERS)
    return np.array([np.array([None, *mask.names])[mask.indexes] == name for mask in masks])


@pytest.mark.parametrize("number", SANDBANKS)
def test_sand_stays_on_the_sandbank_in_the_live_map_and_the_saved_model(data, flight, number):
    frame = NUMBERS.index(number)
    with opened(flight) as page:
        before = maps(page)
        page.post("classes", name="sand")
        page.paint(4, line(*SANDBANKS[number]), frame)
        live, stroke = maps(page), page.labels(frame) > 0
        page.post("job", survey=False, fast=True)
        model = dossel.load_model(page.finished()["model"])
    assert (live[frame][stroke] == 4).mean() > 0.9
    assert (live != before)[:3].mean((1, 2)).max() < 0.005
    assert (live[truth(data, "water")] == 4).mean() < 0.01
    saved = [dossel.segment(path, model=model, fast=True) for path in sorted(flight.glob("*.jpg"))]
    assert (saved == live).mean((1, 2)).min() > 0.99


def test_sand_that_is_not_watched_raises_no_sighting(flight):
    with opened(flight) as page:
        page.post("classes", name="sand")
        page.paint(4, line(*SANDBANKS[88]), NUMBERS.index(88))
        sand = page.map(NUMBERS.index(88)) == 4
        page.post("job", survey=True, fast=True, watch=["other"])
        job = page.finished()
    with dossel.Run.open(job["run"]) as run:
        there = [
            each for each in run.sightings() if each.to_review and each.frame.name == "00088.jpg"
        ]
        assert sand[300, 285]
        assert not any(sand[int(each.centre[1]), int(each.centre[0])] for each in there)


def test_a_river_rightly_labelled_water_turns_no_trees_to_water(data, flight):
    bank = {"kind": "polygon", "points": [(240, 0), (640, 0), (640, 285), (440, 150)]}
    with opened(flight) as page:
        before = maps(page)
        page.paint(2, bank, NUMBERS.index(79))
        after, trees = maps(page), truth(data, "vegetation")
    assert ((after == 2) & (before != 2))[trees].mean() < 0.0005
    assert (after == 2)[truth(data, "water")].mean() >= (before == 2)[
        truth(data, "water")
    ].mean() - 0.001
