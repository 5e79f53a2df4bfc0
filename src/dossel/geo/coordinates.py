"""Latitudes and longitudes on WGS 84: short distances, and how people write them."""

import math
import re

import numpy as np
from numpy.typing import ArrayLike, NDArray

LatLon = tuple[float, float]
Floats = NDArray[np.float64]

_RADIUS = 6_378_137.0
_ECCENTRICITY_SQUARED = 0.00669437999014
_PART = r"(\d{1,3}(?:\.\d+)?)"
_ANGLE = re.compile(rf"([A-Z]?) ?([+-]?) ?{_PART}(?: {_PART})?(?: {_PART})? ?([A-Z]?)")
_MARKS = re.compile("DEG|[°º˚:'\"\u2019\u201d\u2032\u2033\u00b4`]")
_SIDE_WORD = re.compile(r"\b(?:NORT[HE]|SOUTH|SU[LR]|[EW]EST|EAST|[LO]?ESTE)\b")
MINUS_SIGNS = str.maketrans("\N{MINUS SIGN}\N{EN DASH}", "--")
# L and O are east and west in Portuguese.
_SIDES = {"latitude": {"N": 1, "S": -1}, "longitude": {"E": 1, "L": 1, "W": -1, "O": -1}}


def is_fix(latitude: float, longitude: float) -> bool:
    """Whether this is a place on Earth. Receivers write 0, 0 until they have one."""
    return abs(latitude) <= 90 and abs(longitude) <= 180 and (latitude, longitude) != (0, 0)


def looks_like_radians(latitude: float, longitude: float) -> bool:
    """Any place in radians, read as degrees, is in the open sea of the Gulf of Guinea."""
    return abs(latitude) <= math.pi / 2 and abs(longitude) <= math.pi


def looks_swapped(latitude: float, longitude: float) -> bool:
    """The Amazon, with its two numbers the wrong way round, is in the far south of the Atlantic."""
    return latitude < -41 and abs(longitude) < 24


def moved(start: LatLon, east: float, north: float) -> LatLon:
    """The place so many metres from `start`. Good to centimetres across a frame."""
    along, across = _metres_per_degree(start[0])
    return start[0] + north / along, math.remainder(start[1] + east / across, 360)


def offset_m(start: LatLon, end: LatLon) -> tuple[float, float]:
    """Metres east and north from `start` to `end`. Good to 0.1% across a flight."""
    along, across = _metres_per_degree((start[0] + end[0]) / 2)
    return math.remainder(end[1] - start[1], 360) * across, (end[0] - start[0]) * along


def offsets_m(origin: LatLon, positions: ArrayLike) -> Floats:
    """(..., 2) metres east and north of `origin`, on a flat map that is true to scale there."""
    along, across = _metres_per_degree(origin[0])
    north, east = np.moveaxis(np.subtract(positions, origin), -1, 0)
    return np.stack([wrapped(east) * across, north * along], -1)


def positions_at(origin: LatLon, offsets: ArrayLike) -> Floats:
    """The inverse of `offsets_m`."""
    along, across = _metres_per_degree(origin[0])
    east, north = np.moveaxis(np.asarray(offsets, float), -1, 0)
    return np.stack([origin[0] + north / along, wrapped(origin[1] + east / across)], -1)


def distance_m(start: LatLon, end: LatLon) -> float:
    return math.hypot(*offset_m(start, end))


def _metres_per_degree(latitude: float) -> tuple[float, float]:
    """Along the meridian and along the parallel."""
    squash = 1 - _ECCENTRICITY_SQUARED * math.sin(math.radians(latitude)) ** 2
    normal = math.radians(_RADIUS) / math.sqrt(squash)
    return normal * (1 - _ECCENTRICITY_SQUARED) / squash, normal * math.cos(math.radians(latitude))


def wrapped(degrees: Floats) -> Floats:
    """Between -180 and 180."""
    return np.asarray(degrees - 360 * np.round(degrees / 360))


def dms(latitude: float, longitude: float) -> str:
    """As a GPS unit or a map's search box takes it: 3°06'07.0"S 60°01'30.0"W."""

    def written(degrees: float, sides: str) -> str:
        minutes, tenths = divmod(round(abs(degrees) * 36_000), 600)
        side = sides[1] if degrees < 0 else sides[0]
        return f"{minutes // 60}°{minutes % 60:02}'{tenths / 10:04.1f}\"{side}"

    return f"{written(latitude, 'NS')} {written(longitude, 'EW')}"


def side_letter(word: str, axis: str) -> str:
    """The initial of a hemisphere such as "S", "South" or "oeste". Empty if `word` is not one."""
    word = word.strip().upper()
    known = len(word) == 1 or _SIDE_WORD.fullmatch(word)
    return word[0] if known and word[0] in _SIDES[axis] else ""


def parse_degrees(text: str, axis: str) -> float | None:
    """A "latitude" or "longitude" such as -3.1, -3,1, 3.1 S or 3°06'07"S. None if it is not one."""
    text = text.strip().upper().replace(",", ".").translate(MINUS_SIGNS)
    text = _SIDE_WORD.sub(lambda word: word[0][0], text)
    # A receiver's own form: 0549.284S is 5°49.284'S.
    text = re.sub(r"^(\d{2,3})(\d\d\.\d+) ?(?=[NSEW]$)", r"\1 \2", text)
    # A spreadsheet's form near the equator.
    text = re.sub(r"^[+-]?\d(\.\d+)?E[+-]\d\d?\b", lambda form: f"{float(form[0]):.12f}", text)
    angle = _ANGLE.fullmatch(" ".join(_MARKS.sub(" ", text).split()))
    if not angle:
        return None
    letter = angle[1] + angle[6]
    degrees, minutes, seconds = (float(part or 0) for part in angle.group(3, 4, 5))
    value, side = degrees + minutes / 60 + seconds / 3600, _SIDES[axis].get(letter)
    if letter and not side:
        return None
    if max(minutes, seconds) >= 60 or value > (90 if axis == "latitude" else 180):
        return None
    if angle[2] == "-":
        return None if side == 1 else -value
    return value * (side or 1)
