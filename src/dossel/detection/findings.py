"""Turn a map into findings: connected things, measured, named and scored."""

from collections.abc import Iterable
from typing import NamedTuple

import cv2
import numpy as np

from dossel.arrays import Bytes, Floats
from dossel.detection import judgement
from dossel.detection.blocks import blocks_in, layer_of
from dossel.detection.evidence import Finding, Kind
from dossel.detection.specks import specks
from dossel.detection.things import Layer, Thing
from dossel.detection.waters import drained
from dossel.imagery.image import Image
from dossel.model.mapping import Seen
from dossel.model.maps import ClassMap

MOST_FINDINGS = 40
"""For each frame, or each tile of a mosaic."""
_LEAST_SCORE = 0.05
_FAINT = 70
"""The probability, of 255, from which a thing's shape may still make it a finding."""
_STRANGE, _ALIEN = 0.5, 0.7
"""The second look's strangeness at which ground starts to count, and counts in full."""
_OUTLINED = 0.3
"""The score from which a roof or boat gets its exact outline."""
_BORDER = 7
"""In pixels: how wide a frame's border line is at most, and how near its side."""


class Candidate(NamedTuple):
    score: float
    kind: Kind
    thing: Thing
    layer: Layer
    class_name: str


def of_class(image: Image, seen: Seen, classes: tuple[str, ...], name: str) -> list[Candidate]:
    index, mapped = classes.index(name), seen.map
    water = classes.index("water") + 1 if "water" in classes else -1
    ground = drained(seen, water, index + 1) if name == "other" else mapped.classes
    layer = Layer.of(mapped.confidence * (ground == index + 1))
    things = layer.things(image.pixels, ground, water)
    if name != "other":
        return [Candidate(judgement.strength(t), "watched", t, layer, name) for t in things]
    found = [Candidate(*judgement.judge(thing), thing, layer, name) for thing in things]
    # The map's threshold loses huts and tracks a few pixels wide, which their shape gives away.
    for probabilities in seen.stages:
        faint = Layer.of(_above(probabilities[index], _FAINT, image))
        found += [_by_shape(t, faint, image) for t in faint.things(image.pixels, ground, water)]
        found = _once_each(found, faint)
    if (cells := specks(seen.levels, ground[::2, ::2] == water)) is not None:
        afloat = Layer.of(_above(cells, _FAINT, image))
        lone = filter(judgement.is_small, afloat.things(image.pixels, ground, water))
        found += [_by_shape(thing, afloat, image, afloat=True) for thing in lone]
        found = _once_each(found, afloat)
    return [each for each in found if not _is_border(each.thing, image)]


def _is_border(thing: Thing, image: Image) -> bool:
    """Whether it is the pale line that a scanner or an editor leaves along a side."""
    (x, y), (height, width) = thing.centre, image.shape
    is_line = thing.length >= 60 and thing.width <= _BORDER
    return is_line and min(x, y, width - x, height - y) <= _BORDER


def _by_shape(thing: Thing, layer: Layer, image: Image, afloat: bool = False) -> Candidate:
    if not judgement.is_small(thing):
        return Candidate(judgement.judge_line(thing), "track", thing, layer, "other")
    block = max(blocks_in(thing, layer, image.pixels), key=judgement.neatness)
    score, kind = judgement.judge_block(thing, block, afloat)
    if afloat and (hull := judgement.judge_hull(thing)) > score:
        return Candidate(hull, "boat", thing, layer, "other")
    is_one_slope = thing.fill >= 0.9 and thing.area >= 2.8 * block.area
    if score >= _OUTLINED and not is_one_slope:
        alone = layer_of(block, thing, image.shape)
        for exact in alone.things(image.pixels, alone.confidence, -1):
            return Candidate(score, kind, exact, alone, "other")
    return Candidate(score, kind, thing, layer, "other")


def _above(cells: Bytes, threshold: int, image: Image) -> Bytes:
    """The cells' values on the image's pixels, or 0 up to the threshold."""
    values = cv2.resize(cells, None, fx=2, fy=2)[: image.shape[0], : image.shape[1]]
    values = cv2.threshold(values, threshold, 0, cv2.THRESH_TOZERO)[1]
    return np.asarray(values if image.valid is None else values * image.valid, np.uint8)


def _once_each(candidates: list[Candidate], faint: Layer) -> list[Candidate]:
    """Each faint thing stands either as itself or as the earlier ones in it: whichever is best."""
    winners: dict[int, Layer] = {}
    return [
        each
        for each in sorted(candidates, key=lambda each: -each.score)
        if not (group := faint.group_at(*each.thing.centre))
        or winners.setdefault(group, each.layer) is each.layer
    ]


def unfamiliar(image: Image, mapped: ClassMap, strangeness: Floats) -> list[Candidate]:
    """Ground that the model cannot vouch for, whatever class the map gives it."""
    # One odd token is noise, so each counts as the middle of its neighbours.
    steady = (cv2.medianBlur(strangeness, 3) - _STRANGE) / (_ALIEN - _STRANGE)
    level = cv2.resize(np.clip(steady * 255, 0, 255).astype(np.uint8), image.shape[::-1])
    layer = Layer.of(level * (mapped.classes > 0))
    return [
        Candidate(judgement.judge_unfamiliar(thing), "unfamiliar", thing, layer, "unfamiliar")
        for thing in layer.things(image.pixels, mapped.classes, -1)
    ]


def best(candidates: Iterable[Candidate], image: Image) -> tuple[Finding, ...]:
    ranked = sorted(candidates, key=lambda each: -each.score)[:MOST_FINDINGS]
    return tuple(_finding(each, image) for each in ranked if each.score >= _LEAST_SCORE)


def _finding(candidate: Candidate, image: Image) -> Finding:
    thing = candidate.thing
    left, top, right, bottom = thing.box
    across, down = image.full_shape[1] / image.shape[1], image.full_shape[0] / image.shape[0]
    outline = candidate.layer.outline(thing) * (across, down)
    return Finding(
        outline=tuple(map(tuple, outline.tolist())),
        box=(left * across, top * down, right * across, bottom * down),
        centre=(thing.centre[0] * across, thing.centre[1] * down),
        area=thing.area * across * down,
        length=thing.length * across,
        width=thing.width * across,
        shape=judgement.shape_of(thing),
        kind=candidate.kind,
        class_name=candidate.class_name,
        confidence=thing.confidence,
        score=candidate.score,
    )
