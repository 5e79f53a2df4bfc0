"""Read a run's frames and views into memory."""

import json
import os
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from dossel.detection.evidence import Evidence, Obscured
from dossel.geo.ground import Ground
from dossel.runs.database import Database
from dossel.runs.packing import unpack_evidence
from dossel.runs.records import Box, FrameRecord, Status, View


class _Piece(NamedTuple):
    id: int
    box: Box
    evidence: Evidence
    packed: bytes
    pixels: int


def load_flight(database: Database) -> tuple[list[FrameRecord], list[View]]:
    """Every frame in the flight's order, and the views of those that did not fail."""
    pieces: dict[int, dict[int, _Piece]] = defaultdict(dict)
    frames: list[FrameRecord] = []
    views: list[View] = []
    find = _source_finder(database)
    with database.reading() as connection:
        for frame_id, tile, view_id, box, pixels, text, arrays, findings in connection.execute(
            "SELECT frame, tile, id, box, pixels, evidence, arrays, findings FROM views"
            " ORDER BY frame, tile, looked"
        ):
            evidence = unpack_evidence(text, arrays)
            piece = _Piece(view_id, tuple(json.loads(box)), evidence, findings, pixels)
            pieces[frame_id][tile] = piece
        for frame_id, name, source, seconds, sha256, ground, failure, tiles in connection.execute(
            "SELECT id, name, source, seconds, sha256, ground, failure, tiles FROM frames"
            " ORDER BY position"
        ):
            own = list(pieces.pop(frame_id, {}).values())
            if not failure and len(own) < (tiles or 1):
                failure = "The survey stopped before it. Run the same command to go on."
            shares, cause, note = ((), None, failure) if failure else _pooled(own)
            status: Status = "failed" if failure else "obscured" if cause else "ok"
            frame = FrameRecord(
                name=name,
                source=find(Path(os.fsdecode(source))),
                seconds=seconds,
                order=len(frames),
                status=status,
                note=note,
                obscured=cause,
                shares=shares,
                looked=not failure and any(piece.evidence.embedding is not None for piece in own),
                ground=Ground.restore(json.loads(ground)) if ground else None,
                sha256=sha256 or "",
                mosaic=bool(tiles),
            )
            frames.append(frame)
            # What was found in the readable tiles of a damaged mosaic is still worth a look.
            if frame.mosaic or not failure:
                views += (View(p.id, frame, p.box, p.evidence, p.packed) for p in own)
    return frames, views


def _pooled(pieces: Sequence[_Piece]) -> tuple[tuple[float, ...], Obscured | None, str]:
    """A frame's class shares, what hides most of it if anything does, and a note that says so."""
    first = pieces[0].evidence
    if len(pieces) == 1:
        return first.shares, first.obscured, f"Mostly {first.obscured}." if first.obscured else ""
    weights = [piece.pixels for piece in pieces]
    if not any(weights):
        return first.shares, "no data", "Mostly no data."
    shares = np.average([piece.evidence.shares for piece in pieces], axis=0, weights=weights)
    hidden = Counter[Obscured]()
    for piece in pieces:  # the empty corners of a mosaic hide nothing
        if piece.evidence.obscured and piece.evidence.obscured != "no data":
            hidden[piece.evidence.obscured] += piece.pixels
    if not (share := hidden.total() / sum(weights)):
        return tuple(shares.tolist()), None, ""
    [(cause, _)] = hidden.most_common(1)
    note = f"{max(share, 0.01):.0%} of it is hidden by {cause}, and counts as not examined."
    return tuple(shares.tolist()), cause if share > 0.5 else None, note


def _source_finder(database: Database) -> Callable[[Path], Path]:
    """Sources are sought where they were, then where they would be had they moved with the run."""
    made_in, folder = Path(os.fsdecode(database.fact("folder") or b"")), database.folder.resolve()
    if made_in == folder:
        return lambda source: source

    def find(source: Path) -> Path:
        if source.anchor != made_in.anchor or source.exists():
            return source
        moved = (folder / os.path.relpath(source, made_in)).resolve()
        return moved if moved.exists() else source

    return find
