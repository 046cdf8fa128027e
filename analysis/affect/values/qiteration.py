"""Fitted Q-iteration (Ernst, Geurts and Wehenkel 2005), for many discounts at once."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tdlab.errors import TdlabError

from ..steps import Floats
from .trees import Forest, Integers, grow_forest

TOLERANCE = 1e-6  # of the largest reward
ROUGH = 1e-2  # the same, for values that only guide the splits
MAX_ITERATIONS = 20_000


@dataclass(frozen=True)
class Transitions:
    """One row a transition. Actions count from 0 to `n_actions` - 1."""

    states: Floats
    actions: Integers
    rewards: Floats
    next_states: Floats
    terminal: NDArray[np.bool_]
    n_actions: int


@dataclass(frozen=True)
class QFunction:
    """Call it with states to get their values: states x actions x discounts."""

    forests: list[tuple[Forest, Floats]]  # each with its share of the targets
    shape: tuple[int, int]  # actions, discounts

    def __call__(self, states: Floats) -> Floats:
        values = np.zeros((len(states), *self.shape))
        for forest, targets in self.forests:
            forest.add_predictions(states, targets, values)
        return values


def fit_q(
    transitions: Transitions,
    gammas: ArrayLike,
    *,
    trees: int = 50,
    min_split: int = 5,
    seed: int | Sequence[int] = 0,
) -> QFunction:
    """The Q-function of these transitions at each discount.

    Trees are not grown again at each iteration. One forest is grown on the rewards, which are
    the values at γ = 0, and one on the values that it gives at γ = 1. Each discount takes the
    share γ of its predictions from the second, so that results are smooth in γ.
    """
    gamma = np.atleast_1d(np.asarray(gammas, dtype=np.float64))
    if not ((gamma >= 0) & (gamma <= 1)).all():
        raise TdlabError(f"Discounts lie from 0 to 1, which {gamma.tolist()} do not.")
    grow = partial(
        grow_forest,
        transitions.states,
        transitions.actions,
        n_actions=transitions.n_actions,
        trees=trees,
        min_split=min_split,
        rng=np.random.default_rng(seed),
    )
    near = grow(transitions.rewards)
    near_weights = _next_state_weights(near, transitions)
    rough = _iterate(transitions, np.ones(1), lambda targets: near_weights @ targets, ROUGH)
    far = grow(rough[:, 0])
    weights = np.hstack([near_weights, _next_state_weights(far, transitions)])

    def shares(targets: Floats) -> list[Floats]:
        return [(1 - gamma) * targets, gamma * targets]

    targets = _iterate(transitions, gamma, lambda q: weights @ np.vstack(shares(q)), TOLERANCE)
    forests = list(zip((near, far), shares(targets), strict=True))
    return QFunction(forests, (transitions.n_actions, len(gamma)))


def _next_state_weights(forest: Forest, transitions: Transitions) -> Floats:
    """The weight of each target (column) in the value of each action and next state (row)."""
    states, n = transitions.next_states[~transitions.terminal], len(transitions.rewards)
    weights = np.zeros((len(states), transitions.n_actions, n))
    forest.add_predictions(states, np.eye(n), weights)
    return weights.transpose(1, 0, 2).reshape(-1, n)


def _iterate(
    transitions: Transitions, gamma: Floats, next_q: Callable[[Floats], Floats], tolerance: float
) -> Floats:
    """Repeat Q(s, u) = r + γ · max Q(s′, ·) until it stands still: transitions x discounts.

    Nothing follows a terminal transition, which is why γ = 1 converges too.
    """
    going_on = ~transitions.terminal
    rewards = transitions.rewards[going_on, None]
    targets = np.outer(transitions.rewards, np.ones(len(gamma)))
    still = tolerance * np.abs(transitions.rewards).max()
    for _ in range(MAX_ITERATIONS):
        best_next = next_q(targets).reshape(transitions.n_actions, -1, len(gamma)).max(axis=0)
        updated = rewards + gamma * best_next
        change = np.abs(updated - targets[going_on]).max()
        targets[going_on] = updated
        if change <= still:
            return targets
    raise TdlabError(
        f"Fitted Q-iteration did not settle in {MAX_ITERATIONS:,} iterations: "
        "from some states, no run of actions leads to the end of a trial."
    )


def median_q(by_model: Sequence[Floats]) -> Floats:
    """The ensemble's values: the median of its models'."""
    values = np.stack(by_model, axis=-1)
    # Sorting short rows is several times faster than np.median's selection.
    values.sort(axis=-1)
    return (values[..., (len(by_model) - 1) // 2] + values[..., len(by_model) // 2]) / 2
