"""Make report.html: what a survey found, and what it could not see."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from dossel.classes import class_colours
from dossel.reports import describe
from dossel.reports.overview import overview
from dossel.reports.pages import render
from dossel.reports.pictures import Plate, close_up, plate_of, svg_path
from dossel.sightings.records import Box, FrameRecord, Sighting
from dossel.store.run import Run

PICTURE_BYTES = 11_000_000
"""Shared among the sightings shown. Embedding adds a third, which leaves the page under 20 MB."""
MAX_LISTED = 250
"""Rows for each status of frame not examined, and for causes. frames.csv has the rest."""
_LEAST_PICTURE_BYTES = 20_000
_MOST_OUTLINES = 200


@dataclass(frozen=True, eq=False)
class Card:
    """A sighting as the page shows it."""

    number: int
    sighting: Sighting
    plate: Plate | None

    @property
    def close(self) -> Box:
        window = self.plate.window if self.plate else self.sighting.window
        return close_up(window, self.sighting.findings, self.sighting.centre)

    @property
    def paths(self) -> dict[str, str]:
        """What is drawn over its picture: roads as lines, the rest in outline, and what is new."""
        found = self.sighting.findings[:_MOST_OUTLINES]
        here = (seen for seen in self.sighting.observations if seen.frame is self.sighting.frame)
        return {
            "outline": "".join(svg_path(one.outline) for one in found if not one.line),
            "line": "".join(svg_path(one.line) for one in found),
            "added": "".join(svg_path(describe.added_part(seen)) for seen in here),
        }


def report_page(run: Run, *, top: int | None = None, confirmed_only: bool = False) -> str:
    """The best `top` sightings (by default the run's own number), or all that are confirmed."""
    # Numbered as in the exports, so that a waypoint and its card go by one number.
    ranked = list(enumerate(run.sightings(), start=1))
    if confirmed_only:
        shown = [(number, sighting) for number, sighting in ranked if sighting.confirmed]
    else:
        ranked.sort(key=lambda entry: not (entry[1].to_review or entry[1].confirmed))
        shown = ranked[: top or run.settings.top]
    flight, mapped = run.flight(), shown if confirmed_only else ranked
    missed: dict[str, list[FrameRecord]] = {
        s: [] for s in ("failed", "pending", "obscured", "patchy")
    }
    unplaced: dict[str, list[FrameRecord]] = defaultdict(list)
    for frame in flight:
        missed.get(describe.gap_state(frame), []).append(frame)
        if frame.unplaced:
            unplaced[frame.unplaced].append(frame)
    return render(
        "survey.html",
        settings=run.settings,
        notices=run.notices,
        since=run.since,
        counts=run.counts(),
        days=sorted({frame.camera.time[:10] for frame in flight if frame.camera.time}),
        confirmed_only=confirmed_only,
        cards=cards_of(run, shown),
        tints=_tints(run),
        overview=overview(run, mapped, {number: f"#sighting-{number}" for number, _ in shown}),
        missed=missed,
        unplaced=sorted(unplaced.items(), key=lambda item: -len(item[1])),
        most_listed=MAX_LISTED,
    )


def cards_of(run: Run, numbered: Sequence[tuple[int, Sighting]]) -> list[Card]:
    share = max(PICTURE_BYTES // max(len(numbered), 1), _LEAST_PICTURE_BYTES)
    cards, tints = [], list(_tints(run).values())
    for number, sighting in numbered:
        plate = None
        if picture := run.picture(sighting):
            plate = plate_of(picture, tints, share, run.before(sighting, picture.window))
        cards.append(Card(number, sighting, plate))
    return cards


def _tints(run: Run) -> dict[str, tuple[int, int, int] | None]:
    """A tint over the forest would hide the picture and tell nothing."""
    return {
        name: None if name == "vegetation" and name not in run.settings.recipe.watch else colour
        for name, colour in zip(run.classes, class_colours(run.classes), strict=True)
    }
