"""Seneca and Brighton against a list of their things: python -m benchmarks.things [--fast].

things.csv is model-labelled: a pixel of one photo on each thing. Neither flight has a ground
survey, so a thing's place is that pixel's: once as aligned, and once from its photo's tags alone.
"""

import argparse
import csv
import tempfile
from collections import Counter
from pathlib import Path

import dossel
from benchmarks.measure import DATA, heading, row
from dossel.geo.coordinates import distance_m


def score(run, things, flight):
    sightings = run.queue()
    houses = [sighting.place.position for sighting in sightings if sighting.kind == "building"]
    for thing in (thing for thing in things if thing["kind"] == "building"):
        frame, pixel = run.frame(thing["photo"]), (float(thing["x"]), float(thing["y"]))
        aligned, tagged = (
            min((distance_m(ground.locate(*pixel).position, at) for at in houses), default=None)
            for ground in (frame.ground, frame.as_read)
        )
        away = f"{aligned:.0f} m ({tagged:.0f} m by its tags)" if houses else "none"
        row(f"{flight}: nearest building's waypoint to the {thing['thing']}", away, "20 m")
    listed, found = Counter(t["kind"] for t in things), Counter(s.kind for s in sightings)
    kinds = ", ".join(f"{kind} {found[kind]} for {listed[kind]}" for kind in listed | found)
    row(f"{flight}: sightings a thing", f"{len(sightings) / len(things):.2f} ({kinds})", "1.5")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--fast", action="store_true")
    fast = parser.parse_args().fast
    with Path(__file__).with_suffix(".csv").open() as file:
        things = list(csv.DictReader(file))
    heading("Real flights")
    for flight in ("seneca", "brighton"):
        with tempfile.TemporaryDirectory() as folder:
            dossel.survey(DATA / "flights" / flight, folder, fast=fast)
            with dossel.Run.open(folder) as run:
                score(run, [t for t in things if t["flight"] == flight], flight.title())


if __name__ == "__main__":
    main()
