"""Long flights, made of links to the 69 GEOMA frames."""

import shutil
from pathlib import Path

from benchmarks.measure import DATA


def geoma_frames() -> list[Path]:
    frames = [
        p for part in ("flight", "selected") for p in sorted(DATA.glob(f"geoma/{part}/*.jpg"))
    ]
    if not frames:
        raise SystemExit(f"The GEOMA frames are not in {DATA}. Set DOSSEL_DATA.")
    return frames


def linked_flight(folder: Path, count: int, frames: list[Path] | None = None) -> Path:
    """The frames in their own order, over and over. Dossel reuses nothing between equal frames."""
    frames = frames or geoma_frames()
    folder.mkdir()
    for number in range(count):
        link, frame = folder / f"{number:05}.jpg", frames[number % len(frames)]
        try:
            link.symlink_to(frame.resolve())
        except OSError:  # Windows allows links only to some users
            shutil.copyfile(frame, link)
    return folder
