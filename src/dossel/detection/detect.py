"""From an image and a model to findings."""

import json
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import cv2
import numpy as np
import shapely

from dossel.arrays import Bytes, Doubles, Floats
from dossel.classes import BUILT_IN, class_key
from dossel.detection.components import FAINT, Components, Tracing, split
from dossel.detection.kinds import kind_of
from dossel.detection.outlines import centre_lines, outlines
from dossel.detection.planes import MADE, Planes
from dossel.detection.results import STRANGE_FRAME, Detection, Finding
from dossel.detection.visibility import visibility
from dossel.errors import InputError
from dossel.files import digest
from dossel.imagery.image import Image
from dossel.model.mapping import Seen, see
from dossel.model.model import Model
from dossel.networks import shipped
from dossel.networks.sweep import current, sweep

TRACINGS = {"road": Tracing(0.0, 6), "building": Tracing(1.0, 0), "boat": Tracing(0.5, 0)}
PLAIN = Tracing(0.0, 0)
_REVISION = 1
"""Raise it with any change to this package that changes findings."""
_LEAST_SCORE = 0.1
_LARGEST_LOOK = 2_100_000
"""In pixels. Of a larger image only the likeliest parts get the second look."""
_NOISE, _STRANGE_NOISE = 48, 2500
"""In pixels: the area at which a patch of a user's class, or of strange ground, counts for half."""
_LOGITS = np.log((np.arange(256, dtype=np.float32) + 0.5) / (255.5 - np.arange(256))).astype("f4")


class _Scored(NamedTuple):
    kind: str
    things: Components
    scores: Doubles


def detector() -> str:
    """Names what makes findings in this release. Those of two detectors never share a run."""
    return f"network {_REVISION} {digest(json.dumps(shipped.manifest()).encode())[:16]}"


def watched_classes(model: Model, watch: Sequence[str] = ()) -> tuple[str, ...]:
    """The classes that make findings: those named, or else all but vegetation and water."""
    known = {class_key(name): name for name in model.classes}
    for name in watch:
        if class_key(name) not in known:
            raise InputError(
                f"--watch {name}: the model has no such class. It has {', '.join(model.classes)}."
            )
    watched = [known[class_key(name)] for name in watch]
    watched = watched or [name for name in model.classes if name not in ("vegetation", "water")]
    if not watched:
        raise InputError(
            f"The model knows only {' and '.join(model.classes)}, so it would call every frame "
            "clear. Name the class to look for with --watch, or train it with one more."
        )
    return tuple(dict.fromkeys(watched))


def detect(
    image: Image, model: Model, *, look: bool = False, watch: Sequence[str] = ()
) -> Detection:
    """`image` is at the working scale. `look` adds the second look, which needs its weights."""
    watched = watched_classes(model, watch)
    seen = see(model, image, look=look and image.shape[0] * image.shape[1] <= _LARGEST_LOOK)
    planes = Planes.of(seen.swept if model.network == current() else sweep(image, current()), image)
    if look:
        planes = planes.with_look(seen.look.tokens) if seen.look else planes.with_close_ups(image)
    sight = visibility(planes, image)
    scored = list(_of_classes(seen, model.classes, watched, image))
    if "other" in watched:
        made = [*_of_network(planes), *_unfamiliar(planes, sight.novelty)]
        scored += _unclaimed(made, seen, model.classes)
    # A model's verdicts are kept in terms of its own network.
    features = (planes.swept if model.network == current() else seen.swept).features
    findings = [finding for each in scored for finding in _findings(*each, features, image)]
    score = max((each.scores.max(initial=0.0) for each in scored), default=0.0)
    # Frames with nothing in them are still in order of how near they came.
    nearest = planes.nearby.max() if "other" in watched else FAINT
    score = max(float(score), 0.02 * float(_sigmoid(np.asarray(nearest) - FAINT)))
    counts = cv2.calcHist([seen.map.classes], [0], None, [256], [0, 256]).ravel()[1:]
    return Detection(
        findings=tuple(sorted(findings, key=lambda finding: -finding.score)),
        map=seen.map,
        shares=tuple((counts[: len(model.classes)] / max(counts.sum(), 1)).tolist()),
        score=score,
        doubt=4 * score * (1 - score),
        hidden=_enlarged(sight.hidden, image),
        visible=sight.visible,
        hidden_by=sight.hidden_by,
        descriptor=features[::2, ::2].mean((0, 1)).astype(np.float16),
        novelty=sight.novelty,
        looked=look,
    )


def network_things(planes: Planes) -> Iterator[tuple[str, Components, Doubles]]:
    """Each kind's things, and what their scores are worked out from.

    Beside a thing's own measures, that is its company: a speck by a road is likelier to be a roof.
    """
    for at, kind in enumerate(MADE):
        if planes.nearby[..., at].max() > FAINT - 1:
            things = split(*planes.finest(kind), TRACINGS.get(kind, PLAIN))
            near = things.means(planes.nearby.clip(-4, 6), 16)
            company = near[:, at], np.delete(near, at, 1).max(1)
            yield kind, things, np.column_stack([things.measures, *company])


def _of_network(planes: Planes) -> Iterator[_Scored]:
    weights = shipped.manifest().calibration["sweep" if planes.looked is None else "look"]
    for kind, things, measures in network_things(planes):
        yield _Scored(kind, things, _sigmoid(measures @ weights[kind]))


def _unfamiliar(planes: Planes, novelty: float) -> Iterator[_Scored]:
    if 0 < novelty < STRANGE_FRAME:
        yield _by_size("unfamiliar", split(*planes.finest("strange"), PLAIN), _STRANGE_NOISE)


def _of_classes(
    seen: Seen, classes: Sequence[str], watched: Sequence[str], image: Image
) -> Iterator[_Scored]:
    """Of `other`, only what the user's strokes added: the network knows the rest better."""
    for name in watched:
        cells, kind = seen.probabilities[classes.index(name)], kind_of(name)
        if name == "other":
            if seen.overruled is None:
                continue
            cells, kind = np.minimum(cells, seen.overruled), "unfamiliar"
        if image.valid is not None:
            cells = cells * image.valid[::2, ::2]
        if cells.max() > 128:
            tracing = TRACINGS["road"] if kind == "road" else PLAIN
            yield _by_size(kind, split(_LOGITS.take(cells), 2, tracing), _NOISE)


def _by_size(kind: str, things: Components, noise: float) -> _Scored:
    """With no examples to calibrate on: its mean probability, less if it is as small as noise."""
    _, _, mean, size = things.measures.T
    return _Scored(kind, things, _sigmoid(mean) * _sigmoid(size - np.log(noise)))


def _unclaimed(made: list[_Scored], seen: Seen, classes: Sequence[str]) -> list[_Scored]:
    """Ground that the user has taught as a class of their own, or as natural, is only that."""
    if not made or (seen.overruled is None and {*classes} <= {*BUILT_IN}):
        return made
    mapped = seen.map.classes[::2, ::2]
    claimed = np.array([False, *(name not in BUILT_IN for name in classes)]).take(mapped)
    if seen.overruled is not None:
        claimed |= (seen.overruled > 127) & (mapped != classes.index("other") + 1)
    cells: Bytes = claimed.view(np.uint8)[..., None]
    return [m._replace(scores=m.scores * (m.things.means(cells, 2)[:, 0] < 0.5)) for m in made]


def _findings(
    kind: str, things: Components, scores: Doubles, features: Floats, image: Image
) -> Iterator[Finding]:
    if not (wanted := scores >= _LEAST_SCORE).any():
        return
    descriptors = things.means(features, 8).astype(np.float16)
    traced = outlines(things, wanted, image)
    shapes = np.array([*traced.values()], object)
    lines = [centre_lines(things, *each) if kind == "road" else None for each in traced.items()]
    middles = shapely.centroid(shapes)
    inner = shapely.point_on_surface(shapes)
    if kind == "road":
        middles = shapely.get_point(shapely.shortest_line(lines, middles), 0)
    centres = np.where(shapely.contains(shapes, middles), middles, inner)
    for at, *parts, centre in zip(traced, *_enlarged([shapes, lines, centres], image), strict=True):
        outline, line = parts
        yield Finding(kind, float(scores[at]), outline, (centre.x, centre.y), descriptors[at], line)


def _enlarged(shapes: shapely.Geometry, image: Image) -> shapely.Geometry:
    if image.source_shape is None:
        return shapes
    return shapely.transform(shapes, lambda at: at * np.divide(image.full_shape, image.shape)[::-1])


def _sigmoid(logits: Doubles | Floats) -> Doubles:
    return np.asarray(0.5 + 0.5 * np.tanh(logits / 2), np.float64)
