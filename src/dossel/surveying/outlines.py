"""The options --area and --known: read before any work, and applied after it."""

import logging
from collections.abc import Iterable, Mapping

import shapely

from dossel.files import StrPath
from dossel.geo.coordinates import offsets_m
from dossel.imagery.folders import input_paths
from dossel.labels.outlines import Named, read_outlines
from dossel.store.areas import Role
from dossel.store.run import Run

Files = StrPath | Iterable[StrPath]
Outlines = Mapping[Role, list[Named]]
_NEAR_M = 1000


def read_given(area: Files, known: Files, crs: str | None) -> Outlines:
    """A role that is given no file is left out, so that a run keeps the outlines that it has."""
    given: dict[Role, Files] = {"area": area, "known": known}
    return {
        role: [one for path in paths for one in read_outlines(path, crs, areas=role == "area")]
        for role, files in given.items()
        if (paths := input_paths(files))
    }


def apply_outlines(run: Run, given: Outlines) -> None:
    """Outlines that lie far from the flight are likely the wrong file, or in the wrong system."""
    run.set_outlines(given)
    warn, coverage = logging.getLogger("dossel").warning, run.covered() if given else None
    for role, outlines in given.items():
        if coverage is None:
            warn("--%s does nothing here, since no frame has a position.", role)
            continue
        flat = coverage.flat
        cameras = offsets_m(flat.origin, [at for frame in run.flight() if (at := frame.position)])
        tree = shapely.STRtree([*shapely.points(cameras), *coverage.footprints.geometries])
        shapes = flat.from_degrees([outline.shape for outline in outlines])
        if (metres := tree.query_nearest(shapes, return_distance=True)[1].min()) > _NEAR_M:
            warn(
                "The nearest outline of --%s is %s km from this flight. Check the file, and its"
                " coordinate system.",
                role,
                f"{metres / 1000:,.0f}",
            )
