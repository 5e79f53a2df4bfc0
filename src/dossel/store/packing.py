"""Turn results into values for the run's file, and back. Never a pickle."""

import json
import zlib
from typing import Any, NamedTuple

import numpy as np
import shapely

from dossel.arrays import Bytes
from dossel.detection.results import Finding
from dossel.geo.ground import Ground


class Examined(NamedTuple):
    """The result of a frame or a tile, as the columns that store it."""

    view: dict[str, Any]
    maps: dict[str, Any]
    findings: list[tuple[object, ...]]
    frame: dict[str, object]
    """What examining a photo tells of it. Empty for a tile."""


def pack_finding(finding: Finding) -> tuple[object, ...]:
    """Kind, score, x, y, outline, line and descriptor."""
    shapes = shapely.to_wkb([finding.outline, finding.line])
    numbers = map(float, (finding.score, *finding.centre))
    return finding.kind, *numbers, *shapes, np.asarray(finding.descriptor, "<f2").tobytes()


def unpack_findings(rows: list[Any]) -> list[Finding]:
    outlines, lines = (shapely.from_wkb([row[at] for row in rows]) for at in (4, 5))
    return [
        Finding(kind, score, outline, (x, y), np.frombuffer(descriptor, "<f2"), line)
        for (kind, score, x, y, _, _, descriptor), outline, line in zip(
            rows, outlines, lines, strict=True
        )
    ]


def pack_ground(ground: Ground | None) -> str | None:
    return json.dumps(ground.state) if ground else None


def unpack_ground(text: str | None) -> Ground | None:
    return Ground.restore(json.loads(text)) if text else None


def pack_map(classes: Bytes) -> bytes:
    """The shape, then the lengths and values of its runs: a tenth of the time of a PNG."""
    flat = classes.ravel()
    starts = np.flatnonzero(flat[1:] != flat[:-1]) + 1
    edges = np.concatenate(([0], starts, [flat.size]))
    numbers = np.concatenate((classes.shape, edges[1:] - edges[:-1])).astype("<u4")
    return zlib.compress(numbers.tobytes() + flat[edges[:-1]].tobytes(), 1)


def unpack_map(packed: bytes) -> Bytes:
    raw = zlib.decompress(packed)
    runs = (len(raw) - 8) // 5
    numbers = np.frombuffer(raw, "<u4", runs + 2)
    values = np.frombuffer(raw, np.uint8, runs, numbers.nbytes)
    return np.repeat(values, numbers[2:]).reshape(numbers[0], numbers[1])
