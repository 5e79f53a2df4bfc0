"""Turn a survey's options into its settings, given those that its run already has."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Literal

from dossel.detection.detect import detector, watched_classes
from dossel.errors import InputError, OutputError, WeightsError
from dossel.files import StrPath
from dossel.geo.camera import Camera
from dossel.imagery.frames import DEFAULT_EVERY
from dossel.imagery.scale import check_resolution
from dossel.model.model import Model
from dossel.networks.weights import ensure_weights
from dossel.store.settings import Recipe, Settings
from dossel.surveying.inputs import title_of

DEFAULT_TOP = 36

_BUILT_IN = "built-in"
_notices = logging.getLogger("dossel")
_OPTION_BEHIND = {"classes": "model", "reading": "model", "logged": "log"}
_IN_WORDS = {"look": "the second look", "detector": "Dossel's release", "model": "the model"}


@dataclass(frozen=True)
class Options:
    """As the caller gave them."""

    model: StrPath | Model | None
    top: int | None
    fast: bool
    look: int | str | None
    watch: str | Sequence[str]
    resolution: float | None
    height: float | None
    log: StrPath | Mapping[str, Camera] | None
    every: float | None
    crs: str | None

    def __post_init__(self) -> None:
        check_resolution(self.resolution)
        if self.top is not None and self.top < 1:
            raise InputError(f"--top must be at least 1, not {self.top}.")
        if self.fast and self.look is not None:
            raise InputError("--fast leaves out the second look, so it cannot go with --look.")

    def recipe(self, model: Model, stored: Settings | None) -> Recipe:
        remembered = stored.recipe.look if stored else None
        look = remembered if self.look is None else _parse_look(self.look)
        if self.look is not None and not model.looks:
            _notices.warning("This model has no second look, so --look does nothing.")
        return Recipe(
            model=model.fingerprint,
            classes=model.classes,
            reading=model.reading,
            look=None if self.fast or not model.looks else "default" if look is None else look,
            detector=detector(),
            watch=watched_classes(
                model, [self.watch] if isinstance(self.watch, str) else self.watch
            ),
            resolution=self.resolution,
            every=DEFAULT_EVERY if self.every is None else self.every,
            height=self.height,
            crs=self.crs,
            logged=self.log is not None,
        )

    def left_out(self, stored: Settings, recipe: Recipe) -> list[str]:
        """The options that the run was made with, and that were not given this time."""
        given = vars(self) | {"look": self.fast or self.look is not None, "detector": True}
        if stored.model_name == _BUILT_IN:  # a new release's is no slip of the user's
            given["model"] = True
        changed = _differences(stored.recipe, recipe)
        # The classes to watch follow from the model, unless they are named.
        given["watch"] = self.watch or "model" in changed
        return [option for option in changed if not given[option]]

    def settings(
        self, recipe: Recipe, title: str, synthetic: bool, stored: Settings | None
    ) -> Settings:
        """For examining frames: with the sweep alone, if `recipe` needs weights that are away."""
        if stored and synthetic != stored.synthetic and (synthetic or title != stored.title):
            raise OutputError("Drawn and real frames cannot share a run. Choose another -o.")
        # Second looks already taken are not dropped just because the weights are away today.
        is_new = stored is None or recipe.findings != stored.recipe.findings
        no_weights = is_new and recipe.look is not None and not _has_weights()
        return Settings(
            recipe=replace(recipe, look=None) if no_weights else recipe,
            title=title,
            model_name=_name(self.model),
            top=self.top or (stored.top if stored else DEFAULT_TOP),
            synthetic=stored.synthetic if stored else synthetic,
            no_weights=no_weights,
        )


def only_rank(inputs: list[Path], left_out: list[str]) -> bool:
    """Verdicts need no card, and must not cost a run its results for an option left out."""
    if left_out:
        _notices.info("Ranking again under the run's own options. To add frames, repeat them.")
    return bool(left_out) or not any(path.exists() for path in inputs)


def refuse_slip(folder: Path, left_out: list[str]) -> None:
    """Only --fast may be left out unasked, as that is how a run gains its second looks."""
    if options := " and ".join(f"--{option}" for option in left_out if option != "look"):
        raise OutputError(
            f"{folder} was surveyed with {options}. Give the same options to go on with it,"
            " or pass --overwrite to survey it again without them."
        )


def starts_over(old: Recipe, new: Recipe) -> bool:
    """Whether the results of `old` are dropped, which the user is then told."""
    if old.findings == new.findings:
        return False
    named = ", ".join(_IN_WORDS.get(name, f"--{name}") for name in _differences(old, new))
    _notices.info("Changed: %s. Every frame is examined again, and verdicts are kept.", named)
    return True


def _differences(old: Recipe, new: Recipe) -> list[str]:
    """The options behind the fields that differ."""
    names = (f.name for f in fields(old) if getattr(old, f.name) != getattr(new, f.name))
    return list(dict.fromkeys(_OPTION_BEHIND.get(name, name) for name in names))


def _parse_look(look: int | str) -> int | Literal["all"]:
    text = str(look).strip().lower()
    if text == "all":
        return "all"
    if not (text.isascii() and text.isdigit() and len(text) < 13):
        raise InputError(f"--look takes a number of frames or 'all', not {look!r}.")
    return int(text)


def _has_weights() -> bool:
    try:
        ensure_weights()
    except WeightsError:
        _notices.info("No weights for the second look: going on with the sweep alone.")
        return False
    return True


def _name(model: StrPath | Model | None) -> str:
    if model is None:
        return _BUILT_IN
    return "unsaved model" if isinstance(model, Model) else title_of([Path(model)])
