"""The folder that an experiment writes to."""

from collections.abc import Iterable
from pathlib import Path

from dossel.errors import OutputError
from dossel.files import refuse_existing


def check_folder(folder: Path, names: Iterable[str], overwrite: bool) -> None:
    """Refuse before the work what would otherwise fail, or be lost, after it."""
    if folder.exists() and not folder.is_dir():
        raise OutputError(f"{folder} is a file; give the name of a folder.")
    for name in names:
        refuse_existing(folder / name, overwrite)
