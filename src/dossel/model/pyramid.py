"""Features for trees: colour, texture, ridges and lines on five levels, one byte each.

Level 0 has a cell for every 2 x 2 pixels, and each level halves the one before. The levels are
read in place: nothing is upsampled into a stack of the image's size.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from dossel.arrays import Bytes, Ints, Mask
from dossel.model import _pyramid_kernels as kernels
from dossel.model._pyramid_kernels import (
    BRIGHT,
    BRIGHT_LINE,
    FINE_LEVELS,
    FLOOR,
    GRADIENT,
    GREEN,
    LEVELS,
    PLANE_NAMES,
    PLANES,
    ROUGH,
    ROUGH_ABOVE,
    UNEVEN,
    WARM,
)

CELL = 2
"""Pixels along the side of a level 0 cell."""
BLOCK = 4
"""Cells along the side of a block, the unit that is classified at once where it can be."""

_READ = [
    (level, plane)
    for level in range(LEVELS)
    for plane in range(PLANES)
    if not (plane == ROUGH_ABOVE and level < 2)
    and not (plane == ROUGH and level == 0)
    and not (plane >= BRIGHT_LINE and level >= FINE_LEVELS)
]
# Trees cannot subtract, so a cell's difference from its surroundings is a feature of its own.
_COMPARED = [
    ((centre, plane), (around, plane))
    for centre, around in ((0, 1), (0, 2), (0, 4), (1, 2), (1, 3), (2, 4))
    for plane in (BRIGHT, GREEN, WARM)
]
_COMPARED += [((1, ROUGH), (3, ROUGH)), ((2, GRADIENT), (4, ROUGH))]
_COMPARED += [((0, FLOOR), (3, BRIGHT)), ((0, BRIGHT), (0, FLOOR)), ((0, UNEVEN), (2, ROUGH))]
_READS = np.array(_READ, np.int32)
_DIFFERENCES = np.array([[_READ.index(side) for side in pair] for pair in _COMPARED], np.int32)
_NAMES = [f"{PLANE_NAMES[plane]}_{CELL << level}" for level, plane in _READ]
_NAMES += [f"{_NAMES[centre]}_less_{_NAMES[around]}" for centre, around in _DIFFERENCES]


def feature_names(bands: int = 3) -> list[str]:
    """One name for each row of a feature table; its number is the cell's side in pixels."""
    extra = [f"band{first + 1}_{name}" for first in range(3, bands, 3) for name in _NAMES]
    return _NAMES + extra


@dataclass(frozen=True, eq=False)
class Pyramid:
    groups: tuple[tuple[Bytes, ...], ...]
    """For every three bands, the levels, each of shape (planes, rows, columns)."""
    shape: tuple[int, int]
    """The image's height and width in pixels."""

    @property
    def grid(self) -> tuple[int, int]:
        """Rows and columns of cells."""
        return self.groups[0][0].shape[1], self.groups[0][0].shape[2]

    def cells(self, rows: Ints, columns: Ints) -> Bytes:
        """The (features, n) table of these cells, which must lie on the grid."""
        table = np.empty((len(self.groups), len(_NAMES), len(rows)), np.uint8)
        for levels, part in zip(self.groups, table, strict=True):
            kernels.gather(levels, _READS, _DIFFERENCES, rows, columns, part)
        return table.reshape(len(self.groups) * len(_NAMES), len(rows))

    def at(self, rows: ArrayLike, columns: ArrayLike) -> Bytes:
        """The (features, n) table of these pixels."""
        return self.cells(
            np.clip(np.ravel(rows) // CELL, 0, self.grid[0] - 1).astype(np.int32),
            np.clip(np.ravel(columns) // CELL, 0, self.grid[1] - 1).astype(np.int32),
        )

    def probes(self) -> tuple[Ints, Ints]:
        """Rows and columns, (2, blocks down, blocks across), of two cells in each block.

        The first is its middle. The second is the most like bare ground, which is where a track
        too thin to cover the middle would be.
        """
        return kernels.probes(self.groups[0][0], BLOCK)


def pyramid(pixels: Bytes, valid: Mask | None = None) -> Pyramid:
    """Build the levels of a (height, width, bands) image. Pixels not `valid` have no effect."""
    known = np.ones((0, 0), bool) if valid is None else np.require(valid, bool, ["C", "W"])
    groups = tuple(kernels.build(three, known) for three in band_groups(pixels))
    return Pyramid(groups, (pixels.shape[0], pixels.shape[1]))


def band_groups(pixels: Bytes) -> list[Bytes]:
    """An image's bands, three at a time."""
    bands = pixels.shape[2]
    groups = []
    for first in range(0, bands, 3):
        # Red and green fill a short group, so that infrared is set against them.
        chosen = [*range(first, min(first + 3, bands)), 0, min(1, bands - 1)][:3]
        three = pixels if bands == 3 else pixels[:, :, chosen]
        groups.append(np.require(three, np.uint8, ["C", "W"]))
    return groups
