"""Put the pixels of a photo or a mosaic on the ground."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING, Any, Literal

from dossel.geo.camera import GPS_ERROR_M, MAX_TILT, Camera
from dossel.geo.coordinates import LatLon, moved, offset_m

if TYPE_CHECKING:
    from pyproj import Transformer

CANOPY_M = 35.0
"""How far the ground or canopy may be from the level that the drone took off from."""
_SCALE_ERROR = 0.1
# In a crosswind, a light wing points far from its course.
_YAW_ERROR = {"gimbal": 5, "aircraft": 10, "log": 10, "compass": 15, "course": 40, "turned": 180}
_TILT_ERROR = 2.0

Basis = Literal["ground", "turned", "mosaic", "camera", "oblique"]
BASES: dict[Basis, str] = {
    "ground": "Projected from the camera's position, height and angles.",
    "turned": "Projected from the camera's tags, but an editor may have turned the photo since.",
    "mosaic": "From the mosaic's own coordinates.",
    "camera": "The camera's position: its height, angles or focal length are not known.",
    "oblique": "The camera's position: the view is oblique, so the thing may be far from it.",
}


@dataclass(frozen=True)
class Place:
    latitude: float
    longitude: float
    uncertainty_m: float | None
    """An estimate of how far off it may be. None where nothing bounds that."""
    basis: Basis

    @property
    def position(self) -> LatLon:
        return self.latitude, self.longitude

    @property
    def located(self) -> bool:
        """Whether this is the place of the thing itself, and not just of the camera."""
        return self.basis not in ("camera", "oblique")

    @property
    def explanation(self) -> str:
        return BASES[self.basis]


@dataclass(frozen=True)
class Ground:
    """`Ground.restore(dataclasses.asdict(ground))` survives JSON."""

    shape: tuple[int, int]
    """Height and width in full-size, upright pixels."""
    resolution: float | None = None
    """Metres per full-size pixel."""
    camera: Camera = Camera()  # noqa: RUF009 (it is frozen)
    transform: tuple[float, ...] | None = None
    crs: str | None = None

    @classmethod
    def of_photo(
        cls, camera: Camera, shape: tuple[int, int], resolution: float | None = None
    ) -> Ground:
        """`resolution` is the user's, and overrides the camera's."""
        return cls(shape, resolution or camera.resolution, camera)

    @classmethod
    def of_mosaic(
        cls,
        transform: Sequence[float],
        crs: object,
        shape: tuple[int, int],
        resolution: float | None = None,
    ) -> Ground:
        """From rasterio's transform and CRS. A CRS not tied to the Earth locates nothing."""
        grid = tuple(transform)[:6], str(crs)
        mosaic, x, y = cls(shape, None, Camera(), *grid), shape[1] / 2, shape[0] / 2
        here, right, below = (mosaic.locate(*at) for at in ((x, y), (x + 1, y), (x, y + 1)))
        if not (here and right and below):
            return cls(shape, resolution)
        # Measured on the ground, as a CRS's unit may be feet, degrees or Mercator's false metres.
        (a, b), (c, d) = (offset_m(here.position, to.position) for to in (right, below))
        return cls(shape, resolution or math.sqrt(abs(a * d - b * c)) or None, Camera(), *grid)

    @classmethod
    def restore(cls, state: dict[str, Any]) -> Ground:
        transform = tuple(state["transform"]) if state["transform"] else None
        camera = Camera(**state["camera"])
        return cls(tuple(state["shape"]), state["resolution"], camera, transform, state["crs"])

    @property
    def position(self) -> LatLon | None:
        """The camera's position, or the middle of a mosaic."""
        middle = self.locate(self.shape[1] / 2, self.shape[0] / 2) if self.transform else None
        return middle.position if middle else self.camera.position

    @property
    def footprint(self) -> tuple[LatLon, ...] | None:
        """The corners on the ground, counter-clockwise from the top left."""
        height, width = self.shape
        return self.outline(((0, 0), (0, height), (width, height), (width, 0)))

    def outline(self, points: Sequence[tuple[float, float]]) -> tuple[LatLon, ...] | None:
        """These pixels on the ground, if all of them can be located."""
        places = [self.locate(x, y) for x, y in points]
        located = tuple(place.position for place in places if place and place.located)
        return located if len(located) == len(points) else None

    def locate(self, x: float, y: float) -> Place | None:
        """Where a point is, counting pixels from the top left corner. None with no position."""
        if self.transform and self.crs:
            return self._in_mosaic(x, y, self.transform, self.crs)
        camera = self.camera
        if camera.position is None:
            return None
        if camera.oblique:
            return Place(*camera.position, None, "oblique")
        error = camera.accuracy_m or GPS_ERROR_M
        if not self.resolution:
            return Place(*camera.position, None, "camera")
        right, ahead = (self.resolution * pixels for pixels in self._from_axis(x, y))
        height = camera.focal * self.resolution if camera.focal else camera.height
        if camera.yaw is None or camera.pitch is None:
            tilt = MAX_TILT if camera.tilt is None else camera.tilt
            reach = math.hypot(right, ahead) + (height or 0) * math.tan(math.radians(tilt))
            return Place(*camera.position, reach + self._error(reach, height, error), "camera")
        if height:
            right, ahead = _tilted(right, ahead, height, camera.pitch + 90, camera.roll or 0)
        sine, cosine = math.sin(math.radians(camera.yaw)), math.cos(math.radians(camera.yaw))
        position = moved(
            camera.position, right * cosine + ahead * sine, ahead * cosine - right * sine
        )
        error = self._error(math.hypot(right, ahead), height, error)
        return Place(*position, error, "turned" if camera.yaw_source == "turned" else "ground")

    def _from_axis(self, x: float, y: float) -> tuple[float, float]:
        """Pixels to the right of and above the centre, as the sensor lay."""
        across, down = x - self.shape[1] / 2, y - self.shape[0] / 2
        code = self.camera.orientation or 1
        if code >= 5:
            across, down = down, across
        return -across if code in (2, 3, 7, 8) else across, down if code in (3, 4, 6, 7) else -down

    def _error(self, reach: float, height: float | None, gps_error: float) -> float:
        """The errors of position, scale, yaw and tilt, `reach` metres from under the camera."""
        scale = _SCALE_ERROR
        if height and self.camera.height_source == "take-off":
            scale = max(scale, min(1.0, CANOPY_M / height))
        yaw = 2 * math.sin(math.radians(_YAW_ERROR.get(self.camera.yaw_source or "", 0)) / 2)
        tilt = math.radians(_TILT_ERROR)
        return math.hypot(gps_error, reach * scale, reach * yaw, (height or 0) * tilt)

    def _in_mosaic(self, x: float, y: float, grid: Sequence[float], crs: str) -> Place | None:
        if (to_wgs84 := _to_wgs84(crs)) is None:
            return None
        a, b, c, d, e, f = grid
        longitude, latitude = to_wgs84.transform(a * x + b * y + c, d * x + e * y + f)
        if not (abs(latitude) <= 90 and abs(longitude) <= 360):
            return None
        error = max(GPS_ERROR_M, self.resolution or 0)
        return Place(latitude, math.remainder(longitude, 360), error, "mosaic")


def _tilted(
    right: float, ahead: float, height: float, nose_up: float, roll: float
) -> tuple[float, float]:
    """Where the ray to (`right`, `ahead`) meets level ground once the camera tilts."""
    roll, nose_up = math.radians(roll), math.radians(nose_up)
    down = right * math.sin(roll) + height * math.cos(roll)
    right = right * math.cos(roll) - height * math.sin(roll)
    ahead, down = (
        ahead * math.cos(nose_up) + down * math.sin(nose_up),
        down * math.cos(nose_up) - ahead * math.sin(nose_up),
    )
    stretch = height / max(down, height / 10)
    return right * stretch, ahead * stretch


@lru_cache(maxsize=16)
def _to_wgs84(crs: str) -> Transformer | None:
    from pyproj import Transformer
    from pyproj.exceptions import ProjError

    try:
        return Transformer.from_crs(crs, "EPSG:4326", always_xy=True)
    except ProjError:
        return None
