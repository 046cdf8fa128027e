"""The findings in plain words. Each follows from a test by the rule in `claims`."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from tdlab.store.participants import counting_order
from tdlab.words import listed, people, span_ms, spelled

from ..choices.behavior import Behavior
from ..contrasts import NEXT_CHOICE
from ..eeg.erp.result import ErpResult
from ..study import is_matched
from .claims import Claim, Effect, effect
from .page import Finding
from .results import Results

PAPER_PEOPLE = 13

LEARNING = Claim(+1, "accuracy rose in the course of a block", "accuracy fell during a block")
CREDIT = Claim(
    +1,
    "the correct start letter, which no reward follows directly, came to be preferred",
    "the wrong start letter came to be preferred",
)
FRN = Claim(
    -1,
    "unexpected losses evoked a feedback-related negativity (FRN)",
    "unexpected losses evoked a more positive voltage than unexpected wins",
)
SURPRISE = Claim(
    -1,
    "the FRN was larger for unexpected than for expected outcomes",
    "loss minus win was more negative for expected than for unexpected outcomes",
)
CUE = Claim(
    -1,
    "the negative cue evoked an FRN of its own in the second half of blocks",
    "the negative cue evoked the more positive voltage in the second half of blocks",
)
NEXT = Claim(
    -1,
    "the response to a cue was more negative before a wrong choice",
    "the response to a cue was more negative before a correct choice",
)


def findings(results: Results) -> list[Finding]:
    found = behavior_findings(results.behavior)
    if results.eeg:
        found += erp_findings(results.eeg.erp)
    found.append(_choice_of_model("The choices", results.fit.winner, results.fit.verdict))
    if results.eeg:
        regression = results.eeg.regression
        found.append(_choice_of_model("The EEG data", regression.favoured, regression.verdict))
    return found + _cautions(results)


def behavior_findings(behavior: Behavior) -> list[Finding]:
    cells = behavior.accuracy
    cells = cells.assign(
        cell=cells.choice + cells.half,
        value=100 * cells.accuracy,
        # Agresti and Coull's, which is not zero for a perfect score.
        se=_binomial_se(cells.accuracy * cells.trials + 2, cells.trials + 4),
    )
    weights = {cell: 1 / 3 if cell.endswith("2") else -1 / 3 for cell in cells.cell.unique()}
    gain = _contrast(cells, weights)
    start = _contrast(cells.assign(value=cells.value - 50), {"start2": 1})
    return [
        LEARNING.judge(gain, f"Second half minus first half: {gain.text('percentage points')}."),
        CREDIT.judge(
            start,
            f"Start accuracy in the second half, minus chance: {start.text('percentage points')}.",
        ),
    ]


def erp_findings(result: ErpResult) -> list[Finding]:
    erp = result.settings.erp
    frn, cells = (
        table[table.site == erp.sites[0]].rename(columns={"microvolts": "value"})
        for table in (result.frn, result.cells)
    )
    frn = frn.assign(
        cell=frn.contrast + " " + frn.half,
        trials=np.minimum(frn.negative_trials, frn.positive_trials),
    )
    unexpected, expected, early, late, whole = (
        _contrast(frn, {cell: 1})
        for cell in ("unexpected all", "expected all", "cue 1", "cue 2", "cue all")
    )
    surprise = _contrast(frn, {"unexpected all": 1, "expected all": -1})
    signs = {name: 0.5 if made == "wrong" else -0.5 for name, (_, made) in NEXT_CHOICE.items()}
    before = _contrast(cells[cells.half == "all"].rename(columns={"condition": "cell"}), signs)
    where = f"at {erp.sites[0]}, {span_ms(*erp.window)}"
    return [
        FRN.judge(
            unexpected,
            f"Loss minus win {where}: {unexpected.text('µV')}. "
            f"For expected outcomes: {expected.text('µV')}.",
        ),
        SURPRISE.judge(surprise, f"Unexpected minus expected: {surprise.text('µV')}."),
        CUE.judge(
            late,
            f"Negative minus positive cue: {late.text('µV')}. In the first half: "
            f"{early.text('µV')}. Over whole blocks: {whole.text('µV')}.",
        ),
        NEXT.judge(before, f"Before a wrong minus before a correct choice: {before.text('µV')}."),
    ]


def _contrast(cells: pd.DataFrame, weights: Mapping[str, float]) -> Effect:
    """A weighted sum of independent cells, in each person who has them all."""
    measures = ["value", "se", "trials"]
    wide = cells.pivot(index="participant", columns="cell", values=measures)
    values, errors, trials = (wide[name][list(weights)].to_numpy(float) for name in measures)
    factors = np.array(list(weights.values()))
    return effect(values @ factors, np.sqrt(errors**2 @ factors**2), trials.min(axis=1))


def _binomial_se(correct: pd.Series, trials: pd.Series) -> pd.Series:
    share = correct / trials
    return 100 * np.sqrt(share * (1 - share) / trials)


def _choice_of_model(evidence: str, winner: str | None, verdict: str) -> Finding:
    if winner:
        return Finding("found", spelled(f"{evidence} favour {winner}."), spelled(verdict))
    return Finding("cannot tell", f"{evidence} do not single out one model.", spelled(verdict))


def _cautions(results: Results) -> list[Finding]:
    found, checks, behavior = [], results.checks, results.behavior

    def caution(names: list[str], headline: str, detail: str) -> None:
        if in_order := sorted(names, key=counting_order):
            found.append(Finding("caution", f"{headline}: {listed(in_order)}.", detail))

    if results.eeg_failure:
        headline = "There are recordings, but the EEG could not be analysed."
        found.append(Finding("caution", headline, results.eeg_failure))
    elif not results.eeg:
        found.append(Finding("note", "No session has a recording: this is a behavioural report."))
    see = "The section on data quality gives the reasons."
    caution(list(results.excluded), "Left out of every analysis", see)
    caution(list(behavior.left_out), "Left out of the mean accuracy", see)
    if results.eeg:
        caution(list(results.eeg.erp.left_out), "Left out of the EEG analysis", see)
        failed = [name for name, c in checks.items() if c.audit and not c.audit.passed]
        caution(
            [name for name in failed if name in results.eeg.erp.quality],
            "The recording does not fully match the journal",
            "Only trials that could be placed were analysed. Each person's page has the audit.",
        )
        caution(
            [
                name
                for name, quality in results.eeg.erp.quality.items()
                if not quality.simulated and not all(run.vsync for run in checks[name].launches)
            ],
            "Onsets were not locked to the screen's refresh",
            "Their markers may be off by a frame or more, which blurs and shifts the ERPs.",
        )
    fits = results.fit.fits
    caution(
        list(fits.participant[~fits.compared].unique()),
        "Left out of the comparison of models by choices",
        see,
    )
    for note in results.notes:
        headline, stop, remedy = note.partition(". To ")
        found.append(Finding("caution", headline + stop[:1], stop[2:] + remedy))
    if len({design.trials_per_block for design in behavior.designs}) > 1:
        headline = "The sessions differ in block length, and are pooled."
        found.append(Finding("caution", headline, "The methods say how they differ."))
    if results.eeg and not all(is_matched(design.probabilities) for design in behavior.designs):
        headline = "With these probabilities, the EEG contrasts are not the paper's."
        detail = (
            "They need equally likely cues, and win rates that sum to 1, the positive cue's being "
            "the higher. Otherwise the response to rarity does not cancel, and can pass for an FRN."
        )
        found.insert(0, Finding("caution", headline, detail))
    count = min(behavior.people, len(results.eeg.erp.quality) if results.eeg else PAPER_PEOPLE)
    if count < PAPER_PEOPLE:
        detail = "An effect that is not found may still be there: see the intervals."
        if count == 1:
            detail += " Tests over one person's trials say nothing about other people."
        headline = f"With only {people(count)} to the paper's {PAPER_PEOPLE}, the tests are weak."
        found.append(Finding("note", headline, detail))
    return found
