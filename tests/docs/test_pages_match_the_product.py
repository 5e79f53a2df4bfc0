import inspect
import json
import re
from dataclasses import fields
from importlib import import_module
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
from safetensors import safe_open

import dossel
from dossel.detection.results import Finding
from dossel.labels import painted
from dossel.model import file as model_file
from dossel.reports.export_entries import COLUMNS
from dossel.store import database
from tests.docs.pages import COMMANDS, DOCS, PAGES, ROOT, blocks, calls, options, tokens

every_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def text(name):
    return (DOCS / name).read_text(encoding="utf-8")


def section(name, heading):
    return text(name).split(f"\n## {heading}\n")[1].split("\n## ")[0]


def quoted(prose):
    return set(re.findall(r"`([^`\n]+)`", prose))


def flags(prose):
    return set(re.findall(r"(?<![\w-])--?[a-z][\w-]*", " ".join(quoted(prose))))


def anchors(page):
    """As GitHub makes them."""
    parsed = tokens(page)
    titles = (parsed[at + 1].content for at, one in enumerate(parsed) if one.type == "heading_open")
    return {re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-") for title in titles}


def links(page):
    """The file and anchor of each link or picture that stays in the repository."""
    inline = (child for token in tokens(page) for child in token.children or ())
    targets = (
        urlsplit(url) for one in inline if (url := one.attrGet("href") or one.attrGet("src"))
    )
    return [
        ((page.parent / unquote(to.path)).resolve() if to.path else page, unquote(to.fragment))
        for to in targets
        if not to.scheme
    ]


@every_page
def test_links_resolve(page):
    broken = [
        (path.name, anchor)
        for path, anchor in links(page)
        if not path.exists() or (anchor and anchor not in anchors(path))
    ]
    assert not broken


@every_page
def test_every_command_shown_can_be_parsed(page):
    scripts = (script for language, _, script in blocks(page) if language == "sh")
    for name, *words in (words for script in scripts for words in calls(script)):
        if not {name, *words} & {"--help", "--version"}:
            assert COMMANDS[name].make_context(name, words).args == []


@pytest.mark.parametrize("name", COMMANDS)
def test_the_reference_gives_each_command_its_options_and_no_others(name):
    aliases = {"--output", "-j"}
    assert flags(section("commands.md", name)) - aliases == options(COMMANDS[name]) - aliases


def test_options_are_python_keywords():
    for name, command in COMMANDS.items():
        words = {option.name for option in command.params} - {"as_json"}
        assert words <= set(inspect.signature(getattr(dossel, name.replace("-", "_"))).parameters)


def test_the_python_page_names_all_that_is_exported():
    assert set(dossel.__all__) <= quoted(text("python.md"))


def test_every_field_of_a_finding_is_described():
    derived = {name for name, member in vars(Finding).items() if isinstance(member, property)}
    stored = {field.name for field in fields(Finding)}
    assert stored | derived <= quoted(section("python.md", "Findings"))


def test_every_field_of_an_export_is_described():
    assert set(COLUMNS) <= quoted(text("outputs.md"))


def test_formats_are_described_at_their_versions():
    versions = re.findall(r"^\| \[.+\) \| (\d+) \|", text("formats.md"), re.MULTILINE)
    assert list(map(int, versions)) == [model_file.FORMAT, database.VERSION, painted.FORMAT]
    with safe_open(model_file.BUILT_IN_FILE, "numpy") as model:
        header, arrays = json.loads(model.metadata()["dossel"]), model.keys()
    parts = {name.partition("/")[0] + "/" for name in arrays}
    assert {*header, *header["reading"], *parts} <= quoted(section("formats.md", "Model"))
    schema = Path(database.__file__).with_name("schema.sql").read_text(encoding="utf-8")
    assert (tables := re.findall(r"CREATE TABLE (\w+)", schema))
    assert set(tables) <= quoted(section("formats.md", "Run"))


def test_the_changelog_has_this_release():
    assert f"## {dossel.__version__}\n" in (ROOT / "CHANGELOG.md").read_text(encoding="utf-8")


def test_the_architecture_names_real_files_and_every_package():
    source = ROOT / "src" / "dossel"
    named = {path for path in quoted(text("architecture.md")) if path.endswith((".py", "/"))}
    assert all((source / path).exists() or (ROOT / path).exists() for path in named)
    assert {f"{path.parent.name}/" for path in source.glob("*/__init__.py")} <= named


UNITS = {"MB": 10**6, "MiB": 2**20, "GiB": 2**30, "megapixel": 10**6, "gigapixel": 10**9}
LIMITS = {
    "An image or PNG mask that is read whole": "imagery.formats.MAX_PIXELS",
    "A JPEG, WebP, BMP or small PNG photo's file": "imagery.photos.MAX_PHOTO_BYTES",
    "A mosaic's side": "imagery.raster.MAX_SIDE",
    "A mosaic": "imagery.raster.MAX_MOSAIC_PIXELS",
    "Bands": "imagery.formats.MAX_BANDS",
    "One block of a TIFF, decoded": "imagery.raster.MAX_BLOCK_BYTES",
    "VRT files within one another": "imagery.raster.MAX_VRT_DEPTH",
    "Frames from one video": "imagery.video.MAX_SAMPLES",
    "A log or verdict file": "tables.MAX_TEXT_BYTES",
    "A GPX track": "geo.logs.MAX_GPX_BYTES",
    "The line number of a CSV's header": "tables.MAX_TITLE_LINES",
    "A CSV's header": "tables.MAX_HEADER_CHARACTERS",
    "A model file": "model.file.MAX_BYTES",
    "Classes": "classes.MAX_CLASSES",
    "A class's name": "classes.MAX_NAME_LENGTH",
    "A JSON or GeoJSON label file": "labels.documents.MAX_JSON_BYTES",
    "Shapes in a label file or layer": "labels.drawing.MAX_SHAPES",
    "Points in one LabelMe or COCO shape": "labels.drawing.MAX_POINTS",
    "The boxes of one image's shapes, added up": "labels.drawing.MAX_OVERDRAW",
    "A label's coordinate": "labels.drawing.MAX_COORDINATE",
    "An image for `regions` or `cutout`": "merging.hierarchy.MAX_PIXELS",
    "An image for `--exact`": "merging.hierarchy.MAX_EXACT_REGIONS",
    "`-k`": "workflows.regions.MAX_REGIONS",
    "`--pixels`": "published.pixels.training.MAX_PIXELS",
    "`--pixels` for `knn`": "published.classifiers.knn.MAX_SAMPLES",
    "`--pixels` for `svm`": "published.classifiers.standardised.MAX_SVM_PIXELS",
    "Classes for `svm`": "published.classifiers.standardised.MAX_SVM_CLASSES",
    "`trees`": "published.classifiers.forest.MAX_TREES",
    "`depth`": "published.classifiers.forest.MAX_DEPTH",
    "`k` for `knn`": "published.classifiers.knn.MAX_K",
    "`clusters`": "published.classifiers.standardised.MAX_CLUSTERS",
    "`--blur-size`": "published.pixels.features.MAX_BLUR_SIZE",
    "A request": "workbench.guard.MAX_REQUEST_BYTES",
    "Points in a stroke": "workbench.requests.MAX_POINTS",
    "Strokes for the region tool": "workbench.requests.MAX_REGION_STROKES",
    "Regions in the region tool": "workbench.requests.MAX_REGIONS",
    "The spread of its strokes on a mosaic": "workbench.outlining.MAX_SPREAD",
    "A note": "workbench.review_routes.MAX_NOTE_LENGTH",
    "Undo steps for a frame": "workbench.painting.UNDO_LEVELS",
    "A subtitle file": "tables.MAX_TEXT_BYTES",
    "An XMP packet": "geo.xmp.MAX_XMP_BYTES",
    "A tilted photo's reach": "geo.camera.MAX_RANGE",
    "A frame that gets a survey's second look whole": "detection.detect._LARGEST_LOOK",
    "Verdicts that rank": "sightings.ranking._MOST_LESSONS",
    "Verdicts that a model keeps": "sightings.ranking._MOST_KEPT",
    "Frames that a report lists as obscured, or as failed": "reports.survey_page.MAX_LISTED",
    "Areas that a report lists as not flown": "reports.overview._MOST_UNFLOWN",
    "Frames or tiles that the workbench's map pictures at any zoom": "reports.drape._FEW",
    "Sightings outlined at once on that map": "workbench.map_routes._MOST_OUTLINES",
    "Points of a GPX file's track": "reports.export_track.TRACK_POINTS",
    "Waypoints in a GPX file": "reports.export.GPX_POINTS",
    "A map for `evaluate`": "workflows.evaluate.MAX_SCORED_PIXELS",
}


def test_every_stated_limit_is_the_one_in_the_code():
    rows = re.findall(r"^\| (.+?) \| ([\d,]+) (\w*)", text("limits.md"), re.MULTILINE)
    stated = {
        what: int(number.replace(",", "")) * UNITS.get(unit.removesuffix("s"), 1)
        for what, number, unit in rows
    }
    places = {what: constant.rsplit(".", 1) for what, constant in LIMITS.items()}
    assert stated == {
        what: getattr(import_module(f"dossel.{module}"), name)
        for what, (module, name) in places.items()
    }
