"""The stored maps are those that release 0.1.0 made with the stored model."""

from pathlib import Path

import numpy as np
import pytest

import dossel
from dossel.imagery.loader import read_image
from dossel.labels.masks import read_index_png

STORED = Path(__file__).parents[1] / "stored/0.1.0"
PHOTO = STORED / "card/DJI_0012.JPG"


@pytest.mark.parametrize("mode", ["fast", "default"])
def test_it_can_be_taught_a_new_class_and_keeps_the_rest(mode, request, tmp_path):
    if mode == "default":
        request.getfixturevalue("weights")
    pixels, stroke = read_image(PHOTO).pixels.copy(), np.zeros((480, 640), np.uint8)
    pixels[20:100, 20:140], stroke[55:65, 40:120] = (200, 60, 200), 1
    options = {"classes": "tarpaulin", "start": STORED / "model.dossel", "fast": mode == "fast"}
    dossel.train(pixels, tmp_path / "taught", labels=stroke, **options)
    mapped = dossel.segment(pixels, model=tmp_path / "taught", fast=mode == "fast")
    assert (mapped[20:100, 20:140] == 4).mean() > 0.85
    assert (mapped == read_index_png(STORED / f"map-{mode}.png").indexes)[200:].mean() > 0.995
