from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tdlab.analysis.affect.values.qiteration import Transitions, fit_q, median_q
from tdlab.analysis.affect.values.trees import LEAF, grow_forest
from tdlab.errors import TdlabError

MOVES = [(0, 1), (0, -1), (1, 0), (-1, 0)]


def grid_world(size=5):
    """Every move from every cell but the last corner, which ends the walk. Each costs 1."""
    cells = np.array(list(product(range(size), repeat=2))[:-1], dtype=float)
    states = np.repeat(cells, len(MOVES), axis=0)
    actions = np.tile(np.arange(len(MOVES)), len(cells))
    after = np.clip(states + np.array(MOVES)[actions], 0, size - 1)
    ends = (after == size - 1).all(axis=1)
    return cells, Transitions(states, actions, -np.ones(len(states)), after, ends, len(MOVES))


def value_iteration(world, gamma, size=5):
    following = (world.next_states @ [size, 1]).astype(int)
    q = np.zeros(len(following))
    for _ in range(200):
        value = np.append(q.reshape(-1, len(MOVES)).max(axis=1), 0)
        q = world.rewards + gamma * value[following]
    return q.reshape(-1, len(MOVES))


def random_trials(seed, n=30):
    rng = np.random.default_rng(seed)
    states = rng.normal(size=(n, 5, 3))
    before, after = states[:, :-1].reshape(-1, 3), states[:, 1:].reshape(-1, 3)
    ends = np.arange(4 * n) % 4 == 3
    return Transitions(before, rng.integers(5, size=4 * n), -abs(before[:, 0]), after, ends, 5)


def test_the_solver_matches_exact_value_iteration_on_a_grid_world():
    cells, world = grid_world()
    gammas = [0.0, 0.5, 1.0]
    q = fit_q(world, gammas, min_split=2)(cells)
    for index, gamma in enumerate(gammas):
        assert q[..., index] == pytest.approx(value_iteration(world, gamma), abs=1e-5)
    assert q[0, :, 2].max() == pytest.approx(-8)


def test_every_discount_up_to_one_reaches_the_bellman_fixed_point():
    trials, gammas = random_trials(0), np.linspace(0, 1, 11)
    q = fit_q(trials, gammas)
    future = q(trials.next_states).max(axis=1) * ~trials.terminal[:, None]
    targets = sum(share for _, share in q.forests)
    assert targets == pytest.approx(trials.rewards[:, None] + gammas * future, abs=1e-5)


def test_discounts_above_one_are_refused():
    with pytest.raises(TdlabError, match="from 0 to 1"):
        fit_q(random_trials(0), [0.9, 1.1])


def test_an_undiscounted_walk_that_never_ends_is_refused():
    _, world = grid_world(2)
    world.terminal[:] = False
    with pytest.raises(TdlabError, match="did not settle"):
        fit_q(world, 1.0, trees=1)


@pytest.mark.parametrize("count", [1, 2, 5])
def test_the_ensemble_is_the_median_of_its_models(count):
    models = [fit_q(random_trials(seed), [0, 0.5], trees=3) for seed in range(count)]
    states = random_trials(9).states
    values = [model(states) for model in models]
    assert median_q(values) == pytest.approx(np.median(values, axis=0))


@given(st.integers(0, 1000), st.integers(1, 30), st.integers(2, 8), st.integers(0, 2))
def test_a_prediction_is_the_mean_over_trees_of_the_rows_that_share_its_leaf(
    seed, n, min_split, decimals
):
    rng = np.random.default_rng(seed)
    states, actions = rng.normal(size=(n, 2)).round(decimals), rng.integers(3, size=n)
    targets = rng.normal(size=(n, 2))
    forest = grow_forest(
        states, actions, targets[:, 0], n_actions=3, trees=2, min_split=min_split, rng=rng
    )

    def leaf(tree, point):
        node = 0
        while (feature := forest.feature[tree, node]) != LEAF:
            node = forest.left[tree, node] + (point[feature] > forest.threshold[tree, node])
        return node

    leaves = np.array([[leaf(t, row) for row in np.c_[states, actions]] for t in range(2)])
    queries = rng.normal(size=(4, 2))
    predicted = np.zeros((4, 3, 2))
    forest.add_predictions(queries, targets, predicted)
    for row, action in product(range(4), range(3)):
        means = [targets[leaves[t] == leaf(t, [*queries[row], action])].mean(0) for t in range(2)]
        assert predicted[row, action] == pytest.approx(np.mean(means, axis=0))
