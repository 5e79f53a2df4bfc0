from dataclasses import astuple
from itertools import combinations, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.io import loadmat

from benchmarks.object_iou import best_union_iou
from dossel.labels.berkeley import read_observers
from dossel.merging.tree import merge_pixels
from dossel.published.metrics.protocol import CUTS, Evolution, follow
from dossel.scoring.partitions import PartitionScore, benchmark, score_partition

partitions = arrays(np.int32, 12, elements=st.integers(0, 4))


def test_indexes_have_the_reference_values():
    found = score_partition(np.array([0, 0, 0, 1, 1, 1]), np.array([0, 0, 1, 1, 2, 2]))
    expected = (1 / 3, 0.528595, 5 / 7, 1 / 4, 1 / 2, 0.527778, 1.251629)
    assert astuple(found) == pytest.approx(expected, abs=1e-6)


@given(partitions, partitions)
def test_rand_counts_the_pairs_on_which_two_partitions_differ(a, b):
    differing = [(a[i] == a[j]) != (b[i] == b[j]) for i, j in combinations(range(12), 2)]
    assert score_partition(a, b).rand == pytest.approx(np.mean(differing))
    assert score_partition(a, b).mean == pytest.approx(score_partition(b, a).mean)
    assert astuple(score_partition(a, 4 - a)) == pytest.approx((0, 0, 0, 0, 0, 1, 0), abs=1e-9)


def test_partitions_without_pairs_match_only_themselves():
    singles = np.arange(4)
    assert score_partition(singles, singles).mean == 0
    assert score_partition(singles, singles // 2).fowlkes_mallows == 1


def test_large_counts_do_not_overflow():
    halves = np.arange(400_000, dtype=np.int32) // 200_000
    assert score_partition(0 * halves, halves).fowlkes_mallows == pytest.approx(0.292894, abs=1e-5)


@given(arrays(np.int64, (5, 2), elements=st.integers(1, 30)))
def test_best_union_is_the_best_of_all_unions(table):
    unions = np.array(list(product((0, 1), repeat=5))) @ table
    assert best_union_iou(table) == pytest.approx(
        max(unions[:, 1] / (unions[:, 0] + table[:, 1].sum()))
    )


def test_the_protocol_scores_each_cut_as_a_direct_count_does():
    random = np.random.default_rng(0)
    tree = merge_pixels(random.integers(0, 256, (20, 20, 3), np.uint8))
    observer = random.integers(1, 5, (20, 20), np.int32)
    direct = [score_partition(tree.cut(k), observer).mean for k in CUTS]
    assert follow(tree, [observer]).means == pytest.approx(direct)


def test_the_deviation_is_the_samples_as_published():
    cut = tuple(PartitionScore(*[value] * 7) for value in (0.0109, 0.047, 0.484, 0.0087, 0.0092))
    run = Evolution((cut,))
    assert (run.means[0], run.deviations[0]) == pytest.approx((0.11196, 0.20861), abs=1e-5)


def test_the_official_scorers_figures_are_reproduced(data):
    folder, scores = data / "berkeley" / "scorer-check", []
    for path in sorted((folder / "segs").iterdir()):
        observers = read_observers(folder / "groundTruth" / path.name)
        cuts = loadmat(path)["segs"].ravel()
        scores.append([[score_partition(cut, one) for one in observers] for cut in cuts])
    found = np.ravel(astuple(benchmark(scores, [481 * 321] * 5)))
    official = (0.654023, 0.725074, 0.826926, 0.898299, 1.36877, 1.11563)
    assert found == pytest.approx(official, abs=1e-5)
