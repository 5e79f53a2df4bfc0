"""An image as about a thousand small patches, and the ways in which patches can be alike."""

from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np

from dossel.arrays import Bytes, Floats, Ints
from dossel.kernels import kernel
from dossel.merging.tree import merge_pixels

_WORKING_PIXELS, _WORKING_SIDE = 160_000, 2000
_REGIONS, _CELLS, _EXACT_FROM = 500, 130, 4096
_FAMILIES = (6, 16, 40, 100)
_LAB_WEIGHTS = np.array([0.5, 1, 1], np.float32)

Likeness = Callable[[Floats], Floats]
"""Multiplies (patches, n) values by a (patches, patches) matrix of how alike patches are."""


@dataclass(frozen=True, eq=False)
class Patches:
    labels: Ints
    """Each pixel's patch, from 0, at the working size."""
    areas: Floats
    rim: Floats
    """(4, patches): pixels on the top, left, right and bottom border of the image."""
    gaps: Floats
    """(patches, patches): distances between centres, with the image's area as 1."""
    pairs: Ints
    """(n, 2): the patches that touch."""
    barriers: tuple[Floats, ...]
    """Several measures of how hard it is to step between each of `pairs`."""
    likenesses: tuple[Likeness, ...]
    seen: bool
    """Whether a vision model's tokens went into the barriers and likenesses."""

    def votes(self, masses: Floats) -> Floats:
        """(likenesses, n, patches): the density of (patches, n) masses among each patch's like."""
        both = np.column_stack([self.areas, masses]).astype(np.float32)
        spread = np.stack([likeness(both).T for likeness in self.likenesses])
        return np.asarray(np.maximum(spread[:, 1:] / spread[:, :1], 0), np.float32)


def weighted_lab(pixels: Bytes) -> Floats:
    """CIELAB in which lightness counts for less, because shading varies within one object."""
    lab = cv2.cvtColor(pixels.astype(np.float32) / 255, cv2.COLOR_RGB2Lab)
    return np.asarray(lab * _LAB_WEIGHTS, np.float32)


def split_patches(pixels: Bytes, tokens: Floats | None = None) -> Patches:
    """Cut Mumford-Shah regions of RGB `pixels` along a grid, so that no patch reaches far.

    `tokens` are (rows, columns, layers, features) of a vision model, spread over the whole image.
    """
    colours = weighted_lab(_reduced(pixels))
    tree, size = merge_pixels(colours, exact_from=_EXACT_FROM), colours.size // 3
    labels = _along_grid(tree.cut(min(_REGIONS, size)))
    areas = np.bincount(labels.ravel()).astype(np.float32)
    gaps = _distances(_means(labels, areas, *np.indices(labels.shape)) / size**0.5)

    texture, slope = _texture_and_slope(colours)
    lengths, slopes = _borders(labels, slope, len(areas))
    pairs = np.argwhere(np.triu(lengths)).astype(np.int32)
    touching = tuple(pairs.T)
    lengths, slopes = lengths[touching], slopes[touching]
    unlike = _distances(_means(labels, areas, *colours.transpose(2, 0, 1), texture))
    # Steps are judged against this image's own, so that a dull image acts as a vivid one.
    unlike /= unlike[touching] @ lengths / np.maximum(lengths.sum(), 1) + 1
    step, sharpness = unlike[touching], (slopes / lengths / (slope.mean() + 0.1)) ** 2
    barriers = [step, step**2, sharpness]

    near, similar = np.exp(-gaps / 0.08), np.exp(-3 * unlike)
    shared = _shared_colours(colours, labels, areas)
    member = np.hstack([_membership(tree.cut(min(k, size)), labels, areas) for k in _FAMILIES])
    likenesses: list[Likeness] = [
        *(matrix.dot for matrix in (shared, shared * near, similar, similar * near, near**3)),
        lambda values: member @ (member.T @ values),
        _diffusion(pairs, lengths * np.exp(-3 * step), 0.001 * areas),
        _diffusion(pairs, lengths / (0.2 + sharpness) ** 2, 0.003 * areas),
    ]
    for apart in [] if tokens is None else _token_distances(tokens, labels, areas):
        barriers.append(apart[touching] ** 2)
        flow = lengths * np.exp(-8 * apart[touching] - step)
        likenesses += [np.exp(-narrowness * apart**2).dot for narrowness in (5, 12)]
        likenesses.append(_diffusion(pairs, flow, 0.0003 * areas))

    sides = labels[0], labels[:, 0], labels[:, -1], labels[-1]
    rim = np.array([np.bincount(line, minlength=len(areas)) for line in sides], np.float32)
    seen = tokens is not None
    return Patches(labels, areas, rim, gaps, pairs, tuple(barriers), tuple(likenesses), seen)


def _reduced(pixels: Bytes) -> Bytes:
    height, width = pixels.shape[:2]
    shrink = min(np.sqrt(_WORKING_PIXELS / (height * width)), _WORKING_SIDE / max(height, width), 1)
    size = max(1, round(width * shrink)), max(1, round(height * shrink))
    return np.asarray(cv2.resize(pixels, size, interpolation=cv2.INTER_AREA), np.uint8)


def _along_grid(regions: Ints) -> Ints:
    height, width = regions.shape
    cell = int(np.ceil(np.sqrt(regions.size / _CELLS)))
    cells = np.arange(height)[:, None] // cell * (width // cell + 1) + np.arange(width) // cell
    keys = cells * (_REGIONS + 1) + regions
    return np.asarray(np.cumsum(np.bincount(keys.ravel()) > 0, dtype=np.int32)[keys] - 1)


def _means(labels: Ints, areas: Floats, *planes: np.ndarray) -> Floats:
    means = [np.bincount(labels.ravel(), plane.ravel()) / areas for plane in planes]
    return np.stack(means, axis=1).astype(np.float32)


def _texture_and_slope(colours: Floats) -> tuple[Floats, Floats]:
    soft = cv2.GaussianBlur(colours, (0, 0), 1.5)
    detail = cv2.GaussianBlur(np.abs(colours - soft)[..., 0], (0, 0), 1.5)
    squares = cv2.Sobel(soft, -1, 1, 0) ** 2 + cv2.Sobel(soft, -1, 0, 1) ** 2
    slope = np.sqrt(squares @ np.ones(3, np.float32)) / 8
    return np.asarray(5 * np.log(detail + 0.1), np.float32), np.asarray(slope, np.float32)


def _distances(points: Floats) -> Floats:
    products = points @ points.T
    squares = products.diagonal()
    return np.asarray(np.sqrt(np.maximum(squares[:, None] + squares - 2 * products, 0)))


def _shared_colours(colours: Floats, labels: Ints, areas: Floats) -> Floats:
    """How much two patches' histograms overlap, with rare colours counting for more."""
    total = np.zeros((len(areas), len(areas)), np.float32)
    for shift in (0.0, 0.5):  # two staggered grids soften the edges of the bins
        bins = (np.floor(colours / 5 + (32 + shift)) @ np.array([4096, 64, 1], "f")).astype(int)
        used = np.cumsum(np.bincount(bins.ravel()) > 0) - 1
        cells = labels * (used[-1] + 1) + used[bins]
        counts = np.bincount(cells.ravel(), minlength=len(areas) * (used[-1] + 1))
        table = counts.reshape(len(areas), -1).astype(np.float32)
        table /= np.sqrt(table.sum(axis=0))
        table /= areas[:, None]
        total += table @ table.T
    return total


def _membership(regions: Ints, labels: Ints, areas: Floats) -> Floats:
    """(patches, regions): where a patch lies, weighing more in a smaller region."""
    member = np.zeros((len(areas), regions.max()), np.float32)
    member[labels, regions - 1] = 1
    return np.asarray(member / np.sqrt(areas @ member))


def _diffusion(pairs: Ints, weights: Floats, leaks: Floats) -> Likeness:
    """Where heat ends up that flows between touching patches and slowly leaks away."""
    from scipy import sparse
    from scipy.sparse.linalg import splu

    flow = sparse.csc_array((weights.astype(float), tuple(pairs.T)), shape=(len(leaks),) * 2)
    flow += flow.T
    solve: Likeness = splu((sparse.diags_array(leaks + flow.sum(axis=0)) - flow).tocsc()).solve
    return solve


def _token_distances(tokens: Floats, labels: Ints, areas: Floats) -> list[Floats]:
    """Distances between the patches' mean tokens, from 0 to about 1, for each layer."""
    height, width = labels.shape
    rows, cols = tokens.shape[:2]
    fine = 3  # each pixel reads the tokens, interpolated, at a grid this much finer
    down, across = (
        np.arange(height) * rows * fine // height,
        np.arange(width) * cols * fine // width,
    )
    cells = (labels * (rows * fine) + down[:, None]) * (cols * fine) + across
    shares = np.bincount(cells.ravel(), minlength=len(areas) * rows * cols * fine**2)
    stretch = [cv2.resize(np.eye(n, dtype=np.float32), (n, n * fine)) for n in (rows, cols)]
    weights = stretch[0].T @ shares.reshape(len(areas), rows * fine, -1).astype("f") @ stretch[1]
    distances = []
    for layer in tokens.reshape(rows * cols, tokens.shape[2], -1).swapaxes(0, 1):
        pooled = weights.reshape(len(areas), -1) @ (layer - layer.mean(axis=0))
        pooled /= np.linalg.norm(pooled, axis=1, keepdims=True) + 1e-6
        distances.append(_distances(pooled) / np.float32(np.sqrt(2)))
    return distances


@kernel
def _borders(labels: Ints, slope: Floats, count: int) -> tuple[Floats, Floats]:
    """Above the diagonal: the length of the border between two patches, and its summed slope."""
    lengths, slopes = np.zeros((count, count), np.float32), np.zeros((count, count), np.float32)
    height, width = labels.shape
    for row in range(height):
        for col in range(width):
            for y, x in ((min(row + 1, height - 1), col), (row, min(col + 1, width - 1))):
                a, b = labels[row, col], labels[y, x]
                if a != b:
                    lengths[min(a, b), max(a, b)] += 1
                    slopes[min(a, b), max(a, b)] += max(slope[row, col], slope[y, x])
    return lengths, slopes
