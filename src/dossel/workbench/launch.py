"""`dossel open`: paint and review in the browser."""

import threading
import webbrowser
from contextlib import closing
from pathlib import Path

from threadpoolctl import threadpool_limits

from dossel.files import StrPath
from dossel.model.model import Model
from dossel.workbench.bench import Bench
from dossel.workbench.server import serve


def open(
    target: StrPath = ".",
    *,
    model: StrPath | Model | None = None,
    resolution: float | None = None,
    reviewer: str | None = None,
    port: int = 0,
    browser: bool = True,
) -> None:
    """Serve the workbench on a folder of frames, one image or a run, until Ctrl-C.

    Strokes correct `model`, the built-in one by default. Verdicts are signed `reviewer`, by
    default the login name. Port 0 is any free port.
    """

    def announce(address: str) -> None:
        print(f"The workbench is at {address}\nPress Ctrl-C to close it.", flush=True)
        if browser:
            # A text-mode browser would not return, and the page would never be served.
            threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()

    bench = Bench(Path(target), model, resolution, reviewer)
    # The live map's matrices are small: on a busy machine, BLAS threads make it ten times slower.
    with closing(bench), threadpool_limits(1, "blas"):
        serve(bench, port, announce)
