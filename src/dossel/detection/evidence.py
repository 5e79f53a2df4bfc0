"""What examining one frame yields: all that ranking, reports and exports know of it."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

Kind = Literal[
    "track", "roof", "boat", "clearing", "unfamiliar", "sandbank", "glare", "crown", "watched"
]
REASONS: dict[Kind, str] = {
    "track": "A long, narrow strip of bare ground, like a road or track.",
    "roof": "A compact, sharp-edged object, like a roof.",
    "boat": "A small object with water around it, like a boat.",
    "clearing": "A stretch of open or built ground, like a clearing.",
    "unfamiliar": "Ground unlike anything that the model was trained on.",
    "sandbank": "Bare ground along the water's edge, probably a sandbank or shore.",
    "glare": "A bright, colourless patch, probably cloud or glint.",
    "crown": "A small, soft-edged spot, probably a flowering or leafless tree.",
    "watched": "A patch of a watched class.",
}
Obscured = Literal["cloud or glare", "darkness", "no data"]


@dataclass(frozen=True)
class Finding:
    """One connected thing. Coordinates are x and y in the source's full-size, upright pixels."""

    outline: tuple[tuple[float, float], ...]
    box: tuple[float, float, float, float]
    """Left, top, right, bottom."""
    centre: tuple[float, float]
    """A point on the thing itself, near its middle."""
    area: float
    length: float
    width: float
    shape: Literal["line", "block", "patch"]
    kind: Kind
    class_name: str
    confidence: float
    """How sure the map is of its class, from 0 to 1."""
    score: float
    """How much it looks like something that people made, from 0 to 1."""

    @property
    def reason(self) -> str:
        return REASONS[self.kind]


@dataclass(frozen=True, eq=False)
class Evidence:
    shares: tuple[float, ...]
    """Each class's share of the pixels that hold data."""
    findings: tuple[Finding, ...]
    """Best first."""
    score: float
    """The frame's own score, from 0 to 1, before any verdict."""
    doubt: float
    """How unsure the map is, from 0 to 1."""
    obscured: Obscured | None
    descriptor: NDArray[np.float16]
    """The frame's pooled sweep features. Their length is the same throughout a run."""
    embedding: NDArray[np.float16] | None = None
    """The second look's summary of the frame. None if the frame had the sweep alone."""
    novelty: float = 0.0
    """The share of the frame that is unlike the training data."""
