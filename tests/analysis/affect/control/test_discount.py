import numpy as np
import pandas as pd
import pytest

from tdlab.analysis.affect.control.discount import identify_discount
from tdlab.analysis.affect.values import GAMMAS


def action_errors(recall, watch, policy_change=0.3):
    rng = np.random.default_rng(0)
    rows = [
        (person, condition, gamma, error + rng.normal(0, 0.01), policy_change * gamma)
        for person in range(20)
        for condition, curve in (("recall", recall), ("watch", watch))
        for gamma, error in zip(GAMMAS, curve, strict=True)
    ]
    columns = ["participant", "condition", "gamma", "action_error", "policy_change"]
    return pd.DataFrame(rows, columns=columns)


DIP, FLAT = abs(GAMMAS - 0.7), np.ones(11)


def test_gamma_is_named_where_recall_alone_has_a_clear_lowest_error():
    assert identify_discount(action_errors(DIP, FLAT), 1, "found").interval == (0.7, 0.7)


@pytest.mark.parametrize(
    ("values", "cost", "control", "reason"),
    [
        (action_errors(DIP, FLAT), 0, "found", "Without an action cost"),
        (action_errors(DIP, FLAT), 1, "not found", "No control"),
        (action_errors(DIP, FLAT, policy_change=0.02), 1, "found", "only 2% of states"),
        (action_errors(FLAT, FLAT), 1, "found", "as far apart"),
        (action_errors(DIP, DIP), 1, "found", "as far apart"),
    ],
)
def test_gamma_is_not_identified(values, cost, control, reason):
    discount = identify_discount(values, cost, control)
    assert discount.headline == "γ is not identified."
    assert reason in discount.reason
