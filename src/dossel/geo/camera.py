"""Where a camera was and how it pointed, as far as that is known."""

import math
from dataclasses import dataclass, fields, replace
from pathlib import Path

from dossel.geo.coordinates import LatLon

MAX_TILT = 15.0
"""Degrees from straight down, past which a view is oblique and has no one scale."""
GPS_ERROR_M = 5.0


@dataclass(frozen=True)
class Camera:
    """What is not known is None."""

    latitude: float | None = None
    longitude: float | None = None
    accuracy_m: float | None = None
    """Of the position, where its source says or implies one."""
    time: str | None = None
    """ISO 8601, with a zone only if the source gives one."""
    height: float | None = None
    """Metres above whatever `height_source` says: never above the sea."""
    height_source: str | None = None
    """"take-off", "log" or "given"."""
    yaw: float | None = None
    """The bearing of the top of the sensor, in degrees clockwise from north."""
    yaw_source: str | None = None
    """"gimbal", "aircraft", "course", "compass", "log", or "turned" if an editor saved it since."""
    pitch: float | None = None
    """Degrees: -90 is straight down and 0 the horizon."""
    roll: float | None = None
    """Degrees by which the view swings to the left."""
    focal: float | None = None
    """The focal length in pixels."""
    orientation: int | None = None
    """The EXIF code that turns the sensor's pixels upright."""

    @property
    def position(self) -> LatLon | None:
        if self.latitude is None or self.longitude is None:
            return None
        return self.latitude, self.longitude

    @property
    def tilt(self) -> float | None:
        """Degrees from straight down."""
        return None if self.pitch is None else math.hypot(self.pitch + 90, self.roll or 0)

    @property
    def oblique(self) -> bool:
        return (self.tilt or 0) > MAX_TILT

    @property
    def resolution(self) -> float | None:
        """Metres per pixel under the camera."""
        if self.height and self.focal and not self.oblique:
            return self.height / self.focal
        return None

    def updated(self, other: Camera) -> Camera:
        """This camera, with whatever `other` knows put in its place."""
        known = {field.name: getattr(other, field.name) for field in fields(other)}
        return replace(self, **{name: value for name, value in known.items() if value is not None})


def gimbal_camera(yaw: float | None, pitch: float | None, roll: float | None) -> Camera:
    """A camera from a gimbal's angles. Its roll is about the lens, so it turns a downward view."""
    if roll and yaw is not None:
        yaw += roll
    if roll and pitch is not None:
        tilt, turn = pitch + 90, math.radians(roll)
        pitch, roll = tilt * math.cos(turn) - 90, tilt * math.sin(turn)
    if yaw is None:
        return Camera(pitch=pitch, roll=roll)
    return Camera(yaw=yaw % 360, yaw_source="gimbal", pitch=pitch, roll=roll)


def flying_height(metres: float | None, source: str) -> Camera:
    """A camera at this height. Under a metre it is on the ground or below take-off: no height."""
    if metres is None or not 1 <= metres <= 1e6:
        return Camera()
    return Camera(height=metres, height_source=source)


def read_camera(path: Path) -> Camera:
    """What a photo's EXIF and XMP tags say. A file with none, or with broken ones, says nothing."""
    from dossel.geo.tags import camera_from_tags

    return camera_from_tags(path)
