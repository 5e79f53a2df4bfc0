"""The part of `segment` that runs on a thread or on a cluster's worker. It writes no file."""

from dataclasses import dataclass

from dossel.imagery.grid import Tile
from dossel.imagery.loader import Source, read_frame
from dossel.imagery.mosaic import Mosaic
from dossel.model.mapping import map_image
from dossel.model.maps import ClassMap
from dossel.model.model import Model
from dossel.surveying.map_files import enlarged, png_confidence, png_map
from dossel.surveying.resume import Piece
from dossel.version import __version__


@dataclass(frozen=True)
class Mapper:
    model: Model
    look: bool
    palette: str
    resolution: float | None
    confidence: bool
    crs: str | None = None

    @property
    def recipe(self) -> str:
        """All that decides a map's pixels."""
        resolution = self.resolution and float(self.resolution)
        parts = __version__, self.model.fingerprint, self.look, self.palette, resolution
        return " ".join(map(str, parts))

    def whole(self, source: Source) -> ClassMap:
        """The map at the source's own size."""
        image = read_frame(source, self.model.reading, self.resolution)
        found = map_image(self.model, image, look=self.look)
        shape = image.full_shape
        return ClassMap(enlarged(found.classes, shape), enlarged(found.confidence, shape))

    def __call__(self, piece: Piece) -> list[bytes]:
        """A photo's map and perhaps its confidence, as PNG files; or one packed tile."""
        if piece.mosaic and piece.tile:
            return [self._tile(piece.mosaic, piece.tile)]
        image = read_frame(piece.frame, self.model.reading, self.resolution)
        found, shape = map_image(self.model, image, look=self.look), image.full_shape
        files = [png_map(found.classes, shape, self.model.classes, self.palette)]
        return [*files, png_confidence(found.confidence, shape)] if self.confidence else files

    def _tile(self, mosaic: Mosaic, tile: Tile) -> bytes:
        from dossel.surveying.map_tiles import pack_tile

        image = mosaic.read(tile.padded)
        # Much of a mosaic's rectangle can be empty, and a second look at it would be wasted.
        is_empty = image.valid is not None and not image.valid[tile.inner].any()
        found = map_image(self.model, image, look=self.look and not is_empty)
        confidence = found.confidence[tile.inner] if self.confidence else None
        return pack_tile(found.classes[tile.inner], confidence)
