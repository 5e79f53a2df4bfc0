"""What is left of adaptation until surveys no longer call it."""

from typing import Any

from dossel.imagery.image import Image
from dossel.model.model import Model

Lesson = int


def pick_diverse(descriptors: Any, count: int) -> list[int]:
    return list(range(min(len(descriptors), count)))


def lesson(model: Model, image: Image) -> Lesson:
    return 0


def adapt(model: Model, lessons: Any) -> Model:
    return model
