"""The lists beside the picture: the queue, the verdicts, the spot check and the frames."""

from collections.abc import Callable, Sequence
from dataclasses import asdict
from typing import Any, Literal

from dossel.detection.kinds import kind_of
from dossel.reports.describe import gap_state, kind_name, notices
from dossel.sightings.records import FrameRecord, Sighting
from dossel.store.run import Run
from dossel.workbench.review import Review
from dossel.workbench.spot_check import is_marked, spot_check

PAGE = 100
_KINDS = ("road", "building", "mining", "clearing", "boat")
"""In the order of their keys."""

Name = Literal["waiting", "sunk", "judged", "sample", "unexamined", "frames"]


def listing(review: Review, name: Name, start: int, size: int, search: str) -> dict[str, Any]:
    """One page of a list, and the run's totals. Only that page is built, however long the list."""
    run, drafts, estimate = review.run, review.drafts(), None
    run.refresh()
    counts, wanted = run.counts(), search.strip().casefold()
    waiting, judged = counts.to_review - counts.sunk, counts.confirmed + counts.dismissed
    part: Callable[[int, int], Sequence[Sighting | FrameRecord]]
    if name == "waiting":
        total, part = waiting, run.queue
    elif name == "sunk":
        total, part = counts.sunk, lambda a, b: run.queue(waiting + a, waiting + b)
    elif name == "judged" and not wanted:
        total, part = judged, run.judged
    else:
        every: Sequence[Sighting | FrameRecord]
        if name == "sample":
            every, estimate = spot_check(run, size)
        elif name == "unexamined":
            every = _gaps(run)
        else:
            every = run.judged() if name == "judged" else run.flight()
        every = [one for one in every if wanted in _text(one)] if wanted else every
        total, part = len(every), lambda a, b: every[a:b]
    start = min(start, max(total - 1, 0) // PAGE * PAGE)
    rows = []
    for one in part(start, min(start + PAGE, total)):
        if isinstance(one, Sighting):
            rows.append(row(one, drafts) | {"marked": bool(estimate) and is_marked(run, one)})
        elif shown := run.sightings_in(one):
            best = next((sighting for sighting in shown if sighting.frame is one), shown[0])
            rows.append(row(best, drafts) | _as_frame(best, one))
    watched = (kind_of(name) for name in run.settings.recipe.watch if name != "other")
    return {
        "run": review.identity,
        "rows": rows,
        "start": start,
        "page": PAGE,
        "total": total,
        "counts": {
            "waiting": counts.to_review,
            "sunk": counts.sunk,
            "judged": judged,
            "unexamined": counts.not_examined + counts.partly_hidden,
        },
        "tally": {
            "confirmed": counts.confirmed,
            "dismissed": counts.dismissed,
            "left": counts.to_review,
        },
        "estimate": estimate and asdict(estimate),
        "kinds": list(dict.fromkeys((*_KINDS, *watched))),
        "notices": notices(run, counts),
    }


def row(sighting: Sighting, drafts: dict[str, dict[str, str]]) -> dict[str, Any]:
    verdict, is_listed = sighting.verdict, sighting.to_review or not sighting.whole
    return {
        "key": str(sighting.id),
        "id": sighting.id,
        "name": sighting.key,
        "kind": sighting.kind if is_listed or sighting.confirmed else "",
        "score": sighting.score,
        "change": sighting.change,
        "status": "" if is_listed else gap_state(sighting.frame),
        "verdict": verdict and vars(verdict),
        "draft": drafts.get(str(sighting.id)),
        "thumbnail": {"id": sighting.id, "at": "{:.0f},{:.0f}".format(*sighting.centre)},
    }


def _as_frame(sighting: Sighting, frame: FrameRecord) -> dict[str, Any]:
    return {
        "key": f"{sighting.id}-{frame.order}",
        "name": frame.name,
        "status": gap_state(frame),
        "thumbnail": {"id": sighting.id} | ({} if frame.mosaic else {"frame": frame.order}),
    }


def _gaps(run: Run) -> list[Sighting | FrameRecord]:
    """The frames not examined, then those partly hidden. A mosaic gives its hidden tiles."""
    gaps: list[Sighting | FrameRecord] = []
    for frame in sorted(filter(gap_state, run.flight()), key=lambda frame: frame.status == "ok"):
        hidden = {
            v.box for v in run.views(frame) if v.pixels and v.hidden_by not in (None, "no data")
        }
        shown = run.sightings_in(frame) if frame.mosaic else ()
        gaps += [tile for tile in shown if tile.whole and tile.window in hidden] or [frame]
    return gaps


def _text(one: Sighting | FrameRecord) -> str:
    if isinstance(one, FrameRecord):
        return one.name.casefold()
    note = one.verdict.note if one.verdict else ""
    return "\n".join((one.key, *kind_name(one.label), note)).casefold()
