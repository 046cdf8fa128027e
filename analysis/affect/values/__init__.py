"""The poster's analysis: what each person's actions are worth, by the other people's models."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from tdlab.errors import TdlabError

from ...parallel import spread
from ..steps import N_STATES, N_STEPS, Floats, PersonSteps, z_scores
from .qiteration import QFunction, Transitions, fit_q, median_q
from .trees import Integers

GAMMAS = np.arange(11) / 10
BIN_EDGES = (-2, -1, 1, 2)  # in standard deviations of the change in valence
ACTION_SIZES = np.array([-2, -1, 0, 1, 2])
MAX_TREES = 1000
# A walk through a tree costs less for each state the more states share it, until their values
# outgrow the processor's cache. So a few people are scored together.
STATES_A_BATCH = 1000


@dataclass(frozen=True)
class FitOptions:
    """How steps become actions and rewards, and how large the forests are.

    The defaults are the poster's. Its authors' later code has `bins="person"` and
    `standardize=True`, which z-scores the signed error before its size is taken.
    """

    action_cost: float = 0.0
    bins: Literal["group", "person"] = "group"
    standardize: bool = False
    trees: int = 50
    seed: int = 0

    def __post_init__(self) -> None:
        if not 0 <= self.action_cost <= 1e6:
            raise TdlabError(
                f"The action cost must be from 0 to a million, not {self.action_cost}."
            )
        if self.bins not in ("group", "person"):
            raise TdlabError(f"Bins are by group or person, not {self.bins!r}.")
        if not 1 <= self.trees <= MAX_TREES:
            raise TdlabError(f"A forest has 1 to {MAX_TREES:,} trees, not {self.trees}.")
        if self.seed < 0:
            raise TdlabError(f"The seed must be 0 or more, not {self.seed}.")


def bin_actions(people: Sequence[PersonSteps], bins: Literal["group", "person"]) -> list[Integers]:
    """u = the change in decoded valence, as one of five bins: trials x transitions a person."""
    changes = [np.diff(person.valence, axis=1) for person in people]
    group_sd = np.concatenate(changes).std()
    return [
        np.digitize(change, np.multiply(BIN_EDGES, group_sd if bins == "group" else change.std()))
        for change in changes
    ]


def rewards(person: PersonSteps, actions: Integers, options: FitOptions) -> Floats:
    """r = −|goal − next valence| − cost · |u|. The poster prints it without the minus."""
    errors = person.errors
    if options.standardize:
        errors = z_scores(errors[..., None])[..., 0]
    return np.asarray(-np.abs(errors) - options.action_cost * np.abs(ACTION_SIZES[actions]))


def recall_transitions(person: PersonSteps, actions: Integers, options: FitOptions) -> Transitions:
    """What a person's model learns from: four transitions a recall trial, the last terminal."""
    states = z_scores(person.states)[person.recall]
    return Transitions(
        states=states[:, :-1].reshape(-1, N_STATES),
        actions=actions[person.recall].ravel(),
        rewards=rewards(person, actions, options)[person.recall].ravel(),
        next_states=states[:, 1:].reshape(-1, N_STATES),
        terminal=np.tile(np.arange(1, N_STEPS) == N_STEPS - 1, len(states)),
        n_actions=len(ACTION_SIZES),
    )


def score_people(
    people: Sequence[PersonSteps], options: FitOptions, jobs: int | None = None
) -> pd.DataFrame:
    """Mean values for each participant, condition and γ, by the median of the others' models.

    `on_policy_q` is the value of the action taken, `random_policy_q` the mean over the five
    actions, `action_error` the distance in bins from the best action, and `policy_change` the
    share of states whose best action is not that of γ = 0.
    """
    actions = bin_actions(people, options.bins)
    states = [z_scores(person.states)[:, :-1].reshape(-1, N_STATES) for person in people]

    def fit(index: int) -> QFunction:
        transitions = recall_transitions(people[index], actions[index], options)
        return fit_q(transitions, GAMMAS, trees=options.trees, seed=(options.seed, index))

    def score(batch: range) -> pd.DataFrame:
        together = np.concatenate([states[index] for index in batch])
        values = [model(together) for model in models]
        scores, start = [], 0
        for index in batch:
            own = slice(start, start := start + len(states[index]))
            q = median_q([value[own] for value in values[:index] + values[index + 1 :]])
            scores.append(_score(people[index], actions[index], q))
        return pd.concat(scores)

    everyone = range(len(people))
    models = spread(fit, everyone, label="Fitting Q-functions", jobs=jobs, threads=True)
    size = max(1, STATES_A_BATCH // max(map(len, states)))
    batches = [everyone[first : first + size] for first in everyone[::size]]
    scores = spread(score, batches, label="Scoring actions", jobs=jobs, threads=True)
    return pd.concat(scores, ignore_index=True)


def _score(person: PersonSteps, actions: Integers, q: Floats) -> pd.DataFrame:
    taken = actions.ravel()
    best = q.argmax(axis=1)
    measures = {
        "on_policy_q": q[np.arange(len(q)), taken],
        "random_policy_q": q.mean(axis=1),
        "action_error": np.abs(taken[:, None] - best),
        "policy_change": best != best[:, :1],
    }
    conditions = person.conditions()
    rows = [np.repeat(trials, N_STEPS - 1) for trials in conditions.values()]
    return pd.DataFrame(
        {
            "participant": person.participant,
            "condition": np.repeat(list(conditions), len(GAMMAS)),
            "gamma": np.tile(GAMMAS, len(conditions)),
            **{
                name: np.concatenate([measure[chosen].mean(axis=0) for chosen in rows])
                for name, measure in measures.items()
            },
        }
    )


def by_gamma(values: pd.DataFrame, measure: str, condition: str) -> pd.DataFrame:
    """One of `score_people`'s measures as people x discounts."""
    rows = values[values["condition"] == condition]
    return rows.pivot(index="participant", columns="gamma", values=measure)


def advantage(values: pd.DataFrame, condition: str) -> pd.DataFrame:
    """On-policy minus random-policy Q, as people x discounts."""
    on_policy = by_gamma(values, "on_policy_q", condition)
    return on_policy - by_gamma(values, "random_policy_q", condition)
