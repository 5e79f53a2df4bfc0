"""The keywords that `train` and `compare` share."""

from collections.abc import Sequence

from dossel.published.pixels.options import PaperOptions


class TrainingOptions(PaperOptions, total=False):
    classes: str | Sequence[str] | None
    fast: bool
    class_field: str | None
    background: str | None
    resolution: float | None
    overwrite: bool
