"""Make report.html: what a survey found, and what it could not see."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from markupsafe import Markup

from dossel.classes import class_colours
from dossel.detection.evidence import Finding
from dossel.geo.coordinates import dms
from dossel.geo.ground import Ground
from dossel.reports.pages import render
from dossel.reports.pictures import Plate, plate_of
from dossel.reports.track import Mark, track_svg
from dossel.reports.words import say, say_or_quote
from dossel.runs.ranking import REVIEW_THRESHOLD
from dossel.runs.records import FrameRecord, Sighting
from dossel.runs.store import Run

PICTURE_BYTES = 11_000_000
"""Shared among the sightings shown. Embedding adds a third, which leaves the page under 20 MB."""
MAX_LISTED = 250
"""Rows for each status of frame not examined. frames.csv has the rest."""
_LEAST_PICTURE_BYTES = 20_000
_NATURAL = ("crown", "glare", "sandbank")


@dataclass(frozen=True, eq=False)
class Card:
    """A sighting as the page shows it."""

    number: int
    sighting: Sighting
    plate: Plate | None

    @property
    def findings(self) -> list[Finding]:
        """The best, and those others that are not just flowering crowns and glint."""
        best, others = self.sighting.findings[:1], self.sighting.findings[1:]
        made = (other for other in others if other.kind not in _NATURAL)
        return [*best, *(other for other in made if other.score >= 0.8 * REVIEW_THRESHOLD)]

    @property
    def title(self) -> Markup:
        names = dict.fromkeys(map(_name, self.findings[:4]))
        return Markup(" · ").join(names) or say("sighting.by_look")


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
            "failed": [frame for frame in flight if frame.status == "failed"],
            "obscured": [frame for frame in flight if frame.status == "obscured"],
            "patchy": [frame for frame in flight if frame.status == "ok" and frame.note],
        },
        most_listed=MAX_LISTED,
        say=say,
        say_or_quote=say_or_quote,
        name_of=_name,
        size_of=_size,
        dms=dms,
    )


def _covered(frame: FrameRecord) -> Ground | None:
    """A frame that was not examined stays on the track, but shades no ground."""
    if frame.ground and frame.status != "ok":
        return replace(frame.ground, resolution=None, transform=None)
    return frame.ground


def _marks(shown: list[tuple[int, Sighting]]) -> Iterator[Mark]:
    for number, sighting in shown:
        if sighting.place:
            confirmed = sighting.verdict.confirmed if sighting.verdict else None
            yield Mark(number, sighting.place.position, confirmed, sighting.key)


def _name(finding: Finding) -> Markup:
    if finding.kind == "watched":
        return say_or_quote("class", finding.class_name)
    return say_or_quote("kind", finding.kind)


def _size(finding: Finding, resolution: float | None) -> Markup:
    if not resolution:
        return say("size.pixels", length=finding.length, width=finding.width)
    length, width = (
        round(metres, 1 if metres < 3 else None)
        for metres in (finding.length * resolution, finding.width * resolution)
    )
    size = say("size.metres", length=length, width=width)
    hectares = finding.area * resolution**2 / 10_000
    if finding.shape == "line" or hectares < 0.1:
        return size
    return size + " · " + say("size.hectares", area=hectares)
