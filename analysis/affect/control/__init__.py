"""Do people control their affect? The poster's test, and the tests against watch trials."""

from pathlib import Path

import numpy as np
import pandas as pd

from tdlab.errors import TdlabError

from ..significance import OneSidedTest, one_sided_t, verdict_of
from ..simulate.steps import pure_noise_like
from ..steps import read_steps, split_people
from ..values import GAMMAS, FitOptions, advantage, score_people
from .discount import identify_discount
from .result import ControlResult
from .tracking import tracking_table, tracking_vs_watch


def fit_control(
    steps: pd.DataFrame | Path | str, options: FitOptions | None = None, *, jobs: int | None = None
) -> ControlResult:
    """Fit each person's Q-functions and test for control, from steps.csv or its data frame."""
    options = options or FitOptions()
    table = steps if isinstance(steps, pd.DataFrame) else read_steps(steps)
    people = split_people(table)
    if len(people) < 2:
        source = "The table of steps" if table is steps else steps
        raise TdlabError(
            f"{source} holds fewer than two people; each is scored by the others' models."
        )
    values = score_people(people, options, jobs)
    rng = np.random.default_rng(options.seed)
    noise_values = score_people([pure_noise_like(person, rng) for person in people], options, jobs)
    primary = tracking_vs_watch(people)
    return ControlResult(
        primary=primary,
        discount=identify_discount(values, options.action_cost, verdict_of(primary)),
        tests=_tests_table(primary, values, noise_values),
        values=values,
        noise_values=noise_values,
        tracking=tracking_table(people),
        options=options,
        simulated="simulated" in table and bool(table["simulated"].any()),
    )


def poster_tests(values: pd.DataFrame) -> list[OneSidedTest]:
    """At each γ: is on-policy Q above random-policy Q in recall trials?

    It is so without any control. Most actions are small and a random one is mostly large, and a
    large change in a noisy valence seldom ends near the goal.
    """
    recall = advantage(values, "recall")
    return [one_sided_t(recall[gamma], 0) for gamma in GAMMAS]


def advantage_tests(values: pd.DataFrame) -> list[OneSidedTest]:
    """At each γ: is that advantage larger in recall than in watch trials?"""
    difference = advantage(values, "recall") - advantage(values, "watch")
    return [one_sided_t(difference[gamma], 0) for gamma in GAMMAS]


def _tests_table(
    primary: OneSidedTest, values: pd.DataFrame, noise_values: pd.DataFrame
) -> pd.DataFrame:
    rows = [
        {
            "test": "poster",
            "gamma": gamma,
            **test._asdict(),
            "no_control_statistic": noise.statistic,
            "no_control_p": noise.p,
        }
        for gamma, test, noise in zip(
            GAMMAS, poster_tests(values), poster_tests(noise_values), strict=True
        )
    ]
    if primary.n > 1:
        for gamma, test in zip(GAMMAS, advantage_tests(values), strict=True):
            rows.append({"test": "advantage-vs-watch", "gamma": gamma, **test._asdict()})
        rows.append({"test": "tracking-vs-watch", "gamma": np.nan, **primary._asdict()})
    table = pd.DataFrame(rows)
    return table.assign(primary=table["test"] == "tracking-vs-watch")
