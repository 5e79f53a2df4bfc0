"""What a new survey of a run's frames keeps from that run."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from dossel.files import write_file
from dossel.geo.camera import Camera
from dossel.runs.store import Run
from dossel.tables import table_text

_COLUMNS = ("path", "latitude", "longitude", "accuracy", "time", "height", "yaw", "pitch", "roll")


@contextmanager
def options_of(run: Run | None, *, fast: bool) -> Iterator[dict[str, Any]]:
    """Keywords for `survey`. The flight log may be gone, so one is written from the cameras."""
    if run is None:
        yield {}
        return
    recipe = run.settings.recipe
    options = {"height": recipe.height, "every": recipe.every, "synthetic": run.settings.synthetic}
    look = None if fast or recipe.look == "default" else recipe.look
    with TemporaryDirectory() as scratch:
        log = Path(scratch, "log.csv") if recipe.logged else None
        if log:
            rows = ((frame.name, *_logged(frame.camera)) for frame in run.flight())
            write_file(log, table_text(_COLUMNS, rows))
        yield {**options, "top": run.settings.top, "look": look, "log": log}


def _logged(camera: Camera) -> tuple[object, ...]:
    """A height or yaw from the frame's own tags is left to those, which say how good it is."""
    height = camera.height if camera.height_source == "log" else None
    yaw, pitch, roll = camera.yaw if camera.yaw_source == "log" else None, camera.pitch, None
    if camera.roll and pitch is not None:  # the inverse of `gimbal_camera`
        roll = math.degrees(math.atan2(camera.roll, pitch + 90))
        yaw, pitch = None if yaw is None else yaw - roll, (camera.tilt or 0) - 90
    position = camera.latitude, camera.longitude, camera.accuracy_m
    return (*position, camera.time, height, yaw, pitch, roll)
