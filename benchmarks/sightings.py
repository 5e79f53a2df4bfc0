"""One sighting for each thing, and a quick review: python -m benchmarks.sightings [--large].

Overlapping frames are cut from real pictures, and logged 5 m off. The things are what the same
survey finds in the whole picture, so this measures joining, and not detection.
--large adds a run of 40,000 frames, which are copies of the rows of a small one.
"""

import argparse
import statistics
import tempfile
import time
from collections import Counter
from pathlib import Path

import cv2
import numpy as np
import shapely

import dossel
from benchmarks.flights import linked_flight
from benchmarks.measure import DATA, heading, row
from dossel.geo.coordinates import distance_m, moved
from dossel.sightings.records import Verdict
from dossel.store.database import Database
from dossel.store.run import Run

_HOME = (-5.8, -61.9)
SHAPE, _STEPS = (240, 320), (96, 160)
_GPS_ERROR_M = 5.0
_PICTURES = {"change/airchange/*/after.jpg": 1.5, "dubai/images/*_005.jpg": 0.5}
"""With their metres per pixel."""


def fly(picture: Path, metres: float, folder: Path, seed: int) -> dict[str, tuple[int, int]]:
    """Survey frames cut from a picture into `folder`/run. Returns each one's top left corner."""
    pixels, random = cv2.imread(str(picture)), np.random.default_rng(seed)
    (folder / "card").mkdir(parents=True)
    corners, rows = {}, ["file,latitude,longitude,yaw,pitch"]
    for top in range(0, pixels.shape[0] - SHAPE[0] + 1, _STEPS[0]):
        for left in range(0, pixels.shape[1] - SHAPE[1] + 1, _STEPS[1]):
            corners[name := f"{len(corners):03}.jpg"] = left, top
            cv2.imwrite(str(folder / "card" / name), pixels[top:, left:][: SHAPE[0], : SHAPE[1]])
            true = np.multiply((left + SHAPE[1] / 2, -top - SHAPE[0] / 2), metres)
            logged = moved(_HOME, *true + random.normal(0, _GPS_ERROR_M, 2))
            rows.append("{},{},{},0,-90".format(name, *logged))
    (log := folder / "log.csv").write_text("\n".join(rows))
    dossel.survey(folder / "card", folder / "run", fast=True, log=log, resolution=metres)
    return corners


def sightings_a_thing(picture: Path, metres: float, folder: Path, seed: int):
    """Each thing's kind and its number of sightings; and the errors of the waypoints."""
    corners = fly(picture, metres, folder, seed)
    dossel.survey(picture, folder / "whole", fast=True, resolution=metres)
    with Run.open(folder / "whole") as run:
        things = [seen.finding for seen in run.observations(run.flight()[0]) if seen.notable]
    tree, holders = shapely.STRtree([thing.outline for thing in things]), {}
    with Run.open(folder / "run") as run:
        errors = []
        for sighting in run.sightings():
            true = np.add(corners[sighting.frame.name], sighting.centre) * (metres, -metres)
            errors.append(distance_m(sighting.place.position, moved(_HOME, *true)))
            for seen in (seen for seen in sighting.observations if seen.notable):
                outline = seen.finding.moved(*corners[seen.frame.name]).outline
                for at in tree.query(outline).tolist():
                    shared = (things[at].outline & outline).area
                    if things[at].kind == seen.finding.kind and shared > outline.area / 2:
                        holders.setdefault(at, set()).add(sighting.id)
    return [(things[at].kind, len(held)) for at, held in holders.items()], errors


def joining(folder: Path, most: int) -> None:
    counts, errors = [], []
    for pattern, metres in _PICTURES.items():
        for picture in sorted(DATA.glob(pattern))[:most]:
            found = sightings_a_thing(
                picture, metres, folder / f"{len(errors)}-{time.time()}", len(counts)
            )
            counts, errors = counts + found[0], errors + found[1]
    for kind, total in [("all", len(counts)), *Counter(kind for kind, _ in counts).most_common()]:
        single = sum(held == 1 for own, held in counts if kind in ("all", own))
        row(f"Things that are one sighting: {kind}", f"{single / total:.1%} of {total}", "95%")
    row("Waypoint's error, median", f"{statistics.median(errors):.1f} m", "")


def multiply(folder: Path, frames: int) -> None:
    """Repeat a run's frames, with their views and findings, until it has this many."""
    copied = {
        "frames": {"id": "id + ?1", "name": "?1 || '/' || name", "position": "position + ?1"},
        "views": {"id": "id + ?1", "frame": "frame + ?1"},
        "maps": {"view": "view + ?1"},
        "findings": {"id": "NULL", "frame": "frame + ?1", "view": "view + ?1", "sighting": "NULL"},
    }
    with Database(folder) as database, database.writing():
        [(count,)] = database.rows("SELECT count(*) FROM frames")
        for table, changed in copied.items():
            names = [column[1] for column in database.rows(f"PRAGMA table_info({table})")]
            values = ", ".join(changed.get(name, name) for name in names)
            own = "view" if table in ("maps", "findings") else "id"
            query = f"INSERT INTO {table} SELECT {values} FROM {table} WHERE {own} <= {count}"
            database.write(query, zip(range(count, frames, count)))
        database.set_fact("joined", None)


def reviewing(folder: Path, frames: int) -> None:
    dossel.survey(linked_flight(folder / "flight", 69), folder / "long", fast=True)
    multiply(folder / "long", frames)
    for what in ("Joining their findings", "Opening the run"):
        start = time.perf_counter()
        Run.open(folder / "long").close()
        row(f"{what}, {frames:,} frames", f"{time.perf_counter() - start:.1f} s", "")
    with Run.open(folder / "long") as run:
        waiting, laps = run.counts().to_review, []
        for turn in range(300):
            start = time.perf_counter()
            run.set_verdict(run.queue(0, 1), Verdict(turn % 3 == 0))
            run.counts(), run.queue(0, 200), run.judged(0, 200)
            laps.append(1e3 * (time.perf_counter() - start))
    for name, some in (("first", laps[:50]), ("last", laps[-50:])):
        what = f"Verdict to next sighting, of {waiting:,}: the {name} 50 of 300"
        row(what, f"{statistics.median(some):.0f} ms", "100 ms")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--large", action="store_true")
    parser.add_argument("--pictures", type=int, default=7, help="of each source")
    options = parser.parse_args()
    heading("Sightings")
    with tempfile.TemporaryDirectory() as folder:
        joining(Path(folder), options.pictures)
        reviewing(Path(folder), 40_000 if options.large else 3031)


if __name__ == "__main__":
    main()
