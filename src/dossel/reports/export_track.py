"""The flight's track, for a GPS unit."""

from datetime import UTC, datetime
from typing import Any

import numpy as np
import shapely

from dossel.geo.coordinates import offsets_m
from dossel.sightings.coverage import legs
from dossel.store.run import Run

TRACK_POINTS = 10_000
"""As many as a GPS unit's track holds."""


def gpx_tracks(run: Run) -> list[Any]:
    """The camera's positions as one track, with a segment for each leg. None for a mosaic."""
    from gpxpy.gpx import GPXTrack, GPXTrackPoint, GPXTrackSegment

    flown, track = list(legs(run.flight())), GPXTrack("Flight")
    share = TRACK_POINTS / max(sum(len(frames) for frames, _ in flown), 1)
    for frames, positions in flown:
        kept = _corners(offsets_m(tuple(positions[0]), positions), int(share * len(frames)))
        places = positions[kept].round(7).tolist()
        points = [
            GPXTrackPoint(latitude, longitude, time=utc(frames[at].camera.time))
            for at, (latitude, longitude) in zip(kept, places, strict=True)
        ]
        track.segments.append(GPXTrackSegment(points))
    return [track] if flown else []


def utc(time: str | None) -> datetime | None:
    """GPX times are in UTC, which a camera's clock with no zone cannot give."""
    taken = datetime.fromisoformat(time) if time else None
    return taken.astimezone(UTC) if taken and taken.tzinfo and 1 < taken.year < 9999 else None


def _corners(points: np.ndarray, most: int) -> list[int]:
    """The indexes of no more than `most` points that keep the line's shape."""
    numbered, tolerance = np.c_[points, np.arange(len(points))], 1.0
    while len(numbered) > max(most, 2):
        line = shapely.simplify(shapely.linestrings(numbered), tolerance, preserve_topology=False)
        numbered, tolerance = shapely.get_coordinates(line, include_z=True), 2 * tolerance
    return list(numbered[:, 2].astype(int).tolist())
