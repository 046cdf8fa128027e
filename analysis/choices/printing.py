"""What `fit`, `recover` and `power` print."""

import math
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .fitting.result import Fit
    from .power import Power
    from .recovery import Recovery

#: A larger study's people are listed in fits.csv only.
PEOPLE_LISTED = 20
ENOUGH_POWER = 0.8


def fit_text(fit: "Fit") -> str:
    fits, table = fit.fits, fit.comparison
    free = list(dict.fromkeys(p.name for one in fit.likelihoods for p in one.free))
    how = {"ml": "Maximum-likelihood fit", "hierarchical": "Hierarchical fit"}[fit.method]
    parts = [
        f"{'SIMULATED DATA. ' if fit.simulated else ''}{how if free else 'Scores'} of "
        f"{_people(len(fit.people))}, {len(fit.trials):,} trials in all."
    ]
    if len(fit.people) <= PEOPLE_LISTED:
        parts.append(_people_table(fits, free))
    if free and len(fit.people) > 1 and fits["compared"].any():
        medians = fits[fits["compared"]].groupby("model", sort=False)[free].median()
        rows = [[model, *(_number(v, ".3g") for v in row)] for model, row in medians.iterrows()]
        parts.append(_table(["median", *free], rows))

    if fits["compared"].any():
        header = ["sum", "log lik", "AIC", "BIC", "held out", "evidence", "best for", "PXP"]
        sums = ["log_likelihood", "aic", "bic", "held_out", "log_evidence"]
        rows = [
            [
                row["model"],
                *(_number(row[name], ".1f") for name in sums),
                f"{row['best_for']} of {row['people']}",
                f"{row['protected_exceedance']:.2f}",
            ]
            for _, row in table.iterrows()
        ]
        note = "Lower AIC and BIC are better. PXP: protected exceedance probability."
        parts.append(f"{_table(header, rows)}\n{note}")
    parts.append(fit.verdict)

    notes = [f"Left out: {sentence}" for sentence in fit.trials.attrs.get("left_out", [])]
    notes += fit.trials.attrs.get("notes", [])
    for flag, part in fits[~fits["compared"]].groupby("flags"):
        names = list(part["participant"].unique())
        more = f" and {len(names) - PEOPLE_LISTED} more" if len(names) > PEOPLE_LISTED else ""
        notes.append(f"Flagged and not compared ({flag}): {', '.join(names[:PEOPLE_LISTED])}{more}")
    doubtful = (fits["compared"] & (fits["flags"] != "")).sum()
    if doubtful and len(fit.people) > PEOPLE_LISTED:
        notes.append(
            f"{doubtful} fits have an estimate at a bound or poorly determined: see `flags`."
        )
    return "\n\n".join([*parts, "\n".join(notes)] if notes else parts)


def _people_table(fits: Any, free: Sequence[str]) -> str:
    def estimate(row: Any, name: str) -> str:
        if math.isnan(row[name]):
            return ""
        marks = ("at bound", "!"), ("poorly determined", "?")
        mark = "".join(sign for flag, sign in marks if f"{name} {flag}" in row["flags"])
        se = row[f"{name}_se"]
        return f"{row[name]:.3f} ({f'{se:.3f}' if se < 10 else '>10'}){mark:2}"

    rows = [
        [row["participant"] if first else "", row["model"]]
        + [estimate(row, name) for name in free]
        + [f"{row['log_likelihood']:.2f}"]
        for row, first in zip(
            fits.to_dict("records"), ~fits["participant"].duplicated(), strict=True
        )
    ]
    text = _table(["person", "model", *(f"{name} (SE)  " for name in free), "log lik"], rows, 2)
    marked = (fits["compared"] & (fits["flags"] != "")).any()
    return f"{text}\n! at a bound   ? poorly determined" if marked else text


def recovery_text(recovery: "Recovery") -> str:
    rows = [
        [
            row.model,
            f"log {row.parameter}" if row.log else row.parameter,
            _number(row.r, ".2f"),
            f"{row.bias:+.3f}",
            f"{row.coverage:.0%}",
        ]
        for row in recovery.parameters.itertuples()
    ]
    estimates, confusion = recovery.estimates, recovery.confusion
    parts = [
        f"SIMULATED DATA. From each model, {estimates['study'].max()} studies of "
        f"{_people(estimates['person'].max())}.",
        _table(["model", "parameter", "r", "bias", "95% intervals cover"], rows, 2),
    ]
    models = list(confusion["true"].unique())
    if len(models) > 1:
        people, studies = (
            confusion[name].to_numpy().reshape(len(models), -1) for name in ("people", "studies")
        )
        rows = [[true, *_shares(row)] for true, row in zip(models, people, strict=True)]
        parts.append(f"Each person's best model\n{_table(['true', *models], rows)}")
        rows = [
            [true, *_shares([*row, max(0, 1 - row.sum())])]
            for true, row in zip(models, studies, strict=True)
        ]
        parts.append(
            f"Each study's verdict\n{_table(['true', *models, 'indistinguishable'], rows)}"
        )
    return "\n\n".join(parts)


def power_text(power: "Power") -> str:
    models, frn = power.models, power.frn
    sizes = list(models["people"].unique())
    blocks = models["blocks"].iloc[0]
    rows = [
        [true, f"{blocks} × {trials}", f"{part['lead'].iloc[0]:.2f}", *_shares(part["right"])]
        for true, of_model in models.groupby("true", sort=False)
        for trials, part in of_model.groupby("trials")
    ]
    by_size = [f"{size}" for size in sizes]
    parts = [
        "SIMULATED DATA. The share of studies that name the true model, by number of people\n"
        + _table(["true model", "trials", "lead", *by_size], rows, 2)
        + "\nLead: over the closest rival, in nats a person. At most "
        f"{models['wrong'].max():.1%} of studies named a wrong model."
    ]
    needs = []
    for trials, part in models.groupby("trials"):
        worst = part.groupby("people")["right"].min()
        enough = worst.index[worst >= ENOUGH_POWER]
        need = _people(enough[0]) if len(enough) else f"more than {_people(sizes[-1])}"
        needs.append(f"  {blocks} × {trials} trials: {need}")
    parts.append("\n".join([f"For {ENOUGH_POWER:.0%} power, whichever model is true:", *needs]))
    rows = [
        [
            effect,
            f"{blocks} × {trials}",
            _number(part["microvolts"].iloc[0], ".2f"),
            *_shares(part["power"]),
        ]
        for effect, of_effect in frn.groupby("effect", sort=False)
        for trials, part in of_effect.groupby("trials")
    ]
    parts.append(
        f"The power of the FRN's tests if {frn['true'].iloc[0]} is true, by number of people\n"
        + _table(["effect", "trials", "µV", *by_size], rows, 2)
    )
    return "\n\n".join(parts)


def files_text(files: Sequence[Path]) -> str:
    names = [file.name for file in files]
    listed = (
        ", ".join(names) if len(names) <= 6 else f"{', '.join(names[:5])} and {len(names) - 5} more"
    )
    return f"\nWrote {listed} in {files[0].parent}"


def _table(header: Sequence[str], rows: Sequence[Sequence[str]], labels: int = 1) -> str:
    """Plain columns: a narrow terminal may wrap a line, but no digit is ever cut off."""
    widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]

    def line(cells: Sequence[str]) -> str:
        fitted = [
            cell.ljust(width) if i < labels else cell.rjust(width)
            for i, (cell, width) in enumerate(zip(cells, widths, strict=True))
        ]
        return "  ".join(fitted).rstrip()

    return "\n".join(map(line, [header, ["-" * width for width in widths], *rows]))


def _number(value: float, form: str) -> str:
    return "-" if math.isnan(value) else format(value, form)


def _shares(values: Iterable[float]) -> list[str]:
    return [_number(value, ".0%") for value in values]


def _people(count: int) -> str:
    return "1 person" if count == 1 else f"{count:,} people"
