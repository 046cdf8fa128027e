"""The whole analysis of a study, as one page."""

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from matplotlib.figure import Figure

from tdlab.store.study import Sources
from tdlab.words import counted

from ..choices.fitting.figures import PEOPLE_A_PAGE, learning_curves
from ..output import Outputs
from ..parallel import progress, spread
from ..style import save_figure
from . import bars, sections, waves
from .findings import findings
from .methods import methods
from .page import Bullets, Finding, Page, Section, write_page
from .quality import quality_section
from .results import PARTS, Results, analyse_study

FIGURES = (
    "figure2_accuracy",
    "figure3_feedback",
    "figure4_cues",
    "figure5_frn",
    "figure6_next_choice",
    "delta_regression",
    "curves_#",
)
FORMATS = ("svg", "pdf")
OUTPUTS = Outputs(
    [
        "report.html",
        "figures/people/sub-*.svg",
        *(f"figures/{name}.{suffix}" for name in FIGURES for suffix in FORMATS),
    ]
)
# With fewer people, other processes take longer to load Matplotlib than they save.
WORTH_SPREADING = 16


@dataclass(frozen=True)
class Report:
    path: Path
    findings: list[Finding]
    results: Results


def write_report(
    data: Sources,
    out: Path | str,
    *,
    config: Path | str | None = None,
    mixed_probabilities: bool = False,
    jobs: int | None = None,
    dask: str | None = None,
) -> Report:
    """Run every analysis, and write `report.html`, its figures and its tables into `out`.

    `data` is a data folder, one session, or a BIDS export. `config` holds [eeg] and [erp]
    settings. With no recording, or none that can be used, the report is a behavioural one.
    People who had different probabilities need `mixed_probabilities`.
    """
    with ExitStack() as held:
        out = held.enter_context(OUTPUTS.replacing(out))
        for folder, outputs in PARTS.items():
            held.enter_context(outputs.replacing(out / folder))
        results = analyse_study(data, out, config, mixed_probabilities, jobs, dask)
        return _write(results, out, jobs)


def _write(results: Results, out: Path, jobs: int | None) -> Report:
    figures = {
        name: save_figure(draw(), out / "figures" / name, results.simulated, FORMATS)
        for name, draw in progress(_drawings(results).items(), "Drawing figures")
    }
    parts = [
        sections.behavior_section(results, figures),
        *([sections.erp_section(results.eeg, figures)] if results.eeg else []),
        sections.model_section(results, figures),
        quality_section(results, _draw_people(results, out / "figures" / "people", jobs)),
        Section("Methods", methods(results)),
        _files(results),
    ]
    found = findings(results)
    title = "Temporal credit assignment"
    page = Page(title, _subtitle(results), results.simulated, found, parts)
    return Report(write_page(page, out / "report.html"), found, results)


def _drawings(results: Results) -> dict[str, Callable[[], Figure]]:
    drawings: dict[str, Callable[[], Figure]] = {
        "figure2_accuracy": partial(bars.accuracy_figure, results.behavior),
    }
    everyone = range(len(results.fit.people))
    for page, first in enumerate(everyone[::PEOPLE_A_PAGE], 1):
        some = everyone[first : first + PEOPLE_A_PAGE]
        drawings[f"curves_{page}"] = partial(learning_curves, results.fit, some)
    if results.eeg:
        measured, regression = results.eeg.erp, results.eeg.regression
        cells = results.eeg.mean_voltages
        erp = measured.settings.erp
        drawings["figure3_feedback"] = partial(waves.feedback_figure, measured)
        drawings["figure4_cues"] = partial(waves.cue_figure, measured)
        drawings["figure5_frn"] = partial(bars.frn_figure, cells, erp.sites[0])
        if (cells.fit == "next choice").any():
            drawings["figure6_next_choice"] = partial(bars.next_choice_figure, cells, erp.sites[0])
        if len(regression.slopes):
            drawings["delta_regression"] = partial(waves.regression_figure, regression, erp)
    return drawings


def _draw_people(results: Results, folder: Path, jobs: int | None) -> dict[str, Path]:
    if not results.eeg:
        return {}
    measured = results.eeg.erp
    people = [(measured.evokeds[name], quality) for name, quality in measured.quality.items()]
    erp, simulated = measured.settings.erp, results.simulated
    draw = partial(waves.save_person_figure, erp=erp, folder=folder.resolve(), simulated=simulated)
    jobs = jobs if len(people) >= WORTH_SPREADING else 1
    files = spread(draw, people, label="Drawing each person", jobs=jobs)
    return dict(zip(measured.quality, files, strict=True))


def _subtitle(results: Results) -> str:
    parts = [
        "The letter task of Walsh and Anderson",
        counted(len(results.sessions), "participant"),
        counted(len(results.behavior.trials), "trial"),
        f"EEG of {len(results.eeg.erp.quality)}" if results.eeg else "no EEG",
    ]
    return " · ".join(parts)


def _files(results: Results) -> Section:
    lines = [
        "figures/: each figure as SVG and PDF, with text that can be edited.",
        "behavior/: accuracy, its ANOVAs, the simulation fits and the models' FRN.",
        "fit/: each person's parameters, trial-by-trial errors, and the model comparison.",
    ]
    if results.eeg:
        lines.append(
            "erp/: the FRN, single trials, tests, regressions, and MNE epochs and averages."
        )
    return Section("Files", ["These were written beside this page.", Bullets(lines)])
