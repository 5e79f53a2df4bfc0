"""The second look against `transformers` on PyTorch: python -m benchmarks.second_look.

$TORCH_PYTHON names a Python that has both. Without it, only our own time is shown.
"""

import os
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cv2
import numpy as np

from benchmarks.flights import geoma_frames
from benchmarks.measure import best_seconds, heading, row
from dossel.imagery.loader import read_image
from dossel.networks.vision import PATCH, WIDTH
from dossel.networks.weights import second_look


def peer(pixels, cores):
    """Its seconds for these pixels, and its last layer's tokens."""
    with tempfile.TemporaryDirectory() as folder:
        files = Path(folder, "pixels.npy"), Path(folder, "tokens.npy")
        np.save(files[0], pixels)
        command = [os.environ["TORCH_PYTHON"], Path(__file__).with_name("torch_peer.py")]
        seconds = subprocess.check_output([*command, *files, str(cores)], stderr=subprocess.DEVNULL)
        return float(seconds), np.load(files[1]).astype(np.float32)


def main():
    image = read_image(geoma_frames()[0])
    tokens = second_look(image).tokens
    rows, columns = tokens.shape[:2]
    ours = tokens.reshape(rows * columns, -1)[:, -WIDTH:]
    heading("The second look at 640 x 480", "Cores", "Dossel", "`transformers`", "Ratio", "Cosine")
    for cores in (1, 2):
        with ThreadPoolExecutor(cores) as pool:
            seconds = best_seconds(lambda: list(pool.map(second_look, [image] * 4))) / 4
        if "TORCH_PYTHON" not in os.environ:
            row(cores, f"{seconds:.2f} s", "", "", "")
            continue
        size = columns * PATCH, rows * PATCH
        other, theirs = peer(cv2.resize(image.pixels, size, interpolation=cv2.INTER_AREA), cores)
        norms = np.linalg.norm(ours, axis=1) * np.linalg.norm(theirs[1:], axis=1)
        cosine = np.mean((ours * theirs[1:]).sum(1) / norms)
        row(
            f"{cores}, same tokens",
            f"{seconds:.2f} s",
            f"{other:.2f} s",
            f"{other / seconds:.1f}",
            f"{cosine:.3f}",
        )
        other, _ = peer(image.pixels, cores)
        row(
            f"{cores}, same frame",
            f"{seconds:.2f} s",
            f"{other:.2f} s",
            f"{other / seconds:.1f}",
            "",
        )


if __name__ == "__main__":
    main()
