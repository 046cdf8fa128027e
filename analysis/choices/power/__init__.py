"""How many people and trials does it take to tell the models apart, and to find the FRN?"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from tdlab.errors import TdlabError
from tdlab.task.file import DEFAULT_TASK
from tdlab.task.task import load_task

from ...output import Outputs
from ...parallel import spread
from ...tables import write_table
from ..choice import Choice, Floats
from ..fitting.comparison import ruled_out
from ..frames import TaskLike
from ..models import Models, check_names, check_value, models_for
from ..planning import Scenario, check_size, draw_people
from .frn import frn_power

PEOPLE = (13, 25, 50, 100, 200)
STUDIES = 1000
BATCH = 50
FRN_POOL = 300
TABLES = ("power.csv", "power_frn.csv")
OUTPUTS = Outputs([*TABLES, "power.png", "power.pdf"])


@dataclass(frozen=True)
class Power:
    """The result of `power`. Both tables have a row for each number of `trials` and `people`.

    Attributes:
        models: For each true model, the share of studies whose verdict is `right` or `wrong`. In
            the rest it is "indistinguishable". `lead` is the true model's mean lead in log
            evidence over its `rival`, the closest one, in nats a person.
        frn: The size and power of each FRN effect, if the first model is true.
    """

    models: pd.DataFrame
    frn: pd.DataFrame

    def write(self, out: Path | str) -> list[Path]:
        tables = zip((self.models, self.frn), TABLES, strict=True)
        with OUTPUTS.replacing(out) as out:
            return [write_table(table, out / name) for table, name in tables]


def power(
    models: Models | None = None,
    *,
    task: TaskLike = DEFAULT_TASK,
    people: Sequence[int] = PEOPLE,
    trials: Sequence[int] = (),
    parameters: Mapping[str, float] | None = None,
    vary: bool = False,
    pool: int = 500,
    free: Collection[str] = (),
    fix: Mapping[str, float] | None = None,
    choice: Choice = "logistic",
    initial_value: float = 0.5,
    config: Path | str | None = None,
    seed: int = 0,
    jobs: int | None = None,
    dask: str | None = None,
) -> Power:
    """The chance that `fit` names the true model, for each size of study.

    For each model and number of `trials` a block (default: the settings', and half and twice
    that), a `pool` of people is simulated and fitted. Studies of each size in `people` are then
    drawn from the pool. People have the model's defaults or, with `vary`, values drawn over the
    usual ranges; `parameters` overrides either.
    """
    task = load_task(task, config)
    scenario = Scenario(task, models_for(task, models), free, fix or {}, choice, initial_value)
    usual = task.settings.task.trials_per_block
    trials = sorted(set(trials or (max(usual // 2, 1), usual, min(2 * usual, 10_000))))
    people, parameters = sorted(set(people)), parameters or {}
    _check(scenario, people, trials, parameters, pool, seed)

    cases = [(length, m) for length in trials for m in range(len(scenario.models))]
    batches = [(first, min(BATCH, pool - first)) for first in range(0, pool, BATCH)]
    run = partial(_batch, scenario, parameters, vary, seed)
    work = [(*case, *batch) for case in cases for batch in batches]
    scores = np.concatenate(spread(run, work, label="Simulating and fitting", jobs=jobs, dask=dask))

    names, rows = [model.name for model in scenario.models], []
    for (length, m), pooled in zip(cases, np.split(scores, len(cases)), strict=True):
        leads = (pooled[:, [m], 0] - pooled[:, :, 0]).mean(axis=0)
        rival = min(set(range(len(names))) - {m}, key=lambda other: leads[other])
        for size in people:
            verdicts = _verdicts(pooled, m, size, seed)
            rows.append((length, size, names[m], *verdicts, names[rival], leads[rival]))
    columns = ["trials", "people", "true", "right", "wrong", "rival", "lead"]
    effects = [_frn(scenario, parameters, vary, length, people, seed) for length in trials]
    tables = pd.DataFrame(rows, columns=columns), pd.concat(effects, ignore_index=True)
    return Power(
        *(table.assign(blocks=task.settings.task.blocks, simulated=True) for table in tables)
    )


def _check(
    scenario: Scenario,
    people: Sequence[int],
    trials: Sequence[int],
    parameters: Mapping[str, float],
    pool: int,
    seed: int,
) -> None:
    if len(scenario.models) < 2:
        raise TdlabError("Name at least two models to tell apart.")
    for name, counts in (("people", people or [0]), ("trials", trials), ("pool", [pool])):
        for count in counts:
            check_size(seed, **{name: count})
    if pool < 2 * max(people):
        raise TdlabError(
            f"Studies of {max(people)} people need a pool of at least {2 * max(people)} (--pool), "
            "or the pool's own luck would decide the result."
        )
    check_names(scenario.models, parameters)
    for name, value in parameters.items():
        check_value(name, value)
    scenario.likelihoods()


def _batch(
    scenario: Scenario,
    parameters: Mapping[str, float],
    vary: bool,
    seed: int,
    which: tuple[int, int, int, int],
) -> Floats:
    """Log evidence and log-likelihood, indexed by person, fitted model, and which of the two."""
    length, m, _, count = which
    drawn = draw_people(scenario.likelihoods()[m], count, (seed, *which, 0)) if vary else {}
    runs = scenario.simulate(
        scenario.models[m], {**drawn, **parameters}, count, length, (seed, *which, 1)
    )
    fits = scenario.fit(runs)
    # Flagged people have no say in a comparison: here they tie every model.
    scores = fits[["log_evidence", "log_likelihood"]].mul(fits["compared"], axis=0)
    return np.asarray(scores, float).reshape(count, -1, 2)


def _verdicts(pooled: Floats, true: int, size: int, seed: int) -> tuple[float, float]:
    """The shares of studies that name the true model, and that name another."""
    generator = np.random.default_rng((seed, size))
    standing = []
    for _ in range(STUDIES // BATCH):
        studies = pooled[generator.integers(len(pooled), size=(BATCH, size))]
        standing.append(~ruled_out(studies[..., 0], studies[..., 1]))
    left = np.concatenate(standing)
    named = left.sum(axis=1) == 1
    return float((named & left[:, true]).mean()), float((named & ~left[:, true]).mean())


def _frn(
    scenario: Scenario,
    parameters: Mapping[str, float],
    vary: bool,
    length: int,
    people: Sequence[int],
    seed: int,
) -> pd.DataFrame:
    drawn = draw_people(scenario.likelihoods()[0], FRN_POOL, (seed, length, 0)) if vary else {}
    model, values = scenario.models[0], {**drawn, **parameters}
    runs = scenario.simulate(model, values, FRN_POOL, length, (seed, length, 1))
    effects = frn_power(runs.frame(), people, seed=seed)
    effects.insert(0, "trials", length)
    return effects.assign(true=model.name)
