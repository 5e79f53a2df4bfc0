"""The stock peer: scikit-image's multiscale features under a scikit-learn forest.

Needs the `peers` dependency group.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from skimage.feature import multiscale_basic_features
from sklearn.ensemble import RandomForestClassifier

from dossel.arrays import Bytes, Floats
from dossel.labels.example import Example


@dataclass(frozen=True)
class StockPeer:
    forest: RandomForestClassifier
    jobs: int

    @classmethod
    def fit(cls, examples: Iterable[Example], *, per_class: int = 2000, jobs: int = 1) -> StockPeer:
        """Fit 50 trees of depth 10 to `per_class` pixels of each class in each example."""
        random = np.random.default_rng(0)
        tables, labels = [], []
        for example in examples:
            features, truth = _features(example.image.pixels, jobs), example.labels.ravel()
            for label in np.unique(truth[truth > 0]):
                chosen = random.permutation(np.flatnonzero(truth == label))[:per_class]
                tables.append(features[chosen])
                labels.append(truth[chosen])
        forest = RandomForestClassifier(50, max_depth=10, n_jobs=jobs, random_state=0)
        return cls(forest.fit(np.concatenate(tables), np.concatenate(labels)), jobs)

    def predict(self, pixels: Bytes) -> Bytes:
        """The class map of an RGB image, with the indexes of the labels that it was fitted to."""
        classes = self.forest.predict(_features(pixels, self.jobs))
        return classes.reshape(pixels.shape[:2]).astype(np.uint8)


def _features(pixels: Bytes, jobs: int) -> Floats:
    stack = multiscale_basic_features(
        pixels, sigma_min=1, sigma_max=16, channel_axis=-1, workers=jobs
    )
    return stack.reshape(-1, stack.shape[-1])
