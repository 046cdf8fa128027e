"""The key presses of a simulated participant."""

from collections.abc import Collection
from typing import Protocol

from tdlab.store.journal import Event
from tdlab.task.design import Design
from tdlab.task.stages import Stage
from tdlab.task.states import State
from tdlab.task.trials import Fold, Trial

READING_SECONDS = 0.3


class Chooser(Protocol):
    """A learner. It knows states and options by their names, as models do."""

    def new_block(self) -> None: ...

    def choose(self, stage: Stage, state: State) -> tuple[str, float]:
        """The name of the option that it takes, and its RT."""

    def learn(self, trial: Trial) -> None:
        """Called for each complete trial, practice (block 0) included."""


class Participant:
    def __init__(self, design: Design, chooser: Chooser) -> None:
        self._design, self._task = design, design.task
        self._chooser = chooser
        self._fold = Fold(design)
        self._stages = {stage.shown: stage for stage in design.task.stages}
        self._block: int | None = None
        self._state = design.task.start
        self._offered: Event | None = None

    def observe(self, event: Event) -> None:
        self._offered = event if event.name in self._stages else None
        if event.name == self._task.stages[0].shown:
            self._state = self._task.start
            if event.block != self._block:
                self._block = event.block
                self._chooser.new_block()
        elif "shape" in event.fields:
            self._state = self._task.states[event.fields[event.name]]
        if (trial := self._fold.add(event)) and trial.is_complete:
            self._chooser.learn(trial)

    def respond(self, names: Collection[str]) -> tuple[str, float] | None:
        keys, offered = self._task.settings.keys, self._offered
        if offered is None:
            asked = [name for name in names if name not in (keys.pause, keys.quit)]
            return (asked[0], READING_SECONDS) if asked else None
        option, rt = self._chooser.choose(self._stages[offered.name], self._state)
        letter = self._design.dealt[offered.block].options[option]
        by_position = self._task.response_keys.items()
        return next(key for at, key in by_position if offered.fields.get(at) == letter), rt
