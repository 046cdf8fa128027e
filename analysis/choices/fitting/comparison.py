"""Which model do the choices favour, and do they favour it enough to say so?"""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import digamma, gammainc, gammaln, logsumexp, softmax, stdtrit, xlogy

from tdlab.words import listed

from ..choice import Floats

#: Odds of 20 to 1, in nats.
STRONG = math.log(20)
#: The one-sided level of the test across people.
LEVEL = 0.025
CRITERIA = ("log_likelihood", "aic", "bic", "held_out", "log_evidence")


@dataclass(frozen=True)
class Comparison:
    """`table` has a row a model. `winner` is None unless one model beats every other."""

    table: pd.DataFrame
    winner: str | None
    verdict: str


def compare(fits: pd.DataFrame) -> Comparison:
    """Compare the models of a fits table, over the people whom it marks as `compared`."""
    models = list(fits["model"].unique())
    fits = fits[fits["compared"]]
    table = pd.DataFrame({"model": models, "people": len(fits) // len(models)})
    if fits.empty:
        table[[*CRITERIA, "best_for", "frequency", "exceedance", "protected_exceedance"]] = np.nan
        verdict = (
            "No comparison: everyone is flagged, so the models are indistinguishable on these data."
        )
        return Comparison(table.assign(ruled_out=False), None, verdict)

    wide = fits.pivot(index="participant", columns="model", values=list(CRITERIA))
    by_person = {name: wide[name][models].to_numpy(float) for name in CRITERIA}
    for name in CRITERIA:
        table[name] = by_person[name].sum(axis=0)
    evidence = by_person["log_evidence"]
    table["best_for"] = np.bincount(evidence.argmax(axis=1), minlength=len(models))
    table["frequency"], table["exceedance"], table["protected_exceedance"] = random_effects(
        evidence
    )
    table["ruled_out"] = ruled_out(evidence, by_person["log_likelihood"])

    standing = list(table["model"][~table["ruled_out"]])
    beaten = list(table["model"][table["ruled_out"]])
    if len(models) == 1:
        return Comparison(table, None, "One model was fitted, so there is nothing to compare.")
    if len(standing) == 1:
        verdict = f"The choices favour {standing[0]} over {listed(beaten)}."
        return Comparison(table, standing[0], verdict)
    verdict = f"No winner: {listed(standing)} are indistinguishable on these choices."
    if beaten:
        verdict += f" They rule out {listed(beaten)}."
    return Comparison(table, None, verdict)


def ruled_out(evidence: Floats, log_likelihood: Floats) -> NDArray[np.bool_]:
    """Which models another one beats, from arrays indexed [..., person, model].

    A model must lead in evidence, so that it cannot win by having more parameters. It must lead
    in likelihood too, so that it cannot win by having fewer: a small true effect never repays
    the charge for its parameter, and the simpler model would be named in error.
    """
    return np.asarray((_leads(evidence) & _leads(log_likelihood)).any(axis=-2))


def _leads(scores: Floats) -> NDArray[np.bool_]:
    """Whether each model (row) clearly leads each other (column).

    The lead must be strong in sum, and be the group's rather than a few people's: significant by
    a t-test, or strong in every single person.
    """
    lead = scores[..., :, None] - scores[..., None, :]
    people = scores.shape[-2]
    general = (lead > STRONG).all(axis=-3)
    if people > 1:
        se = lead.std(axis=-3, ddof=1) / math.sqrt(people)
        general |= lead.mean(axis=-3) > stdtrit(people - 1, 1 - LEVEL) * se
    return np.asarray(general & (lead.sum(axis=-3) > STRONG))


def random_effects(evidence: Floats) -> tuple[Floats, Floats, Floats]:
    """Each model's expected share of people, exceedance probability, and its protected form.

    People may differ in their model, whose shares have a flat Dirichlet prior (Stephan et al.
    2009). Protection allows for the chance that all models are equally common (Rigoux et al. 2014).
    """
    models = evidence.shape[1]
    evidence = evidence - evidence.max(axis=1, keepdims=True)
    counts = np.ones(models)
    for _ in range(10_000):
        assigned = softmax(evidence + digamma(counts), axis=1)
        earlier, counts = counts, 1 + assigned.sum(axis=0)
        if np.abs(counts - earlier).max() < 1e-8:
            break

    # The variational bound on the log evidence that shares differ, against that of equal shares.
    differing = (assigned * evidence - xlogy(assigned, assigned)).sum()
    differing += gammaln(counts).sum() - gammaln(counts.sum()) + gammaln(models)
    equal = (logsumexp(evidence, axis=1) - math.log(models)).sum()
    risk = softmax([equal, differing])[0]

    # Dirichlet shares are Gamma variables over their sum: integrate the chance of being largest.
    grid = np.linspace(0, counts.max() + 10 * math.sqrt(counts.max()) + 20, 4001)
    below = gammainc(counts[:, None], grid)
    middle = (below[:, 1:] + below[:, :-1]) / 2
    others = np.array([np.delete(middle, i, axis=0).prod(axis=0) for i in range(models)])
    exceedance = (np.diff(below) * others).sum(axis=1)
    exceedance /= exceedance.sum()
    return counts / counts.sum(), exceedance, exceedance * (1 - risk) + risk / models
