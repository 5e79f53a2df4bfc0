"""Find each frame's camera: from its tags, a video's subtitles, a flight log and the options."""

import logging
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

from dossel.errors import InputError
from dossel.files import StrPath
from dossel.geo.camera import Camera, flying_height
from dossel.geo.checks import neighbours, strays, written
from dossel.geo.crs import known_crs
from dossel.geo.logs import read_log
from dossel.geo.matching import match_log
from dossel.geo.srt import read_subtitles
from dossel.geo.tags import read_camera

Source = tuple[str, Path, float | None]
"""A frame's name, its file, and its second if the file is a video."""


class Positions:
    """The cameras of one survey. It remembers tags, so make another when photos change."""

    def __init__(
        self,
        logged: Mapping[str, Camera] | None = None,
        height: float | None = None,
        frames: Sequence[Source] = (),
    ) -> None:
        self.logged = logged or {}
        """What the flight log says of each frame, by the frame's name."""
        self.height = height
        self._photos = list(dict.fromkeys(path for _, path, seconds in frames if seconds is None))
        self._order = {path: at for at, path in enumerate(self._photos)}
        self._tags = lru_cache(1024)(read_camera)  # each photo is also two others' neighbour

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        """It goes to a cluster's workers without the tags that it remembers."""
        return Positions, (self.logged, self.height, [("", path, None) for path in self._photos])

    @classmethod
    def read(
        cls,
        frames: Sequence[Source],
        log: StrPath | Mapping[str, Camera] | None = None,
        *,
        clock_offset: str | float | None = None,
        height: float | None = None,
        crs: str | None = None,
    ) -> Positions:
        """Match a log to the frames, in flight order. `log` may be an earlier survey's `logged`."""
        if height is not None and flying_height(height, "given").height is None:
            raise InputError(f"--height is in metres and must be 1 or more, not {height}.")
        if crs is not None:
            known_crs(crs)
        if log is None and clock_offset is not None:
            raise InputError("--clock-offset is for a track. Give one with --log.")
        if log is None or isinstance(log, Mapping):
            return cls(log, height, frames)
        offset, positions = _parse_offset(clock_offset), cls(None, height, frames)
        table = read_log(Path(log), crs)
        tagged = {name: positions._own(path, seconds) for name, path, seconds in frames}
        paths = {name: path for name, path, _ in frames}
        positions.logged = match_log(table, tagged, paths, offset)
        return positions

    def camera(self, name: str, path: Path, seconds: float | None = None) -> Camera:
        """The log overrides the frame's own values, and --height overrides both."""
        camera = self._own(path, seconds)
        if logged := self.logged.get(name):
            if logged.position:
                camera = replace(camera, accuracy_m=None, cause=None)
            if logged.yaw is not None:
                camera = replace(camera, yaw_error=None)
            if logged.pitch is not None:
                camera = replace(camera, roll=None, tilt_error=None)
            camera = camera.updated(logged)
        return camera.updated(flying_height(self.height, "given")) if self.height else camera

    def fingerprint(self, name: str, path: Path, seconds: float | None = None) -> str:
        """Changes when the camera would, though the frame's file has not. Empty for tags alone."""
        said = self.logged.get(name, Camera()).state
        if seconds is not None:
            said = self._own(path, seconds).state | said
        return repr((said, self.height)) if said or self.height else ""

    def _own(self, path: Path, seconds: float | None) -> Camera:
        if seconds is not None:
            return read_subtitles(path).at(seconds)
        camera = self._tags(path)
        if camera.position is None or path not in self._order:
            return camera
        near = [self._photos[at] for at in neighbours(self._order[path], len(self._photos))]
        around = [self._tags(other) for other in near]
        if not strays(camera, around) or any(other.parent != path.parent for other in near):
            return camera
        logging.getLogger("dossel").warning(
            "The tags of %s say %s, but those of %s say %s. Its position is left out.",
            *(path, written(camera.position), near[0].name, written(around[0].position)),
        )
        cause = "Its tags put it further from the frames around it than an aircraft can fly."
        return replace(camera, latitude=None, longitude=None, accuracy_m=None, cause=cause)


def _parse_offset(offset: str | float | None) -> float | None:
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
        return float(text)
    if clock := re.fullmatch(r"([+-]?)(\d{1,6}):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))?", text):
        size = int(clock[2]) * 3600 + int(clock[3]) * 60 + float(clock[4] or 0)
        return -size if clock[1] == "-" else size
    raise InputError(f"--clock-offset takes seconds or H:MM[:SS], such as -4:00, not {text!r}.")
