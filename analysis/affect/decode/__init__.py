"""From a study's BIDS events and preprocessed BOLD to steps.csv."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import psutil
from joblib import cpu_count

from tdlab.affect.design import ImageTrial
from tdlab.affect.events import read_events
from tdlab.errors import TdlabError
from tdlab.words import counted

from ...parallel import spread
from ..dataset import NORMS, TASKS, Paths, RunFiles, as_paths, check_masks, find_bold, find_events
from ..physiology import analyse_physiology
from . import bold
from .betas import lss_weights, model_events, percent_betas
from .classifier import Induction, RunBetas
from .readout import decode_steps
from .result import DecodedPerson, Decoding

PEAK_SECONDS = 5.0  # from a trial's end until its response has been sampled
BYTES_A_PERSON = 2_000_000_000  # two whole-brain runs at 2 mm stay under it
MAX_EVENT_VOLUMES = 20_000_000  # events x volumes of a run; the usual is 80,000


@dataclass(frozen=True)
class DecodeOptions:
    """Where a study's files are, and which to use.

    `fmriprep` defaults to DATA/derivatives/fmriprep and `masks` to DATA/derivatives/masks.
    `space` is the masks', and so the BOLD's to use. `confounds` are columns of fMRIPrep's table.
    """

    fmriprep: Path | str | None = None
    masks: Paths = ()
    tasks: Sequence[str] = TASKS
    space: str | None = None
    confounds: Sequence[str] = bold.CONFOUNDS


def decode_study(
    data: Path | str,
    options: DecodeOptions | None = None,
    *,
    jobs: int | None = None,
    dask: str | None = None,
) -> Decoding:
    """Decode each person of a BIDS folder. One whose files are unusable is left out, by cause."""
    data, options = Path(data).absolute(), options or DecodeOptions()
    events, left_out = find_events(data, options.tasks)
    fmriprep = Path(options.fmriprep or data / "derivatives" / "fmriprep").absolute()
    if not fmriprep.is_dir():
        raise TdlabError(f"{fmriprep}: no such folder. Name fMRIPrep's output with --fmriprep.")
    masks = [path.absolute() for path in as_paths(options.masks)] or [
        data / "derivatives" / "masks"
    ]
    work = partial(_try_person, fmriprep, bold.component_files(masks), options, len(events))

    people = {}
    if jobs is None:
        jobs = max(1, min(cpu_count(), psutil.virtual_memory().available // BYTES_A_PERSON))
    # Unpacking and matrix products release the GIL, and threads need not import nilearn again.
    results = spread(work, events.items(), label="Decoding", jobs=jobs, dask=dask, threads=True)
    has_real = any(isinstance(result, DecodedPerson) and not result.simulated for result in results)
    for name, result in zip(events, results, strict=True):
        if isinstance(result, str):
            left_out[name] = result
        elif result.simulated and has_real:
            left_out[name] = "simulated, in a folder of real scans"
        else:
            people[name] = result
    if not people:
        first = next(iter(events))
        raise TdlabError(f"Nobody could be decoded. Participant {first}: {left_out[first]}")
    physiology = analyse_physiology({name: events[name] for name in people}, jobs=jobs, dask=dask)
    return Decoding(people, physiology, left_out, data)


def _try_person(
    fmriprep: Path,
    masks: list[Path],
    options: DecodeOptions,
    people: int,
    person: tuple[str, list[Path]],
) -> DecodedPerson | str:
    participant, events = person
    try:
        runs = [find_bold(file, fmriprep, options.space) for file in events]
        check_masks(masks, runs[0], people)
        return decode_person(participant, runs, masks, options.confounds)
    except TdlabError as error:
        return str(error)


def decode_person(
    participant: str,
    files: Sequence[RunFiles],
    masks: Sequence[Path],
    confounds: Sequence[str] = bold.CONFOUNDS,
) -> DecodedPerson:
    """Betas, decoders and steps of one person, within the brain that all their runs cover."""
    brain = bold.common_brain(files)
    components = bold.components_in(brain, masks)
    notes: list[str] = []
    runs = [run_betas(run, brain, confounds, notes) for run in files]
    induction = Induction(runs)
    decoders = {"valence": induction.train("valence")}
    if induction.can_learn("arousal"):
        decoders["arousal"] = induction.train("arousal")
    accuracy = {norm: induction.accuracy(norm) for norm in NORMS}
    notes += [
        f"no accuracy for {norm}: it takes two runs with both high and low images"
        for norm in NORMS
        if np.isnan(accuracy[norm])
    ]
    return DecodedPerson(
        steps=decode_steps(participant, runs, decoders["valence"], components),
        accuracy=accuracy,
        encoding={norm: decoder.encoding for norm, decoder in decoders.items()},
        brain=brain,
        watched=frozenset(t.image.name for r in runs for t in r.trials if t.condition == "watch"),
        simulated=any(bold.read_sidecar(run.sidecar).Simulated for run in files),
        notes=notes,
    )


def run_betas(
    files: RunFiles, brain: bold.Nifti, confounds: Sequence[str], notes: list[str]
) -> RunBetas:
    """One run's single-trial betas. Trials that a scan cut short did not cover go into `notes`."""
    image, sidecar = bold.open_image(files.bold), bold.read_sidecar(files.sidecar)
    n_volumes = image.shape[3]
    times = sidecar.StartTime + sidecar.RepetitionTime * np.arange(n_volumes)
    shown = read_events(files.events)
    trials = _scanned(shown, times[-1])
    if 2 * len(trials) <= len(shown):
        raise TdlabError(
            f"{files.bold}: its {n_volumes} volumes cover {len(trials)} of the {len(shown)} "
            f"trials in {files.events.name}. Do the two belong together, with onsets in seconds?"
        )
    if len(trials) < len(shown):
        outside = counted(len(shown) - len(trials), "trial")
        notes.append(f"{files.events.name}: {outside} outside the scan")
    events = model_events(trials)
    if len(events.onset) * n_volumes > MAX_EVENT_VOLUMES:
        raise TdlabError(f"{files.bold}: past the limit of {MAX_EVENT_VOLUMES:,} events x volumes.")
    weights = lss_weights(events, times, bold.read_confounds(files.confounds, confounds, n_volumes))
    return RunBetas(trials, events, percent_betas(weights, bold.read_series(image, brain)))


def _scanned(trials: Sequence[ImageTrial], last_volume: float) -> list[ImageTrial]:
    return [t for t in trials if t.onset >= 0 and t.end + PEAK_SECONDS <= last_volume]
