"""Bring a run's list of frames into line with today's inputs, keeping what is still true."""

import json
import logging
import os
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from dossel.errors import OutputError
from dossel.geo.positions import Positions
from dossel.imagery.folders import natural_key
from dossel.imagery.frames import Frame
from dossel.jobs.pool import Pool
from dossel.model.model import Model
from dossel.store import progress
from dossel.store.database import Database
from dossel.store.packing import unpack_ground
from dossel.store.progress import Row
from dossel.store.settings import Settings
from dossel.store.sources import size_in, stamp
from dossel.surveying.resume import contents

_LEFT_OUT = "It was not among the inputs when the run was examined again. Its verdicts are kept."
_notices = logging.getLogger("dossel")

Matched = dict[Frame, Row]


def enrol(
    database: Database,
    settings: Settings,
    model: Model,
    frames: Sequence[Frame],
    positions: Positions,
    pool: Pool,
    overwrite: bool,
) -> set[int]:
    """Store `settings` and `frames`, and return the ids of those. A refusal changes nothing.

    A frame is its content, wherever its file has moved. All results go if what makes findings has
    changed. Absent frames keep theirs, and no frame that a person has judged is ever dropped.
    """
    rows = progress.listed(database)
    afresh = database.settings().recipe.findings != settings.recipe.findings
    stamps = {path: stamp(path) for path in {frame.path for frame in frames}}
    matched, replaced = _match(rows, frames, stamps, pool)
    taken = {row.id for row in matched.values()}
    moments, absent = _other_moments([row for row in rows if row.id not in taken], matched)
    matched |= moments
    outdated = {row.id for frame, row in replaced.items() if not _is_another(frame, row, positions)}
    absent = [row for row in absent if row.held or (row.examined and row.id not in outdated)]
    if not overwrite:
        _refuse_other_card(database, matched, replaced)
        _refuse_loss(database, [row for row in absent if afresh and row.examined])
    today = [*frames, *moments]
    kept = _make_way([row for row in absent if row.held or not afresh], {f.name for f in today})
    order = [frame.name for frame in today] + [row.frame.name for row in kept]
    order = sorted(order, key=natural_key) if kept or moments else order
    position = {name: at for at, name in enumerate(order)}
    enrolled = set()
    with database.writing():
        staying = {row.id for row in (*matched.values(), *kept)}
        progress.drop_frames(database, (row.id for row in rows if row.id not in staying))
        progress.forget_frames(database, staying if afresh else ())
        for row in kept:
            left_out = {"failure": _LEFT_OUT} if afresh or not row.examined else {}
            progress.put_frame(database, row.id, row.frame, position[row.frame.name], **left_out)
        for frame in today:
            old, logged = matched.get(frame), positions.logged.get(frame.name)
            columns = {"stamp": stamps[frame.path] or (old.stamp if old else ""), "failure": None}
            columns |= {"logged": json.dumps(logged.state) if logged else None}
            at = old.id if old else None
            enrolled.add(progress.put_frame(database, at, frame, position[frame.name], **columns))
        database.set_fact("folder", os.fsencode(database.folder.resolve()))
        database.set_settings(settings)
        if afresh or not rows:
            database.set_model(model)
    if kept:
        _notices.info(
            "Frames examined earlier and not among these inputs, which are kept: %d, such as %s.",
            len(kept),
            kept[0].frame.name,
        )
    if judged := [frame.name for frame, row in replaced.items() if row.held]:
        _notices.warning(
            "Frames that changed after a verdict, which stays with the earlier picture: %d, such"
            " as %s.",
            len(judged),
            judged[0],
        )
    return enrolled


def _match(
    rows: Sequence[Row], frames: Sequence[Frame], stamps: Mapping[Path, str], pool: Pool
) -> tuple[Matched, Matched]:
    """Each frame's row; and the rows whose file or name now holds something else."""
    # By file, since names gain a folder when an input is added; then by name, as cards move.
    current = sorted(rows, key=lambda row: row.stamp == stamps.get(row.frame.path))
    by_file = {replace(row.frame, name=""): row for row in current}
    guessed = {frame: row for frame in frames if (row := by_file.get(replace(frame, name="")))}
    taken = {row.id for row in guessed.values()}
    by_name = {row.frame.name: row for row in rows if row.id not in taken}
    guessed = {frame: by_name[frame.name] for frame in frames if frame.name in by_name} | guessed

    def is_untouched(frame: Frame, row: Row) -> bool:
        now = stamps[frame.path]
        if not row.sha256:  # it could not be read, and may have been mended since
            return not (row.held and now) or size_in(now) == size_in(row.stamp)
        return not now or (row.stamp, row.frame.path) == (now, frame.path)

    matched = {frame: row for frame, row in guessed.items() if is_untouched(frame, row)}
    taken = {row.id for row in matched.values()}
    spare: dict[object, dict[int, Row]] = defaultdict(dict)
    for row in (row for row in rows if row.sha256 and row.id not in taken):
        spare[row.sha256, row.frame.seconds, row.frame.page][row.id] = row
    sizes = {size_in(row.stamp) for same in spare.values() for row in same.values()}
    unmatched = [f for f in frames if f not in matched and size_in(stamps[f.path]) in sizes]
    hashes = contents((frame.path for frame in unmatched), pool)
    for own_first in (True, False):  # of two copies of one picture, each keeps its own row
        for frame in (frame for frame in unmatched if frame not in matched):
            own = guessed.get(frame)
            if frame.path not in hashes and own:  # unreadable today: nothing says that it changed
                same = spare[own.sha256, frame.seconds, frame.page]
            else:
                same = spare[hashes.get(frame.path), frame.seconds, frame.page]
            if (at := (own and own.id) if own_first else next(iter(same), None)) in same:
                matched[frame] = same.pop(at or 0)
    taken = {row.id for row in matched.values()}
    return matched, {frame: row for frame, row in guessed.items() if row.id not in taken}


def _other_moments(rows: Sequence[Row], matched: Matched) -> tuple[Matched, list[Row]]:
    """Another --every leaves out moments of a video. The judged ones are surveyed all the same.

    Returns those, and the rows that are no moment of one of today's videos.
    """
    videos = {(row.frame.path, row.sha256): f for f, row in matched.items() if f.seconds == 0}
    moments, others = {}, []
    for row in rows:
        seconds, first = row.frame.seconds, videos.get((row.frame.path, row.sha256))
        if first is None or seconds is None:
            others.append(row)
        elif row.held:
            name = f"{first.name.removesuffix('#t=0')}#t={seconds:.10g}"
            moments[replace(first, name=name, seconds=seconds)] = row
    return moments, others


def _is_another(frame: Frame, row: Row, positions: Positions) -> bool:
    """Whether the file now holds a picture taken at another time, and not a new version."""
    before = (ground := unpack_ground(row.ground)) and ground.camera.time
    now = before and positions.camera(frame.name, frame.path, frame.seconds).time
    return bool(now) and now != before


def _refuse_loss(database: Database, lost: Sequence[Row]) -> None:
    if lost:
        raise OutputError(
            f"{database.folder} was surveyed with another model, other options or another release,"
            f" and {len(lost)} of its frames, such as {lost[0].frame.name}, are not among these"
            " inputs to be examined again. Choose another -o, or pass --overwrite to drop them."
        )


def _refuse_other_card(database: Database, matched: Matched, replaced: Matched) -> None:
    """Every card has a DJI_0001.JPG. Its results must not give way to the next one's."""
    changed = {frame.path for frame, row in replaced.items() if row.examined}
    if len(changed) > len({frame.path for frame, row in matched.items() if row.examined}):
        raise OutputError(
            f"These look like another flight: {database.folder} already holds another"
            f" {next(iter(replaced)).name}, and most other names clash too. Choose another -o, or"
            " pass --overwrite if they are new versions of the same frames."
        )


def _make_way(absent: Sequence[Row], wanted: set[str]) -> list[Row]:
    """Where today's frames want the names of absent ones, more folders go in front of those."""
    used, kept = wanted | {row.frame.name for row in absent}, []
    for row in absent:
        if (name := row.frame.name) in wanted:
            source = Path(os.fsencode(row.frame.path).decode(errors="backslashreplace"))
            is_replaced = stamp(row.frame.path) not in ("", row.stamp)
            folders = [] if is_replaced else list(source.parts[1 : -1 - name.count("/")])
            while name in used:
                name = f"{folders.pop() if folders else 'earlier'}/{name}"
            used.add(name)
        kept.append(row._replace(frame=replace(row.frame, name=name)))
    return kept
