from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.stats import ttest_rel

from tdlab.analysis.affect.control import fit_control
from tdlab.analysis.affect.control.tracking import tracking_table, tracking_vs_watch
from tdlab.analysis.affect.significance import verdict_of
from tdlab.analysis.affect.simulate.steps import Dynamics, simulate_people
from tdlab.analysis.affect.steps import steps_table
from tdlab.analysis.affect.values import FitOptions
from tdlab.errors import TdlabError

QUICK = FitOptions(trees=5)
LINGERING = Dynamics(control=0, linger=0.8)


def fit(people):
    return fit_control(steps_table(people, simulated=True), QUICK, jobs=1)


def test_a_planted_controller_is_found():
    result = fit(simulate_people(16, Dynamics(control=0.5)))
    assert result.verdict == "found"
    assert "steadier" not in result.summary()
    assert result.tests["test"].value_counts().to_dict() == {
        "poster": 11,
        "advantage-vs-watch": 11,
        "tracking-vs-watch": 1,
    }
    assert result.tests.loc[result.tests["primary"], "p"].item() == result.primary.p


def test_the_posters_test_passes_without_control_where_the_verdict_does_not():
    result = fit(simulate_people(12, LINGERING))
    poster = result.tests[result.tests["test"] == "poster"]
    assert (poster[["p", "no_control_p"]] < 0.001).all(axis=None)
    assert result.verdict == "not found"
    assert "pure noise of the same size, it did so at 11 of 11" in result.summary()


def test_valence_that_is_only_steadier_in_recall_is_pointed_out():
    def steadied(person):
        return replace(person, valence=person.valence * np.where(person.recall, 0.3, 1)[:, None])

    people = [steadied(person) for person in simulate_people(16, Dynamics(0, 0, 0.9))]
    assert "may only have been steadier" in fit(people).summary()


def test_without_watch_trials_control_cannot_be_told():
    result = fit(simulate_people(4, Dynamics(control=0.9), watch_trials=0))
    assert result.verdict == "cannot tell"
    assert "cannot be told from a lingering response" in result.summary()
    assert set(result.tests["test"]) == {"poster"}


def test_people_without_watch_trials_are_counted_out_of_the_primary_test():
    people = simulate_people(4) + simulate_people(5, watch_trials=0)[4:]
    result = fit(people)
    assert result.primary == tracking_vs_watch(people[:4])
    assert "watch trials: 1 of 5 people" in result.summary()


def test_the_primary_test_is_a_one_sided_paired_t_test():
    people = simulate_people(10, Dynamics(control=0.1))
    errors = tracking_table(people).pivot(
        index="participant", columns="condition", values="tracking_error"
    )
    expected = ttest_rel(errors["watch"], errors["recall"], alternative="greater")
    assert tracking_vs_watch(people)[:2] == pytest.approx((expected.statistic, expected.pvalue))


def test_tracking_better_in_watch_trials_is_not_control():
    people = [replace(p, recall=~p.recall) for p in simulate_people(20, Dynamics(control=0.5))]
    assert tracking_vs_watch(people).p > 0.99


@pytest.mark.parametrize(
    ("dynamics", "least", "most"),
    [(Dynamics(0, 0, 0), 0, 10), (LINGERING, 0, 10), (Dynamics(), 80, 100)],
)
def test_the_verdict_holds_its_rate_over_a_hundred_small_studies(dynamics, least, most):
    tests = [tracking_vs_watch(simulate_people(12, dynamics, seed=seed)) for seed in range(100)]
    assert least <= [verdict_of(test) for test in tests].count("found") <= most


def test_ids_that_lost_their_leading_zeros_give_the_same_tests():
    people = simulate_people(10, recall_trials=4, watch_trials=4)
    stripped = [replace(person, participant=person.participant.lstrip("0")) for person in people]
    pd.testing.assert_frame_equal(fit(stripped).tests, fit(people).tests)


def test_one_person_is_refused():
    with pytest.raises(TdlabError, match="fewer than two people"):
        fit(simulate_people(1))


@pytest.mark.parametrize(
    "bad", [{"action_cost": -1}, {"action_cost": np.nan}, {"trees": 0}, {"seed": -1}, {"bins": "x"}]
)
def test_impossible_options_are_refused(bad):
    with pytest.raises(TdlabError):
        FitOptions(**bad)
