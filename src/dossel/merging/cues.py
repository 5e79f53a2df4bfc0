"""What strokes say of each patch: one column for each hint that it belongs to the object."""

import numpy as np

from dossel.arrays import Bytes, Floats, Ints, Mask
from dossel.kernels import kernel
from dossel.merging.patches import Patches


def stroked_shares(patches: Patches, strokes: Bytes, value: int) -> Floats:
    """The share of the strokes' pixels of this value in each patch. Strokes may be any size."""
    rows, cols = np.nonzero(strokes == value)
    height, width = patches.labels.shape
    under = patches.labels[rows * height // strokes.shape[0], cols * width // strokes.shape[1]]
    return (np.bincount(under, minlength=len(patches.areas)) / max(len(under), 1)).astype("f")


def stroke_cues(patches: Patches, on: Floats, off: Floats) -> Floats:
    """(patches, cues), from the shares of the object's strokes and the background's, if any.

    The image's border stands in for more background, but for the parts that the object reaches.
    """
    from_object = _walk(patches.pairs, patches.barriers[0], on > 0, False)
    rim = patches.rim * np.minimum(from_object / (np.median(from_object) + 0.01), 1) ** 2 + 1e-9
    rim /= rim.sum(axis=1, keepdims=True)
    upper_rim = rim[:3].mean(axis=0)  # things stand on the bottom edge far more often
    sources = [on, upper_rim, rim[3], *([off] if off.any() else [])]
    seeds = [source > 0.05 * source.max() for source in sources]
    nearest = [patches.gaps[seed].min(axis=0) for seed in seeds]
    extent = patches.gaps[np.ix_(seeds[0], seeds[0])].max() + 0.05
    cues = [np.log(gap + 0.02) for gap in nearest]
    cues += [nearest[0] / extent / (1 + nearest[0] / extent), np.log(on @ patches.gaps + 0.02)]
    against = seeds[1] | seeds[3] if off.any() else seeds[1]
    for barrier in patches.barriers:
        walks = [np.log(_walk(patches.pairs, barrier, seed, False) + 0.1) for seed in seeds]
        rival = np.min(walks[1:], axis=0)
        cues += [*walks, rival, logistic(rival - walks[0])]
        cues += [np.log(_walk(patches.pairs, barrier, s, True) + 0.02) for s in (seeds[0], against)]
    for votes in patches.votes(np.stack(sources, axis=1) * patches.areas.sum()) + 0.01:
        rival = votes[1:].mean(axis=0)
        cues += [*np.log(votes), np.log(rival), votes[0] / (votes[0] + rival)]
    return np.column_stack(cues).astype(np.float32)


def estimate_cues(patches: Patches, on: Floats, chance: Floats) -> Floats:
    """(patches, cues), from an earlier estimate of each patch's chance of being the object."""
    mass = chance * patches.areas
    cues = [chance, np.full_like(chance, np.log(mass.sum() / patches.areas.sum() + 0.001))]
    votes = patches.votes(mass)[:, 0].T
    cues.append(np.log((votes + 0.005) / (1.005 - votes)))
    ends = chance[patches.pairs]
    # A part of the object is joined to its strokes, and background is joined to the border.
    cues.append(_walk(patches.pairs, 1 - ends.min(axis=1), on > 0, True))
    cues.append(_walk(patches.pairs, ends.max(axis=1), patches.rim.sum(axis=0) > 0, True))
    cues.append(np.log(_walk(patches.pairs, 1 - ends.mean(axis=1), on > 0, False) + 0.1))
    cues.append(np.log(patches.gaps[chance >= 0.5 * chance.max()].min(axis=0) + 0.02))
    for sure in np.array([chance >= 0.9 * chance.max(), chance <= np.maximum(chance.min(), 0.02)]):
        cues += [np.log(_walk(patches.pairs, b, sure, False) + 0.1) for b in patches.barriers]
    return np.column_stack(cues).astype(np.float32)


def logistic(logits: Floats) -> Floats:
    return np.asarray(np.tanh(logits / 2) / 2 + 0.5, np.float32)


@kernel
def _walk(pairs: Ints, steps: Floats, seeds: Mask, highest: bool) -> Floats:
    """The cheapest way from a seed to each patch: by the sum of its steps, or by its highest."""
    costs = np.full(len(seeds), 1e9, np.float32)
    for patch in range(len(seeds)):
        if seeds[patch]:
            costs[patch] = 0
    changed = True
    while changed:
        changed = False
        for turn in range(-len(pairs), len(pairs)):
            e = turn if turn >= 0 else -1 - turn
            a, b = pairs[e, 0], pairs[e, 1]
            if costs[a] > costs[b]:
                a, b = b, a
            through = (
                max(costs[a], steps[e]) if highest else costs[a] + max(steps[e], np.float32(0))
            )
            if through < costs[b]:
                costs[b], changed = through, True
    return costs
