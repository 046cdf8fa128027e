"""Learning curves: each person's accuracy through a block, and their fitted models'."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from tdlab.errors import TdlabError

from ..choice import Floats
from ..rules import POSITIVE
from ..simulation import simulate_runs
from .cohort import Person
from .result import Fit

CHOICES = ("start", "positive cue", "negative cue")
BINS = 10
#: Blocks simulated for a person and model. A bin's accuracy is then good to about 0.02.
RUNS = 100


@dataclass(frozen=True)
class Curves:
    """Accuracy by choice and bin of trials, over a person's blocks; NaN where a bin is empty."""

    participant: str
    observed: Floats
    simulated: dict[str, Floats]


def has_curves(fit: Fit) -> bool:
    """Other two-step tasks have no correct choice, and their rewards cannot be played again."""
    return "task" not in fit.trials or fit.trials["task"].iloc[0] == "letters"


def curves_of(fit: Fit, who: Sequence[int], length: int) -> list[Curves]:
    """The curves of these people. The models play freely: they do not see the person's choices."""
    if not has_curves(fit):
        raise TdlabError("Learning curves need the letter task, which has correct choices.")
    found = []
    for i in who:
        person, trials = fit.people[i], fit.people[i].trials
        seen = (trials["start"] == 1, trials["cue"] == POSITIVE, trials["second"] == 1)
        simulated = {}
        for likelihood, point in zip(fit.likelihoods, fit.points[i], strict=True):
            runs = simulate_runs(
                likelihood.model,
                likelihood.parameters(point),
                runs=RUNS,
                trials=length,
                probabilities=fit.trials.attrs.get("probabilities") or _experienced(person),
                choice=likelihood.choice,
                initial_value=likelihood.initial_value,
            )
            played = (runs.start_correct, runs.positive, runs.second_correct)
            simulated[likelihood.model.name] = _accuracy(np.arange(length) + 1, length, *played)
        found.append(Curves(person.name, _accuracy(trials["number"], length, *seen), simulated))
    return found


def _accuracy(numbers: Any, length: int, start: Any, positive: Any, second: Any) -> Floats:
    bins = (numbers - 1) * BINS // length

    def count(marks: Any) -> Any:
        return np.bincount(bins, marks.reshape(-1, len(bins)).sum(axis=0), BINS)

    right = [count(start), count(second & positive), count(second & ~positive)]
    asked = [count(np.ones_like(start)), count(positive), count(~positive)]
    with np.errstate(invalid="ignore"):
        return np.asarray(np.divide(right, asked))


def _experienced(person: Person) -> dict[str, float]:
    """The task's probabilities as this person met them, for a table that does not state them."""
    trials = person.trials
    positive, correct = trials["cue"] == POSITIVE, trials["second"] == 1
    outcomes = {
        "positive_cue": positive[trials["start"] == 1],
        "win_after_positive": trials["reward"][correct & positive],
        "win_after_negative": trials["reward"][correct & ~positive],
    }
    return {name: float(seen.mean()) if len(seen) else 0.5 for name, seen in outcomes.items()}
