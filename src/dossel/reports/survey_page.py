"""Make report.html: what a survey found, and what it could not see."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import shapely
from markupsafe import Markup

from dossel.classes import class_colours
from dossel.detection.results import Finding
from dossel.geo.coordinates import dms
from dossel.geo.ground import Ground
from dossel.reports.pages import render
from dossel.reports.pictures import Plate, plate_of
from dossel.reports.track import Mark, track_svg
from dossel.reports.words import reason_key, say, say_or_quote
from dossel.sightings.extent import Size
from dossel.sightings.records import FrameRecord, Sighting
from dossel.store.run import Run

PICTURE_BYTES = 11_000_000
"""Shared among the sightings shown. Embedding adds a third, which leaves the page under 20 MB."""
MAX_LISTED = 250
"""Rows for each status of frame not examined. frames.csv has the rest."""
_LEAST_PICTURE_BYTES = 20_000


@dataclass(frozen=True, eq=False)
class Card:
    """A sighting as the page shows it."""

    number: int
    sighting: Sighting
    plate: Plate | None

    @property
    def findings(self) -> tuple[Finding, ...]:
        return self.sighting.findings

    @property
    def title(self) -> Markup:
        return _name(self.sighting.label) if self.sighting.label else say("sighting.by_look")


def report_page(run: Run, *, top: int | None = None, confirmed_only: bool = False) -> str:
    """The best `top` sightings (by default the run's own number), or all that are confirmed."""
    # Numbered as in the exports, so that a waypoint and its card go by one number.
    ranked = list(enumerate(run.sightings(), start=1))
    if confirmed_only:
        shown = [(number, sighting) for number, sighting in ranked if sighting.confirmed]
    else:
        ranked.sort(key=lambda entry: not (entry[1].to_review or entry[1].confirmed))
        shown = ranked[: top or run.settings.top]

    # A tint over the forest would hide the picture and tell nothing.
    tints = {
        name: None if name == "vegetation" and name not in run.settings.recipe.watch else colour
        for name, colour in zip(run.classes, class_colours(run.classes), strict=True)
    }
    share = max(PICTURE_BYTES // max(len(shown), 1), _LEAST_PICTURE_BYTES)
    cards = []
    for number, sighting in shown:
        picture = run.picture(sighting)
        plate = plate_of(picture, list(tints.values()), share) if picture else None
        cards.append(Card(number, sighting, plate))
    flight = run.flight()
    return render(
        "survey.html",
        settings=run.settings,
        notices=run.notices,
        counts=run.counts(),
        days=sorted({frame.camera.time[:10] for frame in flight if frame.camera.time}),
        confirmed_only=confirmed_only,
        cards=cards,
        tints=tints,
        track=Markup(track_svg(map(_covered, flight), list(_marks(shown)))),
        missed={
            "failed": [frame for frame in flight if frame.status in ("failed", "pending")],
            "obscured": [frame for frame in flight if frame.status == "obscured"],
            "patchy": [frame for frame in flight if frame.status == "ok" and frame.note],
        },
        most_listed=MAX_LISTED,
        say=say,
        say_or_quote=say_or_quote,
        name_of=_name,
        reason_key=reason_key,
        rings=_rings,
        size_of=_size,
        dms=dms,
    )


def _covered(frame: FrameRecord) -> Ground | None:
    """A frame that was not examined stays on the track, but shades no ground."""
    if frame.ground and frame.status != "ok":
        return replace(frame.ground, shape=(0, 0), transform=None)
    return frame.ground or frame.as_read


def _marks(shown: list[tuple[int, Sighting]]) -> Iterator[Mark]:
    for number, sighting in shown:
        if sighting.place:
            confirmed = sighting.verdict.confirmed if sighting.verdict else None
            yield Mark(number, sighting.place.position, confirmed, sighting.key)


def _name(kind: str) -> Markup:
    return say_or_quote("class" if kind in ("water", "other") else "kind", kind)


def _rings(finding: Finding) -> list[list[tuple[float, float]]]:
    rings = shapely.get_rings(shapely.get_parts(finding.outline))
    return [list(ring.coords) for ring in rings]


def _size(sighting: Sighting) -> Markup:
    size: Size | None = sighting.size
    if size is None:
        return Markup()
    parts = [say("size.count", n=size.count)] if size.count > 1 else []
    if not size.in_metres:
        return Markup(" · ").join(
            [*parts, say("size.pixels", length=size.length, width=size.width)]
        )
    length, width = (round(side, 1 if side < 3 else None) for side in (size.length, size.width))
    parts.append(say("size.metres", length=length, width=width))
    if sighting.kind != "road" and size.area >= 1000:
        parts.append(say("size.hectares", area=size.area / 10_000))
    return Markup(" · ").join(parts)
