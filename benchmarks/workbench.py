"""How long the workbench makes a person wait, timed inside Chromium against `dossel open`."""

import argparse
import os
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import httpx
import numpy as np
from playwright.sync_api import Browser, Page

import dossel
from benchmarks.measure import heading, row
from benchmarks.sightings import multiply
from dossel.classes import BUILT_IN
from dossel.labels.masks import index_png
from dossel.synthetic import draw_flight
from tests.chromium import chromium
from tests.served import Page as Client
from tests.served import launched

# Each starts a clock at an input event, and stops it at the first frame drawn once `done` holds.
_STOPWATCH = """([event, done]) => {
  const $ = (id) => document.getElementById(id);
  const before = $("sighting-name").textContent;
  const finished = {
    mapped: () => $("status").dataset.state === "saved",
    cut: () => $("region-options").ariaBusy === "false",
    shown: () => $("sighting-name").textContent !== before
      && $("picture").dataset.state === "shown",
  }[done];
  window.lap = new Promise((resolve) => addEventListener(event, ({ timeStamp }) => {
    const check = () => {
      if (!finished()) return requestAnimationFrame(check);
      setTimeout(() => resolve(performance.now() - timeStamp));
    };
    requestAnimationFrame(check);
  }, { once: true }));
}"""


@contextmanager
def workbench(browser: Browser, target: Path, place: str = "") -> Iterator[tuple[Page, float]]:
    """The page, and the time at which the command was started."""
    page = browser.new_page(viewport={"width": 1366, "height": 768})
    page.set_default_timeout(180_000)
    started = time.perf_counter()
    with launched(target) as (address, _), closing(page):
        page.goto(address + place)
        yield page, started


@contextmanager
def lap(page: Page, event: str, done: str, laps: list[float]) -> Iterator[None]:
    page.evaluate(_STOPWATCH, [event, done])
    yield
    laps.append(page.evaluate("window.lap"))


def stroke(page: Page, x: int, y: int) -> None:
    page.mouse.move(x, y)
    page.mouse.down()
    page.mouse.move(x + 80, y + 20, steps=8)
    page.mouse.up()


def painting(browser: Browser, flight: Path, repeats: int) -> None:
    strokes, slides = [], []
    with workbench(browser, flight, "#paint/11") as (page, _):
        page.wait_for_selector("#status[data-state=saved]")
        for turn in range(repeats):
            page.keyboard.press(str(turn % 3 + 1))
            with lap(page, "pointerup", "mapped", strokes):
                stroke(page, 420 + 20 * turn, 200 + 20 * turn)
        page.keyboard.press("r")
        stroke(page, 650, 430)
        page.wait_for_selector("#region-options[aria-busy=false]")
        page.focus("#count")
        for _ in range(repeats):
            with lap(page, "input", "cut", slides):
                page.keyboard.press("ArrowRight")
    median = statistics.median
    row("Stroke to updated map, 20 frames labelled", f"{median(strokes):.0f} ms", "under 300 ms")
    row("Region slider", f"{median(slides):.0f} ms", "under 50 ms")


def reviewing(browser: Browser, run: Path, frames: int, repeats: int) -> None:
    shown = []
    with workbench(browser, run) as (page, _):
        page.wait_for_selector("#picture[data-state=shown]")
        for turn in range(repeats):
            page.wait_for_timeout(500)
            with lap(page, "keydown", "shown", shown):
                page.keyboard.press("cdc"[turn % 3])
        page.wait_for_load_state("networkidle")
        address = page.url.partition("#")[0]
        with httpx.Client(base_url=address, timeout=60, trust_env=False) as client:
            served = verdict_laps(Client(client), 10 * repeats)
    for what, laps in (("on the screen", shown), ("stored, ranked again and served", served)):
        time_ms = f"{statistics.median(laps):.0f} ms"
        row(f"Verdict to next sighting {what}, {frames:,} frames", time_ms, "under 100 ms")


def verdict_laps(
    page: Client, repeats: int, clock: Callable[[], float] = time.perf_counter
) -> list[float]:
    """Every request that one verdict leads to, one after another, with nothing fetched ahead."""
    laps, best = [], page.rows()[0]
    for turn in range(repeats):
        started = clock()
        change = {"id": best["id"], "verdict": {"confirmed": turn % 3 != 1}, "seen": None}
        page.client.post("api/review/verdicts", json=[change]).raise_for_status()
        best = page.rows()[0]
        pages = page.get("review/sighting", id=best["id"])["pages"]
        frame = next(shown["frame"] for shown in pages if shown.get("lead"))
        page.get("review/outlines", id=best["id"], frame=frame)
        page.client.get("api/review/picture", params={"id": best["id"]}).raise_for_status()
        laps.append(1e3 * (clock() - started))
    return laps


def opening(browser: Browser, flight: Path, frames: int) -> None:
    sources, folder = sorted(flight.glob("*.JPG")), flight.with_name("archive")
    folder.mkdir()
    for number in range(frames):
        os.link(sources[number % len(sources)], folder / f"{number:05}.jpg")
    with workbench(browser, folder) as (page, started):
        served = time.perf_counter()
        page.wait_for_selector("#zoom:not(:empty)")
        shown = time.perf_counter()
    row(f"Command to first of {frames:,} frames", f"{shown - started:.2f} s", "under 2 s")
    row("Of that, after the page has loaded", f"{shown - served:.2f} s", "")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--frames", type=int, default=40_000, help="in the large folder and run")
    parser.add_argument("--repeats", type=int, default=15)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, chromium() as browser:
        flight, run = Path(scratch, "flight"), Path(scratch, "run")
        for frame in draw_flight(flight)[:20]:
            bands = frame.labels * (np.arange(480)[:, None] % 80 < 10)
            frame.path.with_suffix(".labels.png").write_bytes(index_png(bands, BUILT_IN))
        dossel.survey(flight, run, fast=True)
        heading("The workbench, on frames of 640 x 480 (medians)")
        painting(browser, flight, options.repeats)
        multiply(run, options.frames)
        reviewing(browser, run, options.frames, options.repeats)
        opening(browser, flight, options.frames)


if __name__ == "__main__":
    main()
