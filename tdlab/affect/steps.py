"""A run as the screens that follow one another, each at its planned time."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from tdlab.affect import codes
from tdlab.affect.design import ImageTrial
from tdlab.affect.events import SLACK

STEP_NAMES = ("image", "prepare", "feel", "gap")


class Step(NamedTuple):
    """A screen and its event. `planned` is in seconds from the first volume."""

    name: str
    code: int
    trial: int
    planned: float
    fields: dict[str, Any]


def steps_of(trials: Sequence[ImageTrial]) -> list[Step]:
    """Every phase, and a gap wherever one ends before the next begins."""
    phases = [(n, trial, phase) for n, trial in enumerate(trials, 1) for phase in trial.phases]
    following = [phase.onset for _, _, phase in phases[1:]]
    steps = []
    for (number, trial, phase), next_onset in zip(phases, [*following, math.inf], strict=True):
        fields: dict[str, Any] = {"condition": trial.condition}
        if phase.name == "image":
            image = trial.image
            fields |= {"image": image.name, "valence": image.valence, "arousal": image.arousal}
        code = codes.PHASE[trial.condition, phase.name]
        steps.append(Step(phase.name, code, number, phase.onset, fields))
        if next_onset - phase.end > SLACK:
            steps.append(Step("gap", codes.GAP, number, round(phase.end, 4), {}))
    return steps
