"""Single-trial betas by least squares separate (LSS; Mumford et al. 2012).

LSS fits one GLM an event: the event, the sums of the other images, preparations and steps, and the
nuisance regressors. The event's beta is linear in the data, so each GLM comes down to one row of
weights, and all betas to one matrix product.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
from nilearn.glm.first_level import spm_hrf
from nilearn.signal import create_cosine_drift
from numpy.typing import NDArray

from tdlab.affect.design import ImageTrial

from ..steps import N_STEPS, Floats

HIGH_PASS_HZ = 1 / 128
OVERSAMPLING = 50  # nilearn's
LEAD_SECONDS = 24  # nilearn's fine grid starts this long before the first volume


@dataclass(frozen=True)
class ModelledEvents:
    """A run's modelled events, one element each."""

    onset: Floats
    duration: Floats
    trial: NDArray[np.int64]  # its position in the run
    condition: NDArray[np.str_]
    part: NDArray[np.str_]  # image, prepare or step


def model_events(trials: Sequence[ImageTrial]) -> ModelledEvents:
    """Each image and preparation, and five steps: the feel period in four, and one more."""
    rows = []
    for index, trial in enumerate(trials):
        for phase in trial.phases:
            if phase.name == "feel":
                length = phase.duration / (N_STEPS - 1)
                onsets = [phase.onset + step * length for step in range(N_STEPS)]
                rows += [(onset, length, index, trial.condition, "step") for onset in onsets]
            else:
                rows.append((phase.onset, phase.duration, index, trial.condition, phase.name))
    return ModelledEvents(*(np.array(column) for column in zip(*rows, strict=True)))


def event_regressors(onset: Floats, duration: Floats, frame_times: Floats) -> Floats:
    """Each event's boxcar convolved with SPM's response: volumes x events.

    These are the numbers of nilearn's `compute_regressor`, on its grid. A boxcar is a step up
    and a step down, so two look-ups in the response's running sum replace the convolution.
    """
    n_volumes = len(frame_times)
    tr = float(frame_times[1] - frame_times[0])
    start, stop = frame_times[0] - LEAD_SECONDS, frame_times[-1] * (1 + 1 / (n_volumes - 1))
    grid = np.linspace(start, stop, round((stop - start) / tr * OVERSAMPLING + 1))
    up = np.searchsorted(grid, onset)
    down = np.maximum(np.searchsorted(grid, onset + duration), up + 1)
    volumes = np.interp(frame_times, grid, np.arange(len(grid)))[:, None]
    rise = _step_response(tr)
    ticks = np.arange(len(rise)) - 1
    return np.interp(volumes - up, ticks, rise) - np.interp(volumes - down, ticks, rise)


@cache
def _step_response(tr: float) -> Floats:
    return np.concatenate([[0.0], np.cumsum(spm_hrf(tr, OVERSAMPLING))])


def lss_weights(
    events: ModelledEvents, frame_times: Floats, confounds: Floats | None = None
) -> Floats:
    """Events x volumes: multiply by a run's time series to get its betas (ordinary least squares).

    Cosine drifts, a constant and the columns of `confounds` are the nuisance regressors.
    """
    nuisance = create_cosine_drift(HIGH_PASS_HZ, frame_times)
    if confounds is not None:
        nuisance = np.hstack([nuisance, confounds])
    single = event_regressors(events.onset, events.duration, frame_times)
    # Regressing the nuisance out of the other regressors leaves their betas as they are.
    single -= nuisance @ np.linalg.lstsq(nuisance, single)[0]

    # The others are not split by condition too: betas of the condition with fewer trials would
    # be noisier, which the tracking error takes for control.
    is_part = (events.part[:, None] == np.unique(events.part)).astype(float)
    others = single @ is_part - single.T[:, :, None] * is_part[:, None, :]
    designs = np.concatenate([single.T[:, :, None], others], axis=2)
    transposed = designs.transpose(0, 2, 1)
    # The pseudo-inverse, as a lone preparation has no others.
    first_rows = np.linalg.pinv(transposed @ designs, rcond=1e-12, hermitian=True)[:, :1]
    return np.asarray((first_rows @ transposed)[:, 0])


def percent_betas(weights: Floats, series: NDArray[np.float32]) -> NDArray[np.float32]:
    """Betas (events x voxels) in percent of each voxel's mean. It centres `series` in place."""
    mean = series.mean(axis=0, dtype=np.float64).astype(np.float32)
    # The constant is in the model already; taking it out first keeps single precision exact.
    series -= mean
    betas = weights.astype(np.float32) @ series
    betas *= 100 / np.maximum(mean, 1)
    return betas
