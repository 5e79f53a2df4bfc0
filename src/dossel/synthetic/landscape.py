"""A stretch of forest to put rivers, roads and huts in. Points are (x, y), lengths are pixels."""

import cv2
import numpy as np
from numpy.typing import ArrayLike

from dossel.arrays import Bytes, Doubles, Floats
from dossel.synthetic.canopy import grow, light, noise

Point = tuple[float, float]
Colour = tuple[int, int, int]
_Window = tuple[slice, slice]

UNLABELLED, VEGETATION, WATER, OTHER = range(4)
ROOFS: tuple[Colour, ...] = ((214, 218, 224), (186, 104, 80), (170, 178, 192), (222, 214, 204))
_UNDERGROWTH, _GRASS, _MUD = (62, 80, 62), (108, 130, 80), (146, 126, 104)
_DIRT, _SOIL, _SAND = (222, 210, 190), (176, 150, 122), (200, 194, 172)


class Landscape:
    """Things are laid on the ground in the order given; the forest then fills what is left."""

    def __init__(self, shape: tuple[int, int], seed: int) -> None:
        self.rng = np.random.default_rng(seed)
        dapple = 1 + 0.2 * noise(np.random.default_rng([seed, 1]), shape, 2.5)
        self._ground = (dapple[..., None] * _UNDERGROWTH).clip(0, 255).astype(np.uint8)
        self._labels = np.full(shape, VEGETATION, np.uint8)
        self._cleared = np.zeros(shape, bool)
        self._height = np.zeros(shape, np.float32)
        self._sunshine = np.ones(shape, np.float32)

    def river(self, course: ArrayLike, width: float) -> None:
        line = _curve(course)
        widths = width * (1 + 0.12 * np.sin(np.linspace(0, 9, len(line))))
        self._lay(_ribbon(line, widths), _MUD, WATER, ragged=3, mottle=0.012, grain=0.003)

    def sandbank(self, course: ArrayLike, width: float) -> None:
        """Sand is neither forest nor anything that people made, so it has no label."""
        line = _curve(course)
        lens = width * np.sin(np.linspace(0, np.pi, len(line)))
        self._lay(_ribbon(line, lens * 1.25), (166, 142, 124), UNLABELLED, ragged=3, grain=0.01)
        self._lay(_ribbon(line, lens), _SAND, UNLABELLED, ragged=3, mottle=0.03, grain=0.015)

    def glint(self, centre: Point, radius: float) -> None:
        window, glow = self._cover(self._blob(centre, radius), soft=radius / 2)
        ripples = noise(self.rng, (glow.shape[0] * 2, glow.shape[1]), 2.5)[::2]
        sparkle = (glow * (0.55 + 0.45 * glow * ripples)).clip(0, 1)
        self._tint(window, sparkle * (self._labels[window] == WATER), (236, 234, 238))

    def cloud_shadow(self, centre: Point, radius: float) -> None:
        window, shade = self._cover(self._blob(centre, radius), soft=radius / 6)
        self._sunshine[window] *= 1 - 0.8 * shade

    def road(self, course: ArrayLike, width: float) -> None:
        line = _curve(course)
        verge = _ribbon(line, width * 2.2 + 5)
        self._lay(verge, _GRASS, VEGETATION, ragged=1.5, grain=0.08, spare=OTHER)
        self._lay(_ribbon(line, width), _DIRT, OTHER, ragged=width / 10)

    def meadow(self, centre: Point, radius: float) -> None:
        blob = self._blob(centre, radius)
        self._lay(blob, _GRASS, VEGETATION, ragged=3, mottle=0.08, grain=0.09, spare=WATER)
        self._leave_bushes(centre + self.rng.normal(0, radius / 2, (int(radius / 4), 2)))

    def clearing(self, centre: Point, size: Point, angle: float) -> None:
        """A felled plot: bare soil with trunks lying on it, inside a rim of regrowth."""
        rim = _rectangle(centre, (size[0] + 22, size[1] + 22), angle)
        self._lay(rim, _GRASS, VEGETATION, ragged=3, mottle=0.05, grain=0.03)
        self._lay(_rectangle(centre, size, angle), _SOIL, OTHER, ragged=3, mottle=0.05, grain=0.03)
        for _ in range(int(size[0] * size[1] / 350)):
            x, y = centre + (self.rng.uniform(-0.42, 0.42, 2) * size) @ _turn(angle)
            trunk = _rectangle((x, y), (self.rng.uniform(6, 22), 0.3), self.rng.uniform(0, 180))
            window, cover = self._cover(trunk)
            self._tint(window, cover * 0.6, (200, 188, 176) if x % 3 > 1 else (78, 66, 62))

    def hut(self, centre: Point, size: Point, angle: float, roof: Colour = ROOFS[0]) -> None:
        """A pitched roof: the half that faces away from the sun is darker."""
        self._lay(_rectangle(centre, size, angle), roof, OTHER, grain=0.02, height=7)
        x, y = centre + np.array([0, size[1] / 4]) @ _turn(angle)
        window, cover = self._cover(_rectangle((x, y), (size[0], size[1] / 2), angle))
        self._tint(window, cover * 0.22, (40, 44, 64))

    def boat(self, centre: Point, length: float, angle: float) -> None:
        def place(points: ArrayLike) -> Doubles:
            return np.asarray(centre + length * np.asarray(points) @ _turn(angle), float)

        for side in (-1, 1):
            wake = place([(0.2, side * 0.1), (-2.4, side * 0.5), (-0.5, side * 0.1)])
            window, cover = self._cover(wake, soft=1)
            self._tint(window, cover * 0.2, (225, 215, 210))
        hull = [(-0.5, -0.12), (0.2, -0.14), (0.5, 0), (0.2, 0.14), (-0.5, 0.12)]
        self._lay(place(hull), (70, 84, 112), OTHER, height=3)
        cabin = [(-0.38, -0.09), (0.15, -0.09), (0.15, 0.09), (-0.38, 0.09)]
        self._lay(place(cabin), (232, 232, 230), OTHER, height=5)

    def render(self) -> tuple[Bytes, Bytes]:
        """The lit landscape, and its labels: 1 vegetation, 2 water, 3 other."""
        wooded, crowns, leaves = grow(self.rng, self._cleared)
        colours = self._ground.copy()
        cv2.copyTo(leaves, wooded.view(np.uint8), colours)
        height = np.where(wooded, crowns, self._height)
        sunshine = self._sunshine * (1 + 0.07 * noise(self.rng, height.shape, 130))
        labels = np.where(wooded, np.uint8(VEGETATION), self._labels)
        return light(np.asarray(colours, np.uint8), height, sunshine, wooded), labels

    def _lay(
        self,
        outline: Doubles,
        colour: Colour,
        label: int,
        *,
        ragged: float = 0,
        mottle: float = 0.04,
        grain: float = 0.03,
        height: float = 0,
        spare: int = -1,
    ) -> None:
        """Clear the trees inside `outline` and cover its ground, but for the `spare` label."""
        window, cover = self._cover(outline, soft=ragged)
        shape = cover.shape
        if ragged:
            fray = cover * (1 - cover) * noise(self.rng, shape, 2 + 1.5 * ragged)
            cover = (3 * (cover + fray) - 1).clip(0, 1)
        cover *= self._labels[window] != spare
        shade = 1 + mottle * noise(self.rng, shape, 24) + grain * noise(self.rng, shape, 2)
        # Drier patches are redder.
        dryness = mottle * noise(self.rng, shape, 13)[..., None] * (0.7, 0.3, 0.3)
        self._tint(window, cover, (shade[..., None] + dryness) * colour)
        inside = cover > 0.5
        self._labels[window][inside] = label
        self._height[window][inside] = height
        self._cleared[window] |= inside

    def _leave_bushes(self, spots: Doubles) -> None:
        """Let crowns take root again on specks of grass: with so little room they stay small."""
        for x, y in spots.clip(0).astype(int):
            speck = np.s_[y : y + 6, x : x + 6]
            self._cleared[speck] &= self._labels[speck] != VEGETATION

    def _tint(self, window: _Window, cover: Floats, colour: ArrayLike) -> None:
        ground = self._ground[window]
        ground[:] = (ground + cover[..., None] * (np.asarray(colour) - ground)).clip(0, 255)

    def _cover(self, outline: Doubles, soft: float = 0) -> tuple[_Window, Floats]:
        """The window around `outline`, and how much of each of its pixels lies inside."""
        limit, margin = np.array(self._labels.shape[::-1]), 3 * soft + 2
        left, top = corner = (outline.min(axis=0) - margin).clip(0, limit - 1).astype(int)
        right, bottom = (outline.max(axis=0) + margin).clip(corner + 1, limit).astype(int)
        filled = np.zeros((bottom - top, right - left), np.uint8)
        cv2.fillPoly(filled, [((outline - corner) * 16).astype(np.int32)], (255,), cv2.LINE_AA, 4)
        side = 2 * round(soft) + 1
        cover = cv2.blur(cv2.blur(filled, (side, side)), (side, side))
        return (slice(top, bottom), slice(left, right)), np.divide(cover, 255, dtype=np.float32)

    def _blob(self, centre: Point, radius: float) -> Doubles:
        angles = np.linspace(0, 2 * np.pi, 48, endpoint=False)
        waves = np.arange(2, 7)
        wobble = np.sin(angles[:, None] * waves + self.rng.uniform(0, 7, 5)) @ (0.3 / waves)
        ring = np.c_[np.cos(angles), np.sin(angles)]
        return np.asarray(centre + radius * (1 + wobble[:, None]) * ring, float)


def _turn(degrees: float) -> Doubles:
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    return np.array([[cos, sin], [-sin, cos]])


def _rectangle(centre: Point, size: Point, angle: float) -> Doubles:
    corners = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)]) * size / 2
    return np.asarray(centre + corners @ _turn(angle), float)


def _curve(course: ArrayLike) -> Doubles:
    """Round a polyline by cutting its corners (Chaikin), keeping its ends."""
    line = np.asarray(course, float)
    for _ in range(4):
        cuts = np.stack([3 * line[:-1] + line[1:], line[:-1] + 3 * line[1:]], axis=1) / 4
        line = np.vstack([line[:1], cuts.reshape(-1, 2), line[-1:]])
    return line


def _ribbon(line: Doubles, width: ArrayLike) -> Doubles:
    ahead = np.gradient(line, axis=0)
    side = ahead[:, ::-1] * (1, -1) * (np.asarray(width) / 2 / np.hypot(*ahead.T))[:, None]
    return np.vstack([line + side, (line - side)[::-1]])
