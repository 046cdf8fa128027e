"""Simulated participants and short settings, for tests of the letter task."""

import random

from tdlab.settings import load_settings
from tdlab.task.settings import LetterSettings


def settings_with(**tables):
    values = load_settings(LetterSettings).model_dump()
    values["task"] |= {"trials_per_block": 12, "break_every": 5, "practice_trials": 2}
    for table, changes in tables.items():
        values[table] |= changes
    return LetterSettings.model_validate(values)


class Guesser:
    """Takes the correct letter at a fixed rate, and learns nothing."""

    def __init__(self, accuracy=0.7, seed=0):
        self.accuracy = accuracy
        self.random = random.Random(seed)

    def new_block(self):
        pass

    def choose(self, stage, positive_cue):
        return self.random.random() < self.accuracy, self.random.uniform(0.3, 0.9)

    def learn(self, trial):
        pass
