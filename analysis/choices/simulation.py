"""Many runs of a model through the letter task, compiled and with no rig."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from tdlab.errors import TdlabError
from tdlab.settings import load_settings
from tdlab.task.rules import odds
from tdlab.task.settings import LetterSettings, Probabilities

from .choice import Choice, Floats, check_choice, draw_noise
from .kernels import blank_values, compiled_play
from .models import Model, check_names, check_value, find_model

#: About 2 GB of results.
MAX_SIMULATED_TRIALS = 50_000_000
#: Few enough blocks that their draws stay in the processor's cache.
BLOCKS_AT_ONCE = 20


@dataclass(frozen=True)
class Runs:
    """What simulated people did. Each array is indexed by run, block and trial."""

    start_correct: NDArray[np.bool_]
    positive: NDArray[np.bool_]
    second_correct: NDArray[np.bool_]
    reward: NDArray[np.bool_]
    cue_error: Floats
    feedback_error: Floats

    def frame(self) -> pd.DataFrame:
        """The runs as participants 1, 2, ... of a trial table, with their true errors."""
        run, block, trial = np.indices(self.reward.shape).reshape(3, -1)
        names = pd.array([str(number + 1) for number in range(len(self.reward))], dtype="str")
        cues = pd.array(["negative", "positive"], dtype="str")
        return pd.DataFrame(
            {
                "participant": names.take(run),
                "block": block + 1,
                "trial": trial + 1,
                "start_correct": self.start_correct.ravel().astype(int),
                "cue": cues.take(self.positive.ravel().astype(int)),
                "second_correct": self.second_correct.ravel().astype(int),
                "reward": self.reward.ravel().astype(int),
                "cue_error": self.cue_error.ravel(),
                "feedback_error": self.feedback_error.ravel(),
                "start_rt": np.nan,
                "second_rt": np.nan,
                "simulated": True,
                "task": "letters",
            }
        )


def simulate_runs(
    model: str | Model,
    parameters: Mapping[str, ArrayLike] | None = None,
    *,
    runs: int = 500,
    blocks: int = 1,
    trials: int = 400,
    probabilities: Probabilities | Mapping[str, float] | None = None,
    choice: Choice = "logistic",
    initial_value: float = 0.5,
    seed: Any = 0,
) -> Runs:
    """Let `runs` learners each play `blocks` blocks of `trials` trials.

    A parameter is one number, or one for each run; the rest keep the model's defaults. The
    probabilities default to the paper's. One seed gives the same random numbers at any
    parameters, so that results change smoothly with them.
    """
    model = find_model(model)
    check_choice(choice)
    check_value("initial value", initial_value)
    if min(runs, blocks, trials) < 1 or runs * blocks * trials > MAX_SIMULATED_TRIALS:
        raise TdlabError(
            f"Cannot simulate {runs:,} runs of {blocks} × {trials:,} trials: each must be at "
            f"least 1, and the limit is {MAX_SIMULATED_TRIALS:,} trials at once."
        )
    learners = np.repeat(_parameter_rows(model, parameters or {}, runs), blocks, axis=0)
    if probabilities is None:
        probabilities = _paper_probabilities()
    table = odds(Probabilities.model_validate(probabilities))
    task = np.array(table.positive_cue), np.array(table.win)
    play, blank = compiled_play(model), blank_values(initial_value)

    generator = np.random.Generator(np.random.SFC64(seed))  # The quickest of NumPy's own.
    outcomes = np.empty((len(learners), 4, trials), bool)
    errors = np.empty((len(learners), 2, trials))
    shape = (trials, 2, BLOCKS_AT_ONCE)
    for first in range(0, len(learners), BLOCKS_AT_ONCE):
        rows = slice(first, first + BLOCKS_AT_ONCE)
        noise, draws = draw_noise(generator, shape, choice), generator.random(shape, np.float32)
        play(blank, learners[rows], *task, noise, draws, outcomes[rows], errors[rows])
    columns = (*outcomes.swapaxes(0, 1), *errors.swapaxes(0, 1))
    return Runs(*(column.reshape(runs, blocks, trials) for column in columns))


@cache
def _paper_probabilities() -> Probabilities:
    return load_settings(LetterSettings).probabilities


def _parameter_rows(model: Model, given: Mapping[str, ArrayLike], runs: int) -> Floats:
    check_names([model], given)
    rows = np.empty((runs, len(model.parameters)))
    for column, (name, value) in enumerate({**model.defaults, **given}.items()):
        values = np.asarray(value, float).ravel()
        if len(values) not in (1, runs):
            raise TdlabError(f"{name} has {len(values)} values, for {runs} runs.")
        check_value(name, values.min())
        check_value(name, values.max())
        rows[:, column] = values
    return rows
