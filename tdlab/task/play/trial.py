"""Playing one trial, on any rig."""

from typing import Any

from tdlab.rig.faults import mark
from tdlab.rig.host import Host
from tdlab.rig.protocol import Onset
from tdlab.rig.screen import FIXATION
from tdlab.store.journal import Event
from tdlab.task import codes
from tdlab.task.play.screens import Screens
from tdlab.task.schedule import Pair, Step, TrialPlan


def play_trial(attempt: "Attempt", plan: TrialPlan) -> None:
    start_correct = attempt.choose(plan.start_pair)
    if start_correct is None:
        return
    cue = plan.cue_after(start_correct)
    attempt.present(cue.step)
    second_correct = attempt.choose(plan.second_pair_after(cue))
    if second_correct is None:
        return
    attempt.present(plan.feedback_after(cue, second_correct))


class Attempt:
    """One go at a trial, from the onset of its first fixation."""

    def __init__(self, host: Host, screens: Screens, plan: TrialPlan, fixation: Onset) -> None:
        self._host = host
        self._screens = screens
        self._plan = plan
        self._dropped = fixation.dropped
        # When the screen now shown is to go. The fixation's own time is added to it.
        self.due = fixation.time

    def present(self, step: Step) -> float:
        """Show a step when it is due, mark it, and return its onset."""
        screen = self._screens.of(step.name, step.fields)
        onset = self._host.rig.show(screen, self.due + step.fixation, self._code(step.code))
        fields = step.fields | {"dropped": self._dropped + onset.dropped} | mark(onset)
        self._emit(step.name, step.code, onset.time, fields)
        self.due, self._dropped = onset.time + step.duration, 0
        return onset.time

    def choose(self, pair: Pair) -> bool | None:
        """Whether the correct letter of the pair was chosen; None if the deadline came first."""
        rig, keys = self._host.rig, self._host.keys
        onset = self.present(pair.step)
        rig.forget_keys((keys.left, keys.right), before=onset)
        press = self._host.wait_key(
            (keys.left, keys.right), self.due if pair.step.duration else None
        )
        if press is None:
            self.present(self._plan.miss_of(pair))
            return None
        letter = pair.step.fields["left" if press.name == keys.left else "right"]
        correct = bool(letter == pair.correct_letter)
        rt = round(press.time - onset, 6)
        fields = {"key": press.name, "letter": letter, "correct": int(correct), "rt": rt}
        self._emit(
            f"{pair.stage}_choice", codes.choice(pair.step.code, correct), press.time, fields
        )
        self.due = rig.show(FIXATION).time
        return correct

    def _emit(self, name: str, code: int, time: float, fields: dict[str, Any]) -> None:
        block, trial = self._plan.block, self._plan.trial
        self._host.rig.emit(Event(name, self._code(code), time, block, trial, fields))

    def _code(self, code: int) -> int:
        return code if self._plan.block else codes.PRACTICE
