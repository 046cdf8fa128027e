"""A trial table as the arrays that compiled code reads."""

from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tdlab.errors import TdlabError

from ..kernels import TRIAL
from ..reading import CUES, KEY, OUTCOME
from ..rules import NEGATIVE, POSITIVE

Trials: TypeAlias = NDArray[np.void]


@dataclass(frozen=True)
class Person:
    """One participant's trials in order of play, and the block of each."""

    name: str
    trials: Trials
    blocks: NDArray[np.int64]
    simulated: bool


def split_people(frame: pd.DataFrame) -> list[Person]:
    """The people of a trial table, in the order in which they first appear."""
    _check(frame)
    person, names = pd.factorize(frame["participant"])
    block, number = frame["block"].to_numpy(int), frame["trial"].to_numpy(int)
    order = np.lexsort((number, block, person))
    person, block, number = person[order], block[order], number[order]
    same_block = (np.diff(person) == 0) & (np.diff(block) == 0)
    for i in np.flatnonzero(same_block & (np.diff(number) == 0))[:1]:
        raise TdlabError(f"Trial {number[i]} of {names[person[i]]}'s block {block[i]} is doubled.")

    trials = np.zeros(len(frame), TRIAL)
    trials["start"] = frame["start_correct"].to_numpy(int)[order]
    trials["cue"] = np.where((frame["cue"] == "positive").to_numpy(), POSITIVE, NEGATIVE)[order]
    trials["second"] = frame["second_correct"].to_numpy(int)[order]
    trials["reward"] = frame["reward"].to_numpy(int)[order]
    trials["number"] = number
    trials["last_start"][1:] = same_block * (2 * trials["start"][:-1].astype(int) - 1)
    simulated = frame["simulated"].to_numpy(bool)[order] if "simulated" in frame else person < 0
    edges = np.searchsorted(person, np.arange(len(names) + 1))
    return [
        Person(str(name), trials[first:end], block[first:end], bool(simulated[first:end].any()))
        for name, first, end in zip(names, edges[:-1], edges[1:], strict=True)
    ]


def _check(frame: pd.DataFrame) -> None:
    """Compiled code would index with whatever a frame built by hand holds."""
    if missing := [name for name in (*KEY, *OUTCOME) if name not in frame]:
        raise TdlabError(f"The trials have no column {', '.join(missing)}.")
    if frame.empty:
        raise TdlabError("There are no trials to fit.")
    for name in (*KEY, *OUTCOME):
        column = frame[name]
        if name == "cue":
            sound = column.isin(CUES).to_numpy()
        elif name == "participant":
            sound = column.notna().to_numpy()
        else:
            numbers = pd.to_numeric(column, errors="coerce").to_numpy(float, na_value=np.nan)
            low, high = (1, 2**31 - 1) if name in KEY else (0, 1)
            sound = numbers == np.clip(numbers, low, high).round()
        for i in np.flatnonzero(~sound)[:1]:
            raise TdlabError(
                f"Row {frame.index[i]} of the trials: {name} cannot be {column.iloc[i]}. "
                "`read_choices` gives the complete trials of a session or table."
            )
