"""The stored maps are those that release 0.1.0 made with the stored model."""

from pathlib import Path

import numpy as np
import pytest

import dossel
from dossel.imagery.loader import read_image
from dossel.labels.masks import read_index_png
from dossel.model.file import save_model

STORED = Path(__file__).parents[1] / "stored/0.1.0"
PHOTO = STORED / "card/DJI_0012.JPG"


@pytest.mark.parametrize("mode", ["fast", "default"])
def test_its_maps_are_the_same_once_saved_in_todays_format(mode, request, tmp_path):
    if mode == "default":
        request.getfixturevalue("weights")
    save_model(dossel.load_model(STORED / "model.dossel"), tmp_path / "again.dossel")
    for model in (STORED / "model.dossel", tmp_path / "again.dossel"):
        mapped = dossel.segment(PHOTO, model=model, fast=mode == "fast")
        # The second look's 8-bit arithmetic differs a little between processors.
        same = mapped == read_index_png(STORED / f"map-{mode}.png").indexes
        assert same.mean() > (0.9999 if mode == "fast" else 0.998)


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
