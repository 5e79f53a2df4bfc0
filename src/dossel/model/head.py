"""The second look's head: what the pretrained tokens say of the classes, and of the unfamiliar."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dossel.arrays import Doubles, Floats
from dossel.errors import InputError
from dossel.networks.vision import TAPPED, WIDTH

_FEATURES = WIDTH * len(TAPPED)
_PROTOTYPES = 256
_PENALTY = 0.008
_ANCHOR_WEIGHT = 0.5
"""What a starting head's prototypes weigh, against all the new tokens."""
_ABSENT = -30.0


@dataclass(frozen=True, eq=False)
class Head:
    weights: Floats
    """(features, classes) of a logistic model."""
    bias: Floats
    prototypes: Floats
    """(n, features): tokens typical of the training images, labelled or not."""

    def scores(self, tokens: Floats) -> Floats:
        """The logits of (..., features) tokens, as (..., classes)."""
        return tokens @ self.weights + self.bias

    def strangeness(self, tokens: Floats) -> Floats:
        """Each token's cosine distance to the nearest prototype, on the last layer."""
        return np.asarray(1 - (_direction(tokens) @ _direction(self.prototypes).T).max(-1))

    @classmethod
    def restore(cls, arrays: Mapping[str, NDArray[Any]], classes: int) -> Head:
        parts = [np.array(arrays[name], np.float32) for name in ("weights", "bias", "prototypes")]
        weights, bias, prototypes = parts
        if not (
            weights.shape == (_FEATURES, classes)
            and bias.shape == (classes,)
            and prototypes.shape[1:] == (_FEATURES,)
            and 1 <= len(prototypes) <= 16 * _PROTOTYPES
            and all((np.abs(part) < 1e6).all() for part in parts)
        ):
            raise InputError("its second look does not fit its classes")
        return cls(*parts)


def _direction(tokens: Floats) -> Floats:
    last = tokens[..., -WIDTH:]
    return np.asarray(last / (np.linalg.norm(last, axis=-1, keepdims=True) + 1e-6))


def fit_head(
    tokens: Floats,
    labels: NDArray[np.integer[Any]],
    classes: int,
    familiar: Floats,
    start: Head | None = None,
) -> Head:
    """Fit to labelled tokens. With a `start`, learn only how they differ from what it knew."""
    counts = np.bincount(labels, minlength=classes)
    targets = np.eye(classes, dtype=np.float32)[labels]
    # A rare class is usually the one that is being looked for.
    shares = counts[labels] ** -0.5
    shares /= shares.sum()
    weights = np.zeros((_FEATURES, classes), np.float32)
    bias = np.where(counts > 0, 0, _ABSENT).astype(np.float32)
    if start is not None:
        known = len(start.bias)
        weights[:, :known], bias[:known] = start.weights, start.bias
        remembered = start.prototypes @ weights + bias
        remembered[:, known:] = _ABSENT
        tokens = np.concatenate([tokens, start.prototypes])
        targets = np.concatenate([targets, _softmax(remembered)])
        shares = np.append(shares, np.full(len(remembered), _ANCHOR_WEIGHT / len(remembered)))
        familiar = np.concatenate([start.prototypes, _prototypes(familiar, _PROTOTYPES // 4)])
    mean, spread = tokens.mean(0), tokens.std(0) + np.float32(1e-2)
    step, shift = _logistic((tokens - mean) / spread, tokens @ weights + bias, targets, shares)
    step /= spread[:, None]
    return Head(weights + step, bias + shift - mean @ step, _prototypes(familiar, _PROTOTYPES))


def _logistic(
    table: Floats, offsets: Floats, targets: Floats, shares: Doubles
) -> tuple[Floats, Floats]:
    """The weights and bias that best correct `offsets`. scikit-learn's model takes none."""
    from scipy.optimize import minimize

    def loss(flat: Doubles) -> tuple[float, Doubles]:
        solution = flat.reshape(_FEATURES + 1, -1).astype(np.float32)
        weights, bias = solution[:-1], solution[-1]
        given = _softmax(table @ weights + bias + offsets)
        error = ((given - targets) * shares[:, None]).astype(np.float32)
        slope = np.vstack([table.T @ error + _PENALTY * weights, error.sum(0)])
        surprise = -shares @ (targets * np.log(given + 1e-30)).sum(1)
        return surprise + _PENALTY / 2 * np.square(weights).sum(), slope.ravel().astype(float)

    origin = np.zeros((_FEATURES + 1) * targets.shape[1])
    found = minimize(loss, origin, jac=True, method="L-BFGS-B", options={"maxiter": 150}).x
    solution = found.reshape(_FEATURES + 1, -1).astype(np.float32)
    return solution[:-1], solution[-1]


def _softmax(logits: Floats) -> Floats:
    # The floor keeps the odds clear of denormal numbers, which are slow.
    odds = np.exp(np.maximum(logits - logits.max(1, keepdims=True), _ABSENT))
    return np.asarray(odds / odds.sum(1, keepdims=True))


def _prototypes(tokens: Floats, count: int) -> Floats:
    from sklearn.cluster import MiniBatchKMeans

    tokens = np.unique(tokens, axis=0)
    if len(tokens) > 2 * count:
        clusters = MiniBatchKMeans(count, max_iter=10, n_init=1, random_state=0)
        tokens = clusters.fit(tokens).cluster_centers_
    # They are stored at half precision; rounding now makes a saved model equal to this one.
    return tokens.astype(np.float16).astype(np.float32)
