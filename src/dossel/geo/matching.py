"""Match a log's rows to a flight's frames: by name, by number, in order or by time."""

import logging
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace
from datetime import datetime, timedelta
from pathlib import Path, PurePosixPath

from dossel.errors import InputError
from dossel.frame_names import FrameNames
from dossel.geo.camera import GPS_ERROR_M, Camera
from dossel.geo.checks import clock_seconds, disagree, gap_m, neighbours, strays, written
from dossel.geo.logs import Log
from dossel.geo.timeline import Timeline

_notices = logging.getLogger("dossel")

_STRAY_M = 50_000
_ANGLES = ("yaw", "yaw_source", "yaw_error", "pitch", "roll", "tilt_error")

Cameras = Mapping[str, Camera]


def match_log(
    log: Log, tagged: Cameras, paths: Mapping[str, Path], offset: float | None
) -> dict[str, Camera]:
    """What the log adds to each frame's own camera, or why it has no position for the frame.

    `offset` is the camera's clock minus the log's, in seconds.
    """
    pairs: list[tuple[int, str]] = []
    if log.by in ("name", "number"):
        if offset is not None:
            raise InputError(f"--clock-offset is for a track, but {log.path} names its frames.")
        pairs = list(_named(log, tagged) if log.by == "name" else _numbered(log, paths))
        if tagged and not pairs:
            raise InputError(f"{log.path} names none of the frames, such as {next(iter(tagged))}.")
    elif log.by == "time" or not (pairs := _ordered(log, tagged)):
        return _by_time(log, tagged, offset)
    rows: dict[str, int] = {}
    for at, name in pairs:
        if log.cameras[rows.setdefault(name, at)] != log.cameras[at]:
            raise log.rows[at].error(f"{name} is already in the log, with other values.")
    if missing := [name for name in tagged if name not in rows]:
        _notices.warning("Frames not in %s: %d, such as %s.", log.path, len(missing), missing[0])
    absent = {
        name: Camera(cause="It is not in the log.") for name in missing if not tagged[name].position
    }
    return absent | {name: _checked(log, at, name, tagged[name]) for name, at in rows.items()}


def _named(log: Log, tagged: Cameras) -> Iterator[tuple[int, str]]:
    names = FrameNames(tagged)
    for at, row in enumerate(log.rows):
        found = names.find(row["path"])
        if len(found) > 1:
            raise row.error(f"{row['path']} could be {found[0]} or {found[1]}. Add the folder.")
        yield from ((at, name) for name in found)


def _numbered(log: Log, paths: Mapping[str, Path]) -> Iterator[tuple[int, str]]:
    """DJI numbers the photos of each folder, and leaves the log in that folder."""
    folder = log.path.absolute().parent
    beside = [name for name, path in paths.items() if path.absolute().parent == folder]
    numbered = defaultdict(list)
    for name in beside or paths:
        if found := re.search(r"(?<!\d)(\d{1,6})\D*$", PurePosixPath(name).stem):
            numbered[int(found[1])].append((name[: name.rfind(found[1])], name))
    for at, row in enumerate(log.rows):
        shots = dict(numbered[int(row["path"])])  # one shot may have a file for each lens
        if len(shots) > 1:
            one, other, *_ = shots.values()
            raise row.error(f"photo {row['path']} could be {one} or {other}. Survey one flight.")
        yield from ((at, name) for _, name in numbered[int(row["path"])])


def _ordered(log: Log, tagged: Cameras) -> list[tuple[int, str]]:
    """An event for each photo, if there are as many, and the photos' times keep step with them."""
    if len(log.cameras) != len(tagged):
        return []
    names = sorted(tagged, key=lambda name: (tagged[name].time or "", name))
    lags = [
        clock_seconds(taken) - clock_seconds(event.time)
        for name, event in zip(names, log.cameras, strict=True)
        if (taken := tagged[name].time) and event.time
    ]
    return list(enumerate(names)) if max(lags, default=0) - min(lags, default=0) <= 2 else []


def _checked(log: Log, at: int, name: str, own: Camera) -> Camera:
    row, logged = log.rows[at], log.cameras[at]
    escape = "Correct the log, or if it is right, add a first line to it: # overrides tags"
    if not log.trusted:
        if disagree(logged, own):
            raise row.error(f"this puts {_both(name, logged, own)}. {escape}")
        around = [log.cameras[near] for near in neighbours(at, len(log.cameras))]
        if not own.position and strays(logged, around, _STRAY_M):
            raise row.error(
                f"this puts {name} at {written(logged.position)}, but the rows around it are at"
                f" {written(around[0].position)}. {escape}"
            )
        if (
            row.heading("height") in ("height", "altura")
            and (logged.height or 0) > 2 * (own.height or 1e9) + 50
        ):
            raise row.error(
                f"this gives {name} a height of {logged.height:.0f} m, but its own tags say"
                f" {own.height:.0f} m. Head the column AGL if it is metres above the ground,"
                " height (ft) if it is feet, or altitude if it is above the sea."
            )
        # A surveyed position outweighs a camera's usual error, but no more than that.
        if (gap := gap_m(logged, own)) > (6 * GPS_ERROR_M if logged.accuracy_m else GPS_ERROR_M):
            logged = replace(logged, accuracy_m=max(gap, logged.accuracy_m or 0))
        if logged.tilt_error and own.pitch is not None:  # the aircraft's angles, and the camera's
            logged = _without_angles(logged)
    if log.doubt and logged.tilt_error:
        raise log.doubt.error(
            f"a pitch of {log.doubt['pitch'][:20]} could count from the horizon or from straight"
            " down. Head the column gimbal pitch if -90 is down, or aircraft pitch if 0 is."
        )
    if logged.position or own.position:
        return logged
    return replace(logged, cause="Its row in the log has no position.")


def _without_angles(camera: Camera) -> Camera:
    return Camera(**vars(camera) | dict.fromkeys(_ANGLES))


def _both(name: str, logged: Camera, own: Camera) -> str:
    return (
        f"{name} at {written(logged.position)}, but its own tags say {written(own.position)},"
        f" {gap_m(logged, own) / 1000:.1f} km away"
    )


def _by_time(log: Log, tagged: Cameras, offset: float | None) -> dict[str, Camera]:
    fixes = {  # the first of those that share a second is the nearest to it
        _utc_seconds(fix.time): fix for fix in reversed(log.cameras) if fix.time and fix.position
    }
    if not fixes:
        raise InputError(f"{log.path} has no row with both a time and a position.")
    track = Timeline(sorted(fixes), [fixes[second] for second in sorted(fixes)])
    zoned = datetime.fromisoformat(str(track.cameras[0].time)).tzinfo
    cameras, missed, clash = {}, [], None
    for name, own in tagged.items():
        second = None
        if own.time and 1980 <= (moment := datetime.fromisoformat(own.time)).year < 3000:
            if offset is not None or (zoned and moment.tzinfo):
                second = (
                    _utc_seconds(own.time) if offset is None else clock_seconds(own.time) - offset
                )
            elif not own.position:  # taken as UTC, it could land on the wrong hour of a long track
                raise InputError(
                    f"{name if zoned else log.path} does not say which time zone its clock was in."
                    " Pass --clock-offset, the camera's clock minus the log's: -4:00 for a camera"
                    " set to Manaus time and a log in UTC, or 0 if they agree."
                )
        fix = Camera() if second is None else track.at(second)
        if own.position:  # its own fix, taken with the picture, is the better one
            if disagree(fix, own):
                clash = _both(name, fix, own)
            elif fix.height and not own.height:
                cameras[name] = Camera(height=fix.height, height_source=fix.height_source)
        elif second is not None and fix.position:
            time = f"{_moment(second).isoformat()}+00:00" if zoned else own.time
            cameras[name] = replace(fix if own.pitch is None else _without_angles(fix), time=time)
        elif second is None:
            cameras[name] = Camera(cause="It has no time by which to find it on the track.")
            missed.append(f"{name}, with no time")
        else:
            cameras[name] = Camera(cause="It was taken off the track, or in a gap of it.")
            missed.append(f"{name}, taken at {_shown(second)}")
    if clash and not log.trusted and any(camera.position for camera in cameras.values()):
        raise InputError(f"{log.path} puts {clash}. Check --clock-offset.")
    if missed:
        span = f"{_shown(track.seconds[0])} to {_shown(track.seconds[-1])}"
        trouble = (
            f"Frames off the track in {log.path} ({span}): {len(missed)}, such as {missed[0]}."
        )
        # Frames with no time contradict nothing, and no option would place them.
        if len(missed) == len(tagged) and any(own.time for own in tagged.values()):
            raise InputError(f"{trouble} Check --clock-offset.")
        _notices.warning(trouble)
    return cameras


def _utc_seconds(time: str) -> float:
    zone = datetime.fromisoformat(time).utcoffset() or timedelta()
    return clock_seconds(time) - zone.total_seconds()


def _moment(seconds: float) -> datetime:
    return datetime(1970, 1, 1) + timedelta(seconds=min(max(seconds, 0), 1e11))


def _shown(seconds: float) -> str:
    return f"{_moment(seconds):%Y-%m-%d %H:%M:%S} UTC"
