"""The zero-phase FIR filter that MNE designs by default, applied in place in single precision."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy import fft

Samples = NDArray[np.float32]

# A Hamming window needs this many cycles of the transition band's width.
HAMMING_CYCLES = 3.3
BATCH_SAMPLES = 2**20


def design(rate: float, highpass: float, lowpass: float | None = None) -> NDArray[np.float64]:
    """The filter's taps. `highpass` and `lowpass` are the pass band's edges, in Hz."""
    width = min(max(highpass / 4, 2.0), highpass)
    slow = _windowed_sinc(rate, highpass - width / 2, width)
    passed = np.ones(1)
    if lowpass is not None:
        width = min(max(lowpass / 4, 2.0), rate / 2 - lowpass)
        passed = _windowed_sinc(rate, lowpass + width / 2, width)
    length = max(len(slow), len(passed))
    return np.pad(passed, (length - len(passed)) // 2) - np.pad(slow, (length - len(slow)) // 2)


def filter_in_place(samples: Samples, taps: NDArray[np.float64]) -> None:
    """Filter channels × samples by overlap-save, with the ends mirrored."""
    count, half = samples.shape[1], len(taps) // 2
    # Short blocks stay in the processor's cache, and several go through the FFT side by side.
    block = fft.next_fast_len(min(max(5 * len(taps), 2048), count + 2 * half), real=True)
    hop = block - 2 * half
    spare = -count % hop
    response = fft.rfft(taps, block).astype(np.complex64)
    batch = max(1, BATCH_SAMPLES // (count + 2 * half))
    for first in range(0, len(samples), batch):
        rows = samples[first : first + batch]
        # An electrode's offset can be 1,000 times its EEG, and would use up the precision.
        rows -= rows[:, :: 1 + count // 1000].mean(axis=1, keepdims=True)
        padded = np.pad(rows, ((0, 0), (half, half + spare)), "reflect", reflect_type="odd")
        spectra = fft.rfft(sliding_window_view(padded, block, axis=1)[:, ::hop])
        spectra *= response
        blocks = fft.irfft(spectra, block, overwrite_x=True)[:, :, 2 * half :]
        for start, filtered in zip(range(0, count, hop), blocks.swapaxes(0, 1), strict=True):
            rows[:, start : start + hop] = filtered[:, : count - start]


def _windowed_sinc(rate: float, cutoff: float, width: float) -> NDArray[np.float64]:
    """A low-pass filter that halves the amplitude at `cutoff`."""
    length = round(HAMMING_CYCLES * rate / width) | 1
    taps = np.sinc(2 * cutoff / rate * (np.arange(length) - length // 2)) * np.hamming(length)
    return np.asarray(taps / taps.sum())
