import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from tdlab.analysis.choices.behavior import analyse_behavior
from tdlab.analysis.choices.simulation import simulate_runs
from tdlab.analysis.report.claims import Claim, effect
from tdlab.analysis.report.findings import behavior_findings
from tdlab.analysis.report.paper import outline_of

RISE = Claim(+1, "it rose", "it fell")


def verdict(values, errors=None, trials=200):
    found = effect(values, errors or [np.nan] * len(values), [trials] * len(values))
    return RISE.judge(found, found.text("µV")).verdict


@given(st.lists(st.integers(-20, 20), min_size=2, max_size=12), st.integers(-15, 15))
def test_the_words_follow_an_independent_t_test(spread, shift):
    values = np.array(spread) + shift
    if np.ptp(values) == 0:
        expected = "cannot tell"
    elif stats.ttest_1samp(values, 0).pvalue >= 0.05:
        expected = "not found"
    else:
        expected = "found" if values.mean() > 0 else "caution"
    assert verdict(values) == expected


@pytest.mark.parametrize(
    ("values", "errors", "expected"),
    [
        ([4.0], [2.0], "found"),
        ([3.8], [2.0], "not found"),
        ([-4.0], [2.0], "caution"),
        ([9.0, np.nan], [2.0, 2.0], "cannot tell"),
        ([4.0], [np.nan], "cannot tell"),
        ([np.nan], [np.nan], "cannot tell"),
    ],
)
def test_one_person_is_judged_by_their_own_standard_error(values, errors, expected):
    assert verdict(values, errors) == expected


@pytest.mark.parametrize("trials", [3, 40])
def test_one_persons_noise_is_seldom_called_an_effect(trials):
    rng, claims = np.random.default_rng(0), 0
    for _ in range(1000):
        rare, common = rng.normal(size=trials), rng.normal(size=4 * trials)
        se = np.hypot(*(cell.std(ddof=1) / len(cell) ** 0.5 for cell in (rare, common)))
        claims += verdict([rare.mean() - common.mean()], [se], trials) != "not found"
    assert 0 < claims <= 65


@pytest.mark.parametrize("people", [1, 13])
def test_learning_is_found_in_learners_only(people):
    def verdicts(change=lambda trials: trials, **parameters):
        trials = simulate_runs("q-learning", parameters, runs=people, blocks=2).frame()
        result = analyse_behavior(change(trials), runs=5, free=False)
        return [finding.verdict for finding in behavior_findings(result, outline_of(result.task))]

    assert verdicts() == ["found", "found"]
    assert verdicts(alpha=0) == ["not found", "not found"]
    assert verdicts(lambda trials: trials.assign(trial=401 - trials.trial))[0] == "caution"
