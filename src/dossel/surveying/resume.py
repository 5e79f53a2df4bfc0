"""How `survey` and `segment` go on where they stopped.

Both cut their inputs into pieces, ask their own record which are done, and store results as they
come in.
"""

import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from dossel.imagery.frames import Frame
from dossel.imagery.grid import Tile
from dossel.imagery.mosaic import Mosaic
from dossel.jobs.pool import Failure, Pool
from dossel.model.mapping import ALIGN, REACH
from dossel.store.sources import sha256

_SAVE_SECONDS = 0.5


@dataclass(frozen=True, slots=True, eq=False)
class Piece:
    """A frame, or one tile of a mosaic."""

    frame_id: int
    frame: Frame
    number: int = 0
    mosaic: Mosaic | None = None
    tile: Tile | None = None

    @property
    def key(self) -> tuple[int, int]:
        return self.frame_id, self.number


def pieces_of(frame_id: int, frame: Frame, mosaic: Mosaic | None, *side: int) -> list[Piece]:
    """`side` is that of a tile, in working pixels, if not the usual one."""
    if mosaic is None:
        return [Piece(frame_id, frame)]
    tiles = mosaic.tiles(REACH, ALIGN, *side)
    return [Piece(frame_id, frame, at, mosaic, tile) for at, tile in enumerate(tiles)]


def work_through[Result](
    pool: Pool,
    work: Callable[[Piece], Result],
    pieces: Sequence[Piece],
    stage: str,
    save: Callable[[list[tuple[Piece, Result | Failure]]], None],
) -> None:
    """Hand the results to `save` twice a second, and also when the job is cancelled."""
    waiting: list[tuple[Piece, Result | Failure]] = []
    saved = time.monotonic()
    try:
        for batch in pool.batches(work, pieces, stage):
            waiting += batch
            if waiting and time.monotonic() - saved > _SAVE_SECONDS:
                batch, waiting, saved = waiting, [], time.monotonic()
                save(batch)
    finally:  # what the progress bar has counted is not done again
        if waiting:
            save(waiting)


def contents(paths: Iterable[Path], pool: Pool) -> dict[Path, str]:
    """The SHA-256 of each of these files that can be read."""
    found = pool.map(sha256, list(dict.fromkeys(paths)), "Checking files")
    return {path: content for path, content in found if isinstance(content, str)}
