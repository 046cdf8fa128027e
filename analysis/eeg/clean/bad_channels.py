"""Finding electrodes that failed. The paper names no rule, so these are ours.

A channel is judged by what its neighbours cannot predict, so the amplifier's reference hardly
matters. The eyes must be out of the data first, or blinks would pass for a frontal channel's fault.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ..read.signal_faults import FAULTY_SHARE
from .filtering import Samples

NEIGHBOURS = 6
# Less than this, peak to peak in a second, is not EEG.
FLAT_MICROVOLTS = 0.5
# Noise of its own: this many times the median channel's, and at least this SD.
NOISY_RATIO, NOISY_MICROVOLTS = 4.0, 10.0
# A jump of its own: this much peak to peak, and this many times the median channel's just then.
JUMP_MICROVOLTS, JUMP_RATIO = 100.0, 4.0
# A loose wire shares almost none of its variance, in a cap whose other channels share most.
UNRELATED_SHARE, USUAL_SHARE = 0.1, 0.7


def flat_channels(snippets: Samples) -> NDArray[np.bool_]:
    return np.asarray((np.ptp(snippets, axis=2) < FLAT_MICROVOLTS).mean(axis=0) > FAULTY_SHARE)


def find_bad_channels(snippets: Samples, names: Sequence[str]) -> dict[str, str]:
    """Each bad channel with its fault, from snippets × EEG channels that are not flat × samples."""
    faults: dict[str, str] = {}
    if len(names) <= NEIGHBOURS + 1:
        return faults
    own = _unpredictable(snippets)
    own_sd = np.median(own.std(axis=2), axis=0)
    shared = 1 - (own_sd / np.median(snippets.std(axis=2), axis=0)) ** 2
    spans = np.ptp(own, axis=2)
    jumps = spans > np.maximum(JUMP_MICROVOLTS, JUMP_RATIO * np.median(spans, axis=1)[:, None])
    for fault, found in (
        ("noisy", own_sd > max(NOISY_MICROVOLTS, NOISY_RATIO * np.median(own_sd))),
        ("jumps", jumps.mean(axis=0) > FAULTY_SHARE),
        ("unrelated to the others", (shared < UNRELATED_SHARE) & (np.median(shared) > USUAL_SHARE)),
    ):
        for index in np.flatnonzero(found).tolist():
            faults.setdefault(names[index], fault)
    return faults


def _unpredictable(snippets: Samples) -> Samples:
    """What is left of each channel after regression on those most like it."""
    # Each snippet counts alike, or one cough would set the weights for the hour.
    scaled = snippets / np.median(snippets.std(axis=2), axis=1).clip(FLAT_MICROVOLTS)[:, None, None]
    rows = scaled.swapaxes(0, 1).reshape(snippets.shape[1], -1).astype(float)
    covariance = rows @ rows.T
    likeness = np.abs(covariance) / np.sqrt(np.diag(covariance))
    np.fill_diagonal(likeness, -1)
    unmixing = np.eye(len(covariance), dtype=np.float32)
    for channel, others in enumerate(np.argsort(-likeness, axis=1)[:, :NEIGHBOURS]):
        weights = np.linalg.lstsq(covariance[np.ix_(others, others)], covariance[others, channel])
        unmixing[channel, others] = -weights[0]
    return unmixing @ snippets
