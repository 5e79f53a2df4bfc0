"""What a run knows of its frames, and of the things seen in them."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Literal

from dossel.arrays import Bytes
from dossel.detection.evidence import Evidence, Finding, Obscured
from dossel.geo.camera import Camera
from dossel.geo.ground import Ground, Place
from dossel.imagery.frames import DEFAULT_EVERY
from dossel.imagery.image import Reading
from dossel.runs.packing import unpack_findings

Status = Literal["ok", "obscured", "failed"]
Notice = Literal["synthetic", "no-weights", "unfamiliar", "unfinished"]
Box = tuple[int, int, int, int]
"""Left, top, right and bottom, in the source's full-size, upright pixels."""


@dataclass(frozen=True)
class Recipe:
    """All that decides a frame's result. Results from two recipes never share a run."""

    model: str
    """The model's fingerprint: a SHA-256."""
    classes: tuple[str, ...]
    """In a class map, index 1 is the first of these."""
    reading: Reading
    look: int | Literal["all", "default"] | None
    """The budget of second looks. None if the run has the sweep alone."""
    watch: tuple[str, ...] = ()
    resolution: float | None = None
    every: float = DEFAULT_EVERY
    height: float | None = None
    logged: bool = False
    """Whether a flight log gave positions."""


@dataclass(frozen=True)
class Settings:
    recipe: Recipe
    title: str
    """The names of the inputs."""
    model_name: str
    top: int
    synthetic: bool = False
    no_weights: bool = False
    finished: bool = False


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

    name: str
    source: Path
    seconds: float | None
    """How far into its video it is."""
    order: int
    """Its index in `Run.flight()`."""
    status: Status
    note: str = ""
    """Why it was not examined."""
    obscured: Obscured | None = None
    shares: tuple[float, ...] = ()
    looked: bool = False
    """Whether it had the second look (any part of it, if a mosaic)."""
    ground: Ground | None = None
    """Its size, scale and camera. None if it could not be opened."""
    sha256: str = ""
    """Of the source file, when it was examined."""
    mosaic: bool = False

    @property
    def camera(self) -> Camera:
        return self.ground.camera if self.ground else Camera()

    @property
    def position(self) -> tuple[float, float] | None:
        """Latitude and longitude of the camera, or of the middle of a mosaic."""
        return self.ground.position if self.ground else None


@dataclass(frozen=True, eq=False, slots=True)
class View:
    """What was examined in one piece: a whole frame, or one tile of a mosaic."""

    id: int
    frame: FrameRecord
    box: Box
    evidence: Evidence
    """Without its findings, which would fill the memory in a large run."""
    packed: bytes

    @property
    def findings(self) -> tuple[Finding, ...]:
        return unpack_findings(self.packed)


@dataclass(frozen=True, eq=False)
class Sighting:
    """One thing for a person to judge, however many frames or tiles show it."""

    key: str
    """Names it for good: its best frame's path, or `path#x,y` inside a mosaic."""
    score: float
    views: tuple[View, ...] = field(repr=False)
    """Best first."""
    window: Box
    """The part of its best frame that its picture shows: all of it, unless that is a mosaic."""
    verdict: Verdict | None
    to_review: bool
    """Past the threshold, and with no verdict yet."""
    joined: tuple[Finding, ...] | None = field(default=None, repr=False)
    """Inside a mosaic, the findings that are this sighting's own."""

    @property
    def frame(self) -> FrameRecord:
        """The frame that shows it best."""
        return self.views[0].frame

    @property
    def frames(self) -> list[FrameRecord]:
        """Every frame that shows it, in the flight's order."""
        return sorted({view.frame for view in self.views}, key=lambda frame: frame.order)

    @property
    def confirmed(self) -> bool:
        return self.verdict is not None and self.verdict.confirmed

    @property
    def findings(self) -> tuple[Finding, ...]:
        """Those of its best frame, best first. None at all if that ranks on its look alone."""
        return self.views[0].findings if self.joined is None else self.joined

    @property
    def centre(self) -> tuple[float, float]:
        """The pixel to send someone to."""
        left, top, right, bottom = self.window
        return (
            self.findings[0].centre if self.findings else ((left + right) / 2, (top + bottom) / 2)
        )

    @cached_property
    def place(self) -> Place | None:
        return self.frame.ground.locate(*self.centre) if self.frame.ground else None

    @property
    def resolution(self) -> float | None:
        """Metres per pixel of its findings' sizes."""
        return self.frame.ground.resolution if self.frame.ground else None


@dataclass(frozen=True, eq=False)
class Picture:
    """A sighting's window, as a page shows it."""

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
    """This and the next two count sightings, not frames."""
    confirmed: int
    dismissed: int

    @property
    def not_examined(self) -> int:
        return self.obscured + self.failed
