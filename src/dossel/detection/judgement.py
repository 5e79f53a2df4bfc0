"""Say what a connected thing most likely is, and how much it looks like people's work."""

import math
from typing import Literal

from dossel.detection.blocks import Block
from dossel.detection.evidence import Kind
from dossel.detection.things import Thing

Shape = Literal["line", "block", "patch"]
_SMALL = 1500
"""In pixels: the area of the largest thing that is taken for one roof or boat."""


def ramp(value: float, start: float, end: float) -> float:
    """0 at `start` and before it, 1 at `end` and beyond."""
    return min(max((value - start) / (end - start), 0.0), 1.0)


def shape_of(thing: Thing) -> Shape:
    if thing.length >= 30 and thing.length >= 6 * thing.width:
        return "line"
    return "block" if thing.area <= _SMALL and thing.fill >= 0.7 else "patch"


def strength(thing: Thing) -> float:
    """How surely something is there at all. Size stops counting once it rules out noise."""
    return thing.mass / (thing.mass + 12) * ramp(thing.peak, 0.5, 1.0)


def judge(thing: Thing) -> tuple[float, Kind]:
    """The score and kind of a thing that is neither vegetation nor water."""
    prior, kind = _likeliest(thing)
    return strength(thing) * prior, kind


def is_small(thing: Thing) -> bool:
    return 16 <= thing.area <= _SMALL and thing.length <= 70


def judge_block(thing: Thing, block: Block, afloat: bool) -> tuple[float, Kind]:
    """The score and kind of a small thing, mostly on the evidence of the block in it."""
    logit = neatness(block) + 7 * (thing.confidence - 0.6) + 2 * (thing.peak - 0.8)
    if afloat:  # no crown grows on open water, and glint is never alone
        logit += 2.5 * ramp(block.clutter, 0.03, 0.01)
    return 0.95 / (1 + math.exp(-logit)), "boat" if afloat or thing.water >= 0.7 else "roof"


def judge_hull(thing: Thing) -> float:
    """How much a lone speck on water, of however many colours, is shaped like a boat."""
    slender = ramp(_slenderness(thing), 1.5, 2.2)
    solid = ramp(thing.area, 25, 70) * ramp(thing.fill, 0.4, 0.6)
    return 0.75 * slender * solid * ramp(thing.edge, 20, 45) * ramp(thing.peak, 0.75, 0.8)


def judge_line(thing: Thing) -> float:
    """How much a thing that the map is unsure of is shaped like a track."""
    straight = ramp(_slenderness(thing), 3, 7) * ramp(thing.width, 9, 6)
    dry = ramp(thing.water, 0.2, 0.05)
    # Crowns line up by chance over a short way, and leave gaps.
    reach = thing.length * thing.peak
    unbroken = ramp(reach, 70, 130) * ramp(thing.width, 1.8, 2.8)
    return straight * dry * (0.8 * ramp(reach, 20, 90) + 0.15 * unbroken)


def _slenderness(thing: Thing) -> float:
    """Its length over the breadth that it spreads across, gaps and bends included."""
    return thing.length / (thing.width / thing.fill)


def neatness(block: Block) -> float:
    """As a logit. The weights round those of a logistic fit to planted things and to crowns."""
    return (
        45 * (min(block.fill, 1) - 0.975)
        + 2.5 * math.log(min(block.area + 1, 60) / 50)
        + 1.5 * math.log(min(block.crispness + 0.1, 12) / 6)
        - 22 * block.clutter
    )


def judge_unfamiliar(thing: Thing) -> float:
    """Enough to be reviewed if it is wide and strange, and never above a plain road or roof."""
    return float(0.65 * thing.peak**0.5 * ramp(thing.area**0.5, 15, 75))


def _likeliest(thing: Thing) -> tuple[float, Kind]:
    shape = shape_of(thing)
    sharp = ramp(thing.edge, 20, 55)
    is_white = thing.bright >= 190 and thing.chroma <= 30
    if thing.water >= 0.8 and thing.area <= _SMALL:
        # Glint fades into the water and is ragged; a hull does neither.
        prior = sharp * ramp(thing.fill, 0.5, 0.8)
        return 0.25 + 0.45 * prior, "boat" if prior >= 0.4 else "glare"
    if thing.water >= 0.15:
        if shape == "block" and thing.edge >= 55:
            return 0.65, "roof"
        # Sand is even. A riverside village is not.
        built = ramp(thing.spread, 35, 60)
        if built >= 0.4:
            return 0.3 + 0.55 * built, "clearing"
        return 0.3 + 0.3 * built, "glare" if is_white else "sandbank"
    if shape == "line":
        return 0.75 + 0.25 * ramp(thing.length, 30, 150), "track"
    if thing.area > _SMALL:
        if is_white and thing.edge < 35:
            return 0.3, "glare"
        return 0.85 + 0.15 * ramp(thing.spread, 20, 50), "clearing"
    if shape == "block" and sharp >= 0.4:
        return 0.3 + 0.25 * sharp + 0.3 * ramp(thing.area, 200, 900), "roof"
    prior = max(0.3 + 0.25 * sharp, 0.85 * ramp(thing.area, 200, _SMALL))
    return prior, "clearing" if prior > 0.6 else "crown"
