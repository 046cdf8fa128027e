"""Whether the group's decoders beat chance."""

import pandas as pd

from tdlab.words import p_text

from ...report.page import Finding
from ..tracking import gain, verdict_of

CHANCE = 0.5


def accuracy_findings(accuracy: pd.DataFrame) -> list[Finding]:
    """One finding a norm, from a table of `participant`, `norm` and `accuracy`."""
    findings = []
    for norm, rows in accuracy.groupby("norm", sort=False):
        test = gain(rows["accuracy"], CHANCE)
        verdict = verdict_of(test)
        headline = {
            "found": f"The images' {norm} was decoded from BOLD above chance.",
            "not found": f"The images' {norm} was not decoded from BOLD above chance.",
            "cannot tell": f"Too few people have a cross-validated accuracy for {norm} to test it.",
        }[verdict]
        detail = f"Balanced accuracy {CHANCE + test.difference:.1%}" if test.n else ""
        if verdict != "cannot tell":
            detail += (
                f" (95% CI {CHANCE + test.low:.1%} to {CHANCE + test.high:.1%}, {test.n} people), "
                f"one-sided {p_text(test.p)}."
            )
        if norm == "valence" and verdict == "not found":
            detail += " The tests of control rest on this decoder, so they say little."
        findings.append(Finding(verdict, headline, detail))
    return findings
