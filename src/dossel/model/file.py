"""A model on disk: a safetensors file, which is a JSON header and plain arrays."""

import json
import math
from collections.abc import Mapping
from dataclasses import asdict
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from dossel.classes import check_classes
from dossel.errors import InputError, LimitError
from dossel.files import StrPath, write_file
from dossel.imagery.formats import MAX_BANDS
from dossel.imagery.image import Reading
from dossel.model.boosting import Boosted
from dossel.model.head import Head
from dossel.model.model import Model
from dossel.model.pyramid import feature_names
from dossel.model.sweep import Sample, Sweep

FORMAT = 1
MAX_BYTES = 2 << 30
BUILT_IN_FILE = Path(__file__).with_name("built-in.dossel")

_Arrays = Mapping[str, NDArray[Any]]


def save_model(model: Model, path: StrPath) -> None:
    write_file(Path(path), model_bytes(model))


def model_bytes(model: Model) -> bytes:
    """The model's file. Equal models give equal bytes."""
    settings = {"format": FORMAT, "classes": model.classes, "reading": asdict(model.reading)}
    parts: dict[str, _Arrays]
    if isinstance(model.sweep, Sweep):
        parts = {"trees": vars(model.sweep.trees), "memory": vars(model.sweep.memory)}
    else:
        settings["pixelwise"], stored = model.sweep.state()
        parts = {"pixelwise": stored}
    if model.head is not None:
        parts["head"] = vars(model.head) | {"prototypes": model.head.prototypes.astype(np.float16)}
    arrays = {
        f"{part}/{name}": np.require(array, requirements="C")
        for part, named in parts.items()
        for name, array in named.items()
    }
    return save(arrays, {"dossel": json.dumps(settings, sort_keys=True)})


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
            if settings["format"] != FORMAT:
                raise InputError(
                    f"it is in format {int(settings['format'])}, from a newer release, and this "
                    f"one reads format {FORMAT}. Upgrade Dossel to open it"
                )
            return _restore(settings, file.get_tensors())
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


def _restore(settings: dict[str, Any], arrays: _Arrays) -> Model:
    def part(prefix: str) -> _Arrays:
        return {key.removeprefix(prefix): arrays[key] for key in arrays if key.startswith(prefix)}

    if not isinstance(settings["classes"], list) or not settings["classes"]:
        raise InputError("it names no classes")
    classes, reading = check_classes(settings["classes"]), _reading(**settings["reading"])
    if "pixelwise" in settings:
        from dossel.published.pixels.pixelwise import Pixelwise

        stored = settings["pixelwise"], part("pixelwise/")
        return Model(classes, reading, Pixelwise.restore(*stored, len(classes), reading.bands))
    features = len(feature_names(reading.bands))
    with np.errstate(invalid="raise", over="raise"):
        trees = Boosted.restore(part("trees/"), features, len(classes))
        head = Head.restore(part("head/"), len(classes)) if part("head/") else None
    table, labels = arrays["memory/table"], arrays["memory/labels"]
    if not (
        table.dtype == labels.dtype == np.uint8
        and labels.ndim == 1
        and table.shape == (features, len(labels))
        and (labels < len(classes)).all()
    ):
        raise InputError("its stored cells do not fit its features and classes")
    return Model(classes, reading, Sweep(trees, Sample(table, labels)), head)


def _reading(bands: int, value_range: Any, resolution: Any, rescale: bool) -> Reading:
    if type(bands) is not int or not 1 <= bands <= MAX_BANDS:
        raise InputError(f"a model reads 1 to {MAX_BANDS} bands, not {bands!r:.20}")
    if value_range is not None:
        low, high = value_range = tuple(value_range)
        if not -math.inf < float(low) <= low < high <= float(high) < math.inf:
            raise InputError("its range of values is empty")
    if resolution is not None and not 1e-6 < resolution < 1e6:
        raise InputError("its ground resolution is impossible")
    return Reading(bands, value_range, resolution, bool(rescale))
