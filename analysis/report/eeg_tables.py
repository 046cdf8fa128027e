"""The EEG's tables, under the headings that a reader knows."""

from tdlab.words import MODEL_NAMES, number_text, span_ms

from ..eeg.erp.result import ErpResult
from ..eeg.join.model_fits import ModelFits
from ..eeg.join.regression import ALPHA, Regression
from .page import Block, Notice, Table
from .tables import HALVES, headed, without


def frn_table(result: ErpResult) -> Table:
    cells = result.frn.groupby(["contrast", "half", "site"], sort=False).agg(
        mean=("microvolts", "mean"),
        se=("microvolts", "sem"),
        own=("se", "mean"),
        people=("microvolts", "count"),
    )
    errors = cells.se.where(cells.people > 1, cells.own)
    text = cells["mean"].map(number_text) + " ± " + errors.map(number_text)
    wide = text.where(cells.people > 0).unstack("site", sort=False).reset_index()
    wide = wide.assign(contrast=wide.contrast.str.capitalize(), half=wide.half.map(HALVES))
    headings = {"contrast": "Contrast", "half": "Trials"}
    headings |= {site: site for site in result.settings.erp.sites}
    caption = f"The FRN in µV, {span_ms(*result.settings.erp.window)}: mean ± SE"
    return headed(wide, headings, caption)


def t_test_table(result: ErpResult) -> Block:
    tests = result.t_tests[result.t_tests.n > 1]
    if tests.empty:
        return Notice("t-tests of the FRN: none, as they need two people or more.")
    tests = tests.assign(test=tests.test.str.replace(" - ", " − "))
    headings = {"test": "Test", "difference": "µV", "low": "95% from", "high": "to", "t": "t"}
    headings |= {"df": "df", "p": "p", "dz": "dz"}
    note = "Not corrected for the number of tests." + without(tests.test, tests.without)
    return headed(tests, headings, f"t-tests at {result.settings.erp.sites[0]}", note)


def voltage_fit_table(fits: ModelFits) -> Table:
    kinds = {"frn": "FRN (Figure 5)", "next choice": "Cue voltage (Figure 6)"}
    summary = fits.summary.assign(fit=fits.summary.fit.map(kinds))
    headings = {"fit": "Fitted to", "model": "Model", "slope": "Slope (µV)"}
    headings |= {"intercept": "Intercept (µV)", "mse": "MSE", "r2": "r²"}
    note = "The paper found a slope of 2.6 µV for the FRN. These fits describe; they are no test."
    return headed(summary, headings, "The paper's fits of δ to mean voltage", note)


def regression_tables(regression: Regression) -> list[Block]:
    tables: list[Block] = []
    found = regression.clusters[regression.clusters.p_corrected < ALPHA]
    if len(found):
        found = found.assign(start=(1000 * found.start).round(), end=(1000 * found.end).round())
        headings = {"event": "After the", "model": "Model", "start": "From (ms)", "end": "To (ms)"}
        headings |= {"mass": "Mass", "p_corrected": "p (corrected)"}
        note = "A cluster shows that there is an effect, not exactly when it starts or ends."
        tables.append(headed(found, headings, "Significant clusters", note))
    if (pairs := regression.comparison).p.notna().any():
        headings = {"model": "Model", "rival": "Against", "gain": "Gain (nats a person)"}
        headings |= {"t": "t", "p": "p", "p_corrected": "p (Holm)"}
        pairs = pairs.assign(rival=pairs.rival.map(MODEL_NAMES))
        tables.append(headed(pairs, headings, "Which model's δ predicts the FRN better?"))
    return tables
