"""A survey under kills, losses, great size and Dask: python -m benchmarks.endurance [--large].

--large adds 40,000 frames, and kills of a survey with second looks. Needs POSIX signals.
"""

import argparse
import csv
import random
import resource
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

import dossel
from benchmarks.cluster import loopback_cluster
from benchmarks.flights import linked_flight
from benchmarks.measure import best_seconds, command_cost, heading, row
from benchmarks.survey import survey_cost
from dossel.jobs.cluster import BATCH_SECONDS
from dossel.sightings.records import Verdict
from dossel.store.database import Database
from dossel.store.run import Run


def start(
    flight: Path, run: Path, *options: str, prepare: Callable[[], object] | None = None
) -> subprocess.Popen[str]:
    def in_child() -> None:
        signal.signal(signal.SIGINT, signal.SIG_DFL)  # a background job would ignore it
        if prepare:
            prepare()

    command = [sys.executable, "-m", "dossel", "survey", str(flight), "-o", str(run), *options]
    return subprocess.Popen(
        command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True, preexec_fn=in_child
    )


def stored(run: Path) -> set[tuple[int, int]]:
    """The frames and tiles that have a result."""
    if not Run.exists(run):
        return set()
    with closing(Database(run)) as database:
        assert database.rows("PRAGMA quick_check") == [("ok",)]
        return set(database.rows("SELECT frame, tile FROM views"))


def is_whole(run: Path, frames: int) -> bool:
    """Whether each output is either absent or complete."""
    table, report = run / "frames.csv", run / "report.html"
    if table.exists() and len(list(csv.reader(table.read_text().splitlines()))) != frames + 1:
        return False
    return not report.exists() or report.read_bytes().rstrip().endswith(b"</html>")


def ends_alike(flight: Path, run: Path, unbroken: bytes, *options: str) -> bool:
    start(flight, run, *options).communicate()
    alike = (run / "frames.csv").read_bytes() == unbroken and not list(run.glob(".*"))
    shutil.rmtree(run)
    return alike


def kills(flight: Path, frames: int, count: int, *options: str) -> bytes:
    """Kill at moments spread over a whole run, starting anew whenever one gets through."""
    seconds = survey_cost(flight, *options).seconds
    unbroken = (flight.with_name("run") / "frames.csv").read_bytes()
    chance, run = random.Random(0), flight.with_name("killed")
    killed = lost = halves = unlike = 0
    while killed < count:
        before, process = stored(run), start(flight, run, *options)
        try:
            process.communicate(timeout=chance.uniform(0.1, 0.9) * seconds)
            unlike += (run / "frames.csv").read_bytes() != unbroken
            shutil.rmtree(run)
        except subprocess.TimeoutExpired:
            process.kill()
            process.communicate()
            killed += 1
            lost += len(before - stored(run))
            halves += not is_whole(run, frames)
    unlike += not ends_alike(flight, run, unbroken, *options)
    row(
        f"{count} kills of `survey {' '.join(options)}`",
        f"{lost} results lost, {halves} half-written outputs, {unlike} other endings",
        "none",
    )
    return unbroken


def verdict_under_kills(flight: Path) -> None:
    run = flight.with_name("run")
    with Run.open(run) as opened:
        opened.set_verdict(opened.sightings()[0], Verdict(True, "a note"))
        verdicts = opened.verdicts()
    for resolution in range(1, 4):  # each change drops every result
        process = start(flight, run, "--fast", "--resolution", str(resolution))
        time.sleep(0.6 + 0.3 * resolution)
        process.kill()
        process.communicate()
    with Run.open(run) as opened:
        row(
            "A verdict, through kills while options change",
            _said(opened.verdicts() == verdicts),
            "yes",
        )


def mishaps(flight: Path, frames: int, unbroken: bytes) -> None:
    run = flight.with_name("mishap")
    # A cap on the size of a file stands in for a full disk, which only root could arrange.
    cap = 4000 * frames
    process = start(
        flight, run, "--fast", prepare=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (cap, cap))
    )
    told = "Traceback" not in process.communicate()[1] and process.returncode == 2
    sound = told and is_whole(run, frames) and ends_alike(flight, run, unbroken, "--fast")
    row("No room to write: a clear error, then the same results", _said(sound), "yes")

    def pull(stage: str, done: int, total: int) -> None:
        if stage == "Sweeping" and done and flight.exists():
            flight.rename(flight.with_name("away"))

    failed = len(dossel.survey(flight, run, fast=True, progress=pull).failed)
    flight.with_name("away").rename(flight)
    sound = failed > 0 and ends_alike(flight, run, unbroken, "--fast")
    row(f"The input vanishes: {failed} frames listed, then the same results", _said(sound), "yes")


def interruption(flight: Path, *options: str) -> None:
    run = flight.with_name("interrupted")
    process = start(flight, run, *options)
    while not stored(run) and process.poll() is None:
        time.sleep(0.1)
    process.send_signal(signal.SIGINT)
    seconds = best_seconds(process.communicate, 1)
    shutil.rmtree(run)
    figure = f"{seconds:.2f} s, status {process.returncode}"
    row(f"Ctrl-C in `survey {' '.join(options)}`", figure, "2 s")


def cluster(flight: Path, frames: int) -> None:
    import psutil  # Dask's own dependency
    from distributed import Client

    run, local = flight.with_name("run"), survey_cost(flight, "--fast", "--jobs", 2)
    table = (run / "frames.csv").read_bytes()
    with loopback_cluster(2) as (address, [scheduler, *_]), Client(address) as client:
        warm = linked_flight(flight.with_name("warm"), 20)
        survey_cost(warm, "--fast", "--scheduler", address)  # the workers import Dossel

        def spent() -> tuple[float, int]:
            tasks = client.run_on_scheduler(lambda dask_scheduler: dask_scheduler.n_tasks)
            return sum(psutil.Process(scheduler.pid).cpu_times()[:2]), tasks

        before, remote, after = (
            spent(),
            survey_cost(flight, "--fast", "--scheduler", address),
            spent(),
        )
    row(
        "Dask, two workers: the same results",
        _said((run / "frames.csv").read_bytes() == table),
        "yes",
    )
    row(f"Its speed on {frames:,} frames", f"{local.seconds / remote.seconds:.0%} of local", "80%")
    batch = (after[0] - before[0]) / (after[1] - before[1])
    fed = f"enough for {BATCH_SECONDS / batch:.0f} worker threads"
    row("Scheduler CPU for each batch, idling included", f"{batch * 1e3:.1f} ms: {fed}", "")


def archive(folder: Path, frames: int) -> None:
    tenth = survey_cost(linked_flight(folder / "tenth", frames // 10), "--fast")
    flight = linked_flight(folder / "archive", frames)
    whole = survey_cost(flight, "--fast")
    ratio = whole.seconds / tenth.seconds / 10
    row(
        f"{frames:,} frames: time per frame against a tenth's",
        f"{ratio:.2f} ({whole.seconds:.0f} s)",
        "1.10",
    )
    row("Its memory", f"{whole.megabytes:.0f} MB", "600 MB")
    sizes = [(folder / "run" / name).stat().st_size / 1e6 for name in ("report.html", "run.sqlite")]
    row("Its report; its SQLite file", "{:.1f} MB; {:.0f} MB".format(*sizes), "20 MB; none")
    again = command_cost("survey", flight, "-o", folder / "run", "--fast")
    row("The same command again", f"{again.seconds:.1f} s", "")


def _said(true: bool) -> str:
    return "yes" if true else "NO"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--large", action="store_true")
    parser.add_argument("--kills", type=int, default=50)
    parser.add_argument("--frames", type=int, default=3031, help="for Dask")
    options = parser.parse_args()
    heading("Endurance")
    with tempfile.TemporaryDirectory() as name:
        folder, frames = Path(name), 300
        flight = linked_flight(folder / "short", frames)
        command_cost("survey", flight / "00000.jpg", "-o", folder / "compiled", "--fast")
        mishaps(flight, frames, kills(flight, frames, options.kills, "--fast"))
        verdict_under_kills(flight)
        interruption(flight, "--fast")
        cluster(linked_flight(folder / "flight", options.frames), options.frames)
        if options.large:
            kills(flight, frames, options.kills // 5, "--look", "20")
            interruption(flight, "--look", "all")
            archive(folder, 40_000)


if __name__ == "__main__":
    main()
