"""Plot a flight's track and its findings as SVG, with no map tiles and no words to translate."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from html import escape
from itertools import pairwise
from statistics import median

from dossel.geo.coordinates import LatLon, distance_m, moved, offset_m
from dossel.geo.ground import Ground

_WIDTH, _TALLEST, _LOWEST, _MARGIN = 720, 480, 240, 44
_LEAST_SPAN_M = 100.0
_MOST_FOOTPRINTS = 400
_MARKER = 11
_COLOURS = {True: ("#a8430b", "#fff"), None: ("#ffc53d", "#17241d"), False: ("#dcdfd5", "#56655c")}

Point = tuple[float, float]


@dataclass(frozen=True)
class Mark:
    """A sighting on the plot. It links to `#sighting-<number>`."""

    number: int
    position: LatLon
    confirmed: bool | None = None
    title: str = ""


@dataclass(frozen=True)
class _Sheet:
    """North is up, and a metre is as long either way."""

    centre: LatLon
    scale: float
    """Units of the plot per metre."""
    height: int

    @classmethod
    def around(cls, positions: Sequence[LatLon]) -> _Sheet:
        # Measured from one of them, so that a flight across the date line stays in one piece.
        norths = [latitude for latitude, _ in positions]
        easts = [math.remainder(longitude - positions[0][1], 360) for _, longitude in positions]
        wide, tall = offset_m((min(norths), min(easts) / 2), (max(norths), max(easts) / 2))
        wide, tall = max(2 * wide, _LEAST_SPAN_M), max(tall, _LEAST_SPAN_M)
        scale = min((_WIDTH - 2 * _MARGIN) / wide, (_TALLEST - 2 * _MARGIN) / tall)
        centre = (min(norths) + max(norths)) / 2, positions[0][1] + (min(easts) + max(easts)) / 2
        return cls(centre, scale, max(_LOWEST, round(tall * scale) + 2 * _MARGIN))

    def at(self, position: LatLon) -> Point:
        east = offset_m(self.centre, (self.centre[0], position[1]))[0]
        north = offset_m(self.centre, position)[1]
        return _WIDTH / 2 + east * self.scale, self.height / 2 - north * self.scale


def track_svg(grounds: Iterable[Ground | None], marks: Sequence[Mark] = ()) -> str:
    """The frames in the order taken, and the marks best first. Empty if nothing has a position."""
    placed = [ground for ground in grounds if ground and ground.position]
    track = [ground.camera.position for ground in placed if ground.camera.position]
    drawn = placed if len(placed) <= _MOST_FOOTPRINTS else [g for g in placed if g.transform]
    footprints = [corners for ground in drawn if (corners := ground.footprint)]
    everything = [*track, *(m.position for m in marks), *(c for f in footprints for c in f)]
    if not everything:
        return ""
    sheet = _Sheet.around(everything)
    covered = "".join(_path(map(sheet.at, corners)) + "Z" for corners in footprints)
    flown = "".join(_path(map(sheet.at, leg)) + "h0" for leg in _legs(track))
    start = sheet.at(track[0]) if track else None
    return "".join(
        (
            f'<svg xmlns="http://www.w3.org/2000/svg" class="track" viewBox="0 0 {_WIDTH} '
            f'{sheet.height}" font-family="sans-serif" font-size="11" fill="#56655c">',
            f'<rect width="{_WIDTH}" height="{sheet.height}" rx="8" fill="#f5f8f2"/>',
            f'<path d="{covered}" fill="#d3e6d0"/>',
            *_graticule(sheet),
            f'<path class="flown" d="{flown}" fill="none" stroke="#1d6b45" stroke-width="2" '
            'stroke-linejoin="round" stroke-linecap="round"/>',
            _dot(start, 4, 'fill="#fff" stroke="#1d6b45" stroke-width="2"') if start else "",
            _scale_and_north(sheet),
            *reversed(list(_markers(sheet, marks))),
            "</svg>",
        )
    )


def _legs(track: Sequence[LatLon]) -> Iterator[Sequence[LatLon]]:
    """Break the track where it jumps, as it does between two flights."""
    steps = [distance_m(*pair) for pair in pairwise(track)]
    jump = max(500.0, 20 * median(steps or [0]))
    cuts = [at for at, step in enumerate(steps, start=1) if step > jump]
    return (track[start:end] for start, end in pairwise([0, *cuts, len(track)]) if end > start)


def _path(points: Iterable[Point]) -> str:
    """Leaves out points too near the last to show, so a long flight stays a small file."""
    kept: list[Point] = []
    for point in points:
        if not kept or math.dist(point, kept[-1]) >= 1.5:
            kept.append(point)
    return "M" + "L".join(f"{x:.1f} {y:.1f}" for x, y in kept)


def _dot(at: Point, radius: float, style: str) -> str:
    return f'<circle cx="{at[0]:.1f}" cy="{at[1]:.1f}" r="{radius}" {style}/>'


def _round_below(value: float) -> float:
    """The nearest 1, 2 or 5 times a power of ten."""
    power = 10.0 ** math.floor(math.log10(value))
    return power * max(digit for digit in (1, 2, 5) if digit == 1 or digit * power <= value)


def _graticule(sheet: _Sheet) -> Iterator[str]:
    latitude, longitude = sheet.centre
    step = _round_below(moved(sheet.centre, 0, 220 / sheet.scale)[0] - latitude)
    digits = max(0, -math.floor(math.log10(step)))
    for count in range(-12, 13):
        north, east = ((round(middle / step) + count) * step for middle in sheet.centre)
        x, y = sheet.at((latitude, east))[0], sheet.at((north, longitude))[1]
        if 0 < x < _WIDTH - 90 and abs(east - longitude) < 180:
            label = f"{math.remainder(east, 360):.{digits}f}°"
            yield f'<path d="M{x:.1f} 0V{sheet.height}" stroke="#17241d" opacity=".1"/>'
            yield f'<text x="{x + 4:.1f}" y="14">{label}</text>'
        if 30 < y < sheet.height - 36 and abs(north) <= 90:
            yield f'<path d="M0 {y:.1f}H{_WIDTH}" stroke="#17241d" opacity=".1"/>'
            yield f'<text x="5" y="{y - 4:.1f}">{north:.{digits}f}°</text>'


def _scale_and_north(sheet: _Sheet) -> str:
    metres = _round_below(130 / sheet.scale)
    label = f"{metres / 1000:g} km" if metres >= 1000 else f"{metres:g} m"
    length, base = metres * sheet.scale, sheet.height - 12
    return (
        f'<path d="M12 {base - 6}v6h{length:.1f}v-6" fill="none" stroke="#17241d"/>'
        f'<text x="{length + 18:.1f}" y="{base}" fill="#17241d">{label}</text>'
        f'<path d="M{_WIDTH - 18} 22l6 18-6-4-6 4z" fill="#17241d"/>'
        f'<text x="{_WIDTH - 18}" y="17" text-anchor="middle" fill="#17241d">N</text>'
    )


def _markers(sheet: _Sheet, marks: Sequence[Mark]) -> Iterator[str]:
    """A numbered disc for each mark, moved aside on a stalk where a better one has its place."""
    taken: list[Point] = []
    for mark in marks:
        x, y = spot = sheet.at(mark.position)
        ring = [(x + 26 * math.sin(turn), y - 26 * math.cos(turn)) for turn in range(6)]
        near = [other for other in taken if math.dist(spot, other) < 26 + 2 * _MARKER]
        free = (at for at in (spot, *ring) if all(math.dist(at, o) > 2 * _MARKER for o in near))
        fill, ink = _COLOURS[mark.confirmed]
        shape = _dot(spot, 3, f'fill="{fill}" stroke="#17241d"')
        if disc := next(free, None):
            taken.append(disc)
            shape += (
                f'<path d="{_path((spot, disc))}" stroke="#17241d"/>'
                + _dot(disc, _MARKER, f'fill="{fill}" stroke="#17241d"')
                + f'<text x="{disc[0]:.1f}" y="{disc[1] + 4:.1f}" text-anchor="middle" '
                f'font-weight="700" fill="{ink}">{mark.number:d}</text>'
            )
        title = escape(mark.title) or mark.number
        yield f'<a href="#sighting-{mark.number:d}"><title>{title}</title>{shape}</a>'
