"""Where a camera was and how it pointed, as far as that is known."""

import math
from dataclasses import dataclass, replace
from typing import Any

from dossel.geo.coordinates import LatLon

MAX_TILT = 15.0
"""Degrees from straight down, past which a view is oblique and has no one scale."""
MAX_RANGE = 10.0
"""Heights from the camera, past which a ray grazes the ground too flatly to be followed."""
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
    yaw_error: float | None = None
    """Degrees, where the yaw's sources disagree by more than is usual for them."""
    tilt_error: float | None = None
    """Degrees, where no gimbal holds the camera steady."""
    cause: str | None = None
    """Why there is no position, as a sentence."""

    @property
    def position(self) -> LatLon | None:
        if self.latitude is None or self.longitude is None:
            return None
        return self.latitude, self.longitude

    @property
    def tilt(self) -> float | None:
        """Degrees from straight down."""
        if self.pitch is None:
            return None
        nose, roll = math.radians(self.pitch + 90), math.radians(self.roll or 0)
        return math.degrees(math.acos(math.cos(nose) * math.cos(roll)))

    @property
    def oblique(self) -> bool:
        return (self.tilt or 0) > MAX_TILT

    @property
    def stretch(self) -> float | None:
        """How much coarser the middle of the view is than a view straight down."""
        down = math.cos(math.radians(self.tilt or 0)) if self.oblique else 1
        return float(down**-1.5) if down > 1 / MAX_RANGE else None

    @property
    def resolution(self) -> float | None:
        """Metres per pixel in the middle of the view."""
        if self.height and self.focal and self.stretch:
            return self.height / self.focal * self.stretch
        return None

    @property
    def state(self) -> dict[str, Any]:
        """What is known, for JSON. `Camera(**state)` brings it back."""
        return {name: value for name, value in vars(self).items() if value is not None}

    def updated(self, other: Camera) -> Camera:
        """This camera, with whatever `other` knows put in its place."""
        return Camera(**vars(self) | other.state)


def gimbal_camera(
    yaw: float | None = None,
    pitch: float | None = None,
    roll: float | None = None,
    *,
    aircraft_yaw: float | None = None,
    faces_nose: bool = False,
) -> Camera:
    """A camera from a gimbal's angles. Its roll is about the lens, so it turns a downward view.

    Where its yaw and the aircraft's differ, the error covers both. A gimbal that `faces_nose`
    takes the aircraft's, since its own drifts, or is left at zero.
    """
    if yaw == pitch == 0 and not roll:  # what a gimbal that records no angles writes
        yaw = pitch = roll = None
    source, error, flip = "gimbal", None, 180 if abs(roll or 0) > 90 else 0
    if aircraft_yaw is not None:
        apart = abs(math.remainder((yaw or 0) + flip - aircraft_yaw, 360))
        recorded = yaw if faces_nose else yaw is not None
        error = apart + 5 if recorded and apart > 5 else None
        if yaw is None or (faces_nose and apart > 15):
            yaw, source = aircraft_yaw - flip, "aircraft"
    if roll and pitch is not None:
        # The same pose as a yaw, then a pitch, then a swing to the left, as an aircraft turns.
        tilt, turn = math.radians(pitch + 90), math.radians(roll)
        swing = math.atan2(math.sin(turn), math.cos(turn) * math.cos(tilt))
        pitch = math.degrees(math.asin(math.sin(tilt) * math.cos(turn))) - 90
        roll = math.degrees(math.atan2(math.sin(tilt) * math.sin(turn), math.cos(tilt)))
        yaw = None if yaw is None else yaw + math.degrees(swing)
    elif roll and yaw is not None:
        yaw += roll
    if yaw is None:
        return Camera(pitch=pitch, roll=roll)
    return Camera(yaw=yaw % 360, yaw_source=source, yaw_error=error, pitch=pitch, roll=roll)


def fixed_camera(yaw: float | None, nose: float, roll: float | None) -> Camera:
    """A camera in the belly, which looks straight down when the aircraft is level."""
    if abs(roll or 0) > 90:  # no aircraft surveys upside down: this is a gimbal's flip
        return gimbal_camera(yaw, nose - 90, roll)
    return replace(gimbal_camera(yaw), pitch=nose - 90, roll=roll, tilt_error=4)


def flying_height(metres: float | None, source: str) -> Camera:
    """A camera at this height. Under a metre it is on the ground or below take-off: no height."""
    if metres is None or not 1 <= metres <= 1e6:
        return Camera()
    return Camera(height=metres, height_source=source)
