"""How well a partition holds one object."""

import numpy as np


def best_union_iou(table):
    """The highest IoU with column 1 of a table of overlaps that any union of its rows reaches."""
    purest = np.argsort(-table[:, 1] / np.maximum(table.sum(axis=1), 1))
    outside, inside = np.cumsum(table[purest], axis=0).T
    return float((inside / (inside[-1] + outside)).max())
