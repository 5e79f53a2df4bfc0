"""Download one known file over a poor link, going on where it broke."""

import shutil
import time
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

import httpx2
from filelock import FileLock

from dossel.errors import WeightsError
from dossel.files import digest

# Without a network the connection fails at once; with a slow one the answer may take long.
_TIMEOUT = httpx2.Timeout(90, connect=20)
_PAUSES = (1, 3, 10)
"""Seconds before each further try, counted afresh whenever one brings any bytes."""
_PASSING = (408, 429, 500, 502, 503, 504)


def download(url: str, path: Path, size: int, sha256: str) -> None:
    """Raises WeightsError with a bare cause. What has come is kept beside `path` for next time."""
    part = path.with_name(f"{path.name}.part")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{part}.lock"):
            if path.is_file():  # another process has just fetched it
                return
            part.touch()
            if shutil.disk_usage(part).free < size - part.stat().st_size:
                raise OSError("the disk is full")
            _complete(url, part, size)
            if digest(part) != sha256:
                part.unlink()
                raise WeightsError("what came is not the published file")
            part.replace(path)
    except OSError as error:
        raise WeightsError(
            f"the cache {path.parent} cannot be written: {error.strerror or error}. "
            "Set DOSSEL_CACHE to a folder that can"
        ) from error


def _complete(url: str, part: Path, size: int) -> None:
    pauses, most = iter(_PAUSES), part.stat().st_size
    start = most
    while part.stat().st_size < size:
        try:
            _append(url, part, size)
        except httpx2.HTTPError as error:
            if part.stat().st_size > most:
                pauses, most = iter(_PAUSES), part.stat().st_size
            if isinstance(error, httpx2.HTTPStatusError):
                cause = f"the answer was {error.response.status_code}"
                may_pass = error.response.status_code in _PASSING
            else:
                cause = str(error).rstrip(".") or type(error).__name__
                unreached = httpx2.ConnectError | httpx2.ConnectTimeout | httpx2.ProxyError
                may_pass = most > start or not isinstance(error, unreached)
            if not may_pass or (pause := next(pauses, None)) is None:
                kept = f"; the {most / size:.0%} that came is kept" if most else ""
                raise WeightsError(f"{_route(url)}: {cause}{kept}") from error
            time.sleep(pause)


def _append(url: str, part: Path, size: int) -> None:
    have = part.stat().st_size
    headers = {"Accept-Encoding": "identity"} | ({"Range": f"bytes={have}-"} if have else {})
    try:
        client = httpx2.Client(timeout=_TIMEOUT, follow_redirects=True)
    except (ImportError, ValueError, OSError, httpx2.InvalidURL) as error:
        raise WeightsError(
            f"{_route(url)}: the proxy or certificate settings cannot be used"
        ) from error
    with client, client.stream("GET", url, headers=headers) as answer:
        answer.raise_for_status()
        have = have if answer.status_code == 206 else 0
        is_page = "html" in answer.headers.get("Content-Type", "")
        if is_page or answer.headers.get("Content-Length") not in (None, str(size - have)):
            raise WeightsError(f"{_route(url)}: another file came, perhaps a page to sign in on")
        with part.open("ab" if have else "wb") as file:
            for chunk in answer.iter_bytes():
                file.write(chunk)
                if file.tell() >= size:
                    return
    raise httpx2.ReadError("the link broke")


def _route(url: str) -> str:
    """Who was asked, and through which proxy, less any password."""
    address, proxies = urlsplit(url), getproxies()
    proxy = proxies.get(address.scheme) or proxies.get("all")
    if not proxy or proxy_bypass(address.hostname or ""):
        return f"asking {address.hostname}"
    return f"asking {address.hostname} through the proxy {proxy.rpartition('@')[2]}"
