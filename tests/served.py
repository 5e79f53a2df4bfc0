"""A workbench to test: in this process, or as the command with a port of its own."""

import json
import signal
import socket
import subprocess
import sys
import threading
import time
from contextlib import closing, contextmanager

import numpy as np
import uvicorn
from starlette.testclient import TestClient

from dossel.workbench.bench import Bench
from dossel.workbench.server import application

TOKEN = "token"


def line(*points, radius=4):
    return {"kind": "stroke", "points": points, "radius": radius}


class Page:
    """Makes the requests that the page does, through any HTTP client."""

    def __init__(self, client):
        self.client = client

    def get(self, path, **query):
        return self.client.get(f"api/{path}", params=query).raise_for_status().json()

    def post(self, path, **body):
        return self.client.post(f"api/{path}", json=body)

    def raster(self, what, frame=0, sheet=0):
        reply = self.client.get(f"api/frames/{frame}/sheets/{sheet}/{what}").raise_for_status()
        about = json.loads(reply.headers["Dossel-Raster"])
        planes = np.frombuffer(reply.content, np.uint8).reshape(-1, about["height"], about["width"])
        return planes[0], about

    def labels(self, frame=0, sheet=0):
        return self.raster("labels", frame, sheet)[0]

    def map(self, frame=0, sheet=0):
        return self.raster("map", frame, sheet)[0]

    def seen(self, frame=0):
        sheets = range(len(self.get(f"frames/{frame}")["sheets"]))
        return {sheet: self.raster("labels", frame, sheet)[1]["revision"] for sheet in sheets}

    def edit(self, action, frame=0, **details):
        reply = self.post(f"frames/{frame}/{action}", seen=self.seen(frame), **details)
        return reply.raise_for_status().json()

    def paint(self, label, shape, frame=0):
        return self.edit("paint", frame, label=label, shape=shape)

    def finished(self):
        while (job := self.get("job"))["state"] == "running":
            time.sleep(0.05)
        return job

    def judge(self, key, confirmed, seen=None, **details):
        verdict = None if confirmed is None else {"confirmed": confirmed, **details}
        change = {"id": self.row(key)["id"], "verdict": verdict, "seen": seen}
        return self.client.post("api/review/verdicts", json=[change])

    def rows(self, name="waiting", **query):
        return self.get("review/list", name=name, **query)["rows"]

    def row(self, key):
        """A sighting that is to review, or the best of a frame."""
        rows = (*self.rows(), *self.rows("frames", search=key))
        return next(row for row in rows if row["name"] == key)


@contextmanager
def opened(target, **options):
    with closing(Bench(target, **options)) as bench:
        address = f"http://127.0.0.1:8000/{TOKEN}/"
        with closing(TestClient(application(bench, TOKEN), address)) as client:
            yield Page(client)


@contextmanager
def serving(target):
    """On a thread of this process, which is quicker than `launched`: yields its address."""
    with closing(Bench(target)) as bench, socket.create_server(("127.0.0.1", 0)) as listener:
        config = uvicorn.Config(
            application(bench, TOKEN), log_config=None, lifespan="off", ws="none"
        )
        server = uvicorn.Server(config)
        (thread := threading.Thread(target=server.run, args=[[listener]])).start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}/{TOKEN}/"
        finally:
            server.should_exit = True
            thread.join()


@contextmanager
def launched(target):
    """`dossel open` in a process of its own: yields its address and the process."""
    command = [sys.executable, "-m", "dossel", "open", str(target), "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process.stdout.readline().split()[-1], process
        finally:
            process.send_signal(signal.SIGTERM if sys.platform == "win32" else signal.SIGINT)
            process.wait(60)


def settled(page):
    """Wait until a browser's page has saved, mapped and drawn everything."""
    page.wait_for_selector("#status[data-state=saved]", state="attached")
    page.evaluate("new Promise((done) => requestAnimationFrame(() => setTimeout(done)))")
    return page


def on_screen(page, x, y):
    """Where a pixel of a 640 x 480 frame is, while the whole frame shows."""
    box = page.locator("#canvas").bounding_box()
    scale = min((box["width"] - 32) / 640, (box["height"] - 32) / 480)
    left, top = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
    return left + (x - 320) * scale, top + (y - 240) * scale


def drag(page, start, *through):
    page.mouse.move(*on_screen(page, *start))
    page.mouse.down()
    for point in through:
        page.mouse.move(*on_screen(page, *point), steps=3)
    page.mouse.up()
    page.mouse.move(0, 0)
    settled(page)


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)
        settled(page)
