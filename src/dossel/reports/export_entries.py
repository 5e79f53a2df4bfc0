"""What an export says of each sighting: enough for it to stand as evidence."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any

from dossel.geo.coordinates import dms
from dossel.reports.describe import reason
from dossel.sightings.records import Sighting, Verdict
from dossel.store.run import Run

# XML cannot hold these, and a file name or a note may.
_UNPRINTABLE = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


@dataclass(frozen=True)
class Entry:
    """Its fields are the columns of every format. None is unknown."""

    rank: int
    name: str
    """Short enough for a GPS unit's screen."""
    path: str
    """The sighting's key, so that an exported CSV can come back as verdicts."""
    latitude: float | None
    longitude: float | None
    dms: str | None
    uncertainty_m: float | None
    position_basis: str | None
    kind: str | None
    reason: str
    score: float
    length_m: float | None
    width_m: float | None
    area_m2: float | None
    frames: int
    source_file: str
    source_sha256: str
    capture_time: str | None
    model: str
    model_sha256: str
    run_notices: str | None
    verdict: str | None
    verdict_kind: str | None
    verdict_note: str | None
    reviewer: str | None
    verdict_time: str | None
    count: int
    """Of a settlement's buildings."""
    change: str | None
    area_name: str | None
    added_length_m: float | None
    added_area_m2: float | None

    def values(self) -> dict[str, str | float | None]:
        return printable(vars(self))

    def known(self) -> dict[str, str]:
        """The fields that have a value, as text."""
        return {name: str(value) for name, value in self.values().items() if value is not None}


_NUMBERS: dict[object, type] = {int: int, float: float, float | None: float}
COLUMNS = {field.name: _NUMBERS.get(field.type, object) for field in fields(Entry)}


def printable(fields: Mapping[str, Any]) -> dict[str, Any]:
    return {
        name: _UNPRINTABLE.sub("\ufffd", value) if isinstance(value, str) else value
        for name, value in fields.items()
    }


def list_entries(run: Run, confirmed: bool) -> list[tuple[Entry, Sighting]]:
    """The sightings that are confirmed or, unless `confirmed`, still to review. Best first."""
    notices = ", ".join(run.notices) or None
    return [
        (_entry(run, rank, sighting, notices), sighting)
        for rank, sighting in enumerate(run.sightings(), start=1)
        if sighting.confirmed or (sighting.to_review and not confirmed)
    ]


def _entry(run: Run, rank: int, sighting: Sighting, notices: str | None) -> Entry:
    place, frame, kind = sighting.place, sighting.frame, sighting.kind or None
    size = sighting.size if sighting.size and sighting.size.in_metres else None
    added = sighting.added if sighting.added and sighting.added.in_metres else None
    verdict = sighting.verdict or Verdict(False)
    label = f"{rank:03} {sighting.label or 'frame'}"[:24]
    return Entry(
        rank=rank,
        # A crew must not walk to the camera's position and expect the thing to be there.
        name=f"{label} ~" if place and not place.located else label,
        path=sighting.key,
        latitude=round(place.latitude, 7) if place else None,
        longitude=round(place.longitude, 7) if place else None,
        dms=dms(*place.position) if place else None,
        uncertainty_m=round(place.uncertainty_m, 1) if place and place.uncertainty_m else None,
        position_basis=place.explanation if place else None,
        kind=kind,
        reason=reason(sighting).en,
        score=round(sighting.score, 4),
        length_m=round(size.length, 1) if size else None,
        width_m=round(size.width, 1) if size else None,
        area_m2=round(size.area, 1) if size else None,
        frames=len(sighting.frames),
        source_file=frame.name,
        source_sha256=frame.sha256,
        capture_time=frame.camera.time,
        model=run.settings.model_name,
        model_sha256=run.settings.recipe.model,
        run_notices=notices,
        verdict=verdict.word if sighting.verdict else None,
        verdict_kind=verdict.kind or None,
        verdict_note=verdict.note or None,
        reviewer=verdict.reviewer or None,
        verdict_time=verdict.time or None,
        count=sighting.size.count if sighting.size else 1,
        change=sighting.change or None,
        area_name=sighting.area_name or None,
        added_length_m=round(added.length, 1) if added and kind == "road" else None,
        added_area_m2=round(added.area, 1) if added else None,
    )
