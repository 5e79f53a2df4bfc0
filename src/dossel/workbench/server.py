"""The local server: the pages, and the routes behind them."""

import logging
import os
import secrets
import signal
import socket
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import uvicorn
from fastapi import FastAPI, HTTPException, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse

from dossel.errors import DosselError, InputError
from dossel.reports.words import phrases, translated
from dossel.workbench import map_routes, paint_routes, review_routes
from dossel.workbench.bench import Bench
from dossel.workbench.conflict import ConflictError
from dossel.workbench.guard import Guard

_PAGES = Path(__file__).parent / "pages"
# Stated here because Windows takes its types from the registry, where scripts can be text/plain.
_MEDIA_TYPES = {
    ".html": "text/html",
    ".css": "text/css",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
}


def serve(bench: Bench, port: int, announce: Callable[[str], None]) -> None:
    """Serve on loopback until Ctrl-C. `announce` gets the address once it takes connections."""
    token = secrets.token_urlsafe(18)
    config = uvicorn.Config(
        application(bench, token),
        log_level="warning",
        lifespan="off",
        ws="none",
        timeout_graceful_shutdown=1,
    )
    server = uvicorn.Server(config)
    # A request that Ctrl-C cuts short is no fault, and needs no traceback.
    logging.getLogger("uvicorn.error").addFilter(lambda _: not server.should_exit)
    if threading.current_thread() is threading.main_thread():
        # Closing the terminal, or the computer, ends it as tidily as Ctrl-C does.
        for number in (s for s in signal.Signals if s.name in ("SIGHUP", "SIGTERM", "SIGBREAK")):
            if signal.getsignal(number) == signal.SIG_DFL:  # not under nohup
                signal.signal(number, lambda *_: setattr(server, "should_exit", True))
    with _listen(port) as listener, suppress(KeyboardInterrupt):
        announce(f"http://127.0.0.1:{listener.getsockname()[1]}/{token}/")
        server.run([listener])


def application(bench: Bench, token: str) -> Guard:
    app = FastAPI(openapi_url=None)
    app.state.bench = bench
    app.include_router(paint_routes.router, prefix="/api")
    app.include_router(review_routes.router, prefix="/api/review")
    app.include_router(map_routes.router, prefix="/api/map")
    app.get("/")(lambda: _page("index.html"))
    app.get("/words.json")(lambda: phrases())
    app.get("/vendor/leaflet/{name}")(lambda name: _page(name, _PAGES / "vendor" / "leaflet"))
    app.get("/{name}")(lambda name: _page(name))
    for kind in (DosselError, OSError, RequestValidationError):
        app.add_exception_handler(kind, _refuse)
    return Guard(app, token)


def _listen(port: int) -> socket.socket:
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except (OSError, OverflowError) as error:
        cause = os.strerror(error.errno or 0) if isinstance(error, OSError) else "No such port"
        raise InputError(f"Cannot use port {port}: {cause}. Choose another --port.") from error
    # Without this a small reply waits 40 ms for the acknowledgement of its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _page(name: str, folder: Path = _PAGES) -> Response:
    for path in folder.iterdir():
        if path.name == name and path.suffix in _MEDIA_TYPES:
            return Response(path.read_bytes(), media_type=_MEDIA_TYPES[path.suffix])
    raise HTTPException(404)


def _refuse(request: Request, error: Exception) -> Response:
    if isinstance(error, RequestValidationError):
        first = error.errors()[0]
        return JSONResponse({"detail": f"{first['loc'][-1]!r}: {first['msg']}."}, 422)
    detail = str(error).encode(errors="backslashreplace").decode()
    told = {"detail": detail, "phrase": translated(detail)}
    return JSONResponse(told, 409 if isinstance(error, ConflictError) else 400)
