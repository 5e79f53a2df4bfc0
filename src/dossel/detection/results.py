"""What `detect` yields. Coordinates are x and y in the source's full-size, upright pixels."""

from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np
import shapely
from numpy.typing import NDArray

from dossel.detection.kinds import reason_for
from dossel.model.maps import ClassMap

Obscured = Literal["cloud or glare", "darkness", "no data"]
REVIEW_THRESHOLD = 0.5
STRANGE_FRAME = 0.1
"""Past this novelty it is the whole frame that is unfamiliar, and not a thing in it."""


@dataclass(frozen=True, eq=False, slots=True)
class Finding:
    """One thing of one kind in one frame."""

    kind: str
    score: float
    """The probability that it is real, from 0 to 1."""
    outline: shapely.Geometry
    """A valid Polygon or MultiPolygon. It may have holes, as a road round a field has."""
    centre: tuple[float, float]
    """A point on the thing itself, near its middle."""
    descriptor: NDArray[np.float16]
    """What it looks like to the sweep's network. Alike things have alike descriptors."""
    line: shapely.Geometry | None = None
    """A road's centre lines."""

    @property
    def box(self) -> tuple[float, float, float, float]:
        """Left, top, right, bottom."""
        left, top, right, bottom = self.outline.bounds
        return left, top, right, bottom

    @property
    def area(self) -> float:
        return float(self.outline.area)

    @property
    def length(self) -> float:
        """Along a road; for anything else, the longer side of the tightest rectangle round it."""
        return self._sides()[1] if self.line is None else float(self.line.length)

    @property
    def width(self) -> float:
        return self._sides()[0] if self.line is None else self.area / self.length

    @property
    def reason(self) -> str:
        return reason_for(self.kind)

    def moved(self, across: float, down: float) -> Self:
        outline, line = shapely.transform([self.outline, self.line], lambda at: at + (across, down))  # noqa: RUF005
        centre = self.centre[0] + across, self.centre[1] + down
        return replace(self, outline=outline, line=line, centre=centre)

    def _sides(self) -> list[float]:
        corners = shapely.get_coordinates(self.outline.oriented_envelope)[:3]
        return sorted(np.hypot(*np.diff(corners, axis=0).T).tolist())


@dataclass(frozen=True, eq=False)
class Detection:
    findings: tuple[Finding, ...]
    """Best first, with those under REVIEW_THRESHOLD that verdicts might yet lift."""
    map: ClassMap
    shares: tuple[float, ...]
    """Each class's share of the pixels that hold data."""
    score: float
    """Its best finding's. A frame with none scores near 0, in order of suspicion."""
    doubt: float
    """How much a second look might change, from 0 to 1."""
    hidden: shapely.Geometry
    """The ground under cloud, smoke, glare or darkness. Often empty. No data is 0 in the map."""
    visible: float
    """The share of the image that holds data and is not hidden."""
    hidden_by: Obscured | None
    """The chief cause, if `visible` is under 1."""
    descriptor: NDArray[np.float16]
    """The whole frame's look, as long as a finding's."""
    novelty: float
    """The share of the frame that is unlike the training data."""
    looked: bool
    """Whether it had the second look."""

    @property
    def obscured(self) -> Obscured | None:
        """What hides most of it, if anything does."""
        return self.hidden_by if self.visible < 0.5 else None
