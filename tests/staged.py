"""A run set up by hand from real records, so that a page's tests depend on no model."""

from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

import cv2
import numpy as np
import shapely

from dossel.classes import BUILT_IN
from dossel.detection.results import Finding
from dossel.geo.camera import Camera
from dossel.geo.ground import Ground
from dossel.imagery.frames import Frame
from dossel.imagery.image import Reading
from dossel.sightings.boundaries import Boundaries
from dossel.sightings.coverage import cover
from dossel.sightings.records import Counts, FrameRecord, Observation, Picture, Sighting, View
from dossel.store.settings import Recipe, Settings
from dossel.synthetic import draw_frame

EXAMINED = ("ok", "obscured")
WINDOW = (0, 0, 640, 480)
NADIR = Camera(-3.25, -60.5, height=200, yaw=0, yaw_source="gimbal", pitch=-90, focal=400)


def finding(x=320, y=240, length=24, width=16, kind="building", score=0.9):
    outline = shapely.box(x - length / 2, y - width / 2, x + length / 2, y + width / 2)
    return Finding(kind, score, outline, (x, y), np.zeros(4, np.float16))


@cache
def drawn_picture():
    pixels, labels = draw_frame(1, ["river", "huts"])
    return Picture(cv2.imencode(".jpg", pixels[..., ::-1])[1].tobytes(), labels, WINDOW)


@dataclass
class StagedRun:
    notices: tuple = ()
    classes: tuple = BUILT_IN
    title: str = "flight"
    since: None = None
    boundaries = Boundaries(list)
    shown: Picture | None = field(default_factory=drawn_picture)
    _frames: list = field(default_factory=list)
    _sightings: list = field(default_factory=list)

    @property
    def settings(self):
        recipe = Recipe("0123456789abcdef" * 4, self.classes, Reading(), None)
        return Settings(recipe, self.title, "built-in", top=36, finished=True)

    def add_frame(self, name=None, status="ok", camera=NADIR, obscured=None, **fields):
        order = len(self._frames)
        ground = Ground.of_photo(camera, WINDOW[:1:-1])
        source = Frame(name := name or f"{order}.jpg", Path(name))
        fields = {"visible": 0.0 if obscured else None} | fields
        fields |= {"hidden_by": obscured, "ground": ground, "as_read": ground}
        self._frames.append(FrameRecord(order + 1, source, order, status, **fields))
        return self._frames[-1]

    def add_sighting(self, *frames, findings=None, verdict=None):
        frames, findings = (
            frames or [self.add_frame()],
            [finding()] if findings is None else findings,
        )
        seen = [
            Observation(0, frame, f, 0, 0, at) for frame in frames for at, f in enumerate(findings)
        ]
        kind, centre = (findings[0].kind, findings[0].centre) if findings else ("", (320, 240))
        lead = frames[0].name, kind, 0.9, frames[0], centre, WINDOW
        state = verdict, not verdict, False, not findings
        self._sightings.append(Sighting(len(self._sightings) + 1, *lead, *state, lambda: seen))

    def counts(self):
        frames, sightings = self._frames, self._sightings
        return Counts(
            len(frames),
            *(sum(f.status == status for f in frames) for status in ("ok", "obscured", "failed")),
            looked=sum(frame.looked for frame in frames),
            to_review=sum(sighting.to_review for sighting in sightings),
            confirmed=sum(sighting.confirmed for sighting in sightings),
            dismissed=sum(bool(s.verdict) and not s.confirmed for s in sightings),
            pending=sum(frame.status == "pending" for frame in frames),
        )

    def covered(self):
        def seen_in(frame):
            view = View(frame.id, frame, WINDOW, 1, 0, 0, 1, None, 0, False)
            return [(view, shapely.box(*WINDOW), shapely.Polygon())] * (frame.status in EXAMINED)

        return cover(self._frames, seen_in)

    def flight(self):
        return self._frames

    def sightings(self):
        return self._sightings

    def before(self, sighting, window):
        return None

    def picture(self, sighting):
        return self.shown
