"""What the skin, the heart and the face did in each trial.

NeuroKit2 cleans the signals and finds the beats. The poster names the measures but not their
windows, which are ours.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from tdlab.affect.design import ImageTrial, Phase

from ..steps import Floats
from .signals import LOWEST_RATES, Signal

BASELINE = 1.0  # seconds before the image, also for the feel phase of its trial
# When each response is looked for: from so long after a phase's onset to so long after its end.
SCR_LAG = (1.0, 3.0)
HEART_LAG = (0.5, 2.0)
EMG_LAG = (0.3, 0.3)
COURSE = np.arange(1.0, 6.1, 0.5)  # seconds after the onset at which conductance is sampled
COURSE_COLUMNS = [f"scr_at_{seconds:.1f}" for seconds in COURSE]
# Each measure, and the kinds of channel that give it, the preferred one first. A scanner's
# gradients spoil the ECG, but not the pulse.
MEASURES = {
    "scr": ("conductance",),
    "heart_deceleration": ("pulse", "ecg"),
    "emg_corrugator": ("corrugator",),
    "emg_zygomatic": ("zygomatic",),
}
BEAT_INTERVALS = (0.3, 2.0)  # 200 to 30 beats a minute
BEAT_CHANGE = 0.3  # further than this share from its neighbours, a beat was missed or is extra
DOUBTFUL_BEATS = 0.15  # with a larger share of such beats, the rest are not believed either


def trial_responses(signals: Mapping[str, Signal], trials: Sequence[ImageTrial]) -> pd.DataFrame:
    """One row for each trial's image, and one for its feel phase if it has one.

    `signals` is keyed by kind: conductance, pulse, ecg, corrugator, zygomatic. `scr` is the largest
    rise in conductance, in the recording's unit; `heart_deceleration` is in beats a minute below
    the baseline; EMG is in dB above it. A measure is NaN where its signal is absent or has a gap.
    """
    conductance = clean_conductance(signals["conductance"]) if "conductance" in signals else None
    hearts = [signals[kind] for kind in MEASURES["heart_deceleration"] if kind in signals]
    heart = heart_rate(hearts[0]) if hearts else None
    muscles = {
        kind: muscle_power(signals[kind]) for kind in ("corrugator", "zygomatic") if kind in signals
    }

    rows = []
    for number, trial in enumerate(trials, start=1):
        baseline = (trial.onset - BASELINE, trial.onset)
        for phase in trial.phases:
            if phase.name == "prepare":
                continue
            row = {
                "trial": number,
                "condition": trial.condition,
                "phase": phase.name,
                "valence": trial.image.valence,
                "arousal": trial.image.arousal,
            }
            if conductance:
                row["scr"] = _largest_rise(conductance.between(*_window(phase, SCR_LAG)))
                course = conductance.at(phase.onset + COURSE) - conductance.at(phase.onset)
                row.update(zip(COURSE_COLUMNS, course, strict=True))
            if heart:
                during = heart.between(*_window(phase, HEART_LAG)).mean()
                row["heart_deceleration"] = heart.between(*baseline).mean() - during
            for kind, power in muscles.items():
                during = power.between(*_window(phase, EMG_LAG)).mean()
                row[f"emg_{kind}"] = 10 * np.log10(during / power.between(*baseline).mean())
            rows.append(row)
    labels = ["trial", "condition", "phase", "valence", "arousal"]
    return pd.DataFrame(rows, columns=[*labels, *MEASURES, *COURSE_COLUMNS])


def clean_conductance(signal: Signal) -> Signal:
    """Skin conductance below 3 Hz. No high-pass: it would spread a response into the past."""
    import neurokit2 as nk

    return _across_gaps(signal, lambda samples: nk.eda_clean(samples, signal.rate))


def muscle_power(signal: Signal) -> Signal:
    """Squared EMG above 100 Hz."""
    import neurokit2 as nk

    return _across_gaps(signal, lambda samples: nk.emg_clean(samples, signal.rate) ** 2)


def heart_rate(signal: Signal) -> Signal:
    """Beats a minute at each sample; NaN around doubtful beats, and throughout if many are."""
    import neurokit2 as nk

    def from_pulse(samples: Floats) -> Any:
        return nk.ppg_findpeaks(nk.ppg_clean(samples, signal.rate), signal.rate)["PPG_Peaks"]

    def from_ecg(samples: Floats) -> Any:
        return nk.ecg_findpeaks(nk.ecg_clean(samples, signal.rate), signal.rate)["ECG_R_Peaks"]

    detectors = [from_ecg] if signal.kind == "ecg" else [from_pulse]
    # Labs put either signal under BIDS's `cardiac`, and the pulse detector is lost on an ECG.
    if "cardiac" in signal.label.lower() and signal.rate >= LOWEST_RATES["ecg"]:
        detectors = [from_pulse, from_ecg]

    def rate_of(samples: Floats) -> Floats:
        rate = np.full(len(samples), np.nan)
        for detect in detectors:
            try:
                beats = np.asarray(detect(samples), dtype=int)
            except IndexError:  # NeuroKit2's answer to a signal with no beat
                continue
            per_beat = _beat_rates(np.diff(beats) / signal.rate)
            if len(beats) > 2 and np.isnan(per_beat).mean() <= DOUBTFUL_BEATS:
                rate[beats[0] : beats[-1]] = np.repeat(per_beat, np.diff(beats))
                break
        return rate

    return _across_gaps(signal, rate_of)


def _beat_rates(intervals: Floats) -> Floats:
    from scipy.ndimage import median_filter

    usual = median_filter(intervals, size=9, mode="mirror")
    is_possible = intervals == np.clip(intervals, *BEAT_INTERVALS)
    is_steady = np.abs(intervals / usual - 1) <= BEAT_CHANGE
    return np.where(is_possible & is_steady, 60 / intervals, np.nan)


def _across_gaps(signal: Signal, process: Callable[[Floats], Floats]) -> Signal:
    """Filters cannot take NaN: bridge the gaps for them, and open them again afterwards."""
    samples = signal.samples.astype(float)
    lost = ~np.isfinite(samples)
    if lost.any():
        samples[lost] = np.interp(np.flatnonzero(lost), np.flatnonzero(~lost), samples[~lost])
    return replace(signal, samples=np.where(lost, np.nan, process(samples)))


def _window(phase: Phase, lag: tuple[float, float]) -> tuple[float, float]:
    return phase.onset + lag[0], phase.end + lag[1]


def _largest_rise(samples: Floats) -> float:
    """Trough to peak."""
    return float((samples - np.minimum.accumulate(samples)).max())
