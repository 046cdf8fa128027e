"""The tables of choices and of ANOVAs, under the headings that a reader knows."""

import pandas as pd

from tdlab.words import MODEL_NAMES, number_text

from ..choices.behavior import Behavior
from ..choices.fitting.result import Fit
from .page import Notice, Table

CHOICES = {
    "start": "Start pair",
    "positive": "After positive cue",
    "negative": "After negative cue",
}
DECIMALS = {"F": 2, "t": 2, "ε": 2, "α": 3, "γ": 2, "Partial η²": 2, "ΔAIC": 1, "ΔBIC": 1}
HALVES = {"1": "first half", "2": "second half", "all": "whole blocks"}


def accuracy_table(behavior: Behavior) -> Table:
    rts = behavior.accuracy.groupby(["choice", "half"], sort=False).rt.mean().to_numpy()
    cells = behavior.group.assign(rt=(1000 * rts).round())
    cells = cells.assign(choice=cells.choice.map(CHOICES), half=cells.half.map(HALVES))
    cells[["accuracy", "se"]] *= 100
    headings = {"choice": "Choice", "half": "Half", "accuracy": "Correct (%)", "se": "SE"}
    headings |= {"rt": "Correct RT (ms)", "people": "People"}
    return headed(cells, headings, "Accuracy and response time")


def anova_table(anovas: pd.DataFrame, caption: str) -> Table | Notice:
    if anovas.empty:
        return Notice(f"{caption}: none, as they need two people or more with trials in each cell.")
    names = anovas.analysis.replace({"rt": "RT"}).map(lambda name: name[0].upper() + name[1:])
    rows = anovas.assign(
        analysis=names.mask(names.duplicated(), ""),
        df=anovas.df1.astype(str) + ", " + anovas.df2.astype(str),
    )
    headings = {"analysis": "Analysis", "effect": "Effect", "df": "df", "F": "F", "p": "p"}
    headings |= {"epsilon": "ε", "p_corrected": "p (GG)", "partial_eta2": "Partial η²"}
    note = "GG: with the Greenhouse-Geisser correction ε." + without(names, anovas.without)
    return headed(rows, headings, caption, note)


def simulation_fit_table(behavior: Behavior) -> Table:
    fits = behavior.fits.sort_values("fit", kind="stable")
    headings = {"model": "Model", "fit": "α and γ", "alpha": "α", "gamma": "γ", "noise": "Noise t"}
    headings |= {"mse": "MSE", "r2": "r²"}
    if fits.at_bound.any():
        headings["at_bound"] = "At a bound"
    note = (
        "Six means cannot pin down three parameters: where α and γ are free, quite different "
        "values may fit as well. The paper found t = 0.1, 0.1 and 0.2."
    )
    return headed(fits, headings, "The paper's fit to mean accuracy", note)


def comparison_table(fit: Fit) -> Table:
    table = fit.comparison
    table = table.assign(
        aic=table.aic - table.aic.min(),
        bic=table.bic - table.bic.min(),
        held_out=table.held_out.max() - table.held_out,
    )
    headings = {"model": "Model", "aic": "ΔAIC", "bic": "ΔBIC", "held_out": "Held-out loss"}
    headings |= {"best_for": "Best for", "protected_exceedance": "PXP", "ruled_out": "Ruled out"}
    note = (
        "Sums over people, as distances from the best model; the held-out loss is in nats, for "
        "each block under a fit to the others. Best for: how many people, by BIC. PXP: protected "
        "exceedance probability."
    )
    return headed(table, headings, "The models, fitted to each person's choices", note)


def parameter_table(fits: pd.DataFrame) -> Table:
    """One person's rows of `Fit.fits`."""
    headings = {"model": "Model"}
    for name, sign in {"alpha": "α", "gamma": "γ", "noise": "Noise t"}.items():
        values, errors = (fits[c].map(lambda v: number_text(v, 3)) for c in (name, f"{name}_se"))
        fits = fits.assign(**{name: values + " ± " + errors.mask(fits[f"{name}_se"] > 1e3, "∞")})
        headings[name] = sign
    headings |= {"log_likelihood": "Log-likelihood", "flags": "Flags"}
    return headed(fits, headings, "Fits to the choices: estimate ± SE")


def headed(frame: pd.DataFrame, headings: dict[str, str], caption: str, note: str = "") -> Table:
    if "model" in frame:
        frame = frame.assign(model=frame.model.map(MODEL_NAMES))
    return Table(frame[list(headings)].rename(columns=headings), caption, note, DECIMALS)


def without(analyses: pd.Series, names: pd.Series) -> str:
    lacking = {analysis: who for analysis, who in zip(analyses, names, strict=True) if who}
    return "".join(
        f" “{analysis}” is without {who}, for an empty cell." for analysis, who in lacking.items()
    )
