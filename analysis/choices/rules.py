"""How each model learns from one trial. Equation numbers are Walsh and Anderson's.

A rule is plain Python, written once. The simulated participant calls it as it stands; fitting,
trialwise errors and mass simulation run it compiled. It changes `values`, and returns the
prediction error after each stage's choice: at the next cue, or at the feedback if the trial ends
there. All errors come from the values before the trial.
"""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .shape import START as START
from .shape import Experience, TaskShape

Floats: TypeAlias = NDArray[np.float64]
Errors: TypeAlias = Sequence[float] | Floats
#: The model's parameters, as attributes.
Parameters: TypeAlias = Any


class Values:
    """What a learner knows; new in each block. Choices follow `q`, and the rest serves it."""

    def __init__(self, shape: TaskShape, initial_value: float) -> None:
        size = len(shape.options), max(shape.options)
        #: Action values, by state and action.
        self.q: Floats = np.full(size, float(initial_value))
        #: State values: the critic's, or a planner's max Q(s,·).
        self.v: Floats = np.full(size[0], float(initial_value))
        #: The hybrid's two sets of action values, model-free and model-based.
        self.habit, self.planned = self.q.copy(), self.q.copy()
        #: Room for a trial's errors, one for each stage.
        self.errors: Floats = np.zeros(len(shape.stages))
        #: Free for a lab's own models.
        self.memory: Floats = np.zeros(16)

        # The task's layout, which a learner is taken to know.
        successors = [sorted(set().union(*actions)) for actions in shape.following]
        #: How many actions each state has.
        self.options = np.array(shape.options, np.uint8)
        #: Whether an action leads to another state.
        self.leads_on = np.zeros(size, np.uint8)
        #: The states that lead to others, the latest first.
        self.upstream = np.array(shape.upstream or [START], np.uint8)
        #: The states that any of a state's actions leads to.
        self.successors = np.zeros((size[0], max(1, *map(len, successors))), np.uint8)
        #: The chance of each successor after an action, as learned so far. All are equal at first.
        self.transitions: Floats = np.zeros((*size, self.successors.shape[1]))
        for state in shape.upstream:
            count = len(successors[state])
            self.leads_on[state, : shape.options[state]] = [*map(bool, shape.following[state])]
            self.successors[state, :count] = successors[state]
            self.transitions[state, :, :count] = 1 / count


def q_learning(values: Values, p: Parameters, trial: Experience) -> Errors:
    """Equation 4: the future is worth its best action."""
    q, errors, last = values.q, values.errors, trial.length - 1
    for k in range(last):
        errors[k] = p.gamma * best_value(values, trial.states[k + 1]) - q[step(trial, k)]
    errors[last] = trial.reward - q[step(trial, last)]
    reinforce(q, p, trial, errors)
    return errors


def sarsa(values: Values, p: Parameters, trial: Experience) -> Errors:
    """Equation 5: the future is worth the action that was taken."""
    q, errors, last = values.q, values.errors, trial.length - 1
    for k in range(last):
        errors[k] = p.gamma * q[step(trial, k + 1)] - q[step(trial, k)]
    errors[last] = trial.reward - q[step(trial, last)]
    reinforce(q, p, trial, errors)
    return errors


def actor_critic(values: Values, p: Parameters, trial: Experience) -> Errors:
    """Equations 1 and 2: the future is worth its state, as the critic values it."""
    v, errors, last = values.v, values.errors, trial.length - 1
    for k in range(last):
        errors[k] = p.gamma * v[trial.states[k + 1]] - v[trial.states[k]]
    errors[last] = trial.reward - v[trial.states[last]]
    for k in range(trial.length):
        change = p.alpha * credit(p, trial, errors, k)
        v[trial.states[k]] += change
        values.q[step(trial, k)] += change
    return errors


def monte_carlo(values: Values, p: Parameters, trial: Experience) -> Errors:
    """Credit comes only at the end of the trial, so a cue brings no error."""
    q, errors = values.q, feedback_only(values, trial)
    discounted = float(trial.reward)
    for k in range(trial.length - 1, -1, -1):
        q[step(trial, k)] += p.alpha * (discounted - q[step(trial, k)])
        discounted *= p.gamma
    return errors


def model_based(values: Values, p: Parameters, trial: Experience) -> Errors:
    """Learn what the last action pays and where the others lead, and plan. A cue is no error."""
    errors, last = feedback_only(values, trial), trial.length - 1
    values.q[step(trial, last)] += p.alpha * errors[last]
    learn_transitions(values, p, trial)
    plan(values, values.q, p, trial)
    return errors


def hybrid(values: Values, p: Parameters, trial: Experience) -> Errors:
    """Mix planning with Q-learning, whose errors these are."""
    habit, planned, errors, last = values.habit, values.planned, values.errors, trial.length - 1
    for k in range(last):
        errors[k] = p.gamma * best_in(values, habit, trial.states[k + 1]) - habit[step(trial, k)]
    errors[last] = trial.reward - habit[step(trial, last)]
    reinforce(habit, p, trial, errors)
    # Both parts learn alike what the last action pays.
    values.q[step(trial, last)] = planned[step(trial, last)] = habit[step(trial, last)]
    learn_transitions(values, p, trial)
    plan(values, planned, p, trial)
    for n in range(len(values.upstream)):
        for action in range(habit.shape[1]):
            at = values.upstream[n], action
            values.q[at] = p.weight * planned[at] + (1 - p.weight) * habit[at]
    return errors


def reinforce(q: Floats, p: Parameters, trial: Experience, errors: Errors) -> None:
    """Equation 3, for each action of the trial."""
    for k in range(trial.length):
        q[step(trial, k)] += p.alpha * credit(p, trial, errors, k)


def credit(p: Parameters, trial: Experience, errors: Errors, stage: int) -> float:
    """A stage's error, and the share of the later ones that an eligibility trace passes back."""
    total = errors[trial.length - 1]
    for k in range(trial.length - 2, stage - 1, -1):
        total = errors[k] + p.gamma * p.trace * total
    return float(total)


def feedback_only(values: Values, trial: Experience) -> Floats:
    """The errors of a learner whom a cue teaches nothing about reward."""
    last = trial.length - 1
    for k in range(last):
        values.errors[k] = 0.0
    values.errors[last] = trial.reward - values.q[step(trial, last)]
    return values.errors


def learn_transitions(values: Values, p: Parameters, trial: Experience) -> None:
    """P ← (1 − α)·P, and α more for the state that came."""
    for k in range(trial.length - 1):
        (state, action), came = step(trial, k), 0
        for n in range(values.successors.shape[1]):
            values.transitions[state, action, n] *= 1 - p.alpha
            if values.successors[state, n] == trial.states[k + 1]:
                came = n
        values.transitions[state, action, came] += p.alpha


def plan(values: Values, q: Floats, p: Parameters, trial: Experience) -> None:
    """An action that leads on is worth γ·Σ P(s′)·V(s′), where V(s′) = max Q(s′,·)."""
    v, ended_in = values.v, trial.states[trial.length - 1]
    v[ended_in] = best_in(values, q, ended_in)
    for place in range(len(values.upstream)):
        state = values.upstream[place]
        for action in range(q.shape[1]):
            if values.leads_on[state, action]:
                expected = 0.0
                for n in range(values.successors.shape[1]):
                    expected += (
                        values.transitions[state, action, n] * v[values.successors[state, n]]
                    )
                q[state, action] = p.gamma * expected
        # Nothing leads to the start, which comes last.
        if place < len(values.upstream) - 1:
            v[state] = best_in(values, q, state)


def step(trial: Experience, stage: int) -> tuple[int, int]:
    """The state and the action at a stage, counted from 0."""
    return trial.states[stage], trial.actions[stage]


def best_value(values: Values, state: int) -> float:
    """max Q(s,·)"""
    return best_in(values, values.q, state)


def best_in(values: Values, q: Floats, state: int) -> float:
    best = max(q[state, 0], q[state, 1])
    for action in range(2, q.shape[1]):
        if action < values.options[state]:
            best = max(best, q[state, action])
    return float(best)
