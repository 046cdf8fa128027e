"""Learning curves: each person's accuracy through a block, and their fitted models'."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from tdlab.errors import TdlabError
from tdlab.task.states import WIN, Option, State
from tdlab.task.task import Task

from ..accuracy import choices_in, correct_actions, judged_states, states_in_order
from ..choice import Floats
from ..reading.tables import hbayesdm_task
from ..simulation import simulate_runs
from .cohort import Person, is_reached
from .result import Fit

#: A row of the figure has room for this many. A larger task shows its earliest states.
MAX_STATES_SHOWN = 6
BINS = 10
#: Blocks simulated for a person and model. A bin's accuracy is then good to about 0.02.
RUNS = 100


@dataclass(frozen=True)
class Curves:
    """Accuracy by state and bin of trials, over a person's blocks; NaN where a bin is empty."""

    participant: str
    observed: Floats
    simulated: dict[str, Floats]


def has_curves(fit: Fit) -> bool:
    """The rewards of hBayesDM's two-step table drift, and cannot be played again."""
    return fit.task.file != hbayesdm_task().file


def shown_states(task: Task) -> list[State]:
    """Those with a correct option. If there is none, a curve counts each state's first option."""
    return (judged_states(task) or states_in_order(task))[:MAX_STATES_SHOWN]


def curves_of(fit: Fit, who: Sequence[int], length: int) -> list[Curves]:
    """The curves of these people. The models play freely: they do not see the person's choices."""
    if not has_curves(fit):
        raise TdlabError("Learning curves need the task's chances, which this table lacks.")
    found, shown = [], shown_states(fit.task)
    for i in who:
        person, trials = fit.people[i], fit.people[i].trials
        seen = np.where(is_reached(trials), trials["states"].astype(int), -1).T, trials["actions"].T
        is_known = "probabilities" in fit.trials.attrs
        task = fit.task if is_known else _as_met(fit.task, person)
        simulated = {}
        for likelihood, point in zip(fit.likelihoods, fit.points[i], strict=True):
            runs = simulate_runs(
                likelihood.model,
                likelihood.parameters(point),
                runs=RUNS,
                trials=length,
                task=task,
                choice=likelihood.choice,
                initial_value=likelihood.initial_value,
            )
            played = runs.states, runs.actions
            simulated[likelihood.model.name] = _accuracy(
                shown, np.arange(length) + 1, length, *played
            )
        found.append(
            Curves(person.name, _accuracy(shown, trials["number"], length, *seen), simulated)
        )
    return found


def _accuracy(shown: list[State], numbers: Any, length: int, states: Any, actions: Any) -> Floats:
    bins = (numbers - 1) * BINS // length

    def count(marks: Any) -> Any:
        return np.bincount(bins, marks.reshape(-1, len(bins)).sum(axis=0), BINS)

    marks = [choices_in(state, correct_actions(state) or [0], states, actions) for state in shown]
    with np.errstate(invalid="ignore"):
        return np.array([count(took) / count(came) for came, took in marks])


def _as_met(task: Task, person: Person) -> Task:
    """With the chances that this person met, for a table that does not state them."""
    trials, reached = person.trials, is_reached(person.trials)
    is_last = np.arange(reached.shape[1]) == trials["length"][:, None] - 1
    results = np.where(is_last, trials["reward"][:, None], np.roll(trials["states"], -1, axis=1))

    def met(state: State, option: Option) -> Option:
        seen = results[
            reached & (trials["states"] == state.index) & (trials["actions"] == option.index)
        ]
        names = [outcome.name for outcome in option.outcomes]
        counts = [
            np.sum(seen == (to == WIN if option.ends else task.states[to].index)) for to in names
        ]
        if not sum(counts):
            return option
        shares = zip(option.outcomes, np.divide(counts, sum(counts)), strict=True)
        return replace(option, outcomes=tuple(to._replace(chance=share) for to, share in shares))

    states = {
        name: replace(state, options={key: met(state, one) for key, one in state.options.items()})
        for name, state in task.states.items()
    }
    return replace(task, states=states)
