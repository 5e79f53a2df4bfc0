import json
import re
import socket
from contextlib import ExitStack, closing
from http.client import HTTPConnection
from pathlib import Path

import httpx
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import dossel.workbench
from dossel.workbench.guard import MAX_REQUEST_BYTES
from dossel.workbench.requests import MAX_POINTS
from tests.flights import canopy, save
from tests.rasters import JUNK
from tests.served import TOKEN, launched, line, opened

PAGES = Path(dossel.workbench.__file__).with_name("pages")
ROOT = "http://127.0.0.1:8000"


@pytest.fixture
def page(folder):
    with opened(folder) as page:
        yield page


@pytest.mark.parametrize("path", ["/", "/api/session", "/wrong/", "/tokens/api/session", "/ção/"])
def test_nothing_is_served_without_the_token(page, path):
    reply = page.client.get(ROOT + path)
    assert reply.status_code == 403
    assert f"/{TOKEN}" not in reply.text


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "localhost:9000", "Origin": "http://localhost:9000"}, 200),
        ({"Host": "rebound.example:8000"}, 403),
        ({"Host": "127.0.0.1.example"}, 403),
        ({"Host": "localhost:80@site.example"}, 403),
        ({"Origin": "http://site.example"}, 403),
        ({"Origin": "http://127.0.0.1:8001"}, 403),
        ({"Origin": "null"}, 403),
    ],
)
def test_only_its_own_page_is_answered(page, headers, status):
    assert (
        page.client.post("api/classes", json={"name": "a"}, headers=headers).status_code == status
    )
    assert len(page.get("classes")) == 3 + (status == 200)


@pytest.mark.parametrize(
    "path",
    [
        "..%2Fserver.py",
        "..%5Cserver.py",
        "server.py",
        "api/frames/-1/picture",
        "api/frames/3/picture",
    ],
)
def test_no_address_reaches_another_file(page, path):
    assert page.client.get(path).status_code in (400, 404)


def test_links_out_of_the_folder_are_not_followed(folder, tmp_path):
    secret = save(tmp_path / "elsewhere" / "secret.png", canopy(5))
    (folder / "03.png").symlink_to(secret)
    (folder / "00.labels.png").symlink_to(secret)
    with opened(folder) as page:
        for path in ("3/picture", "3/thumbnail", "3/sheets/0/map", "0/sheets/0/labels"):
            assert "outside the opened folder" in page.client.get(f"api/frames/{path}").text


def test_requests_past_the_limits_are_refused(page):
    def send(content):
        return page.client.post(
            "api/classes", content=content, headers={"Content-Type": "application/json"}
        )

    assert send(b" " * (MAX_REQUEST_BYTES + 1)).status_code == 413
    assert send(iter([b"{}"])).status_code == 411
    assert send(b"[" * 100_000).status_code in (400, 422)
    long = line(*[(1, 1)] * (MAX_POINTS + 1))
    assert page.post("frames/0/paint", label=1, shape=long, seen={}).status_code == 422


NUMBER = st.floats() | st.integers() | st.integers(-10, 300)
SHAPE = st.fixed_dictionaries(
    {
        "kind": st.sampled_from(["stroke", "polygon", "patch"]),
        "points": st.lists(st.tuples(NUMBER, NUMBER), max_size=3),
        "radius": NUMBER,
        "sheet": st.integers(-1, 1),
        "width": NUMBER,
        "height": NUMBER,
        "runs": st.lists(NUMBER, max_size=3),
    }
)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(SHAPE | JUNK, st.integers(-1, 5), st.text(st.characters(), max_size=5))
def test_junk_gets_an_answer_and_no_traceback(page, shape, label, name):
    edit = {"shape": shape, "label": label, "seen": page.seen()}
    for path, body in (("frames/0/paint", edit), ("classes", {"name": name})):
        headers = {"Content-Type": "application/json"}
        reply = page.client.post(f"api/{path}", content=json.dumps(body), headers=headers)
        assert reply.status_code in (200, 400, 422)


def test_pages_have_their_types_and_need_no_network(page):
    types = {
        ".html": "text/html",
        ".css": "text/css",
        ".js": "text/javascript",
        ".svg": "image/svg",
    }
    for path in [*PAGES.glob("*.*"), *PAGES.glob("vendor/**/*.js"), *PAGES.glob("vendor/**/*.css")]:
        reply = page.client.get(path.relative_to(PAGES).as_posix())
        assert reply.headers["Content-Type"].startswith(types[path.suffix])
        assert "default-src 'self'" in reply.headers["Content-Security-Policy"]
        if path.parent == PAGES:  # Leaflet names its home page; the policy above binds it too
            assert not re.search(r"https?://(?!www\.w3\.org/2000/svg)|innerHTML", reply.text)


def test_the_command_names_what_is_wrong(run, folder, tmp_path):
    (tmp_path / "empty").mkdir()
    with socket.create_server(("127.0.0.1", 0)) as taken:
        for words, cause in (
            ([tmp_path / "absent"], "does not exist"),
            ([tmp_path / "empty"], "No photo"),
            ([folder, "--port", taken.getsockname()[1]], "Choose another --port"),
        ):
            result = run("open", *words, "--no-browser")
            assert (result.exit_code, cause in result.stderr) == (2, True)


def test_ctrl_c_during_a_request_leaves_no_traceback(folder, capfd):
    with ExitStack() as later, launched(folder) as (address, _):
        url = httpx.URL(address)
        waiting = later.enter_context(closing(HTTPConnection(url.host, url.port)))
        waiting.request("POST", f"{url.path}api/classes", headers={"Content-Length": "9"})
        assert httpx.get(address, trust_env=False, timeout=60).is_success
    assert not capfd.readouterr().err
