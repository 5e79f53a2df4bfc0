"""Map every pixel of photos, mosaics, videos or arrays."""

import logging
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from dossel.classes import class_colours
from dossel.errors import InputError
from dossel.files import StrPath
from dossel.imagery.folders import natural_key
from dossel.imagery.frames import DEFAULT_EVERY, find_frames
from dossel.imagery.scale import check_resolution
from dossel.jobs.pool import Failure, open_pool
from dossel.model.file import load_model
from dossel.model.model import Model
from dossel.networks.weights import ensure_weights
from dossel.progress import Progress, silent
from dossel.store.ledger import Origin, open_ledger
from dossel.surveying.segment_mapping import Mapper
from dossel.surveying.segment_plan import AREAS, make_room, plan_tasks
from dossel.surveying.segment_stages import Job

Picture = StrPath | NDArray[Any]


@dataclass(frozen=True)
class Segmented:
    maps: Mapping[str, Path]
    """Each frame's map, by the frame's name."""
    failed: Mapping[str, str]
    """Why each of the other frames has none."""
    kept: int
    """How many of the maps were already there and up to date."""


def segment(
    inputs: Picture | Iterable[Picture],
    output: StrPath | None = None,
    *,
    model: StrPath | Model | None = None,
    fast: bool = False,
    jobs: int | None = None,
    palette: str = "default",
    resolution: float | None = None,
    crs: str | None = None,
    every: float = DEFAULT_EVERY,
    confidence: bool = False,
    polygons: bool = False,
    areas: bool = False,
    scheduler: str | None = None,
    overwrite: bool = False,
    progress: Progress = silent,
) -> Any:
    """Give each pixel a class: 0 for no data, then the model's classes in order.

    With `output`, write the maps of the files and folders in `inputs` to that folder, and
    return a `Segmented`. A file that cannot be read is listed there, and the rest go on.

    Without it, `inputs` is an image, as a (height, width, bands) array or a file, and its map
    comes back as a (height, width) uint8 array; with `confidence`, as a pair of map and
    confidence. A list of images gives a list.
    """
    single = isinstance(inputs, str | os.PathLike | np.ndarray)
    listed: list[Any] = [inputs] if single else list(cast(Iterable[Picture], inputs))
    check_resolution(resolution)
    loaded = load_model(model)
    class_colours(loaded.classes, palette)  # a wrong name must stop the job, not fail each frame
    mapper = Mapper(loaded, not fast and loaded.looks, palette, resolution, confidence, crs)
    if output is None:
        if polygons or areas:
            raise InputError("Polygons and areas are files: give an output folder.")
        maps = _in_memory(listed, mapper, jobs, scheduler, progress)
        return maps[0] if single else maps
    if any(isinstance(source, np.ndarray) for source in listed):
        raise InputError("An array's map comes back as an array: leave the output out.")
    folder = Path(output)
    frames = find_frames(listed, skip=[folder], every=every)
    if mapper.look:
        ensure_weights()
    tasks, failed = plan_tasks(frames, mapper, progress)
    wanted = {AREAS: Origin("", "", mapper.recipe)} if areas or polygons else {}
    for task in (task for task in tasks if task.frame.name not in failed):
        names = {task.map: True, task.confidence: confidence, task.polygons: polygons}
        wanted |= {name: task.origin for name, asked in names.items() if asked}
    with open_ledger(folder) as ledger:
        job = Job(mapper, ledger, tasks, make_room(ledger, tasks, wanted, overwrite), failed)
        with open_pool(jobs, scheduler, progress) as pool:
            tiled = job.map_pieces(pool)
        with open_pool(jobs, None, progress) as pool:
            job.write_mosaics(pool, tiled, jobs)
            job.place_photos(pool)
            if polygons:
                job.write_polygons(pool)
            if job.sound and AREAS in wanted:
                job.write_areas(pool)
    return _summary(job)


def _in_memory(
    sources: Sequence[Picture],
    mapper: Mapper,
    jobs: int | None,
    scheduler: str | None,
    progress: Progress,
) -> list[Any]:
    if any(not isinstance(source, np.ndarray) and Path(source).is_dir() for source in sources):
        raise InputError("The maps of a folder are written as files: give an output folder.")
    if mapper.look:
        ensure_weights()
    maps = {}
    with open_pool(jobs, scheduler, progress) as pool:
        for source, found in pool.map(mapper.whole, sources, "Mapping"):
            if isinstance(found, Failure):
                raise InputError(found.cause)
            maps[id(source)] = found
    ordered = [maps[id(source)] for source in sources]
    return [(m.classes, m.confidence) if mapper.confidence else m.classes for m in ordered]


def _summary(job: Job) -> Segmented:
    notices, folder = logging.getLogger("dossel"), job.ledger.folder
    failed = {name: job.failed[name] for name in sorted(job.failed, key=natural_key)}
    for name, cause in failed.items():
        notices.warning("%s: %s", name, cause)
    if not job.sound:
        raise InputError("No input could be mapped. {}: {}".format(*next(iter(failed.items()))))
    maps = {task.frame.name: folder / task.map for task in job.sound}
    kept = sum(task.map not in job.missing for task in job.sound)
    counts = len(maps) - kept, kept, len(failed)
    notices.info("Maps in %s: %d written, %d up to date, %d failed.", folder, *counts)
    return Segmented(maps, failed, kept)
