"""The paper's conditions, and the three differences between them that it calls the FRN."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tdlab.task import codes

# The status of an epoch that is measured.
KEPT = "kept"

Mask = NDArray[np.bool_]

# Each is the worse outcome's ERP minus the better one's.
CONTRASTS = {
    "unexpected": ("unexpected_loss", "unexpected_win"),
    "expected": ("expected_loss", "expected_win"),
    "cue": ("negative_cue", "positive_cue"),
}
CODES = {
    condition: code
    for contrast, pair in CONTRASTS.items()
    for condition, code in zip(pair, codes.CONTRASTS[contrast], strict=True)
}
# Figure 6: each cue, by whether the choice that followed it was correct.
NEXT_CHOICE = {
    f"{cue}_before_{choice}": (cue, choice)
    for cue in ("positive_cue", "negative_cue")
    for choice in ("correct", "wrong")
}
HALVES = ("1", "2", "all")
# Each test of zero is a contrast and a half. The paper reports the first and the cue's three.
T_TESTS = {
    "unexpected - expected FRN": (("unexpected", "all"), ("expected", "all")),
    "unexpected FRN": (("unexpected", "all"), None),
    "expected FRN": (("expected", "all"), None),
    "cue FRN": (("cue", "all"), None),
    "cue FRN, half 1": (("cue", "1"), None),
    "cue FRN, half 2": (("cue", "2"), None),
}


def epoch_rows(trials: pd.DataFrame, trials_per_block: int) -> pd.DataFrame:
    """Two rows for each trial, its cue's and then its feedback's, with the marker code and half."""
    rows = trials.iloc[np.arange(len(trials)).repeat(2)].reset_index(drop=True)
    is_cue = np.arange(len(rows)) % 2 == 0
    positive = (rows.cue == "positive").astype(int)
    start, second, win = (
        rows[c].astype(int) for c in ("start_correct", "second_correct", "reward")
    )
    return rows.assign(
        half=np.where(rows.trial <= trials_per_block / 2, "1", "2"),
        event=np.where(is_cue, "cue", "feedback"),
        code=np.where(is_cue, codes.cue(start, positive), codes.feedback(positive, second, win)),
    )


def cells(rows: pd.DataFrame) -> dict[tuple[str, str], Mask]:
    """Which epoch rows belong to each condition and half."""
    code, correct = rows.code.to_numpy(), rows.second_correct.to_numpy() == 1
    conditions = {condition: code == wanted for condition, wanted in CODES.items()}
    halves = {half: (rows.half == half).to_numpy() | (half == "all") for half in HALVES}
    masks = {(name, half): conditions[name] & halves[half] for name in CODES for half in HALVES}
    for name, (cue, choice) in NEXT_CHOICE.items():
        masks[name, "all"] = conditions[cue] & (correct == (choice == "correct"))
    return masks


def cell_means(rows: pd.DataFrame, sites: Sequence[str], min_trials: int) -> pd.DataFrame:
    """Each person's mean voltage in each cell, from the single-trial table."""
    table = []
    for participant, own in rows.groupby("participant", sort=False):
        kept, voltages = (own.status == KEPT).to_numpy(), own[list(sites)].to_numpy(float)
        for (condition, half), mask in cells(own).items():
            for site, values in zip(sites, voltages[mask & kept].T, strict=True):
                n = len(values)
                mean = values.mean() if n >= min_trials else np.nan
                se = values.std(ddof=1) / n**0.5 if n >= max(min_trials, 2) else np.nan
                table.append((participant, condition, half, site, mean, se, n))
    columns = ["participant", "condition", "half", "site", "microvolts", "se", "trials"]
    return pd.DataFrame(table, columns=columns)


def differences(means: pd.DataFrame) -> pd.DataFrame:
    """The FRN table, from `cell_means`."""
    parts = []
    for contrast, pair in CONTRASTS.items():
        worse, better = (means[means.condition == name].reset_index(drop=True) for name in pair)
        parts.append(
            worse[["participant", "half", "site"]].assign(
                microvolts=worse.microvolts - better.microvolts,
                se=np.hypot(worse.se, better.se),
                negative_trials=worse.trials,
                positive_trials=better.trials,
            )
        )
        parts[-1].insert(1, "contrast", contrast)
    order = {name: place for place, name in enumerate(means.participant.unique())}
    return pd.concat(parts).sort_values(
        "participant", key=lambda names: names.map(order), kind="stable", ignore_index=True
    )
