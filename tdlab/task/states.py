"""A task's states and options with their chances worked out, once its file is proved sound."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter
from typing import NamedTuple

from tdlab.task.codes import CHOSEN, MISSED, SHOWN, Codes
from tdlab.task.file import MAX_OPTIONS, MAX_STAGES, REST, OptionTable, TaskFile

WIN, LOSS = "win", "loss"
MAX_STATES = 128


class Outcome(NamedTuple):
    """What may follow a choice: the next state, or else a win or a loss."""

    name: str
    chance: float
    code: int


@dataclass(frozen=True)
class Option:
    name: str
    index: int  # within its state
    code: int
    # A draw picks among them in this order. Where the option ends the trial, the win comes first.
    outcomes: tuple[Outcome, ...]
    ends: bool
    value: float  # the chance of a win, if each later choice is the best one
    correct: bool | None  # None in a state where no option is better than the rest


@dataclass(frozen=True)
class State:
    name: str
    index: int
    options: dict[str, Option]
    shown_code: int
    missed_code: int
    stages: tuple[int, ...]  # at which a trial can reach it, from 0

    @property
    def value(self) -> float:
        return max(option.value for option in self.options.values())

    @property
    def has_correct_option(self) -> bool:
        return any(option.correct for option in self.options.values())


def build_states(file: TaskFile, probabilities: Mapping[str, float]) -> dict[str, State]:
    """In the file's order. Raises ValueError, with the key and the cause."""
    _check_options(file)
    last_first = _order(file)
    stages = _stages(file, last_first)
    chances = {
        (state, name): _chances(option, probabilities, f"states.{state}.options.{name}")
        for state, table in file.states.items()
        for name, option in table.options.items()
    }
    codes, numbers = Codes(file, chances), {name: k for k, name in enumerate(file.states)}
    if len(file.states) > MAX_STATES:
        raise ValueError(f"states: {len(file.states):,} are past the limit of {MAX_STATES}")
    states: dict[str, State] = {}
    for state in last_first:
        tables = file.states[state].options
        values = {
            name: sum(chance * states[to].value for to, chance in chances[state, name].items())
            if table.next
            else chances[state, name][WIN]
            for name, table in tables.items()
        }
        correct = _correct(tables, values)
        options = {
            name: Option(
                name,
                index,
                codes[state, name, CHOSEN],
                tuple(
                    Outcome(to, p, codes[state, name, to]) for to, p in chances[state, name].items()
                ),
                not table.next,
                values[name],
                name in correct if correct else None,
            )
            for index, (name, table) in enumerate(tables.items())
        }
        shown, missed = codes[state, SHOWN], codes[state, MISSED]
        states[state] = State(state, numbers[state], options, shown, missed, stages[state])
    return {name: states[name] for name in file.states}


def check_reached(states: Mapping[str, State]) -> None:
    """Refuse a state to which only chances of zero lead."""
    reached = {next(iter(states))}
    for _ in range(MAX_STAGES):
        options = [o for name in reached for o in states[name].options.values() if not o.ends]
        reached |= {to.name for option in options for to in option.outcomes if to.chance}
    for name in (name for name in states if name not in reached):
        raise ValueError(f"states.{name}: nobody reaches it, as each way there has a chance of 0")


def _check_options(file: TaskFile) -> None:
    names = {name for table in file.states.values() for name in table.options}
    for kind, spelled in (("states", set(file.states)), ("options", names)):
        if len({name.casefold() for name in spelled}) < len(spelled):
            raise ValueError(f"states: the names of two {kind} differ only in letter case")
    if CHOSEN in file.states:
        raise ValueError(f"states.{CHOSEN}: that name is a key under `codes`. Choose another")
    for state, table in file.states.items():
        if not 2 <= len(table.options) <= MAX_OPTIONS:
            raise ValueError(
                f"states.{state}.options: a state has 2 to {MAX_OPTIONS} options, and this has "
                f"{len(table.options)}"
            )
        for name, option in table.options.items():
            key = f"states.{state}.options.{name}"
            if option.next and option.win is not None:
                raise ValueError(f"{key}: give `next` or `win`, as a win ends the trial")
            if not option.next and option.win is None:
                raise ValueError(f"{key}: give `next`, a state; or `win`, the chance of a win")
            for to in (to for to in option.next if to not in file.states):
                raise ValueError(
                    f"{key}.next: there is no state {to!r:.40}. There are {', '.join(file.states)}"
                )


def _order(file: TaskFile) -> list[str]:
    """The states, each after all that can follow it."""
    try:
        return list(
            TopologicalSorter({name: _following(file, name) for name in file.states}).static_order()
        )
    except CycleError as error:
        loop = error.args[1][::-1]
        raise ValueError(
            f"states.{loop[0]}: a loop, {' → '.join(loop)}, in which a trial might never end"
        ) from None


def _following(file: TaskFile, state: str) -> list[str]:
    return [to for option in file.states[state].options.values() for to in option.next]


def _stages(file: TaskFile, last_first: list[str]) -> dict[str, tuple[int, ...]]:
    start = next(iter(file.states))
    stages: dict[str, set[int]] = {name: set() for name in file.states} | {start: {0}}
    for state in reversed(last_first):
        if not stages[state]:
            raise ValueError(
                f"states.{state}: nobody reaches it. A trial begins in {start}, the first state, "
                "and no `next` leads here from there"
            )
        if max(stages[state]) >= MAX_STAGES:
            raise ValueError(
                f"states.{state}: it comes after {MAX_STAGES} stages, which is the limit"
            )
        for to in _following(file, state):
            stages[to] |= {stage + 1 for stage in stages[state]}
    return {name: tuple(sorted(reached)) for name, reached in stages.items()}


def _chances(option: OptionTable, probabilities: Mapping[str, float], key: str) -> dict[str, float]:
    key += ".next" if option.next else ".win"
    given = option.next or {WIN: option.win or 0.0, LOSS: REST}
    rests = [name for name, chance in given.items() if chance == REST]
    chances = {}
    for name, chance in given.items():
        if isinstance(chance, str) and chance != REST and chance.lower() not in probabilities:
            raise ValueError(f"{key}: {chance} is not named under [probabilities]")
        chances[name] = (
            probabilities.get(chance.lower(), 0.0) if isinstance(chance, str) else chance
        )
    total = math.fsum(chances.values())
    if len(rests) > 1:
        raise ValueError(f'{key}: only one chance can be the "{REST}"')
    if rests and total <= 1:
        return chances | {rests[0]: 1 - total}
    if not math.isclose(total, 1, abs_tol=1e-6):
        raise ValueError(
            f'{key}: the chances sum to {total:g}, and not to 1. For thirds, write one as "{REST}"'
        )
    return chances


def _correct(tables: Mapping[str, OptionTable], values: Mapping[str, float]) -> set[str]:
    """Those marked so; or else the best of those that are not marked, unless that is all."""
    if marked := {name for name, table in tables.items() if table.correct}:
        return marked
    left = {name: value for name, value in values.items() if tables[name].correct is None}
    best = {name for name, value in left.items() if math.isclose(value, max(left.values()))}
    return best if len(best) < len(values) else set()
