"""What is new: python -m benchmarks.change [PART...] [--look] [--frames N].

Surveys have the sweep alone, unless --look is given. Thresholds were set on the training and tuning
parts of the woods and the plots, on NAIP's Chico, on Szada 2 and 4, and on Brighton.
"""

import argparse
import tempfile
from collections import Counter
from pathlib import Path

import cv2
import numpy as np
import rasterio
import shapely

import dossel
from benchmarks import pairs
from benchmarks.flights import geoma_frames, linked_flight
from benchmarks.measure import DATA, command_cost, heading, row
from dossel.geo.camera import Camera
from dossel.geo.coordinates import moved
from dossel.sightings.registration import drawn
from training.splits import split_of

_HOME, _APART_M = (-5.8, -61.9), 3000
_LEAST_PIXELS, _OVERLAP = 40, 0.25
"""Of a changed thing, and the share of it that must be matched."""


def compared(some, folder, fast):
    """Each pair with its sightings. The earlier pictures are mosaics, and the later photos."""
    log = {}
    for side in ("before", "after"):
        (folder / side).mkdir(parents=True)
    for at, pair in enumerate(some):
        (height, width), middle = pair.after.shape[:2], moved(_HOME, at * _APART_M, 0)
        north, east = np.subtract(moved(middle, pair.resolution, pair.resolution), middle)
        corner = middle[1] - east * width / 2, middle[0] + north * height / 2
        grid = rasterio.Affine(east, 0, corner[0], 0, -north, corner[1])
        form = "GTiff", width, height, 3, "EPSG:4326", grid, "uint8"
        with rasterio.open(folder / "before" / f"{at}.tif", "w", *form) as file:
            file.write(pair.before.transpose(2, 0, 1))
        cv2.imwrite(str(folder / "after" / f"{at}.jpg"), pair.after[..., ::-1])
        lens = {"height": 1000 * pair.resolution, "focal": 1000.0, "yaw_source": "gimbal"}
        log[f"{at}.jpg"] = Camera(*moved(middle, *pair.error), yaw=0.0, pitch=-90.0, **lens)
    dossel.survey(folder / "before", folder / "1", fast=fast)
    dossel.survey(folder / "after", folder / "2", fast=fast, log=log, since=folder / "1")
    with dossel.Run.open(folder / "2") as run:
        sightings = run.sightings()
        for at, pair in enumerate(some):
            yield pair, [s for s in sightings if s.frame.name == f"{at}.jpg" and s.kind]


def mask(pair, sightings, added):
    seen = [each for sighting in sightings for each in sighting.observations if each.past]
    shapes = [each.past.added if added else each.finding.outline for each in seen]
    # Drawn finer, as a mask takes in every pixel that an outline touches.
    fine = drawn(filter(None, shapes), np.diag([4.0, 4, 1]), np.multiply(pair.after.shape[:2], 4))
    return fine[2::4, 2::4]


def things(changed, least=_LEAST_PIXELS):
    count, labels = cv2.connectedComponents(changed.astype(np.uint8))
    return [each for at in range(1, count) if (each := labels == at).sum() >= least]


def share(part, whole):
    return f"{part} of {whole} ({part / max(whole, 1):.0%})"


def painted(folder, fast):
    changes, outlined, areas = Counter(), Counter(), np.zeros(3)
    for pair, sightings in compared(list(pairs.painted("test")), folder, fast):
        truth = pair.truth > 0
        hole = cv2.dilate(truth.view(np.uint8), np.ones((11, 11), np.uint8)).view(bool)
        real = [s for s in sightings if hole[mask(pair, [s], False)].mean() > 0.5]
        changes.update(sighting.change for sighting in real)
        added, found = mask(pair, real, True), mask(pair, real, False)
        for thing in (each for kind in pairs.MADE for each in things(pair.truth == kind, 9)):
            outlined.update(all=1, new=int(added[thing].mean() >= _OVERLAP))
            if found[thing].mean() >= _OVERLAP:
                outlined["found"] += 1
                areas[2] += thing.sum()
        areas[:2] += added.sum(), found.sum()
    row(
        "Painted out: their sightings that are `new`", share(changes["new"], changes.total()), "90%"
    )
    row("The rest", ", ".join(f"{n} {c}" for c, n in changes.items() if c != "new") or "none", "")
    row("Outlined things that are detected", share(outlined["found"], outlined["all"]), "")
    row("Outlined things that are detected and added", share(outlined["new"], outlined["all"]), "")
    row("Added area, against those sightings' own", f"{areas[0] / areas[1] - 1:+.0%}", "15%")
    row(
        "Added area, against the detected things' outlines",
        f"{areas[0] / areas[2] - 1:+.0%}",
        "15%",
    )


def _known(title, sightings):
    changes = Counter(sighting.change for sighting in sightings)
    rest = "".join(f", {count} {change}" for change, count in changes.items() if change != "known")
    row(f"`known`: {title}", share(changes["known"], changes.total()) + rest, "90%")


def naip(folder, fast):
    dossel.survey(DATA / "change/naip/2018", folder / "1", fast=fast)
    dossel.survey(DATA / "change/naip/2020", folder / "2", fast=fast, since=folder / "1")
    with dossel.Run.open(folder / "2") as run:
        _known("NAIP, 2020 against 2018", run.sightings())
        _known("Claremont alone", [s for s in run.sightings() if "claremont" in s.frame.name])


def halves(folder, fast, flight="seneca"):
    photos, shared = sorted((DATA / "flights" / flight).iterdir()), []
    for half in (0, 1):
        dossel.survey(photos[half::2], folder / str(half), fast=fast)
    for later, earlier in ("01", "10"):
        dossel.survey([], folder / later, since=folder / earlier)
        with dossel.Run.open(folder / later) as run, dossel.Run.open(folder / earlier) as before:
            flown = shapely.union_all(
                [shapely.Polygon(f.ground.footprint) for f in before.flight()]
            )
            shared += [s for s in run.sightings() if shapely.contains_xy(flown, *s.place.position)]
    _known(f"{flight.title()}, odd against even and the reverse", shared)


def seasons(folder, fast):
    quiet, raised = {}, 0
    for pair, sightings in compared(list(pairs.seasons()), folder, fast):
        quiet[pair.name] = not any(s.change in ("new", "grown") for s in sightings)
        raised += bool(sightings)
    held = [nothing for name, nothing in quiet.items() if split_of(name) == "test"]
    row(
        "Nothing new: plots in two seasons, both ways",
        share(sum(quiet.values()), len(quiet)),
        "95%",
    )
    row("Their test part alone", share(sum(held), len(held)), "95%")
    row("Plots with any sighting to compare", share(raised, len(quiet)), "")


def differenced(pair):
    """Each band standardised, the difference smoothed, and Otsu's threshold."""
    before, after = ((p - p.mean((0, 1))) / p.std((0, 1)) for p in (pair.before, pair.after))
    gap = cv2.GaussianBlur(np.linalg.norm(after - before, axis=2), (0, 0), 2)
    levels = cv2.normalize(gap, None, 0, 255, cv2.NORM_MINMAX, cv2.CV_8U)
    return cv2.threshold(levels, 0, 1, cv2.THRESH_OTSU)[1].view(bool)


def airchange(folder, fast):
    tallies = {"Dossel": np.zeros(4, int), "differencing": np.zeros(4, int)}
    for pair, sightings in compared(list(pairs.airchange()), folder, fast):
        answers = mask(pair, sightings, True), differenced(pair)
        for tally, said in zip(tallies.values(), answers, strict=True):
            right = [pair.truth[thing].mean() >= _OVERLAP for thing in things(said)]
            found = [said[thing].mean() >= _OVERLAP for thing in things(pair.truth)]
            tally += sum(right), len(right), sum(found), len(found)
    for name, tally in tallies.items():
        row(
            f"AirChange, {name}: precision; recall", f"{share(*tally[:2])}; {share(*tally[2:])}", ""
        )


def speed(folder, frames):
    """GEOMA's frames in rows, surveyed twice, 5 m apart: so its things are all known."""
    seconds, random = [], np.random.default_rng(0)
    untagged = [folder / f"{path.parent.name}-{path.name}" for path in geoma_frames()]
    for path, copy in zip(geoma_frames(), untagged, strict=True):  # tags would contradict the log
        cv2.imwrite(str(copy), cv2.imread(str(path)), [cv2.IMWRITE_JPEG_QUALITY, 90])
    for count in (frames // 10, frames):
        card, costs = linked_flight(folder / f"card-{count}", count, untagged), []
        for name, more in (("1", ()), ("2", ("--since", folder / f"1-{count}"))):
            rows = ["file,latitude,longitude,yaw,pitch"]
            for at in range(count):  # in legs of 100 frames
                place = np.multiply(divmod(at, 100), (330, 250)) + random.normal(0, 3.5, 2)
                rows.append("{:05}.jpg,{},{},0,-90".format(at, *moved(_HOME, *place)))
            (log := folder / "log.csv").write_text("\n".join(rows))
            options = "--fast", "--resolution", 0.5, "--log", log, *more
            costs.append(command_cost("survey", card, "-o", folder / f"{name}-{count}", *options))
        seconds.append(costs[1].seconds)
    plain, since = costs
    ratio = f"{since.seconds:.1f} s, {since.seconds / plain.seconds:.2f} times a plain survey"
    row(f"`--since --fast` on {frames:,} frames", ratio, "1.5")
    row("Its memory", f"{since.megabytes:.0f} MB", "1,000 MB")
    row("Against a tenth of the frames", f"{seconds[1] / seconds[0]:.1f} times", "12")
    sizes = [
        (folder / f"{name}-{frames}/run.sqlite").stat().st_size / frames / 1e3 for name in "12"
    ]
    row("A run's size, plain and with `--since`", "{:.0f} and {:.0f} kB a frame".format(*sizes), "")


def main():
    parts = {part.__name__: part for part in (painted, naip, halves, seasons, airchange, speed)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", choices=parts, metavar="PART", help=", ".join(parts))
    parser.add_argument("--look", action="store_true")
    parser.add_argument("--frames", type=int, default=3031)
    options = parser.parse_args()
    heading("What is new")
    for name in options.parts or parts:
        with tempfile.TemporaryDirectory() as folder:
            parts[name](Path(folder), options.frames if name == "speed" else not options.look)


if __name__ == "__main__":
    main()
