"""A small simulated brain that encodes valence and arousal, written as fMRIPrep would write it."""

import json
from collections.abc import Sequence
from math import ceil
from pathlib import Path

import nibabel
import numpy as np
from nibabel.affines import from_matvec
from numpy.typing import NDArray
from scipy.signal import lfilter

from tdlab.affect.design import MIDPOINT, ImageTrial
from tdlab.bids import write_tsv

from ..dataset import BOLD, DEFAULT_SPACE, RunFiles
from ..decode.betas import ModelledEvents, event_regressors, model_events
from ..decode.bold import CONFOUNDS
from ..steps import N_STATES, Floats
from .steps import Dynamics, feel

TR = 2.0
LEAD_OUT = 16.0
SHAPE = (10, 12, 8)
VOXEL_MM = 14.0
NORM_SD = 2.0  # points of the 1-9 scale that make one unit of affect

# In percent of the mean signal, which is BASELINE.
BASELINE = 1000.0
NOISE = 1.0
AUTOCORRELATION = 0.3
AFFECT_SIGNAL = 0.35  # the SD over voxels of the response to one unit, within the components


def _anatomy() -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    """An ellipsoid of brain, and five balls in a ring within it."""
    x, y, z = np.meshgrid(*(np.linspace(-1, 1, n) for n in SHAPE), indexing="ij")
    brain = x**2 + y**2 + z**2 < 1.15
    angles = np.arange(N_STATES) * 2 * np.pi / N_STATES
    balls = [(x - 0.6 * np.sin(a)) ** 2 + (y - 0.6 * np.cos(a)) ** 2 + z**2 < 0.15 for a in angles]
    return brain, np.array(balls) & brain


BRAIN, COMPONENTS = _anatomy()
VOXEL_MASKS = np.array([mask.T[BRAIN.T] for mask in COMPONENTS])  # in the order of a NIfTI file
AFFINE = from_matvec(VOXEL_MM * np.eye(3), VOXEL_MM * (1 - np.array(SHAPE)) / 2)


def frame_times(trials: Sequence[ImageTrial]) -> Floats:
    """A volume stands for its middle, as after slice-timing correction."""
    return (np.arange(ceil((trials[-1].end + LEAD_OUT) / TR)) + 0.5) * TR


class Brain:
    """One person's response patterns over the voxels; `masks` is components x voxels.

    `signal` scales the patterns of valence and arousal, so 0 plants no affect at all.
    """

    def __init__(self, masks: NDArray[np.bool_], signal: float, rng: np.random.Generator) -> None:
        self.masks = masks
        self.rng = rng
        own = rng.normal(size=(2, masks.shape[1])) * masks.any(axis=0)
        # People share a part of each pattern, so that the group's encoding map shows something.
        common = np.array([1.0 * masks[0] - masks[2], masks[3]])
        self.valence, self.arousal = signal * AFFECT_SIGNAL * (own + common)
        self.monitoring = signal * AFFECT_SIGNAL * masks[1]
        self.seeing, self.effort = rng.normal(0.5, 0.5, (2, masks.shape[1]))
        self.delay = rng.uniform(-0.5, 0.5)  # nobody's response is quite the one assumed

    def respond(
        self, trials: Sequence[ImageTrial], events: ModelledEvents, dynamics: Dynamics
    ) -> Floats:
        """The response to each event, as events x voxels."""
        norms = np.array([(trial.image.valence, trial.image.arousal) for trial in trials])
        valence, arousal = ((norms - MIDPOINT) / NORM_SD).T
        condition = np.array([trial.condition for trial in trials])
        cued = condition != "induction"
        felt, states = feel(valence[cued], condition[cued] == "recall", dynamics, self.rng)

        image, step = events.part == "image", events.part == "step"
        affect = valence[events.trial] * np.where(image, 1, np.sqrt(dynamics.linger))
        affect[step] = felt.ravel()
        response = np.outer(affect, self.valence)
        response[image] += self.seeing + np.outer(arousal, self.arousal)
        response[step] += np.outer(states[..., 1], self.monitoring)  # of the distance to the goal
        # Trying to feel moves the brain whether or not it moves valence.
        response[~image & (events.condition == "recall")] += self.effort
        return response

    def scan(
        self,
        trials: Sequence[ImageTrial],
        events: ModelledEvents,
        times: Floats,
        dynamics: Dynamics,
    ) -> Floats:
        """A run in percent signal change, as volumes x voxels, with autocorrelated noise."""
        regressors = event_regressors(events.onset + self.delay, events.duration, times)
        white = self.rng.normal(0, NOISE, (len(times), self.masks.shape[1]))
        noise = lfilter([np.sqrt(1 - AUTOCORRELATION**2)], [1, -AUTOCORRELATION], white, axis=0)
        return np.asarray(regressors @ self.respond(trials, events, dynamics) + noise)


def write_masks(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for number, mask in enumerate(COMPONENTS, 1):
        image = nibabel.Nifti1Image(mask.astype(np.uint8), AFFINE)
        image.to_filename(folder / f"component{number}.nii.gz")


def write_run(
    events: Path, fmriprep: Path, trials: Sequence[ImageTrial], brain: Brain, dynamics: Dynamics
) -> None:
    """The BOLD series of this events file, with its sidecar, brain mask and confounds."""
    stem = events.name.removesuffix("_events.tsv")
    folder = fmriprep / stem.partition("_")[0] / "func"
    folder.mkdir(parents=True, exist_ok=True)
    files = RunFiles(events, folder / f"{stem}_space-{DEFAULT_SPACE}{BOLD}.nii.gz")

    times, rng = frame_times(trials), brain.rng
    percent = brain.scan(trials, model_events(trials), times, dynamics)
    confounds = rng.normal(0, 0.02, (len(times), len(CONFOUNDS))).cumsum(axis=0)
    wander = np.column_stack([confounds, times / times[-1]])
    percent += wander @ rng.normal(size=(wander.shape[1], percent.shape[1]))
    volumes = np.zeros((*SHAPE, len(times)), dtype=np.int16)
    volumes.T[:, BRAIN.T] = np.rint(BASELINE * (1 + percent / 100))

    image = nibabel.Nifti1Image(volumes, AFFINE)
    image.header.set_zooms((VOXEL_MM,) * 3 + (TR,))
    image.header.set_xyzt_units("mm", "sec")
    image.to_filename(files.bold)
    nibabel.Nifti1Image(BRAIN.astype(np.uint8), AFFINE).to_filename(files.brain_mask)
    sidecar = {"RepetitionTime": TR, "StartTime": TR / 2, "Simulated": True}
    files.sidecar.write_text(json.dumps(sidecar, indent=2), encoding="utf-8")
    write_tsv(files.confounds, CONFOUNDS, confounds.round(5).tolist())
