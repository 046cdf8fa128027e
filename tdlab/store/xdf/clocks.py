"""Relate one clock to another, from measurements that drift, jitter and now and then go wild."""

from collections.abc import Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

Times = NDArray[np.float64]
Indices = NDArray[np.int64]

# Two computers' clocks part by under a second between measurements, unless one was restarted.
RESET = 1.0


def runs(flags: NDArray[np.bool_]) -> list[list[int]]:
    """The start and stop of each run of true flags."""
    edges: list[list[int]] = np.flatnonzero(np.diff(np.pad(flags, 1))).reshape(-1, 2).tolist()
    return edges


def running_median(values: Times, reach: int) -> Times:
    """Wipes out excursions up to `reach` values long, and keeps lasting steps where they are."""
    windows = sliding_window_view(np.pad(values, reach, mode="edge"), 2 * reach + 1)
    return np.asarray(np.median(windows, axis=1))


def follow(x: Times, y: Times, span: float) -> tuple[Times, Times]:
    """Knots for `np.interp` of y's slow course: a robust line, bent by a median in each span."""
    half, slope = len(x) // 2, 0.0
    if x[-1] - x[0] > span / 8:
        run = x[-half:] - x[:half]
        slope = float(np.median((y[-half:] - y[:half])[run > 0] / run[run > 0]))
    level = y - slope * (x - x[0])
    pieces = int(np.clip((x[-1] - x[0]) // span, 1, max(len(x) // 5, 1)))
    middles = [piece.mean() for piece in np.array_split(x, pieces)]
    levels = [np.median(piece) for piece in np.array_split(level, pieces)]
    knots = np.array([x[0] - span, *middles, x[-1] + span])
    # The ends go on as the last bends point.
    bends = np.diff(levels) / np.diff(middles).clip(span / 2) if pieces > 1 else np.zeros(1)
    first = levels[0] + bends[0] * (knots[0] - middles[0])
    last = levels[-1] + bends[-1] * (knots[-1] - middles[-1])
    return knots, np.array([first, *levels, last]) + slope * (knots - x[0])


def synchronize(
    stamps: Times, places: Indices, offsets: Sequence[tuple[int, float, float]]
) -> Times:
    """A stream's stamps on the recorder's clock, from its (file place, time, offset) records."""
    records = np.array(offsets).reshape(-1, 3)
    records = records[(np.abs(records) < 1e12).all(axis=1)]
    if len(records) > 2:
        # A closing outlet can leave one record of garbage, unlike either neighbour.
        apart = np.pad(np.abs(np.diff(records[:, 2])) > RESET, 1, constant_values=True)
        records = records[~(apart[:-1] & apart[1:])]
    if not len(records):
        return stamps
    where, times, values = records.T
    eras = np.append(0, np.cumsum(np.abs(np.diff(values)) > RESET))
    era_of = np.zeros(len(stamps), np.int64)
    if eras[-1]:
        # Across a restart, a sample goes with the record before or after it that is nearer in time.
        after = np.searchsorted(where, places).clip(1, len(where) - 1)
        era_of = eras[after - (np.abs(stamps - times[after - 1]) < np.abs(stamps - times[after]))]
    synchronized = stamps.copy()
    for era in range(eras[-1] + 1):
        order = np.flatnonzero(eras == era)[np.argsort(times[eras == era])]
        mine = era_of == era
        synchronized[mine] += np.interp(stamps[mine], *follow(times[order], values[order], 60.0))
    return synchronized
