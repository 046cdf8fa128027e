"""The cells of the paper's figures, for people and for simulated runs."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tdlab.task import codes

from ..choice import Floats
from ..simulation import Runs

Mask = NDArray[np.bool_]

CHOICES = ("start", "positive", "negative")
HALVES = ("1", "2")
#: Figure 2's six cells, in the order that every array of accuracies has.
ACCURACY_CELLS = pd.MultiIndex.from_product([CHOICES, HALVES], names=["choice", "half"])


def people_accuracy(trials: pd.DataFrame, block_lengths: Mapping[str, int]) -> pd.DataFrame:
    """One row a person and cell: `trials`, `accuracy`, and the mean `rt` of correct choices."""
    first_half = trials.trial <= trials.participant.map(block_lengths) / 2
    common = {"participant": trials.participant, "half": np.where(first_half, *HALVES)}
    start = {"choice": "start", "correct": trials.start_correct, "rt": trials.start_rt}
    second = {"choice": trials.cue, "correct": trials.second_correct, "rt": trials.second_rt}
    choices = pd.concat([pd.DataFrame(common | stage) for stage in (start, second)])
    choices["rt"] = choices.rt.where(choices.correct == 1)
    keys = ["participant", "choice", "half"]
    cells = choices.groupby(keys).agg(
        trials=("correct", "size"), accuracy=("correct", "mean"), rt=("rt", "mean")
    )
    every = pd.MultiIndex.from_product([trials.participant.unique(), CHOICES, HALVES], names=keys)
    return cells.reindex(every).fillna({"trials": 0}).astype({"trials": int}).reset_index()


def group_accuracy(people: pd.DataFrame) -> pd.DataFrame:
    """The mean over people in each cell, and its SE: between people, or binomial for one."""
    cells = people.groupby(["choice", "half"], sort=False).agg(
        accuracy=("accuracy", "mean"),
        se=("accuracy", "sem"),
        people=("accuracy", "count"),
        trials=("trials", "sum"),
    )
    binomial = np.sqrt(cells.accuracy * (1 - cells.accuracy) / cells.trials)
    return cells.assign(se=cells.se.where(cells.people > 1, binomial)).reset_index()


def run_accuracy(runs: Runs) -> Floats:
    """Runs × `ACCURACY_CELLS`. A run with no trial in a cell has NaN there."""
    stages = (
        (runs.start_correct, np.ones_like(runs.positive)),
        (runs.second_correct, runs.positive),
        (runs.second_correct, ~runs.positive),
    )
    halves = _halves(runs).values()
    return np.column_stack(
        [_mean(correct, counts, half) for correct, counts in stages for half in halves]
    )


def run_errors(runs: Runs) -> pd.DataFrame:
    """Each run's δ in the cells of Figures 5 and 6. The columns are (cell, half)."""
    # The codes are sums, so they serve for arrays of trials too.
    cue_code: Callable[..., Any] = codes.cue
    feedback_code: Callable[..., Any] = codes.feedback
    cue_codes = cue_code(runs.start_correct, runs.positive)
    feedback_codes = feedback_code(runs.positive, runs.second_correct, runs.reward)
    cells = {}
    for contrast, pair in codes.CONTRASTS.items():
        errors, marked = runs.feedback_error, feedback_codes
        if contrast == "cue":
            errors, marked = runs.cue_error, cue_codes
        for name, half in _halves(runs).items():
            worse, better = (_mean(errors, marked == code, half) for code in pair)
            cells[contrast, name] = worse - better
    for cue, shown in (("positive", runs.positive), ("negative", ~runs.positive)):
        for choice, made in (("correct", runs.second_correct), ("wrong", ~runs.second_correct)):
            counts = runs.start_correct & shown & made
            cells[f"{cue}_cue_before_{choice}", "all"] = _mean(runs.cue_error, counts, slice(None))
    return pd.DataFrame(cells).rename_axis(columns=["cell", "half"])


def _halves(runs: Runs) -> dict[str, slice]:
    middle = runs.reward.shape[-1] // 2
    return dict(zip(HALVES, (slice(middle), slice(middle, None)), strict=True))


def _mean(values: Mask | Floats, counts: Mask, trials: slice) -> Floats:
    """Each run's mean over the trials that count."""
    values, counts = values[..., trials], counts[..., trials]
    with np.errstate(invalid="ignore"):
        return np.asarray((values * counts).sum(axis=(1, 2)) / counts.sum(axis=(1, 2)))
