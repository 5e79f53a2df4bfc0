import hashlib
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest

from dossel.errors import WeightsError
from dossel.networks import download, weights

CONTENT = bytes(range(256)) * 400


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """A server on this machine, which treats each request as the next word of `plan` says."""
    state = SimpleNamespace(plan=[], starts=[])

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            step = state.plan.pop(0) if state.plan else "serve"
            start = int(self.headers.get("Range", "bytes=0-")[6:-1])
            state.starts.append(start)
            if isinstance(step, int):
                return self.send_error(step)
            time.sleep(5.5 * (step == "slow"))
            start *= step not in ("whole", "page")
            body = {"page": b"<html>", "other": CONTENT[::-1]}.get(step, CONTENT[start:])
            self.send_response(206 if start else 200)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            return self.wfile.write(body[:10_000] if step == "break" else body)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        state.address = f"127.0.0.1:{server.server_port}"
        for name in ("HF_HUB_OFFLINE", "HTTP_PROXY", "ALL_PROXY", "NO_PROXY"):
            monkeypatch.delenv(name, raising=False)
            monkeypatch.delenv(name.lower(), raising=False)
        monkeypatch.setenv("HF_ENDPOINT", f"http://{state.address}")
        monkeypatch.setenv("DOSSEL_CACHE", str(tmp_path / "cache"))
        monkeypatch.setattr(weights, "_SIZE", len(CONTENT))
        monkeypatch.setattr(weights, "SHA256", hashlib.sha256(CONTENT).hexdigest())
        monkeypatch.setattr(download, "_PAUSES", (0, 0))
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield state
        server.shutdown()


@pytest.mark.parametrize(
    ("plan", "starts"),
    [
        (["slow"], [0]),
        (["break"] * 4, [0, 10_000, 20_000, 30_000, 40_000]),
        (["break", 503, "whole"], [0, 10_000, 10_000]),
    ],
)
def test_a_slow_or_broken_link_still_brings_the_weights(hub, plan, starts):
    hub.plan = plan
    weights.ensure_weights()
    assert (weights.weights_path().read_bytes(), hub.starts) == (CONTENT, starts)


@pytest.mark.parametrize(("then", "cause"), [([503] * 2, "10% that came"), (["page"], "sign in")])
def test_the_next_command_goes_on_where_the_last_gave_up(hub, then, cause):
    hub.plan = ["break", *then]
    with pytest.raises(WeightsError, match=cause):
        weights.ensure_weights()
    weights.ensure_weights()
    assert (weights.weights_path().read_bytes(), hub.starts[-1]) == (CONTENT, 10_000)


def test_a_wrong_file_is_not_kept(hub):
    hub.plan = ["other"]
    with pytest.raises(WeightsError, match="not the published file"):
        weights.ensure_weights()
    weights.ensure_weights()
    assert hub.starts == [0, 0]


def test_a_proxy_that_refuses_is_named_without_its_password(hub, monkeypatch):
    hub.plan = [407]
    monkeypatch.setenv("http_proxy", f"http://ana:secret@{hub.address}")
    with pytest.raises(WeightsError, match=f"through the proxy {hub.address}: the answer was 407"):
        weights.ensure_weights()


def test_a_cache_that_cannot_be_written_is_named_before_any_download(hub, tmp_path):
    (tmp_path / "cache").touch()
    with pytest.raises(WeightsError, match=r"cannot be written.*DOSSEL_CACHE"):
        weights.ensure_weights()
    assert not hub.starts
