"""The rules of the letter task (Walsh & Anderson, Figure 1), as pure functions."""

import random
from typing import NamedTuple

from tdlab.task.settings import Probabilities


class Odds(NamedTuple):
    """The task's one table. The compiled simulator reads it too."""

    # P(positive cue), by [correct start].
    positive_cue: tuple[float, float]
    # P(win), by [positive cue][correct second choice].
    win: tuple[tuple[float, float], tuple[float, float]]


def odds(given: Probabilities) -> Odds:
    return Odds(
        positive_cue=(0.0, given.positive_cue),
        win=((0.0, given.win_after_negative), (0.0, given.win_after_positive)),
    )


class Draws(NamedTuple):
    """All the chance in a trial, each uniform on [0, 1)."""

    start_side: float
    cue: float
    second_side: float
    reward: float
    start_fixation: float
    cue_fixation: float
    feedback_fixation: float


def draws(seed: int, block: int, trial: int) -> Draws:
    """They depend on nothing else, so a resume and a replay get the same.

    Python promises the same `random()` sequence for a seed in all its versions.
    """
    chance = random.Random(f"{seed}/{block}/{trial}").random
    return Draws(*[chance() for _ in Draws._fields])


def cue_is_positive(table: Odds, start_correct: bool, draw: float) -> bool:
    return draw < table.positive_cue[start_correct]


def wins(table: Odds, positive_cue: bool, second_correct: bool, draw: float) -> bool:
    return draw < table.win[positive_cue][second_correct]
