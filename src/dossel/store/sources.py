"""Tell whether a source file is still the one that was examined."""

from functools import lru_cache
from pathlib import Path

from dossel.errors import DosselError
from dossel.files import digest
from dossel.imagery.formats import open_file, reading_file


def stamp(path: Path) -> str:
    """Its size and time. Empty if there is no such file."""
    try:
        status = path.stat()
    except OSError:
        return ""
    return f"{status.st_size} {status.st_mtime_ns}"


def size_in(stamp: str) -> str:
    return stamp.partition(" ")[0]


def sha256(path: Path) -> str:
    with reading_file(path), open_file(path):  # which refuses a pipe
        return digest(path)


def is_unchanged(path: Path, stamped: str, content: str | None) -> bool:
    """Copying changes a file's time and the next card has its name, so the content decides."""
    now = stamp(path)
    if not now or size_in(now) != size_in(stamped):
        return False
    return now == stamped or not content or _content(path, now) == content


@lru_cache(maxsize=256)
def _content(path: Path, _stamp: str) -> str | None:
    try:
        return sha256(path)
    except DosselError:
        return None
