"""Climb to a likelihood's peak by damped Fisher scoring. Compiled once, for all models.

A model only turns parameters into the gap at each choice. Running it at a point and one small
step away in each parameter gives the gaps' Jacobian J. With the choice rule's slope s and
curvature -w at each gap, the gradient is Jᵀs and the information is JᵀwJ. So no model needs a
derivative, and the information at the peak gives the standard errors.

The loops are written out because Numba compiles them many times faster than array expressions.
"""

import math
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numba
import numpy as np
from numpy.typing import NDArray

from ..choice import Floats, look_up
from ..compiling import any_order, compile_function
from ..kernels import FOLLOW, TRIAL, VALUES, array_type

STARTS = 10
#: Two climbs have found one peak if they are this close: in nats, or in strides. The kinks of
#: Q-learning's max can part two peaks by as little as 1% of the learning rate.
SAME_HEIGHT, SAME_PLACE = 1e-5, 0.002
NUDGE = 1e-7
#: A climb ends when its next step promises fewer nats than this.
TOLERANCE = 1e-7
MAX_STEPS = 200


class Landscape(NamedTuple):
    """What is climbed, apart from the model and the trials.

    The arrays from `columns` on have an entry for each free parameter, on its search scale.
    """

    blank: Any
    choice_curve: Floats
    parameters: Floats  # all of the model's; the free ones are overwritten
    columns: NDArray[np.int64]  # where the free ones are among them
    log: NDArray[np.bool_]
    low: Floats
    high: Floats
    stride: Floats  # the longest step that is worth trying
    prior_mean: Floats
    prior_precision: Floats  # zero for maximum likelihood


def climb_all(
    follow: Any, land: Landscape, trials: Any, starts: Floats, peak: Floats, information: Floats
) -> float:
    """Climb from the starts; fill in the highest `peak` and the `information` there.

    The first `STARTS` are always climbed. If they all end at one height, the rest are spared.
    """
    free = len(peak)
    gaps, terms = np.empty((free + 1, 2 * len(trials))), np.empty((2, 2 * len(trials)))
    point, gradient = np.empty(free), np.empty(free)
    best, worst = -math.inf, math.inf
    for start in range(len(starts)):
        if start == STARTS and best - worst < SAME_HEIGHT:
            break
        copy(starts[start], point)
        height = climb(follow, land, trials, point, peak, best, gaps, terms)
        worst = min(worst, height)
        if height > best or start == 0:
            best = height
            copy(point, peak)
    measure(follow, land, trials, peak, gaps, terms)
    differentiate(land, peak, gaps, terms, gradient, information)
    return best


def climb(
    follow: Any,
    land: Landscape,
    trials: Any,
    point: Floats,
    peak: Floats,
    best: float,
    gaps: Floats,
    terms: Floats,
) -> float:
    """Move `point` uphill until it can rise no more, and return its height.

    A climb that is about to reach the `peak` that an earlier one found ends there.
    """
    free = len(point)
    gradient, earlier, step = np.empty(free), np.empty(free), np.empty(free)
    proposal, curvature, fisher = np.empty(free), np.empty((free, free)), np.empty((free, free))
    height = measure(follow, land, trials, point, gaps, terms)
    differentiate(land, point, gaps, terms, gradient, curvature)
    damping = 1e-3
    for _ in range(MAX_STEPS):
        promised = propose(land, point, gradient, curvature, damping, step)
        if not promised > TOLERANCE:
            break
        distance = 0.0
        for i in range(free):
            proposal[i] = min(max(point[i] + step[i], land.low[i]), land.high[i])
            distance = max(distance, abs(proposal[i] - peak[i]) / land.stride[i])
        if distance < SAME_PLACE and height < best:
            return best
        gain = measure(follow, land, trials, proposal, gaps, terms) - height
        damping = damping / 8 if gain > promised / 4 else max(damping * 4, 0.1)
        if gain > 0:
            height += gain
            copy(proposal, point)
            copy(gradient, earlier)
            differentiate(land, point, gaps, terms, gradient, fisher)
            # Where a model fits badly, the information is not quite the curvature, and scoring
            # would crawl to the top. So the last steps learn the curvature as they go.
            if gain > 0.1 or not learn_curvature(curvature, step, earlier, gradient):
                copy(fisher.ravel(), curvature.ravel())
    return height


def measure(
    follow: Any, land: Landscape, trials: Any, point: Floats, gaps: Floats, terms: Floats
) -> float:
    """The height at `point`: log-likelihood plus log-prior. Fills `gaps`, and s and w."""
    free = len(point)
    parameters = np.empty((free + 1, len(land.parameters)))
    for row in range(free + 1):
        copy(land.parameters, parameters[row])
        for i in range(free):
            value = point[i] + (nudge(land, point, i) if row == i + 1 else 0.0)
            parameters[row, land.columns[i]] = math.exp(value) if land.log[i] else value
    follow(trials, land.blank, parameters, gaps, parameters[:0])
    height = 0.0
    for c in range(gaps.shape[1]):
        log_probability, slope, curvature = look_up(land.choice_curve, gaps[0, c])
        height += log_probability
        terms[0, c], terms[1, c] = slope, max(-curvature, 0.0)
    for i in range(free):
        height -= land.prior_precision[i] * (point[i] - land.prior_mean[i]) ** 2 / 2
    return height if math.isfinite(height) else -math.inf


def nudge(land: Landscape, point: Floats, i: int) -> float:
    """A small step in one parameter that stays in bounds, where the rule may not be defined."""
    size = NUDGE * land.stride[i]
    return float(size if point[i] + size <= land.high[i] else -size)


@any_order
def differentiate(
    land: Landscape, point: Floats, gaps: Floats, terms: Floats, gradient: Floats, fisher: Floats
) -> None:
    """The gradient and the information at the `point` that was last measured."""
    for i in range(len(point)):
        total = 0.0
        for c in range(gaps.shape[1]):
            total += terms[0, c] * (gaps[i + 1, c] - gaps[0, c])
        pull = land.prior_precision[i] * (land.prior_mean[i] - point[i])
        gradient[i] = total / nudge(land, point, i) + pull
        for j in range(i + 1):
            total = 0.0
            for c in range(gaps.shape[1]):
                total += terms[1, c] * (gaps[i + 1, c] - gaps[0, c]) * (gaps[j + 1, c] - gaps[0, c])
            fisher[i, j] = fisher[j, i] = total / (nudge(land, point, i) * nudge(land, point, j))
        fisher[i, i] += land.prior_precision[i]


def propose(
    land: Landscape,
    point: Floats,
    gradient: Floats,
    curvature: Floats,
    damping: float,
    step: Floats,
) -> float:
    """Fill in a damped Newton `step` that stays in bounds, and return the gain it promises."""
    free = len(point)
    system, held = np.empty((free, free + 1)), np.empty(free)
    for i in range(free):
        held[i] = point[i] == (land.high[i] if gradient[i] > 0 else land.low[i])
        step[i] = 0.0
    direction = np.empty(free)
    for _ in range(free):
        # Solve for the rest of the way, in the parameters that are not held.
        for i in range(free):
            system[i, free] = 0.0 if held[i] else gradient[i]
            for j in range(free):
                entry = curvature[i, j]
                if i == j:
                    entry += damping * (entry + 1 / land.stride[i] ** 2) + 1e-9
                system[i, j] = 0.0 if i != j and (held[i] or held[j]) else entry
                system[i, free] -= 0.0 if held[i] else entry * step[j]
        solve(system, direction)
        # Go as far as the first limit, and hold that parameter there.
        share, blocked = 1.0, -1
        for i in range(free):
            edge = land.high[i] - point[i] if direction[i] > 0 else land.low[i] - point[i]
            room = min(max(edge, -land.stride[i]), land.stride[i]) - step[i]
            if direction[i] != 0 and room / direction[i] < share:
                share, blocked = room / direction[i], i
        for i in range(free):
            step[i] += share * direction[i]
        if blocked < 0:
            break
        held[blocked] = True
    promised = 0.0
    for i in range(free):
        promised += step[i] * gradient[i]
        for j in range(free):
            promised -= step[i] * curvature[i, j] * step[j] / 2
    return promised


def learn_curvature(curvature: Floats, step: Floats, earlier: Floats, gradient: Floats) -> bool:
    """The BFGS update, from how the gradient fell over a step. False if it did not fall."""
    free = len(step)
    expected = np.empty(free)
    seen = foreseen = 0.0
    for i in range(free):
        expected[i] = 0.0
        for j in range(free):
            expected[i] += curvature[i, j] * step[j]
        seen += step[i] * (earlier[i] - gradient[i])
        foreseen += step[i] * expected[i]
    if seen <= 0 or foreseen <= 0:
        return False
    for i in range(free):
        for j in range(free):
            curvature[i, j] += (earlier[i] - gradient[i]) * (earlier[j] - gradient[j]) / seen
            curvature[i, j] -= expected[i] * expected[j] / foreseen
    return True


def solve(system: Floats, answer: Floats) -> None:
    """Gauss-Jordan elimination of a positive definite system, whose last column is its target."""
    size = len(answer)
    for pivot in range(size):
        for i in range(size):
            if i != pivot:
                factor = system[i, pivot] / system[pivot, pivot]
                for j in range(size + 1):
                    system[i, j] -= factor * system[pivot, j]
    for i in range(size):
        answer[i] = system[i, size] / system[i, i]


def copy(source: Floats, target: Floats) -> None:
    for i in range(len(source)):
        target[i] = source[i]


@cache
def compiled_climb() -> Callable[..., float]:
    vector, matrix = array_type(1), array_type(2)
    fields = [array_type(1, VALUES), matrix, vector, array_type(1, np.int64), array_type(1, bool)]
    land = numba.types.NamedTuple(fields + [vector] * 5, Landscape)
    follow = numba.types.FunctionType(FOLLOW)
    signature = numba.float64(follow, land, array_type(1, TRIAL), matrix, vector, matrix)
    return compile_function(climb_all, signature, "the search")
