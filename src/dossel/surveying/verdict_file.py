"""Read a person's verdicts from a CSV file, match them to a run's frames, and store them."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from dossel.errors import InputError
from dossel.files import StrPath
from dossel.frame_names import FILE_HEADINGS, FrameNames
from dossel.sightings.records import Verdict
from dossel.store.run import Run, split_key
from dossel.tables import Row, plain, read_table, read_times

_COLUMNS = {
    "path": FILE_HEADINGS,
    "verdict": ("verdict", "veredito", "veredicto"),
    "verdict note": ("verdict note", "notes", "nota", "observacao"),
    "note": ("note",),
    "status": ("status",),
    "verdict kind": ("verdict kind", "kind", "tipo"),
    "reviewer": ("reviewer", "revisor"),
    "verdict time": ("verdict time", "time", "data"),
}
_WORDS = {
    **dict.fromkeys(("confirmed", "confirm", "confirmado", "confirmada"), True),
    **dict.fromkeys(("dismissed", "dismiss", "descartado", "descartada"), False),
}


@dataclass(frozen=True)
class VerdictRow:
    path: str
    confirmed: bool
    note: str = ""
    kind: str = ""
    reviewer: str = ""
    time: str | None = None
    """ISO 8601."""


def read_verdicts(path: StrPath) -> list[VerdictRow]:
    """The rows that hold a verdict. The file may be a frames.csv with a verdict column added."""
    table = read_table(Path(path), _COLUMNS, required=("path", "verdict"))
    rows = [row for row in table if row["verdict"]]
    return list(map(_verdict, rows, read_times(rows, "verdict time"), strict=False))


def _verdict(row: Row, time: str | None) -> VerdictRow:
    confirmed = _WORDS.get(plain(row["verdict"]))
    if confirmed is None:
        raise row.error(f"a verdict is confirmed or dismissed, not {row['verdict'][:40]!r}.")
    if not row["path"]:
        raise row.error("this verdict names no frame.")
    is_ours = row["status"] in ("obscured", "failed", "pending")  # the note, as in frames.csv
    note = row["verdict note"] or ("" if is_ours else row["note"])
    return VerdictRow(row["path"], confirmed, note, row["verdict kind"], row["reviewer"], time)


def match_verdicts(rows: Sequence[VerdictRow], names: Iterable[str]) -> dict[str, VerdictRow]:
    """Verdicts by their frame's name, and any `#x,y`. Warns of rows that fit none, or several."""
    frames = FrameNames(names)
    matched: dict[str, VerdictRow] = {}
    strays = []
    for row in rows:
        found = frames.find(row.path)
        if not found and (spot := split_key(row.path)):
            found = [name + row.path[len(spot[0]) :] for name in frames.find(spot[0])]
        if len(found) != 1:
            strays.append(row.path + (f" (fits {len(found)} frames)" if found else ""))
        elif matched.setdefault(found[0], row).confirmed != row.confirmed:
            raise InputError(f"{found[0]} is both confirmed and dismissed. Keep one of its rows.")
    if strays:
        listed = ", ".join(strays[:10]) + (", ..." if len(strays) > 10 else "")
        logging.getLogger("dossel").warning(
            "Verdicts that match no frame, and were left out (%d): %s", len(strays), listed
        )
    return matched


def take_verdicts(run: Run, rows: Sequence[VerdictRow]) -> None:
    """A row never blanks a note or a kind, and one that says nothing new changes nothing."""
    stored, verdicts = run.verdicts(), {}
    for key, row in match_verdicts(rows, (frame.name for frame in run.flight())).items():
        old, frame = stored.get(key, Verdict(not row.confirmed)), run.frame(key)
        same = old.confirmed == row.confirmed
        note = "" if frame and row.note == frame.note else row.note
        verdict = Verdict(
            row.confirmed,
            note or old.note,
            row.kind or old.kind,
            row.reviewer or (old.reviewer if same else ""),
            row.time or (old.time if same else ""),
        )
        if verdict != old:
            verdicts[key] = verdict
    if verdicts:
        run.set_verdicts(verdicts)
