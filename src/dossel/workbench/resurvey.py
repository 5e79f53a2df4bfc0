"""What a new survey of a run's frames keeps from that run."""

from typing import Any

from dossel.store.progress import logged_cameras
from dossel.store.run import Run


def options_of(run: Run | None, *, fast: bool) -> dict[str, Any]:
    """Keywords for `survey`. The flight log may be gone, so its cameras come from the run."""
    if run is None:
        return {}
    settings, recipe = run.settings, run.settings.recipe
    return {
        "height": recipe.height,
        "every": recipe.every,
        "crs": recipe.crs,
        "synthetic": settings.synthetic,
        "since": run.since,
        "top": settings.top,
        "look": None if fast or recipe.look == "default" else recipe.look,
        "log": logged_cameras(run.database) if recipe.logged else None,
    }
