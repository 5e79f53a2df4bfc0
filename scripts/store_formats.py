"""Store a model, a run and a label file of this release for the tests of all later ones.

Run `python scripts/store_formats.py` when a release changes a format. Never remake an old folder.
"""

import shutil
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import dossel
from dossel.classes import BUILT_IN
from dossel.imagery.loader import read_image
from dossel.labels.painted import SUFFIX, LabelFile
from dossel.model.file import save_model
from dossel.model.model import Model
from dossel.sightings.records import Verdict
from dossel.synthetic import draw_flight

STORED = Path(__file__).parents[1] / "tests" / "stored" / dossel.__version__


def _lightened(model: Model) -> Model:
    """With few of the remembered cells that make up most of its file."""
    fast, second = (
        replace(stack, cells=stack.cells[::50], labels=stack.labels[::50])
        for stack in (model.fast, model.second)
    )
    return replace(model, fast=fast, second=second)


def main() -> None:
    with TemporaryDirectory() as scratch:
        made = Path(scratch, "made")
        card, model, run = made / "card", made / "model.dossel", made / "run"
        card.mkdir(parents=True)
        # Of the demo's flight: the village, which shows every class.
        village = draw_flight(Path(scratch, "flight"))[11]
        photo = Path(shutil.copy(village.path, card))
        labels = LabelFile(photo.with_suffix(SUFFIX), Path(scratch, "spare"))
        labels.write(village.labels, BUILT_IN, read_image(photo), is_view=False)
        (card / "empty.jpg").touch()
        save_model(_lightened(dossel.train(photo)), model)
        dossel.survey(card, run, model=model, look="all")
        with dossel.Run.open(run) as opened:
            verdict = Verdict(True, "Telhados à beira do rio", "building", "", "2024-07-19T09:00")
            opened.set_verdict(opened.sightings()[0], verdict)
        dossel.survey([], run)
        shutil.copytree(made, STORED, ignore=shutil.ignore_patterns("*.html", "findings.*"))
    print(f"Wrote {STORED}")


if __name__ == "__main__":
    main()
