"""What the person at the terminal must be told of a run, beside its counts."""

import logging
from collections import Counter

from dossel.errors import InputError
from dossel.imagery.folders import RUN_FILE
from dossel.sightings.records import Notice
from dossel.store.run import Run

_notices = logging.getLogger("dossel")
_WARNINGS: dict[Notice, str] = {
    "no-weights": "The second look's weights are not on this machine and could not be downloaded,"
    " so this run has the sweep alone, which errs more on a new flight. Run `dossel prepare`"
    " where there is a network (or `dossel prepare --from FILE`), then this command again.",
    "unfamiliar": "This flight is unlike those that the model was trained on, so trust the ranking"
    " less. Paint a few frames with `dossel open`, and survey again with that model.",
    "unfinished": "This run is unfinished. Survey its inputs again to go on.",
}


def failures(run: Run) -> dict[str, str]:
    return {frame.name: frame.note for frame in run.flight() if frame.status == "failed"}


def refuse_empty(run: Run, is_new: bool) -> None:
    """A new run in which nothing could be examined is not left behind."""
    if any(run.views(frame) for frame in run.flight()):
        return
    failed = failures(run)
    if is_new:
        run.close()
        (run.folder / RUN_FILE).unlink()
    causes = "".join(f"\n  {name}: {cause}" for name, cause in list(failed.items())[:10])
    raise InputError(f"No input could be examined ({len(failed)} failed):{causes}")


def tell(run: Run) -> None:
    for notice in run.notices:
        if notice in _WARNINGS:
            _notices.warning(_WARNINGS[notice])
    frames = [frame for frame in run.flight() if frame.ground]
    for cause, count in Counter(filter(None, (frame.unplaced for frame in frames))).most_common(5):
        _notices.info(
            "Frames with no position: %s of %s. %s", f"{count:,}", f"{len(frames):,}", cause
        )
    # A crew would take the waypoints for all that was found.
    if any(frame.position for frame in frames):
        listed = (s for s in run.sightings() if s.to_review or s.confirmed)
        if unplaced := sum(not sighting.frame.position for sighting in listed):
            _notices.warning(
                "Sightings with no position, which findings.geojson and findings.gpx leave out:"
                f" {unplaced:,}. An export to .csv has them."
            )
