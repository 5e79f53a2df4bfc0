"""Commands for the user to copy into a terminal."""

import os
import shlex
import subprocess
from collections.abc import Sequence
from pathlib import Path


def survey_command(model: Path, watch: Sequence[str]) -> str:
    watching = [word for name in watch for word in ("--watch", name)]
    return _typed("survey", "FOLDER", "-o", "RUN", "--model", str(model), *watching)


def export_command(run: Path) -> str:
    return _typed("export", str(run), "--confirmed", "-o", "confirmed.gpx")


def _typed(*words: str) -> str:
    return (subprocess.list2cmdline if os.name == "nt" else shlex.join)(["dossel", *words])
