"""When each sample of an LSL stream was taken, and where samples were lost.

Stamps are noisy, but the amplifier's own pace is steady. So each stamp is compared with what
counting samples predicts: its lateness. A hiccup in the connection makes stamps late for a while
(60-300 ms on real OpenBCI recordings) with nothing lost. Lost samples make them late for good.
"""

from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from tdlab.store.xdf.clocks import Times, follow, running_median, runs

BIN = 0.5  # seconds of samples whose median lateness is one level
HICCUP = 10  # bins: lateness that passes within this many is no loss
# A program that polls its amplifier stamps samples at the ticks of a timer. As the two drift apart,
# the stamps slip by a tick now and then, with nothing lost. Most timers tick within the first of
# these; Windows' own ticks within the second, and shows by slipping evenly.
FAST_TICK, SLOW_TICK = 0.0025, 0.0165
CRYSTAL = 100e-6  # how far an amplifier's pace lies from a computer's, at most
SPAN = 20.0  # seconds over which the amplifier's pace counts as constant

BEFORE = "before the recording began"
AFTER = "after the recording ended"
IN_GAP = "in a gap of the recording"
IN_DOUBT = "where the recording's time stamps cannot be trusted"


class Gap(NamedTuple):
    """The data are not continuous between `sample - 1` and `sample`."""

    sample: int
    seconds: float | None  # None where the file does not tell


@dataclass
class Timeline:
    rate: float  # as measured on the recorder's clock
    resolution: float  # the shortest loss, in seconds, that these stamps can show
    gaps: list[Gap]
    courses: list[tuple[Times, Times]]  # for each stretch: knots of samples, and their times
    doubts: list[tuple[int, int]]  # first and last sample

    def locate(self, times: Times) -> list[float | str]:
        """Where each time lies, in samples and their fractions, or why it lies nowhere."""
        samples, claims = np.zeros(len(times)), np.zeros(len(times), np.int64)
        for knots, course in self.courses:
            inside = (times > course[0]) & (times < course[-1])
            samples[inside] = np.interp(times[inside], course, knots)
            claims += inside
        for first, last in self.doubts:
            claims[(claims > 0) & (samples >= first) & (samples <= last)] = 2
        start, end = self.courses[0][1][0], self.courses[-1][1][-1]
        reasons = np.select([claims > 1, times <= start, times >= end], [0, 1, 2], 3).tolist()
        return [
            sample if claim == 1 else (IN_DOUBT, BEFORE, AFTER, IN_GAP)[reason]
            for sample, claim, reason in zip(samples.tolist(), claims, reasons, strict=True)
        ]


def build_timeline(stamps: Times, declared_rate: float) -> Timeline:
    size = int(min(max(BIN * declared_rate, 5), len(stamps)))
    index = np.arange(len(stamps), dtype=np.float64)
    period = 1 / declared_rate
    levels = _levels(stamps - index * period, size)
    drift, noise = _centre_and_spread(np.diff(levels) if len(levels) > 2 else np.zeros(1))
    period = max(period + drift / size, period / 1000)
    lateness = stamps - index * period
    levels = running_median(_levels(lateness, size), HICCUP)
    tick = _tick(lateness, levels, size * period)
    resolution = max(0.6 * period, 6 * noise, tick)

    # Neighbouring steps count as one; what lies between them ends up in doubt.
    steps = runs(np.abs(np.diff(levels)) > resolution)
    cuts = [_cut(lateness, a * size, (b + 1) * size, levels[a], levels[b]) for a, b in steps]
    edges = sorted({0, *cuts, len(stamps)})

    steady, courses = np.empty(len(stamps)), []
    for start, stop in pairwise(edges):
        knots, course = follow(index[start:stop], lateness[start:stop], SPAN / period)
        steady[start:stop] = np.interp(index[start:stop], knots, course)
        samples = np.array([start - 0.5, *knots[1:-1], stop - 0.5])
        courses.append((samples, np.interp(samples, knots, course) + samples * period))

    gaps = [Gap(cut, float(steady[cut] - steady[cut - 1])) for cut in edges[1:-1]]
    seconds = sum(float(times[-1] - times[0]) for _, times in courses)
    doubts = _doubts(lateness - steady, size, steps, max(period, resolution))
    return Timeline(len(stamps) / max(seconds, period), resolution, gaps, courses, doubts)


def _tick(lateness: Times, levels: Times, bin_seconds: float) -> float:
    """The largest slip that a timer explains, where the samples are stamped as they arrive."""
    if np.mean(np.abs(np.diff(lateness[:100_000], prepend=lateness[0])) > 1e-6) < 1e-3:
        return 0.0
    slips = np.array(runs(np.abs(np.diff(levels)) > FAST_TICK)).reshape(-1, 2)
    if len(slips) < 3:
        return FAST_TICK
    sizes, apart = levels[slips[:, 1]] - levels[slips[:, 0]], np.diff(slips[:, 0]) * bin_seconds
    size, interval = float(np.median(sizes)), float(np.median(apart))
    is_timers = abs(size) < min(SLOW_TICK, CRYSTAL * interval)
    alike = np.isclose(sizes[1:], size, rtol=0.1) & np.isclose(apart, interval, rtol=0.1)
    return 1.2 * abs(size) if is_timers and alike.mean() > 0.5 else FAST_TICK


def _levels(values: Times, size: int) -> Times:
    return np.asarray(np.median(values[: len(values) // size * size].reshape(-1, size), axis=1))


def _centre_and_spread(values: Times) -> tuple[float, float]:
    centre = float(np.median(values))
    return centre, 1.4826 * float(np.median(np.abs(values - centre)))


def _cut(lateness: Times, start: int, stop: int, before: float, after: float) -> int:
    """The sample that best parts those nearer the old level from those nearer the new."""
    part = lateness[start:stop]
    votes = np.where(np.abs(part - before) <= np.abs(part - after), 1, -1)
    return start + 1 + int(np.cumsum(votes).argmax())


def _doubts(
    error: Times, size: int, steps: list[list[int]], tolerance: float
) -> list[tuple[int, int]]:
    """Where stamps leave the fitted course for longer than a hiccup, or at all beside a gap."""
    astray = np.abs(running_median(_levels(error, size), HICCUP)) > tolerance
    doubts = [(first * size, last * size) for first, last in runs(astray)]
    jitter = _centre_and_spread(error[:: len(error) // 10_000 + 1])[1]
    for first, last in steps:
        start, stop = max(first - HICCUP, 0) * size, (last + 1 + HICCUP) * size
        off = np.flatnonzero(np.abs(error[start:stop]) > tolerance + 5 * jitter)
        if len(off):
            doubts.append((start + int(off[0]), start + int(off[-1])))
    return doubts
