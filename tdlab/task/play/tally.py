"""Running counts over a session's trials, for the breaks, the monitor and the summary."""

from collections import Counter

from tdlab.task.trials import Trial

CHOICES = ("start", "positive cue", "negative cue")


class Tally:
    def __init__(self) -> None:
        # Trials that have ended: `played` counts the practice too.
        self.played = self.done = self.missed = self.points = self.dropped_frames = 0
        self.codes: Counter[int] = Counter()
        self._choices: Counter[tuple[str, int | None]] = Counter()

    def add(self, trial: Trial) -> None:
        self.played += 1
        if not trial.block:
            return
        self.done += 1
        self.dropped_frames += trial.dropped_frames
        if trial.reward is None:
            self.missed += 1
            return
        self.points += trial.reward
        self.codes.update((trial.events["cue"].code, trial.events["feedback"].code))
        self._choices["start", trial.start_correct] += 1
        self._choices[f"{trial.cue} cue", trial.second_correct] += 1

    def accuracy(self) -> str:
        shares = []
        for choice in CHOICES:
            correct, wrong = self._choices[choice, 1], self._choices[choice, 0]
            share = f"{correct / (correct + wrong):.0%}" if correct + wrong else "-"
            shares.append(f"{choice} {share} of {correct + wrong}")
        return ", ".join(shares)
