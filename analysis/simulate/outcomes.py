"""What each marker code means to a participant who knows the task's odds."""

from itertools import product

from tdlab.task import codes
from tdlab.task.rules import Odds

from .signal import Outcome

# Walsh & Anderson's discount.
GAMMA = 0.8


def known_outcomes(odds: Odds) -> dict[int, Outcome | None]:
    """The outcome behind each code that marks a new screen; None for a pair of letters."""
    outcomes: dict[int, Outcome | None] = {codes.START_PAIR: None, codes.SECOND_PAIR: None}
    worth = [max(wins) for wins in odds.win]
    for correct, positive in ((False, False), (True, False), (True, True)):
        chance = odds.positive_cue[correct]
        expected = chance * worth[True] + (1 - chance) * worth[False]
        outcomes[codes.cue(correct, positive)] = Outcome(
            GAMMA * (worth[positive] - expected), chance if positive else 1 - chance
        )
    for positive, correct, win in product((False, True), repeat=3):
        chance = odds.win[positive][correct]
        outcomes[codes.feedback(positive, correct, win)] = Outcome(
            win - chance, chance if win else 1 - chance
        )
    return outcomes
