"""What a survey is given: files and folders, and perhaps a run that exists."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Self

from dossel.errors import InputError
from dossel.files import StrPath
from dossel.imagery.frames import Frame, find_frames
from dossel.store.database import Database
from dossel.store.run import Run
from dossel.store.settings import Settings


@dataclass(frozen=True)
class Flight:
    """Frames that have their names."""

    title: str
    frames: Sequence[Frame]

    @classmethod
    def find(cls, paths: list[Path], run: Path, every: float) -> Self:
        if not paths:
            raise InputError(f"Give the photos, mosaics, videos or folders to survey into {run}.")
        # Absolute for workers and for later; a linked file keeps its place beside its SRT or log.
        real, found = cache(Path.resolve), find_frames(paths, skip=[run], every=every)
        frames = [replace(f, path=real(f.path.parent) / f.path.name) for f in found]
        return cls(title_of(paths), frames)


def input_list(inputs: StrPath | Iterable[StrPath] | Flight) -> list[Path]:
    if isinstance(inputs, Flight):
        return [frame.path for frame in inputs.frames]
    listed = [inputs] if isinstance(inputs, str | os.PathLike) else list(inputs)
    if not all(isinstance(path, str | os.PathLike) for path in listed):
        raise InputError("A survey takes files and folders. To map an array, use `dossel.segment`.")
    return [Path(path) for path in listed]


def stored_settings(folder: Path) -> Settings | None:
    if not Run.exists(folder):
        return None
    with Database(folder) as database:
        return database.settings()


def title_of(paths: Sequence[Path]) -> str:
    names = [path.resolve().name or str(path) for path in paths[:3]] + ["..."] * (len(paths) > 3)
    return ", ".join(names).encode(errors="backslashreplace").decode()
