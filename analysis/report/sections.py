"""The report's sections on behaviour, ERPs and models."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from tdlab.words import people, span_ms, spelled

from . import eeg_tables, tables
from .page import Block, Picture, Section
from .results import Eeg, Results
from .scalp import on_the_scalp

Figures = Mapping[str, Path]


def behavior_section(results: Results, figures: Figures) -> Section:
    behavior = results.behavior
    caption = (
        f"Accuracy by choice and block half. {_bars(behavior.people)} Markers: the mean of "
        f"{behavior.runs} simulations of each model, with the paper's α and γ and the best noise."
    )
    return Section(
        "Behaviour",
        [
            Picture(figures["figure2_accuracy"], caption, "Figure 2"),
            tables.accuracy_table(behavior),
            tables.anova_table(behavior.anovas, "Repeated-measures ANOVAs of behaviour"),
            tables.simulation_fit_table(behavior),
        ],
    )


def erp_section(eeg: Eeg, figures: Figures) -> Section:
    erp, count = eeg.erp.settings.erp, len(eeg.erp.quality)
    drawn = (
        f"at {erp.sites[0]}. Positive is up"
        f"{'; the band is ± 1 SE of the difference' if count > 1 else ''}. "
    )
    if any(on_the_scalp(q.channels, np.zeros(len(q.channels))) for q in eeg.erp.quality.values()):
        drawn += f"Maps show the difference over the shaded {span_ms(*erp.window)}."
    return Section(
        "Event-related potentials",
        [
            "With the paper's probabilities, each contrast is of equally rare events, so that the "
            "P300 cancels. An unexpected loss follows the positive cue and an unexpected win the "
            "negative cue, both after a correct second choice; expected outcomes are the other "
            "two. Cues count after a correct start. Figures are numbered as in the paper.",
            Picture(figures["figure3_feedback"], f"ERPs to losses and wins {drawn}", "Figure 3"),
            Picture(figures["figure4_cues"], f"ERPs to the two cues {drawn}", "Figure 4"),
            eeg_tables.frn_table(eeg.erp),
            tables.anova_table(eeg.erp.anovas, "Repeated-measures ANOVAs of voltage"),
            eeg_tables.t_test_table(eeg.erp),
        ],
    )


def model_section(results: Results, figures: Figures) -> Section:
    caption = "Each person's accuracy over the trials of a block, and that of the fitted models."
    curves = [Picture(path, caption) for name, path in figures.items() if name.startswith("curves")]
    choices: list[Block] = [
        spelled(results.fit.verdict),
        tables.comparison_table(results.fit),
        Section("Learning curves", curves, folded=True, summary="of each person"),
    ]
    blocks: list[Block] = [Section("What the choices say", choices)]
    if results.eeg:
        blocks += [_mean_voltages(results.eeg, figures), _single_trials(results.eeg, figures)]
    return Section("Models", blocks)


def _mean_voltages(eeg: Eeg, figures: Figures) -> Section:
    counts = eeg.fits.cells.groupby("fit").people.max()
    frn = (
        f"The FRN by contrast and block half. {_bars(counts['frn'])} Markers: each model's "
        "difference in δ, times the fitted slope."
    )
    blocks: list[Block] = [Picture(figures["figure5_frn"], frn, "Figure 5")]
    if "figure6_next_choice" in figures:
        before = (
            f"Cue-locked voltage by the choice that followed. {_bars(counts['next choice'])} "
            "Markers: each model's cue error, with the fitted slope and intercept."
        )
        blocks.append(Picture(figures["figure6_next_choice"], before, "Figure 6"))
    else:
        blocks.append(
            "Figure 6 cannot be drawn: nobody has clean trials of both cues before both a correct "
            "and a wrong choice."
        )
    return Section("What the mean voltages say", [*blocks, eeg_tables.voltage_fit_table(eeg.fits)])


def _single_trials(eeg: Eeg, figures: Figures) -> Section:
    blocks: list[Block] = [spelled(eeg.regression.verdict)]
    if "delta_regression" in figures:
        caption = (
            "Beyond the paper: single-trial voltage regressed on each model's δ, with the outcome "
            "and its probability held constant (± 1 SE). An FRN that follows δ gives a positive "
            "slope in the shaded window. Bars below mark significant clusters, if any."
        )
        blocks.append(Picture(figures["delta_regression"], caption))
    return Section(
        "What single trials say", [*blocks, *eeg_tables.regression_tables(eeg.regression)]
    )


def _bars(count: int) -> str:
    if count == 1:
        return "Bars: one person's mean ± 1 SE over trials."
    return f"Bars: the mean of up to {people(count)} ± 1 SE."
