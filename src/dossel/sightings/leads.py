"""Choose how a sighting is shown: its clearest view, its waypoint and its picture's window."""

import math
from collections import defaultdict
from collections.abc import Container, Sequence

import numpy as np

from dossel.sightings.records import Box, FrameRecord, Lead, Observation, Point

# In working pixels.
_LARGEST_WHOLE = 1600  # a longer frame is pictured in part
_CONTEXT, _WIDEST = 256, 2048
_EDGE = 2


def lead_of(observations: Sequence[Observation], preferred: Container[int] = ()) -> Lead:
    """The frames with ids in `preferred` win over the others, as those with a picture must."""
    shown = [seen for seen in observations if seen.notable] or observations
    by_frame: dict[FrameRecord, list[Observation]] = defaultdict(list)
    for seen in shown:
        by_frame[seen.frame].append(seen)

    def clarity(frame: FrameRecord) -> tuple[bool, float, int]:
        return frame.id in preferred, sum(map(_clarity, by_frame[frame])), -frame.order

    frame = max(by_frame, key=clarity) if len(by_frame) > 1 else shown[0].frame
    findings = [seen.finding for seen in by_frame[frame]]
    middle, box = findings[0], findings[0].box
    if len(findings) > 1:
        boxes = np.array([finding.box for finding in findings])
        box = *boxes[:, :2].min(0), *boxes[:, 2:].max(0)
        middle = min(  # of a house and its shed, the house
            findings,
            key=lambda one: (max(math.dist(one.centre, f.centre) for f in findings), -one.area),
        )
    best = max((seen.finding for seen in shown), key=lambda finding: finding.score)
    window = window_on(frame, middle.centre, box)
    return Lead(best.kind, best.score, frame, middle.centre, window, best.descriptor.tobytes())


def window_on(frame: FrameRecord, centre: Point, box: Sequence[float] | None = None) -> Box:
    """All of a photo; or a 4:3 part of a large one, round `box` or a stretch of it at `centre`."""
    _, _, right, bottom = frame.box
    if max(right, bottom) <= _LARGEST_WHOLE * frame.reduction:
        return frame.box
    box = box or (*centre, *centre)
    width = max(box[2] - box[0], (box[3] - box[1]) * 4 / 3) + 2 * _CONTEXT * frame.reduction
    if width <= _WIDEST * frame.reduction:
        centre = (box[0] + box[2]) / 2, (box[1] + box[3]) / 2
    width = min(width, _WIDEST * frame.reduction)
    width, height = min(round(width), right), min(round(width * 3 / 4), bottom)
    left = min(max(round(centre[0] - width / 2), 0), right - width)
    top = min(max(round(centre[1] - height / 2), 0), bottom - height)
    return left, top, left + width, top + height


def _clarity(seen: Observation) -> float:
    """More for a sure, large finding that is whole and near the middle, where errors are least."""
    finding, (_, _, width, height) = seen.finding, seen.frame.box
    left, top, right, bottom = finding.box
    cut = min(left, top, width - right, height - bottom) <= _EDGE * seen.frame.reduction
    off = math.dist(finding.centre, (width / 2, height / 2)) / (math.hypot(width, height) or 1)
    return finding.score * math.sqrt(finding.area) * (1 - off) * (0.5 if cut else 1)
