"""One model's likelihood for one person: score it, find its peak, and measure the peak's width."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..choice import Choice, Floats, cubic_pieces, log_probability
from ..kernels import NOTES, blank_values, compiled_follow
from ..models import Model
from ..parameters import Parameter
from .cohort import Trials
from .search import STARTS, Landscape, compiled_climb


class Prior(NamedTuple):
    """A normal distribution for each free parameter, on its search scale."""

    mean: Floats
    variance: Floats


@dataclass(frozen=True)
class Estimate:
    """A peak, on the search scale. Its `height` is the log-likelihood less the prior's pull."""

    point: Floats
    information: Floats
    height: float

    @property
    def variance(self) -> Floats:
        # The ridge gives a parameter that the data say nothing of a vast variance, not an error.
        ridge = np.diag(1e-12 * (1 + np.diag(self.information)))
        return np.asarray(np.abs(np.diag(np.linalg.inv(self.information + ridge))))


class Likelihood:
    """A model with some of its parameters free, and the rest set."""

    def __init__(
        self,
        model: Model,
        free: Collection[str] = (),
        fix: Mapping[str, float] | None = None,
        choice: Choice = "logistic",
        initial_value: float = 0.5,
    ) -> None:
        fix = fix or {}
        self.model, self.choice, self.initial_value = model, choice, initial_value
        self.free = [
            p for p in model.parameters if (p.free or p.name in free) and p.name not in fix
        ]
        self.bounds = _box(self.free, [p.bounds for p in self.free])
        self.usual = _box(self.free, [p.usual or p.bounds for p in self.free])
        self.starts = starting_points(self.free)
        self._land = Landscape(
            blank=blank_values(initial_value),
            choice_curve=cubic_pieces(choice),
            parameters=np.array([fix.get(*default) for default in model.defaults.items()], float),
            columns=np.array([model.parameters.index(p) for p in self.free], np.int64),
            log=np.array([p.log for p in self.free], bool),
            low=self.bounds[:, 0].copy(),
            high=self.bounds[:, 1].copy(),
            stride=np.diff(self.usual).ravel() / 2,
            prior_mean=np.zeros(len(self.free)),
            prior_precision=np.zeros(len(self.free)),
        )
        self._follow = compiled_follow(model)

    def maximise(
        self, trials: Trials, prior: Prior | None = None, starts: Floats | None = None
    ) -> Estimate:
        """The highest peak that is reached from the starts."""
        point, information = np.empty(len(self.free)), np.empty((len(self.free),) * 2)
        if not self.free:
            return Estimate(point, information, self.score(trials, point))
        land = self._land
        if prior is not None:
            land = land._replace(prior_mean=prior.mean, prior_precision=1 / prior.variance)
        starts = self.starts if starts is None else np.array(starts, float, order="C", ndmin=2)
        height = compiled_climb()(self._follow, land, trials, starts, point, information)
        return Estimate(point, information, height)

    def score(self, trials: Trials, point: Floats) -> float:
        """The exact log-likelihood."""
        gaps = self._run(trials, point, np.empty((0, 0)))
        return float(log_probability(gaps, self.choice).sum())

    def trialwise(self, trials: Trials, point: Floats) -> dict[str, Floats]:
        """For each trial: the errors, the values, and the probability of the choices made."""
        notes = np.empty((len(NOTES), len(trials)))
        chance = np.exp(log_probability(self._run(trials, point, notes), self.choice))
        chances = {"start_probability": chance[0::2], "second_probability": chance[1::2]}
        return dict(zip(NOTES, notes, strict=True)) | chances

    def natural(self, point: Floats) -> Floats:
        """The free parameters themselves, from their search scale."""
        return np.where(self._land.log, np.exp(point * self._land.log), point)

    def parameters(self, point: Floats) -> dict[str, float]:
        """All of the model's parameters at this point."""
        values = self._land.parameters.copy()
        values[self._land.columns] = self.natural(point)
        return {
            p.name: value for p, value in zip(self.model.parameters, values.tolist(), strict=True)
        }

    def _run(self, trials: Trials, point: Floats, notes: Floats) -> Floats:
        gaps = np.empty((1, 2 * len(trials)))
        row = np.array([[*self.parameters(point).values()]])
        self._follow(trials, self._land.blank, row, gaps, notes)
        return gaps.ravel()


def _box(free: Sequence[Parameter], spans: Sequence[tuple[float, float]]) -> Floats:
    """A row of low and high for each parameter, on its search scale."""
    rows = [[*map(p.to_search_scale, span)] for p, span in zip(free, spans, strict=True)]
    return np.array(rows).reshape(-1, 2)


def starting_points(free: Sequence[Parameter]) -> Floats:
    """The starts, in the order in which they are tried.

    Rival peaks mostly differ in the first parameter, the learning rate: a model that fits badly
    may do best at either end of its range. So the first starts step through it from end to end.
    The rest are for people whose first climbs disagree; more parameters get more of them.
    """
    box = _box(free, [p.starts or p.bounds for p in free])
    points = spread_evenly(STARTS * max(2, len(box) - 1), box)
    for low, high in box[:1]:
        points[:STARTS, 0] = np.linspace(low, high, STARTS)
    # The fast end's peak can be narrow, in the corner of the most noise and the least foresight.
    points[STARTS - 1, 1:] = np.where([p.log for p in free], box[:, 1], box[:, 0])[1:]
    return points


def spread_evenly(count: int, box: Floats) -> Floats:
    """Points that cover a box evenly, from its centre on (Roberts' golden-ratio sequence)."""
    ratio = 2.0
    for _ in range(30):
        ratio = (1 + ratio) ** (1 / (len(box) + 1))
    shares = (0.5 + np.outer(np.arange(count), ratio ** -np.arange(1.0, len(box) + 1))) % 1
    points: Floats = box[:, 0] + shares * (box[:, 1] - box[:, 0])
    return points
