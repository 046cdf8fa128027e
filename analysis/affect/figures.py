"""The poster's result figures, and those of the tests against watch trials."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..statistics import paired_t
from ..style import BLUE, GREEN, GREY, ORANGE, VERMILION, new_figure
from .control.result import ControlResult
from .significance import CHANCE
from .steps import CONDITIONS, N_STEPS
from .values import advantage, by_gamma

COLOURS = {"recall": BLUE, "watch": ORANGE, "induction": GREEN}
DISCOUNT = "Discount γ"
N_SLICES = 6


def _mean_line(axes: Axes, people: pd.DataFrame, label: str, colour: str, style: str = "-") -> None:
    """The mean of each column over people, in a band of its 95% interval."""
    if people.empty:
        return
    tests = pd.DataFrame([paired_t(people[column]) for column in people])
    axes.plot(people.columns, tests["difference"], style, color=colour, label=label)
    axes.fill_between(people.columns, tests["low"], tests["high"], color=colour, alpha=0.18, lw=0)


def poster_figure(result: ControlResult) -> Figure:
    """On-policy against random-policy Q, the same on pure noise, and the action error."""
    figure = new_figure(6.9, 2.8)
    study, noise, error = figure.subplots(1, 3)
    noise.sharey(study)
    for axes, values in ((study, result.values), (noise, result.noise_values)):
        _mean_line(axes, by_gamma(values, "on_policy_q", "recall"), "On-policy", BLUE)
        _mean_line(axes, by_gamma(values, "random_policy_q", "recall"), "Random", VERMILION, "--")
        axes.legend(loc="lower left")
    study.set(title="A  This study", xlabel=DISCOUNT, ylabel="Q")
    noise.set(title="B  Simulated pure noise", xlabel=DISCOUNT, ylabel="Q")
    for condition in CONDITIONS:
        errors = by_gamma(result.values, "action_error", condition)
        _mean_line(error, errors, condition.capitalize(), COLOURS[condition])
    _mean_line(error, by_gamma(result.noise_values, "action_error", "recall"), "Noise", GREY, ":")
    error.set(title="C  Action error", xlabel=DISCOUNT, ylabel="Bins from the best action")
    error.margins(y=0.3)
    error.legend(loc="upper left", ncols=2, columnspacing=0.8, handlelength=1.2, borderaxespad=0)
    return figure


def control_figure(result: ControlResult) -> Figure:
    """Recall against watch trials: tracking error, slope on the goal, and the Q advantage."""
    figure = new_figure(6.9, 2.8)
    tracking, slope, q_advantage = figure.subplots(1, 3)
    errors = result.tracking.pivot(
        index="participant", columns="condition", values="tracking_error"
    )
    errors = errors.reindex(columns=list(CONDITIONS))
    tracking.plot([0, 1], errors.T, ".-", color=GREY, alpha=0.35, lw=0.7, ms=3)
    for place, condition in enumerate(CONDITIONS):
        colour, label = COLOURS[condition], condition.capitalize()
        tracking.plot(place, errors[condition].mean(), "o", color=colour, ms=7)
        rows = result.tracking[result.tracking["condition"] == condition]
        slopes = rows.filter(like="slope").set_axis(np.arange(N_STEPS) + 1, axis="columns")
        _mean_line(slope, slopes, label, colour)
        _mean_line(q_advantage, advantage(result.values, condition), label, colour)
    tracking.set(title="A  Tracking error", ylabel="|goal − next valence| (SD)", xlim=(-0.4, 1.4))
    tracking.set_xticks([0, 1], [condition.capitalize() for condition in CONDITIONS])
    slope.axhline(0, color=GREY, lw=0.6)
    slope.set(title="B  Valence on goal", xlabel="Step", ylabel="Slope")
    slope.set_xticks(np.arange(N_STEPS) + 1)
    slope.legend()
    q_advantage.set(title="C  Q advantage", xlabel=DISCOUNT, ylabel="On-policy − random-policy Q")
    q_advantage.legend()
    return figure


def accuracy_figure(sources: dict[str, pd.DataFrame]) -> Figure:
    """Each person's accuracy, for each source of signal and each norm."""
    figure = new_figure(6.9, 2.6)
    axes = figure.subplots()
    cells = {
        f"{str(norm).capitalize()}\n{source}": rows["accuracy"].dropna().sort_values()
        for source, table in sources.items()
        for norm, rows in table.groupby("norm", sort=False)
    }
    for place, accuracy in enumerate(cells.values()):
        across = np.random.default_rng(0).uniform(-0.15, 0.15, len(accuracy))
        axes.plot(place + across, accuracy, ".", color=GREY, alpha=0.6)
        test = paired_t(accuracy)
        margin = test.high - test.difference
        axes.errorbar(place + 0.25, test.difference, margin, fmt="o", color=BLUE)
    axes.axhline(CHANCE, color=VERMILION, ls="--", lw=0.8)
    axes.set_xticks(range(len(cells)), list(cells))
    axes.set(ylabel="Balanced accuracy", xlim=(-0.6, len(cells) - 0.4))
    return figure


def encoding_figure(maps: dict[str, Any]) -> Figure:
    """Axial slices of each norm's map (a NIfTI image in RAS order), left on the left."""
    figure = new_figure(6.9, 1.5 * len(maps))
    grid = figure.subplots(len(maps), N_SLICES, squeeze=False)
    for row, (norm, image) in zip(grid, maps.items(), strict=True):
        volume = np.ma.masked_equal(image.get_fdata(), 0)
        filled = np.flatnonzero(volume.count(axis=(0, 1)))
        levels = np.quantile(filled, np.linspace(0.15, 0.85, N_SLICES), method="nearest")
        limit = np.abs(volume).max()
        width, depth = image.header.get_zooms()[:2]
        for axes, level in zip(row, levels, strict=True):
            shown = axes.imshow(
                volume[..., level].T,
                origin="lower",
                cmap="coolwarm",
                vmin=-limit,
                vmax=limit,
                aspect=depth / width,
                interpolation="nearest",
            )
            middle = [volume.shape[0] / 2, volume.shape[1] / 2, level, 1]
            axes.set_title(f"z = {image.affine[2] @ middle:.0f} mm".replace("-", "−"), size=8)
            axes.set_axis_off()
        figure.colorbar(shown, ax=row, label=f"r with {norm}", shrink=0.85)
    return figure


def physiology_figure(relations: pd.DataFrame) -> Figure:
    """Each measure's mean correlation with each norm, by condition."""
    figure = new_figure(6.9, 3.0)
    measures = list(relations["measure"].unique())
    panels = figure.subplots(1, 2, sharey=True)
    for axes, norm in zip(panels, ("valence", "arousal"), strict=True):
        for place, condition in enumerate(("induction", *CONDITIONS)):
            rows = relations[(relations["norm"] == norm) & (relations["condition"] == condition)]
            if len(rows):
                heights = rows["measure"].map(measures.index) + (place - 1) * 0.26
                colour = COLOURS[condition]
                axes.barh(heights, rows["r"], 0.24, color=colour, label=condition.capitalize())
        axes.axvline(0, color=GREY, lw=0.6)
        axes.set(xlabel=f"Rank correlation with the image's {norm}")
    panels[0].set_yticks(range(len(measures)), [measure_name(name) for name in measures])
    panels[0].invert_yaxis()
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside upper center", ncols=3)
    return figure


def measure_name(column: str) -> str:
    return column.replace("_", " ").replace("emg", "EMG").replace("scr", "skin conductance")
