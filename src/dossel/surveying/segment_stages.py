"""The stages of `segment` that fill its folder: photos, mosaics, then polygons and areas."""

import shutil
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, TypeVar

from dossel.geo.ground import Ground
from dossel.imagery.loader import read_shape
from dossel.imagery.mosaic import Mosaic
from dossel.jobs.pool import Failure, Pool
from dossel.store.ledger import Delivery, Ledger, Origin
from dossel.surveying.map_files import legend_path, place_map, write_legend
from dossel.surveying.resume import Piece, pieces_of, work_through
from dossel.surveying.segment_mapping import Mapper
from dossel.surveying.segment_plan import AREAS, Task
from dossel.tables import table_text

if TYPE_CHECKING:
    from dossel.surveying.map_tiles import TiledMap

Result = TypeVar("Result")


@dataclass(frozen=True)
class Job:
    mapper: Mapper
    ledger: Ledger
    tasks: Sequence[Task]
    missing: set[str]
    """The names of the files to write."""
    failed: dict[str, str]
    """Causes by frame name. Each stage adds to it, and leaves out the frames in it."""

    @property
    def sound(self) -> list[Task]:
        return [task for task in self.tasks if task.frame.name not in self.failed]

    @property
    def unmapped(self) -> list[Task]:
        return [task for task in self.sound if {task.map, task.confidence} & self.missing]

    def map_pieces(self, pool: Pool) -> dict[Task, TiledMap]:
        """Map each photo, and each tile of a mosaic, that is not on the disk yet."""
        tasks, tiled, todo = self.unmapped, {}, []
        for at, task in enumerate(tasks):
            pieces = pieces_of(at, task.frame, task.mosaic)
            if task.mosaic:
                tiled[task] = parts = self._tiled(task, task.mosaic, pieces)
                pieces = [piece for piece in pieces if not parts.has(parts.cores[piece.number])]
            todo += pieces

        def save(results: list[tuple[Piece, list[bytes] | Failure]]) -> None:
            deliveries = []
            for piece, files in results:
                task = tasks[piece.frame_id]
                if isinstance(files, Failure):
                    self.failed.setdefault(task.frame.name, files.without(task.frame.path))
                elif piece.tile:
                    tiled[task].put(piece.tile.core, files[0])
                else:
                    named = zip((task.map, task.confidence), files, strict=False)
                    deliveries += [Delivery(name, file, task.origin) for name, file in named]
            self._deliver(deliveries)

        work_through(pool, self.mapper, todo, "Mapping", save)
        return tiled

    def write_mosaics(self, pool: Pool, tiled: dict[Task, TiledMap], jobs: int | None) -> None:
        tasks, names = [task for task in self.sound if task in tiled], self.mapper.model.classes
        threads = jobs if len(tasks) == 1 else 1

        def assemble(task: Task) -> list[Delivery]:
            classes, confidence = tiled[task].folder / "classes", tiled[task].folder / "confidence"
            if task.map in self.missing:
                tiled[task].write_classes(classes, names, self.mapper.palette, threads)
            if task.confidence in self.missing:
                tiled[task].write_confidence(confidence, threads)
            files = {task.map: classes, task.confidence: confidence}
            return [Delivery(name, file, task.origin) for name, file in files.items()]

        for task, deliveries in self._each(pool, assemble, tasks, "Writing mosaics"):
            self._deliver(deliveries)
            shutil.rmtree(tiled[task].folder.parent, ignore_errors=True)
        for task in self.sound:
            if task.is_geotiff:
                write_legend(self.ledger.folder / task.map, names, task.map in self.missing)

    def place_photos(self, pool: Pool) -> None:
        def place(task: Task) -> None:
            place_map(self.ledger.folder / task.map, self.mapper.model.classes, self._ground(task))

        photos = [task for task in self.sound if not task.mosaic]
        tasks = [task for task in photos if not legend_path(self.ledger.folder / task.map).exists()]
        list(self._each(pool, place, tasks, "Placing maps"))

    def write_polygons(self, pool: Pool) -> None:
        from dossel.surveying.map_polygons import class_polygons

        def trace(task: Task) -> bytes:
            path = self.ledger.folder / task.map
            return class_polygons(path, self.mapper.model.classes, self._ground(task))

        tasks = [task for task in self.sound if task.polygons in self.missing]
        for task, file in self._each(pool, trace, tasks, "Tracing polygons"):
            self._deliver([Delivery(task.polygons, file, task.origin)])

    def write_areas(self, pool: Pool) -> None:
        from dossel.surveying.map_places import Overlaps, weighted_hectares
        from dossel.surveying.map_polygons import class_pixels, hectares

        names = self.mapper.model.classes
        grounds = dict(self._each(pool, self._ground, self.sound, "Measuring"))
        numbers = {task: at for at, task in enumerate(self.sound)}
        overlaps = Overlaps([grounds[task] for task in numbers])

        def measure(task: Task) -> list[tuple[object, ...]]:
            counts = class_pixels(path := self.ledger.folder / task.map, len(names))
            once = whole = [hectares(count, grounds[task]) for count in counts]
            if (weights := overlaps.square_metres(numbers[task])) is not None:
                once = [*weighted_hectares(path, weights, len(names))]
            return [
                (task.frame.name, name, count, round(count / (sum(counts) or 1), 6), *areas)
                for name, count, *areas in zip(names, counts, once, whole, strict=True)
            ]

        measured = dict(self._each(pool, measure, self.sound, "Measuring"))
        rows = (row for task in self.sound for row in measured[task])
        table = table_text(("path", "class", "pixels", "share", "hectares", "frame_hectares"), rows)
        self.ledger.deliver([Delivery(AREAS, table.encode(), Origin("", "", self.mapper.recipe))])

    def _tiled(self, task: Task, mosaic: Mosaic, pieces: Sequence[Piece]) -> TiledMap:
        from dossel.surveying.map_tiles import TiledMap

        folder = self.ledger.scratch(task.map, f"{task.origin} {self.mapper.confidence}")
        return TiledMap(folder, mosaic, [piece.tile.core for piece in pieces if piece.tile])

    def _ground(self, task: Task) -> Ground:
        from dossel.geo.positions import Positions

        frame, mosaic = task.frame, task.mosaic
        if mosaic:  # its map has the coordinates, so only the scale is needed
            return Ground(mosaic.full_shape, mosaic.resolution)
        camera = Positions().camera(frame.name, frame.path, frame.seconds)
        return Ground.of_photo(
            camera, read_shape(self.ledger.folder / task.map), self.mapper.resolution
        )

    def _each(
        self, pool: Pool, work: Callable[[Task], Result], tasks: Sequence[Task], stage: str
    ) -> Iterator[tuple[Task, Result]]:
        for task, result in pool.map(work, tasks, stage):
            if isinstance(result, Failure):
                self.failed[task.frame.name] = result.without(task.frame.path)
            else:
                yield task, result

    def _deliver(self, deliveries: Sequence[Delivery]) -> None:
        self.ledger.deliver([delivery for delivery in deliveries if delivery.name in self.missing])
