"""What `segment` wrote in a folder, and from what: so it can resume, and tell its own files."""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import astuple, dataclass
from pathlib import Path

from dossel.files import claim, clear_drafts, digest, replacing, write_file
from dossel.store.sqlite import SqliteFile

FOLDER = ".dossel-segment"
VERSION = 1
_TABLE = "CREATE TABLE files (name TEXT PRIMARY KEY, digest, source, state, recipe)"


@dataclass(frozen=True)
class Origin:
    """What a file was made from."""

    source: str
    state: str
    """Changes when the source does."""
    recipe: str
    """The model and the options."""


@dataclass(frozen=True)
class Delivery:
    name: str
    """Its path in the output folder."""
    content: bytes | Path
    """The file itself, or where it is waiting."""
    origin: Origin


class Ledger:
    def __init__(self, folder: Path, database: SqliteFile) -> None:
        self.folder, self._database = folder, database
        rows = database.rows("SELECT name, digest, source, state, recipe FROM files")
        self._digests = {name: written for name, written, *_ in rows}
        self.origins = {name: Origin(*origin) for name, _, *origin in rows}

    def scratch(self, name: str, key: str) -> Path:
        """A folder for the parts of `name`. Parts kept under any other `key` are dropped."""
        folder = self.folder / FOLDER / "parts" / digest(name.encode())[:16]
        wanted = folder / digest(key.encode())[:16]
        if not wanted.exists():
            shutil.rmtree(folder, ignore_errors=True)
        return wanted

    def owns(self, name: str) -> bool:
        """Whether the file is there, exactly as it was written."""
        path = self.folder / name
        return name in self._digests and path.is_file() and digest(path) == self._digests[name]

    def withdraw(self, names: Sequence[str]) -> None:
        """Delete these files, but for any that someone has changed."""
        for name in filter(self.owns, names):
            (self.folder / name).unlink()
        self._database.write("DELETE FROM files WHERE name = ?", zip(names))
        for name in names:
            del self._digests[name], self.origins[name]

    def deliver(self, deliveries: Sequence[Delivery]) -> None:
        """Recorded first and written after, so that a crash leaves no file unaccounted for."""
        for delivery in deliveries:
            self._digests[delivery.name] = digest(delivery.content)
            self.origins[delivery.name] = delivery.origin
        rows = [(d.name, self._digests[d.name], *astuple(d.origin)) for d in deliveries]
        self._database.write("REPLACE INTO files VALUES (?, ?, ?, ?, ?)", rows)
        for delivery in deliveries:
            if isinstance(delivery.content, bytes):
                write_file(self.folder / delivery.name, delivery.content)
            else:
                with replacing(self.folder / delivery.name) as draft:
                    shutil.move(delivery.content, draft)


@contextmanager
def open_ledger(folder: Path) -> Iterator[Ledger]:
    """Claim the folder and read its ledger. One that gains no file is left as it was."""
    home, ledger = folder / FOLDER, None
    with claim(folder):
        try:
            home.mkdir(exist_ok=True)
            with SqliteFile(home / "files.sqlite") as database:
                if not database.version(VERSION):
                    with database.writing():
                        database.rows(_TABLE)
                        database.rows(f"PRAGMA user_version = {VERSION}")
                ledger = Ledger(folder, database)
                clear_drafts((folder / name).parent for name in ledger.origins)
                yield ledger
        finally:
            if ledger and not ledger.origins and not any(home.glob("parts/*/*")):
                shutil.rmtree(home, ignore_errors=True)
