"""The rows of a session's trial tables, each by itself, so that a damaged one costs no other."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from tdlab.errors import TdlabError
from tdlab.files import check_size
from tdlab.store.participants import identity
from tdlab.store.session import Session
from tdlab.store.tables import MAX_TABLE_BYTES, Table, read_table
from tdlab.task.table import SET_ASIDE, TABLE, trials_in
from tdlab.task.trials import COLUMNS, Trial

# Each time that a row must have, if it has the cell before it.
TIMED = {
    "start_letter": "start_rt",
    "cue": "cue_onset",
    "second_letter": "second_rt",
    "reward": "feedback_onset",
}


class Row(NamedTuple):
    table: Table  # of this row alone
    launch: int
    onset: float
    is_ours: bool  # by its participant
    is_rounded: bool  # a spreadsheet has cut the table's onsets to the millisecond, or less

    @property
    def place(self) -> str:
        return f"{self.table.path}, row {self.table.rows[0]}"

    def trial(self) -> Trial:
        (trial,) = trials_in(self.table)
        for step, column in TIMED.items():
            time = getattr(trial, column)
            if getattr(trial, step) is not None and (time is None or time < 0):
                raise self.table.error(0, column, "the cell holds no time.")
        return trial


def rows_of(session: Session) -> tuple[dict[tuple[int, int], list[Row]], list[str]]:
    """By block and trial, from trials.csv and those set aside; and why some cannot be read."""
    rows: dict[tuple[int, int], list[Row]] = {}
    unread = []
    folder = session.folder
    for path in [*folder.glob(TABLE), *sorted(folder.glob(SET_ASIDE.format("*")))]:
        try:
            for key, row in _rows(_read(path), session.info.participant):
                rows.setdefault(key, []).append(row)
        except TdlabError as error:
            unread.append(str(error))
        except OSError as error:
            unread.append(f"{path}: {error.strerror}.")
    return rows, unread


def _read(path: Path) -> Table:
    """Less the lines that a power cut has filled with zeros, and whatever the encoding."""
    check_size(path, MAX_TABLE_BYTES)
    content = path.read_bytes()
    if content.isascii() and b"\0" not in content:
        return read_table(path, ("participant", *COLUMNS), optional=())
    lines = content.decode(errors="replace").split("\n")
    with TemporaryDirectory() as folder:
        clean = Path(folder, path.name)
        clean.write_bytes("\n".join("" if "\0" in line else line for line in lines).encode())
        try:
            return replace(read_table(clean, ("participant", *COLUMNS), optional=()), path=path)
        except TdlabError as error:
            raise TdlabError(str(error).replace(str(clean), str(path))) from None


def _rows(table: Table, participant: str) -> Iterator[tuple[tuple[int, int], Row]]:
    onsets = (cell for name in COLUMNS if name.endswith("_onset") for cell in table.columns[name])
    is_rounded = not any(re.search(r"[.,]\d{4}", cell) for cell in onsets)
    seen = set()
    for index, number in enumerate(table.rows):
        cells = {name: [column[index]] for name, column in table.columns.items()}
        times = tuple(cells[name][0] for name in ("start_onset", *TIMED.values()))
        if times in seen and cells["start_rt"][0]:
            continue  # Someone pasted a row again.
        seen.add(times)
        one = Table(table.path, cells, [number])
        with suppress(TdlabError):
            block, trial, launch = (one.integers(name)[0] for name in ("block", "trial", "launch"))
            onset = one.numbers("start_onset")[0]
            is_torn = not cells[COLUMNS[-1]][0]
            if block and trial and launch and onset is not None and not is_torn:
                is_ours = identity(one.text("participant")[0]) == identity(participant)
                yield (block, trial), Row(one, launch, onset, is_ours, is_rounded)
