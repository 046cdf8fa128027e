"""The ANOVAs and t-tests of Walsh & Anderson's ERP results."""

import pandas as pd

from ...contrasts import CONTRASTS, NEXT_CHOICE, T_TESTS
from ...statistics import ANOVA_COLUMNS, paired_t, repeated_anova


def anovas(frn: pd.DataFrame, cells: pd.DataFrame, site: str) -> pd.DataFrame:
    """The five ANOVAs. `without` names those who lack trials in one of an analysis's cells."""
    feedback = frn[frn.contrast != "cue"].rename(columns={"contrast": "likelihood"})
    cues = cells[cells.condition.isin(CONTRASTS["cue"])].rename(columns={"condition": "cue"})
    before = cells[cells.condition.isin(NEXT_CHOICE) & (cells.site == site)].copy()
    before[["cue", "next choice"]] = [NEXT_CHOICE[name] for name in before.condition]

    def whole(table: pd.DataFrame) -> pd.DataFrame:
        return table[table.half == "all"]

    def halves(table: pd.DataFrame) -> pd.DataFrame:
        return table[(table.half != "all") & (table.site == site)]

    designs = {
        "FRN by site and likelihood": (whole(feedback), ["site", "likelihood"]),
        "FRN by likelihood and half": (halves(feedback), ["likelihood", "half"]),
        "cue by site": (whole(cues), ["site", "cue"]),
        "cue by half": (halves(cues), ["cue", "half"]),
        "cue by next choice": (before, ["cue", "next choice"]),
    }
    rows = []
    for name, (table, factors) in designs.items():
        without = ", ".join(table.participant[table.microvolts.isna()].unique())
        effects = repeated_anova(table, "microvolts", factors)
        rows += [(name, *effect, without) for effect in effects.itertuples(index=False)]
    return pd.DataFrame(rows, columns=["analysis", *ANOVA_COLUMNS, "without"])


def t_tests(frn: pd.DataFrame, site: str) -> pd.DataFrame:
    people = frn[frn.site == site].pivot(
        index="participant", columns=["contrast", "half"], values="microvolts"
    )
    rows = []
    for name, (first, second) in T_TESTS.items():
        values = people[first] - (people[second] if second else 0.0)
        without = ", ".join(people.index[values.isna()])
        rows.append({"test": name, **paired_t(values)._asdict(), "without": without})
    return pd.DataFrame(rows)
