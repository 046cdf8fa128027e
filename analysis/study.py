"""A study of the letter task, whose people can be analysed as one group."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

from tdlab.errors import TdlabError
from tdlab.settings import validate
from tdlab.store.participants import counting_order
from tdlab.store.session import INFO, Session
from tdlab.store.study import Sources, Study, doubled_slots, open_study, renamed
from tdlab.task.counterbalancing import SLOTS
from tdlab.task.settings import Probabilities


def open_group(given: Sources, mixed_probabilities: bool, beside: Iterable[Path] = ()) -> Study:
    """As `open_study`, but people who had different probabilities are pooled only if asked."""
    study = open_study(given, beside=beside)
    if not mixed_probabilities and (differences := _differences(study.sessions)):
        raise TdlabError(
            f"These people had different probabilities: {differences}. Analyse each group apart, "
            "or leave people out with `tdlab exclude`. To pool them all the same, add "
            "--mixed-probabilities (in Python, mixed_probabilities=True)."
        )
    return study


def notes_on(sessions: Sequence[Session]) -> list[str]:
    """What a reader of these people's results must know, in sentences."""
    notes = [pooling_note(sessions), *renamed(sessions), *doubled_slots(sessions, SLOTS)]
    return [note for note in notes if note]


def pooling_note(sessions: Sequence[Session]) -> str:
    """A sentence for the methods. It is empty if everyone had the same probabilities."""
    differences = _differences(sessions)
    return differences and f"People who had different probabilities were pooled: {differences}."


def probabilities_of(session: Session) -> Probabilities:
    stored = session.info.settings.get("probabilities")
    return validate(Probabilities, stored, str(session.folder / INFO))


def is_matched(odds: Probabilities) -> bool:
    """Whether each contrast compares equally likely events, and "unexpected" the rarer ones."""
    high, low = odds.win_after_positive, odds.win_after_negative
    return odds.positive_cue == 0.5 and high > low and math.isclose(high + low, 1)


def _differences(sessions: Sequence[Session]) -> str:
    """Each group's values of the probabilities that differ, with its people; the largest first."""
    groups = defaultdict(list)
    for session in sessions:
        groups[tuple(probabilities_of(session))].append(session.info.participant)
    if len(groups) < 2:
        return ""
    shared = set.intersection(*map(set, groups))
    return "; ".join(
        " and ".join(f"{key} = {value:.12g}" for key, value in odds if (key, value) not in shared)
        + f" for {', '.join(sorted(names, key=counting_order))}"
        for odds, names in sorted(groups.items(), key=lambda group: -len(group[1]))
    )
