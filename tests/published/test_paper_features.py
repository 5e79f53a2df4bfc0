import cv2
import numpy as np
import pytest
from scipy import ndimage

from dossel.errors import InputError
from dossel.published.pixels import feature_sets as paper_sets
from dossel.published.pixels.baselines import components, otsu_levels, sobel, watershed_basins
from dossel.published.pixels.feature_sets import FeatureSet
from dossel.published.pixels.features import NAMES, SCALES, Blur, paper_features

A = np.array([[1, 2, 1], [0, 0, 0], [-1, -2, -1]])


def texture(shape, seed=0):
    noise = np.random.default_rng(seed).normal(0, 1, (*shape, 3))
    return (128 + 200 * ndimage.gaussian_filter(noise, (2, 2, 0))).clip(0, 255).astype(np.uint8)


def correlate(plane, kernel):
    return ndimage.correlate(plane, kernel, mode="nearest")


def derivatives(plane):
    u, v = correlate(plane, A), correlate(plane, A.T)
    a, b, d = correlate(u, A), correlate(u, A.T), correlate(v, A.T)
    t, r = a + d, (a - d) ** 2 + 4 * b**2
    with np.errstate(invalid="ignore"):
        angle = np.nan_to_num(np.arccos((a - d) / np.sqrt(r)) / 2) * np.where(b < 0, -1, 1)
    size, root = np.sqrt(a**2 + b**2 + d**2), np.sqrt(r / 2)
    return [np.hypot(u, v), size, t, a * d - b**2, t / 2 + root, t / 2 - root, angle, t**2 * r, r]


def oracle(plane):
    """The 75 filters of one channel, straight from their formulas."""
    results, finer = derivatives(plane), []
    for s in SCALES:
        radius = int(np.ceil(4.127 * 0.4 * s))
        smooth = ndimage.gaussian_filter(plane, 0.4 * s, mode="nearest", radius=radius)
        results += [smooth, *derivatives(smooth), *(sharper - smooth for sharper in finer)]
        finer.append(smooth)
    y, x = np.mgrid[-9:10, -9:10]
    lines = []
    for w in np.radians(range(0, 180, 18)):
        across, along = x * np.cos(w) + y * np.sin(w), y * np.cos(w) - x * np.sin(w)
        line = (across >= -0.5) & (across < 1.5) & (along >= -9.01) & (along < 10)
        lines.append(correlate(plane, line * 1.0) / line.sum())
    results += [f(lines, axis=0) for f in (np.mean, np.max, np.min, np.sum)]
    results += [np.std(lines, axis=0, ddof=1), np.median(lines, axis=0)]
    return np.floor(np.clip(results, 0, 255) + 0.5)


def test_every_feature_matches_trainable_weka_segmentation(data):
    with np.load(data / "geoma/reference-features.npz") as reference:
        ours = paper_features(reference["image"]).transpose(1, 2, 0) / 3
        assert np.abs(ours - reference["features"]).mean(axis=(0, 1)).max() <= 0.1


@pytest.mark.parametrize("shape", [(40, 53), (1, 9), (3, 1)])
def test_the_filters_follow_their_formulas(shape):
    rgb = texture(shape)
    expected = sum(oracle(rgb[..., band].astype(float)) for band in range(3))
    wrong = np.abs(paper_features(rgb)[4:] - expected).mean(axis=(1, 2)) / 3
    if min(shape) == 1:  # there, only rounding decides the sign that the orientation hangs on
        wrong = wrong[["Orientation" not in name for name in NAMES[4:]]]
    assert wrong.max() < 0.02


def test_the_first_four_are_the_mean_and_hsb():
    rgb = np.array([[(255, 0, 0), (0, 200, 0), (10, 20, 110), (200, 100, 150), (0, 0, 0)]], "u1")
    assert (paper_features(rgb)[:4, 0].T / 3).tolist() == [
        [85, 0, 255, 255],
        [200 / 3, 85, 255, 200],
        [140 / 3, 165, 231, 110],
        [150, 233, 127, 200],
        [0, 0, 0, 0],
    ]


def test_there_are_79_names_in_the_originals_order():
    assert len(set(NAMES)) == 79
    assert NAMES[13] == "Gaussian_blur_1.0"
    assert NAMES[69:73] == tuple(f"Difference_of_gaussians_16.0_{t}.0" for t in (1, 2, 4, 8))


def test_the_blur_is_a_normalised_5_by_5_gaussian_of_sigma_2():
    rgb = texture((20, 20))
    expected = ndimage.gaussian_filter(rgb * 1.0, 2, mode="nearest", radius=2, axes=(0, 1))
    assert np.abs(Blur().apply(rgb) - expected).max() <= 0.501


@pytest.mark.parametrize("kind", ["median", "bilateral"])
def test_the_other_blurs_smooth_noise_and_keep_an_edge(kind):
    clean = np.repeat([40, 200], 10)[None, :, None] + np.zeros((20, 1, 3))
    noisy = (clean + np.random.default_rng(0).normal(0, 5, clean.shape)).astype(np.uint8)
    assert np.abs(Blur(kind).apply(noisy) - clean).mean() < np.abs(noisy - clean).mean() / 1.5


@pytest.mark.parametrize(
    "settings", [{"kind": "box"}, {"size": 4}, {"size": 33}, {"sigma": 0}, {"sigma": np.nan}]
)
def test_an_impossible_blur_is_refused(settings):
    with pytest.raises(InputError, match="--blur"):
        Blur(**settings)


def stitched(features, rgb, valid=None):
    whole = np.zeros((len(features.names(3)), *rgb.shape[:2]), np.uint16)
    for tile in features.tiles(rgb, valid, None):
        part = whole[:, *tile.window]
        planes = tile.planes.repeat(tile.cell, 1).repeat(tile.cell, 2)
        part[:] = planes[:, : part.shape[1], : part.shape[2]]
    return whole


@pytest.mark.parametrize("holes", [False, True])
@pytest.mark.parametrize(
    "features", [FeatureSet(), FeatureSet(blur=Blur("median", 15)), FeatureSet("pyramid")]
)
def test_tiles_equal_the_whole(monkeypatch, features, holes):
    rgb, valid = texture((171, 301)), np.ones((171, 301), bool)
    if holes:
        cv2.circle(valid.view(np.uint8), (150, 90), 70, 0, -1)
    whole = stitched(features, rgb, valid if holes else None)
    monkeypatch.setattr(paper_sets, "TILE", 128)
    tiled = stitched(features, rgb, valid if holes else None)
    assert np.array_equal(tiled[:, valid], whole[:, valid])


def test_no_data_does_not_enter_the_features():
    rgb, valid = texture((60, 80)), np.ones((60, 80), bool)
    valid[:, 50:] = False
    black, white = (np.where(valid[..., None], rgb, np.uint8(fill)) for fill in (0, 255))
    assert np.array_equal(
        stitched(FeatureSet(), black, valid), stitched(FeatureSet(), white, valid)
    )


def test_the_baselines_find_three_plain_bands():
    bands = np.repeat([1, 3, 2], 12)[None].repeat(9, 0)
    rgb = (bands * 70).astype(np.uint8)[..., None].repeat(3, 2)
    assert np.array_equal(otsu_levels(rgb), bands)
    assert components(otsu_levels(rgb))[0] == watershed_basins(rgb).max() == 3
    assert sobel(rgb).max() == 4 * 140


def test_components_join_at_corners_and_leave_out_no_data():
    count, numbers = components(np.array([[1, 2, 0, 1], [2, 1, 0, 1]], np.uint8))
    assert (count, numbers.tolist()) == (3, [[1, 3, 0, 2], [3, 1, 0, 2]])
