"""Draw varied square views of the training pictures, and say what each output should be on them."""

from collections import Counter, deque
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

from dossel.arrays import Bytes, Doubles, Floats, Mask
from dossel.networks.sweep import NEUTRAL, OUTPUTS, THIN
from training import weather
from training.outlines import LABELS, Shape, paint
from training.pictures import MADE, Picture

_SHARES = {
    ("woods", True): 42, ("woods", False): 12, ("woods", None): 1,
    ("geoma", True): 6, ("geoma", False): 11, ("geoma", None): 0.5,
    ("planet", True): 7, ("planet", False): 7,
    ("wild", False): 7, ("wild", None): 0.7,
    ("scenes", None): 7, ("dubai", True): 1.5, ("berkeley", None): 1,
}  # fmt: skip
"""How often each source is drawn, by whether the picture shows something human-made."""
_OUTLINED = 2.5
_VOID = len(LABELS)
_NATURAL, _WATER, _UNSURE = (LABELS.index(label) for label in ("natural", "water", "unsure"))
_IS = np.array([[label == output for output in OUTPUTS] for label in (*LABELS, "")], np.float32)
_DOUBTED = {
    "town": MADE,
    "unsure": {*OUTPUTS} - {"strange"},
    "road": {"clearing"},
    "building": {"clearing"},
    "boat": {"water"},
}
_TELLS = np.array(
    [[output not in _DOUBTED.get(label, ()) for output in OUTPUTS] for label in (*LABELS, "")],
    np.float32,
)


class View(NamedTuple):
    picture: Picture
    pixels: Bytes
    labels: Bytes
    strange: Mask
    matrix: Doubles
    """From the view's pixels to the picture's."""
    intact: Mask
    """Where it still shows the picture's own ground."""

    def targets(self, cell: int) -> tuple[Floats, Floats]:
        """Whether each cell's middle is of each output, and whether that is known."""
        middles = np.s_[cell // 2 :: cell, cell // 2 :: cell]
        shares, known = self._tables()
        shares, known = shares.take(self.labels[middles], 0), known.take(self.labels[middles], 0)
        shares[..., -1] = self.strange[middles]
        return shares, known

    def thin_targets(self) -> tuple[Floats, Floats]:
        """As `targets`, but each thin output's exact share of cells of 2 pixels."""
        shares, known = (table[:, :THIN] for table in self._tables())
        halved = cv2.resize(shares.take(self.labels, 0), None, None, 0.5, 0.5, cv2.INTER_AREA)
        return halved, known.take(self.labels[::2, ::2], 0)

    def _tables(self) -> tuple[Floats, Floats]:
        complete = np.array([output in {*self.picture.known, "strange"} for output in OUTPUTS])
        known = np.where(complete, _TELLS, _IS)
        known[[*map(LABELS.index, ("cloud", "dark")), _VOID]] = 1
        return _IS, known


def plain(picture: Picture) -> View:
    everywhere = np.ones(picture.labels.shape, bool)
    strange = everywhere & (picture.source == "berkeley")
    return View(picture, picture.pixels, picture.labels, strange, np.eye(2, 3), everywhere)


class Views:
    def __init__(self, pictures: Sequence[Picture], side: int, seed: int) -> None:
        self._pictures, self._side, self._random = pictures, side, np.random.default_rng(seed)
        groups, totals = [(each.source, each.made) for each in pictures], Counter[object]()
        weights = [_OUTLINED if each.outlined else 1 for each in pictures]
        for group, weight in zip(groups, weights, strict=True):
            totals[group] += weight
        odds = np.array([_SHARES[g] * w / totals[g] for g, w in zip(groups, weights, strict=True)])
        self._odds = odds / odds.sum()
        self._mistakes = deque[tuple[Picture, Doubles]](maxlen=600)
        self._things = {
            kind: [(each, s) for each in pictures for s in each.shapes if s.label == kind]
            for kind in ("road", "building", "boat")
        }

    def revisit(self, view: View, x: float, y: float) -> None:
        """Come back, under other light, to this pixel of a view: the network raised it wrongly."""
        spot = view.matrix @ (x, y, 1)
        if (spot > 0).all() and (spot < view.picture.labels.shape[::-1]).all():
            self._mistakes.append((view.picture, spot))

    def draw(self) -> View:
        random, side = self._random, self._side
        picture = self._pictures[random.choice(len(self._odds), p=self._odds)]
        things = [shape for shape in picture.shapes if shape.label in self._things]
        centre = random.uniform(0.2, 0.8, 2) * picture.pixels.shape[1::-1]
        if things and random.random() < 0.5:
            kind = random.choice(sorted({shape.label for shape in things}))
            centre = _on(self._any([s for s in things if s.label == kind]), picture, random)
        if (luck := random.random()) < 0.05 and self._things["boat"]:  # there are few of them
            picture, boat = self._any(self._things["boat"])
            centre = _on(boat, picture, random)
        elif luck > 0.88 and len(self._mistakes) > 30:
            picture, centre = self._any(self._mistakes)
        zoom = np.exp(random.triangular(-0.75, 0, 1.1 if random.random() < 0.3 else 0.6))
        zoom = min(zoom, 1.5) if picture.source == "planet" else zoom
        zoom *= random.uniform(0.5, 1) if picture.source == "wild" else 1
        matrix = _matrix(centre, random.uniform(0.25, 0.75, 2) * side, zoom, random)
        border = cv2.BORDER_REFLECT if random.random() < 0.85 else cv2.BORDER_CONSTANT
        pixels = _warp(picture.pixels, matrix, side, cv2.INTER_LINEAR, cv2.BORDER_REFLECT)
        labels = _warp(picture.labels, matrix, side, cv2.INTER_NEAREST, border)
        void, before = labels == _VOID, labels.copy()
        strange = np.full(labels.shape, picture.source == "berkeley")
        if picture.made is False and picture.source != "planet":
            for _ in range(random.choice(4, p=[0.72, 0.16, 0.07, 0.05])):
                self._paste(pixels, labels, self._any(["road", "building"]))
        if picture.source in ("woods", "geoma") and random.random() < 0.4:
            for _ in range(random.integers(1, 5)):
                self._paste(pixels, labels, "boat")
        if random.random() < 0.1:
            pixels = weather.shaded(pixels, random)
        if (luck := random.random()) < 0.06:
            pixels, strange[:] = weather.false_colour(pixels, random), True
        elif luck < 0.075:
            strange = weather.billows(random, side) > 1.2
            pixels[strange] = weather.false_colour(pixels[::-1].copy(), random)[strange]
            labels[strange] = _UNSURE
        pixels = weather.relit(pixels, random)
        if random.random() < 0.07 and not strange.any():
            pixels = weather.veiled(pixels, labels, random)
        pixels = weather.refocused(pixels, random)
        if random.random() < 0.03:  # the line that a scanner or an editor leaves along a side
            edge = np.s_[: random.integers(1, 6)]
            turns = random.integers(4)
            np.rot90(pixels, turns)[edge] = self._any([0, 200, 255])
            np.rot90(labels, turns)[edge] = _VOID
        pixels[void], labels[void], strange[void] = NEUTRAL, _VOID, False
        return View(picture, pixels, labels, strange, matrix, (labels == before) & ~void)

    def _any[T](self, some: Sequence[T]) -> T:
        return some[self._random.integers(len(some))]

    def _paste(self, pixels: Bytes, labels: Bytes, kind: str) -> None:
        """A real boat onto water, or a real road or roof onto land."""
        random, side = self._random, self._side
        x, y = random.integers(side, size=2)
        ground = _WATER if kind == "boat" else _NATURAL
        if labels[y, x] != ground or not self._things[kind]:
            return
        source, shape = self._any(self._things[kind])
        zoom = np.exp(random.uniform(-0.7, 0.5))
        matrix = _matrix(_on(shape, source, random), np.array([x, y]), zoom, random)
        own = (paint([shape], source.labels.shape) > 0) & (source.labels == LABELS.index(kind))
        cover = _warp(
            own.astype(np.float32), matrix, side, cv2.INTER_LINEAR, cv2.BORDER_CONSTANT, 0
        )
        cover *= labels == ground
        if cover.sum() < (150 if kind == "road" else 12):
            return
        labels[cover > 0.5] = LABELS.index(kind)
        cover = cv2.GaussianBlur(cv2.dilate(cover, np.ones((2, 2))), (0, 0), 0.8)
        cover *= random.uniform(0.55, 1) if kind == "road" else 1  # tracks are often faint
        thing = _warp(source.pixels, matrix, side, cv2.INTER_LINEAR, cv2.BORDER_REFLECT)
        pixels[:] = cv2.blendLinear(weather.relit(thing, random), pixels, cover, 1 - cover)


def _on(shape: Shape, picture: Picture, random: Generator) -> Doubles:
    return shape.points[random.integers(len(shape.points))] * max(picture.labels.shape) / 1000


def _matrix(centre: Doubles, at: Doubles, zoom: float, random: Generator) -> Doubles:
    """Puts the picture's `centre` `at` this pixel of the view, turned and perhaps mirrored."""
    angle = np.pi / 2 * (random.integers(4) + (random.random() < 0.6) * random.random())
    turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    turn *= np.array([random.choice([1, -1]), 1]) / zoom
    return np.column_stack([turn, np.rint(centre - turn @ at)])


def _warp(
    array: np.ndarray, matrix: Doubles, side: int, flags: int, border: int, outside: int = _VOID
) -> np.ndarray:
    flags |= cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(array, matrix, (side, side), None, flags, border, outside)
