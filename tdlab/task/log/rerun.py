"""Playing logged choices again."""

import math
from collections.abc import Collection

from tdlab.rig.host import Host
from tdlab.rig.screen import FIXATION
from tdlab.rig.virtual import VirtualRig
from tdlab.store.journal import Event
from tdlab.task.design import Design
from tdlab.task.play.screens import Screens
from tdlab.task.play.trial import Attempt, play_trial
from tdlab.task.trials import Trial


class _LoggedChoices:
    """A player who presses what a log says."""

    def __init__(self) -> None:
        self.presses: list[tuple[str, float] | None] = []
        self.events: list[Event] = []

    def observe(self, event: Event) -> None:
        self.events.append(event)

    def respond(self, names: Collection[str]) -> tuple[str, float] | None:
        return self.presses.pop(0)


class Rerun:
    """Plays logged trials again, through the real trial code on the virtual rig."""

    def __init__(self, design: Design) -> None:
        self._design = design
        self._screens = Screens(design)
        self._player = _LoggedChoices()
        self._rig = VirtualRig(self._player)
        self._host = Host(self._rig, design.settings.keys, self._screens.wording)
        self._due = self._rig.now()

    def events(self, logged: Trial) -> list[Event]:
        """The events that follow from the seed and the sides that were chosen."""
        plan = self._design.plan(logged.block, logged.trial)
        self._player.presses = [
            self._press(logged.start_letter, logged.start_left, logged.start_rt),
            self._press(logged.second_letter, logged.second_left, logged.second_rt),
        ]
        self._player.events.clear()
        attempt = Attempt(self._host, self._screens, plan, self._rig.show(FIXATION, self._due))
        play_trial(attempt, plan)
        self._due = attempt.due
        return self._player.events.copy()

    def _press(
        self, letter: str | None, left: str | None, rt: float | None
    ) -> tuple[str, float] | None:
        keys, deadline = self._design.settings.keys, self._design.settings.timing.deadline
        if letter is None and deadline:
            return None
        in_time = min(rt or 0.0, 0.99 * deadline or math.inf)
        return (
            keys.left if str(letter).casefold() == str(left).casefold() else keys.right
        ), in_time
