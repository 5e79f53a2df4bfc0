"""A camera's path through time, from a track or a video's subtitles."""

import math
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, replace

from dossel.geo.camera import GPS_ERROR_M, Camera
from dossel.geo.coordinates import moved, offset_m

MAX_GAP_SECONDS = 120.0
"""Between fixes further apart than this, the aircraft could have been anywhere."""
_CLOCK_ERROR_SECONDS = 1.0


@dataclass(frozen=True)
class Timeline:
    seconds: Sequence[float]
    """In rising order."""
    cameras: Sequence[Camera]
    cause: str | None = None
    """Why a moment has no position."""

    def at(self, second: float) -> Camera:
        """The nearest fix, moved to where the camera was by then. Empty off the track."""
        camera = self._near(second)
        return camera if camera.position else replace(camera, cause=self.cause)

    def _near(self, second: float) -> Camera:
        if not self.seconds:
            return Camera()
        after = min(bisect_right(self.seconds, second), len(self.seconds) - 1)
        before = max(after - 1, 0)
        nearest = min(before, after, key=lambda fix: abs(self.seconds[fix] - second))
        camera, gap = self.cameras[nearest], self.seconds[after] - self.seconds[before]
        start, end = self.cameras[before].position, self.cameras[after].position
        lapse = abs(self.seconds[nearest] - second)
        first, last = self.cameras[before].yaw, self.cameras[after].yaw
        if (
            first is not None
            and last is not None
            and abs(turn := math.remainder(last - first, 360)) > 5
        ):
            camera = replace(camera, yaw_error=max(camera.yaw_error or 0, abs(turn)))
        if not (start and end and 0 < gap <= MAX_GAP_SECONDS and second <= self.seconds[after]):
            return camera if lapse <= _CLOCK_ERROR_SECONDS else Camera()
        east, north = offset_m(start, end)
        share = (second - self.seconds[before]) / gap
        latitude, longitude = moved(start, east * share, north * share)
        # The clocks may differ a little, and the aircraft may have turned since the fix.
        drift = math.hypot(east, north) / gap * (_CLOCK_ERROR_SECONDS + lapse / 2)
        accuracy = math.hypot(camera.accuracy_m or GPS_ERROR_M, drift)
        return replace(camera, latitude=latitude, longitude=longitude, accuracy_m=accuracy)
