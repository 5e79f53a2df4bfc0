"""Fetch, keep and run the second look's pretrained weights."""

import logging
import os
import shutil
import threading
from contextlib import nullcontext
from functools import cache
from pathlib import Path

import numpy as np

from dossel.arrays import Floats
from dossel.errors import InputError, WeightsError
from dossel.files import cache_folder, digest, replacing, write_file
from dossel.imagery.image import Image
from dossel.networks.vision import PATCH, Look, Network

REPOSITORY = "facebook/dinov2-small"
REVISION = "ed25f3a31f01632728cabb09d1542f84ab7b0056"
_FILE = "model.safetensors"
SHA256 = "ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1"
_SIZE = 88_249_960
_GRAPH_VERSION = 2
_GPU_PROVIDERS = ("CUDAExecutionProvider", "DmlExecutionProvider")

_SPAN = 16
"""Pixels of the image for each token."""
_WINDOW, _OVERLAP = 42, 6
"""In tokens. Attention costs the square of its tokens, so a large image is seen in windows."""
_LEAST = 16
"""Tokens along the longer side, below which an image is enlarged."""

_loading = threading.Lock()


def weights_path() -> Path:
    return cache_folder() / f"dinov2-small-{REVISION[:8]}.safetensors"


def ensure_weights() -> None:
    """Have the weights on this machine, downloading them if need be, or raise WeightsError."""
    with _loading:
        if not weights_path().is_file():
            _download()


def install_weights(source: Path) -> None:
    """Take the weights from a file, which must be the published one, bit for bit."""
    if not source.is_file():
        raise InputError(f"There is no file at {source}. `dossel prepare --to FILE` writes one.")
    if digest(source) != SHA256:
        raise InputError(
            f"{source} is not the second look's weights, or is damaged. "
            "Write it again with `dossel prepare --to FILE` on a machine that is online."
        )
    with replacing(weights_path()) as draft:
        shutil.copyfile(source, draft)


def _download() -> None:
    from dossel.networks.download import download

    hub = os.environ.get("HF_ENDPOINT", "https://huggingface.co").rstrip("/")
    try:
        if os.environ.get("HF_HUB_OFFLINE", "").upper() in ("1", "ON", "YES", "TRUE"):
            raise WeightsError("HF_HUB_OFFLINE is set")
        logging.getLogger("dossel").info("Downloading the second look's weights (88 MB), once.")
        download(f"{hub}/{REPOSITORY}/resolve/{REVISION}/{_FILE}", weights_path(), _SIZE, SHA256)
    except WeightsError as error:
        raise WeightsError(
            "The second look's weights are not on this machine, and could not be downloaded "
            f"({error}). Run `dossel prepare` where there is a network, or "
            "`dossel prepare --from FILE`; or pass --fast to work without them."
        ) from error


def network() -> Network:
    """The network, on a GPU if ONNX Runtime has one, else in 8 bits on one core for each call."""
    ensure_weights()
    with _loading:
        return _open(weights_path())


@cache
def _open(path: Path) -> Network:
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    import onnxruntime
    from safetensors import safe_open

    gpus = [name for name in _GPU_PROVIDERS if name in onnxruntime.get_available_providers()]
    graph = path.with_suffix(f".{_GRAPH_VERSION}.{'float' if gpus else 'int8'}.onnx")
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.enable_mem_pattern = False
    options.log_severity_level = 3
    try:
        if not graph.is_file():
            from safetensors.numpy import load_file

            from dossel.networks.vision_graph import build_graph

            write_file(graph, build_graph(load_file(path), quantised=not gpus))
        session = onnxruntime.InferenceSession(graph, options, [*gpus, "CPUExecutionProvider"])
        with safe_open(path, "numpy") as stored:
            places = stored.get_tensor("embeddings.position_embeddings")[0]
    except Exception as error:  # neither library has a root class for its errors
        raise WeightsError(
            f"The second look's files in {path.parent} cannot be used ({error}). "
            "Delete them and run `dossel prepare`, or pass --fast."
        ) from error

    # DirectML allows one thread at a time in a session.
    turn = threading.Lock() if "DmlExecutionProvider" in gpus else nullcontext()

    def run(patches: Floats, places: Floats) -> Floats:
        with turn:
            tokens: Floats = session.run(None, {"patches": patches, "places": places})[0]
        return tokens

    return Network(run, places)


def second_look(image: Image) -> Look:
    """The pretrained features of an image of any size."""
    import cv2

    pixels = np.ascontiguousarray(image.pixels[:, :, :3])
    if image.valid is not None and image.valid.any():
        pixels = np.where(image.valid[..., None], pixels, pixels[image.valid].mean(0).astype("u1"))
    span = min(_SPAN, max(image.shape) / _LEAST)
    rows, columns = (max(round(side / span), 1) for side in image.shape)
    if max(rows, columns) <= _WINDOW:
        return network().look(pixels, rows, columns)
    pixels = np.asarray(
        cv2.resize(pixels, (columns * PATCH, rows * PATCH), interpolation=cv2.INTER_AREA), np.uint8
    )
    tokens, summaries = None, []
    for down, down_share in _windows(rows):
        for across, across_share in _windows(columns):
            part = pixels[down.start * PATCH : down.stop * PATCH]
            part = part[:, across.start * PATCH : across.stop * PATCH]
            look = network().look(part, len(down_share), len(across_share))
            if tokens is None:
                tokens = np.zeros((rows, columns, look.tokens.shape[2]), np.float32)
            tokens[down, across] += look.tokens * np.outer(down_share, across_share)[..., None]
            summaries.append(look.summary)
    assert tokens is not None
    return Look(tokens, np.mean(summaries, 0))


def _windows(length: int) -> list[tuple[slice, Floats]]:
    """Overlapping spans of tokens, with shares that fade across each overlap and sum to one."""
    count = max(-(-(length - _OVERLAP) // (_WINDOW - _OVERLAP)), 1)
    size = min(-(-(length + (count - 1) * _OVERLAP) // count), length)
    spans = [slice(at, at + size) for at in np.linspace(0, length - size, count).astype(int)]
    tent = np.minimum(np.arange(1, size + 1), np.arange(size, 0, -1)).astype(np.float32)
    total = np.zeros(length, np.float32)
    for span in spans:
        total[span] += tent
    return [(span, tent / total[span]) for span in spans]
