"""The printed map: coverage, boundaries, track and sightings, as SVG with no words to translate."""

import io
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from html import escape
from typing import NamedTuple

import numpy as np
import shapely
from PIL import Image

from dossel.arrays import Doubles
from dossel.geo.coordinates import LatLon, offsets_m, positions_at
from dossel.geo.flat import FlatMap
from dossel.labels.outlines import Named
from dossel.reports.pages import data_uri
from dossel.reports.shading import Sheet, hatch
from dossel.sightings.coverage import Coverage, legs
from dossel.sightings.records import FrameRecord, Sighting

_WIDTH, _TALLEST, _LOWEST, _MARGIN = 720, 480, 240, 44
_LEAST_SPAN_M = 100.0
_MARKER, _MOST_NAMES = 11, 20
_FINER = 2  # pixels of the shading to a unit of the plot
_COLOURS = {True: ("#a8430b", "#fff"), None: ("#ffc53d", "#17241d"), False: ("#dcdfd5", "#56655c")}
_PAPER, _MISSED = (250, 251, 248), (251, 221, 214)
_EXAMINED, _HIDDEN = (200, 226, 197), (96, 110, 150)

Point = tuple[float, float]


@dataclass(frozen=True)
class Mark:
    """A sighting on the map. With a `link` it is a numbered disc, and else a dot."""

    number: int
    position: LatLon
    confirmed: bool | None = None
    title: str = ""
    link: str = ""

    @classmethod
    def of(cls, number: int, sighting: Sighting, link: str = "") -> Mark | None:
        confirmed = sighting.verdict.confirmed if sighting.verdict else None
        place = sighting.place
        return cls(number, place.position, confirmed, sighting.key, link) if place else None


class Track(NamedTuple):
    """Lines on the flat map."""

    flown: list[Doubles]
    blind: list[Doubles]
    """The stretches, and the single points, whose frames were not examined."""

    @classmethod
    def of(cls, flight: Sequence[FrameRecord], flat: FlatMap) -> Track:
        track = cls([], [])
        for frames, positions in legs(flight):
            track.flown.append(points := offsets_m(flat.origin, positions))
            edges = np.flatnonzero(np.diff([0, *(frame.status != "ok" for frame in frames), 0]))
            track.blind.extend(points[start:end] for start, end in edges.reshape(-1, 2))
        return track


def extent(coverage: Coverage, track: Track, areas: Sequence[Named], marks: Doubles) -> Doubles:
    """The corners of the flight, and of the areas near it that would not make it a speck."""
    points = np.vstack([coverage.bounds.reshape(-1, 2), *track.flown, marks])
    corners = np.array([points.min(0), points.max(0)]) if len(points) else np.zeros((2, 2))
    reach = 1.5 * max(*np.ptp(corners, axis=0), _LEAST_SPAN_M)
    bounds = shapely.bounds([area.shape for area in areas]).reshape(-1, 2, 2)
    near = ((bounds >= corners[0] - reach) & (bounds <= corners[1] + reach)).all((1, 2))
    points = np.vstack([corners, *bounds[near]])
    return np.array([points.min(0), points.max(0)])


def track_svg(
    coverage: Coverage | None,
    flight: Sequence[FrameRecord],
    areas: Sequence[Named] = (),
    marks: Sequence[Mark] = (),
) -> str:
    """`areas` are on the coverage's map, and `marks` best first. Empty with no positions."""
    if coverage is None:
        return ""
    flat, track = coverage.flat, Track.of(flight, coverage.flat)
    places = offsets_m(flat.origin, np.reshape([mark.position for mark in marks], (-1, 2)))
    sheet = _sheet_around(extent(coverage, track, areas, places))
    flown, blind = ("".join(_path(sheet.at(line)) + "h0" for line in lines) for lines in track)
    start = tuple(sheet.at(track.flown[0][0])) if track.flown else None
    line = 'fill="none" stroke-linejoin="round" stroke-linecap="round"'
    return "".join(
        (
            f'<svg xmlns="http://www.w3.org/2000/svg" class="track" viewBox="0 0 {_WIDTH} '
            f'{sheet.height}" font-family="sans-serif" font-size="11" fill="#56655c">',
            f'<image width="{_WIDTH}" height="{sheet.height}" '
            f'href="{data_uri(_shaded(sheet, coverage, areas), "image/png")}"/>',
            *_graticule(sheet, flat),
            *_boundaries(sheet, areas),
            f'<path class="flown" d="{flown}" {line} stroke="#1d6b45" stroke-width="1.2"/>',
            f'<path class="blind" d="{blind}" {line} stroke="#39456e" stroke-width="5"/>',
            _dot(start, 4, 'fill="#fff" stroke="#1d6b45" stroke-width="2"') if start else "",
            _scale_and_north(sheet),
            *_dots(marks, sheet.at(places)),
            *reversed(list(_discs(marks, sheet.at(places)))),
            "</svg>",
        )
    )


def _sheet_around(corners: Doubles) -> Sheet:
    wide, tall = np.maximum(np.ptp(corners, axis=0), _LEAST_SPAN_M).tolist()
    scale = min((_WIDTH - 2 * _MARGIN) / wide, (_TALLEST - 2 * _MARGIN) / tall)
    height, (east, north) = max(_LOWEST, round(tall * scale) + 2 * _MARGIN), corners.mean(0)
    return Sheet(east - _WIDTH / 2 / scale, north + height / 2 / scale, scale, _WIDTH, height)


def _shaded(sheet: Sheet, coverage: Coverage, areas: Sequence[Named]) -> bytes:
    fine = Sheet(*sheet[:2], _FINER * sheet.scale, _FINER * sheet.width, _FINER * sheet.height)
    pixels = np.full((fine.height, fine.width, 3), _PAPER, np.uint8)
    pixels[fine.mask([area.shape for area in areas])] = _MISSED
    pixels[fine.mask([coverage.examined])] = _EXAMINED
    pixels[hidden := fine.mask([coverage.hidden])] = _PAPER
    hatch(pixels, hidden, _HIDDEN)
    Image.fromarray(pixels).save(file := io.BytesIO(), "PNG", compress_level=4)
    return file.getvalue()


def _boundaries(sheet: Sheet, areas: Sequence[Named]) -> Iterator[str]:
    shown = [(n, s) for n, shape in areas if (s := shapely.clip_by_rect(shape, *sheet.bounds))]
    edges = shapely.clip_by_rect(shapely.boundary([a.shape for a in areas]), *sheet.bounds)
    lines = shapely.simplify(shapely.get_parts(edges), 0.3 / sheet.scale)
    path = "".join(_path(sheet.at(shapely.get_coordinates(line))) for line in lines if line)
    yield f'<path class="areas" d="{path}" fill="none" stroke="#7a2f8f" stroke-dasharray="6 3"/>'
    for name, shape in sorted(shown, key=lambda area: -area[1].area)[:_MOST_NAMES]:
        x, y = sheet.at(shapely.get_coordinates(shape.point_on_surface())[0])
        yield (
            f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="middle" fill="#7a2f8f" font-weight="700" '
            f'stroke="#fff" stroke-width="3" paint-order="stroke">{escape(name[:60])}</text>'
        )


def _path(points: Doubles) -> str:
    """Leaves out points too near the last to show, so a long flight stays a small file."""
    moves = np.diff(np.floor(points / 1.5), axis=0).any(1)
    return "M" + "L".join(f"{x:.1f} {y:.1f}" for x, y in points[np.r_[True, moves]].tolist())


def _dot(at: Point, radius: float, style: str) -> str:
    return f'<circle cx="{at[0]:.1f}" cy="{at[1]:.1f}" r="{radius}" {style}/>'


def _round_below(value: float) -> float:
    """The nearest 1, 2 or 5 times a power of ten."""
    power = 10.0 ** math.floor(math.log10(value))
    return power * max(digit for digit in (1, 2, 5) if digit == 1 or digit * power <= value)


def _graticule(sheet: Sheet, flat: FlatMap) -> Iterator[str]:
    middle = np.reshape(sheet.bounds, (2, 2)).mean(0)
    centre, above = positions_at(flat.origin, [middle, np.add(middle, (0, 220 / sheet.scale))])
    step = _round_below(above[0] - centre[0])
    digits = max(0, -math.floor(math.log10(step)))
    for count in range(-12, 13):
        north, east = (np.round(centre / step) + count) * step
        x, y = sheet.at(offsets_m(flat.origin, (north, east)))
        if 0 < x < _WIDTH - 90 and abs(east - centre[1]) < 180:
            label = f"{math.remainder(east, 360):.{digits}f}°"
            yield f'<path d="M{x:.1f} 0V{sheet.height}" stroke="#17241d" opacity=".1"/>'
            yield f'<text x="{x + 4:.1f}" y="14">{label}</text>'
        if 30 < y < sheet.height - 36 and abs(north) <= 90:
            yield f'<path d="M0 {y:.1f}H{_WIDTH}" stroke="#17241d" opacity=".1"/>'
            yield f'<text x="5" y="{y - 4:.1f}">{north:.{digits}f}°</text>'


def _scale_and_north(sheet: Sheet) -> str:
    metres = _round_below(130 / sheet.scale)
    label = f"{metres / 1000:g} km" if metres >= 1000 else f"{metres:g} m"
    length, base = metres * sheet.scale, sheet.height - 12
    return (
        f'<path d="M12 {base - 6}v6h{length:.1f}v-6" fill="none" stroke="#17241d"/>'
        f'<text x="{length + 18:.1f}" y="{base}" fill="#17241d">{label}</text>'
        f'<path d="M{_WIDTH - 18} 22l6 18-6-4-6 4z" fill="#17241d"/>'
        f'<text x="{_WIDTH - 18}" y="17" text-anchor="middle" fill="#17241d">N</text>'
    )


def _dots(marks: Sequence[Mark], spots: Doubles) -> Iterator[str]:
    for confirmed in (False, None, True):
        own = spots[[mark.confirmed is confirmed and not mark.link for mark in marks]]
        if path := "".join(f"M{x:.0f} {y:.0f}h0" for x, y in np.unique(own.round(), axis=0)):
            for colour, width in (("#17241d", 7), (_COLOURS[confirmed][0], 5.4)):
                yield (
                    f'<path class="dots" d="{path}" stroke="{colour}" stroke-width="{width}" '
                    'stroke-linecap="round"/>'
                )


def _discs(marks: Sequence[Mark], spots: Doubles) -> Iterator[str]:
    """A numbered disc for each link, moved aside on a stalk where a better one has its place."""
    taken: list[Point] = []
    for mark, (x, y) in zip(marks, spots.tolist(), strict=True):
        if not mark.link:
            continue
        spot = x, y
        ring = [(x + 26 * math.sin(turn), y - 26 * math.cos(turn)) for turn in range(6)]
        near = [other for other in taken if math.dist(spot, other) < 26 + 2 * _MARKER]
        free = (at for at in (spot, *ring) if all(math.dist(at, o) > 2 * _MARKER for o in near))
        fill, ink = _COLOURS[mark.confirmed]
        shape = _dot(spot, 3, f'fill="{fill}" stroke="#17241d"')
        if disc := next(free, None):
            taken.append(disc)
            shape += (
                f'<path d="{_path(np.array([spot, disc]))}" stroke="#17241d"/>'
                + _dot(disc, _MARKER, f'fill="{fill}" stroke="#17241d"')
                + f'<text x="{disc[0]:.1f}" y="{disc[1] + 4:.1f}" text-anchor="middle" '
                f'font-weight="700" fill="{ink}">{mark.number:d}</text>'
            )
        title = escape(mark.title) or mark.number
        yield f'<a href="{escape(mark.link)}"><title>{title}</title>{shape}</a>'
