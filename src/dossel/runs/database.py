"""The run's SQLite file: its tables, its version, and its errors in the user's words."""

import json
import sqlite3
import tempfile
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

from dossel.errors import DosselError, InputError, OutputError
from dossel.files import replacing
from dossel.imagery.folders import RUN_FILE
from dossel.imagery.image import Reading
from dossel.model.file import load_model, model_bytes
from dossel.model.model import Model
from dossel.runs.records import Recipe, Settings

VERSION = 1
_LARGEST_MODEL = 200 * 2**20  # a larger one, which only the paper's method makes, is not kept
_APPLICATION = 0x446F7373  # "Doss"
_TABLES = """
CREATE TABLE facts (name TEXT PRIMARY KEY, value NOT NULL);
CREATE TABLE frames (
    id INTEGER PRIMARY KEY, name TEXT NOT NULL, position INTEGER NOT NULL,
    source BLOB NOT NULL, seconds REAL,
    stamp TEXT NOT NULL, logged TEXT NOT NULL,  -- the file's size and time; its line in the log
    sha256 TEXT, ground TEXT, failure TEXT,
    tiles INTEGER  -- of a mosaic; 0 for any other frame; NULL until the file has been opened
);
CREATE INDEX frames_by_name ON frames (name);
-- A frame or tile has a row for its sweep, or for its second look. With both, the look counts.
CREATE TABLE views (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    frame INTEGER NOT NULL REFERENCES frames ON DELETE CASCADE,
    tile INTEGER NOT NULL, looked INTEGER NOT NULL,
    settled INTEGER NOT NULL DEFAULT 0,  -- no longer competes for second looks
    box TEXT NOT NULL, pixels INTEGER NOT NULL,  -- those that hold data
    evidence TEXT NOT NULL, arrays BLOB NOT NULL, findings BLOB NOT NULL,
    UNIQUE (frame, tile, looked)
);
CREATE TABLE maps (
    view INTEGER PRIMARY KEY REFERENCES views ON DELETE CASCADE,
    classes BLOB NOT NULL, thumbnail BLOB NOT NULL
);
CREATE TABLE pictures (
    frame INTEGER NOT NULL REFERENCES frames ON DELETE CASCADE, box TEXT NOT NULL,
    jpeg BLOB NOT NULL, PRIMARY KEY (frame, box)
);
-- Tied to no other table, so that nothing but a person removes a verdict.
CREATE TABLE verdicts (
    key TEXT PRIMARY KEY, confirmed INTEGER NOT NULL,
    note TEXT NOT NULL, kind TEXT NOT NULL, reviewer TEXT NOT NULL, time TEXT NOT NULL
);
"""


class Database:
    """One connection that any thread may use.

    It keeps SQLite's default journal: a write-ahead log needs more files, and fails on a share.
    """

    def __init__(self, folder: Path) -> None:
        self.folder, self.path = folder, folder / RUN_FILE
        self._lock = threading.RLock()
        if not self.path.is_file():
            raise InputError(
                f"{folder} is not a run: it has no {RUN_FILE}. `dossel survey` makes one."
            )
        with self._explained():
            self._connection = sqlite3.connect(self.path, timeout=30, check_same_thread=False)
        try:
            self._check_version()
        except DosselError:
            self.close()
            raise
        self._connection.execute("PRAGMA foreign_keys = ON")

    @classmethod
    def open_or_create(cls, folder: Path, settings: Settings) -> Database:
        """`settings` are for a new one."""
        if (folder / RUN_FILE).exists():
            return cls(folder)
        with replacing(folder / RUN_FILE) as draft:
            connection = sqlite3.connect(draft)
            try:
                connection.executescript(
                    "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF;"
                    f"PRAGMA application_id = {_APPLICATION}; PRAGMA user_version = {VERSION};"
                    + _TABLES
                )
                with connection:
                    connection.execute(
                        "INSERT INTO facts VALUES ('settings', ?)", [_text(settings)]
                    )
            except sqlite3.Error as error:
                raise OutputError(f"Cannot write {folder / RUN_FILE}: {error}.") from error
            finally:
                connection.close()
        return cls(folder)

    def close(self) -> None:
        with self._lock:
            self._connection.close()

    def rows(self, query: str, values: Sequence[object] = ()) -> list[Any]:
        with self.reading() as connection:
            return connection.execute(query, values).fetchall()

    @contextmanager
    def reading(self) -> Iterator[sqlite3.Connection]:
        with self._lock, self._explained():
            yield self._connection

    @contextmanager
    def writing(self) -> Iterator[sqlite3.Connection]:
        """All that is done in the block reaches the disk, or none of it. Blocks may nest."""
        with self.reading() as connection:
            if connection.in_transaction:
                yield connection
                return
            with connection:
                connection.execute("BEGIN IMMEDIATE")
                yield connection

    def fact(self, name: str) -> Any:
        found = self.rows("SELECT value FROM facts WHERE name = ?", [name])
        return found[0][0] if found else None

    def set_fact(self, name: str, value: str | bytes | None) -> None:
        with self.writing() as connection:
            if value is None:
                connection.execute("DELETE FROM facts WHERE name = ?", [name])
            else:
                connection.execute("REPLACE INTO facts VALUES (?, ?)", [name, value])

    def model(self, name: str) -> Model | None:
        if not (stored := self.fact(name)):
            return None
        with tempfile.TemporaryDirectory() as folder:  # the one checked reader takes a file
            Path(folder, name).write_bytes(stored)
            return load_model(Path(folder, name))

    def set_model(self, name: str, model: Model | None) -> None:
        content = model_bytes(model) if model else None
        self.set_fact(name, content if content and len(content) <= _LARGEST_MODEL else None)

    def settings(self) -> Settings:
        try:
            settings = json.loads(self.fact("settings"), object_hook=_with_tuples)
            recipe = settings.pop("recipe")
            return Settings(Recipe(reading=Reading(**recipe.pop("reading")), **recipe), **settings)
        except (TypeError, ValueError, KeyError, AttributeError) as error:
            raise InputError(f"{self.path} is damaged: its settings cannot be read.") from error

    def set_settings(self, settings: Settings) -> None:
        self.set_fact("settings", _text(settings))

    def _check_version(self) -> None:
        [(application,)] = self.rows("PRAGMA application_id")
        [(version,)] = self.rows("PRAGMA user_version")
        if application != _APPLICATION:
            raise InputError(f"{self.path} was not made by Dossel.")
        if version > VERSION:
            raise InputError(
                f"{self.path} was made by a newer release of Dossel (run format {version};"
                f" this one reads {VERSION}). Upgrade Dossel to open it."
            )

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.OperationalError as error:
            raise OutputError(f"Cannot use {self.path}: {error}. What it held is safe.") from error
        except sqlite3.DatabaseError as error:
            raise InputError(f"{self.path} is damaged, or is not a run: {error}.") from error


def _text(settings: Settings) -> str:
    return json.dumps(asdict(settings))


def _with_tuples(fields: dict[str, Any]) -> dict[str, Any]:
    return {name: tuple(v) if isinstance(v, list) else v for name, v in fields.items()}
