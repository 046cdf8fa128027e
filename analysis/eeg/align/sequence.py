"""Pair a journal's codes with a recording's triggers, whatever the offset between their clocks.

Reaction times and jittered fixations make the intervals of a few trials a fingerprint. So: find
seeds, where four codes in a row and their intervals agree; grow each into a chain, forward and
back, for as long as the clocks keep step; and keep the chains that chance cannot explain. Lost
samples, a paused recording or a resume end one chain and start the next.
"""

import math
from bisect import bisect_left
from collections import defaultdict
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from tdlab.store.xdf.clocks import Indices, Times

SEED = 4
PATIENCE = 8  # how far a chain's misses may outrun its matches
MAX_DRIFT = 300e-6
SHORT_LOSS = 0.5  # seconds; too short for a trial's code to come round again
# These bound the work on codes that are too regular to tell apart.
MAX_CANDIDATES = 4_000_000
MAX_FAILURES = 5000

Pair = tuple[int, int]  # an event's index, and its trigger's


class Marks(NamedTuple):
    """Codes and their times in seconds, in order."""

    times: Times
    codes: Indices


def pair_up(events: Marks, triggers: Marks, tolerance: float) -> list[Pair]:
    """The pairs, ascending in both indices. `tolerance` is how far two intervals may differ."""
    grower = _Grower(events, triggers, tolerance)
    # Sentinels, so that there is a pair on each side of any seed.
    pairs = [(-1, -1), (len(events.times), len(triggers.times))]
    failures = 0
    for seed in _seeds(events, triggers, tolerance):
        slot = bisect_left(pairs, (seed[0], -1))
        low, high = pairs[slot - 1], pairs[slot]
        if not (seed[0] < high[0] and low[1] < seed[1] < high[1]):
            continue
        chain = [*reversed(grower.grow(seed, low, -1)), seed, *grower.grow(seed, high, 1)]
        # Each match is worth at least two bits against the places where it could have been.
        if len(chain) >= 2 + math.log((high[0] - low[0] - 1) * (high[1] - low[1] - 1), 4):
            pairs[slot:slot] = chain
        elif (failures := failures + 1) > MAX_FAILURES:
            break
    pairs = pairs[1:-1]
    return sorted([*pairs, *(pair for ends in pairwise(pairs) for pair in grower.bridge(*ends))])


def _seeds(events: Marks, triggers: Marks, tolerance: float) -> list[Pair]:
    """Where `SEED` codes in a row and their intervals agree; those in the longest runs first."""
    if min(len(events.times), len(triggers.times)) < SEED:
        return []
    (wanted, span), (keys, _) = _fingerprints(events), _fingerprints(triggers)
    order = np.argsort(keys, kind="stable")
    slack = tolerance + MAX_DRIFT * span
    first = np.searchsorted(keys[order], wanted - slack)
    counts = np.searchsorted(keys[order], wanted + slack) - first
    counts[np.cumsum(counts) > MAX_CANDIDATES] = 0
    i = np.repeat(np.arange(len(wanted)), counts)
    j = order[np.repeat(first - np.cumsum(counts) + counts, counts) + np.arange(len(i))]
    for step in range(1, SEED):
        interval = events.times[i + step] - events.times[i]
        agree = np.abs(triggers.times[j + step] - triggers.times[j] - interval) <= slack[i]
        agree &= events.codes[i + step] == triggers.codes[j + step]
        i, j = i[agree], j[agree]
    order = np.lexsort((i, j - i))
    i, j = i[order], j[order]
    starts = np.flatnonzero((np.diff(i, prepend=-2) != 1) | (np.diff(j, prepend=-2) != 1))
    lengths = np.diff(starts, append=len(i))
    middles = (starts + lengths // 2)[np.argsort(-lengths, kind="stable")]
    return list(zip((i[middles] + 1).tolist(), (j[middles] + 1).tolist(), strict=True))


def _fingerprints(marks: Marks) -> tuple[Times, Times]:
    """For each run of `SEED` marks: a number that sorts by codes and then span; and the span."""
    count = len(marks.times) - SEED + 1
    span = (marks.times[SEED - 1 :] - marks.times[:count]).clip(0, 999)
    codes = sum(marks.codes[k : k + count] % 128 * 128**k for k in range(SEED))
    return codes * 1000.0 + span, span


class _Grower:
    def __init__(self, events: Marks, triggers: Marks, tolerance: float) -> None:
        self._times, self._codes = events.times.tolist(), events.codes.tolist()
        self._heard, self._tolerance = triggers.times.tolist(), tolerance
        self._by_code: dict[int, tuple[list[float], list[int]]] = defaultdict(lambda: ([], []))
        for index, code in enumerate(triggers.codes.tolist()):
            self._by_code[code][0].append(self._heard[index])
            self._by_code[code][1].append(index)

    def grow(self, last: Pair, bound: Pair, direction: int) -> list[Pair]:
        """The pairs from `last` towards `bound`, up to where matches most outnumber misses."""
        chain: list[Pair] = []
        score = best = keep = 0
        for i in range(last[0] + direction, bound[0], direction):
            interval = self._times[i] - self._times[last[0]]
            due = self._heard[last[1]] + interval
            slack = self._tolerance + MAX_DRIFT * abs(interval)
            times, indices = self._by_code[self._codes[i]]
            at = bisect_left(times, due)
            at -= at > 0 and (at == len(times) or due - times[at - 1] < times[at] - due)
            found = at < len(times) and abs(times[at] - due) <= slack
            if found and min(last[1], bound[1]) < indices[at] < max(last[1], bound[1]):
                last = (i, indices[at])
                chain.append(last)
                score += 1
                if score > best:
                    best, keep = score, len(chain)
            elif (score := score - 1) < best - PATIENCE:
                break
        return chain[:keep]

    def bridge(self, low: Pair, high: Pair) -> list[Pair]:
        """Between two pairs that a short loss parts: the events with just one possible trigger."""
        if high[0] - low[0] < 2:
            return []
        early, late = sorted(self._heard[j] - self._times[i] for i, j in (low, high))
        found, last = [], low[1]
        for i in range(low[0] + 1, high[0]) if late - early < SHORT_LOSS else ():
            times, indices = self._by_code[self._codes[i]]
            first = bisect_left(times, self._times[i] + early - self._tolerance)
            stop = bisect_left(times, self._times[i] + late + self._tolerance)
            if stop == first + 1 and last < indices[first] < high[1]:
                found.append((i, last := indices[first]))
        return found
