"""Read the options of the paper's method, and check them before any image is read."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypedDict

from dossel.errors import InputError
from dossel.files import StrPath
from dossel.keywords import refuse_options
from dossel.labels.example import Example
from dossel.progress import Progress
from dossel.published.classifiers.catalogue import CLASSIFIERS
from dossel.published.pixels.feature_sets import FeatureSet
from dossel.published.pixels.features import Blur
from dossel.published.pixels.pixelwise import Pixelwise
from dossel.published.pixels.results import TITLES
from dossel.published.pixels.training import ClassifierSpec, fit_pixelwise, sample_pixels
from dossel.published.pixels.training_table import write_importances, write_table


class PaperOptions(TypedDict, total=False):
    param: Mapping[str, float] | None
    tune: bool
    keep: int | None
    pixels: int | None
    blur: str | None
    blur_size: int | None
    blur_sigma: float | None


@dataclass(frozen=True)
class PaperTraining:
    """Which of the paper's classifiers to train, and on what."""

    features: FeatureSet
    specs: Sequence[ClassifierSpec]
    pixels: int | None
    table: StrPath | None = None
    importances: StrPath | None = None

    def fit(
        self,
        examples: Sequence[Example],
        classes: Sequence[str],
        progress: Progress,
        jobs: int | None = None,
    ) -> tuple[list[Pixelwise], int]:
        """The classifiers, and how many pixels they all learnt from."""
        if not self.specs:
            return [], 0
        sample = sample_pixels(examples, self.features, self.pixels, progress)
        fitted = [fit_pixelwise(sample, spec, jobs, progress) for spec in self.specs]
        if self.table is not None:
            write_table(Path(self.table), sample, classes)
        if self.importances is not None:
            write_importances(Path(self.importances), sample)
        return fitted, len(sample.labels)


def plan_training(
    method: str,
    classifier: str | None,
    table: StrPath | None,
    importances: StrPath | None,
    options: PaperOptions,
) -> PaperTraining | None:
    """What `train` is asked for. None is Dossel's own method, which takes none of the options."""
    if method not in ("default", "paper"):
        raise InputError(f"--method is default or paper, not {method!r}.")
    given = {key: options.get(key) for key in PaperOptions.__annotations__}
    given |= {"param": given["param"] or None, "tune": given["tune"] or None}
    if method != "paper":
        refuse_options("needs --method paper", **{k: given[k] for k in given if "blur" in k})
        if not classifier:
            cause = "needs --method paper or a --classifier"
            refuse_options(cause, **given, table=table, importances=importances)
            return None
    if table is not None and Path(table).suffix.lower() not in (".arff", ".csv"):
        raise InputError(f"--table writes .arff or .csv, and {table} is neither.")
    features = _paper_features(options) if method == "paper" else FeatureSet("pyramid")
    spec = _spec(classifier or "forest", dict(options.get("param") or {}), options)
    return PaperTraining(features, [spec], options.get("pixels"), table, importances)


def plan_comparison(
    methods: str | Sequence[str] | None, fast: bool, options: PaperOptions
) -> tuple[PaperTraining, list[str]]:
    """The classifiers that `compare` is asked for, and which of Dossel's own methods."""
    words = methods.split(",") if isinstance(methods, str) else methods
    asked = set(TITLES if words is None else (word.strip().lower() for word in words)) - {""}
    if unknown := sorted(asked - set(TITLES)):
        raise InputError(f"--methods takes any of {','.join(TITLES)}, not {unknown[0]!r}.")
    chosen = [name for name in TITLES if name in asked and not (fast and name == "default")]
    if not chosen:
        raise InputError("No method is left to compare.")
    # Each parameter goes to the classifiers that have one of its name.
    params = dict(options.get("param") or {})
    specs = [
        _spec(name, {key: params[key] for key in params if key in kind.PARAMETERS}, options)
        for name, kind in CLASSIFIERS.items()
        if name in chosen
    ]
    if unused := sorted(set(params).difference(*(spec.params for spec in specs))):
        raise InputError(f"None of the classifiers compared has a parameter {unused[0]!r}.")
    own = [name for name in chosen if name not in CLASSIFIERS]
    return PaperTraining(_paper_features(options), specs, options.get("pixels")), own


def _spec(name: str, params: Mapping[str, float], options: PaperOptions) -> ClassifierSpec:
    return ClassifierSpec(name, params, options.get("tune", False), options.get("keep"))


def _paper_features(options: PaperOptions) -> FeatureSet:
    given: dict[str, Any] = {
        "kind": options.get("blur"),
        "size": options.get("blur_size"),
        "sigma": options.get("blur_sigma"),
    }
    return FeatureSet("paper", Blur(**{k: v for k, v in given.items() if v is not None}))
