"""The physiology of a study: each trial's responses, and how they relate to the norms."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from tdlab.affect.events import read_events
from tdlab.errors import TdlabError
from tdlab.store.study import exclusion_of

from ...parallel import spread
from ..dataset import Paths, as_paths
from .bids import find_bids_physiology, read_bids_physiology
from .recorded import read_session_physiology
from .responses import COURSE_COLUMNS, MEASURES, trial_responses
from .signals import WORDS, Signal, fault_of
from .statistics import predict_from_conductance, relate_to_norms

NOTED_LOSS = 0.2  # a measure that is missing in more of a run's trials than this is noted


@dataclass(frozen=True)
class PhysiologyResults:
    """`notes` says, by participant, which runs and channels were left out, and why."""

    responses: pd.DataFrame
    relations: pd.DataFrame
    prediction: pd.DataFrame
    notes: pd.DataFrame


def analyse_physiology(
    runs: Mapping[str, Paths], jobs: int | None = None, dask: str | None = None
) -> PhysiologyResults | None:
    """Measure each participant's runs, given as events.tsv files. None if none has physiology."""
    work, notes = [], []
    for name, given in runs.items():
        if reason := next(filter(None, map(exclusion_of, as_paths(given))), None):
            notes.append((name, f"left out: {reason}"))
        else:
            work += [(name, run, file) for run, file in enumerate(as_paths(given), 1)]
    files = [file.absolute() for _, _, file in work]
    # NeuroKit2 takes longer to import than a run takes to measure, so threads beat processes.
    measured = spread(_try_run, files, label="Physiology", jobs=jobs, dask=dask, threads=True)
    tables = []
    for (name, run, file), (table, remarks) in zip(work, measured, strict=True):
        notes += [(name, f"physiology of {file.name}: {remark}") for remark in remarks]
        if table is not None:
            tables.append(table.assign(participant=name, run=run))
    if not (tables or notes):
        return None
    columns = ["participant", "run", *trial_responses({}, []).columns]
    responses = (pd.concat(tables, ignore_index=True) if tables else pd.DataFrame()).reindex(
        columns=columns
    )
    return PhysiologyResults(
        responses.drop(columns=COURSE_COLUMNS),
        relate_to_norms(responses),
        predict_from_conductance(responses),
        pd.DataFrame(notes, columns=["participant", "note"]),
    )


def read_physiology(events_file: Path | str) -> list[Signal] | None:
    """A run's channels, from BIDS files beside its events, or else from its session's XDF."""
    events_file = Path(events_file)
    if files := find_bids_physiology(events_file):
        return [signal for file in files for signal in read_bids_physiology(file)]
    return read_session_physiology(events_file)


def _try_run(events_file: Path) -> tuple[pd.DataFrame | None, list[str]]:
    """One run's damaged file is no reason to lose the analysis of the others."""
    try:
        channels = read_physiology(events_file)
        if channels is None:
            return None, []
        usable, notes = _usable(channels)
        if not usable:
            return None, notes
        table = trial_responses(usable, read_events(events_file))
    except TdlabError as error:
        return None, [f"left out: {error}"]
    for measure, kinds in MEASURES.items():
        lost = table[measure].isna().mean()
        if lost > NOTED_LOSS and not usable.keys().isdisjoint(kinds):
            notes.append(f"{measure} is missing in {lost:.0%} of the rows, by gaps or bad signal")
    return table, notes


def _usable(channels: Sequence[Signal]) -> tuple[dict[str, Signal], list[str]]:
    """The first sound channel of each kind, and why each other one is not used."""
    if not channels:
        known = ", ".join(sorted(set().union(*WORDS.values())))
        return {}, [f"no channel's label holds one of the words {known}"]
    usable: dict[str, Signal] = {}
    notes = []
    for signal in channels:
        if signal.kind in usable:
            notes.append(f"{signal.label} is not used, as {usable[signal.kind].label} comes first")
        elif fault := fault_of(signal):
            notes.append(f"{signal.label} is not used, as it {fault}")
        else:
            usable[signal.kind] = signal
    return usable, notes
