"""What a run knows of its frames, and of the things seen in them."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import product
from pathlib import Path
from typing import Literal, NamedTuple

import shapely

from dossel.arrays import Bytes
from dossel.detection.results import REVIEW_THRESHOLD, Finding, Obscured
from dossel.geo.camera import Camera
from dossel.geo.ground import Ground, Place
from dossel.imagery.frames import Frame
from dossel.sightings.extent import Plane, Size, in_degrees, measure, size_in_one_frame

Status = Literal["ok", "obscured", "failed", "pending"]
Notice = Literal["synthetic", "no-weights", "unfamiliar", "unfinished"]
Change = Literal["new", "grown", "known", "unseen", ""]
"""Since an earlier flight. Empty for what was not compared with one."""
CHANGES: tuple[Change, ...] = ("new", "grown", "unseen", "known")
"""In the order of the queue."""
Point = tuple[float, float]
Box = tuple[int, int, int, int]
"""Left, top, right and bottom, in the source's full-size, upright pixels."""


@dataclass(frozen=True)
class Verdict:
    confirmed: bool
    note: str = ""
    kind: str = ""
    reviewer: str = ""
    time: str = ""
    """ISO 8601."""

    @property
    def word(self) -> Literal["confirmed", "dismissed"]:
        return "confirmed" if self.confirmed else "dismissed"


@dataclass(frozen=True, eq=False, slots=True)
class FrameRecord:
    """One row of frames.csv: a photo, a moment of a video, or a whole mosaic."""

    id: int
    """Stays with its content, whatever the file is renamed."""
    input: Frame
    order: int
    """Its index in `Run.flight()`."""
    status: Status
    note: str = ""
    """Why all or part of it was not examined."""
    hidden_by: Obscured | None = None
    visible: float | None = None
    """The share of it that could be examined. None if it failed or is pending."""
    shares: tuple[float, ...] = ()
    looked: bool = False
    """Whether it had the second look (any part of it, if a mosaic)."""
    ground: Ground | None = None
    """Its size, scale and camera, as alignment corrected them. None if it was not opened."""
    as_read: Ground | None = None
    """The same from its tags and the log alone. Its shape is (0, 0) if it was not opened."""
    plane: Plane | None = None
    reduction: int = 1
    """Source pixels to a working pixel, each way."""
    sha256: str = ""
    mosaic: bool = False

    @property
    def name(self) -> str:
        return self.input.name

    @property
    def source(self) -> Path:
        return self.input.path

    @property
    def seconds(self) -> float | None:
        """How far into its video it is."""
        return self.input.seconds

    @property
    def obscured(self) -> Obscured | None:
        return self.hidden_by if self.status == "obscured" else None

    @property
    def box(self) -> Box:
        return (0, 0, self.ground.shape[1], self.ground.shape[0]) if self.ground else (0, 0, 0, 0)

    @property
    def camera(self) -> Camera:
        return self.as_read.camera if self.as_read else Camera()

    @property
    def position(self) -> tuple[float, float] | None:
        """Latitude and longitude of the camera, or of the middle of a mosaic."""
        return self.as_read.position if self.as_read else None

    @property
    def unplaced(self) -> str | None:
        """Why it has no position. None if it has one, or is pending."""
        return self.as_read.cause if self.as_read else None


class View(NamedTuple):
    """What was examined in one piece: a whole frame, or one tile of a mosaic."""

    id: int
    frame: FrameRecord
    box: Box
    pixels: int
    """How many of its working pixels hold data."""
    score: float
    best: float
    """The score of its best finding, or 0."""
    visible: float
    hidden_by: Obscured | None
    novelty: float
    looked: bool

    @property
    def quiet(self) -> bool:
        return self.best < REVIEW_THRESHOLD


class Since(NamedTuple):
    """The earlier run that a run was compared with."""

    name: str
    time: str
    """When its first photo was taken, in ISO 8601. Empty if that is not known."""
    folder: str


class Past(NamedTuple):
    """What the earlier flight saw on a finding's ground."""

    change: Change
    added: shapely.Geometry | None = None
    """The part of its outline that was not there."""


class Observation(NamedTuple):
    """A finding, and the frame that it is in."""

    id: int
    frame: FrameRecord
    finding: Finding
    view: int | None
    sighting: int | None
    thing: int
    """The same for all the observations of one house."""
    origin: Literal["found", "marked", "earlier"] = "found"
    """A person marked it; or judged it in an earlier survey, and this one did not find it."""
    past: Past | None = None

    @property
    def notable(self) -> bool:
        return self.finding.score >= REVIEW_THRESHOLD


class Lead(NamedTuple):
    """A sighting as a list shows it: in its clearest view."""

    kind: str
    score: float
    """Before any verdict."""
    frame: FrameRecord
    centre: Point
    window: Box
    descriptor: bytes
    """Of its best finding, as float16. Empty if it has none that this detector made."""
    whole: bool = False


@dataclass(frozen=True, eq=False)
class Sighting:
    """One thing of one kind for a person to judge, however many frames show it."""

    id: int
    """Lasts through renaming and added frames; once a person has touched it, through anything."""
    key: str
    """Its own name: `a.jpg` if it is that photo's only one, or else `a.jpg#x,y`."""
    kind: str
    """Empty for a frame or tile in which nothing was found."""
    score: float
    frame: FrameRecord = field(repr=False)
    """The frame that shows it best."""
    centre: Point
    """The pixel to send someone to."""
    window: Box
    """The part of its frame that its picture shows: all of it, unless that is large."""
    verdict: Verdict | None
    to_review: bool
    """It passed the threshold at some time, and has no verdict."""
    sunk: bool
    """To review, but so like what was dismissed that it comes last. What is new never does."""
    whole: bool
    """It stands for a frame or tile with no notable finding."""
    observe: Callable[[], list[Observation]] = field(repr=False)
    sizes: dict[int, Size | None] = field(default_factory=dict, repr=False)
    """Those measured so far, by id. A run shares it among its sightings."""
    change: Change = ""
    find_areas: Callable[[Sighting], list[str]] | None = field(default=None, repr=False)
    vague: bool = False
    """Nothing says where in its window the thing is, as when a spot check confirms a frame."""

    @cached_property
    def areas(self) -> list[str]:
        """The names of the user's boundaries that it touches."""
        return self.find_areas(self) if self.find_areas else []

    @property
    def area_name(self) -> str:
        return "; ".join(self.areas)

    @property
    def label(self) -> str:
        """A person's word for the thing replaces the model's guess."""
        return (self.verdict and self.verdict.kind) or self.kind

    @property
    def confirmed(self) -> bool:
        return self.verdict is not None and self.verdict.confirmed

    @property
    def observations(self) -> list[Observation]:
        """In the flight's order, and within a frame best first."""
        return self.observe()

    @property
    def frames(self) -> list[FrameRecord]:
        """Every frame that shows it, in the flight's order."""
        frames = {self.frame, *(seen.frame for seen in self.observations)}
        return sorted(frames, key=lambda frame: frame.order)

    @cached_property
    def findings(self) -> tuple[Finding, ...]:
        """Its own in `frame`: the one at `centre`, and then the rest, best first."""
        own = [seen.finding for seen in self.observations if seen.frame is self.frame]
        return tuple(sorted(own, key=lambda finding: finding.centre != self.centre))

    @cached_property
    def place(self) -> Place | None:
        if self.frame.ground:
            place = self.frame.ground.locate(*self.centre)
            if self.vague and place and place.uncertainty_m and self.resolution:
                corners = product(self.window[::2], self.window[1::2])
                reach = self.resolution * max(math.dist(self.centre, at) for at in corners)
                place = replace(place, uncertainty_m=place.uncertainty_m + reach)
            return place
        return Place(*self.frame.position, None, "camera") if self.frame.position else None

    @property
    def resolution(self) -> float | None:
        """Metres per pixel of its findings' sizes."""
        return self.frame.ground.resolution_at(*self.centre) if self.frame.ground else None

    @property
    def size(self) -> Size | None:
        """Of all of it, with no ground counted twice. None if nothing outlines it."""
        if self.id not in self.sizes:
            self.sizes[self.id] = size_in_one_frame(self) or self._extent[0]
        return self.sizes[self.id]

    @property
    def outline(self) -> shapely.Geometry | None:
        """Of all of it, in longitude and latitude."""
        return in_degrees(self._extent[1], self.place)

    @property
    def line(self) -> shapely.Geometry | None:
        """A road's centre lines, in longitude and latitude."""
        return in_degrees(self._extent[2], self.place)

    @property
    def added(self) -> Size | None:
        """Of what is new in it."""
        return self._addition[0]

    @property
    def added_outline(self) -> shapely.Geometry | None:
        """In longitude and latitude."""
        return in_degrees(self._addition[1], self.place)

    @cached_property
    def _addition(self) -> tuple[Size | None, shapely.Geometry, shapely.Geometry]:
        parts = []
        for seen in self.observations if self.change in ("new", "grown") else ():
            if added := seen.past and seen.past.added:
                line = seen.finding.line and seen.finding.line & added
                parts.append(seen._replace(finding=replace(seen.finding, outline=added, line=line)))
        return measure(replace(self, observe=lambda: parts))

    @cached_property
    def _extent(self) -> tuple[Size | None, shapely.Geometry, shapely.Geometry]:
        return measure(self)


@dataclass(frozen=True, eq=False)
class Picture:
    """Part or all of a frame, as a page shows it."""

    jpeg: bytes
    classes: Bytes
    """The class map of the same window, at the JPEG's size."""
    window: Box


@dataclass(frozen=True)
class Counts:
    frames: int
    examined: int
    obscured: int
    failed: int
    looked: int
    """Frames that had the second look."""
    to_review: int
    """This and the next three count sightings, not frames."""
    confirmed: int
    dismissed: int
    sunk: int = 0
    """Those of `to_review` that are like the dismissed."""
    pending: int = 0
    """Frames that an unfinished survey has not reached."""
    partly_hidden: int = 0
    """Those of `examined` that hold some ground that could not be."""

    @property
    def not_examined(self) -> int:
        return self.obscured + self.failed + self.pending
