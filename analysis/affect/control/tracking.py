"""The primary test: does valence stay nearer the goal in recall than in watch trials?

Watch trials have the same timing and matched images. Whatever ties a step to its image without
control (a lingering response, noise shared by neighbouring betas) is in them too, and cancels.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ..significance import OneSidedTest, one_sided_t
from ..steps import N_STEPS, PersonSteps


def tracking_errors(person: PersonSteps) -> dict[str, float]:
    """Mean |goal − next valence| by condition, in SDs of the person's signed error.

    Each person's decoder has its own scale; without the division the noisiest would weigh most.
    """
    errors = person.errors
    sizes = np.abs(errors) / (errors.std() or 1)
    return {name: float(sizes[trials].mean()) for name, trials in person.conditions().items()}


def tracking_vs_watch(people: Sequence[PersonSteps]) -> OneSidedTest:
    """Over the people who have both conditions."""
    errors = [tracking_errors(person) for person in people]
    return one_sided_t([e.get("watch", np.nan) for e in errors], [e["recall"] for e in errors])


def slope_vs_watch(tracking: pd.DataFrame) -> OneSidedTest:
    """From `tracking_table`: does the next valence follow the goal more steeply in recall?"""
    slopes = tracking.set_index(["participant", "condition"]).loc[:, "slope2":].mean(axis=1)
    by_condition = slopes.unstack()
    return one_sided_t(by_condition["recall"], by_condition["watch"])


def tracking_table(people: Sequence[PersonSteps]) -> pd.DataFrame:
    """By person and condition: the tracking error, and each step's slope of valence on the goal."""
    rows = []
    for person in people:
        errors = tracking_errors(person)
        for condition, trials in person.conditions().items():
            goal = person.goal[trials] - person.goal[trials].mean()
            slopes = goal @ person.valence[trials] / (goal @ goal or np.nan)
            rows.append((person.participant, condition, len(goal), errors[condition], *slopes))
    steps = [f"slope{step + 1}" for step in range(N_STEPS)]
    return pd.DataFrame(
        rows, columns=["participant", "condition", "trials", "tracking_error", *steps]
    )
