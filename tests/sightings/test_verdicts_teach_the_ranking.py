import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from dossel.detection.results import REVIEW_THRESHOLD
from dossel.model.file import load_model
from dossel.sightings.ranking import Ranking
from dossel.sightings.records import Lead, Verdict

FOREST, SANDBANK, ROAD, PASTURE = range(4)
KINDS = np.repeat(range(4), [300, 60, 10, 10])
SCORES = [0.0, 0.9, 0.7, 0.0]


def rank(kinds, scores, verdicts):
    """Things of one kind have like descriptors."""
    random = np.random.default_rng(0)
    looks = random.normal(size=(4, 200))[kinds] + random.normal(0, 0.5, (len(kinds), 200))
    leads = [
        Lead("clearing", scores[kind], None, (0, 0), (0, 0, 1, 1), look.tobytes())
        for kind, look in zip(kinds, looks.astype(np.float16), strict=True)
    ]
    said = {row: Verdict(confirmed) for row, confirmed in verdicts.items()}
    return Ranking(leads, load_model).scores(np.arange(len(kinds)), said)


def test_like_things_follow_a_verdict_whatever_the_model_says():
    verdicts = dict.fromkeys(range(300, 306), False) | dict.fromkeys(range(370, 374), True)
    scores = rank(KINDS, SCORES, verdicts)
    assert scores[KINDS == PASTURE].min() > scores[KINDS <= SANDBANK].max()
    assert scores[KINDS == SANDBANK].max() < REVIEW_THRESHOLD


def test_dismissing_sandbanks_leaves_the_roads_and_raises_no_forest():
    scores = rank(KINDS, SCORES, dict.fromkeys(range(300, 350), False))
    assert scores[KINDS == ROAD].min() > REVIEW_THRESHOLD
    assert scores[KINDS == FOREST].max() < 0.06


def test_one_dismissal_lowers_sure_look_alikes_but_sinks_none():
    scores = rank(KINDS, [0.0, 0.0, 0.9, 0.0], {360: False})
    assert REVIEW_THRESHOLD < scores[361:370].min() <= scores[361:370].max() < 0.8


@given(st.integers(1, 12), st.dictionaries(st.integers(0, 11), st.booleans()))
def test_scores_stay_in_bounds_in_whatever_order_the_verdicts_came(count, verdicts):
    verdicts, kinds = {at: v for at, v in verdicts.items() if at < count}, np.arange(count) % 4
    scores = rank(kinds, SCORES, verdicts)
    assert ((scores >= 0) & (scores <= 1)).all()
    assert (scores == rank(kinds, SCORES, dict(reversed(verdicts.items())))).all()
