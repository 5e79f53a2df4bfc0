"""Examine one frame: map it, and gather the evidence that ranks it."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

from dossel.arrays import Bytes, Doubles, Floats
from dossel.classes import class_key
from dossel.detection import findings
from dossel.detection.evidence import Evidence
from dossel.detection.visibility import Visibility
from dossel.errors import InputError
from dossel.imagery.image import Image
from dossel.kernels import kernel
from dossel.model.head import Head
from dossel.model.mapping import see
from dossel.model.maps import ClassMap
from dossel.model.model import Model
from dossel.model.pyramid import pyramid
from dossel.networks.vision import Look

_NOVEL = 0.45
"""The strangeness past which a token counts as unlike the training data."""
_DOUBT_SCORE = 0.05
"""Frames with no finding are ordered by doubt, below all those that have one."""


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


def describe(image: Image) -> NDArray[np.float16]:
    """The frame's descriptor alone, without mapping it."""
    return pyramid(image.pixels, image.valid).descriptor()


def examine(
    model: Model, image: Image, *, look: bool, watch: Sequence[str] = ()
) -> tuple[Evidence, ClassMap]:
    seen = see(model, image, look=look)
    visibility = Visibility.of(seen.levels, image.valid)
    candidates, novelty = [], 0.0
    for name in watched_classes(model, watch):
        candidates += findings.of_class(image, seen, model.classes, name)
    if seen.look is not None and model.head is not None:
        strangeness = _strangeness(model.head, seen.look, visibility)
        novelty = int(np.sum(strangeness > _NOVEL)) / max(int(np.sum(strangeness > 0)), 1)
        candidates += findings.unfamiliar(image, seen.map, strangeness)
    found = findings.best(candidates, image)
    counts, doubt = _tally(seen.map.classes, seen.map.confidence, len(model.classes))
    evidence = Evidence(
        shares=tuple((counts / max(counts.sum(), 1)).tolist()),
        findings=found,
        score=found[0].score if found else _DOUBT_SCORE * doubt,
        doubt=doubt,
        obscured=visibility.obscured,
        descriptor=seen.levels.descriptor(),
        embedding=None if seen.look is None else seen.look.summary.astype(np.float16),
        novelty=novelty,
    )
    return evidence, seen.map


def _strangeness(head: Head, look: Look, visibility: Visibility) -> Floats:
    """For each token, and 0 where it sees no ground: cloud is strange, but no finding."""
    size = look.tokens.shape[1::-1]
    clear = cv2.resize(visibility.clear.astype(np.float32), size, interpolation=cv2.INTER_AREA)
    return np.asarray(head.strangeness(look.tokens) * (clear > 0.7), np.float32)


@kernel
def _tally(classes: Bytes, confidence: Bytes, count: int) -> tuple[Doubles, float]:
    """The pixels of each class, and the mean doubt over them all."""
    labels, sure = classes.ravel(), confidence.ravel()
    counts = np.zeros(count)
    for k in range(count):
        found = 0
        for i in range(len(labels)):
            found += labels[i] == np.uint8(k + 1)
        counts[k] = found
    total = 0
    for i in range(len(sure)):
        total += sure[i]
    return counts, 1 - total / 255 / max(counts.sum(), 1.0)
