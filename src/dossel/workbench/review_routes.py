"""The review view's requests."""

from dataclasses import asdict
from typing import Annotated, Any, Literal

import shapely
from fastapi import APIRouter, Depends, Response
from pydantic import BaseModel, Field

from dossel.detection.results import Finding
from dossel.errors import InputError
from dossel.geo.coordinates import dms
from dossel.reports.survey_page import report_page
from dossel.reports.words import LANGUAGES, phrases, reason_key
from dossel.sightings.records import FrameRecord, Sighting, Verdict
from dossel.store.pictures import LONGEST_PICTURE
from dossel.workbench.bench import Bench
from dossel.workbench.paint_routes import TheBench
from dossel.workbench.review import Review, Scene, close_up

MAX_NOTE_LENGTH = 2000
_MOST_ROWS = 200
# Pictures are asked for with the run's identity in the address, so the browser may keep them.
_KEEP = {"Cache-Control": "private, max-age=3600"}

router = APIRouter()


def _review(bench: TheBench) -> Review:
    if bench.review is None:
        raise InputError("There is no run to review.")
    return bench.review


TheReview = Annotated[Review, Depends(_review)]


class Seen(BaseModel):
    confirmed: bool
    note: str = ""
    kind: str = ""


class Given(Seen):
    note: str = Field("", max_length=MAX_NOTE_LENGTH)
    kind: str = Field("", max_length=MAX_NOTE_LENGTH)


class Judgement(BaseModel):
    key: str
    verdict: Given | None
    seen: Seen | None


@router.get("/queue")
def queue(bench: TheBench, sample: int | None = None) -> dict[str, Any] | None:
    """The sightings or, given a size, the sample. None if there is no run."""
    if (review := bench.review) is None:
        return None
    sightings, estimate = (
        (review.queue(_MOST_ROWS), None) if sample is None else review.sample(sample)
    )
    counts = review.run.counts()
    tally = counts.confirmed, counts.dismissed, counts.to_review
    if estimate:
        tally = estimate.found, estimate.checked - estimate.found, len(sightings) - estimate.checked
    return {
        "run": review.identity,
        "rows": [_row(sighting) for sighting in sightings],
        "tally": dict(zip(("confirmed", "dismissed", "left"), tally, strict=True)),
        "estimate": estimate and asdict(estimate),
        "confirmed": counts.confirmed,
        "unplaced": sum(s.confirmed and not s.frame.position for s in review.run.judged()),
        "notExamined": counts.not_examined,
        "notices": review.run.notices,
    }


@router.post("/verdict")
def verdict(bench: TheBench, review: TheReview, judgement: Judgement) -> None:
    given, seen = (
        Verdict(**said.model_dump(), reviewer=bench.reviewer) if said else None
        for said in (judgement.verdict, judgement.seen)
    )
    review.judge(judgement.key, given, seen)


@router.get("/sighting")
def sighting(bench: TheBench, review: TheReview, key: str) -> dict[str, Any]:
    found, flight = review.sighting(key), review.run.flight()
    frame, place = found.frame, found.place
    left, top, right, bottom = found.window
    nearby = [] if frame.mosaic else flight[max(frame.order - 1, 0) : frame.order + 2]
    return {
        "key": key,
        "window": found.window,
        "close": close_up(found),
        "isMosaic": frame.mosaic,
        "isReduced": max(right - left, bottom - top) > LONGEST_PICTURE,
        "findings": [_finding(finding) for finding in found.findings],
        "reason": _reason(found.findings[0]) if found.findings else None,
        "resolution": found.resolution,
        "frames": len(found.frames),
        "time": frame.camera.time,
        "place": place and {**asdict(place), "located": place.located, "dms": dms(*place.position)},
        "neighbours": [
            {"name": other.name, "after": other.order > frame.order}
            for other in nearby
            if other is not frame
        ],
        "paint": _where_to_paint(bench, frame, found.centre),
    }


@router.get("/picture")
def picture(review: TheReview, key: str, scene: Scene = "sighting") -> Response:
    return Response(review.picture(key, scene).jpeg, headers=_KEEP, media_type="image/jpeg")


@router.get("/map")
def class_map(review: TheReview, key: str, scene: Scene = "sighting") -> Response:
    return Response(review.map_png(key, scene), headers=_KEEP, media_type="image/png")


@router.get("/track")
def track(review: TheReview, key: str) -> str:
    return review.track(key)


@router.get("/export/{suffix}")
def export(review: TheReview, suffix: Literal["gpx", "kmz", "geojson", "gpkg", "csv"]) -> Response:
    name, content = review.export(suffix)
    headers = {"Content-Disposition": f'attachment; filename="{name}"'}
    return Response(content, headers=headers, media_type="application/octet-stream")


@router.get("/report")
def report(review: TheReview, confirmed: bool = True) -> Response:
    # The report carries a policy of its own, which allows its inline styles and no request.
    headers = {"Content-Security-Policy": "frame-ancestors 'none'"}
    page = report_page(review.run, confirmed_only=confirmed)
    return Response(page, headers=headers, media_type="text/html")


def _reason(finding: Finding) -> dict[str, str]:
    """The report's own words, by language."""
    texts = (text.format(english=finding.reason) for text in phrases()[reason_key(finding.kind)])
    return dict(zip(LANGUAGES, texts, strict=True))


def _finding(finding: Finding) -> dict[str, Any]:
    largest = max(shapely.get_parts(finding.outline), key=shapely.area)
    outline = shapely.get_coordinates(largest.exterior).tolist()
    return {
        "kind": finding.kind,
        "outline": outline,
        "length": finding.length,
        "width": finding.width,
    }


def _row(sighting: Sighting) -> dict[str, Any]:
    return {
        "key": sighting.key,
        "name": sighting.key,
        "score": sighting.score,
        "verdict": sighting.verdict and asdict(sighting.verdict),
    }


def _where_to_paint(
    bench: Bench, frame: FrameRecord, centre: tuple[float, float]
) -> dict[str, Any] | None:
    index = bench.album.index_of(frame.name)
    if index is None or frame.ground is None:
        return None
    height, width = frame.ground.shape
    return {"index": index, "spot": (centre[0] / width, centre[1] / height)}
