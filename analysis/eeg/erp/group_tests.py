"""The group's ANOVAs and t-tests. On the letter task they are Walsh & Anderson's."""

from collections.abc import Iterator

import pandas as pd

from tdlab.task.stages import FEEDBACK
from tdlab.task.task import Task

from ...contrasts import contrasts_by_event, next_choice_cells, planned_t_tests
from ...likelihoods import shared_chance
from ...statistics import ANOVA_COLUMNS, paired_t, repeated_anova

# An ANOVA's name, its table, and for each column that is a factor, what the factor is called.
_Anova = tuple[str, pd.DataFrame, dict[str, str]]
SITE, HALF = {"site": "site"}, {"half": "half"}


def anovas(frn: pd.DataFrame, cells: pd.DataFrame, task: Task, site: str) -> pd.DataFrame:
    """`without` names those who lack trials in one of an analysis's cells."""
    rows = []
    for name, table, factors in _planned(frn, cells, task, site):
        without = ", ".join(table.participant[table.microvolts.isna()].unique())
        effects = repeated_anova(table, "microvolts", list(factors))
        for effect, *figures in effects.itertuples(index=False):
            called = " × ".join(factors[column] for column in effect.split(" × "))
            rows.append((name, called, *figures, without))
    return pd.DataFrame(rows, columns=["analysis", *ANOVA_COLUMNS, "without"])


def _planned(frn: pd.DataFrame, cells: pd.DataFrame, task: Task, site: str) -> Iterator[_Anova]:
    """Several contrasts of one event are the levels of a factor. Of a lone one, its conditions."""

    def whole(table: pd.DataFrame) -> pd.DataFrame:
        return table[table.half == "all"]

    def halves(table: pd.DataFrame) -> pd.DataFrame:
        return table[(table.half != "all") & (table.site == site)]

    split = next_choice_cells(task)
    for event, contrasts in contrasts_by_event(task).items():
        if len(contrasts) > 1:
            name, factor = "FRN" if event == FEEDBACK else f"{event} FRN", _factor(task, contrasts)
            own, levels = frn[frn.contrast.isin(contrasts)], {"contrast": factor}
            yield f"{name} by site and {factor}", whole(own), SITE | levels
            yield f"{name} by {factor} and half", halves(own), levels | HALF
        for name in contrasts:
            pair, levels = task.contrasts[name], {"condition": name}
            if len(contrasts) == 1:
                own = cells[cells.condition.isin(pair)]
                yield f"{name} by site", whole(own), SITE | levels
                yield f"{name} by half", halves(own), levels | HALF
            if {cue for cue, _ in split.values()} >= set(pair):
                parts = [cell for cell, (cue, _) in split.items() if cue in pair]
                before = cells[cells.condition.isin(parts) & (cells.site == site)].copy()
                before[["condition", "choice"]] = [split[cell] for cell in before.condition]
                yield f"{name} by next choice", before, levels | {"choice": "next choice"}


def _factor(task: Task, contrasts: list[str]) -> str:
    """What tells the contrasts apart, by the file's own chances: settings rename no analysis."""
    chances = {name.lower(): chance for name, chance in task.file.probabilities.items()}
    designed = task.under(task.settings.model_copy(update={"probabilities": chances}))
    levels = {shared_chance(designed, contrast) for contrast in contrasts} - {None}
    return "likelihood" if len(levels) == len(contrasts) else "contrast"


def t_tests(frn: pd.DataFrame, task: Task, site: str) -> pd.DataFrame:
    people = frn[frn.site == site].pivot(
        index="participant", columns=["contrast", "half"], values="microvolts"
    )
    rows = []
    for name, (first, second) in planned_t_tests(task).items():
        values = people[first] - (people[second] if second else 0.0)
        without = ", ".join(people.index[values.isna()])
        rows.append({"test": name, **paired_t(values)._asdict(), "without": without})
    return pd.DataFrame(rows)
