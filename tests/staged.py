"""A run set up by hand from real records, so that a page's tests depend on no model."""

from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

import cv2
import numpy as np

from dossel.classes import BUILT_IN
from dossel.detection.evidence import Evidence, Finding
from dossel.geo.camera import Camera
from dossel.geo.ground import Ground
from dossel.imagery.image import Reading
from dossel.runs.records import FrameRecord, Picture, Recipe, Settings, Sighting, View
from dossel.runs.store import Run
from dossel.synthetic import draw_frame

WINDOW = (0, 0, 640, 480)
NADIR = Camera(-3.25, -60.5, height=200, yaw=0, yaw_source="gimbal", pitch=-90, focal=400)


def finding(x=320, y=240, length=24, width=16, kind="roof", class_name="other", score=0.9):
    left, top, right, bottom = box = (x - length / 2, y - width / 2, x + length / 2, y + width / 2)
    outline = ((left, top), (right, top), (right, bottom), (left, bottom))
    area = length * width
    return Finding(outline, box, (x, y), area, length, width, "block", kind, class_name, 0.8, score)


@cache
def drawn_picture():
    pixels, labels = draw_frame(1, ["river", "huts"])
    return Picture(cv2.imencode(".jpg", pixels[..., ::-1])[1].tobytes(), labels, WINDOW)


@dataclass
class StagedRun:
    notices: tuple = ()
    classes: tuple = BUILT_IN
    title: str = "flight"
    shown: Picture | None = field(default_factory=drawn_picture)
    _frames: list = field(default_factory=list)
    _sightings: list = field(default_factory=list)

    counts = Run.counts

    @property
    def settings(self):
        recipe = Recipe("0123456789abcdef" * 4, self.classes, Reading(), None)
        return Settings(recipe, self.title, "built-in", top=36, finished=True)

    def add_frame(self, name=None, status="ok", camera=NADIR, **fields):
        order = len(self._frames)
        ground = Ground.of_photo(camera, WINDOW[:1:-1])
        name = name or f"{order}.jpg"
        self._frames.append(
            FrameRecord(name, Path(name), None, order, status, ground=ground, **fields)
        )
        return self._frames[-1]

    def add_sighting(self, *frames, findings=None, verdict=None, looked=False):
        summary = np.zeros(4, np.float16)
        evidence = Evidence((1, 0, 0), (), 0.9, 0.1, None, summary, summary if looked else None)
        views = tuple(
            View(0, frame, WINDOW, evidence, b"") for frame in frames or [self.add_frame()]
        )
        findings = (finding(),) if findings is None else tuple(findings)
        key = views[0].frame.name
        self._sightings.append(Sighting(key, 0.9, views, WINDOW, verdict, not verdict, findings))

    def flight(self):
        return self._frames

    def sightings(self):
        return self._sightings

    def picture(self, sighting):
        return self.shown
