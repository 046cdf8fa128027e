"""The findings in plain words. Each follows from a test by the rule in `claims`."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from tdlab.words import listed, span_ms, spelled

from ...choices.behavior import Behavior
from ...eeg.erp.result import ErpResult
from ..claims import Effect, Hypothesis, Measure, effect
from ..outline import Outline, chance_level
from ..page import Finding
from ..results import Results
from .cautions import cautions

UNITS = {"accuracy": "percentage points", "frn": "µV", "voltage": "µV"}


def findings(results: Results, outline: Outline) -> list[Finding]:
    found = behavior_findings(results.behavior, outline) if results.behavior else []
    if results.eeg:
        found += erp_findings(results.eeg.erp, outline)
    found.append(_choice_of_model("The choices", results.fit.winner, results.fit.verdict))
    if results.eeg:
        regression = results.eeg.regression
        found.append(_choice_of_model("The EEG data", regression.favoured, regression.verdict))
    return found + cautions(results, outline)


def behavior_findings(behavior: Behavior, outline: Outline) -> list[Finding]:
    cells = behavior.accuracy
    chance = {name: chance_level(state) for name, state in behavior.task.states.items()}
    cells = cells.assign(
        cell=cells.choice,
        value=100 * (cells.accuracy - cells.choice.map(chance)),
        # Agresti and Coull's, which is not zero for a perfect score.
        se=_binomial_se(cells.accuracy * cells.trials + 2, cells.trials + 4),
    )
    return _judge(outline.hypotheses, {"accuracy": cells}, "")


def erp_findings(result: ErpResult, outline: Outline) -> list[Finding]:
    erp = result.settings.erp
    names = {"microvolts": "value", "contrast": "cell", "condition": "cell"}
    frn, cells = (
        t[t.site == erp.sites[0]].rename(columns=names) for t in (result.frn, result.cells)
    )
    frn = frn.assign(trials=np.minimum(frn.negative_trials, frn.positive_trials))
    where = f"at {erp.sites[0]}, {span_ms(*erp.window)}"
    return _judge(outline.hypotheses, {"frn": frn, "voltage": cells}, where)


def _judge(
    hypotheses: Sequence[Hypothesis], tables: Mapping[str, pd.DataFrame], where: str
) -> list[Finding]:
    """Those that these tables bear on."""
    wide = {
        name: cells.pivot(
            index="participant", columns=["cell", "half"], values=["value", "se", "trials"]
        ).astype(float)
        for name, cells in tables.items()
    }
    found = []
    for claim, tested, beside in (one for one in hypotheses if one.tested.table in wide):
        measures = [_without_rare(one, wide[one.table]) for one in (tested, *beside)]
        effects = [_effect(one, wide[one.table]) for one in measures]
        details = (
            f"{one.text.replace('{where}', where)}: {size.text(UNITS[one.table])}."
            for one, size in zip(measures, effects, strict=True)
        )
        found.append(claim.judge(effects[0], " ".join(details)))
    return found


def _without_rare(measure: Measure, wide: pd.DataFrame) -> Measure:
    if not measure.skips_rare:
        return measure
    weights = measure.weights
    rare = dict.fromkeys(cell[0] for cell in weights if wide["value"][cell].isna().any())
    kept = {cell: weight for cell, weight in weights.items() if cell[0] not in rare}
    if not (rare and kept):
        return measure
    return measure._replace(
        text=f"{measure.text}, without {listed(rare)}, which not everyone reached in both",
        weights={cell: weight * len(weights) / len(kept) for cell, weight in kept.items()},
    )


def _effect(measure: Measure, wide: pd.DataFrame) -> Effect:
    """The cells are independent. Only those people count who have them all."""
    cells, factors = list(measure.weights), np.array(list(measure.weights.values()))
    values, errors, trials = (wide[name][cells].to_numpy() for name in ("value", "se", "trials"))
    return effect(values @ factors, np.sqrt(errors**2 @ factors**2), trials.min(axis=1))


def _binomial_se(correct: pd.Series, trials: pd.Series) -> pd.Series:
    share = correct / trials
    return 100 * np.sqrt(share * (1 - share) / trials)


def _choice_of_model(evidence: str, winner: str | None, verdict: str) -> Finding:
    if winner:
        return Finding("found", spelled(f"{evidence} favour {winner}."), spelled(verdict))
    return Finding("cannot tell", f"{evidence} do not single out one model.", spelled(verdict))
