"""Put the pixels of a photo or a mosaic on the ground, and places on the ground back in pixels.

Pixels are (x, y) from the top left corner of the full-size, upright image, and positions are
(latitude, longitude). Arrays of either have the shape (..., 2), and hold NaN for no answer.
"""

import cmath
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from dossel.geo.camera import GPS_ERROR_M, MAX_RANGE, MAX_TILT, Camera
from dossel.geo.coordinates import Floats, LatLon, offsets_m, positions_at
from dossel.geo.crs import misfit, to_wgs84

CANOPY_M = 35.0
"""How far the ground or canopy may be from the level that the drone took off from."""
_SCALE_ERROR = 0.1
# In a crosswind, a light wing points far from its course.
_YAW_ERROR = {"gimbal": 5, "aircraft": 10, "log": 10, "compass": 15, "course": 40, "turned": 180}
_TILT_ERROR = 2.0
_MOSAIC_MARGIN = 15
"""Degrees past its CRS's area: some countries map all their land in one UTM zone."""
_FAR_ABOVE = 1e9
"""The focal length of a view with a scale alone, which no tilt distorts."""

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
class Correction:
    """A turn and a scale about `Ground.position`, and then a shift."""

    east_m: float
    north_m: float
    turn: float
    """Degrees clockwise."""
    scale: float
    uncertainty_m: float
    """Of the corrected positions."""

    @property
    def matrix(self) -> Floats:
        turned = cmath.rect(self.scale, math.radians(self.turn))
        a, b = turned.real, turned.imag
        return np.array([[a, b, self.east_m], [-b, a, self.north_m], [0, 0, 1]])


@dataclass(frozen=True)
class Ground:
    """`Ground.restore(ground.state)` survives JSON."""

    shape: tuple[int, int]
    """Height and width in full-size, upright pixels."""
    resolution: float | None = None
    """Metres per full-size pixel, in the middle. Sizes need `resolution_at`."""
    camera: Camera = Camera()  # noqa: RUF009 (it is frozen)
    transform: tuple[float, ...] | None = None
    crs: str | None = None
    correction: Correction | None = None

    @classmethod
    def of_photo(
        cls, camera: Camera, shape: tuple[int, int], resolution: float | None = None
    ) -> Ground:
        """`resolution` is the user's, for a view straight down, and overrides the camera's."""
        if resolution and camera.stretch:
            return cls(shape, resolution * camera.stretch, camera)
        return cls(shape, camera.resolution, camera)

    @classmethod
    def of_mosaic(
        cls,
        transform: Sequence[float],
        crs: object,
        shape: tuple[int, int],
        resolution: float | None = None,
    ) -> Ground:
        """From rasterio's transform and CRS. A CRS not tied to the Earth locates nothing."""
        mosaic = cls(shape, None, Camera(), tuple(transform)[:6], str(crs))
        near = mosaic.positions(np.add([(0, 0), (1, 0), (0, 1)], np.divide(shape[::-1], 2)))
        if np.isnan(near).any():
            cause = "Its coordinate system is missing, or does not put it on the Earth."
            return cls(shape, resolution, Camera(cause=cause))
        x, y = _through(mosaic._grid, np.divide(shape[::-1], 2))
        if trouble := misfit(str(crs), x, y, near[0, 0], near[0, 1], _MOSAIC_MARGIN):
            return cls(shape, resolution, Camera(cause=f"Its middle, {x:.7g}, {y:.7g}, {trouble}"))
        # Measured on the ground, as a CRS's unit may be feet, degrees or Mercator's false metres.
        area = abs(np.linalg.det(offsets_m(tuple(near[0]), near[1:])))
        return replace(mosaic, resolution=resolution or math.sqrt(area) or None)

    @classmethod
    def restore(cls, state: dict[str, Any]) -> Ground:
        transform = tuple(state["transform"]) if state["transform"] else None
        correction = Correction(**state["correction"]) if state.get("correction") else None
        shape, camera = tuple(state["shape"]), Camera(**state["camera"])
        return cls(shape, state["resolution"], camera, transform, state["crs"], correction)

    @property
    def state(self) -> dict[str, Any]:
        correction = self.correction and vars(self.correction)
        return vars(self) | {"camera": self.camera.state, "correction": correction}

    @property
    def position(self) -> LatLon | None:
        """The camera's position, or the middle of a mosaic. A correction does not move it."""
        if not self.transform:
            return self.camera.position
        latitude, longitude = self._in_mosaic(np.divide(self.shape[::-1], 2)).tolist()
        return None if math.isnan(latitude) else (latitude, longitude)

    @property
    def cause(self) -> str | None:
        """Why there is no position, as a sentence. None if there is one."""
        return None if self.position else self.camera.cause or "Its tags hold no position."

    @property
    def located(self) -> bool:
        """Whether pixels have places of their own. Those near the horizon still have none."""
        camera = self.camera
        aimed = self.correction or None not in (camera.yaw, camera.pitch)
        return bool(self.transform or (camera.position and aimed and self._lens))

    @property
    def yaw_error(self) -> float:
        """Degrees by which the camera's yaw may be off. 0 if it has none."""
        usual = _YAW_ERROR.get(self.camera.yaw_source or "", 0)
        return min(max(self.camera.yaw_error or 0, usual), 180)

    @property
    def border(self) -> Floats:
        """The corners in pixels, counter-clockwise, cut short of the horizon. It may be empty."""
        height, width = self.shape
        corners = np.array([(0, 0), (0, height), (width, height), (width, 0)], float)
        if not np.isnan(self.resolutions(corners)).any() or not self._lens:
            return corners
        import shapely

        # The limit of range is a circle on the ground, and so a curve in the picture.
        edge = shapely.segmentize(shapely.Polygon(corners), max(self.shape) / 32)
        around = np.linspace(0, 2 * math.pi, 181)
        limit = np.stack([np.cos(around), np.sin(around)], -1) * self._lens[1] * MAX_RANGE * 0.999
        points = np.vstack(
            [shapely.get_coordinates(edge), _through(np.linalg.inv(self._level), limit)]
        )
        inside = ((points >= 0) & (points <= (width, height))).all(axis=1)
        hull = shapely.multipoints(points[inside & ~np.isnan(self.resolutions(points))]).convex_hull
        if not hull.area:
            return corners[:0]
        ring = shapely.orient_polygons(hull, exterior_cw=True)  # since y runs down
        return np.asarray(shapely.get_coordinates(ring)[:-1], float)

    @property
    def footprint(self) -> tuple[LatLon, ...] | None:
        """`border` on the ground: for most frames, four corners from the top left."""
        return self.outline(self.border) or None if all(self.shape) else None

    def outline(self, points: ArrayLike) -> tuple[LatLon, ...] | None:
        """These pixels on the ground, if all of them can be located."""
        positions = self.positions(np.reshape(points, (-1, 2)))
        return None if np.isnan(positions).any() else tuple(map(tuple, positions.tolist()))

    def locate(self, x: float, y: float) -> Place | None:
        """Where a point is, or failing that the camera. None with no position."""
        camera, (latitude, longitude) = self.camera, self.positions((x, y)).tolist()
        error = float(self.uncertainties((x, y)))
        if not math.isnan(latitude):
            turned = camera.yaw_source == "turned" and not self.correction
            basis: Basis = "mosaic" if self.transform else "turned" if turned else "ground"
            return Place(latitude, longitude, error, basis)
        if camera.position is None:
            return None
        bound = None if math.isnan(error) else error
        return Place(*camera.position, bound, "oblique" if camera.oblique else "camera")

    def positions(self, pixels: ArrayLike) -> Floats:
        """Where these pixels are on the ground."""
        pixels = np.asarray(pixels, float)
        if self.transform and not self.correction:
            return self._in_mosaic(pixels)
        if not (self.located and (origin := self.position)):
            return np.full(pixels.shape, np.nan)
        return positions_at(origin, _through(self._corrector, self._offsets(pixels, origin)))

    def pixels(self, positions: ArrayLike) -> Floats:
        """The inverse of `positions`. A pixel may lie outside the frame."""
        positions = np.asarray(positions, float)
        if not (self.located and (origin := self.position)):
            return np.full(positions.shape, np.nan)
        offsets = _through(np.linalg.inv(self._corrector), offsets_m(origin, positions))
        if not self.transform:
            return _through(np.linalg.inv(self._level), self._in_range(offsets))
        latitude, longitude = np.moveaxis(positions_at(origin, offsets), -1, 0)
        xy = to_wgs84(str(self.crs), longitude, latitude, inverse=True)
        return _through(np.linalg.inv(self._grid), np.stack(xy, -1))

    def resolutions(self, pixels: ArrayLike) -> Floats:
        """Metres per pixel at each: the root of its area on the ground. It needs no position."""
        pixels = np.asarray(pixels, float)
        scale = self.correction.scale if self.correction else 1
        if self.transform or not self._lens:
            even = self.resolution if self.resolution and not self.camera.oblique else np.nan
            return np.full(pixels.shape[:-1], even * scale)
        level = self._level
        near = ~np.isnan(self._in_range(_through(level, pixels))[..., 0])
        down = np.where(near, pixels @ level[2, :2] + level[2, 2], np.nan)
        return np.asarray(scale * np.sqrt(abs(np.linalg.det(level)) / down**3))

    def resolution_at(self, x: float, y: float) -> float | None:
        metres = float(self.resolutions((x, y)))
        return None if math.isnan(metres) else metres

    def uncertainties(self, pixels: ArrayLike) -> Floats:
        """Metres by which each pixel's ground may lie from the place that `locate` gives it."""
        pixels, camera = np.asarray(pixels, float), self.camera
        if self.correction:
            coarser = self.resolutions(pixels) / self.correction.scale / (self.resolution or np.inf)
            return np.asarray(self.correction.uncertainty_m * np.maximum(coarser, 1))
        if self.transform:
            return np.full(pixels.shape[:-1], max(GPS_ERROR_M, self.resolution or 0))
        if not (lens := self._lens):
            return np.full(pixels.shape[:-1], np.nan)
        height = lens[1] if lens[0] != _FAR_ABOVE else 0
        reach = np.linalg.norm(self._in_range(_through(self._level, pixels)), axis=-1)
        if camera.pitch is None:
            reach = reach + height * math.tan(math.radians(MAX_TILT))
        scale = _SCALE_ERROR
        if height and camera.height_source == "take-off":
            scale = max(scale, min(1.0, CANOPY_M / height))
        yaw = 2 * math.sin(math.radians(self.yaw_error) / 2)
        # A small error of tilt moves a ray that grazes the ground a long way.
        raised = np.arctan2(reach, height) + math.radians(camera.tilt_error or _TILT_ERROR)
        tilt = height * np.tan(np.minimum(raised, math.radians(89))) - reach if height else 0
        gps = camera.accuracy_m or GPS_ERROR_M
        error = np.sqrt(gps**2 + (scale**2 + yaw**2) * reach**2 + tilt**2)
        return np.asarray(error if self.located else error + reach)

    def fitted(self, pixels: ArrayLike, positions: ArrayLike, uncertainty_m: float) -> Ground:
        """With the correction that best puts these pixels at these positions: least squares.

        One pair gives a shift alone. The frame needs a position and a scale, but no yaw.
        """
        if not ((origin := self.position) and (self.transform or self._lens)):
            return self
        said = self._offsets(np.asarray(pixels, float).reshape(-1, 2), origin) @ (1, 1j)
        true = offsets_m(origin, np.reshape(positions, (-1, 2))) @ (1, 1j)
        if not (known := ~np.isnan(said + true)).any():
            return self
        said, true = said[known], true[known]
        spread = said - said.mean()
        power = np.vdot(spread, spread).real
        factor = complex(np.vdot(spread, true - true.mean()) / power if power else 1) or 1
        shift = complex(true.mean() - factor * said.mean())
        turn = -math.degrees(cmath.phase(factor))
        correction = Correction(shift.real, shift.imag, turn, abs(factor), uncertainty_m)
        return replace(self, correction=correction)

    @property
    def homography(self) -> Floats:
        """From a located photo's pixels to metres east and north of `position`, at any range."""
        return self._corrector @ self._level

    @property
    def _lens(self) -> tuple[float, float] | None:
        """The focal length in pixels and the height in metres, if enough is known of them."""
        focal, height, stretch = self.camera.focal, self.camera.height, self.camera.stretch
        if not (self.resolution and stretch):
            return (focal, height) if focal and height else None
        below = self.resolution / stretch
        if focal := focal or (height and height / below):
            return focal, focal * below
        return None if self.camera.oblique else (_FAR_ABOVE, _FAR_ABOVE * below)

    @property
    def _level(self) -> Floats:
        """The homography from a photo's pixels to metres east and north of its camera."""
        camera, (focal, height) = self.camera, self._lens or (1, 1)
        # To pixels right of and above the centre, as the sensor lay, and along the lens.
        code = camera.orientation or 1
        across, down = [1, 0, -self.shape[1] / 2], [0, 1, -self.shape[0] / 2]
        rays = np.array([*((down, across) if code >= 5 else (across, down)), [0, 0, focal]])
        rays *= [[-1 if code in (2, 3, 7, 8) else 1], [1 if code in (3, 4, 6, 7) else -1], [1]]
        if camera.pitch is not None and focal != _FAR_ABOVE:
            rays = _turn(1, 2, camera.pitch + 90) @ _turn(2, 0, camera.roll or 0) @ rays
        return np.asarray(_turn(0, 1, camera.yaw or 0) @ rays / [[1], [1], [height]])

    @property
    def _corrector(self) -> Floats:
        return self.correction.matrix if self.correction else np.eye(3)

    @property
    def _grid(self) -> Floats:
        return np.reshape([*(self.transform or ()), 0, 0, 1], (3, 3))

    def _offsets(self, pixels: Floats, origin: LatLon) -> Floats:
        """Metres east and north of `position`, before any correction."""
        if self.transform:
            return offsets_m(origin, self._in_mosaic(pixels))
        return self._in_range(_through(self._level, pixels))

    def _in_range(self, offsets: Floats) -> Floats:
        limit = MAX_RANGE * (self._lens or (0, 0))[1]
        return np.where(np.linalg.norm(offsets, axis=-1, keepdims=True) <= limit, offsets, np.nan)

    def _in_mosaic(self, pixels: Floats) -> Floats:
        x, y = np.moveaxis(_through(self._grid, pixels), -1, 0)
        return np.stack(to_wgs84(str(self.crs), x, y)[::-1], -1)


def _turn(first: int, second: int, degrees: float) -> Floats:
    """The rotation that takes the `second` axis toward the `first`."""
    matrix, angle = np.eye(3), math.radians(degrees)
    matrix[first, first] = matrix[second, second] = math.cos(angle)
    matrix[first, second], matrix[second, first] = math.sin(angle), -math.sin(angle)
    return matrix


def _through(matrix: Floats, points: Floats) -> Floats:
    """Points through a homography. NaN for those behind the camera, or above the horizon."""
    moved = points @ matrix[:, :2].T + matrix[:, 2]
    return np.asarray(moved[..., :2] / np.where(moved[..., 2:] > 0, moved[..., 2:], np.nan))
