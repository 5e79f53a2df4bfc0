from dataclasses import replace

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from dossel.detection.results import REVIEW_THRESHOLD
from dossel.model.file import load_model, save_model
from dossel.sightings.ranking import Ranking, judged_with
from dossel.sightings.records import Lead, Verdict

FOREST, SANDBANK, ROAD, PASTURE = range(4)
KINDS = np.repeat(range(4), [300, 60, 10, 10])
SCORES = [0.0, 0.9, 0.7, 0.0]


def leads_of(kinds, scores, flight=1):
    """Things of one kind have like descriptors, on every flight."""
    looks = np.random.default_rng(0).normal(size=(4, 200))[kinds]
    looks += np.random.default_rng(flight).normal(0, 0.5, looks.shape)
    return [
        Lead("clearing", scores[kind], None, (0, 0), (0, 0, 1, 1), look.tobytes())
        for kind, look in zip(kinds, looks.astype(np.float16), strict=True)
    ]


def rank(kinds, scores, verdicts, kept=None):
    said = {row: v if isinstance(v, Verdict) else Verdict(v) for row, v in verdicts.items()}
    return Ranking(leads_of(kinds, scores), kept).scores(np.arange(len(kinds)), said)


def test_what_looks_like_a_named_mine_comes_before_other_confirmed_clearings():
    own, confirmed = [0.0, 0.9, 0.9, 0.7], dict.fromkeys(range(300, 330), True)
    plain = rank(KINDS, own, confirmed | {370: True, 371: True})
    named = rank(KINDS, own, confirmed | dict.fromkeys((370, 371), Verdict(True, kind="mining")))
    assert plain[372:].max() < plain[330:360].max()
    assert named[372:].min() > named[330:370].max()


def test_a_model_carries_verdicts_to_another_flight_and_keeps_the_rare_ones(tmp_path):
    leads = leads_of(np.repeat([PASTURE, SANDBANK], [4, 3000]), SCORES, flight=2)
    said = [Verdict(True, kind="mining")] * 4 + [Verdict(False)] * 3000
    judged = judged_with(None, zip(leads, said, strict=True))
    assert len(judged.kinds) == 2000
    assert judged.kinds.count("mining") == 4
    save_model(replace(load_model(), judged=judged), tmp_path / "taught.dossel")
    scores = rank(KINDS, SCORES, {}, load_model(tmp_path / "taught.dossel").judged)
    assert scores[KINDS == PASTURE].min() > REVIEW_THRESHOLD > scores[KINDS == SANDBANK].max()
    assert scores[KINDS == ROAD].min() > REVIEW_THRESHOLD


def test_a_later_verdict_on_the_same_thing_replaces_the_one_that_a_model_kept():
    [lead] = leads_of([ROAD], SCORES)
    kept = judged_with(None, [(lead, Verdict(False))])
    assert judged_with(kept, [(lead, Verdict(True))]).confirmed.tolist() == [True]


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
