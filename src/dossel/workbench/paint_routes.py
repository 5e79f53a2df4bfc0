"""The paint view's requests."""

import json
from dataclasses import asdict
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Depends, Request, Response
from numpy.typing import NDArray

from dossel.classes import class_colours
from dossel.errors import InputError
from dossel.imagery.grid import Window, reduced_shape
from dossel.labels.painted_shapes import shrunk
from dossel.merging.hierarchy import METRICS
from dossel.networks.weights import weights_path
from dossel.workbench.album import Sheet, jpeg
from dossel.workbench.bench import Bench
from dossel.workbench.requests import (
    Edit,
    Line,
    Marks,
    Naming,
    Order,
    Place,
    Removal,
    Side,
    Travel,
    as_box,
)

_PICTURE_SIDE, _THUMBNAIL_SIDE = 2560, 160
_SHEET = "/frames/{index}/sheets/{number}"

router = APIRouter()


async def _bench(request: Request) -> Bench:
    bench: Bench = request.app.state.bench
    return bench


TheBench = Annotated[Bench, Depends(_bench)]


def _sheet(bench: TheBench, index: int, number: int) -> Sheet:
    return bench.album.sheet(index, number)


def _part(
    left: Place = 0, top: Place = 0, width: Side | None = None, height: Side | None = None
) -> Window | None:
    return Window(top, left, height, width) if width and height else None


TheSheet = Annotated[Sheet, Depends(_sheet)]
ThePart = Annotated[Window | None, Depends(_part)]


@router.get("/session")
def session(bench: TheBench) -> dict[str, Any]:
    return {
        "title": bench.title.encode(errors="backslashreplace").decode(),
        "view": "review" if bench.is_run else "paint",
        "frames": [frame.name for frame in bench.album.frames],
        "classes": classes(bench),
        "metrics": METRICS,
    }


@router.get("/labelled")
def labelled(bench: TheBench) -> list[int]:
    return list(bench.painting.painted().values())


@router.get("/suggestions")
def suggestions(bench: TheBench) -> list[tuple[int, int]]:
    return bench.preview.suggestions()


@router.get("/classes")
def classes(bench: TheBench) -> list[dict[str, Any]]:
    names = bench.painting.classes
    return [
        {"name": name, "colour": f"#{bytes(colour).hex()}", "fixed": at < bench.painting.fixed}
        for at, (name, colour) in enumerate(zip(names, class_colours(names), strict=True))
    ]


@router.post("/classes")
def add_class(bench: TheBench, naming: Naming) -> list[dict[str, Any]]:
    bench.painting.add_class(naming.name)
    return classes(bench)


@router.post("/classes/{label}")
def rename_class(bench: TheBench, label: int, naming: Naming) -> list[dict[str, Any]]:
    bench.painting.rename_class(label, naming.name, naming.was)
    return classes(bench)


@router.post("/classes/{label}/remove")
def remove_class(bench: TheBench, label: int, removal: Removal) -> list[dict[str, Any]]:
    bench.painting.remove_class(label, removal.was, removal.into)
    return classes(bench)


@router.get("/frames/{index}")
def layout(bench: TheBench, index: int) -> dict[str, Any]:
    windows = [sheet.window for sheet in bench.album.sheets(index)]
    return {
        "width": windows[-1].right,
        "height": windows[-1].bottom,
        "sheets": [as_box(window) for window in windows],
        **_history(bench, index),
    }


@router.get("/frames/{index}/{size}")
def picture(
    bench: TheBench, index: int, size: Literal["picture", "thumbnail"], part: ThePart
) -> Response:
    longest = _PICTURE_SIDE if size == "picture" else _THUMBNAIL_SIDE
    return _jpeg(bench.album.picture(index, longest, part))


@router.post("/frames/{index}/paint")
def paint(bench: TheBench, index: int, edit: Edit) -> dict[str, Any]:
    sent = edit.shape
    shape = (
        sent.drawn()
        if isinstance(sent, Line)
        else sent.patch(bench.album.sheet(index, sent.sheet).window)
    )
    changed = bench.painting.paint(index, shape, edit.label, edit.seen, edit.name)
    return {"changed": changed, **_history(bench, index)}


@router.post("/frames/{index}/{way}")
def travel(
    bench: TheBench, index: int, way: Literal["undo", "redo"], sent: Travel
) -> dict[str, Any]:
    changed = bench.painting.travel(index, sent.seen, back=way == "undo")
    return {"changed": changed, **_history(bench, index)}


@router.get(f"{_SHEET}/picture")
def sheet_picture(bench: TheBench, sheet: TheSheet) -> Response:
    return _jpeg(jpeg(bench.album.read(sheet).pixels))


@router.get(f"{_SHEET}/labels")
def sheet_labels(bench: TheBench, index: int, sheet: TheSheet, part: ThePart) -> Response:
    labels = bench.painting.look_at(index, sheet)
    wanted = (part or sheet.window).overlap(sheet.window)
    if not min(wanted.shape):
        raise InputError("That is no part of this sheet.")
    step = -(-max(wanted.shape) // _PICTURE_SIDE)
    shown = shrunk(labels.indexes[wanted.within(sheet.window)], reduced_shape(wanted.shape, step))
    path = sheet.file.find()
    spare = str(bench.album.spare) if path == sheet.file.spare else ""
    return _raster(bench, shown, revision=labels.revision, problem=labels.problem, spare=spare)


@router.get(f"{_SHEET}/map")
def sheet_map(bench: TheBench, sheet: TheSheet) -> Response:
    mapped = bench.preview.map(sheet)
    return _raster(bench, mapped.classes, mapped.confidence)


@router.post(f"{_SHEET}/regions")
def regions(bench: TheBench, sheet: TheSheet, marks: Marks) -> Response:
    options = marks.metric, marks.order, marks.count
    cut, window = bench.outlining.regions(sheet, marks.drawn(), *options)
    return _raster(bench, cut.astype("<u2"), box=as_box(window))


@router.post(f"{_SHEET}/cutout")
def cutout(bench: TheBench, sheet: TheSheet, marks: Marks) -> Response:
    mask, window = bench.outlining.cut_out(sheet, marks.drawn())
    return _raster(bench, mask.astype("<u2"), box=as_box(window))


@router.get("/job/plan")
def plan(bench: TheBench) -> dict[str, Any]:
    run = bench.review.run if bench.review else None
    return {
        "judged": len(run.judged()) if run and run.judged_for_model(bench.preview.start) else 0,
        "frames": len(bench.album.frames),
        "labelled": len(set(labelled(bench))),
        "watch": list(bench.teaching.watched(run).items()),
        "weights": weights_path().is_file(),
    }


@router.get("/job")
def job(bench: TheBench) -> dict[str, Any] | None:
    return asdict(bench.job.status) if bench.job else None


@router.post("/job")
def start_job(bench: TheBench, order: Order) -> dict[str, Any]:
    return asdict(bench.start_job(survey=order.survey, fast=order.fast, watch=order.watch).status)


@router.post("/job/cancel")
def cancel_job(bench: TheBench) -> None:
    if bench.job:
        bench.job.cancel()


def _history(bench: Bench, index: int) -> dict[str, bool]:
    history = bench.painting.histories[index]
    return {
        "canUndo": bool(history.done),
        "canRedo": bool(history.undone),
        "labelled": bench.painting.is_painted(index),
    }


def _jpeg(content: bytes) -> Response:
    # Each launch has addresses of its own, so what the browser keeps is never stale for long.
    return Response(
        content, headers={"Cache-Control": "private, max-age=600"}, media_type="image/jpeg"
    )


def _raster(bench: Bench, *planes: NDArray[Any], **about: object) -> Response:
    """Raw planes: on loopback that is quicker than any encoding, and no browser alters them."""
    height, width = planes[0].shape
    told = {"width": width, "height": height, "classes": len(bench.painting.classes), **about}
    return Response(
        b"".join(plane.tobytes() for plane in planes),
        headers={"Dossel-Raster": json.dumps(told)},
        media_type="application/octet-stream",
    )
