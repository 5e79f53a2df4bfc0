"""A trained model."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from dossel.files import digest
from dossel.imagery.image import Reading
from dossel.model.head import Head
from dossel.model.sweep import Sweep

if TYPE_CHECKING:
    from dossel.published.pixels.pixelwise import Pixelwise


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    classes: tuple[str, ...]
    """Class 1 of a map is the first of these."""
    reading: Reading
    sweep: Sweep | Pixelwise
    head: Head | None = None
    """None for a model trained with --fast or by the paper's method."""

    @cached_property
    def fingerprint(self) -> str:
        """The SHA-256 of the model's file."""
        from dossel.model.file import model_bytes

        return digest(model_bytes(self))

    def __repr__(self) -> str:
        return f"Model(classes={self.classes}, second_look={self.head is not None})"
