"""A TD learner that plays the letter task through the real trial loop."""

import math
from collections.abc import Mapping
from types import SimpleNamespace
from typing import Any

import numpy as np

from tdlab.task.trials import Trial

from ..choices import rules
from ..choices.choice import Choice, check_choice, draw_noise, second_gap, start_gap
from ..choices.models import Model, check_value, find_model

# Ours: a person's response times are log-normal, and do not depend on what they have learned.
FASTEST_RT, USUAL_RT = 0.2, 0.3
RT_SPREAD_WITHIN, RT_SPREAD_BETWEEN = 0.35, 0.2


class Learner:
    """A `Chooser` that runs a model's rule as plain Python.

    `errors` holds the prediction errors at the cue and the feedback, by block and trial.
    """

    def __init__(
        self,
        model: str | Model = "q-learning",
        parameters: Mapping[str, float] | None = None,
        seed: Any = 0,
        choice: Choice = "logistic",
        initial_value: float = 0.5,
    ) -> None:
        check_choice(choice)
        check_value("initial value", initial_value)
        self.model = find_model(model)
        self.parameters = self.model.complete(parameters or {})
        self.errors: dict[tuple[int, int], rules.Errors] = {}
        self._p = SimpleNamespace(**self.parameters)
        self._choice, self._initial_value = choice, initial_value
        self._chance = np.random.default_rng(seed)
        self._log_rt = self._chance.normal(math.log(USUAL_RT), RT_SPREAD_BETWEEN)
        self.new_block()

    def new_block(self) -> None:
        self._values = rules.Values(self._initial_value)
        self._number = self._last_start = 0

    def choose(self, stage: str, positive_cue: bool | None) -> tuple[bool, float]:
        if stage == "start":
            self._number += 1
            gap = start_gap(self._values, self._p, self._number, self._last_start)
        else:
            cue = rules.POSITIVE if positive_cue else rules.NEGATIVE
            gap = second_gap(self._values, self._p, self._number, cue)
        correct = gap > draw_noise(self._chance, (), self._choice).item()
        return correct, FASTEST_RT + self._chance.lognormal(self._log_rt, RT_SPREAD_WITHIN)

    def learn(self, trial: Trial) -> None:
        cue = rules.POSITIVE if trial.cue == "positive" else rules.NEGATIVE
        start, second = trial.start_correct or 0, trial.second_correct or 0
        seen = rules.Trial(start, cue, second, trial.reward or 0)
        self.errors[trial.block, trial.trial] = self.model.rule(self._values, self._p, seen)
        self._last_start = 2 * start - 1
