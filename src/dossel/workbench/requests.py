"""What the paint view may send, and its limits."""

from typing import Annotated, Literal

from pydantic import BaseModel, Field

from dossel.imagery.grid import Window
from dossel.labels.painted_shapes import Drawn, Patch

MAX_POINTS = 20_000
MAX_REGION_STROKES = 200
MAX_REGIONS = 5000
_FARTHEST = 5_000_000
_LARGEST_PATCH_SIDE = 20_000

Coordinate = Annotated[float, Field(ge=-_FARTHEST, le=_FARTHEST)]
Side = Annotated[int, Field(ge=1, le=_LARGEST_PATCH_SIDE)]
Label = Annotated[int, Field(ge=0, le=254)]
Place = Annotated[int, Field(ge=0, le=_FARTHEST)]
Box = tuple[Place, Place, Side, Side]
"""Left, top, width and height."""


def as_window(box: Box) -> Window:
    left, top, width, height = box
    return Window(top, left, height, width)


def as_box(window: Window) -> Box:
    return window.left, window.top, window.width, window.height


class Line(BaseModel):
    kind: Literal["stroke", "polygon"]
    points: list[tuple[Coordinate, Coordinate]] = Field(min_length=1, max_length=MAX_POINTS)
    radius: float = Field(0, ge=0, le=_FARTHEST)

    def drawn(self) -> Drawn:
        return Drawn(self.kind, self.points, self.radius)


class Runs(BaseModel):
    kind: Literal["patch"]
    sheet: int = 0
    box: Box | None = None
    """What it is stretched over, if that is not the sheet."""
    width: Side
    height: Side
    runs: list[Annotated[int, Field(ge=0)]]

    def patch(self, window: Window) -> Patch:
        return Patch(
            as_window(self.box) if self.box else window, (self.height, self.width), self.runs
        )


class Travel(BaseModel):
    seen: dict[int, str | None]


class Edit(Travel):
    label: Label
    name: str | None = None
    shape: Line | Runs = Field(discriminator="kind")


class Mark(BaseModel):
    label: Literal[1, 2]
    shape: Line


class Marks(BaseModel):
    strokes: list[Mark] = Field(min_length=1, max_length=MAX_REGION_STROKES)
    count: int = Field(2, ge=1, le=MAX_REGIONS)
    metric: str = "learnt"
    order: int = Field(2, ge=1, le=4)

    def drawn(self) -> list[tuple[Drawn, int]]:
        return [(stroke.shape.drawn(), stroke.label) for stroke in self.strokes]


class Naming(BaseModel):
    name: str
    was: str = ""


class Removal(BaseModel):
    was: str
    into: Label = 0


class Order(BaseModel):
    survey: bool
    fast: bool
    watch: list[str] = []
