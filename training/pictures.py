"""Every picture that the networks learn from or are scored on, with all that is known of it."""

import csv
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

import cv2
import numpy as np

from dossel.arrays import Bytes
from dossel.classes import BUILT_IN
from dossel.imagery.loader import read_image
from dossel.teaching.pairing import read_examples
from training.outlines import DATA, LABELS, Shape, paint, read_outlines
from training.splits import Split, split_of

MADE = frozenset({"road", "building", "boat", "clearing"})
_SKY = frozenset({"cloud", "dark"})
_PLANET = {
    "road": {"road"},
    "building": {"habitation"},
    "clearing": {"agriculture", "cultivation", "slash_burn", "selective_logging", "bare_ground"}
    | {"artisinal_mine", "conventional_mine", "habitation"},
    "water": {"water"},
    "cloud": {"cloudy", "partly_cloudy"},
}
_DUBAI = "vegetation=#fedd3a,water=#e2a929,land=#8429f6,building=#3c1098,road=#6ec1e4"


@dataclass(eq=False)
class Picture:
    name: str
    made: bool | None
    """Whether it shows something human-made. None if that is not known."""
    known: frozenset[str]
    """The outputs for which `labels` are complete. The teacher guesses the others."""
    tags: frozenset[str] = frozenset()
    """Outputs that are somewhere in it."""
    shapes: list[Shape] = field(default_factory=list)
    outlined: bool = False

    @property
    def source(self) -> str:
        return self.name.split("/")[0]

    @property
    def split(self) -> Split:
        return split_of(self.name)

    @cached_property
    def pixels(self) -> Bytes:
        return read_image(DATA / self.name).pixels

    @cached_property
    def labels(self) -> Bytes:
        """Each pixel's index in LABELS."""
        path, labels = DATA / self.name, paint(self.shapes, self.pixels.shape)
        if self.source == "dubai":
            mask = read_examples([path], DATA / "dubai/masks", _DUBAI)[0].labels
            names = ["unsure", "natural", "water", "natural", "town", "road"]  # blocks, not roofs
            return np.array([LABELS.index(name) for name in names], np.uint8)[mask]
        if self.source == "geoma" and not self.outlined:
            wet = read_examples([path], classes=BUILT_IN)[0].labels == 2
            labels[cv2.dilate(wet.view(np.uint8), np.ones((5, 5))) > 0] = LABELS.index("water")
        return labels


def catalogue() -> list[Picture]:
    outlines, pictures = read_outlines(), list(_tagged())
    for picture in pictures:
        if (shapes := outlines.get(picture.name)) is not None:
            picture.shapes, picture.outlined = shapes, True
            # A thing that the tags name and no outline shows is there, somewhere.
            missed = picture.tags - {shape.label for shape in shapes}
            picture.known = (MADE | _SKY | {"water"}) - missed
    return pictures


def _rows(source: str) -> Iterator[tuple[str, dict[str, str]]]:
    with (DATA / source / "frames.csv").open(encoding="utf-8") as file:
        yield from ((f"{source}/{row['path']}", row) for row in csv.DictReader(file))


def _names(pattern: str) -> list[str]:
    return sorted(path.relative_to(DATA).as_posix() for path in DATA.glob(pattern))


def _tagged() -> Iterator[Picture]:
    for name, row in (*_rows("woods"), *_rows("geoma")):
        made = {"yes": True, "no": False}.get(row["human_made"])
        known = _SKY | (MADE if made is False else set())
        known |= {"water"} if name.startswith("geoma") else set()
        yield Picture(name, made, known, MADE & {*row.get("kinds", "").split()})
    for name, row in _rows("planet"):
        said = set(row["tags"].split())
        tags = frozenset(output for output, words in _PLANET.items() if said & words)
        made = bool(
            said & set.union(*(_PLANET[kind] for kind in MADE - {"boat"})) - {"bare_ground"}
        )
        picture = Picture(name, made, (MADE | _SKY | {"water"}) - tags, tags)
        if made:  # its taggers often left out a second thing
            picture.known -= MADE - {"boat"}
        if "cloudy" in said:
            picture.shapes = [Shape("cloud", None, np.array([[0, 0], [1000, 1000]]))]
            picture.known |= {"cloud"}
        yield picture
    for name in _names("wild/*.jpg"):
        has_path = name[-12:-4] in {f"SJER_{plot}" for plot in ("004", "026", "049", "063")}
        known = MADE | _SKY | {"water"}
        yield Picture(name, None if has_path else False, known - {"road"} if has_path else known)
    for name in _names("scenes/*/*.jpg"):
        tags = {"houses": {"building"}, "industry": {"building"}, "field": {"clearing"}}
        yield Picture(name, None, _SKY, frozenset(tags.get(name.split("/")[1], ())))
    for name in _names("dubai/images/*.jpg"):
        yield Picture(name, True, _SKY | {"water", "road", "building"})
    for name in _names("berkeley/images/**/*.jpg")[:40]:  # not ground from above at all
        yield Picture(name, None, frozenset())
