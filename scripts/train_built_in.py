"""Train the built-in class map: python -m scripts.train_built_in.

It learns from every labelled GEOMA frame, and from the outlined pictures that are not held out.
A few black frames and drawn ones are added.
Run it again whenever the sweep's network changes.
"""

import cv2
import numpy as np

from benchmarks import geoma
from dossel.classes import BUILT_IN
from dossel.imagery.image import Image, Reading
from dossel.imagery.loader import read_image
from dossel.imagery.scale import DEFAULT_RESOLUTION
from dossel.labels.example import Example
from dossel.model.file import BUILT_IN_FILE, save_model
from dossel.synthetic import draw_frame
from dossel.teaching.training import fit_model
from training.outlines import DATA, LABELS, paint, read_outlines
from training.splits import split_of

VEGETATION, WATER, OTHER = 1, 2, 3
_SLACK = np.ones((11, 11), np.uint8)
"""The outlines are only as exact as this."""


def outlined(name, shapes):
    """Outlines give kinds. Natural ground and clearings get their class from their colour."""
    image = read_image(DATA / name)
    kinds = paint(shapes, image.shape)
    red, green, blue = cv2.split(cv2.blur(image.pixels, (9, 9)).astype(int))
    is_green = (green > red + 2) & (green > blue - 5)
    is_bare = (red > green + 4) & (red > 130)

    def among(*names):
        return np.isin(kinds, [LABELS.index(name) for name in names])

    labels = np.zeros_like(kinds)
    labels[among("natural") & (is_green | (red < 115))] = VEGETATION
    labels[among("clearing") & is_green] = VEGETATION
    labels[among("clearing") & is_bare] = OTHER
    labels[among("water")] = WATER
    labels[cv2.morphologyEx(kinds, cv2.MORPH_GRADIENT, _SLACK) > 0] = 0
    # Crowns hang over the outline of a road.
    labels[among("building", "boat") | among("road") & ~is_green] = OTHER
    return Example(image, labels)


def unlit(example, random):
    """Nothing shows in a black frame. It is taken for the deepest shadow, which is vegetation."""
    pixels = example.image.pixels * random.choice([0, 0.02, 0.04])
    pixels += random.normal(random.uniform(0, 5), random.uniform(0, 2), pixels.shape)
    labels = np.full_like(example.labels, VEGETATION)
    return Example(Image(pixels.clip(0, 255).astype(np.uint8)), labels)


def drawn(seed):
    """The demo's ground, so that its maps look right too."""
    pixels, labels = draw_frame(seed, ["river", "road", "track", "huts", "shadow"])
    return Example(Image(pixels), labels)


def main():
    flights, random = (
        list(geoma.examples(geoma.frames("flight", "selected"))),
        np.random.default_rng(0),
    )
    others = [
        outlined(name, shapes)
        for name, shapes in read_outlines().items()
        if split_of(name) == "train" and name.startswith(("woods", "scenes", "wild"))
    ]
    # The flights are the ground that it is for, and their labels are the most exact.
    examples = 3 * flights + others + [unlit(example, random) for example in flights[::14]]
    examples += map(drawn, range(1000, 1004))
    model = fit_model(examples, BUILT_IN, Reading(resolution=DEFAULT_RESOLUTION), effort=3)
    save_model(model, BUILT_IN_FILE)
    print(f"{BUILT_IN_FILE}: {len(examples)} images, {BUILT_IN_FILE.stat().st_size:,} bytes")


if __name__ == "__main__":
    main()
