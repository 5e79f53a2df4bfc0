import numpy as np
import pytest
from sklearn.ensemble import HistGradientBoostingClassifier

from dossel.model.boosting import fit_boosted


def lesson(classes):
    table = np.random.default_rng(0).integers(0, 256, (6, 2500), np.uint8)
    return table, (table[0] // 64 + (table[3] > table[4])) % classes


@pytest.mark.parametrize("classes", [2, 4])
def test_the_kernel_scores_as_the_library_that_fitted_it(classes, monkeypatch):
    fitted, fit = [], HistGradientBoostingClassifier.fit

    def spy(self, *arguments, **options):
        fitted.append(self)
        return fit(self, *arguments, **options)

    monkeypatch.setattr(HistGradientBoostingClassifier, "fit", spy)
    table, labels = lesson(classes)
    trees = fit_boosted(table, labels, classes, rounds=8)
    unseen = np.ascontiguousarray(table[::-1])
    odds = np.exp(trees.scores(unseen))
    assert pytest.approx(fitted[0].predict_proba(unseen.T), abs=1e-5) == (odds / odds.sum(0)).T


def test_stopping_early_gives_the_same_classes():
    table, labels = lesson(4)
    trees = fit_boosted(table, labels, 4, rounds=40)
    quick, full = trees.quick_scores(table), trees.scores(table)
    assert (quick.argmax(0) == full.argmax(0)).mean() > 0.999
    assert 0.2 < np.isclose(quick, full, atol=1e-4).all(0).mean() < 0.9


def test_a_class_that_was_never_seen_is_never_given():
    table, labels = lesson(2)
    assert set(fit_boosted(table, labels * 2, 3, rounds=5).scores(table).argmax(0)) == {0, 2}
    assert set(fit_boosted(table, labels * 0 + 1, 3).scores(table).argmax(0)) == {1}
