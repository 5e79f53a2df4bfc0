"""Draw into training frames what labels seldom hold enough of.

A flight's labels have a few roads and one colour of river. These drawings add small roofs, faint
tracks, boats and strange ground as "other", and the things that only look like them (flowering
crowns, glint, other waters) as what they are.
"""

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from dossel.arrays import Bytes, Doubles, Floats
from dossel.classes import BUILT_IN
from dossel.imagery.image import Image
from dossel.labels.example import Example
from dossel.synthetic.canopy import noise
from dossel.teaching.augmentation import as_bytes

_VEGETATION, _WATER, _OTHER = 1, 2, 3
_ROOFS = [
    *[(245, 245, 245), (215, 218, 225), (180, 184, 190), (150, 152, 158), (105, 108, 118)],  # metal
    *[(200, 105, 75), (160, 75, 60), (225, 150, 120), (175, 50, 45)],  # tile and rust
    *[(55, 105, 195), (110, 160, 215), (190, 165, 125)],  # tarpaulin and thatch
]
_SOILS = [(240, 232, 220), (220, 195, 160), (200, 165, 125), (185, 125, 90), (190, 180, 165)]
_PAVINGS = [(110, 110, 115), (150, 148, 145), (190, 188, 182)]
_BLACK_WATERS = [(18, 22, 32), (30, 38, 85), (60, 52, 50), (75, 90, 110), (55, 50, 75)]
_WATERS = [
    *_BLACK_WATERS,
    *[(105, 110, 175), (175, 145, 140), (225, 180, 145), (150, 120, 85), (150, 160, 175)],
]
_GRASSES = [(150, 155, 90), (85, 90, 35), (165, 160, 120), (90, 125, 65), (130, 140, 110)]
_BLOOMS = [(215, 200, 80), (200, 140, 180), (195, 200, 190), (170, 120, 90), (165, 150, 190)]
_SHADOW = np.array([25, 30, 35], np.float32)
_SQUARE = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)]) / 2
_FINE = 4
"""Shapes are drawn this many times too large and shrunk, for edges like a lens's."""


def can_plant(classes: tuple[str, ...], image: Image) -> bool:
    """Under other classes a roof has another name, and in other bands another colour."""
    return classes == BUILT_IN and image.pixels.shape[2] == 3


def planted(example: Example, random: Generator) -> Example:
    """A copy of the example with things drawn in and labelled."""
    scene = _Scene(example, random)
    # By the labelled area, not the image's: drawings must not outnumber a few painted strokes.
    room = np.count_nonzero(example.labels) / (640 * 480)
    if len(scene.places[_WATER]):
        scene.recolour_water()
    elif random.random() < 0.2 * room:
        scene.river()
    if len(scene.places[_WATER]):
        scene.ripple()
        scene.glint()
        for _ in range(random.poisson(min(len(scene.places[_WATER]) / 5000, 6))):
            scene.boat()
    for draw, per_frame in (
        (scene.grass, 0.5),
        (scene.creek, 0.25),
        (scene.bloom, 4),
        (scene.ground, 0.35),
        (scene.road, 0.3),
        (scene.track, 3),
        (scene.village, 0.15),
        (scene.roof, 8),
    ):
        for _ in range(random.poisson(per_frame * room)):
            draw()
    return Example(Image(as_bytes(scene.light), example.image.valid), scene.labels)


class _Scene:
    def __init__(self, example: Example, random: Generator) -> None:
        self.light = example.image.pixels.astype(np.float32)
        self.labels = example.labels.copy()
        self.random = random
        self.places = self._places()

    def _places(self) -> dict[int, NDArray[np.intp]]:
        return {c: np.flatnonzero(self.labels == c) for c in (_VEGETATION, _WATER)}

    def river(self) -> None:
        """Labelled up to its banks, which people's labels never are."""
        outline = self._strip(self.random.uniform(70, 220), 0.05, ragged=0.04, least_steps=59)
        place = self._placed(outline * (1.6, 1), _VEGETATION)
        self._fill(place, self._colour(_WATERS, 10), _WATER, grain=0.006, spare=_OTHER)
        self.places = self._places()

    def recolour_water(self) -> None:
        if self.random.random() < 0.6:
            water = self.labels == _WATER
            # Labels stop short of the bank; the new colour should not.
            near = cv2.dilate(water.astype(np.uint8), np.ones((9, 9))) & (
                water | (self.labels == 0)
            )
            cover = cv2.blur(near.astype(np.float32), (3, 3))[..., None]
            old = np.median(self.light[water][::7], axis=0)
            self.light += cover * (self._colour(_WATERS, 10) - old)

    def ripple(self) -> None:
        if self.random.random() < 0.4:
            height, width = self.labels.shape
            waves = noise(self.random, (height, width // 3 + 1), self.random.uniform(1.2, 3))
            waves = np.asarray(cv2.resize(waves, (width, height)), np.float32)
            swell = np.clip(1 + noise(self.random, (height, width), 300), 0, 2)
            sheen = (
                swell * (self.random.uniform(0.03, 0.2) * waves + 0.15) * (self.labels == _WATER)
            )
            self.light += sheen[..., None] * (255 - self.light) * swell[..., None] / 2

    def grass(self) -> None:
        """Flatten a stretch of vegetation to savanna or pasture, which is smooth as water is."""
        outline = self._placed(self._blob(self.random.uniform(60, 260)), _VEGETATION)
        window, cover = self._cover(outline, blur=1.5)
        if cover.size:
            cover = cover * (self.labels[window] == _VEGETATION) * self.random.uniform(0.65, 0.92)
            patches = np.dstack([noise(self.random, cover.shape, size) for size in (8, 30, 70)])
            tint = 1 + 0.05 * (patches * 0.5 + patches.sum(2, keepdims=True))
            light = self.light[window]
            light += cover[..., None] * (self._colour(_GRASSES, 12) * tint - light)

    def creek(self) -> None:
        outline = self._strip(
            self.random.uniform(6, 40), self.random.uniform(0.15, 0.4), ragged=0.3
        )
        self._fill(
            self._placed(outline, _VEGETATION), self._colour(_BLACK_WATERS, 8), _WATER, spare=_OTHER
        )

    def village(self) -> None:
        lots = np.argwhere(self.random.random(self.random.integers(3, 9, 2)) < 0.7)
        spacing = self.random.uniform(14, 36)
        grid = self._placed(np.vstack([[(0, 0), (1, 0), (0, 1)], lots]) * spacing, _VEGETATION)
        axes = (grid[1:3] - grid[0]) / spacing
        for centre in grid[3:]:
            self._building(centre + _SQUARE * self.random.uniform(0.5, 1, 2) * spacing @ axes)

    def glint(self) -> None:
        if self.random.random() < 0.5:
            shape = self.labels.shape
            patch = noise(self.random, shape, self.random.uniform(60, 250)) * 1.6 - 1.2
            sparkle = noise(self.random, shape, self.random.uniform(1.5, 5))
            cover = np.clip(patch + sparkle * self.random.uniform(0.2, 1), 0, 1)
            self.light += (cover * (self.labels == _WATER))[..., None] * (255 - self.light)

    def roof(self) -> None:
        width = np.exp(self.random.uniform(np.log(5), np.log(22)))
        if self.random.random() < 0.03:
            width *= 5
        corners = _SQUARE * (width * self.random.uniform(1, 1.8), width)
        self._building(self._placed(corners, _WATER if self.random.random() < 0.1 else _VEGETATION))

    def _building(self, place: Doubles) -> None:
        colour = self._colour(_ROOFS, 12)
        if self.random.random() < 0.35:
            self._fill(place + self.random.uniform(-2, 2, 2), _SHADOW, 0, 0.6)
        self._fill(place, colour, _OTHER)
        if self.random.random() < 0.35:
            ridge = (place[:2] + place[:1:-1]) / 2
            slope = np.concatenate([place[:2], ridge[::-1]])
            self._fill(slope, colour * np.float32(self.random.uniform(0.7, 0.95)), _OTHER)

    def boat(self) -> None:
        beam = self.random.uniform(2.5, 7)
        bow = self.random.uniform(0.4, 1)
        hull = np.array([(-1, -1), (bow, -1), (1, 0), (bow, 1), (-1, 1)]) * beam / 2
        place = self._placed(hull * (self.random.uniform(2.2, 5), 1), _WATER)
        colour = self._colour([*_ROOFS, (70, 55, 45), (240, 240, 235)], 12)
        column, row = np.clip(place.mean(0).astype(int), 0, np.array(self.labels.shape[::-1]) - 1)
        if np.abs(colour - self.light[row, column]).max() > 50:
            if self.random.random() < 0.4:
                self._wake(place)
            self._fill(place, colour, _OTHER)

    def _wake(self, hull: Doubles) -> None:
        """Foam and two waves that fade astern. They stay water, so the hull keeps its shape."""
        astern = (hull[0] + hull[-1] - 2 * hull[2]) * self.random.uniform(0.8, 2)
        for spread in (-0.25, 0, 0.25):
            end = hull.mean(0) + astern + spread * astern[::-1] * (1, -1)
            window, cover = self._cover(np.array([hull[0], hull[-1], end]), blur=1)
            cover = cover * (self.labels[window] == _WATER) * self.random.uniform(0.1, 0.6)
            self.light[window] += cover[..., None] * (255 - self.light[window])

    def track(self) -> None:
        width = np.exp(self.random.uniform(np.log(1.6), np.log(8)))
        outline = self._strip(width, self.random.uniform(0, 0.2), ragged=0.06)
        place = self._placed(outline, _VEGETATION)
        # On even grass a far fainter track can be seen than among crowns.
        window, cover = self._cover(place, blur=3)
        beneath = self.light[window][cover > 0.05, 1]
        faintest = np.clip(beneath.std() / 65, 0.2, 0.6) if beneath.size else 1
        self._fill(
            place,
            self._colour(_SOILS, 9),
            _OTHER,
            opacity=faintest * self.random.uniform(1, 2.3) + 0.2 * (width >= 5),
            grain=self.random.uniform(0, 0.07),
            gaps=self.random.random() < 0.4,
            spare=_WATER,
        )

    def road(self) -> None:
        """A wide road, as a low drone sees one. Only its even edges tell it from a river."""
        outline = self._strip(self.random.uniform(9, 45), self.random.uniform(0, 0.06), ragged=0)
        colour = self._colour([*_SOILS, *_PAVINGS], 6)
        grain = self.random.uniform(0.01, 0.06)
        self._fill(self._placed(outline, _VEGETATION), colour, _OTHER, 1, grain, spare=_WATER)

    def ground(self) -> None:
        """Bare soil, or ground of a colour that no forest has, which must not pass as forest."""
        strange = self.random.random() < 0.3
        colour = self._colour(_SOILS, 12)
        if strange:
            colour = self.random.uniform((120, 0, 0), (255, 110, 255)).astype(np.float32)
        outline = self._placed(self._blob(self.random.uniform(12, 110)), _VEGETATION)
        grain = self.random.uniform(0 if strange else 0.03, 0.14)
        self._fill(outline, colour, _OTHER, self.random.uniform(0.8, 1), grain, spare=_WATER)

    def bloom(self) -> None:
        outline = self._placed(self._blob(self.random.uniform(4, 14)), _VEGETATION)
        window, cover = self._cover(outline, blur=1.2)
        light = self.light[window]
        if cover.size:
            # The crown keeps its own light and shade, and only changes colour.
            shading = np.maximum(light.mean(2, keepdims=True), 0)
            shading = (shading / (shading.mean() + 1)) ** 0.7
            cover = cover * (self.labels[window] == _VEGETATION) * self.random.uniform(0.5, 0.9)
            light += cover[..., None] * (self._colour(_BLOOMS, 12) * shading - light)

    def _colour(self, choices: list[tuple[int, int, int]], spread: float) -> Floats:
        colour = self.random.choice(choices) * self.random.uniform(0.85, 1.1)
        return np.asarray(np.clip(colour + self.random.normal(0, spread / 2, 3), 0, 255), "f4")

    def _blob(self, radius: float) -> Doubles:
        angles = np.linspace(0, 2 * np.pi, self.random.integers(6, 16), endpoint=False)
        radii = radius * self.random.uniform(0.65, 1.2, len(angles))
        return np.stack([radii * np.cos(angles), radii * np.sin(angles)], 1)

    def _strip(self, width: float, winding: float, ragged: float, least_steps: int = 8) -> Doubles:
        steps = self.random.integers(least_steps, 60)
        heading = np.cumsum(self.random.normal(0, winding, steps))
        line = np.cumsum(10 * np.stack([np.cos(heading), np.sin(heading)], 1), 0)
        side = np.stack([-np.sin(heading), np.cos(heading)], 1) * width / 2
        left, right = side * self.random.normal(1, ragged, (2, steps, 1))
        return np.asarray(np.concatenate([line + left, (line - right)[::-1]]) - line[steps // 2])

    def _placed(self, outline: Doubles, on: int) -> Doubles:
        """The outline turned and moved to a pixel of class `on`, or off the image if none is."""
        if not len(self.places[on]):
            return outline - 1e4
        row, column = np.unravel_index(self.random.choice(self.places[on]), self.labels.shape)
        angle = self.random.uniform(0, 2 * np.pi) * (self.random.random() < 0.85)
        turn = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
        return np.asarray(outline @ turn + (column, row) + self.random.random(2))

    def _cover(self, outline: Doubles, blur: float) -> tuple[tuple[slice, slice], Floats]:
        """The window around an outline, and the share of each pixel in it that the shape covers."""
        size = self.labels.shape[::-1]
        low = np.clip(outline.min(0) - 4, 0, size).astype(int)
        high = np.clip(outline.max(0) + 5, 0, size).astype(int)
        window = slice(low[1], high[1]), slice(low[0], high[0])
        if (high == low).any():
            return window, np.zeros((high - low)[::-1], np.float32)
        fine: Bytes = np.zeros((high - low)[::-1] * _FINE, np.uint8)
        cv2.fillPoly(fine, [np.rint((outline - low) * _FINE).astype(np.int32)], (255,))
        cover = cv2.resize(fine, (high - low).tolist(), interpolation=cv2.INTER_AREA)
        return window, np.asarray(cv2.GaussianBlur(cover / np.float32(255), (0, 0), blur), "f4")

    def _fill(
        self,
        outline: Doubles,
        colour: Floats,
        label: int,
        opacity: float = 1,
        grain: float = 0.02,
        gaps: bool = False,
        spare: int = -1,
    ) -> None:
        window, cover = self._cover(outline, blur=self.random.uniform(0.2, 0.7))
        if not cover.size:
            return
        light, labels = self.light[window], self.labels[window]
        cover = cover * (labels != spare)
        if gaps:  # crowns hang over it
            cover *= np.clip(2 * noise(self.random, cover.shape, 12) + 2, 0, 1)
        texture = 1 + grain * (
            noise(self.random, cover.shape, 2) + noise(self.random, cover.shape, 9)
        )
        light += cover[..., None] * min(opacity, 1) * (colour * texture[..., None] - light)
        rim = cv2.dilate((cover > 0.15).astype(np.uint8), np.ones((3, 3))) > 0
        labels[rim & (labels != _OTHER)] = 0
        if label:
            labels[cover > 0.6] = label
