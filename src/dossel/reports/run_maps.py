"""Write the class maps that a run holds into its `maps` folder."""

import json
import tempfile
from functools import partial
from pathlib import Path

from dossel.errors import OutputError
from dossel.files import DRAFT, clear_drafts, refuse_existing, write_file
from dossel.imagery.grid import Window
from dossel.imagery.mosaic import open_windows
from dossel.jobs.pool import Failure, Pool
from dossel.sightings.records import FrameRecord
from dossel.store.pictures import class_map
from dossel.store.run import Run

MAPS = "maps"


def write_maps(run: Run, wanted: bool, overwrite: bool, pool: Pool) -> None:
    """Remove any map that no longer shows the run's result, and if `wanted` write the missing."""
    # Each file that is ours, with the newest view in it. Views never reuse an id.
    ours: dict[str, int] = json.loads(run.database.fact("maps") or "{}")
    if not (wanted or ours):
        return
    from dossel.surveying.map_files import map_stems, remove_legend

    folder, flight = run.folder / MAPS, run.flight()
    stems = map_stems([frame.input for frame in flight])
    frames = {
        stem + (".tif" if frame.ground.transform else ".png"): frame
        for stem, frame in zip(stems, flight, strict=True)
        if frame.ground and frame.status in ("ok", "obscured")
    }
    newest = {name: max(view.id for view in run.views(frame)) for name, frame in frames.items()}
    clear_drafts((folder / name).parent for name in frames)
    for name in [name for name in ours if ours[name] != newest.get(name)]:
        if (folder / name).resolve().is_relative_to(folder.resolve()):  # a run may be a stranger's
            (folder / name).unlink(missing_ok=True)
            remove_legend(folder / name)
        del ours[name]
    todo = [n for n in frames if wanted and not (n in ours and (folder / n).is_file())]
    for name in (*ours, *todo):
        if not (folder / name).resolve().is_relative_to(folder.resolve()):
            raise OutputError(f"The map of {frames[name].name} would lie outside {folder}.")
    for name in todo:
        refuse_existing(folder / name, overwrite)
    run.database.set_fact("maps", json.dumps(ours | {name: newest[name] for name in todo}))
    # Added frames may have moved the others a little, so every photo's map is placed again.
    due = dict.fromkeys(ours, False) | dict.fromkeys(todo, True)
    items = [(frames[name], folder / name, is_due) for name, is_due in due.items()]
    for (frame, *_), result in pool.map(partial(_write_map, run), items, "Writing maps"):
        if isinstance(result, Failure):
            raise OutputError(f"Cannot write the map of {frame.name}. {result.cause}")


def _write_map(run: Run, item: tuple[FrameRecord, Path, bool]) -> None:
    from dossel.surveying.map_files import legend_path, place_map, png_map, remove_legend

    frame, path, is_due = item
    [first, *_] = views = run.views(frame)
    if is_due and frame.mosaic:
        _write_mosaic(run, frame, path)
    elif is_due:
        classes = class_map(run.database, views, first.box)
        write_file(path, png_map(classes, (first.box[3], first.box[2]), run.classes))
    if frame.ground and not frame.mosaic and path.is_file():
        remove_legend(path)
        if not legend_path(path).exists():
            place_map(path, run.classes, frame.ground)


def _write_mosaic(run: Run, frame: FrameRecord, path: Path) -> None:
    from dossel.surveying.map_files import write_legend
    from dossel.surveying.map_tiles import TiledMap, pack_tile

    recipe = run.settings.recipe
    mosaic = open_windows(
        frame.source, recipe.reading, recipe.resolution, page=frame.input.page, crs=recipe.crs
    )
    with tempfile.TemporaryDirectory(prefix=DRAFT, dir=run.folder) as scratch:
        cores: list[Window] = []
        tiled = TiledMap(Path(scratch), mosaic, cores)
        for view in run.views(frame):
            classes = class_map(run.database, [view], view.box)
            left, top = (edge // mosaic.reduction for edge in view.box[:2])
            cores.append(Window(top, left, *classes.shape))
            tiled.put(cores[-1], pack_tile(classes))
        if path.suffix == ".tif":
            write_legend(path, run.classes)
        tiled.write_classes(path, run.classes)
