"""A run's physiological signals, and what each one measures."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

# A channel is known by any of these words in its label. BIDS calls the pulse `cardiac`.
WORDS = {
    "conductance": {"scr", "scl", "eda", "gsr", "conductance"},
    "ecg": {"ecg", "ekg"},
    "pulse": {"cardiac", "ppg", "pulse", "bvp"},
    "corrugator": {"corr", "corrugator"},
    "zygomatic": {"zygo", "zygomatic", "zygomaticus"},
}
# Twice the highest frequency that cleaning keeps or cuts at, with a margin.
LOWEST_RATES = {"conductance": 8, "ecg": 100, "pulse": 20, "corrugator": 250, "zygomatic": 250}
MARGIN = 10.0  # seconds before the first volume and after the last trial that a run needs
MAX_SAMPLES = 20_000_000  # nearly three hours at 2,000 Hz, in one run


@dataclass(frozen=True)
class Signal:
    """Evenly spaced samples, NaN where some were lost. Times count from the run's first volume."""

    label: str
    samples: NDArray[np.floating[Any]]
    rate: float
    start: float = 0.0

    @property
    def kind(self) -> str:
        return kind_of(self.label)

    def between(self, first: float, last: float) -> NDArray[np.float64]:
        """The samples of a window; one NaN if the recording does not cover all of it."""
        begin, end = (round((time - self.start) * self.rate) for time in (first, last))
        if not 0 <= begin < end <= len(self.samples):
            return np.array([np.nan])
        return np.asarray(self.samples[begin:end], dtype=float)

    def at(self, times: ArrayLike) -> NDArray[np.float64]:
        indices = np.rint((np.asarray(times) - self.start) * self.rate).astype(int)
        inside = (indices >= 0) & (indices < len(self.samples))
        return np.where(inside, self.samples.take(indices, mode="clip"), np.nan).astype(float)


def kind_of(label: str) -> str:
    """What a channel measures; empty if it is nothing that the analysis uses."""
    words = set(re.findall("[a-z]+", label.lower()))
    return next((kind for kind, known in WORDS.items() if words & known), "")


def fault_of(signal: Signal) -> str | None:
    """Why a signal cannot be measured, if so."""
    present = signal.samples[np.isfinite(signal.samples)]
    if round(signal.rate) < LOWEST_RATES[signal.kind]:
        return f"is sampled at {signal.rate:g} Hz, and needs {LOWEST_RATES[signal.kind]}"
    if len(present) < 10 * signal.rate:
        return "holds less than 10 s"
    if present.min() == present.max():
        return "is flat"
    return None
