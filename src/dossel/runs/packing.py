"""Turn evidence and class maps into bytes for the run's file, and back. Never a pickle."""

import json
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import Any

import numpy as np

from dossel.arrays import Bytes
from dossel.detection.evidence import Evidence, Finding
from dossel.errors import InputError

_encode = json.JSONEncoder(separators=(",", ":"), default=np.generic.item).encode


@contextmanager
def _unpacking() -> Iterator[None]:
    """SQLite keeps no checksums, so damage to a value shows only when it is unpacked."""
    try:
        yield
    except (LookupError, TypeError, ValueError, zlib.error) as error:
        raise InputError("The run's file is damaged: a result cannot be read.") from error


def pack_evidence(evidence: Evidence) -> tuple[str, bytes]:
    """All but the findings: JSON of the numbers, and the arrays end to end."""
    fields = {name: value for name, value in vars(evidence).items() if name != "findings"}
    arrays = {name: value for name, value in fields.items() if isinstance(value, np.ndarray)}
    plain = {name: value for name, value in fields.items() if name not in arrays}
    sizes = {name: array.size for name, array in arrays.items()}
    return _encode([plain, sizes]), b"".join(a.astype("<f2").tobytes() for a in arrays.values())


def unpack_evidence(text: str, arrays: bytes) -> Evidence:
    fields, sizes = json.loads(text)
    start = 0
    for name, size in sizes.items():
        fields[name] = np.frombuffer(arrays, "<f2", size, start)
        start += 2 * size
    return Evidence(**{**fields, "shares": tuple(fields["shares"])}, findings=())


def pack_findings(findings: tuple[Finding, ...]) -> bytes:
    if not findings:
        return b""
    return zlib.compress(_encode([vars(finding) for finding in findings]).encode(), 1)


@lru_cache(maxsize=64)  # not on the records: a large run's outlines would fill the memory
@_unpacking()
def unpack_findings(packed: bytes) -> tuple[Finding, ...]:
    return tuple(map(_finding, json.loads(zlib.decompress(packed)))) if packed else ()


def _finding(fields: dict[str, Any]) -> Finding:
    fields["outline"] = tuple(map(tuple, fields["outline"]))
    return Finding(**{**fields, "box": tuple(fields["box"]), "centre": tuple(fields["centre"])})


def pack_map(classes: Bytes) -> bytes:
    """The shape, then the lengths and values of its runs: a tenth of the time of a PNG."""
    flat = classes.ravel()
    starts = np.flatnonzero(flat[1:] != flat[:-1]) + 1
    edges = np.concatenate(([0], starts, [flat.size]))
    numbers = np.concatenate((classes.shape, edges[1:] - edges[:-1])).astype("<u4")
    return zlib.compress(numbers.tobytes() + flat[edges[:-1]].tobytes(), 1)


@_unpacking()
def unpack_map(packed: bytes) -> Bytes:
    raw = zlib.decompress(packed)
    runs = (len(raw) - 8) // 5
    numbers = np.frombuffer(raw, "<u4", runs + 2)
    values = np.frombuffer(raw, np.uint8, runs, numbers.nbytes)
    return np.repeat(values, numbers[2:]).reshape(numbers[0], numbers[1])


def pack_grey(pixels: Bytes) -> bytes:
    """A thumbnail under 256 pixels a side."""
    return bytes(pixels.shape) + pixels.tobytes()


@_unpacking()
def unpack_grey(packed: bytes) -> Bytes:
    return np.frombuffer(packed, np.uint8, offset=2).reshape(packed[0], packed[1])
