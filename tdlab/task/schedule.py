"""One trial's steps, as pure functions of its draws and the choices made."""

from typing import Any, NamedTuple

from tdlab.task import codes, rules
from tdlab.task.counterbalancing import Mapping
from tdlab.task.settings import Timing


class Step(NamedTuple):
    """A screen of a trial: its event, the fixation before it, and how long it stays."""

    name: str
    code: int
    fields: dict[str, Any]
    fixation: float
    duration: float


class Pair(NamedTuple):
    stage: str
    step: Step
    correct_letter: str


class Cue(NamedTuple):
    step: Step
    positive: bool


class TrialPlan(NamedTuple):
    block: int
    trial: int
    mapping: Mapping
    draws: rules.Draws
    odds: rules.Odds
    timing: Timing
    # The feedback symbols: a loss, then a win.
    symbols: tuple[str, str]

    @property
    def start_pair(self) -> Pair:
        letters = self.mapping.correct_start, self.mapping.wrong_start
        fixation = self._fixation(self.draws.start_fixation)
        sides = _sides(letters, self.draws.start_side)
        step = Step("start_pair", codes.START_PAIR, sides, fixation, self.timing.deadline)
        return Pair("start", step, self.mapping.correct_start)

    def cue_after(self, start_correct: bool) -> Cue:
        positive = rules.cue_is_positive(self.odds, start_correct, self.draws.cue)
        fields = {
            "cue": "positive" if positive else "negative",
            "shape": self.mapping.positive_shape if positive else self.mapping.negative_shape,
        }
        code, fixation = codes.cue(start_correct, positive), self._fixation(self.draws.cue_fixation)
        return Cue(Step("cue", code, fields, fixation, self.timing.cue), positive)

    def second_pair_after(self, cue: Cue) -> Pair:
        letters = self.mapping.positive_letter, self.mapping.negative_letter
        sides = _sides(letters, self.draws.second_side)
        step = Step("second_pair", codes.SECOND_PAIR, sides, 0.0, self.timing.deadline)
        return Pair("second", step, letters[0] if cue.positive else letters[1])

    def feedback_after(self, cue: Cue, second_correct: bool) -> Step:
        win = rules.wins(self.odds, cue.positive, second_correct, self.draws.reward)
        fields = {"reward": int(win), "symbol": self.symbols[win]}
        code = codes.feedback(cue.positive, second_correct, win)
        fixation = self._fixation(self.draws.feedback_fixation)
        return Step("feedback", code, fields, fixation, self.timing.feedback)

    def miss_of(self, pair: Pair) -> Step:
        return Step(f"{pair.stage}_miss", codes.miss(pair.step.code), {}, 0.0, self.timing.feedback)

    def _fixation(self, draw: float) -> float:
        shortest, longest = self.timing.fixation
        return shortest + draw * (longest - shortest)


def _sides(letters: tuple[str, str], draw: float) -> dict[str, Any]:
    left, right = letters if draw < 0.5 else letters[::-1]
    return {"left": left, "right": right}
