"""A simulated participant's hands: from what a learner decides to the keys it presses."""

from collections.abc import Collection
from typing import Protocol

from tdlab.store.journal import Event
from tdlab.task.design import Design
from tdlab.task.trials import Fold, Trial

READING_SECONDS = 0.3


class Chooser(Protocol):
    """A learner. It knows a pair's letters as "the correct one" and "the other", as models do."""

    def new_block(self) -> None: ...

    def choose(self, stage: str, positive_cue: bool | None) -> tuple[bool, float]:
        """At the "start" or "second" pair: whether it takes the correct letter, and its RT."""

    def learn(self, trial: Trial) -> None:
        """Called for each complete trial, practice (block 0) included."""


class LetterPlayer:
    def __init__(self, design: Design, chooser: Chooser) -> None:
        self._design = design
        self._chooser = chooser
        self._keys = design.settings.keys
        self._fold = Fold()
        self._block: int | None = None
        self._positive = False
        self._pair: Event | None = None

    def observe(self, event: Event) -> None:
        self._pair = event if event.name.endswith("_pair") else None
        if event.name == "start_pair" and event.block != self._block:
            self._block = event.block
            self._chooser.new_block()
        elif event.name == "cue":
            self._positive = event.fields["cue"] == "positive"
        if (trial := self._fold.add(event)) and trial.status == "complete":
            self._chooser.learn(trial)

    def respond(self, names: Collection[str]) -> tuple[str, float] | None:
        keys = self._keys
        if self._pair is None:
            asked = [name for name in names if name not in (keys.pause, keys.quit)]
            return (asked[0], READING_SECONDS) if asked else None
        plan = self._design.mappings[self._pair.block]
        if self._pair.name == "start_pair":
            letter = plan.correct_start
            correct, rt = self._chooser.choose("start", None)
        else:
            letter = plan.positive_letter if self._positive else plan.negative_letter
            correct, rt = self._chooser.choose("second", self._positive)
        return (keys.left if (self._pair.fields["left"] == letter) == correct else keys.right), rt
