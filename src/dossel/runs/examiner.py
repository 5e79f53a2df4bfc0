"""What a worker does for a survey. It reads the sources, and never touches the run."""

import json
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dossel.arrays import Bytes
from dossel.detection.evidence import Evidence, Finding
from dossel.detection.examination import describe, examine
from dossel.geo.camera import Camera
from dossel.geo.ground import Ground
from dossel.geo.positions import Positions
from dossel.imagery.frames import VIDEO_SUFFIXES, Frame
from dossel.imagery.grid import Tile
from dossel.imagery.image import Image
from dossel.imagery.loader import read_frame
from dossel.imagery.mosaic import Mosaic, open_mosaic
from dossel.model.mapping import ALIGN, REACH
from dossel.model.model import Model
from dossel.runs import packing
from dossel.runs.overlap import thumbnail
from dossel.runs.records import Box
from dossel.runs.sources import sha256
from dossel.teaching import adaptation

TILE = 1024
_LESSON_SHAPE = (512, 672)  # of a larger image only the middle teaches, to bound the time


@dataclass(frozen=True, slots=True, eq=False)
class Piece:
    """A frame, or one tile of a mosaic."""

    frame_id: int
    frame: Frame
    number: int = 0
    mosaic: Mosaic | None = None
    tile: Tile | None = None


class Opened(NamedTuple):
    """What is found out once for a file, before its frames or tiles are examined."""

    sha256: str | None = None
    mosaic: Mosaic | None = None
    ground: str | None = None

    def pieces(self, frame_id: int, frame: Frame) -> list[Piece]:
        if self.mosaic is None:
            return [Piece(frame_id, frame)]
        tiles = self.mosaic.tiles(REACH, ALIGN, TILE)
        return [Piece(frame_id, frame, at, self.mosaic, tile) for at, tile in enumerate(tiles)]


class Examined(NamedTuple):
    """A piece's result, as the columns that store it."""

    box: str
    pixels: int
    evidence: str
    arrays: bytes
    findings: bytes
    classes: bytes
    thumbnail: bytes
    sha256: str | None
    ground: str | None


@dataclass(frozen=True)
class Examiner:
    model: Model
    positions: Positions
    resolution: float | None
    watch: tuple[str, ...]

    def open(self, path: Path) -> Opened:
        if path.suffix.lower() in VIDEO_SUFFIXES:
            return Opened(sha256(path))
        mosaic = open_mosaic(path, self.model.reading, self.resolution)
        if mosaic is None:  # a photo is hashed as it is decoded, so that the card is read once
            return Opened()
        ground = Ground(mosaic.full_shape, mosaic.resolution)
        if mosaic.transform and mosaic.crs:
            ground = Ground.of_mosaic(mosaic.transform, mosaic.crs, ground.shape, self.resolution)
        return Opened(sha256(path), mosaic, _text(ground))

    def sweep(self, piece: Piece) -> Examined:
        return self._examine(piece, look=False)

    def look(self, piece: Piece) -> Examined:
        return self._examine(piece, look=True)

    def describe(self, piece: Piece) -> NDArray[np.float16] | None:
        """None for a piece with too little in it to teach anything."""
        image = _middle(self._read(piece)[0])
        empty = min(image.shape) < 32 or (image.valid is not None and image.valid.mean() < 0.5)
        return None if empty else describe(image)

    def lesson(self, piece: Piece) -> adaptation.Lesson:
        return adaptation.lesson(self.model, _middle(self._read(piece)[0]))

    def _read(self, piece: Piece) -> tuple[Image, Camera]:
        if piece.mosaic and piece.tile:
            return piece.mosaic.read(piece.tile.padded), Camera()
        frame = piece.frame
        camera = self.positions.camera(frame.name, frame.path, frame.seconds)
        return read_frame(frame, self.model.reading, self.resolution or camera.resolution), camera

    def _examine(self, piece: Piece, look: bool) -> Examined:
        is_photo = piece.mosaic is None and piece.frame.seconds is None
        digest = sha256(piece.frame.path) if is_photo else None
        image, camera = self._read(piece)
        evidence, mapped = examine(self.model, image, look=look, watch=self.watch)
        if piece.mosaic and piece.tile:
            classes, small, ground = mapped.classes[piece.tile.inner], b"", None
            evidence, box = _of_core(evidence, classes, piece.mosaic, piece.tile)
        else:
            classes, small = mapped.classes, packing.pack_grey(thumbnail(image.pixels))
            ground = _text(Ground.of_photo(camera, image.full_shape, self.resolution))
            box = 0, 0, image.full_shape[1], image.full_shape[0]
        return Examined(
            str(list(box)),
            classes.size if image.valid is None else int(np.count_nonzero(classes)),
            *packing.pack_evidence(evidence),
            packing.pack_findings(evidence.findings),
            packing.pack_map(classes),
            small,
            digest,
            ground,
        )


def _of_core(
    evidence: Evidence, classes: Bytes, mosaic: Mosaic, tile: Tile
) -> tuple[Evidence, Box]:
    """A padded tile's evidence, less what lies only in its margin, in the mosaic's pixels."""
    core = tile.core.enlarged(mosaic.reduction, mosaic.full_shape)
    across, down = tile.padded.left * mosaic.reduction, tile.padded.top * mosaic.reduction
    moved = [_moved(finding, across, down) for finding in evidence.findings]
    own = tuple(
        finding
        for finding in moved
        if core.left < finding.box[2]
        and finding.box[0] < core.right
        and core.top < finding.box[3]
        and finding.box[1] < core.bottom
    )
    score = evidence.score
    if moved and moved[0] not in own and moved[0].score >= score / 2:  # a neighbour's earned it
        score = min(score, own[0].score if own else 0.0)
    counts = np.array([np.count_nonzero(classes == at + 1) for at in range(len(evidence.shares))])
    shares = tuple((counts / max(counts.sum(), 1)).tolist())
    evidence = replace(evidence, findings=own, shares=shares, score=score)
    return evidence, (core.left, core.top, core.right, core.bottom)


def _moved(finding: Finding, across: int, down: int) -> Finding:
    left, top, right, bottom = finding.box
    return replace(
        finding,
        outline=tuple((x + across, y + down) for x, y in finding.outline),
        box=(left + across, top + down, right + across, bottom + down),
        centre=(finding.centre[0] + across, finding.centre[1] + down),
    )


def _middle(image: Image) -> Image:
    starts = [
        max(side - most, 0) // 2 for side, most in zip(image.shape, _LESSON_SHAPE, strict=True)
    ]
    part = tuple(slice(at, at + most) for at, most in zip(starts, _LESSON_SHAPE, strict=True))
    valid = None if image.valid is None else np.ascontiguousarray(image.valid[part])
    return Image(np.ascontiguousarray(image.pixels[part]), valid)


def _text(ground: Ground) -> str:
    """As `dataclasses.asdict` would give it, in a tenth of the time."""
    camera = {name: value for name, value in vars(ground.camera).items() if value is not None}
    return json.dumps({**vars(ground), "camera": camera})
