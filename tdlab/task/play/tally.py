"""Running counts over a session's trials, for the breaks, the monitor and the summary."""

from collections import Counter

from tdlab.task.task import Task
from tdlab.task.trials import Trial


class Tally:
    def __init__(self, task: Task) -> None:
        self._task = task
        # Trials that have ended: `played` counts the practice too.
        self.played = self.done = self.missed = self.points = self.dropped_frames = 0
        self._conditions: Counter[str] = Counter()
        self._choices: Counter[tuple[str, int | None]] = Counter()

    def add(self, trial: Trial) -> None:
        cells = trial.cells
        self.played += 1
        if not cells["block"]:
            return
        self.done += 1
        self.dropped_frames += cells["dropped_frames"]
        if not trial.is_complete:
            self.missed += 1
            return
        self.points += cells["reward"]
        self._conditions.update(n for n, one in self._task.conditions.items() if one.holds(cells))
        for stage in self._task.stages:
            self._choices[cells[stage.column("state")], cells[stage.column("correct")]] += 1

    def lines(self) -> dict[str, str]:
        """The accuracy in each state that has a correct option, and each contrast's trials."""
        task, shares = self._task, []
        for state in sorted(task.states.values(), key=lambda s: (s.stages[0], -s.value)):
            if any(option.correct for option in state.options.values()):
                correct, wrong = self._choices[state.name, 1], self._choices[state.name, 0]
                share = f"{correct / (correct + wrong):.0%}" if correct + wrong else "-"
                shares.append(
                    f"{state.name}{' cue' * bool(state.index)} {share} of {correct + wrong}"
                )
        contrasts = {
            f"FRN {contrast}": ", ".join(
                f"{task.conditions[name].label} {self._conditions[name]}" for name in pair
            )
            for contrast, pair in task.contrasts.items()
        }
        return ({"Accuracy": ", ".join(shares)} if shares else {}) | contrasts
