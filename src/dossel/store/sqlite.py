"""An SQLite file that any thread may use, with its errors in the user's words."""

import sqlite3
import threading
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self

from shapely.errors import GEOSException

from dossel.errors import InputError, OutputError


class SqliteFile:
    """It keeps the default journal: a write-ahead log needs more files, and fails on a share."""

    def __init__(self, path: Path) -> None:
        self.path, self.closed, self._lock = path, False, threading.RLock()
        with self._explained():
            self._connection = sqlite3.connect(path, timeout=30, check_same_thread=False)

    def close(self) -> None:
        with self._lock:
            self._connection.close()
            self.closed = True

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def rows(self, query: str, values: Sequence[object] = ()) -> list[Any]:
        with self.reading() as connection:
            return connection.execute(query, values).fetchall()

    def write(self, query: str, rows: Iterable[Sequence[object]] = ((),)) -> None:
        """Run `query` once for each row."""
        with self.writing() as connection:
            connection.executemany(query, rows)

    def insert(self, table: str, **values: object) -> int:
        """Returns the new row's id."""
        query = f"INSERT INTO {table} ({', '.join(values)}) VALUES (:{', :'.join(values)})"
        with self.writing() as connection:
            return connection.execute(query, values).lastrowid or 0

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

    @contextmanager
    def unpacking(self) -> Iterator[None]:
        """SQLite keeps no checksums, so damage to a value shows only when it is unpacked."""
        try:
            yield
        except (LookupError, TypeError, ValueError, GEOSException, zlib.error) as error:
            raise InputError(f"{self.path} is damaged: a result cannot be read.") from error

    def version(self, newest: int) -> int:
        [(version,)] = self.rows("PRAGMA user_version")
        if version > newest:
            raise InputError(
                f"{self.path} was made by a newer release of Dossel (format {version}; this one"
                f" reads {newest}). Upgrade Dossel to open it."
            )
        return int(version)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.OperationalError as error:
            raise OutputError(f"Cannot use {self.path}: {error}. What it held is safe.") from error
        except sqlite3.DatabaseError as error:
            raise InputError(f"{self.path} is damaged, or is not Dossel's: {error}.") from error
