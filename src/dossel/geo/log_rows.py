"""Turn the rows of a flight log into cameras."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from statistics import median

import numpy as np

from dossel.geo import headings
from dossel.geo.camera import MAX_TILT, Camera, fixed_camera, flying_height, gimbal_camera
from dossel.geo.coordinates import (
    MINUS_SIGNS,
    LatLon,
    is_fix,
    looks_like_radians,
    looks_swapped,
    parse_degrees,
    side_letter,
)
from dossel.geo.crs import known_crs, misfit, to_wgs84
from dossel.tables import Row

_UNKNOWN = ("", "-", "na", "n/a", "#n/a", "#n/d", "nan", "null", "none")
_AXES = ("latitude", "longitude")
_BETWEEN = r";|,\s+|(?<=[NS])[ ,]|(?<=\d) (?=[+-]?\d+\.\d+$)"


def read_fixes(rows: Sequence[Row], crs: str | None) -> list[Camera]:
    """Each row's position. `crs` is what the file or the user says of its coordinates."""
    fixed = [row for row in rows if any(row[axis].lower() not in _UNKNOWN for axis in _AXES)]
    found = dict(zip((row.line for row in fixed), _positions(fixed, crs), strict=True))
    least = _rounding_m([at for at in found.values() if at])
    return [
        Camera(*at, max(abs(_measure(row, "accuracy", headings.METRES) or 0), least) or None)
        if (at := found.get(row.line))
        else Camera()
        for row in rows
    ]


def _rounding_m(positions: Sequence[LatLon]) -> float:
    """A spreadsheet saves only the decimals that it shows, so that a flight moves in steps."""
    if len(positions) >= 10 and 1 < len(set(positions)) <= len(positions) / 2:
        for decimals in range(4):
            if np.array_equal(np.round(positions, decimals), positions):
                return 79_000 * 0.1**decimals  # half a step, both ways
    return 0


def _is_projected(row: Row) -> bool:
    """Whether its coordinates are x and y, which mean nothing without a coordinate system."""
    unit, heading = row.unit("longitude"), row.heading("longitude")
    if heading in headings.EASTING or (unit and unit in headings.METRES):
        return True
    return _is_past_degrees(row)


def _is_past_degrees(row: Row) -> bool:
    return headings.DEGREES.get(row.unit("longitude"), 1) == 1 and all(
        re.fullmatch(r"-?\d[\d., ]{4,}", row[axis])
        and parse_degrees(f"{row[axis]} {_side(row, axis)}", axis) is None
        for axis in _AXES
    )


def _positions(rows: Sequence[Row], crs: str | None) -> list[LatLon | None]:
    if not rows:
        return []
    system, projected = crs and known_crs(crs), next(filter(_is_projected, rows), None)
    if projected and not (system and (system.is_projected or not _is_past_degrees(projected))):
        raise projected.error(
            f"{_written(projected)} is not a latitude and longitude in degrees, or does not say so."
            " Name its coordinate system with --crs, such as EPSG:31980 for SIRGAS 2000, UTM zone"
            " 20 South, or EPSG:4326 for degrees."
        )
    if system and system.is_projected and projected:
        unit, zone = system.axis_info[0].unit_conversion_factor, system.utm_zone
        # Pix4D's coordinate1 and coordinate2 come in the order of the system's own axes.
        east_first = system.axis_info[0].direction == "east"
        across, up = _AXES[:: 1 if east_first and rows[0].heading("latitude")[-1:] == "1" else -1]
        pairs = [(_coordinate(row, across, unit), _coordinate(row, up, unit)) for row in rows]
        for row in rows:
            if (
                zone
                and (said := re.match(r"\d+", row["zone"][:9]))
                and int(said[0]) != int(zone[:-1])
            ):
                raise row.error(f"this is in zone {row['zone'][:9]}, but {system.name} is not.")
    else:
        pairs = [(_degrees(row, "longitude", crs), _degrees(row, "latitude", crs)) for row in rows]
        crs = crs if system and not system.is_projected else None
    longitudes, latitudes = to_wgs84(crs, *np.transpose(pairs)) if crs else np.transpose(pairs)
    positions: list[LatLon | None] = []
    for row, (x, y), *at in zip(rows, pairs, latitudes.tolist(), longitudes.tolist(), strict=True):
        if (x or y) and (trouble := (crs and misfit(crs, x, y, *at)) or _unlikely(*at)):
            raise row.error(f"{_written(row)} {trouble}")
        positions.append((at[0], at[1]) if (x or y) and is_fix(*at) else None)
    return positions


def _unlikely(latitude: float, longitude: float) -> str | None:
    if looks_like_radians(latitude, longitude):
        return "is at sea off Africa. For radians, head the columns lat (rad) and lon (rad)."
    if looks_swapped(latitude, longitude):
        return "is in or near the Antarctic. Are latitude and longitude the wrong way round?"
    return None


def _written(row: Row) -> str:
    return ", ".join(f"{row.heading(axis) or axis} {row[axis][:40]!r}" for axis in _AXES)


def _coordinate(row: Row, axis: str, crs_unit: float) -> float:
    if (value := _number(row, axis)) is None:
        raise row.error("expected both x and y.")
    unit = row.unit(axis)
    ratio = headings.METRES[unit] / crs_unit if unit and unit in headings.METRES else 1
    return value * (1 if abs(ratio - 1) < 1e-4 else ratio)  # "ft" means the system's own foot


def _degrees(row: Row, axis: str, crs: str | None) -> float:
    text, unit = row[axis][:80], row.unit(axis)
    if row.heading(axis) in headings.BOTH:
        halves = re.split(_BETWEEN, text) if " " in text else text.split(",")
        text = halves[_AXES.index(axis)] if len(halves) == 2 else ""
    headed = side_letter(re.sub("^(degrees?|deg|graus)", "", unit), axis)
    if not (headed or crs or unit in headings.DEGREES):
        raise row.error(f"the {axis} is in {unit!r}, which is not known. Name it with --crs.")
    if (scale := headings.DEGREES.get(unit, 1)) != 1 and (value := _number(row, axis)) is not None:
        text = f"{value * scale:.10f}"
    if re.fullmatch(r"\D?\d+°?", text):  # its minutes and seconds may have columns of their own
        text = f"{text} {row[f'{axis} minutes']} {row[f'{axis} seconds']}".strip()
    # A heading's "north" or "east" only says which way is positive.
    side = _side(row, axis) or (headed if text[:1] != "-" or headed in "SWO" else "")
    sided = any(map(row.heading, ("latitude side", "longitude side", "sides")))
    unsigned = re.fullmatch(r"[1-9][^A-Z]*|0[.,]0*[1-9]\d*", text.upper().replace("DEG", ""))
    if sided and unsigned and not side:
        raise row.error(f"the {axis} {text[:40]!r} has no sign, and no hemisphere beside it.")
    degrees = parse_degrees(text if side and text[-1:].upper() == side else f"{text} {side}", axis)
    if degrees is None:
        shown = f"{row[axis][:40]} {row[f'{axis} side'][:9]}".strip()
        raise row.error(f"{shown!r} is not a {axis}. Write degrees, like -3.1019 or 3°06'07\"S.")
    return degrees


def _side(row: Row, axis: str) -> str:
    """The initial of the hemisphere that another cell gives, or "?" if that makes no sense."""
    if said := row[f"{axis} side"]:
        return side_letter(said, axis) or "?"
    if said := row["sides"][:40]:  # Sul, SW or S/W
        letters = re.fullmatch(r"([NS])\W*([EWLO])", said, re.I)
        return _first_side(letters.groups() if letters else re.split(r"[ ,/-]+", said), axis)
    if any(re.search("^-|[NSEWLO]$", row[each][:80].translate(MINUS_SIGNS)) for each in _AXES):
        return ""
    # In Portuguese a lone N or S may be no or yes, so unnamed columns count only in a pair.
    found = {each: _first_side(row.around(each), each) for each in _AXES}
    return found[axis] if all(found.values()) else ""


def _first_side(words: Sequence[str], axis: str) -> str:
    return next(filter(None, (side_letter(word, axis) for word in words)), "")


def read_height(row: Row) -> Camera:
    """An altitude is above the sea, but for Litchi's."""
    if row.heading("litchi") and not row.heading("height"):
        return flying_height(_measure(row, "altitude", headings.METRES), "take-off")
    source = "take-off" if row.heading("height") in headings.ABOVE_TAKE_OFF else "log"
    return flying_height(_measure(row, "height", headings.METRES), source)


def read_angles(
    rows: Sequence[Row], *, zero_is_down: bool, timed: bool
) -> tuple[list[Camera], Row | None]:
    """Each row's angles; and a row to name, if a pitch could count from the horizon or not.

    `zero_is_down` is for the files of autopilots and of photogrammetry software.
    """
    pitches = [(row, pitch) for row in rows if (pitch := _angle(row, "pitch")) is not None]
    usual = median(pitch for _, pitch in pitches) if pitches else -90
    zero_is_down |= rows[0].heading("pitch") == "aircraftpitch"
    # No aircraft flies with its nose far down, so such a pitch is a gimbal's.
    level = usual > (-60 if zero_is_down else -25)
    doubtful = level and not (zero_is_down or timed or -10 <= usual <= 60)
    doubt = next((row for row, _ in pitches if doubtful and not row["gimbal pitch"]), None)
    return [_angles(row, level, timed) for row in rows], doubt


def _angles(row: Row, level: bool, timed: bool) -> Camera:
    yaw, pitch, roll = (_angle(row, axis) for axis in ("yaw", "pitch", "roll"))
    gimbal = [_angle(row, f"gimbal {axis}") for axis in ("yaw", "pitch", "roll")]
    omega, phi, kappa = (_angle(row, axis) for axis in ("omega", "phi", "kappa"))
    if gimbal[1] is not None or (level and timed):  # a track's plain angles are the aircraft's
        camera = gimbal_camera(*gimbal, aircraft_yaw=yaw)
    elif omega is not None and phi is not None and kappa is not None and (omega or phi or kappa):
        camera = _photogrammetric(*np.radians([omega, phi, kappa]))
    elif not level:
        camera = gimbal_camera(gimbal[0], pitch, roll, aircraft_yaw=yaw)
    elif pitch is None or not (yaw or pitch or roll):  # three zeros only hold the angles' place
        camera = gimbal_camera(yaw or None, None, None)
    else:
        camera = fixed_camera(yaw, pitch, roll)
        # The log does not say whether a gimbal took the aircraft's tilt out.
        camera = replace(camera, tilt_error=min(camera.tilt or 0, MAX_TILT) + 2)
    return camera if camera.yaw is None else replace(camera, yaw_source="log")


def _photogrammetric(omega: float, phi: float, kappa: float) -> Camera:
    """From turns about east, north and up in turn, of a camera that looks down with north up."""
    (so, sp, sk), (co, cp, ck) = np.sin([omega, phi, kappa]), np.cos([omega, phi, kappa])
    east, north, up = -cp * sk, co * ck - so * sp * sk, so * ck + co * sp * sk  # the frame's top
    roll = math.atan2(co * sp * ck - so * sk, co * cp)
    nose = math.atan2(up, math.hypot(east, north))
    return fixed_camera(*map(math.degrees, (math.atan2(east, north), nose, roll)))


def _angle(row: Row, column: str) -> float | None:
    return _measure(row, column, headings.DEGREES)


def _measure(row: Row, column: str, units: Mapping[str, float]) -> float | None:
    """None in a unit that is not known, such as metres above the sea."""
    unit = "raw" if row.heading(column).endswith("raw") else row.unit(column)
    if written := re.search(r"(?:ft|feet)$", row[column][-9:].lower()):
        unit = written[0]
    value = _number(row, column) if unit in units else None
    return value and value * units[unit]


def _number(row: Row, column: str) -> float | None:
    text = row[column][:80].lower().translate(MINUS_SIGNS)
    if text in _UNKNOWN:
        return None
    text = re.sub(r"\s|(?:m ?[en]?|°|deg|ft|feet)$", "", text)
    grouping = _grouping(text) or _grouping(row["latitude"]) or _grouping(row["longitude"])
    # Failing better, the row's position shows which mark is the decimal one.
    grouping = grouping or ("." if "," in row["latitude"] + row["longitude"] else ",")
    if re.fullmatch(rf"[+-]?[1-9]\d?\d?(\{grouping}\d{{3}})+(\D\d+)?", text):
        text = text.replace(grouping, "")
    try:
        if abs(value := float(text.replace(",", "."))) < 1e10:
            return value
    except ValueError:
        pass
    raise row.error(f"the {column} {row[column][:40]!r} is not a number.")


def _grouping(number: str) -> str:
    """The mark between its thousands, if a second mark shows which that is."""
    marks = re.match(r"[+-]?\d{1,3}([.,])\d{3}[.,]\d", number)
    return marks[1] if marks else ""
