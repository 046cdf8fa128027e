"""MNE's default zero-phase FIR filter, applied in place in single precision."""

import mne
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy import fft

Samples = NDArray[np.float32]

BATCH_SAMPLES = 2**20


def filter_in_place(
    samples: Samples, rate: float, highpass: float, lowpass: float | None = None
) -> None:
    """Filter channels × samples by overlap-save, with the ends mirrored.

    `highpass` and `lowpass` are the pass band's edges, in Hz. MNE's own `filter_data` takes only
    double precision, and so twice the memory.
    """
    taps = mne.filter.create_filter(None, rate, highpass, lowpass, verbose="error")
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
