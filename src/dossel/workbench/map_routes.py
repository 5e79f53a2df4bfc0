"""The map view's requests. Its coordinates are metres on the run's flat map, east and north."""

import math
from functools import lru_cache
from itertools import compress
from typing import Annotated, Any

import numpy as np
import shapely
from fastapi import APIRouter, Path, Query, Response
from fastapi.responses import JSONResponse

from dossel.arrays import Doubles
from dossel.errors import InputError
from dossel.geo.coordinates import positions_at
from dossel.labels.outlines import Named
from dossel.reports.drape import Drape
from dossel.reports.shading import Sheet, hatch
from dossel.reports.track import Track, extent
from dossel.sightings.coverage import Coverage
from dossel.sightings.thumbnails import encoded
from dossel.store.run import Run
from dossel.workbench.paint_routes import TheBench
from dossel.workbench.review_routes import TheReview

_TILE = 256
_NIGHT, _EXAMINED, _HIDDEN, _MISSED = (14, 19, 17), (38, 84, 58), (150, 165, 220), (74, 38, 34)
_MOST_OUTLINES = 300
_FAR_M = 100_000  # from the flight, past which a boundary is not drawn

router = APIRouter()


@router.get("")
def whole(bench: TheBench) -> Response:
    """All but the pictures and the coverage, which come as tiles."""
    if (review := bench.review) is None:
        return JSONResponse({"lacking": "noRun"})
    (run := review.run).refresh()
    if (coverage := run.covered()) is None:
        return JSONResponse({"lacking": "unplaced"})
    (drape, areas, track), origin = _layers(run, coverage), coverage.flat.origin
    sightings = run.queue() + run.judged()
    spots = coverage.spots(sightings)
    known = ~np.isnan(spots[:, 0])
    placed, spots = list(compress(sightings, known)), spots[known]
    content = {
        "version": f"{review.identity}-{id(drape)}",
        "origin": origin,
        "degrees": (positions_at((origin[0], 0), (1, 1)) - (origin[0], 0)).tolist(),
        "bounds": _listed(extent(coverage, track, areas, spots)),
        "picturesFrom": math.log2(drape.least_scale or 1e-9),
        "examined": coverage.flat.area(coverage.examined) / 10_000,
        "hidden": coverage.flat.area(coverage.hidden) / 10_000,
        "flown": [_listed(_simpler(line)) for line in track.flown],
        "blind": [_listed(_simpler(line[[*range(len(line)), -1]])) for line in track.blind],
        "areas": [{"name": name, "rings": _rings(shape.simplify(0.5))} for name, shape in areas],
        "sightings": [
            (one.id, *spot, one.verdict.word if one.verdict else "to_review", one.change, one.label)
            for one, spot in zip(placed, _listed(spots), strict=True)
        ],
        "unplaced": len(sightings) - len(placed),
    }
    return JSONResponse(content)


@router.get("/outlines")
def outlines(
    review: TheReview, ids: Annotated[list[int], Query(max_length=_MOST_OUTLINES)]
) -> dict[int, Any]:
    flat, found = _coverage(review.run).flat, filter(None, map(review.run.sighting, ids))
    return {one.id: _rings(flat.from_degrees(one.outline)) for one in found}


@router.get("/tiles/{zoom}/{column}/{row}")
def tile(
    review: TheReview,
    zoom: Annotated[int, Path(ge=-20, le=10)],
    column: Annotated[int, Path(ge=-(2**31), le=2**31)],
    row: Annotated[int, Path(ge=-(2**31), le=2**31)],
    pictures: bool = True,
    gaps: bool = True,
) -> Response:
    """At zoom 0 a pixel is a metre. Rows count south from the origin."""
    coverage, scale = _coverage(review.run), 2.0**zoom
    drape, areas, _ = _layers(review.run, coverage)
    sheet = Sheet(column * _TILE / scale, -row * _TILE / scale, scale, _TILE, _TILE)
    pixels = np.full((_TILE, _TILE, 3), _NIGHT, np.uint8)
    if gaps:
        pixels[sheet.mask([area.shape for area in areas])] = _MISSED
    if len(coverage.footprints.query(shapely.box(*sheet.bounds))):
        pixels[sheet.mask([coverage.examined])] = _EXAMINED
        if pictures:
            drape.draw(pixels, sheet)
        if gaps:
            hatch(pixels, sheet.mask([coverage.hidden]), _HIDDEN)
    headers = {"Cache-Control": "private, max-age=3600"}  # its address has the version
    return Response(encoded(pixels, 90), headers=headers, media_type="image/jpeg")


def _coverage(run: Run) -> Coverage:
    if coverage := run.covered():
        return coverage
    raise InputError("No frame of this survey has a position.")


@lru_cache(maxsize=1)
def _layers(run: Run, coverage: Coverage) -> tuple[Drape, list[Named], Track]:
    """A run that is loaded again has another coverage."""
    track = Track.of(run.flight(), coverage.flat)
    flight = shapely.box(*extent(coverage, track, [], np.zeros((0, 2))).flat)
    near = [area for area in run.boundaries.on(coverage.flat) if area.shape.dwithin(flight, _FAR_M)]
    return Drape(run, coverage), near, track


def _simpler(line: Doubles) -> Doubles:
    if len(line) < 3:
        return line
    simple = shapely.simplify(shapely.linestrings(line), 0.5, preserve_topology=False)
    return np.asarray(shapely.get_coordinates(simple))


def _rings(shape: shapely.Geometry | None) -> list[Any]:
    rings = shapely.get_rings(shapely.get_parts(shapely.get_parts(shape)))
    return [_listed(shapely.get_coordinates(ring)) for ring in rings]


def _listed(points: Doubles) -> Any:
    """North first, as Leaflet has it."""
    return points[:, ::-1].round(2).tolist()
