"""The tables of a BIDS export. Their sidecars, in templates/, explain each column."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from tdlab.bids import write_tsv
from tdlab.store.journal import Event
from tdlab.store.session import Session
from tdlab.task.codes import PRACTICE
from tdlab.task.trials import COLUMNS, Trial, fold

from ...eeg.align import Alignment
from ...eeg.read.exported import GAP

# Onsets on the task's own clock mean nothing without the journal.
TRIAL_COLUMNS = [column for column in COLUMNS if not column.endswith("_onset")]
OF_THE_TRIAL = ("status", "start_correct", "cue", "second_correct", "reward")
EVENT_COLUMNS = [
    *("onset", "duration", "trial_type", "value", "sample", "seq", "block", "trial"),
    *OF_THE_TRIAL,
    *("stimulus", "response_time", "lost_seconds"),
]


def trial_table(trials: Sequence[Trial]) -> pd.DataFrame:
    rows = [[getattr(trial, column) for column in TRIAL_COLUMNS] for trial in trials]
    return pd.DataFrame(rows, columns=TRIAL_COLUMNS, dtype=object)


def event_table(session: Session, alignment: Alignment, index: int) -> pd.DataFrame:
    """The events that lie in one of the alignment's recordings, and its gaps, by onset."""
    recording, timing = alignment.recordings[index], session.info.settings["timing"]
    trials = {e.seq: trial for trial in fold(alignment.events) for e in trial.events.values()}
    rows: list[dict[str, Any]] = [
        {"sample": gap.sample, "duration": 0, "trial_type": GAP, "lost_seconds": gap.seconds}
        for gap in recording.gaps
    ]
    for event in alignment.events:
        onset = alignment.onsets.get(event.seq)
        if onset and onset.recording == index:
            row = _event_row(event, trials.get(event.seq))
            rows.append(row | {"sample": onset.sample, "duration": _duration(event, timing)})
    cells = [[row.get(column) for column in EVENT_COLUMNS] for row in rows]
    table = pd.DataFrame(cells, columns=EVENT_COLUMNS, dtype=object)
    table["onset"] = (table["sample"].astype(int) / recording.rate).round(6)
    return table.sort_values("onset", kind="stable", ignore_index=True)


def write_frame(table: pd.DataFrame, path: Path) -> None:
    write_tsv(path, table.columns, table.to_numpy(object, na_value=None))


def _event_row(event: Event, trial: Trial | None) -> dict[str, Any]:
    fields = event.fields
    row = {"trial_type": _trial_type(event), "value": event.code, "seq": event.seq}
    row |= {"block": event.block, "trial": event.trial or None, "response_time": fields.get("rt")}
    shown = [
        fields[name] for name in ("left", "right", "letter", "shape", "symbol") if name in fields
    ]
    row["stimulus"] = " ".join(shown)
    if trial:
        row |= {column: getattr(trial, column) for column in OF_THE_TRIAL}
    elif event.block and row["stimulus"]:
        row["status"] = "interrupted"
    return row


def _trial_type(event: Event) -> str:
    if event.code == PRACTICE:
        return "practice"
    if event.name.endswith("_choice"):
        return f"{event.name}_{'correct' if event.fields['correct'] else 'wrong'}"
    if event.name == "cue":
        return f"cue_{event.fields['cue']}"
    if event.name == "feedback":
        return f"feedback_{'win' if event.fields['reward'] else 'loss'}"
    return event.name


def _duration(event: Event, timing: dict[str, Any]) -> float | None:
    """As planned. A pair stays until the choice, which has its own row."""
    if event.name.endswith("_pair"):
        return None
    name = "feedback" if event.name.endswith("_miss") else event.name
    return float(timing[name]) if name in ("cue", "feedback") else 0
