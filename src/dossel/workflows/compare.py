"""The paper's experiment: train every method on the same labels, and map the same frames."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from pathlib import Path

from dossel.classes import class_colours
from dossel.errors import InputError, OutputError, WeightsError
from dossel.files import StrPath, refuse_existing, write_file
from dossel.imagery.folders import input_paths
from dossel.jobs.pool import Failure, open_pool
from dossel.networks.weights import ensure_weights
from dossel.progress import Progress, silent
from dossel.published.classifiers.catalogue import CLASSIFIERS
from dossel.published.pixels.cases import Case, find_cases
from dossel.published.pixels.feature_sets import FeatureSet
from dossel.published.pixels.features import Blur
from dossel.published.pixels.page import Setup, compare_page
from dossel.published.pixels.pictures import Pictures
from dossel.published.pixels.results import TITLES, Comparison
from dossel.published.pixels.training import Recipe, fit_pixelwise, sample_pixels
from dossel.published.pixels.trials import Entrants
from dossel.teaching.pairing import read_examples
from dossel.teaching.training import fit_model

_notices = logging.getLogger("dossel")


def compare(
    images: StrPath | Iterable[StrPath],
    output: StrPath,
    *,
    test: StrPath | Iterable[StrPath],
    labels: StrPath | None = None,
    test_labels: StrPath | None = None,
    classes: str | Sequence[str] | None = None,
    methods: str | Sequence[str] | None = None,
    fast: bool = False,
    sample: int = 500,
    seed: int = 0,
    palette: str = "default",
    class_field: str | None = None,
    background: str | None = None,
    resolution: float | None = None,
    param: Mapping[str, float] | None = None,
    tune: bool = False,
    keep: int | None = None,
    pixels: int | None = None,
    blur: str | None = None,
    blur_size: int | None = None,
    blur_sigma: float | None = None,
    jobs: int | None = None,
    overwrite: bool = False,
    progress: Progress = silent,
) -> Comparison:
    """Train on `images`, map `test`, and write report.html and results.csv into `output`.

    Every labelled test frame is scored. Of the others, a seeded `sample` is mapped for marking.
    """
    output, images = Path(output), input_paths(images)
    _check_output(output, overwrite)
    class_colours((), palette)
    chosen = _choose_methods(methods, fast)
    recipes = _recipes([name for name in chosen if name in CLASSIFIERS], param or {}, tune, keep)
    features = FeatureSet("paper", Blur.of(blur, blur_size, blur_sigma))
    read = partial(
        read_examples,
        classes=classes,
        bands=3,
        class_field=class_field,
        background=background,
        resolution=resolution,
    )
    examples = read(images, labels, rescale=False, progress=progress)
    cases, notices = find_cases(test, test_labels, labels, examples, read, sample, seed)
    looks = {name: name == "default" for name in chosen if name not in recipes}
    if "default" in looks:
        try:
            ensure_weights()
        except WeightsError:
            if methods is not None:
                raise
            del looks["default"]
            notices.append("Dossel's default is left out: run `dossel prepare` for its weights.")
    for notice in notices:
        _notices.warning(notice)

    table = sample_pixels(examples, features, pixels, progress) if recipes else None
    fitted = {n: fit_pixelwise(table, r, jobs, progress) for n, r in recipes.items() if table}
    model = None
    if looks:
        own, quick = read(images, labels, required=False), "default" not in looks
        model = fit_model(own, own.classes, own.reading, fast=quick, progress=progress)
    entrants = Entrants(features.blur, examples.reading, fitted, model, looks, resolution)

    pictures = Pictures(output, examples.classes, palette)
    comparison = _try_all(entrants, cases, pictures, jobs, progress)
    varied = max(comparison.trials, key=lambda trial: trial.variety)
    image, _ = next(case for case in cases if case.name == varied.name).read(examples.reading)
    params = {name: classifier.params for name, classifier in fitted.items()}
    setup = Setup(len(examples), len(table.labels) if table else 0, params, notices, palette)
    baselines = [("Frame", varied.picture), *pictures.baselines(image.pixels, features.blur)]
    page = compare_page(comparison, setup, varied.name, baselines)
    write_file(output / "results.csv", comparison.table())
    write_file(output / "report.html", page)
    pictures.remove_unused(page)
    return comparison


def _check_output(output: Path, overwrite: bool) -> None:
    if output.exists() and not output.is_dir():
        raise OutputError(f"{output} is a file; give the name of a folder.")
    for name in ("report.html", "results.csv"):
        refuse_existing(output / name, overwrite)


def _choose_methods(methods: str | Sequence[str] | None, fast: bool) -> list[str]:
    words = methods.split(",") if isinstance(methods, str) else methods
    asked = set(TITLES if words is None else (word.strip().lower() for word in words)) - {""}
    if unknown := sorted(asked - set(TITLES)):
        raise InputError(f"--methods takes any of {','.join(TITLES)}, not {unknown[0]!r}.")
    if chosen := [name for name in TITLES if name in asked and not (fast and name == "default")]:
        return chosen
    raise InputError("No method is left to compare.")


def _recipes(
    names: Sequence[str], params: Mapping[str, float], tune: bool, keep: int | None
) -> dict[str, Recipe]:
    """Each parameter goes to the classifiers that have one of its name."""
    own = {n: {k: v for k, v in params.items() if k in CLASSIFIERS[n].PARAMETERS} for n in names}
    if unused := sorted(set(params).difference(*own.values())):
        raise InputError(f"None of the classifiers compared has a parameter {unused[0]!r}.")
    return {name: Recipe(name, own[name], tune, keep) for name in names}


def _try_all(
    entrants: Entrants, cases: list[Case], pictures: Pictures, jobs: int | None, progress: Progress
) -> Comparison:
    trials, failed = {}, {}
    with open_pool(jobs, None, progress) as pool:
        entrants.warm_up()
        for case, result in pool.map(partial(entrants.trial, pictures=pictures), cases, "Mapping"):
            if isinstance(result, Failure):
                failed[case.name] = result.cause
                _notices.warning(f"{case.name} was not examined: {result.cause}")
            else:
                trials[case.name] = result
    if not trials:
        raise InputError("None of the test frames could be examined.")
    ordered = tuple(trials[case.name] for case in cases if case.name in trials)
    return Comparison(tuple(pictures.classes), ordered, dict(sorted(failed.items())))
