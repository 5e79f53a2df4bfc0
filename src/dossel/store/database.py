"""The run's SQLite file: its version, its settings and its model."""

import os
import sqlite3
import tempfile
from importlib.resources import files
from pathlib import Path
from typing import Any

from dossel.errors import InputError, OutputError
from dossel.files import replacing
from dossel.imagery.folders import RUN_FILE
from dossel.model.file import load_model
from dossel.model.model import Judged, Model, model_bytes
from dossel.store.settings import Settings
from dossel.store.sqlite import SqliteFile

VERSION = 2
_APPLICATION = 0x446F7373  # "Doss"
_MODEL_PART = 2**28  # SQLite holds no value over 1 GB, and the paper's models can be larger


class Database(SqliteFile):
    def __init__(self, folder: Path) -> None:
        """A run of an earlier format is migrated: in memory, if the file cannot be written."""
        if not (folder / RUN_FILE).is_file():
            raise InputError(
                f"{folder} is not a run: it has no {RUN_FILE}. `dossel survey` makes one."
            )
        super().__init__(folder / RUN_FILE)
        self.folder = folder
        self._writable = os.access(self.path, os.W_OK) and os.access(folder, os.W_OK)
        try:
            if self.rows("PRAGMA application_id") != [(_APPLICATION,)]:
                raise InputError(f"{self.path} was not made by Dossel.")
            is_old = self.version(VERSION) < VERSION
            if not self._writable and (is_old or not self.fact("joined")):
                with self.reading() as on_disk:
                    self._connection = sqlite3.connect(":memory:", check_same_thread=False)
                    on_disk.backup(self._connection)
                    on_disk.close()
            if is_old:
                from dossel.store.format_1 import migrate

                migrate(self)
            self.rows("PRAGMA foreign_keys = ON")
        except BaseException:
            self.close()
            raise

    @classmethod
    def open_or_create(cls, folder: Path, settings: Settings) -> Database:
        """`settings` are for a new one."""
        if not (folder / RUN_FILE).exists():
            with replacing(folder / RUN_FILE) as draft, SqliteFile(draft) as new, new.writing():
                create_tables(new)
                new.insert("facts", name="settings", value=settings.text)
        return cls(folder)

    def check_writable(self) -> None:
        if not self._writable:
            raise OutputError(f"{self.path} is read-only. Copy the run to where it can be changed.")

    def fact(self, name: str) -> Any:
        found = self.rows("SELECT value FROM facts WHERE name = ?", [name])
        return found[0][0] if found else None

    def set_fact(self, name: str, value: str | bytes | int | None) -> None:
        if value is None:
            self.write("DELETE FROM facts WHERE name = ?", [[name]])
        else:
            self.write("REPLACE INTO facts VALUES (?, ?)", [[name, value]])

    def model(self) -> Model:
        parts = self.rows("SELECT value FROM facts WHERE name GLOB 'model*' ORDER BY name")
        if not parts:  # format 1 did not keep the built-in one
            return load_model()
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "model").write_bytes(b"".join(part for (part,) in parts))
            return load_model(Path(folder, "model"))

    def judged(self) -> Judged | None:
        """The verdicts that its model keeps. A model with none is not read."""
        return self.model().judged if self.fact("judged") else None

    def set_model(self, model: Model) -> None:
        content = model_bytes(model)
        with self.writing():
            self.write("DELETE FROM facts WHERE name GLOB 'model*'")
            self.set_fact("judged", 1 if model.judged else None)
            for number, start in enumerate(range(0, len(content), _MODEL_PART)):
                self.set_fact(f"model {number}", content[start : start + _MODEL_PART])

    def settings(self) -> Settings:
        with self.unpacking():
            return Settings.parse(self.fact("settings"))

    def set_settings(self, settings: Settings) -> None:
        self.set_fact("settings", settings.text)


def create_tables(file: SqliteFile) -> None:
    """A statement at a time, since `executescript` would end the caller's transaction."""
    statement = ""
    for line in files("dossel.store").joinpath("schema.sql").read_text("utf-8").splitlines(True):
        if sqlite3.complete_statement(statement := statement + line):
            file.rows(statement)
            statement = ""
    file.rows(f"PRAGMA application_id = {_APPLICATION}")
    file.rows(f"PRAGMA user_version = {VERSION}")
