"""frames.csv: a row for every frame of a run, best first."""

from dossel.sightings.records import FrameRecord
from dossel.store.run import Run
from dossel.tables import table_text

_LEADING = ("rank", "path", "status", "score", "latitude", "longitude")
_TRAILING = ("note", "visible", "position_note")


def frames_table(run: Run) -> str:
    shares = [f"{name} share" if name in (*_LEADING, *_TRAILING) else name for name in run.classes]
    rows = (_row(run, rank, frame) for rank, frame in enumerate(run.frames(), start=1))
    return table_text((*_LEADING, *shares, *_TRAILING), rows)


def _row(run: Run, rank: int, frame: FrameRecord) -> list[object]:
    score, position = run.score(frame), frame.position
    shares = frame.shares or (None,) * len(run.classes)
    return [
        rank,
        frame.name,
        frame.status,
        None if score is None else round(score, 6),
        *([round(degrees, 7) for degrees in position] if position else [None, None]),
        *(share and round(share, 6) for share in shares),
        frame.note,
        frame.visible and round(frame.visible, 4),
        frame.unplaced,
    ]
