"""Hectares from overlapping photos, and the map of a long flight: python -m benchmarks.case.

The flights of known size are cut from real pictures, and logged 5 m off. --large makes the map's
run 40,000 frames, which are copies of the rows of a small one, moved across the ground.
"""

import argparse
import csv
import tempfile
import time
from pathlib import Path

import shapely

import dossel
from benchmarks.measure import DATA, heading, row
from benchmarks.sightings import SHAPE, fly
from dossel.store.database import Database
from tests.chromium import chromium
from tests.served import launched

_METRES = 1.5
_COPIES_ACROSS, _APART = 40, (0.0075, 0.012)  # in degrees, a little less than a copy covers


def covered_ha(folder: Path) -> float:
    with dossel.Run.open(folder) as run:
        coverage = run.covered()
        return (coverage.flat.area(coverage.examined) + coverage.flat.area(coverage.hidden)) / 1e4


def hectares(folder: Path, most: int) -> None:
    errors = []
    for seed, picture in enumerate(sorted(DATA.glob("change/airchange/*/after.jpg"))[:most]):
        corners = fly(picture, _METRES, folder / str(seed), seed).values()
        true = shapely.union_all(
            [shapely.box(x, y, x + SHAPE[1], y + SHAPE[0]) for x, y in corners]
        )
        errors.append(
            abs(covered_ha(folder / str(seed) / "run") * 1e4 / true.area / _METRES**2 - 1)
        )
    row(f"Hectares covered, worst of {len(errors)} flights", f"{max(errors):.1%} off", "10%")
    dossel.survey(card := DATA / "flights" / "brighton", folder / "brighton", fast=True)
    row("Brighton, in the report", f"{covered_ha(folder / 'brighton'):.2f} ha", "1.4")
    dossel.segment(card, folder / "maps", fast=True, areas=True)
    rows = csv.DictReader((folder / "maps" / "areas.csv").read_text().splitlines())
    row("Brighton, in areas.csv", f"{sum(float(r['hectares']) for r in rows):.2f} ha", "1.4")


def spread(folder: Path, frames: int) -> None:
    """Repeat a run in rows across the ground."""
    step = 10_000

    def shifted(column: str) -> str:
        return (
            f"json_set({column}, '$.camera.latitude', {column} ->> '$.camera.latitude' + ?2,"
            f" '$.camera.longitude', {column} ->> '$.camera.longitude' + ?3)"
        )

    own = {
        name: f"{name} + ?1" for name in ("id", "frame", "view", "sighting", "thing", "position")
    }
    own |= {"name": "?1 || '/' || name"}
    own |= {name: shifted(name) for name in ("ground", "corrected")}
    with Database(folder) as database, database.writing():
        [(count,)] = database.rows("SELECT count(*) FROM frames")
        copies = [
            (n * step, n // _COPIES_ACROSS * _APART[0], n % _COPIES_ACROSS * _APART[1])
            for n in range(1, -(-frames // count))
        ]
        for table in ("frames", "views", "maps", "sightings", "findings"):
            names = [column[1] for column in database.rows(f"PRAGMA table_info({table})")]
            values = ", ".join(own.get(name, name) for name in names)
            query = f"INSERT INTO {table} SELECT {values} FROM {table} WHERE {names[0]} < {step}"
            database.write(f"{query} AND ?3 NOTNULL", copies)


def mapping(folder: Path) -> None:
    with dossel.Run.open(folder) as run:
        start, frames = time.process_time(), len(run.flight())
        run.covered()
        row(
            f"Coverage of {frames:,} frames, once",
            f"{time.process_time() - start:.1f} s of CPU",
            "",
        )
    with launched(folder) as (address, _), chromium() as browser:
        page = browser.new_page(locale="en")
        page.goto(address, wait_until="networkidle", timeout=120_000)
        start = time.perf_counter()
        page.click("#tabs [value=map]")
        page.wait_for_selector(".leaflet-tile-loaded")
        page.wait_for_function(
            "() => !document.querySelector('.leaflet-tile:not(.leaflet-tile-loaded)')"
        )
        seconds = time.perf_counter() - start
        row(f"The map opens, with {page.inner_text('#atlas-count')}", f"{seconds:.1f} s", "2 s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--large", action="store_true")
    parser.add_argument("--pictures", type=int, default=7)
    options = parser.parse_args()
    heading("Coverage and the map")
    with tempfile.TemporaryDirectory() as folder:
        hectares(Path(folder), options.pictures)
        spread(long := Path(folder, "0", "run"), 40_000 if options.large else 3031)
        mapping(long)


if __name__ == "__main__":
    main()
