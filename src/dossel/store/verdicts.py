"""Store verdicts, and pass one on a whole frame to the sightings that it speaks of."""

from collections.abc import Mapping
from dataclasses import astuple

from dossel.sightings.records import Verdict
from dossel.store.database import Database
from dossel.store.loading import load_verdicts

_SHOWN = """
SELECT id, frame = ?1, spot = '', queued FROM sightings
WHERE frame = ?1 OR id IN (SELECT sighting FROM findings WHERE frame = ?1)
ORDER BY queued OR whole DESC, frame = ?1 DESC, score DESC, y, x
"""


def save_verdict(database: Database, subject: str, at: int, verdict: Verdict | None) -> None:
    """On the "sighting" or the "frame" with this id. None takes it back."""
    with database.writing() as connection:
        connection.execute(f"DELETE FROM verdicts WHERE {subject} = ?", [at])
        if verdict:
            connection.execute(
                f"INSERT INTO verdicts ({subject}, confirmed, note, kind, reviewer, time)"
                " VALUES (?, ?, ?, ?, ?, ?)",
                (at, *astuple(verdict)),
            )
            if subject == "sighting":
                connection.execute("UPDATE sightings SET held = 1 WHERE id = ?", [at])


def judge_frames(database: Database, verdicts: Mapping[int, Verdict | None]) -> None:
    """Replace the verdicts on these frames, and those that their sightings had from them."""
    before, judged = load_verdicts(database, "frame"), load_verdicts(database, "sighting")
    for frame, verdict in verdicts.items():
        for at, is_led, is_only, _ in database.rows(_SHOWN, [frame]):
            if at in judged and ((is_led and is_only) or judged[at] == before.get(frame)):
                save_verdict(database, "sighting", at, None)
        save_verdict(database, "frame", frame, verdict)
    pass_on(database, {frame: v for frame, v in verdicts.items() if v}, is_new=True)


def pass_on(database: Database, verdicts: Mapping[int, Verdict], is_new: bool = False) -> None:
    """Confirming a frame confirms its best sighting. Dismissing it dismisses all it shows best.

    A sighting's own verdict stands, unless a new confirmation would otherwise confirm nothing.
    """
    judged = load_verdicts(database, "sighting")
    for frame, verdict in sorted(verdicts.items(), key=lambda item: not item[1].confirmed):
        shown = database.rows(_SHOWN, [frame])
        led = [at for at, is_led, is_only, queued in shown if is_led and (queued or is_only)]
        chosen = [at for at in led if at not in judged]
        if verdict.confirmed:
            rivals = led or [at for at, *_ in shown[:1]]
            chosen = [at for at in rivals if at not in judged] or (rivals if is_new else [])
            is_met = any(judged[at].confirmed for at in rivals if at in judged)
            chosen = [] if is_met else chosen[:1]
        for at in chosen:
            save_verdict(database, "sighting", at, verdict)
            judged[at] = verdict
