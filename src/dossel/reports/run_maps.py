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
    from dossel.surveying.map_files import legend_path, map_stems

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
            legend_path(folder / name).unlink(missing_ok=True)
        del ours[name]
    todo = [n for n in frames if wanted and not (n in ours and (folder / n).is_file())]
    for name in todo:
        if not (folder / name).resolve().is_relative_to(folder.resolve()):
            raise OutputError(f"The map of {frames[name].name} would lie outside {folder}.")
        refuse_existing(folder / name, overwrite)
    run.database.set_fact("maps", json.dumps(ours | {name: newest[name] for name in todo}))
    items = [(frames[name], folder / name) for name in todo]
    for (frame, _), result in pool.map(partial(_write_map, run), items, "Writing maps"):
        if isinstance(result, Failure):
            raise OutputError(f"Cannot write the map of {frame.name}. {result.cause}")


def _write_map(run: Run, item: tuple[FrameRecord, Path]) -> None:
    from dossel.surveying.map_files import png_map

    frame, path = item
    [first, *_] = views = run.views(frame)
    if frame.mosaic:
        _write_mosaic(run, frame, path)
    else:
        classes = class_map(run.database, views, first.box)
        write_file(path, png_map(classes, (first.box[3], first.box[2]), run.classes))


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
