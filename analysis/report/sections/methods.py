"""The methods, written from what the sessions and the analyses really used."""

from collections import defaultdict
from collections.abc import Iterable
from importlib.metadata import version

from tdlab.words import MODEL_NAMES, counted, listed, people

from ..outline import Outline
from ..results import Eeg, Results
from .behavior import fixed_text
from .tables import SIGNS, searched

LIBRARIES = {"tdlab": "tdlab", "mne": "MNE-Python", "numpy": "NumPy", "scipy": "SciPy"}


def methods(results: Results, outline: Outline) -> list[str]:
    """Paragraphs of plain text."""
    paragraphs = [_participants(results), *_tasks(results, outline), _models(results)]
    if results.eeg:
        erp = results.eeg.erp.settings.erp
        paragraphs.append(
            f"{results.eeg.erp.methods()} {_voltage_fits(results.eeg)}Single-trial voltage at "
            f"{erp.sites[0]} was regressed at each time point on the δ of each person's fitted "
            "models, beside the outcome, its probability and the trial's number. Slopes were "
            f"tested across people by a cluster test with up to {erp.permutations:,} sign flips."
        )
    software = listed(f"{name} {version(package)}" for package, name in LIBRARIES.items())
    return [*paragraphs, f"Tests were two-sided, at the .05 level. The analysis used {software}."]


def _participants(results: Results) -> str:
    visits = sum(len(session.further_visits()) for session in results.sessions)
    analysed, excluded = len(results.sessions), len(results.excluded) - visits
    text = f"The data are those of {counted(analysed, 'participant')}"
    if results.fit.simulated:
        text = f"The data are simulated, and stand for {counted(analysed, 'participant')}"
    text += f", after {excluded} had been left out." if excluded else "."
    if visits:
        text += f" Each person counts once, which leaves out {counted(visits, 'further visit')}."
    if results.eeg:
        text += f" The EEG of {people(len(results.eeg.erp.quality))} was analysed."
    launches = [launch for check in results.checks.values() for launch in check.launches]
    if shown := [launch for launch in launches if "psychopy-lib" in launch.versions]:
        rates = _either(f"{launch.refresh_hz:.0f}" for launch in shown if launch.refresh_hz)
        versions = _either(launch.versions["psychopy-lib"] for launch in shown)
        text += f" Stimuli were shown by PsychoPy {versions} at {rates} Hz"
        free = sum(not launch.vsync for launch in shown)
        text += f", in {free} of {len(shown)} launches paced by the clock." if free else "."
        if unlocked := sum(check.unlocked for check in results.checks.values()):
            text += f" In {counted(unlocked, 'trial')}, flips did not keep to the refresh."
        if results.eeg:
            lags = sum(
                bool(check.lag_of(launch))
                for check in results.checks.values()
                for launch in check.launches
                if "psychopy-lib" in launch.versions
            )
            text += (
                f" Onsets were corrected for the display's measured lag in {lags} of {len(shown)} "
                "launches."
                if lags
                else " The display's lag was not measured, and onsets are those of the flips."
            )
    return text


def _tasks(results: Results, outline: Outline) -> list[str]:
    """A paragraph for each way that the task was set."""
    groups = defaultdict(list)
    for session, task in zip(results.sessions, results.tasks, strict=True):
        groups[outline.procedure(task)].append(session.info.participant)
    if len(groups) == 1:
        return list(groups)
    return [f"For {listed(names, most=len(names))}: {text}" for text, names in groups.items()]


def _models(results: Results) -> str:
    fits, behavior = results.fit.fits, results.behavior
    models = listed(MODEL_NAMES.get(name, name) for name in fits.model.unique())
    sizes = {len(state.options) for state in results.task.states.values()}
    rules = {
        "logistic noise on each value": 2 in sizes,
        "a softmax over more than two options": max(sizes) > 2,
    }
    text = (
        f"The models were {models}, with values that began at 0.5, and choices by "
        f"{' or '.join(rule for rule, is_used in rules.items() if is_used)}. "
    )
    if behavior:
        text = (
            "Accuracy and the RT of correct choices were analysed by choice and block half. "
            f"{text}Each played {behavior.runs} simulated blocks. With {fixed_text(behavior)}, the "
            "noise t was chosen to minimise the mean squared error over the "
            f"{len(behavior.group)} mean accuracies; a second fit freed them all. "
        )
    free = listed((SIGNS | {"noise": "t"}).get(name, name) for name in searched(fits))
    return (
        f"{text}The models were fitted to each person's choices by maximum likelihood, with {free} "
        "free, and compared by BIC across people."
    )


def _voltage_fits(eeg: Eeg) -> str:
    counts = eeg.fits.cells.drop_duplicates(["fit", "cell", "half"]).fit.value_counts()
    if not eeg.has_fits:
        return ""
    text = (
        f"The simulations' δ differences were fitted to the {counts['frn']} mean FRNs at "
        f"{eeg.erp.settings.erp.sites[0]} by a slope through zero"
    )
    if "next choice" in counts:
        text += (
            f", and their cue errors to the {counts['next choice']} cue-locked means by a slope "
            "and an intercept"
        )
    return f"{text}. "


def _either(values: Iterable[str]) -> str:
    return " or ".join(sorted(set(values)))
