"""Decide which files `segment` must write, and that it may."""

import os
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path

from dossel.errors import OutputError
from dossel.imagery.frames import Frame
from dossel.imagery.mosaic import Mosaic, open_mosaic
from dossel.jobs.attempt import Failure, attempt
from dossel.progress import Progress
from dossel.store.ledger import Ledger, Origin
from dossel.store.sources import stamp
from dossel.surveying.map_files import legend_path, map_stems, remove_legend
from dossel.surveying.segment_mapping import Mapper

AREAS = "areas.csv"


@dataclass(frozen=True, eq=False)
class Task:
    """One frame, and the names of its files in the output folder."""

    frame: Frame
    mosaic: Mosaic | None
    origin: Origin
    stem: str

    @property
    def is_geotiff(self) -> bool:
        return bool(self.mosaic and self.mosaic.transform)

    @property
    def map(self) -> str:
        return self.stem + (".tif" if self.is_geotiff else ".png")

    @property
    def confidence(self) -> str:
        return f"{self.stem}.confidence{self.map[-4:]}"

    @property
    def polygons(self) -> str:
        return f"{self.stem}.gpkg"


def plan_tasks(
    frames: Sequence[Frame], mapper: Mapper, progress: Progress
) -> tuple[list[Task], dict[str, str]]:
    """A task for each frame, and the cause for each that cannot even be opened."""
    tasks, failed, recipe, state_of = [], {}, mapper.recipe, cache(_state)
    opener = partial(
        open_mosaic, reading=mapper.model.reading, resolution=mapper.resolution, crs=mapper.crs
    )
    for done, (frame, stem) in enumerate(zip(frames, map_stems(frames), strict=True), start=1):
        path, state = frame.path.absolute(), state_of(frame.path)
        mosaic = attempt(partial(opener, page=frame.page), path)
        if isinstance(mosaic, Failure):
            failed[frame.name], mosaic = mosaic.without(path), None
        if mosaic:  # its grid may come from a file beside it
            state += f" {zlib.crc32(f'{mosaic.transform!r} {mosaic.crs}'.encode())}"
        page = f" page {frame.page + 1}" if frame.page else ""
        origin = Origin(ascii(os.path.normpath(path)) + page, state, recipe)
        tasks.append(Task(replace(frame, path=path), mosaic, origin, stem))
        progress("Listing", done, len(frames))
    return tasks, failed


def _state(path: Path) -> str:
    """A file's size, its time and a sample of it. Empty if it cannot be read."""
    try:
        if not path.is_file():
            return ""
        with path.open("rb") as file:
            file.seek(path.stat().st_size // 2)
            return f"{stamp(path)} {zlib.crc32(file.read(4096))}"
    except OSError:
        return ""


def make_room(
    ledger: Ledger, tasks: Sequence[Task], wanted: dict[str, Origin], overwrite: bool
) -> set[str]:
    """Which of the `wanted` files are still to write. Those that are out of date are deleted.

    Nothing is touched until all of them are known to be Dossel's to replace.
    """
    folder, recipe = ledger.folder, tasks[0].origin.recipe
    present = {name for name in wanted if os.path.lexists(folder / name)}
    _protect_inputs(tasks, [folder / name for name in present])
    owned = set(filter(ledger.owns, present))
    states = {task.origin.source: task.origin.state for task in tasks}
    other_recipe = [name for name, origin in ledger.origins.items() if origin.recipe != recipe]
    if not overwrite:
        if old := sum(map(ledger.owns, other_recipe)):
            raise OutputError(
                f"{folder} holds maps from another model or other options. Choose another "
                f"folder, or pass --overwrite to delete the old files ({old})."
            )
        _refuse_others(ledger, tasks, wanted, present, owned)
    current = {
        name
        for name in owned
        if (ledger.origins[name].state, ledger.origins[name].recipe) == (wanted[name].state, recipe)
    }
    changed = [
        name
        for name, origin in ledger.origins.items()
        if states.get(origin.source) not in (None, "", origin.state)
    ]
    stale = {*other_recipe, *changed, *owned} - current
    if AREAS in ledger.origins and (stale or AREAS in wanted or len(current) < len(wanted)):
        stale.add(AREAS)
    for name in stale:
        if ledger.owns(name):
            remove_legend(folder / name)
    ledger.withdraw(sorted(stale))
    return set(wanted) - current


def _protect_inputs(tasks: Sequence[Task], outputs: Sequence[Path]) -> None:
    """Go by the files' identities, as a link or another letter case may hide that they are one."""
    sources = {task.frame.path for task in tasks} if outputs else set()
    inputs = set(map(_identity, sources)) - {None}
    for path in sorted(outputs):
        if path.is_dir():
            raise OutputError(f"{path} is a folder, where a map must go. Choose another -o.")
        if _identity(path) in inputs:
            raise OutputError(f"{path} is an input, and a map would replace it. Choose another -o.")


def _identity(path: Path) -> object:
    try:
        stat = path.stat()
    except OSError:
        return None
    return (stat.st_dev, stat.st_ino) if stat.st_ino else path.resolve()


def _refuse_others(
    ledger: Ledger,
    tasks: Sequence[Task],
    wanted: dict[str, Origin],
    present: set[str],
    owned: set[str],
) -> None:
    advice = "Choose another folder, or pass --overwrite."
    unrecorded = (task.map for task in tasks if task.map not in ledger.origins)
    legends = [legend_path(ledger.folder / name) for name in unrecorded]
    foreign = [ledger.folder / name for name in sorted(present - owned)]
    if foreign := foreign + [path for path in legends if path.exists()]:
        more = f" and {len(foreign) - 1} more" if len(foreign) > 1 else ""
        raise OutputError(
            f"{foreign[0]}{more} would be replaced, but is not as Dossel wrote it. {advice}"
        )
    for name in sorted(owned):
        old, new = ledger.origins[name], wanted[name]
        if old.source != new.source and old.state != new.state:
            raise OutputError(f"{ledger.folder / name} is the map of {old.source}. {advice}")
