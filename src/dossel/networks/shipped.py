"""The networks in the package. Each file is named for its SHA-256, and stays in later releases."""

import json
import os
import threading
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from numpy.typing import NDArray

from dossel.arrays import Floats

FOLDER = Path(__file__).with_name("trained")
MANIFEST = FOLDER / "current.json"
_opening = threading.Lock()


class Manifest(NamedTuple):
    sweep: str
    head: str
    """What reads kinds from the second look's tokens."""
    calibration: dict[str, dict[str, list[float]]]
    """For "sweep" and for "look", each kind's logistic weights."""
    hues: tuple[int, ...] = ()
    """Those that the training pictures are made of."""


@cache
def manifest() -> Manifest:
    return Manifest(**json.loads(MANIFEST.read_text("utf-8")))


def path_of(network: str) -> Path:
    return FOLDER / f"{network[:16]}.onnx"


def has(network: str) -> bool:
    return path_of(network) in FOLDER.iterdir()


def run(network: str, values: NDArray[Any]) -> list[Floats]:
    """On one core, without the GIL."""
    with _opening:
        session = _open(network)
    outputs: list[Floats] = session.run(None, {"input": values})
    return outputs


@cache
def _open(network: str) -> Any:
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    options.enable_mem_pattern = False  # it is planned again for every size of image
    return onnxruntime.InferenceSession(path_of(network), options, ["CPUExecutionProvider"])
