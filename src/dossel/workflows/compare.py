"""The paper's experiment: train every method on the same labels, and map the same frames."""

import logging
from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import Unpack

from dossel.classes import class_colours
from dossel.errors import WeightsError
from dossel.files import StrPath
from dossel.imagery.folders import input_paths
from dossel.keywords import with_keywords
from dossel.networks.weights import ensure_weights
from dossel.progress import Progress, silent
from dossel.published.output import check_folder
from dossel.published.pixels.cases import find_cases
from dossel.published.pixels.options import plan_comparison
from dossel.published.pixels.page import Setup, write_report
from dossel.published.pixels.pictures import Pictures
from dossel.published.pixels.results import Comparison
from dossel.published.pixels.trials import Entrants
from dossel.teaching.pairing import read_examples
from dossel.teaching.training import fit_model
from dossel.workflows.training_options import TrainingOptions


@with_keywords(TrainingOptions)
def compare(
    images: StrPath | Iterable[StrPath],
    output: StrPath,
    *,
    test: StrPath | Iterable[StrPath],
    labels: StrPath | None = None,
    test_labels: StrPath | None = None,
    methods: str | Sequence[str] | None = None,
    sample: int = 500,
    seed: int = 0,
    palette: str = "default",
    jobs: int | None = None,
    progress: Progress = silent,
    **options: Unpack[TrainingOptions],
) -> Comparison:
    """Train on `images`, map `test`, and write report.html and results.csv into `output`.

    Every labelled test frame is scored. Of the others, a seeded `sample` is mapped for marking.
    """
    output, images = Path(output), input_paths(images)
    check_folder(output, ("report.html", "results.csv"), options["overwrite"])
    class_colours((), palette)
    paper, own = plan_comparison(methods, options["fast"], options)
    read = partial(
        read_examples,
        classes=options["classes"],
        bands=3,
        class_field=options["class_field"],
        background=options["background"],
        resolution=options["resolution"],
    )
    examples = read(images, labels, rescale=False, progress=progress)
    cases, notices = find_cases(test, test_labels, labels, examples, read, sample, seed)
    if "default" in own:
        try:
            ensure_weights()
        except WeightsError:
            if methods is not None:
                raise
            own.remove("default")
            notices.append("Dossel's default is left out: run `dossel prepare` for its weights.")
    for notice in notices:
        logging.getLogger("dossel").warning(notice)

    fitted, pixels = paper.fit(examples, examples.classes, progress, jobs)
    model = None
    if own:
        reduced, fast = read(images, labels, required=False), "default" not in own
        model = fit_model(reduced, reduced.classes, reduced.reading, fast=fast, progress=progress)
    blur = paper.features.blur
    entrants = Entrants(blur, examples.reading, fitted, model, own, options["resolution"])

    pictures = Pictures(output, examples.classes, palette)
    comparison = entrants.try_all(cases, pictures, jobs, progress)
    varied = next(case for case in cases if case.name == comparison.most_varied.name)
    baselines = pictures.baselines(varied.read(examples.reading)[0].pixels, blur)
    params = {classifier.name: classifier.params for classifier in fitted}
    write_report(comparison, Setup(len(examples), pixels, params, notices), baselines, pictures)
    return comparison
