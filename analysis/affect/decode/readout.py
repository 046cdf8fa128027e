"""Reading each step's valence and brain state out of a person's betas."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from tdlab.errors import TdlabError

from ..steps import CONDITIONS, N_STATES, N_STEPS, Floats, PersonSteps, z_scores
from .classifier import Decoder, RunBetas

MIN_TRIALS = 2  # of a condition: its mean response is taken out, which leaves nothing of one


def decode_steps(
    participant: str, runs: Sequence[RunBetas], valence: Decoder, masks: NDArray[np.bool_]
) -> PersonSteps:
    """Goals, valence and states of the recall and watch trials; `masks` is components x voxels."""
    readout = np.vstack([valence.weights, masks / masks.sum(axis=1, keepdims=True)])
    decoded = np.concatenate([run.betas @ readout.T.astype(np.float32) for run in runs])
    decoded = decoded.astype(float)
    part = np.concatenate([run.events.part for run in runs])
    condition = np.array([trial.condition for run in runs for trial in run.trials])
    cued = condition != "induction"
    goal = decoded[part == "image", 0][cued]
    steps = decoded[part == "step"].reshape(-1, N_STEPS, 1 + N_STATES)

    recall = condition[cued] == "recall"
    for name, trials in zip(CONDITIONS, (recall, ~recall), strict=True):
        if trials.sum() >= MIN_TRIALS:
            goal[trials] = _without_mean(goal[trials])
            steps[trials, :, 0] = _without_mean(steps[trials, :, 0])
        elif trials.any() or name == "recall":
            raise TdlabError(f"There are {trials.sum()} {name} trials; {MIN_TRIALS} are needed.")
    number = np.flatnonzero(cued) + 1
    return PersonSteps(participant, number, recall, goal, steps[..., 0], z_scores(steps[..., 1:]))


def _without_mean(decoded: Floats) -> Floats:
    """Take out what all trials of a condition evoke, whatever their valence.

    Seeing a picture, or making an effort, also moves the decoder, and would pass for tracking
    error. The factor restores the variance that centring takes, more from fewer trials.
    """
    n = len(decoded)
    return np.asarray((decoded - decoded.mean(axis=0)) * np.sqrt(n / (n - 1)))
