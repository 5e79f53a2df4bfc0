"""What every page and export says of a sighting or a frame, in both languages."""

import shapely

from dossel.detection.kinds import KINDS, reason_for
from dossel.geo.ground import Place
from dossel.reports.words import Phrase, joined, phrases, say, say_or_quote, translated
from dossel.sightings.extent import Size
from dossel.sightings.records import Counts, FrameRecord, Observation, Sighting
from dossel.store.run import Run

_LEAST_HECTARES = 0.1


def kind_name(kind: str) -> Phrase:
    return say_or_quote("kind" if kind in KINDS else "class", kind) if kind else say("kind.frame")


def title(sighting: Sighting) -> Phrase:
    """By the reviewer's word for it if there is one, and with the count of a settlement."""
    key = f"several.{sighting.label}"
    if key in phrases() and sighting.size and sighting.size.count > 1:
        return say(key, n=sighting.size.count)
    return kind_name(sighting.label)


def reason(sighting: Sighting) -> Phrase:
    """Why the survey listed it."""
    origins, kind = {seen.origin for seen in sighting.observations}, sighting.kind
    if origins <= {"marked"}:
        return say("reason.marked" if origins else "reason.frame")
    key = f"reason.{kind if kind in KINDS else 'watched'}"
    return say(key, english=reason_for(kind), kind=kind)


def size_of(size: Size | None, kind: str) -> Phrase | None:
    """A road by its length, and open ground with its hectares."""
    if size is None:
        return None
    if not size.in_metres:
        return say("size.pixels", length=size.length, width=size.width)
    length, width = (round(side, 1 if side < 3 else None) for side in (size.length, size.width))
    if kind == "road" and length >= 1000:
        return say("size.kilometres", length=length / 1000, width=width)
    sides = say("size.long" if kind == "road" else "size.metres", length=length, width=width)
    hectares = 0 if kind == "road" else size.area / 10_000
    area = say("size.hectares", area=hectares) if hectares >= _LEAST_HECTARES else None
    return joined(" · ", [area, sides])


def growth(sighting: Sighting) -> Phrase | None:
    """How much a grown sighting has gained: a road in length, and anything else in area."""
    added = sighting.added if sighting.change == "grown" else None
    if not (added and added.in_metres):
        return None
    if sighting.kind == "road":
        return say("size.length", length=added.length)
    if (hectares := added.area / 10_000) >= _LEAST_HECTARES:
        return say("size.hectares", area=hectares)
    return say("size.square_metres", area=added.area)


def added_part(seen: Observation) -> shapely.Geometry | None:
    """What a finding has gained since the earlier flight, if that is not all of it."""
    return seen.past.added if seen.past and seen.past.change == "grown" else None


def notices(run: Run, counts: Counts) -> list[Phrase]:
    """What a reviewer must know of the run as a whole."""
    gaps = {"gaps": counts.not_examined, "patchy": counts.partly_hidden}
    unseen = joined(" ", (say(f"outcome.{name}", n=n) for name, n in gaps.items() if n))
    told = [say(f"notice.{notice}") for notice in run.notices]
    return [unseen, *told] if unseen.en else told


def caveat(place: Place) -> Phrase:
    """How far to trust a position."""
    basis = None if place.basis in ("ground", "mosaic") else say(f"place.{place.basis}")
    margin = (
        say("place.within", metres=max(place.uncertainty_m, 1)) if place.uncertainty_m else None
    )
    return joined(" ", [basis, margin])


def cause(english: str) -> Phrase:
    """Why a frame failed, or has no position."""
    return translated(english) or say("unknownCause", english=english)


def gap(frame: FrameRecord) -> Phrase | None:
    """Why all or part of a frame was not examined."""
    if frame.hidden_by and frame.visible is not None:
        share = max(1 - frame.visible, 0.01)
        return say("hidden.share", share=share, cause=say(f"hidden.{frame.hidden_by}"))
    return cause(frame.note) if frame.note else None


def gap_state(frame: FrameRecord) -> str:
    """Empty if all of it was examined."""
    return frame.status if frame.status != "ok" else "patchy" if frame.note else ""
