"""The speed and memory of `dossel survey`: python -m benchmarks.survey [--large].

--large adds the default survey, second looks included, of the whole flight.
"""

import argparse
import csv
import shutil
import tempfile
from pathlib import Path

import cv2

from benchmarks.flights import geoma_frames, linked_flight
from benchmarks.measure import Cost, best_seconds, command_cost, heading, row

_SHORT = 69


def survey_cost(flight: Path, *options: object, repeats: int = 1) -> Cost:
    """The quickest of some new runs of the command, start-up and report included."""
    run, costs = flight.with_name("run"), []
    for _ in range(repeats):
        shutil.rmtree(run, ignore_errors=True)
        costs.append(command_cost("survey", flight, "-o", run, *options))
    return min(costs, key=lambda cost: cost.seconds)


def decode_seconds() -> float:
    cv2.setNumThreads(1)
    frames = [str(frame) for frame in geoma_frames()]
    return best_seconds(lambda: [cv2.imread(frame).shape for frame in frames], 5) / len(frames)


def peer_seconds() -> float:
    """Reading and mapping one frame, on one core."""
    from benchmarks.peers import StockPeer
    from dossel.imagery.loader import read_image
    from dossel.teaching.pairing import read_examples

    frames = geoma_frames()
    peer = StockPeer.fit(read_examples([frames[0], frames[40], frames[63]]))
    return best_seconds(lambda: peer.predict(read_image(frames[1]).pixels), 2)


def start_up(folder: Path) -> None:
    one = linked_flight(folder / "one", 1)
    survey_cost(one, "--fast")  # compiles the kernels
    helping = min(command_cost("--help").seconds for _ in range(3))
    row("`dossel --help`", f"{helping:.2f} s", "0.3 s")
    row("One frame, `--fast`", f"{survey_cost(one, '--fast', repeats=3).seconds:.2f} s", "1.5 s")


def sweep(flight: Path, frames: int) -> None:
    short = linked_flight(flight.with_name("short"), _SHORT)
    whole, further = {}, {}
    for jobs in (1, 2):
        base = survey_cost(short, "--fast", "--jobs", jobs, repeats=2)
        whole[jobs] = survey_cost(flight, "--fast", "--jobs", jobs)
        further[jobs] = (whole[jobs].seconds - base.seconds) / (frames - _SHORT)
    decode, peer = decode_seconds(), peer_seconds()
    row(
        "Each further frame, `--fast --jobs 1`",
        f"{further[1] * 1e3:.1f} ms: {further[1] / decode:.1f} times `cv2.imread`"
        f" ({decode * 1e3:.1f} ms)",
        "5 times, and towards 3",
    )
    row("The stock peer", f"{peer * 1e3:.0f} ms: {peer / further[1]:.0f} times as long", "about 45")
    row("Two cores against one, each further frame", f"{further[1] / further[2]:.2f}", "1.8")
    row("The same, whole command", f"{whole[1].seconds / whole[2].seconds:.2f}", "")
    row(f"{frames:,} frames, `--fast --jobs 2`", _show(whole[2]), "40 s, 500 MB for 3,031")


def default_survey(flight: Path, frames: int) -> None:
    survey_cost(flight.with_name("one"))  # fetches the weights
    cost = survey_cost(flight, "--jobs", 1)
    decodes = cost.seconds / frames / decode_seconds()
    row(
        f"{frames:,} frames by default, one core", f"{_show(cost)}: {decodes:.1f} decodes each", "7"
    )


def reranking(flight: Path) -> None:
    run, sheet = flight.with_name("run"), flight.with_name("verdicts.csv")
    with (run / "frames.csv").open(encoding="utf-8") as file:
        names = [line["path"] for line in csv.DictReader(file)]
    verdicts = [f"{name},confirmed" for name in names[:25]]
    verdicts += [f"{name},dismissed" for name in names[-25:]]
    sheet.write_text("\n".join(["path,verdict", *verdicts]))
    cost = command_cost("survey", flight, "-o", run, "--verdicts", sheet)
    row("Ranking that run again from 50 verdicts", _show(cost), "seconds")


def _show(cost: Cost) -> str:
    return f"{cost.seconds:.1f} s, {cost.megabytes:.0f} MB"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--large", action="store_true")
    parser.add_argument("--frames", type=int, default=3031, help=f"more than {_SHORT}")
    options = parser.parse_args()
    heading("Survey of 640 x 480 frames")
    with tempfile.TemporaryDirectory() as folder:
        flight = linked_flight(Path(folder, "flight"), options.frames)
        start_up(Path(folder))
        sweep(flight, options.frames)
        if options.large:
            default_survey(flight, options.frames)
        reranking(flight)


if __name__ == "__main__":
    main()
