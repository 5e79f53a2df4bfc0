"""The sweep: boosted trees over the pyramid, asked about each block and then only where needed."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from dossel.arrays import Bytes, Floats, Ints
from dossel.kernels import kernel, loose_kernel
from dossel.model.boosting import Boosted
from dossel.model.pyramid import BLOCK, Pyramid

_SURE = 204
"""The probability, of 255, from which a probe can speak for its block."""
_AT_ONCE = 1 << 16
"""Cells classified in one call, which bounds the memory of their features."""


@dataclass(frozen=True, eq=False)
class Sample:
    """Cells to learn from."""

    table: Bytes
    """(features, n)"""
    labels: Bytes
    """(n,), counting from 0."""

    def take(self, chosen: NDArray[np.intp]) -> Sample:
        return Sample(np.ascontiguousarray(self.table[:, chosen]), self.labels[chosen])

    @staticmethod
    def join(samples: list[Sample]) -> Sample:
        return Sample(
            np.concatenate([sample.table for sample in samples], 1),
            np.concatenate([sample.labels for sample in samples]),
        )


@dataclass(frozen=True, eq=False)
class Sweep:
    trees: Boosted
    memory: Sample
    """Some of the cells that it learnt from, so that it can learn more without forgetting."""

    def probabilities(self, levels: Pyramid) -> Bytes:
        """(classes, rows, columns) on the grid of cells, with 255 for certain.

        A block whose probes are sure, and agree with those of all its neighbours, takes their
        answer. In every other block each cell is classified.
        """
        rows, columns = levels.probes()
        probed = self.at(levels, rows.ravel(), columns.ravel()).reshape(-1, *rows.shape)
        planes, rows, columns = _settle(probed, levels.grid[0], levels.grid[1], BLOCK)
        _scatter(self.at(levels, rows, columns), rows, columns, planes)
        return planes

    def at(self, levels: Pyramid, rows: Ints, columns: Ints) -> Bytes:
        """The (classes, n) probabilities of these cells."""
        out = np.empty((len(self.trees.baseline), len(rows)), np.uint8)
        for start in range(0, len(rows), _AT_ONCE):
            part = slice(start, start + _AT_ONCE)
            out[:, part] = softmax(self.trees.quick_scores(levels.cells(rows[part], columns[part])))
        return out


@loose_kernel
def softmax(scores: Floats) -> Bytes:
    """Turn (classes, n) logits into probabilities of 255. It uses up `scores`."""
    classes, count = scores.shape
    best, total = np.full(count, -1e30, np.float32), np.zeros(count, np.float32)
    out = np.empty((classes, count), np.uint8)
    for k in range(classes):
        for i in range(count):
            best[i] = max(best[i], scores[k, i])
    for k in range(classes):
        for i in range(count):
            # (1 + x / 256) ** 256 is exp(x) to well within a byte, and it vectorises.
            odds = max(np.float32(1) + (scores[k, i] - best[i]) / np.float32(256), np.float32(0.9))
            for _ in range(8):
                odds *= odds
            scores[k, i] = odds
            total[i] += odds
    for k in range(classes):
        for i in range(count):
            out[k, i] = np.int32(np.float32(255) * scores[k, i] / total[i] + np.float32(0.5))
    return out


@kernel
def _settle(probed: Bytes, height: int, width: int, block: int) -> tuple[Bytes, Ints, Ints]:
    """Planes filled from each block's middle probe, and the cells that need their own answer."""
    classes, _, down, across = probed.shape
    agreed = np.full((down, across), -1, np.int16)
    for k in range(classes):
        for v in range(down):
            for u in range(across):
                if min(probed[k, 0, v, u], probed[k, 1, v, u]) >= _SURE:
                    agreed[v, u] = k
    rows, columns = np.empty(height * width, np.int32), np.empty(height * width, np.int32)
    count = 0
    for v in range(down):
        for u in range(across):
            settled = agreed[v, u] >= 0
            for near_v in range(max(v - 1, 0), min(v + 2, down)):
                for near_u in range(max(u - 1, 0), min(u + 2, across)):
                    settled &= agreed[near_v, near_u] == agreed[v, u]
            if not settled:
                for y in range(v * block, min((v + 1) * block, height)):
                    for x in range(u * block, min((u + 1) * block, width)):
                        rows[count], columns[count] = y, x
                        count += 1
    planes = np.empty((classes, height, width), np.uint8)
    widened = np.empty(across * block, np.uint8)
    for k in range(classes):
        for v in range(down):
            for u in range(across):
                for x in range(block):
                    widened[u * block + x] = probed[k, 0, v, u]
            for y in range(v * block, min((v + 1) * block, height)):
                for x in range(width):
                    planes[k, y, x] = widened[x]
    return planes, rows[:count], columns[:count]


@kernel
def _scatter(values: Bytes, rows: Ints, columns: Ints, planes: Bytes) -> None:
    for k in range(len(values)):
        for i in range(len(rows)):
            planes[k, rows[i], columns[i]] = values[k, i]
