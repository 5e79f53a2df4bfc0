"""The review view's requests. A sighting goes by its id, and a frame by its place in the flight."""

import json
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Literal

from fastapi import APIRouter, BackgroundTasks, Depends, Query, Response
from fastapi.responses import FileResponse
from pydantic import BaseModel, Field

from dossel.errors import InputError
from dossel.imagery.loader import read_crop
from dossel.labels.masks import index_png
from dossel.reports import pictures
from dossel.reports.dossier import write_dossier
from dossel.reports.survey_page import report_page
from dossel.sightings.records import Box, Picture, Verdict
from dossel.workbench import review_detail, review_lists
from dossel.workbench.paint_routes import TheBench
from dossel.workbench.requests import Coordinate
from dossel.workbench.review import Change, Review

MAX_NOTE_LENGTH = 2000
_STRIP_SIDE = 160

router = APIRouter()

Count = Annotated[int, Query(ge=0)]
Text = Annotated[str, Field(max_length=MAX_NOTE_LENGTH)]
Window = Annotated[Box | None, Query()]


def _review(bench: TheBench) -> Review:
    if bench.review is None:
        raise InputError("There is no run to review.")
    return bench.review


TheReview = Annotated[Review, Depends(_review)]


def _picture(
    review: TheReview, id: int = 0, frame: int | None = None, box: Window = None
) -> Picture:
    """A sighting's own, or a box of any frame."""
    if frame is None:
        return review.picture(review.sighting(id))
    return review.picture(review.frame(frame), box)


ThePicture = Annotated[Picture, Depends(_picture)]


class Seen(BaseModel):
    confirmed: bool
    note: str = ""
    kind: str = ""


class Given(Seen):
    note: Text = ""
    kind: Text = ""


class Judgement(BaseModel):
    id: int
    verdict: Given | None
    seen: Seen | None


class Draft(BaseModel):
    id: int
    kind: Text
    note: Text
    at: float


class Edit(BaseModel):
    """Each action reads its own fields."""

    id: int = 0
    other: int = 0
    findings: set[int] = set()
    frame: int = -1
    x: Coordinate = 0
    y: Coordinate = 0
    kind: Text = ""
    step: int = -1


@router.get("/list")
def listing(
    bench: TheBench,
    name: review_lists.Name = "waiting",
    start: Count = 0,
    size: Count = 0,
    search: str = "",
) -> Response:
    """Null if there is no run."""
    review = bench.review
    return _json(review and review_lists.listing(review, name, start, size, search))


@router.get("/rows")
def rows(review: TheReview, ids: Annotated[tuple[int, ...], Query()] = ()) -> Response:
    drafts = review.drafts()
    return _json([review_lists.row(one, drafts) for at in ids if (one := review.run.sighting(at))])


@router.get("/sunk")
def sunk(review: TheReview) -> list[int]:
    return [sighting.id for sighting in review.run.queue() if sighting.sunk]


@router.get("/sighting")
def sighting(bench: TheBench, review: TheReview, id: int) -> Response:
    found = review.sighting(id)
    row = review_lists.row(found, review.drafts())
    return _json({"row": row, **review_detail.detail(review.run, found, bench.album)})


@router.get("/outlines")
def outlines(review: TheReview, id: int, frame: int, box: Window = None) -> Response:
    shown = review.frame(frame)
    return _json(review_detail.outlines(review.run, review.sighting(id), shown, box or shown.box))


@router.get("/picture")
def picture(shown: ThePicture) -> Response:
    return _image(shown.jpeg, shown.window)


@router.get("/map")
def class_map(review: TheReview, shown: ThePicture) -> Response:
    return _image(index_png(shown.classes, review.run.classes), shown.window, "png")


@router.get("/before")
def before(review: TheReview, id: int) -> Response:
    if jpeg := review.run.before(found := review.sighting(id)):
        return _image(jpeg, found.window)
    raise InputError("There is no earlier picture of it.")


@router.get("/thumbnail")
def thumbnail(review: TheReview, id: int, frame: int | None = None, box: Window = None) -> Response:
    """A sighting close up; or all of a box of a frame, with the sighting outlined."""
    found = review.sighting(id)
    if frame is None:
        return _image(pictures.thumbnail(review.picture(found), found), found.window)
    shown = review.frame(frame)
    box = box or shown.box
    if shown.ground and review.run.has_source(shown):  # a reduced decode is many times quicker
        pixels = read_crop(shown.input, box, _STRIP_SIDE)
    else:
        pixels, box = pictures.decoded((kept := review.picture(shown, box)).jpeg), kept.window
    own = [seen.finding for seen in found.observations if seen.frame is shown and seen.notable]
    return _image(pictures.outlined(pixels, box, box, own, _STRIP_SIDE), box)


@router.post("/verdicts")
def verdicts(bench: TheBench, review: TheReview, judgements: list[Judgement]) -> None:
    def signed(said: Seen | None) -> Verdict | None:
        return Verdict(**said.model_dump(), reviewer=bench.reviewer) if said else None

    review.judge([Change(one.id, signed(one.verdict), signed(one.seen)) for one in judgements])


@router.post("/drafts")
def drafts(review: TheReview, drafts: list[Draft]) -> None:
    for draft in drafts:
        review.draft(draft.id, draft.kind, draft.note, draft.at)


@router.post("/edit/{action}")
def edit(
    bench: TheBench,
    review: TheReview,
    action: Literal["split", "join", "move", "mark", "undo"],
    edit: Edit,
) -> dict[str, int | None]:
    verdict = Verdict(True, kind=edit.kind, reviewer=bench.reviewer)
    actions: dict[str, Callable[[], int | None]] = {
        "split": lambda: review.split(edit.id, edit.findings),
        "join": lambda: review.join(edit.id, edit.other),
        "move": lambda: review.move(edit.id, edit.frame, edit.x, edit.y),
        "mark": lambda: review.mark(edit.frame, edit.x, edit.y, verdict),
        "undo": lambda: review.undo(edit.step),
    }
    return {"step": actions[action]()}


@router.get("/export")
def export_totals(review: TheReview) -> dict[str, int]:
    confirmed = [sighting for sighting in review.run.judged() if sighting.confirmed]
    return {"confirmed": len(confirmed), "unplaced": sum(not one.place for one in confirmed)}


@router.get("/export/zip")
def dossier(review: TheReview, afterwards: BackgroundTasks) -> Response:
    """From a file, since the originals may be larger than the memory."""
    scratch = tempfile.TemporaryDirectory()  # which also goes if the request fails
    afterwards.add_task(scratch.cleanup)
    write_dossier(review.run, path := Path(scratch.name, "dossier.zip"))
    return FileResponse(path, filename=path.name)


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


def _json(content: Any) -> Response:
    """In ASCII, which can hold a file name that is not valid Unicode."""
    return Response(json.dumps(content), media_type="application/json")


def _image(content: bytes, box: Box, form: str = "jpeg") -> Response:
    # Its address holds the run's identity and its own box, so the browser may keep it.
    headers = {"Cache-Control": "private, max-age=3600", "Dossel-Box": json.dumps(box)}
    return Response(content, headers=headers, media_type=f"image/{form}")
