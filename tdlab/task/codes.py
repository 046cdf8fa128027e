"""Marker codes of the letter task's trials. They carry all that the paper's contrasts need."""

PRACTICE = 7
START_PAIR = 10
SECOND_PAIR = 30


def choice(pair: int, correct: bool) -> int:
    return pair + 1 + correct


def miss(pair: int) -> int:
    return pair + 9


def cue(start_correct: bool, positive: bool) -> int:
    return 20 + start_correct + positive


def feedback(positive_cue: bool, second_correct: bool, win: bool) -> int:
    return 40 + 4 * positive_cue + 2 * second_correct + win


# The FRN contrasts, each the first code's ERP minus the second's.
CONTRASTS = {
    "unexpected": (feedback(True, True, False), feedback(False, True, True)),
    "expected": (feedback(False, True, False), feedback(True, True, True)),
    "cue": (cue(True, False), cue(True, True)),
}
