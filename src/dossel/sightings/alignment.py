"""Place frames against each other by their pixels, wherever two may show one thing."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from dossel.arrays import Doubles
from dossel.geo.camera import GPS_ERROR_M
from dossel.geo.coordinates import LatLon, distance_m, offsets_m
from dossel.geo.ground import Correction, Ground
from dossel.jobs.pool import open_pool
from dossel.progress import Progress
from dossel.sightings.adjustment import Tie, adjust
from dossel.sightings.extent import Plane
from dossel.sightings.joining import components
from dossel.sightings.matching import Corners, corners, match, overlap
from dossel.sightings.records import View
from dossel.sightings.thumbnails import decoded

_HOVER_M = 30.0  # cameras farther apart than this cannot have taken the same picture
_FARTHEST_M = 3000.0
_CANDIDATES, _ALONG, _ACROSS = 24, 2, 3
_STRAY = 1 / 90  # of a photo's width: parallax, and the tilt that its tags left out
_KEPT_CORNERS = 512  # photos, at 40 kB each

Thumbnails = Callable[[View], bytes]


class Placement(NamedTuple):
    ground: Ground | None = None
    """In place of the frame's own."""
    plane: Plane | None = None
    """For a frame that cannot be located."""


class _Photo(NamedTuple):
    view: View
    ground: Ground
    camera: LatLon
    width: float
    """In metres: the side of a square as large as it."""


def align(
    views: Sequence[View], thumbnail_of: Thumbnails, progress: Progress, jobs: int | None = None
) -> dict[int, Placement]:
    """Placements by frame id. `views` are in the flight's order. Quiet ones are left as read."""
    photos, loose = [], []
    for view in views:
        if view.quiet or view.frame.mosaic or not (ground := view.frame.as_read):
            continue
        if ground.located and ground.position and ground.resolution:
            width = ground.resolution * math.sqrt(math.prod(ground.shape))
            photos.append(_Photo(view, ground, ground.position, width))
        elif not ground.located:
            loose.append(view)
    ties = _ties(photos, thumbnail_of, progress, jobs)
    return dict(_corrected(photos, ties)) | _chained(loose, thumbnail_of, progress)


def _pairs(photos: Sequence[_Photo]) -> list[tuple[int, int]]:
    """Each photo with the next few that may overlap it, and the nearest few of other passes."""
    if len(photos) < 2:
        return []
    from scipy.spatial import KDTree

    places = offsets_m(photos[0].camera, [photo.camera for photo in photos])
    nearest = KDTree(places).query(places, min(_CANDIDATES, len(photos)))[1].tolist()
    pairs = set()
    for at, photo in enumerate(photos):
        along = range(at + 1, min(at + 1 + _ALONG, len(photos)))
        across = [other for other in nearest[at] if abs(other - at) > _ALONG][:_ACROSS]
        for other in (*along, *across):
            if distance_m(photo.camera, photos[other].camera) < max(
                photo.width, photos[other].width
            ):
                pairs.add((min(at, other), max(at, other)))
    return sorted(pairs)


def _ties(
    photos: Sequence[_Photo], thumbnail_of: Thumbnails, progress: Progress, jobs: int | None
) -> list[Tie]:
    @lru_cache(_KEPT_CORNERS)
    def corners_of(at: int) -> Corners | None:
        """In metres from the camera."""
        photo = photos[at]
        if not (jpeg := thumbnail_of(photo.view)):
            return None
        grey = decoded(jpeg, grey=True)
        pixels, descriptors = corners(grey)
        pixels = pixels * np.divide(photo.ground.shape, grey.shape)[::-1]
        points = offsets_m(photo.camera, photo.ground.positions(pixels))
        placed = ~np.isnan(points[:, 0])
        return Corners(points[placed], descriptors[placed])

    def tie(pair: tuple[int, int]) -> Tie | None:
        first, second = pair
        here, there = photos[first], photos[second]
        ours, theirs = corners_of(first), corners_of(second)
        stray = _STRAY * max(here.width, there.width)
        if ours and theirs and (found := match(ours, theirs, stray)):
            # These two points pull as all of the matches would.
            matched = found.points @ (1, 1j)
            ends = matched.mean() + matched.std() * np.array([-1, 1])
            factor, shift = (1, 1j) @ found.matrix[:, ::2]
            baseline = complex(*offsets_m(here.camera, there.camera))
            return Tie(first, second, ends, factor * ends + shift, baseline, stray)
        return None

    if not (pairs := _pairs(photos)):
        return []
    with open_pool(jobs, None, progress) as pool:
        ties = [found for _, found in pool.map(tie, pairs, "Aligning") if isinstance(found, Tie)]
    return sorted(ties, key=lambda found: found[:2])


def _corrected(photos: Sequence[_Photo], ties: Sequence[Tie]) -> Iterator[tuple[int, Placement]]:
    if not ties:
        return
    grounds = [photo.ground for photo in photos]
    middles = [float(ground.uncertainties(np.divide(ground.shape[::-1], 2))) for ground in grounds]
    errors = np.nan_to_num(middles, nan=GPS_ERROR_M).tolist()
    shifts, factors = adjust(ties, errors, [math.radians(g.yaw_error) for g in grounds])
    # What is left is the error that all share, the GPS's own, and the heading's at the edge.
    for at, (count, spread) in _blocks(photos, ties).items():
        ground, shift, factor = grounds[at], complex(shifts[at]), complex(factors[at])
        turn = min(math.radians(ground.yaw_error), errors[at] / (spread or 1e-6), 2)
        gps = ground.camera.accuracy_m or GPS_ERROR_M
        error = math.hypot(max(gps, errors[at] / math.sqrt(count)), turn * photos[at].width / 2)
        clockwise = -math.degrees(math.atan2(factor.imag, factor.real))
        correction = Correction(shift.real, shift.imag, clockwise, abs(factor), error)
        yield photos[at].view.frame.id, Placement(replace(ground, correction=correction))


def _blocks(photos: Sequence[_Photo], ties: Sequence[Tie]) -> dict[int, tuple[int, float]]:
    """For each tied photo, how many are tied together with it, and their cameras' leverage."""
    blocks: dict[int, tuple[int, float]] = {}
    for block in components(len(photos), *np.array([tie[:2] for tie in ties]).T):
        if len(block) > 1:
            places = offsets_m(photos[block[0]].camera, [photos[at].camera for at in block])
            spread = float(np.linalg.norm(places - places.mean(0)))
            blocks |= dict.fromkeys(block.tolist(), (len(block), spread))
    return blocks


def _chained(
    views: Sequence[View], thumbnail_of: Thumbnails, progress: Progress
) -> dict[int, Placement]:
    """Frames that cannot be located, each laid on the one before it."""
    planes: dict[int, Plane] = {}
    for done, (first, second) in enumerate(pairwise(views), start=1):
        follows = second.frame.order - first.frame.order <= 2 and first.box == second.box
        if follows and (step := _step(first, second, thumbnail_of)) is not None:
            before = planes.get(first.frame.id, Plane(first.frame.id))
            matrix = np.reshape(before.matrix, (2, 3)) @ np.vstack([step, (0, 0, 1)])
            planes[second.frame.id] = Plane(before.frame, tuple(matrix.ravel().tolist()))
        progress("Aligning", done, len(views) - 1)
    return {frame: Placement(plane=plane) for frame, plane in planes.items()}


def _step(first: View, second: View, thumbnail_of: Thumbnails) -> Doubles | None:
    """The matrix from the second frame's pixels to the first's."""
    if not all(jpegs := (thumbnail_of(first), thumbnail_of(second))):
        return None
    ours, theirs = (decoded(jpeg, grey=True) for jpeg in jpegs)
    if (matrix := overlap(ours, theirs)) is None:
        return None
    if (here := first.frame.position) and (there := second.frame.position):
        shifted = np.abs(matrix[:, 2]).max() > 2
        if distance_m(here, there) > (_FARTHEST_M if shifted else _HOVER_M):
            return None
    return matrix * (1, 1, max(first.box) / max(ours.shape))
