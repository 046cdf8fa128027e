"""The trial table, as a pure fold over the journal."""

from collections.abc import Iterable
from dataclasses import dataclass, field, fields

from tdlab.errors import TdlabError
from tdlab.store.journal import Event

STEPS = ("start_pair", "start_choice", "cue", "second_pair", "second_choice", "feedback")
MISSES = ("start_miss", "second_miss")


@dataclass(slots=True)
class Trial:
    """A row of trials.csv. What a missed trial did not reach is None."""

    block: int
    trial: int
    launch: int
    status: str
    start_left: str
    start_right: str
    start_letter: str | None = None
    start_correct: int | None = None
    start_rt: float | None = None
    cue: str | None = None
    cue_shape: str | None = None
    second_left: str | None = None
    second_right: str | None = None
    second_letter: str | None = None
    second_correct: int | None = None
    second_rt: float | None = None
    reward: int | None = None
    feedback_symbol: str | None = None
    start_onset: float | None = None
    cue_onset: float | None = None
    feedback_onset: float | None = None
    dropped_frames: int = 0
    # The events of the attempt that counts, by name.
    events: dict[str, Event] = field(default_factory=dict, repr=False, compare=False)


COLUMNS = tuple(column.name for column in fields(Trial) if column.name != "events")


class Fold:
    """Takes events one by one, and gives each trial as it ends. Practice is block 0."""

    def __init__(self) -> None:
        self._attempt: dict[str, Event] = {}

    def add(self, event: Event) -> Trial | None:
        if event.name == "start_pair":
            self._attempt = {}
        self._attempt[event.name] = event
        if event.name != "feedback" and event.name not in MISSES:
            return None
        attempt, self._attempt = self._attempt, {}
        try:
            return _trial(attempt, event)
        except (KeyError, TypeError) as error:
            raise TdlabError(
                f"The journal's block {event.block}, trial {event.trial} (up to seq {event.seq}) "
                f"is damaged: it lacks {error}."
            ) from None


def fold(events: Iterable[Event], practice: bool = False) -> list[Trial]:
    """The trials that ended, in a feedback or a miss. An interrupted attempt leaves no row."""
    ended = map(Fold().add, events)
    return [trial for trial in ended if trial is not None and (practice or trial.block)]


def _trial(attempt: dict[str, Event], last: Event) -> Trial:
    steps = STEPS[: {"start_miss": 1, "second_miss": 4}.get(last.name, len(STEPS))]
    events = {name: attempt[name] for name in (*steps, last.name)}
    status = "complete" if last.name == "feedback" else "missed"
    shown = events["start_pair"].fields
    row = Trial(last.block, last.trial, last.launch, status, shown["left"], shown["right"])
    row.events = events
    row.start_onset = events["start_pair"].time
    for name, event in events.items():
        if (event.launch, event.block, event.trial) != (last.launch, last.block, last.trial):
            raise KeyError(name)
        row.dropped_frames += event.fields.get("dropped", 0)
    if "cue" in events:
        row.start_letter, row.start_correct, row.start_rt = _choice(events["start_choice"])
        cue, shown = events["cue"], events["second_pair"].fields
        row.cue, row.cue_shape, row.cue_onset = cue.fields["cue"], cue.fields["shape"], cue.time
        row.second_left, row.second_right = shown["left"], shown["right"]
    if "feedback" in events:
        row.second_letter, row.second_correct, row.second_rt = _choice(events["second_choice"])
        row.reward, row.feedback_symbol = last.fields["reward"], last.fields["symbol"]
        row.feedback_onset = last.time
    return row


def _choice(event: Event) -> tuple[str, int, float]:
    return event.fields["letter"], event.fields["correct"], event.fields["rt"]
