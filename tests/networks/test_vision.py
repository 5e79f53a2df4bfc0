"""The stored tokens are those of `transformers` for `pattern()`, from benchmarks/torch_peer.py."""

from pathlib import Path

import numpy as np
import onnxruntime
import pytest
from safetensors.numpy import load_file

from dossel.imagery.image import Image
from dossel.networks.vision import WIDTH, Network
from dossel.networks.vision_graph import build_graph
from dossel.networks.weights import network, second_look, weights_path
from dossel.synthetic import draw_frame

pytestmark = pytest.mark.usefixtures("weights")


def pattern():
    y, x = np.mgrid[0:84, 0:112]
    bands = [np.sin(x / 9 + y / 23), np.cos(x * y / 700), np.sin(np.hypot(x - 40, y - 30) / 4)]
    return (127.5 + 127 * np.dstack(bands)).astype(np.uint8)


def cosines(chosen):
    look = chosen.look(pattern(), 6, 8)
    ours = np.vstack([look.summary[:WIDTH], look.tokens.reshape(48, -1)[:, -WIDTH:]])
    theirs = np.load(Path(__file__).with_name("transformers-tokens.npy")).astype(float)
    return (ours * theirs).sum(1) / np.linalg.norm(ours, axis=1) / np.linalg.norm(theirs, axis=1)


def test_the_float_graph_is_the_published_network():
    session = onnxruntime.InferenceSession(build_graph(load_file(weights_path()), quantised=False))

    def run(patches, places):
        return session.run(None, {"patches": patches, "places": places})[0]

    assert cosines(Network(run, network().places)).min() > 0.999


def test_eight_bits_stay_close_to_it():
    assert cosines(network()).mean() > 0.97


def test_a_long_image_is_seen_in_windows_with_no_seam():
    tokens = second_look(Image(draw_frame(2, shape=(96, 1100))[0])).tokens
    steps = np.linalg.norm(np.diff(tokens, axis=1), axis=2).mean(0)[1:-1]
    assert tokens.shape[:2] == (6, 69)
    assert steps.max() < 1.5 * np.median(steps)
