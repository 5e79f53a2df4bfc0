"""What a report and a dossier open with: the totals by area, and the map."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from markupsafe import Markup

from dossel.reports.track import Mark, track_svg
from dossel.sightings.records import Sighting
from dossel.sightings.totals import Totals, totals
from dossel.store.run import Run

_MOST_UNFLOWN = 12


@dataclass(frozen=True)
class Overview:
    totals: list[Totals]
    """The whole flight, the areas that it reached, and a few that it did not."""
    unlisted: int
    """The rest of the areas that it did not reach."""
    measured: bool
    """Whether any frame has a footprint."""
    unmeasured: int
    """Frames that have none."""
    svg: Markup
    mapped: int
    unmapped: int


def overview(
    run: Run,
    numbered: Sequence[tuple[int, Sighting]],
    links: Mapping[int, str],
) -> Overview:
    """With these sightings on the map, of which those with a link show their number."""
    coverage, flight = run.covered(), run.flight()
    sightings = [sighting for _, sighting in numbered]
    whole, *areas = totals(coverage, run.boundaries, sightings)
    flown = [area for area in areas if area.examined_ha + area.hidden_ha]
    unflown = [area for area in areas if not area.examined_ha + area.hidden_ha]
    listed = unflown if len(unflown) <= _MOST_UNFLOWN else []
    marks = [mark for n, one in numbered if (mark := Mark.of(n, one, links.get(n, "")))]
    placed = len(set(coverage.views[:, 0])) if coverage else 0
    return Overview(
        totals=[whole, *flown, *listed],
        unlisted=len(unflown) - len(listed),
        measured=bool(placed),
        unmeasured=len(flight) - placed,
        svg=Markup(
            track_svg(coverage, flight, run.boundaries.on(coverage.flat) if coverage else (), marks)
        ),
        mapped=len(marks),
        unmapped=len(numbered) - len(marks),
    )
