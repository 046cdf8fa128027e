"""A TD learner that plays a task through the real trial loop."""

import math
from collections.abc import Mapping
from types import SimpleNamespace
from typing import Any

import numpy as np

from tdlab.task.stages import Stage
from tdlab.task.states import State
from tdlab.task.task import Task
from tdlab.task.trials import Trial

from ..choices.choice import (
    NO_ACTION,
    Choice,
    best_with_noise,
    check_choice,
    draw_noise,
    lead,
    precision,
)
from ..choices.models import Model, check_value, find_model
from ..choices.rules import Values
from ..choices.shape import TaskShape

# Ours: a person's response times are log-normal, and do not depend on what they have learned.
FASTEST_RT, USUAL_RT = 0.2, 0.3
RT_SPREAD_WITHIN, RT_SPREAD_BETWEEN = 0.35, 0.2


class Learner:
    """A `Chooser` that runs a model's rule as plain Python.

    Attributes:
        parameters: All that matter in this task.
        errors: By block and trial, the prediction error at each of a complete trial's cues and
            then at its feedback: as many as the trial had stages.
    """

    def __init__(
        self,
        task: Task,
        model: str | Model = "q-learning",
        parameters: Mapping[str, float] | None = None,
        seed: Any = 0,
        choice: Choice = "logistic",
        initial_value: float = 0.5,
    ) -> None:
        check_choice(choice)
        check_value("initial value", initial_value)
        self.model = find_model(model)
        self.model.check(task)
        complete = self.model.complete(parameters or {})
        self.parameters = {p.name: complete[p.name] for p in self.model.parameters_in(task)}
        self.errors: dict[tuple[int, int], tuple[float, ...]] = {}
        self._task, self._shape, self._p = task, TaskShape.of(task), SimpleNamespace(**complete)
        self._columns = [(stage.column("state"), stage.column("choice")) for stage in task.stages]
        self._choice, self._initial_value = choice, initial_value
        self._chance = np.random.default_rng(seed)
        self._log_rt = self._chance.normal(math.log(USUAL_RT), RT_SPREAD_BETWEEN)
        self.new_block()

    def new_block(self) -> None:
        self._values = Values(self._shape, self._initial_value)
        self._number, self._previous = 0, NO_ACTION

    def choose(self, stage: Stage, state: State) -> tuple[str, float]:
        self._number += not stage.index
        values, p, names = self._values, self._p, list(state.options)
        repeated, scale = NO_ACTION if stage.index else self._previous, precision(p, self._number)
        if len(names) == 2:
            noise = draw_noise(self._chance, (), self._choice).item()
            action = int(lead(values, p, state.index, 1, 0, repeated) * scale > noise)
        else:
            gumbel = self._chance.gumbel(size=len(names))
            action = best_with_noise(values, p, state.index, repeated, scale, gumbel)
        return names[action], FASTEST_RT + self._chance.lognormal(self._log_rt, RT_SPREAD_WITHIN)

    def learn(self, trial: Trial) -> None:
        states, actions = [], []
        for state_column, choice_column in self._columns:
            if state := self._task.states.get(trial.cells[state_column]):
                states.append(state.index)
                actions.append(state.options[trial.cells[choice_column]].index)
        seen = self._shape.experience(states, actions, trial.cells["reward"])
        errors = self.model.rule(self._values, self._p, seen)
        self.errors[trial.place] = tuple(map(float, errors))[: len(states)]
        self._previous = actions[0]
