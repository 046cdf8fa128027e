"""Simulated people who steer their valence towards an image's, or do not."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from tdlab.errors import TdlabError

from ..steps import N_STATES, N_STEPS, Floats, PersonSteps

FLUCTUATION = 0.5  # the SD of a step's random change in felt valence; goals have an SD of 1
DECODING_NOISE = 0.5


@dataclass(frozen=True)
class Dynamics:
    """How felt valence moves from step to step. Each is a share, from 0 to 1.

    `control` of the distance to the goal is closed at each recall step; 0 is no control.
    `linger` of the image's own response is left after each step, in recall and watch alike.
    `persistence` of everything else carries over to the next step.
    """

    control: float = 0.3
    linger: float = 0.5
    persistence: float = 0.5

    def __post_init__(self) -> None:
        for name, share in vars(self).items():
            if not 0 <= share <= 1:
                raise TdlabError(f"{name.capitalize()} is a share from 0 to 1, not {share}.")


def feel(
    goal: Floats, recall: NDArray[np.bool_], dynamics: Dynamics, rng: np.random.Generator
) -> tuple[Floats, Floats]:
    """One person's felt valence (trials x steps) and brain states (trials x steps x components).

    The first component follows valence, the second goal minus valence, and the rest are noise.
    """
    # People differ: their gains lie evenly between none and twice the mean.
    gain = min(dynamics.control * rng.uniform(0, 2), 1) * recall
    valence = np.empty((len(goal), N_STEPS))
    own = np.zeros(len(goal))
    for step in range(N_STEPS):
        error = goal - valence[:, step - 1] if step else 0
        own = dynamics.persistence * own + gain * error + rng.normal(0, FLUCTUATION, len(goal))
        valence[:, step] = own + dynamics.linger ** (step + 1) * goal
    states = rng.normal(0, FLUCTUATION, (len(goal), N_STEPS, N_STATES))
    states[..., 0] += valence
    states[..., 1] += goal[:, None] - valence
    return valence, states


def simulate_people(
    participants: int = 40,
    dynamics: Dynamics | None = None,
    *,
    recall_trials: int = 30,
    watch_trials: int = 30,
    seed: int = 0,
) -> list[PersonSteps]:
    """Steps as a noisy decoder would give them, with no BOLD in between."""
    rng = np.random.default_rng(seed)
    n = recall_trials + watch_trials
    people = []
    for name in participant_names(participants):
        recall = rng.permutation(n) < recall_trials
        goal = rng.normal(size=n)
        valence, states = feel(goal, recall, dynamics or Dynamics(), rng)
        goal, valence = rng.normal(goal, DECODING_NOISE), rng.normal(valence, DECODING_NOISE)
        people.append(PersonSteps(name, np.arange(n) + 1, recall, goal, valence, states))
    return people


def participant_names(count: int) -> list[str]:
    return [str(number + 1).zfill(max(2, len(str(count)))) for number in range(count)]


def pure_noise_like(person: PersonSteps, rng: np.random.Generator) -> PersonSteps:
    """The person's recall trials, each measure replaced by white noise of the same SD."""
    n = int(person.recall.sum())
    return PersonSteps(
        person.participant,
        person.trial[person.recall],
        np.ones(n, dtype=bool),
        rng.normal(0, person.goal.std(), n),
        rng.normal(0, person.valence.std(), (n, N_STEPS)),
        rng.normal(size=(n, N_STEPS, N_STATES)),
    )
