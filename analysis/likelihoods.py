"""How likely the events are that a task's contrasts compare. Rare ones bring a larger P300."""

from functools import cache

from tdlab.task.conditions import Condition
from tdlab.task.stages import FEEDBACK
from tdlab.task.states import WIN
from tdlab.task.task import Task


def is_matched(task: Task) -> bool:
    """Whether each contrast compares equally likely events, so that the P300 cancels."""
    return all(shared_chance(task, contrast) is not None for contrast in task.contrasts)


def shared_chance(task: Task, contrast: str) -> float | None:
    """The chance that every event of both its conditions has, if there is one."""
    worse, better = (_chances(task, task.conditions[name]) for name in task.contrasts[contrast])
    return worse.pop() if len(worse) == 1 and worse == better else None


def _chances(task: Task, condition: Condition) -> set[float]:
    """Those of its event, given the choice before it, in all the trials that can meet it."""

    @cache
    def onward(index: int, state: str, unmet: frozenset[tuple[str, object]]) -> set[float | None]:
        """None stands for trials that meet the condition, and have no such event from here on."""
        stage, found = task.stages[index], set[float | None]()
        for option in task.states[state].options.values():
            own = {"state": state, "choice": option.name, "correct": option.correct}
            left = unmet - {(stage.cue, state), *((stage.column(k), v) for k, v in own.items())}
            for name, chance, _ in (outcome for outcome in option.outcomes if outcome.chance):
                if option.ends:
                    event = FEEDBACK
                    later: set[float | None] = set() if left - {("reward", name == WIN)} else {None}
                else:
                    event, later = task.stages[index + 1].cue, onward(index + 1, name, left)
                found |= {round(chance, 6)} if later and event == condition.event else later
        return found

    chances = onward(0, task.start.name, frozenset(condition.where.items()))
    return {chance for chance in chances if chance is not None}
