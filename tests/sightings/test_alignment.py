import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import dossel
from dossel.geo.coordinates import distance_m, moved
from dossel.geo.ground import Ground
from dossel.geo.tags import read_camera
from dossel.imagery.frames import Frame
from dossel.imagery.image import Image, Reading
from dossel.imagery.loader import read_frame
from dossel.progress import silent
from dossel.sightings import thumbnails
from dossel.sightings.adjustment import Tie, adjust
from dossel.sightings.alignment import align
from dossel.sightings.matching import overlap
from dossel.sightings.records import FrameRecord, View
from dossel.store.run import Run
from tests.flights import CORNER, by_colour, camera_over, canopy, photo_of, road, roof, save


def thumbnail(pixels):
    packed = thumbnails.thumbnail(Image(pixels), Ground(pixels.shape[:2]))
    return thumbnails.decoded(packed, grey=True)


@given(st.integers(-60, 60), st.integers(-130, 130), st.integers(-6, 6))
def test_overlapping_frames_are_aligned(across, down, degrees):
    ground = canopy(1, (600, 600))
    to_ground = cv2.getRotationMatrix2D((128, 96), degrees, 1)
    to_ground[:, 2] += (170 + across, 200 + down)
    second = cv2.warpAffine(ground, to_ground, (256, 192), flags=cv2.WARP_INVERSE_MAP)
    matrix = overlap(thumbnail(ground[200:392, 170:426]), thumbnail(second))
    assert matrix @ (48, 36, 1) * 256 / 96 == pytest.approx((128 + across, 96 + down), abs=6)


def test_one_road_drawn_on_unrelated_frames_does_not_align_them():
    frames = [thumbnail(road(canopy(seed), (90, 0), (140, 191))) for seed in range(12)]
    assert all(overlap(a, b) is None for a in frames for b in frames if a is not b)
    assert overlap(*[np.full((72, 96), 128, np.uint8)] * 2) is None


def test_real_neighbours_align_and_strangers_do_not(data):
    def small(number):
        return thumbnail(cv2.imread(str(data / "geoma" / "flight" / f"{number:05}.jpg")))

    assert all(overlap(small(n), small(n + 1)) is not None for n in (6, 7, 78))
    assert all(overlap(small(n), small(n + 20)) is None for n in range(2, 80, 6))


@given(st.integers(0, 10_000))
def test_adjusting_finds_any_heading_and_does_not_shrink_the_flight(seed):
    random = np.random.default_rng(seed)

    def noise(metres, count):
        return random.normal(0, metres, (count, 2)) @ (1, 1j)

    true = (np.arange(5) * 40 + 1j * np.arange(5)[:, None] * 40).ravel()
    gps, factors = true + noise(3, 25), np.exp(1j * random.uniform(-np.pi, np.pi, 25))
    ties = []
    for a, b in zip(*np.nonzero(np.triu(np.abs(true - true[:, None]) < 60, 1)), strict=True):
        ends = (true[a] + true[b]) / 2 + np.array([-15, 15])
        ours, theirs = ((ends - true[at] + noise(0.5, 2)) / factors[at] for at in (a, b))
        ties.append(Tie(a, b, ours, theirs, gps[b] - gps[a], 1.0))
    shifts, found = adjust(ties, [5] * 25, [np.pi] * 25)
    assert np.abs(found / factors - 1).max() < 0.12
    assert np.abs(found).mean() == pytest.approx(1, abs=0.05)
    assert np.abs(gps + shifts - true).mean() < 0.8 * np.abs(gps - true).mean()


def test_a_house_is_one_sighting_in_its_place_though_headings_and_gps_are_wrong(
    tmp_path, monkeypatch
):
    by_colour(monkeypatch)
    ground, log = roof(canopy(0, (600, 600)), 340, 310), {}
    shots = [(270, 260, 0, 0), (300, 300, 70, 30), (280, 350, 200, 20), (380, 340, 90, 270)]
    for number, (x, y, yaw, logged) in enumerate(shots):
        save(tmp_path / "card" / f"{number}.png", photo_of(ground, x, y, yaw))
        error = 6 * 1j**number
        log[f"{number}.png"] = camera_over(x + error.real, y + error.imag, logged, "turned")
    dossel.survey(tmp_path / "card", tmp_path / "run", fast=True, log=log)
    with Run.open(tmp_path / "run") as run:
        [house] = run.sightings()
        assert (len(house.frames), house.size.count) == (4, 1)
    assert distance_m(house.place.position, moved(CORNER, 340, -310)) < 4


@pytest.mark.parametrize(("flight", "least"), [("seneca", 33), ("brighton", 17)])
def test_real_photos_are_tied_together_at_any_heading(data, flight, least):
    views, kept = [], []
    for at, path in enumerate(sorted((data / "flights" / flight).iterdir())):
        camera = read_camera(path)
        image = read_frame(Frame(path.name, path), Reading(), camera.resolution)
        ground = Ground.of_photo(camera, image.full_shape)
        frame = FrameRecord(at, None, at, "ok", as_read=ground)
        views.append(View(at, frame, (0, 0, *ground.shape[::-1]), 1, 1, 1, 1, None, 0, False))
        kept.append(thumbnails.thumbnail(image, ground))
    placed = align(views, lambda view: kept[view.id], silent)
    assert len(placed) >= least
    # The middle of one roof, in two passes.
    points = {
        "seneca": {25: (232, 774), 37: (270, 230)},
        "brighton": {10: (1743, 414), 12: (1060, 596)},
    }
    places = [placed[at].ground.locate(*pixel).position for at, pixel in points[flight].items()]
    assert distance_m(*places) < 6
