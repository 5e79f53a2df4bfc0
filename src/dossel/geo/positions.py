"""Find each frame's camera: from its tags, a video's subtitles, a flight log and the options."""

import logging
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from pathlib import Path

from dossel.errors import InputError
from dossel.files import StrPath
from dossel.frame_names import FrameNames
from dossel.geo.camera import Camera, flying_height
from dossel.geo.logs import read_gpx, read_log
from dossel.geo.srt import parse_srt
from dossel.geo.tags import read_camera
from dossel.geo.timeline import Timeline
from dossel.tables import read_text

_notices = logging.getLogger("dossel")

Source = tuple[str, Path, float | None]
"""A frame's name, its file, and its second if the file is a video."""


@dataclass(frozen=True)
class Positions:
    logged: Mapping[str, Camera] = field(default_factory=dict)
    """What the flight log says of each frame, by the frame's name."""
    height: float | None = None

    @classmethod
    def read(
        cls,
        frames: list[Source],
        log: StrPath | Mapping[str, Camera] | None = None,
        *,
        clock_offset: str | float | None = None,
        height: float | None = None,
        crs: str | None = None,
    ) -> Positions:
        """Match a log to the flight's frames, and warn of those that it leaves out."""
        if height is not None and flying_height(height, "given").height is None:
            raise InputError(f"--height is in metres and must be 1 or more, not {height}.")
        if isinstance(log, Mapping):
            return cls(log, height)
        if log is not None and Path(log).suffix.lower() == ".gpx":
            return cls(_by_time(frames, Path(log), _parse_offset(clock_offset)), height)
        if clock_offset is not None:
            raise InputError("--clock-offset is for a GPX track. Give one with --log.")
        return cls({} if log is None else _by_name(frames, Path(log)), height)

    def camera(self, name: str, path: Path, seconds: float | None = None) -> Camera:
        """The log overrides the frame's own values, and --height overrides both."""
        camera = _own_camera(path, seconds)
        if logged := self.logged.get(name):
            camera = (replace(camera, accuracy_m=None) if logged.position else camera).updated(
                logged
            )
        return camera.updated(flying_height(self.height, "given")) if self.height else camera

    def fingerprint(self, name: str, path: Path, seconds: float | None = None) -> str:
        """Changes when the camera would, though the frame's file has not. Empty for tags alone."""
        said = self.logged.get(name, Camera()).state | (
            {"given": self.height} if self.height else {}
        )
        if seconds is not None:
            said = _own_camera(path, seconds).state | said
        return repr(said) if said else ""


def _own_camera(path: Path, seconds: float | None) -> Camera:
    if seconds is None:
        return read_camera(path)
    for suffix in (".SRT", ".srt", ".Srt"):
        if (subtitles := path.with_suffix(suffix)).is_file():
            return _telemetry(subtitles, subtitles.stat().st_mtime_ns).at(seconds)
    return Camera()


@lru_cache(maxsize=4)
def _telemetry(path: Path, _modified: int) -> Timeline:
    try:
        return parse_srt(read_text(path))
    except InputError as error:  # the video itself can still be examined
        _notices.warning("%s Its video has no positions.", error)
        return Timeline([], [])


def _by_name(frames: list[Source], path: Path) -> dict[str, Camera]:
    names = FrameNames(name for name, _, _ in frames)
    cameras: dict[str, Camera] = {}
    for row, camera in read_log(path):
        found = names.find(row["path"])
        if len(found) > 1:
            raise row.error(f"{row['path']} could be {found[0]} or {found[1]}. Add the folder.")
        if found and cameras.setdefault(found[0], camera) != camera:
            raise row.error(f"{found[0]} is already in the log, with other values.")
    if frames and not cameras:
        raise InputError(f"{path} names none of the frames, such as {frames[0][0]}.")
    if missing := [name for name, _, _ in frames if name not in cameras]:
        _notices.warning("Frames not in %s: %d, such as %s.", path, len(missing), missing[0])
    return cameras


def _by_time(frames: list[Source], path: Path, offset: timedelta | None) -> dict[str, Camera]:
    track = read_gpx(path)
    cameras, missed = {}, []
    for name, source, seconds in frames:
        own = _own_camera(source, seconds)
        if own.position:  # its own fix, taken with the picture, is the better one
            continue
        moment = _true_time(name, own.time, offset) if own.time else None
        if moment and (fix := track.at(moment.timestamp())).position:
            cameras[name] = replace(fix, time=moment.isoformat())
        else:
            missed.append(
                f"{name}, " + (f"taken at {_utc(moment.timestamp())}" if moment else "with no time")
            )
    if missed:
        span = f"{_utc(track.seconds[0])} to {_utc(track.seconds[-1])}"
        trouble = f"Frames off the track in {path} ({span}): {len(missed)}, such as {missed[0]}."
        if len(missed) == len(frames):
            raise InputError(f"{trouble} Check --clock-offset.")
        _notices.warning(trouble)
    return cameras


def _true_time(name: str, written: str, offset: timedelta | None) -> datetime | None:
    moment = datetime.fromisoformat(written)
    if not 1980 <= moment.year < 3000:
        return None
    if offset is not None:
        return moment.replace(tzinfo=UTC) - offset
    if moment.tzinfo is None:  # taken as UTC, it could land on the wrong hour of a long track
        raise InputError(
            f"{name} does not say which time zone its clock was in. Pass --clock-offset: "
            "-4:00 for a camera set to Manaus time, or 0 for UTC."
        )
    return moment


def _utc(seconds: float) -> str:
    moment = datetime(1970, 1, 1) + timedelta(seconds=min(max(seconds, 0), 1e11))
    return f"{moment:%Y-%m-%d %H:%M:%S} UTC"


def _parse_offset(offset: str | float | None) -> timedelta | None:
    """Seconds, or hours and minutes with a colon."""
    if offset is None:
        return None
    text = str(offset).strip()
    if re.fullmatch(r"[+-]?\d{1,9}(\.\d+)?", text):
        if isinstance(offset, str) and 0 < abs(float(text)) <= 14:
            raise InputError(
                f"--clock-offset {text} could be hours or seconds. Write it as H:MM[:SS]:"
                " -4:00 is four hours behind UTC, and 0:00:04 four seconds ahead."
            )
        return timedelta(seconds=float(text))
    if clock := re.fullmatch(r"([+-]?)(\d{1,6}):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))?", text):
        size = timedelta(hours=int(clock[2]), minutes=int(clock[3]), seconds=float(clock[4] or 0))
        return -size if clock[1] == "-" else size
    raise InputError(f"--clock-offset takes seconds or H:MM[:SS], such as -4:00, not {text!r}.")
