"""Which choices can be right or wrong, and how often they are right."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from tdlab.task.states import State
from tdlab.task.task import Task

Mask = NDArray[np.bool_]


def states_in_order(task: Task) -> list[State]:
    """As tables and figures show them: by stage, and then in the order in which cues are dealt."""
    dealt = [name for names in task.groups.cues.values() for name in names]
    states = [task.states[name] for name in dict.fromkeys([task.start.name, *dealt, *task.states])]
    return sorted(states, key=lambda state: state.stages[0])


def judged_states(task: Task) -> list[State]:
    """Those that have a correct option, and so an accuracy."""
    return [state for state in states_in_order(task) if correct_actions(state)]


def correct_actions(state: State) -> list[int]:
    return [option.index for option in state.options.values() if option.correct]


def choices_in(state: State, counted: list[int], states: Any, actions: Any) -> tuple[Mask, Mask]:
    """The trials that came to a state, and those that took one of the `counted` actions there.

    `states` and `actions` are indexed first by stage.
    """
    came, took = np.zeros((2, *states[0].shape), bool)
    for stage in state.stages:
        here = states[stage] == state.index
        came |= here
        for action in counted:
            took |= here & (actions[stage] == action)
    return came, took
