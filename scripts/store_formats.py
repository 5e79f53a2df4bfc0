"""Store a model, a run and a label file of this release for the tests of all later ones.

Run `python scripts/store_formats.py` when a release changes a format, once its networks are final:
the model names them. It needs the second look's weights. Never remake a released folder.
"""

import json
import shutil
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import shapely

import dossel
from dossel.classes import BUILT_IN
from dossel.imagery.loader import read_image
from dossel.labels.masks import index_png
from dossel.labels.painted import SUFFIX, LabelFile
from dossel.model.file import save_model
from dossel.model.model import Model
from dossel.synthetic import draw_flight

STORED = Path(__file__).parents[1] / "tests" / "stored" / dossel.__version__
VILLAGE = 11
"""The drawn frame that shows every class."""
VERDICT = dossel.Verdict(True, "Telhados à beira do rio", "building", "", "2024-07-19T09:00")
AREA = {
    "type": "Feature",
    "properties": {"name": "Várzea"},
    "geometry": shapely.box(-61.94, -5.83, -61.92, -5.81).__geo_interface__,
}


def _lightened(model: Model) -> Model:
    """With few of the remembered cells that make up most of its file."""
    fast, second = (
        replace(stack, cells=stack.cells[::50], labels=stack.labels[::50])
        for stack in (model.fast, model.second)
    )
    return replace(model, fast=fast, second=second)


def _confirm_the_village(run: dossel.Run) -> None:
    run.set_verdict([s for s in run.sightings() if s.kind == "building"][:1], VERDICT)
    if not run.judged():
        raise SystemExit("The survey found no building in the drawn village.")


def make(made: Path, scratch: Path) -> None:
    card, run, earlier = made / "card", made / "run", scratch / "earlier"
    card.mkdir(parents=True)
    village = draw_flight(scratch / "flight")[VILLAGE]
    photo = Path(shutil.copy(village.path, card))
    labels = LabelFile(photo.with_suffix(SUFFIX), scratch / "spare")
    labels.write(village.labels, BUILT_IN, read_image(photo), is_view=False)
    (card / "empty.jpg").touch()

    # A first survey gives the model a verdict to keep, and the stored run a past.
    model = _lightened(dossel.train(photo))
    dossel.survey(photo, earlier, model=model)
    with dossel.Run.open(earlier) as opened:
        _confirm_the_village(opened)
        save_model(replace(model, judged=opened.judged_for_model(model)), made / "model.dossel")
    for mode in ("fast", "default"):
        mapped = dossel.segment(photo, model=made / "model.dossel", fast=mode == "fast")
        (made / f"map-{mode}.png").write_bytes(index_png(mapped, BUILT_IN))

    (area := scratch / "area.geojson").write_text(json.dumps(AREA))
    dossel.survey(card, run, model=made / "model.dossel", since=earlier, area=area)
    with dossel.Run.open(run) as opened:
        _confirm_the_village(opened)
    dossel.survey([], run)
    dossel.export(run, made / "sightings.csv")


def main() -> None:
    if STORED.exists():
        raise SystemExit(f"{STORED} exists. Delete it only if that version is not yet released.")
    with TemporaryDirectory() as scratch:
        make(made := Path(scratch, "made"), Path(scratch))
        shutil.copytree(made, STORED, ignore=shutil.ignore_patterns("*.html", "findings.*"))
    print(f"Wrote {STORED}")


if __name__ == "__main__":
    main()
