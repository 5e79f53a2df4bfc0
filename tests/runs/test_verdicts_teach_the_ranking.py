import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dossel.detection.evidence import Evidence
from dossel.runs.ranking import REVIEW_THRESHOLD, choose_looks, default_looks, rank

FOREST, SANDBANK, ROAD, PASTURE = range(4)


def flight(kinds, scores, looked=True, seed=0):
    """Frames of one kind have like features."""
    random = np.random.default_rng(seed)
    typical = random.normal(size=(4, 2, 200))

    def frame(kind):
        swept, seen = (typical[kind] + random.normal(0, 0.5, (2, 200))).astype(np.float16)
        has_look = random.random() < looked
        return Evidence((1.0,), (), scores[kind], 0.0, None, swept, seen if has_look else None)

    return [frame(kind) for kind in kinds]


KINDS = np.repeat(range(4), [300, 60, 10, 10])
SCORES = [0.0, 0.9, 0.7, 0.0]


@pytest.mark.parametrize("looked", [0, 0.5, 1])
def test_like_frames_follow_a_verdict_whatever_the_map_says(looked):
    verdicts = dict.fromkeys(range(300, 306), False) | dict.fromkeys(range(370, 374), True)
    scores = rank(flight(KINDS, SCORES, looked), verdicts)
    assert scores[KINDS == PASTURE].min() > scores[KINDS <= SANDBANK].max()
    assert scores[KINDS == SANDBANK].max() < REVIEW_THRESHOLD


def test_dismissing_sandbanks_leaves_the_roads_and_raises_no_forest():
    scores = rank(flight(KINDS, SCORES), dict.fromkeys(range(300, 350), False))
    assert scores[KINDS == ROAD].min() > REVIEW_THRESHOLD
    assert scores[KINDS == FOREST].max() < 0.06


def test_one_dismissal_lowers_sure_look_alikes_but_hides_none():
    scores = rank(flight(KINDS, [0.0, 0.0, 0.9, 0.0]), {360: False})
    assert REVIEW_THRESHOLD < scores[361:370].min() <= scores[361:370].max() < 0.8


@given(st.integers(1, 12), st.dictionaries(st.integers(0, 11), st.booleans()), st.floats(0, 1))
def test_scores_stay_in_bounds_with_the_judged_at_the_ends(count, verdicts, looked):
    verdicts = {at: verdict for at, verdict in verdicts.items() if at < count}
    frames = flight(np.arange(count) % 4, SCORES, looked)
    scores = rank(frames, verdicts)
    assert ((scores >= 0) & (scores <= 1)).all()
    assert all(scores[at] == verdict for at, verdict in verdicts.items())
    assert (scores == rank(frames, dict(reversed(verdicts.items())))).all()


def test_looks_go_to_the_promising_and_to_the_unusual():
    kinds = np.repeat([FOREST, ROAD, PASTURE], [500, 8, 1])
    assert choose_looks(flight(kinds, SCORES, looked=0), 10)[1:] == list(range(500, 509))


def test_a_small_run_is_looked_at_whole_and_a_large_one_by_a_twentieth():
    assert [default_looks(frames) for frames in (1, 69, 3031, 40_000)] == [1, 69, 152, 2000]
