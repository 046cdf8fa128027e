"""Walsh & Anderson's behavioural analysis, and their simulation-based fit of the three models."""

from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd

from tdlab.errors import TdlabError
from tdlab.settings import load_settings
from tdlab.store.study import Sources, Study
from tdlab.task.settings import LetterSettings

from ...output import Outputs, write_notes
from ...parallel import progress, spread
from ...statistics import ANOVA_COLUMNS, repeated_anova
from ...study import probabilities_of
from ...tables import write_table
from ..choice import Floats
from ..models import PAPER_MODELS
from ..reading import read_study
from .cells import ACCURACY_CELLS, group_accuracy, people_accuracy
from .fit import Design, Simulator, agreement, at_bounds, fit_all, fit_noise

Data: TypeAlias = Sources | pd.DataFrame

#: The longest block that a session can have.
MAX_BLOCK_LENGTH = 10_000
MAX_RUNS = 100_000
TABLES = (
    "accuracy.csv",
    "group_accuracy.csv",
    "behavior_anovas.csv",
    "behavior_fits.csv",
    "model_accuracy.csv",
    "model_frn.csv",
)
FIGURE, FORMATS = "figure2_accuracy", ("png", "pdf", "svg")
OUTPUTS = Outputs([*TABLES, "behavior_notes.txt", *(f"{FIGURE}.{suffix}" for suffix in FORMATS)])


@dataclass(frozen=True)
class Behavior:
    """docs/behavior.md lists the tables' columns."""

    trials: pd.DataFrame  # everyone's, as `read_choices` gives them
    accuracy: pd.DataFrame  # each person's six cells
    group: pd.DataFrame
    anovas: pd.DataFrame
    fits: pd.DataFrame
    model_accuracy: pd.DataFrame
    predicted: pd.DataFrame  # δ in the cells of Figures 5 and 6, with α and γ fixed
    designs: Counter[Design]
    left_out: dict[str, str]
    runs: int
    simulated: bool
    notes: list[str] = field(default_factory=list)

    @property
    def people(self) -> int:
        return int(self.accuracy.participant.nunique())

    def write(self, out: Path | str) -> None:
        """Write the tables into a folder, in place of an earlier run's files."""
        tables = self.accuracy, self.group, self.anovas, self.fits, self.model_accuracy
        with OUTPUTS.replacing(out) as out:
            for name, table in zip(TABLES, (*tables, self.predicted), strict=True):
                write_table(table.assign(simulated=self.simulated), out / name)
            write_notes(self.notes, out / "behavior_notes.txt")


def analyse_behavior(
    data: Data,
    *,
    config: Path | str | None = None,
    runs: int = 500,
    seed: int = 0,
    free: bool = True,
    mixed_probabilities: bool = False,
    jobs: int | None = None,
) -> Behavior:
    """Accuracy and RT by choice and half, their ANOVAs, and the models that match them best.

    `data` is a data folder, a session, a table of trials, sessions, or `read_choices`' frame.
    Models play the task as the sessions were set; for a table, with the probabilities of `config`
    and the table's longest block. `free=False` skips the second fit, with α and γ free, which
    `jobs` threads share. People who had different probabilities need `mixed_probabilities`.
    """
    if not 1 <= runs <= MAX_RUNS or seed < 0:
        raise TdlabError(f"--runs must be from 1 to {MAX_RUNS:,}, and --seed 0 or more.")
    trials, designs, left_out = _read(data, config, mixed_probabilities)
    lengths = {name: design.trials_per_block for name, design in designs.items()}
    accuracy = people_accuracy(trials, lengths)

    # Someone who quit early would lower the first half's means and not the second's.
    went_on = accuracy[(accuracy.half == "2") & (accuracy.trials > 0)].participant
    if len(went_on):
        early = accuracy.participant[~accuracy.participant.isin(went_on)]
        left_out |= dict.fromkeys(early, "stopped before the second half of a block")
        accuracy = accuracy[accuracy.participant.isin(went_on)].reset_index(drop=True)

    group = group_accuracy(accuracy)
    shares = Counter(designs[name] for name in accuracy.participant.unique())
    simulators = [Simulator(model, shares, runs, seed) for model in PAPER_MODELS]
    observed = group.accuracy.to_numpy(float)
    # One at a time, as a model's first use compiles it.
    fixed = [(each, fit_noise(each, observed)) for each in progress(simulators, "Fitting noise")]
    fitted = spread(
        lambda pair: _tables(*pair, observed, free),
        fixed,
        label="Fitting α and γ",
        jobs=jobs if free else 1,
        threads=True,
    )
    fits, model_accuracy, predicted = (
        pd.concat(tables, ignore_index=True) for tables in zip(*fitted, strict=True)
    )
    return Behavior(
        trials,
        accuracy,
        group,
        _anovas(accuracy),
        fits,
        model_accuracy,
        predicted,
        shares,
        left_out,
        runs,
        simulated=bool(trials.simulated.any()),
        notes=trials.attrs.get("notes", []),
    )


def _read(
    data: Data, config: Path | str | None, mixed_probabilities: bool
) -> tuple[pd.DataFrame, dict[str, Design], dict[str, str]]:
    """The trials, each person's design, and who is left out."""
    probabilities = load_settings(LetterSettings, config).probabilities
    if isinstance(data, pd.DataFrame):
        trials, study = data, Study([], {})
    else:
        trials, study = read_study(data, mixed_probabilities)
    if (trials.task != "letters").any():
        raise TdlabError("The two-step task has no correct choice to score. Use `tdlab fit`.")
    designs = {
        session.info.participant: Design(
            session.info.settings["task"]["trials_per_block"], probabilities_of(session)
        )
        for session in study.sessions
    }
    of_tables = trials[~trials.participant.isin(designs)]
    if len(of_tables):
        design = Design(int(of_tables.trial.max()), probabilities)
        if design.trials_per_block > MAX_BLOCK_LENGTH:
            raise TdlabError(
                f"The table has a trial {design.trials_per_block:,}, past the limit of "
                f"{MAX_BLOCK_LENGTH:,} a block. Trial numbers start again in each block."
            )
        designs |= dict.fromkeys(of_tables.participant.unique(), design)
    return trials, designs, study.left_out


def _tables(
    simulator: Simulator, fixed: dict[str, float], observed: Floats, free: bool
) -> tuple[pd.DataFrame, ...]:
    """One model's rows of `fits`, `model_accuracy` and `predicted`."""
    found = {"fixed": fixed}
    if free:
        found["free"] = fit_all(simulator, observed, fixed)
    fits, cells = [], []
    for kind, values in found.items():
        accuracy = simulator.accuracy(values)
        mse, r2 = agreement(accuracy, observed)
        name = {"model": simulator.model, "fit": kind}
        fits.append(name | values | {"mse": mse, "r2": r2, "at_bound": " ".join(at_bounds(values))})
        cells.append(pd.DataFrame(name | {"accuracy": accuracy}, ACCURACY_CELLS).reset_index())
    errors = simulator.errors(fixed).rename("delta").reset_index()
    errors.insert(0, "model", simulator.model)
    columns = ["model", "fit", "choice", "half", "accuracy"]
    return pd.DataFrame(fits), pd.concat(cells)[columns], errors


def _anovas(accuracy: pd.DataFrame) -> pd.DataFrame:
    """`without` names those who have an empty cell."""
    rows = []
    for measure in ("accuracy", "rt"):
        without = ", ".join(accuracy.participant[np.isnan(accuracy[measure])].unique())
        effects = repeated_anova(accuracy, measure, ["choice", "half"])
        rows += [(measure, *effect, without) for effect in effects.itertuples(index=False)]
    return pd.DataFrame(rows, columns=["analysis", *ANOVA_COLUMNS, "without"])
