"""What a run was made with."""

import json
from dataclasses import asdict, dataclass
from typing import Any, Literal, Self

from dossel.imagery.frames import DEFAULT_EVERY
from dossel.imagery.image import Reading


@dataclass(frozen=True)
class Recipe:
    """The options and the release behind a run's results."""

    model: str
    """The model's fingerprint: a SHA-256."""
    classes: tuple[str, ...]
    """In a class map, index 1 is the first of these."""
    reading: Reading
    look: int | Literal["all", "default"] | None
    """The budget of second looks. None if the run has the sweep alone."""
    detector: str = ""
    watch: tuple[str, ...] = ()
    resolution: float | None = None
    every: float = DEFAULT_EVERY
    height: float | None = None
    crs: str | None = None
    logged: bool = False
    """Whether a flight log gave positions."""

    @property
    def findings(self) -> tuple[object, ...]:
        """What decides them. Results that differ in this never share a run."""
        return self.model, self.reading, self.detector, self.look, self.watch, self.resolution


@dataclass(frozen=True)
class Settings:
    recipe: Recipe
    title: str
    """The names of the inputs."""
    model_name: str
    top: int
    synthetic: bool = False
    no_weights: bool = False
    finished: bool = False

    @classmethod
    def parse(cls, text: str) -> Self:
        settings = json.loads(text, object_hook=_with_tuples)
        recipe = settings.pop("recipe")
        return cls(Recipe(reading=Reading(**recipe.pop("reading")), **recipe), **settings)

    @property
    def text(self) -> str:
        return json.dumps(asdict(self))


def _with_tuples(fields: dict[str, Any]) -> dict[str, Any]:
    return {name: tuple(v) if isinstance(v, list) else v for name, v in fields.items()}
