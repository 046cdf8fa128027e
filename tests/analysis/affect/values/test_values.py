from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from tdlab.analysis.affect.simulate.steps import Dynamics, simulate_people
from tdlab.analysis.affect.steps import PersonSteps
from tdlab.analysis.affect.values import FitOptions, bin_actions, rewards, score_people

QUICK = FitOptions(trees=5)


def one_trial(goal, valence):
    return PersonSteps(
        "a",
        np.ones(1),
        np.ones(1, bool),
        np.array([goal]),
        np.array([valence]),
        np.zeros((1, 5, 5)),
    )


def test_the_reward_is_minus_the_distance_of_the_next_valence_and_the_cost():
    person, actions = one_trial(1.0, [9.0, 0.0, 1.0, 3.0, 0.5]), np.array([[0, 2, 3, 1]])
    assert rewards(person, actions, FitOptions()).tolist() == [[-1, 0, -2, -0.5]]
    assert rewards(person, actions, FitOptions(action_cost=2)).tolist() == [[-5, 0, -4, -2.5]]
    z = (np.array([1, 0, -2, 0.5]) + 0.125) / np.std([1, 0, -2, 0.5])
    assert rewards(person, actions, FitOptions(standardize=True))[0] == pytest.approx(-abs(z))


def test_actions_are_cut_at_one_and_two_sds_of_the_group_or_the_person():
    (calm,) = simulate_people(1, Dynamics(0, 0, 0), recall_trials=900, watch_trials=0)
    people = [calm, replace(calm, valence=100 * calm.valence)]
    own = bin_actions(people, "person")
    shares = np.bincount(own[0].ravel()) / own[0].size
    assert shares == pytest.approx([0.023, 0.136, 0.683, 0.136, 0.023], abs=0.02)
    assert (own[0] == own[1]).all()
    assert (bin_actions(people, "group")[0] == 2).all()


def test_a_person_is_scored_by_the_others_models_alone():
    people = simulate_people(2)
    # Goals shape a person's own model, and neither their states nor their actions.
    changed = [replace(people[0], goal=people[0].goal + 5), people[1]]
    before, after = (score_people(p, QUICK).set_index("participant") for p in (people, changed))
    pd.testing.assert_frame_equal(before.loc["01"], after.loc["01"])
    assert (after.loc["02", "on_policy_q"] < before.loc["02", "on_policy_q"] - 2).all()
