"""Read the telemetry that drones write as subtitles, beside a video or inside it."""

import logging
import math
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import datetime
from functools import lru_cache
from pathlib import Path

from dossel.errors import InputError
from dossel.geo.camera import GPS_ERROR_M, Camera, flying_height, gimbal_camera
from dossel.geo.checks import gap_m, written
from dossel.geo.coordinates import is_fix, looks_like_radians, looks_swapped, parse_degrees
from dossel.geo.timeline import Timeline
from dossel.tables import read_text

# Newer drones write a cue for every frame, but their receiver is far slower.
_STEP_SECONDS = 0.2
_CUE_CHARACTERS = 2000
_DRONE_SPEED = 20.0
_CLOCK = r"((?:\d{1,2}:)?\d\d:\d\d(?:[,.]\d{1,3})?)"
_CUE = re.compile(rf"{_CLOCK}\s{{0,3}}-->\s{{0,3}}{_CLOCK}|Dialogue: ?\w{{1,9}},{_CLOCK},{_CLOCK}")
_N = r" ?([+-]?\d{1,7}(?:\.\d{1,20})?)"
_DATE = re.compile(r"(\d{4})[-./](\d\d?)[-./](\d\d?)[ T](\d\d?):(\d\d):(\d\d)(?:[,.](\d{3}))?")
_SIDE = r"(?:°? ?[NSEW](?:[oae][urs]th?)?\b(?! ?:))"
# Some Autels repeat the minus sign after the point.
_ANGLE = rf" ?((?:[NSEW] ?:? ?)?[+-]?\d{{1,3}}\.-?\d{{1,20}}{_SIDE}?)°?"
_LATITUDE = re.compile(rf"(?<!home.)\b(?:gps.?)?lat(?:itude)? ?[:=]?{_ANGLE}", re.I)
_LONGITUDE = re.compile(rf"(?<!home.)\b(?:gps.?)?(?:longt?itude|long?|lng) ?[:=]?{_ANGLE}", re.I)
_PAIR = re.compile(rf"\b(?:GPS|RTK) ?[:(]{_ANGLE} ?,{_ANGLE}(?:,{_N}(M)?)?", re.I)
_LETTERED = re.compile(r"\b(\d\d?\.\d{3,20}°? ?[NS])[ ,;]{1,3}(\d{1,3}\.\d{3,20}°? ?[EW])\b")
_SEXAGESIMAL = re.compile(r"\d{1,3}° ?\d\d?(?:\.\d{1,9})?'(?: ?\d\d?(?:\.\d{1,9})?(?:\"|''))?")
# Not "altitude", which is above the sea on some models and above take-off on others.
_HEIGHT = re.compile(rf"\b(?:rel_alt ?:|BAROMETER ?[:(]|Hb:|ReH ?:|H[ =:]){_N} ?(ft)?")
_LISTED = re.compile(rf"([FG])\.PRY ?\({_N}[^,]{{0,2}},{_N}[^,]{{0,2}},{_N}")
_NAMED = re.compile(rf"\b(gb_yaw|gb_pitch|gb_roll|drone_yaw) ?:{_N}")
_LOCATION = re.compile(r"([+-]\d\d?\.\d+)([+-]\d{1,3}\.\d+)")

Cue = tuple[float, float, str]
"""Its first and last second, and its text."""


def read_subtitles(video: Path) -> Timeline:
    """From a file beside the video, or else from its own track. It never raises."""
    suffixes = (case(end) for end in ("SRT", "ASS", "VTT") for case in (str, str.lower, str.title))
    beside = next(filter(Path.is_file, (video.with_suffix(f".{end}") for end in suffixes)), None)
    stats = (path.stat() for path in (video, beside) if path and path.is_file())
    return _read(video, beside, *((stat.st_size, stat.st_mtime_ns) for stat in stats))


@lru_cache(maxsize=4)
def _read(video: Path, beside: Path | None, *_versions: tuple[int, int]) -> Timeline:
    import av

    timeline, start = Timeline([], [], "The video has no subtitles, in it or beside it."), None
    try:
        timeline = parse_srt(read_text(beside)) if beside else timeline
    except InputError as error:  # the video itself can still be examined
        logging.getLogger("dossel").warning("%s Its video has no positions.", error)
        timeline = Timeline([], [], "The video's subtitle file cannot be read.")
    limits = {"format_whitelist": "mov,matroska,avi,mpegts", "protocol_whitelist": "file"}
    try:
        with av.open(str(video.absolute()), options=limits) as file:
            start = _LOCATION.match(file.metadata.get("location", ""))
            if file.streams.subtitles and file.streams.video and not _fixes(timeline):
                picture, track = file.streams.video[0], file.streams.subtitles[0]
                zero = float((picture.start_time or 0) * (picture.time_base or 0))
                timeline = _timeline(
                    (
                        at,
                        at + float((cue.duration or 0) * cue.time_base),
                        bytes(cue).decode(errors="replace"),
                    )
                    for cue in file.demux(track)
                    if cue.size > 2 and cue.pts is not None and cue.time_base
                    for at in [float(cue.pts * cue.time_base) - zero]
                )
    except av.FFmpegError, OSError:  # reading its frames names the fault
        pass
    if start and is_fix(float(start[1]), float(start[2])) and (fixes := _fixes(timeline)):
        return _checked(timeline, fixes[0], Camera(float(start[1]), float(start[2])))
    return timeline


def _fixes(timeline: Timeline) -> list[Camera]:
    return [camera for camera in timeline.cameras if camera.position]


def _checked(timeline: Timeline, first: Camera, tagged: Camera) -> Timeline:
    """The video's own tag says where it, or its flight, began."""

    def swapped(camera: Camera) -> Camera:
        return replace(camera, latitude=camera.longitude, longitude=camera.latitude)

    if gap_m(first, tagged) < 30_000 or looks_like_radians(*tagged.position or (0, 0)):
        return timeline
    if gap_m(swapped(first), tagged) < 30_000:
        return replace(timeline, cameras=[swapped(camera) for camera in timeline.cameras])
    said = f"The video's subtitles say {written(first.position)}"
    return Timeline([], [], f"{said}, but its tags say {written(tagged.position)}.")


def parse_srt(text: str) -> Timeline:
    """SubRip, WebVTT or ASS. What a cue does not say stays unknown."""
    return _timeline(_cues(text))


def _cues(text: str) -> Iterator[Cue]:
    for found in _CUE.finditer(text):
        start, end = (
            sum(
                float(part) * 60**at
                for at, part in enumerate(clock.replace(",", ".").split(":")[::-1])
            )
            for clock in found.groups()
            if clock
        )
        words = text[found.end() : found.end() + _CUE_CHARACTERS]
        yield start, end, words.partition("-->")[0].partition("Dialogue:")[0]


def _timeline(cues: Iterable[Cue]) -> Timeline:
    seconds: list[float] = []
    cameras: list[Camera] = []
    lasts = 0.0
    for start, end, text in cues:
        if not seconds or start >= seconds[-1] + _STEP_SECONDS:
            cue = " ".join(re.sub(r"\\[Nn]", " ", text[:_CUE_CHARACTERS]).split())
            # An MP4's cue begins with its length, which may read as a letter.
            cue, lasts = re.sub(r"^[\0-\7].", "", cue), end - start
            seconds.append(start)
            cameras.append(_position(cue).updated(_attitude(cue)).updated(_time(cue)))
    if lasts > 1:
        drift = (cameras[-1].accuracy_m or 0) + lasts * _DRONE_SPEED
        seconds.append(seconds[-1] + lasts)
        cameras.append(replace(cameras[-1], accuracy_m=drift))
    return Timeline(seconds, cameras, "The video's subtitles give no position for this moment.")


def _position(cue: str) -> Camera:
    cue = _SEXAGESIMAL.sub(lambda angle: f"{parse_degrees(angle[0], 'longitude') or 0:.5f}", cue)
    cue = re.sub(r"(?<=tude)( ?: ?-?\d{1,3}),(?=\d{4})", r"\1.", cue)
    pair = None
    if (north := _LATITUDE.search(cue)) and (east := _LONGITUDE.search(cue)):
        texts = north[1], east[1]
    elif pair := _PAIR.search(cue):
        # The Matrice series, known by the M after its third value, alone puts latitude first.
        first = set(pair[1]) & set("NS") or (pair[4] and not set(pair[1]) & set("EW"))
        texts = (pair[1], pair[2]) if first else (pair[2], pair[1])
    elif lettered := _LETTERED.search(cue):
        texts = lettered[1], lettered[2]
    else:
        return Camera()
    digits = [re.sub(r"[^\d.]", "", text) for text in texts]
    latitude, longitude = (
        -float(number) if re.search(r"-|(?<![a-z])[sw]", text, re.I) else float(number)
        for text, number in zip(texts, digits, strict=True)
    )
    if abs(latitude) > 90 or (pair and looks_swapped(latitude, longitude)):
        latitude, longitude = longitude, latitude
    unit = math.degrees(1) if looks_like_radians(latitude, longitude) else 1  # the Mavic Air 2
    if not is_fix(latitude, longitude):
        return Camera()
    rounding = 111_000 * unit / 10 ** max(len(number.partition(".")[2]) for number in digits)
    return Camera(latitude * unit, longitude * unit, accuracy_m=max(rounding, GPS_ERROR_M))


def _attitude(cue: str) -> Camera:
    angles = {name: float(value) for name, value in _NAMED.findall(cue)}
    for part, *values in _LISTED.findall(cue):
        names = ("gb_pitch", "gb_roll", "gb_yaw") if part == "G" else ("", "", "drone_yaw")
        angles |= zip(names, map(float, values), strict=True)
    gimbal = (angles.get(f"gb_{axis}") for axis in ("yaw", "pitch", "roll"))
    height = _HEIGHT.search(cue)
    metres = float(height[1]) * (0.3048 if height[2] else 1) if height else None
    camera = gimbal_camera(*gimbal, aircraft_yaw=angles.get("drone_yaw"))
    return camera.updated(flying_height(metres, "take-off"))


def _time(cue: str) -> Camera:
    if not (stamp := _DATE.search(cue)):
        return Camera()
    year, month, day, hour, minute, second, thousandths = map(int, stamp.groups("0"))
    try:
        moment = datetime(year, month, day, hour, minute, second, thousandths * 1000)
    except ValueError:
        return Camera()
    return Camera(time=moment.isoformat())
