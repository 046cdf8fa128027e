"""trials.csv: a copy of the journal's trials that a spreadsheet opens, and can never harm."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from tdlab.files import replace_text, unused_name
from tdlab.store.participants import identity
from tdlab.store.session import Session
from tdlab.store.tables import Table, csv_text, read_table
from tdlab.task.trials import COLUMNS, Trial

TABLE = "trials.csv"
SET_ASIDE = "trials-edited-{}.csv"
HEADER = ("participant", *COLUMNS, "simulated")


class TrialTable:
    """Keeps the file equal to the trials given. A write that fails is made up at the next one."""

    def __init__(self, session: Session, earlier: Iterable[Trial]) -> None:
        self.path = session.folder / TABLE
        self._info = session.info
        self._lines = [csv_text([HEADER]), *map(self._line, earlier)]
        # How the file looked when last written. If it looks otherwise, it is written afresh.
        self._written: tuple[int, int] | None = None
        self.write()

    def add(self, trial: Trial) -> None:
        self._lines.append(self._line(trial))
        try:
            if self._written == self._state():
                self._written = None
                with self.path.open("a", encoding="utf-8", newline="") as file:
                    file.write(self._lines[-1])
                self._written = self._state()
        except OSError:
            self._written = None

    def write(self) -> bool:
        """Bring the file up to date, unless a spreadsheet has locked it. It can be slow."""
        with suppress(OSError):
            if self.path.exists() and self._written == self._state():
                return True
            text = "".join(self._lines)
            if self.path.exists() and not text.encode().startswith(self.path.read_bytes()):
                # Someone saved over it, perhaps with notes of their own.
                self.path.rename(unused_name(self.path, SET_ASIDE))
            replace_text(self.path, text)
            self._written = self._state()
            return True
        return False

    def _state(self) -> tuple[int, int]:
        status = self.path.stat()
        return status.st_size, status.st_mtime_ns

    def _line(self, trial: Trial) -> str:
        cells = [getattr(trial, column) for column in COLUMNS]
        cells = [round(cell, 6) if isinstance(cell, float) else cell for cell in cells]
        return csv_text([(self._info.participant, *cells, int(self._info.simulated))])


def read_trials(path: Path, participant: str) -> tuple[list[Trial], list[int]]:
    """The trials in a trials.csv, however it was saved again, in order, and the row of each."""
    table = read_table(path, ("participant", *COLUMNS), optional=())
    for index, name in enumerate(table.text("participant")):
        if identity(name) != identity(participant):
            raise table.error(index, "participant", f"{name!r:.40} is not {participant}.")
    trials = trials_in(table)
    order = sorted(range(len(trials)), key=lambda index: (trials[index].block, trials[index].trial))
    return [trials[index] for index in order], [table.rows[index] for index in order]


def trials_in(table: Table) -> list[Trial]:
    columns: list[list[Any]] = []
    for column in COLUMNS:
        if column in ("block", "trial", "launch", "dropped_frames"):
            columns.append(table.integers(column))
            if None in columns[-1]:
                raise table.error(columns[-1].index(None), column, "the cell is empty.")
        elif column.endswith(("_correct", "reward")):
            columns.append(table.flags(column))
        elif column.endswith(("_rt", "_onset")):
            columns.append(table.numbers(column))
        else:
            columns.append([cell or None for cell in table.text(column)])
    return [Trial(*cells) for cells in zip(*columns, strict=True)]
