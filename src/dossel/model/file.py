"""A model on disk: a safetensors file, which is a JSON header and plain arrays."""

import itertools
import json
import math
import re
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open

from dossel.classes import check_classes
from dossel.errors import InputError, LimitError
from dossel.files import StrPath, write_file
from dossel.imagery.formats import MAX_BANDS
from dossel.imagery.image import Reading
from dossel.model.head import Head
from dossel.model.layer import AS_BEFORE, Layer
from dossel.model.model import FORMAT, Judged, Model, Stack, model_bytes
from dossel.model.pyramid import feature_names
from dossel.model.trees import Trees
from dossel.networks import sweep, weights

__all__ = ["FORMAT", "load_model", "model_bytes", "save_model"]

MAX_BYTES = 2 << 30
BUILT_IN_FILE = Path(__file__).with_name("built-in.dossel")

_Arrays = Mapping[str, NDArray[Any]]


def save_model(model: Model, path: StrPath) -> None:
    write_file(Path(path), model_bytes(model))


def load_model(source: StrPath | Model | None = None) -> Model:
    """Open a model file, or the built-in model. Everything in the file is checked."""
    if isinstance(source, Model):
        return source
    return _built_in() if source is None else _read(Path(source))


@cache
def _built_in() -> Model:
    return _read(BUILT_IN_FILE)


def _read(path: Path) -> Model:
    if not path.is_file():
        raise InputError(f"There is no model file at {path}. `dossel train` writes one.")
    if path.stat().st_size > MAX_BYTES:
        raise LimitError(f"{path} is larger than the {MAX_BYTES >> 30} GiB that a model may be.")
    try:
        with safe_open(path, "numpy") as file:
            settings = json.loads((file.metadata() or {})["dossel"])
            if settings["format"] > FORMAT:
                raise InputError(
                    f"it is in format {int(settings['format'])}, from a newer release, and this "
                    f"one reads formats up to {FORMAT}. Upgrade Dossel to open it"
                )
            with np.errstate(invalid="raise", over="raise"):
                return _restore(_migrated(settings), file.get_tensors())
    except InputError as error:
        raise InputError(f"Cannot use the model {path}: {str(error).rstrip('.')}.") from error
    except OSError as error:
        raise InputError(f"Cannot read the model {path}: {error.strerror or error}.") from error
    except (
        SafetensorError,
        ArithmeticError,
        AttributeError,
        LookupError,
        RecursionError,
        TypeError,
        ValueError,
    ) as error:
        raise InputError(f"{path} is not a Dossel model, or is damaged.") from error


def _migrated(settings: dict[str, Any]) -> dict[str, Any]:
    """Format 1's maps need no sweep network, and its findings come from today's."""
    if settings["format"] != 1:
        return settings
    reading = settings["reading"] | {"by_size": settings["reading"]["resolution"] is None}
    return settings | {"reading": reading, "networks": {"sweep": sweep.current()}}


def _restore(settings: dict[str, Any], arrays: _Arrays) -> Model:
    if not isinstance(settings["classes"], list) or not settings["classes"]:
        raise InputError("it names no classes")
    classes, reading = check_classes(settings["classes"]), _reading(**settings["reading"])
    network, count = settings["networks"]["sweep"], len(classes)
    looked_with = settings["networks"].get("second_look", weights.SHA256)
    if not (re.fullmatch("[0-9a-f]{64}", network) and sweep.has(network)) or (
        looked_with != weights.SHA256
    ):
        raise InputError("it needs a network that this release lacks. Upgrade Dossel to open it")
    base: Any = None
    head = None
    if "pixelwise" in settings:
        from dossel.published.pixels.pixelwise import Pixelwise

        stored = settings["pixelwise"], _part(arrays, "pixelwise")
        base = Pixelwise.restore(*stored, count, reading.bands)
    elif trees := _part(arrays, "trees"):
        base = Trees.restore(trees, len(feature_names(reading.bands)), count)
        if stored_head := _part(arrays, "head"):
            head = Head.restore(stored_head, len(base.baseline))
    fast, second = (_stack(_part(arrays, name), count, not base) for name in ("fast", "second"))
    if not (base or fast):
        raise InputError("it holds no classifier")
    if head:
        second = second or Stack()
    judged = (
        _judged(_part(arrays, "judged"), **settings["judged"]) if "judged" in settings else None
    )
    return Model(classes, reading, base, head, fast or Stack(), second, network, judged)


def _part(arrays: _Arrays, name: object) -> _Arrays:
    prefix = f"{name}/"
    return {key.removeprefix(prefix): arrays[key] for key in arrays if key.startswith(prefix)}


def _stack(arrays: _Arrays, classes: int, stands_alone: bool) -> Stack | None:
    if not arrays:
        return None
    stored = itertools.takewhile(bool, (_part(arrays, at) for at in itertools.count()))
    layers = tuple(Layer.restore(each, classes) for each in stored)
    cells, labels, first = arrays["cells"].astype(np.float16), arrays["labels"], layers[0].answers
    if not (
        labels.dtype == np.uint8
        and labels.ndim == 1
        and all(cells.shape == (len(labels), len(layer.inner) - 1) for layer in layers)
        and np.isfinite(cells).all()
        and (labels <= classes).all()
        and not (stands_alone and (first[0] == AS_BEFORE or first[-1] != len(first)))
    ):
        raise InputError("its stored cells do not fit its layers and classes")
    return Stack(layers, cells, labels)


def _judged(arrays: _Arrays, kinds: list[str], guesses: list[str]) -> Judged:
    descriptors, scores = arrays["descriptors"].astype(np.float16), arrays["scores"].astype("f4")
    confirmed = arrays["confirmed"].astype(bool)
    if not (
        descriptors.ndim == 2
        and confirmed.shape == scores.shape == (len(descriptors),)
        and len(kinds) == len(guesses) == len(descriptors)
        and np.isfinite(descriptors).all()
        and ((scores >= 0) & (scores <= 1)).all()
        and all(isinstance(kind, str) for kind in kinds + guesses)
    ):
        raise InputError("its verdicts do not fit their findings")
    return Judged(descriptors, confirmed, tuple(kinds), tuple(guesses), scores)


def _reading(bands: int, value_range: Any, resolution: Any, rescale: Any, by_size: Any) -> Reading:
    if type(bands) is not int or not 1 <= bands <= MAX_BANDS:
        raise InputError(f"a model reads 1 to {MAX_BANDS} bands, not {bands!r:.20}")
    if value_range is not None:
        low, high = value_range = tuple(value_range)
        if not -math.inf < float(low) <= low < high <= float(high) < math.inf:
            raise InputError("its range of values is empty")
    if resolution is not None and not 1e-6 < resolution < 1e6:
        raise InputError("its ground resolution is impossible")
    return Reading(bands, value_range, resolution, bool(rescale), bool(by_size))
