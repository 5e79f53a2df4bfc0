"""One sighting as the review shows it: its facts, and a page for each frame that shows it."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import shapely

from dossel.geo.coordinates import dms
from dossel.reports import describe
from dossel.reports.pictures import close_up, svg_path
from dossel.sightings.leads import lead_of
from dossel.sightings.records import Box, FrameRecord, Observation, Sighting
from dossel.store.run import Run
from dossel.workbench.album import Album


def detail(run: Run, sighting: Sighting, album: Album) -> dict[str, Any]:
    frame, place = sighting.frame, sighting.place
    return {
        "title": describe.title(sighting),
        "reason": describe.reason(sighting),
        "size": describe.size_of(sighting.size, sighting.kind),
        "change": sighting.change,
        "added": describe.growth(sighting),
        "area": sighting.area_name,
        "frames": len(sighting.frames),
        "time": frame.camera.time,
        "place": place
        and {
            "decimal": "{:.6f}, {:.6f}".format(*place.position),
            "dms": dms(*place.position),
            "caveat": describe.caveat(place),
        },
        "unplaced": frame.unplaced and describe.cause(frame.unplaced),
        "pages": _pages(run, sighting, album),
    }


def outlines(run: Run, sighting: Sighting, frame: FrameRecord, box: Box) -> dict[str, Any]:
    """What is drawn over a part of a frame: this sighting, the others, and the hidden ground."""
    window = shapely.box(*box)
    others = (s for s in run.observations(frame) if s.notable and s.sighting != sighting.id)
    own = (seen for seen in sighting.observations if seen.frame is frame)
    views = (v for v in run.views(frame) if v.hidden_by and window.intersects(shapely.box(*v.box)))
    return {
        "findings": [
            {
                "id": seen.id,
                "sighting": seen.sighting,
                "thing": seen.thing,
                "area": seen.finding.area,
                "isLine": bool(seen.finding.line),
                "outline": svg_path(seen.finding.outline),
                "line": svg_path(seen.finding.line),
                "added": svg_path(describe.added_part(seen)),
            }
            for seen in (*others, *own)
            if not frame.mosaic or window.intersects(seen.finding.outline)
        ],
        "hidden": "".join(svg_path(run.coverage(view)[1]) for view in views),
    }


def _pages(run: Run, sighting: Sighting, album: Album) -> list[dict[str, Any]]:
    """In the flight's order, between the frames just before and after. A mosaic has several."""
    home, window = sighting.frame, shapely.box(*sighting.window)
    parts: dict[tuple[FrameRecord, int | None], list[Observation]] = defaultdict(list)
    parts[home, None] = []
    for seen in sighting.observations:
        is_led = seen.frame is home and window.intersects(seen.finding.outline)
        parts[seen.frame, None if is_led or not seen.frame.mosaic else seen.view or 0].append(seen)
    pages: list[dict[str, Any]] = []
    for (frame, tile), own in sorted(parts.items(), key=lambda part: part[0][0].order):
        if frame is home and tile is None:
            shown = () if sighting.whole else own
            page = _page(album, frame, sighting.window, shown, sighting.centre)
            page |= {"lead": True, "point": sighting.centre}
        else:
            lead = lead_of(own)
            page = _page(album, frame, lead.window, own, lead.centre)
        pages.append(page | {"findings": [(seen.id, seen.thing) for seen in own]})
    flight = run.flight()
    for at, step, word in ((0, -1, "before"), (-1, 1, "after")):
        order = pages[at]["frame"] + step
        if 0 <= order < len(flight) and not (home.mosaic or flight[order].mosaic):
            page = _page(album, flight[order], flight[order].box, (), None) | {"beside": word}
            pages = [page, *pages] if step < 0 else [*pages, page]
    return pages


def _page(
    album: Album,
    frame: FrameRecord,
    window: Box,
    own: Sequence[Observation],
    centre: tuple[float, float] | None,
) -> dict[str, Any]:
    index, (_, _, width, height) = album.index_of(frame.name), frame.box
    spot = (centre[0] / width, centre[1] / height) if centre and width else None
    return {
        "frame": frame.order,
        "name": frame.name,
        "size": (width, height),
        "window": window,
        "close": close_up(window, [seen.finding for seen in own], centre),
        "isMosaic": frame.mosaic,
        "note": describe.gap(frame),
        "findings": [],
        "paint": None if index is None or not width else {"index": index, "spot": spot},
    }
