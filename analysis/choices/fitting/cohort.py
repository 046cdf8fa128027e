"""A trial table as the arrays that compiled code reads."""

from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tdlab.errors import TdlabError
from tdlab.task.file import MAX_STAGES
from tdlab.task.task import Task

from ..choice import NO_ACTION
from ..compiled.kernels import TRIAL
from ..frames import KEY, Numbers, needed_columns, read_steps

Trials: TypeAlias = NDArray[np.void]


@dataclass(frozen=True)
class Person:
    """One participant's trials in order of play, and the block of each."""

    name: str
    trials: Trials
    blocks: NDArray[np.int64]
    simulated: bool


def is_reached(trials: Trials) -> NDArray[np.bool_]:
    """By trial and stage."""
    return np.asarray(np.arange(MAX_STAGES) < trials["length"][:, None])


def split_people(frame: pd.DataFrame, task: Task) -> list[Person]:
    """The people of a trial table, in the order in which they first appear."""
    states, actions = checked_steps(frame, task)
    person, names = pd.factorize(frame["participant"])
    block, number = frame["block"].to_numpy(int), frame["trial"].to_numpy(int)
    order = np.lexsort((number, block, person))
    person, block, number = person[order], block[order], number[order]
    same_block = (np.diff(person) == 0) & (np.diff(block) == 0)
    for i in np.flatnonzero(same_block & (np.diff(number) == 0))[:1]:
        raise TdlabError(f"Trial {number[i]} of {names[person[i]]}'s block {block[i]} is doubled.")

    trials = np.zeros(len(frame), TRIAL)
    trials["length"] = (states >= 0).sum(axis=0)[order]
    for field, steps in (("states", states), ("actions", actions)):
        taken = steps[0]
        for stage, own in enumerate(steps):
            taken = np.where(own < 0, taken, own)
            trials[field][:, stage] = taken[order]
    trials["reward"] = frame["reward"].to_numpy(int)[order]
    trials["number"] = number
    trials["previous"] = np.r_[NO_ACTION, np.where(same_block, actions[0, order[:-1]], NO_ACTION)]
    simulated = frame["simulated"].to_numpy(bool)[order] if "simulated" in frame else person < 0
    edges = np.searchsorted(person, np.arange(len(names) + 1))
    return [
        Person(str(name), trials[first:end], block[first:end], bool(simulated[first:end].any()))
        for name, first, end in zip(names, edges[:-1], edges[1:], strict=True)
    ]


def checked_steps(frame: pd.DataFrame, task: Task) -> tuple[Numbers, Numbers]:
    """Compiled code would index with whatever a frame built by hand holds."""
    needed = [*((name,) for name in KEY), *needed_columns(task)]
    if missing := [" or ".join(names) for names in needed if not any(n in frame for n in names)]:
        raise TdlabError(
            f"The trials have no column {', '.join(missing)}, which the task {task.name} needs."
        )
    if frame.empty:
        raise TdlabError("There are no trials to fit.")

    def refuse(wrong: Any, column: str, cause: str = "") -> None:
        for i in np.flatnonzero(wrong)[:1]:
            cell = str(frame[column].iloc[i])
            why = cause.replace("{cell}", cell) or f"it cannot be {cell}."
            raise TdlabError(
                f"Row {frame.index[i]} of the trials, column {column}: {why} `read_choices` gives "
                "the complete trials of a session or table."
            )

    refuse(frame["participant"].isna().to_numpy(), "participant")
    for name in ("block", "trial", "reward"):
        numbers = pd.to_numeric(frame[name], errors="coerce").to_numpy(float, na_value=np.nan)
        low, high = (1, 2**31 - 1) if name in KEY else (0, 1)
        refuse(numbers != np.clip(numbers, low, high).round(), name)
    return read_steps(frame, task, refuse)
