"""One trial's screens, as pure functions of its draws and the choices made."""

import random
from functools import cache
from itertools import permutations
from typing import Any, NamedTuple

from tdlab.task.counterbalancing import Dealt
from tdlab.task.stages import FEEDBACK, POSITIONS, Stage
from tdlab.task.states import WIN, Option, Outcome, State
from tdlab.task.task import Task


@cache
def _layouts(names: tuple[str, ...]) -> list[list[tuple[str, str]]]:
    """Each way to place options. Sorted, so that states with the same ones shuffle them alike."""
    positions = POSITIONS[len(names)]
    return [list(zip(positions, order, strict=True)) for order in permutations(sorted(names))]


class Presentation(NamedTuple):
    """A screen of a trial: its event, the fixation before it, and how long it stays."""

    name: str
    code: int
    fields: dict[str, Any]
    fixation: float
    duration: float


class Draws(NamedTuple):
    """All the chance in a trial, each uniform on [0, 1)."""

    # For each stage: where its options stand, and what the choice leads to.
    sides: list[float]
    outcomes: list[float]
    # How long the fixation lasts before each stage, and last before the feedback.
    fixations: list[float]


def draw(seed: int, block: int, trial: int, stages: int) -> Draws:
    """They depend on nothing else, so a resume and a replay get the same.

    Python promises the same `random()` sequence for a seed in all its versions.
    """
    chance = random.Random(f"{seed}/{block}/{trial}").random
    numbers = [chance() for _ in range(3 * stages + 1)]
    return Draws(numbers[0 : 2 * stages : 2], numbers[1 : 2 * stages : 2], numbers[2 * stages :])


class Schedule(NamedTuple):
    task: Task
    block: int
    trial: int
    dealt: Dealt
    draws: Draws
    symbols: tuple[str, str]  # of a loss, then of a win

    def options(self, stage: Stage, state: State) -> tuple[Presentation, dict[str, Option]]:
        """The screen of a choice, and the option at each of its positions."""
        layouts = _layouts(tuple(state.options))
        names = layouts[int(self.draws.sides[stage.index] * len(layouts))]
        placed = {position: state.options[name] for position, name in names}
        fields = {position: self.dealt.options[option.name] for position, option in placed.items()}
        # A cue gives way to its options at once.
        fixation = 0.0 if stage.cue else self._fixation(0)
        deadline = self.task.settings.timing.deadline
        return Presentation(stage.shown, state.shown_code, fields, fixation, deadline), placed

    def outcome(self, stage: Stage, option: Option) -> Outcome:
        drawn, total = self.draws.outcomes[stage.index], 0.0
        for outcome in option.outcomes:
            if drawn < (total := total + outcome.chance):
                return outcome
        # Rounding has left the sum a little short of 1.
        return max(option.outcomes, key=lambda outcome: outcome.chance)

    def cue(self, stage: Stage, reached: Outcome) -> Presentation:
        fields = {stage.cue: reached.name, "shape": self.dealt.cues[reached.name]}
        duration = self.task.settings.timing.cue
        return Presentation(stage.cue, reached.code, fields, self._fixation(stage.index), duration)

    def feedback(self, outcome: Outcome) -> Presentation:
        is_win = outcome.name == WIN
        fields = {"reward": int(is_win), "symbol": self.symbols[is_win]}
        duration = self.task.settings.timing.feedback
        return Presentation(FEEDBACK, outcome.code, fields, self._fixation(-1), duration)

    def miss(self, stage: Stage, state: State) -> Presentation:
        return Presentation(
            stage.miss, state.missed_code, {}, 0.0, self.task.settings.timing.feedback
        )

    def _fixation(self, index: int) -> float:
        shortest, longest = self.task.settings.timing.fixation
        return shortest + self.draws.fixations[index] * (longest - shortest)
