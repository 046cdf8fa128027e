"""The ERP results in the terminal."""

import math
from collections.abc import Iterable, Sequence

from rich import box
from rich.console import Console
from rich.table import Table

from ..study import notes_on
from .erp.result import ErpResult
from .join.model_fits import ModelFits
from .join.regression import Regression


def print_result(result: ErpResult) -> None:
    simulated, site = result.simulated, result.settings.erp.sites[0]
    whole = result.frn[(result.frn.site == site) & (result.frn.half == "all")]
    _table(
        f"Each person's FRN at {site}, in µV ± SE",
        ["ID", "Epochs", "Eye ICs", "Unexpected", "Expected", "Cue"],
        (
            [name, f"{quality.kept}/{quality.epochs}", str(len(quality.components))]
            + [
                f"{_number(row.microvolts, 1)} ± {_number(row.se, 1)}"
                for row in whole[whole.participant == name].itertuples()
            ]
            for name, quality in result.quality.items()
        ),
        simulated,
    )
    lines = [f"{name} is left out: {reason}" for name, reason in result.left_out.items()]
    lines += notes_on(result.sessions)
    for name, quality in result.quality.items():
        lines += [f"{name}: {c} is bad ({fault})." for c, fault in quality.bad_channels.items()]
        lines += [f"{name}: {note}" for note in quality.notes]
        if unrecorded := (quality.epochs - quality.recorded) // 2:
            lines.append(f"{name}: {unrecorded} trials have no EEG; `tdlab audit` says why.")
    if result.reused:
        lines.append(f"Unchanged since the last run: {', '.join(result.reused)}.")
    _say(lines)
    if len(result.quality) < 2:
        _say(["The group's tests need at least two people."])
        return
    _table(
        f"The group at {site}",
        ["Test", "µV", "SE", "t", "df", "p"],
        (
            [row.test, *map(_number, (row.difference, row.se, row.t)), str(row.df), _p(row.p)]
            for row in result.t_tests.itertuples()
        ),
        simulated,
    )
    _table(
        "ANOVAs, Greenhouse-Geisser corrected",
        ["Analysis", "Effect", "n", "F", "p", "ηp²"],
        (
            [
                r.analysis,
                r.effect,
                str(r.n),
                _number(r.F),
                _p(r.p_corrected),
                _number(r.partial_eta2),
            ]
            for r in result.anovas.itertuples()
        ),
        simulated,
    )
    partial = result.anovas[result.anovas.without != ""].drop_duplicates("analysis")
    _say(f'Too few trials for "{row.analysis}": {row.without}.' for row in partial.itertuples())


def print_models(fits: ModelFits, regression: Regression, simulated: bool) -> None:
    _table(
        "Model δ fitted to the mean voltages",
        ["Model", "Fit", "Slope", "Intercept", "MSE", "r²"],
        (
            [row.model, row.fit, *map(_number, (row.slope, row.intercept, row.mse, row.r2))]
            for row in fits.summary.itertuples()
        ),
        simulated,
    )
    _say([regression.verdict])


def _table(title: str, header: Sequence[str], rows: Iterable[list[str]], simulated: bool) -> None:
    table = Table(*header, box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
    for column in table.columns:
        column.justify = (
            "left"
            if column.header in {"ID", "Test", "Analysis", "Effect", "Model", "Fit"}
            else "right"
        )
    for row in rows:
        table.add_row(*row)
    _say(["", f"{title}{' (simulated data)' * simulated}"])
    Console(markup=False, highlight=False).print(table)


def _say(lines: Iterable[str]) -> None:
    for line in lines:
        print(line)


def _number(value: float, decimals: int = 2) -> str:
    return "n/a" if math.isnan(value) else f"{value:.{decimals}f}"


def _p(p: float) -> str:
    return "< .001" if p < 0.001 else _number(p, 3).lstrip("0")
