from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import ndimage

from benchmarks.object_iou import best_union_iou
from dossel.errors import InputError, LimitError
from dossel.merging import steps
from dossel.merging.hierarchy import METRICS, build_hierarchy
from dossel.merging.polynomial import fit_polynomial
from dossel.merging.tree import merge_pixels
from dossel.scoring.partitions import overlaps, score_partition
from dossel.synthetic import draw_frame
from tests.striped_disc import striped_disc

shapes = st.tuples(st.integers(1, 7), st.integers(1, 7), st.just(3))


def naive_cuts(pixels, squared):
    """Every partition from single pixels down, pricing all pairs afresh at each step."""
    names = np.arange(pixels.size // 3).reshape(pixels.shape[:2])
    while True:
        yield np.unique(names, return_inverse=True)[1] + 1
        sides = [(names[:, :-1], names[:, 1:]), (names[:-1], names[1:])]
        pairs = (sorted(pair) for p, q in sides for pair in zip(p.flat, q.flat, strict=True))
        costs = []
        for (a, b), length in Counter((a, b) for a, b in pairs if a != b).items():
            p, q = pixels[names == a], pixels[names == b]
            distance = squared(p.sum(axis=0) / len(p), q.sum(axis=0) / len(q))
            costs.append((len(p) * len(q) * distance / ((len(p) + len(q)) * length), a, b))
        if not costs:
            return
        _, a, b = min(costs)
        names[names == b] = a


def euclidean(p, q):
    x, y, z = np.subtract(p, q)
    return x * x + y * y + z * z


def assert_same_order(tree, pixels, squared):
    for expected in naive_cuts(pixels, squared):
        np.testing.assert_array_equal(tree.cut(int(expected.max())), expected)


@given(arrays(np.uint8, shapes, elements=st.integers(0, 2)))
def test_merges_come_in_the_naive_order_ties_included(pixels):
    assert_same_order(build_hierarchy(pixels, "rgb"), pixels, euclidean)


@pytest.mark.parametrize(
    ("metric", "order", "weights"),
    [
        ("hsv", 2, None),
        ("ciede2000", 2, (2.0, 1.0, 0.5)),
        ("cmc", 2, (2.0, 1.0)),
        ("mahalanobis", 3, None),
        *(("polynomial", order, None) for order in (1, 2, 3, 4)),
    ],
)
def test_every_metric_merges_in_the_naive_order(metric, order, weights):
    pixels = np.random.default_rng(order).integers(0, 256, (6, 7, 3), np.uint8)
    strokes = np.ones((6, 7), np.uint8)
    strokes[0] = 2
    fitted = fit_polynomial(pixels[1:].reshape(-1, 3), order if metric == "polynomial" else 1)

    def squared(p, q):
        if metric == "hsv":
            return euclidean(steps.to_cylinder(*p), steps.to_cylinder(*q))
        if weights is None:
            return fitted.squared(np.array([p - q, q - p])).mean()
        p, q, formula = steps.to_lab(*p), steps.to_lab(*q), getattr(steps, metric)
        return formula(p, q, (*weights, 1.0)[:3]) + formula(q, p, (*weights, 1.0)[:3])

    tree = build_hierarchy(pixels, metric, strokes, order, weights=weights)
    assert_same_order(tree, pixels, squared)


def test_a_rising_row_merges_from_the_left():
    tree = merge_pixels(np.array([[[0], [1], [5], [11]]], np.uint8))
    assert [tree.cut(k)[0].tolist() for k in (3, 2)] == [[1, 1, 2, 3], [1, 1, 1, 2]]


@given(arrays(np.uint8, shapes), st.integers(1, 20))
def test_bulk_merging_gives_nested_cuts_of_exactly_k_connected_regions(pixels, exact_from):
    tree = build_hierarchy(pixels, "rgb", exact_from=exact_from)
    coarser = tree.cut(1)
    for k in range(1, pixels.size // 3 + 1):
        cut = tree.cut(k)
        assert [ndimage.label(cut == n)[1] for n in range(1, cut.max() + 1)] == [1] * k
        assert len(set(zip(cut.flat, coarser.flat, strict=True))) == k
        np.testing.assert_array_equal(tree.top(k).cut(max(k - 1, 1))[cut - 1], coarser)
        coarser = cut


def test_bulk_merging_finds_what_the_exact_order_finds():
    pixels, _ = draw_frame(1, ("river",), shape=(120, 160))
    bulk, exact = (build_hierarchy(pixels, "cmc", exact_from=n).cut(2) for n in (1000, 10**6))
    assert score_partition(bulk, exact).mean < 0.02


@pytest.mark.parametrize("pattern", ["flat", "ramp", "specks", "chequer"])
def test_images_full_of_ties_take_few_rounds(pattern, monkeypatch):
    rows, cols = np.indices((300, 300))
    grey = {
        "flat": 0 * rows,
        "ramp": cols // 2,
        "specks": rows % 2 * (cols % 2) * 255,
        "chequer": (rows + cols) % 2 * 255,
    }[pattern]
    rounds, merge_cheap = [], steps.merge_cheap
    monkeypatch.setattr(steps, "merge_cheap", lambda *args: rounds.append(1) or merge_cheap(*args))
    assert merge_pixels(grey[..., None].astype(np.uint8)).cut(5).max() == 5
    assert len(rounds) < 20


def test_learnt_keeps_a_two_coloured_object_whole_where_rgb_does_not():
    pixels, disc, strokes = striped_disc()
    learnt, rgb = (build_hierarchy(pixels, name, strokes).cut(2) for name in (None, "rgb"))
    assert score_partition(learnt, disc + 1).mean < 0.05
    assert score_partition(rgb, disc + 1).mean > 0.1


@pytest.mark.parametrize("metric", ["mahalanobis", "polynomial", "learnt"])
def test_background_strokes_teach_only_when_there_are_no_others(metric):
    pixels, _, strokes = striped_disc()
    both, own, other = (
        build_hierarchy(pixels, metric, strokes * np.isin(strokes, kept)).cut(30)
        for kept in ((1, 2), 1, 2)
    )
    np.testing.assert_array_equal(both, own)
    assert (other != own).any()


def test_learnt_sets_an_object_apart_from_a_stroked_background():
    pixels, disc, strokes = striped_disc()
    cut = build_hierarchy(pixels, "learnt", strokes * (strokes == 2)).cut(2)
    assert score_partition(cut, disc + 1).mean < 0.05


@pytest.mark.parametrize("shape", [(1, 1), (1, 9), (2, 2), (40, 3)])
@pytest.mark.parametrize("value", [1, 2])
def test_learnt_copes_with_a_tiny_flat_image_stroked_all_over(shape, value):
    pixels, strokes = np.full((*shape, 3), 90, np.uint8), np.full(shape, value, np.uint8)
    assert build_hierarchy(pixels, "learnt", strokes).cut(strokes.size).max() == strokes.size


def test_few_or_grey_samples_are_reported(caplog):
    caplog.set_level("INFO", "dossel")
    grey = np.repeat(np.arange(100, dtype=np.uint8).reshape(10, 10, 1), 3, axis=2)
    build_hierarchy(grey, "polynomial", np.ones((10, 10), np.uint8), 3)
    assert "only 100 pixels" in caplog.text
    assert "support order 1, not 3" in caplog.text


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"metric": "lab"}, ", ".join(METRICS)),
        ({"metric": "polynomial"}, "learns from strokes"),
        ({"order": 5}, "order must be"),
        ({"metric": "rgb", "weights": (1, 1)}, "rgb has none"),
        ({"metric": "cmc", "weights": (0, 1)}, "l:c"),
        ({"weights": (1, float("nan"), 1)}, "kL:kC:kH"),
    ],
)
def test_a_wrong_option_is_named(options, message):
    with pytest.raises(InputError, match=message):
        build_hierarchy(np.zeros((4, 4, 3), np.uint8), **options)


@pytest.mark.parametrize(("side", "exact_from"), [(8000, 4096), (1001, 10**9)])
def test_an_image_past_the_limit_is_refused_before_any_work(side, exact_from):
    with pytest.raises(LimitError):
        build_hierarchy(np.broadcast_to(np.uint8(0), (side, side, 3)), exact_from=exact_from)


def test_learnt_singles_out_a_small_object_and_spends_other_regions_on_the_scene():
    pixels, labels = draw_frame(3, ("river",), shape=(240, 320))
    row, col = np.unravel_index(
        ndimage.distance_transform_edt(labels == 1)[20:-20, 20:-20].argmax(), (200, 280)
    )
    roof, strokes = np.zeros(labels.shape, bool), np.zeros_like(labels)
    roof[row + 15 : row + 25, col + 15 : col + 25], strokes[row + 20, col + 18 : col + 23] = True, 1
    pixels[roof] = (170, 90, 70)
    tree = build_hierarchy(pixels, "learnt", strokes)
    assert best_union_iou(overlaps(tree.cut(2), roof)) > 0.8
    assert best_union_iou(overlaps(tree.cut(6), labels == 2)) > 0.8
