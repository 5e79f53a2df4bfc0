"""What a worker does for a survey. It reads the sources, and never touches the run."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import cv2
import numpy as np
import shapely

from dossel.arrays import Bytes
from dossel.detection.detect import detect
from dossel.detection.results import Detection, Finding
from dossel.geo.camera import Camera
from dossel.geo.ground import Ground
from dossel.geo.positions import Positions
from dossel.imagery.frames import Frame
from dossel.imagery.grid import Tile
from dossel.imagery.image import Image
from dossel.imagery.loader import read_frame
from dossel.imagery.mosaic import Mosaic, open_mosaic
from dossel.imagery.scale import choose_reduction
from dossel.model.maps import ClassMap
from dossel.model.model import Model
from dossel.sightings.records import Box
from dossel.sightings.thumbnails import thumbnail
from dossel.store.packing import Examined, pack_finding, pack_ground, pack_map
from dossel.store.settings import Recipe
from dossel.store.sources import sha256
from dossel.surveying.resume import Piece
from dossel.version import __version__

_CELL = 4  # working pixels to which the edge of the data is traced


class Opened(NamedTuple):
    mosaic: Mosaic
    ground: Ground


@dataclass(frozen=True)
class Examiner:
    model: Model
    positions: Positions
    recipe: Recipe

    def open(self, frame: Frame) -> Opened | None:
        """None unless it is a mosaic."""
        reading, recipe = self.model.reading, self.recipe
        mosaic = open_mosaic(
            frame.path, reading, recipe.resolution, page=frame.page, crs=recipe.crs
        )
        return Opened(mosaic, self._ground(mosaic)) if mosaic else None

    def placing(self, frame: Frame) -> str:
        """Changes whenever the frame's ground might, though its file has not."""
        return f"{__version__} {self.positions.fingerprint(frame.name, frame.path, frame.seconds)}"

    def locate(self, frame: Frame, shape: tuple[int, int]) -> Ground:
        return Ground.of_photo(self._camera(frame), shape, self.recipe.resolution)

    def reduction(self, ground: Ground) -> int:
        resolution = self.recipe.resolution or ground.camera.resolution
        return choose_reduction(ground.shape, self.model.reading, resolution)

    def thumbnail(self, located: tuple[Frame, Ground]) -> bytes:
        frame, ground = located
        return thumbnail(self._read(frame, ground.camera), ground)

    def examine(self, piece: Piece, look: bool) -> Examined:
        if piece.mosaic and piece.tile:
            return self._examine_tile(piece.mosaic, piece.tile, look)
        frame, camera = piece.frame, self._camera(piece.frame)
        # A photo is hashed just before it is decoded, so that the card is read once.
        columns: dict[str, object] = {"sha256": sha256(frame.path)} if frame.seconds is None else {}
        image = self._read(frame, camera)
        ground = Ground.of_photo(camera, image.full_shape, self.recipe.resolution)
        columns |= {"ground": pack_ground(ground), "placing": self.placing(frame)}
        columns |= {"reduction": self.reduction(ground)}
        found = detect(image, self.model, look=look, watch=self.recipe.watch)
        box = 0, 0, image.full_shape[1], image.full_shape[0]
        return _packed(found, image, box, thumbnail(image, ground), columns)

    def _examine_tile(self, mosaic: Mosaic, tile: Tile, look: bool) -> Examined:
        image = mosaic.read(tile.padded)
        core = tile.core.enlarged(mosaic.reduction, mosaic.full_shape)
        box = core.left, core.top, core.right, core.bottom
        valid = None if image.valid is None else image.valid[tile.inner]
        inner = Image(image.pixels[tile.inner], valid, core.shape)
        if valid is not None and not valid.any():
            blank, shares = np.zeros(inner.shape, np.uint8), (0.0,) * len(self.model.classes)
            empty, unseen = ClassMap(blank, blank), np.zeros(0, np.float16)
            found = Detection(
                (), empty, shares, 0, 0, shapely.Polygon(), 0, "no data", unseen, 0, look
            )
            return _packed(found, inner, box)
        found = detect(image, self.model, look=look, watch=self.recipe.watch)
        corner = tile.padded.left * mosaic.reduction, tile.padded.top * mosaic.reduction
        found = _of_core(found, corner, box, found.map.classes[tile.inner])
        return _packed(found, inner, box, thumbnail(inner, self._ground(mosaic)))

    def _ground(self, mosaic: Mosaic) -> Ground:
        if mosaic.transform and mosaic.crs:
            grid = mosaic.transform, mosaic.crs
            return Ground.of_mosaic(*grid, mosaic.full_shape, self.recipe.resolution)
        return Ground(mosaic.full_shape, mosaic.resolution, Camera(cause=mosaic.unplaced))

    def _read(self, frame: Frame, camera: Camera) -> Image:
        return read_frame(frame, self.model.reading, self.recipe.resolution or camera.resolution)

    def _camera(self, frame: Frame) -> Camera:
        return self.positions.camera(frame.name, frame.path, frame.seconds)


def _of_core(found: Detection, corner: tuple[int, int], box: Box, classes: Bytes) -> Detection:
    """A padded tile's detection, less what lies in its margin, in the mosaic's pixels.

    Its `visible` is a share of the data alone: the empty corners of a mosaic hide nothing.
    """
    core = shapely.box(*box)
    own = tuple(_clipped((finding.moved(*corner) for finding in found.findings), core))
    hidden = _polygons(shapely.transform(found.hidden, lambda at: at + corner) & core)
    counts = np.array([np.count_nonzero(classes == at + 1) for at in range(len(found.shares))])
    held = max(counts.sum(), 1)
    visible = max(1 - hidden.area / core.area * classes.size / held, 0.0)
    cause = "cloud or glare" if found.hidden_by == "no data" else found.hidden_by
    return replace(
        found,
        findings=own,
        map=ClassMap(classes, classes),
        shares=tuple((counts / held).tolist()),
        score=(own[0].score if own else 0.0) if found.findings else found.score,
        hidden=hidden,
        visible=visible,
        hidden_by=cause if visible < 1 else None,
    )


def _clipped(findings: Iterator[Finding], core: shapely.Geometry) -> Iterator[Finding]:
    for finding in findings:
        if core.contains(finding.outline):
            yield finding
        elif (outline := _polygons(finding.outline & core)).area:
            line = finding.line and finding.line & core
            line = line if line and line.length else None
            centre = finding.centre
            if not shapely.intersects_xy(core, *centre):
                inside = (
                    line.interpolate(0.5, normalized=True) if line else outline.point_on_surface()
                )
                centre = inside.x, inside.y
            yield replace(finding, outline=outline, line=line, centre=centre)


def _polygons(shape: shapely.Geometry) -> shapely.Geometry:
    """Without the lines and points that are left where two shapes only touch."""
    return shapely.union_all(
        [part for part in shapely.get_parts(shape) if part.area] or shapely.Polygon()
    )


def _packed(
    found: Detection,
    image: Image,
    box: Box,
    small: bytes = b"",
    frame: dict[str, object] | None = None,
) -> Examined:
    classes = found.map.classes
    view = {
        "looked": found.looked,
        "swept": None if found.looked else float(found.score),
        "doubt": 0.0 if found.obscured else float(found.doubt),
        "box": json.dumps(box),
        "pixels": classes.size if image.valid is None else int(np.count_nonzero(image.valid)),
        "score": float(found.score),
        "best": float(found.findings[0].score) if found.findings else 0.0,
        "visible": float(found.visible),
        "hidden_by": found.hidden_by,
        "novelty": float(found.novelty),
        "shares": json.dumps([float(share) for share in found.shares]),
        "descriptor": np.asarray(found.descriptor, "<f2").tobytes(),
    }
    maps = {
        "valid": None if image.valid is None else _traced(image.valid.view(np.uint8), box).wkb,
        "hidden": None if found.hidden.is_empty else found.hidden.wkb,
        "classes": pack_map(classes),
        "thumbnail": small,
    }
    return Examined(view, maps, [*map(pack_finding, found.findings)], frame or {})


def _traced(valid: Bytes, box: Box) -> shapely.Geometry:
    """The part of `box` that holds data, as the union of each row's runs of cells."""
    size = max(valid.shape[1] // _CELL, 1), max(valid.shape[0] // _CELL, 1)
    cells = cv2.resize(valid * np.uint8(255), size, interpolation=cv2.INTER_AREA) > 127
    rows, edges = np.nonzero(np.diff(cells, axis=1, prepend=False, append=False))
    runs = shapely.box(edges[::2], rows[::2], edges[1::2], rows[::2] + 1)
    shape = shapely.union_all([*runs, shapely.Polygon()]).simplify(0.75)
    step = np.subtract(box[2:], box[:2]) / size
    return shapely.transform(shape, lambda at: at * step + box[:2])
