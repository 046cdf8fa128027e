"""Do people control their affect? The poster's test, and the tests against watch trials."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from tdlab.errors import TdlabError
from tdlab.words import number_text, p_text

from ...output import Outputs
from ...report.page import Finding
from ...tables import write_table
from ..simulate.steps import pure_noise_like
from ..steps import read_steps, split_people
from ..tracking import (
    ALPHA,
    Gain,
    Verdict,
    gain,
    slope_vs_watch,
    tracking_table,
    tracking_vs_watch,
    verdict_of,
)
from ..values import GAMMAS, FitOptions, advantage, score_people
from .discount import Discount, identify_discount

OUTPUTS = Outputs(["tests.csv", "values.csv", "tracking.csv", "verdict.txt"])


@dataclass(frozen=True)
class ControlResult:
    """`tests`, `values` and `tracking` are the tables of the same names that `save` writes.

    `noise_values` is `values` for simulated pure noise with the same people and recall trials.
    """

    primary: Gain
    discount: Discount
    tests: pd.DataFrame
    values: pd.DataFrame
    noise_values: pd.DataFrame
    tracking: pd.DataFrame
    options: FitOptions
    simulated: bool

    @property
    def verdict(self) -> Verdict:
        """Whether control was found. It rests on the tracking error against watch trials alone."""
        return verdict_of(self.primary)

    def findings(self) -> list[Finding]:
        """The results in words: the verdict, the poster's test and γ."""
        gamma = self.discount
        return [
            self._control_finding(),
            self._poster_finding(),
            Finding("caution" if gamma.interval else "cannot tell", gamma.headline, gamma.reason),
        ]

    def _control_finding(self) -> Finding:
        test, people = self.primary, self.tracking["participant"].nunique()
        if self.verdict == "cannot tell":
            cause = (
                "Recall and watch trials differ by the same amount in everyone."
                if test.n > 1
                else f"That takes watch trials, which {test.n} of the {people} people have."
            )
            return Finding(
                self.verdict,
                "Control cannot be told from a lingering response to the image.",
                cause,
            )
        detail = (
            f"Tracking error, watch minus recall: {number_text(test.difference, 3)} SD (95% CI "
            f"{number_text(test.low, 3)} to {number_text(test.high, 3)}), "
            f"t({test.n - 1}) = {number_text(test.statistic)}, one-sided {p_text(test.p)}."
        )
        if test.n < people:
            detail += f" Left out for lack of watch trials: {people - test.n} of {people} people."
        if self.verdict == "found" and not (slope := slope_vs_watch(self.tracking)).p < ALPHA:
            detail += (
                " But valence did not follow the goal more steeply in recall "
                f"({p_text(slope.p)}), so it may only have been steadier."
            )
        headline = (
            "Control found: valence stayed nearer the goal in recall than in watch trials."
            if self.verdict == "found"
            else "No control found: valence was not reliably nearer the goal in recall trials."
        )
        return Finding(self.verdict, headline, detail)

    def _poster_finding(self) -> Finding:
        poster = self.tests[self.tests["test"] == "poster"]

        def outcome(prefix: str) -> str:
            t = poster[f"{prefix}statistic"]
            return (
                f"{(poster[f'{prefix}p'] < ALPHA).sum()} of {len(poster)} discounts "
                f"(t from {number_text(t.min(), 1)} to {number_text(t.max(), 1)})"
            )

        return Finding(
            "caution",
            "The poster's test is no evidence of control.",
            f"On-policy Q beat random-policy Q at {outcome('')}. On simulated pure noise of the "
            f"same size, it did so at {outcome('no_control_')}.",
        )

    def summary(self) -> str:
        label = ["SIMULATED DATA"] if self.simulated else []
        return "\n\n".join(label + [f"{f.headline}\n{f.detail}" for f in self.findings()])

    def save(self, out: Path | str) -> None:
        """Write tests.csv, values.csv, tracking.csv and verdict.txt."""
        tables = {"tests": self.tests, "values": self.values, "tracking": self.tracking}
        with OUTPUTS.replacing(out) as out:
            for name, table in tables.items():
                write_table(table.assign(simulated=self.simulated), out / f"{name}.csv")
            text = f"{self.summary()}\n\n{self.options}\n"
            (out / "verdict.txt").write_text(text, encoding="utf-8")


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


def poster_tests(values: pd.DataFrame) -> list[Gain]:
    """At each γ: is on-policy Q above random-policy Q in recall trials?

    It is so without any control. Most actions are small and a random one is mostly large, and a
    large change in a noisy valence seldom ends near the goal.
    """
    recall = advantage(values, "recall")
    return [gain(recall[gamma], 0) for gamma in GAMMAS]


def advantage_tests(values: pd.DataFrame) -> list[Gain]:
    """At each γ: is that advantage larger in recall than in watch trials?"""
    difference = advantage(values, "recall") - advantage(values, "watch")
    return [gain(difference[gamma], 0) for gamma in GAMMAS]


def _tests_table(primary: Gain, values: pd.DataFrame, noise_values: pd.DataFrame) -> pd.DataFrame:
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
