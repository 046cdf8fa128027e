"""The two loops that are compiled for a model and a shape: follow trials, and play the task."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numba
import numpy as np
from numpy.typing import NDArray

from tdlab.task.file import MAX_STAGES

from ..choice import NO_ACTION, Floats, best_with_noise, lead, lead_over_next, precision
from ..models import Model
from ..rules import Values
from ..shape import START, TaskShape
from .functions import compile_function

#: An `Experience` as an array holds it, for any shape. It adds the trial's `number` in its block,
#: and the first action of the trial before, which is `NO_ACTION` as a block begins.
TRIAL = np.dtype(
    [
        ("states", "u1", MAX_STAGES),
        ("actions", "u1", MAX_STAGES),
        ("length", "u1"),
        ("reward", "u1"),
        ("previous", "i2"),
        ("number", "i4"),
    ]
)
#: In what `play` writes, the state and the action of a stage that a trial did not reach.
UNREACHED = -1

# Each compiled copy of the loops has its own objects under these names. As constants, they let
# the compiler unroll the loops over stages and drop the branches that a shape never takes.
learn: Any = None
as_floats: Any = None
EXPERIENCE: Any = None
PARAMETERS: Any = None
VALUES: Any = None
STAGES, MOST_OPTIONS, MOST_OUTCOMES, IS_EVEN = 1, 2, 2, True

# A rule's errors may be of mixed types, which compiled code can index only by a literal.
_AS_FLOATS: dict[int, Callable[[Any], tuple[float, ...]]] = {
    1: lambda e: (float(e[0]),),
    2: lambda e: (float(e[0]), float(e[1])),
    3: lambda e: (float(e[0]), float(e[1]), float(e[2])),
    4: lambda e: (float(e[0]), float(e[1]), float(e[2]), float(e[3])),
}


def follow(trials: Any, blank: Floats, parameters: Floats, leads: Floats, notes: Floats) -> None:
    """Learn from a person's trials, once for each row of `parameters`, side by side.

    A row of `leads` gets each choice's, as `choice.roles` lists them. `notes`, unless it is empty,
    gets each trial's errors by event, and then the values before it by stage and action.
    """
    learners, numbers = parameters.view(PARAMETERS), np.empty((len(parameters), len(blank)))
    knowledge = numbers.reshape(-1).view(VALUES)
    place = 0
    for t in range(len(trials)):
        seen = trials[t]
        trial = experience(seen.states, seen.actions, seen.length, seen.reward)
        number, previous = seen.number, seen.previous
        if previous == NO_ACTION:
            forget(numbers, blank)
        if len(notes):
            for k in range(trial.length):
                for action in range(MOST_OPTIONS):
                    value = knowledge[0].q[trial.states[k], action]
                    notes[STAGES + k * MOST_OPTIONS + action, t] = value
        first = place
        for row in range(len(learners)):
            values, p, place = knowledge[row], learners[row, 0], first
            scale = precision(p, number)
            for k in range(trial.length):
                state, action = trial.states[k], trial.actions[k]
                repeated = previous if k == 0 else NO_ACTION
                if MOST_OPTIONS == 2 or values.options[state] == 2:
                    ahead = lead(values, p, state, 1, 0, repeated) * scale
                    # An unsigned index spares the test for a negative one.
                    leads[row, np.uint64(place)] = (2 * action - 1) * ahead
                    place += 1
                else:
                    for rank in range(values.options[state] - 1):
                        ahead = lead_over_next(values, p, state, action, rank, repeated, scale)
                        leads[row, place] = ahead
                        place += 1
            errors = as_floats(learn(values, p, trial))
            if len(notes):
                for k in range(STAGES):
                    notes[k, t] = at_event(errors, trial.length, k)


def play(
    blank: Floats,
    parameters: Floats,
    thresholds: Floats,
    results: NDArray[np.uint8],
    noise: NDArray[np.float32],
    gumbel: NDArray[np.float32],
    draws: NDArray[np.float32],
    steps: NDArray[np.int8],
    errors: Floats,
) -> None:
    """Play one block for each row of `parameters`.

    Each stage of a trial has `noise` for a choice of two, `gumbel` noise for a choice of more, and
    a uniform draw. The number of an action's `thresholds` that the draw reaches picks one of its
    `results`: a state, or the reward. `steps` gets the states, the actions, and last the reward.
    """
    rows = len(parameters)
    learners, numbers = parameters.view(PARAMETERS), np.empty((rows, len(blank)))
    knowledge = numbers.reshape(-1).view(VALUES)
    forget(numbers, blank)
    # One more than the stages, as the reward follows the last state.
    states, actions = (
        np.zeros((rows, MAX_STAGES + 1), np.uint8),
        np.zeros((rows, MAX_STAGES), np.uint8),
    )
    lengths, rewards = np.empty(rows, np.uint8), np.empty(rows, np.uint8)
    # Each stage of a trial waits for the one before. Taking it for all rows before going on to the
    # next lets the processor overlap them.
    for t in range(steps.shape[2]):
        for k in range(STAGES):
            for row in range(rows):
                if not IS_EVEN and k and lengths[row] <= k:
                    states[row, k], actions[row, k] = states[row, k - 1], actions[row, k - 1]
                    steps[row, k, t] = steps[row, STAGES + k, t] = UNREACHED
                    continue
                values, p = knowledge[row], learners[row, 0]
                state: Any = states[row, k] if k else np.uint8(START)
                scale = precision(p, t + 1)
                repeated: Any = np.int64(actions[row, 0]) if t and k == 0 else NO_ACTION
                if MOST_OPTIONS == 2 or values.options[state] == 2:
                    action = int(lead(values, p, state, 1, 0, repeated) * scale > noise[t, k, row])
                else:
                    action = best_with_noise(values, p, state, repeated, scale, gumbel[t, k, row])
                outcome = first = (state * MOST_OPTIONS + action) * MOST_OUTCOMES
                for n in range(MOST_OUTCOMES - 1):
                    outcome += draws[t, k, row] >= thresholds[np.uint64(first + n)]
                actions[row, k], states[row, k + 1] = action, results[np.uint64(outcome)]
                steps[row, k, t], steps[row, STAGES + k, t] = state, action
                if not IS_EVEN:
                    lengths[row] = k + 1 + values.leads_on[state, action]
                    rewards[row] = states[row, k + 1]
        for row in range(rows):
            reward = states[row, STAGES] if IS_EVEN else rewards[row]
            trial = experience(states[row], actions[row], lengths[row], reward)
            found = as_floats(learn(knowledge[row], learners[row, 0], trial))
            steps[row, 2 * STAGES, t] = reward
            for k in range(STAGES):
                errors[row, k, t] = at_event(found, trial.length, k)


def forget(numbers: Floats, blank: Floats) -> None:
    """Number by number, as a copy of a whole record takes seconds to compile."""
    for row in range(len(numbers)):
        for i in range(len(blank)):
            numbers[row, i] = blank[i]


def experience(s: Any, a: Any, length: Any, reward: Any) -> Any:
    """Signed, as in Python: compiled, a rule's difference of two unsigned bytes would wrap."""
    whole: Any = np.int64
    states = (whole(START), whole(s[1]), whole(s[2]), whole(s[3]))[:STAGES]
    actions = (whole(a[0]), whole(a[1]), whole(a[2]), whole(a[3]))[:STAGES]
    count = STAGES if IS_EVEN else whole(length)
    return EXPERIENCE(*((states, actions, count, whole(reward)) + actions + states[1:]))  # noqa: RUF005


def at_event(errors: Any, length: int, event: int) -> float:
    """The error at each cue, if the trial came that far, and last that at the feedback."""
    if event == STAGES - 1:
        return float(errors[length - 1])
    return float(errors[event]) if event < length - 1 else np.nan


@lru_cache(maxsize=64)
def blank_values(shape: TaskShape, initial_value: float) -> NDArray[np.void]:
    """`Values` as a block begins, as compiled code holds them."""
    arrays = vars(Values(shape, initial_value))
    record = np.dtype([(name, a.dtype, a.shape) for name, a in arrays.items()], align=True)
    return np.array([tuple(arrays.values())], record)


def most_outcomes(shape: TaskShape) -> int:
    return max(2, *(len(states) for actions in shape.following for states in actions))


def array_type(dimensions: int, dtype: Any = np.float64) -> Any:
    return numba.types.Array(numba.from_dtype(np.dtype(dtype)), dimensions, "C")


# The blank values come as plain numbers, so that one compiled search can call any `follow`.
FOLLOW = numba.void(array_type(1, TRIAL), array_type(1), *[array_type(2)] * 3)
PLAY = numba.void(
    *map(array_type, (1, 2, 1)),
    array_type(1, np.uint8),
    *(array_type(dimensions, np.float32) for dimensions in (3, 4, 3)),
    array_type(3, np.int8),
    array_type(3),
)


def compiled_follow(model: Model, shape: TaskShape) -> Callable[..., None]:
    return _compile(follow, FOLLOW, f"the {model.name} likelihood", model, shape)


def compiled_play(model: Model, shape: TaskShape) -> Callable[..., None]:
    return _compile(play, PLAY, f"the {model.name} simulator", model, shape)


def _compile(
    loop: Callable[..., None], signature: Any, label: str, model: Model, shape: TaskShape
) -> Callable[..., None]:
    return compile_function(
        loop,
        signature,
        label,
        learn=model.rule,
        as_floats=_AS_FLOATS[len(shape.stages)],
        EXPERIENCE=shape.experience_type,
        PARAMETERS=np.dtype([(parameter.name, "f8") for parameter in model.parameters]),
        VALUES=blank_values(shape, 0.0).dtype,
        STAGES=len(shape.stages),
        MOST_OPTIONS=max(shape.options),
        MOST_OUTCOMES=most_outcomes(shape),
        IS_EVEN=shape.is_even,
    )
