"""What a task's options, codes and contrasts mean, for a terminal, a page and a sidecar."""

from collections import defaultdict

from tdlab.task.conditions import Condition
from tdlab.task.states import Option
from tdlab.task.task import Task
from tdlab.words import counted, listed


def chance_text(chance: float) -> str:
    return f"{chance:.3g}" if 0 < round(chance, 3) < 1 else f"{chance:g}"


def shape_text(task: Task) -> str:
    return f"{counted(len(task.stages), 'stage')}, {counted(len(task.states), 'state')}"


def outcome_text(option: Option) -> str:
    """What came of an option, as the rest of a sentence that begins with its name."""
    first, *others = option.outcomes
    if option.ends:
        certain = {0.0: "never won", 1.0: "always won"}
        return certain.get(first.chance, f"won with probability {chance_text(first.chance)}")
    if not others:
        return f"always led to “{first.name}”"
    ways = [f"“{to.name}” with probability {chance_text(to.chance)}" for to in option.outcomes]
    return f"led to {listed(ways, len(ways))}"


def condition_text(condition: Condition) -> str:
    where = ", ".join(f"{column} = {value}" for column, value in condition.where.items())
    return f"{condition.event} where {where}" if where else condition.event


def code_meanings(task: Task) -> dict[int, str]:
    """What each marker code of a trial stands for, in the order of the codes."""
    meanings = defaultdict(list)
    for state in task.states.values():
        meanings[state.shown_code].append(f"{state.name} is shown")
        meanings[state.missed_code].append(f"{state.name} is missed")
        for option in state.options.values():
            chosen = f"{state.name}: {option.name}"
            meanings[option.code].append(f"{chosen} is chosen")
            for outcome in option.outcomes:
                result = f"a {outcome.name}" if option.ends else f"the cue of {outcome.name}"
                meanings[outcome.code].append(f"{chosen} brings {result}")
    return {code: ", or ".join(meanings[code]) for code in sorted(meanings)}
