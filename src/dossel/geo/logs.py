"""Read a flight log: a table, OpenDroneMap's geo.txt, an RTK receiver's events, or a GPX track."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Literal

from dossel.errors import InputError, LimitError
from dossel.geo.camera import Camera
from dossel.geo.coordinates import distance_m, is_fix
from dossel.geo.headings import COLUMNS
from dossel.geo.log_rows import read_angles, read_fixes, read_height
from dossel.tables import MAX_TITLE_LINES, Row, find_table, plain, read_text, read_times

MAX_GPX_BYTES = 50_000_000

_GPS_EPOCH = datetime(1980, 1, 6, tzinfo=UTC)
_LEAP_SECONDS = timedelta(seconds=18)
"""How far GPS time has been ahead of UTC since 2017."""
_PROJECTION = re.compile(
    r"(EPSG: ?\d+(?:\+\d+)?|\+proj=[^\t;]*?|WGS ?84|[\w /]{0,20}UTM[a-z ]{0,9}\d\d? ?[A-Z]{1,5})"
    r"[\s,;]*",
    re.I,
)
_DECLARED = re.compile(r"^\W*(?:Coordinate ?System|CRS) ?[:=] *(.{4,9999}?)[\s,;]*$", re.I | re.M)
_TRUSTED = re.compile(r"^\W{0,9}overrides tags", re.I | re.M)
_GEO_TXT = ("path", "longitude", "latitude", "altitude", "yaw", "pitch", "roll", "accuracy")
_D = r"-?\d{1,3}\.\d{1,20}"
_MRK = re.compile(
    rf"(?P<path>\d{{1,6}})\s[^\[]{{1,40}}\[-?\d+\]"
    rf"(?=.*?\s(?P<latitude>{_D}),\s?Lat)(?=.*?\s(?P<longitude>{_D}),\s?Lon)"
)
_RTKLIB_HEADER = re.compile(r"^% +(GPST|UTC)[ ,]+latitude\(deg\)[ ,]+longitude\(deg\)", re.M)
_RTKLIB = re.compile(
    rf"(?P<time>\d{{4}}/\d\d/\d\d +[\d:.]+|\d{{4}}[ ,]+\d{{1,6}}\.\d+)"
    rf"[\s,]+(?P<latitude>{_D})[\s,]+(?P<longitude>{_D})"
)
_BARE = re.compile(r"[^,;\t]{1,200}\.[a-z]{3,4}\"?([\s,;]+-?\d+[.,]?\d*){2}", re.I)

Lines = Sequence[tuple[int, str]]


@dataclass(frozen=True)
class Log:
    path: Path
    rows: Sequence[Row]
    cameras: Sequence[Camera]
    """One for each row."""
    by: Literal["name", "number", "order", "time"]
    """How rows find their frames. A row's "path" holds the name, or the photo's number."""
    doubt: Row | None = None
    """A row whose pitch could count from the horizon, or from straight down."""
    trusted: bool = False
    """Whether the user has said that it is right where the photos' tags differ."""


def read_log(path: Path, crs: str | None = None) -> Log:
    """`crs` is for coordinates whose file does not name their system."""
    text = read_text(path)
    if path.suffix.lower() == ".gpx" or "<gpx" in text[:1000]:
        return _gpx(path, text)
    every = [(number, line.strip()) for number, line in enumerate(text.splitlines(), start=1)]
    top = "\n".join(line[:9999] for _, line in every[:MAX_TITLE_LINES])
    lines = [(number, line) for number, line in every if line.strip(",;") and line[0] not in "#%"]
    if not lines:
        raise InputError(f"{path} holds no rows.")
    if _MRK.match(lines[0][1][:2000]):
        rows = _matching(path, lines, _MRK)
        log = Log(path, rows, read_fixes(rows, None), "number")
    elif clock := _RTKLIB_HEADER.search(top):
        rows = _matching(path, lines, _RTKLIB)
        times = [_receiver_time(row, clock[1]) for row in rows]
        log = Log(path, rows, _timed(read_fixes(rows, None), times), "order")
    else:
        log = _table(path, text, top, lines, crs)
    return replace(log, trusted=bool(_TRUSTED.search(top)))


def _table(path: Path, text: str, top: str, lines: Lines, given: str | None) -> Log:
    first, second, *_ = (*(line[:2000] for _, line in lines[:2]), "", "")
    named = _PROJECTION.fullmatch(first) or _DECLARED.search(top)
    geo_txt = _PROJECTION.fullmatch(first) and re.search(r"[\s,;]-?\d", second)
    from_software = bool(geo_txt or re.search(r"^#.*pitch", top, re.I | re.M))
    rows: list[Row] | None
    if named:  # its axes, such as EAST and NORTH, are no headings
        text = text.replace(named[1], "", 1)
    if geo_txt:
        xy = {"longitude": ("x", "", 1), "latitude": ("y", "", 2)}
        rows = [
            Row(path, at, dict(zip(_GEO_TXT, re.split(r"[\s;]+", line), strict=False)), xy)
            for at, line in lines[1:]
        ]
    elif (rows := find_table(path, text, COLUMNS, ("latitude", "longitude"), spaces=True)) is None:
        cause = "has no header row, so the order of its columns cannot be known"
        raise InputError(
            f"{path} {cause if _BARE.match(first) else 'needs a header row'}. Add a first line that"
            " names the columns in their order, such as file,latitude,longitude or"
            " file,longitude,latitude. For projected coordinates, use file,x,y with --crs."
        )
    if not (rows := [row for row in rows if row["path"].lower() not in ("total", "sum", "soma")]):
        raise InputError(f"{path} holds no rows.")
    if len(systems := {plain(row["crs"]): row["crs"] for row in rows if row["crs"]}) > 1:
        raise InputError(f"{path} mixes coordinate systems. Give each a file of its own.")
    if not any(row["latitude"] for row in rows):  # Metashape's, of photos that had no tags
        estimated = COLUMNS | {"latitude": ("y est",), "longitude": ("x est",)}
        rows = find_table(path, text, estimated, ("latitude", "longitude"), spaces=True) or rows
    fixes = read_fixes(rows, named[1] if named else given or next(iter(systems.values()), None))
    if named and given:
        for row, fix, other in zip(rows, fixes, read_fixes(rows, given), strict=True):
            if fix.position and other.position and distance_m(fix.position, other.position) > 5:
                raise row.error(f"the file says {named[1][:60]}, but --crs says {given[:60]}.")
    timed = not any(row["path"] for row in rows)
    angles, doubt = read_angles(rows, zero_is_down=from_software, timed=timed)
    cameras = [
        fix.updated(read_height(row)).updated(pose)
        for row, fix, pose in zip(rows, fixes, angles, strict=True)
    ]
    times = _times(rows)
    if timed and not any(times):
        raise InputError(f"{path} needs a column of file names, or one of dates with times.")
    return Log(path, rows, _timed(cameras, times), "time" if timed else "name", doubt)


def _times(rows: Sequence[Row]) -> list[str | None]:
    dated = [
        replace(row, cells={"time": f"{row['date']} {row['time']}".strip()})
        if re.match(r"\d\d?:\d\d", row["time"])
        else row
        for row in rows
    ]
    utc = re.search("utc|gmt", rows[0].heading("time") + rows[0].unit("time"))
    return [
        f"{time}+00:00" if time and utc and not datetime.fromisoformat(time).tzinfo else time
        for time in read_times(dated, "time")
    ]


def _timed(cameras: Sequence[Camera], times: Sequence[str | None]) -> list[Camera]:
    return [replace(camera, time=time) for camera, time in zip(cameras, times, strict=True)]


def _matching(path: Path, lines: Lines, pattern: re.Pattern[str]) -> list[Row]:
    rows = []
    for number, line in lines:
        if not (found := pattern.match(line[:2000])):
            raise Row(path, number, {}).error("no position can be read. Is the line cut short?")
        rows.append(Row(path, number, found.groupdict()))
    return rows


def _receiver_time(row: Row, clock: str) -> str:
    day, second = row["time"].replace(",", " ").split()
    try:
        if day.isdecimal():
            moment = _GPS_EPOCH + timedelta(weeks=int(day), seconds=float(second))
        else:
            moment = datetime.fromisoformat(f"{day.replace('/', '-')}T{second}Z")
        return (moment - _LEAP_SECONDS if clock == "GPST" else moment).isoformat()
    except ValueError, OverflowError:
        raise row.error(f"{row['time'][:40]!r} is not a date and time.") from None


def _gpx(path: Path, text: str) -> Log:
    import gpxpy
    from gpxpy.gpx import GPXException

    if len(text) > MAX_GPX_BYTES:
        raise LimitError(f"{path} is past the limit of {MAX_GPX_BYTES // 10**6} MB for a track.")
    if "<!ENTITY" in text:
        raise InputError(f"{path} declares XML entities, which no GPS writes.")
    try:
        cameras = [
            Camera(
                point.latitude,
                point.longitude,
                time=at.replace(tzinfo=at.tzinfo or UTC).isoformat(),
            )
            for point in gpxpy.parse(text.strip()).walk(only_points=True)
            if (at := point.time) and is_fix(point.latitude, point.longitude)
        ]
    except (GPXException, ValueError, OverflowError, RecursionError) as error:
        raise InputError(f"{path} is not a readable GPX file: {str(error)[:200]}") from None
    if not cameras:
        raise InputError(f"{path} has no track points with times. Export the track, not a route.")
    return Log(path, (), cameras, "time")
