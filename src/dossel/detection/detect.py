"""From an image and a model to findings."""

from collections.abc import Sequence

import shapely

from dossel.detection.examination import examine, watched_classes
from dossel.detection.kinds import kind_of
from dossel.detection.results import Detection, Finding
from dossel.imagery.image import Image
from dossel.model.model import Model

__all__ = ["detect", "detector", "watched_classes"]


def detector() -> str:
    """Names what makes findings in this release. Those of two detectors never share a run."""
    return "rules 1"


def detect(
    image: Image, model: Model, *, look: bool = False, watch: Sequence[str] = ()
) -> Detection:
    """`image` is at the working scale. `look` adds the second look, which needs its weights."""
    seen, mapped = examine(model, image, look=look, watch=watch)
    findings = []
    for each in seen.findings:
        kind = each.class_name if each.kind == "watched" else each.kind
        kind = "clearing" if kind in ("sandbank", "glare", "crown") else kind_of(kind)
        ring = [*each.outline, *each.outline[:1] * 3]
        outline = shapely.Polygon(ring).buffer(0) | shapely.LineString(ring).buffer(0.5, 1)
        ends = shapely.minimum_bounding_circle(outline).exterior.buffer(1) & outline
        line = (
            shapely.LineString([*shapely.get_coordinates(ends)[[0, -1]], each.centre])
            if kind == "road" and not ends.is_empty
            else None
        )
        findings.append(Finding(kind, each.score, outline, each.centre, seen.descriptor[:64], line))
    hidden = shapely.box(0, 0, *image.full_shape[::-1]) if seen.obscured else shapely.Polygon()
    return Detection(
        tuple(findings),
        mapped,
        seen.shares,
        seen.score,
        seen.doubt,
        hidden,
        float(not seen.obscured),
        seen.obscured,
        seen.descriptor[:64],
        seen.novelty,
        seen.embedding is not None,
    )
