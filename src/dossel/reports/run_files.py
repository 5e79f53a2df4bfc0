"""Write the files of a run folder from its SQLite file, and harm none of the user's."""

import logging
import re
import shutil
from collections.abc import Sequence
from contextlib import suppress
from itertools import count
from pathlib import Path

from dossel.errors import InputError, OutputError
from dossel.files import digest, refuse_existing, replacing, write_file
from dossel.imagery.frames import find_frames
from dossel.reports.frames_table import frames_table
from dossel.reports.run_maps import MAPS
from dossel.reports.survey_page import report_page
from dossel.store.database import Database
from dossel.store.run import Run

REPORT, TABLE = "report.html", "frames.csv"
EXPORTS = ("findings.geojson", "findings.gpx")
OUTPUTS = (REPORT, TABLE, *EXPORTS)


def check_folder(folder: Path, inputs: Sequence[Path], maps: bool, overwrite: bool) -> None:
    """Stop if starting a run here would replace the user's files, or hide their frames."""
    if Run.exists(folder) or not folder.is_dir():
        return
    for name in OUTPUTS:
        refuse_existing(folder / name, overwrite)
    if maps and not overwrite and any((folder / MAPS).glob("*")):
        raise OutputError(f"{folder / MAPS} is not empty. Choose another -o, or pass --overwrite.")
    # Runs are never searched for frames, so these would be passed over from now on.
    if any(folder.resolve().is_relative_to(path.resolve()) for path in inputs):
        with suppress(InputError):
            example = find_frames(folder)[0].name
            raise OutputError(
                f"{folder} holds frames to survey, such as {example}."
                f" Give the run a folder of its own, such as {folder / 'run'}."
            )


def write_outputs(run: Run) -> list[Path]:
    """The report, the table of frames and, where positions are known, the findings."""
    revision, table = run.revision, frames_table(run).encode()
    _keep_edits(run.database)
    # Noted first and beside the last, so that a crash leaves neither looking like an edit.
    last = _digest(run.folder / TABLE)
    run.database.set_fact("tables", f"{last} {digest(table)}")
    write_file(run.folder / TABLE, table)
    written = [run.folder / REPORT, run.folder / TABLE]
    if any(frame.position for frame in run.flight()):
        from dossel.reports.export import write_export

        written += [path for name in EXPORTS for path in write_export(run, run.folder / name)]
    else:
        remove_exports(run.folder)
    write_file(run.folder / REPORT, report_page(run))
    run.note_written(revision)
    return written


def remove_outputs(database: Database) -> None:
    """For when the results that they show are dropped."""
    _keep_edits(database)
    remove_exports(database.folder)
    for name in (REPORT, TABLE):
        (database.folder / name).unlink(missing_ok=True)


def remove_exports(folder: Path) -> None:
    for path in folder.glob("findings*"):
        is_part = re.fullmatch(r"findings-\d+\.gpx", path.name)
        if path.name in EXPORTS or (is_part and b'creator="Dossel"' in path.read_bytes()[:1000]):
            path.unlink(missing_ok=True)


def _keep_edits(database: Database) -> None:
    """People type verdicts and notes straight into frames.csv."""
    table, ours = database.folder / TABLE, database.fact("tables")
    if ours is None or (edited := _digest(table)) in ours:
        return
    copies = (table.with_stem(f"frames-edited-{number}") for number in count(1))
    copy = next(path for path in copies if _digest(path) in ("", edited))
    with replacing(copy) as draft:
        shutil.copyfile(table, draft)
    logging.getLogger("dossel").info("%s had been edited. That version is now %s.", TABLE, copy)


def _digest(path: Path) -> str:
    return digest(path) if path.is_file() else ""
