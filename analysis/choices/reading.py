"""Choices from data folders, sessions and tables, as one data frame."""

from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from tdlab.errors import TdlabError
from tdlab.store.participants import counting_order, identity
from tdlab.store.session import INFO, Session
from tdlab.store.study import (
    Exclusions,
    Sources,
    Study,
    as_sources,
    data_folders,
    session_around,
    sessions_in,
)
from tdlab.store.tables import Table, read_table
from tdlab.task.trials import fold
from tdlab.words import counted, listed

from ..parallel import progress
from ..study import notes_on, open_group

Columns: TypeAlias = dict[str, Any]

KEY = ("participant", "block", "trial")
OUTCOME = ("start_correct", "cue", "second_correct", "reward")
RTS = ("start_rt", "second_rt")
CUES = ("negative", "positive")
#: hBayesDM's two-step columns, under the names of ours that they stand for.
TWO_STEP = {"start_correct": "level1_choice", "second_correct": "level2_choice"}
#: Of a block or a trial.
MAX_NUMBER = 100_000


def read_choices(inputs: Sources, *, mixed_probabilities: bool = False) -> pd.DataFrame:
    """The complete trials in these data folders, session folders and tables, in order.

    The columns are `participant`, `block`, `trial`, `start_correct`, `cue`, `second_correct`,
    `reward`, `start_rt`, `second_rt`, `simulated` and `task` (`letters` or `two-step`).
    `attrs["left_out"]` has a sentence for each person or pilot that is not among them, and
    `attrs["notes"]` the study's notes. `attrs["probabilities"]` are the task's, if all the trials
    are of sessions that share them. People who had different ones need `mixed_probabilities`.
    """
    return read_study(inputs, mixed_probabilities)[0]


def read_study(inputs: Sources, mixed_probabilities: bool) -> tuple[pd.DataFrame, Study]:
    """`read_choices`' frame, and the study of those whose trials came from their journals."""
    given = as_sources(inputs)
    if not given:
        raise TdlabError("Name a data folder, a session or a table.")
    # A table in a session's folder stands for that session, and is in or out with it.
    tables = [(g, session_around(g)) for g in given if isinstance(g, Path) and _is_table(g)]
    others = [g for g in given if not (isinstance(g, Path) and _is_table(g))]
    owners = [owner for _, owner in tables if owner]
    folders = [folder for source in given for folder in data_folders(source)]
    study = Study([], {})
    if others or owners:
        study = open_group([*others, *owners], mixed_probabilities, folders)
    notes = notes_on(study.sessions)
    kept = {session.folder.resolve() for session in study.sessions}
    tables = [
        (path, owner) for path, owner in tables if not owner or owner.folder.resolve() in kept
    ]
    if owners:
        named = {s.folder.resolve() for source in others for s in sessions_in(source)}
        study.sessions = [s for s in study.sessions if s.folder.resolve() in named]

    exclusions = Exclusions(folders if tables else [])
    parts = [_read_session(one, study.left_out) for one in progress(study.sessions, "Reading")]
    parts += [_read_file(*one, exclusions, study.left_out) for one in progress(tables, "Reading")]
    left_out = [f"{name}: {reason}" for name, reason in study.left_out.items()]
    for path in others:
        if isinstance(path, Path) and (pilots := len(list(path.glob(f"pilot/*/{INFO}")))):
            left_out.append(f"{counted(pilots, 'pilot session')} in {path / 'pilot'}")
    paths = [*(session.folder for session in study.sessions), *(path for path, _ in tables)]
    frame = _join(parts, paths, left_out)
    frame.attrs |= {"left_out": left_out, "notes": notes}
    odds = [session.info.settings["probabilities"] for session in study.sessions]
    if not tables and all(one == odds[0] for one in odds):
        frame.attrs["probabilities"] = odds[0]
    return frame, study


def _is_table(path: Path) -> bool:
    return path.is_file() and path.suffix not in (".json", ".jsonl")


def _read_session(session: Session, left_out: dict[str, str]) -> Columns:
    events = session.events()
    try:
        trials = [trial for trial in fold(events) if trial.status == "complete"]
    except TdlabError as error:
        raise TdlabError(f"{session.folder}: {error}") from None
    if not trials:
        left_out[session.info.participant] = "no complete trial"
    part: Columns = {
        name: np.array([getattr(trial, name) for trial in trials], float if name in RTS else int)
        for name in ("block", "trial", "start_correct", "second_correct", "reward", *RTS)
    }
    part["cue"] = np.array([trial.cue == "positive" for trial in trials], bool)
    part["participant"] = np.array([session.info.participant] * len(trials), object)
    part["simulated"] = np.full(len(trials), session.info.simulated)
    return part | {"task": "letters"}


def _read_file(
    path: Path, owner: Session | None, exclusions: Exclusions, left_out: dict[str, str]
) -> Columns:
    known = [*KEY, *OUTCOME, *RTS, "status", "simulated"]
    required: list[str | tuple[str, ...]] = ["participant", *TWO_STEP.items(), "reward"]
    table = read_table(path, required, {"subjID": "participant"}, known)
    letters = "start_correct" in table
    for name in (*KEY, *OUTCOME) if letters else TWO_STEP.values():
        if name not in table:
            raise TdlabError(f"{path}: the header has no column {name}.")

    rows = _Rows(table)
    names = np.array(table.text("participant"), object)
    rows.refuse(names == "", "participant", "the cell is empty.")
    part: Columns = {"participant": names, "block": np.ones(len(table))}
    # hBayesDM's table needs no trial numbers: its rows are in the order of play.
    part["trial"] = pd.Series(names).groupby(names).cumcount().to_numpy() + 1
    for name in ("block", "trial"):
        if name in table:
            part[name] = rows.counted(name, MAX_NUMBER)
    rows.refuse_doubles(part)

    rows.skip_missed()
    part["reward"] = rows.filled("reward", table.flags("reward"))
    part |= _letter_choices(rows, part["reward"]) if letters else _two_step_choices(rows)
    for name in RTS:
        part[name] = np.array(table.numbers(name) if name in table else [None] * len(table), float)
    marks = table.flags("simulated") if "simulated" in table else [0] * len(table)
    part["simulated"] = np.array(marks, bool) | bool(owner and owner.info.simulated)
    for name in dict.fromkeys(names):
        # Whether a session's own rows count is settled already, and by more than their ID.
        is_own = owner and identity(name) == identity(owner.info.participant)
        if not is_own and (reason := exclusions.of_id(name)):
            left_out[name] = reason
            rows.counts = rows.counts & (names != name)
    part = {name: column[rows.counts] for name, column in part.items()}
    return part | {"task": "letters" if letters else "two-step"}


class _Rows:
    """Checks of a table's cells, over the rows that count."""

    def __init__(self, table: Table) -> None:
        self.table = table
        self.counts = np.ones(len(table), bool)

    def refuse(self, wrong: Any, column: str, cause: str) -> None:
        """Name the first wrong row. `{cell}` in the cause stands for what it holds."""
        for index in np.flatnonzero(wrong & self.counts)[:1]:
            cell = repr(self.table.columns[column][index][:40])
            raise self.table.error(index, column, cause.format(cell=cell))

    def filled(self, column: str, cells: list[int | None]) -> Any:
        numbers = np.array(cells, float)
        cause = "the cell is empty. Fill it, or mark the row `missed` in a column `status`."
        self.refuse(np.isnan(numbers), column, cause)
        return numbers

    def counted(self, column: str, highest: int) -> Any:
        numbers = self.filled(column, self.table.integers(column))
        cause = f"{{cell}} is not between 1 and {highest:,}."
        self.refuse((numbers < 1) | (numbers > highest), column, cause)
        return numbers

    def second_of(self, column: str, words: tuple[str, str]) -> Any:
        """Which of two words each cell holds."""
        cells = pd.Series(self.table.text(column), dtype="str").str.lower()
        self.refuse((cells == "").to_numpy(), column, "the cell is empty.")
        cause = f"{{cell}} is neither {words[0]} nor {words[1]}."
        self.refuse(~cells.isin(words).to_numpy(), column, cause)
        return (cells == words[1]).to_numpy()

    def skip_missed(self) -> None:
        if "status" in self.table:
            self.counts = self.second_of("status", ("missed", "complete"))

    def refuse_doubles(self, part: Columns) -> None:
        keys = pd.DataFrame({name: part[name] for name in KEY})
        if double := _first_double(keys):
            first, second, trial = double
            cause = f"{trial} is also in row {self.table.rows[first]}."
            raise self.table.error(second, "trial", cause)


def _letter_choices(rows: _Rows, reward: Any) -> Columns:
    part = {name: rows.filled(name, rows.table.flags(name)) for name in TWO_STEP}
    part["cue"] = rows.second_of("cue", CUES)
    cause = "a wrong start never leads to the positive cue."
    rows.refuse(part["cue"] & (part["start_correct"] == 0), "cue", cause)
    cause = "a wrong second choice never wins."
    rows.refuse((reward == 1) & (part["second_correct"] == 0), "reward", cause)
    return part


def _two_step_choices(rows: _Rows) -> Columns:
    """That task has no correct choice: option 2 stands in for it, and state 2 for "positive"."""
    start, second = rows.counted("level1_choice", 2) - 1, rows.counted("level2_choice", 4) - 1
    return {"start_correct": start, "cue": second >= 2, "second_correct": second % 2}


def _first_double(keys: pd.DataFrame) -> tuple[int, int, str] | None:
    """Both places of the first trial that stands twice, and its description."""
    for second in np.flatnonzero(keys.duplicated())[:1]:
        name, block, trial = keys.iloc[second]
        first = np.argmax((keys == keys.iloc[second]).all(axis=1))
        return int(first), int(second), f"trial {trial:.0f} of {name}'s block {block:.0f}"
    return None


def _refuse_other_spellings(parts: list[Columns], paths: list[Path]) -> None:
    """A spreadsheet turns 07 into 7, and a copy that it saved must not count as another person."""
    seen: dict[str, tuple[str, Path]] = {}
    for part, path in zip(parts, paths, strict=True):
        for name in filter(str.isascii, dict.fromkeys(part["participant"])):
            other, place = seen.setdefault(identity(name), (name, path))
            if other != name and place != path:
                raise TdlabError(
                    f"{place} has participant {other}, and {path} has {name}. If they are one "
                    "person, spell the ID alike. If not, give one of them another ID."
                )


def _join(parts: list[Columns], paths: list[Path], left_out: list[str]) -> pd.DataFrame:
    _refuse_other_spellings(parts, paths)
    for part, path in zip(parts, paths, strict=True):
        if part["task"] != parts[0]["task"]:
            raise TdlabError(f"{paths[0]} and {path} hold different tasks. Fit them one by one.")
    joined = {name: np.concatenate([p[name] for p in parts]) for name in parts[0] if name != "task"}
    if not len(joined["trial"]):
        reasons = "".join(f"\n  {line}" for line in left_out)
        raise TdlabError(f"{listed(map(str, paths), 4)}: there is no complete trial.{reasons}")
    if double := _first_double(pd.DataFrame({name: joined[name] for name in KEY})):
        first, second = np.searchsorted(
            np.cumsum([len(p["trial"]) for p in parts]), double[:2], "right"
        )
        raise TdlabError(f"{paths[first]} and {paths[second]} both hold {double[2]}.")

    person, names = pd.factorize(joined["participant"])
    counting = sorted(range(len(names)), key=lambda i: (counting_order(names[i]), names[i]))
    order = np.lexsort((joined["trial"], joined["block"], np.argsort(counting)[person]))
    columns = {name: joined[name][order] for name in (*KEY, *OUTCOME, *RTS, "simulated")}
    columns["cue"] = pd.array(CUES, dtype="str").take(columns["cue"].astype(int))
    whole = dict.fromkeys(("block", "trial", "start_correct", "second_correct", "reward"), int)
    return pd.DataFrame(columns | {"task": parts[0]["task"]}).astype(whole)
