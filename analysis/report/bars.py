"""The paper's Figures 2, 5 and 6: people as bars, and the three models as markers."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import PercentFormatter

from tdlab.words import MODEL_NAMES

from ..choices.behavior import Behavior
from ..style import BLUE, GREEN, GREY, VERMILION, new_figure

# The shapes are the paper's.
MARKERS = {"q-learning": ("o", BLUE), "sarsa": ("^", VERMILION), "actor-critic": ("s", GREEN)}
SHADES = ("#E3E6EA", "#B4BBC4")
HALVES = ("First half", "Second half")
BAR_WIDTH = 0.4


def accuracy_figure(behavior: Behavior) -> Figure:
    """Figure 2. The models are those with the paper's α and γ."""
    figure = new_figure(5.6, 3.1)
    axes = figure.subplots()
    models = behavior.model_accuracy[behavior.model_accuracy.fit == "fixed"]
    predicted = {model: own.accuracy for model, own in models.groupby("model", sort=False)}
    groups = ("Start pair", "After the\npositive cue", "After the\nnegative cue")
    _draw(axes, groups, HALVES, behavior.group.accuracy, behavior.group.se, predicted)
    axes.axhline(0.5, color=GREY, linewidth=0.7, linestyle=(0, (4, 3)), zorder=1.5)
    axes.text(1.01, 0.5, "chance", color=GREY, va="center", transform=axes.get_yaxis_transform())
    axes.set(ylim=(0, 1.04), ylabel="Correct choices")
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.spines.left.set_bounds(0, 1)
    return figure


def frn_figure(cells: pd.DataFrame, site: str) -> Figure:
    """Figure 5, from `ModelFits.cells`."""
    order = [(cell, half) for cell in ("unexpected", "expected", "cue") for half in "12"]
    groups = ("Unexpected\nloss − win", "Expected\nloss − win", "Negative −\npositive cue")
    return _voltage_figure(cells, order, groups, HALVES, f"FRN at {site} (µV)")


def next_choice_figure(cells: pd.DataFrame, site: str) -> Figure:
    """Figure 6, from `ModelFits.cells`."""
    cues, choices = ("positive", "negative"), ("correct", "wrong")
    order = [(f"{cue}_cue_before_{choice}", "all") for cue in cues for choice in choices]
    groups = [f"{cue.capitalize()} cue" for cue in cues]
    sides = [f"Before a {choice} choice" for choice in choices]
    return _voltage_figure(cells, order, groups, sides, f"Cue-locked voltage at {site} (µV)")


def _voltage_figure(
    cells: pd.DataFrame,
    order: Sequence[tuple[str, str]],
    groups: Sequence[str],
    sides: Sequence[str],
    label: str,
) -> Figure:
    figure = new_figure(5.6, 3.1)
    axes = figure.subplots()
    tables = {
        model: own.set_index(["cell", "half"]).reindex(order)
        for model, own in cells.groupby("model", sort=False)
    }
    people = next(iter(tables.values()))
    predicted = {model: own.predicted for model, own in tables.items()}
    _draw(axes, groups, sides, people.observed, people.se, predicted)
    axes.axhline(0, color="black", linewidth=0.8)
    axes.spines.bottom.set_visible(False)
    axes.set(ylabel=label)
    return figure


def _draw(
    axes: Axes,
    groups: Sequence[str],
    sides: Sequence[str],
    observed: pd.Series,
    se: pd.Series,
    predicted: Mapping[str, pd.Series],
) -> None:
    """Two bars for each group. The error bar and the models stand side by side, so none hides."""
    centres = (np.arange(len(groups))[:, None] + np.array([-0.5, 0.5]) * BAR_WIDTH).ravel()
    places = centres + BAR_WIDTH * np.array([-0.32, -0.09, 0.12, 0.33])[:, None]
    shades = SHADES * len(groups)
    axes.bar(centres, observed, BAR_WIDTH, color=shades, edgecolor="#4A5059", linewidth=0.6)
    axes.errorbar(places[0], observed, se, fmt="none", ecolor="black", elinewidth=0.9, capsize=2)
    markers = []
    for at, (model, values) in zip(places[1:], predicted.items(), strict=True):
        shape, colour = MARKERS[model]
        markers += axes.plot(
            at, values, shape, color=colour, ms=6, mec="white", mew=0.6, label=MODEL_NAMES[model]
        )
    bars = [
        Patch(facecolor=shade, edgecolor="#4A5059", linewidth=0.6, label=side)
        for shade, side in zip(SHADES, sides, strict=True)
    ]
    axes.legend(
        handles=[*bars, *markers], loc="upper left", bbox_to_anchor=(1, 1), handlelength=1.1
    )
    axes.set_xticks(range(len(groups)), groups)
    axes.set_xlim(-0.55, len(groups) - 0.45)
    axes.tick_params(axis="x", length=0, pad=5)
